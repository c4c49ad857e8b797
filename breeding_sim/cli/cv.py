"""`breeding-sim cv`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from breeding_sim.cli.chain_options import ChainOptions
from breeding_sim.cli.data_options import DataOptions, LowerIsBetter, Out, Seed
from breeding_sim.cli.messages import progress_bar, tell
from breeding_sim.cli.option_groups import with_option_groups
from breeding_sim.cli.prior_options import METHODS_HELP, PriorOptions


@with_option_groups
def cv(
    *,
    data: DataOptions,
    out: Out,
    methods: Annotated[
        list[str] | None, typer.Option("--method", metavar="NAME", help=f"{METHODS_HELP}\nRepeatable.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="Random folds; 5 unless given.")
    ] = None,
    hold_out: Annotated[
        Literal["lines", "cells", "environments"],
        typer.Option(help="Whole individuals; one in one environment or trait; or each environment."),
    ] = "lines",
    repeats: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Times to draw the folds; once unless given.")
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
    lower_is_better: LowerIsBetter = False,
    prior: PriorOptions,
    chains: ChainOptions,
    seed: Seed = 1,
    cores: Annotated[int, typer.Option(min=1, metavar="N", help="Fits to run at once.")] = 1,
) -> None:
    """Cross-validate methods on your own data, and print the path of the report.

    Each fold is predicted from the others. Writes report.html, which says which method wins, with folds.csv
    and predictions.csv.

    \b
    breeding-sim cv --genotypes lines.vcf.gz --phenotypes trial.csv \\
        --trait yield --method ADX-tree-broad --method A-REML --out yield-cv
    """
    from breeding_sim.evaluation.cross_validation import cross_validate
    from breeding_sim.evaluation.cross_validation_report import cautions
    from breeding_sim.evaluation.fold_scheme import FoldScheme
    from breeding_sim.evaluation.method_choice import choose_methods, default_for
    from breeding_sim.evaluation.result_files import check_folder

    # Chosen twice, as in `fit`.
    chosen = chains.applied_to(choose_methods(methods or (), **prior.keywords))
    scheme = FoldScheme.parse(
        {"count": folds, "columns": fold_columns or (), "file": fold_file, "hold_out": hold_out},
        origin="The choice of folds",
    )
    repeats = scheme.repeats(repeats)
    check_folder(out, "cross-validation")
    loaded = data.load(chosen if methods or prior.tree else ())
    chosen = chains.applied_to(choose_methods(methods or (), **prior.keywords, default=default_for(loaded)))
    with progress_bar("Fits") as progress:
        result = cross_validate(
            loaded,
            chosen,
            folds=scheme,
            repeats=repeats,
            lower_is_better=lower_is_better,
            seed=seed,
            cores=cores,
            progress=progress,
        )
    tell(cautions(result))
    print(result.save(out).resolve())
