"""What the cone programs of kernel problems share: the loss on either side, and how to read an answer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.spectra import eigenpairs
from mklopt.formulations.kernel.loss import Loss
from mklopt.formulations.problem import Parts
from mklopt.kernels.stack import KernelStack

if TYPE_CHECKING:
    import cvxpy as cp

NULL = 1e-12  # an eigenvalue below this share of the largest is not divided by
RAY_CUTOFF = 1e-4  # an entry of a below this share of the largest is no part of a ray


@dataclass(frozen=True)
class Sides:
    """The dual variable as non-negative α, one for each side of 0 that an entry of a may take; all are (sides,).

    The dual's gain is then  gain'α - ½ Σ ridge α²  over  0 ≤ α ≤ cap.
    """

    entry: Any  # its place in the flattened a
    sign: Array
    gain: Array
    ridge: Array
    cap: Array
    entries: int  # the size of a

    @classmethod
    def of(cls, loss: Loss) -> Sides:
        above, below = np.flatnonzero(loss.upper > 0), np.flatnonzero(loss.lower < 0)
        entry = np.concatenate([above, below])
        sign = np.repeat([1.0, -1.0], [len(above), len(below)])
        cap = np.concatenate([loss.upper.ravel()[above], -loss.lower.ravel()[below]])
        gain = sign * loss.b.ravel()[entry] - loss.epsilon
        return cls(entry, sign, gain, loss.ridge.ravel()[entry], cap, loss.b.size)

    def gathered(self, values: Array) -> Any:
        """For each entry of a, the sum of its sides' values."""
        return np.bincount(self.entry, values, self.entries)


@dataclass(frozen=True)
class LossModel:
    """A loss as a term of the objective, with its constraints."""

    term: cp.Expression
    constraints: list[cp.Constraint]
    read_a: Callable[[], Array]


def dual_loss(loss: Loss) -> tuple[cp.Expression, LossModel]:
    """The variable a, and its gain."""
    import cvxpy as cp

    a = cp.Variable(loss.shape)
    gain = cp.sum(cp.multiply(loss.b, a))
    if loss.epsilon:
        gain -= loss.epsilon * cp.sum(cp.abs(a))
    if loss.ridge.any():
        gain -= cp.sum_squares(cp.multiply(np.sqrt(loss.ridge), a)) / 2
    constraints = [cp.sum(a, axis=0) == loss.total]
    for sign, bound in ((1, loss.upper), (-1, -loss.lower)):
        if (finite := np.isfinite(bound)).any():
            constraints.append(sign * a[finite] <= bound[finite])
    return a, LossModel(gain, constraints, lambda: np.asarray(a.value))


def primal_loss(loss: Loss, g: cp.Expression) -> LossModel:
    """The loss of the model g + bias. Each side has a margin constraint, whose multiplier is its α."""
    import cvxpy as cp

    sides, bias = Sides.of(loss), cp.Variable(loss.shape[1])
    f = cp.vec(g, order="C")[sides.entry] + bias[sides.entry % loss.shape[1]]
    shortfall = sides.gain - cp.multiply(sides.sign, f)  # by how much each margin is missed
    term = loss.total * cp.sum(bias)
    constraints = []
    if np.isfinite(sides.cap).all():  # a cap on α is a linear cost on the slack
        slack = cp.Variable(len(sides.cap))
        shortfall = shortfall - slack
        term = term + sides.cap @ slack
        constraints.append(slack >= 0)
    if sides.ridge.any():  # a ridge on α is a quadratic cost
        slack = cp.Variable(len(sides.cap))
        shortfall = shortfall - cp.multiply(np.sqrt(sides.ridge), slack)
        term = term + cp.sum_squares(slack) / 2
    margins = shortfall <= 0

    def read_a() -> Array:
        return sides.gathered(sides.sign * margins.dual_value).reshape(loss.shape)

    return LossModel(term, [*constraints, margins], read_a)


def coef_for(K: Array, g: Array, a: Array) -> Array:
    """The coef nearest to a whose model K coef is g, on the rows where a isn't zero.

    An error in a is of first order in the primal bound. A solver knows g much better, as the multiplier of its cones.
    """
    coef = a.copy()
    for k in range(a.shape[1]):
        if len(rows := np.flatnonzero(a[:, k])):
            values, vectors = eigenpairs(K[np.ix_(rows, rows)])
            kept = values > NULL * values[-1]
            vectors, values = vectors[:, kept], values[kept]
            coef[rows, k] += vectors @ ((g[rows, k] - K[rows] @ a[:, k]) @ vectors / values)
    return coef


def rounded_to_support(loss: Loss, a: Array, g: Array) -> Array:
    """An interior point's a, with zeros where a sample clears its margin by more than a's share of its largest entry."""
    residual = loss.b - g - loss.best_bias(g)
    clearance = loss.epsilon - np.where(a > 0, residual, -residual)
    outside = np.clip(a, loss.lower, loss.upper) == 0
    return np.where(outside | (np.abs(a) < clearance * np.abs(a).max(axis=0)), 0.0, a)


def ray_readings(kernels: KernelStack, loss: Loss, a: Array) -> list[Parts]:
    """For a hard margin, the large entries of a as an exact ray: balanced, and in the null space of every kernel."""
    if not loss.is_hard:
        return []
    K = kernels.combine(1 / np.where(kernels.traces > 0, kernels.traces, np.inf)) + 1 / len(a)
    large = np.where(np.abs(a) > RAY_CUTOFF * np.abs(a).max(), a, 0.0)
    return [{"alpha": loss.alpha(coef_for(K, 0 * a, large))}]
