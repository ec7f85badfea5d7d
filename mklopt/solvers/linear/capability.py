"""What the solvers of one linear kernel per feature need of a problem."""

from typing import Any

from typing_extensions import Protocol, runtime_checkable

from mklopt.base.arrays import Array
from mklopt.formulations.kernel import Loss


@runtime_checkable
class LinearFeatures(Protocol):
    """min ½ (Σ_j ‖W_j‖)² + loss(XW + bias), for a squared hinge. Its `certify` takes `coef` and `alpha`."""

    loss: Loss

    @property
    def X(self) -> Any:
        """(n, features), an array or a CSC array."""

    def primal_bound(self, W: Array, g: Array) -> tuple[float, Array, Array]:
        """The objective comes first. g is XW."""

    def dual_bound(self, a: Array, V: Array) -> float:
        """V is X'a."""

    def classes_may_coincide(self, a: Array, V: Array) -> bool:
        """Whether a looks like a ray."""
