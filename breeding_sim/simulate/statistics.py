"""The columns of years.csv. Variances divide by n."""

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.simulate.population import Population

_TOP = 10
_COMMON_MAF = 0.05


def value_statistics(stage: str, population: Population) -> dict[str, float]:
    values = population.genetic_values
    return {f"{stage}_mean_g": values.mean(), f"{stage}_var_g": values.var()}


def parent_statistics(parents: Population) -> dict[str, float]:
    qtl = parents.genotypes("qtl")
    return {
        **value_statistics("parents", parents),
        "parents_het": qtl.heterozygosity.mean(),
        "parents_exp_het": qtl.expected_heterozygosity.mean(),
        "parents_seg_qtl": int(qtl.segregating().sum()),
    }


def advanced_trial_statistics(lines: Population) -> dict[str, float]:
    qtl, markers, phenotypes = lines.genotypes("qtl"), lines.genotypes("markers"), lines.phenotypes
    assert phenotypes is not None
    truth = lines.trait.decompose(qtl)
    genetic = truth["genetic"]
    return {
        **value_statistics("ayt", lines),
        "ayt_var_a": truth["additive"].var(),
        "ayt_var_d": truth["dominance"].var(),
        "ayt_var_x": truth["epistasis"].var(),
        "ayt_var_y": phenotypes.var(),
        "ayt_het": markers.heterozygosity.mean(),
        "ayt_exp_het": markers.expected_heterozygosity.mean(),
        "ayt_snp_maf05": int(markers.segregating(_COMMON_MAF).sum()),
        "ayt_seg_qtl": int(qtl.segregating().sum()),
        "ayt_top10_g": _shared_top(phenotypes, genetic),
        "ayt_top10_a": _shared_top(phenotypes, truth["additive"]),
        # Once the lines are all alike there is nothing to correlate with but rounding error.
        "ayt_cor_y_g": np.corrcoef(phenotypes, genetic)[0, 1] if qtl.segregating().any() else np.nan,
    }


def _shared_top(first: Floats, second: Floats) -> int:
    return len(np.intersect1d(np.argsort(first)[-_TOP:], np.argsort(second)[-_TOP:]))
