"""Reading genotypes of any format."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from breeding_sim.data.genotypes import Genotypes
from breeding_sim.data.limits import check_individuals
from breeding_sim.data.markers import Markers, MarkerSummary, select_markers
from breeding_sim.data.names import check_ids, heading_key
from breeding_sim.data.options import PLINK_SUFFIXES, GenotypeOptions, TableOptions
from breeding_sim.data.readers import hapmap, plink, vcf
from breeding_sim.data.readers.dosage_table import Expectations, read_dosage_table
from breeding_sim.data.readers.grid import open_grid
from breeding_sim.data.readers.rows import Source
from breeding_sim.errors import InputError


def read_genotypes(
    source: Source,
    options: TableOptions | None = None,
    *,
    known_ids: Collection[str] = (),
    like: Genotypes | None = None,
    max_individuals: int | None = None,
) -> Genotypes:
    """Genotypes in any supported format, in the file's order.

    Some `known_ids`, or the training genotypes that these should be `like`, tell which way round a
    table is; `like` also gives the coding of a table that has only 0 and 1.
    """
    if not isinstance(source, pd.DataFrame) and Path(source).suffix.lower() in PLINK_SUFFIXES:
        origin, genotypes = str(source), plink.read_plink(Path(source), max_individuals)
    else:
        expected = Expectations(known_ids, max_individuals=max_individuals)
        if like is not None:
            expected = replace(expected, markers=like.markers["name"].tolist(), coding=like.coding)
        origin, genotypes = _read_text(source, options or TableOptions(), expected)
    check_ids(genotypes.ids, origin)
    check_individuals(len(genotypes.ids), max_individuals, origin)
    if genotypes.markers.empty:
        raise InputError(f"{origin} has no biallelic markers.")
    return genotypes


def read_markers(
    source: Source,
    options: GenotypeOptions,
    *,
    known_ids: Collection[str] = (),
    max_individuals: int | None = None,
) -> tuple[Markers, MarkerSummary]:
    """The markers that a model can use, with the individuals sorted by id."""
    genotypes = read_genotypes(source, options, known_ids=known_ids, max_individuals=max_individuals)
    markers, summary = select_markers(genotypes.sorted_by_id(), min_maf=options.min_maf)
    return markers, summary if options.inbred is None else replace(summary, inbred=options.inbred)


def _read_text(source: Source, options: TableOptions, expected: Expectations) -> tuple[str, Genotypes]:
    with open_grid(source, "genotype") as (sheet, headings, rows):
        origin, keys = sheet.origin, [heading_key(heading) for heading in headings[:5]]
        is_vcf = keys == ["chrom", "pos", "id", "ref", "alt"] and headings[5:6] == ["QUAL"]
        if is_vcf or (keys[:2] == ["rs", "alleles"] and keys[4:] == ["strand"]):
            ids = headings[vcf.ANNOTATION_COLUMNS if is_vcf else hapmap.ANNOTATION_COLUMNS :]
            check_ids(ids, origin)
            check_individuals(len(ids), expected.max_individuals, origin)
            genotypes = (vcf.read_vcf if is_vcf else hapmap.read_hapmap)(origin, headings, rows)
        else:
            genotypes = read_dosage_table(origin, headings, rows, options, expected)
    return origin, replace(genotypes, notes=sheet.notes + genotypes.notes)
