"""Principal components from the individuals × individuals matrix Z Zᵀ."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from breeding_sim.arrays import Floats
from breeding_sim.data.components import PrincipalComponents
from breeding_sim.data.markers import Markers
from breeding_sim.data.relationships import cross_product, double_centre

# Of the mean eigenvalue. Smaller ones are rounding, of single precision or of a matrix written as text.
_NEGLIGIBLE = 1e-5
# Up to this size a few seconds buy every component, and no later request starts again.
_ALWAYS_ALL = 4000


def exact_components(markers: Markers, count: int, additive: Floats | None = None) -> PrincipalComponents:
    """At least `count` components. `additive` saves the cross product, if it was made from these markers."""
    return _decompose(_gram(markers, additive), count, markers.vanraden_divisor)


def total_sum_of_squares(markers: Markers, additive: Floats | None) -> float:
    """What `exact_components` would give, to the last bit, without the decomposition."""
    return float(np.trace(double_centre(_gram(markers, additive))))


def matrix_components(additive: Floats, count: int) -> PrincipalComponents:
    """At least `count` components of a ready relationship matrix, after centring it."""
    return _decompose(additive.astype(np.float64), count, None)


def _gram(markers: Markers, additive: Floats | None) -> Floats:
    if additive is not None:
        squares = sum(np.einsum("ij,ij->i", codes, codes) for _, codes in markers.codes())
        scale = np.sum(squares) / np.trace(additive)
        if np.allclose(scale * np.diag(additive), squares, rtol=1e-9):
            return scale * additive
    return cross_product(_small_codes(markers))


def _small_codes(markers: Markers) -> Iterator[Floats]:
    """Z up to centring, in single precision even when calls are missing. Whole calls stay exact."""
    for block, dosages in markers.genotypes.blocks():
        mean = markers.mean_dosage[block].astype(np.float32)
        if not markers.complete:
            np.copyto(dosages, mean, where=np.isnan(dosages))
        dosages -= np.rint(mean)
        yield dosages


def _decompose(gram: Floats, count: int, vanraden_divisor: float | None) -> PrincipalComponents:
    """Overwrites `gram`."""
    size, total = len(gram), float(np.trace(double_centre(gram)))
    partial = size > _ALWAYS_ALL and count < size // 5
    values, vectors = linalg.eigh(
        gram if gram.flags.f_contiguous else gram.T,
        overwrite_a=True,
        subset_by_index=(size - count, size - 1) if partial else None,
        driver="evr" if partial else "evd",
    )
    kept = np.flatnonzero(values > _NEGLIGIBLE * total / size)[::-1]
    exhaustive = not partial or len(kept) < count
    values, vectors = values[kept], vectors[:, kept]
    lengths = np.sqrt(values)
    return PrincipalComponents(
        vectors * lengths, vectors / lengths, values, total, vanraden_divisor, exhaustive
    )
