"""What the SVM, and every solver built on it, needs of a problem."""

from typing_extensions import Protocol, runtime_checkable

from mklopt.formulations.kernel import Loss, WeightSet
from mklopt.kernels.stack import KernelStack


@runtime_checkable
class WeightedKernels(Protocol):
    """min over η in `weight_set` of the SVM with `loss` on Σ η_m K_m. Its `certify` takes `weights`, `alpha` and `coef`."""

    kernels: KernelStack
    loss: Loss

    @property
    def weight_set(self) -> WeightSet: ...

    @property
    def has_fixed_weights(self) -> bool:
        """Whether the best η is known beforehand, which leaves one SVM."""

    def gap_unit(self, primal: float) -> float: ...

    def stored(self) -> "WeightedKernels":
        """The problem with its matrices in memory, if that pays."""
