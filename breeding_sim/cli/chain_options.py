"""BayesR's options, for the commands on a user's own data."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from breeding_sim.errors import InputError

if TYPE_CHECKING:
    from breeding_sim.model.methods import Method


@dataclasses.dataclass(frozen=True, kw_only=True)
class ChainOptions:
    chains: Annotated[int | None, typer.Option(metavar="N", help="BayesR's chains.", show_default="4")] = None
    warmup: Annotated[
        int | None, typer.Option(metavar="N", help="Iterations that each chain discards.", show_default="500")
    ] = None
    iterations: Annotated[
        int | None, typer.Option(metavar="N", help="Further iterations of each chain.", show_default="2500")
    ] = None
    response: Annotated[
        Literal["ID+res", "ID"] | None,
        typer.Option(help="What bayesr-two-step fits in its second step.", show_default="ID+res"),
    ] = None

    def applied_to(self, methods: Sequence["Method"]) -> list["Method"]:
        """Each option goes to the methods that can take it. One that none can take is an error."""
        from breeding_sim.model.methods import MARKER_ENGINES

        methods = list(methods)
        for name, value in vars(self).items():
            if value is None:
                continue
            engines = ("bayesr-two-step",) if name == "response" else MARKER_ENGINES
            if not any(method.engine in engines for method in methods):
                raise InputError(f"--{name} is only for the method {' or '.join(engines)}.")
            methods = [
                method.model_copy(update={"options": {**method.options, name: value}})
                if method.engine in engines
                else method
                for method in methods
            ]
        return methods
