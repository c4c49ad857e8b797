"""The values in years.csv. Variances divide by n."""

import math
from collections.abc import Callable, Mapping
from itertools import accumulate
from numbers import Real

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.compiled import kernel
from breeding_sim.errors import InputError
from breeding_sim.simulate.individuals import Individuals
from breeding_sim.simulate.pedigree import Pedigree, Variances
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.season import Season, Stages
from breeding_sim.simulate.trait import Trait
from breeding_sim.simulate.wheat_stages import YIELD_TRIALS
from breeding_sim.simulate.year_columns import WHEAT_PREFIXES, Measure

Statistic = Callable[[Stages], float | Mapping[str, float] | None]  # a user's

_TOP = 10
_COMMON_MAF = 0.05


def wheat_statistics(season: Season) -> dict[str, float]:
    """One year of the built-in programme."""
    stages, parents = season.stages, season.stages["parents"]
    accuracy = {name: _correlation(*ranking) for name, ranking in season.rankings.items()}
    origins = dict.fromkeys(YIELD_TRIALS, np.nan)
    if "parents" in season.rankings:  # the first year's are the founders
        origins = {stage: float(np.isin(parents.ids, season.before[stage].ids).sum()) for stage in origins}
    return {
        **_value_statistics("parents", parents),
        **_diversity_statistics("parents", parents),
        **{f"parents_from_{WHEAT_PREFIXES[stage]}": count for stage, count in origins.items()},
        **_value_statistics("f3", stages["f3"]),
        **_value_statistics("pyt", stages["preliminary"]),
        Measure.MEAN.of("eyt"): stages["elite"].genetic_values.mean(),
        **_advanced_trial_statistics(stages["advanced"]),
        **{Measure.ACCURACY.of(short): accuracy.get(name, np.nan) for name, short in WHEAT_PREFIXES.items()},
    }


class SchemeStatistics:
    """Of any programme, one year after another."""

    def __init__(self) -> None:
        self._known: Variances | None = None  # of the year before's pedigree

    def __call__(self, season: Season) -> dict[str, float]:
        statistics, inbreeding = dict[str, float](), self._inbreeding(season.stages)
        for stage, population in season.stages.items():
            own = _value_statistics(stage, population) | _diversity_statistics(stage, population)
            own[Measure.INBREEDING.of(stage)] = inbreeding[stage]
            own |= _heterosis(stage, population) | _trial_statistics(stage, population)
            if stage in season.rankings:
                own[Measure.ACCURACY.of(stage)] = _correlation(*season.rankings[stage])
            if taken := own.keys() & statistics:
                raise InputError(
                    f"The step {stage} and another both give the column {min(taken)}. Rename one."
                )
            statistics |= own
        return statistics

    def _inbreeding(self, stages: Stages) -> dict[str, float]:
        """Each stage's mean, from one pedigree of all but the fully inbred."""
        means = dict.fromkeys(stages, 1.0)
        outbred = {
            name: stage.individuals for name, stage in stages.items() if not stage.individuals.are_inbred
        }
        if outbred:
            everyone = Individuals.joined(list(outbred.values()))
            pedigree = Pedigree(everyone.with_ancestors(), everyone.rows["id"], self._known)
            self._known = pedigree.variances
            ends = list(accumulate(len(individuals.rows) for individuals in outbred.values()))
            means.update(zip(outbred, map(_mean, np.split(pedigree.inbreeding, ends[:-1])), strict=True))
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


def _unless_first(trait: Trait, population: Population) -> str | None:
    return None if trait.name == population.trait.name else trait.name


def _value_statistics(stage: str, population: Population) -> dict[str, float]:
    statistics: dict[str, float] = {}
    for trait in population.traits:
        values, name = population.values(trait), _unless_first(trait, population)
        statistics[Measure.MEAN.of(stage, name)] = _mean(values)
        statistics[Measure.VARIANCE.of(stage, name)] = _variance(values)
    return statistics


def _diversity_statistics(stage: str, population: Population) -> dict[str, float]:
    qtl = population.genotypes("qtl")
    return {
        Measure.HETEROZYGOSITY.of(stage): _mean(qtl.heterozygosity),
        Measure.EXPECTED_HETEROZYGOSITY.of(stage): _mean(qtl.expected_heterozygosity),
        Measure.SEGREGATING_QTL.of(stage): int(np.count_nonzero(qtl.expected_heterozygosity)),
        Measure.GENIC_VARIANCE.of(stage): population.trait.genic_variance(qtl),
    }


def _heterosis(stage: str, population: Population) -> dict[str, float]:
    """Over the mean of the parents, for a trait that can have any."""
    statistics = {}
    for trait in population.traits:
        if trait.has_dominance and (midparents := population.midparent_values(trait)) is not None:
            column = Measure.HETEROSIS.of(stage, _unless_first(trait, population))
            statistics[column] = _mean(population.values(trait) - midparents)
    return statistics


def _trial_statistics(stage: str, population: Population) -> dict[str, float]:
    statistics = {}
    for trait in population.measured_traits:
        if population.has_phenotypes(trait.name):
            values, name = population.values(trait), _unless_first(trait, population)
            phenotypes = population.phenotypes_of(trait.name)
            statistics[Measure.PHENOTYPE_CORRELATION.of(stage, name)] = _correlation(phenotypes, values)
            if trait not in population.traits:
                statistics[Measure.TESTCROSS_MEAN.of(stage, name)] = _mean(values)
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


# The next three are compiled, because NumPy spends longer on such a call than on its sum.
@kernel
def _mean(values: Floats) -> float:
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
