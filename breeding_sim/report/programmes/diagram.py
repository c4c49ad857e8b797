"""A scheme as boxes and arrows. All lengths are in inches, and y runs down the page."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from math import inf
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, Polygon

from breeding_sim.report.programmes.diagram_layout import (
    LEFT,
    MIDDLE,
    RIGHT,
    Flow,
    Role,
    Track,
    flows_of,
    places_of,
    routes_of,
)
from breeding_sim.report.programmes.step_wording import described
from breeding_sim.report.style import INK, MUTED, PALETTE
from breeding_sim.simulate.scheme import Scheme
from breeding_sim.simulate.steps import Breeding, IslandMating, ModelStep, PopulationStep, Step, YieldTrial

_BOX_WIDTH, _PADDING, _LINE, _ROW_GAP, _LANE, _HEAD = 4.1, 0.08, 0.165, 0.24, 0.13, 0.08
_LETTERS, _BOLD_LETTERS = 62, 46  # that fit a line
_COLOURS = {Role.MATERIAL: INK, Role.TESTERS: PALETTE[0], Role.INFORMATION: "#a3478a"}
_FILLS: dict[Any, str] = {
    (Breeding, IslandMating): "#e4f3ea",
    YieldTrial: "#e3eef8",
    ModelStep: "#f7e9f3",
    Step: "#f1f3f2",
}
_MARKED = "#c25400"

_End = tuple[str, bool]  # a step, and whether the line arrives there


class _Box(NamedTuple):
    left: float
    top: float
    height: float


def scheme_diagram(
    title: str, scheme: Scheme, sizes: Mapping[str, int], costs: Mapping[str, float], marks: Mapping[str, str]
) -> Figure:
    """The `sizes` and `costs` are of one year. `marks` has a few words for each step that is to stand out."""
    places, flows = places_of(scheme), flows_of(scheme)
    straight, tracks = routes_of(flows, places)
    texts = {name: _text(name, step, sizes, costs, marks) for name, step in scheme.items()}
    heights = [0.0] * (1 + max(place.row for place in places.values()))
    for name, place in places.items():
        heights[place.row] = max(heights[place.row], _LINE * sum(map(len, texts[name][:2])) + 2 * _PADDING)
    total = f": {money(sum(costs.values()))} a year" if any(costs.values()) else ""
    heading = textwrap.wrap(title + total, _BOLD_LETTERS * len({place.column for place in places.values()}))
    tops = list(accumulate((height + _ROW_GAP for height in heights), initial=_LINE * (len(heading) + 1.2)))
    left, middle, right = (
        _LANE * (2 + max((one.lane for one in tracks if one.gutter == gutter), default=-1))
        for gutter in (LEFT, MIDDLE, RIGHT)
    )
    lefts = [left + _HEAD, left + _BOX_WIDTH + middle + 3 * _HEAD]
    boxes = {name: _Box(lefts[column], tops[row], heights[row]) for name, (column, row) in places.items()}

    width, height = max(box.left for box in boxes.values()) + _BOX_WIDTH + right + _HEAD, tops[-1] + 0.3
    figure = Figure(figsize=(width, height))
    axis = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axis.set_axis_off()
    axis.text(lefts[0], 0.05, "\n".join(heading), size=10, weight="bold", va="top")
    for name, step in scheme.items():
        _draw_box(axis, boxes[name], step, *texts[name], marked=name in marks)
    for flow in straight:
        source, target = boxes[flow.source], boxes[flow.target]
        x = source.left + _BOX_WIDTH / 2
        _draw_line(axis, flow, (x, source.top + source.height), (x, target.top), head=True)
    _draw_tracks(axis, tracks, boxes, lefts)
    _add_key(figure, flows)
    return figure


def _text(
    name: str, step: Step, sizes: Mapping[str, int], costs: Mapping[str, float], marks: Mapping[str, str]
) -> tuple[list[str], list[str], str]:
    """The lines of the heading and of the description, and the note in the corner."""
    without_size = " (model)" if isinstance(step, ModelStep) else " (not yet)"
    size = f": {sizes[name]:,}" if name in sizes else without_size
    cost = f"costs {money(costs[name])}" if costs.get(name) else ""
    note = " · ".join(filter(None, [marks.get(name), cost]))
    heading = textwrap.wrap(name + size, max(_BOLD_LETTERS - len(note), 12))
    candidates = sum(sizes.get(one.name, inf) for one in step.candidates)
    if isinstance(step, PopulationStep) and (step.shortlist or 0) >= candidates:
        step = step.model_copy(update={"shortlist": None})  # it leaves nobody out
    return heading, textwrap.wrap(described(name, step), _LETTERS), note


def money(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 100 else f"{amount:.3g}"


def _draw_box(
    axis: Axes, box: _Box, step: Step, heading: list[str], lines: list[str], note: str, *, marked: bool
) -> None:
    axis.add_artist(
        FancyBboxPatch(
            (box.left, box.top),
            _BOX_WIDTH,
            box.height,
            boxstyle="round,pad=0,rounding_size=0.06",
            facecolor=next(fill for kind, fill in _FILLS.items() if isinstance(step, kind)),
            edgecolor=_MARKED if marked else "#b9c1bc",
            linewidth=1.6 if marked else 0.7,
        )
    )
    first = box.top + _PADDING + 0.75 * _LINE
    for number, line in enumerate([*heading, *lines]):
        font: dict[str, Any] = {"size": 9.5, "weight": "bold"} if number < len(heading) else {"size": 8.5}
        axis.text(box.left + _PADDING, first + number * _LINE, line, **font)
    colour = _MARKED if marked else "#5d6963"
    axis.text(box.left + _BOX_WIDTH - _PADDING, first, note, size=8.5, ha="right", color=colour)


def _draw_tracks(axis: Axes, tracks: Sequence[Track], boxes: Mapping[str, _Box], lefts: list[float]) -> None:
    # Each line meets its row at a height of its own, so that no two run into each other.
    ports = defaultdict[tuple[int, float], list[tuple[int, list[_End]]]](list)
    for number, track in enumerate(tracks):
        ends = list(
            dict.fromkeys(end for one in track.flows for end in ((one.source, False), (one.target, True)))
        )
        goes_across = (
            len(ends) == 2 and track.gutter == MIDDLE and len({boxes[name].top for name, _ in ends}) == 1
        )
        for together in [ends] if goes_across else [[end] for end in ends]:
            ports[track.gutter, boxes[together[0][0]].top].append((number, together))
    levels = defaultdict(list)
    for side in ports.values():
        for place, (number, together) in enumerate(side, start=1):
            for name, arrives in together:
                box = boxes[name]
                levels[number].append((box, box.top + box.height * place / (len(side) + 1), arrives))
    for number, track in enumerate(tracks):
        reach = _HEAD + _LANE * (track.lane + 1)
        column = 1 if track.gutter == RIGHT else 0
        x = lefts[column] + (-reach if track.gutter == LEFT else _BOX_WIDTH + reach)
        heights = [y for _, y, _ in levels[number]]
        _draw_line(axis, track.flows[0], (x, min(heights)), (x, max(heights)))
        for box, y, arrives in levels[number]:
            edge = box.left if x < box.left else box.left + _BOX_WIDTH
            _draw_line(axis, track.flows[0], (x, y), (edge, y), head=arrives)


def _draw_line(
    axis: Axes, flow: Flow, start: tuple[float, float], end: tuple[float, float], *, head: bool = False
) -> None:
    tail, tip = complex(*start), complex(*end)
    if head:
        back = _HEAD * (tail - tip) / abs(tail - tip)
        corners = [tip, tip + back * (1 + 0.45j), tip + back * (1 - 0.45j)]
        axis.add_artist(Polygon([(one.real, one.imag) for one in corners], color=_COLOURS[flow.role], lw=0))
        tip += back
    axis.add_artist(_line([tail.real, tip.real], [tail.imag, tip.imag], _COLOURS[flow.role], flow.last_year))


def _line(x: list[float], y: list[float], colour: str, last_year: bool) -> Line2D:
    return Line2D(x, y, color=colour, linewidth=1.2, linestyle=(0, (2, 1.4)) if last_year else "-")


def _add_key(figure: Figure, flows: Sequence[Flow]) -> None:
    key = {"This year's": _line([], [], INK, False), "Last year's": _line([], [], INK, True)}
    for role in (Role.TESTERS, Role.INFORMATION):
        if any(flow.role == role for flow in flows):
            key[role] = _line([], [], _COLOURS[role], False)
    figure.legend(key.values(), key, loc="lower center", ncols=4, fontsize=8.5, labelcolor=MUTED)
