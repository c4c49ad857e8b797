"""The mixed model as a regression on independent effects, free of the trait's units.

Beyond least squares, this shares no algebra with the quadrature engine, which Stan is there to check.
"""

from dataclasses import dataclass

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.errors import InputError
from breeding_sim.model.model import Model
from breeding_sim.model.terms import Term

MAX_DESIGN_ENTRIES = 25_000_000  # records × effects

# Centred relationship matrices are singular. This is what makemyprior adds to their diagonal.
_JITTER = 1e-9


@dataclass(frozen=True, eq=False)
class Regression:
    """response = fixed_design @ fixed + design @ effects + noise, with one variance for all the noise.

    The response is what least squares leaves of the weighted records, over its standard deviation `unit`.
    """

    response: Floats
    fixed_design: Floats  # orthogonal columns, each with mean square 1
    design: Floats
    roots: tuple[Floats, ...]  # a term's values are `unit` × its root @ its effects
    unit: float
    least_squares: Floats  # the model's fixed effects are least_squares + to_fixed @ fixed
    to_fixed: Floats

    @property
    def term_sizes(self) -> list[int]:
        return [len(root) for root in self.roots]


def as_regression(model: Model) -> Regression:
    records = model.records
    effects = sum(term.size for term in model.terms)
    if max(len(records), *(term.size for term in model.terms)) * effects > MAX_DESIGN_ENTRIES:
        raise InputError(
            f"{len(records):,} records and {effects:,} effects are too many for Stan: their product may be "
            f"at most {MAX_DESIGN_ENTRIES:,}. Use the engine quadrature."
        )
    fixed = model.least_squares
    unit = np.sqrt(fixed.trait_variance)
    root_weights = np.sqrt(records.weights)[:, np.newaxis]
    roots = tuple(_root(term) for term in model.terms)
    return Regression(
        response=fixed.unexplained / unit,
        fixed_design=fixed.basis * np.sqrt(len(records)),
        design=root_weights
        * np.hstack([root[term.level] for root, term in zip(roots, model.terms, strict=True)]),
        roots=roots,
        unit=unit,
        least_squares=fixed.effects,
        to_fixed=fixed.to_effects * unit * np.sqrt(len(records)),
    )


def _root(term: Term) -> Floats:
    """The lower Cholesky factor. The choice of root shapes the latent sampler's path, not the posterior."""
    if term.relationship is None:
        return np.eye(term.size)
    # A matrix that was rounded for a file can have slightly negative eigenvalues.
    spectrum, directions = np.linalg.eigh(term.relationship)
    lifted = np.maximum(spectrum, 0) + _JITTER * term.diagonal.mean()
    return np.linalg.cholesky((directions * lifted) @ directions.T)
