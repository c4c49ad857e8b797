"""Trials whose environments or records are not as the model would like them."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from trial_tables import three_fields

import breeding_sim as bs

GENOTYPES, PLOTS = three_fields()
KNOWN = {"variances_as_known": True}


def with_west(change, **options):
    plots = PLOTS.assign(grain=PLOTS["grain"].mask(PLOTS["site"] == "West", change))
    return bs.load_data(phenotypes=plots, genotypes=GENOTYPES, environment="site", **options)


@pytest.mark.parametrize("change", [lambda y: 1000 * y, lambda y: y / 100, lambda y: 0 * y + 9])
@pytest.mark.parametrize("trait", ["grain", ["height", "grain"]])
def test_an_environment_in_other_units_or_without_variation_is_named(change, trait):
    with pytest.raises(bs.InputError, match=r"sd of grain is .* in West.* same units"):
        with_west(change, trait=trait)


def test_a_tenfold_environment_gets_a_warning_and_even_ones_none():
    method = bs.resolve_method({"like": "A-REML", "options": KNOWN})
    for factor, count in ((10, 1), (1, 0)):
        data = with_west(lambda y, factor=factor: factor * y, trait=["height", "grain"], gxe="common")
        warnings = bs.evaluate(data, method, draws=100).warnings
        assert sum("sd of grain" in warning and "in West" in warning for warning in warnings) == count


def test_a_correlation_that_no_line_shows_is_left_blank():
    # Each unrelated line is in two sites, and none is in both a and c.
    rng = np.random.default_rng(0)
    rows = [(f"L{line}", site) for line in range(60) for site in ("ab", "bc")[line % 2]]
    merit = dict(zip(dict(rows), rng.normal(size=60), strict=True))
    plots = pd.DataFrame(rows, columns=["id", "site"])
    plots["grain"] = plots["id"].map(merit) + rng.normal(0, 0.8, len(plots))
    plots = pd.concat([plots.assign(grain=plots["grain"] + rng.normal(0, 0.5, len(plots))) for _ in "12"])
    data = bs.load_data(phenotypes=plots, trait="grain", environment="site", gxe="unstructured")
    results = bs.evaluate(data, bs.resolve_method({"like": "A-REML", "options": KNOWN}), draws=100)
    table = results.correlations.set_index(["first", "second"])
    assert table["estimate"].isna().to_dict() == {("a", "b"): False, ("a", "c"): True, ("b", "c"): False}
    assert table.loc[("a", "c"), ["lower", "upper"]].tolist() == [-1, 1]
    assert "cannot estimate these correlations: additive of a and c" in results.warnings[-1]


@pytest.mark.parametrize("method", ["A-REML", "A-tree-broad"])
def test_traits_that_share_no_plot_have_a_genetic_correlation_but_no_residual_one(method):
    plots = PLOTS.assign(
        grain=PLOTS["grain"].mask(PLOTS["col"] < 3), height=PLOTS["height"].mask(PLOTS["col"] >= 3)
    )
    data = bs.load_data(
        phenotypes=plots,
        genotypes=GENOTYPES,
        trait=["grain", "height"],
        factors=["site"],
        individual_effect=False,
    )
    results = bs.evaluate(data, bs.resolve_method(method).for_estimates_alone(), draws=100, sensitivity=False)
    assert results.correlations.set_index("term")["estimate"].isna().to_dict() == {
        "additive": False,
        "residual": True,
    }
    assert "residual of grain and height" in results.warnings[-1]


def test_unrelated_lines_show_no_correlation_between_sites_that_share_none_and_cannot_be_held_out():
    plots = pd.concat([PLOTS, PLOTS.assign(grain=PLOTS["grain"] + np.sin(np.arange(90)))])
    plots["id"] += plots["site"]
    data = bs.load_data(phenotypes=plots, trait="grain", environment="site", gxe="common")
    assert bs.evaluate(data, draws=100, sensitivity=False).correlations["estimate"].isna().all()
    with pytest.raises(bs.InputError, match="Hold out cells"):
        bs.cross_validate(data)


def test_the_parents_markers_take_nothing_from_a_well_tested_hybrids_value():
    rng = np.random.default_rng(0)
    calls = 2 * rng.integers(0, 2, (16, 300))
    genotypes = pd.DataFrame(calls, pd.Index([f"p{line}" for line in range(16)], name="id")).add_prefix("snp")
    pairs = np.array(list(product(range(8), range(8, 16))))
    hybrids = calls[pairs].mean(axis=1)
    truth = hybrids @ rng.normal(0, 0.07, 300) + (hybrids == 1) @ rng.normal(0, 0.2, 300)
    plots = pd.DataFrame(genotypes.index.to_numpy()[np.tile(pairs, (3, 1))], columns=["female", "male"])
    plots["grain"] = np.tile(truth, 3) + rng.normal(0, 0.4, len(plots))
    data = bs.load_data(phenotypes=plots, genotypes=genotypes, trait="grain", parents=["female", "male"])
    values = bs.evaluate(data, draws=100, sensitivity=False).values.set_index(["female", "male"])["genetic"]
    means = plots.groupby(["female", "male"])["grain"].mean()
    assert values.corr(means) > 0.99 and values.std() > 0.9 * means.std()


def test_replicates_of_a_hybrid_in_one_site_share_their_specific_interaction():
    """In a balanced trial, REML gives the components of the analysis of variance."""
    rng, shape = np.random.default_rng(3), (7, 6, 4, 2)  # females, males, sites, replicates
    spanned = [(0,), (1,), (0, 1), (0, 2), (1, 2), (0, 1, 2), (0, 1, 2, 3)]
    grain = sum(
        rng.normal(size=[size if at in axes else 1 for at, size in enumerate(shape)]) for axes in spanned
    )
    names = [[f"{letter}{at}" for at in range(size)] for letter, size in zip("fmsr", shape, strict=True)]
    plots = pd.DataFrame(product(*names), columns=["female", "male", "site", "rep"]).assign(
        grain=grain.ravel()
    )
    data = bs.load_data(
        phenotypes=plots, trait="grain", parents=["female", "male"], environment="site", gxe="common"
    )
    method = bs.resolve_method({"like": "AD-REML", "options": KNOWN, "shared_residual": True})
    found = bs.evaluate(data, method, draws=100).fit.variances

    cells = grain.mean(axis=3)
    for axis in range(3):
        cells = cells - cells.mean(axis=axis, keepdims=True)
    within, three_way = grain.var(axis=3, ddof=1).mean(), 2 * np.sum(cells**2) / (6 * 5 * 3)
    assert found["residual"].mean == pytest.approx(within, rel=1e-3)
    assert found["dominance:environment"].mean == pytest.approx((three_way - within) / 2, rel=0.02)
