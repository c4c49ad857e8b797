"""Table 1, and Figures 1 to 4 and S1 to S6, of Hem et al. (2021): the trees and the priors."""

import pandas as pd

from breeding_sim.errors import InputError
from breeding_sim.model.model import build_model
from breeding_sim.model.priors.component_prior import ComponentPrior
from breeding_sim.model.priors.tree_prior import TreePrior
from breeding_sim.model.priors.trees import Dirichlet, splits_of
from breeding_sim.report.facets import first_scenario_only
from breeding_sim.report.prior_plots import (
    components_plot,
    proportion_name,
    proportions_plot,
    proportions_table,
)
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Chart, Section, Table, Text
from breeding_sim.report.tree_plot import tree_plot

INTRODUCTION = (
    "A tree prior splits the phenotypic variance step by step, with a guess for each split. A PC0 split has "
    "the guess as its median and leans towards zero; a PCM split leans towards the guess; a Dirichlet split "
    "has no guess. PC priors depend on the relationship matrices, so these are for one of the study's trials."
)


@first_scenario_only
def sections(results: StudyResults) -> list[Section]:
    priors, cautions = {}, []
    for method in results.methods:
        if method.prior is not None:
            label = results.labels[method.name]
            try:
                priors[label] = build_model(method, results.example).prior
            except InputError as error:
                cautions.append(Text(f"The prior of {label} cannot be drawn. {error}", caution=True))
    trees = {label: prior for label, prior in priors.items() if isinstance(prior, TreePrior)}
    components = {label: prior for label, prior in priors.items() if isinstance(prior, ComponentPrior)}
    blocks = [*cautions, *tree_blocks(trees)]
    if components:
        caption = "Component-wise priors, one for each standard deviation (as Figures S1–S3 of Hem et al.)."
        blocks.append(Chart("priors_components", caption, components_plot(components)))
    return [Section("The priors", blocks)]


def tree_blocks(trees: dict[str, TreePrior]) -> list[Block]:
    if not trees:
        return []
    largest = max(trees, key=lambda label: (guesses(trees[label]), len(trees[label].names)))
    caption = f"The variance tree of {largest}, with each branch's share (as Figure 1 of Hem et al.)."
    blocks = [Text(INTRODUCTION), Chart("tree", caption, tree_plot(trees[largest].root))]
    if unguessed := [label for label, prior in trees.items() if not guesses(prior) and label != largest]:
        label = max(unguessed, key=lambda label: len(trees[label].names))
        caption = f"The tree of {label}, which has no guesses (as their Figures S5 and S6)."
        blocks.append(Chart("tree_default", caption, tree_plot(trees[label].root)))
    blocks.append(Table("priors_splits", "The tree priors (as Table 1 of Hem et al.).", splits_table(trees)))
    for name, guessed, caption in [
        (
            "priors_expert",
            True,
            "Densities of the tree priors with guesses (as Figures 2–4, S4 of Hem et al.).",
        ),
        (
            "priors_default",
            False,
            "Densities of the tree priors without guesses (as their Figures 4, S5, S6).",
        ),
    ]:
        chosen = {label: prior for label, prior in trees.items() if bool(guesses(prior)) == guessed}
        if chosen:
            blocks.append(Chart(name, f"{caption} Dashed lines are medians.", proportions_plot(chosen)))
    caption = "Quantiles of each proportion, and the chance that it is above 0.99."
    return [*blocks, Table("priors", caption, proportions_table(trees), folded=True)]


def splits_table(trees: dict[str, TreePrior]) -> pd.DataFrame:
    rows = []
    for label, prior in trees.items():
        partitions, splits = iter(prior.partitions), []
        for split in splits_of(prior.root):
            own = [next(partitions) for _ in split.children[1:]]
            splits.append(
                f"Dirichlet({len(split.children)})"
                if isinstance(split, Dirichlet)
                else f"{proportion_name(own[0], prior)} ~ {split.split.upper()}({split.median:.3g})"
            )
        total = prior.total and f"sd above {prior.total.upper:.3g} with probability {prior.total.probability}"
        rows.append((label, "; ".join(splits), total or "Jeffreys'"))
    return pd.DataFrame(rows, columns=["setting", "proportions", "phenotypic variance"])


def guesses(prior: TreePrior) -> int:
    return sum(not isinstance(split, Dirichlet) for split in splits_of(prior.root))
