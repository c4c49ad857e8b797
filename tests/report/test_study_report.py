import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from report.made_up_study import made_up_results
from scipy import stats

from breeding_sim.bundle import BUNDLE
from breeding_sim.errors import InputError
from breeding_sim.model.priors.splits import BetaProportion
from breeding_sim.model.priors.trees import PC0, Dirichlet
from breeding_sim.report.prior_plots import proportion_density
from breeding_sim.report.study_methods import methods_section
from breeding_sim.report.study_report import run_analysis, write_study_report
from breeding_sim.report.tree_plot import tree_plot
from breeding_sim.study.score_files import load_scores

SCRIPTS = [
    BUNDLE / "analysis" / "hem2021" / f"{name}.py"
    for name in ("headline", "conclusions", "selection", "estimation", "priors", "programme", "size")
]


def page_of(results, out, scripts=SCRIPTS):
    return write_study_report(results, scripts, out)[0].read_text(encoding="utf-8")


def test_the_report_is_whole_and_its_tables_hold_the_scores(tmp_path):
    skills = {"phenotype": 0, "A-tree": 1, "AD-comp": 1, "ADX-tree-expert": 2, "A-ML": 1, "ADX-ML": 0}
    results = made_up_results(skills, failing={"A-ML": 0.06, "ADX-ML": 1})
    page = page_of(results, tmp_path)

    files = {path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/*")}
    assert set(re.findall(r'href="([^#"]+)"', page)) == files
    figures = "tree priors_expert priors_default priors_components top correlation crps coverage pairs"
    assert {f"figures/{name}.{kind}" for name in figures.split() for kind in ("svg", "pdf")} <= files
    assert set(re.findall(r'src="(\w+)', page)) == {"data"}
    assert "is not Table 2" in page
    assert "271828" in page
    assert imread(tmp_path / "figures/headline.png").shape[1] == 1400
    assert "Some fits failed: 24 of 24 fits of ADX-ML and" in page
    reasons = pd.read_csv(tmp_path / "tables/messages.csv").set_index("method")
    assert reasons.loc["ADX-ML", ["fits", "first_replicate", "first_dataset"]].tolist() == [24, 1, "set 0"]

    top = pd.read_csv(tmp_path / "tables/top.csv").set_index(["metric", "rule", "method"])
    raw = results.scores.query("metric == 'top_genetic' and method == 'A-ML'")["value"]
    assert top.loc[("top_genetic", "stable", "A-ML"), "mean"] == pytest.approx(raw.mean())
    assert top.loc[("top_genetic", "common", "phenotype"), "datasets"] == len(raw) < 24
    fits = pd.read_csv(tmp_path / "tables/fits.csv").set_index("method")
    assert fits["failed"].to_dict() == {**dict.fromkeys(skills, 0), "A-ML": 24 - len(raw), "ADX-ML": 24}
    assert re.search(r"<tr><td>ADX-ML</td><td>ml</td><td>24</td><td>0</td><td>24</td>", page)
    programme = pd.read_csv(tmp_path / "tables/programme.csv").set_index(["statistic", "year"])
    gain = results.years.query("year == 3")["ayt_mean_g"]
    assert programme.loc[("ayt_mean_g", 3), ["mean", "se"]].tolist() == pytest.approx(
        [gain.mean(), gain.sem()]
    )


@pytest.mark.parametrize(
    ("skills", "options", "expected"),
    [
        ({"phenotype": 0}, {"replicates": 1}, "Scores of Phenotype"),
        ({"A-ML": 0, "AD-ML": 0}, {"failing": {"A-ML": 1, "AD-ML": 1}}, "no method can be ranked"),
        ({"A-ML": 0, "phenotype": 0}, {"failing": {"A-ML": 0.7, "phenotype": 0.7}}, "No method can be"),
    ],
)
def test_thin_studies_still_get_a_report(tmp_path, skills, options, expected):
    page = page_of(made_up_results(skills, **options), tmp_path, [*SCRIPTS[:3], SCRIPTS[-1]])
    assert expected in page
    assert "not Table 2" not in page


def test_the_size_study_has_a_mean_for_each_size(tmp_path):
    results = made_up_results({"A-tree-expert": 1, "AD-ML": 0}, lines=(100, 300), replicates=3)
    page_of(results, tmp_path, SCRIPTS[-1:])
    table = pd.read_csv(tmp_path / "tables/size_crps.csv").set_index(["lines", "metric", "rule", "method"])
    raw = results.scores.query("lines == 300 and metric == 'crps_dominance'")["value"]
    assert table.loc[(300, "crps_dominance", "stable", "AD-ML"), "mean"] == pytest.approx(raw.mean())
    assert len(list(tmp_path.glob("figures/size_*.svg"))) == 5
    claims = pd.read_csv(tmp_path / "tables/size_conclusions.csv").set_index(["claim", "score"])
    means = table.xs(("crps_genetic", "stable", "AD-ML"), level=[1, 2, 3])["mean"]
    gain = claims.loc[("AD-ML is better with 300 lines than 100", "CRPS of g"), "difference"]
    assert gain == pytest.approx(means[100] - means[300])


def test_the_documented_script_adds_its_section_and_the_report_is_reproducible(tmp_path):
    manual = (BUNDLE / "docs" / "own-parts.md").read_text(encoding="utf-8")
    script = tmp_path / "my analysis.py"
    script.write_text(re.search(r"```python\n(# cost.py.*?)```", manual, re.DOTALL)[1])
    results = made_up_results({"phenotype": 0, "A-ML": 0})
    page = page_of(results, tmp_path / "first", [script])
    assert "<h2>Cost</h2>" in page
    assert page == page_of(results, tmp_path / "second", [script])
    first, second = (tmp_path / folder / "figures/cost.pdf" for folder in ("first", "second"))
    assert first.read_bytes().startswith(b"%PDF") and first.read_bytes() == second.read_bytes()


def test_the_methods_open_with_the_aims_data_estimands_methods_and_measures():
    results = made_up_results({"A-tree-expert": 0, "mine": 0}, axes={"noise": ["low", "high"]}, replicates=3)
    ademp = methods_section(replace(results, generation="By dice.")).blocks[0].rows
    assert "".join(ademp["Element"].str[0]) == "ADEMP"
    aims, data, estimands, methods, measures = ademp["In this study"]
    assert aims.startswith("Scores drawn at random. Which method picks the best varieties?")
    assert data.startswith("By dice. Every method is given the same 12 datasets, from 3 replicates.")
    assert "noise (low, high)" in data
    assert "genetic and additive values" in estimands and "The 10 truly best" in estimands
    assert (
        methods
        == "A-tree* (additive, expert-tree prior, engine quadrature); mine (the estimator my.py:Mine)."
    )
    assert measures.startswith("Varieties, Parents, Correlation, RMSE, Bias, Slope, CRPS and Coverage.")


@pytest.mark.parametrize(("folder", "design"), [("study", "programmes"), ("folds", "folds")])
def test_scores_that_an_earlier_release_stored_get_a_report(tmp_path, folder, design):
    scores = load_scores(Path(__file__).parents[1] / "released" / "0.2.0" / folder)
    results = made_up_results({"mine": 0}, replicates=1)
    page = page_of(replace(results, scores=scores, methods=(), scenarios=pd.DataFrame()), tmp_path, [])
    table = pd.read_csv(tmp_path / "tables/scores.csv")
    assert design in table and table["metric"].str.startswith("coverage").any()
    assert "Which method wins?" in page and "RMSE" not in page


def test_results_have_a_short_text_form_and_a_table():
    results = made_up_results({"mine": 0, "A-ML": 0})
    assert repr(results) == "<StudyResults: Made up, 48 fits of 2 methods>"
    assert "<td>top_genetic</td>" in results._repr_html_()


def test_an_analysis_can_take_a_built_in_name(tmp_path):
    script = tmp_path / "mine.py"
    script.write_text(
        "from breeding_sim.report.sections import Section, Table\n"
        "def sections(results): return [Section('Mine', [Table('scores', '', results.years)])]"
    )
    page_of(made_up_results({"mine": 0}), tmp_path, [script])
    assert "year" in pd.read_csv(tmp_path / "tables/scores.csv")
    assert "mean" in pd.read_csv(tmp_path / "tables/built_in_scores.csv")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "no analysis script"),
        ("x = 1", r"must define sections\(results\)"),
        ("def sections(results): return ['text']", "returning a list of Section"),
        (
            "def sections(results):\n    return results.scores['typo']",
            "line 2, stopped with KeyError: 'typo'",
        ),
        ("def sections(", "SyntaxError"),
    ],
)
def test_a_faulty_script_is_named_and_nothing_is_written(tmp_path, source, message):
    script = tmp_path / "mine.py"
    if source:
        script.write_text(source)
    with pytest.raises(InputError, match=message) as error:
        write_study_report(made_up_results({"phenotype": 0}), [script], tmp_path / "out")
    assert "mine.py" in str(error.value)
    assert not (tmp_path / "out").exists()


def test_any_tree_is_drawn_with_its_shares():
    tree = PC0(children=("additive", Dirichlet(children=("cage", "month", "residual"))), median=0.4)
    texts = {text.get_text() for text in tree_plot(tree).axes[0].texts}
    assert {"additive\n40% of the total", "cage\n20% of the total", "0.6", "phenotypic\nPC0 split"} <= texts


def test_the_plotted_density_is_of_the_proportion_itself():
    shares = np.linspace(0.01, 0.99, 9)
    assert proportion_density(BetaProportion(2, 0.7), shares) == pytest.approx(stats.beta.pdf(shares, 2, 0.7))


def test_an_analysis_reads_the_files_beside_it(tmp_path):
    (tmp_path / "title.txt").write_text("Beside")
    script = tmp_path / "mine.py"
    script.write_text(
        "from pathlib import Path\nfrom breeding_sim.report.sections import Section\n"
        "def sections(results): return [Section(Path('title.txt').read_text(), [])]"
    )
    assert run_analysis(script, None)[0].title == "Beside"
