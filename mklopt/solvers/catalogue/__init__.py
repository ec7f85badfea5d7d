"""The built-in methods, a module for each kind of problem: its `METHODS`, and the rule by which `auto` picks one."""

from mklopt.solvers.catalogue import covariance, kernel, lasso, linear, localized, outside, signed, sparse_pca

GROUPS = (kernel, signed, linear, localized, covariance, sparse_pca, lasso)

__all__ = ["GROUPS", "outside"]
