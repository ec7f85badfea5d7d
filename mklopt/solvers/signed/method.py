"""The capability that the solvers for weights of any sign need."""

from typing import Any

from typing_extensions import Protocol, runtime_checkable

from mklopt.base.arrays import Array, Indices
from mklopt.formulations.problem import Parts
from mklopt.formulations.signed.basis import Basis
from mklopt.solvers.contract import Method
from mklopt.solvers.svm import WeightedKernels


@runtime_checkable
class SemidefiniteWeights(WeightedKernels, Protocol):
    """A kernel problem whose weights need only make K_η ⪰ 0, with the given `trace`."""

    bank: Any  # on all rows, labelled or not
    labelled: Indices
    trace: float

    @property
    def basis(self) -> Basis: ...

    def answer(self, x: Array, a: Array, root: Array) -> dict[str, Any]:
        """The arguments of `certify`, from the coordinates x, a = Yα and a root of the multiplier of X ⪰ 0."""

    def rounded(self, answer: Parts, g: Array) -> Parts:
        """An interior point's answer, with exact zeros in α."""


class SignedMethod(Method):
    requires = SemidefiniteWeights
    needs = "kernel weights of any sign (LanckrietSDP)"
