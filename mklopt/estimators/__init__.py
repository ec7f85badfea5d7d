"""scikit-learn estimators: thin layers on the formulations."""

from importlib import import_module
from typing import Any

# Names load on first use, so that each estimator imports only what it needs.
_HOMES = {
    "MKLClassifier": "machines",
    "MKLRegressor": "machines",
    "MKLOneClass": "machines",
    "MKLFeatureSelector": "selector",
    "Precomputed": "kernel_estimator",
    "SparseComponents": "components",
    "SparsePrecision": "precision",
    "SparsePrecisionCV": "precision",
    "LocalizedMKLClassifier": "localized",
    "LMKLNetClassifier": "net",
}

__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES]
