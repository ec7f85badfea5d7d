"""The base classes of kernel solvers: the capability that they need, and how they are started."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from mklopt.formulations.kernel import KernelPoint
from mklopt.formulations.kernel.weight_sets import HasNormal, MayBeSimplex, is_simplex
from mklopt.solvers.contract import Method, Run, Steps
from mklopt.solvers.kernel.working_set import KernelSteps, SomeKernels
from mklopt.solvers.methods import WorkingSetRule
from mklopt.solvers.svm import WeightedKernels


@dataclass(frozen=True)
class KernelMethod(Method):
    """A method for presolved kernel problems. It implements `steps`.

    Args:
        working_set: On the simplex, where few kernels end with weight, solve for a few at a time.
        pricing: How many kernels enter that set at once.
        few_kernels: With no more than these, a working set saves nothing and isn't used.
    """

    working_set: bool = True
    _: KW_ONLY
    pricing: WorkingSetRule = WorkingSetRule(fewest=16, growth=0.5)
    few_kernels: int = 64

    requires: ClassVar[type] = WeightedKernels
    needs: ClassVar[str] = "a kernel problem with non-negative weights"
    weight_set: ClassVar[type] = HasNormal
    weight_set_needs: ClassVar[str] = "a weight set with the methods maximiser and normal, such as a NormBall"

    def steps(self, problem: WeightedKernels, start: KernelPoint, run: Run) -> Steps:
        raise NotImplementedError

    def lacks(self, problem: Any) -> str | None:
        if lack := super().lacks(problem):
            return lack
        return None if isinstance(problem.weight_set, self.weight_set) else self.weight_set_needs

    def uses_working_set(self, problem: WeightedKernels) -> bool:
        return self.working_set and is_simplex(problem.weight_set) and len(problem.kernels) > self.few_kernels

    def rereads(self, problem: WeightedKernels) -> bool:
        """Whether it passes over the kernels often enough to gain from storing them. One SVM doesn't."""
        return not problem.has_fixed_weights

    def iterate(self, problem: WeightedKernels, start: KernelPoint, run: Run) -> Steps:
        return self._apply(self.steps, problem, start, run)

    def _apply(self, steps: KernelSteps, problem: WeightedKernels, start: KernelPoint, run: Run) -> Steps:
        """Run those steps on working sets of kernels, or else on all of them."""
        if self.uses_working_set(problem):
            return self.pricing.solve(SomeKernels(steps, problem, start, run))
        return steps(problem.stored() if self.rereads(problem) else problem, start, run)


@dataclass(frozen=True)
class SimplexMethod(KernelMethod):
    """A published method for weights on the simplex. The papers have no working set of kernels, so it is off."""

    working_set: bool = False

    weight_set = MayBeSimplex
    weight_set_needs = "weights on a simplex (p = 1)"

    def lacks(self, problem: Any) -> str | None:
        if lack := super().lacks(problem):
            return lack
        return None if is_simplex(problem.weight_set) else self.weight_set_needs
