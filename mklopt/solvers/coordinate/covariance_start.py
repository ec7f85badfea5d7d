"""A positive definite W in the box, or the proof that there is none.

For a semidefinite S it is enough to shrink the off-diagonal. Otherwise add τI, which makes any W definite, and drive τ
to zero: maximising log det (W + τI) pushes the least eigenvalue up, and τ can then fall by most of that eigenvalue.
If τ has a limit τ* ≥ 0, then Θ = (W + τI)⁻¹ grows along a ray: tr(SΘ) + Σ Λ_ij |Θ_ij| = p - τ tr Θ turns negative.
"""

from collections.abc import Generator
from math import inf

import numpy as np
from scipy.linalg import eigh

from mklopt.base.arrays import Array
from mklopt.formulations.covariance.box import Box
from mklopt.formulations.covariance.certificate import SINGULAR, diagonal_precision, flattest_direction
from mklopt.formulations.covariance.matrices import log_det
from mklopt.formulations.problem import Parts
from mklopt.solvers.contract import Candidate, Run
from mklopt.solvers.coordinate.covariance_sweeps import Sweeps

CLEARANCE = 1e-7  # a start with a smaller eigenvalue is improved, even if it is definite
FAR_OUT = 1e18  # a ray is scaled to outweigh whatever the other components add


def feasible_start(box: Box, run: Run) -> Generator[Candidate | None, None, Array | None]:
    """Return such a W, or None. The candidates on the way carry the ray, if there is one."""
    W = box.shrunk()
    np.fill_diagonal(W, box.diagonal - CLEARANCE)
    if log_det(W) > -inf:
        return box.project(W)
    run.notes.append("S is indefinite, or singular where it may hardly move, so coordinate sweeps sought a start.")
    sweeps, shift = Sweeps(box, W, diagonal_precision(box), care=0.1), 0.1 - 2 * _least(W)[0]
    for _ in range(400):
        np.fill_diagonal(W, box.diagonal + shift)
        centred = yield from _centre(sweeps)
        least, vector = _least(W)
        if not centred or least < SINGULAR / 100:
            if sweeps.care < 1e-8:
                return None
            sweeps.care, shift = sweeps.care / 100, shift + max(4 * abs(least), SINGULAR)
        elif least - shift > max(SINGULAR, shift):
            return box.project(W)
        else:
            yield Candidate(precision=sweeps.precision, covariance=W, alternatives=_rays(box, W, vector))
            shift -= min(0.7 * least, 0.9 * shift)
    return None


def _centre(sweeps: Sweeps) -> Generator[None, None, bool]:
    for _ in range(30):
        if not (yield from sweeps.sweep()):
            return False
        if sweeps.moved * len(sweeps.W) < 0.1:
            break
        yield None
    return True


def _least(W: Array) -> tuple[float, Array]:
    values, vectors = eigh(W, subset_by_index=(0, 0))
    return values[0], vectors[:, 0]


def _rays(box: Box, W: Array, vector: Array) -> list[Parts]:
    """Guesses for τ* = 0, where Θ gets there too slowly: the flattest direction of W, and of an unpenalised block."""
    directions = [flattest_direction(W)]
    clique: list[int] = []
    for i in np.argsort(-np.abs(vector)):
        if not box.radius[i % len(box.radius), clique].any():
            clique.append(i)
    if len(clique) > 1:
        block = np.ix_(clique, clique)
        directions.append(np.diag(np.full(len(W), 1e-20)))
        directions[-1][block] = flattest_direction(box.centre[block])
    return [{"precision": FAR_OUT * direction, "covariance": W} for direction in directions]
