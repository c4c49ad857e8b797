"""Each conclusion of the simulated case study of Hem et al. (2021), tested on this study's scores."""

from collections.abc import Iterable, Iterator
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pandas as pd

from breeding_sim.report.claims import Claim, Conclusion, conclusion_blocks
from breeding_sim.report.contrasts import Score, extra_bias, extra_sd, lead, scores_by_scenario, sd_terms
from breeding_sim.report.results import StudyResults
from breeding_sim.report.sections import Block, Section, Table, Text
from breeding_sim.report.wording import with_error
from breeding_sim.scoring.summaries import paired_differences

TITLE = "The paper's conclusions"
PUBLISHED = Path(__file__).with_name("table2.csv")

SCORES = {
    "top_genetic": "Varieties",
    "top_additive": "Parents",
    "correlation_genetic": "Correlation with g",
    "crps_genetic": "CRPS of g",
}
ESTIMATION = ("correlation_genetic", "crps_genetic")
NONADDITIVE = ("AD-tree-expert", "ADX-tree-expert")
OPPOSITE = "ADX-tree-opposite"
THE_REST = ("A-tree", "A-tree-expert", "A-comp-expert", "A-comp", "A-ML", OPPOSITE, "AD-ML")  # best first
ADDITIVE = THE_REST[:5]
BEST_FOR_PARENTS = THE_REST[:3]
PRESENTED = (*NONADDITIVE, *THE_REST)
TREE_AND_ML = (("A-tree-expert", "A-ML"), ("AD-tree-expert", "AD-ML"))  # the paper drops ADX-ML
# The settings with at most 80% stable fits, each after the expert tree of its model.
WITHOUT_GUESSES = (
    *product(["AD-tree-expert"], ["AD-tree", "AD-comp"]),
    *product(["ADX-tree-expert"], ["ADX-tree", "ADX-comp", "ADX-ML"]),
)
COMPONENT_WISE = (("AD-tree-expert", "AD-comp-expert"), ("ADX-tree-expert", "ADX-comp-expert"))

DROPPED = (
    "The paper shows no results for settings with at most 80% stable fits. Quadrature computes the same "
    "posteriors exactly, so its share of stable fits is no test of Table 2, but it shows what was dropped. "
    "Positive differences favour the dropped setting."
)


def sections(results: StudyResults) -> list[Section]:
    if "lines" in results.by:
        return [Section(TITLE, [Text("These are about trials of one size. size.py tests those about size.")])]
    scores = scores_by_scenario(results)
    blocks = conclusion_blocks(
        {name: Paper(own, results).conclusions() for name, own in scores.items()}, "conclusions"
    )
    return [Section(TITLE, [*blocks, *dropped_blocks(results)])]


class Paper:
    """What the paper says, as contrasts of one scenario's scores."""

    def __init__(self, score: Score, results: StudyResults) -> None:
        self.score, self.labels = score, results.labels

    def conclusions(self) -> Iterator[Conclusion]:
        yield from self.selection()
        yield from self.dropped_settings()
        yield from self.values()
        yield from self.variances()

    def selection(self) -> Iterator[Conclusion]:
        yield Conclusion(
            "Every model selects better than the phenotype",
            "Figure 5",
            self.beats(product(PRESENTED, ["phenotype"]), "top_genetic", "top_additive"),
        )
        yield Conclusion(
            "AD-tree* and ADX-tree* select better varieties than each additive setting",
            "Figure 5A",
            self.beats(product(NONADDITIVE, ADDITIVE), "top_genetic"),
        )
        yield Conclusion(
            "For varieties the rest follow in the order A-tree, A-tree*, A-comp*, A-comp, A-ML, "
            "ADX-tree-opp*, AD-ML",
            "Figure 5A",
            self.beats(pairwise(THE_REST), "top_genetic"),
        )
        yield Conclusion(
            "The additive model selects better parents than the non-additive ones",
            "Figure 5B",
            self.beats([*product(BEST_FOR_PARENTS, NONADDITIVE), ("A-ML", "AD-ML")], "top_additive"),
        )
        yield Conclusion(
            "A-tree, A-tree* and A-comp* select better parents than the other additive settings",
            "Figure 5B",
            self.beats(product(BEST_FOR_PARENTS, ["A-comp", "A-ML"]), "top_additive"),
        )
        yield Conclusion(
            "Expert tree priors select better than maximum likelihood",
            "Figure 5",
            self.beats([*TREE_AND_ML, ("ADX-tree-expert", "AD-ML")], "top_genetic", "top_additive"),
        )
        yield Conclusion(
            "The priors help the choice of varieties more than that of parents",
            "Discussion",
            [
                Claim(
                    f"{self.label(method)} leads A-ML by more for varieties",
                    "Varieties − parents",
                    self.lead("top_genetic", method, "A-ML") - self.lead("top_additive", method, "A-ML"),
                )
                for method in NONADDITIVE
            ],
        )
        yield Conclusion(
            "Wrong guesses harm selection, but still beat the phenotype",
            "Figure 5",
            self.beats(pairwise(["ADX-tree-expert", OPPOSITE, "phenotype"]), "top_genetic", "top_additive"),
        )

    def dropped_settings(self) -> Iterator[Conclusion]:
        source = "Discussion, from Table 2"
        yield Conclusion(
            "Non-additive models need expert knowledge (tested here by accuracy, not stability)",
            source,
            self.beats(WITHOUT_GUESSES, "top_genetic", "crps_genetic"),
        )
        yield Conclusion(
            "That knowledge must enter by the tree, not component by component (likewise)",
            source,
            self.beats(COMPONENT_WISE, "top_genetic", "crps_genetic"),
        )
        yield Conclusion(
            "The dropped settings estimate spurious non-additive variance",
            "Methods, from Table 2",
            [
                Claim(
                    f"{self.label(dropped)} is more biased than {self.label(tree)}",
                    f"{effect.capitalize()} variance ratio",
                    extra_bias(self.ratio(effect, dropped), self.ratio(effect, tree), 1),
                )
                for tree, dropped in [*WITHOUT_GUESSES, *COMPONENT_WISE]
                for effect in ("dominance", "epistasis")
            ],
        )

    def values(self) -> Iterator[Conclusion]:
        source = "Figures S11, S12"
        yield Conclusion(
            "Every model estimates genetic values better than the phenotype",
            source,
            self.beats(product(PRESENTED, ["phenotype"]), *ESTIMATION),
        )
        yield Conclusion(
            "Bayesian settings tend to estimate genetic values better than maximum likelihood",
            source,
            self.beats([("A-tree", "A-ML"), *TREE_AND_ML], *ESTIMATION),
        )
        yield Conclusion(
            "But those settings differ less than replicates do",
            source,
            [
                Claim(
                    f"{self.label(tree)} and {self.label(ml)} differ by less than their sd between trials",
                    SCORES[metric],
                    (sd_terms(self.score(metric, tree)) + sd_terms(self.score(metric, ml))) / 2
                    - gap * np.sign(gap.mean()),
                )
                for metric in ESTIMATION
                for tree, ml in TREE_AND_ML
                for gap in [self.lead(metric, tree, ml)]
            ],
        )

    def variances(self) -> Iterator[Conclusion]:
        estimates = [
            (self.label(tree), self.label(ml), f"{effect.capitalize()} variance ratio", *ratios)
            for tree, ml in TREE_AND_ML
            for effect in ("additive", "dominance")
            for ratios in [(self.ratio(effect, tree), self.ratio(effect, ml))]
        ]
        yield Conclusion(
            "Bayesian estimates of variances are more biased than maximum likelihood's",
            "Figure S13",
            [
                Claim(f"{tree} is more biased than {ml}", score, extra_bias(bayesian, likelihood, 1))
                for tree, ml, score, bayesian, likelihood in estimates
            ],
        )
        yield Conclusion(
            "Bayesian estimates of variances vary less than maximum likelihood's",
            "Figure S13",
            [
                Claim(f"{tree} has a smaller sd than {ml}", score, extra_sd(likelihood, bayesian))
                for tree, ml, score, bayesian, likelihood in estimates
            ],
        )
        yield Conclusion(
            "Both approaches underestimate the genetic variance",
            "Discussion",
            [
                self.underestimates(method, "genetic")
                for method in ("A-tree-expert", *NONADDITIVE, "A-ML", "AD-ML")
            ],
        )
        dominance, epistasis = (
            self.ratio(effect, "ADX-tree-expert") for effect in ("dominance", "epistasis")
        )
        yield Conclusion(
            "The epistatic variance is underestimated, and more so than the dominance variance",
            "Figure S13",
            [
                self.underestimates("ADX-tree-expert", "epistasis"),
                Claim("ADX-tree* has a higher ratio for dominance", "Variance ratios", dominance - epistasis),
            ],
        )

    def beats(self, pairs: Iterable[tuple[str, str]], *metrics: str) -> list[Claim]:
        return [
            Claim(
                f"{self.label(one)} beats {self.label(other)}", SCORES[metric], self.lead(metric, one, other)
            )
            for metric, (one, other) in product(metrics, pairs)
        ]

    def underestimates(self, method: str, effect: str) -> Claim:
        score = f"{effect.capitalize()} variance ratio"
        return Claim(f"{self.label(method)} is below 1", score, 1 - self.ratio(effect, method))

    def lead(self, metric: str, method: str, other: str) -> pd.Series:
        return lead(metric, self.score(metric, method), self.score(metric, other))

    def ratio(self, effect: str, method: str) -> pd.Series:
        return self.score(f"variance_ratio_{effect}", method)

    def label(self, method: str) -> str:
        return self.labels.get(method, method)


def dropped_blocks(results: StudyResults) -> list[Block]:
    methods = {method.name: method for method in results.methods}
    trees = {dropped: tree for tree, dropped in [*WITHOUT_GUESSES, *COMPONENT_WISE] if dropped in methods}
    if not trees:
        return []
    published = pd.read_csv(PUBLISHED, index_col="setting")["stability"]
    parts, shown = [], []
    for (scenario, score), dropped in product(
        scores_by_scenario(results).items(), filter(trees.get, methods)
    ):
        contrasts = {"Stable here": score("stable", dropped)} | {
            f"{SCORES[metric]}, against {name}": lead(metric, score(metric, dropped), score(metric, rival))
            for metric, name, rival in [
                ("top_genetic", "the phenotype", "phenotype"),
                ("top_genetic", "its model's tree*", trees[dropped]),
                ("top_additive", "its model's tree*", trees[dropped]),
                ("crps_genetic", "its model's tree*", trees[dropped]),
            ]
        }
        means = paired_differences(pd.DataFrame(contrasts))[
            ["difference", "se", "lower", "upper", "datasets"]
        ]
        engine, stability = methods[dropped].engine, published.get(methods[dropped].label)
        means = means.rename(columns={"difference": "mean"}).reset_index(names="quantity")
        setting = {
            "scenario": scenario,
            "method": dropped,
            "engine": engine,
            "published_stability": stability,
        }
        parts.append(means.assign(**setting)[[*setting, *means]])
        shown.append(
            ({"Scenario": scenario} if results.has_scenarios else {})
            | {"Setting": results.labels[dropped], "Engine": engine, "Stable in Table 2": stability}
            | dict(zip(means["quantity"], map(with_error, means["mean"], means["se"]), strict=True))
        )
    caption = "The settings that the paper dropped."
    return [Text(DROPPED), Table("dropped_settings", caption, pd.concat(parts), pd.DataFrame(shown))]
