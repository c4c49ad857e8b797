"""Figures S11 to S13 of Hem et al. (2021), and the coverage of intervals."""

from breeding_sim.report.results import StudyResults
from breeding_sim.report.score_blocks import mean_blocks, spread_blocks
from breeding_sim.report.sections import Section, Text

VALUES = (
    "Correlation judges the estimates alone. The continuous ranked probability score (CRPS) judges the whole "
    "distribution, so it punishes both error and false confidence; for a point estimate, such as the "
    "phenotype, it is the mean absolute error, which is higher than good intervals would make it. "
    "A method appears only for the effects that it estimates."
)
VARIANCES = (
    "A variance has two meanings here: the model's parameter, and the variance among the values of the lines "
    "in the trial. They differ when lines are related or selected. Both are divided by the variance of the "
    "true values, so only the second should be exactly 1."
)


def sections(results: StudyResults) -> list[Section]:
    values = [
        *mean_blocks(results, "correlation", "Correlation with the truth (as Figure S11 of Hem et al.)."),
        *mean_blocks(results, "crps", "CRPS of the lines' values (as Figure S12 of Hem et al.)."),
        *mean_blocks(results, "coverage", "Coverage. Left of the dashed line, intervals are too confident."),
    ]
    variances = [
        *mean_blocks(results, "variance_ratio", "Variance parameters (as Figure S13 of Hem et al.)."),
        *spread_blocks(results, "variance_ratio", "How far one trial's estimate of a parameter can be off."),
        *mean_blocks(results, "sample_variance_ratio", "The variance among the lines' values."),
    ]
    return [
        Section(title, [Text(introduction), *blocks])
        for title, introduction, blocks in [
            ("Estimating genetic values", VALUES, values),
            ("Estimating variances", VARIANCES, variances),
        ]
        if blocks
    ]
