"""The study `wheat`, made ready to be timed."""

import numpy as np
from machine import cpu_seconds

from breeding_sim.engines.estimators import prepare
from breeding_sim.simulate.founders import Chromosome, simulate_chromosome
from breeding_sim.simulate.wheat import run_programme, warm_up
from breeding_sim.study.study_files import load_study


class Wheat:
    def __init__(self) -> None:
        self.study, self.rng = load_study("wheat"), np.random.default_rng(1)
        warm_up()
        prepare(self.study.methods)
        chromosomes: list[Chromosome] = []
        founders = self.study.source.founders
        self.chromosome_seconds = cpu_seconds(
            lambda: chromosomes.append(simulate_chromosome(founders, self.rng)), 3
        )
        # Chromosomes that repeat still segregate independently, and have their own loci.
        self.bank = 7 * chromosomes
        self.trials = run_programme(self.study.source, self.bank, self.rng).trials
