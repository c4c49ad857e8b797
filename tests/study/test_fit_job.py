import shutil

import numpy as np
import pandas as pd
import pytest
from study_runs import assert_same_scores, cases_of, repeatable, run_jobs, source_of, work_left

from breeding_sim.engines.estimators import estimator_for
from breeding_sim.errors import InputError
from breeding_sim.model.methods import resolve_method
from breeding_sim.seeds import random_stream
from breeding_sim.simulate.settings import WheatProgramme
from breeding_sim.simulate.wheat import run_programme
from breeding_sim.study.sources.base import Needs
from breeding_sim.study.spec.study import Study


def test_trials_come_back_as_they_were_simulated(tiny, tmp_path, monkeypatch):
    study = tiny(replicates=4, batch_size=2)
    cases = cases_of(study, tmp_path, range(2, 4), Needs.of([], everything=True))
    monkeypatch.chdir(tmp_path / "store")
    bank = source_of(study).place.load_chromosomes([1, 2])
    expected = [
        (replicate, trial)
        for replicate in (2, 3)
        for trial in run_programme(study.source, bank, random_stream(5, "programme", replicate)).trials
    ]
    for case, (replicate, trial) in zip(cases, expected, strict=True):
        assert case[:3] == (replicate, trial.name, {"year": trial.year, "lines": 0, "trial": "advanced"})
        assert case.dataset.ids == trial.ids
        np.testing.assert_equal(case.dataset.records.response, trial.phenotypes)
        np.testing.assert_equal(case.truth.values, trial.truth.values)
        np.testing.assert_equal(case.dataset.relationships, trial.dataset.relationships)
        centred = trial.markers.dosages - trial.markers.dosages.mean(axis=0)
        for dataset in (case.dataset, trial.dataset):
            np.testing.assert_allclose(dataset.markers.matrix(), centred)
        assert trial.dataset.markers.genotypes.markers["name"].tolist() == trial.markers.names


def test_checking_against_an_engine_adds_metrics_and_changes_none(tiny, tmp_path):
    plain, checked = (
        repeatable(run_jobs(tiny(methods=[{"name": "A-tree", **extra}]), tmp_path)).set_index(
            ["replicate", "dataset", "metric"]
        )
        for extra in ({}, {"check_against": "quadrature"})
    )
    assert set(plain.index) < set(checked.index)
    assert checked.loc[plain.index, "value"].tolist() == plain["value"].tolist()
    assert checked.xs("exact_distance_genetic", level="metric")["value"].tolist() == [0] * 4


def test_the_distance_is_from_the_other_engines_fit_of_the_same_trial(tiny, tmp_path):
    study = tiny(methods=[{"name": "A-REML", "check_against": "ml"}], replicates=1)
    found = run_jobs(study, tmp_path).query("metric == 'exact_distance_genetic'")["value"]
    for case, distance in zip(cases_of(study, tmp_path), found, strict=True):
        reml, ml = (
            estimator_for(resolve_method(name))
            .fit(case.dataset, rng=np.random.default_rng(1))
            .values["genetic"]
            for name in ("A-REML", {"name": "A-REML", "engine": "ml"})
        )
        assert 0 < distance == pytest.approx(np.linalg.norm(reml.mean - ml.mean) / np.linalg.norm(ml.sd))


def test_a_method_scores_the_same_whichever_others_share_its_job(tiny, tmp_path):
    bare = {"name": "bpcrr", "allow_for_unmarked": False}  # the only one that needs no markers
    methods = ["ADX-comp", bare, "AD-tree", "ADX-REML", "ADX-tree-expert"]
    together = run_jobs(tiny(methods=methods), tmp_path / "together")
    for count in range(1, len(methods) + 1):
        one_by_one = run_jobs(tiny(methods=methods[-count:], batch_size=1), tmp_path / "apart")
    assert_same_scores(one_by_one, together)


@pytest.mark.parametrize(
    ("pattern", "redone"),
    [
        ("*/fits/A-tree*/1-2.parquet", [("fit", "A-tree-expert")]),
        ("*/fits/phenotype*/estimates/1-2.parquet", [("fit", "phenotype")]),
        ("*/years/1-2.parquet", [("simulate", "source")]),
        ("*/trials/1-2.parquet founders*/2.npz", [("founders", "founders"), ("simulate", "source")]),
    ],
)
@pytest.mark.parametrize("kept", [0, 4, -1])
def test_a_truncated_file_is_made_again(tiny, shared_out, tmp_path, pattern, redone, kept):
    clean = run_jobs(tiny(), shared_out)
    shutil.copytree(shared_out, tmp_path, dirs_exist_ok=True)
    for one in pattern.split():
        [file] = (tmp_path / "store").glob(one)
        file.write_bytes(file.read_bytes()[:kept])
    assert work_left(tiny(), tmp_path) == redone
    assert_same_scores(run_jobs(tiny(), tmp_path), clean)
    assert work_left(tiny(), tmp_path) == []


def test_a_programme_run_from_python_is_the_studys_first_replicate(tiny, tmp_path):
    run = run_programme(tiny().source.model_dump(include=set(WheatProgramme.model_fields)), seed=5)
    years = pd.read_csv(run.save(tmp_path / "saved"))
    assert years["year"].tolist() == [1, 2, 3]
    for case in cases_of(tiny(), tmp_path):
        saved = pd.read_csv(tmp_path / "saved" / "trials" / case.name / "phenotypes.csv")
        np.testing.assert_allclose(saved["yield"], case.dataset.records.response, rtol=1e-12)
    (tmp_path / "saved" / "years.csv").write_text("mine")
    with pytest.raises(InputError, match="was edited"):
        run.save(tmp_path / "saved")


def test_a_trial_without_variation_fails_the_models_and_not_the_study(tiny, tmp_path):
    scheme = {"copies": {"clone": "founders", "first": 1, "progeny": 12}, "field": {"trial": "copies"}}
    source = tiny().source.model_dump(include={"founders", "bank_size", "genome"}) | {
        "scheme": scheme,
        "years": 1,
    }
    study = Study.parse({"replicates": 1, "methods": ["phenotype", "A-REML"], "source": source}, origin="It")
    scores = run_jobs(study, tmp_path)
    assert dict(zip(scores.method, scores.status, strict=True)) == {"phenotype": "ok", "A-REML": "failed"}
