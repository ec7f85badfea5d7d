"""The papers' data sets, and seeded generators whose support is known."""

from mklopt.datasets.catalogue import CATALOGUE
from mklopt.datasets.loading import DataSet, load, load_groups
from mklopt.datasets.networks import make_network, make_sparse_regression
from mklopt.datasets.regions import make_regions, region_kernels
from mklopt.datasets.synthetic import make_kernel_classification

__all__ = [
    "CATALOGUE",
    "DataSet",
    "load",
    "load_groups",
    "make_kernel_classification",
    "make_network",
    "make_regions",
    "make_sparse_regression",
    "region_kernels",
]
