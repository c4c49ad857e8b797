"""The cost of planning and of summarising the full `wheat` study: `python benchmarks/large_study.py`.

One replicate is really run, on a small genome. Its shards are then repeated, with noise, to make 4000.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from breeding_sim.bundle import BUNDLE
from breeding_sim.study.launcher import run_study
from breeding_sim.study.planner import plan_study
from breeding_sim.study.shards import parse_span
from breeding_sim.study.spec import Study
from breeding_sim.study.store import STORE
from breeding_sim.study.study_files import load_study

SMALL_GENOME = {"founders": {"base_pairs": 200_000_000}, "bank_size": 2, "genome": {"chromosomes": 2}}


def measure(title: str, command: list[str], folder: Path) -> None:
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{title} failed")
    print(
        f"{title}: {usage.ru_utime + usage.ru_stime:.1f} CPU-s, {usage.ru_maxrss / 1024:.0f} MB", flush=True
    )


def planning(out: Path) -> None:
    for replicates in (4000, 40_000):
        config = ["study=wheat", f"replicates={replicates}", f"out={out}"]
        dry_run = [sys.executable, "-m", "snakemake", "--dry-run", "--quiet", "all", "--config", *config]
        measure(f"Plan and Snakemake's graph, {replicates} replicates", dry_run, BUNDLE)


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
    work = plan_study(study, out, cores=2)
    work.save()
    store, rng = out / STORE, np.random.default_rng(1)
    *batches, last = work.plan.jobs
    for job in batches:
        # Of the trials, the summary reads only the first.
        folder = store / job.folder / ("years" if job.stage == "simulate" else "")
        repeat_shard(folder / "1-1.parquet", folder / job.output.name, rng)
    job = [sys.executable, "-m", "breeding_sim.study.jobs", last.stage, str(last.folder), last.part]
    measure("Scores and report, 40,000 trials × 17 methods", job, store)
    print(f"{pq.read_metadata(out / 'scores.parquet').num_rows:,} rows of scores")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        planning(Path(scratch, "planning"))
        summary(Path(scratch, "summary"))
