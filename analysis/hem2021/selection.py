"""Figure 5 of Hem et al. (2021): how many of the best lines each method finds."""

from breeding_sim.report.results import StudyResults
from breeding_sim.report.score_blocks import RULES_EXPLAINED, mean_blocks
from breeding_sim.report.sections import Section, Text

INTRODUCTION = (
    "Each method ranks the lines of a trial and selects the top few. Its score is how many of them are among "
    "the same number of truly best lines. A variety is judged on its whole genetic value; a parent only on "
    "its additive value, which is what it passes on. Models with additive effects alone (A) are blue, with "
    "dominance (AD) green, and with epistasis too (ADX) red. A star marks a prior with expert knowledge."
)
NOT_TABLE_2 = (
    "The count of stable fits here is not Table 2 of Hem et al. (2021), which counts divergences when Stan "
    "samples the genetic effects (engine stan-latent). Quadrature and the engine stan integrate those out, "
    "so their stability says nothing about that sampler. The study wheat-stability measures it."
)


def sections(results: StudyResults) -> list[Section]:
    blocks = mean_blocks(results, "top", "Accuracy of selection (as Figure 5 of Hem et al.).")
    introduction = [Text(INTRODUCTION), Text(RULES_EXPLAINED)] if blocks else []
    if blocks and any(method.engine in ("quadrature", "stan") for method in results.methods):
        introduction.append(Text(NOT_TABLE_2, caution=True))
    return [Section("Selecting the best lines", [*introduction, *blocks])]
