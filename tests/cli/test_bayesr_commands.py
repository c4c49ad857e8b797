import numpy as np
import pytest
from command_line import read_result, run_command, run_fit
from data.input_files import CASES

SHORT = ("--chains", "2", "--warmup", "20", "--iterations", "100")


@pytest.mark.parametrize("method", ["bayesr", "bayesr-two-step"])
def test_a_fit_shows_its_chains_and_predicts_its_own_values(method, tmp_path):
    fit, scored = tmp_path / "fit", tmp_path / "scored"
    assert "have not converged" in run_fit(fit, "--method", method, *SHORT).messages
    page = (fit / "report.html").read_text(encoding="utf-8")
    assert all(part in page for part in ("traces.svg", "inclusion.svg", "have not converged"))
    assert "Likelihood estimates" not in page
    markers = read_result(fit, "marker_effects")
    assert markers["inclusion_probability"].between(0, 1).all()
    assert (markers["additive_sd"] > 0).all()

    predict = ("predict", fit, "--genotypes", CASES / "base/genotypes.csv", "--out", scored)
    assert "have not converged" in run_command(*predict).messages
    columns = ["genetic", "genetic_sd", "additive_lower"]
    fitted, predicted = (read_result(folder, "values").sort_index()[columns] for folder in (fit, scored))
    np.testing.assert_allclose(predicted, fitted, rtol=1e-4)
    (fit / "saved-fit" / "effects.npz").write_text("damaged")
    assert "Cannot read" in run_command(*predict).messages


def test_cross_validation_scores_bayesr_much_as_gblup(tmp_path):
    data = ["--genotypes", CASES / "base/genotypes.csv", "--phenotypes", CASES / "base/phenotypes.csv"]
    methods = ["--method", "bayesr", "--method", "bayesr-two-step", "--method", "A-tree"]
    model = ["--trait", "yield", "--factor", "site", "--folds", "3"]
    assert run_command("cv", *data, *model, *methods, *SHORT, "--out", tmp_path).succeeded
    crps = read_result(tmp_path, "folds").groupby("method")["crps"].mean()
    assert crps.tolist() == pytest.approx([crps["A-tree"]] * 3, rel=0.1)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--iterations", "500"), "only for the method bayesr or"),
        (("--method", "bayesr", "--response", "ID"), "only for the method bayesr-two-step"),
        (("--method", "bayesr", "--iterations", "30"), "at least 20 times thin"),
    ],
)
def test_options_that_cannot_apply_are_refused(options, complaint, tmp_path):
    ending = run_fit(tmp_path / "fit", *options)
    assert not ending.succeeded
    assert complaint in ending.messages
