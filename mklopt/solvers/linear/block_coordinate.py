"""Block coordinate descent for `LinearMKL`."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy.sparse import csc_array

from mklopt.base.arrays import Array, Indices
from mklopt.base.jit import compiled
from mklopt.solvers.contract import Run, Work
from mklopt.solvers.linear.fit import Fit
from mklopt.solvers.linear.method import Improve, LinearMethod

DEPTH = 5  # sweeps between extrapolations
MOST_ROUNDS = 100  # of that many sweeps, between two looks at all features
WORK = 1e8  # multiplications in one compiled call
MOST_TRIALS = 60  # of one row's step, each with four times the curvature
LEAST_CURVATURE = 1e-6  # along a feature, as a share of what it would be if all samples were support vectors


@dataclass(frozen=True)
class LinearBlockCoordinate(LinearMethod):
    """Update one feature's row W_j at a time, for all classes at once (Blondel, Seki and Uehara, 2013).

    Every few sweeps Anderson's extrapolation of them is tried (Bertrand and Massias, 2021), and kept if it is better.
    The arguments not listed here are those of `LinearMethod`.

    Args:
        extrapolates: Whether to try the extrapolation.
    """

    _: KW_ONLY
    extrapolates: bool = True

    name = "block-coordinate"
    title = "block coordinate descent"

    def inner_solver(self, run: Run) -> Improve:
        return self._improve

    def _improve(self, fit: Fit, goal: float) -> Work[Fit]:
        design, X = fit.design, csc_array(fit.design.X)
        columns = X.indptr.astype(np.intp), X.indices.astype(np.intp), X.data
        batches = np.array_split(np.arange(X.shape[1]), 1 + int(X.size * fit.W.shape[1] / WORK))
        for _ in range(MOST_ROUNDS):
            history = [fit.W]
            for _ in range(DEPTH):
                W, residuals = fit.W.copy(), design.loss.b - fit.g - fit.bias
                for batch in batches:
                    _sweep(*columns, batch, design.loss.signs, design.costs, W, residuals)
                    yield None
                design.run.count("sweeps")
                fit = design.fit(W, fit.bias, design.loss.b - fit.bias - residuals)
                history.append(W)
            if fit.gap <= goal:
                break
            if self.extrapolates:
                guess = design.fit(_extrapolated(np.array(history)), fit.bias)
                fit = guess if guess.value < fit.value else fit
        return fit


def _extrapolated(history: Array) -> Array:
    """The affine combination of the iterates whose steps cancel best."""
    steps = np.diff(history, axis=0).reshape(len(history) - 1, -1)
    gram = steps @ steps.T
    shares = np.linalg.solve(gram / (gram.trace() or 1.0) + 1e-12 * np.eye(len(gram)), np.ones(len(gram)))
    return np.tensordot(shares / shares.sum(), history[1:], 1) * history[-1].any(axis=1, keepdims=True)


@compiled
def _sweep(
    starts: Indices, rows: Indices, values: Array, features: Indices, Y: Array, costs: Array, W: Array, residuals: Array
) -> None:
    """Update the rows `features` of W, and the residuals b - f with them."""
    classes, total = W.shape[1], 0.0
    for j in range(len(W)):
        total += _norm(W[j])
    V, curvatures, step = np.empty(classes), np.empty(classes), np.empty(classes)
    for j in features:
        own, x, size = rows[starts[j] : starts[j + 1]], values[starts[j] : starts[j + 1]], _norm(W[j])
        L = _derivatives(own, x, Y, costs, residuals, V, curvatures)
        for _ in range(MOST_TRIALS):
            # With the loss modelled by ½ L ‖step‖², the row points along its target and only its length is in question.
            for k in range(classes):
                step[k] = W[j, k] + V[k] / L
            target_norm = _norm(step)
            length = max(L * target_norm - (total - size), 0.0) / (L + 1)
            for k in range(classes):
                step[k] = (length / target_norm * step[k] if length > 0 else 0.0) - W[j, k]
            moved = _norm(step)
            allowed = L * (0.9 * moved**2 + 1e-30 * size**2)  # up to L moved², the objective falls
            if moved == 0 or _move(own, x, Y, costs, residuals, step) <= allowed:
                for k in range(classes):
                    W[j, k] += step[k]
                total += length - size
                break
            for k in range(classes):
                step[k] = -step[k]
            _move(own, x, Y, costs, residuals, step)
            L *= 4


@compiled
def _derivatives(
    rows: Indices, x: Array, Y: Array, costs: Array, residuals: Array, V: Array, curvatures: Array
) -> float:
    """Fill in V = x'a and the loss's curvature in each class, and return the largest curvature."""
    most = 0.0
    for k in range(len(V)):
        V[k] = curvatures[k] = 0.0
    for t in range(len(rows)):
        i = rows[t]
        weight, value = costs[i] * x[t], x[t]
        most += weight * value
        for k in range(len(V)):
            active = weight * (residuals[i, k] * Y[i, k] > 0)
            V[k] += active * residuals[i, k]
            curvatures[k] += active * value
    largest = LEAST_CURVATURE * most
    for k in range(len(V)):
        largest = max(largest, curvatures[k])
    return largest


@compiled
def _move(rows: Indices, x: Array, Y: Array, costs: Array, residuals: Array, step: Array) -> float:
    """Apply the step to the residuals, and return by how much the loss ends above its tangent."""
    above = 0.0
    for t in range(len(rows)):
        i, value, own = rows[t], x[t], 0.0
        for k in range(len(step)):
            old = residuals[i, k] * Y[i, k]
            residuals[i, k] -= value * step[k]
            new = residuals[i, k] * Y[i, k]
            own += (max(new, 0.0) - max(old, 0.0)) ** 2 + 2 * max(old, 0.0) * max(-new, 0.0)
        above += 0.5 * costs[i] * own
    return above


@compiled
def _norm(x: Array) -> float:
    total = 0.0
    for k in range(len(x)):
        total += x[k] * x[k]
    return np.sqrt(total)
