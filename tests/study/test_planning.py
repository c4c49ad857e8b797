import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from study_runs import source_of

from breeding_sim.errors import InputError
from breeding_sim.seeds import random_stream
from breeding_sim.study.planning.costs import Cost
from breeding_sim.study.planning.planner import job_seconds, plan_study, split
from breeding_sim.study.planning.recipes import BankRecipe
from breeding_sim.study.store.holding import holding_store
from breeding_sim.study.store.layout import missing_spans, parse_span, shard_path, stored_slices
from breeding_sim.study.study_files import load_study

spans = st.builds(lambda first, length: range(first, first + length), st.integers(1, 30), st.integers(1, 12))


@given(st.lists(spans, max_size=6), spans)
def test_each_replicate_is_either_stored_once_or_missing(tmp_path_factory, shards, wanted):
    folder = tmp_path_factory.mktemp("shards")
    for span in shards:
        shard_path(folder, span).write_bytes(b"PAR1...PAR1")
    shard_path(folder, range(1, 99)).write_bytes(b"PAR1...")  # cut short
    (folder / ".partial-0123.parquet").touch()
    held = {replicate for span in shards for replicate in span}

    parts = stored_slices(folder, wanted)
    assert [r for part in parts for r in part.replicates] == [r for r in wanted if r in held]
    assert all(set(part.replicates) <= set(parse_span(part.path.stem)) for part in parts)
    assert [r for gap in missing_spans([folder], wanted) for r in gap] == [r for r in wanted if r not in held]


@given(spans, st.integers(1, 15), st.integers(1, 8))
def test_batches_partition_the_replicates(replicates, size, cores):
    batches = split(replicates, size, multiple_of=cores)
    assert [replicate for batch in batches for replicate in batch] == list(replicates)
    assert all(1 <= len(batch) <= size for batch in batches)


def test_a_large_study_has_jobs_that_wait_for_exactly_their_data(tmp_path):
    jobs = plan_study(load_study("wheat"), tmp_path / "out", cores=2).plan.jobs
    simulated_by = {r: job.output for job in jobs if job.stage == "simulate" for r in parse_span(job.part)}
    fits = [job for job in jobs if job.stage == "fit"]
    assert list(simulated_by) == list(range(1, 4001))
    assert sum(len(parse_span(job.part)) * len(job.folders) for job in fits) == 17 * 4000
    assert all(set(job.after) == {simulated_by[r] for r in parse_span(job.part)} for job in fits)
    assert not (tmp_path / "out").exists()

    made_by = {job.output: parse_span(job.part) for job in jobs if job.stage == "founders"}
    assert sorted(number for span in made_by.values() for number in span) == list(range(1, 337))
    chromosomes = {
        r: {number for file in job.after for number in made_by[file]}
        for job in jobs
        if job.stage == "simulate"
        for r in parse_span(job.part)
    }
    assert chromosomes[1] == set(range(1, 43))
    assert chromosomes[500] >= set(range(1, 43))
    assert chromosomes[501] >= set(range(43, 85))
    assert chromosomes[4000] == set(range(295, 337))


@pytest.mark.parametrize(
    ("seconds", "queued", "limit", "size"),
    [(6, False, None, 20), (6, True, 600, 100), (6, True, 5, 10), (500, False, None, 1)],
)
def test_a_measured_cost_sets_the_size_of_the_batches(tiny, tmp_path, seconds, queued, limit, size):
    study = tiny(replicates=400)
    with holding_store(tmp_path):
        Cost(seconds=seconds, basis="measured").save(tmp_path / "store" / source_of(study).folder)
    jobs = plan_study(
        study, tmp_path, cores=2, seconds=job_seconds(queued=queued, most_minutes=limit)
    ).plan.jobs
    assert {len(parse_span(job.part)) for job in jobs if job.stage == "simulate"} == {size}


def test_a_small_study_keeps_every_core_busy(tmp_path):
    stages = [
        job.stage for job in plan_study(load_study("wheat", replicates=12), tmp_path, cores=2).plan.jobs
    ]
    assert (stages.count("simulate"), stages.count("fit")) == (2, 2)


def test_the_bank_depends_on_the_founders_and_seed_alone():
    wheat, size = (source_of(load_study(name)) for name in ("wheat", "wheat-size"))
    assert wheat.folder != size.folder
    assert wheat.bank.folder == size.bank.folder
    assert wheat.bank.folder != source_of(load_study("wheat", seed=7)).bank.folder
    fewer = wheat.bank.founders.model_copy(update={"lines": 40})
    assert wheat.bank.folder != wheat.bank.model_copy(update={"founders": fewer}).folder


def test_a_job_refuses_a_recipe_that_was_planned_for_other_code(tiny, tmp_path):
    recipe = source_of(tiny()).bank.model_copy(update={"stamp": "of yesterday"})
    recipe.save(tmp_path)
    with pytest.raises(InputError, match="changed while"):
        BankRecipe.load(tmp_path / recipe.folder)


@pytest.mark.parametrize("name", ["report.html", "scores.parquet", "store", "store/notes.txt"])
def test_a_folder_with_other_files_under_our_names_is_refused(tiny, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=Path(name).parts[0]):
        plan_study(tiny(), tmp_path, cores=1)


def test_planning_imports_no_heavy_library(tmp_path):
    program = (
        "import sys; from breeding_sim.study.running.snakefile import plan_for_snakefile;"
        "assert plan_for_snakefile({}, is_main_process=True, dry_run=True).jobs;"
        "print({'numba', 'scipy', 'pandas', 'pyarrow', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "set()\n"


def test_every_name_gives_its_own_random_stream():
    names = [(1, "fit", 1, "2"), (1, "fit", 12), (1, "fit", 1, 2), (2, "fit", 1, 2), (1, "fit", 2, 1)]
    assert len({random_stream(*name).random() for name in names * 2}) == len(names)
