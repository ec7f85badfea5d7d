"""A point of localized MKL."""

from dataclasses import dataclass
from typing import Any, ClassVar

from mklopt.base.arrays import Array
from mklopt.formulations.problem import Point


@dataclass(frozen=True, eq=False)
class LocalizedPoint(Point):
    """The gate, and the SVM on its kernel. With several outputs, the last three gain a last axis."""

    gate: Array  # (features + 1, m) V
    coef: Array  # (n,)
    bias: Any  # a number
    alpha: Array  # (n,)

    dual_parts: ClassVar[tuple[str, ...]] = ("alpha",)
