"""SimpleMKL."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from mklopt.formulations.kernel import KernelPoint
from mklopt.solvers.contract import Run, Steps, Work
from mklopt.solvers.kernel.method import SimplexMethod
from mklopt.solvers.kernel.objective import first_svm, line_of
from mklopt.solvers.methods.line_search import Armijo, LineSearch
from mklopt.solvers.svm import Evaluation, WeightedKernels

TIGHTENING = 0.01  # the factor on the SVMs' tolerance after a step that failed


@dataclass(frozen=True)
class ReducedGradient(SimplexMethod):
    """Reduced gradient descent on M(η) over the simplex (Rakotomamonjy, Bach, Canu and Grandvalet, 2008, algorithm 1).

    The largest weight η_μ takes up the slack of Σ η = 1. One gradient serves for a whole path: follow the direction D
    until a weight reaches 0, drop that weight from D, and go on while M falls. Armijo's rule searches the last stretch.
    The arguments not listed here are those of `KernelMethod`.

    Args:
        line_search: For the last stretch of each path.
        svm_accuracy: The tolerance of the SVMs' margins, as a share of the gap.
        patience: The method ends after this many failed steps in a row.
    """

    _: KW_ONLY
    line_search: LineSearch = Armijo()
    svm_accuracy: float = 1e-3
    patience: int = 4

    name = "reduced-gradient"
    title = "SimpleMKL"

    def steps(self, problem: WeightedKernels, start: KernelPoint, run: Run) -> Steps:
        tol = self.svm_accuracy * run.gap
        here = yield from first_svm(problem, start, run, tol)
        failures = 0
        while failures < self.patience:
            tol = min(tol, self.svm_accuracy * here.gap.kernels)
            there = yield from _descend(here, self.line_search, tol, run)
            if there is here:  # The gradient may be too rough.
                tol *= TIGHTENING
                here, failures = here.moved_to(here.weights, tol), failures + 1
            else:
                here, failures = there, 0
            yield here.candidate()


def _descend(here: Evaluation, search: LineSearch, tol: float, run: Run) -> Work[Evaluation]:
    basic = int(here.weights.argmax())  # μ
    kernels, D = here.function.problem.kernels, here.gradient[basic] - here.gradient
    K_D, summed = np.zeros(()), np.zeros(len(D))  # Σ summed_m K_m: at a corner only two of its terms change
    while True:
        D[basic], D[(here.weights == 0) & (D < 0)] = 0.0, 0.0
        D[basic] = -D.sum()
        room = np.where(D < 0, -here.weights / D, np.inf)
        if not 0 < (length := room.min()) < np.inf:
            return here
        weights = np.where(room <= length * (1 + 1e-12), 0.0, here.weights + length * D)
        K = None
        if here.K is not None:
            K_D, summed = K_D + kernels.combine(D - summed), D.copy()
            K = here.K + length * K_D
        # The updates cancel when a large kernel leaves, and the diagonal shows it.
        if K is not None and np.allclose(K.diagonal(), kernels.diagonal(weights), rtol=1e-13, atol=0):
            corner = here.function.solve_from(weights, K, here.a, K @ here.a, tol)
        else:
            corner, K_D, summed = here.moved_to(weights, tol), np.zeros(()), np.zeros(len(D))
        if not corner.value < here.value:
            return search(line_of(here, length * D, tol), run)[0] if here.gradient @ D < 0 else here
        here = corner
        yield None
