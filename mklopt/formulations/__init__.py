"""Problems: each checks its data, offers oracles to solvers, and certifies any answer."""

import re

from mklopt.formulations.covariance import SparseInverseCovariance
from mklopt.formulations.kernel import KernelProblem, Loss, NormBall, WeightSet, make_loss
from mklopt.formulations.kernel.classes import SKM, SVM, LanckrietQCQP, LpMKL, TraceCriterion
from mklopt.formulations.lasso import Lasso
from mklopt.formulations.linear import LinearMKL
from mklopt.formulations.localized import LocalizedMKL
from mklopt.formulations.problem import Bounds, Point, Problem
from mklopt.formulations.signed import LanckrietSDP
from mklopt.formulations.sparse_pca import SparsePCA

__all__ = [
    "SKM",
    "SVM",
    "Bounds",
    "KernelProblem",
    "LanckrietQCQP",
    "LanckrietSDP",
    "Lasso",
    "LinearMKL",
    "LocalizedMKL",
    "Loss",
    "LpMKL",
    "NormBall",
    "Point",
    "Problem",
    "SparseInverseCovariance",
    "SparsePCA",
    "TraceCriterion",
    "WeightSet",
    "by_name",
    "make_loss",
]

_BUILT_IN: tuple[type[Problem], ...] = (
    *(SVM, SKM, LanckrietQCQP, TraceCriterion, LpMKL, LanckrietSDP, LinearMKL, LocalizedMKL),
    *(SparseInverseCovariance, SparsePCA, Lasso),
)


def by_name() -> dict[str, type[Problem]]:
    """The built-in formulations, under their names on the command line: the class names in kebab case."""
    return {re.sub("(?<=[a-z])(?=[A-Z])", "-", each.__name__).lower(): each for each in _BUILT_IN}
