"""VCF, plain or compressed, through htslib."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from cyvcf2 import VCF, Variant
from cyvcf2.cyvcf2 import set_htslib_log_level

from breeding_sim.arrays import Floats
from breeding_sim.data.genotypes import Genotypes, marker_table, position_name
from breeding_sim.data.readers.calls import CallRows
from breeding_sim.data.readers.rows import text
from breeding_sim.data.wording import counted
from breeding_sim.errors import InputError

_PADDING = -2  # htslib's filler after a call with fewer alleles than the site's longest


def read_vcf(path: Path, ids: list[str]) -> Genotypes:
    """ALT is counted. A site's imputed dosages (DS) are preferred to its calls (GT)."""
    calls, markers = CallRows(str(path)), []
    multiallelic = imputed = failed = 0
    for variant in _variants(path):
        if len(variant.ALT) > 1:
            multiallelic += 1
            continue
        position = position_name(variant.CHROM, variant.POS)
        dosages = _called(variant, path, ids) if "GT" in variant.FORMAT else np.full(len(ids), np.nan)
        if "DS" in variant.FORMAT:
            stated = _imputed(variant, path, ids)
            dosages = np.where(np.isnan(stated), dosages, stated)
            imputed += 1
        failed += variant.FILTER is not None
        calls.append(dosages)
        markers.append((variant.ID or "", position, "".join(variant.ALT), variant.REF))
    notes = [f"Used the imputed dosages (DS) of {counted(imputed, 'site')}."] * bool(imputed)
    notes += [f"Read {counted(failed, 'site')} whose FILTER is not PASS like any other."] * bool(failed)
    return Genotypes(
        tuple(map(text, ids)),
        marker_table(markers),
        calls.markers_from_rows,
        multiallelic=multiallelic,
        notes=tuple(notes),
    )


def _variants(path: Path) -> Iterator[Variant]:
    set_htslib_log_level(1)  # errors only: it warns of every contig that the header leaves out
    sites = 0
    try:
        # A full path, because htslib takes a name such as `-` or `http:x` for something else.
        for variant in VCF(str(path.resolve())):
            sites += 1
            yield variant
    except Exception:  # cyvcf2 raises no narrower class
        raise InputError(
            f"{path} is not valid VCF after {counted(sites, 'site')}. It must be UTF-8 without a byte-order "
            "mark, begin with ##fileformat, and have a tab-separated call for every individual on every line."
        ) from None


def _called(variant: Variant, path: Path, ids: list[str]) -> Floats:
    alleles = variant.genotype.array()[:, :-1]  # the last column is the phase
    faulty = (alleles > len(variant.ALT)).any(axis=1) | (alleles[:, 2:] != _PADDING).any(axis=1)
    if faulty.any():
        raise InputError(
            f"In {path}, the call of {ids[faulty.argmax()]} at {variant.CHROM}:{variant.POS} has more than "
            "two alleles, or one that ALT does not list. Only diploid and haploid calls are read."
        )
    first, second = alleles[:, 0], alleles[:, :2][:, -1]
    second = np.where(second == _PADDING, first, second)  # a haploid call counts as a homozygote
    return np.where((first < 0) | (second < 0), np.nan, first + second)


def _imputed(variant: Variant, path: Path, ids: list[str]) -> Floats:
    stated = variant.format("DS")
    if stated.dtype.kind != "f":
        raise InputError(f"The header of {path} must declare the FORMAT field DS with Type=Float.")
    dosages = stated[:, 0]
    if (faulty := (dosages < 0) | (dosages > 2)).any():
        raise InputError(
            f"In {path}, {ids[faulty.argmax()]} has the dosage {dosages[faulty][0]:g} at "
            f"{variant.CHROM}:{variant.POS}. Dosages must be from 0 to 2."
        )
    return dosages
