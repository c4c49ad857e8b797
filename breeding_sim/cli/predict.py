"""`breeding-sim predict`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from breeding_sim.cli.data_options import Coding, MarkersIn, MissingCalls, Out
from breeding_sim.cli.messages import tell, warn


def predict(
    fit_dir: Annotated[Path, typer.Argument(metavar="FIT_DIR", help="The folder that `fit` wrote.")],
    out: Out,
    genotypes: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The candidates, or new parents: PLINK, VCF, HapMap or a table."),
    ] = None,
    pedigree: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The candidates' parents, for a fit with --pedigree or --parents."),
    ] = None,
    coding: Coding = None,
    markers_in: MarkersIn = None,
    missing_calls: MissingCalls = None,
    min_matched: Annotated[
        float,
        typer.Option(min=0, max=1, metavar="X", help="The share of the fit's markers that must be found."),
    ] = 0.8,
    counted_allele: Annotated[
        Literal["same", "other"] | None,
        typer.Option(help="Where a file names no alleles: which one these count, compared with the fit's."),
    ] = None,
) -> None:
    """Score new genotypes, offspring or crosses from a saved fit, and print the path of their values.

    Markers are matched by name and alleles. Writes values.csv, in which genetic_rank orders the candidates
    themselves and additive_rank orders them as parents, with notes.txt and unmatched_markers.csv.

    \b
    breeding-sim predict yield-fit --genotypes seedlings.vcf.gz --out seedlings
    """
    from breeding_sim.evaluation import prediction
    from breeding_sim.evaluation.result_files import check_folder, save_prediction

    check_folder(out, "predict")
    predicted = prediction.predict(
        fit_dir,
        genotypes,
        pedigree=pedigree,
        coding=coding,
        markers_in=markers_in,
        missing_calls=missing_calls or (),
        min_matched=min_matched,
        counted_allele=counted_allele,
    )
    values = save_prediction(predicted, out)
    tell(predicted.notes)
    warn(predicted.warnings)
    print(values.resolve())
