"""What the classic baselines share: they are for the simplex only, and see all kernels at every step."""

from dataclasses import dataclass

from mklopt.formulations.kernel import KernelProblem, NormBall
from mklopt.solvers.kernel_method import KernelMethod


@dataclass(frozen=True)
class SimplexMethod(KernelMethod):
    """A published method for weights on the simplex. The papers have no working set of kernels, so it is off."""

    working_set: bool = False

    weight_set_needs = "weights on a simplex (p = 1)"

    def lacks(self, problem: KernelProblem) -> str | None:
        if lack := super().lacks(problem):
            return lack
        return None if isinstance(problem.weight_set, NormBall) and problem.weight_set.p == 1 else self.weight_set_needs
