"""Environments, places in a field, several traits and hybrids' parents, as they reach a dataset."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from breeding_sim.data.load import load_data
from breeding_sim.errors import InputError

PLOTS = pd.DataFrame(
    product(["East", "West"], [3, 4, 6], [1, 2, 3, 4]), columns=["site", "row", "col"]
).assign(
    variety=list("ABCDEF") * 4,
    grain=np.random.default_rng(1).normal(8, 1, 24),
    height=np.where(np.arange(24) % 5, np.random.default_rng(2).normal(90, 5, 24), np.nan),
)
CROSSES = pd.DataFrame(
    list(product(["f1", "f2", "f3"], ["m1", "m2"])) * 2, columns=["female", "male"]
).assign(grain=np.random.default_rng(3).normal(8, 1, 12))


def load(plots=PLOTS, **options):
    return load_data(phenotypes=plots.reset_index(drop=True), **{"trait": "grain"} | options)


def hybrids(plots=CROSSES, **options):
    return load(plots, parents=["female", "male"], **options)


def with_rows(table, *rows):
    return pd.concat([table, pd.DataFrame(rows)])


def test_a_barely_tested_environment_gets_no_equal_part_in_the_mean():
    lone = {"site": "North", "variety": "A", "grain": 9.0}
    forms = [
        load(plots, environment="site", id_column="variety").dataset.gxe
        for plots in (PLOTS, with_rows(PLOTS, lone))
    ]
    assert forms == ["unstructured", "common"]


@pytest.mark.parametrize("code", ["0", "", "unknown", "NA"])
def test_unknown_dams_are_not_one_mother(code):
    dams = PLOTS["variety"].map({"A": "X", "B": "X", "C": "Y", "D": "Y", "E": code, "F": code})
    records = load(PLOTS.assign(Dam=dams), id_column="variety", random=["dam"]).dataset.records
    [dam] = records.groupings.values()
    assert sorted(np.bincount(dam.codes)) == [4, 4, 8, 8]


def test_a_plain_trial_needs_no_genotypes():
    plots = PLOTS.assign(variety=["Alpha", "Beta", "Gamma", "alpha ", "Beta", "Gamma"] * 4)
    dataset = load(plots.iloc[:-3]).dataset
    assert dataset.unrelated and dataset.ids == ("Alpha", "Beta", "Gamma")


@given(st.permutations(range(24)))
def test_several_traits_in_fields_whatever_the_order_of_rows(order):
    options = {"trait": ["height", "grain"], "environment": "site", "field": ["row", "col"]}
    records = load(PLOTS.iloc[order], **options, index={"Grain": 2}).dataset.records
    in_order = load(**options).dataset.records
    for name in ("response", "plot", "position", "fixed"):
        assert_array_equal(getattr(records, name), getattr(in_order, name))
    found = pd.DataFrame(
        {
            "site": np.take(records.environment.levels, records.environment.codes),
            "row": records.position[:, 0] + 3,
            "col": records.position[:, 1] + 1,
            "trait": np.take(records.trait.levels, records.trait.codes),
            "value": records.response,
        }
    )
    wide = found.pivot(index=["site", "row", "col"], columns="trait", values="value")
    assert_array_equal(wide, PLOTS[["grain", "height"]])
    assert (
        found.groupby(records.plot).ngroups
        == len(found.assign(plot=records.plot).value_counts(["plot", "site", "row", "col"]))
        == 24
    )
    assert records.fixed_names[2:] == ("grain:intercept", "grain:site[West]")
    assert_array_equal(records.fixed[:, 3], (found["trait"] == "grain") & (found["site"] == "West"))


def test_an_index_follows_the_traits_and_an_environment_is_one_factor():
    dataset = load(
        trait=["height", "grain"], index={"Grain": 2}, environment="site", factors=["Site"]
    ).dataset
    assert dataset.index == (0, 2)
    assert dataset.records.fixed.shape[1] == 4


@pytest.mark.parametrize(
    ("plots", "options", "complaint"),
    [
        (PLOTS, {"field": ["row", "col"]}, "lines 1 and 13 have the same row and col"),
        (PLOTS.assign(row=PLOTS["row"] / 2), {"field": ["row", "col"]}, "must count whole plots"),
        (PLOTS.assign(row=np.arange(24) * 100), {"field": ["row", "col"]}, "2,301 plots long"),
        (PLOTS, {"field": ["row", "row"]}, "two different columns"),
        (PLOTS, {"gxe": "factor"}, "needs the environment"),
        (PLOTS, {"environment": "site", "where": {"site": "East"}}, "the same site"),
        (PLOTS, {"environment": "variety"}, "would absorb the genetics"),
        (PLOTS, {"trait": ["grain", "Grain"]}, "given twice"),
        (PLOTS, {"index": {"grain": 1}}, "only one"),
        (PLOTS, {"trait": ["grain", "height"], "index": {"oil": 1}}, "weighs oil"),
        (PLOTS, {"trait": ["grain", "height"], "index": {"grain": 0}}, "not zero"),
        (PLOTS.assign(id=range(24)), {}, "genetics cannot be told from noise"),
        (PLOTS.rename(columns={"variety": "sort"}), {}, "could hold the ids"),
    ],
)
def test_faults_are_named(plots, options, complaint):
    with pytest.raises(InputError, match=complaint):
        load(plots, **options)


def test_without_markers_combining_abilities_are_the_effects_of_a_factorial():
    dataset = hybrids().dataset
    assert dataset.ids[:3] == ("f1/m1", "f1/m2", "f2/m1") and dataset.records.of_crosses
    females, males = np.repeat(np.eye(3), 2, axis=0), np.tile(np.eye(2), (3, 1))
    assert_allclose(dataset.relationships["additive"], (females @ females.T + males @ males.T) / 2)
    assert_allclose(dataset.relationships["dominance"], np.eye(6))
    assert "dominance" not in hybrids(CROSSES[:6]).dataset.relationships


def test_with_markers_they_follow_the_parents_genotypes():
    calls = 2 * np.random.default_rng(4).integers(0, 2, (5, 60))
    genotypes = pd.DataFrame(calls, pd.Index(["f1", "f2", "f3", "m1", "m2"], name="id")).add_prefix("snp")
    matrices = hybrids(genotypes=genotypes).dataset.relationships
    centred, females, males = (
        calls - calls.mean(0),
        calls[:3] - calls[:3].mean(0),
        calls[3:] - calls[3:].mean(0),
    )
    general = np.array([centred[female] + centred[3 + male] for female, male in product(range(3), range(2))])
    specific = np.array([(np.outer(f, m) + np.outer(m, f)).ravel() for f, m in product(females, males)])
    for term, codes in {"additive": general, "dominance": specific}.items():
        expected = codes @ codes.T
        assert_allclose(matrices[term], expected / np.exp(np.log(expected.diagonal()).mean()), atol=1e-9)
    with pytest.raises(InputError, match="Most hybrids have a parent without a genotype, such as m1, m2"):
        hybrids(genotypes=genotypes[:3])


def test_reciprocals_lines_and_checks():
    plots = with_rows(
        CROSSES,
        {"female": "m1", "male": "f1", "grain": 8.1},
        {"female": "f1", "male": "f1", "grain": 6.2},
        {"variety": "Standard", "grain": 7.7},
    )
    loaded = hybrids(plots)
    assert loaded.dataset.ids[:4] == ("Standard", "f1", "f1/m1", "f1/m2") and len(loaded.dataset.ids) == 8
    assert loaded.dataset.records.fixed_names == ("intercept", "heterosis")
    assert loaded.dataset.records.response[loaded.dataset.records.fixed[:, 1] == -1].tolist() == [6.2]


def test_hybrids_keep_their_own_names_but_not_plot_numbers():
    assert hybrids(CROSSES.assign(id=list("UVWXYZ") * 2)).dataset.ids == tuple("UVWXYZ")
    assert hybrids(CROSSES.assign(id=range(12))).dataset.ids[0] == "f1/m1"
    with pytest.raises(InputError, match="makes U a cross of f1 and m2"):
        hybrids(CROSSES.assign(code="U"), id_column="code")
    with pytest.raises(InputError, match="male on row 13 is missing"):
        hybrids(with_rows(CROSSES, {"female": "f1", "grain": 8.0}))


@pytest.mark.parametrize(
    ("sites", "lines", "plots", "form"),
    [
        (6, 5, 2, "unstructured"),
        (7, 50, 2, "factor"),
        (7, 49, 2, "common"),
        (41, 3, 2, "common"),
        (3, 5, 1, "common"),
        (7, 300, 2, "common"),
    ],
)
def test_the_default_form_of_interaction_suits_the_trial(sites, lines, plots, form):
    table = pd.DataFrame(product(range(sites), range(lines), range(plots)), columns=["site", "id", "plot"])
    table["grain"] = np.random.default_rng(1).normal(8, 1, len(table))
    assert load(table, environment="site").dataset.gxe == form
