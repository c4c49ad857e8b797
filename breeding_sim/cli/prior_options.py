"""The options that choose a method and its prior, for the commands on a user's own data."""

import dataclasses
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from breeding_sim.errors import InputError

# \b keeps the lines as they are.
METHODS_HELP = """\b
ADX-tree-broad unless given, or as much of it
as suits the data. For A-, write AD- to add
dominance, or ADX- for epistasis too.
  A-tree-broad   a broad prior around guesses
  A-tree-expert  the prior of Hem et al.
  A-tree         a prior with no guesses
  A-comp-expert, A-comp
                 a prior on each variance
  A-REML, A-ML   GBLUP, with no prior
  animal         the Bayesian animal model
  bpcrr, bpcrr-fixed
                 principal components
  bpcrr-chromosomes, bpcrr-dominance,
  bpcrr-chromosomes-dominance
                 with each chromosome's share
                 of the variance, or dominance
  bayesr, bayesr-two-step
                 for traits with large genes
  phenotype, ADX-tree-opposite
                 baselines to compare with"""


def _guess(about: str, default: float) -> Any:
    return typer.Option(
        metavar="X|none",
        help=f"Your guess of {about} variance, from 0 to 1; the default method has {default}.",
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class PriorOptions:
    """They become the `keywords` of `choose_method` and `choose_methods`."""

    heritability: Annotated[str | None, _guess("genetic / phenotypic", 0.4)] = None
    additive_share: Annotated[str | None, _guess("additive / genetic", 0.8)] = None
    dominance_share: Annotated[str | None, _guess("dominance / non-additive", 0.67)] = None
    interaction_share: Annotated[str | None, _guess("interaction / an environment's genetic", 0.4)] = None
    maternal_share: Annotated[str | None, _guess("maternal / (direct + maternal)", 0.25)] = None
    field_share: Annotated[str | None, _guess("field / (field + residual)", 0.4)] = None
    shared_residual: Annotated[
        bool, typer.Option("--shared-residual", help="One residual variance for all environments.")
    ] = False
    components: Annotated[
        int | None, typer.Option(metavar="N", help="The most additive components of a bpcrr method.")
    ] = None
    tree: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A whole variance tree in YAML, for a model of your own."),
    ] = None
    engine: Annotated[
        str | None, typer.Option(metavar="NAME", help="quadrature (the default), stan or stan-latent.")
    ] = None

    @property
    def keywords(self) -> dict[str, Any]:
        typed = {name: text for name, text in vars(self).items() if name.endswith(("heritability", "_share"))}
        guesses = {name: _share(name, text) for name, text in typed.items() if text is not None}
        return {
            "guesses": guesses,
            "tree": self.tree,
            "engine": self.engine,
            "shared_residual": self.shared_residual,
            "components": self.components,
        }


def _share(name: str, text: str) -> float | None:
    if text.lower() == "none":
        return None
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise InputError(f"--{name.replace('_', '-')} takes a number above 0 and below 1, or none, not {text!r}.")
