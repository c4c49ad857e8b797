import re

import pytest
from command_line import run_command


@pytest.fixture(autouse=True)
def in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def test_a_dry_run_says_what_would_run_and_writes_nothing(tmp_path):
    ending = run_command("run", "wheat", "--replicates", "12", "--cores", "2", "--dry-run")
    assert ending.succeeded, ending.messages
    assert "Founder chromosomes: 2 jobs (" in ending.printed
    assert "Simulations: 2 jobs (" in ending.printed
    assert re.search(r"In all: about [\d.]+ CPU-hours, [\d.]+ MB of disk", ending.printed)
    assert "guesses" not in ending.printed
    assert "  source: 12 replicates\n" in ending.printed
    methods = re.search(r"  12 replicates each: (.*)\nScores", ending.printed, re.DOTALL)[1].split(",")
    assert len(methods) == 17 and "ADX-tree-expert" in map(str.strip, methods)
    assert not list(tmp_path.iterdir())


def test_init_writes_a_commented_study_and_never_replaces_a_file(tmp_path):
    assert run_command("init", "quick", "mine.yaml").succeeded
    assert (tmp_path / "mine.yaml").read_text().startswith("# ")
    assert run_command("run", "mine.yaml", "--dry-run").succeeded

    (tmp_path / "mine.yaml").write_text("edited")
    assert "already exists" in run_command("init", "wheat", "mine.yaml").messages
    assert (tmp_path / "mine.yaml").read_text() == "edited"


def test_init_writes_the_code_that_a_study_names_or_nothing_at_all(tmp_path):
    assert run_command("init", "examples", "a/mine.yaml").succeeded
    assert {file.name for file in (tmp_path / "a").rglob("*.*")} == {
        "mine.yaml",
        "forest.py",
        "rrblup.py",
        "rrblup.R",
    }

    (tmp_path / "my_parts.py").write_text("mine")
    assert "my_parts.py already exists" in run_command("init", "own", "mine.yaml").messages
    assert (tmp_path / "my_parts.py").read_text() == "mine"
    assert not (tmp_path / "mine.yaml").exists()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run", "quik"], "neither a file nor a bundled study (clonal, default-prior"),
        (["simulate", "absent.yaml"], "neither a file nor a bundled study"),
        (["run", "quick", "--profile", "absent"], "nor a bundled one (local"),
        (["run", "quick", "--profile", "absent", "--dry-run"], "nor a bundled one (local"),
        (["run", "quick", "--out", "file"], "is a file"),
        (["run", "quick", "--out", "file/below"], "Not a directory"),
    ],
)
def test_a_mistake_ends_in_a_message_and_writes_nothing(tmp_path, arguments, said):
    (tmp_path / "file").write_text("mine")
    ending = run_command(*arguments)
    assert not ending.succeeded and ending.messages.startswith("Error: ")
    assert said in ending.messages
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
