"""The alternating direction method of multipliers for the graphical lasso."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from mklopt.base.arrays import Array
from mklopt.formulations.covariance import CovariancePoint, SparseInverseCovariance
from mklopt.solvers.contract import Candidate, Run, Steps
from mklopt.solvers.coordinate.covariance_start import feasible_start
from mklopt.solvers.log_det import CovarianceMethod
from mklopt.formulations.lasso import soft_threshold


@dataclass(frozen=True)
class CovarianceADMM(CovarianceMethod):
    """Split Θ into a definite copy X and a sparse copy Z, with the multiplier U for X = Z (Boyd et al., 2011, §6.5).

        X ← the solution of ρX - X⁻¹ = ρZ - S - U, by one eigendecomposition
        Z ← soft threshold of X + U/ρ by Λ/ρ
        U ← U + ρ(X - Z), which leaves W = S + U in the box

    Args:
        relaxation: How far past X the last two steps look, from 1 to 2.
    """

    relaxation: float = 1.6

    name = "admm"
    title = "ADMM"
    matrices = 16

    def iterate(self, problem: SparseInverseCovariance, start: CovariancePoint, run: Run) -> Steps:
        box = problem.box
        if (W := (yield from feasible_start(box, run, start.covariance if run.warm else None))) is None:
            return
        Z, U, rho = start.precision, W - box.centre, 1.0
        for step in range(1, 1 << 62):
            X = _log_det_step(rho * Z - box.centre - U, rho)
            run.count("eigendecompositions")
            pushed = self.relaxation * X + (1 - self.relaxation) * Z + U / rho
            previous, Z = (Z, U), soft_threshold(pushed, box.half_widths / rho)
            U = rho * (pushed - Z)
            W = box.centre + U
            # X has no zeros, so it is offered only to a trace, while it is too far off to end the run.
            far_off = run.watched and min(run.gap, rho * np.vdot(X - Z, X - Z) / len(Z)) > 100 * run.tol
            yield Candidate(precision=Z, covariance=W, alternatives=[{"precision": X, "covariance": W}] * bool(far_off))
            if step < 10 or step % 10 == 0:
                rho = _balanced(rho, np.linalg.norm(U - previous[1]), np.linalg.norm(Z - previous[0]))


def _log_det_step(target: Array, rho: float) -> Array:
    values, vectors = eigh(target, driver="evd", overwrite_a=True, check_finite=False)
    root = np.sqrt(values**2 + 4 * rho) + np.abs(values)
    vectors *= np.sqrt(np.where(values > 0, root / (2 * rho), 2 / root))  # the positive root, without cancellation
    return vectors @ vectors.T


def _balanced(rho: float, dual_move: float, primal_move: float) -> float:
    """Move ρ toward the value at which the two residuals are equal."""
    if not (dual_move > 0 and primal_move > 0):
        return rho / 2 if primal_move > 0 else rho * 2
    return rho * float(np.clip(np.sqrt(dual_move / primal_move / rho), 1 / 3, 3))
