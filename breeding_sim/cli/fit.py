"""`breeding-sim fit`."""

from typing import Annotated

import typer

from breeding_sim.cli.chain_options import ChainOptions
from breeding_sim.cli.data_options import DataOptions, Out, PriorOptions, Seed, tell, warn, with_option_groups
from breeding_sim.cli.progress_bar import progress_bar


@with_option_groups
def fit(
    data: DataOptions,
    out: Out,
    prior: PriorOptions,
    chains: ChainOptions,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Such as A-tree-expert or A-REML.", show_default="ADX-tree-expert"),
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="K", help="The length of the shortlists.")] = 10,
    lower_is_better: Annotated[
        bool, typer.Option("--lower-is-better", help="Rank the lowest values first, as for disease.")
    ] = False,
    sensitivity: Annotated[bool, typer.Option(help="Refit under a vaguer and an opposite prior.")] = True,
    draws: Annotated[int, typer.Option(min=100, metavar="N", help="Joint posterior draws to take.")] = 1000,
    seed: Seed = 1,
) -> None:
    """Fit your own genotypes and records, shortlist varieties and parents, and print the report's path."""
    from breeding_sim.evaluation.evaluate import evaluate
    from breeding_sim.evaluation.method_choice import choose_method
    from breeding_sim.evaluation.result_files import check_folder, save_results

    chosen = choose_method(method, guesses=prior.guesses, tree=prior.tree, engine=prior.engine)
    [chosen] = chains.applied_to([chosen])
    check_folder(out, "fit")
    loaded = data.load(chosen.matrices)
    with progress_bar("Fitting") as progress:
        results = evaluate(
            loaded,
            chosen,
            top=top,
            lower_is_better=lower_is_better,
            sensitivity=sensitivity,
            draws=draws,
            seed=seed,
            progress=progress,
        )
    report = save_results(results, out)
    tell(results.notes)
    warn(results.warnings)
    print(report.resolve())
