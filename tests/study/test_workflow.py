"""The real Snakemake rules, on a tiny study."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from live_runs import CLI, kill_at_once, managers_of, processes_in, start_run, wait_until
from study_runs import assert_same_scores

from breeding_sim.bundle import BUNDLE
from breeding_sim.errors import InputError
from breeding_sim.study.launcher import run_study, simulate_study
from breeding_sim.study.planning.planner import plan_study
from breeding_sim.study.running import snakefile
from breeding_sim.study.running.failures import StudyFailed
from breeding_sim.study.score_files import load_scores
from breeding_sim.study.status import study_status
from breeding_sim.study.store.holding import holding_store

GROWN = {"replicates": 3, "methods": ["A-REML", "phenotype", "A-tree-expert"]}


@pytest.fixture(scope="module")
def finished(write_study, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "Ada's $HOME {study} [1]"
    command = [*CLI, "run", write_study(), "--out", out, "--cores", "1"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout == f"{out / 'report.html'}\n"
    return out


@pytest.fixture
def copied(finished, tmp_path):
    """Copying loses the order of the modification times."""
    return shutil.copytree(finished, tmp_path / "copy", copy_function=shutil.copy)


@pytest.fixture(scope="module")
def grown(finished, tiny, tmp_path_factory):
    out = shutil.copytree(finished, tmp_path_factory.mktemp("runs") / "grown", copy_function=shutil.copy)
    (out / "tables" / "mine.csv").write_text("my own")
    before = stored_results(out)
    run_study(tiny(**GROWN), out, cores=1, progress=False)
    return out, before


def stored_results(out):
    files = [*(out / "store").rglob("*.parquet"), *(out / "store").rglob("*.npz")]
    return {file: file.stat().st_mtime_ns for file in files}


def test_a_run_writes_the_contracted_files(finished):
    scores = pd.read_parquet(finished / "scores.parquet")
    assert list(scores) == [
        "scenario",
        "replicate",
        "dataset",
        "method",
        "status",
        "metric",
        "value",
        "message",
        "year",
        "lines",
        "trial",
    ]
    stable = scores[scores["metric"] == "stable"]
    assert list(zip(stable["method"], stable["replicate"], stable["dataset"], strict=True)) == [
        (method, replicate, dataset)
        for method in ("phenotype", "A-tree-expert")
        for replicate in (1, 2)
        for dataset in ("year2", "year3")
    ]
    assert set(scores["scenario"]) == {"base"}
    assert set(scores["status"]) == {"ok"}
    assert {"top_genetic", "crps_additive", "coverage_genetic", "cpu_seconds"} <= set(scores["metric"])
    assert "A tiny study" in (finished / "report.html").read_text(encoding="utf-8")
    assert list((finished / "tables").glob("*.csv"))
    assert list((finished / "figures").iterdir())


def test_only_missing_or_changed_results_are_made_again(copied, tiny):
    def stages(study):
        return [job.stage for job in plan_study(study, copied, cores=2).plan.jobs]

    assert stages(tiny()) == stages(tiny(batch_size=1)) == []
    assert stages(tiny(title="Another title")) == stages(tiny(replicates=1)) == ["summarise"]
    assert stages(tiny(methods=[{"name": "phenotype", "label": "Eye"}])) == ["summarise"]
    assert stages(tiny(top=4)) == ["fit", "summarise"]
    assert stages(tiny(seed=6)) == ["founders", "simulate", "fit", "summarise"]
    (copied / "report.html").unlink()
    assert stages(tiny()) == ["summarise"]


def test_snakemake_on_a_finished_study_leaves_its_status(copied, write_study, monkeypatch):
    with ExitStack() as held:
        monkeypatch.setattr(snakefile, "_held_until_exit", held)
        config = {"study": str(write_study()), "out": copied}
        assert not snakefile.plan_for_snakefile(config, is_main_process=True, dry_run=False).jobs
    assert str(study_status(copied)).startswith("Finished")


def test_growing_a_study_runs_only_the_new_work(grown, finished, tiny):
    out, before = grown
    after = stored_results(out)
    assert {file: after[file] for file in before} == before
    new = {
        (file.parent.name.rpartition("-")[0] or file.parent.name, file.stem) for file in after.keys() - before
    }
    assert new == {
        ("trials", "3-3"),
        ("years", "3-3"),
        ("notes", "3-3"),
        ("phenotype", "3-3"),
        ("A-tree-expert", "3-3"),
        ("A-REML", "1-3"),
        ("estimates", "3-3"),
        ("estimates", "1-3"),
    }
    assert_same_scores(load_scores(out).query("replicate < 3 and method != 'A-REML'"), load_scores(finished))
    assert (out / "tables" / "mine.csv").read_text() == "my own"
    # The first study's report has been replaced, so going back to it is not "nothing to do".
    assert [job.stage for job in plan_study(tiny(), out, cores=1).plan.jobs] == ["summarise"]


def test_an_interrupted_run_leaves_no_jobs_and_resumes_to_the_same_scores(grown, write_study, tmp_path):
    study, out = write_study(**GROWN, batch_size=2), tmp_path / "out"
    launcher = start_run(study, out, "--cores", "2")
    wait_until(lambda: list(out.glob("store/logs/source-*/*.log")), launcher)
    launcher.kill()
    launcher.communicate()
    wait_until(lambda: not processes_in(out))
    assert not (out / "scores.parquet").exists()

    plain = [sys.executable, "-m", "snakemake", "--cores", "2", "--rerun-incomplete", "--config"]
    result = subprocess.run(
        [*plain, f"study={study}", f"out={out}"], cwd=BUNDLE, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert_same_scores(load_scores(out), load_scores(grown[0]))
    assert not list(out.rglob(".partial-*"))


@pytest.fixture
def held(copied, write_study, tmp_path):
    """A run, and its folder, while its one fit waits beside a child that ignores Ctrl-C."""
    study = write_study(methods=["gated.py:Gated"])
    shutil.copy(Path(__file__).with_name("gated.py"), study.parent)
    (tmp_path / "closed").touch()
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"], 8)
    launcher = start_run(study, copied, "--cores", "1", GATE=tmp_path, **threads)
    wait_until(lambda: list(tmp_path.glob("waiting-*")), launcher)
    yield launcher, copied
    kill_at_once(processes_in(copied))
    launcher.kill()
    launcher.communicate()


def test_a_job_has_one_thread_and_ctrl_c_leaves_nothing_running(held, tmp_path):
    launcher, out = held
    threads = json.loads(next(tmp_path.glob("threads-*")).read_text())
    assert len(threads) > 2
    assert set(threads) == {1}
    launcher.send_signal(signal.SIGINT)
    assert launcher.wait() != 0
    assert not processes_in(out)
    assert not list(out.glob("store/*/fits/Gated-*/*.parquet"))


def test_a_killed_job_is_named_and_its_children_are_stopped(held):
    launcher, out = held
    (job,) = managers_of(launcher)[-1].children()[0].children()
    job.kill()
    assert "A job was killed, perhaps for lack of memory." in launcher.stderr.read()
    assert not processes_in(out)


def test_a_second_run_is_refused_while_any_job_of_the_first_lives(held, tiny):
    launcher, out = held
    with pytest.raises(InputError, match="Another run"):
        run_study(tiny(), out)
    kill_at_once(managers_of(launcher))
    with pytest.raises(InputError, match="Another run"):
        run_study(tiny(), out)
    kill_at_once(processes_in(out))
    with holding_store(out):
        pass


def test_a_broken_analysis_is_named_and_leaves_scores_but_no_stale_report(copied, tiny, tmp_path):
    script = tmp_path / "broken.py"
    script.write_text("def sections(results):\n    raise RuntimeError('my mistake')")
    with pytest.raises(StudyFailed, match="my mistake"):
        run_study(tiny(replicates=1, analyses=[str(script)]), copied, cores=1, progress=False)
    assert set(load_scores(copied)["replicate"]) == {1}
    assert not (copied / "report.html").exists()


def test_exported_trials_are_those_that_the_study_scored(copied, write_study):
    years = pd.read_csv(simulate_study(write_study(), copied, with_trials=True, cores=1, progress=False))
    assert years.columns[:2].tolist() == ["replicate", "year"]
    assert years[["replicate", "year"]].to_numpy().tolist() == [[r, y] for r in (1, 2) for y in (1, 2, 3)]

    trial = copied / "trials" / "replicate2" / "year3"
    phenotypes, truth = pd.read_csv(trial / "phenotypes.csv"), pd.read_csv(trial / "truth.csv")
    scored = load_scores(copied).query(
        "replicate == 2 and dataset == 'year3' and method == 'phenotype' and metric == 'correlation_genetic'"
    )
    assert scored["value"].item() == pytest.approx(np.corrcoef(phenotypes["yield"], truth["genetic"])[0, 1])
    assert (trial / "genotypes.bed").exists()
    assert (copied / "report.html").exists()
