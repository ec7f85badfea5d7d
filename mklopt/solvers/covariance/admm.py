"""`ADMM` for the graphical lasso."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import count
from typing import Self

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.spectra import eigenpairs
from mklopt.formulations.covariance import CovariancePoint
from mklopt.formulations.covariance.box import Box
from mklopt.formulations.lasso import soft_threshold
from mklopt.solvers.contract import Candidate, Run, Steps
from mklopt.solvers.covariance.method import CovarianceMethod, LogDetInBox
from mklopt.solvers.covariance.start import feasible_start
from mklopt.solvers.methods import ADMM

FAR_OFF = 100  # times the tolerance
MANY_STEPS = 100  # after which a run may be cut short, so that a dense point is worth its certificate


@dataclass(frozen=True)
class CovarianceADMM(CovarianceMethod, ADMM):
    """Split Θ into a definite copy X and a sparse copy Z (Boyd et al., 2011, §6.5).

    The step for X is one eigendecomposition, and that for Z a soft threshold. It leaves W = S + U in the box. The variables
    are rescaled so that X has a constant diagonal, which takes far fewer steps when some are almost determined by others.
    Its arguments are those of `ADMM`.
    """

    _: KW_ONLY
    warm_up: int = 10

    name = "admm"
    title = "ADMM"
    matrices = 16

    def iterate(self, problem: LogDetInBox, start: CovariancePoint, run: Run) -> Steps:
        if (W := (yield from feasible_start(problem.box, run, start))) is None:
            return
        Z = (start.precision + start.precision.T) / 2
        penalty = float(np.exp(-2 * np.log(Z.diagonal()).mean()))  # the mean curvature of log det
        stage = _Stage(problem.box, _scales_for(Z.diagonal()), penalty, count(1), run)
        yield from self.alternate(stage, Z, W - problem.box.centre)


class _Stage:
    def __init__(self, box: Box, scales: Array, penalty: float, steps: Iterator[int], run: Run) -> None:
        self.box, self.scales, self.penalty, self.steps, self.run = box, scales, penalty, steps, run
        self.S, self.thresholds = box.centre * scales, box.half_widths * scales / penalty

    def prox_f(self, target: Array) -> Array:
        self.run.count("eigendecompositions")
        return _log_det_step(self.penalty * target - self.S, self.penalty)

    def prox_g(self, target: Array) -> Array:
        return soft_threshold(target, self.thresholds)

    def candidate(self, x: Array, z: Array, u: Array) -> Candidate:
        """X has no zeros, so it is offered only while it is too far off to end the run."""
        run, W = self.run, self.box.centre + self.penalty * u / self.scales
        is_far_off = min(run.gap, self.penalty * np.vdot(x - z, x - z) / len(z)) > FAR_OFF * run.tol
        is_wanted = next(self.steps) > MANY_STEPS or run.watched
        dense = [{"precision": x * self.scales, "covariance": W}] if is_far_off and is_wanted else []
        return Candidate(precision=z * self.scales, covariance=W, alternatives=dense)

    def next_scales(self, x: Array) -> Array:
        return _scales_for(x.diagonal() * self.scales.diagonal())

    def rescaled(self, scales: Array, penalty: float) -> Self:
        return type(self)(self.box, scales, penalty, self.steps, self.run)


def _scales_for(diagonal: Array) -> Array:
    """√(Θ_ii Θ_jj), brought to a geometric mean of 1."""
    root = np.sqrt(diagonal)
    root /= np.exp(np.log(root).mean())
    return np.outer(root, root)


def _log_det_step(target: Array, rho: float) -> Array:
    """The X with ρX - X⁻¹ = target."""
    values, vectors = eigenpairs(target)
    root = np.sqrt(values**2 + 4 * rho) + np.abs(values)
    vectors *= np.sqrt(np.where(values > 0, root / (2 * rho), 2 / root))  # the positive root, without cancellation
    return vectors @ vectors.T
