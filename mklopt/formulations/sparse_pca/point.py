"""A point of the relaxation."""

from dataclasses import dataclass

from mklopt.base.arrays import Array
from mklopt.formulations.problem import Point


@dataclass(frozen=True, eq=False)
class SparsePCAPoint(Point):
    """The primal matrix, the dual multiplier, and the sparse loading that is rounded from the matrix."""

    dual_parts = ("multiplier",)

    matrix: Array  # X, (p, p)
    multiplier: Array  # U, (p, p)
    loading: Array  # (p,) a unit vector with at most k non-zeros
