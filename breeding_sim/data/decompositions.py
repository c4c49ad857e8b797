"""Finding principal components: exactly from the matrix Z Zᵀ, or without ever forming it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from breeding_sim.arrays import Floats
from breeding_sim.data import limits
from breeding_sim.data.components import PrincipalComponents
from breeding_sim.data.markers import Markers
from breeding_sim.data.symmetric import cross_product, double_centre

# Of the mean eigenvalue. Smaller ones are rounding, of single precision or of a matrix written as text.
_NEGLIGIBLE = 1e-5
# Up to this size a few seconds buy every component, and no later request starts again.
_ALWAYS_ALL = 4000
_PASSES = 3
_ROUNDING = 1e-6  # of the largest eigenvalue: the rounding of single precision
_QUICKLY_EXACT = 1000  # rows of a cross product


class Loadings(NamedTuple):
    """The V of Z = U S Vᵀ, for markers that are few enough to keep it."""

    vectors: Floats  # markers × components
    squared_singular_values: Floats
    total_sum_of_squares: float

    def first(self, count: int) -> "Loadings":
        kept = self.vectors[:, :count].copy(), self.squared_singular_values[:count]
        return Loadings(*kept, self.total_sum_of_squares)


def leading_loadings(markers: Markers, count: int) -> Loadings:
    """From the smaller cross product, unless that is large and few of its components are wanted."""
    individuals, width = len(markers.genotypes.ids), len(markers.mean_dosage)
    is_exact = min(individuals, width) <= max(_QUICKLY_EXACT, 3 * count)
    if is_exact and width <= individuals and width * individuals <= limits.MAX_COMPONENT_CELLS:
        codes = markers.matrix()
        values, vectors = linalg.eigh(codes.T @ codes, overwrite_a=True, driver="evd")
        kept = np.flatnonzero(values > _NEGLIGIBLE * values.mean())[::-1][:count]
        return Loadings(vectors[:, kept], values[kept], float(values.sum()))
    decompose = exact_components if is_exact and individuals < width else randomised_components
    found = decompose(markers, count).first(count)
    vectors = found.marker_effects(markers, np.eye(len(found)))
    return Loadings(vectors, found.squared_singular_values, found.total_sum_of_squares)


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
        scores=vectors * lengths,
        weights=vectors / lengths,
        squared_singular_values=values,
        total_sum_of_squares=total,
        vanraden_divisor=vanraden_divisor,
        exhaustive=exhaustive,
    )


def randomised_components(markers: Markers, count: int) -> PrincipalComponents:
    """For many individuals, from a few passes over the markers.

    Subspace iteration finds a basis Q near the leading eigenvectors of Z Zᵀ, which is never formed. The
    loadings are then taken within the span of Zᵀ Q (Nyström's approximation). They are exactly orthonormal
    and the scores exactly Z V; only the last components hold a little less variance than they could.
    """
    ids = markers.genotypes.ids
    width = min(count + max(20, count // 10), len(ids), len(markers.mean_dosage))
    # A fixed start, dealt out by id, so that neither a seed nor the order of rows changes the result.
    start = np.random.default_rng(0).standard_normal((len(ids), width), dtype=np.float32)
    image = start[np.argsort(np.argsort(ids))]
    del start
    for _ in range(_PASSES):
        basis = linalg.qr(image, mode="economic", overwrite_a=True)[0]
        image, total = _times_cross_product(markers, basis)

    basis, image = basis.astype(np.float64), image.astype(np.float64)
    values, vectors = linalg.eigh(basis.T @ image)
    kept = values > _ROUNDING * values[-1]
    whitening = vectors[:, kept] / np.sqrt(values[kept])
    values, rotation = linalg.eigh(whitening.T @ (image.T @ image) @ whitening)
    leading = whitening @ rotation[:, ::-1][:, :count]
    return PrincipalComponents(
        scores=image @ leading,
        weights=basis @ leading,
        squared_singular_values=values[::-1][:count],
        total_sum_of_squares=total,
        vanraden_divisor=markers.vanraden_divisor,
        exhaustive=len(values) <= count,
    )


def _times_cross_product(markers: Markers, basis: Floats) -> tuple[Floats, float]:
    """Z Zᵀ `basis`, and the sum of squares of Z."""
    image, total = np.zeros(basis.shape, dtype=np.float32, order="F"), 0.0
    for block, codes in markers.genotypes.blocks():
        codes -= markers.mean_dosage[block].astype(np.float32)
        if not markers.complete:
            np.copyto(codes, 0, where=np.isnan(codes))
        total += float(np.einsum("ij,ij->", codes, codes, dtype=np.float64))
        image = linalg.blas.sgemm(1.0, codes, codes.T @ basis, beta=1.0, c=image, overwrite_c=True)
    return image, total
