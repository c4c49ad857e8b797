"""Stating a prior, and comparing it with others."""

import re
from pathlib import Path

import numpy as np
import pytest
from data.input_files import base_phenotypes, load_base

from breeding_sim.errors import InputError
from breeding_sim.evaluation import sensitivity
from breeding_sim.evaluation.evaluate import evaluate
from breeding_sim.evaluation.method_choice import choose_method, choose_methods
from breeding_sim.evaluation.result_files import save_results
from breeding_sim.evaluation.sensitivity import other_priors
from breeding_sim.model.priors.beliefs import BroadTree, DefaultTree, ExpertTree, Tree
from breeding_sim.model.priors.trees import Dirichlet, leaves, splits_of

NAMES = ("additive", "dominance", "epistasis", "residual")
QUICK = {"sensitivity": False, "draws": 100}


def tree_file(folder, text):
    (folder / "tree.yaml").write_text(text, encoding="utf-8")
    return folder / "tree.yaml"


def test_the_manuals_tree_is_the_default_prior_and_extends_to_random_effects(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/methods.md").read_text(encoding="utf-8")
    method = choose_method(tree=tree_file(tmp_path, re.search("```yaml\n(.*?)```", manual, re.S)[1]))
    data = load_base(phenotypes=base_phenotypes().assign(pen=np.arange(40) % 4), random=["pen"])
    own, default = evaluate(data, method, **QUICK), evaluate(data, **QUICK)
    assert own.values.equals(default.values)
    assert own.prior.tree.children[1] == Dirichlet(children=("pen", "residual"))
    assert np.median(own.prior.shares["broad_heritability"]) == pytest.approx(0.4, abs=0.005)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "starts with `root:`"),
        ("root: [", "not valid YAML"),
        ("root: additive\nroot: residual", "duplicate key"),
        ("root: additive", "must name residual"),
        ("root: {split: pc0, children: [additive, residual], median: 25}", "median"),
        ("root: {split: dirichlet, children: [additive, additive, residual]}", "more than once"),
        ("root: {split: dirichlet, children: [additive, blok, residual]}", "names blok, but the terms are"),
        ("root: {split: dirichlet, children: [additive, individual, residual]}", "repeated records"),
        ("root: &loop {split: dirichlet, children: [additive, *loop]}", "not valid"),
        ("#" * 100_001, "cannot be a variance tree"),
    ],
    ids=lambda text: text[:30],
)
def test_a_faulty_tree_is_explained(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        evaluate(load_base(), choose_method(tree=tree_file(tmp_path, text)))


def test_guesses_and_the_engine_go_to_the_methods_that_take_them():
    expert, reml = choose_methods(["AD-comp-expert", "A-REML"], guesses={"heritability": None}, engine="stan")
    assert (expert.prior.heritability, expert.prior.additive_share, expert.engine) == (None, 0.85, "stan")
    assert (reml.prior, reml.engine) == (None, "reml")
    with pytest.raises(InputError, match="dominance share"):
        choose_method("AD-tree-expert", guesses={"dominance_share": 0.5})
    with pytest.raises(InputError, match="heritabilty"):
        choose_method(guesses={"heritabilty": 0.5})


def test_the_other_priors_drop_or_reverse_each_guess():
    others = other_priors(ExpertTree(dominance_share=0.45), NAMES)
    assert [split.median for split in splits_of(others["opposite"].root)] == pytest.approx([0.75, 0.15, 0.75])
    assert {split.split for split in splits_of(others["vaguer"].root)} == {"dirichlet"}
    assert leaves(others["vaguer"].root) == NAMES
    assert other_priors(DefaultTree(), NAMES)["default"].root == BroadTree().root(NAMES)


def test_the_sensitivity_table_agrees_with_a_full_fit_under_the_opposite_prior():
    results = evaluate(load_base(), top=8, lower_is_better=True, draws=100)
    guesses = {"heritability": 0.75, "additive_share": 0.2, "dominance_share": 0.25}
    opposite = evaluate(load_base(), choose_method(guesses=guesses), **QUICK).values.set_index("id")[
        "genetic"
    ]
    chosen, preferred = (
        results.values.set_index("id")["genetic"].nsmallest(8).index,
        opposite.nsmallest(8).index,
    )
    row = results.sensitivity.set_index(["prior", "shortlist"]).loc["opposite", "individuals"]
    assert row["kept"] == len(chosen.intersection(preferred)) < 8
    assert row["entering"] == ", ".join(sorted(preferred.difference(chosen)))
    assert row["loss"] == pytest.approx(opposite[chosen].mean() - opposite[preferred].mean(), abs=0.003)


def test_a_refit_that_breaks_leaves_the_fit_and_gives_no_verdict(tmp_path, monkeypatch):
    unfit = {"vaguer": Tree(root=Dirichlet(children=("additive", "absent", "residual")))}
    monkeypatch.setattr(sensitivity, "other_priors", lambda *_: unfit)
    page = save_results(evaluate(load_base(), "A-tree", draws=100), tmp_path).read_text(encoding="utf-8")
    assert "Not known" in page and "The shortlist of parents" in page
