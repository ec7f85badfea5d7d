"""The QP of one SQP step, solved by pivots on working sets of support vectors and support kernels.

At (a, η), with G_m = K_m a, the step d maximises

    gains(a + d) - ½ d'(K + ρI) d - t    over  l ≤ a + d ≤ u,  1'd = 0,  ½ q_m + G_m'd ≤ t.

The multipliers of the last constraints are the next η. They are held back by a slight proximal term ½ Σ Δ_m (η_m - η̄_m)²,
which keeps dependent kernels apart. On a curved weight set, Δ is its curvature, and t comes with its normal.
"""

from collections.abc import Iterator

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.jit import compiled
from mklopt.formulations.kernel import Loss
from mklopt.solvers.contract import Run
from mklopt.solvers.kernel.active_set_system import KKTSystem
from mklopt.solvers.kernel.boundary import Boundary
from mklopt.solvers.svm import loops

STABILISER = 1e-9  # the slight proximal term, as a share of t
PIVOTS_PER_HEARTBEAT = 16


class StepQP:
    """The constraints are one sum for each output, then the kernels; their `multipliers` are the biases, then η."""

    def __init__(
        self, loss: Loss, K: Array, rho: float, a: Array, weights: Array, G: Array, q: Array, boundary: Boundary
    ) -> None:
        n, self.outputs = loss.shape
        self.loss, self.x = loss, a.T.copy()  # x = a + d, of shape (outputs, n)
        sums, level = np.zeros(self.outputs), float(boundary.best @ q) / 2
        A = np.concatenate([np.repeat(np.eye(self.outputs)[:, None], n, axis=1), G.T], axis=2)
        self.rows = A.reshape(self.x.size, -1)
        self.normal, self.total = np.r_[sums, boundary.normal], float(boundary.normal @ boundary.best)
        self.excess = np.r_[sums, q / 2 - level * boundary.normal]  # of each constraint over its limit
        self.slopes = (loss.b - loss.ridge * a - np.tensordot(weights, G, 1)).T.copy()  # of the Lagrangian in x
        self.signs = np.where(self.x != 0, np.sign(self.x), np.where(loss.upper.T > 0, 1.0, -1.0))
        self.is_free = loss.is_free(a).T.copy()
        for k in np.flatnonzero(~self.is_free.any(axis=1)):  # someone has to carry the sum
            self.is_free[k, np.abs(self.slopes[k] - loss.best_bias(loss.b - self.slopes.T)[k]).argmin()] = True
        biases = np.mean(self.slopes, axis=1, where=self.is_free)
        self.slopes -= biases[:, None]
        self.multipliers = np.r_[biases, weights]
        self.is_active = np.r_[sums == 0, weights > 0]
        proximal = np.r_[sums, boundary.curvature + STABILISER * (level or 1.0)]
        self.system = KKTSystem(K, loss.ridge.T.copy() + rho, A, proximal, self.is_free, np.flatnonzero(self.is_active))
        self.box = np.ascontiguousarray(loss.boxes.transpose(1, 0, 2)).reshape(4, -1)
        self.influence = np.abs(self.rows).max(axis=0)  # of a unit of each multiplier on the model's values

    @property
    def weights(self) -> Array:
        return self.multipliers[self.outputs :]

    def solve(self, tol: float, run: Run) -> Iterator[None]:
        """Pivot until no multiplier has the wrong sign by more than `tol`, in units of the model's values."""
        run.count("factorisations")
        for pivot in range(1, 200 + 10 * sum(self.rows.shape)):
            run.count("pivots")
            if self._advance(*self._direction()) and not self._release(tol):
                return
            if not pivot % PIVOTS_PER_HEARTBEAT:
                yield None

    def _direction(self) -> tuple[Array, Array, float]:
        """The changes in x, the multipliers and t that solve the QP with the working sets held."""
        system, active = self.system, self.system.schur.members
        residual, normal = self.slopes - self.loss.epsilon * self.signs, self.normal[active]
        change = system.schur.solve((system.solve(residual).ravel() @ self.rows + self.excess)[active])
        response = system.schur.solve(normal)
        dt = (normal @ change + self.normal @ self.multipliers - self.total) / (normal @ response)
        dy = np.zeros(len(self.normal))
        dy[active] = change - dt * response
        return _balanced(system.solve(residual - (self.rows @ dy).reshape(residual.shape))), dy, dt

    def _advance(self, dx: Array, dy: Array, dt: float) -> bool:
        """The ratio test: go as far as the other constraints allow, and add the one that blocks. True if none does."""
        x, rise = self.x.ravel(), dx.ravel() @ self.rows - self.system.proximal * dy - dt * self.normal
        sample, limit, length = _first_bound(x, dx.ravel(), self.signs.ravel(), self.box)
        nearing = ~self.is_active & (rise > 0)
        room = np.divide(np.maximum(-self.excess, 0), rise, out=np.full(len(rise), np.inf), where=nearing)
        kernel = int(room.argmin())
        step = min(length, room[kernel], 1.0)
        x += step * dx.ravel()
        self.multipliers += step * dy
        self.excess += step * rise
        self.slopes -= step * (self.system.curvature(dx) + (self.rows @ dy).reshape(dx.shape))
        if step == length:
            x[sample], self.is_free.flat[sample] = limit, False
            self.system.fix(*divmod(sample, dx.shape[1]))
        elif step < 1:
            self.is_active[kernel] = True
            self.system.activate(kernel)
        return step == 1 != length

    def _release(self, tol: float) -> bool:
        """The multiplier tests: drop the kernels of negative weight, or else free the sample that most wants to move."""
        effects = self.multipliers * (1 + self.influence)
        effects[: self.outputs] = 0
        if len(negative := np.flatnonzero(effects < -tol / 10)):
            self.slopes += (self.rows[:, negative] @ self.multipliers[negative]).reshape(self.x.shape)
            self.excess[negative] += self.system.proximal[negative] * self.multipliers[negative]
            self.multipliers[negative], self.is_active[negative] = 0.0, False
            for j in negative.tolist():
                self.system.deactivate(j)
            return True
        rise, fall = self.slopes.ravel() + loops.shifts_at(self.x.ravel(), self.box, self.loss.epsilon)
        violations = np.where(self.is_free.ravel(), 0.0, np.maximum(rise, -fall))
        if not violations[sample := int(violations.argmax())] > tol:
            return False
        self.is_free.flat[sample] = True
        self.signs.flat[sample] = np.sign(self.x.flat[sample] or self.slopes.flat[sample])
        self.system.free(*divmod(sample, self.x.shape[1]))
        return True


@compiled
def _balanced(dx: Array) -> Array:
    """Remove the rounding error from each output's sum. A lone free sample then stays exactly where it is."""
    for row in dx:
        excess, moved = 0.0, 0.0
        for value in row:
            excess, moved = excess + value, moved + abs(value)
        for i in range(len(row)):
            row[i] = 0.0 if abs(excess) == moved else row[i] - excess / moved * abs(row[i])
    return dx


@compiled
def _first_bound(x: Array, dx: Array, signs: Array, box: Array) -> tuple[int, float, float]:
    """The sample that first meets a bound or the kink at 0, where that is, and the length of the step to it."""
    first, limit, length = -1, 0.0, np.inf
    for i in range(len(x)):
        if dx[i] != 0:
            end = 0.0 if dx[i] * signs[i] < 0 else box[1, i] if dx[i] > 0 else box[0, i]
            if (end - x[i]) / dx[i] < length:
                first, limit, length = i, end, max((end - x[i]) / dx[i], 0.0)
    return first, limit, length
