"""Schemes of steps: what each does in a year, against the verbs' definitions."""

import gc
from functools import partial
from itertools import count, pairwise
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from simulate import small
from simulate.small import BANK, LINES, at_random, run_scheme, scheme_seasons

from breeding_sim import simulate as sim
from breeding_sim.errors import InputError
from breeding_sim.seeds import named_streams
from breeding_sim.simulate.circumstances import Environments
from breeding_sim.simulate.population import Cohort
from breeding_sim.simulate.year_columns import own_columns


def test_a_pipeline_fills_year_by_year_and_the_list_of_parents_rolls():
    years = scheme_seasons(LINES)
    assert [list(year.stages) for year in years[:4]] == [list(LINES)[:steps] for steps in (2, 3, 4, 5)]
    assert [len(stage) for stage in years[-1].stages.values()] == [12, 6, 30, 30, 4]
    assert years[3].stages["parents"].ids.tolist() == list(range(1, 13))
    for before, now in pairwise(years[3:]):
        assert now.stages["parents"].ids.tolist() == [
            *before.stages["parents"].ids[4:],
            *before.stages["ayt"].ids,
        ]
        assert set(now.stages["dh"].mothers) == set(before.stages["f1"].ids)
        assert {*now.stages["f1"].mothers, *now.stages["f1"].fathers} <= set(now.stages["parents"].ids)
        pyt = before.stages["pyt"]
        best = pd.DataFrame({"y": pyt.phenotypes, "family": pyt.families}, pyt.ids).sort_values(
            "y", ascending=False
        )
        assert now.stages["ayt"].ids.tolist() == best.groupby("family").head(1).index[:4].tolist()


def test_whole_families_and_at_most_so_many_of_each():
    scheme = LINES | {
        "some": {"select": "pyt", "best": 12},
        "capped": {"select": "some", "per_family": 2},
        "whole": {"select": "pyt", "families": 2, "best": 7},
    }
    stages = scheme_seasons(scheme, years=3)[-1].stages
    ranked = pd.DataFrame(
        {"y": stages["pyt"].phenotypes, "family": stages["pyt"].families}, stages["pyt"].ids
    )
    ranked = ranked.sort_values("y", ascending=False)
    assert stages["capped"].ids.tolist() == ranked[:12].groupby("family").head(2).index.tolist()
    in_best = ranked.family.isin(ranked.groupby("family").y.mean().nlargest(2).index)
    assert stages["whole"].ids.tolist() == ranked.index[in_best][:7].tolist()


def test_one_step_starts_from_anothers_start():
    scheme = {
        "herd": {"trial": "born", "start": {"trial": "born"}},
        "born": {
            "cross": "last herd",
            "best": 2,
            "crosses": 1,
            "progeny": 5,
            "start": {"select": "founders", "first": 3},
        },
    }
    [year] = scheme_seasons(scheme, years=1)
    assert {year.stages["born"].mothers[0], year.stages["born"].fathers[0]} == set(
        sim.select(year.before["herd"], 2).ids
    )
    assert year.before["herd"].ids.tolist() == [1, 2, 3]


def test_a_model_keeps_the_last_years_of_a_trial_that_has_ended():
    seen, scheme = [], LINES | {"gs": {"model": "mine", "records": "pyt", "years": 2}}
    scheme["ayt"] = {"trial": "dh", "best": 4, "by": "gs"}
    scheme["pyt"] = LINES["pyt"] | {"start": {"trial": "founders"}}
    scheme_seasons(scheme, {"mine": at_random(seen)}, burn_in=4, after_burn_in={"pyt": None}, years=12)
    assert [len(data.records) for data in seen] == [12, 42, *[60] * 9]
    assert seen[-1].records.fixed_names == ("intercept", "year 4 1")


def test_equal_estimates_are_chosen_among_at_random():
    scheme = LINES | {
        "gs": {"model": "flat", "records": "last pyt"},
        "ayt": {"trial": "dh", "best": "20%", "by": "gs"},
    }
    flat = sim.Selector(lambda data, rng: np.zeros(len(data.ids)), ())
    years = scheme_seasons(scheme, {"flat": flat}, years=20)[4:]
    places = np.array([year.stages["dh"].positions_of(year.stages["ayt"].ids) for year in years])
    assert places.shape == (16, 6)
    assert places.mean() == pytest.approx(14.5, abs=3)


@pytest.mark.parametrize("testers", [{}, {"testers": "founders"}])
def test_pooled_trials_are_compared_through_checks(testers):
    first = testers | {"tester_count": 1} if testers else {}
    scheme = {
        "one": {"trial": "pool 1", **first},
        "many": {"trial": "pool 2", "locations": 4, **testers},
        "both": {"select": ["one", "many"]},
    }
    trait = {"environment_variance": 100, "residual_variance": 1e-12}
    years = run_scheme(scheme, trait=trait, founders={"lines": 12, "pools": 2, "split_generations": 1}).years
    assert_allclose(years.both_cor_y_g, 1)


def test_a_trial_of_some_traits_leaves_the_others_phenotypes():
    scheme = {"first": {"trial": "founders"}, "second": {"trial": "first", "traits": "fat", "replicates": 2}}
    first, second = scheme_seasons(scheme, other_traits={"fat": {}}, years=1)[0].stages.values()
    assert_allclose(second.phenotypes, first.phenotypes)
    assert second.plots.of_trait(1).replicates.tolist() == [2] * 12


def test_a_list_is_renewed_within_each_sex_and_pays_for_its_newcomers():
    scheme = HERD | {
        "parents": {"renew": "young", "best": {"F": 3, "M": 1}, "start": "founders", "cost_each": 5}
    }
    for year in scheme_seasons(scheme, males=3):
        assert (len(year.stages["parents"].females), len(year.stages["parents"].males)) == (9, 3)
        assert year.costs["parents"] == 20


def test_contributions_count_the_coancestry_that_a_first_selection_adds():
    step = {
        "cross": "last young",
        "inbreeding_rate": 0.015,
        "crosses": 100,
        "progeny": 2,
        "best": {"F": 60, "M": 40},
    }
    scheme = {"born": step, "young": {"trial": "born", "start": {"trial": "calves"}}}
    scheme["calves"] = {"select": "last calves", "start": {"cross": "founders", "crosses": 25, "progeny": 8}}
    for year in scheme_seasons(scheme, males=6, years=3):
        before, after = (
            one.pedigree().relationships().mean() / 2 for one in (year.before["young"], year.stages["born"])
        )
        assert (after - before) / (1 - before) == pytest.approx(0.015, abs=0.004)


def test_a_filled_pipeline_has_every_stage_in_the_first_year():
    assert list(scheme_seasons(LINES, fill_pipeline=True)[0].stages) == list(LINES)


@settings(max_examples=10)
@given(st.permutations(list(LINES)))
def test_the_order_of_writing_changes_nothing(order):
    usual, other = (
        run_scheme(years=5).years,
        run_scheme({name: LINES[name] for name in order}, years=5, trials={"stage": "pyt"}).years,
    )
    pd.testing.assert_frame_equal(usual, other[usual.columns], atol=1e-12)


def test_the_wheat_programme_is_a_scheme_like_any_other():
    wheat = small.programme()
    written = {name: step.model_dump() for name, step in wheat.stages.scheme().items()}
    usual = sim.run_programme(wheat, BANK, np.random.default_rng(1)).years
    years = run_scheme(written, fill_pipeline=True, trait=wheat.trait, years=8).years
    assert_allclose(years[["parents_mean_g", "advanced_var_g"]], usual[["parents_mean_g", "ayt_var_g"]])


def test_scenarios_share_the_burn_in_and_then_steps_change_or_end():
    later = {"ayt": None, "pyt": {"replicates": 3}, "parents": {"renew": "last pyt", "best": 2}}
    usual, other = run_scheme().years, run_scheme(burn_in=5, after_burn_in=later).years
    pd.testing.assert_frame_equal(usual[:5], other[:5].dropna(axis="columns", how="all"), check_exact=True)
    assert other.ayt_mean_g[5:].isna().all()
    before, after = scheme_seasons(LINES, burn_in=5, after_burn_in=later)[4:6]
    assert set(after.stages["pyt"].plots.of_trait(0).replicates) == {3}
    assert after.stages["parents"].ids[-2:].tolist() == sim.select(before.stages["pyt"], 2).ids.tolist()


def test_a_model_is_trained_on_its_window_once_it_has_records():
    seen, model = [], {"model": "mine", "records": ["last pyt", "ayt"], "years": 2}
    scheme = LINES | {"gs": model, "parents": {"renew": "dh", "best": 3, "by": "gs", "start": "founders"}}
    scheme["f1"] = {"cross": "last parents", "crosses": 6}
    years = scheme_seasons(scheme, {"mine": at_random(seen)}, years=6)
    assert len(seen) == 3  # the first records are those of year 3, which count from year 4
    trials = [
        years[year - 1].stages[stage] for year, stage in ((4, "pyt"), (5, "pyt"), (5, "ayt"), (6, "ayt"))
    ]
    records = seen[-1].records
    assert_array_equal(records.response, np.concatenate([trial.phenotypes for trial in trials]))
    assert records.weights.tolist() == [1] * 60 + [4] * 8
    assert records.fixed_names == ("intercept", "year 5 1", "year 6 1")


def test_two_steps_share_a_models_estimates():
    seen = []
    scheme = LINES | {
        "gs": {"model": "mine"},
        "ayt": {"trial": "last pyt", "best": 4, "by": "gs"},
        "parents": {"renew": "last pyt", "best": 4, "by": "gs", "start": "founders"},
    }
    last = scheme_seasons(scheme, {"mine": at_random(seen)}, years=4)[-1].stages
    assert len(seen) == 1
    assert_array_equal(last["parents"].ids[-4:], last["ayt"].ids)


def test_cycles_each_select_and_cross():
    step = {
        "cross": "last pool",
        "best": 4,
        "by": "true yield",
        "crosses": 5,
        "progeny": 4,
        "start": "founders",
    }
    once, thrice = (
        scheme_seasons({"pool": step | {"cycles": n}}, years=2)[-1].stages["pool"] for n in (1, 3)
    )
    assert (set(once.generations), set(thrice.generations)) == ({2}, {6})
    assert thrice.genetic_values.mean() > once.genetic_values.mean()


def test_plans_backcrosses_selfing_and_clones():
    scheme = {
        "donor": {"select": "founders", "named": "12"},
        "f1": {"cross": "founders", "plan": [[1, 2], ["3", "11"]]},
        "bc2": {"backcross": "f1", "recurrent": "donor", "generations": 2, "progeny": 3},
        "f4": {"self_pollinate": "f1", "generations": 3, "progeny": 2},
        "copies": {"clone": "f4", "first": 1, "progeny": 5},
    }
    [year] = scheme_seasons(scheme, years=1)
    f1, bc2, f4, copies = (year.stages[name] for name in list(scheme)[1:])
    assert (f1.mothers.tolist(), f1.fathers.tolist()) == ([1, 3], [2, 11])
    assert (len(bc2), set(bc2.fathers), set(bc2.pedigree().inbreeding)) == (6, {12}, {0.5})
    assert f4.pedigree().inbreeding.tolist() == [7 / 8] * 4
    assert_array_equal(copies.dosages("qtl"), f4.dosages("qtl")[[0] * 5])


HERD = {
    "born": {"cross": "last parents", "design": "nested", "progeny": 10},
    "young": {"trial": "born"},
    "parents": {
        "select": "young",
        "best": {"F": 8, "M": 2},
        "by": {"yield": 1, "fat": -2},
        "start": "founders",
    },
}
TWO_TRAITS = {
    "males": 2,
    "other_traits": {"fat": {"residual_variance": 2}},
    "correlations": {"residual": 0.5},
}


def test_a_herd_is_selected_by_sex_on_an_index():
    year = scheme_seasons(HERD, **TWO_TRAITS)[-1]
    young, parents = year.stages["young"], year.stages["parents"]
    index = pd.Series(young.phenotypes - 2 * young.phenotypes_of("fat"), young.ids)
    assert parents.ids.tolist() == [
        *index[young.sexes == "F"].nlargest(8).index,
        *index[young.sexes == "M"].nlargest(2).index,
    ]
    assert_allclose(year.rankings["parents"].merit, young.genetic_values - 2 * young.values("fat"))


def test_residuals_have_each_traits_variance_and_their_correlation():
    scheme = {"copies": {"clone": "founders", "progeny": 1000}, "field": {"trial": "copies", "locations": 2}}
    field = scheme_seasons(scheme, years=1, trials={"years": []}, **TWO_TRAITS)[0].stages["field"]
    residuals = [field.phenotypes_of(name) - field.values(name) for name in ("yield", "fat")]
    assert_allclose(np.cov(residuals), np.array([[6, 0.5 * 12**0.5], [0.5 * 12**0.5, 2]]) / 2, rtol=0.06)


def test_the_yearly_inbreeding_is_the_pedigrees_and_contributions_limit_it():
    seen = []
    truncation = run_scheme(HERD, **TWO_TRAITS, years=12, statistics={"none": seen.append}).years
    assert_allclose(
        truncation.young_inbreeding, [year["young"].pedigree().inbreeding.mean() for year in seen]
    )
    limited = {
        "born": {"cross": "last young", "inbreeding_rate": 0.005, "crosses": 60, "progeny": 2},
        "young": {"trial": "born", "start": {"trial": "founders"}},
    }
    assert (
        run_scheme(limited, males=6, years=12).years.young_inbreeding.iloc[-1]
        < 0.6 * truncation.young_inbreeding.iloc[-1]
    )


def test_heterosis_is_the_hybrids_lead_over_their_parents():
    scheme = {
        "f1": {"cross": "pool 1", "fathers": "pool 2", "design": "factorial"},
        "lines": {"select": "founders"},
    }
    founders = {"lines": 12, "pools": 2, "split_generations": 10}
    [row] = run_scheme(scheme, founders=founders, trait={"dominance_mean": 1}, years=1).years.itertuples()
    assert row.f1_heterosis == pytest.approx(row.f1_mean_g - row.lines_mean_g)
    assert row.f1_heterosis > 1


def test_testcrosses_are_judged_by_their_hybrids_and_their_testers_get_an_effect():
    seen = []
    scheme = {
        "testers": {"select": "founders", "first": 3},
        "one": {"trial": "founders", "testers": "testers", "tester_count": 1},
        "all": {"trial": "founders", "testers": "testers"},
        "hybrids": {"cross": "founders", "fathers": "testers", "design": "factorial"},
        "gs": {"model": "mine", "records": ["one", "all"]},
        "best": {"select": "all", "best": 2, "by": "gs"},
    }
    trait = {"dominance_mean": 1, "residual_variance": 1e-12}
    [row] = run_scheme(scheme, trait=trait, years=1, selectors={"mine": at_random(seen)}).years.itertuples()
    assert (row.all_cor_y_g, row.all_mean_testcross) == pytest.approx((1, row.hybrids_mean_g))
    assert seen[0].records.fixed.sum(axis=0).tolist() == [24, 12]


@pytest.mark.parametrize(
    ("shares", "same_year", "same_place"),
    [({}, 0, 0), ({"year_share": 0.5, "location_share": 0.3}, 0.5, 0.3)],
)
def test_environments_share_their_years_and_their_locations_parts(shares, same_year, same_place):
    def covariates(stream):
        for year, location in ((1, 1), (1, 2), (2, 1)):
            season = partial(stream, year)
            yield NormalDist().inv_cdf(Environments(**shares).quantile(stream, season, year, location))

    rng = np.random.default_rng(1)
    drawn = np.cov([list(covariates(named_streams(rng))) for _ in range(1000)], rowvar=False)
    assert_allclose(drawn[0], [1, same_year, same_place], atol=0.12)


def test_all_trials_of_a_year_and_location_meet_one_environment():
    scheme = {"a": {"trial": "founders", "locations": 2}, "b": {"trial": "founders"}}
    trait = {"environment_variance": 9, "residual_variance": 1e-20}
    records = run_scheme(scheme, trait=trait, years=2, keep_records=True).records
    means = records.groupby(["year", "location", "stage"]).value.mean()
    assert_allclose(means.xs("b", level="stage"), means.xs("a", level="stage").iloc[::2], atol=1e-8)
    assert means.round(6).nunique() == 4


def test_a_schemes_traits_are_additive_unless_it_says_otherwise():
    seen, traits = [], {"trait": {"name": "milk"}, "other_traits": {"fat": {"dominance_mean": 1}}}
    [trial] = run_scheme(**traits, statistics={"none": seen.append}).trials
    kinds = [(one.name, one.dominance.any(), one.epistatic.any()) for one in seen[0]["f1"].traits]
    assert (trial.trait, kinds) == ("milk", [("milk", False, False), ("fat", True, False)])


def test_memory_does_not_grow_with_the_years():
    years = count(1)

    def cohorts(stages):
        if next(years) % 20:
            return None
        gc.collect()
        return sum(isinstance(one, Cohort) for one in gc.get_objects())

    scheme = LINES | {"gs": {"model": "mine", "records": "last pyt"}, "ayt": LINES["ayt"] | {"by": "gs"}}
    run = run_scheme(
        scheme,
        years=40,
        trials={"years": []},
        statistics={"cohorts": cohorts},
        selectors={"mine": at_random()},
    )
    halfway, at_the_end = run.years.cohorts.dropna()
    assert 0 < at_the_end <= halfway


def test_a_stage_is_predicted_from_other_trials_for_each_trait():
    trials = {
        "stage": "born",
        "records": "last young",
        "record_years": 2,
        "traits": ["yield", "fat"],
        "years": [5],
    }
    seen = []
    programme = run_scheme(HERD, **TWO_TRAITS, trials=trials, statistics={"none": seen.append})
    assert [(trial.name, trial.label) for trial in programme.trials] == [
        ("year5-yield", "born, yield"),
        ("year5-fat", "born, fat"),
    ]
    trial, everyone = programme.trials[1], sim.pool(seen[4]["born"], seen[2]["young"], seen[3]["young"])
    assert trial.truth.candidates.tolist() == list(range(80))
    assert_array_equal(trial.individuals, everyone.ids)
    assert_allclose(
        trial.truth.values["genetic"], everyone.values("fat") - everyone.values("fat").mean(), atol=1e-12
    )
    assert_allclose(
        trial.phenotypes,
        np.concatenate([[np.nan] * 80, *(seen[year]["young"].phenotypes_of("fat") for year in (2, 3))]),
    )
    assert trial.dataset.records.fixed.sum(axis=0).tolist() == [160, 80]
    assert list(trial.ids) == sorted(trial.ids)


def test_the_pedigree_and_all_records_are_saved(tmp_path):
    seen = []
    run_scheme(years=5, keep_records=True, statistics={"none": seen.append}).save(tmp_path)
    records, pedigree = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("records", "pedigree"))
    grown = [year[stage] for year in seen for stage in ("pyt", "ayt") if stage in year]
    assert_allclose(records.value, np.concatenate([trial.phenotypes for trial in grown]))
    assert records.id.tolist() == [i for trial in grown for i in trial.ids]
    assert pedigree.id.tolist() == list(range(1, 1 + 12 + 5 * 6 + 4 * 30))
    assert pedigree.set_index("id").mother[seen[-1]["dh"].ids].tolist() == seen[-1]["dh"].mothers.tolist()
    linked = pd.read_csv(tmp_path / "trials/year5/individuals.csv")
    assert linked.pedigree_id.tolist() == seen[-1]["pyt"].ids.tolist()


def test_own_statistics_become_columns():
    statistics = {
        "best": lambda stages: stages["parents"].genetic_values.max(),
        "more": lambda stages: {"steps": len(stages)},
    }
    years = run_scheme(statistics=statistics).years
    assert (years.best > years.parents_mean_g).all()
    assert years.steps.tolist() == [2, 3, 4, 5, 5, 5, 5, 5]


def test_two_steps_cannot_share_a_column():
    with pytest.raises(InputError, match="dh_exp and another both give the column dh_exp_het"):
        run_scheme(LINES | {"dh_exp": {"select": "pyt", "best": 5}})


def test_a_report_can_tell_own_statistics_from_every_built_in_column():
    scheme = HERD | {"hybrids": {"trial": "young", "testers": "founders", "tester_count": 1}}
    keys = TWO_TRAITS | {"other_traits": {"fat": {"dominance_mean": 1}}, "costs": {"plot": 1}, "years": 2}
    statistics = {"young_count": lambda stages: 1}
    wheat = sim.run_programme(small.programme(), BANK, np.random.default_rng(1), statistics=statistics)
    for run in (wheat, run_scheme(scheme, statistics=statistics, **keys)):
        assert own_columns(run.years.columns) == ["year", "young_count"]
