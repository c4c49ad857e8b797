"""What earlier releases stored must still open, and the paper's settings must keep their scores.

Each folder of released/ was written by that release.
"""

from pathlib import Path

import pandas as pd
import pytest
from command_line import run_command
from data.input_files import CASES
from study_runs import run_jobs

from breeding_sim.study.score_files import load_scores
from breeding_sim.study.study_files import load_study

RELEASED = Path(__file__).with_name("released")
LABELS = ["scenario", "replicate", "dataset", "method", "metric"]


def folders_with(name):
    folders = sorted(file.parent for file in RELEASED.glob(f"*/*/{name}"))
    return pytest.mark.parametrize("folder", folders, ids=lambda folder: str(folder.relative_to(RELEASED)))


@folders_with("saved-fit")
def test_a_saved_fit_predicts_as_it_did(folder, tmp_path):
    ending = run_command("predict", folder, "--genotypes", CASES / "base/genotypes.csv", "--out", tmp_path)
    assert ending.succeeded, ending.messages
    then, now = (
        pd.read_csv(file, index_col="id") for file in (folder / "predicted.csv", tmp_path / "values.csv")
    )
    then = then.dropna(axis="columns", how="all")
    # Each is within the quadrature's tolerance of the exact posterior.
    pd.testing.assert_frame_equal(now[then.columns], then, rtol=0, atol=2 * 0.003 * then["genetic_sd"].mean())


@folders_with("scores.parquet")
def test_scores_load_whole(folder):
    stored = pd.read_parquet(folder / "scores.parquet")
    pd.testing.assert_frame_equal(load_scores(folder)[stored.columns].astype(object), stored.astype(object))


def test_a_small_study_keeps_its_scores(tmp_path):
    folder = RELEASED / "0.2.0/study"
    now = run_jobs(load_study(folder / "study.yaml"), tmp_path)
    then, now = (
        scores.astype(dict.fromkeys(LABELS, str)).set_index(LABELS)["value"]
        for scores in (pd.read_parquet(folder / "scores.parquet"), now)
    )
    then = then[then.index.get_level_values("metric").str.match("correlation|crps|variance_ratio")]
    pd.testing.assert_series_equal(now[then.index], then, rtol=0.003)


def test_a_wheat_replicate_keeps_its_scores(tmp_path):
    """The digest holds each setting's mean over the ten trials of the first replicate."""
    then = pd.read_csv(RELEASED / "0.2.0/wheat-digest.csv", index_col="method")
    scores = run_jobs(load_study("wheat", replicates=1), tmp_path).astype({"method": str, "metric": str})
    now = scores.pivot_table("value", "method", "metric").loc[then.index, then.columns]
    # The phenotype's scores come from the simulator alone.
    pd.testing.assert_series_equal(now.loc["phenotype"], then.loc["phenotype"], check_names=False, atol=1e-8)
    pd.testing.assert_frame_equal(now, then, check_names=False, rtol=0.003)
