"""Sparse principal components, through the semidefinite relaxation that bounds them."""

from mklopt.formulations.sparse_pca.model import Component, adjusted_variance
from mklopt.formulations.sparse_pca.point import SparsePCAPoint
from mklopt.formulations.sparse_pca.problem import SparsePCA

__all__ = ["Component", "SparsePCA", "SparsePCAPoint", "adjusted_variance"]
