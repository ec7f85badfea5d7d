"""The key of a run: a digest of its data, its settings and all the code behind it, so that no stale run is reused.

`joblib.hash` digests the values, but it knows a class by its name alone. So the code is found and digested here.
The standard `modulefinder` can't do that, since it fails on a folder of modules that has no `__init__.py`.
"""

import io
import pickle
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle
import joblib

from mklopt.solvers import registry

PACKAGE = Path(__file__).parents[1]
IMPORT = re.compile(r"(?:^|[;:])[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import|import[ \t]+([\w., \t]+))", re.MULTILINE)


def own_code() -> str:
    """A digest of mklopt's source."""
    return _digest(sorted(PACKAGE.rglob("*.py")))


class Fingerprints:
    """Users' modules count by their text, and by that of all that they import. Installed ones count by their dates."""

    def __init__(self) -> None:
        self._modules: dict[str, tuple[str, set[str]]] = {}

    def of(self, value: Any) -> str:
        content, modules = _content(value)
        foreign = sorted(name for name in modules if _top(name) not in ("mklopt", *sys.stdlib_module_names))
        their_text = _digest([file for name in foreign for file in _file_of(name)])
        return joblib.hash([content, their_text, self._ours, self._reached(set(map(_top, foreign)))], "sha1")

    @cached_property
    def _ours(self) -> Any:
        outside = {getattr(method, "package", "numpy") for method in registry.methods()}
        return own_code(), self._reached({"numpy", "scipy", "numba", "sklearn", "cvxpy", "highspy", *outside})

    def _reached(self, names: set[str]) -> list[tuple[str, str]]:
        found: dict[str, str] = {}
        while names:
            if (name := names.pop()) not in self._modules:
                self._modules[name] = _read(name)
            found[name], imported = self._modules[name]
            names |= imported - found.keys() - sys.stdlib_module_names - {"mklopt"}
        return sorted(found.items())


class _Collector(cloudpickle.Pickler):
    """Notes the module of each class and function that it meets."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type | FunctionType) and obj.__module__:
            self.modules.add(obj.__module__)
        return super().reducer_override(obj)


def _content(value: Any) -> tuple[str, set[str]]:
    """A digest of the value, and the modules of its classes and functions."""
    collector = _Collector(file := io.BytesIO())
    collector.dump(value)
    # The code of a notebook, a lambda or a local class is only in cloudpickle's bytes.
    if "__main__" not in collector.modules or _file_of("__main__"):
        with suppress(pickle.PicklingError, AttributeError):
            return joblib.hash(value, "sha1"), collector.modules
    return sha256(file.getvalue()).hexdigest(), collector.modules


def _read(name: str) -> tuple[str, set[str]]:
    """A top-level module's or package's signature, and the top-level names that it imports."""
    if name == "__main__":
        files = _file_of(name)
    elif (spec := find_spec(name)) is None:
        return "absent", set()
    else:
        places = [Path(place) for place in spec.submodule_search_locations or [spec.origin or ""]]
        if any({"site-packages", "dist-packages"} & set(place.parts) for place in places):
            return str(Path(spec.origin or places[0]).stat().st_mtime_ns), set()
        files = [file for place in places for file in ([place] if place.is_file() else sorted(place.rglob("*.py")))]
    return _digest(files), {imported for file in files for imported in _imports(file)}


def _imports(file: Path) -> Iterator[str]:
    for after_from, after_import in IMPORT.findall(file.read_text("latin-1")):
        for part in (after_from or after_import).split(","):
            yield from re.findall(r"\w+", part)[:1]


def _top(module: str) -> str:
    return module.partition(".")[0]


def _file_of(module: str) -> list[Path]:
    """The file of a loaded module, if it has one."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return [Path(file)] if file and Path(file).is_file() else []


def _digest(files: list[Path]) -> str:
    return sha256(b"\0".join(file.name.encode() + b"\0" + file.read_bytes() for file in files)).hexdigest()
