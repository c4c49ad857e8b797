"""Scrambled Sobol points. SciPy has them too, but importing its statistics takes longer than a small fit."""

import numpy as np

from breeding_sim.arrays import Floats

_BITS = 30
# Joe and Kuo's, from the second dimension on: a primitive polynomial in binary, and the first numbers.
_DIRECTIONS = (
    (0b11, 1),
    (0b111, 1, 3),
    (0b1011, 1, 3, 1),
    (0b1101, 1, 1, 1),
    (0b10011, 1, 1, 3, 3),
    (0b11001, 1, 3, 5, 13),
    (0b100101, 1, 1, 5, 5, 17),
    (0b101001, 1, 1, 5, 5, 5),
    (0b101111, 1, 1, 7, 11, 19),
    (0b110111, 1, 1, 5, 1, 1),
    (0b111011, 1, 1, 1, 3, 11),
    (0b111101, 1, 3, 5, 5, 31),
)


def sobol_points(dimensions: int, count: int, rng: np.random.Generator) -> Floats:
    """Points × dimensions, strictly inside the unit cube. The bits are mixed by a random matrix and shift."""
    rows = [[1] * _BITS, *(_continued(*_DIRECTIONS[axis]) for axis in range(dimensions - 1))]
    places = np.arange(_BITS)[::-1]
    bits = (np.array(rows) << places)[..., np.newaxis] >> places & 1
    shift = rng.integers(2, size=(dimensions, _BITS), dtype=np.uint32) @ (1 << places[::-1])
    mixing = np.tril(rng.integers(2, size=(dimensions, _BITS, _BITS), dtype=np.uint32)) | np.eye(
        _BITS, dtype=int
    )
    points = shift[np.newaxis]
    for direction in ((bits @ mixing.mT % 2) @ (1 << places)).T[: (count - 1).bit_length()]:
        points = np.vstack([points, points[::-1] ^ direction])
    return (points[:count] + 0.5) / 2**_BITS


def _continued(polynomial: int, *first: int) -> list[int]:
    numbers, degree = list(first), len(first)
    while len(numbers) < _BITS:
        following = numbers[-degree]
        for lag in range(1, degree + 1):
            following ^= (polynomial >> (degree - lag) & 1) * numbers[-lag] << lag
        numbers.append(following)
    return numbers
