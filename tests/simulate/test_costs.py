"""What a scheme spends, and what a budget buys."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from simulate.small import LINES, at_random, run_scheme, scheme_seasons

PRICES = {"cross": 30, "individual": 1, "doubled_haploid": 7, "plot": 20, "testcross": 5, "genotype": 3}


def test_costs_count_what_is_made_grown_and_genotyped():
    scheme = LINES | {
        "pyt": {"trial": "last dh", "cost_each": 2},
        "gs": {"model": "mine", "records": "last pyt"},
        "ayt": {
            "trial": "last pyt",
            "best": 4,
            "by": "gs",
            "replicates": 2,
            "locations": 3,
            "testers": "founders",
        },
    }
    years = run_scheme(scheme, costs=PRICES, selectors={"mine": at_random()}).years
    parts = [6 * 31, 30 * 7, 30 * 2, 30 * 3 + 4 * 12 * (5 + 6 * 20)]
    assert years.cost.tolist() == [*np.cumsum(parts), *[sum(parts)] * 4]


def test_a_clone_needs_no_genotyping_of_its_own():
    scheme = {
        "copies": {"clone": "founders", "progeny": 2},
        "field": {"trial": "copies"},
        "gs": {"model": "mine", "records": "field"},
        "best": {"select": "founders", "best": 2, "by": "gs"},
    }
    years = scheme_seasons(scheme, {"mine": at_random()}, costs={"genotype": 1}, years=2)
    assert [year.costs["gs"] for year in years] == [12, 0]


@settings(max_examples=10)
@given(st.integers(1400, 20_000))
def test_a_budget_buys_as_many_as_it_can(per_year):
    budget = {"per_year": per_year, "adjust": "ayt.locations"}
    years = run_scheme(costs=PRICES, budget=budget, burn_in=4, years=5).years
    assert years.cost[3] == 6 * 31 + 30 * 27 + 320
    assert per_year - 320 < years.cost[4] <= per_year


def test_a_budget_moves_several_numbers_together():
    budget = {"per_year": 1000, "adjust": ["pyt.locations", "ayt.locations"]}
    assert run_scheme(costs={"plot": 1}, budget=budget, burn_in=4, years=5).years.cost[4] == 21 * (30 + 16)
