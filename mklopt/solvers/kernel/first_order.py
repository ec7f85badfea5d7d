"""`SpectralGradient` on the kernel weights."""

from dataclasses import KW_ONLY, dataclass
from typing import cast

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.kernel import KernelPoint
from mklopt.formulations.kernel.weight_sets import Projects, ProjectsInMetric
from mklopt.solvers.contract import Run, Steps, Work
from mklopt.solvers.kernel.method import KernelMethod
from mklopt.solvers.kernel.objective import NEGLIGIBLE, SmoothedValue, first_svm, only_alpha_lags
from mklopt.solvers.methods import ProximalRule, SpectralGradient
from mklopt.solvers.methods.proximal_point import ProximalTerm
from mklopt.solvers.methods.spectral_gradient import Projected, Secant
from mklopt.solvers.svm import Evaluation, WeightedKernels

LAGGING = 1 / 3  # the proximal term lags if α's part of the gap is above this share of the weights' part
FEW_STEPS = 2  # if it lags again after so few, it is holding the method back
LEAST_GAIN = 0.9  # a new centre should leave less than this share of α's part, or the SVMs are too rough
TIGHTENING = 0.1  # the factor on their tolerance then
SMALL_WEIGHT, LEAST_NORMAL = 0.1, 1e-6  # which keep the metric finite and positive at a zero weight


@dataclass(frozen=True)
class KernelSpectralGradient(KernelMethod, SpectralGradient):
    """Minimise M(η) by projected gradient steps of spectral length (Jain, Vishwanathan and Varma, 2012).

    Each gradient, -½ q, comes from a warm SVM. Any weight set that can project will do. The arguments not listed here are
    those of `KernelMethod` and `SpectralGradient`.

    Args:
        smoothing: The proximal term on α, which removes the kinks of M.
        svm_accuracy: The tolerance of the SVMs' margins, as a share of the gap.
    """

    _: KW_ONLY
    smoothing: ProximalRule = ProximalRule(first=0.02, short_step=0.0)
    svm_accuracy: float = 0.003

    name = "first-order"
    title = "spectral projected gradient"
    weight_set = Projects
    weight_set_needs = "a weight set with the method project"

    def steps(self, problem: WeightedKernels, start: KernelPoint, run: Run) -> Steps:
        objective = _GradientOracle(ProximalTerm(self.smoothing, run.gap), self.svm_accuracy, run)
        here = yield from first_svm(problem, start, run, objective.tol)
        here = objective.recentred(here)
        objective.pace(here)
        yield from self.descend(objective, here, run)


class _GradientOracle(SmoothedValue, Projected[Evaluation]):
    def __init__(self, term: ProximalTerm, accuracy: float, run: Run) -> None:
        super().__init__(term, accuracy * run.gap, run)
        self.accuracy = accuracy
        self.steps_at_centre = 0

    def projected_step(self, here: Evaluation, spectral: float) -> Work[Array]:
        yield from ()  # It is quick, and needs no heartbeat.
        if only_alpha_lags(here):
            return np.zeros(len(here.weights))
        self.steps_at_centre += 1
        weight_set, metric = here.function.problem.weight_set, _metric(here)
        target = here.weights - spectral * here.gradient / metric
        if isinstance(weight_set, ProjectsInMetric):
            return weight_set.project_in(target, metric) - here.weights
        return cast(Projects, weight_set).project(target) - here.weights

    def secant(self, here: Evaluation, there: Evaluation) -> Secant:
        return Secant(there.weights - here.weights, there.gradient - here.gradient, _metric(there))

    def adapt(self, here: Evaluation, length: float) -> Evaluation:
        lags = length == 0 or not here.gap.samples <= LAGGING * here.gap.kernels
        if self.term.update(length, lags=lags, may_fade=self.steps_at_centre <= FEW_STEPS):
            before, here = here, self.recentred(here)
            self.steps_at_centre = 0
            if length == 0 or not here.gap.samples < LEAST_GAIN * before.gap.samples:
                self.tol *= TIGHTENING
        self.pace(here)
        return here

    def pace(self, here: Evaluation) -> None:
        """Set the tolerance of the next step's SVMs."""
        gap = here.gap
        if gap.total > self.run.tol:
            self.tol = min(self.tol, self.accuracy * max(gap.kernels, NEGLIGIBLE * gap.total))
        else:  # If the run goes on, the certificate has disagreed.
            self.tol *= TIGHTENING


def _metric(here: Evaluation) -> Array:
    """(m,) about q_m / η_m, which bounds ∂²M/∂η_m². A set that can't project in such a metric gets a constant."""
    problem, weights = here.function.problem, here.weights
    weight_set = problem.weight_set
    level = weight_set.support(here.q) or 1.0
    if not isinstance(weight_set, ProjectsInMetric):
        return np.full(len(weights), level / (weights @ weights or 1.0))
    traces = problem.kernels.traces
    typical_weight = np.fmin(weights.max(), (weights @ traces) / traces) / np.count_nonzero(weights)
    optimal_q = level * np.maximum(weight_set.normal(weights)[0], LEAST_NORMAL)
    return np.maximum(here.q, optimal_q) / (weights + SMALL_WEIGHT * typical_weight)
