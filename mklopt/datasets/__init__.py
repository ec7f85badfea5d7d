"""Seeded generators whose support is known."""

from mklopt.datasets.networks import make_network, make_sparse_regression
from mklopt.datasets.synthetic import make_kernel_classification

__all__ = ["make_kernel_classification", "make_network", "make_sparse_regression"]
