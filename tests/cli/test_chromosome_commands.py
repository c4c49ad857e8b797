"""BPCRR by chromosome and with dominance, from a user's files to the results."""

import numpy as np
import pandas as pd
import pytest
from command_line import read_result, run_command
from marker_data import population

from breeding_sim.evaluation.prediction import predict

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


@pytest.mark.parametrize("method", ["bpcrr-chromosomes-dominance", "bpcrr-dominance"])
def test_predict_gives_the_fit_of_individuals_without_records(files, both, tmp_path, method):
    fit = both if "chromosomes" in method else tmp_path / "fit"
    if fit != both:
        assert run("fit", files, fit, "--method", method, "--no-sensitivity", mapped=False).succeeded
    genotypes = pd.read_csv(files / "genotypes.csv", index_col="id")
    genotypes.iloc[-20:, ::-1].to_csv(tmp_path / "new.csv")
    ending = run_command(
        "predict", fit, "--genotypes", tmp_path / "new.csv", "--counted-allele", "same", "--out", tmp_path
    )
    assert ending.succeeded, ending.messages
    found = read_result(tmp_path, "values")
    expected = read_result(fit, "values").loc[found.index]
    for effect in ("genetic", "additive", "dominance"):
        np.testing.assert_allclose(found[effect], expected[effect], atol=0.01 * expected["genetic_sd"].mean())
        ratios = found[f"{effect}_sd"] / expected[f"{effect}_sd"]
        assert ratios.mean() == pytest.approx(1, abs=0.05) and np.abs(ratios - 1).max() < 0.15


def test_what_few_components_miss_widens_a_prediction(files, tmp_path):
    assert run("fit", files, tmp_path, "--method", "bpcrr-chromosomes", "--components", 12, *QUICK).succeeded
    assert read_result(tmp_path, "chromosomes")["components"].sum() == 12
    found = predict(tmp_path, files / "genotypes.csv").values["genetic_sd"]
    expected = read_result(tmp_path, "values")["genetic_sd"]
    assert np.mean(found**2) == pytest.approx(np.mean(expected**2), rel=0.1)


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("fit", ["--method", "bpcrr-chromosomes"], "option --marker-map"),
        ("cv", ["--method", "bpcrr-chromosomes"], "option --marker-map"),
        ("fit", ["--method", "bpcrr-chromosomes", "--engine", "stan"], "no choice of engine"),
        ("fit", ["--method", "A-REML", "--components", 5], "has no principal components"),
    ],
)
def test_mistakes_are_explained(files, tmp_path, command, options, message):
    ending = run(command, files, tmp_path, *options, mapped=False)
    assert not ending.succeeded and message in ending.messages
