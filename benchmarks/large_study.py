"""The cost of planning and of summarising the full `wheat` study: `python benchmarks/large_study.py`.

One replicate is really run, on a small genome. Its shards are then repeated, with noise, to make 4000.
"""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from machine import COMMAND, usage_of

from breeding_sim.bundle import BUNDLE
from breeding_sim.study.launcher import run_study
from breeding_sim.study.planning.planner import plan_study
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
        planning(Path(scratch, "planning"))
        summary(Path(scratch, "summary"))
