"""What the solvers of `LinearMKL` share."""

from mklopt.solvers.linear.fit import Design, Fit, row_norms
from mklopt.solvers.linear.method import LinearMethod, Progress

__all__ = ["Design", "Fit", "LinearMethod", "Progress", "row_norms"]
