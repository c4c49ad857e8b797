"""What a job spares itself: hashing large files again, and probing the disk for every failed fit."""

import errno
import hashlib
import os

import pytest
from study_runs import run_jobs

from breeding_sim.study.jobs import disk_space
from breeding_sim.study.planning import checksums

FAILING = "class Failing:\n    def fit(self, data, *, rng):\n        raise RuntimeError('no')\n"


@pytest.fixture
def study(tiny):
    study = tiny(batch_size=1, methods=["phenotype"])
    (study.folder / "mine.py").write_text(FAILING)
    (study.folder / "large.bin").write_bytes(bytes(2_000_000))
    method = {"estimator": f"{study.folder}/mine.py:Failing", "files": [f"{study.folder}/large.bin"]}
    return tiny(batch_size=1, methods=[method])


def test_only_planning_reads_a_large_file(study, shared_out, monkeypatch):
    read, checksum, load = [], checksums.checksum, checksums.load_checksums

    def as_a_new_process(store):
        checksums._known.clear()
        load(store)

    monkeypatch.setattr(checksums, "checksum", lambda file: read.append(file.name) or checksum(file))
    monkeypatch.setattr("breeding_sim.study.planning.recipes.load_checksums", as_a_new_process)
    run_jobs(study, shared_out)
    assert read == ["large.bin"]


def test_an_edit_shows_though_it_keeps_the_size_and_the_modification_time(tmp_path, monkeypatch):
    monkeypatch.setattr(checksums, "_TICK_SECONDS", 0.05)
    file = tmp_path / "large.bin"
    for content in (b"0" * 2_000_000, b"1" * 2_000_000):
        file.write_bytes(content)
        os.utime(file, (1, 1))
        assert checksums.checksum_of(file) == hashlib.sha256(content).hexdigest()


def test_a_job_probes_once_for_all_its_failed_fits_and_stores_none_over_quota(study, tmp_path, monkeypatch):
    monkeypatch.setattr(checksums, "_TICK_SECONDS", 0)
    monkeypatch.setattr(disk_space, "is_full", lambda _: True)
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        run_jobs(study, tmp_path)
    assert not list(tmp_path.glob("store/*/fits/*/*.parquet"))

    probed = []
    monkeypatch.setattr(disk_space, "is_full", probed.append)
    scores = run_jobs(study, tmp_path)
    assert scores.query("metric == 'stable'")["status"].tolist() == ["failed"] * 4
    assert probed.count(".") == 2  # jobs
