"""Kill a run at random moments of every stage, give the same command again, and compare with a clean run.

`KILL_SEED` chooses other moments and victims. A kill counts only if it meets a live run.
"""

import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil
import pytest
from live_runs import finish, kill_at_once, processes_in, start_run, wait_until
from study_runs import assert_same_scores

from breeding_sim.publishing import is_intact
from breeding_sim.study.score_files import load_scores
from breeding_sim.yaml_files import as_yaml

pytestmark = pytest.mark.faults

JOBS = "breeding_sim.study.jobs"
VICTIMS = ("launcher", "supervisor", "snakemake", "job", "everything", "ctrl-c")
FOLDS = {
    "replicates": 1,
    "source": {"kind": "wild", "individuals": 90, "markers": 150, "chromosomes": 1, "folds": {"count": 2}}
    | {"founders": {"lines": 60, "base_pairs": 10**7, "sites": 500}},
    "methods": [{"name": "bpcrr-fixed", "components": {"count": 5}}],
}
# A kill follows, by a random part of these seconds, the start of a stage's job or the appearance of a file.
START = [("start", 2.0)] * 2
PROGRAMME_MOMENTS = [
    *START,
    *[("founders", 1.0)] * 2,
    ("store/founders-*/.partial-*.npz", 0),
    *[("simulate", 1.0)] * 2,
    ("store/source-*/trials/.partial-*", 0.1),
    ("store/source-*/years/*-*.parquet", 0),
    *[("fit", 1.2)] * 3,
    ("store/source-*/fits/*/estimates/[0-9]*", 0.005),
    *[("measure", 0.8)] * 2,
    *[("summarise", 3.0)] * 2,
    ("scores.parquet", 0.002),
    (".breeding-sim/.partial-*/figures/*", 0.2),
    (".breeding-sim/report.json", 0),
    ("figures/*", 0.002),
    ("report.html", 0),
]
FOLD_MOMENTS = [
    ("prepare", 1.0),
    ("store/source-*/panel.npz", 0),
    *[("decompose", 0.7)] * 2,
    ("fit", 1.0),
    ("tables/*", 0),
]


def family_of(launcher):
    """The processes of a run, by their roles. Jobs are also listed by stage."""
    family = {"launcher": [psutil.Process(launcher.pid)]}
    for process in family["launcher"][0].children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            command = [*process.cmdline(), *[""] * 5]
            roles = {
                "breeding_sim.study.running.supervisor": ["supervisor"],
                "breeding_sim.study.running.scheduler": ["snakemake"],
                JOBS: ["job", command[4]],
            }
            for role in roles.get(command[3], ["other"]):
                family.setdefault(role, []).append(process)
    return family


def await_moment(trigger, launcher, out):
    """False if the run ends first."""
    is_file, before = "." in trigger or "/" in trigger, set(out.glob(trigger))
    while launcher.poll() is None:
        with suppress(FileNotFoundError):
            if trigger == "start" or (
                set(out.glob(trigger)) - before if is_file else trigger in family_of(launcher)
            ):
                return True
        time.sleep(0.002 if is_file else 0.05)
    return False


def strike(victim, launcher, family):
    if victim == "ctrl-c":
        launcher.send_signal(signal.SIGINT)
    elif victim == "everything":
        kill_at_once([*family["launcher"], *family["launcher"][0].children(recursive=True)])
    else:
        kill_at_once(family[victim][:1])


def campaign(study, clean, folder, moments):
    rng = random.Random(int(os.environ.get("KILL_SEED", 1)))
    victims = [victim for _ in moments for victim in rng.sample(VICTIMS, len(VICTIMS))]
    kills, out = [], folder / "out 0"
    for number, (trigger, seconds) in enumerate(moments, 1):
        launcher = start_run(study, out, "--cores", "1")
        if await_moment(trigger, launcher, out):
            time.sleep(rng.uniform(0, seconds))
        if launcher.poll() is None:
            family = family_of(launcher)
            victim = next(one for one in victims if one in (*family, "everything", "ctrl-c"))
            victims.remove(victim)
            strike(victim, launcher, family)
            stage = next(iter(family.keys() - {*VICTIMS, "other"}), "no job")
            kills.append((stage, victim))
            print(f"{victim} in {stage}, after {trigger}")
        _, messages = launcher.communicate(timeout=600)
        assert "Another run" not in messages
        if launcher.returncode == -signal.SIGKILL:
            wait_until(lambda out=out: not processes_in(out))
        assert not processes_in(out)
        if (out / "report.html").exists() or launcher.returncode == 0 or number == len(moments):
            finish(start_run(study, out, "--cores", "1"))
            assert_same_results(out, clean)
            out = folder / f"out {number}"
    print(
        f"{len(kills)} of {len(moments)} met a live run:", *(Counter(one) for one in zip(*kills, strict=True))
    )
    return kills


def assert_same_results(out, clean):
    assert_same_scores(load_scores(out), load_scores(clean))
    assert is_intact(out, "report")
    published = [{*one.glob("[!s]*"), *one.glob("[!s]*/*")} for one in (out, clean)]
    assert {file.relative_to(out) for file in published[0]} == {
        file.relative_to(clean) for file in published[1]
    }
    assert not list(out.rglob(".partial-*"))


def test_kills_of_a_study_of_programmes(study, clean, tmp_path):
    kills = campaign(study, clean, tmp_path, PROGRAMME_MOMENTS)
    assert sum(victim != "ctrl-c" for _, victim in kills) >= 16
    assert {stage for stage, _ in kills} >= {"founders", "simulate", "fit", "measure", "summarise"}


def test_kills_of_a_cross_validation(tmp_path):
    (study := tmp_path / "folds.yaml").write_text(as_yaml(FOLDS))
    finish(start_run(study, tmp_path / "clean", "--cores", "1"))
    kills = campaign(study, tmp_path / "clean", tmp_path, FOLD_MOMENTS)
    assert sum(victim != "ctrl-c" for _, victim in kills) >= 4
    assert {stage for stage, _ in kills} >= {"prepare", "decompose"}
