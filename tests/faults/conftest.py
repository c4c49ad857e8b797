import os
import subprocess
from contextlib import ExitStack

import pytest
from live_runs import finish, start_run
from study_runs import TINY

from breeding_sim.yaml_files import as_yaml, read_mapping

PARTS = """
import numpy as np
from breeding_sim.model.fit import Fit

class Noisy:
    def fit(self, data, *, rng):
        return Fit.of_estimates(genetic=rng.normal(data.records.response))

def error(fit, truth, data):
    return np.mean(np.abs(fit.values["genetic"].mean - truth.values["genetic"]))
"""


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "mine.py").write_text(PARTS)
    changes = {"methods": ["phenotype", "A-tree-expert", "mine.py:Noisy"], "metrics": ["mine.py:error"]}
    (folder / "study.yaml").write_text(as_yaml(read_mapping(TINY) | changes | {"replicates": 12}))
    return folder / "study.yaml"


@pytest.fixture(scope="session")
def clean(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("clean")
    finish(start_run(study, out, "--cores", "1"))
    return out


@pytest.fixture
def mount():
    assert "PRIVATE_MOUNTS" in os.environ, "These tests mount disks. Run them with `make test-faults`."
    with ExitStack() as mounts:

        def mount(*options, at):
            at.mkdir(exist_ok=True)
            subprocess.run(["mount", *options, at], check=True)
            mounts.callback(subprocess.run, ["umount", at], check=True)
            return at

        yield mount
