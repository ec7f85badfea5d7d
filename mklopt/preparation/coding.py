"""From a table as people keep it to numbers: text columns are one-hot coded, and missing cells are filled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from mklopt.base.alignment import as_pandas
from mklopt.base.arrays import Array, as_floats, counted, dense, is_pandas, is_sparse, listed, positions
from mklopt.base.feature_matrix import FeatureMatrix
from mklopt.base.memory import refuse_if_too_large
from mklopt.base.moments import column_medians
from mklopt.base.text import holds_numbers, is_missing, spelling

MOST_CATEGORIES = 100  # of a column; rarer ones get zeros, as new ones do
FREE_TEXT = 20  # with this many values, and over half as many as it has rows, a column holds names and not categories


@dataclass(frozen=True, eq=False)
class Coding:
    """What was learnt of the columns. A text column's indicators take its place, so the order stays.

    Args:
        names: Of the columns, if they have any. New tables are then matched by name.
        width: The number of columns.
        fills: (width,) What fills a gap among numbers: the column's lower median, so that a column of 0 and 1 stays one.
            None for a sparse table, which has no gaps.
        categories: For the position of each text column, its values. Each gets an indicator, but of two only the last.
        commonest: For the same positions, the value that fills a gap.
        notes: What was done to the training rows, in words.
        labels: Of a DataFrame's columns that aren't all text, such as wavelengths. The same ones are matched in any order.
    """

    names: Sequence[str] | None
    width: int
    fills: Array | None = None
    categories: Mapping[int, Sequence[str]] = field(default_factory=dict)
    commonest: Mapping[int, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    labels: Sequence[str] | None = None

    @classmethod
    def learn(cls, X: Any, weights: Array | None = None) -> Self:
        X = _as_table(X)
        names = _names(X)
        if is_sparse(X):
            return cls(names, X.shape[1])
        texts = {j: _as_text(X.iloc[:, j]) for j in _text_places(X)}
        numbers = _numbers(X, texts)
        categories, commonest, notes = {}, {}, []
        for j, cells in texts.items():
            categories[j], commonest[j] = _categories(cells, weights)
        fills, gaps = column_medians(numbers, weights), np.isnan(numbers).sum(axis=0)
        gaps[list(texts)] = [cells.isna().sum() for cells in texts.values()]
        labels = np.array(X.columns if is_pandas(X) else range(X.shape[1]), object)
        if coded := [j for j in texts if categories[j]]:
            notes.append(f"One-hot coded {counted(len(coded), 'text column')}: {listed(labels[coded])}.")
        if unused := [j for j in texts if not categories[j]] + np.flatnonzero(np.isnan(fills)).tolist():
            notes.append(
                f"Ignored columns that are empty, or differ in most rows as names do: {listed(labels[unused])}."
            )
        if gaps.any():
            notes.append(
                f"Filled {counted(gaps.sum(), 'missing cell')} with the median, or the commonest text, of its column: "
                f"{listed(labels[gaps > 0])}."
            )
        return cls(names, X.shape[1], np.nan_to_num(fills), categories, commonest, notes, None if names else _labels(X))

    def __call__(self, X: Any) -> Any:
        """A float64 array, or a CSR array for a sparse X."""
        X = self.matched(X)
        if is_sparse(X) and not self.categories:
            return FeatureMatrix.of(X).values
        if self.categories and not is_pandas(X):
            X = _as_frame(dense(X))
        numbers = _numbers(X, self.categories)
        if np.isnan(numbers).any():
            numbers = as_floats(numbers, "X") if self.fills is None else _filled(numbers, self.fills)
        if not self.categories:
            return numbers
        refuse_if_too_large(16.0 * len(X) * self._starts[-1], "the table with its text columns coded")
        coded, is_text = np.empty((len(X), self._starts[-1])), self.is_text
        coded[:, ~is_text], coded[:, is_text] = np.delete(numbers, list(self.categories), axis=1), self._indicators(X)
        return coded

    def notes_on(self, X: Any) -> list[str]:
        """What happens to the gaps in new rows, and to text that has no indicator."""
        if is_sparse(X := self.matched(X)):
            return []
        X = _as_frame(X)
        texts = {j: _as_text(X.iloc[:, j]) for j, values in self.categories.items() if values}
        gaps = int(np.isnan(_numbers(X, self.categories)).sum() + sum(cells.isna().sum() for cells in texts.values()))
        notes = [f"Filled {counted(gaps, 'missing cell')} from the training rows."] if gaps else []
        for j, cells in texts.items():
            if new := sorted(set(cells.dropna()) - set(self.categories[j])):
                name = self.names[j] if self.names else j
                notes.append(f"Column {name!r} has text that the model has no indicator for: {listed(new)}.")
        return notes

    def matched(self, X: Any) -> Any:
        """X with the training columns in their order: by name where both have names, else by position."""
        X = _as_table(X)
        if self.names is not None and _names(X) not in (None, list(self.names)):
            X = X.iloc[:, positions(self.names, X.columns, "the header of X")]
        elif self.labels and (given := _labels(X)) and given != list(self.labels) and {*given} == {*self.labels}:
            X = X.iloc[:, positions(self.labels, given, "the header of X")]
        if X.shape[1] != self.width:
            raise ValueError(f"X has {X.shape[1]} columns, but the training rows had {self.width}")
        return X

    def coded_places(self, places: Sequence[int]) -> list[int]:
        """Where some columns of the table are once it is coded."""
        return [place for j in places for place in range(self._starts[j], self._starts[j + 1])]

    @property
    def coded_names(self) -> list[str] | None:
        """An indicator is called column=value."""
        if self.names is None and not self.categories:
            return None
        coded = []
        for j, name in enumerate(self.names or [f"x{j}" for j in range(self.width)]):
            coded += [f"{name}={value}" for value in _indicated(self.categories[j])] if j in self.categories else [name]
        return coded

    @property
    def origins(self) -> Any:
        """For each coded column, the column of the table that it comes from."""
        return np.repeat(np.arange(self.width), np.diff(self._starts))

    @property
    def is_text(self) -> Any:
        """Which coded columns stand for text."""
        return np.isin(self.origins, list(self.categories))

    @cached_property
    def _starts(self) -> Any:
        widths = np.ones(self.width, int)
        widths[list(self.categories)] = [len(_indicated(values)) for values in self.categories.values()]
        return np.append(0, np.cumsum(widths))

    def _indicators(self, X: Any) -> Array:
        from sklearn.preprocessing import OneHotEncoder

        if not (used := [j for j, values in self.categories.items() if values]):
            return np.empty((len(X), 0))
        cells = np.column_stack([_as_text(X.iloc[:, j]).fillna(self.commonest[j]).to_numpy(object) for j in used])
        categories = [_indicated(self.categories[j]) for j in used]
        return OneHotEncoder(categories=categories, handle_unknown="ignore", sparse_output=False).fit_transform(cells)


def _as_table(X: Any) -> Any:
    """A sparse matrix, an array of numbers, or a DataFrame."""
    X = as_pandas(X)
    X = X if is_sparse(X) or is_pandas(X) or isinstance(X, np.ndarray) else np.asarray(X)
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must have a row per sample and a column per feature, but its shape is {X.shape}")
    return _as_frame(X) if isinstance(X, np.ndarray) and X.dtype.kind in "OU" else X


def _names(X: Any) -> list[str] | None:
    """Those of the columns, if all are text."""
    names: list[Any] = X.columns.tolist() if is_pandas(X) else [None]
    return names if all(isinstance(name, str) for name in names) else None


def _labels(X: Any) -> list[str] | None:
    return [*map(str, X.columns.tolist())] if is_pandas(X) else None


def _as_frame(X: Any) -> Any:
    import pandas as pd

    return pd.DataFrame(X)


def _text_places(X: Any) -> list[int]:
    """The columns that hold text. One that is mostly numbers doesn't: its text is a mistake."""
    kinds = [dtype.kind for dtype in X.dtypes] if is_pandas(X) else []
    return [j for j, kind in enumerate(kinds) if kind in "OU" and not holds_numbers(X.iloc[:, j])]


def _as_text(column: Any) -> Any:
    """Each cell in one spelling, or NaN."""
    spellings = {cell: np.nan if is_missing(cell) else spelling(cell) for cell in column.dropna().unique()}
    return column.astype(object).map(spellings).astype(object)


def _categories(cells: Any, weights: Array | None) -> tuple[list[str], str]:
    """The values of a text column, and the commonest one."""
    counts = type(cells)(1.0 if weights is None else weights, cells.index).groupby(cells.to_numpy()).sum()
    commonest = counts.sort_values(ascending=False, kind="stable").index[:MOST_CATEGORIES].tolist()
    if len(counts) >= FREE_TEXT and 2 * len(counts) > counts.sum():
        return [], commonest[0]
    return sorted(commonest), commonest[0]


def _indicated(values: Sequence[str]) -> list[str]:
    """Of two values, one indicator says it all."""
    return list(values[1:] if len(values) == 2 else values)


def _numbers(X: Any, texts: Mapping[int, Any]) -> Array:
    """X with NaN in its gaps, and zeros in its text columns."""
    if is_pandas(X):
        kinds = [dtype.kind for dtype in X.dtypes]
        if dates := [X.columns[j] for j, kind in enumerate(kinds) if kind in "mM"]:
            raise ValueError(f"X holds dates or times in {listed(dates)}. Turn them into numbers, or drop them.")
        X = X.copy(deep=False)
        for j in texts:
            X.isetitem(j, 0.0)
        for j in (j for j, kind in enumerate(kinds) if kind in "OU" and j not in texts):
            X.isetitem(j, X.iloc[:, j].astype(object).map(lambda cell: np.nan if is_missing(cell) else cell))
    return as_floats(X, "X", allow_missing=True)


def _filled(numbers: Array, fills: Array) -> Array:
    from sklearn.impute import SimpleImputer

    return SimpleImputer(copy=False).fit(fills[None]).transform(numbers)
