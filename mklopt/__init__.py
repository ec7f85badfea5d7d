"""Convex-optimization problems and solvers, compared by one certified duality gap."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mklopt.driver import iterate as iterate
    from mklopt.driver import solve as solve
    from mklopt.result import Result as Result

__version__ = "0.1.0"

# Names load on first use, so that `import mklopt` and `mklopt --help` don't wait for Numba.
_HOMES = {"Result": "result", "iterate": "driver", "solve": "driver"}
_SUBPACKAGES = ("datasets", "formulations", "kernels", "solvers")

__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"mklopt.{_HOMES[name]}"), name)
    if name in _SUBPACKAGES:
        return import_module(f"mklopt.{name}")
    raise AttributeError(f"module 'mklopt' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_SUBPACKAGES]
