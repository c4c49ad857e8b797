import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from arviz_stats import summary
from command_line import contents, read_result, run_command, run_fit
from data.input_files import CASES, base_genotypes, base_phenotypes, load_base

from breeding_sim.engines.likelihood import newton
from breeding_sim.model.fit import Fit, Status

REML = ("--method", "A-REML")
INBRED = {"genotypes": "inbred_lines/genotypes.csv", "phenotypes": "inbred_lines/phenotypes.csv"}


@pytest.fixture(scope="module")
def default_fit(tmp_path_factory):
    out = tmp_path_factory.mktemp("fit")
    assert run_fit(out).printed == f"{out / 'report.html'}\n"
    return out


def run_predict(fit, out, genotypes=CASES / "base/genotypes.csv"):
    return run_command("predict", fit, "--genotypes", genotypes, "--out", out)


def test_the_default_report_has_every_part(default_fit):
    page = (default_fit / "report.html").read_text(encoding="utf-8")
    best = read_result(default_fit, "values")["genetic"].idxmax()
    assert f'class="headline">{best},' in page
    for part in (
        "ADX-tree-broad",
        "Kept 60 markers",
        "tree.svg",
        "posterior.svg",
        "residuals.svg",
        "vaguer",
    ):
        assert part in page
    assert "Warning" not in page
    assert (default_fit / "figures/tree.svg").read_text(encoding="utf-8").count("Beta split") == 3


def test_arviz_opens_the_draws_and_agrees_with_the_tables(default_fit):
    with xr.open_datatree(default_fit / "draws.nc") as tree:
        found = summary(tree, var_names=["genetic", "broad_heritability"], round_to="none")
    values, heritability = read_result(default_fit, "values"), found.loc["broad_heritability"]
    drawn = found.loc[[f"genetic[{name}]" for name in values.index]]
    assert (np.abs(drawn["mean"].to_numpy() - values["genetic"]) < 4 * values["genetic_sd"] / 1000**0.5).all()
    np.testing.assert_allclose(drawn["sd"], values["genetic_sd"], rtol=0.15)
    expected = read_result(default_fit, "variances").loc["broad_heritability", "estimate"]
    assert heritability["mean"] == pytest.approx(expected, abs=4 * heritability["mcse_mean"])


def test_reml_equals_rrblup(tmp_path):
    run_fit(tmp_path, *REML)
    expected = pd.read_csv(CASES / "base/gblup_reml.csv", index_col=0).iloc[:, 0].sort_index()
    np.testing.assert_allclose(read_result(tmp_path, "values")["genetic"], expected, atol=1e-3)
    assert read_result(tmp_path, "variances").loc["residual", "estimate"] == pytest.approx(0.2176, abs=1e-4)


def test_guesses_reach_the_prior_and_inbred_lines_lose_dominance(tmp_path):
    ending = run_fit(
        tmp_path, "--heritability", "0.6", "--additive-share", "None", "--no-sensitivity", **INBRED
    )
    assert "inbred" in ending.messages and "Left dominance out" in ending.messages
    assert "dominance" not in read_result(tmp_path, "variances").index
    prior = json.loads((tmp_path / "saved-fit/fit.json").read_text())["method"]["prior"]
    assert (prior["heritability"], prior["additive_share"]) == (0.6, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--heritability", "25"], "above 0 and below 1"),
        (["--heritability", "nan"], "above 0 and below 1"),
        ([*REML, "--heritability", "0.5"], "no use for a guess"),
        (["--method", "ADX-tree-exprt"], "Did you mean ADX-tree-expert"),
        (["--engine", "reml"], "REML and ML are methods"),
        (["--relationship", "A.csv"], "TERM=FILE"),
        (["--relationship", "additive=A.csv"], "not both"),
        (["--tree", "absent.yaml"], "no tree file"),
        (["--draws", "200000"], "draws"),
    ],
)
def test_a_mistaken_option_is_explained_and_leaves_nothing(options, message, tmp_path):
    ending = run_fit(tmp_path / "out", *options)
    assert not ending.succeeded and message in ending.messages
    assert not (tmp_path / "out").exists()


def test_an_error_names_the_flag_that_mends_it(tmp_path):
    files = {"phenotypes": "trait_sentinel/phenotypes.csv"}
    assert "(option --missing-code)" in run_fit(tmp_path, *REML, **files).messages
    assert "37 records" in run_fit(tmp_path, *REML, "--missing-code", "-9", **files).messages


def test_a_tree_with_dominance_is_refused_for_inbred_lines(tmp_path):
    (tmp_path / "tree.yaml").write_text("root: {split: dirichlet, children: [additive, dominance, residual]}")
    ending = run_fit(tmp_path / "out", "--tree", tmp_path / "tree.yaml", **INBRED)
    assert not ending.succeeded and "Take dominance out of the tree" in ending.messages


def test_ready_matrices_give_the_same_values_but_cannot_predict(tmp_path):
    data, out = load_base(), tmp_path / "out"
    run_fit(out, *REML)
    expected = read_result(out, "values")["genetic"]
    ids = data.dataset.ids
    pd.DataFrame(3 * data.dataset.relationships["additive"], ids, ids).to_csv(
        tmp_path / "A.csv", index_label="id"
    )
    matrix = ("--relationship", f"additive={tmp_path / 'A.csv'}")
    run_fit(out, *matrix, *REML, genotypes=None)
    np.testing.assert_allclose(read_result(out, "values")["genetic"], expected, atol=1e-6)
    assert not (out / "marker_effects.csv").exists() and not (out / "saved-fit/panel.npz").exists()
    assert "ready relationship matrices" in run_predict(out, tmp_path / "new").messages
    messages = run_fit(out, *matrix, "--method", "ADX-REML", genotypes=None).messages
    assert "Left dominance out" in messages and "Derived the epistasis" in messages


def test_a_second_fit_replaces_all_of_the_first(default_fit, tmp_path):
    again, fresh = shutil.copytree(default_fit, tmp_path / "again"), tmp_path / "fresh"
    (again / "mine.txt").write_text("kept")
    for out in (again, fresh):
        assert run_fit(out, "--method", "phenotype").succeeded
    assert contents(again) == contents(fresh) | {"mine.txt": b"kept"}
    assert "uses no markers" in run_predict(fresh, tmp_path / "new").messages


@pytest.mark.parametrize("name", ["values.csv", "tables/residuals.csv"])
def test_a_file_of_the_users_is_never_replaced(name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert "not written by this command" in run_fit(tmp_path, *REML).messages
    assert "is a file" in run_fit(tmp_path / name / "below", *REML).messages
    assert contents(tmp_path) == {name: b"mine"}


@pytest.mark.parametrize("command", ["fit", "cv"])
def test_a_folder_that_cannot_be_written_is_refused_before_the_work(command, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path) != tmp_path)  # root can write anywhere
    data = ("--genotypes", "unread.csv", "--phenotypes", "unread.csv", "--trait", "yield")
    assert f"cannot write in {tmp_path}." in run_command(command, *data, "--out", tmp_path / "a/b").messages


def test_neither_an_error_nor_a_prediction_harms_a_fit(default_fit):
    before = contents(default_fit)
    assert not run_fit(default_fit, phenotypes="trait_text/phenotypes.csv").succeeded
    assert not run_predict(default_fit, default_fit).succeeded
    assert contents(default_fit) == before


def test_a_doubtful_fit_warns_everywhere_and_a_failed_one_writes_nothing(tmp_path, monkeypatch):
    real, out = newton.fit_restricted, tmp_path / "doubtful"
    monkeypatch.setattr(
        newton, "fit_restricted", lambda *args: replace(real(*args), status=Status.NOT_CONVERGED)
    )
    warning = "The fit ended as 'not_converged'"
    assert f"WARNING: {warning}" in run_fit(out, *REML).messages
    assert 'class="caution">Warning: The fit ended' in (out / "report.html").read_text(encoding="utf-8")
    assert warning in run_predict(out, tmp_path / "new").messages
    monkeypatch.setattr(newton, "fit_restricted", lambda *_: Fit(Status.FAILED, message="It broke."))
    ending = run_fit(tmp_path / "failed", *REML)
    assert not ending.succeeded and "It broke." in ending.messages and not (tmp_path / "failed").exists()


def test_users_text_stays_text(tmp_path):
    names = {"W101": "<b>W101</b>", "W102": "=1+1", "W103": r"$\bad{$", "W104": "小麦"}
    base_genotypes().rename(index=names).to_csv(tmp_path / "g.csv")
    records = base_phenotypes().replace({"id": names}).assign(**{"<i>pen/row": np.arange(40) % 4})
    records.to_csv(tmp_path / "p.csv", index=False)
    options = ("--method", "A-tree", "--top", "99", "--random", "<i>pen/row")
    ending = run_fit(tmp_path / "out", *options, genotypes=tmp_path / "g.csv", phenotypes=tmp_path / "p.csv")
    assert ending.succeeded, ending.messages
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;W101" in page and "<b>" not in page and "<i>" not in page
    assert "'=1+1" in read_result(tmp_path / "out", "values").index


def test_predict_needs_only_the_saved_fit_and_reports_the_markers(default_fit, tmp_path):
    shutil.copytree(default_fit / "saved-fit", tmp_path / "moved/saved-fit")
    base_genotypes().head(5).drop(columns=base_genotypes().columns[6]).to_csv(tmp_path / "new.csv")
    ending = run_predict(tmp_path / "moved", tmp_path / "out", tmp_path / "new.csv")
    assert Path(ending.printed.strip()) == tmp_path / "out/values.csv"
    assert "Matched 59 of the fit's 60 markers" in ending.messages
    unmatched = read_result(tmp_path / "out", "unmatched_markers")["reason"]
    assert unmatched.to_dict() == {base_genotypes().columns[6]: "absent"}
    assert len(read_result(tmp_path / "out", "values")) == 5


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("fit.json", lambda old: old.replace(b'"format_version": 2', b'"format_version": 3'), "has format 3"),
        ("fit.json", lambda old: old[:50], "does not describe a saved fit"),
        ("records.npz", lambda old: old[:500], "Cannot read"),
        ("panel.npz", lambda old: b"", "Cannot read"),
        ("panel.npz", lambda old: old.replace(b"calls.npy", b"other.npy"), "Cannot read"),
    ],
)
def test_an_unknown_or_damaged_saved_fit_is_refused(name, damage, message, default_fit, tmp_path):
    file = shutil.copytree(default_fit / "saved-fit", tmp_path / "saved-fit") / name
    file.write_bytes(damage(file.read_bytes()))
    ending = run_predict(tmp_path, tmp_path / "out")
    assert not ending.succeeded and message in ending.messages and not (tmp_path / "out").exists()
