"""The table of scores: its key columns, its wide form, and its earlier format."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from study_runs import run_jobs

from breeding_sim.errors import InputError
from breeding_sim.study.score_files import load_scores

RELEASED = sorted((Path(__file__).parents[1] / "released").rglob("scores.parquet"))
FORMAT_1 = ["scenario", "replicate", "dataset", "method", "status", "metric", "value", "message"]


def stored(scores, folder, version):
    table = pa.Table.from_pandas(scores, preserve_index=False)
    pq.write_table(table.replace_schema_metadata({"breeding_sim_format": version}), folder / "scores.parquet")
    return folder


@pytest.fixture(scope="module")
def grid(tiny, shared_out):
    """Its folder. One axis has the name of a key column, and levels with commas."""
    axes = {"source.trials.lines": [[10, 20], []], "source.trait.heritability": [0.1, 0.5]}
    run_jobs(tiny(methods=["phenotype", "A-REML"], scenarios=axes), shared_out)
    return shared_out / "store"


def test_keys_and_axes_are_columns(grid):
    keys = load_scores(grid).drop(columns=FORMAT_1[3:]).drop_duplicates().set_index(FORMAT_1[:3])
    assert list(keys) == ["year", "lines", "trial", "scenario_lines", "heritability"]
    assert keys.loc["lines=[10, 20], heritability=0.5", 2, "year3-lines10"].tolist() == [
        3,
        10,
        "advanced",
        "[10, 20]",
        "0.5",
    ]
    assert keys.loc["lines=[], heritability=0.1", 1, "year2"].tolist() == [2, 0, "advanced", "[]", "0.1"]


def test_an_axis_named_fold_does_not_make_a_cross_validation(tiny, tmp_path):
    scores = run_jobs(tiny(methods=["phenotype"], replicates=1, scenarios={"fold": {"one": {}}}), tmp_path)
    assert list(scores)[8:] == ["year", "lines", "trial", "scenario_fold"]


def test_a_wide_table_has_a_row_for_each_fit(grid):
    long, wide = load_scores(grid), load_scores(grid, wide=True)
    assert len(wide) == 2 * 2 * 2 * (4 + 2)
    keys = list(long.columns.drop(["metric", "value"]))
    again = wide.melt(keys, var_name="metric").dropna(subset="value")[long.columns]
    assert sorted(again.itertuples(index=False)) == sorted(long.itertuples(index=False))


def test_format_1_gets_the_keys_that_a_run_writes_today(grid, tmp_path):
    today = load_scores(grid)
    pd.testing.assert_frame_equal(
        load_scores(stored(today[FORMAT_1], tmp_path, "1")), today.drop(columns="trial")
    )


def test_format_1_gets_its_trials_and_folds(tmp_path):
    names = ["year1, fold 2", "mass, fold in, fold a b"]
    rows = [("base", 1, name, "A-REML", "ok", "crps", 0.5, "") for name in names]
    old = pd.DataFrame(rows, columns=FORMAT_1).astype({"scenario": "category", "dataset": "category"})
    added = load_scores(stored(old, tmp_path, "1")).drop(columns=FORMAT_1)
    assert added.to_dict("list") == {"trial": ["year1", "mass, fold in"], "fold": ["2", "a b"]}


@pytest.mark.parametrize("file", RELEASED, ids=lambda file: "/".join(file.parts[-3:-1]))
def test_released_scores_have_keys_that_tell_their_datasets_apart(file):
    fits = load_scores(file.parent, wide=True)
    keys = ["trial", "fold"] if "fold" in fits else ["year", "lines"]
    assert len(fits[keys].drop_duplicates()) == fits["dataset"].nunique()
    assert fits["stable"].notna().all()


def test_a_later_or_damaged_file_is_refused(grid, tmp_path):
    with pytest.raises(InputError, match="later version"):
        load_scores(stored(load_scores(grid), tmp_path, "3"))
    (tmp_path / "scores.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match="damaged"):
        load_scores(tmp_path)
