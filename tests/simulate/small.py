"""Small populations, banks and programmes to test with."""

import numpy as np

from breeding_sim.seeds import named_streams
from breeding_sim.simulate import draw_founders, run_programme, runner
from breeding_sim.simulate.base_population import Founders
from breeding_sim.simulate.founders import Chromosome
from breeding_sim.simulate.genome import Genome, Loci
from breeding_sim.simulate.population import Population
from breeding_sim.simulate.selection import Selector
from breeding_sim.simulate.settings import WheatProgramme
from breeding_sim.simulate.trait import Trait

GENOME = {"chromosomes": 3, "qtl_per_chromosome": 40, "markers_per_chromosome": 50}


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


BANK = random_bank(np.random.default_rng(0))


def at_random(seen=None):
    """A selector that adds each dataset to the list `seen`."""

    def values(dataset, rng):
        if seen is not None:
            seen.append(dataset)
        return rng.random(len(dataset.ids))

    return Selector(values, ())


def seasons(settings, population, streams, selectors=None):
    history = runner.history_for(settings, whole=False)
    return list(
        runner.seasons(settings, Founders.of(settings, population), streams, selectors or {}, history)
    )


def programme(**changes):
    content = {
        "founders": {"lines": 12},
        "bank_size": 5,
        "genome": GENOME,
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
    usual = programme().model_dump(include={"founders", "bank_size", "genome", "years"})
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


def run_scheme(scheme=LINES, *, selectors=None, statistics=None, keep_records=False, **changes):
    return run_programme(
        scheme_settings(scheme, **changes),
        BANK,
        np.random.default_rng(1),
        selectors=selectors or {},
        statistics=statistics or {},
        keep_records=keep_records,
    )
