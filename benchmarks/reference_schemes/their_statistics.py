"""The statistics that AlphaSimR's runs recorded, and that are not built in."""

import numpy as np


def lines(stages):
    if "dh" not in stages:
        return {}
    slopes = stages["dh"].values(stages["dh"].trait.slope)
    return {"dh_mean_slope": slopes.mean(), "dh_var_slope": slopes.var()}


def pool_divergence(stages):
    first, second = (stages[f"{pool}_parents"].genotypes("qtl") for pool in "ab")
    return np.mean((first.allele_counts - second.allele_counts) ** 2) / (2 * first.individuals) ** 2


def merit(stages):
    young = stages["young"]
    g1, g2, y1, y2 = (
        read(trait) for read in (young.values, young.phenotypes_of) for trait in ("yield", "second")
    )
    true, index = g1 + g2 / 2, 0.1937 * y1 + 0.0568 * y2
    correlations = np.corrcoef([g1, g2, y1, y2, true, index]).diagonal(1)[::2]
    named = dict(zip(("cor_g", "cor_y", "index_accuracy"), correlations, strict=True))
    return named | {"mean_merit": true.mean(), "var_merit": true.var()}
