"""Running a study's jobs in this process, which spares tests the start of Snakemake and of each job."""

from contextlib import chdir
from importlib import import_module

from breeding_sim.study.blueprint import Blueprint
from breeding_sim.study.launcher import get_ready
from breeding_sim.study.plan import Stage
from breeding_sim.study.planner import plan_study
from breeding_sim.study.score_files import ScenarioScores, gather_scores, load_scores
from breeding_sim.study.shards import complete_parts
from breeding_sim.study.store import holding_store


def run_stages(study, out, stages=tuple(Stage)):
    with holding_store(out):
        work = plan_study(study, out, cores=1)
        get_ready(work)
    with chdir(out / "store"):
        for job in (job for job in work.plan.jobs if job.stage in stages):
            assert all(path.exists() for path in job.after)
            import_module(f"breeding_sim.study.jobs.{job.stage}").run(job.part, *job.folders)


def run_jobs(study, out, *, report=False):
    """Return the scores."""
    run_stages(study, out, [stage for stage in Stage if report or stage != Stage.SUMMARISE])
    if report:
        return load_scores(out)
    with chdir(out / "store"):
        replicates = range(1, study.replicates + 1)
        parts = [
            ScenarioScores(
                one.name,
                one.levels,
                [part for scores in one.scores for part in complete_parts(scores, replicates)],
            )
            for one in Blueprint(study).summary().scenarios
        ]
        gather_scores(parts, out / "store" / "scores.parquet")
    return load_scores(out / "store")


def source_of(study):
    return Blueprint(study).scenarios["base"].source


def work_left(study, out):
    """The stage and the name of each folder that still needs a job, without the summary."""
    jobs = plan_study(study, out, cores=1).plan.jobs[:-1]
    return sorted(
        {(str(job.stage), folder.name.rpartition("-")[0]) for job in jobs for folder in job.folders}
    )


def repeatable(scores):
    return scores[scores["metric"] != "cpu_seconds"].astype(object).reset_index(drop=True)
