"""The methods for sparse PCA, each on a working set of variables."""

from mklopt.formulations.problem import Problem
from mklopt.formulations.sparse_pca import SparsePCA
from mklopt.solvers.active_set.sparse_pca import VariableWorkingSet
from mklopt.solvers.contract import Method
from mklopt.solvers.first_order.sparse_pca_admm import SparsePCAADMM
from mklopt.solvers.first_order.sparse_pca_smoothing import SparsePCASmoothing
from mklopt.solvers.interior_point.sparse_pca import SparsePCAInteriorPoint

_ADMM = VariableWorkingSet(SparsePCAADMM())

METHODS: tuple[Method, ...] = (
    _ADMM,
    VariableWorkingSet(SparsePCASmoothing()),
    VariableWorkingSet(SparsePCAInteriorPoint()),
)


def auto(problem: Problem) -> Method | None:
    """ADMM, which is the fastest even on a few variables."""
    return _ADMM if isinstance(problem, SparsePCA) else None
