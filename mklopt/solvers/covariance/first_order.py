"""`SpectralGradient` on the dual of the graphical lasso."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np

from mklopt.base.arrays import EPS, Array
from mklopt.base.linalg import cholesky
from mklopt.formulations.covariance import CovariancePoint
from mklopt.formulations.covariance.box import Box
from mklopt.formulations.covariance.matrices import inverse_of_factor, log_det_of_factor
from mklopt.solvers.contract import Candidate, Run, Steps, Work
from mklopt.solvers.covariance.method import CovarianceMethod, GapEstimator, LogDetInBox
from mklopt.solvers.covariance.start import feasible_start
from mklopt.solvers.methods import Armijo, SpectralGradient
from mklopt.solvers.methods.line_search import Line, LineSearch
from mklopt.solvers.methods.spectral_gradient import Projected, Secant


@dataclass(frozen=True)
class CovarianceProximalGradient(CovarianceMethod, SpectralGradient):
    """The projected gradient method on the dual (Duchi, Gould and Koller, 2008; Dalal and Rajaratnam, 2017).

        W ← the point of the box nearest to W + t Θ_ij / (Θ_ii Θ_jj),     Θ = W⁻¹

    Θ less its entries that stay inside the box is the sparse primal point. The same method on the primal is slower by far
    when S has a few large eigenvalues, as real data do. Its arguments are those of `SpectralGradient`.
    """

    memory: int = 10
    _: KW_ONLY
    line_search: LineSearch = Armijo(share=1e-4, shrink=1 / 3, most_trials=42)
    shortest: float = 1e-20
    short_below: float = 0.7
    patience: int = 1

    name = "first-order"
    title = "spectral projected gradient"
    matrices = 16

    def iterate(self, problem: LogDetInBox, start: CovariancePoint, run: Run) -> Steps:
        if (W := (yield from feasible_start(problem.box, run, start))) is not None:
            yield from self.descend(_Dual(problem.box, run), _Point(W), run)


class _Point:
    """W, with the value -log det W, which is infinite unless W ≻ 0. The gradient is -Θ."""

    def __init__(self, W: Array) -> None:
        self.W, self._factor = W, cholesky(W)
        self.value = -log_det_of_factor(self._factor)

    @cached_property
    def precision(self) -> Array:
        assert self._factor is not None
        return inverse_of_factor(self._factor)

    @cached_property
    def metric(self) -> Array:
        """About the diagonal of the Hessian."""
        return np.outer(self.precision.diagonal(), self.precision.diagonal())

    @cached_property
    def ascent(self) -> Array:
        """The negative gradient, in that metric."""
        return self.precision / self.metric

    def ascended(self, length: float) -> Array:
        return self.W + length * self.ascent


class _Dual(Projected[_Point]):
    """The search goes along the projected arc, so that entries land exactly on the faces of the box."""

    def __init__(self, box: Box, run: Run) -> None:
        self.box, self.run = box, run
        self.estimator = GapEstimator(run, factor=0.2)

    def projected_step(self, here: _Point, spectral: float) -> Work[Array]:
        yield from ()  # It is quick, and needs no heartbeat.
        self.spectral, self.projected = spectral, self.box.project(here.ascended(spectral))
        return self.projected - here.W

    def line(self, here: _Point, step: Array) -> Line[_Point]:
        def at(length: float) -> _Point:
            self.run.count("factorisations")
            self.taken = length * self.spectral
            return _Point(self.projected if length == 1 else self.box.project(here.ascended(self.taken)))

        self.slope = -float(np.vdot(step, here.metric * step)) / self.spectral
        return Line(here, at, self.slope, allowance=4 * EPS * np.abs(here.precision).sum())

    def secant(self, here: _Point, there: _Point) -> Secant:
        """Entries that stay on a face say nothing of the curvature."""
        move = there.W - here.W
        return Secant(move, np.where(move != 0, here.precision - there.precision, 0.0), here.metric)

    def candidate(self, here: _Point) -> Candidate:
        stays_inside = np.abs(here.ascended(self.taken) - self.box.centre) < self.box.half_widths
        slope = np.where(stays_inside, here.precision, 0.0)
        estimate = self.estimator.estimate(float(np.vdot(slope, slope)) / len(slope))
        return Candidate(precision=here.precision - slope, covariance=here.W, estimate=estimate)

    def is_at_rounding(self, here: _Point) -> bool:
        return self.slope == 0
