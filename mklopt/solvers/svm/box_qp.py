"""The SVM dual on a matrix in memory. With K a Hessian, it is also the QP on the simplex that Newton's method needs."""

from dataclasses import dataclass
from math import inf

import numpy as np

from mklopt.base.arrays import EPS, Array
from mklopt.base.copying import submatrix
from mklopt.base.jit import clock
from mklopt.base.linalg import ridged_cholesky
from mklopt.formulations.kernel.loss import Loss
from mklopt.solvers.svm import loops

MOST_WORK = 5e8  # multiplications in one compiled call, a fraction of a second
DIVERGED = 1e-5  # once the gradient's rounding error is this large, a is running off along a ray


@dataclass(frozen=True, eq=False)
class BoxQP:
    """max b'a - ε‖a‖₁ - ½ a'(K + diag r) a over l ≤ a ≤ u, with 1'a kept as it is.

    SMO finds the support cheaply but crawls when K is ill-conditioned; active-set pivots are exact but change one
    variable at a time. They take turns with equal, doubling budgets, so the pair is never far behind the better one.
    """

    K: Array  # (n, n)
    box: Array  # (3, n): l, u and r
    epsilon: float = 0.0

    def solve(self, a: Array, gradient: Array, tol: float, deadline: float = inf) -> Array:
        """From a feasible a with its gradient b - (K + diag r) a, until no pair violates optimality by `tol`."""
        a, g, n = a.copy(), gradient.copy(), len(a)
        diagonal = self.K.diagonal() + self.box[2]
        work, unit = 3.0 * n * n + 1e4, 1 + np.abs(g).max()
        left = min(1e8 + 100.0 * n**3, 100 * MOST_WORK)  # past this, rounding is making the pivots cycle
        while (left := left - work) > 0:
            noise = 4 * EPS * float(np.linalg.norm(a * diagonal))
            goal = max(tol, noise, 1e-15 * np.abs(g[a != 0]).max(initial=0))
            if loops.smo(self.K, diagonal, self.box, self.epsilon, a, g, goal, int(work / (3 * n))) <= goal:
                break
            if noise > DIVERGED * unit or clock() > deadline:
                break
            self._pivot(a, g, diagonal, goal, work)
            work = min(2 * work, MOST_WORK)
        return a

    def _pivot(self, a: Array, g: Array, diagonal: Array, tol: float, work: float) -> None:
        (free,) = np.nonzero((self.box[0] < a) & (a < self.box[1]) & (a != 0))
        size, n = len(free), len(a)
        if not size or size**3 / 60 > work < MOST_WORK:
            return
        # A constant added to K changes nothing while 1'a is fixed, and makes K definite along 1.
        offset = float(diagonal[free].min(where=diagonal[free] > 0, initial=diagonal.max() or 1.0))
        room = min(n, 2 * size + 64)
        R = np.zeros((room, room))
        block = submatrix(self.K, free, free)
        R[:size, :size] = ridged_cholesky(
            block, self.box[2, free] + loops.RIDGE * (block.diagonal() + offset), offset
        ).T
        budget = 4 + int(2 * work / (size * (n + 4 * size)))
        loops.pivot(self.K, self.box, self.epsilon, a, g, tol, budget, R, np.resize(free, room), size, offset)


def solve_outputs(K: Array, loss: Loss, a: Array, f: Array, tol: float, deadline: float = inf) -> Array:
    """Solve for each output from a, of shape (n, outputs), given the model's values f there without the bias."""
    gradient = loss.b - f - loss.ridge * a
    return np.column_stack([
        BoxQP(K, loss.boxes[k], loss.epsilon).solve(a[:, k], gradient[:, k], tol, deadline) for k in range(a.shape[1])
    ])  # fmt: skip


def solve_svm(K: Array, loss: Loss, start: Array | None = None, tol: float = 1e-9) -> Array:
    """The α of the SVM on the n × n matrix K, with margins right to `tol`."""
    a = loss.repair(np.zeros(loss.shape) if start is None else loss.signed(start))
    K = np.require(K, float, ["C", "W"])
    return loss.alpha(solve_outputs(K, loss, a, K @ a, tol))
