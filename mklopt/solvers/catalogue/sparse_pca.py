"""The methods for sparse PCA, each on a working set of variables."""

from mklopt.formulations.problem import Problem
from mklopt.formulations.sparse_pca import SparsePCA
from mklopt.solvers.active_set.sparse_pca import VariableWorkingSet
from mklopt.solvers.contract import Method
from mklopt.solvers.first_order.sparse_pca_admm import SparsePCAADMM
from mklopt.solvers.first_order.sparse_pca_smoothing import SparsePCASmoothing
from mklopt.solvers.interior_point.sparse_pca import SparsePCAInteriorPoint

_ADMM = VariableWorkingSet(SparsePCAADMM())
_INTERIOR_POINT = VariableWorkingSet(SparsePCAInteriorPoint())

METHODS: tuple[Method, ...] = (_ADMM, VariableWorkingSet(SparsePCASmoothing()), _INTERIOR_POINT)


def auto(problem: Problem) -> Method | None:
    """The interior point on up to 20 variables, and ADMM on more."""
    if not isinstance(problem, SparsePCA):
        return None
    return _INTERIOR_POINT if len(problem) <= 20 else _ADMM
