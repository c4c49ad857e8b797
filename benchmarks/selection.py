"""CPU time and memory of selection on a model, as a programme calls it.

    python benchmarks/selection.py [yearly] [candidates] [agreement] [--methods A-REML ...]

yearly: three years of trials (570 records, 2000 markers) train a model, which ranks 1000 untested lines.
candidates: the best tenth of 100 to 10,000 candidates with one record each, and of 10,000 with a history.
agreement: the iterative solver beside the exact engine, on 3000 candidates.
"""

import argparse
from collections.abc import Sequence
from functools import partial

import numpy as np
from machine import cpu_seconds, print_peak_memory
from threadpoolctl import threadpool_limits

from breeding_sim import simulate as sim
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.model.methods import resolve_method
from breeding_sim.simulate.genome import Genome, Loci
from breeding_sim.simulate.selection import TrainedModel
from breeding_sim.simulate.trait import Trait
from breeding_sim.study.selectors import selector_for

GENOMES = {"5,000 markers": (10, 100, 500), "21,000 markers": (21, 1000, 1000)}
MORGANS = 1.43


def founders(count: int, shape: tuple[int, int, int], rng: np.random.Generator) -> sim.Population:
    """Random heterozygotes with a genetic variance near 1. `shape`: chromosomes, QTL and markers on each."""
    chromosomes, *per_chromosome = shape
    loci, alleles = [], []
    for number in per_chromosome:
        chromosome = np.repeat(np.arange(chromosomes), number)
        morgans = MORGANS * (chromosome + np.sort(rng.random((chromosomes, number))).ravel())
        loci.append(Loci(chromosome, morgans, np.tile(np.arange(number), chromosomes)))
        alleles.append(rng.random((count, 2, len(chromosome))) < 0.5)
    genome = Genome(MORGANS * np.arange(chromosomes + 1), *loci, interference=1)
    effects = rng.normal(0, np.sqrt(2 / len(genome.qtl)), len(genome.qtl))
    return sim.Population.from_alleles(
        genome, Trait.from_additive(effects), qtl=alleles[0], markers=alleles[1]
    )


def progeny(count: int, shape: tuple[int, int, int], rng: np.random.Generator) -> sim.Population:
    """Of one parent and one cross for every ten."""
    return sim.cross(founders(count // 10, shape, rng), crosses=count // 10, progeny=10, rng=rng)


def three_years(
    entries: Sequence[sim.Population], stages: Sequence[tuple[int, int]], rng: np.random.Generator
) -> sim.History:
    """Each year's entries get one plot. Their best go on to the `stages`: how many, with how many plots."""
    history, trials = sim.History(years=3), []
    for year, new in enumerate(entries):
        best = [(sim.select(one, count), plots) for one, (count, plots) in zip(trials, stages, strict=False)]
        trials = [
            sim.phenotype(one, residual_variance=4, replicates=r, rng=rng) for one, r in [(new, 1), *best]
        ]
        for stage, trial in enumerate(trials):
            history.add(trial, year=year, stage=str(stage))
    return history


def yearly(methods: Sequence[str], rng: np.random.Generator) -> None:
    cases = []
    for _ in range(7):
        f1 = sim.cross(founders(10, (10, 100, 200), rng), crosses=40, progeny=1, rng=rng)
        lines = [sim.doubled_haploids(f1, progeny=25, rng=rng) for _ in range(6)]
        entries = [one[rng.permutation(1000)[:150]] for one in lines[1:]]
        cases.append((three_years(entries, [(30, 4), (10, 8)], rng), lines[0]))
    for method in methods:
        for form, full in (("ridge regression", False), ("weighted, permanent", True)):
            model = partial(TrainedModel, selector_for(method), weighted=full, permanent=full)
            jobs = [lambda h=history, c=lines, m=model: m(h).values(c, rng=rng) for history, lines in cases]
            jobs[0]()
            print(f"{method}, {form}: {1000 * np.median([cpu_seconds(job) for job in jobs]):.1f} ms")


def candidates(methods: Sequence[str], rng: np.random.Generator) -> None:
    for name, shape in GENOMES.items():
        cases = {
            f"{count:,}": (sim.phenotype(progeny(count, shape, rng), residual_variance=1, rng=rng), None)
            for count in (100, 1000, 10_000)
        }
        everyone = progeny(10_000, shape, rng)
        entries = [everyone[year::3] for year in range(3)]
        cases["10,000 with a history"] = everyone, three_years(entries, [(600, 4), (200, 8)], rng)
        for method in methods:
            for case, (grown, history) in cases.items():
                count, selector = len(grown) // 10, selector_for(method)
                job = partial(sim.select_on_model, grown, count, selector, history=history, rng=rng)
                print(f"{name}, {method}, {case}: {1000 * cpu_seconds(job, 3):.1f} ms", flush=True)
    print_peak_memory()


def agreement(methods: Sequence[str], rng: np.random.Generator) -> None:
    everyone = progeny(3000, GENOMES["5,000 markers"], rng)
    grown = sim.phenotype(everyone, residual_variance=1, rng=rng)
    history = three_years([everyone[year::3] for year in range(3)], [(200, 4), (60, 8)], rng)
    for method in methods:
        whole = estimator_for(resolve_method(method).for_estimates_alone())
        exact = sim.Selector(lambda data, rng, whole=whole: whole.fit(data, rng=rng).values["genetic"].mean)
        for case, records in (("own records", None), ("a history", history)):
            ours, theirs = (
                sim.model_values(grown, selector, history=records, rng=rng)
                for selector in (selector_for(method), exact)
            )
            correlation, ratio = np.corrcoef(ours, theirs)[0, 1], ours.std() / theirs.std()
            print(f"{method}, {case}: correlation {correlation:.6f}, ratio of spreads {ratio:.4f}")


def main() -> None:
    parts = {part.__name__: part for part in (yearly, candidates, agreement)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--methods", nargs="+", default=["A-REML", "A-tree-broad"])
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for name in arguments.parts or parts:
            parts[name](arguments.methods, np.random.default_rng(1))


if __name__ == "__main__":
    main()
