"""Check a design matrix and its response, or find a pair of them that has a given Gram matrix."""

from typing import Any

import numpy as np
from scipy.sparse import csc_array

from mklopt.base.alignment import aligned
from mklopt.base.arrays import INPUT_ROUNDING, Array, as_floats, as_positive, is_pandas, is_sparse
from mklopt.base.linalg import low_rank_factor
from mklopt.base.memory import too_large

UNCHANGED = 1e-11  # the share by which factoring may move the given products, unremarked
MISMATCH = 1e-3  # a relative disagreement between the given products that their rounding can't explain


def as_design(A: Any) -> Any:
    """A float64 copy of A, (n, p); a sparse one stays sparse, by columns."""
    if is_sparse(A):
        design = csc_array(A, copy=True)
        design.data = as_floats(design.data, "the stored entries of A")
    else:
        design = as_floats(A, "A", 2)
    if 0 in design.shape:
        raise ValueError(f"A needs at least one row and one column, but its shape is {design.shape}")
    return design


def as_penalty(penalty: Any, shape: tuple[int, int]) -> float:
    number = as_positive(penalty, "penalty", allow_zero=True)
    if number == 0 and (reason := too_large(4 * 8.0 * shape[0] * shape[1])):
        raise ValueError(f"the bound for a penalty of 0 takes a dense QR of A, and {reason}. Use a small penalty.")
    return number


def as_vector(value: Any, name: str, length: int, ids: Any = None) -> Array:
    """A vector or a single column; a Series is aligned with `ids`."""
    if is_pandas(value) and not value.index.equals(ids):  # the same index may repeat ids, as after resampling
        value = aligned(value, name, ids)
    vector = as_floats(value, name)
    if vector.shape not in ((length,), (length, 1)):
        raise ValueError(f"{name} must be a vector of length {length}, but its shape is {vector.shape}")
    return vector.ravel()


def square_root(gram: Array, correlations: Array, squared_norm: float | None) -> tuple[Array, Array]:
    """A and b with A'A = `gram`, A'b = `correlations` and b'b = `squared_norm`, or else the least that it can be."""
    root = np.sqrt(np.abs(gram.diagonal()))
    root[root == 0] = 1.0
    factor = _factor(gram / root / root[:, None])
    b = np.linalg.lstsq(factor, correlations / root)[0]
    if np.linalg.norm(factor @ b - correlations / root) > MISMATCH * np.linalg.norm(correlations / root):
        raise ValueError(
            "correlations is not A'b for any b: it lies outside the range of gram. Compute both from one A."
        )
    rest = 0.0 if squared_norm is None else squared_norm - b @ b
    if rest < -MISMATCH * (b @ b):
        raise ValueError(f"squared_norm is {squared_norm:.6g}, but these correlations need b'b ≥ {b @ b:.6g}")
    return np.vstack([factor.T * root, np.zeros(len(root))]), np.append(b, np.sqrt(max(rest, 0.0)))


def _factor(gram: Array) -> Array:
    """F with FF' = a Gram matrix of unit diagonal, less the eigenvalues that are no larger than its rounding."""
    factor = low_rank_factor(gram)
    if np.abs(factor @ factor.T - gram).max() < UNCHANGED:
        return factor
    values, vectors = np.linalg.eigh(gram)
    if values[0] < -INPUT_ROUNDING * np.linalg.norm(gram):
        raise ValueError(
            f"gram is not positive semidefinite: at unit diagonal its least eigenvalue is {values[0]:.3g}. It must be A'A."
        )
    kept = values > 2 * abs(values[0])
    return vectors[:, kept] * np.sqrt(values[kept])
