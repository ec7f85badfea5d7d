"""The Lasso: least squares with an ℓ1 penalty."""

from mklopt.formulations.lasso.point import LassoPoint
from mklopt.formulations.lasso.problem import Lasso, soft_threshold

__all__ = ["Lasso", "LassoPoint", "soft_threshold"]
