from dataclasses import replace

import numpy as np
from simulate import small

from breeding_sim.data.readers.genotypes import read_genotypes
from breeding_sim.simulate.export import write_trial
from breeding_sim.simulate.wheat import run_programme


def test_positions_above_two_billion_are_written_whole(tmp_path):
    rng = np.random.default_rng(0)
    trial = run_programme(small.programme(), small.random_bank(rng), rng).trials[0]
    far = replace(trial.markers, base_pairs=trial.markers.base_pairs + 2**32)
    write_trial(replace(trial, markers=far), tmp_path)
    positions = read_genotypes(tmp_path / "genotypes.bed").markers["position"]
    assert positions.tolist() == [f"{a}:{b}" for a, b in zip(far.chromosomes, far.base_pairs, strict=True)]
