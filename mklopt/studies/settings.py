"""The keys of a study, and what each may hold. Every mistake is named before any run starts."""

import re
import sys
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from os import PathLike
from pathlib import Path
from typing import Any

from mklopt.base.arrays import as_positive
from mklopt.files.text import read_text
from mklopt.recipe import check_names

# These stand at the top, or in a problem, which then has its own.
DEFAULTS: dict[str, Any] = {
    "solvers": ["auto"],
    "seeds": [0],
    "test_size": 0.3,
    "select": "none",
    "folds": 5,
    "kernels": None,
    "normalize": None,
    "correlation": "pearson",
    "tol": 1e-6,
    "max_time": 3600.0,
    "max_iterations": None,
    "timeout": None,
    "max_memory": None,
    "threads": 1,
}
READING_KEYS = (
    *("target", "drop", "keep", "variables", "matrix", "header", "sheet", "encoding"),
    *("repair_kernels", "shared_samples"),
)
DATA_KEYS = ("data", "name", "kernel", "view", "labels", "test_data", "classes", *READING_KEYS)
METHOD_KEYS = ("formulation", "estimator", "label", "settings")


def _is_whole(value: Any, least: int) -> bool:
    return isinstance(value, int) and not isinstance(value, bool) and least <= value < 2**32


def _is_list(value: Any, test: Callable[[Any], bool]) -> bool:
    return isinstance(value, list | tuple | range) and all(map(test, value))


def _is_path(value: Any) -> bool:
    return isinstance(value, str | PathLike) and value != ""


def _one_of(*choices: str) -> tuple[str, Callable[[Any], bool]]:
    return " or ".join(f'"{choice}"' for choice in choices), lambda value: value in choices


_TEXT = "text in quotes", lambda value: isinstance(value, str)
_PATH = "a path in quotes", _is_path
_DATA = "a path in quotes", lambda value: _is_path(value) or (isinstance(value, tuple) and len(value) == 2)
_FILES = "a table of files by name", lambda value: isinstance(value, Mapping) and all(map(_is_path, value.values()))
_FLAG = "true or false", lambda value: isinstance(value, bool)
RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "out": _PATH,
    "problems": (
        "one or more [[problems]] tables",
        lambda v: _is_list(v, lambda p: isinstance(p, Mapping)) and bool(v),
    ),
    "solvers": ("a list of solvers", lambda value: isinstance(value, list | tuple) and bool(value)),
    "seeds": (
        "a list of different whole numbers",
        lambda v: _is_list(v, lambda s: _is_whole(s, 0)) and 0 < len(v) == len(set(v)),
    ),
    "test_size": ("a share, at least 0 and below 1", lambda value: isinstance(value, int | float) and 0 <= value < 1),
    "select": _one_of("none", "cv"),
    "folds": ("a whole number, at least 2", lambda value: _is_whole(value, 2)),
    "kernels": ("a list of kernels", lambda value: isinstance(value, str | list | tuple) and bool(value)),
    "normalize": _one_of("none", "trace", "diagonal", "variance"),
    "correlation": _one_of("pearson", "rank"),
    "threads": ("a whole number, at least 1", lambda value: _is_whole(value, 1)),
    "data": _DATA,
    "test_data": _DATA,
    "name": _TEXT,
    "label": _TEXT,
    "target": _TEXT,
    "labels": _PATH,
    **dict.fromkeys(("drop", "keep"), ("a list of column names", lambda value: _is_list(value, _TEXT[1]))),
    **dict.fromkeys(("kernel", "view"), _FILES),
    "variables": _one_of("rows", "columns"),
    **dict.fromkeys(("sheet", "encoding"), _TEXT),
    **dict.fromkeys(("matrix", "header", "classes", "repair_kernels", "shared_samples"), _FLAG),
    "settings": ("a table", lambda value: isinstance(value, Mapping)),
}


def read_settings(study: str | PathLike[str] | Mapping[str, Any]) -> tuple[dict[str, Any], Path]:
    """The checked top level, and the folder that its paths start from."""
    if isinstance(study, Mapping):
        settings, folder = dict(study), Path.cwd()
    else:
        settings, folder = tomllib.loads(read_text(Path(study))), Path(study).absolute().parent
    check_names(settings, ["out", "problems", *DEFAULTS], "the top level has no key")
    for key in ("out", "problems"):
        if key not in settings:
            raise ValueError(f"the key {key!r} is missing: it must be {RULES[key][0]}")
    check_values(settings)
    return settings, folder


def check_values(settings: Mapping[str, Any]) -> None:
    for key, value in settings.items():
        if key in RULES and not RULES[key][1](value):
            raise ValueError(f"{key} must be {RULES[key][0]}, not {value!r:.80}")
        if key == "timeout":
            as_positive(value, key, allow_infinite=True)


def as_bytes(size: Any) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([MGT])B", size.strip().upper()) if isinstance(size, str) else None
    if match is None:
        raise ValueError(f'max_memory must be a size such as "500 MB" or "4 GB", not {size!r}')
    return float(match[1]) * {"M": 1e6, "G": 1e9, "T": 1e12}[match[2]]


def imported(name: str) -> Any:
    """What "module:Class" names."""
    module, _, attribute = name.partition(":")
    try:
        return getattr(import_module(module), attribute)
    except Exception as error:  # a user's module can raise anything
        raise ValueError(f"{name!r} can't be imported as module:Class: {type(error).__name__}: {error}") from error


@contextmanager
def modules_from(folder: Path) -> Iterator[None]:
    """Let users' modules be imported from `folder`. They are then forgotten, so the next study reads them anew."""
    before, bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = bytecode
        for name in set(sys.modules) - before:
            top, file = name.partition(".")[0], getattr(sys.modules[name], "__file__", None) or ""
            if top not in before and (Path(file).is_relative_to(folder / top) or Path(file) == folder / f"{top}.py"):
                del sys.modules[name]


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where a mistake is."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from error
    except OSError as error:
        raise ValueError(f"{place}: {error.filename}: {error.strerror}") from error
