"""The report's part on the chromosomes' shares of the additive variance."""

from breeding_sim.data.wording import listed
from breeding_sim.evaluation.fit_report.plots import chromosome_plot
from breeding_sim.evaluation.fit_results import FitResults
from breeding_sim.report.sections import Answer, Chart, Section, Table

_CLEAR = 0.99  # a probability; among 20 to 40 chromosomes, chance alone would often pass 0.95


def chromosome_answers(results: FitResults) -> list[Answer]:
    if (rows := results.chromosomes) is None:
        return []
    question = "Does any chromosome hold more of the variance than its markers suggest?"
    clear = rows[rows["probability_above"] >= _CLEAR].sort_values("share", ascending=False)
    top = (clear if len(clear) else rows.sort_values("probability_above", ascending=False)).iloc[0]
    detail = (
        f"Chromosome {top['chromosome']} has {top['share']:.0%} of the additive variance (95% interval "
        f"{top['lower']:.0%} to {top['upper']:.0%}), and {top['marker_share']:.0%} of the markers'."
    )
    if clear.empty:
        nearest = f"None does so with a probability of {_CLEAR}; this one comes nearest. {detail}"
        return [Answer(question, "None clearly", nearest, settled=False)]
    return [
        Answer(question, f"Yes: chromosome{'s' * (len(clear) > 1)} {listed(clear['chromosome'])}", detail)
    ]


def chromosome_section(results: FitResults) -> Section:
    if (rows := results.chromosomes) is None:
        return Section("Chromosomes", [])
    caption = (
        "Each chromosome's share of the additive variance among these individuals, with its 95% interval. "
        "The prior pulls it towards the chromosome's share of the markers' variance, so a share near its "
        "bar may only mean that the records say little."
    )
    shown = rows.drop(columns=["variance", *rows.filter(like="parameter")])
    of_table = "The same in numbers, with the probability that a share is above that of the markers."
    return Section(
        "Chromosomes",
        [
            Chart("chromosomes", caption, chromosome_plot(rows)),
            Table("chromosomes", of_table, rows, shown, folded=len(rows) > 12),
        ],
    )
