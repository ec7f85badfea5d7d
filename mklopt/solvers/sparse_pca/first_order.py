"""Nesterov's smoothing for the relaxation of sparse PCA: `FISTA` on a smoothed dual."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import count

import numpy as np

from mklopt.base.arrays import EPS, Array
from mklopt.base.spectra import eigenpairs, positive_part
from mklopt.base.water_level import water_level
from mklopt.formulations.sparse_pca import SparsePCAPoint
from mklopt.solvers.contract import Candidate, Run, Steps
from mklopt.solvers.methods import FISTA
from mklopt.solvers.methods.fista import SmoothPlusProx
from mklopt.solvers.sparse_pca.method import BudgetedVariance, SparsePCAMethod

FIRST_MU = 0.1  # as a share of the entries of S, at a gap of 1
MU_GROWTH = 1.5
FIRST_RISE, RISE_SPACING = 10, 1.3  # μ may first rise after so many steps, and each later rise waits this much longer


@dataclass(frozen=True)
class SparsePCASmoothing(SparsePCAMethod, FISTA):
    """Minimise f(S + U) + k max |U_ij| by accelerated proximal gradient steps (Nesterov, 2007).

    f(M) = μ log tr exp(M/μ) is a smooth λ_max. Its gradient X is in the spectraplex, and is the primal point. μ adapts, so
    that smoothing stays a fair share of the gap. The arguments not listed here are those of `FISTA`.

    Args:
        steps_per_candidate: How many steps count as one iteration.
        least_share: If smoothing causes less of the gap than this, μ rises.
        most_share: If it causes more, μ is halved.
    """

    steps_per_candidate: int = 10
    _: KW_ONLY
    least_share: float = 0.02
    most_share: float = 0.5
    optimism: float = 1 / 1.2
    least_curvature: float = 0.0

    name = "first-order"
    title = "Nesterov's smoothing"

    def iterate(self, problem: BudgetedVariance, start: SparsePCAPoint, run: Run) -> Steps:
        dual = _SmoothedDual(problem, FIRST_MU * problem.scale * np.sqrt(run.gap), run)
        steps = self.accelerate(dual, _Point(dual, start.multiplier), L=1 / dual.mu)
        next_rise = float(FIRST_RISE)
        for number in count(1):
            here, ahead, L = next(steps)
            if number % self.steps_per_candidate:
                yield None
                continue
            X = ahead.gradient
            yield Candidate(matrix=X, multiplier=here.x)
            share = ahead.smoothing_gap / (run.gap * problem.gap_unit(float(np.vdot(problem.S, X))))
            if share > self.most_share:  # The function changes much, so the momentum is dropped.
                dual.smooth_by(dual.mu / 2)
                steps = self.accelerate(dual, _Point(dual, here.x), 2 * L)
            elif share < self.least_share and number > next_rise and dual.mu < problem.scale:
                dual.smooth_by(MU_GROWTH * dual.mu)
                next_rise *= RISE_SPACING


class _Point:
    """U, with f(S + U) under the μ of the moment."""

    def __init__(self, dual: "_SmoothedDual", x: Array) -> None:
        self.x, self._M, self._mu, self._run = x, dual.problem.S + x, dual.mu, dual.run

    @cached_property
    def _spectrum(self) -> tuple[Array, Array, Array]:
        """The eigenvalues of S + U, the share of each in the gradient, and the eigenvectors."""
        self._run.count("eigendecompositions")
        values, vectors = eigenpairs(self._M)
        terms = np.exp((values - values[-1]) / self._mu)
        return values, terms / terms.sum(), vectors

    @cached_property
    def gradient(self) -> Array:
        _, shares, vectors = self._spectrum
        return positive_part(shares - EPS, vectors)

    @property
    def value(self) -> float:
        values, shares, _ = self._spectrum
        return values[-1] - self._mu * np.log(shares[-1])

    def value_alone(self) -> float:
        """The same, with no eigenvectors."""
        self._run.count("eigendecompositions")
        values = np.linalg.eigvalsh(self._M)
        return values[-1] + self._mu * np.log(np.exp((values - values[-1]) / self._mu).sum())

    @property
    def smoothing_gap(self) -> float:
        """λ_max(S + U) - ⟨S + U, X⟩"""
        values, shares, _ = self._spectrum
        return values[-1] - shares @ values


class _SmoothedDual(SmoothPlusProx[_Point]):
    def __init__(self, problem: BudgetedVariance, mu: float, run: Run) -> None:
        self.problem, self.run, self.metric = problem, run, np.ones(())
        self.smooth_by(mu)

    def smooth_by(self, mu: float) -> None:
        self.mu, self.most_curvature = mu, 1 / mu

    def at(self, x: Array, near: _Point) -> _Point:
        return _Point(self, x)

    def prox(self, target: Array, metric: Array) -> Array:
        """Clip the entries, at the level that cuts off k / metric in all."""
        level = max(water_level(np.abs(target), np.ones_like(target), self.problem.k / float(metric)), 0.0)
        return np.clip(target, -level, level)

    def above_tangent(self, y: _Point, x: _Point) -> float:
        rounding = 10 * EPS * abs(y.value)
        return x.value_alone() - y.value - np.vdot(y.gradient, x.x - y.x) + rounding
