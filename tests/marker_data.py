"""Small genotypes in memory, for tests of methods that work on markers."""

import numpy as np

from breeding_sim.data.genotypes import Genotypes, marker_table
from breeding_sim.data.markers import select_markers


def family_dosages(individuals, markers, rng, *, families=5, missing=0.0):
    frequencies = rng.beta(2, 2, (families, markers))
    dosages = rng.binomial(2, frequencies[np.arange(individuals) % families]).astype(np.float32)
    dosages[rng.random(dosages.shape) < missing] = np.nan
    return dosages


def genotypes_of(dosages, ids=None):
    ids = ids or [f"i{row:05}" for row in range(len(dosages))]
    table = marker_table([(f"m{column}", f"1:{column}", "A", "C") for column in range(dosages.shape[1])])
    return Genotypes(tuple(ids), table, lambda columns: dosages[:, columns].astype(np.float32))


def markers_of(dosages, ids=None):
    return select_markers(genotypes_of(dosages, ids))[0]


def centred(markers):
    return np.hstack([codes for _, codes in markers.codes()])
