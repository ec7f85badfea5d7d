"""The primal of `LinearMKL` at one W, with the bias at its best."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mklopt.base.arrays import Array, Indices, is_sparse
from mklopt.base.jit import compiled
from mklopt.formulations.kernel import Loss
from mklopt.solvers.contract import Run

BIAS_STEPS = 6  # of Newton's method, before bisection takes over


@dataclass(frozen=True, eq=False)
class Design:
    """Some of the features, with the loss."""

    X: Any  # (n, s), an array or a CSC array
    loss: Loss  # a squared hinge, whose margins |b| may exceed 1
    run: Run

    @cached_property
    def costs(self) -> Array:
        """(n,) C_i"""
        return 1 / self.loss.ridge[:, 0]

    def take(self, features: Indices) -> Design:
        return replace(self, X=self.X[:, features] if is_sparse(self.X) else self.X.take(features, axis=1))

    def times(self, W: Array) -> Array:
        """XW"""
        self.run.count("products")
        return self.X @ W

    def transposed_times(self, a: Array) -> Array:
        """X'a"""
        self.run.count("products")
        return self._transposed @ a

    def curvatures(self) -> Array:
        """(s,) Σ_i C_i X_ij², the most that the loss can curve along each feature."""
        return self.costs @ self.X**2

    def fit(self, W: Array, bias: Array, g: Array | None = None) -> Fit:
        """`bias` is a guess at the best one, and g is XW if that is known."""
        g, a = self.times(W) if g is None else g, np.empty(self.loss.shape)
        for _ in range(BIAS_STEPS):  # Newton's method on the bias, which is exact once the support vectors stay
            excess, mass, value = _respond(g, bias, self.loss.b, self.costs, a)
            rounding = 1e-15 * mass * (1 + np.abs(bias)) + 1e-13 * np.sqrt(value * mass)
            if (np.abs(excess) <= rounding).all():
                break
            bias = bias + excess / np.maximum(mass, 1e-300)
        else:  # it can cycle; bisection is slower, but safe
            bias = self.loss.best_bias(g)
            value = _respond(g, bias, self.loss.b, self.costs, a)[2]
        return Fit(self, W, bias, g, a, float(value.sum()))

    @cached_property
    def _transposed(self) -> Any:
        return self.X.T


@dataclass(frozen=True, eq=False)
class Fit:
    design: Design
    W: Array  # (s, classes)
    bias: Array  # (classes,)
    g: Array  # (n, classes) XW
    a: Array  # (n, classes) Yα for α = Cξ, which is minus the loss's gradient in f
    loss: float
    known_V: Array | None = None

    @cached_property
    def sizes(self) -> Array:
        """(s,) ‖W_j‖"""
        return row_norms(self.W)

    @cached_property
    def V(self) -> Array:
        """(s, classes) X'a, minus the loss's gradient in W."""
        return self.design.transposed_times(self.a) if self.known_V is None else self.known_V

    @property
    def x(self) -> Array:
        """W, as the general methods call it."""
        return self.W

    @property
    def gradient(self) -> Array:
        return -self.V

    @cached_property
    def correlations(self) -> Array:
        """(s,) ‖V_j‖. At the optimum none exceeds Σ ‖W_j‖."""
        return row_norms(self.V)

    @property
    def value(self) -> float:
        return self.sizes.sum() ** 2 / 2 + self.loss

    @cached_property
    def gap(self) -> float:
        """Relative, on these features, at the best multiple of a."""
        along, level = np.vdot(self.W, self.V), self.correlations.max() ** 2
        unscaled = (self.sizes.sum() ** 2 + level) / 2 - along
        saved_by_scaling = (along - level) ** 2 / (2 * (level + 2 * self.loss) or 1.0)
        return max(float(unscaled - saved_by_scaling) / self.value, 0.0)

    def on(self, features: Indices) -> Fit:
        """The same model on fewer features, which include all that it uses."""
        return replace(self, design=self.design.take(features), W=self.W[features], known_V=self.V[features])

    def under(self, loss: Loss) -> Fit:
        return replace(self.design, loss=loss).fit(self.W, self.bias, self.g)

    def moved(self, step: Array, change: Array | None = None) -> Fit:
        """At W + step, where `change` is X step if that is known."""
        return self.design.fit(self.W + step, self.bias, None if change is None else self.g + change)


def row_norms(W: Array) -> Array:
    return np.sqrt(np.einsum("jk,jk->j", W, W))


@compiled
def _respond(g: Array, bias: Array, b: Array, costs: Array, a: Array) -> tuple[Array, Array, Array]:
    """Fill in a. For each class, return its sum, the total cost of the support vectors, and the loss."""
    classes = len(bias)
    excess, mass, value = np.zeros(classes), np.zeros(classes), np.zeros(classes)
    for i in range(len(g)):
        for k in range(classes):
            residual = b[i, k] - g[i, k] - bias[k]
            cost = costs[i] * (residual * b[i, k] > 0)
            a[i, k] = cost * residual
            excess[k] += cost * residual
            mass[k] += cost
            value[k] += 0.5 * cost * residual * residual
    return excess, mass, value
