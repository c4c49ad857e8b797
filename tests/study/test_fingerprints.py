"""An edit must rerun every stage that it can affect, and no other."""

import sys
import traceback
from importlib import import_module
from io import BytesIO
from pathlib import Path

import pytest
from study_runs import run_stages

from breeding_sim.bundle import BUNDLE
from breeding_sim.study.jobs.__main__ import runner_of
from breeding_sim.study.planning import fingerprints
from breeding_sim.study.planning.fingerprints import PACKAGE, Code, fingerprint
from breeding_sim.study.planning.planner import plan_study
from breeding_sim.study.planning.recipes import StudyRecipes
from breeding_sim.study.planning.user_sources import UserSources
from breeding_sim.study.sources.base import Exports
from breeding_sim.study.spec.study import Study
from breeding_sim.user_code import Reference

CASE = Path(__file__).parents[1] / "cases" / "base"
FILES = {
    "kind": "files",
    "genotypes": str(CASE / "genotypes.csv"),
    "phenotypes": str(CASE / "phenotypes.csv"),
    "traits": ["yield"],
    "folds": {"count": 2},
}
FOUNDERS = {"lines": 14, "base_pairs": 20_000_000, "sites": 200}
HYBRIDS = {
    "kind": "hybrids",
    "founders": FOUNDERS,
    "genome": {"chromosomes": 1, "qtl_per_chromosome": 50, "markers_per_chromosome": 100},
    "males": 4,
    "hybrids": 36,
    "trials": [{"name": "all", "records": 50}],
    "folds": {"columns": ["male"]},
}
WILD = {"kind": "wild", "founders": FOUNDERS, "chromosomes": 1, "individuals": 40, "markers": 30}
SIMULATIONS = {"founders", "programme", "hybrids", "wild"}
FITS = {"quadrature", "stan", "bayesr"}


@pytest.fixture(scope="module")
def codes():
    def recipes(source):
        methods = ["A-tree", {"name": "AD-tree", "engine": "stan-latent"}, "bayesr"]
        return StudyRecipes(Study(replicates=1, methods=methods, source=source))

    sources = {
        "programme": {},
        "selecting": {"selection": {"parents": "A-tree"}},
        "own founders": {"founders": {"genotypes": FILES["genotypes"], "map": FILES["phenotypes"]}},
        "hybrids": HYBRIDS,
        "wild": WILD,
        "files": FILES,
    }
    usual = recipes({})
    stages = {name: recipes(source).scenarios["base"].source for name, source in sources.items()}
    stages |= zip(("quadrature", "stan", "bayesr"), usual.scenarios["base"].fits, strict=True)
    stages |= {
        "founders": stages["programme"].bank,
        "summary": usual.summary(),
        "export": usual.export(Exports(trials=True)),
    }
    return {name: recipe.code() for name, recipe in stages.items()}


@pytest.fixture
def changed_by(codes, monkeypatch):
    """The stages whose own fingerprints follow an edit. A fit is also rerun with its source."""

    def changed(edited, edit):
        before = {stage: fingerprint(code) for stage, code in codes.items()}
        content, open_file = edit(edited.read_bytes()), Path.open
        assert content != edited.read_bytes()
        monkeypatch.setattr(
            Path,
            "open",
            lambda file, *args, **keys: (
                BytesIO(content) if file == edited else open_file(file, *args, **keys)
            ),
        )
        return {stage for stage, code in codes.items() if fingerprint(code) != before[stage]}

    return changed


@pytest.mark.parametrize(
    ("edited", "changes", "spares"),
    [
        ("simulate/founders.py", SIMULATIONS, FITS),
        ("simulate/meiosis.py", {"programme", "wild"}, {"founders", "files", *FITS}),
        ("simulate/hybrids.py", {"hybrids"}, {"founders", "programme", "wild", "files", *FITS}),
        ("simulate/export.py", {"export"}, {"own founders", *SIMULATIONS, *FITS}),
        ("simulate/founder_files.py", {"own founders"}, {"selecting", *SIMULATIONS, *FITS}),
        ("data/relationships.py", {"programme", "files"}, {"founders"}),
        ("data/readers/vcf.py", {"files", "own founders"}, {"selecting", *SIMULATIONS, *FITS}),
        ("data/readers/records.py", {"files"}, {"selecting", *SIMULATIONS, *FITS}),
        ("data/options.py", {"files", "own founders"}, {"selecting", *SIMULATIONS, *FITS}),
        ("evaluation/folds.py", {"files", "hybrids"}, {"founders", "programme"}),
        ("scoring/predictions.py", FITS, {"files", *SIMULATIONS}),
        ("scoring/metrics.py", FITS, {"files", "selecting", *SIMULATIONS}),
        ("model/methods.py", {"selecting", *FITS}, {"files", *SIMULATIONS}),
        ("engines/estimators.py", {"selecting", *FITS}, {"files", *SIMULATIONS}),
        ("engines/quadrature/engine.py", {"quadrature", "selecting"}, {"files", "bayesr", *SIMULATIONS}),
        ("engines/bayesr/kernels.py", {"bayesr"}, {"quadrature", "stan", "selecting"}),
        (BUNDLE / "models/prior_functions.stan", {"stan"}, {"quadrature", *SIMULATIONS}),
        ("report/templates/page.html", {"summary"}, SIMULATIONS | FITS),
        (BUNDLE / "analysis/hem2021/priors.py", {"summary"}, SIMULATIONS | FITS),
        ("seeds.py", SIMULATIONS | FITS, set()),
        ("study/launcher.py", set(), {"summary", "files", *SIMULATIONS, *FITS}),
        ("study/planning/planner.py", set(), {"summary", "files", *SIMULATIONS, *FITS}),
    ],
    ids=lambda value: "" if isinstance(value, set) else Path(value).name,
)
def test_what_an_edit_reruns(changed_by, edited, changes, spares):
    changed = changed_by(PACKAGE / edited, lambda text: text + b"\nedited = 1")
    assert changed >= changes
    assert not changed & spares


@pytest.mark.parametrize(
    ("edited", "old", "new"),
    [
        ("seeds.py", b"import json", b"# A remark.\n\nimport  json  # Another."),
        ("seeds.py", b'"""Random', b'"""Pseudo-random'),
        ("seeds.py", b'"""The generator', b'"""A generator'),
        ("simulate/population_settings.py", b'"""The length of a', b'"""The size of a'),
        (BUNDLE / "analysis/hem2021/priors.py", b'"""', b'"""Reworded. '),
        (BUNDLE / "models/marginal.stan", b"model {", b"// A remark.\nmodel /* Another. */ {"),
    ],
)
def test_a_comment_or_docstring_reruns_nothing(changed_by, edited, old, new):
    assert not changed_by(PACKAGE / edited, lambda text: text.replace(old, new, 1))


def modules_run_by(job):
    """But for imports, and the planning and checking of settings, whose outcome is in the recipe."""
    run, modules = runner_of(job.stage), set()

    def note(frame, event, _):
        module = frame.f_globals.get("__name__", "")
        if event == "call" and module.startswith("breeding_sim.") and module not in modules:
            callers = {caller.f_code.co_name for caller, _ in traceback.walk_stack(frame)}
            if not callers & {"_find_and_load", "model_validate_json", "check_unchanged"}:
                modules.add(module)

    sys.setprofile(note)
    try:
        run(job.part, *job.folders)
    finally:
        sys.setprofile(None)
    return {module for module in modules if not module.startswith("breeding_sim.study.planning")}


@pytest.mark.parametrize(
    "source", [None, HYBRIDS, WILD, FILES], ids=["programme", "hybrids", "wild", "files"]
)
def test_all_the_code_that_a_job_runs_is_in_its_folders_key(tiny, tmp_path, monkeypatch, source):
    """So nothing that fingerprints skip, and nothing that is imported by its name, can change a result."""
    methods = ["phenotype", "A-REML", {"name": "bpcrr", "options": {"tolerance": 0.1}}]
    study = tiny(replicates=1, methods=methods, **({"source": source} if source else {}))
    run_stages(study, tmp_path, [])
    work = plan_study(study, tmp_path, cores=1)
    monkeypatch.chdir(tmp_path / "store")
    for job in work.plan.jobs[:-1]:
        codes = [work.recipes[folder].code() for folder in {*job.folders, Path(job.folder.parts[0])}]
        counted = set().union(*(code.reached() for code in codes))
        assert {"breeding_sim.files"} < modules_run_by(job) <= counted, job.stage


STUBS = {
    "__init__.pyi": """
from . import simulate as simulate
from .fit import Fit as Fit
from .load import load as load
""",
    "simulate/__init__.pyi": "from .verbs import cross as cross\nfrom .trials import Trial as Trial",
}


@pytest.fixture
def lazy_package(tmp_path, monkeypatch):
    """A stand-in for this package, with lazy exports."""
    modules = ["__init__", "fit", "load", "other", "simulate/__init__", "simulate/verbs", "simulate/trials"]
    package = tmp_path / "library" / "breeding_sim"
    (package / "simulate").mkdir(parents=True)
    for name, text in (STUBS | {f"{module}.py": "" for module in modules}).items():
        (package / name).write_text(text)
    monkeypatch.setattr(fingerprints, "PACKAGE", package)
    caches = [one for one in vars(fingerprints).values() if hasattr(one, "cache_clear")]
    for cached in caches:
        cached.cache_clear()
    yield package
    for cached in caches:
        cached.cache_clear()


@pytest.mark.parametrize(
    ("imports", "use", "reached"),
    [
        ("from breeding_sim import Fit", "Fit", "fit"),
        ("from breeding_sim import Fit as Result", "Result", "fit"),
        ("import breeding_sim as bs", f"bs.Fit.of_estimates(genetic={'1' * 300}).values", "fit"),
        ("import breeding_sim", "breeding_sim.load(1)", "load"),
        ("import breeding_sim.other", "breeding_sim.Fit", "fit other"),
        ("import breeding_sim as bs", "bs.simulate.cross()", "verbs"),
        ("from breeding_sim import simulate", "simulate.cross()", "verbs"),
        ("import breeding_sim.simulate as sim", "sim.Trial", "trials"),
        ("from breeding_sim.simulate import cross", "cross", "verbs"),
        ("from helper import bs", "bs.Fit", "fit"),
        ("import helper", "helper.bs.load", "load"),
        # Whatever it does with the package cannot be seen.
        ("from helper import bs as other", "other.Fit", "fit load verbs trials"),
        ("import breeding_sim as bs", "getattr(bs, 'Fit')", "fit load verbs trials"),
        ("from breeding_sim import *", "Fit", "fit load verbs trials"),
    ],
)
def test_a_users_code_reaches_the_modules_behind_lazy_names(lazy_package, tmp_path, imports, use, reached):
    (tmp_path / "helper.py").write_text("import breeding_sim as bs")
    (tmp_path / "my.py").write_text(f"{imports}\ndef part():\n    return {use}")
    code, changed = Code(own=(Reference(source="my.py", name="part", folder=tmp_path),)), set()
    for module in lazy_package.rglob("[a-z]*.py"):
        before = fingerprint(code)
        module.write_text("edited = 1")
        changed |= {module.stem} if fingerprint(code) != before else set()
    assert changed == set(reached.split())


@pytest.mark.parametrize("stub", sorted(PACKAGE.rglob("__init__.pyi")), ids=lambda stub: stub.parent.name)
def test_every_exported_name_reaches_the_module_that_defines_it(stub, tmp_path):
    package = import_module(".".join(stub.parent.relative_to(PACKAGE.parent).parts))
    exports = {name: getattr(package, name) for name in package.__all__}
    for name, home in {name: one.__module__ for name, one in exports.items() if callable(one)}.items():
        for text in (
            f"from {package.__name__} import {name} as it",
            f"import {package.__name__} as p\nit = p.{name}",
        ):
            (tmp_path / "my.py").write_text(text)
            used = UserSources([Reference(source="my.py", name="it", folder=tmp_path)]).package_names
            assert home in Code(tuple(used)).reached(), text
