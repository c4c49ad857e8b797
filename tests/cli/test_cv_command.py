import pandas as pd
import pytest
from command_line import run_command
from data.input_files import CASES

FILES = CASES / "plink_bed"
DATA = ["--genotypes", FILES / "genotypes.bed", "--phenotypes", FILES / "phenotypes.csv", "--trait", "yield"]


def cv(*options):
    return run_command("cv", *DATA, *options)


def test_it_writes_the_folds_the_predictions_and_the_report(tmp_path):
    methods = ["--method", "ADX-tree-expert", "--method", "A-REML", "--heritability", "0.6"]
    result = cv(
        *methods, "--folds", "4", "--repeats", "2", "--cores", "2", "--lower-is-better", "--out", tmp_path
    )
    assert result.printed == f"{tmp_path / 'report.html'}\n", result.messages
    folds = pd.read_csv(tmp_path / "folds.csv")
    assert list(folds.columns[:6]) == ["method", "repeat", "fold", "correlation", "slope", "crps"]
    assert folds["status"].tolist() == ["ok"] * 16
    predictions = pd.read_csv(tmp_path / "predictions.csv")
    by_fold = predictions.groupby(["method", "repeat", "fold"], sort=False)["crps"].mean()
    assert by_fold.tolist() == pytest.approx(folds["crps"].tolist())
    page = (tmp_path / "report.html").read_text()
    assert "heritability: 0.6" in page and "Lower values count as better." in page
    assert "ADX-tree-expert − A-REML" in page


def test_an_error_of_the_folds_names_their_flag(tmp_path):
    records = ["--phenotypes", CASES / "several_records/phenotypes.csv", "--trait", "yield"]
    assert "(option --hold-out)" in run_command("cv", *records, "--out", tmp_path).messages


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ([], "folds.csv was edited, or was not written by this command"),
        (["--folds", "3", "--fold-column", "family"], "either a number of random folds"),
        (["--fold-file", "folds.csv"], "needs the name of at least one"),
    ],
)
def test_a_mistake_is_explained_and_the_users_folds_are_kept(tmp_path, options, named):
    (tmp_path / "folds.csv").write_text("mine")
    result = cv(*options, "--out", tmp_path)
    assert not result.succeeded and named in result.messages
    assert (tmp_path / "folds.csv").read_text() == "mine"
