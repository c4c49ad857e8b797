"""The simulator's objects show one line, and a table in a notebook."""

import numpy as np

from breeding_sim.simulate import cross, phenotype, run_programme, simulate_chromosome
from breeding_sim.simulate.population_settings import FounderSettings
from breeding_sim.study.study_files import load_study

FOUNDERS = {"lines": 12, "base_pairs": 20_000_000, "sites": 200}


def test_each_object_says_what_it_is_in_a_line():
    seen = []

    def scheme(founders, rng):
        seen.append(phenotype(cross(founders, crosses=4, progeny=5, rng=rng), residual_variance=1, rng=rng))
        yield {"f1": seen[0]}

    genome = {"chromosomes": 2, "qtl_per_chromosome": 50, "markers_per_chromosome": 100}
    settings = {"founders": FOUNDERS, "genome": genome, "years": 1, "trials": {"stage": "f1", "years": [1]}}
    run, [f1] = run_programme(settings, scheme=scheme), seen
    markers = run.trials[0].markers.dosages.shape[1]
    for shown, text, heading in [
        (run, "ProgrammeRun: 1 year, 1 trial", "f1_mean_g"),
        (run.trials[0], f"Trial: year1, 20 lines, {markers} markers", "additive"),
        (f1, "Population: 20 individuals, phenotyped; 2 chromosomes, 100 QTL, 200 markers", "phenotype"),
        (f1.genome, "Genome: 2 chromosomes, 100 QTL, 200 markers", "morgans"),
        (f1.trait, "Trait: 100 QTL, 50 epistatic pairs", "dominance"),
        (
            simulate_chromosome(FounderSettings(**FOUNDERS), np.random.default_rng(1)),
            "Chromosome: 12 founders, 200 sites",
            "position",
        ),
        (
            load_study("own"),
            "Study: My estimator against the others, 4 methods, 10 replicates of kind programme",
            "engine",
        ),
    ]:
        assert repr(shown) == str(shown) == f"<{text}>"
        assert f"<th>{heading}</th>" in shown._repr_html_()
