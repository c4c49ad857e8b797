"""Small populations with linked markers on several chromosomes."""

import numpy as np

from breeding_sim.data.dataset import Dataset, Grouping, Records
from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.markers import select_markers


def linked_dosages(rng, individuals, sizes, founders=8):
    """Mosaics of a few founders' haplotypes, and each marker's chromosome."""
    parts = []
    for size in sizes:
        segments = np.cumsum(rng.random((2 * individuals, size)) < 3 / size, axis=1) % 12
        origins = np.take_along_axis(rng.integers(founders, size=(2 * individuals, 12)), segments, axis=1)
        haplotypes = rng.permuted(np.arange(founders)[:, None] < rng.integers(2, founders - 1, size), axis=0)
        parts.append(haplotypes[origins, np.arange(size)].reshape(individuals, 2, size).sum(axis=1))
    return np.hstack(parts), np.repeat(np.arange(len(sizes)) + 1, sizes)


def population(seed, individuals, sizes, *, records=None, first_share=0.6):
    """Also each chromosome's true values. With `records` they are repeated and weighted, and in blocks."""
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
