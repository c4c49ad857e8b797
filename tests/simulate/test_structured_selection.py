"""Pedigrees, environments, fields and several traits in a programme's models and datasets."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from simulate import small
from simulate.small import BANK
from study_runs import run_jobs

from breeding_sim import Dataset, simulate_programme
from breeding_sim import simulate as sim
from breeding_sim.study.selectors import selector_for
from breeding_sim.study.spec.study import Study

A_REML = {"A-REML": selector_for("A-REML", "additive")}


def seen_by(candidates, history, *arguments, **options):
    seen = []
    selector = sim.Selector(lambda data, rng: seen.append(data) or np.arange(len(data.ids)), ())
    values = sim.TrainedModel(selector, history, *arguments, **options).values(candidates, rng=None)
    assert values.tolist() == list(range(len(candidates)))
    return seen[0]


@pytest.fixture
def bred(parents, rng):
    """Doubled haploids, their F1 and its clones; and a history of the first."""
    lines = sim.doubled_haploids(sim.cross(parents, crosses=3, progeny=1, rng=rng), progeny=3, rng=rng)
    history = sim.History()
    history.add(sim.phenotype(lines, residual_variance=1, rng=rng), year=1, stage="pyt")
    return sim.clone(sim.cross(lines, crosses=3, progeny=1, rng=rng), copies=2), lines, history


def test_the_models_pedigree_knows_doubled_haploids_and_clones(bred):
    clones, lines, history = bred
    data = seen_by(clones, history, relationships="pedigree")
    assert (data.markers, dict(data.relationships)) == (None, {})
    assert_array_equal(data.records.individual, np.arange(6, 15))
    expected = sim.pool(clones, lines).pedigree().relationships()
    assert_allclose(data.pedigree.among(np.arange(15)), expected, atol=1e-5)
    assert_allclose(np.linalg.inv(data.pedigree.precision.toarray())[:15, :15], expected, atol=1e-5)


def test_a_single_step_genotypes_the_candidates_and_the_named_trials(bred):
    clones, _, history = bred
    for genotyped, count in ((None, 6), ("pyt", 15)):
        data = seen_by(clones, history, relationships="single-step", genotyped=genotyped)
        assert data.pedigree.genomic.members.tolist() == list(range(count))


def test_pedigree_blup_is_the_dense_model_of_the_same_relationships(parents, rng):
    young = sim.phenotype(sim.cross(parents, crosses=12, progeny=8, rng=rng), residual_variance=30, rng=rng)
    sparse = sim.TrainedModel(A_REML["A-REML"], None, relationships="pedigree").values(young, rng=rng)
    dense = A_REML["A-REML"].values(
        Dataset.one_record_each(young.phenotypes, {"additive": young.pedigree().relationships()}), rng
    )
    assert dense.std() > 1
    assert_allclose(sparse, dense, atol=2e-3 * dense.std())


def mean_accuracy(scheme, **settings):
    years = small.scheme_seasons(scheme, A_REML, years=6, **settings)
    return np.mean([np.corrcoef(*year.rankings["best"])[0, 1] for year in years])


LINES = {"f1": {"cross": "founders", "crosses": 20}, "dh": {"doubled_haploids": "f1", "progeny": 6}}
CHOICE = {"best": {"select": "dh", "best": 5, "by": "gs"}}


def test_fitting_the_field_helps_where_its_trend_is_strong():
    trial = {
        "trial": "dh",
        "field": {"variance_ratio": 20, "row_correlation": 0.97, "column_correlation": 0.97},
    }
    plain_model, with_field = (
        mean_accuracy(
            LINES
            | {"pyt": trial, "gs": {"model": "A-REML", "records": "pyt", "years": 1, "field": field}}
            | CHOICE,
            trait={"residual_variance": 1},
        )
        for field in (False, True)
    )
    assert with_field > plain_model + 0.1


def test_a_correlated_trait_helps_to_select_a_noisy_one():
    traits = {
        "trait": {"residual_variance": 12},
        "other_traits": {"height": {"residual_variance": 0.2}},
        "correlations": {"additive": 0.95},
    }
    alone, together = (
        mean_accuracy(
            LINES | {"pyt": {"trial": "dh"}, "gs": {"model": "A-REML", "records": "pyt", **keys}} | CHOICE,
            **traits,
        )
        for keys in ({}, {"index": {"yield": 1, "height": 0}})
    )
    assert together > alone + 0.15


def test_a_study_fits_traits_environments_and_fields_together(tmp_path):
    scheme = {"f1": {"cross": "founders", "crosses": 8}, "dh": {"doubled_haploids": "f1", "progeny": 4}}
    scheme["pyt"] = {"trial": "dh", "locations": 2, "field": {}}
    trials = {"records": "pyt", "traits": ["yield", "fat"], "together": True, "gxe": "common", "field": True}
    source = small.scheme_settings(
        scheme,
        years=1,
        trials=trials,
        trait={"residual_variance": 0.3, "gxe_variance": 0.2},
        other_traits={"fat": {"residual_variance": 0.3}},
    )
    run = sim.run_programme(source, BANK, np.random.default_rng(1), keep_records=True)
    run.save(tmp_path / "saved")
    saved = pd.read_csv(tmp_path / "saved/trials/year1-fat/phenotypes.csv")
    assert_allclose(saved[["yield", "fat"]].to_numpy().ravel(), run.records.value)
    assert_array_equal(saved[["row", "column"]], run.records[["row", "column"]][::2])
    records = run.trials[1].dataset.records
    assert records.fixed_names == (
        "fat:intercept",
        "fat:year 1 2 pyt",
        "yield:intercept",
        "yield:year 1 2 pyt",
    )
    assert (records.trait.levels, run.trials[1].dataset.index) == (("fat", "yield"), (1, 0))

    source["founders"] |= {"base_pairs": 10_000_000, "sites": 200}
    study = Study.parse({"replicates": 1, "methods": ["A-REML"], "source": source}, origin="It")
    accuracy = run_jobs(study, tmp_path).query("metric == 'correlation_genetic'").set_index("trial").value
    assert list(accuracy.index) == ["pyt, yield", "pyt, fat"]
    for trial in simulate_programme(study).trials:
        estimates = A_REML["A-REML"].values(trial.dataset, np.random.default_rng(1))
        own = np.corrcoef(estimates, trial.truth.values["genetic"])[0, 1]
        assert accuracy[trial.label] == pytest.approx(own, abs=1e-4)
