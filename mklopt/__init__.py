"""Convex-optimization problems and solvers, compared by one certified duality gap."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mklopt.comparison import Comparison as Comparison
    from mklopt.comparison import compare as compare
    from mklopt.driver import NotOptimalWarning as NotOptimalWarning
    from mklopt.driver import iterate as iterate
    from mklopt.driver import solve as solve
    from mklopt.loading import load as load
    from mklopt.paths import path as path
    from mklopt.result import Result as Result
    from mklopt.studies import study as study

__version__ = "0.3.0"

# Names load on first use, so that `import mklopt` and `mklopt --help` don't wait for Numba.
_HOMES = {
    "Comparison": "comparison",
    "NotOptimalWarning": "driver",
    "Result": "result",
    "compare": "comparison",
    "iterate": "driver",
    "load": "loading",
    "path": "paths",
    "solve": "driver",
    "study": "studies",
}
_SUBPACKAGES = ("datasets", "estimators", "files", "formulations", "kernels", "plots", "solvers", "testing")

__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"mklopt.{_HOMES[name]}"), name)
    if name in _SUBPACKAGES:
        return import_module(f"mklopt.{name}")
    raise AttributeError(f"module 'mklopt' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_SUBPACKAGES]
