"""What a user should be told about a fit: notes on its model, and reasons to distrust it."""

import numpy as np

from breeding_sim.data.chromosome_components import ChromosomeComponents
from breeding_sim.data.dataset import Dataset
from breeding_sim.data.load import LoadedData
from breeding_sim.data.outliers import dominating_records, unequal_environments
from breeding_sim.data.phenotypes import Phenotypes
from breeding_sim.data.wording import counted, listed
from breeding_sim.evaluation.tables.variances import FIELD_CORRELATIONS, is_unknown_correlation
from breeding_sim.model.additive_forms import components_by_term
from breeding_sim.model.fit import Fit, Status
from breeding_sim.model.methods import Method
from breeding_sim.model.variances import DERIVED

NO_HETEROSIS = "The value and interval of a hybrid therefore leave out its heterosis."
_UNEQUAL_SDS = 8  # ratio between two environments; real ones reach 6, and a slip of units makes 10


def model_notes(method: Method, fit: Fit, data: LoadedData, *, structured: bool) -> tuple[str, ...]:
    """`structured` says whether the fit's model has a `structure`."""
    terms = [term for term in fit.variances if term not in (*DERIVED, *FIELD_CORRELATIONS)]
    variances = f", with the variances {listed(terms, len(terms))}" if terms else ""
    is_sampled = method.engine == "chromosomes" or (method.engine == "quadrature" and structured)
    notes = [f"Fitted {method.name} by {'sampling' if is_sampled else method.engine}{variances}."]
    if "sd_error" in (found := fit.diagnostics):
        notes.append(
            f"No matrix was formed. The numerical error is about {found['sd_error']:.1%} of each value's sd, "
            f"{found['variance_error']:.2f} posterior sds in the variances, and "
            f"{max(found['value_error'], 0.001):.3f} or less in the values at those variances."
        )
    if absent := [term for term in method.terms if term not in fit.variances]:
        notes.append(f"Left {' and '.join(absent)} out of the model: the data cannot show it.")
    if structured and "dominance" in data.dataset.relationships and "dominance" not in method.terms:
        notes.append(f"The method has no dominance; AD-tree-broad has, but takes longer. {NO_HETEROSIS}")
    notes += _chromosome_notes(method, fit, data.dataset)
    if fit.by_environment:
        notes.append(f"Genotype × environment has the form {data.dataset.gxe}.")
    if fit.by_trait and not data.dataset.index:
        notes.append(f"Without an index, {next(iter(fit.by_trait))} alone decides the ranks.")
    if lines := int(np.sum(~data.ranked)):
        notes.append(f"The records of {counted(lines, 'parent line')} count, but only hybrids are ranked.")
    if fit.status == Status.OK and structured and fit.message:
        notes.append(fit.message)
    if at_zero := [term for term in terms if fit.variances[term].mean == 0]:
        notes.append(f"Estimated at zero, where there is no standard error: {listed(at_zero)}.")
    if (unmarked := float(np.mean(fit.unmarked)) + fit.left_out.get("additive", 0)) > 0.02:
        hidden = unmarked / (1 + unmarked)
        notes.append(
            f"Sparse markers, missing calls or unused components hide about {hidden:.0%} of the genetic "
            "variance. The values' sds allow for that; the variances are those of what the markers reach."
        )
    return tuple(notes)


def _chromosome_notes(method: Method, fit: Fit, data: Dataset) -> list[str]:
    found = components_by_term(data, method)["additive"] if method.by_chromosome else None
    if not isinstance(found, ChromosomeComponents):
        return []
    notes = [
        f"The chromosomes have {len(found):,} components, which hold "
        f"{1 / (1 + found.left_out):.1%} of the markers' variance."
    ]
    if "surrogate_error" in fit.diagnostics:
        notes.append("The variances' posterior is an approximation, checked against the exact likelihood.")
    return [*notes, *found.chromosomes.notes()]


def heterosis_warnings(method: Method, fit: Fit, data: Dataset) -> tuple[str, ...]:
    if "dominance" not in method.terms:
        return ()
    if (components := components_by_term(data, method).get("dominance")) is not None:
        own = np.einsum("ij,ij->i", components.scores, components.scores)
    elif "dominance" in data.related:
        own = data.related["dominance"].diagonal()
    else:
        return ()
    # Stray calls among the lines with records do not show what a hybrid's heterozygosity does.
    untested = "dominance" not in fit.values or own.max() > 4 * own[data.records.individual].max()
    return (f"No record shows the effect of being heterozygous. {NO_HETEROSIS}",) if untested else ()


def outlier_warnings(phenotypes: Phenotypes) -> list[str]:
    records = [
        f"{phenotypes.where(row)} is {phenotypes.response[row]:g}, and alone makes "
        "much of the trait's variance. Check it, or transform the trait."
        for row in dominating_records(phenotypes).tolist()
    ]
    advice = "Check their units. If those are right, the common form of genotype × environment does not suit."
    return records + [f"{found} {advice}" for found in unequal_environments(phenotypes, _UNEQUAL_SDS)]


def status_warnings(fit: Fit, *, structured: bool) -> tuple[str, ...]:
    """The message of a sound structured fit only gives its precision, so that one is a note."""
    if fit.status == Status.OK:
        return (fit.message,) if fit.message and not structured else ()
    return (f"The fit ended as '{fit.status}', so do not rely on its results. {fit.message}".strip(),)


def boundary_warnings(fit: Fit) -> list[str]:
    """Likelihood estimates at the edge of their range, where the predictions say little."""
    estimates = {term: float(variance.mean) for term, variance in fit.variances.items()}
    remedy = "A Bayesian method, such as the default, averages over the variances that the records allow."
    if estimates.get("genetic") == 0:
        return [f"The genetic variance is estimated at zero, so no individual ranks above another. {remedy}"]
    if estimates.get("additive") == 0:
        return [f"The additive variance is estimated at zero, so no parent ranks above another. {remedy}"]
    if estimates and estimates["residual"] < 1e-6 * estimates["phenotypic"]:
        return [
            f"The residual variance is estimated at zero, so the records count as free of error. {remedy}"
        ]
    if unknown := [
        f"{term} of {first} and {second}"
        for (term, first, second), own in fit.correlations.items()
        if is_unknown_correlation(own)
    ]:
        return [f"The records cannot estimate these correlations: {listed(unknown, 4)}."]
    return []
