"""Shared by the scripts here: scores by family of method and number of components, and their drawing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from breeding_sim.model.additive_forms import chosen_components
from breeding_sim.model.fit import Status
from breeding_sim.model.methods import Method
from breeding_sim.model.priors.beliefs import Ridge
from breeding_sim.report.results import StudyResults
from breeding_sim.report.style import INK, MUTED, PALETTE, panels
from breeding_sim.report.wording import in_prose
from breeding_sim.scoring.error_rules import POPULATION
from breeding_sim.scoring.summaries import column_means

_KINDS = [
    "method",
    "label",
    "family",
    "engine",
    "k",
    "share",
    "best",
    "fixed",
    "unit",
    "vanraden",
    "response",
]


def fold_scores(results: StudyResults) -> pd.DataFrame:
    """`results.folds` with the columns of `_kinds`. Unlike the summaries, it keeps unconverged fits."""
    return (
        _with_kinds(results.folds, results.methods, results)
        if results.folded
        else pd.DataFrame(columns=_KINDS)
    )


def whole_fits(results: StudyResults) -> pd.DataFrame:
    """Likewise, the fits to all records."""
    data = results.folded
    if data is None or not data.whole_methods:
        return pd.DataFrame(columns=[*_KINDS, "replicate", "trial", "variance", "heritability", "trace"])
    return _with_kinds(data.whole_fits, data.whole_methods, results)


def by_fold(scores: pd.DataFrame, metric: str, results: StudyResults) -> pd.DataFrame:
    """One trial's fold scores as folds × methods, indexed so that `column_means` gives the study's errors."""
    named = scores.assign(replicate=scores["repeat"], **{POPULATION: scores["repeat"]})
    index = list(dict.fromkeys([*results.errors.keys, "fold"]))
    return named.pivot(index=index, columns="method", values=metric)


def box_values(scores: pd.DataFrame, metric: str, results: StudyResults) -> pd.DataFrame:
    """As `by_fold`, with the folds of a population averaged."""
    return by_fold(scores, metric, results).groupby(list(results.errors.keys)).mean()


def boxes_note(results: StudyResults) -> str:
    return " A box is of the populations' means over their folds." * results.has_populations


def first_k_note(results: StudyResults) -> str:
    """The rule's k, and a share of the markers' variance, differ a little between populations."""
    return (
        " The best k, and whatever else is said of the components, is the first population's."
        * results.has_populations
    )


def over_populations(fits: pd.DataFrame, column: str) -> pd.DataFrame:
    """A row for each trial and method of the whole fits, with the columns of `column_means` for this one."""
    values = fits.pivot(index="replicate", columns=["trial", "method"], values=column)
    kinds = fits.drop_duplicates(["trial", "method"])[["trial", *_KINDS]]
    return kinds.join(column_means(values), on=["trial", "method"])


def draw_truth(line: Callable[..., object], fits: pd.DataFrame) -> None:
    """`line` is an axis's `axhline` or `axvline`, and `fits` are the whole fits of its trial."""
    if len(fits) and fits["true_variance"].notna().any():
        line(fits["true_variance"].mean(), color=INK, linestyle="--", linewidth=1, label="True value")


def unstable_note(rows: pd.DataFrame) -> str:
    """For the caption of a figure that shows these fits."""
    counts = (rows["status"] != Status.OK).groupby(rows["label"], sort=False).agg(["sum", "size"])
    parts = [f"{bad} of {size} of {label}" for label, bad, size in counts.itertuples() if bad]
    return f" It includes fits that did not end stable: {in_prose(parts, most=len(parts))}." if parts else ""


def _with_kinds(fits: pd.DataFrame, methods: Sequence[Method], results: StudyResults) -> pd.DataFrame:
    kinds = pd.DataFrame([_kinds(method, results) for method in methods], columns=_KINDS)
    return fits[fits["status"] != Status.FAILED].merge(kinds, on="method")


def _kinds(method: Method, results: StudyResults) -> dict[str, object]:
    """`k` is the number of components that were used, and `share` is theirs of the markers' variance."""
    choice = method.components
    used = chosen_components(results.example, choice) if choice else None
    return {
        "method": method.name,
        "label": method.label,
        "family": method.family,
        "engine": method.engine,
        "k": len(used) if used else np.nan,
        "share": used.cumulative_share[-1] if used else np.nan,
        "best": bool(choice and choice.count == "best"),
        "fixed": isinstance(method.prior, Ridge) and method.prior.additive == "fixed",
        "unit": bool(choice and choice.scaling == "unit"),
        "vanraden": method.vanraden,
        "response": method.options.get("response"),
    }


def family_colours(results: StudyResults) -> dict[str, str]:
    methods = [*results.methods, *(results.folded.whole_methods if results.folded else ())]
    return dict(
        zip(dict.fromkeys(method.family for method in methods), cycle([*PALETTE, MUTED]), strict=False)
    )


def trial_panels(rows: pd.DataFrame) -> tuple[Figure, Iterator[tuple[Axes, str, pd.DataFrame]]]:
    """A figure, and each trial's titled axes, name and rows."""
    trials = rows.groupby("trial", sort=False)
    figure, axes = panels(len(trials), columns=2, height=3.8)
    for axis, (trial, _) in zip(axes, trials, strict=True):
        axis.set_title(str(trial))
    return figure, ((axis, str(trial), own) for axis, (trial, own) in zip(axes, trials, strict=True))


def add_legend(figure: Figure) -> None:
    """One below all the panels, with each label once."""
    entries = {
        label: handle
        for axis in figure.axes
        for handle, label in zip(*axis.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=3)


def draw_boxes(
    axis: Axes, values: Mapping[float, pd.Series], *, width: float, colour: str, label: str | None = None
) -> None:
    """A box at each position."""
    axis.boxplot(
        [np.asarray(one.dropna()) for one in values.values()],
        positions=list(values),
        widths=width,
        manage_ticks=False,
        patch_artist=True,
        boxprops={"facecolor": colour, "edgecolor": INK, "linewidth": 0.8},
        medianprops={"color": INK},
        flierprops={"markersize": 2.5},
        label=label,
    )
