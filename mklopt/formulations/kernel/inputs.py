"""From the labels or targets that users give to a `Loss`."""

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np

from mklopt.base.alignment import paired_rows
from mklopt.base.arrays import Array, Indices, as_floats, as_positive, is_pandas, listed
from mklopt.base.memory import refuse_if_too_large
from mklopt.formulations.kernel.loss import Loss

LOSSES = ("hinge", "squared_hinge", "epsilon_insensitive", "one_class")
MOST_INDICATED = 1000  # classes
ARRAYS_HELD = 60  # of shape (n, classes), by a loss, its presolved copy, a solver and a certificate


class LossOptions(TypedDict, total=False):
    """The keyword arguments of `make_loss` that every kernel formulation takes."""

    loss: str
    epsilon: float
    nu: float
    class_weight: Any
    sample_weight: Any


DEFAULT_OPTIONS: LossOptions = {"loss": "hinge", "epsilon": 0.1, "nu": 0.5, "class_weight": None, "sample_weight": None}


def make_loss(
    y: Any,
    C: float = 1.0,
    *,
    loss: str = "hinge",
    epsilon: float = 0.1,
    nu: float = 0.5,
    class_weight: Any = None,
    sample_weight: Any = None,
) -> Loss:
    """The loss on the labels or targets y, which are taken in their order.

    Args:
        y: Labels, or numbers for "epsilon_insensitive". "one_class" uses only their count.
        C: The cost of a unit of loss; infinite for the hard margin.
        loss: "hinge", "squared_hinge", "epsilon_insensitive" or "one_class".
        epsilon: The half-width of the tube of "epsilon_insensitive".
        nu: The largest share of outliers under "one_class".
        class_weight: A dict from label to a factor on C, or "balanced".
        sample_weight: A factor on C for each sample.
    """
    if loss not in LOSSES:
        raise ValueError(f"loss must be one of {listed(LOSSES)}, not {loss!r}")
    C = as_positive(C, "C", allow_infinite=loss.endswith("hinge"))
    y = as_column(y, "y")
    weights: Any = sample_weights(sample_weight, len(y))[:, None]
    ones, zeros = np.ones_like(weights), np.zeros_like(weights)
    if class_weight is not None and not loss.endswith("hinge"):
        raise ValueError(f"class_weight has no meaning for the loss {loss!r}")
    if loss == "one_class":
        if as_positive(nu, "nu") > 1:
            raise ValueError(f"nu is a share of the samples, so it must be at most 1, not {nu!r}")
        return Loss(loss, ones, zeros, zeros, weights, zeros, total=nu * weights.sum())
    if loss == "epsilon_insensitive":
        epsilon = as_positive(epsilon, "epsilon", allow_zero=True)
        return Loss(loss, ones, as_floats(y, "y")[:, None], -C * weights, C * weights, zeros, epsilon)
    classes, codes = _classes(y)
    refuse_if_too_large(
        ARRAYS_HELD * 8.0 * len(y) * len(classes),
        f"a problem of {len(classes):,} classes on {len(y):,} rows",
        "If y holds numbers to predict, use the loss 'epsilon_insensitive'.",
    )
    weights = weights * _class_weights(class_weight, classes, np.bincount(codes, weights[:, 0]))[codes, None]
    if len(weightless := classes[np.bincount(codes, weights[:, 0]) == 0]):
        raise ValueError(f"every class needs a sample of positive weight, but {listed(weightless)} has none")
    # Each output sets one class against the rest. Two classes need only one output.
    positive_classes = np.array([1]) if len(classes) == 2 else np.arange(len(classes))
    signs = np.where(codes[:, None] == positive_classes, 1.0, -1.0)
    costs = np.broadcast_to(np.where(weights > 0, C, 0.0) * weights, signs.shape)
    ridge = np.zeros_like(signs)
    if loss == "squared_hinge":
        costs, ridge = np.where(costs > 0, np.inf, 0.0), 1 / np.where(costs > 0, costs, np.inf)
    lower = np.where(signs < 0, -costs, 0)
    upper = np.where(signs > 0, costs, 0)
    return Loss(loss, signs, signs, lower, upper, ridge, classes=classes)


def as_numbers(y: Any, are_classes: bool) -> Array:
    """(n, outputs) The targets, or an indicator of each class."""
    if not are_classes:
        return as_floats(y, "y")[:, None]
    classes, codes = _classes(as_column(y, "y"))
    return 1.0 * (codes[:, None] == np.arange(min(len(classes), MOST_INDICATED)))


def labels_from(classes: Any, f: Array) -> Any:
    """The labels that a model's values stand for: by their sign for two classes, and by the largest column for more."""
    return classes[f.argmax(axis=1) if f.ndim == 2 else (f > 0).astype(int)]


def as_column(values: Any, name: str) -> Any:
    """A one-dimensional copy of labels or numbers, which may come as a single column."""
    column = np.array(values.to_numpy() if is_pandas(values) else values)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1:
        given = "None" if values is None else f"the shape {column.shape}"
        raise ValueError(f"{name} must hold one value for each sample, not {given}")
    if column.dtype.kind == "U" and isinstance(values, list | tuple) and any(v != v for v in values if np.ndim(v) == 0):
        return np.array(values, dtype=object)  # NumPy would turn a NaN among text into the label "nan"
    return column


def labelled_rows(y: Any, ids: Any, n: int, partial: bool) -> tuple[Indices, Any]:
    """Which of the n samples y labels, and their labels in that order. Only if `partial` may it leave some out."""
    labels = as_column(y, "y")
    rows, order = paired_rows(y if is_pandas(y) else labels, "y", ids, n, partial)
    return rows, labels[order]


def _classes(y: Any) -> tuple[Any, Indices]:
    if y.dtype.kind in "Of" and len(missing := np.flatnonzero([_is_missing(label) for label in y.tolist()])):
        raise ValueError(f"y holds NaN or no label at index {listed(missing)}")
    try:
        classes, codes = np.unique(y, return_inverse=True)
    except TypeError:
        raise ValueError("y mixes text and numbers; use one kind of label") from None
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {listed(classes)}. A classifier needs two; else use loss='one_class'.")
    if y.dtype.kind == "f" and (np.isinf(classes).any() or (len(classes) > 2 and (classes % 1).any())):
        raise ValueError("y is continuous, not a set of classes. For regression use loss='epsilon_insensitive'.")
    return classes, codes


def _is_missing(label: Any) -> bool:
    return label is None or str(label == label) != "True"  # NaN and NaT differ from themselves, and NA won't say


def sample_weights(given: Any, n: int) -> Array:
    weights = np.ones(n) if given is None else as_floats(as_column(given, "sample_weight"), "sample_weight")
    if len(weights) != n or (weights < 0).any() or not weights.any():
        raise ValueError(f"sample_weight must hold {n} non-negative numbers, not all zero")
    return weights


def _class_weights(given: Any, classes: Any, counts: Any) -> Array:
    if isinstance(given, str) and given == "balanced":
        return counts.sum() / (len(classes) * np.maximum(counts, 1e-300))
    # As in scikit-learn, it may name a class that a fold lacks, if it also names all that are there. Else that is a typo.
    named, present = set(given) if isinstance(given, Mapping) else set(), set(classes.tolist())
    if given is not None and not (isinstance(given, Mapping) and (named <= present or named >= present)):
        raise ValueError(f"class_weight must be 'balanced' or a dict with keys among {listed(classes)}, not {given!r}")
    return np.array(
        [as_positive((given or {}).get(label, 1), "class_weight", allow_zero=True) for label in classes.tolist()]
    )
