"""`Mehrotra` on the QCQP form of a kernel problem:  max gains(a) - t  subject to  ½ a'K_m a ≤ t.

The loss supplies gains(a) = b'a - ε‖a‖₁ - ½ Σ r_i a_i², the caps on a, and its total: see `Loss`.
The multipliers of the constraints are η.
Write a as a sum of signed parts x ≥ 0, two for regression and else one, with
the room s = cap - x. With n(η) the normal of the weight set, the central path solves

    sign · (K_η a + r a + bias - b) + ε = z - w      x z = μ,  s w = μ      1'a = total
    t n(η) - ½ q = v                                 η v = μ                η on the boundary of its set
"""

from __future__ import annotations

from copy import copy
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self, cast

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.memory import too_large
from mklopt.formulations.kernel import KernelPoint
from mklopt.formulations.kernel.weight_sets import HasNormal, is_simplex
from mklopt.solvers.contract import Candidate, Run, Steps, Work
from mklopt.solvers.kernel.method import KernelMethod
from mklopt.solvers.kernel.saddle_system import SaddleSystem
from mklopt.solvers.methods import Mehrotra
from mklopt.solvers.methods.cones import largest_step
from mklopt.solvers.methods.mehrotra import CentralPath, Correction, Lengths
from mklopt.solvers.svm import WeightedKernels
from mklopt.solvers.svm.estimate import estimate_gap

# A step shrinks a variable a hundredfold but only doubles it, so x starts large. These are multiples of its natural size.
UNCAPPED_START, LARGEST_START = 100, 1e8
INSIDE = 0.99  # the largest share of its cap at which a variable starts
GAIN = 0.9  # a step is idle unless it leaves less than this share of the least gap so far
FAR_GAP, FAR_IDLING = 1e-4, 0.1  # above this gap, where progress is uneven, an idle step counts only for this much
ROUNDED_TRIES = 2  # candidates that are offered only with exact zeros, before the raw iterate is offered too


@dataclass(frozen=True)
class KernelInteriorPoint(KernelMethod, Mehrotra):
    """Follow the central path of the QCQP  max gains(a) - t  subject to  ½ a'K_m a ≤ t,  whose multipliers are η.

    A step costs two passes over the kernels and one n × n Cholesky factorisation for each output. It takes no warm start.
    The arguments not listed here are those of `KernelMethod` and `Mehrotra`.

    Args:
        patience: The method ends after this many steps that don't close the gap.
    """

    _: KW_ONLY
    patience: int = 12
    trusted_length: float = 0.1
    centring_power: float = 3.0
    most_fraction: float = 1 - 1e-6
    shortest_step: float = 0.0

    name = "interior-point"
    title = "Mehrotra predictor-corrector"

    def refusal(self, problem: WeightedKernels) -> str | None:
        n, outputs = problem.loss.shape
        m = 0 if self.uses_working_set(problem) else len(problem.kernels)
        return too_large(8 * (n * n * (outputs + 2) + 3 * m * n * outputs + 2 * min(m, n * outputs) ** 2))

    def rereads(self, problem: WeightedKernels) -> bool:
        return True

    def steps(self, problem: WeightedKernels, start: KernelPoint, run: Run) -> Steps:
        last = yield from self.follow(_Point(problem, _Progress(self.patience, run.tol), run))
        yield Candidate(**last.raw(), estimate=0.0)  # That estimate asks for a certificate.


@dataclass
class _Progress:
    """What the points of one run have reached."""

    patience: int
    tol: float
    least_gap: float = np.inf
    idle_steps: float = 0.0
    steps_within_tol: int = 0

    def record(self, gap: float) -> None:
        self.steps_within_tol += gap <= self.tol
        if gap < GAIN * self.least_gap:
            self.least_gap, self.idle_steps = gap, 0.0
        else:
            self.idle_steps += FAR_IDLING if gap > FAR_GAP else 1.0


class _Direction(NamedTuple):
    primal: Array  # the changes in x, s and η, end to end
    dual: Array  # those in z, w and v
    bias: Array
    t: float


class _Point(CentralPath[_Direction]):
    """`primal` holds x, s and η end to end, and `dual` their multipliers z, w and v. The slices x, s and eta pick them."""

    def __init__(self, problem: WeightedKernels, progress: _Progress, run: Run) -> None:
        self.problem, self.progress, self.run = problem, progress, run
        loss = problem.loss
        is_two_sided = ((loss.lower < 0) & (loss.upper > 0)).any()
        self.signs = np.stack([loss.signs, -loss.signs] if is_two_sided else [loss.signs])  # (sides, n, outputs)
        caps = np.where(self.signs > 0, loss.upper, -loss.lower)
        self.capped = np.flatnonzero(np.isfinite(caps))
        self.learnt = 0 if problem.has_fixed_weights else len(problem.kernels)  # how many weights are variables
        self.x = slice(caps.size)
        self.s = slice(caps.size, caps.size + len(self.capped))
        self.eta = slice(self.s.stop, None)
        self._start_primal(caps)
        self._start_dual()

    def _start_primal(self, caps: Array) -> None:
        """Equal weights, and an x well inside its box that meets 1'a = total."""
        loss, kernels = self.problem.loss, self.problem.kernels
        self.weights = self.problem.weight_set.repair(np.ones(len(kernels)))
        if loss.total:
            x = caps * min(loss.total / caps.sum(), INSIDE)
        else:
            natural = kernels.n / (self.weights @ kernels.traces or 1.0)  # the α that gives a lone sample its margin
            x = np.where(loss.ridge > 0, 1 / loss.ridge, caps / 2)
            x = np.where(np.isinf(x), UNCAPPED_START * natural, np.minimum(x, LARGEST_START * natural))
            ups, downs = (np.sum(x, axis=(0, 1), where=self.signs * side > 0) for side in (1, -1))
            x *= np.minimum(ups, downs) / np.where(self.signs > 0, ups, downs)
        room = (caps - x).ravel()[self.capped]
        self.primal = np.concatenate([x.ravel(), room, self.weights[: self.learnt]])
        self._update_products()

    def _start_dual(self) -> None:
        """Multipliers that make the point stationary, with products of about one size."""
        weight_set, x = self.problem.weight_set, self.primal[self.x]
        self.bias = (self.problem.loss.b - self.f).mean(axis=0)
        slopes = self._slopes()
        typical_slope = np.abs(slopes).mean() + 1e-2 * np.abs(self.f).max() + 1e-8
        mu = typical_slope * x.mean()
        self.t = weight_set.support(self.q) / 2 + mu * len(self.q)
        z = np.maximum(slopes, 0) + mu / x
        w = np.maximum(-slopes, 0)[self.capped] + mu / self.primal[self.s]
        v = mu / self.primal[self.eta]
        if is_simplex(weight_set):
            v += (self.t - self.q / 2)[: self.learnt]
        self.dual = np.concatenate([z, w, v])

    @property
    def mu(self) -> float:
        return float(self.primal @ self.dual) / len(self.primal)

    def factorise(self) -> Work[None]:
        """Eliminating the multipliers leaves the barrier's curvature z/x + w/s on each x, and v/η on each weight."""
        yield None
        ratios = self.dual / self.primal
        curvature = ratios[self.x].copy()
        curvature[self.capped] += ratios[self.s]
        self.part_curvature = curvature.reshape(self.signs.shape)
        self.curvature = 1 / (1 / self.part_curvature).sum(axis=0)  # on a, which its parts share
        K, diagonal = self.problem.kernels.combine(self.weights), self.problem.loss.ridge + self.curvature
        if self.learnt:
            normal, elasticity = cast(HasNormal, self.problem.weight_set).normal(self.weights)
            set_curvature = elasticity * np.maximum(self.t * normal, self.q / 2) / self.weights
            self.system = SaddleSystem(K, diagonal, self.G, ratios[self.eta] + set_curvature, normal)
        else:
            self.system = SaddleSystem(K, diagonal, self.G[:0], np.zeros(0), np.zeros(0))
        self.run.count("factorisations", self.problem.loss.shape[1])
        self.run.count("kernel_passes", 2)

    def direction(self, mu: float, correction: Correction[_Direction] | None) -> Work[_Direction]:
        yield from ()  # It is quick, and needs no heartbeat.
        changes = mu - self.primal * self.dual  # that the products are to make
        if correction is not None:
            changes -= correction.weight * correction.predictor.primal * correction.predictor.dual
        multipliers = self.dual + changes / self.primal  # the new ones, but for the effect of the step
        residuals = multipliers[self.x] - self._slopes()
        residuals[self.capped] -= multipliers[self.s]
        residuals = residuals.reshape(self.signs.shape)
        shares = self.curvature / self.part_curvature  # of a change in a, that each of its parts makes
        sample_residual = (shares * self.signs * residuals).sum(axis=0)
        kernel_residual = multipliers[self.eta] + self.q[: self.learnt] / 2 - self.t * self.system.normal
        imbalance = self.problem.loss.total - self.a.sum(axis=0)
        da, dbias, deta, dt = self.system.solve(sample_residual, imbalance, kernel_residual)
        dx = self.signs * shares * da
        if len(dx) == 2:  # The two parts of a can also move together.
            dx += residuals.sum(axis=0) / self.part_curvature.sum(axis=0)
        primal = np.concatenate([dx.ravel(), -dx.ravel()[self.capped], deta])
        return _Direction(primal, (changes - self.dual * primal) / self.primal, dbias, dt)

    def largest_steps(self, direction: _Direction) -> Lengths:
        return Lengths(largest_step(self.primal, direction.primal), largest_step(self.dual, direction.dual))

    def mu_after(self, direction: _Direction, lengths: Lengths) -> float:
        primal, dual = self.primal + lengths.slacks * direction.primal, self.dual + lengths.multipliers * direction.dual
        return float(primal @ dual) / len(primal)

    def moved(self, direction: _Direction, lengths: Lengths) -> Self:
        del self.system  # Its factors would double the memory.
        new = copy(self)
        new.primal, new.dual = (
            self.primal + lengths.slacks * direction.primal,
            self.dual + lengths.multipliers * direction.dual,
        )
        new.bias, new.t = self.bias + lengths.multipliers * direction.bias, self.t + lengths.multipliers * direction.t
        if not np.isfinite(new.mu):
            raise np.linalg.LinAlgError("the step has overflowed")
        if self.learnt:
            new.primal[self.eta] = new.weights = self.problem.weight_set.repair(new.primal[self.eta])
        new._update_products()
        return new

    def candidate(self) -> Candidate:
        """Near the optimum, a point with exact zeros is offered in place of the interior one."""
        gap = estimate_gap(self.problem, self.weights, self.a, self.f, self.q).total
        self.progress.record(gap)
        if not self.progress.steps_within_tol:
            return Candidate(**self.raw(), estimate=gap)
        weights, alpha = self._rounded()
        others = (
            [self.raw() | {"weights": weights}, self.raw()] if self.progress.steps_within_tol > ROUNDED_TRIES else []
        )
        return Candidate(weights=weights, alpha=alpha, estimate=gap, alternatives=others)

    def should_stop(self) -> bool:
        return self.progress.idle_steps >= self.progress.patience

    def raw(self) -> dict[str, Any]:
        return {"weights": self.weights, "alpha": self.problem.loss.alpha(self.a)}

    def _rounded(self) -> tuple[Array, Array]:
        """η and α, with each variable that is smaller than its multiplier, each on its own scale, put on its bound."""
        loss, weights = self.problem.loss, self.weights
        x, room = self.primal[self.x].copy(), self.primal[self.s]
        caps = x[self.capped] + room
        unit = x.max() / (np.abs(loss.b).max() or np.abs(self.f).max())
        is_full = room < unit * self.dual[self.s]
        x[x < unit * self.dual[self.x]] = 0.0
        x[self.capped[is_full]] = caps[is_full]
        if self.learnt and is_simplex(self.problem.weight_set):
            weights = np.where(weights * self.t < self.dual[self.eta], 0.0, weights)
        return weights, loss.alpha(self._signed_sum(x))

    def _update_products(self) -> None:
        self.a = self._signed_sum(self.primal[self.x])
        self.G = self.problem.kernels.products(self.a)  # (m, n, outputs) K_m a
        flat = self.G.reshape(len(self.G), -1)
        self.q = flat @ self.a.ravel()
        self.f = (self.weights @ flat).reshape(self.a.shape)

    def _signed_sum(self, x: Array) -> Array:
        return (self.signs * x.reshape(self.signs.shape)).sum(axis=0)

    def _slopes(self) -> Array:
        """The left side of the first equation, for each x."""
        loss = self.problem.loss
        return (self.signs * (self.f + loss.ridge * self.a + self.bias - loss.b)).ravel() + loss.epsilon
