"""How each method is drawn, by its label."""

from collections.abc import Iterator
from itertools import cycle

from breeding_sim.report.comparison.scores import Comparison
from breeding_sim.report.style import MUTED, PALETTE

_MARKERS = "os^vDPX"


def model_colours(results: Comparison) -> dict[str, str]:
    """Blue, green and red for one, two and three genetic terms, grey for none, and pink for a user's own."""
    by_terms = (MUTED, *PALETTE)
    return {
        results.labels[method.name]: PALETTE[3] if method.estimator else by_terms[len(method.terms)]
        for method in results.methods
    }


def model_lines(results: Comparison) -> dict[str, dict[str, str]]:
    """Methods that share a model share its colour, and take the next dash and marker."""
    colours, styles = model_colours(results), {}
    dashes: dict[str, Iterator[tuple[str, str]]] = {}
    for label in results.labels.values():
        colour = colours.get(label, MUTED)
        turns = dashes.setdefault(colour, zip(cycle(["-", "--", ":", "-."]), cycle(_MARKERS), strict=False))
        dash, marker = next(turns)
        styles[label] = {"color": colour, "linestyle": dash, "marker": marker}
    return styles


def method_lines(results: Comparison) -> dict[str, dict[str, str]]:
    """A colour for each method while the colours last, and `model_lines` for more methods than that."""
    models = [label for name, label in results.labels.items() if name != "phenotype"]
    if len(models) > len(PALETTE):
        return model_lines(results)
    colours = dict(zip(models, PALETTE, strict=False))
    return {
        label: {"color": colours.get(label, MUTED), "linestyle": "-", "marker": marker}
        for label, marker in zip(results.labels.values(), _MARKERS, strict=False)
    }
