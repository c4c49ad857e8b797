"""Full disks, damaged files and read-only installs, on real mounts."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from live_runs import finish, processes_in, start_run
from study_runs import assert_same_scores

from breeding_sim.bundle import BUNDLE
from breeding_sim.study.planning.planner import plan_study
from breeding_sim.study.score_files import load_scores
from breeding_sim.study.study_files import bundled_studies, load_study
from breeding_sim.yaml_files import as_yaml, read_mapping

pytestmark = pytest.mark.faults


def test_a_disk_that_fills_at_every_stage(study, clean, mount, tmp_path):
    disk = mount("-t", "tmpfs", "-o", "size=4k", "tmpfs", at=tmp_path / "disk")
    out, kilobytes, stages = disk / "out", 4, set()
    while True:
        launcher = start_run(study, out, "--cores", "1")
        _, messages = launcher.communicate(timeout=600)
        if launcher.returncode == 0:
            break
        assert "is full" in messages
        assert "Traceback" not in messages
        assert not processes_in(out)
        left = plan_study(load_study(study), out, cores=1).plan.jobs
        stages.add(stage := left[0].stage if left else "end")
        print(f"Full at {kilobytes} kB, in {stage}")
        kilobytes += min(2 * kilobytes, 45)
        subprocess.run(
            ["mount", "--options-mode=ignore", "-o", f"remount,size={kilobytes}k", disk], check=True
        )
    assert stages >= {"founders", "simulate", "fit", "summarise"}
    assert_same_scores(load_scores(out), load_scores(clean))


WRITER = """
import subprocess, tempfile
from breeding_sim.model.fit import Fit

class Writer:
    def fit(self, data, *, rng):
        with tempfile.TemporaryFile() as file:
            subprocess.run(["head", "-c1M", "/dev/zero"], stdout=file, stderr=file, check=True)
        return Fit.of_estimates(genetic=data.records.response)
"""


@pytest.mark.parametrize("role", ["method", "selector", "whole fit"])
def test_an_external_program_is_not_blamed_for_a_full_disk(role, study, mount, tmp_path):
    (tmp_path / "mine.py").write_text(WRITER)
    settings = read_mapping(study) | {"methods": ["phenotype"], "metrics": [], "replicates": 1}
    wild = read_mapping(bundled_studies()["wild"])["source"] | {
        "individuals": 90,
        "markers": 150,
        "chromosomes": 1,
        "founders": {"lines": 60, "base_pairs": 10**7, "sites": 500},
    }
    changes = {
        "method": {"methods": ["mine.py:Writer"]},
        "selector": {"source": settings["source"] | {"selection": {"elite": "mine.py:Writer"}}},
        "whole fit": {"source": wild, "methods": ["A-REML"], "whole_methods": ["mine.py:Writer"]},
    }
    own, out = tmp_path / "study.yaml", tmp_path / "out"
    own.write_text(as_yaml(settings | changes[role]))
    small = mount("-t", "tmpfs", "-o", "size=512k", "tmpfs", at=tmp_path / "small")
    assert "is full" in start_run(own, out, TMPDIR=small).communicate(timeout=600)[1]
    finish(start_run(own, out))
    assert set(load_scores(out)["status"]) == {"ok"}
    assert "CalledProcessError" not in (out / "report.html").read_text()


def test_files_that_were_cut_short_are_made_again(study, clean, tmp_path):
    out = shutil.copytree(clean, tmp_path / "out")
    for pattern in (
        "founders-*/1.npz",
        "*/trials/*",
        "*/fits/A-tree-*/*.parquet",
        "*/fits/Noisy-*/estimates/*",
    ):
        file = next((out / "store").glob(pattern))
        os.truncate(file, file.stat().st_size // 2)
    finish(start_run(study, out, "--cores", "1"))
    assert_same_scores(load_scores(out), load_scores(clean))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A wheel of this checkout, in an environment that borrows our dependencies."""
    folder = tmp_path_factory.mktemp("install") / "my tools"
    venv.create(folder, symlinks=True)
    (next(folder.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    subprocess.run([*pip, "install", "--quiet", "--no-deps", "--ignore-installed", BUNDLE], check=True)
    return folder


@pytest.mark.parametrize("home_access", ["rw", "ro"])
def test_a_read_only_install_compiles_once(home_access, installed, study, clean, mount, tmp_path):
    mount("--bind", "-o", "ro", installed, at=installed)
    home = mount("-t", "tmpfs", "-o", home_access, "tmpfs", at=tmp_path / "my home")
    # The rest of the environment stays, because it may choose BLAS's kernels, and so the last digits.
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("XDG_", "NUMBA_", "MPL", "PYTHONPATH"))
    }
    env |= {"HOME": home, "NUMBA_DEBUG_CACHE": "1"}
    command = [installed / "bin" / "breeding-sim", "run", study, "--out", "my results", "--cores", "1"]
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    out = tmp_path / "my results"
    assert_same_scores(load_scores(out), load_scores(clean))

    logs = "".join(log.read_text() for log in out.glob("store/logs/*/**/*.log"))
    assert f"data loaded from '{home if home_access == 'rw' else out}" in logs
    assert "data saved" not in logs
    assert "Matplotlib" not in logs + result.stderr
