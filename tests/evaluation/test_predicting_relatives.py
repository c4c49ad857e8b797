"""Offspring and crosses that a saved fit scores, against fits that held them from the start."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from trial_tables import FEMALES, MALES, factorial, herd

import breeding_sim as bs
from breeding_sim.evaluation.saved_fit import save_fit

COLUMNS = ["genetic", "genetic_sd", "additive", "additive_sd", "genetic_reliability"]


def fitted(terms="A", **options):
    method = bs.resolve_method({"like": f"{terms}-REML", "options": {"variances_as_known": True}})
    return bs.evaluate(bs.load_data(**options), method, draws=4000, sensitivity=False)


def inbreds(ids, seed=1):
    calls = 2 * np.random.default_rng(seed).integers(0, 2, (len(ids), 80))
    return pd.DataFrame(calls, pd.Index(ids, name="id")).add_prefix("snp")


@pytest.fixture(scope="module")
def herd_fit(tmp_path_factory):
    (pedigree, weights), out = herd(), tmp_path_factory.mktemp("herd")
    fitted(phenotypes=weights[:80], pedigree=pedigree[:80], trait="weight", maternal=True).save(out)
    return out


def test_offspring_get_the_values_of_a_fit_with_the_whole_pedigree(herd_fit, tmp_path):
    pedigree, weights = herd()
    whole = fitted(phenotypes=weights[:80], pedigree=pedigree, trait="weight", maternal=True).values
    columns = [*COLUMNS, "maternal", "maternal_sd"]
    for rows in (pedigree[80:], pedigree[::-1].apply(lambda column: column.str.upper())):
        predicted = bs.predict(herd_fit, pedigree=rows)
        values = predicted.values.set_index(predicted.values["id"].str.lower())
        assert set(values.index) >= set(pedigree["id"][80:])
        assert_allclose(values[columns], whole.set_index("id").loc[values.index, columns], atol=2e-3)
        assert not any("founder" in note for note in predicted.notes)
    assert predicted.save(tmp_path).exists() and not (tmp_path / "unmatched_markers.csv").exists()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("calf", "x1", "x2")], "No one in .* is in the fit's pedigree"),
        ([("a25", "newcomer", "")], "gives a25 a parent that it does not have"),
        ([("calf", "a20", "cow"), ("cow", "calf", "a21")], "has a loop"),
        ([("calf", *herd()[0].loc[0, ["dam", "sire"]])], "swapped"),
        (herd()[0][:3].to_numpy(), "in the fit already"),
    ],
)
def test_offspring_that_do_not_fit_the_pedigree_are_refused(herd_fit, rows, message):
    with pytest.raises(bs.InputError, match=message):
        bs.predict(herd_fit, pedigree=pd.DataFrame(rows, columns=["id", "sire", "dam"]))


def test_the_fits_code_for_an_unknown_parent_still_holds(tmp_path):
    pedigree, weights = herd(count=80)
    results = fitted(phenotypes=weights, pedigree=pedigree, trait="weight", missing_codes=["XXX"])
    results.save(tmp_path)
    rows = pd.DataFrame([("calf", "XXX", "a21"), ("other", "a20", "XXX")], columns=["id", "sire", "dam"])
    parents = results.values.set_index("id")["additive"][["a21", "a20"]]
    assert_allclose(bs.predict(tmp_path, pedigree=rows).values["additive"], parents / 2, atol=1e-4)


def test_a_calf_gains_from_the_new_genotype_of_its_new_sire(tmp_path):
    pedigree, weights = herd(count=80)
    genotypes = inbreds([*(f"a{animal}" for animal in range(40, 70)), "bull"])
    results = fitted(phenotypes=weights, pedigree=pedigree, genotypes=genotypes[:30], trait="weight")
    results.save(tmp_path)
    rows = pd.DataFrame([("calf", "bull", "a21")], columns=["id", "sire", "dam"])
    dam = results.values.set_index("id").loc["a21", "additive"]
    alone = bs.predict(tmp_path, pedigree=rows).values.set_index("id")["additive"]
    assert alone.to_dict() == pytest.approx({"calf": dam / 2}, abs=1e-4)
    both = bs.predict(tmp_path, genotypes[30:], pedigree=rows, counted_allele="same").values
    bull, calf = both.set_index("id")["additive"][["bull", "calf"]]
    assert abs(bull) > 0.01 and calf == pytest.approx((bull + dam) / 2, abs=1e-4)


@pytest.fixture(scope="module")
def plots():
    table = factorial()
    return table.assign(site=np.repeat(list("abc"), len(table) // 3))


def test_named_crosses_get_the_fits_values_in_every_environment(plots, tmp_path):
    options = {"trait": "grain", "parents": ["female", "male"], "environment": "site", "gxe": "common"}
    results = fitted("AD", phenotypes=plots, **options)
    results.save(tmp_path)
    known = pd.concat([results.values, results.crosses], ignore_index=True)
    known["id"] = known["female"] + "/" + known["male"]
    predicted = bs.predict(tmp_path, pedigree=known[["id", "female", "male"]])
    values = predicted.values.set_index("id").loc[known["id"]]
    assert_allclose(values["genetic"], known["genetic"], atol=1e-5)
    assert_allclose(values["genetic_sd"], known["genetic_sd"], rtol=0.05)
    then = results.environment_values.set_index(["id", "environment"])
    now = predicted.environment_values.set_index(["id", "environment"]).loc[then.index]
    assert_allclose(now[COLUMNS], then[COLUMNS], atol=1e-4)
    with pytest.raises(bs.InputError, match="parents that the fit does not know: f99"):
        bs.predict(tmp_path, pedigree=pd.DataFrame({"id": ["new"], "female": "f99", "male": "m1"}))


def test_a_new_parent_that_is_a_twin_has_its_twins_ability_and_crosses(plots, tmp_path):
    genotypes = inbreds(FEMALES + MALES)
    genotypes.iloc[8:, :40], genotypes.iloc[:8, :40] = 2, 0
    results = fitted("AD", phenotypes=plots, genotypes=genotypes, trait="grain", parents=["female", "male"])
    results.save(tmp_path / "fit")
    predicted = bs.predict(tmp_path / "fit", genotypes.loc[["m1", "f0"]].rename({"m1": "twin"}))
    parents = predicted.combining_abilities.set_index("parent")
    assert parents.loc["twin", ["role", "hybrids"]].tolist() == ["male", 0]
    then = results.combining_abilities.set_index("parent")["gca"]
    assert_allclose(parents["gca"], [*then, then["m1"]], atol=1e-6)
    values = predicted.values.set_index("id")
    assert values.index.tolist() == [f"{female}/twin" for female in FEMALES]
    tested = results.values.query("male == 'm1'")
    assert_allclose(values.loc[tested["female"] + "/twin", COLUMNS], tested[COLUMNS], atol=1e-5)
    assert (predicted.save(tmp_path / "new").parent / "combining_abilities.csv").exists()


def test_a_fit_of_the_hybrids_principal_components_refuses_new_crosses(plots, tmp_path):
    data = bs.load_data(phenotypes=plots, trait="grain", parents=["female", "male"])
    save_fit(bs.evaluate(data, "bpcrr", draws=100, sensitivity=False), tmp_path)
    with pytest.raises(bs.InputError, match="principal components of the tested hybrids"):
        bs.predict(tmp_path, pedigree=pd.DataFrame({"id": ["new"], "female": "f0", "male": "m1"}))
