"""`breeding-sim fit`."""

from typing import Annotated

import typer

from breeding_sim.cli.chain_options import ChainOptions
from breeding_sim.cli.data_options import DataOptions, Out, Seed
from breeding_sim.cli.messages import tell, warn
from breeding_sim.cli.option_groups import option, with_option_groups
from breeding_sim.cli.prior_options import METHODS_HELP, PriorOptions
from breeding_sim.cli.progress_bar import progress_bar


@with_option_groups
def fit(
    *,
    data: DataOptions,
    out: Out,
    method: Annotated[str | None, option(metavar="NAME", help=METHODS_HELP)] = None,
    prior: PriorOptions,
    chains: ChainOptions,
    top: Annotated[int, typer.Option(min=1, metavar="K", help="The length of the shortlists.")] = 10,
    lower_is_better: Annotated[
        bool, typer.Option("--lower-is-better", help="Rank the lowest values first, as for disease.")
    ] = False,
    sensitivity: Annotated[bool, typer.Option(help="Refit under a vaguer and an opposite prior.")] = True,
    draws: Annotated[int, typer.Option(min=100, metavar="N", help="Joint posterior draws to take.")] = 1000,
    seed: Seed = 1,
) -> None:
    """Fit your own genotypes and records, shortlist varieties and parents, and print the report's path.

    Writes report.html, values.csv (a row for each individual), variances.csv, the effects, and what
    `predict` needs. Genotyped individuals without records are predicted. The default prior suits most
    traits; guesses of your own sharpen it.

    \b
    breeding-sim fit --genotypes lines.vcf.gz --phenotypes trial.csv \\
        --trait yield --factor site --heritability 0.5 --out yield-fit
    """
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
