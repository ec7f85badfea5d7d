"""Nesterov's smoothing for the relaxation of sparse PCA."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from mklopt.base.arrays import EPS, Array
from mklopt.base.spectra import eigenpairs, positive_part
from mklopt.base.water_level import water_level
from mklopt.formulations.sparse_pca import SparsePCA, SparsePCAPoint
from mklopt.solvers.contract import Candidate, Method, Run, Steps

STEP_GROWTH = 1.2
LEAST_SHARE, MOST_SHARE = 0.02, 0.5  # of the gap that smoothing may cause


@dataclass(frozen=True)
class SparsePCASmoothing(Method):
    """Minimise f(S + U) + k max |U_ij| by accelerated proximal gradient steps (Nesterov, 2007).

    f(M) = μ log tr exp(M/μ) is a smooth λ_max. Its gradient X is in the spectraplex, and is the primal point. Steps are
    found by backtracking, momentum restarts when it points uphill, and μ keeps smoothing a fair share of the gap.
    """

    name = "first-order"
    title = "Nesterov's smoothing"
    requires, needs = SparsePCA, "the relaxation of sparse PCA"

    steps_per_candidate: int = 10

    def iterate(self, problem: SparsePCA, start: SparsePCAPoint, run: Run) -> Steps:
        S = problem.S
        U = V = start.multiplier  # the iterate, and the point ahead of it at which the gradient is taken
        mu = step = 0.1 * problem.scale * np.sqrt(run.gap)
        t, changes = 1.0, 0
        for number in count(1):
            value, X, bias = _smooth_maximum(S + V, mu)
            following, step = _backtracked(problem, V, value, X, mu, STEP_GROWTH * step, run)
            t = 1.0 if np.vdot(following - V, following - U) < 0 else t
            previous, t = t, (1 + np.sqrt(1 + 4 * t * t)) / 2
            U, V = following, following + (previous - 1) / t * (following - U)
            run.count("eigendecompositions")
            if number % self.steps_per_candidate:
                yield None
                continue
            yield Candidate(matrix=X, multiplier=U)
            share = bias / (run.gap * problem.gap_unit(float(np.vdot(S, X))))
            if share > MOST_SHARE:
                mu, step, V, t = mu / 2, step / 2, U, 1.0
            elif share < LEAST_SHARE and number > 10 * 1.3**changes and mu < problem.scale:  # ever more rarely
                mu, changes = 1.5 * mu, changes + 1


def _backtracked(
    problem: SparsePCA, V: Array, value: float, X: Array, mu: float, step: float, run: Run
) -> tuple[Array, float]:
    """A proximal gradient step from V that lands below its quadratic model, and its length. 1/μ bounds the curvature."""
    while True:
        following = _proximal(V - step * X, step * problem.k)
        move = following - V
        model = value + np.vdot(X, move) + np.vdot(move, move) / (2 * step)
        run.count("eigendecompositions")
        if step <= mu or _smooth_value(problem.S + following, mu) <= model - 10 * EPS * abs(value):
            return following, step
        step = max(step / 2, mu)


def _smooth_maximum(M: Array, mu: float) -> tuple[float, Array, float]:
    """f(M), its gradient X, and what smoothing adds to the gap: λ_max(M) - ⟨M, X⟩."""
    values, vectors = eigenpairs(M)
    shares = np.exp((values - values[-1]) / mu)
    value, shares = values[-1] + mu * np.log(shares.sum()), shares / shares.sum()
    return value, positive_part(shares - EPS, vectors), values[-1] - shares @ values


def _smooth_value(M: Array, mu: float) -> float:
    values = np.linalg.eigvalsh(M)
    return values[-1] + mu * np.log(np.exp((values - values[-1]) / mu).sum())


def _proximal(V: Array, weight: float) -> Array:
    """The minimiser of ½‖U - V‖² + weight · max |U_ij|."""
    level = max(water_level(np.abs(V), np.ones_like(V), weight), 0.0)
    return np.clip(V, -level, level)
