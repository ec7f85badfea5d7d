"""`SpectralGradient` for kernel weights of any sign."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.signed import SignedPoint
from mklopt.solvers.contract import Run, Steps, Work
from mklopt.solvers.methods import ProximalRule, SpectralGradient
from mklopt.solvers.methods.spectral_gradient import Projected, Secant
from mklopt.solvers.signed.descent import FeasibleValue
from mklopt.solvers.signed.method import SemidefiniteWeights, SignedMethod
from mklopt.solvers.svm import Evaluation

FIRST_STEP = 0.1  # in ‖e‖, where the whole set has ‖e‖ ≤ 1


@dataclass(frozen=True)
class SignedProjectedGradient(SignedMethod, SpectralGradient):
    """Projected gradient steps on M, with the gradient from a warm, inexact SVM.

    The projection is in the Frobenius norm of K_η, and its multiplier is Z. The arguments not listed here are those of
    `SpectralGradient`.

    Args:
        smoothing: The proximal term on α, which removes the kinks of M. It grows only when a search fails.
    """

    _: KW_ONLY
    smoothing: ProximalRule = ProximalRule(first=0.05, fade=0.7, growth=4.0, short_step=1e-12)
    shortest: float = 1e-20
    patience: int = 12

    name = "first-order"
    title = "spectral projected gradient"

    def iterate(self, problem: SemidefiniteWeights, start: SignedPoint, run: Run) -> Steps:
        objective = _GradientOracle(problem, self.smoothing, run)
        here = yield from objective.first_point(start)
        objective.metric = float(np.linalg.norm(here.gradient)) / FIRST_STEP
        yield from self.descend(objective, here, run)


class _GradientOracle(FeasibleValue, Projected[Evaluation]):
    metric = 1.0

    def projected_step(self, here: Evaluation, spectral: float) -> Work[Array]:
        least = self.saddle.least_curvature(here.gradient, self.saddle.unit(here.a, here.f))
        return self.step_for(here, max(self.metric / spectral, least) * np.eye(len(here.weights)))

    def secant(self, here: Evaluation, there: Evaluation) -> Secant:
        return Secant(there.weights - here.weights, there.gradient - here.gradient, self.metric)

    def adapt(self, here: Evaluation, length: float) -> Evaluation:
        lags = length > 0 and self.lags(here, has_squared=False)
        return self.recentred(here) if self.term.update(length, lags=lags, may_fade=True) else here
