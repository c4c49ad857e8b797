"""`breeding-sim cv`."""

from pathlib import Path
from typing import Annotated

import typer

from breeding_sim.cli.chain_options import ChainOptions
from breeding_sim.cli.data_options import DataOptions, Out, PriorOptions, Seed, tell, with_option_groups
from breeding_sim.cli.progress_bar import progress_bar


@with_option_groups
def cv(
    data: DataOptions,
    prior: PriorOptions,
    chains: ChainOptions,
    out: Out,
    methods: Annotated[
        list[str] | None,
        typer.Option("--method", metavar="NAME", help="Repeatable.", show_default="ADX-tree-expert"),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="Random folds of individuals.", show_default="5")
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Times to draw the folds.", show_default="1")
    ] = None,
    fold_columns: Annotated[
        list[str] | None,
        typer.Option(
            "--fold-column",
            metavar="COL",
            help="Hold out each level of this column, such as family or year. Repeatable: each is a repeat.",
        ),
    ] = None,
    fold_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A table of ids that has the fold columns, if the phenotypes do not."
        ),
    ] = None,
    seed: Seed = 1,
    cores: Annotated[int, typer.Option(min=1, metavar="N", help="Fits to run at once.")] = 1,
) -> None:
    """Cross-validate methods on your own data, and print the path of the report."""
    from breeding_sim.evaluation.cross_validation import cross_validate
    from breeding_sim.evaluation.cross_validation_report import (
        FILES,
        RESULTS,
        cautions,
        write_cross_validation,
    )
    from breeding_sim.evaluation.fold_scheme import FoldScheme
    from breeding_sim.evaluation.method_choice import choose_methods
    from breeding_sim.publishing import check_replaceable

    chosen = choose_methods(methods or (), guesses=prior.guesses, tree=prior.tree, engine=prior.engine)
    chosen = chains.applied_to(chosen)
    scheme = FoldScheme.parse(
        {"count": folds, "columns": fold_columns or (), "file": fold_file}, origin="The choice of folds"
    )
    repeats = scheme.repeats(repeats)
    check_replaceable(out, RESULTS, FILES)
    loaded = data.load({term for method in chosen for term in method.matrices})
    # A folder that cannot be made should stop us before the fits, and not after them.
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar("Fits") as progress:
        result = cross_validate(
            loaded,
            chosen,
            folds=scheme,
            repeats=repeats,
            seed=seed,
            cores=cores,
            progress=progress,
        )
    tell(cautions(result))
    print(write_cross_validation(result, out).resolve())
