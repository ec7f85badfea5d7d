"""The capability that the Lasso's solvers need."""

from typing import Any

from typing_extensions import Protocol, runtime_checkable

from mklopt.base.arrays import Array
from mklopt.solvers.contract import Method


@runtime_checkable
class PenalisedSquares(Protocol):
    """min ½ ‖b - Ax‖² + penalty ‖x‖₁. Its `certify` takes `coef` and `residual`."""

    A: Any  # (n, p), dense or sparse
    b: Array
    penalty: float

    @property
    def column_norms(self) -> Array: ...

    def residual_of(self, coef: Array) -> Array:
        """b - Ax"""

    def relative_gap(self, coef: Array, residual: Array, correlations: Array) -> float:
        """An estimate, given A'r."""


class LassoMethod(Method):
    requires = PenalisedSquares
    needs = "least squares with an ℓ1 penalty, such as a Lasso"
