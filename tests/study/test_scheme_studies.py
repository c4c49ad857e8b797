"""A tiny study of schemes, from its YAML to its report."""

import pandas as pd
import pytest
from study_runs import run_jobs

from breeding_sim.study.planning.recipes import StudyRecipes
from breeding_sim.study.score_files import failed_fits, load_scores
from breeding_sim.study.single_programme import simulate_programme
from breeding_sim.study.study_files import load_study

STUDY = """
replicates: 3
top: 3
source:
  founders: {lines: 12, base_pairs: 20000000, sites: 200}
  bank_size: 2
  genome: {chromosomes: 2, qtl_per_chromosome: 50, markers_per_chromosome: 100}
  other_traits: {oil: {residual_variance: 1}}
  years: 5
  burn_in: 3
  scheme:
    parents: {select: last plots, per_family: 2, start: founders}
    f1: {cross: parents, crosses: 5}
    dh: {doubled_haploids: f1, progeny: 4}
    plots: {trial: dh}
    final: {trial: last plots, best: 8, replicates: 2}
  costs: {doubled_haploid: 1, plot: 1, genotype: 2}
  budget: {per_year: 100, adjust: dh.progeny}
  trials: {stage: [plots, final], traits: [yield, oil]}
scenarios:
  way:
    <old>: {}
    new:
      source.after_burn_in: {gs: {model: A-REML}, parents: {by: gs}}
methods: [phenotype, A-REML]
analyses: [analysis/genetic_gain.py]
"""


def test_the_report_draws_and_compares_the_schemes_and_pools_no_trials(tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY)
    study, out = load_study(tmp_path / "study.yaml"), tmp_path / "out"
    scores = run_jobs(study, out, report=True)
    page = (out / "report.html").read_text(encoding="utf-8")
    assert page.count("<h2>Which programme gains most?") == 1
    assert page.index("<h2>Which programme gains most?") < page.index("<h2>Which method wins?")
    assert "<old>" not in page and "&lt;old&gt;" in page

    # The final trial costs 16, and each of 5 crosses' lines 2 more: (100 - 16) // 10 lines a cross.
    assert "sets dh.progeny to 8, and 96 is spent" in page
    old, new, burn_in = ((out / f"figures/scheme_{number}.svg").read_text("utf-8") for number in (1, 2, 3))
    assert (
        "dh: 20" in burn_in
        and "dh: 40" in old
        and "way=&lt;old&gt;: 96 a year" in old
        and "gs (model)" in new
    )

    means = [
        simulate_programme(study, scenario="way=new", replicate=replicate).years.set_index("year")[
            "final_mean_g"
        ]
        for replicate in (1, 2, 3)
    ]
    gain = pd.read_csv(out / "tables/genetic_gain.csv").query("level == 'new'").iloc[0]
    assert gain["quantity"] == "Gain in yield (final)"
    assert gain["mean"] == pytest.approx(sum(one[5] - one[3] for one in means) / 3)

    keys = ["scenario", "trial", "method"]
    shown = pd.read_csv(out / "tables/scores.csv").query("metric == 'rmse_genetic'").set_index(keys)["mean"]
    raw = scores.query("metric == 'rmse_genetic'").groupby(keys, observed=True)["value"].mean()
    assert len(raw) == 2 * 4 * 2
    assert shown.to_dict() == pytest.approx(raw.to_dict())


HERD = """
replicates: 3
source:
  founders: {lines: 12, inbred: false, base_pairs: 20000000, sites: 200}
  males: 4
  bank_size: 2
  genome: {chromosomes: 2, qtl_per_chromosome: 50, markers_per_chromosome: 100}
  years: 3
  scheme:
    calves: {cross: last calves, by: true yield, best: 100%, crosses: 6, progeny: 4, start: founders}
scenarios:
  way:
    idle: {}
    selected: {source.scheme.calves.best: {F: 4, M: 2}}
"""


def test_a_scheme_without_a_trial_has_a_report_of_its_gain_and_no_scores(tmp_path):
    (tmp_path / "study.yaml").write_text(HERD)
    study, out = load_study(tmp_path / "study.yaml"), tmp_path / "out"
    summary = StudyRecipes(study).summary()
    assert summary.finished_spans(out / "store") == []
    scores = run_jobs(study, out, report=True)
    assert scores.empty and {"method", "metric", "value", "way"} <= set(scores)
    assert failed_fits(out) == [] and load_scores(out, wide=True).empty
    assert summary.finished_spans(out / "store") == [range(1, 4)]
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "“selected” gains most" in page and "error over 3 programmes" in page
    assert "no method is scored" in page and "Which method wins?" not in page


def test_only_the_scenarios_with_a_trial_are_scored_and_animals_are_no_varieties(tmp_path):
    level = "    recorded: {source.scheme.herd: {trial: calves}, source.trials: {stage: herd, years: [3]}}\n"
    (tmp_path / "study.yaml").write_text(HERD + level + "methods: [phenotype, A-REML]")
    scores = run_jobs(load_study(tmp_path / "study.yaml"), tmp_path / "out", report=True)
    assert set(scores["way"]) == {"recorded"}
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "Which method picks the best individuals?" in page and "arieties" not in page
