import math

import numpy as np
import pytest
from small_models import field_records, model_of, trial

from breeding_sim.data.dataset import Dataset
from breeding_sim.engines.estimators import prepare
from breeding_sim.errors import InputError
from breeding_sim.model.methods import catalogue, resolve_method
from breeding_sim.model.model import build_model
from breeding_sim.model.priors.beliefs import ExpertComponents, ExpertTree, stated_for
from breeding_sim.model.priors.trees import PC0, PCM, Dirichlet, guessed_shares

ADX = ("additive", "dominance", "epistasis", "residual")


@pytest.mark.parametrize("as_published", [False, True])
def test_every_built_in_method_is_valid(as_published):
    methods = [resolve_method(name, as_published=as_published) for name in catalogue()]
    prepare(methods)
    assert len({method.label for method in methods}) == len(methods)


def test_the_papers_component_priors():
    def rates(name):
        return resolve_method(name, as_published=True).prior.spelt_out(ADX, trait_variance=99).bounds

    assert rates("ADX-comp")["epistasis"].rate == pytest.approx(-math.log(0.01) / 0.968)
    assert rates("ADX-comp-expert")["dominance"].rate == pytest.approx(
        -math.log(0.25) / math.sqrt(1.86 * 0.25 * 0.15 * 0.67)
    )


def test_one_guess_changes_alone():
    method = resolve_method({"name": "mine", "like": "ADX-tree-opposite", "prior": {"heritability": 0.6}})
    assert (method.label, method.prior.heritability, method.prior.additive_share) == ("mine", 0.6, 0.05)


def test_the_expert_tree_follows_the_terms():
    root = ExpertTree().root(("additive", "epistasis", "individual", "year", "residual"))
    genetic = PCM(children=("additive", "epistasis"), median=0.85)
    assert root == PC0(
        children=(genetic, Dirichlet(children=("individual", "year", "residual"))), median=0.25
    )


def test_a_split_without_a_guess_is_dirichlet():
    assert ExpertTree(heritability=None).root(ADX[::3]) == Dirichlet(children=("additive", "residual"))


def test_shrinking_to_additivity_keeps_the_guesses():
    towards_zero = ExpertTree(nonadditive_split="pc0").root(ADX)
    assert isinstance(towards_zero.children[0], PC0)
    assert guessed_shares(towards_zero) == pytest.approx(guessed_shares(ExpertTree().root(ADX)))


def test_a_users_tree_extends_to_further_random_effects():
    prior = {"kind": "tree", "root": {"split": "pc0", "median": 0.3, "children": ["additive", "residual"]}}
    root = model_of("A-tree", field_records(0), prior=prior).prior.root
    assert root.children[1] == Dirichlet(children=("individual", "block", "residual"))


def tree(*children, **keys):
    return {
        "name": "A-tree",
        "prior": {"kind": "tree", "root": {"split": "dirichlet", "children": children, **keys}},
    }


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("ADX-tree-exprt", "Did you mean ADX-tree-expert"),
        ({"name": "A-tree-expert", "prior": {"heritability": 1}}, "heritability"),
        ({"name": "A-ML", "engine": "stan"}, "needs a prior"),
        ({"name": "../x", "like": "A-ML"}, "name"),
        (tree("additive", "additive"), "more than once"),
        (tree("additive", "residual", split="gamma"), "pc0, pcm, beta or dirichlet"),
        (tree("dominance", "residual"), "must name additive"),
        (
            {**tree("additive", "dominance", "residual"), "terms": ["additive"]},
            "the model has additive, resid",
        ),
    ],
)
def test_mistakes_are_named(entry, complaint):
    with pytest.raises(InputError, match=complaint):
        _ = build_model(resolve_method(entry), trial(0)).prior


def test_a_whole_tree_decides_the_terms():
    method = resolve_method({**tree("additive", "epistasis", "residual"), "name": "mine"})
    assert method.terms == ("additive", "epistasis")


def test_a_constant_trait_is_refused():
    with pytest.raises(InputError, match="does not vary"):
        _ = model_of("A-tree", Dataset.one_record_each(np.full(20, 4.2), trial(0).relationships)).prior


def test_other_options_keep_the_published_prior():
    method = resolve_method({"name": "bayesr", "options": {"chains": 2}}, as_published=True)
    assert method.options == {"prior_heritability": 0.0139, "iterations": 2500, "chains": 2}


def test_component_priors_follow_the_guess_of_the_interaction():
    belief = ExpertComponents(heritability=0.5, interaction_share=0.2)
    additions = {"additive:environment": ("interaction_share", "additive")}
    stated = stated_for(belief, ["additive", "additive:environment", "residual"], 10, additions)
    variances = {term: bound.upper**2 for term, bound in stated.bounds.items()}
    assert variances == pytest.approx({"additive": 4, "additive:environment": 1, "residual": 5})
