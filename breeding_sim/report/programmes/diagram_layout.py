"""Where a scheme's steps and flows go in its diagram.

Steps stand in at most two columns, and material moves down them. A flow that does not go straight to the box
below runs in a gutter beside or between the columns, so that none crosses a box.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from breeding_sim.simulate.scheme import Scheme, start_of
from breeding_sim.simulate.steps import ModelStep, YieldTrial

LEFT, MIDDLE, RIGHT = range(3)  # the gutters


class Role(StrEnum):
    MATERIAL = "Material"
    TESTERS = "Testers"
    INFORMATION = "Records and estimates"


class Flow(NamedTuple):
    source: str
    target: str
    role: Role
    last_year: bool


class Place(NamedTuple):
    column: int
    row: int


class Track(NamedTuple):
    """Flows that share a line, as they have one source or one target."""

    gutter: int
    lane: int  # 0 is next to the boxes, or in the middle gutter the leftmost
    flows: list[Flow]


def flows_of(scheme: Scheme) -> list[Flow]:
    """Between steps. The founders are only named in the boxes."""
    flows = []
    for name, step in scheme.items():
        others = Role.TESTERS if isinstance(step, YieldTrial) else Role.MATERIAL
        for one in step.inputs:
            flows.append(
                Flow(one.name, name, Role.MATERIAL if one in step.candidates else others, one.years_back > 0)
            )
        for one in step.training if isinstance(step, ModelStep) else ():
            flows.append(Flow(one.name, name, Role.INFORMATION, one.years_back > 0))
        flows += [Flow(model, name, Role.INFORMATION, False) for model in step.criteria]
    return [flow for flow in dict.fromkeys(flows) if flow.source in scheme]


def places_of(scheme: Scheme) -> dict[str, Place]:
    """Separate pools get a column each. In a single one, side branches and models take the second."""
    trees, places, heights = list(_trees(scheme)), dict[str, Place](), [0, 0]
    pools = sum(len(tree) > 1 for tree in trees) > 1

    def put(name: str, column: int, below: int = -1) -> None:
        places[name] = Place(column, max(heights[column], below + 1))
        heights[column] = places[name].row + 1

    for tree in trees:
        continued: set[str] = set()
        for name, source in tree.items():
            if source is None:
                put(name, heights.index(min(heights)))
            else:
                branches = source in continued and not pools
                put(name, 1 if branches else places[source].column, places[source].row)
                continued.add(source)
    for name in (name for name in scheme if name not in places):
        user = min((places[one] for one in places if name in scheme[one].criteria), default=Place(1, 0))
        column = user.column if pools else 1
        taken = {place.row for place in places.values() if place.column == column}
        free = set(range(len(scheme) + 1)) - taken
        places[name] = Place(column, min(free, key=lambda row: (abs(row - user.row), row)))
    return places


def _trees(scheme: Scheme) -> Iterator[dict[str, str | None]]:
    """Lines of descent, the longest first: each step with the one that it follows, depth first."""
    left = [name for name, step in scheme.items() if not isinstance(step, ModelStep)]

    def tree_from(root: str) -> dict[str, str | None]:
        tree: dict[str, str | None] = {}
        waiting: list[tuple[str, str | None]] = [(root, None)]
        while waiting:
            name, source = waiting.pop()
            if name not in tree:
                tree[name] = source
                takers = [one for one in left if name in (given.name for given in scheme[one].candidates)]
                # A list that is renewed from a step is a way back, so the pipeline goes on first.
                takers.sort(key=lambda one: start_of(scheme[one]) is not None)
                waiting += [(one, name) for one in reversed(takers)]
        return tree

    while left:
        tree = max(map(tree_from, left), key=len)
        yield tree
        left = [name for name in left if name not in tree]


def routes_of(flows: list[Flow], places: Mapping[str, Place]) -> tuple[list[Flow], list[Track]]:
    """The flows that go straight down, and the tracks of the others."""
    straight: dict[str, Flow] = {}
    aside = defaultdict(list)
    for flow in flows:
        source, target = places[flow.source], places[flow.target]
        if target == (source.column, source.row + 1) and flow.source not in straight:
            straight[flow.source] = flow
        else:
            gutter = MIDDLE if source.column != target.column else RIGHT if source.column else LEFT
            aside[gutter, flow.role, flow.last_year].append(flow)

    def span(bundle: list[Flow]) -> range:
        rows = [places[name].row for flow in bundle for name in (flow.source, flow.target)]
        return range(min(rows), max(rows) + 1)

    bundles = [(gutter, bundle) for (gutter, *_), alike in aside.items() for bundle in _bundles(alike)]
    tracks, used = [], defaultdict[tuple[int, int], set[int]](set)
    for gutter, bundle in sorted(bundles, key=lambda one: len(span(one[1]))):
        lane = next(lane for lane in range(len(bundles)) if used[gutter, lane].isdisjoint(span(bundle)))
        used[gutter, lane].update(span(bundle))
        tracks.append(Track(gutter, lane, bundle))
    return list(straight.values()), tracks


def _bundles(flows: list[Flow]) -> Iterator[list[Flow]]:
    """A line with several sources and several targets would not say which feeds which."""
    while flows:
        ends = Counter((end, getattr(flow, end)) for flow in flows for end in ("source", "target"))
        [((end, name), _)] = ends.most_common(1)
        yield [flow for flow in flows if getattr(flow, end) == name]
        flows = [flow for flow in flows if getattr(flow, end) != name]
