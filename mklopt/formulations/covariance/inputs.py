"""Check a covariance matrix, its penalty and outside answers, align them by name, and turn samples into correlations."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from mklopt.base.alignment import aligned_square, as_pandas
from mklopt.base.arrays import (
    INPUT_ROUNDING,
    Array,
    as_floats,
    as_positive,
    as_symmetric,
    is_pandas,
    is_sparse,
    listed,
)
from mklopt.base.memory import too_large
from mklopt.formulations.covariance.box import Box
from mklopt.formulations.covariance.matrices import Blocks, symmetrise

Names = Sequence[Any] | None
FALSE_EDGE = 0.01
MATRICES_HELD = 5  # S, a solver's W, two certified ones and a factor


def names_of(table: Any) -> list[Any] | None:
    table = as_pandas(table)
    return table.columns.tolist() if is_pandas(table) and table.ndim == 2 else None


def as_covariance(S: Any, names: Names) -> Array:
    shape: Any = getattr(S, "shape", ())
    if len(shape) == 2 and shape[0] != shape[1]:
        raise ValueError(
            f"S must be a square matrix, but its shape is {shape}. For samples, use SparseInverseCovariance.from_samples."
        )
    refuse_if_too_many(shape[0] if shape else 0)
    S = aligned_square(S, "S", names)
    matrix = as_floats(S, "S", 2)
    square = matrix.size > 0 and matrix.shape[0] == matrix.shape[1]
    if not square or symmetrise(matrix, np.sqrt(INPUT_ROUNDING * np.abs(matrix.diagonal()))):
        matrix = as_symmetric(S, "S")  # it finds the culprit
    if names is not None and len(names) != len(matrix):
        raise ValueError(f"there are {len(names)} names for {len(matrix)} variables")
    return matrix


def as_penalty(penalty: Any, p: int, names: Names) -> float | Array:
    if not is_sparse(penalty) and np.ndim(penalty) == 0:
        number = penalty.item() if isinstance(penalty, np.ndarray) else penalty
        return as_positive(number, "penalty", allow_zero=True, allow_infinite=True)
    matrix = _square(penalty, "penalty", p, names, allow_infinite=True)
    for wrong, what in (
        (matrix < 0, "non-negative"),
        (~np.isclose(matrix, matrix.T, 4 * INPUT_ROUNDING, 0), "symmetric"),
    ):
        if wrong.any():
            i, j = np.argwhere(wrong)[0]
            raise ValueError(
                f"penalty must be {what}, but its entry ({named([i, j], names)}) is {matrix[i, j]:.6g}"
                + (f" and ({named([j, i], names)}) is {matrix[j, i]:.6g}" if what == "symmetric" else "")
            )
    return np.minimum(matrix, matrix.T)


def as_box(S: Array, penalty: Any, penalize_diagonal: bool, names: Names) -> Box:
    """The dual's feasible set around an S that is checked already. It shares that S."""
    if penalize_diagonal not in (True, False):
        raise ValueError(f"penalize_diagonal must be True or False, not {penalize_diagonal!r}")
    penalty = as_penalty(penalty, len(S), names)
    radius = np.full((1, len(S)), penalty) if isinstance(penalty, float) else penalty
    extra = np.broadcast_to(radius, S.shape).diagonal() if penalize_diagonal else np.zeros(len(S))
    diagonal = S.diagonal() + extra
    # If the sum was rounded up, it lies outside the box.
    diagonal = np.where(diagonal - S.diagonal() > extra, np.nextafter(diagonal, -np.inf), diagonal)
    if np.isinf(diagonal).any():
        raise ValueError(
            f"the penalty is infinite on the diagonal, at {named(np.flatnonzero(np.isinf(diagonal)), names)}, which "
            "no positive definite matrix can meet. Make it finite there, or set penalize_diagonal=False."
        )
    if (diagonal <= 0).any():
        raise ValueError(
            f"the variance of variable {named(np.flatnonzero(diagonal <= 0), names)} is zero or negative, as that of a "
            "constant column is, so the problem is unbounded. Drop it, or set penalize_diagonal=True with a penalty."
        )
    return Box(S, radius, diagonal)


def as_dense_answer(value: Any, name: str, p: int, names: Names) -> Array:
    """A symmetric copy of anyone's matrix."""
    matrix = np.asarray(value) if isinstance(value, Blocks) else _square(value, name, p, names)
    if not np.isfinite(matrix.sum()):
        as_floats(matrix, name)
    symmetrise(matrix, np.ones(p))
    return matrix


def as_sparse_answer(value: Any, name: str, p: int, names: Names) -> csr_array:
    """The same as a sparse matrix."""
    if isinstance(value, Blocks):
        matrix = value.sparse()
    else:
        fits = is_sparse(value) and value.shape == (p, p)
        matrix = csr_array(value if fits else _square(value, name, p, names), dtype=float)
    if not np.isfinite(matrix.data).all():
        as_floats(matrix, name)
    return (matrix + matrix.T) / 2


def correlations(X: Any, kind: str) -> Array:
    """Pearson's correlations of the columns of X, or Spearman's, which are those of their ranks."""
    if kind not in ("pearson", "rank"):
        raise ValueError(f"correlation must be 'pearson' or 'rank', not {kind!r}")
    samples = as_floats(X, "X", 2)
    if len(samples) < 2 or not samples.size:
        raise ValueError(f"X needs at least two rows (samples) and one column, but its shape is {samples.shape}")
    refuse_if_too_many(samples.shape[1])
    if len(constant := np.flatnonzero(np.ptp(samples, axis=0) == 0)):
        raise ValueError(f"column {named(constant, names_of(X))} of X is constant, so it has no correlation. Drop it.")
    if kind == "rank":
        from scipy.stats import rankdata

        samples = rankdata(samples, axis=0)
    samples -= samples[0].copy()  # exact for a column far from 0, whose mean would be rounded
    samples -= samples.mean(axis=0)
    samples /= np.abs(samples).max(axis=0)  # so that no square overflows
    samples /= np.linalg.norm(samples, axis=0)
    S = samples.T @ samples
    np.fill_diagonal(S, 1.0)
    return S


def looks_like_covariance(X: Any) -> bool:
    """Whether a table is square and symmetric, which samples are not."""
    if is_sparse(X) or np.ndim(X) != 2 or not np.shape(X)[0] == np.shape(X)[1] > 1:
        return False
    if is_pandas(X) and X.columns.is_unique and set(X.index) == set(X.columns):
        X = X.loc[X.columns]
    X = as_floats(X, "X")
    return np.allclose(X, X.T, rtol=4 * INPUT_ROUNDING, atol=INPUT_ROUNDING * np.abs(X.diagonal()).min())


def as_samples(X: Any, formulation: str) -> Any:
    """X, unless it is a covariance matrix, which is then for `formulation` itself."""
    if looks_like_covariance(X):
        raise ValueError(
            "X is square and symmetric, so it looks like a covariance matrix and not like samples. "
            f"Pass the samples, or solve mklopt.formulations.{formulation}(X)."
        )
    return X


def penalty_against_noise(n: int, p: int) -> float:
    """The penalty on the correlations of n samples at which unconnected variables get an edge only by a 1% chance.

    It is the correlation that the t test of Banerjee, El Ghaoui and d'Aspremont (2008) rejects at the level 0.01 / p².
    """
    from scipy.special import stdtrit

    if n <= 2:  # every correlation is ±1
        return 1.0
    t = -stdtrit(n - 2, FALSE_EDGE / (2 * p * p))
    return float(t / np.sqrt(n - 2 + t * t))


def refuse_if_too_many(p: int) -> None:
    if reason := too_large(MATRICES_HELD * 8.0 * p * p):
        raise ValueError(f"{p:,} variables are too many: {reason}. If samples are in the columns, transpose the table.")


def named(variables: Any, names: Names) -> str:
    return listed(variables if names is None else [names[i] for i in variables])


def _square(value: Any, name: str, p: int, names: Names, *, allow_infinite: bool = False) -> Array:
    matrix = as_floats(aligned_square(value, name, names), name, allow_infinite=allow_infinite)
    if matrix.shape != (p, p):
        raise ValueError(f"{name} must have the shape of S, {(p, p)}, not {matrix.shape}")
    return matrix
