"""Small genotypes in memory, for tests of methods that work on markers."""

import numpy as np

from breeding_sim.data.dataset import Dataset, Grouping, Records
from breeding_sim.data.genotypes import Genotypes, marker_table, numbered_genotypes
from breeding_sim.data.markers import select_markers


def family_dosages(individuals, markers, rng, *, missing=0.0):
    """Five large families, which differ in their allele frequencies."""
    frequencies = rng.beta(2, 2, (5, markers))
    dosages = rng.binomial(2, frequencies[np.arange(individuals) % 5]).astype(np.float32)
    dosages[rng.random(dosages.shape) < missing] = np.nan
    return dosages


def sib_dosages(rng, lines, markers):
    """Families of five that share most of their genotypes."""
    families = rng.binomial(2, rng.uniform(0.2, 0.8, markers), (lines // 5 + 1, markers))
    own = rng.binomial(2, 0.5, (lines, markers))
    return np.where(rng.random((lines, markers)) < 0.7, families[np.arange(lines) // 5], own)


def linked_dosages(rng, individuals, sizes):
    """Mosaics of a few founders' haplotypes, and each marker's chromosome."""
    parts, founders = [], 8
    for size in sizes:
        segments = np.cumsum(rng.random((2 * individuals, size)) < 3 / size, axis=1) % 12
        origins = np.take_along_axis(rng.integers(founders, size=(2 * individuals, 12)), segments, axis=1)
        haplotypes = rng.permuted(np.arange(founders)[:, None] < rng.integers(2, founders - 1, size), axis=0)
        parts.append(haplotypes[origins, np.arange(size)].reshape(individuals, 2, size).sum(axis=1))
    return np.hstack(parts), np.repeat(np.arange(len(sizes)) + 1, sizes)


def genotypes_of(dosages, ids=None):
    ids = ids or [f"i{row:05}" for row in range(len(dosages))]
    table = marker_table([(f"m{column}", f"1:{column}", "A", "C") for column in range(dosages.shape[1])])
    return Genotypes(tuple(ids), table, lambda columns: dosages[:, columns].astype(np.float32))


def markers_of(dosages, ids=None):
    return select_markers(genotypes_of(dosages, ids))[0]


def centred(markers):
    return np.hstack([codes for _, codes in markers.codes()])


def population(seed, individuals, sizes, *, records=None, first_share=0.6):
    """A dataset with linked markers, and each chromosome's true values. `sizes` count their markers.

    With a number of `records`, those are repeated and weighted, and in blocks.
    """
    rng = np.random.default_rng(seed)
    dosages, chromosomes = linked_dosages(rng, individuals, sizes)
    ids = tuple(f"i{row:04}" for row in range(individuals))
    effects = (dosages - dosages.mean(axis=0)) * rng.normal(size=len(chromosomes))
    parts = np.array([effects[:, chromosomes == one].sum(axis=1) for one in np.unique(chromosomes)])
    parts[0] *= np.sqrt(first_share / (1 - first_share) * parts[1:].var(axis=1).sum() / parts[0].var())
    parts /= parts.sum(axis=0).std()
    if records is None:
        table = Records.one_each(3 + parts.sum(axis=0) + rng.normal(size=individuals))
    else:
        individual, weights = rng.integers(individuals - 1, size=records), rng.choice([0.5, 1, 2], records)
        block = Grouping(tuple("abcde"), rng.integers(5, size=records))
        fixed = np.column_stack([np.ones(records), rng.normal(5, 2, records)])
        response = parts.sum(axis=0)[individual] + fixed @ [1, 0.3] + rng.normal(0, 0.6, 5)[block.codes]
        response += rng.normal(0, weights**-0.5)
        table = Records(individual, response, weights, fixed, ("mu", "x"), {"block": block})
    markers = select_markers(numbered_genotypes(ids, dosages, chromosomes))[0]
    return Dataset(ids, {}, table, markers), parts
