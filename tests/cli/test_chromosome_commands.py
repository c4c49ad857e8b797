"""BPCRR by chromosome and with dominance, from a user's files to the results."""

import numpy as np
import pandas as pd
import pytest
from chromosome_data import population
from own_data import read_result, run_command

NAMES = ("=1+1", "<b>2</b>", "3")
QUICK = ("--effective-draws", 100, "--no-sensitivity")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The last twenty individuals have no record."""
    folder, data = tmp_path_factory.mktemp("files"), population(0, 160, (30, 60, 50, 4), first_share=0.85)[0]
    genotypes = data.markers.genotypes
    names = genotypes.markers["name"]
    dosages = pd.DataFrame(genotypes.read(np.arange(len(names))).astype(int), data.ids, names)
    dosages.to_csv(folder / "genotypes.csv", index_label="id")
    pd.DataFrame({"id": data.ids, "mass": data.records.response})[:140].to_csv(
        folder / "records.csv", index=False
    )
    chromosomes = np.repeat([*NAMES, "scaffold_9"], (30, 60, 50, 4))
    pd.DataFrame({"marker": names, "chromosome": chromosomes}).to_csv(folder / "map.csv", index=False)
    return folder


def run(command, files, out, *options, mapped=True):
    return run_command(
        command,
        *("--genotypes", files / "genotypes.csv", "--phenotypes", files / "records.csv", "--trait", "mass"),
        *(["--marker-map", files / "map.csv"] if mapped else []),
        *("--out", out, *options),
    )


@pytest.fixture(scope="module")
def both(files):
    ending = run("fit", files, files / "both", "--method", "bpcrr-chromosomes-dominance", *QUICK[:2])
    assert ending.succeeded and "pools the 4 markers" in ending.messages, ending.messages
    return files / "both"


def test_the_shares_are_in_a_table_and_in_the_report(both):
    table = read_result(both, "chromosomes")
    assert table.index.tolist() == ["'=1+1", "3", "<b>2</b>", "(the rest)"]
    assert table["markers"].tolist() == [30, 50, 60, 4]
    np.testing.assert_allclose(table[["marker_share", "share", "parameter_share"]].sum(), 1)
    assert table["marker_share"].iloc[0] < table["lower"].iloc[0] < 0.85 < table["upper"].iloc[0]
    page = (both / "report.html").read_text()
    assert "Yes: chromosome =1+1" in page and "&lt;b&gt;2&lt;/b&gt;" in page and "<b>2</b>" not in page
    assert (both / "figures/chromosomes.svg").is_file()
    other_priors = pd.read_csv(both / "tables/other-priors.csv")
    assert set(other_priors["status"]) == {"ok"} and other_priors["correlation"].min() > 0.95


def test_marker_effects_add_up_to_the_values(files, both):
    effects, values = read_result(both, "marker_effects"), read_result(both, "values")
    dosages = pd.read_csv(files / "genotypes.csv", index_col="id").loc[values.index, effects.index]
    codes = {"additive": dosages - dosages.mean(), "dominance": (dosages == 1) - (dosages == 1).mean()}
    for term, own in codes.items():
        np.testing.assert_allclose(own @ effects[term], values[term], atol=1e-4)
