import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from breeding_sim.data.dataset import Dataset, Truth
from breeding_sim.data.relationships import relationships_from_dosages
from breeding_sim.model.distributions import Sample
from breeding_sim.model.fit import Fit, Status
from breeding_sim.study.jobs import fit as fit_job
from breeding_sim.study.recipes import FitRecipe, SourceRecipe
from breeding_sim.study.score_files import gather_scores, load_scores
from breeding_sim.study.shards import complete_parts, shard_path
from breeding_sim.study.trial_files import StoredTrial, read_trials, writing_trials


def made_up_trial(name, *, seed, dosages=(0, 1, 2)):
    rng = np.random.default_rng(seed)
    parts = dict(zip(("additive", "dominance", "epistasis"), rng.normal(size=(3, 20)), strict=True))
    genetic = sum(parts.values())
    relationships = relationships_from_dosages(rng.choice(dosages, size=(20, 50)))
    dataset = Dataset.one_record_each(
        genetic + rng.normal(size=20), relationships, [f"0{n}" for n in range(20)]
    )
    return StoredTrial(name, dataset, Truth({"genetic": genetic, **parts}, 1.0))


@pytest.fixture
def run_job(tiny, tmp_path, monkeypatch):
    """Run the job on three replicates of one trial each, and return its scores."""
    monkeypatch.chdir(tmp_path)

    def run(method="phenotype"):
        study = tiny(methods=[method])
        recipe = FitRecipe.of(study, SourceRecipe.of(study), study.methods[0])
        recipe.save(tmp_path)
        with writing_trials(shard_path(recipe.trials, range(1, 4))) as write:
            for replicate in range(3):
                write([made_up_trial("only", seed=replicate)])
        fit_job.run(recipe.folder, "1-3")
        parts = complete_parts(recipe.folder, range(1, 4))
        gather_scores([("base", part) for part in parts], tmp_path / "scores.parquet")
        return load_scores(tmp_path)

    return run


class OddOnSecondTrial:
    def __init__(self, oddity):
        self.oddity, self.calls = oddity, 0

    def fit(self, data, *, rng):
        self.calls += 1
        fit = Fit(Status.OK, values={"genetic": Sample.at_point(data.records.response)})
        return self.oddity(fit) if self.calls == 2 else fit


def with_genetic(values):
    return lambda fit: replace(fit, values={"genetic": Sample.at_point(values)})


@pytest.mark.parametrize(
    ("oddity", "reason"),
    [
        (lambda fit: 1 / 0, "ZeroDivisionError"),
        (lambda fit: None, "AttributeError"),
        (with_genetic(np.full(20, np.nan)), "not finite: genetic"),
        (with_genetic(np.arange(7.0)), "cannot be scored"),
    ],
)
def test_a_failing_method_becomes_a_row_and_the_batch_goes_on(run_job, monkeypatch, oddity, reason):
    monkeypatch.setattr(fit_job, "estimator_for", lambda method: OddOnSecondTrial(oddity))
    scores = run_job()
    stable = scores[scores["metric"] == "stable"]
    assert stable["status"].tolist() == ["ok", "failed", "ok"]
    assert stable["value"].tolist() == [1, 0, 1]
    assert reason in stable["message"].iloc[1]
    assert set(scores.query("replicate == 2")["metric"]) == {"stable", "cpu_seconds"}


def test_a_full_disk_stops_the_job_instead_of_counting_against_the_method(run_job, monkeypatch, tmp_path):
    def fill_disk(fit):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(fit_job, "estimator_for", lambda method: OddOnSecondTrial(fill_disk))
    with pytest.raises(OSError, match="No space"):
        run_job()
    assert not list(tmp_path.glob("*/fits/*/*.parquet"))


def test_cpu_seconds_include_child_processes(run_job, monkeypatch):
    def work_in_child(fit):
        subprocess.run(
            [sys.executable, "-c", "import time\nwhile time.process_time() < 0.2: pass"], check=True
        )
        return fit

    monkeypatch.setattr(fit_job, "estimator_for", lambda method: OddOnSecondTrial(work_in_child))
    assert run_job().query("replicate == 2 and metric == 'cpu_seconds'")["value"].item() >= 0.18


def test_checking_against_an_engine_adds_metrics_and_changes_none(run_job):
    plain, checked = (
        run_job({"name": "A-tree", **extra})
        .query("metric != 'cpu_seconds'")
        .set_index(["replicate", "metric"])
        for extra in ({}, {"check_against": "quadrature"})
    )
    assert set(plain.index) < set(checked.index)
    assert checked.loc[plain.index, "value"].tolist() == plain["value"].tolist()


@pytest.mark.parametrize("dosages", [(0, 1, 2), (0, 2)], ids=["outbred", "inbred"])
def test_trials_come_back_as_they_were_stored(tmp_path, dosages):
    trials = {r: [made_up_trial(name, seed=r, dosages=dosages) for name in "ab"] for r in range(1, 6)}
    for span in (range(1, 4), range(3, 6)):
        with writing_trials(shard_path(tmp_path, span)) as write:
            for replicate in span:
                write(trials[replicate])

    expected = [(replicate, trial) for replicate in (2, 3, 4) for trial in trials[replicate]]
    for (number, read), (replicate, trial) in zip(read_trials(tmp_path, range(2, 5)), expected, strict=True):
        assert (number, read.name, read.dataset.ids) == (replicate, trial.name, trial.dataset.ids)
        np.testing.assert_equal(read.dataset.records.response, trial.dataset.records.response)
        np.testing.assert_equal(read.truth.values, trial.truth.values)
        assert read.dataset.relationships.keys() == trial.dataset.relationships.keys()
        for term, matrix in trial.dataset.relationships.items():
            np.testing.assert_allclose(read.dataset.relationships[term], matrix, atol=1e-13)
