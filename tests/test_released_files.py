"""What earlier releases stored must still open. Each folder of released/ was written by that release."""

from pathlib import Path

import pandas as pd
import pytest
from data.input_files import CASES
from own_data import run_command

from breeding_sim.study.score_files import load_scores

RELEASES = sorted(Path(__file__).with_name("released").iterdir())


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_saved_fit_predicts_as_it_did(release, tmp_path):
    ending = run_command(
        "predict", release / "fit", "--genotypes", CASES / "base/genotypes.csv", "--out", tmp_path
    )
    assert ending.succeeded, ending.messages
    then, now = (
        pd.read_csv(file, index_col="id") for file in (release / "predicted.csv", tmp_path / "values.csv")
    )
    # Each is within the quadrature's tolerance of the exact posterior.
    pd.testing.assert_frame_equal(now[then.columns], then, rtol=0, atol=2 * 0.003 * then["genetic_sd"].mean())


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_scores_load_whole(release):
    stored = pd.read_parquet(release / "study" / "scores.parquet")
    pd.testing.assert_frame_equal(load_scores(release / "study").astype(object), stored.astype(object))
