"""A user's estimators, metrics, trees and programmes, named in the YAML file."""

import shutil
import subprocess
import sys
from textwrap import dedent

import numpy as np
import pandas as pd
import psutil
import pytest
from examples import blocks
from study_runs import repeatable, run_jobs, work_left

from breeding_sim.bundle import BUNDLE
from breeding_sim.errors import InputError
from breeding_sim.study.planning.recipes import StudyRecipes
from breeding_sim.study.study_files import load_study
from breeding_sim.yaml_files import as_yaml, read_mapping

PARTS = """
import numpy as np
from breeding_sim.model.fit import Fit
from shrinking import shrink

SCALE = 1.0

def centred(values):
    return SCALE * (values - values.mean())

class Shrunk:
    def __init__(self, weight=0.5):
        self.weight = weight

    def fit(self, data, *, rng):
        return Fit.of_estimates(genetic=shrink(centred(data.records.response), self.weight) + 100)

class Guess:
    def fit(self, data, *, rng):
        return Fit.of_estimates(genetic=np.random.normal(size=len(data.ids)))

def error(fit, truth, data, power=1):
    return np.mean(np.abs(fit.values["genetic"].mean - truth.values["genetic"]) ** power)
"""
ODD = """
import ctypes, os, signal, subprocess, sys, time
import numpy as np
from breeding_sim.model.distributions import NormalMixture
from breeding_sim.model.fit import Fit, Status

class OddInYearTwo:
    def fit(self, data, *, rng):
        values = data.records.response
        if data.ids[0].startswith("year2"):
            {oddity}
        return Fit.of_estimates(genetic=values)
"""


@pytest.fixture
def project(write_study, monkeypatch):
    """Write a study with these keys and files, and return its YAML file."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    modules = set(sys.modules)

    def write(files, **keys):
        study = write_study(**keys)
        for name, text in files.items():
            (study.parent / name).parent.mkdir(exist_ok=True)
            (study.parent / name).write_text(dedent(text))
        return study

    yield write
    for name in set(sys.modules) - modules:
        if name.partition(".")[0] in ("shrinking", "mine"):
            del sys.modules[name]


@pytest.fixture
def with_parts(project):
    files = {"my.py": PARTS, "shrinking.py": "def shrink(values, weight):\n    return weight * values\n"}
    methods = ["phenotype", {"estimator": "my.py:Shrunk", "options": {"weight": 1}}, "my.py:Guess"]
    return project(files, methods=methods, metrics=["my.py:error"])


def values_of(scores, method, metric):
    return scores.query("method == @method and metric == @metric")["value"].to_numpy()


def test_own_estimators_and_metrics_are_scored_like_the_built_in_ones(with_parts, tmp_path):
    scores = run_jobs(load_study(with_parts), tmp_path / "out")
    assert set(scores["status"]) == {"ok"}
    # Unshrunk, the estimator is phenotype selection plus a constant. The CRPS of a point is its error.
    expected = values_of(scores, "phenotype", "crps_genetic")
    assert len(expected) == 4
    np.testing.assert_allclose(values_of(scores, "Shrunk", "crps_genetic"), expected)
    np.testing.assert_allclose(values_of(scores, "Shrunk", "error"), expected, rtol=1e-6)
    np.testing.assert_equal(*(values_of(scores, name, "top_additive") for name in ("Shrunk", "phenotype")))

    # Even the one that uses NumPy's global generator.
    batched = load_study(with_parts).model_copy(update={"batch_size": 1})
    pd.testing.assert_frame_equal(repeatable(run_jobs(batched, tmp_path / "again")), repeatable(scores))
    assert len(set(values_of(scores, "Guess", "correlation_genetic"))) == 4


def test_an_edit_reruns_only_what_depends_on_it(with_parts, tmp_path):
    run_jobs(load_study(with_parts), out := tmp_path / "out")
    shrunk = [("fit", "Shrunk"), ("measure", "error")]
    for name, old, new, expected in [
        ("my.py", "SCALE = 1.0", "# A remark.\nSCALE = 1.0", []),
        ("my.py", "class Guess:", 'class Guess:\n    """Documented."""', []),
        ("my.py", "class Guess", "def unused():\n    pass\n\nclass Guess", []),
        ("my.py", "** power", "** (2 * power)", [("measure", "error")]),
        ("my.py", "values.mean())", "np.median(values))", shrunk),
        ("my.py", "np.random.normal", "rng.normal", [("fit", "Guess"), ("measure", "error")]),
        ("my.py", "SCALE = 1.0", "SCALE = 2.0", [("fit", "Guess"), *shrunk]),
        ("shrinking.py", "weight * values", "values", [("fit", "Guess"), *shrunk]),
        (with_parts.name, "weight: 1", "weight: 0.9", shrunk),
    ]:
        file = with_parts.with_name(name)
        original = file.read_text()
        assert old in original
        file.write_text(original.replace(old, new))
        assert work_left(load_study(with_parts), out) == expected, new
        file.write_text(original)

    moved = shutil.copytree(with_parts.parent, tmp_path / "elsewhere")
    assert work_left(load_study(moved / with_parts.name), out) == []


def test_code_that_is_named_in_a_string_and_listed_files_count_too(project, tiny):
    files = {
        "my.py": "def scheme(): return 'other.py:K'\ndef metric(): pass",
        "other.py": "K = 1",
        "a": "",
        "b": "",
    }
    source = tiny().source.model_dump(mode="json") | {"programme": "my.py:scheme", "programme_files": ["a"]}
    study = project(files, source=source, metrics=[{"function": "my.py:metric", "files": ["b"]}])

    def keys():
        recipes = StudyRecipes(load_study(study)).scenarios["base"]
        return recipes.source.stamp, recipes.metrics[0].stamp

    for name, changes in {"other.py": [True, False], "a": [True, False], "b": [False, True]}.items():
        before = keys()
        study.with_name(name).write_text("K = 2")
        assert [old != new for old, new in zip(before, keys(), strict=True)] == changes


def test_an_estimator_gets_its_options_as_written_and_is_made_alike_in_every_job(project, tmp_path):
    code = """
    import numpy as np
    from breeding_sim.model.fit import Fit

    class Noise:
        def __init__(self, steps):
            assert list(steps.items()) == [("b", 1), ("a", 1.0)]
            assert [type(step) for step in steps.values()] == [int, float]
            self.values = np.random.normal(size=30)

        def fit(self, data, *, rng):
            return Fit.of_estimates(genetic=self.values)
    """
    method = {"estimator": "my.py:Noise", "options": {"steps": {"b": 1, "a": 1.0}}}
    one, two = (
        repeatable(
            run_jobs(
                load_study(project({"my.py": code}, methods=[method], batch_size=size)), tmp_path / str(size)
            )
        )
        for size in (1, 2)
    )
    pd.testing.assert_frame_equal(one, two)


def test_a_module_of_a_package_is_followed_through_its_imports(project, tmp_path):
    files = {
        "mine/__init__.py": "",
        "mine/methods.py": PARTS.replace("from shrinking", "from .shrinking"),
        "mine/shrinking.py": "def shrink(values, weight):\n    return weight * values\n",
        "mine/other.py": "",
    }
    study = project(files, methods=["mine.methods:Shrunk"])
    assert set(run_jobs(load_study(study), tmp_path)["status"]) == {"ok"}
    (study.parent / "mine/other.py").write_text("unrelated = 1")
    assert work_left(load_study(study), tmp_path) == []
    (study.parent / "mine/shrinking.py").write_text("def shrink(values, weight):\n    return values\n")
    assert work_left(load_study(study), tmp_path) == [("fit", "Shrunk")]


@pytest.mark.parametrize(
    ("oddity", "reason"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (my.py:OddInYearTwo, line 11)"),
        ("open('absent')", "FileNotFoundError"),
        ("np.empty(10**16)", "MemoryError"),
        ("sys.exit(3)", "SystemExit: 3"),
        ("os._exit(3)", "exited with status 3"),
        ("import faulthandler; faulthandler.disable(); os.abort()", "crashed with SIGABRT"),
        ("subprocess.run(['sleep', '987'])", "time limit of 2 seconds"),
        ("values = values * np.nan", "not finite: values['genetic']"),
        ("return Fit(Status.OK, {'genetic': NormalMixture.normal(values, values * np.nan)})", "not finite"),
        ("values = values[:7]", "shape (7,), but must have shape (30,)"),
        ("values = values[:, None]", "shape (30, 1)"),
        (
            "return Fit(Status.OK, {'genetic': NormalMixture.normal(values, -1)})",
            "negative standard deviation",
        ),
        ("return Fit.of_estimates(genetic=values, aditive=values)", "values named aditive"),
        ("return values", "returned ndarray, not a Fit"),
        ("return Fit(Status.OK, {'genetic': values}, {'genetic': values})", "variances['genetic'] has shape"),
        ("return Fit(Status.FAILED, message='Not for me.')", "Not for me."),
    ],
)
def test_a_failing_estimator_becomes_a_row_and_the_batch_goes_on(project, shared_out, oddity, reason):
    method = {"estimator": "my.py:OddInYearTwo", "time_limit": 2 if "sleep" in oddity else 600}
    study = project({"my.py": ODD.format(oddity=oddity)}, methods=[method], replicates=1)
    scores = run_jobs(load_study(study), shared_out)
    stable = scores[scores["metric"] == "stable"]
    assert stable["status"].tolist() == ["failed", "ok"]
    assert stable["value"].tolist() == [0, 1]
    assert reason in stable["message"].iloc[0]
    assert set(scores.query("status == 'failed'")["metric"]) == {"stable", "cpu_seconds"}
    assert not [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", "987"]]


@pytest.mark.parametrize(
    ("oddity", "said"),
    [("raise OSError(28, 'No space left')", "No space"), ("os.kill(os.getpid(), signal.SIGKILL)", "SIGKILL")],
)
def test_the_machines_fault_stops_the_job_instead_of_counting_against_the_method(
    project, shared_out, oddity, said
):
    study = load_study(project({"my.py": ODD.format(oddity=oddity)}, methods=["my.py:OddInYearTwo"]))
    with pytest.raises(OSError, match=said):
        run_jobs(study, shared_out)
    assert work_left(study, shared_out) == [("fit", "OddInYearTwo")]


def test_cpu_seconds_include_child_processes(project, shared_out):
    busy = "subprocess.run([sys.executable, '-c', 'import time\\nwhile time.process_time() < 0.2: pass'])"
    files = {"my.py": ODD.format(oddity=busy)}
    study = project(files, methods=["my.py:OddInYearTwo"], replicates=1)
    assert values_of(run_jobs(load_study(study), shared_out), "OddInYearTwo", "cpu_seconds")[0] >= 0.18


def test_an_edit_during_a_job_is_not_stored_under_the_old_key(project, shared_out):
    edit = "open(__file__, 'a').write('changed = True')"
    study = project({"my.py": ODD.format(oddity=edit)}, methods=["my.py:OddInYearTwo"], replicates=1)
    with pytest.raises(InputError, match="changed while the study was running"):
        run_jobs(load_study(study), shared_out)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"methods": ["absent.py:Mine"]}, "no file"),
        ({"methods": ["absent.module:Mine"]}, "no module absent.module"),
        ({"methods": [{"name": "mine", "estimator": "my.py"}]}, "write FILE.py:NAME"),
        ({"methods": ["my.py:Absent"]}, "has no class or function Absent"),
        ({"methods": ["broken.py:Mine"]}, "line 1, is not valid Python"),
        ({"methods": [{"estimator": "my.py:Mine", "options": {"typo": 1}}]}, "TypeError"),
        ({"methods": [{"estimator": "my.py:Mine", "options": {"weights": {1: 2}}}]}, "options.weights"),
        ({"methods": [{"estimator": "my.py:Mine", "options": {"limit": np.inf}}]}, "finite number"),
        ({"methods": ["my.py:Mine"]}, "needs a method fit"),
        ({"metrics": [{"function": "my.py:divide", "options": {"by": 2}}]}, "must take .fit, truth, data."),
        ({"analyses": ["my.py"]}, "has no class or function sections"),
        ({"metrics": ["my.py:divide"]}, r"failed on phenotype, replicate 1, year2: ZeroDivision.*line 3"),
        ({"metrics": [{"function": "my.py:divide", "name": "top_genetic"}]}, "is a built-in metric"),
    ],
)
def test_a_mistake_is_named(project, shared_out, keys, said):
    files = {"my.py": "class Mine: pass\ndef divide(fit, truth, data):\n    return 1 / 0", "broken.py": "def"}
    with pytest.raises(InputError, match=said):
        run_jobs(load_study(project(files, **keys)), shared_out)


def test_a_tree_in_its_own_file_is_the_prior(project, shared_out):
    tree = "root: {split: pc0, children: [additive, residual], median: 0.25}"
    study = project({"tree.yaml": tree}, methods=["A-tree-expert", {"name": "mine", "prior": "tree.yaml"}])
    scores = run_jobs(load_study(study), shared_out)
    np.testing.assert_equal(*(values_of(scores, name, "crps_genetic") for name in ("mine", "A-tree-expert")))
    (study.parent / "tree.yaml").write_text(tree.replace("0.25", "0.5"))
    assert work_left(load_study(study), shared_out) == [("fit", "mine")]


def test_a_tree_within_the_study_decides_the_terms_as_a_file_does(project):
    root = {"split": "dirichlet", "children": ["additive", "dominance", "residual"]}
    stated = [{"kind": "tree", "root": root}, {"root": root}, "tree.yaml"]
    files = {"tree.yaml": as_yaml({"root": root})}
    [method] = {
        load_study(project(files, methods=[{"name": "mine", "prior": one}])).methods[0].model_dump_json()
        for one in stated
    }
    assert '"terms":["additive","dominance"]' in method


def test_a_programme_of_ones_own_gives_the_trials(project, tiny, shared_out):
    scheme = """
    from breeding_sim.simulate.selection import select_on_model
    from breeding_sim.simulate.verbs import cross, doubled_haploids, phenotype
    from breeding_sim.study.selectors import selector_for

    def recurrent(parents, rng, crosses):
        while True:
            lines = doubled_haploids(cross(parents, crosses=crosses, progeny=1, rng=rng), progeny=4, rng=rng)
            trial = phenotype(lines, residual_variance=1e-12, rng=rng)
            yield {"dh": trial}
            parents = select_on_model(trial, 8, selector_for("phenotype"), rng=rng)
    """
    source = tiny().source.model_dump(include={"founders", "bank_size", "genome", "years"}, mode="json") | {
        "programme": "my.py:recurrent",
        "options": {"crosses": 10},
        "trials": {"stage": "dh", "years": [2]},
    }
    study = project({"my.py": scheme}, source=source, methods=["phenotype"])
    scores = run_jobs(load_study(study), shared_out)
    np.testing.assert_allclose(values_of(scores, "phenotype", "correlation_genetic"), [1, 1])
    (study.parent / "my.py").write_text(dedent(scheme).replace("progeny=4", "progeny=0"))
    with pytest.raises(InputError, match=r"at least one progeny.*line 8"):
        run_jobs(load_study(study), shared_out)


def test_founders_come_from_the_users_files_and_follow_their_content(project, tiny, tmp_path):
    markers = [f"m{number}" for number in range(200)]
    lines = pd.DataFrame(
        2 * np.random.default_rng(1).integers(2, size=(12, 200)), list("abcdefghijkl"), markers
    )
    genetic_map = pd.DataFrame(
        {"marker": markers, "chromosome": np.arange(200) // 100 + 1, "cM": np.arange(200) % 100}
    )
    source = tiny().source.model_dump(include={"stages", "years", "trials"}, mode="json") | {
        "founders": {"genotypes": "lines.csv", "map": "my map.csv"},
        "genome": {"qtl_per_chromosome": 20, "markers_per_chromosome": 60},
    }
    files = {"lines.csv": lines.to_csv(index_label="id"), "my map.csv": genetic_map[:-3].to_csv(index=False)}
    study = project(files, source=source, methods=["A-REML"])
    assert set(run_jobs(load_study(study), tmp_path, report=True)["status"]) == {"ok"}
    assert "3 not on the map" in (tmp_path / "report.html").read_text(encoding="utf-8")
    (study.parent / "my map.csv").write_text(genetic_map.to_csv(index=False))
    assert work_left(load_study(study), tmp_path) == [("fit", "A-REML"), ("simulate", "source")]


def test_the_manuals_programme_gains(project, tmp_path):
    page = blocks((BUNDLE / "docs/programmes-in-python.md").read_text(encoding="utf-8"))
    code, keys = (text for _, text in page if "schemes.py" in text)
    study = project({"schemes.py": code, "keys.yaml": keys})
    source = read_mapping(study)["source"] | read_mapping(study.with_name("keys.yaml"))["source"]
    study.write_text(as_yaml(read_mapping(study) | {"source": source}))
    assert set(run_jobs(load_study(study), tmp_path)["dataset"]) == {"year4", "year5"}
    years = pd.read_parquet(next(tmp_path.glob("store/source-*/years/*.parquet")))
    merit = years.groupby("year")["trial_mean_g"].mean()
    assert merit[5] > merit[1] + 1


def example(name, **changes):
    method = next(method for method in load_study("examples").methods if method.name == name)
    return method.model_dump(mode="json") | changes


def test_the_scikit_learn_example_learns_from_the_markers(tiny, shared_out):
    forest = example("forest", options={"n_estimators": 20, "min_samples_leaf": 3})
    scores = run_jobs(tiny(methods=[forest]), shared_out)
    assert set(scores["status"]) == {"ok"}
    assert values_of(scores, "forest", "correlation_genetic").mean() > 0.3


def test_the_rrblup_example_agrees_with_our_reml(tiny, shared_out):
    if not shutil.which("Rscript") or subprocess.run(["Rscript", "-e", "library(rrBLUP)"]).returncode:
        pytest.skip("R with rrBLUP is not on the PATH")
    assert example("rrBLUP")["files"] == [str(BUNDLE / "config/examples/rrblup.R")]
    textbook = {"name": "A-REML", "allow_for_unmarked": False, "options": {"variances_as_known": True}}
    scores = run_jobs(tiny(methods=[textbook, example("rrBLUP")]), shared_out)
    for metric in ("crps_genetic", "variance_ratio_additive", "variance_ratio_residual"):
        np.testing.assert_allclose(
            *(values_of(scores, name, metric) for name in ("rrBLUP", "A-REML")), atol=2e-3
        )
