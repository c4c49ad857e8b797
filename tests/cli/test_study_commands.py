import re
import subprocess
import sys

import pytest

from breeding_sim.cli.app import main


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run the command line in an empty folder, and return what it exits with and what it prints."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["breeding-sim", *arguments])
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # typer replaces it
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, capsys.readouterr().out

    return run


def test_help_needs_no_numerical_library():
    program = "import sys, breeding_sim.cli.app; print({'numpy', 'pydantic', 'snakemake'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_dry_run_says_what_would_run_and_writes_nothing(command, tmp_path):
    code, printed = command("run", "wheat", "--replicates", "12", "--cores", "2", "--dry-run")
    assert code == 0
    assert "Founder chromosomes: 2 jobs (" in printed
    assert "Simulations: 2 jobs (" in printed
    assert re.search(r"In all: about [\d.]+ CPU-hours, [\d.]+ MB of disk", printed)
    assert "guesses" not in printed
    assert "  ADX-tree-expert: 12 replicates\n" in printed
    assert not list(tmp_path.iterdir())


def test_init_writes_a_commented_study_and_never_replaces_a_file(command, tmp_path):
    assert command("init", "quick", "mine.yaml")[0] == 0
    assert (tmp_path / "mine.yaml").read_text().startswith("# ")
    assert command("run", "mine.yaml", "--dry-run")[0] == 0

    (tmp_path / "mine.yaml").write_text("edited")
    assert "already exists" in command("init", "wheat", "mine.yaml")[0]
    assert (tmp_path / "mine.yaml").read_text() == "edited"


def test_init_writes_the_code_that_a_study_names_or_nothing_at_all(command, tmp_path):
    assert command("init", "examples", "a/mine.yaml")[0] == 0
    assert {file.name for file in (tmp_path / "a").rglob("*.*")} == {
        "mine.yaml",
        "forest.py",
        "rrblup.py",
        "rrblup.R",
    }

    (tmp_path / "my_parts.py").write_text("mine")
    assert "my_parts.py already exists" in command("init", "own", "mine.yaml")[0]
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
def test_a_mistake_ends_in_a_message_and_writes_nothing(command, tmp_path, arguments, said):
    (tmp_path / "file").write_text("mine")
    message, _ = command(*arguments)
    assert message.startswith("Error: ")
    assert said in message
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
