"""Every case of cases.csv, through the command line."""

import numpy as np
import pandas as pd
import pytest
from data.input_files import CASES
from own_data import read_result, run_fit

ROWS = pd.read_csv(CASES / "cases.csv", keep_default_na=False, index_col="case")
DRAWN = ["genetic_top_probability", "additive_top_probability"]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    done = {}

    def fit(case):
        if case not in done:
            out, row = tmp_path_factory.mktemp("case") / "out", ROWS.loc[case]
            options = ("--method", "A-tree-expert", "--no-sensitivity")
            done[case] = out, run_fit(out, *options, genotypes=row.genotypes, phenotypes=row.phenotypes)
        return done[case]

    return fit


@pytest.mark.parametrize("case", ROWS.index)
def test_a_case_behaves_as_listed(case, fitted):
    (out, ending), row = fitted(case), ROWS.loc[case]
    assert row.must_mention.lower() in ending.messages.replace(str(CASES / case), "").lower()
    assert ending.succeeded == (row.expect != "error"), ending.messages
    if row.expect == "error":
        assert not out.exists()
        return
    assert "WARNING" not in ending.messages
    values = read_result(out, "values")
    assert len(values) == 40
    assert np.isfinite(values).all(axis=None)
    if row.expect == "same_as_base":
        for name in ("values", "variances"):
            expected = read_result(fitted("base")[0], name)
            pd.testing.assert_frame_equal(read_result(out, name), expected, rtol=0, atol=1e-5)


def test_other_units_scale_the_values_and_keep_the_heritability(fitted):
    tonnes, kilograms = fitted("base")[0], fitted("other_units")[0]
    expected = 1000 * read_result(tonnes, "values")["genetic"]
    np.testing.assert_allclose(read_result(kilograms, "values")["genetic"], expected, atol=1e-3)
    heritabilities = [
        read_result(out, "variances").estimate.broad_heritability for out in (tonnes, kilograms)
    ]
    assert heritabilities[0] == pytest.approx(heritabilities[1], abs=1e-6)


def test_clones_share_their_value_rank_and_chance(fitted):
    clones = read_result(fitted("clones")[0], "values").loc[["W106", "W122", "W134"]]
    assert np.ptp(clones[["genetic", "genetic_rank", *DRAWN]].to_numpy(), axis=0).max() < 1e-9


def test_repeated_records_get_a_permanent_effect(fitted):
    out = fitted("several_records")[0]
    assert read_result(out, "values")["records"].sum() == 75
    assert read_result(out, "variances").loc["individual", "estimate"] > 0
    assert len(read_result(out, "random_effects").loc["individual"]) == 40


def test_individuals_without_records_are_predicted_less_reliably(fitted):
    values = read_result(fitted("partial_overlap")[0], "values")
    reliability = values.groupby("records")["genetic_reliability"].agg(["size", "mean"])
    assert reliability.loc[0, "size"] == 7
    assert reliability.loc[0, "mean"] < reliability.loc[1, "mean"]
