"""Spectral projected gradient ascent on the dual of the graphical lasso."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from mklopt.base.arrays import EPS, Array
from mklopt.base.linalg import cholesky
from mklopt.formulations.covariance import CovariancePoint, SparseInverseCovariance
from mklopt.formulations.covariance.matrices import inverse_of_factor, log_det_of_factor
from mklopt.solvers.contract import Candidate, Run, Steps
from mklopt.solvers.covariance.method import CovarianceMethod, Gauge
from mklopt.solvers.covariance.start import feasible_start

ARMIJO = 1e-4


@dataclass(frozen=True)
class CovarianceProximalGradient(CovarianceMethod):
    """The proximal gradient method on the dual (Duchi, Gould and Koller, 2008; Dalal and Rajaratnam, 2017).

        W ← the point of the box nearest to W + t Θ_ij / (Θ_ii Θ_jj),     Θ = W⁻¹

    Θ less its entries that stay inside the box is the sparse primal point. The step t is Barzilai and Borwein's, long
    or short by the rule of Frassoldati, Zanni and Zanghirati (2008). The same method on the primal is slower by far when
    S has a few large eigenvalues, as real data do.

    Args:
        memory: A step is accepted if it beats the worst of this many last values.
    """

    memory: int = 10

    name = "first-order"
    title = "spectral proximal gradient"
    matrices = 14

    def iterate(self, problem: SparseInverseCovariance, start: CovariancePoint, run: Run) -> Steps:
        if (W := (yield from feasible_start(box := problem.box, run, start))) is None:
            return
        factor = cholesky(W)
        assert factor is not None
        gradient, gauge, t = inverse_of_factor(factor), Gauge(run, factor=0.2), 1.0
        values, short_steps = deque([log_det_of_factor(factor)], self.memory), deque[float]([], 5)
        metric = _metric(gradient)
        while t > 1e-20:
            trial = box.project(W + t * gradient / metric)
            step, value = trial - W, log_det_of_factor(factor := cholesky(trial))
            length = float(np.vdot(step, metric * step))
            run.count("factorisations")
            if factor is None or value < min(values) + ARMIJO * length / t - 4 * EPS * np.abs(gradient).sum():
                t /= 3
                yield None
                continue
            W, previous, gradient = trial, gradient, inverse_of_factor(factor)
            values.append(value)
            metric = _metric(gradient)
            slope = np.where(np.abs(W + t * gradient / metric - box.centre) < box.half_widths, gradient, 0.0)
            estimate = gauge.estimate(float(np.vdot(slope, slope)) / len(W))
            yield Candidate(precision=gradient - slope, covariance=W, estimate=estimate)
            change = np.where(step != 0, previous - gradient, 0.0)
            if not (curvature := float(np.vdot(step, change))) > 0:
                return
            short_steps.append(curvature / float(np.vdot(change, change / metric)))
            t = min(short_steps) if short_steps[-1] < 0.7 * length / curvature else length / curvature


def _metric(precision: Array) -> Array:
    """About the diagonal of the Hessian."""
    return np.outer(precision.diagonal(), precision.diagonal())
