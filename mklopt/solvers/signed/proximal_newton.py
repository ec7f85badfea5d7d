"""`ProximalNewton` for kernel weights of any sign."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.signed import SignedPoint
from mklopt.solvers.contract import Run, Steps, Work
from mklopt.solvers.methods import ProximalNewton, ProximalRule
from mklopt.solvers.methods.damping import Damping
from mklopt.solvers.methods.proximal_newton import Modelled
from mklopt.solvers.signed.descent import FeasibleValue
from mklopt.solvers.signed.method import SemidefiniteWeights, SignedMethod
from mklopt.solvers.svm import Evaluation


@dataclass(frozen=True)
class SignedProximalNewton(SignedMethod, ProximalNewton):
    """Chapelle's Newton method on M, with each quadratic model minimised over K_η ⪰ 0 by an exchange of cuts v'K_η v ≥ 0.

    Every iterate is feasible, and the cuts' multipliers z add up to Z = Σ z v v'. The arguments not listed here are those
    of `ProximalNewton`.

    Args:
        damping: What is added to the Hessian, in units of the gradient. By default nothing is.
        smoothing: The proximal term on α, which removes the kinks of M.
    """

    _: KW_ONLY
    smoothing: ProximalRule = ProximalRule(first=0.02, fade=0.2, slowest_fade=0.2, growth=4.0, short_step=0.3)
    patience: int = 12

    name = "proximal-newton"
    title = "Newton's method, with eigenvector cuts"

    def iterate(self, problem: SemidefiniteWeights, start: SignedPoint, run: Run) -> Steps:
        objective = _NewtonModel(problem, self.smoothing, run)
        here = yield from objective.first_point(start)
        yield from self.descend(objective, here, Damping(self.damping), run)


class _NewtonModel(FeasibleValue, Modelled[Evaluation]):
    def minimise_model(self, here: Evaluation, damping: float) -> Work[Array]:
        ridge = self.saddle.least_curvature(here.gradient, self.saddle.unit(here.a, here.f))
        ridge += damping * float(np.linalg.norm(here.gradient))
        return self.step_for(here, here.hessian() + ridge * np.eye(len(here.weights)))

    def adapt(self, here: Evaluation, length: float) -> Evaluation:
        lags = self.lags(here, has_squared=length == 1)
        return self.recentred(here) if self.term.update(length, lags=lags, may_fade=length == 1) else here
