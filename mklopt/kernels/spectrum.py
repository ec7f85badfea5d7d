"""Test matrices for positive semidefiniteness, and repair them."""

from typing import Any

import numpy as np

from mklopt.base.alignment import aligned_square, row_ids
from mklopt.base.arrays import EPS, INPUT_ROUNDING, Array, MatrixError, as_symmetric, is_pandas
from mklopt.base.linalg import cholesky

COPIES = 3  # of a matrix, that its test holds at once


def clip_spectrum(K: Any) -> Any:
    """The positive semidefinite matrix nearest to a symmetric K: its negative eigenvalues set to 0.

    A DataFrame keeps its ids.
    """
    if not is_pandas(K):
        matrix = as_symmetric(K, "K")
        return _clipped(matrix, *np.linalg.eigh(matrix))
    square = aligned_square(K, "K", row_ids(K))
    return type(K)(clip_spectrum(square.to_numpy()), index=square.index, columns=square.columns)


def rounding_repair(matrix: Array, name: str) -> Array | None:
    """None for a semidefinite matrix, and the clipped copy of one that misses by its rounding. Worse is an error."""
    shifted = matrix.copy()
    # Each row is allowed its own rounding, so that one long row doesn't excuse the others.
    diagonal = matrix.diagonal()
    typical = np.median(diagonal[diagonal > 0]) if (diagonal > 0).any() else 0.0
    shifted.flat[:: len(matrix) + 1] += 16 * len(matrix) * EPS * np.maximum(diagonal, typical)
    if not matrix.any() or cholesky(shifted, overwrite=True) is not None:
        return None
    values, vectors = np.linalg.eigh(matrix)
    if -values[0] > _rounding_of(matrix):
        raise MatrixError(
            f"{name} is not positive semidefinite: its least eigenvalue is {values[0]:.3g}, its largest "
            f"{values[-1]:.3g}. Repair it with mklopt.kernels.clip_spectrum, or drop it."
        )
    return _clipped(matrix, values, vectors)


def _rounding_of(matrix: Array) -> float:
    """How far printing may have moved an eigenvalue: with six digits or, coarser for small entries, six decimals."""
    size = float(np.linalg.norm(matrix))
    decimals = min(5e-7 * len(matrix), 1e-3 * size) if np.array_equal(matrix.round(6), matrix) else 0.0
    return max(INPUT_ROUNDING * size, decimals)


def _clipped(matrix: Array, values: Array, vectors: Array) -> Array:
    negative = vectors[:, values < 0] * np.sqrt(-values[values < 0])
    return matrix + negative @ negative.T
