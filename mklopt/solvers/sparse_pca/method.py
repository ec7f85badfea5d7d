"""The capability that the solvers of sparse PCA need."""

from typing import Any

from typing_extensions import Protocol, runtime_checkable

from mklopt.base.arrays import Array, Indices
from mklopt.solvers.contract import Method


@runtime_checkable
class BudgetedVariance(Protocol):
    """max ⟨S, X⟩ over X ⪰ 0 with tr X = 1 and Σ |X_ij| ≤ k. Its `certify` takes `matrix` and `multiplier`."""

    S: Array
    k: float

    @property
    def scale(self) -> float:
        """The size of the entries of S."""

    def gap_unit(self, primal: float) -> float: ...

    def within_budget(self, X: Array) -> Array:
        """A feasible matrix near an X of the spectraplex."""

    def on(self, variables: Indices) -> Any:
        """The same problem on some of the variables."""


class SparsePCAMethod(Method):
    requires = BudgetedVariance
    needs = "the relaxation of sparse PCA"
