"""Figures S8 to S10 of Hem et al. (2021): why epistasis is hard to tell from the environment."""

from itertools import combinations

import numpy as np
from matplotlib.figure import Figure

from breeding_sim.engines.estimators import estimator_for
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Chart, Section, Text
from breeding_sim.report.style import MUTED, PALETTE, panels

SAMPLED = ("ADX-tree-expert", "ADX-tree")
MOST_DRAWS = 20_000

INTRODUCTION = (
    "The data tell two sources of variation apart only as far as their covariance matrices differ. The "
    "epistatic matrix is the additive one squared entry by entry, which shrinks all but the diagonal, and so "
    "it resembles the environment's. These figures are of the study's first trial."
)


def sections(results: StudyResults) -> list[Section]:
    example = results.example
    matrices = {term.capitalize(): matrix for term, matrix in example.relationships.items()}
    matrices["Environment"] = np.eye(len(example.ids))
    blocks: list[Block] = [
        Text(INTRODUCTION),
        Chart("covariance_matrices", "The covariance matrices (as Figure S8).", images(matrices)),
        Chart("covariance_entries", "Their entries, pair by pair (as Figure S9).", entries(matrices)),
    ]
    if "epistasis" in example.relationships and (draws := sample_example(results)):
        caption = "Joint draws of the epistatic and environmental variance, from new chains (as Figure S10)."
        blocks.append(Chart("joint_draws", caption, joint_draws(draws)))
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


def sample_example(results: StudyResults) -> dict:
    """A study keeps scores and no draws, so these two fits are made again."""
    rng = np.random.default_rng(results.provenance.seed)
    fits = {
        results.labels[method.name]: estimator_for(method).fit(results.example, rng=rng)
        for method in results.methods
        if method.name in SAMPLED and method.engine == "stan-latent"
    }
    return {label: fit.draw(MOST_DRAWS, rng) for label, fit in fits.items() if fit.draw}


def joint_draws(draws_by_label: dict) -> Figure:
    figure, axes = panels(len(draws_by_label), columns=2, height=3.8, share_x=True, share_y=True)
    for axis, (label, draws) in zip(axes, draws_by_label.items(), strict=True):
        x, y, divergent = draws.variances["epistasis"], draws.variances["residual"], draws.divergent
        axis.scatter(x[~divergent], y[~divergent], 6, MUTED, alpha=0.35, linewidths=0, rasterized=True)
        axis.scatter(x[divergent], y[divergent], 18, PALETTE[2], marker="x", label="Divergent transition")
        axis.set(title=f"{label}: {divergent.sum():,} of {len(x):,} diverged", xlabel="Epistatic variance")
    axes[0].set_ylabel("Environmental variance")
    axes[-1].legend()
    return figure
