"""The set H that the kernel weights η are chosen from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from typing_extensions import Protocol, runtime_checkable

from mklopt.base.arrays import Array, Indices, listed
from mklopt.base.water_level import water_level

RIGID = 1e30  # a curvature that stands for infinity


@runtime_checkable
class WeightSet(Protocol):
    """A convex set of non-negative weights. This is all that the certificate needs."""

    def support(self, q: Array) -> float:
        """σ(q), the maximum of η'q over the set, for q ≥ 0. An overestimate keeps the bounds true."""

    def repair(self, weights: Array) -> Array:
        """A point of the set near `weights`, which may be anything."""


@runtime_checkable
class Projects(Protocol):
    """What gradient methods need of a weight set."""

    def project(self, weights: Array) -> Array:
        """The nearest point of the set."""


@runtime_checkable
class StepsInClosedForm(Protocol):
    """What alternating methods need of a weight set."""

    def best_for(self, norms: Array) -> Array:
        """The η in the set that minimises Σ norms_m / η_m."""


@runtime_checkable
class HasNormal(Protocol):
    """What second-order methods need of a set Σ h_m(η_m) ≤ 1. Its `repair` must bring a point outside to the boundary."""

    def maximiser(self, q: Array) -> Array:
        """An η at which η'q = σ(q)."""

    def normal(self, weights: Array) -> tuple[Array, Array | float]:
        """At a point of the boundary: the vector of the h'_m(η_m), scaled so that its product with η is 1.

        And the elasticity of each entry, η_m h''_m / h'_m, which is 0 where the boundary is flat.
        """


@runtime_checkable
class ProjectsInMetric(HasNormal, Protocol):
    """What lets a gradient method move weights of very different sizes together."""

    def project_in(self, weights: Array, metric: Array) -> Array:
        """The η of the set that minimises Σ metric_m (η_m - weights_m)²."""


@runtime_checkable
class MayBeSimplex(Protocol):
    """A set that says whether solvers will see it as the unit simplex, η ≥ 0 with Σ η = 1."""

    def is_simplex(self) -> bool: ...


def is_simplex(weight_set: WeightSet) -> bool:
    return isinstance(weight_set, MayBeSimplex) and weight_set.is_simplex()


@dataclass(frozen=True, eq=False)
class NormBall:
    """η ≥ 0 with ‖costs ∘ η‖_p ≤ budget. A kernel of infinite cost gets weight 0.

    More weight never hurts, so points are kept on the boundary: for p = 1 the set is a simplex.
    """

    p: float
    costs: Array
    budget: float = 1.0

    def __post_init__(self) -> None:
        if isinstance(self.p, bool) or not isinstance(self.p, int | float | np.number) or not self.p >= 1:
            raise ValueError(
                f"p must be a number from 1 to infinity, not {self.p!r}. Below 1 the problem isn't convex."
            )
        object.__setattr__(self, "costs", np.array(self.costs, float))
        if len(bad := np.flatnonzero(~(self.costs > 0))):
            raise ValueError(f"the costs of the kernels must be positive, unlike those of {listed(bad)}")
        if np.isinf(self.costs).all():
            raise ValueError("every kernel is zero or constant, so no weights can meet the constraint")

    @property
    def dual_exponent(self) -> float:
        return np.inf if self.p == 1 else 1.0 if np.isinf(self.p) else self.p / (self.p - 1)

    def is_simplex(self) -> bool:
        return self.p == 1

    @cached_property
    def reach(self) -> Array:
        """The largest weight that each kernel can have. η = reach ∘ u maps the unit ball onto the set."""
        return self.budget / self.costs

    def take(self, kernels: Indices) -> Self:
        return replace(self, costs=self.costs[kernels])

    def support(self, q: Array) -> float:
        return norm(self.reach * q, self.dual_exponent)

    def repair(self, weights: Array) -> Array:
        shares = self._shares(np.maximum(weights, 0.0))
        return self._on_boundary(shares if shares.any() and self.p < np.inf else self.reach > 0)

    def maximiser(self, q: Array) -> Array:
        """An η at which η'q = σ(q)."""
        gains = self.reach * q
        if not gains.any() or np.isinf(self.p):
            return self._on_boundary(self.reach > 0)
        return self._on_boundary(gains == gains.max() if self.p == 1 else (gains / gains.max()) ** (1 / (self.p - 1)))

    def normal(self, weights: Array) -> tuple[Array, float]:
        if np.isinf(self.p):  # a corner, where no weight can move
            return self.costs / self.budget, RIGID
        return self._shares(weights) ** (self.p - 1) / self.reach, self.p - 1

    def project_in(self, weights: Array, metric: Array) -> Array:
        root = np.sqrt(metric)
        return replace(self, costs=self.costs / root).project(root * weights) / root

    def best_for(self, norms: Array) -> Array:
        return self.repair(self.reach * self._shares(norms) ** (1 / (self.p + 1)))

    def project(self, weights: Array) -> Array:
        live = self.reach > 0
        out, target, reach = np.zeros(len(live)), weights[live], self.reach[live]
        if self.p == 1:
            out[live] = _onto_simplex(target, reach)
        elif np.isinf(self.p):
            out[live] = np.clip(target, 0, reach)
        else:
            out[live] = _into_ball(np.maximum(target, 0), reach, self.p)
        return out

    def shortfalls(self, weights: Array, q: Array) -> Array:
        """σ(q) - η'q for η on the boundary, split into a non-negative term for each kernel by Young's inequality."""
        support = self.support(q)
        u, v = self._shares(weights), self.reach * q / (support or 1.0)
        if self.p == 1 or np.isinf(self.p):
            return support * (u * (1 - v) if self.p == 1 else v * (1 - u))
        return support * (u**self.p / self.p + v**self.dual_exponent / self.dual_exponent - u * v)

    def _shares(self, weights: Array) -> Array:
        return weights / np.where(self.reach > 0, self.reach, np.inf)

    def _on_boundary(self, shares: Any) -> Array:
        shares = np.asarray(shares, float)
        return self.reach * (shares / norm(shares, self.p))


def norm(values: Array, p: float) -> float:
    """The p-norm of non-negative values. Dividing by the largest first lets p be as large as 1001."""
    largest = float(values.max())
    if np.isinf(p) or largest == 0:
        return largest
    return float(values.sum()) if p == 1 else largest * float(((values / largest) ** p).sum()) ** (1 / p)


def _onto_simplex(target: Array, reach: Array) -> Array:
    """The nearest η ≥ 0 with Σ η / reach = 1: it is max(target - λ / reach, 0) for some λ."""
    target = target - (target * reach).max() / reach  # a shift along the normal, against cancellation
    return np.maximum(target - water_level(target / reach, reach**-2.0, 1.0) / reach, 0.0)


def _into_ball(target: Array, reach: Array, p: float) -> Array:
    """The nearest η with ‖η / reach‖_p ≤ 1 to target ≥ 0: it solves η + λ η^(p-1) / reach^p = target, here in logs."""
    if norm(target / reach, p) <= 1:
        return target
    out, used = np.zeros_like(target), target > 0
    goal, log_reach = np.log(target[used]), np.log(reach[used])
    # At this level λ alone would put η on the boundary, so the true level lies below.
    level = high = np.log(norm(target * reach, p / (p - 1)))
    low, x = high - 745, goal
    for _ in range(100):
        x, pull = _coordinates(goal, level - p * log_reach, p)
        size = norm(np.exp(x - log_reach), p)
        if abs(size - 1) < 1e-14:
            break
        low, high = (level, high) if size > 1 else (low, level)
        slope = (np.exp(x - log_reach) / (size or 1.0)) ** p @ (pull / (1 + (p - 2) * pull))
        level = level + np.log(size) / slope if size > 0 and slope > 0 else low
        level = level if low < level < high else (low + high) / 2
    out[used] = np.exp(x) / size
    return out


def _coordinates(goal: Array, levels: Array, p: float) -> tuple[Array, Array]:
    """The x with log(e^x + e^(level + (p-1) x)) = goal, and the second term's share. It is convex: Newton is safe."""
    x = np.minimum(goal, (goal - levels) / (p - 1))
    for _ in range(100):
        value = np.logaddexp(x, levels + (p - 1) * x)
        pull = np.exp(levels + (p - 1) * x - value)
        if np.abs(value - goal).max() < 1e-14 * (1 + np.abs(goal).max()):
            break
        x = x - (value - goal) / (1 + (p - 2) * pull)
    return x, pull
