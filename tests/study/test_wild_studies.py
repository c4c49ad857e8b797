"""Simulated traits, grids of components, fits to all records, and these methods in programmes."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from data.input_files import CASES
from study_runs import cases_of, run_jobs, run_stages, source_of

from breeding_sim.data import decompositions, limits
from breeding_sim.data.dataset import Dataset
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.errors import InputError
from breeding_sim.evaluation.whole_fits import fit_whole
from breeding_sim.model.methods import resolve_method
from breeding_sim.study.launcher import run_study
from breeding_sim.study.planning.plan import Stage
from breeding_sim.study.planning.planner import plan_study
from breeding_sim.study.score_files import load_scores
from breeding_sim.study.sources.base import Needs
from breeding_sim.study.study_files import bundled_studies, load_study
from breeding_sim.yaml_files import as_yaml, read_mapping

WILD = read_mapping(bundled_studies()["wild"]) | {"replicates": 1}
WILD["source"] |= {"simulate": "once"}
SMALL = WILD["source"] | {"individuals": 90, "markers": 150, "chromosomes": 1, "folds": {"count": 2}}
SMALL["founders"] = {"lines": 60, "base_pairs": 10**7, "sites": 500}
SHORT = {"chains": 2, "warmup": 10, "iterations": 20, "thin": 1}


def study_in(folder, **changes):
    (folder / "study.yaml").write_text(as_yaml(WILD | changes))
    return load_study(folder / "study.yaml")


def run_here(study, out, monkeypatch, *, stages=tuple(Stage)):
    run_stages(study, out, stages)
    monkeypatch.chdir(out / "store")


def test_the_study_draws_every_figure_from_one_decomposition(tmp_path, monkeypatch):
    calls, decompose = [], decompositions._decompose
    monkeypatch.setattr(decompositions, "_decompose", lambda *given: calls.append(1) or decompose(*given))
    rough = {"options": {"tolerance": 0.1}}
    methods = [
        {"name": "bpcrr-fixed", "components": {"count": ["best"]}} | rough,
        {"name": "bpcrr", "components": {"count": [5, 1000]}} | rough,
        {"name": "animal"} | rough,
        {"name": "bayesr", "options": SHORT},
        {"name": "bayesr-two-step", "options": SHORT | {"response": "ID+res"}},
    ]
    out = tmp_path / "out"
    run_here(study_in(tmp_path, source=SMALL, methods=methods, whole_methods=methods), out, monkeypatch)
    assert len(calls) == 1
    numbers = [*"1234", *(f"s{number}" for number in "12345")]
    assert {f"figure_{number}.svg" for number in numbers} <= {file.name for file in out.glob("figures/*")}
    page = (out / "report.html").read_text()
    assert "They stand in for the house sparrows" in page
    assert "are stable and have the score: BayesR and BayesR two-step" in page
    assert "did not end stable: 4 of 4 of BayesR" in page

    scores = load_scores(out).query("metric == 'correlation' and dataset.str.startswith('mass')")
    assert len(scores) == 6 * 2
    means = scores.groupby("method", observed=True)["value"].mean()
    table = pd.read_csv(out / "tables" / "accuracy.csv").query("trial == 'mass'").set_index("method")
    assert table.loc["bayesr", "gain"] == pytest.approx(means["bayesr"] - means["animal"], abs=1e-5)
    assert table.loc["bpcrr-k5", "k"] == 5 and table.loc["bpcrr-k1000", "k"] < 90
    whole = pd.read_csv(out / "tables" / "whole_fits.csv")
    assert len(whole) == 6 * 2
    assert ((whole["lower"] < whole["variance"]) & (whole["variance"] < whole["upper"])).all()


def test_traits_on_a_users_genotypes_run_through_the_workflow(tmp_path):
    shutil.copy(CASES / "base" / "genotypes.csv", tmp_path)
    traits = [{"name": "007", "marker_shares": [0, 0, 0, 1], "additive_variance": 4}]
    source = {"kind": "genotypes", "genotypes": "genotypes.csv", "traits": traits, "folds": {"count": 2}}
    study = study_in(tmp_path, source=source, replicates=2, methods=["bpcrr"], whole_methods=["bpcrr"])
    page = run_study(study, tmp_path / "out", cores=1, progress=False).read_text()
    assert "simulated, on the genotypes in genotypes.csv: 40 individuals" in page
    assert str(tmp_path) not in page
    assert len(load_scores(tmp_path / "out").query("metric == 'correlation'")) == 2 * 2
    assert len(pd.read_csv(tmp_path / "out" / "tables" / "whole_fits.csv")) == 1
    assert not plan_study(study, tmp_path / "out", cores=1).plan.jobs


def test_models_get_the_simulated_effects_and_a_trait_does_not_depend_on_the_others(tmp_path, monkeypatch):
    def prepared(traits, out):
        study = study_in(tmp_path, source=SMALL | {"traits": traits}, methods=["phenotype"], whole_methods=[])
        run_here(study, tmp_path / out, monkeypatch, stages=(Stage.FOUNDERS, Stage.PREPARE))
        place = source_of(study).place
        wholes = {case.name: case for case in study.source.whole_trials(place, range(1, 2), Needs())}
        assert wholes["mass"].truth.values["additive"].var(ddof=1) == pytest.approx(0.3)
        return {name: case.dataset.records for name, case in wholes.items()}

    both, alone = prepared(SMALL["traits"], "both"), prepared(SMALL["traits"][1:], "alone")
    assert np.array_equal(both["mass"].response, alone["mass"].response)
    assert (len(both["simulated"]), both["simulated"].fixed_names) == (90, ("intercept",))
    assert not both["simulated"].groupings
    assert len(both["mass"].fixed_names) == 3 and list(both["mass"].groupings) == ["island", "year"]


def test_simulated_folds_are_also_scored_against_the_held_out_individuals_true_values(tmp_path):
    source = SMALL | {"traits": SMALL["traits"][1:], "folds": {"columns": ["sex"]}}
    study = study_in(tmp_path, source=source, methods=["A-REML"], whole_methods=[])
    scores = run_jobs(study, tmp_path).pivot_table("value", "fold", "metric", observed=True)
    written = pd.read_csv(next(tmp_path.glob("store/source-*/phenotypes.csv"))).drop_duplicates("id")
    for case in cases_of(study, tmp_path):
        true = written.set_index("id").query("sex == @case.keys['fold']")["breeding_value"]
        fit = estimator_for(study.methods[0]).fit(case.dataset, rng=np.random.default_rng(0))
        estimated = pd.Series(fit.values["genetic"].mean, case.dataset.ids)[true.index]
        found = scores.loc[case.keys["fold"]]
        assert found["correlation_genetic"] == pytest.approx(np.nan_to_num(estimated.corr(true)), abs=1e-6)
        assert found["rmse_genetic"] == pytest.approx(np.sqrt(np.mean((estimated - true) ** 2)))


def test_components_need_no_matrix_and_so_run_above_the_dense_limit(tmp_path, monkeypatch):
    (tmp_path / "my.py").write_text("def matrices(fit, truth, data):\n    return len(data.relationships)")
    keys = {
        "source": SMALL | {"traits": SMALL["traits"][:1]},
        "whole_methods": [],
        "metrics": ["my.py:matrices"],
    }
    study = study_in(tmp_path, **keys, methods=[{"name": "bpcrr", "components": {"count": 10}}])
    below = run_jobs(study, tmp_path / "below").groupby("metric", observed=True)["value"].mean()
    monkeypatch.setattr(limits, "MAX_INDIVIDUALS", 89)
    monkeypatch.setattr(limits, "MAX_COMPONENT_CELLS", 90 * 80)
    above = run_jobs(study, tmp_path / "above").groupby("metric", observed=True)["value"].mean()
    assert (below["matrices"], above["matrices"], above["stable"]) == (3, 0, 1)
    assert above["crps"] == pytest.approx(below["crps"], rel=1e-3)
    for out in ("above", "fresh"):
        with pytest.raises(InputError, match="90 individuals, and the limit for methods with relationship"):
            run_jobs(study_in(tmp_path, **keys, methods=["A-ML"]), tmp_path / out)


@pytest.mark.parametrize("simulate", ["once", "each_replicate"])
def test_a_study_above_the_dense_limit_fits_from_packed_calls(simulate, tmp_path, monkeypatch):
    source = SMALL | {"traits": SMALL["traits"][:1], "simulate": simulate}
    study = study_in(tmp_path, source=source, whole_methods=[], methods=["AD-tree-broad"], replicates=1)
    below = run_jobs(study, tmp_path / "below").groupby("metric", observed=True)["value"].mean()
    monkeypatch.setattr(limits, "MAX_INDIVIDUALS", 89)
    above = run_jobs(study, tmp_path / "above").groupby("metric", observed=True)["value"].mean()
    assert above["stable"] == 1
    for metric in ("correlation_genetic", "variance_dominance"):
        assert above[metric] == pytest.approx(below[metric], rel=0.01)


def test_the_variance_of_a_whole_fit_is_that_of_the_exact_posterior():
    """E var(g) = (|mean|² + trace of the covariance) / (n − 1), for values that are centred."""
    rng = np.random.default_rng(4)
    codes = rng.normal(size=(80, 30))
    codes -= codes.mean(axis=0)
    data = Dataset.one_record_each(
        codes[:, :10].sum(axis=1) + rng.normal(size=80), {"additive": codes @ codes.T / 30}
    )
    estimator = estimator_for(resolve_method("bpcrr"))
    values = estimator.fit(data, rng=rng).values["additive"]
    row = fit_whole(estimator, data, rng)
    expected = np.sum(values.mean**2 + values.sd**2) / 79
    assert row["variance"] == pytest.approx(expected, abs=4 * row["sd"] / np.sqrt(500))


IMPORTED_WHILE_TIMED = """
import sys
import numpy as np
import breeding_sim as bs
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.evaluation.whole_fits import fit_whole, load_before_timing
from breeding_sim.study.study_files import load_study

def libraries():
    return {".".join(name.split(".")[:2]) for name in sys.modules if not name.startswith("encodings")}

data = bs.load_data(genotypes="genotypes.csv", phenotypes="phenotypes.csv", trait="yield").dataset
wanted = ("bpcrr-fixed-k25", "animal", "bayesr")
methods = [method for method in load_study("wild").whole_methods if method.name in wanted]
load_before_timing(methods)
before = libraries()
for method in methods:
    print(fit_whole(estimator_for(method), data, np.random.default_rng(1))["status"])
print(*libraries() - before)
"""


def test_the_time_of_a_first_fit_includes_no_import():
    script = [sys.executable, "-c", IMPORTED_WHILE_TIMED]
    done = subprocess.run(script, cwd=CASES / "base", capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["ok"] * 3


def test_a_list_of_counts_makes_a_method_of_each(tmp_path):
    grid = {
        "name": "unit",
        "like": "bpcrr",
        "label": "U",
        "components": {"count": [5, "best"], "scaling": "unit"},
    }
    methods = study_in(tmp_path, methods=[grid]).methods
    assert [(one.name, one.label, one.components.count, one.components.scaling) for one in methods] == [
        ("unit-k5", "U k=5", 5, "unit"),
        ("unit-kbest", "U k=best", "best", "unit"),
    ]
    for counts, fault in (([], "no number"), ([5, 5], "more than once"), ([0], "components.count")):
        with pytest.raises(InputError, match=fault):
            study_in(tmp_path, methods=[{"name": "bpcrr", "components": {"count": counts}}])


def test_the_full_study_has_the_papers_size_and_programmes_have_no_whole_methods(tiny):
    source = load_study("wild-full").source
    assert (source.individuals, source.markers) == (3032, 182_848)
    with pytest.raises(InputError, match="whole_methods needs a source of folds"):
        tiny(whole_methods=["animal"])


def test_methods_that_need_markers_run_on_the_stored_programmes(tiny, tmp_path):
    methods = [{"name": "bayesr", "options": SHORT}, "bpcrr", "animal"]
    run_jobs(tiny(replicates=1, methods=methods[1:]), tmp_path)
    study = tiny(replicates=1, methods=methods)
    assert [job.stage for job in plan_study(study, tmp_path, cores=1).plan.jobs] == [
        Stage.FIT,
        Stage.SUMMARISE,
    ]
    scores = run_jobs(study, tmp_path).query("metric == 'correlation_genetic'")
    assert list(scores["method"].unique()) == ["bayesr", "bpcrr", "animal"]
