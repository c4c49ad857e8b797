"""The columns of years.csv. Variances divide by n."""

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.schedule import Season
from breeding_sim.simulate.schemes import Stages

_TOP = 10
_COMMON_MAF = 0.05
_PREFIXES = {"parents": "parents", "preliminary": "pyt", "advanced": "ayt", "elite": "eyt"}


def season_statistics(season: Season) -> dict[str, float]:
    """One year of the built-in programme."""
    accuracy = {
        name: _correlation(one.criterion, one.genetic_values) for name, one in season.rankings.items()
    }
    return {
        **_value_statistics("parents", season.parents),
        **_diversity_statistics("parents", season.parents),
        **{f"parents_from_{_PREFIXES[stage]}": count for stage, count in season.parents_from.items()},
        **_value_statistics("f3", season.stages["f3"]),
        **_value_statistics("pyt", season.stages["preliminary"]),
        "eyt_mean_g": season.stages["elite"].genetic_values.mean(),
        **_advanced_trial_statistics(season.stages["advanced"]),
        **{f"{prefix}_accuracy": accuracy.get(name, np.nan) for name, prefix in _PREFIXES.items()},
    }


def stage_statistics(stages: Stages) -> dict[str, float]:
    """One year of any programme."""
    statistics: dict[str, float] = {}
    for stage, population in stages.items():
        statistics |= _value_statistics(stage, population) | _diversity_statistics(stage, population)
        if population.phenotypes is not None:
            statistics[f"{stage}_cor_y_g"] = _correlation(population.phenotypes, population.genetic_values)
    return statistics


def _value_statistics(stage: str, population: Population) -> dict[str, float]:
    statistics: dict[str, float] = {}
    for trait in population.traits:
        values, suffix = population.values(trait), "" if trait is population.trait else f"_{trait.name}"
        statistics |= {f"{stage}_mean_g{suffix}": values.mean(), f"{stage}_var_g{suffix}": values.var()}
    return statistics


def _diversity_statistics(stage: str, population: Population) -> dict[str, float]:
    qtl = population.genotypes("qtl")
    return {
        f"{stage}_het": qtl.heterozygosity.mean(),
        f"{stage}_exp_het": qtl.expected_heterozygosity.mean(),
        f"{stage}_seg_qtl": int(qtl.segregating().sum()),
        f"{stage}_genic_var": population.trait.genic_variance(qtl),
    }


def _advanced_trial_statistics(lines: Population) -> dict[str, float]:
    qtl, markers, phenotypes = lines.genotypes("qtl"), lines.genotypes("markers"), lines.phenotypes
    assert phenotypes is not None
    truth = lines.trait.decompose(qtl, lines.genetic_values)
    genetic = truth["genetic"]
    return {
        **_value_statistics("ayt", lines),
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
        "ayt_cor_y_g": _correlation(phenotypes, lines.genetic_values),
    }


def _correlation(first: Floats, second: Floats) -> float:
    """NaN once either side differs by rounding error alone, as when the lines are all alike."""
    if any(np.ptp(values) <= 1e-10 * np.abs(values).max() for values in (first, second)):
        return np.nan
    return float(np.corrcoef(first, second)[0, 1])


def _shared_top(first: Floats, second: Floats) -> int:
    return len(np.intersect1d(np.argsort(first)[-_TOP:], np.argsort(second)[-_TOP:]))
