"""The papers' data sets, and seeded generators whose support is known."""

from mklopt.datasets.catalogue import CATALOGUE
from mklopt.datasets.loading import DataSet, load
from mklopt.datasets.networks import make_network, make_sparse_regression
from mklopt.datasets.synthetic import make_kernel_classification

__all__ = ["CATALOGUE", "DataSet", "load", "make_kernel_classification", "make_network", "make_sparse_regression"]
