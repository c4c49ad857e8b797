"""Variance trees: how the phenotypic variance splits, and what is believed about each split."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from breeding_sim.settings import Settings

Share = Annotated[float, Field(gt=0, lt=1)]
Concentration = Annotated[float, Field(ge=0.2, le=0.99)]  # beyond these a Beta is nearly point masses


class PC0(Settings):
    """The first child's share shrinks towards zero."""

    split: Literal["pc0"] = "pc0"
    children: tuple["Node", "Node"]
    """The two parts. Each is a term's name or a further split."""
    median: Share
    """The prior median of the first child's share."""


class PCM(Settings):
    """The first child's share shrinks towards its median."""

    split: Literal["pcm"] = "pcm"
    children: tuple["Node", "Node"]
    """The two parts. Each is a term's name or a further split."""
    median: Share
    """The prior median of the first child's share."""
    concentration: Share = 0.75
    """The probability that the share lies within 1 of its median, on the logit scale."""


class Beta(Settings):
    """The first child's share is Beta distributed: smooth, and the same whatever the matrices."""

    split: Literal["beta"] = "beta"
    children: tuple["Node", "Node"]
    """The two parts. Each is a term's name or a further split."""
    median: Share
    """The prior median of the first child's share."""
    concentration: Concentration = 0.6
    """The probability that the share lies within 1 of its median, on the logit scale. A uniform share has
    0.46.
    """


class Dirichlet(Settings):
    """No guess: the children are exchangeable."""

    split: Literal["dirichlet"] = "dirichlet"
    children: tuple["Node", ...] = Field(min_length=2)
    """Two or more parts. Each is a term's name or a further split."""
    alpha: float | None = Field(default=None, gt=0)
    """The Dirichlet parameter. Default: that of the R package makemyprior, which makes two children uniform.
    """


GuessedSplit = PC0 | PCM | Beta
Split = GuessedSplit | Dirichlet


def _kind_of(node: Any) -> str | None:
    if isinstance(node, str):
        return "term"
    return node.get("split") if isinstance(node, dict) else getattr(node, "split", None)


Node = Annotated[
    Annotated[str, Tag("term")]
    | Annotated[PC0, Tag("pc0")]
    | Annotated[PCM, Tag("pcm")]
    | Annotated[Beta, Tag("beta")]
    | Annotated[Dirichlet, Tag("dirichlet")],
    Discriminator(
        _kind_of,
        custom_error_type="node",
        custom_error_message="must be a term's name, or have `split:` pc0, pcm, beta or dirichlet",
    ),
]
for _split in (PC0, PCM, Beta, Dirichlet):
    _split.model_rebuild()


def leaves(node: Node) -> tuple[str, ...]:
    """The terms below a node, from left to right."""
    if isinstance(node, str):
        return (node,)
    return tuple(leaf for child in node.children for leaf in leaves(child))


def splits_of(node: Node) -> tuple[Split, ...]:
    """Every split at or below a node, parents first."""
    if isinstance(node, str):
        return ()
    return (node, *(split for child in node.children for split in splits_of(child)))


def guessed_shares(node: Node) -> dict[str, float]:
    """Each term's share of the node when every split is at its median, or even if it has none."""
    if isinstance(node, str):
        return {node: 1.0}
    if isinstance(node, Dirichlet):
        shares = [1 / len(node.children)] * len(node.children)
    else:
        shares = [node.median, 1 - node.median]
    return {
        term: share * within
        for child, share in zip(node.children, shares, strict=True)
        for term, within in guessed_shares(child).items()
    }
