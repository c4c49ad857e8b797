"""What the full `wheat` study costs besides its jobs: `python benchmarks/large_study.py [PART...]`.

planning    a dry run
scheduling  the launcher and Snakemake, on the real plan with jobs that only touch their outputs
slurm       the same through the queue; start it with tests/slurm/start.sh
summary     one replicate is run on a small genome, and its shards are repeated with noise to make 4000
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from machine import COMMAND, usage_of

from breeding_sim.bundle import BUNDLE
from breeding_sim.study import launcher
from breeding_sim.study.launcher import run_study
from breeding_sim.study.planning.plan import Plan, Stage
from breeding_sim.study.planning.planner import Work, plan_study
from breeding_sim.study.spec.study import Study
from breeding_sim.study.store.layout import NOTES, STORE, YEARS, parse_span
from breeding_sim.study.study_files import load_study

SMALL_GENOME = {"founders": {"base_pairs": 200_000_000}, "bank_size": 2, "genome": {"chromosomes": 2}}


def planning(out: Path) -> None:
    for replicates in (4000, 40_000):
        dry_run = [*COMMAND, "run", "wheat", "--replicates", str(replicates), "--out", str(out), "--dry-run"]
        print(f"--dry-run, {replicates} replicates: {usage_of(dry_run, BUNDLE)}")
        config = ["study=wheat", f"replicates={replicates}", f"out={out}"]
        graph = ["-m", "snakemake", "--dry-run", "--quiet", "all", "--config", *config]
        print(f"The same with Snakemake's graph of jobs: {usage_of(graph, BUNDLE)}", flush=True)


def files_of(plan: Plan) -> int:
    """The results, logs, recipes and costs that a plan leaves in the store."""
    shards = {Stage.SIMULATE: 3, Stage.FIT: 2}  # trials, years and notes; scores and estimates
    results = sum(shards.get(job.stage, 1) * len(job.folders) for job in plan.jobs)
    folders = {folder: job.stage for job in plan.jobs for folder in job.folders}
    return results + len(plan.jobs) + sum(1 + (stage in shards) for stage in folders.values())


def _schedule(out: Path, **options: str | int) -> None:
    idle = shutil.copytree(BUNDLE / "workflow", out / "idle" / "workflow").parent
    shutil.copy(BUNDLE / "Snakefile", idle)
    with (idle / "workflow" / "rules" / "common.smk").open("a") as rules:
        rules.write('JOB = "mkdir -p $(dirname {output:q}) && touch {output:q}"\n')
    (out / "report.html").touch()
    before, start = sum(os.times()[:4]), time.monotonic()
    with (
        patch.multiple(launcher, BUNDLE=idle, get_ready=Work.save),
        patch("breeding_sim.study.planning.planner.check_replaceable"),
    ):
        run_study(load_study("wheat", replicates=40_000), out, progress=False, **options)
    seconds, wall = sum(os.times()[:4]) - before, time.monotonic() - start
    plan = Plan.load(out / STORE)
    hours = sum(job.cost.seconds for job in plan.jobs) / 3600
    print(
        f"40,000 replicates, {options}: {len(plan.jobs):,} jobs of {hours:.0f} planned CPU-hours take "
        f"{seconds:.0f} CPU s and {wall:.0f} s to schedule, and leave {files_of(plan):,} files",
        flush=True,
    )


def scheduling(out: Path) -> None:
    for cores in (2, 32):
        _schedule(out / str(cores), cores=cores)


def slurm(out: Path) -> None:
    _schedule(out, profile="slurm", partition="long")


def repeat_shard(first: Path, target: Path, rng: np.random.Generator) -> None:
    table, replicates = pq.read_table(first), parse_span(target.stem)
    repeated = table.take(np.tile(np.arange(len(table)), len(replicates)))
    columns = dict(zip(repeated.column_names, repeated.columns, strict=True))
    columns["replicate"] = np.repeat(replicates, len(table))
    if "value" in columns:
        values = columns["value"].to_numpy()
        columns["value"] = values + (values % 1 != 0) * rng.normal(0, 0.01, len(values))
    pq.write_table(pa.table(columns, table.schema), target)


def summary(out: Path) -> None:
    study = Study.model_validate(load_study("wheat").model_dump() | {"source": SMALL_GENOME})
    run_study(study.model_copy(update={"replicates": 1}), out, progress=False)
    found = sum(file.is_file() for file in (out / STORE).rglob("*"))
    print(
        f"One replicate leaves {found} files, of which its plan explains {files_of(Plan.load(out / STORE))}"
    )
    work = plan_study(study, out, cores=2)
    work.save()
    store, rng = out / STORE, np.random.default_rng(1)
    *batches, last = (job for job in work.plan.jobs if job.stage != "founders")
    for job in batches:
        # Of the trials, the summary reads only the first.
        for folder in [job.folder / YEARS, job.folder / NOTES] if job.stage == "simulate" else job.folders:
            repeat_shard(store / folder / "1-1.parquet", store / folder / job.output.name, rng)
    summarise = ["-m", "breeding_sim.study.jobs", last.stage, last.part, str(last.folder)]
    print(f"Scores and report, 40,000 trials × 17 methods: {usage_of(summarise, store)}")
    print(f"{pq.read_metadata(out / 'scores.parquet').num_rows:,} rows of scores")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or ["planning", "scheduling", "summary"]:
            {one.__name__: one for one in (planning, scheduling, slurm, summary)}[part](Path(scratch, part))
