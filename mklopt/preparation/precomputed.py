"""Kernel matrices in an estimator: as X itself, or looked up by the ids of the rows of X."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from mklopt.base.alignment import as_pandas, is_numbered, row_ids
from mklopt.base.arrays import Array, Indices, as_floats, is_pandas, is_sparse, listed, matching_ids, positions
from mklopt.kernels._sources.measurer import inverse_roots


@dataclass(frozen=True, eq=False, repr=False)
class Precomputed:
    """A kernel matrix over all samples, training and new alike. It may stand in one list with kernel functions.

    Each row of X finds its row of the matrix by id, so any split of X cuts the matrix with it.

    Args:
        matrix: A square DataFrame with ids on both axes, or an array, whose ids are 0, 1, 2, ...
        ids: The column of X that holds the ids; it is then no feature. By default the index of the DataFrame X.
        name: The name of its weight.
    """

    matrix: Any
    _: KW_ONLY
    ids: int | str | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if len(shape := np.shape(self.matrix)) != 2 or shape[0] != shape[1]:
            raise ValueError(f"Precomputed takes a square matrix over all samples, new ones too, not the shape {shape}")

    def rows_of(self, X: Any) -> Indices:
        """Where the rows of X stand in the matrix."""
        import pandas as pd

        X, known = as_pandas(X), self._ids
        if self.ids is None and not is_pandas(X):
            raise ValueError(f"{self} needs ids: pass X as a DataFrame indexed by them, or name their column with ids=")
        wanted = X.index if self.ids is None else pd.Index(column_of(X, self.ids))
        return positions(matching_ids(wanted, known), known, f"the matrix of {self}")

    def training_rows(self, X: Any) -> Indices:
        """`rows_of`, unless the matrix has no ids and X only shuffles its rows: it may be from before or after that."""
        rows = self.rows_of(X)
        is_shuffled = len(set(rows.tolist())) == len(rows) == len(self._ids) and (np.diff(rows) < 0).any()
        if self.ids is None and is_shuffled and is_numbered(self._ids):
            raise ValueError(
                f"{self} has no ids, and the index of X is shuffled. If the matrix is in the order of X, pass "
                "X.reset_index(drop=True). If it is in the order of the index, pass X.sort_index(). Do the same with y."
            )
        return rows

    @property
    def _ids(self) -> Any:
        import pandas as pd

        K = as_pandas(self.matrix)
        return row_ids(K) if is_pandas(K) else pd.Index(np.arange(np.shape(K)[0]))

    def block(self, rows: Indices, cols: Indices, unit_diagonal: bool) -> Array:
        K, across = as_pandas(self.matrix), np.arange(np.shape(self.matrix)[0])
        if is_pandas(K):
            across = positions(self._ids, matching_ids(K.columns, self._ids), f"the header of {self}")
        K = K.tocsr() if is_sparse(K) else np.asarray(K)
        values = as_floats(K[np.ix_(rows, across[cols])], repr(self), 2)
        if unit_diagonal:
            roots = inverse_roots(np.asarray(K[np.arange(len(across)), across], float).ravel())
            values *= np.outer(roots[rows], roots[cols])
        return values

    def __sklearn_clone__(self) -> Self:
        return self  # it never changes, and a copy for each fold would be large

    def __repr__(self) -> str:
        return f"Precomputed({self.name or f'{np.shape(self.matrix)[0]} samples'})"


def place_of(X: Any, column: int | str) -> int:
    """The position of the column of ids."""
    width = np.shape(X)[1]
    if isinstance(column, str):
        return int(positions([column], getattr(X, "columns", []), "the header of X")[0])
    if not -width <= column < width:
        raise ValueError(f"the ids are said to be in column {column}, but X has {width} columns")
    return column % width


def column_of(X: Any, column: int | str) -> Any:
    place = place_of(X, column)
    if is_sparse(X):
        return X.tocsc()[:, [place]].toarray()[:, 0]
    return X.iloc[:, place] if is_pandas(X) else np.asarray(X)[:, place]


def id_places(X: Any, matrices: Iterable[Precomputed]) -> list[int]:
    return [place_of(X, matrix.ids) for matrix in matrices if matrix.ids is not None]


def without_ids(X: Any, matrices: Iterable[Precomputed]) -> Any:
    """X with zeros for its ids, which no kernel then sees, while the other columns keep their positions."""
    if not (places := id_places(X, matrices)):
        return X
    if is_sparse(X):
        return X.multiply(~np.isin(np.arange(X.shape[1]), places))
    X = X.copy()
    for place in places:
        if is_pandas(X):
            X.isetitem(place, 0.0)
        else:
            X[:, place] = 0
    return X


def ids_of(X: Any) -> Any:
    """The ids of the rows of some kernels, which are those of the first DataFrame among them; or None."""
    matrices = X.values() if isinstance(X, Mapping) else X if isinstance(X, list | tuple) else [X]
    return next((row_ids(matrix) for matrix in map(as_pandas, matrices) if is_pandas(matrix)), None)


def as_matrices(X: Any, fitted: tuple[int, int] | None = None) -> Any:
    """The kernels in X, one after the other, as banks take them. `fitted` is (training rows, kernels) once there are any.

    scikit-learn cuts folds along the first two axes, so an array has its kernels last. Where the shape leaves no
    doubt they may come first.
    """
    if isinstance(X := as_pandas(X), Mapping | list | tuple) or is_pandas(X) or is_sparse(X):
        return X
    X = np.asarray(X)
    if X.ndim == 2 and fitted is None and X.shape[0] != X.shape[1]:
        raise ValueError(
            f"X has the shape {X.shape}, which is not square, so it isn't a precomputed kernel. "
            "If these are features, leave out kernels='precomputed'."
        )
    if X.ndim != 3:
        return X
    if X.shape[0] == X.shape[1] if fitted is None else X.shape[1:] == fitted:
        return np.moveaxis(X, 2, 0)
    if X.shape[1] == X.shape[2] if fitted is None else (X.shape[2], X.shape[0]) == fitted:
        return X
    wanted = "(n, n, kernels)" if fitted is None else f"(new rows, {listed(fitted)})"
    hint = " Swap its first two axes." if fitted == X.shape[::2] else ""
    raise ValueError(f"a stack of precomputed kernels must have the shape {wanted}, not {X.shape}.{hint}")
