"""The gap at coef = a, from products that a solver has anyway. It is an estimate: only `certify` proves anything."""

from typing import NamedTuple

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.kernel import Loss
from mklopt.formulations.kernel.problem import COINCIDENT
from mklopt.solvers.svm.capability import WeightedKernels


class Gap(NamedTuple):
    """Both terms are relative to the objective."""

    samples: float  # how far α is from solving the SVM at η
    kernels: float  # how far η is from the best weights for α

    @property
    def total(self) -> float:
        return self.samples + self.kernels


def estimate_gap(problem: WeightedKernels, weights: Array, a: Array, f: Array, q: Array) -> Gap:
    """For feasible η and a, given f = K_η a and q_m = a'K_m a. It is NaN, which asks for a certificate, along a ray."""
    loss, curvature = problem.loss, float(weights @ q)
    if loss.is_hard:
        size = (weights @ problem.kernels.traces) * np.abs(a).sum() ** 2 / len(a)  # of the curvature, before it cancels
        if 0 < curvature + 1e-300 < COINCIDENT * size:
            return Gap(np.nan, np.nan)
    samples = sample_gap(loss, a, f)
    unit = problem.gap_unit(float(loss.gains(a).sum()) - curvature / 2 + samples) or 1e-300
    return Gap(samples / unit, max(problem.weight_set.support(q) - curvature, 0.0) / 2 / unit)


def sample_gap(loss: Loss, a: Array, f: Array) -> float:
    f = f + loss.best_bias(f)
    plain = float((loss.losses(f) - loss.gains(a) + a * f).sum())
    if loss.classes is None or not a.any():
        return max(min(plain, 1e300), 0.0)
    # With a large C the certificate does better by scaling the model up until the margins are met.
    shortfall = loss.signs * (loss.b - f - loss.ridge * a)
    worst = np.where(np.abs(a) < loss.upper - loss.lower, shortfall, 0.0).max()
    scaled = np.abs(a).sum() * max(worst, 0.0) + np.vdot(np.abs(a), np.maximum(-shortfall, 0.0))
    return max(min(plain, 2 * float(scaled)), 0.0)
