"""A point of a kernel problem."""

from dataclasses import dataclass
from typing import Any, ClassVar

from mklopt.base.arrays import Array
from mklopt.formulations.problem import Point


@dataclass(frozen=True, eq=False)
class KernelPoint(Point):
    """The model f = K_η coef + bias, and the dual variable. With several outputs, the last three gain a last axis."""

    weights: Array  # (m,) η
    coef: Array  # (n,)
    bias: Any  # a number
    alpha: Array  # (n,)

    dual_parts: ClassVar[tuple[str, ...]] = ("alpha",)
