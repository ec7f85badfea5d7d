"""M(η), the value of the SVM on K_η, as an objective for the methods that search along a step in η."""

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.kernel import KernelPoint
from mklopt.solvers.contract import Candidate, Run, Work
from mklopt.solvers.methods.line_search import Line
from mklopt.solvers.methods.objective import Objective
from mklopt.solvers.methods.proximal_point import ProximalTerm
from mklopt.solvers.svm import Evaluation, ValueFunction, WeightedKernels

ROUNDING = 1e-13  # of M, as a share of the sum of the sizes of its terms
RESOLUTION = 1e4  # within this many rounding errors, two values of M are not told apart
LEAST_GAP = 1e-15  # a smaller relative gap is only rounding error
NEGLIGIBLE = 0.01  # the weights' part of the gap is not worth a step below this share of α's part


def first_svm(problem: WeightedKernels, start: KernelPoint, run: Run, tol: float) -> Work[Evaluation]:
    """Yield and return the SVM at the start.

    If it runs off along a ray, that ray may hold for the largest kernels only. Kernels of equal trace settle the matter.
    """
    function, a = ValueFunction(problem, run), problem.loss.signed(start.alpha)
    here = function.at(start.weights, a, tol)
    yield here.candidate()
    if np.isnan(here.gap.total):
        traces = problem.kernels.traces
        equal_traces = problem.weight_set.repair(1 / np.where(traces > 0, traces, np.inf))
        here = function.at(equal_traces, a, tol)
        yield here.candidate()
    return here


def line_of(here: Evaluation, step: Array, tol: float) -> Line[Evaluation]:
    """M along a step in η, with each SVM solved to `tol`. Once M can't resolve the gain, a smaller gap will do."""
    if not step.any():
        return Line.nowhere(here)
    weight_set = here.function.problem.weight_set
    rounding = ROUNDING * float(np.vdot(np.abs(here.a), np.abs(here.function.loss.b) + np.abs(here.f)))
    return Line(
        here,
        lambda length: here.moved_to(weight_set.repair(here.weights + length * step), tol),
        slope=float(here.gradient @ step),
        allowance=-rounding,
        resolution=RESOLUTION * rounding,
        residual=lambda point: point.gap.kernels,
    )


def only_alpha_lags(here: Evaluation) -> bool:
    """Whether η is as good as it can be for now, so that only a better SVM will close the gap."""
    return here.gap.kernels <= NEGLIGIBLE * here.gap.samples


class SmoothedValue(Objective[Evaluation]):
    """M with a proximal term on α, and from SVMs whose margins are right to `tol`. A method adapts both in `adapt`."""

    def __init__(self, term: ProximalTerm, tol: float, run: Run) -> None:
        self.term, self.tol, self.run = term, tol, run

    def recentred(self, here: Evaluation) -> Evaluation:
        return here.recentred(self.term.size, self.tol)

    def line(self, here: Evaluation, step: Array) -> Line[Evaluation]:
        return line_of(here, step, self.tol)

    def candidate(self, here: Evaluation) -> Candidate:
        return here.candidate()

    def is_at_rounding(self, here: Evaluation) -> bool:
        return not here.gap.total > LEAST_GAP
