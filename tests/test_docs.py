"""The manual's links lead somewhere, and its examples work.

On every page, `breeding-sim` lines are parsed, YAML is validated, and Python's imports are made. The pages
of `RUN` are also carried out from top to bottom, in one folder and one namespace, except for whole studies.
"""

import ast
import re
import shutil
from pathlib import Path

import joblib
import pytest
import typer
from command_line import run_command
from examples import blocks, commands, write_example_files

from breeding_sim.cli.app import app
from breeding_sim.evaluation.method_choice import choose_methods
from breeding_sim.model.methods import catalogue
from breeding_sim.study.spec.study import Study
from breeding_sim.study.study_files import load_study
from breeding_sim.yaml_files import as_yaml, read_mapping

ROOT = Path(__file__).parent.parent
RELEASED = ROOT / "tests/released"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN = {
    "bayesr.md",
    "chromosomes.md",
    "cross-validation.md",
    "input-files.md",
    "large-populations.md",
    "methods.md",
    "own-data.md",
    "own-parts.md",
    "pedigrees.md",
    "python.md",
    "schemes.md",
    "simulator.md",
    "trials.md",
}
QUICK_COMMANDS = {"fit", "cv", "predict"}
COMMANDS = typer.main.get_command(app).commands


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    write_example_files(folder)
    return folder


@pytest.fixture
def in_example_folder(example_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_files, tmp_path / "work"))
    # Starting workers for --cores would cost more than the fits.
    with joblib.parallel_config(backend="sequential"):
        yield


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def check_command(arguments, run):
    name, *options = arguments
    if "--help" in arguments or name == "init" or (run and name in QUICK_COMMANDS):
        ending = run_command(*arguments)
        assert ending.succeeded, ending.messages
        return
    given = COMMANDS[name].make_context(name, options).params
    if name in ("fit", "cv"):
        choose_methods(given.get("methods") or filter(None, [given.get("method")]), engine=given["engine"])
    # A page may speak of a YAML file that it does not make.
    if (study := given.get("study")) and (Path(study).exists() or not Path(study).suffix):
        load_study(study, replicates=given.get("replicates"))


def check_yaml(text):
    """A variance tree, or a study or some of its keys. Other YAML need only be well formed."""
    file = Path("example.yaml")
    file.write_text(text, encoding="utf-8")
    content = read_mapping(file)
    if "root" in content:
        choose_methods(tree=file)
    elif content.keys() & Study.model_fields.keys():
        file.write_text(as_yaml({"replicates": 1, "methods": ["A-REML"]} | content), encoding="utf-8")
        load_study(file)


def check_python(text, names, run):
    """A block that starts with a comment such as `# mine.py` is also saved as that file."""
    if file := re.match(r"# (\w+\.py)\b", text):
        Path(file[1]).write_text(text, encoding="utf-8")
    code = ast.parse(text)
    if not run:
        code.body = [line for line in code.body if isinstance(line, ast.Import | ast.ImportFrom)]
    exec(compile(code, "the example", "exec"), names)


def check_examples(text, run):
    names = {"__name__": "example"}
    # YAML comes last, since it may name a file that the page shows further down.
    for language, content in sorted(blocks(text), key=lambda block: block[0] == "yaml"):
        if language == "python":
            check_python(content, names, run)
        elif language == "yaml":
            check_yaml(content)
        else:
            for arguments in commands(content):
                check_command(arguments, run)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, in_example_folder):
    check_examples(page.read_text(encoding="utf-8"), run=page.name in RUN)


@pytest.mark.parametrize("page", sorted(RELEASED.glob("*/manual/*.md")), ids=lambda page: page.name)
def test_the_examples_of_released_manuals(page, in_example_folder):
    check_examples(page.read_text(encoding="utf-8"), run=False)


@pytest.mark.parametrize("file", sorted(RELEASED.glob("*/config/*.yaml")), ids=lambda file: file.name)
def test_the_studies_of_releases(file):
    assert load_study(file).methods


@pytest.mark.parametrize(
    ("example", "run", "complaint"),
    [
        ("sh\nbreeding-sim run quick \\\n  --replicas 2", False, "--replicas"),
        ("sh\nbreeding-sim run quack", False, "neither a file nor a bundled study"),
        ('sh\nx="--phenotypes p --trait t"\nbreeding-sim cv $x --method A-RML --out o', False, "A-RML"),
        ("sh\nbreeding-sim predict absent --genotypes geno.bed --out o", True, "There is no absent"),
        ("yaml\nmethods: [{name: A-tree, engin: stan}]", False, "engin"),
        ("yaml\nroot: {split: pc9}", False, "pc0, pcm, beta or dirichlet"),
        ("python\nfrom breeding_sim.errors import Absent", False, "Absent"),
        ("python\nabsent()", True, "absent"),
    ],
)
def test_a_wrong_example_is_caught(example, run, complaint, in_example_folder):
    with pytest.raises(Exception, match=complaint):
        check_examples(f"```{example}\n```", run)


@pytest.mark.parametrize("name", sorted(QUICK_COMMANDS))
def test_the_example_in_the_help(name):
    [arguments] = commands(COMMANDS[name].help)
    assert arguments[0] == name
    check_command(arguments, run=False)


@pytest.mark.parametrize("name", ["fit", "cv"])
def test_the_help_names_every_method(name):
    named = set(re.findall(r"[\w-]+", run_command(name, "--help").printed))
    assert [method for method in catalogue() if not named & {method, re.sub("^ADX?-", "A-", method)}] == []
