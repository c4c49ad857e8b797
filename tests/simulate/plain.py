"""Slow, plain twins of the kernels, written from the formulas in docs/simulator.md, and small inputs."""

import numpy as np

from breeding_sim.seeds import named_streams
from breeding_sim.simulate import draw_founders, runner
from breeding_sim.simulate.founders import Chromosome
from breeding_sim.simulate.genome import Genome, Loci
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.season import Founders
from breeding_sim.simulate.settings import WheatProgramme
from breeding_sim.simulate.trait import Trait


def gamete(parent, morgans, switches):
    strands = [sum(switch <= position for switch in switches) % 2 for position in morgans]
    return parent[strands, np.arange(len(morgans))]


def progeny_alleles(parent_alleles, morgans, cohort):
    meioses = cohort.meioses

    def switches(index):
        crossovers = meioses.crossovers[meioses.starts[index] : meioses.starts[index + 1]]
        return [*crossovers, *meioses.boundaries[:-1][meioses.assorts[index]]]

    return np.array(
        [
            [
                gamete(parent_alleles[donor], morgans, switches(index))
                for donor, index in zip(donors, gametes, strict=True)
            ]
            for donors, gametes in zip(cohort.donors, cohort.gametes, strict=True)
        ]
    )


def values(trait, dosages):
    u = dosages - 1.0
    products = u[:, trait.pairs[:, 0]] * u[:, trait.pairs[:, 1]]
    return trait.intercept + u @ trait.additive + (u == 0) @ trait.dominance + products @ trait.epistatic


def decomposition(trait, dosages):
    u, h = dosages - 1.0, (dosages == 1).astype(float)
    partners = {}
    for (i, j), effect in zip(trait.pairs, trait.epistatic, strict=True):
        partners[i], partners[j] = effect * u[:, j].mean(), effect * u[:, i].mean()
    additive, dominance = np.zeros(len(u)), np.zeros(len(u))
    for i in range(u.shape[1]):
        du, dh = u[:, i] - u[:, i].mean(), h[:, i] - h[:, i].mean()
        slope = du @ dh / (du @ du) if du.any() else 0
        additive += (trait.additive[i] + slope * trait.dominance[i] + partners.get(i, 0)) * du
        dominance += trait.dominance[i] * (dh - slope * du)
    genetic = values(trait, dosages) - values(trait, dosages).mean()
    epistasis = genetic - additive - dominance
    return {"genetic": genetic, "additive": additive, "dominance": dominance, "epistasis": epistasis}


def loci_at(morgans, boundaries):
    morgans = np.asarray(morgans, dtype=float)
    return Loci(np.searchsorted(boundaries, morgans, side="right") - 1, morgans, np.arange(len(morgans)) + 1)


def random_trait(loci, rng):
    pairs = rng.permutation(loci)[: 2 * rng.integers(loci // 2 + 1)].reshape(-1, 2)
    return Trait(
        rng.normal(), rng.normal(size=loci), rng.normal(size=loci), pairs, rng.normal(size=len(pairs))
    )


def random_population(rng, individuals=6, qtl=70, markers=90, chromosomes=3, interference=1.0):
    """Outbred individuals on chromosomes of unequal length, and their alleles by panel."""
    boundaries = np.append(0, rng.uniform(0.2, 2, chromosomes).cumsum())
    counts = {"qtl": qtl, "markers": markers}
    # Rounding down puts several loci at one position, and some exactly on the first boundary.
    maps = [np.floor(50 * np.sort(rng.uniform(0, boundaries[-1], count))) / 50 for count in counts.values()]
    genome = Genome(boundaries, *(loci_at(morgans, boundaries) for morgans in maps), interference)
    alleles = {panel: rng.integers(2, size=(individuals, 2, count)) for panel, count in counts.items()}
    return Population.from_alleles(genome, random_trait(qtl, rng), **alleles), alleles


def random_bank(rng, chromosomes=5, lines=12, sites=200):
    return [
        Chromosome(rng.random((lines, sites)) < 0.4, np.sort(rng.random(sites)), 10**8)
        for _ in range(chromosomes)
    ]


def seasons(settings, population, streams, selectors=None):
    history = runner.history_for(settings, whole=False)
    return list(
        runner.seasons(settings, Founders.of(settings, population), streams, selectors or {}, history)
    )


def small_programme(**changes):
    content = {
        "founders": {"lines": 12},
        "bank_size": 5,
        "genome": {"chromosomes": 3, "qtl_per_chromosome": 40, "markers_per_chromosome": 50},
        "stages": {
            "parents": 10,
            "crosses": 8,
            "f1_per_cross": 3,
            "preliminary": {"lines": 60},
            "advanced": {"lines": 25},
            "elite": {"lines": 4},
        },
        "years": 8,
        "trials": {"years": [7, 8]},
    }
    return WheatProgramme.parse(content | changes, origin="programme")


LINES = {
    "parents": {"renew": "last ayt", "start": "founders"},
    "f1": {"cross": "parents", "crosses": 6},
    "dh": {"doubled_haploids": "last f1", "progeny": 5},
    "pyt": {"trial": "last dh"},
    "ayt": {"trial": "last pyt", "per_family": 1, "best": 4, "replicates": 4},
}


def scheme_settings(scheme, **changes):
    usual = small_programme().model_dump(include={"founders", "bank_size", "genome", "years"})
    return usual | {"scheme": scheme} | changes


def scheme_seasons(scheme, selectors=None, **changes):
    settings, rng = WheatProgramme(**scheme_settings(scheme, **changes)), np.random.default_rng(1)
    founders = draw_founders(
        settings.genome,
        settings.trait,
        random_bank(rng),
        rng,
        other_traits=settings.other_traits,
        correlations=settings.correlations,
    )
    return seasons(settings, founders, named_streams(rng), selectors)
