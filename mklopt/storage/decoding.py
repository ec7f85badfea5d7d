"""From the tree of a manifest back to its value."""

from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

import numpy as np

from mklopt.kernels import KernelBank

BANKS: dict[str, Any] = {"data": KernelBank, "matrices": KernelBank.from_matrices, "join": KernelBank.join}
_SPELT: dict[str, Callable[[str], Any]] = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "Decimal": Decimal,
    "UUID": UUID,
}


class Decoder:
    """`known` has the classes and functions that the tree may name, and `banks` the ways to make a bank."""

    def __init__(self, arrays: Mapping[str, Any], known: Mapping[str, Any], banks: Mapping[str, Any]) -> None:
        self._arrays, self._known, self._banks = arrays, known, banks
        self._shared: dict[int, Any] = {}

    def __call__(self, stored: Any) -> Any:
        if not isinstance(stored, list):
            return stored
        match tag := stored[0], parts := [self(part) for part in stored[1:]]:
            case "shared", [number, value]:
                return self._shared.setdefault(number, value)
            case "same", [number]:
                return self._shared[number]
            case "array", [key]:
                return self._arrays[key]
            case "bank", [kind, arguments]:
                return self._banks[kind](**arguments)
            case "function" | "object", [name, *_] if name not in self._known:
                raise ValueError(
                    f"it needs your own {name!r}, and code is never loaded from a file. Pass it in `known`."
                )
            case "function", [name]:
                return self._known[name]
            case "object", [name, arguments]:
                return self._known[name](**arguments)
        return _plain(tag, parts)


def _plain(tag: str, parts: list[Any]) -> Any:
    match tag, parts:
        case "list", items:
            return items
        case "tuple", items:
            return tuple(items)
        case "dict", items:
            return dict(zip(items[::2], items[1::2], strict=True))
        case "objects", [shape, items]:
            return np.fromiter(items, object).reshape(shape)
        case "scalar", [array]:
            return array[()]
        case "sparse", [*arrays, shape]:
            return _sparse(arrays, shape)
        case "slice", ends:
            return slice(*ends)
        case "partial", [function, arguments, keywords]:
            return partial(function, *arguments, **keywords)
        case "spelt", [kind, text]:
            return _SPELT[kind](text)
        case "timedelta", amounts:
            return timedelta(*amounts)
        case "bytes", [digits]:
            return bytes.fromhex(digits)
    return _of_pandas(tag, parts)


def _of_pandas(tag: str, parts: list[Any]) -> Any:
    import pandas as pd

    match tag, parts:
        case "index", [items]:
            return pd.Index(items)
        case "named index", [items, names]:
            index = pd.Index(items, tupleize_cols=len(names) > 1)
            return index.set_names(names) if index.nlevels == len(names) else index
        case "series", [values, index, name]:
            return pd.Series(values, index, name=name)
        case "table", [values, *axes]:
            return (pd.Series, pd.DataFrame)[len(axes) - 1](values, *axes)
        case "columns", [columns, index, names]:
            return pd.DataFrame(dict(enumerate(columns)), index).set_axis(names, axis=1)
        case "missing", []:
            return pd.NA
        case "timestamp", [moment, zone]:
            return pd.Timestamp(moment) if zone is None else pd.Timestamp(moment, tz="UTC").tz_convert(zone)
        case "duration", [length]:
            return pd.Timedelta(length)
        case "period", [ordinal, frequency]:
            return pd.Period(ordinal=ordinal, freq=frequency)
        case "interval", ends:
            return pd.Interval(*ends)
    raise TypeError(f"it holds an entry of the unknown kind {tag!r}")


def _sparse(parts: list[Any], shape: tuple[int, int]) -> Any:
    from scipy.sparse import csr_array

    matrix = csr_array(tuple(parts), shape=shape)
    matrix.check_format(full_check=True)  # compiled loops trust these indices
    return matrix
