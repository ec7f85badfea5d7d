"""Columns that only count the rows. On a sheet that is sorted by class such a column gives the class away."""

from collections.abc import Collection
from math import factorial

import numpy as np

from mklopt.base.arrays import Array
from mklopt.files.table import Table

FEWEST_ROWS = 8  # with fewer, a real column too often looks like one
FEWEST_WITH_TYPOS = 20  # different values, in a count with repeats
NEARLY_ALL = 0.9


def counting_columns(table: Table, columns: list[str], kept: Collection[str]) -> list[str]:
    """Those that hold 0, 1, 2, ... or 1, 2, 3, ...; but not those that the user has `kept`.

    Other whole numbers that rise or fall from row to row, or that are such a count shuffled, may be record numbers or may
    be years. They are an error.
    """
    n, found = len(table.cells), []
    for name in whole_and_distinct(table, columns) if n >= FEWEST_ROWS else ():
        try:
            values = table.cells[name].dropna().to_numpy(float)
        except ValueError:
            continue
        if name in kept or len(values) < FEWEST_ROWS or (values % 1).any():
            continue
        if len(values) == n and _is_count(values):
            found.append(name)
        elif _is_beyond_chance(len(values), len(columns)) and _follows_the_rows(values):
            raise ValueError(
                f"{table.name}, column {name!r}: its whole numbers follow the rows, as record numbers do, and a model "
                f"would learn the order of the sheet. Pass --drop {name!r}, or --keep {name!r} if it is a feature."
            )
    return found


def refuse_counts(X: Array, name: str) -> None:
    """For an array, whose columns have no names to drop them by."""
    for j in np.flatnonzero(X[-1] - X[0] == len(X) - 1) if len(X) >= FEWEST_ROWS else ():
        if _is_count(X[:, j]):
            raise ValueError(
                f"{name}, column {j + 1} of {X.shape[1]}: it only counts the rows, and a model would learn their order. "
                "Remove it or, if it is a feature, shuffle the rows."
            )


def whole_and_distinct(table: Table, columns: list[str]) -> list[str]:
    """A quick look at a few rows: the columns in which they are all different, and are text or whole numbers."""
    rows = np.unique(np.linspace(0, len(table.cells) - 1, FEWEST_ROWS).astype(int))
    numbers = table.cells.iloc[rows].select_dtypes("number")
    values = np.sort(numbers.to_numpy(float), axis=0)
    ruled_out = set(numbers.columns[(values % 1 > 0).any(axis=0) | (np.diff(values, axis=0) == 0).any(axis=0)])
    return [name for name in columns if name not in ruled_out]


def _is_count(values: Array) -> bool:
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def _follows_the_rows(values: Array) -> bool:
    steps, distinct = np.diff(values), len(np.unique(values))
    in_order = max(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) / len(steps)
    if in_order == 1 or (np.diff(np.sort(values)) == 1).all():
        return True
    has_a_few_typos = min(in_order, distinct / len(values)) >= NEARLY_ALL
    counts_subjects = values[0] in (0, 1) and np.isin(steps, (0, 1)).all()  # 1, 1, 2, 2, ...
    return bool(distinct >= FEWEST_WITH_TYPOS and (has_a_few_typos or counts_subjects))


def _is_beyond_chance(rows: int, columns: int) -> bool:
    """Among thousands of counts on a few samples, some column is in order by luck."""
    return columns / factorial(min(rows, 20)) < 1e-3
