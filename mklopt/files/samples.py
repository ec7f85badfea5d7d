"""Read one file of samples: a table, LIBSVM text, or arrays."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from mklopt.base.arrays import listed
from mklopt.files import libsvm
from mklopt.files.arrays import from_arrays
from mklopt.files.counters import counting_columns, refuse_counts
from mklopt.files.data import Data
from mklopt.files.formats import Hints, contents
from mklopt.files.keys import shared_id_column
from mklopt.files.labels import TARGET_NAMES, read_labels, spellings_of, target_of
from mklopt.files.table import Table, parse_table, typed_table

TOTALS = ("total", "totals", "grand total", "sum")


@dataclass(frozen=True)
class Request:
    """What to take from a file of samples."""

    labelled: bool | None  # whether the target is needed, is left out (False), or is not to be looked for (None)
    target: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    wanted: Sequence[str] | None = None  # the features of a model; the other columns may then hold anything
    text_places: Collection[int] | None = None  # which of a model's features hold text
    beside: Sequence[Table] = ()  # other tables about the same samples
    training_ids: Sequence[str] | None = None  # of a model of precomputed kernels
    raw: bool = False  # whether text and gaps are kept; else they are errors
    hints: Hints = field(default_factory=Hints)


def read_samples(path: Path, request: Request) -> Data:
    content = contents(path, request.hints)
    if isinstance(content, pd.DataFrame) or (isinstance(content, str) and not libsvm.is_libsvm(content)):
        return from_table(as_table(path.name, content, request), request)
    if request.drop or (request.target and isinstance(content, str)):
        raise ValueError(f"{path.name} has no named columns, so there is none to drop or to take as the target")
    if isinstance(content, str):
        return _from_libsvm(path.name, content, request)
    data = from_arrays(path.name, content, request.target, request.raw)
    if request.labelled and isinstance(data.X, np.ndarray) and not data.is_matrix:
        refuse_counts(data.X, data.name)
    return data


def as_table(name: str, content: str | pd.DataFrame, request: Request) -> Table:
    features = [*(request.wanted or ()), *request.keep]
    if isinstance(content, pd.DataFrame):
        return typed_table(name, content, features)
    known = [each for each in (*TARGET_NAMES, request.target, *request.drop) if each]
    return parse_table(name, content, known, request.hints.header, features, verbatim=bool(request.text_places))


def from_table(table: Table, request: Request) -> Data:
    table = replace(table, cells=table.cells.drop(columns=[table.find(name) for name in request.drop]))
    notes, reserved = [], [*TARGET_NAMES, request.target or "", *request.keep, *(request.wanted or ())]
    if key := shared_id_column(table, request.beside, reserved):
        table = table.with_ids(key)
        notes.append(f"Lined up {table.name} by its column {key!r}.")
    column = _target_column(table, request)
    columns = [name for name in table.cells if name != column]
    if request.wanted and table.has_header:
        columns = [table.find(name) for name in request.wanted]
    elif counters := counting_columns(table, columns, [table.find(name) for name in request.keep]):
        notes.append(f"Took {listed(counters)} for row numbers, and not for a feature. To have it as one, pass --keep.")
        table = table if table.ids else table.with_ids(counters[0])
        columns = [name for name in columns if name not in counters]
    if not columns:
        raise ValueError(
            f"{table.name} has no column of features. Columns are separated by commas, semicolons or tabs."
        )
    X = table.raw(columns, request.text_places) if request.raw else table.numbers(columns)
    _refuse_totals(table, X)
    names = (request.wanted or columns) if table.has_header else None
    data = Data(table.name, X, None, names, table.ids, target=column, is_numbered=table.is_numbered, notes=notes)
    if not (request.labelled and column):
        return data
    y = read_labels(table, column)
    return replace(data, y=y, spellings=spellings_of(table, column, y))


def _target_column(table: Table, request: Request) -> str | None:
    column = target_of(table, request.target) if request.target or request.labelled is not None else None
    if request.labelled:
        return column or next(reversed(table.cells.columns), None)
    return None if request.target is None and column in ("y", "Y") else column


def _refuse_totals(table: Table, X: np.ndarray | pd.DataFrame) -> None:
    first_cell = str(table.ids[-1] if table.ids else table.cells.iloc[-1, 0])
    if first_cell.casefold() in TOTALS:
        numbers = X.select_dtypes("number").to_numpy() if isinstance(X, pd.DataFrame) else X
        filled = ~np.isnan(numbers[-1])
        if np.allclose(numbers[-1, filled], np.nansum(numbers[:-1, filled], axis=0), rtol=0.01):
            raise ValueError(
                f"{table.name}, row {table.cells.index[-1]}: it holds the sums of the rows above. Remove it."
            )


def _from_libsvm(name: str, text: str, request: Request) -> Data:
    X, y = libsvm.parse_libsvm(name, text)
    if request.training_ids is not None:
        return Data(name, y=y, kernels={"kernel": libsvm.new_kernel(X, request.training_ids, name)})
    if (found := libsvm.precomputed_kernel(X)) is not None:
        return Data(name, y=y, ids=found[1], kernels={"kernel": found[0]})
    return Data(name, X, y)
