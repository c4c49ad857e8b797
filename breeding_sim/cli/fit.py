"""`breeding-sim fit`."""

from typing import Annotated

import typer

from breeding_sim.cli.chain_options import ChainOptions
from breeding_sim.cli.data_options import DataOptions, LowerIsBetter, Out, Seed
from breeding_sim.cli.messages import progress_bar, tell, warn
from breeding_sim.cli.option_groups import with_option_groups
from breeding_sim.cli.prior_options import METHODS_HELP, PriorOptions


@with_option_groups
def fit(
    *,
    data: DataOptions,
    out: Out,
    method: Annotated[str | None, typer.Option(metavar="NAME", help=METHODS_HELP)] = None,
    prior: PriorOptions,
    chains: ChainOptions,
    top: Annotated[int, typer.Option(min=1, metavar="K", help="The length of the shortlists.")] = 10,
    lower_is_better: LowerIsBetter = False,
    checks: Annotated[
        list[str] | None,
        typer.Option(
            "--check", metavar="ID", help="Also give values relative to this one. Repeatable: their mean."
        ),
    ] = None,
    sensitivity: Annotated[
        bool | None,
        typer.Option(
            "--sensitivity/--no-sensitivity",
            help="Refit under two other priors; by default, unless that is slow.",
        ),
    ] = None,
    draws: Annotated[
        int | None,
        typer.Option(min=100, metavar="N", help="Joint posterior draws; 1000 unless data are large."),
    ] = None,
    seed: Seed = 1,
) -> None:
    """Fit your own records, shortlist the best individuals and parents, and print the report's path.

    Writes report.html, values.csv (a row for each individual), variances.csv, the effects, and what
    `predict` needs. Genotypes, a pedigree or both relate the individuals, and predict those without
    records; a replicated trial needs neither. The default prior suits most traits.

    \b
    breeding-sim fit --genotypes lines.vcf.gz --phenotypes trial.csv \\
        --trait yield --factor site --heritability 0.5 --out yield-fit
    """
    from breeding_sim.evaluation.evaluate import evaluate
    from breeding_sim.evaluation.method_choice import choose_method, default_for
    from breeding_sim.evaluation.result_files import check_folder, save_results

    # Chosen twice: mistakes should show before the slow reading, but the default depends on the data.
    [chosen] = chains.applied_to([choose_method(method, **prior.keywords)])
    check_folder(out, "fit")
    loaded = data.load([chosen] if method or prior.tree else ())
    [chosen] = chains.applied_to([choose_method(method, **prior.keywords, default=default_for(loaded))])
    with progress_bar("Fitting") as progress:
        results = evaluate(
            loaded,
            chosen,
            top=top,
            lower_is_better=lower_is_better,
            checks=checks or (),
            sensitivity=sensitivity,
            draws=draws,
            seed=seed,
            progress=progress,
        )
    report = save_results(results, out)
    tell(results.notes)
    warn(results.warnings)
    print(report.resolve())
