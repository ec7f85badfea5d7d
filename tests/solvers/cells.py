"""The table of cells: each formulation, on generated data, by each solver that the registry says fits it."""

from functools import cache
from importlib.util import find_spec

import numpy as np

from mklopt import formulations as F
from mklopt.datasets import make_kernel_classification, make_network
from mklopt.kernels import Gaussian, KernelBank, Linear
from mklopt.solvers import registry
from tests.kernel_cases import five_kernels

X, Y, _ = make_kernel_classification(60, 6, 3, noise=0.1)
K = five_kernels(X)
S = np.corrcoef(make_network(40, 10)[0].T)
MIXED = X @ (np.eye(6) + 0.8)  # correlated columns, on which gradient steps are slow

PROBLEMS = {
    "svm": lambda: F.SVM(K[1], Y, C=10),
    "skm": lambda: F.SKM(K, Y, C=10),
    "lanckriet-qcqp": lambda: F.LanckrietQCQP(K, Y, C=1),
    "trace-criterion": lambda: F.TraceCriterion(K, Y, C=10),
    "lp-mkl": lambda: F.LpMKL(K, Y, C=10, p=1.5),
    "lanckriet-sdp": lambda: F.LanckrietSDP(K[:, :24, :24], Y[:24], C=1),
    "linear-mkl": lambda: F.LinearMKL(MIXED, Y, C=10),
    "localized-mkl": lambda: F.LocalizedMKL(KernelBank(X, [Linear(), Gaussian(0.3)]), Y),
    "sparse-inverse-covariance": lambda: F.SparseInverseCovariance(S, 0.03),
    "sparse-pca": lambda: F.SparsePCA(S, 4),
    "lasso": lambda: F.Lasso(MIXED, X[:, 0] + Y, 0.5),
}


@cache
def problem(name):
    """A formulation with no entry above is a KeyError, so none can be left out."""
    return PROBLEMS[name]()


def is_installed(method):
    return not registry.is_outside(method) or find_spec(method.package) is not None


def cells(*, outside):
    """The pairs of a formulation's name and a solver's, for our own solvers or for the outside ones that are installed."""
    return [
        (name, solver)
        for name in F.by_name()
        for solver, method in registry.fitting(problem(name)).items()
        if registry.is_outside(method) == outside and is_installed(method)
    ]
