import numpy as np
import pandas as pd
import pytest
from study_runs import repeatable, run_jobs, work_left

from breeding_sim.data.dataset import Truth
from breeding_sim.data.relationships import relationships_from_dosages
from breeding_sim.study.shards import shard_path
from breeding_sim.study.trial_files import StoredTrial, read_trials, writing_trials


def made_up_trial(name, *, seed, dosages):
    rng = np.random.default_rng(seed)
    parts = dict(zip(("additive", "dominance", "epistasis"), rng.normal(size=(3, 20)), strict=True))
    truth = Truth({"genetic": sum(parts.values()), **parts}, 1.0)
    calls = rng.choice(dosages, size=(20, 51)).astype(np.int8)
    return StoredTrial(name, [f"0{n}" for n in range(20)], rng.normal(size=20), calls, truth)


@pytest.mark.parametrize("dosages", [(0, 1, 2), (0, 2)], ids=["outbred", "inbred"])
def test_trials_come_back_as_they_were_stored(tmp_path, dosages):
    trials = {r: [made_up_trial(name, seed=r, dosages=dosages) for name in "ab"] for r in range(1, 6)}
    for span in (range(1, 4), range(3, 6)):
        with writing_trials(shard_path(tmp_path, span)) as write:
            for replicate in span:
                write(trials[replicate])

    expected = [(replicate, trial) for replicate in (2, 3, 4) for trial in trials[replicate]]
    cases = read_trials(tmp_path, range(2, 5), with_markers=True)
    for read, (replicate, trial) in zip(cases, expected, strict=True):
        assert (read.replicate, read.name, list(read.dataset.ids)) == (replicate, trial.name, trial.ids)
        np.testing.assert_equal(read.dataset.records.response, trial.phenotypes)
        np.testing.assert_equal(read.truth.values, trial.truth.values)
        np.testing.assert_equal(read.dataset.relationships, relationships_from_dosages(trial.dosages))
        np.testing.assert_allclose(read.dataset.markers.matrix(), trial.dosages - trial.dosages.mean(axis=0))


def test_checking_against_an_engine_adds_metrics_and_changes_none(tiny, tmp_path):
    plain, checked = (
        repeatable(run_jobs(tiny(methods=[{"name": "A-tree", **extra}]), tmp_path)).set_index(
            ["replicate", "dataset", "metric"]
        )
        for extra in ({}, {"check_against": "quadrature"})
    )
    assert set(plain.index) < set(checked.index)
    assert checked.loc[plain.index, "value"].tolist() == plain["value"].tolist()


def test_a_method_scores_the_same_whichever_others_share_its_job(tiny, tmp_path):
    methods = ["ADX-comp", "AD-tree", "ADX-REML", "ADX-tree-expert"]
    together = repeatable(run_jobs(tiny(methods=methods), tmp_path / "together"))
    for count in range(1, len(methods) + 1):
        one_by_one = run_jobs(tiny(methods=methods[-count:], batch_size=1), tmp_path / "apart")
    pd.testing.assert_frame_equal(repeatable(one_by_one), together, check_exact=True)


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
def test_a_truncated_file_is_made_again(tiny, tmp_path, pattern, redone, kept):
    clean = run_jobs(tiny(), tmp_path)
    for one in pattern.split():
        [file] = (tmp_path / "store").glob(one)
        file.write_bytes(file.read_bytes()[:kept])
    assert work_left(tiny(), tmp_path) == redone
    pd.testing.assert_frame_equal(repeatable(run_jobs(tiny(), tmp_path)), repeatable(clean), check_exact=True)
    assert work_left(tiny(), tmp_path) == []
