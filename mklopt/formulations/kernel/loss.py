"""Losses as data. For each output, with a = Yα, every loss has the dual

    max  b'a - ε‖a‖₁ - ½ a'(K + diag r) a   over  l ≤ a ≤ u,  1'a = s

and the primal  ½ coef'K coef + Σ_i max over [l_i, u_i] of (a (b_i - f_i) - ε|a| - ½ r_i a²) + s · bias.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mklopt.base.arrays import EPS, Array, Indices
from mklopt.formulations.kernel import offsets

LARGEST_SLOPE = 1e290  # stands for 1/r where r = 0


@dataclass(frozen=True, eq=False)
class Loss:
    """All arrays have the shape (n, outputs). `make_loss` builds the usual ones."""

    name: str
    signs: Array  # Y; all 1 unless the task is classification
    b: Array
    lower: Array
    upper: Array
    ridge: Array  # r
    epsilon: float = 0.0
    total: float = 0.0  # s
    classes: Any = None  # the sorted labels, if the task is classification

    @property
    def shape(self) -> tuple[int, int]:
        return self.b.shape[0], self.b.shape[1]

    @cached_property
    def is_hard(self) -> bool:
        """Whether any violation of the margin is infinitely bad."""
        return bool((np.isinf(self.upper - self.lower) & (self.ridge == 0)).any())

    def signed(self, alpha: Array) -> Array:
        """a = Yα, of shape (n, outputs)."""
        return self.signs * np.reshape(alpha, self.shape)

    def alpha(self, a: Array) -> Array:
        """α = Ya, shaped as points hold it."""
        return self.shaped(self.signs * a + 0.0)

    def shaped(self, values: Array) -> Any:
        """Drop the last axis if there is one output."""
        return values[..., 0][()] if self.shape[1] == 1 else values

    def take(self, rows: Indices) -> Self:
        arrays = {name: getattr(self, name)[rows] for name in ("signs", "b", "lower", "upper", "ridge")}
        return replace(self, **arrays)

    def is_free(self, a: Array) -> Any:
        """Where a is at no bound or kink, so that the model must meet its target exactly."""
        return (self.lower < a) & (a < self.upper) & (a != 0)

    def gains(self, a: Array) -> Array:
        """Each sample's term b a - ε|a| - ½ r a² of the dual."""
        return a * (self.b - 0.5 * self.ridge * a) - self.epsilon * np.abs(a)

    def losses(self, f: Array, bias: Array | float = 0.0) -> Array:
        """Each sample's loss at the model's values f + bias.

        Args:
            f: (n, outputs) The values, with or without the bias.
            bias: (outputs,) Given apart, a bias near the targets doesn't round small values away.
        """
        residuals = (self.b - bias) - f
        if self.is_hard:
            return np.where((self.signs * residuals > 0) & (self.upper > self.lower), np.inf, 0.0)
        z = np.ascontiguousarray(residuals.T)
        return np.stack([offsets.losses(z[k], self.epsilon, self.boxes[k]) for k in range(len(z))], axis=1)

    def worst_losses(self, f: Array, errors: Array, bias: Array | float = 0.0) -> Array:
        """Each sample's largest loss at f + bias, if f may be off by `errors`."""
        return np.maximum(self.losses(f - errors, bias), self.losses(f + errors, bias))

    @cached_property
    def sides(self) -> Array:
        """+1 where only a value below b costs, -1 where only one above does, and else 0."""
        return 1.0 * (self.upper > 0) - (self.lower < 0)

    def project(self, a: Array) -> Array:
        """The feasible point nearest to a: for each output, a less the constant that makes its clipped entries sum to s."""
        a = np.array(a, float).reshape(self.shape)
        for k in range(self.shape[1]):
            a[:, k] = self._balanced(_nearest(a[:, k], self.lower[:, k], self.upper[:, k], self.total))
        return a

    def repair(self, a: Array) -> Array:
        """A feasible point near a. Entries at a bound stay there if the others can restore 1'a = s, so zeros stay."""
        a = np.clip(a, self.lower, self.upper)
        excess = a.sum(axis=0) - self.total
        for k in np.flatnonzero(np.abs(excess) > 4 * EPS * np.abs(a).sum(axis=0)):
            column, lower, upper = a[:, k].copy(), self.lower[:, k], self.upper[:, k]
            free = self.is_free(a)[:, k]
            limits = lower if excess[k] > 0 else upper
            room = abs((limits - column)[free].sum())  # how much the free entries can absorb
            if room < 2 * abs(excess[k]):
                free[:] = True
            a[free, k] = _nearest(column[free], lower[free], upper[free], self.total - column[~free].sum())
            a[:, k] = self._balanced(a[:, k])
        return a

    def rounding_of_gains(self, a: Array) -> float:
        """How far the sum of `gains` may be off. It also covers what rounding leaves of 1'a = s."""
        return 8 * EPS * float(np.vdot(np.abs(a), np.abs(self.b) + self.ridge * np.abs(a) + self.epsilon))

    def best_dual_scale(self, a: Array, curvature: float) -> float:
        """The θ that keeps θa feasible and maximises gains(θa) - ½ θ² curvature."""
        if self.total:
            return 1.0
        slope = float(np.vdot(self.b, a) - self.epsilon * np.abs(a).sum())
        curvature += float(np.vdot(self.ridge * a, a))
        if not slope > 0:
            return 0.0
        limits = np.where(a > 0, self.upper, self.lower)
        largest_feasible = (limits[a != 0] / a[a != 0]).min(initial=np.inf)
        unconstrained = slope / curvature if curvature > 0 else np.inf
        scale = min(unconstrained, largest_feasible)
        return scale if np.isfinite(scale) and abs(scale - 1) > 1e-8 else 1.0

    def best_bias(self, g: Array) -> Array:
        """(outputs,) the best bias for the model g + bias."""
        z = np.ascontiguousarray((self.b - g).T)
        if self.is_hard:
            return (_largest(z.T, self.upper > 0) - _largest(-z.T, self.lower < 0)) / 2
        return np.array([offsets.best_bias(z[k], self.epsilon, self.boxes[k], self.total) for k in range(len(z))])

    def best_scale(self, g: Array, norms: Array, noise: Array) -> Array:
        """(outputs,) the θ that minimises the primal of θg + bias, where ½ θ² norms is its regulariser.

        `noise` is the rounding error of g. Scaling must not blow that up into a model.
        """
        if self.is_hard:
            margins = -_largest(-g, self.upper > 0) - _largest(g, self.lower < 0) - 2 * noise
            return 2 / np.where(margins > noise, margins, 2.0)
        most = np.maximum(2.0, 1e-12 * np.abs(self.b).max() / np.maximum(noise, 1e-300))
        return np.array([
            offsets.best_scale(self.b[:, k].copy(), g[:, k].copy(), norms[k], self.epsilon, box, self.total, most[k])
            for k, box in enumerate(self.boxes)
        ])  # fmt: skip

    @cached_property
    def boxes(self) -> Array:
        slopes = 1 / np.maximum(self.ridge, 1 / LARGEST_SLOPE)
        return np.ascontiguousarray(np.stack([self.lower, self.upper, self.ridge, slopes]).transpose(2, 0, 1))

    def _balanced(self, column: Array) -> Array:
        """A shift leaves an error at the scale of the entries before it. Shrinking the heavier sign removes that."""
        excess = column.sum() - self.total
        heavier = column * excess > 0
        if abs(excess) > 4 * EPS * np.abs(column).sum() and heavier.any():
            column[heavier] *= max(0.0, 1 - excess / column[heavier].sum())
        return column


def _nearest(values: Array, lower: Array, upper: Array, total: float) -> Array:
    """The point of a box that is nearest to `values`, among those that add up to `total`."""
    box = np.stack([lower, upper, *np.ones((2, len(values)))])
    return np.clip(values - offsets.best_bias(np.ascontiguousarray(values), 0.0, box, total), lower, upper)


def _largest(values: Array, where: Any) -> Array:
    return values.max(axis=0, where=where, initial=-np.inf)
