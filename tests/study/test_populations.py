"""Cross-validations that simulate a new population in each replicate."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from study_runs import cases_of, repeatable, run_jobs

from breeding_sim.errors import InputError
from breeding_sim.scoring.summaries import compare_pairs
from breeding_sim.study.planning.plan import Stage
from breeding_sim.study.planning.planner import plan_study
from breeding_sim.study.pruning import prune
from breeding_sim.study.spec.scenarios import scenarios_of
from breeding_sim.study.study_files import bundled_studies, load_study
from breeding_sim.yaml_files import as_yaml, read_mapping

FOUNDERS = {"lines": 40, "base_pairs": 10**6, "mutation_rate": 2e-7, "sites": 300}
TRAITS = [{"name": "mass", "marker_shares": [0, 0, 0, 1]}]
SOURCES = {
    "wild": {
        **{"founders": FOUNDERS, "chromosomes": 1, "islands": 2, "years": 4},
        **{"individuals": 60, "markers": 80, "traits": TRAITS},
    },
    "hybrids": {
        "founders": FOUNDERS | {"lines": 20},
        "genome": {"chromosomes": 1, "qtl_per_chromosome": 30, "markers_per_chromosome": 50},
        **{"males": 4, "hybrids": 40, "trials": [{"name": "mass", "records": 50}]},
    },
    "genotypes": {"genotypes": "genotypes.csv", "traits": TRAITS},
}
FEW_COMPONENTS = {"name": "bpcrr", "components": {"count": 5}, "options": {"tolerance": 0.1}}


@pytest.fixture
def study_of(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "cases" / "base" / "genotypes.csv", tmp_path)

    def study(kind="wild", source=None, **changes):
        stated = {"kind": kind, "simulate": "each_replicate", "folds": {"count": 2}} | SOURCES[kind]
        content = {"replicates": 3, "methods": ["A-REML"], "source": stated | (source or {})}
        (tmp_path / "study.yaml").write_text(as_yaml(content | changes))
        return load_study(tmp_path / "study.yaml")

    return study


@pytest.mark.parametrize("kind", SOURCES)
def test_each_replicate_is_new_and_the_first_is_the_study_that_simulates_once(study_of, tmp_path, kind):
    methods = ["AD-REML", FEW_COMPONENTS]
    study = study_of(kind, methods=methods)
    scores = run_jobs(study, tmp_path / "each")
    once = run_jobs(study_of(kind, {"simulate": "once"}, methods=methods, replicates=1), tmp_path / "once")
    assert scores.pop("population_id").tolist() == scores["replicate"].tolist()
    pd.testing.assert_frame_equal(repeatable(scores[scores["replicate"] == 1]), repeatable(once))

    cases = cases_of(study, tmp_path / "each", range(1, 4))[::2]
    assert len({case.truth.values["additive"].tobytes() for case in cases}) == 3
    genotypes = {case.dataset.markers.matrix().tobytes() for case in cases}
    assert len(genotypes) == (1 if kind == "genotypes" else 3)


def test_no_two_populations_share_a_founder_chromosome(study_of, tmp_path, monkeypatch):
    from breeding_sim.simulate import founders

    made, simulate = [], founders.simulate_chromosome
    monkeypatch.setattr(
        founders, "simulate_chromosome", lambda *given: made.append(simulate(*given)) or made[-1]
    )
    cases_of(study_of(source={"chromosomes": 2}), tmp_path)
    assert len({chromosome.positions.tobytes() for chromosome in made}) == len(made) == 3 * 2


def test_batches_and_company_change_nothing_and_more_replicates_add_only_themselves(study_of, tmp_path):
    keys = {"methods": ["A-REML", FEW_COMPONENTS], "whole_methods": ["A-REML", FEW_COMPONENTS]}
    together = run_jobs(study_of(**keys, batch_size=3), tmp_path / "together")
    run_jobs(study_of(replicates=2, batch_size=1), tmp_path / "apart")
    run_jobs(study_of(**keys, replicates=2, batch_size=1), tmp_path / "apart")
    jobs = plan_study(study_of(**keys), tmp_path / "apart", cores=1).plan.jobs[:-1]
    assert {(job.stage, job.part) for job in jobs} == {(Stage.SIMULATE, "3-3"), (Stage.FIT, "3-3")}
    pd.testing.assert_frame_equal(
        repeatable(run_jobs(study_of(**keys), tmp_path / "apart")), repeatable(together)
    )

    assert not list((tmp_path / "apart").rglob("*.np[yz]"))
    prune([study_of(seed=2)], tmp_path / "apart")
    assert not list((tmp_path / "apart").glob("store/source-*/**/*.*"))


def test_the_report_and_the_papers_scripts_take_their_errors_over_populations(study_of, tmp_path):
    short = {"chains": 2, "warmup": 10, "iterations": 20, "thin": 1, "response": "ID"}
    grid = FEW_COMPONENTS | {"components": {"count": [5, 50]}}
    methods = [grid, "animal", {"name": "bayesr-two-step", "options": short}]
    keys = {"methods": methods, "whole_methods": methods}
    analyses = read_mapping(bundled_studies()["wild"])["analyses"]
    # The store holds a population more than the study asks for.
    run_jobs(study_of(**keys, replicates=4, batch_size=4), tmp_path)
    scores = run_jobs(study_of(**keys, analyses=analyses), tmp_path, report=True)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Monte Carlo standard error over 3 populations" in page
    assert "Nadeau" not in page and "programme" not in page

    def table(name):
        return pd.read_csv(tmp_path / "tables" / f"{name}.csv").set_index("method")

    def mean_and_error(values):
        assert len(values) == 3
        return pytest.approx([np.mean(values), np.std(values, ddof=1) / np.sqrt(3)], abs=1e-5)

    accuracy = scores.query("metric == 'correlation'").pivot_table(
        "value", "replicate", "method", observed=True
    )
    gains = mean_and_error(accuracy["bpcrr-k5"] - accuracy["animal"])
    assert table("accuracy").loc["bpcrr-k5", ["gain", "gain_se"]].tolist() == gains
    pair = compare_pairs(scores, ["correlation"]).set_index(["method", "other"]).loc["bpcrr-k5", "animal"]
    assert [pair["difference"], pair["se"]] == gains

    whole = table("whole_fits").pivot_table("variance", "replicate", "method")
    assert table("whole_fit_means").loc["animal", ["bias", "bias_se"]].tolist() == mean_and_error(
        whole["animal"] - 0.33
    )
    found = table("variances").loc["bpcrr-k5", ["less_animal", "less_animal_se"]].tolist()
    assert found == mean_and_error(whole["bpcrr-k5"] - whole["animal"])

    claims = pd.read_csv(tmp_path / "tables" / "conclusions.csv").set_index("claim")[["difference", "se"]]
    assert claims.loc["Its estimate is above the truth"].tolist() == mean_and_error(
        whole["animal"] / 0.33 - 1
    )
    trailing = claims.loc["With the most components, it trails by less than 0.01"]
    assert trailing.tolist() == mean_and_error(accuracy["bpcrr-k50"] - accuracy["animal"])


def test_one_column_cuts_every_population_and_scenarios_are_paired(study_of, tmp_path):
    study = study_of(source={"folds": {"columns": ["sex"]}}, scenarios={"source.migration": [0, 0.5]})
    scores = run_jobs(study, tmp_path, report=True)
    assert len(scores.groupby(["scenario", "replicate", "fold"], observed=True)) == 2 * 3 * 2
    assert set(scores["fold"]) == {"F", "M"}
    assert set(pd.read_csv(tmp_path / "tables" / "scenario_differences.csv")["populations"]) == {3}


def test_what_cannot_be_replicated_is_refused(study_of, tmp_path):
    with pytest.raises(InputError, match="takes one column"):
        study_of(source={"folds": {"columns": ["sex", "island"]}})
    with pytest.raises(InputError, match="one kind of standard error"):
        scenarios_of(study_of(scenarios={"source.simulate": ["once", "each_replicate"]}))
    with pytest.raises(InputError, match=r"Replicate 1: Only \d+ sites"):
        run_jobs(study_of(source={"min_maf": 0.49}), tmp_path)
