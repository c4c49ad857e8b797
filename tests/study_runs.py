"""Running a study's jobs in this process, which spares tests the start of Snakemake and of each job."""

from contextlib import chdir
from pathlib import Path

import pandas as pd

from breeding_sim.study.jobs.__main__ import runner_of
from breeding_sim.study.jobs.summarise import write_scores
from breeding_sim.study.planning.plan import Stage
from breeding_sim.study.planning.planner import plan_study
from breeding_sim.study.planning.recipes import StudyRecipes
from breeding_sim.study.running.before_jobs import get_ready
from breeding_sim.study.score_files import load_scores
from breeding_sim.study.sources.base import Needs
from breeding_sim.study.store.holding import holding_store
from breeding_sim.study.store.layout import name_of

TINY = Path(__file__).parent / "study" / "tiny.yaml"


def run_stages(study, out, stages=tuple(Stage)):
    with holding_store(out):
        work = plan_study(study, out, cores=1)
        get_ready(work)
    with chdir(out / "store"):
        for job in (job for job in work.plan.jobs if job.stage in stages):
            assert all(path.exists() for path in job.after)
            runner_of(job.stage)(job.part, *job.folders)


def run_jobs(study, out, *, report=False):
    """Return the scores."""
    run_stages(study, out, [stage for stage in Stage if report or stage != Stage.SUMMARISE])
    if report:
        return load_scores(out)
    with chdir(out / "store"):
        write_scores(StudyRecipes(study).summary(), Path(), [range(1, study.replicates + 1)])
    return load_scores(out / "store")


def source_of(study):
    return StudyRecipes(study).scenarios["base"].source


def cases_of(study, out, replicates=range(1, 2), needs=None):
    """Store the source's data, and return its cases. By default they suit the study's methods."""
    run_stages(study, out, [Stage.FOUNDERS, Stage.SIMULATE, Stage.PREPARE, Stage.DECOMPOSE])
    with chdir(out / "store"):
        return list(study.source.cases(source_of(study).place, replicates, needs or Needs.of(study.methods)))


def work_left(study, out):
    """The stage and the name of each folder that still needs a job, without the summary."""
    jobs = plan_study(study, out, cores=1).plan.jobs[:-1]
    return sorted({(str(job.stage), name_of(folder)) for job in jobs for folder in job.folders})


def repeatable(scores):
    return scores[scores["metric"] != "cpu_seconds"].astype(object).reset_index(drop=True)


def assert_same_scores(first, second):
    """To the last bit, but for the times."""
    pd.testing.assert_frame_equal(repeatable(first), repeatable(second), check_exact=True)
