"""Multiple kernel learning with one linear kernel per feature."""

from mklopt.formulations.linear.model import LinearModel
from mklopt.formulations.linear.point import LinearPoint
from mklopt.formulations.linear.problem import LinearMKL

__all__ = ["LinearMKL", "LinearModel", "LinearPoint"]
