"""Recognising a genotype file's format."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from breeding_sim.data.genotypes import Genotypes
from breeding_sim.data.limits import check_individuals
from breeding_sim.data.names import check_ids, heading_key
from breeding_sim.data.readers import hapmap, plink
from breeding_sim.data.readers.dosage_table import Expectations, TableOptions, read_dosage_table
from breeding_sim.data.readers.grid import open_grid
from breeding_sim.data.readers.rows import Source
from breeding_sim.data.readers.vcf import read_vcf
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
    if not isinstance(source, pd.DataFrame) and Path(source).suffix.lower() in plink.SUFFIXES:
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


def _read_text(source: Source, options: TableOptions, expected: Expectations) -> tuple[str, Genotypes]:
    with open_grid(source, "genotype") as (sheet, headings, rows):
        origin, keys = sheet.origin, [heading_key(heading) for heading in headings[:5]]
        if headings[:2] == ["#CHROM", "POS"] and not isinstance(source, pd.DataFrame):
            check_ids(headings[9:], origin)
            check_individuals(len(headings[9:]), expected.max_individuals, origin)
            genotypes = read_vcf(Path(source), headings[9:])
        elif keys[:2] == ["rs", "alleles"] and keys[4:] == ["strand"]:
            check_ids(headings[hapmap.ANNOTATION_COLUMNS :], origin)
            check_individuals(len(headings) - hapmap.ANNOTATION_COLUMNS, expected.max_individuals, origin)
            genotypes = hapmap.read_hapmap(origin, headings, rows)
        else:
            genotypes = read_dosage_table(origin, headings, rows, options, expected)
    return origin, replace(genotypes, notes=sheet.notes + genotypes.notes)
