"""The samplers' options, for the commands on a user's own data."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from breeding_sim.errors import InputError

if TYPE_CHECKING:
    from breeding_sim.model.methods import Method

# The engines that take an option, where those are not BayesR's two.
_ENGINES = {"response": ("bayesr-two-step",), "effective_draws": ("quadrature", "chromosomes")}


@dataclasses.dataclass(frozen=True, kw_only=True)
class ChainOptions:
    chains: Annotated[int | None, typer.Option(metavar="N", help="BayesR's chains; 4 unless given.")] = None
    warmup: Annotated[
        int | None,
        typer.Option(metavar="N", help="Iterations that each BayesR chain discards; 500 unless given."),
    ] = None
    iterations: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Further iterations of each BayesR chain; unless given, until they converge."
        ),
    ] = None
    max_iterations: Annotated[
        int | None,
        typer.Option(metavar="N", help="The cap on chains that run until they converge; 20000 unless given."),
    ] = None
    response: Annotated[
        Literal["ID+res", "ID"] | None,
        typer.Option(help="Run bayesr-two-step as published, on this one value for each individual."),
    ] = None
    effective_draws: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Of each variance, with environments, fields, pedigrees, traits or chromosomes."
        ),
    ] = None

    def applied_to(self, methods: Sequence["Method"]) -> list["Method"]:
        """Each option goes to the methods that can take it. One that none can take is an error."""
        from breeding_sim.model.methods import MARKER_ENGINES

        methods = list(methods)
        for name, value in vars(self).items():
            if value is None:
                continue
            engines = _ENGINES.get(name, MARKER_ENGINES)
            if not any(method.engine in engines for method in methods):
                kind = "engine" if name == "effective_draws" else "method"
                raise InputError(f"--{name.replace('_', '-')} is only for the {kind} {' or '.join(engines)}.")
            methods = [
                method.model_copy(update={"options": {**method.options, name: value}})
                if method.engine in engines
                else method
                for method in methods
            ]
        return methods
