import pytest
from study_runs import TINY

from breeding_sim.study.study_files import load_study
from breeding_sim.yaml_files import as_yaml, read_mapping


@pytest.fixture(scope="session")
def write_study(tmp_path_factory):
    """Write the tiny study with some keys changed, and return the file."""

    def write(**changes):
        file = tmp_path_factory.mktemp("study") / "my study.yaml"
        file.write_text(as_yaml(read_mapping(TINY) | changes))
        return file

    return write


@pytest.fixture(scope="session")
def tiny(write_study):
    return lambda **changes: load_study(write_study(**changes))


@pytest.fixture(scope="module")
def shared_out(tmp_path_factory):
    """For tests that differ only in their methods, and so can share the simulated trials."""
    return tmp_path_factory.mktemp("out")
