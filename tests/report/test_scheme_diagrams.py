from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.patches import FancyBboxPatch

from breeding_sim.report.programmes.diagram import scheme_diagram
from breeding_sim.report.programmes.diagram_layout import Flow, Role, flows_of, places_of, routes_of
from breeding_sim.report.programmes.step_wording import described
from breeding_sim.report.style import figure_style
from breeding_sim.simulate.scheme import changed
from breeding_sim.study.spec.scenarios import scenarios_of
from breeding_sim.study.study_files import load_study

NAMES = list("abcdefgh")
INPUTS = st.lists(st.sampled_from([*NAMES, *(f"last {name}" for name in NAMES)]), min_size=1, max_size=3)
STEPS = st.one_of(
    st.fixed_dictionaries({"select": INPUTS, "best": st.just(2), "by": st.sampled_from(["gs", "phenotype"])}),
    st.fixed_dictionaries({"renew": INPUTS, "start": st.just("founders")}),
    st.fixed_dictionaries({"cross": INPUTS, "fathers": INPUTS, "crosses": st.just(2)}),
    st.fixed_dictionaries({"trial": INPUTS}, optional={"testers": INPUTS}),
)
MODELS = st.fixed_dictionaries({"model": st.just("A-REML"), "records": INPUTS})


def last_scheme(study):
    return list(scenarios_of(load_study(study)).values())[-1].study.source.schemes()[1]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(NAMES), STEPS, min_size=1), MODELS)
def test_the_lines_show_every_flow_and_no_other(steps, model):
    scheme = changed({}, {**steps, "gs": model})
    places, flows = places_of(scheme), flows_of(scheme)
    assert len(set(places.values())) == len(scheme)
    straight, tracks = routes_of(flows, places)
    # A reader takes any end without an arrowhead to feed any end with one.
    read = [
        Flow(source, target, *track.flows[0][2:])
        for track in tracks
        for source in {flow.source for flow in track.flows}
        for target in {flow.target for flow in track.flows}
    ]
    assert sorted([*straight, *read]) == sorted(flows)
    for first, second in combinations(tracks, 2):
        if first[:2] == second[:2]:
            one, other = (
                [places[name].row for flow in own.flows for name in flow[:2]] for own in (first, second)
            )
            assert max(one) < min(other) or max(other) < min(one)


def test_each_pool_has_a_column_and_is_tested_with_the_other():
    scheme = last_scheme("hybrid")
    columns = {(name[0], place.column) for name, place in places_of(scheme).items() if name != "hybrid"}
    assert columns == {("a", 0), ("b", 1)}
    assert {flow for flow in flows_of(scheme) if flow.target in ("a_tc2", "a_parents")} == {
        Flow("a_tc1", "a_tc2", Role.MATERIAL, True),
        Flow("b_testers", "a_tc2", Role.TESTERS, False),
        Flow("a_tc1", "a_parents", Role.MATERIAL, True),
        Flow("a_model", "a_parents", Role.INFORMATION, False),
    }


@pytest.mark.parametrize("study", ["livestock", "hybrid"])
def test_all_text_stays_in_its_box(study):
    scheme = {**last_scheme(study), **changed({}, {"A_long_name_" * 9: {"select": "founders"}})}
    with figure_style():
        sizes = dict.fromkeys(scheme, 123_456)
        figure = scheme_diagram("$a$ <b>", scheme, sizes, sizes, dict.fromkeys(scheme, "changed"))
        FigureCanvasAgg(figure)
        [axis] = figure.axes
        boxes = [one.get_window_extent() for one in axis.patches if isinstance(one, FancyBboxPatch)]
        texts = [text.get_window_extent() for text in axis.texts[1:]]
    assert axis.texts[0].get_text().startswith("$a$ <b>")
    assert all(any(box.count_contains(text.corners()) == 4 for box in boxes) for text in texts)
    assert not any(first.overlaps(second) for first, second in combinations(texts, 2))


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"select": ["pyt", "last ayt"]}, "pyt and last year's ayt."),
        (
            {"select": "herd", "best": {"F": 5, "M": 1}, "by": {"milk": 1, "fat": -0.5}},
            "The best 5 females and 1 male of herd (by milk − 0.5 × fat).",
        ),
        (
            {"cross": "herd", "crosses": 9, "inbreeding_rate": 0.005},
            "9 crosses among herd (by phenotype), by optimal contributions at 0.5% inbreeding.",
        ),
        ({"select": "last pyt", "best": "2.5%"}, "The best 2.5% of last year's pyt (by phenotype)."),
        ({"select": "last ayt"}, "Last year's ayt."),
        ({"select": "founders", "named": "apache"}, "apache in founders."),
        (
            {
                "model": "A-REML",
                "records": "herd",
                "index": {"milk": 1, "fat": 2},
                "relationships": "pedigree",
            },
            "A-REML on the pedigree for milk + 2 × fat, trained on 3 years of herd. "
            "It estimates additive values.",
        ),
        ({"cross": "a", "fathers": "b", "design": "factorial"}, "Factorial crosses of a with b."),
        (
            {"backcross": "f1", "recurrent": "elite", "generations": 3},
            "1 progeny from each of f1, backcrossed 3 times to elite.",
        ),
    ],
)
def test_a_step_is_put_in_words(step, words):
    assert described("x", changed({}, {"x": step})["x"]) == words
