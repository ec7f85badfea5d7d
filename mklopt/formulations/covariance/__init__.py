"""Sparse inverse covariance estimation: the graphical lasso."""

from mklopt.formulations.covariance.model import Network
from mklopt.formulations.covariance.point import CovariancePoint
from mklopt.formulations.covariance.problem import SparseInverseCovariance

__all__ = ["CovariancePoint", "Network", "SparseInverseCovariance"]
