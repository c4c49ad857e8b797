import os
import shutil

import pytest
from live_runs import finish, start_run
from study_runs import TINY, assert_same_scores, repeatable

from breeding_sim.study.score_files import load_scores
from breeding_sim.yaml_files import as_yaml, read_mapping


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Six of its jobs wait at the gate."""
    assert "PRIVATE_CLUSTER" in os.environ, "These tests cancel jobs. Run them with `make test-slurm`."
    file = tmp_path_factory.mktemp("study") / "my study.yaml"
    shutil.copy(TINY.with_name("gated.py"), file.parent)
    changes = {
        "replicates": 3,
        "batch_size": 1,
        "methods": ["A-tree-expert", "gated.py:Gated"],
        "scenarios": {"source.stages.crosses": [8, 10]},
    }
    file.write_text(as_yaml(read_mapping(TINY) | changes))
    return file


@pytest.fixture(scope="session")
def local(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("local")
    finish(start_run(study, out, "--cores", "1", GATE=out))
    return out


@pytest.fixture
def ungated(local, gate):
    """The local run's folder, without the fits that wait at the gate."""
    out = shutil.copytree(local, gate / "out")
    for fits in out.glob("store/*/fits/Gated-*"):
        shutil.rmtree(fits)
    return out


@pytest.fixture
def gate(tmp_path):
    (tmp_path / "closed").touch()
    yield tmp_path
    (tmp_path / "closed").unlink(missing_ok=True)


@pytest.fixture
def waiting(gate):
    """The ids of the jobs that have come to the gate."""
    return lambda: {file.name.removeprefix("waiting-") for file in gate.glob("waiting-*")}


@pytest.fixture
def assert_local_scores(local):
    def check(out):
        scores = repeatable(load_scores(out))
        assert set(scores["status"]) == {"ok"}
        assert len(scores.groupby(["scenario", "method", "replicate"])) == 12
        assert_same_scores(load_scores(out), load_scores(local))

    return check
