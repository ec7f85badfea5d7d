"""Save values without pickle: a NumPy .npz archive of arrays, and a JSON manifest that says how they fit together.

An object is stored as its class's name and the arguments that rebuild it. Loading looks that name up among mklopt's own
data classes and those that the caller lists. It never imports or runs anything that a file names.
"""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from inspect import isroutine
from pathlib import Path
from typing import IO, Any
from uuid import uuid4
from zipfile import BadZipFile, is_zipfile

import numpy as np

from mklopt import __version__, formulations
from mklopt.base.arrays import is_sparse
from mklopt.formulations import Point, Problem
from mklopt.formulations.kernel import Loss, NormBall
from mklopt.kernels import Kernel, KernelBank

VERSION = 1
_HOMES = ("mklopt.kernels.", "mklopt.formulations.")
_BANKS: dict[str, Any] = {"data": KernelBank, "matrices": KernelBank.from_matrices, "join": KernelBank.join}


@contextmanager
def atomically(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write(value: Any, path: str | os.PathLike[str]) -> None:
    arrays: dict[str, Any] = {}
    manifest = {"format": "mklopt", "version": VERSION, "written_by": __version__, "value": _encode(value, arrays, {})}
    with atomically(Path(path)) as file:
        np.savez(file, manifest=np.frombuffer(json.dumps(manifest).encode(), np.uint8), **arrays)


def read(path: str | os.PathLike[str], known: Iterable[Callable[..., Any]] = ()) -> Any:
    """The value in a file. `known` are the classes and functions that it may name, beyond mklopt's data classes."""
    with open(path, "rb") as file:
        if not is_zipfile(file):
            raise ValueError(f"{path} is not a file that mklopt saved, or it is cut short")
    try:
        with np.load(path, allow_pickle=False) as archive:
            manifest = json.loads(archive["manifest"].tobytes())
            if manifest["version"] != VERSION:
                raise ValueError(f"its format is version {manifest['version']}, not {VERSION}. Upgrade mklopt.")
            return _decode(manifest["value"], archive, _own_classes() | {each.__name__: each for each in known})
    except (LookupError, TypeError, BadZipFile) as error:
        raise ValueError(f"{path} is not a file that mklopt saved, or it is damaged: {error}") from error
    except ValueError as error:
        raise ValueError(f"{path} can't be loaded: {error}") from error


def _own_classes() -> dict[str, Any]:
    formulations.by_name()  # imports them all
    modules = [module for name, module in list(sys.modules.items()) if name.startswith(_HOMES)]
    classes = (each for module in modules for each in vars(module).values() if isinstance(each, type))
    return {each.__name__: each for each in classes if issubclass(each, Problem | Point | Kernel | Loss | NormBall)}


def _encode(value: Any, arrays: dict[str, Any], functions: dict[str, Any]) -> Any:
    """A JSON scalar, or a list that starts with a tag. Arrays go into `arrays`."""

    def tagged(tag: str, *parts: Any) -> list[Any]:
        return [tag, *(_encode(part, arrays, functions) for part in parts)]

    pandas = sys.modules.get("pandas")
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return tagged("objects", value.shape, list(value.flat))
        arrays[key := f"array{len(arrays)}"] = value
        return ["array", key]
    if isinstance(value, list | tuple | range):
        return tagged("tuple" if isinstance(value, tuple) else "list", *value)
    if isinstance(value, slice):
        return tagged("slice", value.start, value.stop, value.step)
    if isinstance(value, Mapping):
        return tagged("dict", *(part for item in value.items() for part in item))
    if is_sparse(value):
        value = value.tocsr()
        return tagged("sparse", value.data, value.indices, value.indptr, value.shape)
    if pandas and isinstance(value, pandas.Index):
        return tagged("index", list(value))
    if pandas and isinstance(value, pandas.Series | pandas.DataFrame):
        return tagged("table", value.to_numpy(), *value.axes)
    if isinstance(value, KernelBank):
        return tagged("bank", *_bank_recipe(value))
    if isroutine(value):
        if functions.setdefault(value.__name__, value) != value:
            raise ValueError(f"functions are saved by name, and two are called {value.__name__!r}: give each its own")
        return ["function", value.__name__]
    return tagged("object", type(value).__name__, _arguments(value))


def _arguments(value: Any) -> Mapping[str, Any]:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value) if field.init}
    if not hasattr(value, "arguments"):
        raise ValueError(f"a {type(value).__name__} can't be saved: make it a dataclass, or give it `arguments`")
    return value.arguments


def _bank_recipe(bank: KernelBank) -> tuple[str, dict[str, Any]]:
    """A key of `_BANKS`, and the arguments that make this bank again."""
    if bank.joined:
        return "join", {"banks": bank.joined}
    settings = {"normalize": bank.normalize, "memory": bank.memory}
    if (table := bank.table) is not None:
        X = table.values if table.names is None else _labelled(table.values, table.ids, table.names)
        return "data", {"X": X, "kernels": bank.kernels, **settings}
    assert bank.supplied is not None
    K: Any = list(bank.supplied.stack)
    if (diagonals := bank.supplied.raw_diagonals) is not None:
        K = [matrix * np.outer(root, root) for matrix, root in zip(K, np.sqrt(diagonals), strict=True)]
    if bank.ids is not None:
        K = [_labelled(matrix, bank.ids, bank.ids) for matrix in K]
    return "matrices", {"K": dict(zip(names, K, strict=True)) if (names := bank.supplied.names) else K, **settings}


def _decode(stored: Any, archive: Mapping[str, Any], known: Mapping[str, Any]) -> Any:
    if not isinstance(stored, list):
        return stored
    match stored[0], [_decode(part, archive, known) for part in stored[1:]]:
        case "array", [key]:
            return archive[key]
        case "objects", [shape, items]:
            return np.fromiter(items, object).reshape(shape)
        case "list", items:
            return items
        case "tuple", items:
            return tuple(items)
        case "slice", ends:
            return slice(*ends)
        case "dict", items:
            return dict(zip(items[::2], items[1::2], strict=True))
        case "sparse", [*parts, shape]:
            return _sparse(parts, shape)
        case "bank", [kind, arguments]:
            return _BANKS[kind](**arguments)
        case "index" | "table", parts:
            return _labelled(*parts)
        case "function" | "object", [name, *_] if name not in known:
            raise ValueError(f"it needs your own {name!r}, and code is never loaded from a file. Pass it in `known`.")
        case "function", [name]:
            return known[name]
        case "object", [name, arguments]:
            return known[name](**arguments)
    raise TypeError(f"it holds an entry of the unknown kind {stored[0]!r}")


def _sparse(parts: list[Any], shape: tuple[int, int]) -> Any:
    from scipy.sparse import csr_array

    matrix = csr_array(tuple(parts), shape=shape)
    matrix.check_format(full_check=True)  # compiled loops trust these indices
    return matrix


def _labelled(values: Any, *axes: Any) -> Any:
    import pandas as pd

    return (pd.Index, pd.Series, pd.DataFrame)[len(axes)](values, *axes)
