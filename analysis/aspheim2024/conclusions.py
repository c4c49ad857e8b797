"""Each conclusion of Aspheim et al. (2024), tested on each trait of this study."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from component_grids import by_fold, fold_scores, unstable_note, whole_fits

from breeding_sim.report.claims import Claim, Conclusion, conclusion_blocks
from breeding_sim.report.facets import first_scenario_only
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Section, Text
from breeding_sim.scoring.error_rules import POPULATION

# Where the paper says that two things are alike, we ask that they differ by less than these.
ACCURACY_MARGIN = 0.01
RATIO_MARGIN = 0.1  # of a slope, or of a variance as a share of the true one

# The paper's methods, as queries of the columns that component_grids.py adds.
DEFAULT, FIXED, UNIT = "k > 0 and ~fixed and ~unit", "fixed and ~unit", "unit"
PRIORS = {"the default prior": DEFAULT, "the fixed prior": FIXED}
ANIMAL, BAYESR, ID, ID_RES = "vanraden", "engine == 'bayesr'", "response == 'ID'", "response == 'ID+res'"


class Measure:
    """One score of one trait's fits. A method that the study lacks gives missing values."""

    def __init__(self, fits: pd.DataFrame, values: pd.DataFrame) -> None:
        self._methods = fits.drop_duplicates("method").sort_values("k", kind="stable")
        self._values = values

    def __call__(self, query: str, place: int = -1) -> pd.Series:
        """Of the methods that match, that with the most components, or with `place` 0 the fewest."""
        methods = self._methods.query(query)["method"]
        return self._values[methods.iloc[place]] if len(methods) else pd.Series(np.nan, self._values.index)


@first_scenario_only
def sections(results: StudyResults) -> list[Section]:
    folds, whole = fold_scores(results), whole_fits(results)
    conclusions = {
        trial: [*on_prediction(rows, results)] for trial, rows in folds.groupby("trial", sort=False)
    }
    note = "These compare predictions in the folds." + unstable_note(folds)
    if results.has_populations:
        note = "Every error is over populations." + unstable_note(folds)
        for trial, rows in whole.groupby("trial", sort=False):
            conclusions[trial] += [*on_variance(rows), *on_time(rows)]
    blocks = conclusion_blocks(conclusions, "conclusions", by="trial", unit=results.errors.unit)
    return [Section("The paper's conclusions", [Text(note), *blocks])]


def alike(text: str, score: str, difference: pd.Series, margin: float) -> list[Claim]:
    return [
        Claim(f"{text}: less than {margin} below", score, difference, margin),
        Claim(f"{text}: less than {margin} above", score, -difference, margin),
    ]


def as_accurate(text: str, difference: pd.Series) -> Claim:
    return Claim(f"{text} by less than {ACCURACY_MARGIN}", "Accuracy", difference, ACCURACY_MARGIN)


def on_prediction(folds: pd.DataFrame, results: StudyResults) -> Iterator[Conclusion]:
    accuracy, slope = (Measure(folds, by_fold(folds, metric, results)) for metric in ("correlation", "slope"))
    individuals = len(results.example.ids)
    half = f"{individuals / 4} <= k <= {individuals / 2}"
    yield Conclusion(
        "A quarter to a half of the components suffice",
        "Figures 2, S4",
        [
            as_accurate(
                f"With {name}, they trail the most", accuracy(f"{prior} and {half}") - accuracy(prior)
            )
            for name, prior in PRIORS.items()
        ],
    )
    yield Conclusion(
        "More components than the best k do no harm",
        "Figures 2, S4",
        [
            as_accurate(
                f"With {name}, the most trail the best k", accuracy(prior) - accuracy(f"{prior} and best")
            )
            for name, prior in PRIORS.items()
        ],
    )
    for rival, query in {"the animal model": ANIMAL, "BayesR": BAYESR}.items():
        yield Conclusion(
            f"BPCRR is as accurate as {rival}, from the best k on",
            "Figure 3",
            [
                as_accurate(f"With {count}, it trails", accuracy(chosen) - accuracy(query))
                for count, chosen in {
                    "the best k": f"{DEFAULT} and best",
                    "the most components": DEFAULT,
                }.items()
            ],
        )
    yield Conclusion(
        "The default prior is unbiased even with few components",
        "Figure 3",
        alike("Its slope with the fewest, against 1", "Slope", slope(DEFAULT, 0) - 1, RATIO_MARGIN),
    )
    yield Conclusion(
        "With few components the fixed prior underestimates breeding values",
        "Figure 3",
        [Claim("At the best k its slope is above 1", "Slope", slope(f"{FIXED} and best") - 1)],
    )
    yield Conclusion(
        "Unit scaling loses accuracy beyond the best k",
        "Figure S4",
        [
            Claim(
                "The best k beats the most components", "Accuracy", accuracy("unit and best") - accuracy(UNIT)
            )
        ],
    )
    yield Conclusion(
        "In two steps, ID predicts better than ID+res",
        "Figure S1",
        [Claim("ID beats ID+res", "Accuracy", accuracy(ID) - accuracy(ID_RES))],
    )


def by_population(fits: pd.DataFrame, values: pd.Series) -> Measure:
    named = fits.assign(value=values, **{POPULATION: fits["replicate"]})
    return Measure(fits, named.pivot(index=["replicate", POPULATION], columns="method", values="value"))


def on_variance(fits: pd.DataFrame) -> Iterator[Conclusion]:
    variance, sd = (
        by_population(fits, fits[column] / fits["true_variance"]) for column in ("variance", "sd")
    )
    heritability, share = (by_population(fits, fits[column]) for column in ("heritability", "share"))
    score = "Variance over the truth"
    rise = {name: variance(prior) - variance(f"{prior} and best") for name, prior in PRIORS.items()}
    default_rise, fixed_rise = rise.values()
    yield Conclusion(
        "The additive variance rises with k, and levels off sooner with the fixed prior",
        "Figure 1",
        [
            *(Claim(f"With {name} it rises beyond the best k", score, own) for name, own in rise.items()),
            Claim("It rises less with the fixed prior", score, default_rise - fixed_rise),
        ],
    )
    yield Conclusion(
        "The fixed prior gives narrower intervals",
        "Figure 1",
        [Claim("With the most components its sd is smaller", "Sd over the truth", sd(DEFAULT) - sd(FIXED))],
    )
    others = {**{f"BPCRR with {name}": prior for name, prior in PRIORS.items()}, "BayesR": BAYESR}
    yield Conclusion(
        "With enough components the three methods agree",
        "Figure 1",
        [
            claim
            for name, query in others.items()
            for claim in alike(
                f"{name}, against the animal model", score, variance(query) - variance(ANIMAL), RATIO_MARGIN
            )
        ],
    )
    yield Conclusion(
        "The animal model overestimates the variance of a mixture of effects",
        "Figure 1",
        [Claim("Its estimate is above the truth", score, variance(ANIMAL) - 1)],
    )
    best = f"{DEFAULT} and best"
    beyond_the_line = heritability(best) / heritability(DEFAULT) - share(best) / share(DEFAULT)
    yield Conclusion(
        "The heritability recovered is about linear in the markers' variance",
        "Figure S3",
        alike("At the best k, against the markers' share", "Share", beyond_the_line, RATIO_MARGIN),
    )
    yield Conclusion(
        "In two steps, ID understates the additive variance",
        "Figure S1",
        [Claim("Its estimate is below the animal model's", score, variance(ANIMAL) - variance(ID))],
    )
    yield Conclusion(
        "ID+res recovers it",
        "Figure S1",
        alike("Against the animal model", score, variance(ID_RES) - variance(ANIMAL), RATIO_MARGIN),
    )


def on_time(fits: pd.DataFrame) -> Iterator[Conclusion]:
    time, score, best = (
        by_population(fits, np.log(fits["cpu_seconds"])),
        "Log CPU time",
        f"{DEFAULT} and best",
    )
    yield Conclusion(
        "Time grows with k, and BayesR is the slowest",
        "Figure 4",
        [
            Claim("The most components take longer than the best k", score, time(DEFAULT) - time(best)),
            Claim("BayesR takes longer than those", score, time(BAYESR) - time(DEFAULT)),
            Claim("BayesR takes longer than the animal model", score, time(BAYESR) - time(ANIMAL)),
        ],
    )
    yield Conclusion(
        "At the best k, BPCRR is faster than the animal model",
        "Figure 4",
        [Claim("The animal model takes longer", score, time(ANIMAL) - time(best))],
    )
    yield Conclusion(
        "The fixed prior is faster than the default",
        "Figure 4",
        [Claim("At the best k the default takes longer", score, time(best) - time(f"{FIXED} and best"))],
    )
