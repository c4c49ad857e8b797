"""Reading genotypes of any format."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from breeding_sim.data.genotypes import Genotypes
from breeding_sim.data.limits import check_calls, check_individuals
from breeding_sim.data.markers import Markers, MarkerSummary, select_markers
from breeding_sim.data.names import check_ids
from breeding_sim.data.options import PLINK_SUFFIXES, GenotypeOptions, TableOptions
from breeding_sim.data.readers import plink, vcf
from breeding_sim.data.readers.call_table import read_call_table
from breeding_sim.data.readers.genetic_map import on_map
from breeding_sim.data.readers.grid import open_grid
from breeding_sim.data.readers.id_map import as_recorded, read_id_map
from breeding_sim.data.readers.layouts import Expectations, layout_of
from breeding_sim.data.readers.packed_matrices import is_packed
from breeding_sim.data.readers.rows import FileOrFrame
from breeding_sim.errors import InputError


def read_genotypes(
    source: FileOrFrame,
    options: TableOptions | None = None,
    *,
    known_ids: Collection[str] = (),
    known_markers: Collection[str] = (),
    like: Genotypes | None = None,
    max_individuals: int | None = None,
) -> Genotypes:
    """Genotypes in any supported format, in the file's order.

    Args:
        source: A path or a data frame.
        options: What a table does not say about itself: `coding`, `markers_in` and `missing_calls`.
        known_ids: Some of the individuals, which tell which way round a table is.
        known_markers: Some of the markers, which do the same.
        like: The training genotypes, if these are candidates. They do the same, and give the coding of a
            table that has only 0 and 1.
        max_individuals: Refuse a file with more.
    """
    if is_packed(source):
        raise InputError(
            f"{source} is a relationship matrix. Give it as such (--relationship additive=FILE)."
        )
    if not isinstance(source, pd.DataFrame) and Path(source).suffix.lower() in PLINK_SUFFIXES:
        origin, genotypes = str(source), plink.read_plink(Path(source), max_individuals)
    else:
        expected = Expectations(set(known_ids), set(known_markers), max_individuals=max_individuals)
        if like is not None:
            names, alleles = set(like.markers["name"].tolist()), like.markers[["counted", "other"]].stack()
            expected = replace(expected, markers=names, coding=like.coding, alleles=set(alleles.unique()))
        origin, genotypes = _read_text(source, options or TableOptions(), expected)
    check_ids(genotypes.ids, origin)
    check_individuals(len(genotypes.ids), max_individuals, origin)
    if genotypes.markers.empty:
        raise InputError(f"{origin} has no biallelic markers.")
    return genotypes


def read_markers(
    source: FileOrFrame,
    options: GenotypeOptions,
    *,
    known_ids: Collection[str] = (),
    max_individuals: int | None = None,
) -> tuple[Markers, MarkerSummary]:
    """The markers that a model can use, with the individuals sorted by id."""
    mapped = {cell for row in read_id_map(options.id_map) for cell in row} if options.id_map else set()
    genotypes = read_genotypes(
        source, options, known_ids={*known_ids, *mapped}, max_individuals=max_individuals
    )
    if max_individuals is not None:
        check_calls(len(genotypes.ids), len(genotypes.markers))
    ids, notes = as_recorded(genotypes.ids, known_ids, options.id_map)
    if options.marker_map:
        genotypes = on_map(genotypes, options.marker_map)
    markers, summary = select_markers(
        replace(genotypes, ids=ids, notes=(*genotypes.notes, *notes)).sorted_by_id(),
        min_maf=options.min_maf,
        min_marker_call_rate=options.min_marker_call_rate,
        min_individual_call_rate=options.min_individual_call_rate,
    )
    if options.inbred is None:
        return markers, summary
    return replace(markers, inbred=options.inbred), replace(summary, inbred=options.inbred)


def _read_text(source: FileOrFrame, options: TableOptions, expected: Expectations) -> tuple[str, Genotypes]:
    with open_grid(source, "genotype") as grid:
        if vcf.is_vcf(grid):
            return grid.origin, vcf.read_vcf(grid, expected.max_individuals)
        return grid.origin, read_call_table(layout_of(grid, expected), options, expected)
