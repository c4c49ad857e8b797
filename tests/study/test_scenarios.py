import numpy as np
import pandas as pd
import pytest
from study_runs import repeatable, run_jobs, work_left

from breeding_sim.errors import InputError
from breeding_sim.study.planning.recipes import StudyRecipes
from breeding_sim.study.pruning import prune, stale_entries
from breeding_sim.study.score_files import failed_fits
from breeding_sim.study.spec.scenarios import scenarios_of
from breeding_sim.study.store.layout import name_of
from breeding_sim.study.store.programmes import read_years
from breeding_sim.study.study_files import bundled_studies, load_study

GUESSES = {"methods.prior.heritability": [0.25, 0.6]}
OWN = {"programme": "my.py:scheme"}
SCALED = """
from breeding_sim.model.fit import Fit

class Scaled:
    def __init__(self, scale, ignored):
        self.scale = scale

    def fit(self, data, *, rng):
        return Fit.of_estimates(genetic=self.scale * data.records.response)
"""


def test_a_grid_is_every_combination_of_its_levels(tiny):
    axes = {
        "source.trait.residual_variance": [3, 6.5],
        "guess": {"usual": None, "bold": {"methods.prior.heritability": 0.9}},
    }
    scenarios = scenarios_of(tiny(scenarios=axes))
    assert list(scenarios) == [
        f"residual_variance={v}, guess={g}" for v in (3, 6.5) for g in ("usual", "bold")
    ]
    levels, study = scenarios["residual_variance=3, guess=bold"]
    assert levels == {"residual_variance": "3", "guess": "bold"}
    assert (study.source.trait.residual_variance, study.methods[1].prior.heritability) == (3, 0.9)
    assert study.methods[0] == tiny().methods[0]


def test_an_axis_reaches_options_that_a_method_leaves_at_their_default(tiny):
    methods = ["phenotype", "A-tree", {"name": "AD-tree", "options": {"tolerance": 0.01}}]
    [scenario] = scenarios_of(tiny(methods=methods, scenarios={"methods.options.tolerance": [0.1]})).values()
    assert [method.options for method in scenario.study.methods] == [
        {},
        {"tolerance": 0.1},
        {"tolerance": 0.1},
    ]


def test_a_path_can_name_one_method(tiny):
    methods = ["A-tree-expert", {"name": "A-tree-expert.2", "like": "A-tree-expert"}]
    [scenario] = scenarios_of(
        tiny(methods=methods, scenarios={"methods.A-tree-expert.2.prior.heritability": [0.5]})
    ).values()
    assert [method.prior.heritability for method in scenario.study.methods] == [0.25, 0.5]


@pytest.mark.parametrize(
    ("axes", "said"),
    [
        (
            {"source.trait.residual": [1]},
            "source.trait.residual: There is no such key. Did you mean residual_variance",
        ),
        ({"source.trait.residual_variance": [1, -1]}, "residual_variance=-1 is not valid"),
        ({"source.years": 3}, "needs a list"),
        ({"source.years": []}, "needs a list"),
        ({"source.years": [3, 3]}, "twice"),
        ({"source.years.first": [1]}, "has no keys"),
        ({"heritability": [0.1]}, "starts with `source.` or `methods.`"),
        ({"methods.prior.h2": [0.1]}, "no method has"),
        ({"methods.label": ["x"]}, "same label"),
        ({"source.years": [3], "span": {"long": {"source.years": 9}}}, "two axes set source.years"),
        ({"source.years": list(range(3, 103)), "source.bank_size": list(range(2, 13))}, "1,100 scenarios"),
    ],
)
def test_a_mistake_in_the_grid_is_named(tiny, axes, said):
    with pytest.raises(InputError, match=said):
        scenarios_of(tiny(scenarios=axes))


@pytest.mark.parametrize(
    ("source", "axes", "idle"),
    [
        (OWN, {"source.trait.heritability": [0.05, 0.9]}, "source.trait.heritability"),
        (OWN, {"size": {"usual": {}, "small": {"source.stages": {"crosses": 200}}}}, "source.stages.crosses"),
        (
            OWN,
            {"source.trait.residual_variance": [1], "source.years": [3, 4]},
            "source.trait.residual_variance",
        ),
        (
            {},
            {"source.programme": [None, "my.py:scheme"], "source.stages.parents": [8, 9]},
            "source.stages.parents",
        ),
        (
            {"trait": {"heritability": 0.2}},
            {"source.trait.residual_variance": [1, 2]},
            "source.trait.residual_variance",
        ),
        ({}, {"source.burn_in": [0, 1], "source.years": [3, 4]}, "source.burn_in"),
        (
            {"trait": {"dominance_variance": 0}},
            {"source.trait.dominance_by": ["degree", "variance"]},
            "dominance_by",
        ),
        (
            {"founders": {"genotypes": "a.vcf", "map": "a.map"}},
            {"source.bank_size": [2, 3]},
            "source.bank_size",
        ),
        ({}, {"methods.prior.additive_share": [0.1, 0.9]}, "methods.A-tree-expert.prior.additive_share"),
        ({}, {"methods.components.heritability": [0.1, 0.9]}, "methods.bpcrr.components.heritability"),
        (
            {},
            {
                "guess": {
                    "usual": {},
                    "h2": {"methods.prior.heritability": 0.5},
                    "d": {"methods.prior.dominance_share": 0.5},
                }
            },
            "usual and d of guess .* methods.A-tree-expert.prior.dominance_share",
        ),
    ],
)
def test_a_key_that_would_change_only_the_label_is_refused(tiny, source, axes, idle):
    source = tiny().source.model_dump(mode="json") | source
    with pytest.raises(InputError, match=f"{idle} has no effect"):
        scenarios_of(tiny(source=source, methods=["A-tree-expert", "bpcrr"], scenarios=axes))


def test_a_key_may_act_in_only_some_scenarios_or_methods(tiny):
    axes = {
        "source.burn_in": [0, 1],
        "by": {"eye": {}, "model": {"source.selection.parents": "A-REML"}},
        "methods.prior.additive_share": [0.1, 0.9],
    }
    assert len(scenarios_of(tiny(methods=["A-tree-expert", "AD-tree-expert"], scenarios=axes))) == 8


def test_the_report_says_so_if_a_users_code_ignores_an_axis(write_study, tmp_path):
    axes = {"methods.options.ignored": [1, 2], "methods.options.scale": [1, 2]}
    method = {"estimator": "my.py:Scaled", "options": {"ignored": 1, "scale": 1}}
    file = write_study(methods=[method], scenarios=axes, replicates=1)
    file.with_name("my.py").write_text(SCALED)
    run_jobs(load_study(file), tmp_path, report=True)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("exactly the same results") == page.count("The levels 1 and 2 of ignored gave") == 1


@pytest.mark.parametrize("name", bundled_studies())
def test_a_scenario_that_changes_nothing_has_the_studys_own_keys(name):
    study = load_study(name).model_copy(update={"scenarios": {}})
    [plain], [same] = (
        StudyRecipes(study.model_copy(update={"scenarios": axes})).scenarios.values()
        for axes in ({}, {"a": {"b": {}}})
    )
    assert [recipe.folder for recipe in plain] == [recipe.folder for recipe in same]
    for recipe in plain:  # as a job reads it
        assert recipe.model_validate_json(recipe.model_dump_json()).folder == recipe.folder


def test_a_new_scenario_runs_only_what_it_changes(tiny, tmp_path):
    base = repeatable(run_jobs(tiny(), tmp_path)).drop(columns="scenario")
    assert work_left(tiny(scenarios=GUESSES), tmp_path) == [("fit", "A-tree-expert")]
    scores = repeatable(run_jobs(tiny(scenarios=GUESSES), tmp_path, report=True))
    usual, bold = (
        rows.drop(columns=["scenario", "heritability"]).reset_index(drop=True)
        for _, rows in scores.groupby("scenario")
    )
    pd.testing.assert_frame_equal(usual, base, check_exact=True)
    assert set(bold["method"][bold["value"] != usual["value"]]) == {"A-tree-expert"}
    assert "heritability=0.6" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_scenarios_have_common_random_numbers(tiny, tmp_path):
    scores = run_jobs(tiny(scenarios={"source.genome.markers_per_chromosome": [20, 100]}), tmp_path)
    crps = scores.query("metric == 'crps_genetic'").pivot_table(
        "value", ["method", "replicate", "dataset"], "scenario"
    )
    np.testing.assert_array_equal(*crps.loc["phenotype"].to_numpy().T)
    assert (crps.loc["A-tree-expert"].diff(axis=1).iloc[:, 1] != 0).all()


def test_selection_on_a_model_starts_from_the_same_burn_in(write_study, tmp_path):
    ways = {
        "phenotype": {},
        "REML": {
            "source.selection": {"parents": "A-REML", "elite": {"method": "ADX-tree", "effect": "additive"}}
        },
        "failing": {"source.selection.parents": "Failing"},
    }
    file = write_study(methods=["phenotype", "my.py:Failing"], scenarios={"source.burn_in": [1], "way": ways})
    file.with_name("my.py").write_text("class Failing:\n    def fit(self, data, *, rng):\n        1 / 0")
    run_jobs(study := load_study(file), tmp_path, report=True)
    years = (
        pd.concat(
            {
                one.levels["way"]: read_years(tmp_path / "store" / one.source.folder, range(1, 3))
                for one in StudyRecipes(study).scenarios.values()
            },
            names=["scenario"],
        )
        .reset_index("scenario")
        .set_index(["scenario", "year", "replicate"])
        .sort_index()
    )
    merit = years["parents_mean_g"].unstack("scenario")
    assert merit.loc[1, "REML"].equals(merit.loc[1, "phenotype"])
    assert (merit.loc[3, "REML"] != merit.loc[3, "phenotype"]).all()

    assert merit["failing"].equals(merit["phenotype"])
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("fell back on the phenotype") == 1
    assert "way=failing, 4 selections fell back" in page
    assert "ZeroDivisionError" in page
    [said] = failed_fits(tmp_path)
    assert said.startswith("Failing: 12 of 12 fits failed. The first: ZeroDivisionError")


def test_a_heritability_stands_for_its_residual_variance(tiny, tmp_path):
    ways = {
        "ratio": {"source.trait.heritability": 0.25},
        "variance": {"source.trait.residual_variance": 3},
        "usual": {},
    }
    scores = repeatable(run_jobs(tiny(methods=["phenotype"], scenarios={"by": ways}), tmp_path))
    ratio, variance, usual = (scores.query(f"scenario == 'by={way}'")["value"].tolist() for way in ways)
    assert ratio == variance != usual


def test_pruning_removes_what_no_study_uses_and_nothing_of_the_users(tiny, tmp_path):
    kept, other = tiny(methods=["phenotype"]), tiny(seed=6)
    for study in (tiny(), other, kept):
        run_jobs(study, tmp_path)
    names = [name_of(entry.folder) for entry in stale_entries([kept, other], tmp_path)]
    assert sorted(names) == ["A-tree-expert", "summary"]

    entries = stale_entries([kept], tmp_path)
    mine = next(entry.folder for entry in entries if entry.folder.name.startswith("founders")) / "notes.txt"
    mine.write_text("mine")
    trials = next(entry.folder for entry in entries if entry.folder.name.startswith("source")) / "trials"
    trials.symlink_to(elsewhere := trials.rename(tmp_path / "elsewhere"))
    assert [entry.folder for entry in prune([kept], tmp_path)] == [entry.folder for entry in entries]
    assert list(elsewhere.iterdir())
    assert [entry.folder for entry in entries if entry.folder.exists()] == [mine.parent, trials.parent]
    assert list(mine.parent.iterdir()) == [mine]
    assert stale_entries([kept], tmp_path) == work_left(kept, tmp_path) == []
