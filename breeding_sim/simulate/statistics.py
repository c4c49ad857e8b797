"""The columns of years.csv. Variances divide by n."""

import math
from collections.abc import Callable, Mapping
from numbers import Real

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.compiled import kernel
from breeding_sim.errors import InputError
from breeding_sim.simulate.individuals import Individuals
from breeding_sim.simulate.pedigree import Pedigree
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.season import Season, Stages
from breeding_sim.simulate.trait import Trait
from breeding_sim.simulate.wheat_stages import YIELD_TRIALS

Statistic = Callable[[Stages], float | Mapping[str, float] | None]  # a user's

_TOP = 10
_COMMON_MAF = 0.05
_PREFIXES = {"parents": "parents", "preliminary": "pyt", "advanced": "ayt", "elite": "eyt"}


def wheat_statistics(season: Season) -> dict[str, float]:
    """One year of the built-in programme."""
    stages, parents = season.stages, season.stages["parents"]
    accuracy = {name: _correlation(*ranking) for name, ranking in season.rankings.items()}
    origins = {
        stage: float(np.isin(parents.ids, season.before[stage].ids).sum())
        if "parents" in accuracy
        else np.nan
        for stage in YIELD_TRIALS
    }
    return {
        **_value_statistics("parents", parents),
        **_diversity_statistics("parents", parents),
        **{f"parents_from_{_PREFIXES[stage]}": count for stage, count in origins.items()},
        **_value_statistics("f3", stages["f3"]),
        **_value_statistics("pyt", stages["preliminary"]),
        "eyt_mean_g": stages["elite"].genetic_values.mean(),
        **_advanced_trial_statistics(stages["advanced"]),
        **{f"{prefix}_accuracy": accuracy.get(name, np.nan) for name, prefix in _PREFIXES.items()},
    }


class SchemeStatistics:
    """Of any programme, one year after another."""

    def __init__(self) -> None:
        self._pedigree: Pedigree | None = None  # the year before's

    def __call__(self, season: Season) -> dict[str, float]:
        statistics, inbreeding = dict[str, float](), self._inbreeding(season.stages)
        for stage, population in season.stages.items():
            statistics |= _value_statistics(stage, population) | _diversity_statistics(stage, population)
            statistics[f"{stage}_inbreeding"] = inbreeding[stage]
            statistics |= _heterosis(stage, population) | _trial_statistics(stage, population)
            if stage in season.rankings:
                statistics[f"{stage}_accuracy"] = _correlation(*season.rankings[stage])
        return statistics

    def _inbreeding(self, stages: Stages) -> dict[str, float]:
        """Each stage's mean, from one pedigree of all but the fully inbred."""
        means = dict.fromkeys(stages, 1.0)
        outbred = {
            name: stage.individuals for name, stage in stages.items() if not stage.individuals.are_inbred
        }
        if outbred:
            everyone = Individuals.joined(list(outbred.values()))
            known = self._pedigree.findings if self._pedigree else None
            self._pedigree = Pedigree(everyone.with_ancestors(), everyone.rows["id"], known)
            inbreeding, start = self._pedigree.inbreeding, 0
            for name, individuals in outbred.items():
                means[name] = _mean(inbreeding[start : (start := start + len(individuals.rows))])
        return means


def own_statistics(
    functions: Mapping[str, Statistic], stages: Stages, taken: Mapping[str, float]
) -> dict[str, float]:
    """Each function gives a number for the column of its name, numbers by column, or None."""
    statistics: dict[str, float] = {}
    for name, function in functions.items():
        given = function(dict(stages))
        for column, value in (given if isinstance(given, Mapping) else {name: given}).items():
            if column in taken or column in statistics or column in ("replicate", "scenario"):
                raise InputError(
                    f"The statistic {name} gives {column}, which is a column already. Rename it."
                )
            if not (isinstance(column, str) and isinstance(value, Real | None)):
                raise InputError(f"The statistic {name} must give a number, numbers by name, or None.")
            statistics[column] = math.nan if value is None else float(value)
    return statistics


def _suffix(population: Population, trait: Trait) -> str:
    return "" if trait.name == population.trait.name else f"_{trait.name}"


def _value_statistics(stage: str, population: Population) -> dict[str, float]:
    statistics: dict[str, float] = {}
    for trait in population.traits:
        values, suffix = population.values(trait), _suffix(population, trait)
        statistics |= {f"{stage}_mean_g{suffix}": _mean(values), f"{stage}_var_g{suffix}": _variance(values)}
    return statistics


def _diversity_statistics(stage: str, population: Population) -> dict[str, float]:
    qtl = population.genotypes("qtl")
    return {
        f"{stage}_het": _mean(qtl.heterozygosity),
        f"{stage}_exp_het": _mean(qtl.expected_heterozygosity),
        f"{stage}_seg_qtl": int(np.count_nonzero(qtl.expected_heterozygosity)),
        f"{stage}_genic_var": population.trait.genic_variance(qtl),
    }


def _heterosis(stage: str, population: Population) -> dict[str, float]:
    """Over the mean of the parents, for a trait that can have any."""
    return {
        f"{stage}_heterosis{_suffix(population, trait)}": _mean(population.values(trait) - midparents)
        for trait in population.traits
        if trait.has_dominance and (midparents := population.midparent_values(trait)) is not None
    }


def _trial_statistics(stage: str, population: Population) -> dict[str, float]:
    statistics = {}
    for trait in population.measured_traits:
        if population.has_phenotypes(trait.name):
            values, suffix = population.values(trait), _suffix(population, trait)
            statistics[f"{stage}_cor_y_g{suffix}"] = _correlation(
                population.phenotypes_of(trait.name), values
            )
            if trait not in population.traits:
                statistics[f"{stage}_mean_testcross{suffix}"] = _mean(values)
    return statistics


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


@kernel
def _mean(values: Floats) -> float:
    """These three are compiled, because NumPy spends longer on such a call than on its sum."""
    return values.mean()


@kernel
def _variance(values: Floats) -> float:
    return values.var()


@kernel
def _correlation(first: Floats, second: Floats) -> float:
    """NaN once either side differs by rounding error alone, as when the lines are all alike."""
    for values in (first, second):
        if np.ptp(values) <= 1e-10 * np.abs(values).max():
            return np.nan
    return ((first - first.mean()) * (second - second.mean())).mean() / np.sqrt(first.var() * second.var())


def _shared_top(first: Floats, second: Floats) -> int:
    return len(np.intersect1d(np.argsort(first)[-_TOP:], np.argsort(second)[-_TOP:]))
