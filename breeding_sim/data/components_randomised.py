"""Principal components of many individuals, from a few passes over the markers.

Subspace iteration finds a basis Q near the leading eigenvectors of Z Zᵀ, which is never formed. The loadings
are then taken within the span of Zᵀ Q (Nyström's approximation). They are exactly orthonormal and the scores
exactly Z V; what is approximate is that the last components hold a little less variance than they could.
"""

import numpy as np
from scipy import linalg

from breeding_sim.arrays import Floats
from breeding_sim.data.components import PrincipalComponents
from breeding_sim.data.markers import Markers

_PASSES = 3
_NEGLIGIBLE = 1e-6  # of the largest eigenvalue: the rounding of single precision


def randomised_components(markers: Markers, count: int) -> PrincipalComponents:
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
    kept = values > _NEGLIGIBLE * values[-1]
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
