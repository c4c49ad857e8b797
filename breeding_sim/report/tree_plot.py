"""A drawing of any variance tree, with the guess at each split."""

from collections.abc import Collection

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.model.priors.trees import Node, guessed_shares, leaves
from breeding_sim.report.style import MUTED, PAGE_WIDTH, PALETTE


def branch_name(terms: Collection[str], whole: Collection[str]) -> str:
    """What a breeder calls the sum of some of a model's variances."""
    if len(terms) > 1:
        if set(terms) == set(whole):
            return "phenotypic"
        if set(terms) == set(whole) & set(GENETIC_TERMS):
            return "genetic"
        if set(terms) == {"dominance", "epistasis"}:
            return "non-additive"
    return " + ".join(terms)


def tree_plot(root: Node) -> Figure:
    """Draw a variance tree, with its `root` on the left.

    Each term is marked with its share when all splits are at their guesses.
    """
    depth, count = _depth(root), len(leaves(root))
    figure = Figure(figsize=(min(2.3 * (depth + 1), PAGE_WIDTH), 0.75 * count + 0.2), layout="constrained")
    axis = figure.subplots()
    _draw(axis, root, root, level=0)
    axis.set(xlim=(-0.45, depth + 0.45), ylim=(count - 0.5, -0.5))
    axis.set_axis_off()
    return figure


def _draw(axis: Axes, node: Node, root: Node, level: int) -> float:
    """Draw a node and all below it, and return its height."""
    terms = leaves(root)
    if isinstance(node, str):
        height = float(terms.index(node))
        colour = "#d7ebf7" if node in GENETIC_TERMS else "#ebeeec"
        _box(axis, level, height, node, f"{100 * guessed_shares(root)[node]:.2g}% of the total", colour)
        return height
    heights = [_draw(axis, child, root, level + 1) for child in node.children]
    height = (heights[0] + heights[-1]) / 2
    shares = guessed_shares(node)
    for child, end in zip(node.children, heights, strict=True):
        axis.plot([level, level + 0.42, level + 0.42, level + 1], [height, height, end, end], color=MUTED)
        share = sum(shares[term] for term in leaves(child))
        axis.text(level + 0.44, end - 0.05, f"{share:.2g}", color=PALETTE[0], weight="bold", va="bottom")
    name = branch_name(leaves(node), terms)
    _box(axis, level, height, name.replace(" + ", "\n+ "), f"{type(node).__name__} split", "white")
    return height


def _box(axis: Axes, x: float, y: float, name: str, note: str, colour: str) -> None:
    frame = {"boxstyle": "round,pad=0.45", "facecolor": colour, "edgecolor": MUTED}
    axis.text(x, y, f"{name}\n{note}", ha="center", va="center", bbox=frame, fontsize=9)


def _depth(node: Node) -> int:
    return 0 if isinstance(node, str) else 1 + max(map(_depth, node.children))
