"""Every case of cases.csv, through the command line."""

import numpy as np
import pandas as pd
import pytest
from command_line import read_result, run_fit
from data.input_files import CASES, EXPORTS

ROWS = pd.read_csv(CASES / "cases.csv", keep_default_na=False, index_col="case")
EXPORTED = pd.read_csv(EXPORTS / "cases.csv", keep_default_na=False, index_col="case")
DRAWN = ["genetic_top_probability", "additive_top_probability"]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    done = {}

    def fit(case, *options):
        if (case, options) not in done:
            folder, row = (CASES, ROWS.loc[case]) if case in ROWS.index else (EXPORTS, EXPORTED.loc[case])
            out, files = tmp_path_factory.mktemp("case") / "out", {"phenotypes": folder / row.phenotypes}
            matrix = (
                ["--relationship", f"additive={folder / row.genotypes}"]
                if "/kinship" in row.genotypes
                else []
            )
            files["genotypes"] = None if matrix else folder / row.genotypes
            model = ("--method", "A-tree-expert", "--no-sensitivity")
            done[case, options] = out, run_fit(out, *model, *matrix, *options, trait=row.trait, **files)
        return done[case, options]

    return fit


def assert_same_results(out, expected):
    """The estimates. A ready matrix has no markers, so nothing widens its sds for what they miss."""
    found, wanted = (read_result(folder, "values")[["genetic", "additive"]] for folder in (out, expected))
    pd.testing.assert_frame_equal(found, wanted, rtol=0, atol=1e-5)
    found, wanted = (
        read_result(folder, "variances").loc[["additive", "residual"], :"upper"] for folder in (out, expected)
    )
    pd.testing.assert_frame_equal(found, wanted, rtol=0, atol=1e-5)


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


@pytest.mark.parametrize("case", EXPORTED.index)
def test_an_export_behaves_as_listed(case, fitted):
    (out, ending), row = fitted(case), EXPORTED.loc[case]
    refused = row.expect == "error" or case in ("dart_one_row_trimmed", "plink_ped", "r_mangled_ids")
    assert ending.succeeded != refused, ending.messages
    assert out.exists() != refused
    if refused or row.expect == "same_as_base":
        assert row.must_mention.lower() in ending.messages.replace(str(EXPORTS / case), "").lower()
    if not refused:
        assert_same_results(out, fitted("base")[0])


@pytest.mark.parametrize(
    ("case", "remedy"),
    [
        ("dart_one_row_trimmed", ("--coding", "dart")),
        ("zero_for_missing", ("--missing-code", "0")),
        ("long_traits", ("--where", "trait=yield")),
    ],
)
def test_the_remedy_of_a_refused_export_gives_the_base(case, remedy, fitted):
    assert f"option {remedy[0]}" in fitted(case)[1].messages
    assert_same_results(fitted(case, *remedy)[0], fitted("base")[0])


def test_several_values_of_one_column_are_alternatives(fitted):
    out, _ = fitted("base", "--where", "site=east", "--where", "site=West")
    records = pd.read_csv(CASES / "base/phenotypes.csv").query("site != 'north'")
    assert set(read_result(out, "values").query("records > 0").index) == set(records["id"])
    assert "COL=VALUE" in fitted("base", "--where", "east")[1].messages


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
