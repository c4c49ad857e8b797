"""Whether the shortlists depend on the prior: the same model under two others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from breeding_sim.data.dataset import Dataset
from breeding_sim.engines.attempts import attempt_fit
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.evaluation.tables.rankings import Ranking
from breeding_sim.evaluation.tables.values import ranks
from breeding_sim.model.fit import Fit, Status
from breeding_sim.model.methods import Method
from breeding_sim.model.model import Model
from breeding_sim.model.priors.beliefs import Belief, BroadTree, Guesses, Ridge, Tree
from breeding_sim.model.priors.tree_prior import TreePrior
from breeding_sim.model.priors.trees import Dirichlet, GuessedSplit, Node, splits_of
from breeding_sim.scoring.direction import merit_of

# Ample for comparing shortlists, and much quicker than the defaults.
_QUICK = {"tolerance": 0.03, "effective_draws": 200}


@dataclass(frozen=True)
class _Refit:
    """An estimator that reweighs the first fit's work, if its engine can."""

    method: Method
    first: Fit
    prior: Belief

    def fit(self, data: Dataset, *, rng: np.random.Generator) -> Fit:
        if self.first.under_prior:
            return self.first.under_prior(self.prior, _QUICK["tolerance"])
        changes = {"prior": self.prior, "engine": "quadrature", "options": _QUICK}
        return estimator_for(self.method.model_copy(update=changes)).fit(data, rng=rng)


def other_priors(belief: Belief, names: Sequence[str]) -> dict[str, Belief]:
    """`vaguer` and `opposite`. A prior without guesses meets the `default` one and its opposite."""
    if isinstance(belief, Ridge):
        others = [additive for additive in ("broad", "bound", "fixed") if additive != belief.additive][:2]
        return {additive: belief.model_copy(update={"additive": additive}) for additive in others}
    root = belief.root(names) if isinstance(belief, Guesses) else None
    if isinstance(belief, Tree):
        root = belief.spelt_out(names, trait_variance=1).root
    if root is None or all(isinstance(split, Dirichlet) for split in splits_of(root)):
        default = BroadTree().root(names)
        return {"default": Tree(root=default), "opposite": Tree(root=_changed(default, _opposite))}
    return {"vaguer": Tree(root=_changed(root, _no_guess)), "opposite": Tree(root=_changed(root, _opposite))}


def sensitivity_table(
    method: Method, model: Model, fit: Fit, ranking: Ranking, rng: np.random.Generator
) -> pd.DataFrame | None:
    """A row for each other prior and shortlist, or None if the method has no prior."""
    if method.prior is None:
        return None
    belief = method.prior
    if model.structure and isinstance(belief, Guesses) and isinstance(model.prior, TreePrior):
        belief = Tree(root=model.prior.root)  # with the guesses of the further terms
    priors = other_priors(belief, model.names)
    data, ranked, top = ranking.data.dataset, ranking.data.ranked, ranking.top
    rows, ids = [], np.array(data.ids)[ranked]
    for label, prior in priors.items():
        # A refit that breaks must not cost the user the fit itself.
        other, _ = attempt_fit(_Refit(method, fit, prior), data, rng)
        for effect, purpose in ranking.data.purposes.items():
            row: dict[str, object] = {"prior": label, "shortlist": purpose, "status": other.status.value}
            if other.status != Status.FAILED:
                before, after = (
                    merit_of(one.values[effect].mean[ranked], ranking.lower_is_better) for one in (fit, other)
                )
                chosen, preferred = ranks(before) <= top, ranks(after) <= top
                row |= {
                    "broad_heritability": float(other.variances["broad_heritability"].mean),
                    "listed": chosen.sum(),
                    "kept": (chosen & preferred).sum(),
                    "loss": np.sort(after)[-chosen.sum() :].mean() - np.sort(after[chosen]).mean(),
                    "correlation": np.corrcoef(before, after)[0, 1],
                    "leaving": ", ".join(ids[chosen & ~preferred]),
                    "entering": ", ".join(ids[preferred & ~chosen]),
                }
            rows.append(row)
    return pd.DataFrame(rows)


def _changed(node: Node, change: Callable[[GuessedSplit], Node]) -> Node:
    if isinstance(node, str):
        return node
    split = node.model_copy(update={"children": tuple(_changed(child, change) for child in node.children)})
    return split if isinstance(split, Dirichlet) else change(split)


def _no_guess(split: GuessedSplit) -> Node:
    return Dirichlet(children=split.children)


def _opposite(split: GuessedSplit) -> Node:
    # A guess near one half would be its own mirror image.
    mirrored = 1 - split.median
    return split.model_copy(
        update={"median": max(mirrored, 0.75) if mirrored >= 0.5 else min(mirrored, 0.25)}
    )
