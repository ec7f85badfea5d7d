"""Problems: each checks its data, offers oracles to solvers, and certifies any answer."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from mklopt.formulations.problem import Bounds, Point, Problem

_HOMES = {
    "SVM": "kernel.classes",
    "SKM": "kernel.classes",
    "LanckrietQCQP": "kernel.classes",
    "TraceCriterion": "kernel.classes",
    "LpMKL": "kernel.classes",
    "LanckrietSDP": "signed",
    "LinearMKL": "linear",
    "LocalizedMKL": "localized",
    "SparseInverseCovariance": "covariance",
    "SparsePCA": "sparse_pca",
    "Lasso": "lasso",
}
_NAMES = ["svm", "skm", "lanckriet-qcqp", "trace-criterion", "lp-mkl", "lanckriet-sdp", "linear-mkl", "localized-mkl"]
_NAMES += ["sparse-inverse-covariance", "sparse-pca", "lasso"]

__all__ = ["Bounds", "Point", "Problem", "by_name"]


def by_name() -> dict[str, type[Problem]]:
    """The built-in formulations, under their names on the command line."""
    pairs = zip(_NAMES, _HOMES.items(), strict=True)
    return {name: __getattr__(cls) for name, (cls, home) in pairs if find_spec(f"{__name__}.{home.split('.')[0]}")}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(name)
