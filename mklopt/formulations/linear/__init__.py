"""Multiple kernel learning with one linear kernel per feature."""

from mklopt.formulations.linear.model import LinearModel, LinearPoint
from mklopt.formulations.linear.problem import LinearMKL

__all__ = ["LinearMKL", "LinearModel", "LinearPoint"]
