"""The base classes of kernel solvers: the capability they need, and how they are started."""

from dataclasses import dataclass
from typing import ClassVar

from mklopt.formulations.kernel import KernelPoint, KernelProblem, NormBall
from mklopt.solvers.contract import Method, Run, Steps
from mklopt.solvers.kernel.working_set import with_working_set

FEW_KERNELS = 64  # with no more than these, a working set saves nothing


@dataclass(frozen=True)
class KernelMethod(Method):
    """A method for presolved kernel problems, whose `NormBall` is the unit ball. It implements `steps`.

    Args:
        working_set: On the simplex, where few kernels end with weight, solve for a few at a time.
    """

    working_set: bool = True

    requires: ClassVar[type] = KernelProblem
    needs: ClassVar[str] = "a kernel problem with non-negative weights"
    weight_set: ClassVar[type] = NormBall
    weight_set_needs: ClassVar[str] = "a NormBall as its weight set"

    def steps(self, problem: KernelProblem, start: KernelPoint, run: Run) -> Steps:
        raise NotImplementedError

    def lacks(self, problem: KernelProblem) -> str | None:
        return super().lacks(problem) or (
            None if isinstance(problem.weight_set, self.weight_set) else self.weight_set_needs
        )

    def uses_working_set(self, problem: KernelProblem) -> bool:
        ball = problem.weight_set
        return self.working_set and isinstance(ball, NormBall) and ball.p == 1 and len(problem.kernels) > FEW_KERNELS

    def rereads(self, problem: KernelProblem) -> bool:
        """Whether it passes over the kernels often enough to gain from storing them. One SVM doesn't."""
        return not problem.has_fixed_weights

    def iterate(self, problem: KernelProblem, start: KernelPoint, run: Run) -> Steps:
        if self.uses_working_set(problem):
            return with_working_set(self.steps, problem, start, run)
        return self.steps(problem.stored() if self.rereads(problem) else problem, start, run)


@dataclass(frozen=True)
class SimplexMethod(KernelMethod):
    """A published method for weights on the simplex. The papers have no working set of kernels, so it is off."""

    working_set: bool = False

    weight_set_needs = "weights on a simplex (p = 1)"

    def lacks(self, problem: KernelProblem) -> str | None:
        if lack := super().lacks(problem):
            return lack
        return None if isinstance(problem.weight_set, NormBall) and problem.weight_set.p == 1 else self.weight_set_needs
