"""Checked rows of features, with the ids and column names that came with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from mklopt.base.alignment import as_pandas
from mklopt.base.arrays import as_floats, frozen, is_pandas, is_sparse, listed, positions


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """A row for each sample and a column for each feature. `ids` names the rows, and `names` the columns."""

    values: Any  # (n, d), a float64 array or CSR array
    ids: Any = None
    names: Sequence[Any] | None = None

    @classmethod
    def of(cls, X: Any) -> Self:
        X = as_pandas(X)
        values = _as_csr(X) if is_sparse(X) else as_floats(X, "X")
        if values.ndim != 2 or 0 in values.shape:
            raise ValueError(f"X must have a row per sample and a column per feature, but its shape is {values.shape}")
        values = values if is_sparse(values) else frozen(values)
        return cls(values, X.index, list(X.columns)) if is_pandas(X) else cls(values)

    def like(self, X: Any) -> "FeatureMatrix":
        """New rows with these columns, matched by name where both have names."""
        X = as_pandas(X)
        if self.names is not None and is_pandas(X) and X.ndim == 2 and list(X.columns) != self.names:
            X = X.iloc[:, positions(self.names, X.columns, "the header of X")]
        new = FeatureMatrix.of(X)
        if new.values.shape[1] != self.values.shape[1]:
            raise ValueError(f"X has {new.values.shape[1]} columns, but the training rows had {self.values.shape[1]}")
        values = new.values
        if is_sparse(values) != is_sparse(self.values):
            values = values.toarray() if is_sparse(values) else _as_csr(values)
        return FeatureMatrix(values, new.ids, self.names)

    def locate(self, columns: Sequence[Any] | None) -> Sequence[int]:
        """The positions of columns given by position or by name."""
        width = self.values.shape[1]
        if columns is None:
            return range(width)
        found = [
            self._by_name.get(c) if isinstance(c, str) else c % width if -width <= c < width else None for c in columns
        ]
        if None in found:
            missing = [column for column, place in zip(columns, found, strict=True) if place is None]
            has = f"the columns {listed(self.names)}" if self.names else f"{width} unnamed columns"
            raise ValueError(f"a kernel asks for the columns {listed(missing)}, but X has {has}")
        return found  # type: ignore[return-value]

    def select(self, columns: Sequence[Any] | None) -> Any:
        if columns is None:
            return self.values
        if is_sparse(self.values):
            return self._by_column[:, self.locate(columns)].tocsr()
        return self.values.take(self.locate(columns), axis=1)

    @cached_property
    def used_columns(self) -> Any:
        """(d,) whether each column holds anything but zeros."""
        return np.ravel((self.values != 0).sum(axis=0)) > 0

    @cached_property
    def _by_name(self) -> dict[Any, int]:
        return {name: place for place, name in enumerate(self.names or ())}

    @cached_property
    def _by_column(self) -> Any:
        return self.values.tocsc()


def _as_csr(X: Any) -> Any:
    from scipy import sparse

    matrix = sparse.csr_array(X, dtype=float, copy=True)
    matrix.sum_duplicates()
    if not np.isfinite(matrix.data).all():
        entry = int(np.flatnonzero(~np.isfinite(matrix.data))[0])
        row = np.searchsorted(matrix.indptr, entry, side="right") - 1
        raise ValueError(f"X holds NaN or an infinite value in row {row}, column {matrix.indices[entry]}. Replace it.")
    return matrix
