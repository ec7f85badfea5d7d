"""A point of `LinearMKL`."""

from dataclasses import dataclass
from typing import Any, ClassVar

from mklopt.base.arrays import Array
from mklopt.formulations.problem import Point


@dataclass(frozen=True, eq=False)
class LinearPoint(Point):
    """The model f = X coef + bias, and the dual variable. With more than two classes, the last three gain a last axis."""

    weights: Array  # (features,) η_j = ‖W_j‖ / Σ ‖W_j‖
    coef: Array  # (features,) W
    bias: Any  # a number
    alpha: Array  # (n,)

    dual_parts: ClassVar[tuple[str, ...]] = ("alpha",)
