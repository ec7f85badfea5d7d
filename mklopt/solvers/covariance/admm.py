"""The alternating direction method of multipliers for the graphical lasso."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.spectra import eigenpairs
from mklopt.formulations.covariance import CovariancePoint, SparseInverseCovariance
from mklopt.formulations.lasso import soft_threshold
from mklopt.solvers.contract import Candidate, Run, Steps
from mklopt.solvers.covariance.method import CovarianceMethod
from mklopt.solvers.covariance.start import feasible_start
from mklopt.solvers.methods.admm import balanced

STAGE, STAGE_GROWTH = 10, 0.05  # after its first steps, ρ holds for that many, or for that share of those so far


@dataclass(frozen=True)
class CovarianceADMM(CovarianceMethod):
    """Split Θ into a definite copy X and a sparse copy Z, with the multiplier U for X = Z (Boyd et al., 2011, §6.5).

        X ← the solution of ρX - X⁻¹ = ρZ - S - U, by one eigendecomposition
        Z ← soft threshold of X + U/ρ by Λ/ρ
        U ← U + ρ(X - Z), which leaves W = S + U in the box

    ρ has an entry for each of Θ, in proportion to 1 / (X_ii X_jj). That is the plain method on variables rescaled so
    that X has a constant diagonal, which takes far fewer steps when some are almost determined by others.

    Args:
        relaxation: How far past X the last two steps look, from 1 to 2.
    """

    relaxation: float = 1.6

    name = "admm"
    title = "ADMM"
    matrices = 16

    def iterate(self, problem: SparseInverseCovariance, start: CovariancePoint, run: Run) -> Steps:
        if (W := (yield from feasible_start(box := problem.box, run, start))) is None:
            return
        Z, U = start.precision, W - box.centre
        Z = (Z + Z.T) / 2
        level, metric = float(np.exp(-2 * np.log(Z.diagonal()).mean())), _metric(Z)
        next_change = 1.0
        for step in count(1):
            rho = level * metric**2  # (p, p)
            X = _log_det_step((rho * Z - box.centre - U) / metric, level) / metric
            run.count("eigendecompositions")
            pushed = self.relaxation * X + (1 - self.relaxation) * Z + U / rho
            last_Z, last_U, Z = Z, U, soft_threshold(pushed, box.half_widths / rho)
            U = rho * (pushed - Z)
            W = box.centre + U
            # X has no zeros, so it is offered only while it is too far off to end the run.
            far_off = min(run.gap, np.vdot(X - Z, rho * (X - Z)) / len(Z)) > 100 * run.tol
            dense = [{"precision": X, "covariance": W}] if far_off and (run.watched or step > 100) else []
            yield Candidate(precision=Z, covariance=W, alternatives=dense)
            if step >= next_change:  # ever rarer, since each change can undo some progress
                level = balanced(level, (U - last_U) / metric, (Z - last_Z) * metric)
                metric = _metric(X)
                next_change = step + (1 if step < STAGE else max(STAGE, STAGE_GROWTH * step))


def _metric(precision: Array) -> Array:
    """1 / √(Θ_ii Θ_jj), scaled to a geometric mean of 1."""
    root = precision.diagonal() ** -0.5
    root /= np.exp(np.log(root).mean())
    return np.outer(root, root)


def _log_det_step(target: Array, rho: float) -> Array:
    values, vectors = eigenpairs(target)
    root = np.sqrt(values**2 + 4 * rho) + np.abs(values)
    vectors *= np.sqrt(np.where(values > 0, root / (2 * rho), 2 / root))  # the positive root, without cancellation
    return vectors @ vectors.T
