"""Line up tables and labels by their ids. There is one rule, for formulations and estimators alike:

- Where both sides carry ids, they are matched by them. An id that is missing or repeated is an error that lists it.
- Anything else goes by position. An array has no ids, and neither has a table whose index is the default 0, 1, 2, ...
"""

import sys
from typing import Any

import numpy as np

from mklopt.base.arrays import Indices, is_pandas, matching_ids, positions


def as_pandas(table: Any) -> Any:
    """A polars frame as one of pandas, so that its columns keep their names; anything else as it is."""
    polars = sys.modules.get("polars")
    if polars is None or not isinstance(table, polars.DataFrame):
        return table
    import pandas as pd

    frame = pd.DataFrame({column.name: column.to_numpy() for column in table})
    is_unnamed = table.columns == [f"column_{j}" for j in range(table.width)]
    return frame.set_axis(range(table.width), axis=1) if is_unnamed else frame


def is_numbered(index: Any) -> bool:
    """Whether an index is the default 0, 1, 2, ..."""
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def paired_rows(values: Any, name: str, ids: Any, n: int, partial: bool = False) -> tuple[Indices, Indices]:
    """Which of n samples the `values` are for, and which of the values goes with each of those.

    `ids` are those of the samples, or None. Only if `partial` may some samples have no value.
    """
    count = len(values)
    by_position = ids is None or not is_pandas(values) or ids.equals(values.index)
    if by_position or (is_numbered(ids) and (count >= n or not partial or values.index.dtype.kind not in "iu")):
        if count != n and not (partial and count < n):
            raise ValueError(f"{name} has {count} entries, but the kernels have {n} rows")
        return np.arange(count), np.arange(count)
    if is_numbered(ids) and not values.index.is_monotonic_increasing:
        raise ValueError(
            f"{name} is for some of the samples, which have no ids, and its own index is shuffled. Pass "
            f"{name}.to_numpy() if it is for the first {count} rows, or {name}.sort_index() if its index numbers the rows."
        )
    index = matching_ids(values.index, ids)
    positions(index if partial else ids, index, f"the index of {name}")
    rows = positions(index, ids, f"the index of the samples, unlike that of {name},")
    return np.sort(rows), np.argsort(rows)


def in_row_order(values: Any, name: str, ids: Any) -> Any:
    """Values for some samples, in their order. Further ids are left out."""
    if ids is None or not is_pandas(values) or is_numbered(ids) or ids.equals(values.index):
        return values
    return aligned(values, name, ids)


def aligned(table: Any, name: str, rows: Any, columns: Any = None) -> Any:
    """`table` with its rows and its columns in the order of those ids; None leaves an axis alone."""
    if not is_pandas(table := as_pandas(table)):
        return table
    if rows is not None:
        table = table.iloc[_places(rows, table.index, f"the index of {name}")]
    if columns is not None and table.ndim == 2:
        table = table.iloc[:, _places(columns, table.columns, f"the header of {name}")]
    return table


def aligned_square(table: Any, name: str, ids: Any = None) -> Any:
    """A table whose rows and columns stand for the same things, in the order of `ids`, or else of its header."""
    if not is_pandas(table) or table.ndim != 2:
        return table
    ids = table.columns if ids is None else ids
    return aligned(table.set_axis(row_ids(table)), name, ids, ids)


def row_ids(table: Any) -> Any:
    """The index. But the rows of a square table that are merely numbered have the ids of its header."""
    index = table.index
    if table.shape != (len(index), len(index)) or not is_numbered(index):
        return index
    return index if matching_ids(table.columns, index).isin(index).all() else table.columns


def _places(ids: Any, axis: Any, name: str) -> Any:
    import pandas as pd

    ids = pd.Index(ids)
    return slice(None) if axis.is_unique and axis.equals(ids) else positions(ids, matching_ids(axis, ids), name)
