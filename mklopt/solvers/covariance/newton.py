"""Proximal Newton for the graphical lasso."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.base.jit import compiled
from mklopt.solvers.contract import Run
from mklopt.solvers.covariance.primal import Model, ModelMethod
from mklopt.solvers.lasso.loops import descend

PASSES = 4  # of coordinate descent
FACE_ROUNDS = 2  # more would refine a model that the next step replaces
BUDGET = 2e8  # flops between two heartbeats


@dataclass(frozen=True)
class CovarianceNewton(ModelMethod):
    """QUIC (Hsieh, Sustik, Dhillon and Ravikumar, 2014): replace -log det by its quadratic model, and keep the ℓ1 term.

        D = argmin  tr((S - W)D) + ½ tr(WDWD) + Σ Λ_ij |Θ_ij + D_ij|,     W = Θ⁻¹

    is a Lasso over a free set: the support of Θ and the entries whose gradient exceeds their penalty. Coordinate descent
    finds its signs, conjugate gradients finish it, and a line search keeps Θ + tD definite.

    Args:
        direct_limit: Up to this many free entries, the Hessian is formed and the Lasso solved exactly.
    """

    direct_limit: int = 1000

    name = "newton"
    title = "proximal Newton (QUIC)"
    matrices = 20

    def minimise(self, model: Model, run: Run) -> Generator[None, None, Array]:
        if len(model.entries) <= self.direct_limit:
            return _exact_minimiser(model)
        z = yield from _coordinate_descent(model)
        return (yield from model.minimise_on_face(z, np.sign(z), FACE_ROUNDS, direct=False, run=run))


def _exact_minimiser(model: Model) -> Array:
    H, copies, z = model.entries.hessian(model.at.W), model.entries.copies, model.x.copy()
    tol = 1e-3 * min(np.abs(model.at.slope).max(), 1 / model.at.precision.diagonal().max())
    descend(H, H @ z - copies * model.gradient, copies * model.penalty, z, tol, 10 * BUDGET)
    return z


def _coordinate_descent(model: Model) -> Generator[None, None, Array]:
    entries, W, z = model.entries, model.at.W, model.x.copy()
    U, curvatures, chunk = np.zeros_like(W), entries.curvatures(W), int(BUDGET / len(W)) + 1  # U = DW
    for _ in range(PASSES):
        for first in range(0, len(z), chunk):
            parts: Sequence[Any] = entries.rows, entries.columns, model.gradient, curvatures, model.penalty, z
            _update_entries(W, U, *(part[first : first + chunk] for part in parts))
            yield None
    return z


@compiled
def _update_entries(
    W: Array, U: Array, rows: Indices, columns: Indices, gradient: Array, curvatures: Array, penalty: Array, z: Array
) -> None:
    """Minimise over one pair D_ij = D_ji after another, in O(p) each, since (WDW)_ij is row j of W times column i of U."""
    p = len(W)
    column, current = np.empty(p), -1
    for a in range(len(z)):
        i, j = rows[a], columns[a]
        if i != current:  # entries come row by row, so one strided copy serves many
            current = i
            for k in range(p):
                column[k] = U[k, i]
        Wi, Wj, Ui, Uj, slope = W[i], W[j], U[i], U[j], gradient[a]
        for k in range(p):
            slope += Wj[k] * column[k]
        pull = curvatures[a] * z[a] - slope
        new = (pull - min(max(pull, -penalty[a]), penalty[a])) / curvatures[a]
        move, z[a] = (new - z[a]) * (0.5 if i == j else 1.0), new
        if move != 0:
            for k in range(p):
                Ui[k] += move * Wj[k]
            for k in range(p):
                Uj[k] += move * Wi[k]
            column[i], column[j] = Ui[i], Uj[i]
