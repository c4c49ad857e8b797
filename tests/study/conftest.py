from pathlib import Path

import pytest
import yaml

from breeding_sim.study.study_files import load_study

TINY = Path(__file__).with_name("tiny.yaml")


@pytest.fixture(scope="session")
def write_study(tmp_path_factory):
    """Write the tiny study with some keys changed, and return the file."""

    def write(**changes):
        file = tmp_path_factory.mktemp("study") / "my study.yaml"
        file.write_text(yaml.safe_dump(yaml.safe_load(TINY.read_text()) | changes))
        return file

    return write


@pytest.fixture(scope="session")
def tiny(write_study):
    return lambda **changes: load_study(write_study(**changes))
