"""Hybrids from their parents, against the equations of a factorial with an effect for each parent."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from trial_tables import FEMALES, MALES, factorial

import breeding_sim as bs

KNOWN = bs.resolve_method({"like": "AD-REML", "options": {"variances_as_known": True}})


@pytest.fixture(scope="module")
def plots():
    return factorial()


def fitted(plots, method=KNOWN, **options):
    data = bs.load_data(phenotypes=plots, trait="grain", parents=["female", "male"], **options)
    return bs.evaluate(data, method, draws=4000, top=2, sensitivity=False)


def test_parents_and_new_crosses_solve_the_factorials_equations(plots):
    results = fitted(plots)
    additive, dominance, residual = results.variances.set_index("term")["estimate"][:3]
    blocks = [
        pd.get_dummies(column) for column in (plots["female"], plots["male"], plots["female"] + plots["male"])
    ]
    design = np.column_stack([np.ones(len(plots)), *blocks]).astype(float)
    precisions = np.r_[0, np.full(13, 2 / additive), np.full(blocks[2].shape[1], 1 / dominance)]
    errors = np.linalg.inv(design.T @ design / residual + np.diag(precisions))
    general, errors = (errors @ design.T @ plots["grain"] / residual)[1:14], errors[1:14, 1:14]

    parents, is_male = results.combining_abilities, np.arange(13) >= 8
    within = np.eye(13) - np.equal.outer(is_male, is_male) / np.where(is_male, 5, 8)
    assert parents["role"].tolist() == ["female"] * 8 + ["male"] * 5
    assert_allclose(parents["gca"], within @ general, atol=1e-6)
    assert_allclose(parents["gca_sd"], np.sqrt(np.diag(within @ errors @ within.T)), rtol=0.05)
    assert_allclose(parents.groupby("role")["gca_top_probability"].sum(), 2)

    crosses, made = results.crosses, set(zip(plots["female"], plots["male"], strict=True))
    assert set(zip(crosses["female"], crosses["male"], strict=True)) == set(product(FEMALES, MALES)) - made
    sums = np.array([parents["parent"].isin(pair) for pair in crosses[["female", "male"]].to_numpy()], float)
    assert_allclose(crosses["genetic"], sums @ general, atol=1e-6)
    assert_allclose(crosses["genetic_sd"], np.sqrt(np.diag(sums @ errors @ sums.T) + dominance), rtol=0.05)
    assert crosses["genetic"].is_monotonic_decreasing


def test_with_markers_an_untested_twin_has_its_twins_ability(plots):
    calls = 2 * np.random.default_rng(1).integers(0, 2, (13, 80))
    calls[8:, :40], calls[:8, :40] = 2, 0
    lines = pd.Index([*FEMALES, *MALES, "twin"], name="id")
    results = fitted(plots, genotypes=pd.DataFrame(calls[[*range(13), 9]], lines).add_prefix("snp"))
    parents = results.combining_abilities.set_index("parent")
    assert parents.loc["twin", ["role", "hybrids"]].tolist() == ["male", 0]
    assert parents.loc["twin", "gca"] == pytest.approx(parents.loc["m1", "gca"])
    tested = results.values.query("male == 'm1'").set_index("female")["genetic"]
    assert_allclose(
        results.crosses.query("male == 'twin'").set_index("female")["genetic"][tested.index],
        tested,
        atol=1e-6,
    )


def test_without_additive_variance_no_parent_or_cross_ranks_above_another(tmp_path):
    rng = np.random.default_rng(0)
    specific = rng.normal(size=(8, 5))
    specific -= specific.mean(axis=0) + specific.mean(axis=1, keepdims=True)
    every = pd.DataFrame(product(FEMALES, MALES), columns=["female", "male"])
    made = every.assign(grain=specific.ravel())[2:]
    plots = pd.concat([made.assign(grain=rng.normal(made["grain"], 0.3)) for _ in range(3)])
    results = fitted(plots, "AD-REML")
    assert results.fit.variances["additive"].mean == 0
    assert set(results.combining_abilities["gca_rank"]) == set(results.crosses["genetic_rank"]) == {1}
    assert "Which are the best parents?" not in results.save(tmp_path).read_text(encoding="utf-8")


def test_pools_that_are_each_numbered_from_one_are_not_taken_for_a_diallel(plots):
    numbered = plots.assign(female=plots["female"].str[1:], male=plots["male"].str[1:])
    with pytest.raises(bs.InputError, match="numbered separately"):
        fitted(numbered)
    diallel = plots.assign(male=plots["male"].str.replace("m", "f"))
    notes = bs.load_data(phenotypes=diallel, trait="grain", parents=["female", "male"]).notes
    assert any("of 8 parents, which are one pool" in note for note in notes)


def test_parent_lines_inform_but_are_not_ranked_and_a_check_is_no_parent(plots, tmp_path):
    lines = pd.DataFrame({"female": FEMALES, "male": FEMALES, "grain": np.linspace(4, 6, 8)})
    check = pd.DataFrame({"variety": "Standard", "grain": [10.2, 10.9]})
    results = fitted(pd.concat([plots, lines, check], ignore_index=True), None)
    assert results.method.name == "AD-tree-broad"
    assert "Standard" in set(results.values["id"]) - set(results.combining_abilities["parent"])
    assert set(FEMALES).isdisjoint(results.values["id"])
    assert results.fixed_effects.set_index("effect").loc["heterosis", "estimate"] == pytest.approx(5, abs=1.5)
    assert "Which new crosses promise most?" in results.save(tmp_path).read_text(encoding="utf-8")
    with pytest.raises(bs.InputError, match="no markers of its own"):
        bs.predict(tmp_path, "new.vcf")
