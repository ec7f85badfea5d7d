"""Columns that only count the rows. On a sheet that is sorted by class such a column gives the class away."""

from collections.abc import Collection
from math import factorial

import numpy as np

from mklopt.files.table import Table

FEWEST_ROWS = 8  # with fewer, a real column too often looks like one


def counting_columns(table: Table, columns: list[str], kept: Collection[str]) -> list[str]:
    """Those that hold 0, 1, 2, ... or 1, 2, 3, ...; but not those that the user has `kept`.

    Other whole numbers that rise or fall from row to row, or that are such a count shuffled, may be record numbers or may
    be years. They are an error.
    """
    n, found = len(table.cells), []
    for name in _candidates(table, columns) if n >= FEWEST_ROWS else ():
        try:
            values = table.cells[name].to_numpy(float)
        except ValueError:
            continue
        if name in kept or (values % 1).any():
            continue
        steps = np.diff(values)
        if (steps == 1).all() and values[0] in (0, 1):
            found.append(name)
        elif _is_beyond_chance(n, len(columns)) and (_is_sorted(steps) or (np.diff(np.sort(values)) == 1).all()):
            raise ValueError(
                f"{table.name}, column {name!r}: its whole numbers follow the rows, as record numbers do, and a model "
                f"would learn the order of the sheet. Pass --drop {name!r}, or --keep {name!r} if it is a feature."
            )
    return found


def _is_sorted(steps: np.ndarray) -> bool:
    return bool((steps > 0).all() or (steps < 0).all())


def _is_beyond_chance(rows: int, columns: int) -> bool:
    """Among thousands of counts on a few samples, some column is in order by luck."""
    return columns / factorial(min(rows, 20)) < 1e-3


def _candidates(table: Table, columns: list[str]) -> list[str]:
    """A quick look at the first rows: the columns in which they are all different, and are text or whole numbers."""
    head = table.cells[columns].head(FEWEST_ROWS)
    numbers = head.select_dtypes("number")
    values = np.sort(numbers.to_numpy(float), axis=0)
    ruled_out = set(numbers.columns[(values % 1).any(axis=0) | (np.diff(values, axis=0) == 0).any(axis=0)])
    return [name for name in columns if name not in ruled_out]
