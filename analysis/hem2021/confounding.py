"""Figures S8 to S10 and Note S2 of Hem et al. (2021): what a trial can tell apart, and what it cannot."""

from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import logit

from breeding_sim.engines.estimators import estimator_for
from breeding_sim.model.model import build_model
from breeding_sim.model.priors.tree_prior import TreePrior
from breeding_sim.report.facets import first_scenario_only
from breeding_sim.report.prior_plots import draw_proportion, proportion_name
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Chart, Section, Table, Text
from breeding_sim.report.style import MUTED, PALETTE, panels

SAMPLED = ("ADX-tree-expert", "ADX-tree")
MOST_DRAWS = {"stan-latent": 20_000, "stan": 4000, "quadrature": 4000}

INTRODUCTION = (
    "The data tell two sources of variation apart only as far as their covariance matrices differ. The "
    "epistatic matrix is the additive one squared entry by entry, which shrinks all but the diagonal, and so "
    "it resembles the environment's. These figures are of the study's first trial."
)


@first_scenario_only
def sections(results: StudyResults) -> list[Section]:
    example = results.example
    matrices = {term.capitalize(): matrix for term, matrix in example.relationships.items()}
    matrices["Environment"] = np.eye(len(example.ids))
    blocks: list[Block] = [
        Text(INTRODUCTION),
        Chart("covariance_matrices", "The covariance matrices (as Figure S8).", images(matrices)),
        Chart("covariance_entries", "Their entries, pair by pair (as Figure S9).", entries(matrices)),
        Table(
            "confounding",
            "The correlation of each pair's entries. At 1 no data can part them.",
            likeness(matrices),
        ),
    ]
    if "epistasis" in example.relationships and (draws := sample_example(results)):
        caption = "Joint posterior draws of the epistatic and environmental variance (as Figure S10)."
        labelled = {results.labels[name]: one for name, one in draws.items()}
        blocks.append(Chart("joint_draws", caption, joint_draws(labelled)))
        for method in results.methods:
            if method.name == SAMPLED[0] and method.name in draws:
                blocks += learning(build_model(method, example).prior, draws[method.name].variances)
    return [Section("Confounding with the environment", blocks)]


def images(matrices: dict[str, np.ndarray]) -> Figure:
    figure, axes = panels(len(matrices), columns=4, height=2.7, share_y=True)
    for axis, (name, matrix) in zip(axes, matrices.items(), strict=True):
        image = axis.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1, interpolation="none")
        axis.set(title=name, xlabel="Line")
        axis.grid(visible=False)
    figure.colorbar(image, ax=axes, shrink=0.7, extend="both", label="Covariance")
    return figure


def entries(matrices: dict[str, np.ndarray]) -> Figure:
    pairs = list(combinations(matrices, 2))
    figure, axes = panels(len(pairs), columns=3, height=2.8)
    size = len(matrices["Environment"])
    parts = {"Off the diagonal": np.tril_indices(size, -1), "On the diagonal": np.diag_indices(size)}
    for axis, (first, second) in zip(axes, pairs, strict=True):
        for label, cells in parts.items():
            x, y = matrices[first][cells], matrices[second][cells]
            axis.scatter(x, y, 7, alpha=0.5, linewidths=0, label=label, rasterized=True)
        axis.set(xlabel=first, ylabel=second)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, markerscale=2)
    return figure


def likeness(matrices: dict[str, np.ndarray]) -> pd.DataFrame:
    correlations = pd.DataFrame({name: matrix.ravel() for name, matrix in matrices.items()}).corr()
    return correlations.reset_index(names="matrix")


def sample_example(results: StudyResults) -> dict:
    """A study keeps scores and no draws, so these two fits are made again."""
    rng = np.random.default_rng(results.provenance.seed)
    fits = {
        method.name: (estimator_for(method).fit(results.example, rng=rng), MOST_DRAWS[method.engine])
        for method in results.methods
        if method.name in SAMPLED and method.engine in MOST_DRAWS
    }
    return {name: fit.draw(count, rng) for name, (fit, count) in fits.items() if fit.draw}


def learning(prior: TreePrior, variances: dict) -> list[Block]:
    figure, axes = panels(len(prior.partitions), columns=3, height=2.8)
    quartiles, rows = np.array([0.25, 0.5, 0.75]), []
    for axis, partition in zip(axes, prior.partitions, strict=True):
        first, second = (
            sum(variances[name] for name in side) for side in (partition.first, partition.second)
        )
        shares, name = first / (first + second), proportion_name(partition, prior)
        draw_proportion(axis, partition.proportion)
        heights, *_ = axis.hist(
            shares, 40, range=(0, 1), density=True, histtype="step", color=PALETTE[2], lw=1.3
        )
        axis.set(title=name, ylim=(0, max(axis.get_ylim()[1], 1.05 * heights.max())))
        before, after = partition.proportion.quantile(quartiles), np.quantile(shares, quartiles)
        rows.append((name, before[1], after[1], np.ptp(logit(after)) / np.ptp(logit(before))))
    table = pd.DataFrame(rows, columns=["proportion", "prior_median", "posterior_median", "spread_kept"])
    kept = "“spread_kept” is the posterior's interquartile range over the prior's, on the logit scale."
    return [
        Chart("learning", "The expert's prior (blue) and the posterior (red), as in Note S2.", figure),
        Table("learning", f"What this trial adds to the prior. {kept} At 1 it adds nothing.", table),
    ]


def joint_draws(draws_by_label: dict) -> Figure:
    figure, axes = panels(len(draws_by_label), columns=2, height=3.8, share_x=True, share_y=True)
    for axis, (label, draws) in zip(axes, draws_by_label.items(), strict=True):
        x, y, divergent = draws.variances["epistasis"], draws.variances["residual"], draws.divergent
        axis.scatter(x, y, 6, MUTED, alpha=0.35, linewidths=0, rasterized=True)
        axis.set(title=label, xlabel="Epistatic variance")
        if divergent is not None:
            axis.scatter(x[divergent], y[divergent], 18, PALETTE[2], marker="x", label="Divergent transition")
            axis.set_title(f"{label}: {divergent.sum():,} of {len(x):,} diverged")
            axis.legend(loc="upper right")
    axes[0].set_ylabel("Environmental variance")
    return figure
