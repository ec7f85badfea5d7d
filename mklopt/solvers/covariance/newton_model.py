"""The quadratic model of the graphical lasso around an iterate, and ways to minimise it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, Self

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.base.jit import compiled
from mklopt.solvers.contract import Run, Work
from mklopt.solvers.covariance.hessian import Entries, NewtonSystem
from mklopt.solvers.covariance.primal import Iterate
from mklopt.solvers.lasso.loops import descend

PASSES = 4  # of coordinate descent
FACE_ROUNDS = 2  # more would refine a model that the next step replaces
BUDGET = 2e8  # flops between two heartbeats
HALVINGS = 0.5 ** np.arange(12)


@dataclass(frozen=True, eq=False)
class QuadraticModel:
    """q(z) = tr(GD) + ½ tr(WDWD) + Σ Λ_ij (|z_ij| - |x_ij|), with D = z - x, around the entries x of an iterate."""

    at: Iterate
    entries: Entries
    x: Array
    gradient: Array
    penalty: Array

    @classmethod
    def around(cls, at: Iterate, entries: Entries) -> Self:
        return cls(at, entries, *map(entries.of, (at.precision, at.gradient, at.box.half_widths)))

    def promised(self, step: Array) -> float:
        """q(x + step), without its quadratic term."""
        growth = np.abs(self.x + step) - np.abs(self.x)
        return self.entries.dot(self.gradient, step) + self.entries.dot(self.penalty, growth)


def polished(model: QuadraticModel, z: Array, run: Run) -> Work[Array]:
    """Lower q from z by conjugate gradients with the signs fixed, where it is a plain quadratic."""
    W, z = model.at.W, z.copy()
    free = np.flatnonzero((z != 0) | (model.penalty == 0))
    signs = np.where(model.penalty > 0, np.sign(z), 0.0)  # An entry with no penalty may cross zero.
    slope = (model.gradient + model.penalty * signs + model.entries.sandwich(W, z - model.x))[free]
    for _ in range(FACE_ROUNDS):
        face = model.entries[free]
        step = yield from NewtonSystem(W, model.at.precision, face, False, run).solve(-slope, model.at.forcing)
        to_zero = np.divide(-z[free], step, out=np.full(len(step), inf), where=signs[free] * step < 0)
        if to_zero.min() > 1:
            z[free] += step
            break
        z[free], slope, is_held = _projected_step(face, W, z[free], step, slope, to_zero)
        free, slope = free[~is_held], slope[~is_held]
        yield None
    return z


def _projected_step(
    face: Entries, W: Array, z: Array, step: Array, slope: Array, to_zero: Array
) -> tuple[Array, Array, np.ndarray]:
    """A point along `step` that lowers q, with each entry held once it reaches zero; its slope; and those held."""
    first = to_zero.min()
    for length in (*HALVINGS[first < HALVINGS], first):
        is_held = to_zero <= length
        move = np.where(is_held, -z, length * step)
        change = face.sandwich(W, move)
        if face.dot(move, slope + change / 2) < 0:
            break
    return z + move, slope + change, is_held


def exact_minimiser(model: QuadraticModel) -> Array:
    """With the Hessian formed, the model is a Lasso."""
    H, copies, z = model.entries.hessian(model.at.W), model.entries.copies, model.x.copy()
    tol = 1e-3 * min(np.abs(model.at.slope).max(), 1 / model.at.precision.diagonal().max())
    descend(H, H @ z - copies * model.gradient, copies * model.penalty, z, tol, 10 * BUDGET)
    return z


def coordinate_descent(model: QuadraticModel) -> Work[Array]:
    """A few passes, which find the signs of the minimiser."""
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
