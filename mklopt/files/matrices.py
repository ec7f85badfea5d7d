"""One file that holds a matrix over samples, such as a kernel, with its ids if it has any."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from mklopt.base.arrays import Array, as_floats
from mklopt.files import libsvm
from mklopt.files.arrays import only_array
from mklopt.files.formats import Hints, contents
from mklopt.files.table import Table, parse_table, typed_table
from mklopt.files.text import as_ids
from mklopt.files.triangles import filled_with_zeros, mirrored

Ids = Sequence[str] | None
DEFAULT_NAME = re.compile(r"(?:v|x|var|col|column)?[._ ]?(\d+)", re.IGNORECASE)


class Matrix(NamedTuple):
    values: Array
    rows: Ids
    columns: Ids
    is_numbered: bool = False  # whether both sides have only the default index of pandas


def read_matrix(path: Path, hints: Hints, training: Ids = None, n: int | None = None) -> Matrix:
    """A square matrix or, given the number `n` of training rows and any ids of theirs, one with a column for each."""
    content = contents(path, hints)
    if isinstance(content, dict):
        values = as_floats(only_array(path.name, content), path.name, 2)
        return Matrix(values if n else mirrored(values), None, None)
    if isinstance(content, str) and libsvm.is_libsvm(content):
        return _from_libsvm(path.name, content, training, n)
    if isinstance(content, pd.DataFrame):
        table = _with_ids(typed_table(path.name, content), n)
    else:
        table = _parsed(path.name, content if n else filled_with_zeros(content), hints.header, training, n)
    values = table.numbers(list(table.cells))
    columns: Ids = as_ids(table.cells) if table.has_header else None
    if n:
        return Matrix(values, table.ids, _as_training_ids(columns, training))
    if values.shape[0] != values.shape[1]:
        raise ValueError(f"{path.name} has numbers in the shape {values.shape}, but it must be square")
    rows, columns = _both_sides(table.ids, columns)
    return Matrix(
        mirrored(values) if rows == columns else values,
        rows,
        columns,
        table.is_numbered and rows == table.ids == columns,
    )


def are_default(names: Ids) -> bool:
    """Whether they only number the rows, as 0, 1, 2, ... from pandas and V1, V2, ... from R do."""
    numbers = [int(match[1]) if (match := DEFAULT_NAME.fullmatch(name)) else None for name in names or ()]
    return numbers in (list(range(len(numbers))), list(range(1, len(numbers) + 1)))


def _parsed(name: str, text: str, has_header: bool | None, training: Ids, n: int | None) -> Table:
    """The shape settles whether the first row is a header, since ids that are numbers look like values."""
    for guess in (True, False) if has_header is None else ():
        with suppress(ValueError):
            table = _with_ids(parse_table(name, text, has_header=guess), n)
            rows, width = table.cells.shape
            names_columns = not guess or _may_be_names(as_ids(table.cells), training)
            if width == (n or rows) and names_columns:
                return table
    return _with_ids(parse_table(name, text, has_header=has_header), n)


def _with_ids(table: Table, n: int | None) -> Table:
    """A first column too many holds the ids."""
    rows, width = table.cells.shape
    return table.with_ids(table.cells.columns[0]) if table.ids is None and width == (n or rows) + 1 else table


def _may_be_names(cells: list[str], training: Ids) -> bool:
    """A kernel's values seldom are all different whole numbers, as ids that are numbers are."""
    numbers = pd.to_numeric(pd.Series(cells), errors="coerce")
    return set(training or [""]) <= set(cells) or numbers.isna().any() or not (numbers % 1).any()


def _both_sides(rows: Ids, columns: Ids) -> tuple[Ids, Ids]:
    """A side with no ids, with default names, or with R's spelling of the other side's ids, has those ids."""
    if rows is None or columns is None or set(rows) == set(columns):
        return rows or columns, columns or rows
    if are_default(columns) or list(columns) == _as_in_r(rows):
        return rows, rows
    return (columns, columns) if are_default(rows) else (rows, columns)


def _as_training_ids(columns: Ids, training: Ids) -> Ids:
    if columns is None or training is None or set(training) <= set(columns):
        return columns
    if set(spelt := _as_in_r(training)) <= set(columns):
        return [dict(zip(spelt, training, strict=True)).get(name, name) for name in columns]
    return None if are_default(columns) else columns


def _as_in_r(names: Sequence[str]) -> list[str]:
    """R's `make.names`: 7 becomes X7, and a-b becomes a.b."""
    return [re.sub(r"[^\w.]", ".", name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}") for name in names]


def _from_libsvm(name: str, text: str, training: Ids, n: int | None) -> Matrix:
    X, _ = libsvm.parse_libsvm(name, text)
    if n:
        return Matrix(libsvm.new_kernel(X, training or [str(j + 1) for j in range(n)], name), None, None)
    if (found := libsvm.precomputed_kernel(X)) is None:
        raise ValueError(f"{name} is a LIBSVM file of features, and not of a precomputed kernel. Pass it as FILE.")
    return Matrix(found[0], found[1], found[1])
