"""Turn what users pass into float64 arrays and numbers, or say what is wrong with it."""

import sys
from collections.abc import Iterable, Sequence
from math import inf, prod
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mklopt.base.memory import refuse_if_too_large

Array: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

EPS = float(np.finfo(float).eps)
# The relative error of an entry that was printed with six digits; float32 is finer.
INPUT_ROUNDING = 5e-6


class MatrixError(ValueError):
    """A matrix is not symmetric, or not positive semidefinite. The nearest one that is may do instead."""


def is_pandas(value: Any) -> bool:
    """Whether `value` is a DataFrame or Series, without paying for the import of pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def is_sparse(value: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(value)


def dense(value: Any) -> Any:
    """A sparse matrix as an array; anything else as it is."""
    if not is_sparse(value):
        return value
    refuse_if_too_large(8.0 * prod(value.shape), f"a dense copy of the sparse matrix of shape {value.shape}")
    return value.toarray()


def compressed(matrix: Array) -> Any:
    """An array as a CSR array, several times as fast as SciPy's own conversion."""
    from scipy.sparse import csr_array

    places, width = np.flatnonzero(matrix != 0), matrix.shape[1]
    starts = np.searchsorted(places, width * np.arange(len(matrix) + 1))
    index = np.int32 if len(places) < 2**31 else np.int64  # as SciPy chooses, so that loops are compiled once
    return csr_array((matrix.ravel()[places], (places % width).astype(index), starts.astype(index)), shape=matrix.shape)


def counted(count: int, noun: str) -> str:
    """Such as "1 edge" or "3 edges"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[Any], most: int = 8) -> str:
    """The first few items, for a message."""
    shown = [repr(item.item() if isinstance(item, np.generic) else item) for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def as_floats(
    value: Any, name: str, ndim: int | None = None, *, allow_infinite: bool = False, allow_missing: bool = False
) -> Array:
    """A C-ordered float64 copy of `value`, which has `ndim` axes and only finite entries, unless others are allowed."""
    value = dense(value)
    try:
        raw = _values_of(value) if is_pandas(value) else np.asarray(value)
        if np.iscomplexobj(raw):
            raise ValueError("it is complex")
        array = np.array(raw, dtype=float, order="C")
        if isinstance(value, np.ma.MaskedArray):
            array[np.ma.getmaskarray(value)] = np.nan
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {_text_cell(value) or error}") from None
    if ndim is not None and array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} {'axis' if ndim == 1 else 'axes'}, but its shape is {array.shape}")
    bad = np.isnan(array) if allow_infinite else np.isinf(array) if allow_missing else ~np.isfinite(array)
    if bad.any():
        where = tuple(np.argwhere(bad)[0])
        what = "NaN" if np.isnan(array[where]) else "an infinite value"
        raise ValueError(f"{name} holds {what}{_place(value, where)}. Remove or replace it.")
    return array


def as_shaped(value: Any, name: str, shape: tuple[int, ...]) -> Array:
    """`as_floats`, for an array whose whole shape is known."""
    array = as_floats(value, name)
    if array.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
    return array


def as_positive(value: Any, name: str, *, allow_zero: bool = False, allow_infinite: bool = False) -> float:
    valid = type(value) in (float, int) or (isinstance(value, Real) and not isinstance(value, bool))
    if not (valid and (value > 0 or (allow_zero and value == 0)) and (allow_infinite or value < inf)):
        kind = ("" if allow_infinite else "finite ") + ("non-negative" if allow_zero else "positive")
        raise ValueError(f"{name} must be a {kind} number, not {value!r}")
    return float(value)


def as_symmetric(value: Any, name: str) -> Array:
    """A symmetric copy of a square matrix that is symmetric up to its rounding."""
    matrix = as_floats(value, name, 2)
    if matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(f"{name} must be a square matrix, but its shape is {matrix.shape}")
    if np.array_equal(matrix, matrix.T):
        return matrix
    root = np.sqrt(np.abs(np.diag(matrix)))
    excess = np.abs(matrix - matrix.T) - 4 * INPUT_ROUNDING * np.maximum(np.outer(root, root), np.abs(matrix))
    if excess.max() > 0:
        if is_triangle(matrix):
            raise ValueError(f"{name} is not symmetric: it holds one triangle, and zeros. Mirror that triangle.")
        i, j = np.unravel_index(excess.argmax(), excess.shape)
        raise MatrixError(
            f"{name} is not symmetric: entry ({i}, {j}) is {matrix[i, j]:.6g} but ({j}, {i}) is {matrix[j, i]:.6g}. "
            "If that is intended, average it with its transpose."
        )
    return (matrix + matrix.T) / 2


def is_triangle(matrix: Array) -> bool:
    """Whether a square matrix has only zeros on one side of its diagonal."""
    return not (np.triu(matrix, 1).any() and np.tril(matrix, -1).any())


def positions(wanted: Sequence[Any], among: Sequence[Any], name: str) -> Indices:
    """Where each wanted id stands among the ids of `name`; missing or repeated ids are an error."""
    import pandas as pd

    index = pd.Index(among)
    if index.has_duplicates:
        raise ValueError(f"{name} repeats the ids {listed(index[index.duplicated()].unique())}")
    found = index.get_indexer(pd.Index(wanted))
    if (found < 0).any():
        raise ValueError(f"{name} lacks the ids {listed(pd.Index(wanted)[found < 0])}")
    return found


def matching_ids(axis: Any, ids: Any) -> Any:
    """A CSV file's header comes back as text and its index as numbers; such ids are the same ids."""
    if axis.dtype == ids.dtype or axis.isin(ids).any():
        return axis
    by_text = {str(key): key for key in ids}
    return axis.map(lambda key: by_text.get(str(key), key))


def frozen(array: Array) -> Array:
    """A read-only view, for data that a problem hands out."""
    view = array.view()
    view.flags.writeable = False
    return view


def _values_of(table: Any) -> Any:
    """With NaN for every kind of gap. pandas 2 can't be asked for that in an array of integers."""
    values = table.to_numpy()
    return np.where(table.isna(), np.nan, values) if values.dtype == object else values


def _place(value: Any, where: tuple[int, ...]) -> str:
    labels = [axis[i] for axis, i in zip(value.axes, where, strict=True)] if is_pandas(value) else where
    if len(labels) == 2:
        return f" in row {listed(labels[:1])}, column {listed(labels[1:])}"
    return f" at index {listed(labels)}" if labels else ""


def _text_cell(value: Any) -> str | None:
    for where, cell in np.ndenumerate(np.asarray(value, dtype=object)):
        if isinstance(cell, str):
            try:
                float(cell)
            except ValueError:
                return f"it holds the text {cell!r}{_place(value, where)}"
    return None
