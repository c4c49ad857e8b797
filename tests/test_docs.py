"""The manual's links lead somewhere, and its examples work.

Each page is carried out from top to bottom, in one folder and one namespace. Whole studies would take too
long: their YAML and commands are validated, and the Python that runs them is checked only for its names.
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
from breeding_sim.study.spec.scenarios import scenarios_of
from breeding_sim.study.spec.study import Study
from breeding_sim.study.study_files import bundled_studies, load_study
from breeding_sim.yaml_files import as_yaml, read_mapping

ROOT = Path(__file__).parent.parent
RELEASED = ROOT / "tests/released"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
WITH_EXAMPLES = [page for page in PAGES if blocks(page.read_text(encoding="utf-8"))]
# These run whole studies, read third-party data, or show signatures. test_tutorial.py runs the tutorial.
NOT_RUN = {
    ROOT / "docs/studies.md",
    ROOT / "docs/tutorial.md",
    ROOT / "docs/reference/python.md",
    *ROOT.glob("docs/results/**/*.md"),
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


def name_of(page):
    return str(page.relative_to(ROOT))


def links(page):
    """The file and the anchor of each link within the repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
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
        scenarios_of(load_study(study, replicates=given.get("replicates")))


def check_yaml(text):
    """A variance tree, or a study or some of its keys. Other YAML need only be well formed."""
    file = Path("example.yaml")
    file.write_text(text, encoding="utf-8")
    content = read_mapping(file)
    if "root" in content:
        choose_methods(tree=file)
    elif content.keys() & Study.model_fields.keys():
        file.write_text(as_yaml({"replicates": 1, "methods": ["A-REML"]} | content), encoding="utf-8")
        scenarios_of(load_study(file))


def check_python(text, names, run):
    code = ast.parse(text)
    if not run:
        imports = [line for line in code.body if isinstance(line, ast.Import | ast.ImportFrom)]
        code.body = imports + ast.parse("\n".join(re.findall(r"\bbs\.\w+", text))).body
    exec(compile(code, "the example", "exec"), names)


def check_examples(text, run):
    """A block that starts with a comment such as `# mine.py` is also saved as that file."""
    for _, content in blocks(text):
        if file := re.match(r"# (\w+\.(py|yaml))\b", content):
            Path(file[1]).write_text(content, encoding="utf-8")
    names = {"__name__": "example"}
    # YAML comes last, since it may name a file that a command further down writes.
    for language, content in sorted(blocks(text), key=lambda block: block[0] == "yaml"):
        if language == "python":
            check_python(content, names, run)
        elif language == "yaml":
            check_yaml(content)
        else:
            for arguments in commands(content):
                check_command(arguments, run)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{name_of(target)}#{anchor}"


def test_the_readme_leads_to_every_page():
    listed = {target for target, _ in links(ROOT / "README.md")}
    assert [name_of(page) for page in PAGES[1:] if not listed & {page, page.parent}] == []


def test_the_manual_lists_every_bundled_study():
    page = (ROOT / "docs/studies.md").read_text(encoding="utf-8")
    table = page.partition("## Bundled studies")[2].partition("\n## ")[0]
    assert [name for name in bundled_studies() if f"`{name}`" not in table] == []


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=name_of)
def test_examples(page, in_example_folder):
    check_examples(page.read_text(encoding="utf-8"), run=page not in NOT_RUN)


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
        ("yaml\nscenarios: {source.trait.heritibility: [0.1, 0.2]}", False, "heritibility"),
        ("yaml\n# a.yaml\nreplicates: 0\n```\n```sh\nbreeding-sim run a.yaml", False, "a.yaml"),
        ("yaml\nroot: {split: pc9}", False, "pc0, pcm, beta or dirichlet"),
        ("python\nfrom breeding_sim.errors import Absent", False, "Absent"),
        ("python\nimport breeding_sim as bs\nbs.run_studies()", False, "run_studies"),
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
