"""Founders from a user's genotypes and genetic map."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from breeding_sim.arrays import Floats, Integers
from breeding_sim.data.genotypes import Genotypes
from breeding_sim.data.readers.genetic_map import GeneticMap, map_rows, read_genetic_map
from breeding_sim.data.readers.genotypes import read_genotypes
from breeding_sim.data.readers.numbers import MissingCodes
from breeding_sim.data.readers.phases import UNPHASED, phased_calls, vcf_samples
from breeding_sim.data.wording import counted, listed
from breeding_sim.errors import InputError
from breeding_sim.simulate.founder_panel import FounderPanel
from breeding_sim.simulate.genome import Loci
from breeding_sim.simulate.population_settings import FounderFiles

MAX_FOUNDERS = 2000
MAX_CALLS = 100_000_000  # founders × mapped sites

Calls = NDArray[np.int8]  # founders × sites: twice the first allele plus the second, or one of these two
_MISSING, _UNKNOWN_PHASE = 4, 5
_COPIES = np.array([0, 1, 1, 2, 0, 1], np.int8)  # of allele 1, by call

_MOST_MISSING = 0.2  # of a site's or a founder's calls
_ROUNDED = 0.1  # an imputed dosage any further from a whole number is missing
_FEW_HETEROZYGOTES = 0.25  # of the number expected under random mating
_GAP = 1e-6  # Morgans after a chromosome's last site, which must lie before the next boundary


def read_founders(files: FounderFiles) -> FounderPanel:
    """Read your own founders once, to pass as the bank. `files` are the settings' `founders`.

    The result's `notes` say what was left out or filled in. Neither the order of the files' rows nor that of
    their founders matters.
    """
    genetic_map = read_genetic_map(
        files.map,
        unit=files.map_unit,
        cm_per_mb=files.cm_per_mb,
        decimal=files.decimal,
        missing=MissingCodes(files.missing_codes),
    )
    samples = vcf_samples(files.genotypes)
    _check_size(files, len(samples), 0)
    genotypes = read_genotypes(files.genotypes, files, known_markers=genetic_map.markers.index.tolist())
    sites, unmapped = _mapped_sites(files, genotypes, genetic_map)
    _check_size(files, len(genotypes.ids), len(sites))
    calls = _unphased_calls(genotypes.of_markers(sites.index.to_numpy()))
    if samples:
        for site, phased in phased_calls(files.genotypes, sites.index.to_numpy()):
            np.copyto(calls[:, site], phased, where=phased != UNPHASED)
    ids, calls = np.sort(genotypes.ids), calls[np.argsort(genotypes.ids)]

    called = np.mean(calls == _MISSING, axis=0) <= _MOST_MISSING
    if not called.any():
        raise InputError(
            f"Every mapped site of {files.genotypes} lacks over {_MOST_MISSING:.0%} of its calls."
        )
    alleles, filled = _haplotypes(files, ids, calls[:, called])
    varies = alleles.any(axis=(0, 1)) & ~alleles.all(axis=(0, 1))
    if not varies.any():
        raise InputError(f"The founders in {files.genotypes} do not differ at any mapped site.")
    loci, boundaries = _lay_out(sites[called][varies])
    dropped = {
        "multi-allelic": genotypes.multiallelic,
        f"not on the map ({listed(unmapped, 3)})": len(unmapped),
        f"with over {_MOST_MISSING:.0%} of their calls missing": int(np.sum(~called)),
        "that do not segregate": int(np.sum(~varies)),
    }
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items() if count)
    summary = (
        f"Read {counted(len(ids), 'founder')} at {counted(len(loci), 'site')}, on "
        f"{counted(len(boundaries) - 1, 'chromosome')} of {100 * boundaries[-1]:,.0f} cM in all"
        + (f"; left out {reasons}." if reasons else ".")
    )
    notes = (summary, *filled, *genotypes.notes, *genetic_map.notes)
    return FounderPanel(tuple(ids.tolist()), alleles.compress(varies, axis=2), loci, boundaries, notes)


def _check_size(files: FounderFiles, founders: int, sites: int) -> None:
    if founders > MAX_FOUNDERS:
        raise InputError(f"{files.genotypes} has {founders:,} founders, and the limit is {MAX_FOUNDERS:,}.")
    if founders * sites > MAX_CALLS:
        raise InputError(
            f"{files.genotypes} has {founders:,} founders at {sites:,} mapped sites, and the limit is "
            f"{MAX_CALLS:,} calls. Keep at most {MAX_CALLS // founders:,} markers in the map."
        )


def _mapped_sites(
    files: FounderFiles, genotypes: Genotypes, genetic_map: GeneticMap
) -> tuple[pd.DataFrame, list[str]]:
    """The map's rows, indexed by the markers' numbers in the genotypes; and the markers that it lacks."""
    markers, known = genotypes.markers, genetic_map.markers
    rows = map_rows(markers, known.index, files.genotypes, files.map)
    numbers = np.argsort(rows, kind="stable")[np.sum(rows < 0) :]
    base_pairs = pd.to_numeric(markers["position"].str.extract(r":(\d{1,15})$")[0]).fillna(0).astype(np.int64)
    sites = known.iloc[rows[numbers]].set_axis(numbers).assign(base_pairs=base_pairs)
    return sites, markers["name"][rows < 0].tolist()


def _unphased_calls(genotypes: Genotypes) -> Calls:
    calls = np.full((len(genotypes.ids), len(genotypes.markers)), _MISSING, np.int8)
    for block, dosages in genotypes.blocks():
        for copies, call in enumerate((0, _UNKNOWN_PHASE, 3)):
            calls[:, block][np.abs(dosages - copies) <= _ROUNDED + 1e-6] = call
    return calls


def _haplotypes(files: FounderFiles, ids: np.ndarray, calls: Calls) -> tuple[NDArray[np.bool_], list[str]]:
    """Founders × 2 × sites, and notes on the calls that had to be settled."""
    missing, unphased, copies = calls == _MISSING, calls == _UNKNOWN_PHASE, _COPIES[calls]
    if (sparse := missing.mean(axis=1) > _MOST_MISSING).any():
        raise InputError(
            f"In {files.genotypes}, over {_MOST_MISSING:.0%} of the calls are missing for "
            f"{listed(ids[sparse])}. Impute them, or remove these founders."
        )
    frequency = copies.sum(axis=0) / (2 * np.sum(~missing, axis=0))
    few = _FEW_HETEROZYGOTES * np.sum(2 * frequency * (1 - frequency))
    if (outbred := unphased.sum(axis=1) > few).any():
        raise InputError(
            f"In {files.genotypes}, these founders are neither inbred nor phased: {listed(ids[outbred])}. "
            f"They have up to {unphased.sum(axis=1).max():,} heterozygous calls of unknown phase, where an "
            f"inbred line may have {int(few):,}. Remove them, or phase the file and give it as a VCF."
        )
    residual = unphased & (np.sum(copies == 1, axis=1) <= few)[:, None]
    settled = np.where(missing | residual, np.where(frequency > 0.5, 3, 0).astype(np.int8), calls)
    settled[settled == _UNKNOWN_PHASE] = 1
    changes = {
        "Gave {} the commoner allele.": (missing, "missing call"),
        "Made {} of inbred lines homozygous for the commoner allele.": (
            residual,
            "unphased heterozygous call",
        ),
        "Gave {} of phased founders an arbitrary phase.": (
            unphased & ~residual,
            "unphased heterozygous call",
        ),
    }
    notes = [note.format(counted(int(at.sum()), noun)) for note, (at, noun) in changes.items() if at.any()]
    return np.stack([settled >> 1, settled & 1], axis=1).view(np.bool_), notes


def _lay_out(sites: pd.DataFrame) -> tuple[Loci, Floats]:
    """The chromosomes that have a site, end to end."""
    chromosomes: Integers = np.unique(sites["chromosome"], return_inverse=True)[1]
    boundaries = np.append(0, np.cumsum(sites.groupby("chromosome")["morgans"].max().to_numpy() + _GAP))
    morgans = boundaries[chromosomes] + sites["morgans"].to_numpy()
    return Loci(chromosomes, morgans, sites["base_pairs"].to_numpy()), boundaries
