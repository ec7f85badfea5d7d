"""From a value to the tree of a manifest. Each node is a JSON scalar, or a list that starts with a tag."""

import sys
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from inspect import isroutine
from typing import Any
from uuid import UUID

import numpy as np

from mklopt.base.alignment import as_pandas
from mklopt.base.arrays import is_sparse
from mklopt.kernels import KernelBank


class Encoder:
    """Arrays go into `arrays`. An array or an object that is met twice is stored once."""

    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}
        self._code: dict[str, Any] = {}
        self._met: dict[int, tuple[int, Any]] = {}  # by id: its number, and the value, whose id then stays its own

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.datetime64 | np.timedelta64):
            return self._tagged("scalar", np.array(value))
        value = value.item() if isinstance(value, np.generic) else as_pandas(value)
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | tuple | range):
            return self._tagged("tuple" if isinstance(value, tuple) else "list", *value)
        if isinstance(value, Mapping):
            return self._tagged("dict", *(part for item in value.items() for part in item))
        if (parts := _label(value)) is not None:
            return self._tagged(*parts)
        if isroutine(value) or isinstance(value, type):
            return self._by_name(value)
        if id(value) in self._met:
            return ["same", self._met[id(value)][0]]
        self._met[id(value)] = (number := len(self._met)), value
        return ["shared", number, self._large(value)]

    def _tagged(self, tag: str, *parts: Any) -> list[Any]:
        return [tag, *map(self, parts)]

    def _by_name(self, code: Any) -> list[Any]:
        if self._code.setdefault(code.__name__, code) != code:
            raise ValueError(f"functions are saved by name, and two are called {code.__name__!r}: give each its own")
        return ["function", code.__name__]

    def _large(self, value: Any) -> list[Any]:
        if isinstance(value, np.ndarray) and value.dtype.kind in "OT":
            return self._tagged("objects", value.shape, list(value.flat))
        if isinstance(value, np.ndarray):
            self.arrays[key := f"array{len(self.arrays)}"] = value
            return ["array", key]
        if is_sparse(value):
            value = value.tocsr()
            return self._tagged("sparse", value.data, value.indices, value.indptr, value.shape)
        if isinstance(value, KernelBank):
            return self._tagged("bank", *_bank_recipe(value))
        if isinstance(value, partial):
            return self._tagged("partial", value.func, value.args, value.keywords)
        return self._tagged(*_pandas_table(value) or ("object", type(value).__name__, _arguments(value)))


def _label(value: Any) -> tuple[Any, ...] | None:
    """The tag and the parts of a small value that may be an id or a label."""
    if pandas := sys.modules.get("pandas"):
        if value is pandas.NaT or value is pandas.NA:
            return ("missing",)
        if isinstance(value, pandas.Timestamp):
            return "timestamp", value.to_datetime64(), _zone(value)
        if isinstance(value, pandas.Timedelta):
            return "duration", value.to_timedelta64()
        if isinstance(value, pandas.Period):
            return "period", value.ordinal, value.freqstr
        if isinstance(value, pandas.Interval):
            return "interval", value.left, value.right, value.closed
    for kind in (datetime, date, time, Decimal, UUID):
        if isinstance(value, kind):
            return "spelt", kind.__name__, str(value)
    if isinstance(value, timedelta):
        return "timedelta", value.days, value.seconds, value.microseconds
    if isinstance(value, bytes):
        return "bytes", value.hex()
    return ("slice", value.start, value.stop, value.step) if isinstance(value, slice) else None


def _zone(stamp: Any) -> str | None:
    """The name of a time zone, or else its offset."""
    if stamp.tz is None:
        return None
    return getattr(stamp.tz, "key", None) or getattr(stamp.tz, "zone", None) or stamp.strftime("%z")


def _pandas_table(value: Any) -> tuple[Any, ...] | None:
    if (pandas := sys.modules.get("pandas")) is None:
        return None
    if isinstance(value, pandas.Index):
        is_plain = isinstance(value.dtype, np.dtype) and value.dtype != object
        return "named index", value.to_numpy() if is_plain else list(value), list(value.names)
    if isinstance(value, pandas.Series):
        return "series", value.to_numpy(), value.index, value.name
    if not isinstance(value, pandas.DataFrame):
        return None
    if value.dtypes.nunique() == 1:
        return "table", value.to_numpy(), *value.axes
    return "columns", [column.to_numpy() for _, column in value.items()], *value.axes


def _arguments(value: Any) -> Mapping[str, Any]:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value) if field.init}
    if not hasattr(value, "arguments"):
        raise ValueError(f"a {type(value).__name__} can't be saved: make it a dataclass, or give it `arguments`")
    return value.arguments


def _bank_recipe(bank: KernelBank) -> tuple[str, dict[str, Any]]:
    """A key of `BANKS`, and the arguments that make this bank again. Its scales are stored, and not learnt again."""
    if bank.joined:
        return "join", {"banks": bank.joined}
    settings = {"normalize": bank.normalize, "memory": bank.memory, "scales": bank.scales}
    if (table := bank.table) is not None:
        X = table.values if table.names is None else _frame(table.values, table.ids, table.names)
        return "data", {"X": X, "kernels": bank.kernels, **settings}
    assert bank.supplied is not None
    K: Any = list(bank.supplied.stack)
    if (diagonals := bank.supplied.raw_diagonals) is not None:
        K = [matrix * np.outer(root, root) for matrix, root in zip(K, np.sqrt(diagonals), strict=True)]
    if bank.ids is not None:
        K = [_frame(matrix, bank.ids, bank.ids) for matrix in K]
    return "matrices", {"K": dict(zip(names, K, strict=True)) if (names := bank.supplied.names) else K, **settings}


def _frame(values: Any, index: Any, columns: Any) -> Any:
    import pandas as pd

    return pd.DataFrame(values, index, columns)
