"""The commands on more individuals than matrices may hold. Here that limit is lowered below the cases' 40."""

import numpy as np
import pytest
from command_line import read_result, run_command, run_fit
from data.input_files import CASES, base_genotypes, load_base
from numpy.testing import assert_allclose

from breeding_sim.data import decompositions, limits
from breeding_sim.errors import InputError
from breeding_sim.evaluation import saved_fit
from breeding_sim.evaluation.evaluate import evaluate

BED = "plink_bed/genotypes.bed"


@pytest.fixture
def too_many(monkeypatch):
    monkeypatch.setattr(limits, "MAX_INDIVIDUALS", 39)
    monkeypatch.setattr(saved_fit, "_SAMPLED_INDIVIDUALS", 30)


def test_the_default_leaves_out_epistasis_says_so_and_predicts(tmp_path, request):
    exact = evaluate(load_base(genotypes=CASES / BED), "AD-tree-broad", sensitivity=False).values.set_index(
        "id"
    )
    request.getfixturevalue("too_many")
    ending = run_fit(tmp_path / "fit", genotypes=BED)
    for words in ("Epistasis needs a matrix", "Fitted AD-tree-broad", "numerical error"):
        assert words in ending.messages and words in (tmp_path / "fit/report.html").read_text(
            encoding="utf-8"
        )
    ending = run_command("predict", tmp_path / "fit", "--genotypes", CASES / BED, "--out", tmp_path / "new")
    assert "192 draws" in ending.messages and "and 32 more" in ending.messages
    for folder, error in {"fit": 0.05, "new": 0.25}.items():
        values = read_result(tmp_path / folder, "values")
        assert_allclose(values["genetic"], exact["genetic"], atol=0.01 * exact["genetic_sd"].mean())
        for effect in ("genetic", "additive", "dominance"):
            assert_allclose(values[f"{effect}_sd"], exact[f"{effect}_sd"], rtol=error)
        assert values["additive_reliability"].mean() == pytest.approx(
            exact["additive_reliability"].mean(), abs=0.05
        )


def test_folds_are_fitted_without_matrices(tmp_path, request):
    files = "--genotypes", CASES / BED, "--phenotypes", CASES / "base/phenotypes.csv"
    command = "cv", *files, "--trait", "yield", "--method", "A-tree-broad", "--folds", "2", "--out"
    assert run_command(*command, tmp_path / "exact").succeeded
    request.getfixturevalue("too_many")
    assert run_command(*command, tmp_path / "packed").succeeded
    exact, packed = (read_result(tmp_path / name, "predictions") for name in ("exact", "packed"))
    assert_allclose(packed["predicted"], exact["predicted"], atol=0.01 * exact["predicted_sd"].mean())


def test_matrices_are_spared_below_the_limit_only_where_that_is_quicker(monkeypatch, tmp_path):
    assert "No matrix" not in run_fit(tmp_path / "few", "--method", "A-REML").messages
    monkeypatch.setattr(limits, "QUICKER_WITHOUT_MATRICES", 39)
    assert not load_base(terms=["additive"]).dataset.products
    assert not load_base(matrices="if quicker").dataset.products
    assert "No matrix" in run_fit(tmp_path / "fit", "--method", "A-REML").messages
    assert not saved_fit.load_fit(tmp_path / "fit").marker_effects


def test_clones_and_inbred_lines_are_seen_without_matrices(request):
    files = {name: {"genotypes": CASES / name / "genotypes.csv"} for name in ("clones", "inbred_lines")}
    clones = load_base(**files["clones"]).summary.clones
    request.getfixturevalue("too_many")
    assert clones and load_base(**files["clones"]).summary.clones == clones
    assert list(load_base(**files["inbred_lines"]).dataset.products) == ["additive"]


@pytest.mark.parametrize(
    "options",
    [("--method", "ADX-tree-broad"), ("--method", "A-ML"), ("--engine", "stan"), ("--environment", "site")],
)
def test_what_needs_matrices_is_refused_with_what_does_not(options, too_many, tmp_path):
    ending = run_fit(tmp_path, *options)
    assert (
        not ending.succeeded and "39" in ending.messages and "A-REML and AD-REML need no" in ending.messages
    )


def test_components_that_need_a_matrix_are_refused_before_they_are_found(too_many, monkeypatch, tmp_path):
    monkeypatch.setattr(decompositions, "randomised_components", lambda *_: pytest.fail("It decomposed."))
    ending = run_fit(tmp_path, "--method", "bpcrr", "--environment", "site")
    assert not ending.succeeded and "more than 39 individuals" in ending.messages


@pytest.mark.parametrize(("limit", "most"), [("MAX_MATRIX_FREE", 38), ("MAX_PACKED_CALLS", 2000)])
def test_the_limits_of_one_fit(limit, most, too_many, monkeypatch):
    monkeypatch.setattr(limits, limit, most)
    with pytest.raises(InputError, match="the limit for one fit"):
        load_base(genotypes=CASES / BED)


def test_fractional_dosages_cannot_be_packed(too_many):
    genotypes = base_genotypes()
    marker = genotypes.columns[-1]
    genotypes[marker] = np.linspace(0, 2, len(genotypes))
    with pytest.raises(InputError, match="Round the dosages"):
        load_base(genotypes=genotypes)
