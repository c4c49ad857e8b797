import shutil

import pytest

from breeding_sim.errors import InputError
from breeding_sim.files import atomic_path, write_text
from breeding_sim.publishing import is_intact, publishing


def publish(out, files, name="results"):
    with publishing(out, name) as staging:
        for path, text in files.items():
            write_text(staging / path, text)


def visible(out):
    return {path.relative_to(out).as_posix(): path.read_text() for path in out.rglob("*.csv")}


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    write_text(tmp_path / "a.csv", "old")
    with pytest.raises(RuntimeError), atomic_path(tmp_path / "a.csv") as partial:
        partial.write_text("ha")
        raise RuntimeError
    assert visible(tmp_path) == {"a.csv": "old"}


def test_new_results_replace_the_old_and_nothing_else(tmp_path):
    publish(tmp_path, {"a.csv": "1", "tables/stale.csv": "1"})
    publish(tmp_path, {"other.csv": "1"}, name="other")
    (tmp_path / "tables/mine.csv").write_text("mine")
    publish(tmp_path, {"a.csv": "2"})
    assert visible(tmp_path) == {"a.csv": "2", "other.csv": "1", "tables/mine.csv": "mine"}
    assert is_intact(tmp_path, "results")
    (tmp_path / "a.csv").unlink()
    assert not is_intact(tmp_path, "results")


@pytest.mark.parametrize("mine", ["replaced.csv", "dropped.csv", "added.csv"])
def test_a_file_that_the_user_wrote_or_edited_stops_the_publication(tmp_path, mine):
    publish(tmp_path, {"replaced.csv": "1", "dropped.csv": "1"})
    (tmp_path / mine).write_text("mine")
    before = visible(tmp_path)
    with pytest.raises(InputError, match=mine):
        publish(tmp_path, {"replaced.csv": "2", "added.csv": "2"})
    assert visible(tmp_path) == before


@pytest.mark.parametrize("manifest", ['{"format": 1, "fi', '{"format": 2, "files": {}}'])
def test_an_unreadable_manifest_stops_the_publication(tmp_path, manifest):
    publish(tmp_path, {"a.csv": "1"})
    (tmp_path / ".breeding-sim/results.json").write_text(manifest)
    with pytest.raises(InputError, match="damaged, or from a later version"):
        publish(tmp_path, {"a.csv": "2"})
    assert visible(tmp_path) == {"a.csv": "1"}


def test_a_publication_cut_short_does_not_block_the_next(tmp_path, monkeypatch):
    def move_then_die(source, target):
        source.replace(target)
        raise KeyboardInterrupt

    publish(tmp_path, {"a.csv": "1", "b.csv": "1"})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "move", move_then_die)
        publish(tmp_path, {"a.csv": "2", "b.csv": "2"})
    assert visible(tmp_path) == {"a.csv": "2", "b.csv": "1"}
    publish(tmp_path, {"a.csv": "3", "b.csv": "3"})
    assert visible(tmp_path) == {"a.csv": "3", "b.csv": "3"}
