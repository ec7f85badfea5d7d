"""A point of the Lasso."""

from dataclasses import dataclass
from typing import ClassVar

from mklopt.base.arrays import Array
from mklopt.formulations.problem import Point


@dataclass(frozen=True, eq=False)
class LassoPoint(Point):
    """The coefficients, and the dual variable."""

    coef: Array  # x, (p,)
    residual: Array  # the dual variable r, (n,), which is b - Ax at the optimum
    dual_parts: ClassVar[tuple[str, ...]] = ("residual",)
