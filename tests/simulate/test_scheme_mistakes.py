"""A mistake in a scheme is refused when the study is read, and the message names its step."""

import pytest
from simulate.small import LINES, scheme_settings

from breeding_sim.errors import InputError
from breeding_sim.study.spec.scenarios import scenarios_of
from breeding_sim.study.spec.study import Study


def study(steps=None, scenarios=None, **source):
    content = scheme_settings(LINES | (steps or {}), **source)
    stated = {
        "replicates": 1,
        "methods": ["A-REML"],
        "top": 2,
        "source": content,
        "scenarios": scenarios or {},
    }
    return Study.parse(stated, origin="The study")


GS = {"model": "A-REML", "records": "last pyt"}
BY_GS = {"ayt": {"trial": "last pyt", "best": 4, "by": "gs"}}


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ({"f1": {"crosses": 6}}, r"scheme.f1: a step needs one of the keys select, renew"),
        ({"f1": "parents"}, r"scheme.f1: a step needs one of"),
        ({"f1": {"cross": "parents", "clone": "parents"}}, "scheme.f1: .* cross and clone"),
        ({"f1": {"cross": "parents", "croses": 6}}, "scheme.f1.croses: .* Did you mean crosses"),
        ({"f1": {"cross": "parents"}}, "scheme.f1: a cross needs a number"),
        (
            {"f1": {"cross": "parents", "crosses": 2, "design": "nested"}},
            "scheme.f1: crosses and design: nested each",
        ),
        (
            {"f1": {"cross": "parent", "crosses": 6}},
            "step f1: there is no population 'parent'. Did you mean parents",
        ),
        ({"f1": {"cross": "pool 2", "crosses": 6}}, "step f1: there is no population 'pool 2'"),
        (
            {"f1": {"cross": "parents", "crosses": 67}},
            "Step f1, year 1: Cannot make 67 distinct crosses among 12",
        ),
        (
            {"f1": {"cross": "parents", "design": "nested"}},
            "Step f1, year 1: Not all of these parents have a sex",
        ),
        ({"f1": {"cross": "parents", "plan": [[1, 13]]}}, "Step f1, year 1: .* number 13"),
        (
            {"f1": {"cross": "parents", "plan": [["1", "Apache"]]}},
            "Step f1, year 1: No founder is named Apache",
        ),
        ({"f1": {"cross": "parents", "crosses": 6, "sex": "F"}}, "Step f1, year 1: No candidate is of sex F"),
        ({"f1": {"cross": "f1", "crosses": 6}}, "step f1 needs itself .* `last f1`"),
        ({"f1": {"cross": "last ayt", "crosses": 6}}, "f1, dh, pyt, ayt wait for each other for ever"),
        ({"dh": {"doubled_haploids": "last f1", "progeny": 10**7}}, "scheme.dh.progeny"),
        (
            {"dh": {"doubled_haploids": "founders", "progeny": 10**6}},
            "Step dh, year 1: That makes 12,000,000 progeny",
        ),
        ({"pyt": {"trial": "last dh", "best": 9}}, "Step pyt, year 3: The candidates have no phenotypes"),
        ({"pyt": {"trial": "last dh", "traits": "protein"}}, "step pyt: there is no trait 'protein'"),
        (
            {"pyt": {"trial": "last dh", "replicates": 0.5, "field": {}}},
            "Step pyt, year 3: A field needs a whole",
        ),
        (
            {"pyt": {"trial": "last dh", "testers": "founders", "tester_count": 13}},
            "Step pyt, year 3: tester_count is 13",
        ),
        ({"ayt": {"trial": "last pyt", "best": 31}}, "Step ayt, year 4: Cannot select 31 of 30"),
        ({"ayt": {"trial": "last pyt", "best": 13}}, "Step parents, year 5: 13 newcomers are too many"),
        ({"ayt": {"trial": "last pyt", "by": "random"}}, "scheme.ayt: by and shortlist need best"),
        ({"parents": {"renew": "last ayt"}}, "scheme.parents: .* start: founders"),
        ({"parents": {"renew": "last ayt", "start": "dh"}}, "step parents: there is no start 'dh'"),
        ({"parents": {"renew": "last ayt", "start": "parents"}}, "Step parents cannot start"),
        ({"founders": {"select": "dh"}}, "step founders needs another name"),
        ({"a.b": {"select": "dh"}}, "a step's name starts with a letter"),
        (BY_GS, "step ayt: there is no criterion 'gs'"),
        ({"dh": {"doubled_haploid": "last f1"}}, "Did you mean doubled_haploids"),
        (
            {"ayt": {"trial": "last pyt", "best": 0.1}},
            "scheme.ayt.best: must be a whole number, a share such as 10%",
        ),
        (BY_GS | {"gs": GS | {"model": "A-RML"}}, "step gs: There is no method 'A-RML'"),
        (BY_GS | {"gs": GS | {"records": "last dh"}}, "step gs: there is no trial 'dh'"),
        (BY_GS | {"gs": GS | {"records": "ayt"}}, "needs itself within one year"),
        (
            {"gs": {"model": "A-REML"}, "pyt": {"trial": "last dh", "best": 9, "by": "gs"}},
            "Step pyt, year 3: .* to train gs",
        ),
    ],
)
def test_a_faulty_step(steps, message):
    with pytest.raises(InputError, match=message):
        study(steps)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"after_burn_in": {"pyt": {"bets": 3}}}, "after_burn_in.pyt.bets: .* Did you mean best"),
        ({"after_burn_in": {"parent": {"best": 2}}}, "no step parent to change. Did you mean parents"),
        ({"males": [1, 2]}, "males: must be a number of the last founders"),
        ({"after_burn_in": {"pyr": None}}, "there is no step pyr to end"),
        ({"after_burn_in": {"dh": None}}, "after the burn-in, step pyt: there is no population 'dh'"),
        ({"after_burn_in": {"ayt": {"best": 7}}, "burn_in": 6}, "Step ayt, year 7: Cannot select 7 of 6"),
        ({"after_burn_in": {"ayt": {"best": 2}}, "burn_in": 8}, "leaves no year"),
        ({"trials": {"years": [2]}}, "in year 2 the programme yielded only 'parents', 'f1', 'dh'"),
        ({"trials": {"stage": "dh"}}, "no phenotypes.* trials.records"),
        ({"trials": {"stage": "dh", "records": "last ayt", "years": [4]}}, "there are none by year 4"),
        ({"trials": {"stage": "pty"}}, "trials.stage: there is no stage 'pty'"),
        ({"trials": {"traits": "fat"}}, "trials.traits has fat"),
        ({"stages": {"crosses": 50}}, "which scheme replaces"),
        ({"selection": {"parents": "A-REML"}}, "selection is for the built-in"),
        ({"budget": {"per_year": 9, "adjust": "dh.progeny"}}, "the cost does not rise with dh.progeny"),
        ({"budget": {"per_year": 9, "adjust": "dh.best"}}, "states no number dh.best"),
        (
            {"budget": {"per_year": 9, "adjust": "ayt.locations"}, "costs": {"plot": 9}},
            "even with ayt.locations at 1",
        ),
        (
            {"budget": {"per_year": 1e6, "adjust": "f1.crosses"}, "costs": {"plot": 9}},
            "with f1.crosses at .* Step f1",
        ),
    ],
)
def test_a_fault_around_the_steps(source, message):
    with pytest.raises(InputError, match=message):
        study(**source)


def test_any_number_or_method_is_an_axis():
    axes = {"source.scheme.ayt.best": [2, 3], "source.scheme.gs.model": ["A-REML", "A-tree"]}
    sources = [one.study.source for one in scenarios_of(study(BY_GS | {"gs": GS}, axes)).values()]
    found = [
        (one.scheme["ayt"].best, *(model.method.engine for model in one.models.values())) for one in sources
    ]
    assert found == [(2, "reml"), (2, "quadrature"), (3, "reml"), (3, "quadrature")]


def test_a_model_must_be_used_in_some_scenario():
    assert len(scenarios_of(study({"gs": GS}, {"source.scheme.ayt.by": ["phenotype", "gs"]}))) == 2
    with pytest.raises(InputError, match="No step selects by gs"):
        scenarios_of(study({"gs": GS}))


@pytest.mark.parametrize("axis", ["source.after_burn_in.dh.progeny", "source.environments.year_share"])
def test_an_axis_without_effect_is_refused(axis):
    budget = {"budget": {"per_year": 100, "adjust": "dh.progeny"}, "costs": {"plot": 1}}
    with pytest.raises(InputError, match="has no effect"):
        scenarios_of(study(scenarios={axis: [1, 0.5] if "share" in axis else [5, 6]}, **budget))


def test_the_usual_trial_is_one_that_exists():
    ending = {"burn_in": 6, "after_burn_in": {"pyt": None, "ayt": None, "parents": {"select": "founders"}}}
    assert study(**ending).source.trials.years == (6,)
    fat = study(
        {"pyt": {"trial": "last dh", "traits": "fat"}, "ayt": LINES["ayt"] | {"by": "fat"}},
        other_traits={"fat": {}},
    )
    assert fat.source.trials.traits == ("fat",)
    untested = study({"pyt": None, "ayt": {"select": "dh", "best": 4, "by": "random"}}).source
    assert untested.trials.years == ()


def test_a_level_that_cannot_run_is_named():
    with pytest.raises(InputError, match=r"(?s)scenario best=7 .* Step ayt, year 4"):
        scenarios_of(study(scenarios={"source.scheme.ayt.best": [2, 7]}))
