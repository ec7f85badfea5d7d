"""A data set in memory, whatever files it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from mklopt.base.arrays import Array, Indices, counted, dense, is_pandas, is_sparse, positions

LISTED_CLASSES = 10


@dataclass(frozen=True, eq=False)
class Data:
    """Samples with features `X` or with precomputed `kernels`; or a ready covariance matrix in `X`.

    Rows of the kernels past `len(y)` are unlabelled. In a LIBSVM file's sparse `X`, feature j is column j. A raw
    `X` may have NaN in its gaps, and is a DataFrame if it has text.
    """

    name: str
    X: Any = None
    y: Any = None
    columns: Sequence[str] | None = None
    ids: Sequence[str] | None = None
    kernels: Mapping[str, Array] = field(default_factory=dict)
    diagonals: Array | None = None  # (kernels, rows): each row's value with itself, where test kernels lack it
    target: str | None = None  # the name of the column that y came from
    is_matrix: bool = False
    views: Mapping[str, Sequence[str]] | None = None  # the columns of each, if X joins several tables
    spellings: Mapping[Any, Sequence[str]] = field(default_factory=dict)  # of labels that are numbers, such as 01 for 1
    is_numbered: bool = False  # whether the ids are only a default index
    notes: Sequence[str] = ()  # what was done in reading

    def __len__(self) -> int:
        """The number of samples, less the unlabelled ones."""
        return len(self.y) if self.y is not None else self._all_rows

    @property
    def _all_rows(self) -> int:
        return len(next(iter(self.kernels.values()))) if self.kernels else self.X.shape[0]

    @property
    def unlabelled(self) -> int:
        return self._all_rows - len(self)

    def split(self, train: Indices, test: Indices) -> tuple[Self, Self]:
        """Unlabelled rows stay with the training rows. Test kernels have a column for each training row."""
        train = np.concatenate([train, np.arange(len(self), self._all_rows)])
        return self._take(train, train), self._take(test, train)

    def rows(self, rows: Indices) -> Self:
        """Only those samples, in that order."""
        return self._take(rows, rows)

    def _take(self, rows: Indices, against: Indices) -> Self:
        return replace(
            self,
            X=None
            if self.X is None
            else self.X.iloc[rows].reset_index(drop=True)
            if is_pandas(self.X)
            else self.X[rows],
            y=None if self.y is None else self.y[rows[rows < len(self)]],
            ids=None if self.ids is None else [self.ids[row] for row in rows],
            kernels={name: matrix[np.ix_(rows, against)] for name, matrix in self.kernels.items()},
            diagonals=np.array([matrix[rows, rows] for matrix in self.kernels.values()]),
        )

    def features(self, columns: Sequence[str] | None, width: int) -> Any:
        """X with the columns of another data set: by name where both have names, else by position."""
        if self.X is None:
            raise ValueError(f"{self.name} holds kernels, but the model was trained on features")
        if columns is not None and self.columns is not None:
            places = positions(columns, self.columns, f"the header of {self.name}")
            return self.X.iloc[:, places] if is_pandas(self.X) else self.X[:, places]
        X = self.X
        if is_sparse(X) and columns is not None:
            raise ValueError(f"{self.name} is a LIBSVM file, but the model was trained on a table with named columns")
        if is_sparse(X):  # a LIBSVM file need not use its last features
            (X := X.copy()).resize(X.shape[0], width)
        if X.shape[1] != width:
            raise ValueError(f"{self.name} has {counted(X.shape[1], 'feature')}, but the training data had {width}")
        return X

    @property
    def column_names(self) -> Sequence[Any]:
        """Columns that have no names are numbered from 0."""
        return range(self.X.shape[1]) if self.columns is None else self.columns

    @property
    def text_places(self) -> list[int]:
        """The positions of the columns of X that hold text."""
        return [j for j, dtype in enumerate(self.X.dtypes) if dtype.kind in "OU"] if is_pandas(self.X) else []

    def table(self) -> Any:
        """X with the names of its columns, if it has any."""
        if self.columns is None or is_sparse(self.X):
            return self.X
        return pd.DataFrame(self.X, copy=False).set_axis(list(self.columns), axis=1)

    def frame(self) -> pd.DataFrame:
        """X as a dense table. A sparse file's features are those that it uses, under their own numbers."""
        if not is_sparse(self.X):
            return pd.DataFrame(self.table())
        used = np.unique(self.X.indices)
        return pd.DataFrame(dense(self.X[:, used]), columns=used)

    def summary(self) -> str:
        """What was read, so that a misreading shows."""
        if self.is_matrix:
            return f"{self.name}: a matrix of {counted(len(self), 'variable')}"
        if self.kernels:
            parts = [counted(self._all_rows, "sample"), counted(len(self.kernels), "kernel")]
        else:
            counts_from_one = is_sparse(self.X) and 0 not in self.X.indices
            parts = [counted(len(self), "sample"), counted(self.X.shape[1] - counts_from_one, "variable")]
        if self.views:
            parts.append(counted(len(self.views), "view"))
        if self.unlabelled:
            parts.append(f"{counted(self.unlabelled, 'sample')} without a label")
        if self.y is not None:
            parts.append(f"target {self.target!r} ({self._tally()})" if self.target else f"labels ({self._tally()})")
        elif self.target:
            parts.append(f"column {self.target!r} left out")
        return f"{self.name}: {', '.join(parts)}"

    def _tally(self) -> str:
        values, counts = np.unique(self.y, return_counts=True)
        if len(values) > LISTED_CLASSES:
            return f"{len(values)} values"
        return ", ".join(
            f"{self.spellings.get(value, [value])[0]}: {count}"
            for value, count in zip(values.tolist(), counts, strict=True)
        )
