"""Mehrotra's predictor-corrector method on the QCQP form of a kernel problem."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.memory import too_large
from mklopt.formulations.kernel import KernelPoint, KernelProblem, NormBall
from mklopt.solvers.contract import Candidate, Run, Steps
from mklopt.solvers.kernel.method import KernelMethod
from mklopt.solvers.kernel.saddle_system import SaddleSystem
from mklopt.solvers.svm.estimate import estimate_gap


@dataclass(frozen=True)
class KernelInteriorPoint(KernelMethod):
    """Follow the central path of  max gains(a) - t  subject to  ½ a'K_m a ≤ t,  whose multipliers are η.

    Write a as a sum of signed parts x ≥ 0 (two for regression, else one) with room s = cap - x. The path solves

        sign · (K_η a + r a + bias - b) + ε = z - w      x z = μ,  s w = μ      1'a = total
        t η^(p-1) - ½ q = v                              η v = μ                ‖η‖_p = 1

    A step costs two passes over the kernels and one n × n Cholesky factorisation for each output.
    """

    name = "interior-point"
    title = "Mehrotra predictor-corrector"

    def refusal(self, problem: KernelProblem) -> str | None:
        (n, outputs), m = problem.loss.shape, 0 if self.uses_working_set(problem) else len(problem.kernels)
        return too_large(8 * (n * n * (outputs + 2) + 3 * m * n * outputs + 2 * min(m, n * outputs) ** 2))

    def rereads(self, problem: KernelProblem) -> bool:
        return True

    def steps(self, problem: KernelProblem, start: KernelPoint, run: Run) -> Steps:
        path = _Path(problem)
        yield None
        near, least, idle = 0, np.inf, 0.0
        while idle < 12 and np.isfinite(path.mu):
            gap = path.estimate()
            near += gap <= run.tol
            yield path.rounded(keep_raw=near > 2) if near else path.candidate(gap)
            path.step()
            run.count("factorisations", problem.loss.shape[1])
            run.count("kernel_passes", 2)
            least, idle = (gap, 0) if gap < 0.9 * least else (least, idle + (0.1 if gap > 1e-4 else 1))
        yield path.candidate(0.0)


class _Direction(NamedTuple):
    primal: Array  # the changes in x, s and η, end to end
    dual: Array  # those in z, w and v
    bias: Array
    t: float


class _Path:
    """An iterate. `primal` holds x, s and η end to end, and `dual` their multipliers z, w and v."""

    def __init__(self, problem: KernelProblem) -> None:
        assert isinstance(problem.weight_set, NormBall)
        self.problem, self.ball, loss = problem, problem.weight_set, problem.loss
        two_sided = ((loss.lower < 0) & (loss.upper > 0)).any()
        self.signs = np.stack([loss.signs, -loss.signs] if two_sided else [loss.signs])  # (sides, n, outputs)
        caps = np.where(self.signs > 0, loss.upper, -loss.lower).ravel()
        self.capped = np.flatnonzero(np.isfinite(caps))
        self.learns = not problem.has_fixed_weights
        self.x, self.s = slice(len(caps)), slice(len(caps), len(caps) + len(self.capped))
        self.eta = slice(self.s.stop, None)
        self._start(caps)

    def _start(self, caps: Array) -> None:
        """A balanced point well inside the box, with multipliers that make it stationary."""
        loss, kernels = self.problem.loss, self.problem.kernels
        self.weights = self.ball.repair(np.ones(len(kernels)))
        # The path shrinks a variable a hundredfold in a step but only doubles it, so the start is large.
        natural = kernels.n / (self.weights @ kernels.traces or 1.0)
        x = np.where(loss.ridge > 0, 1 / loss.ridge, caps.reshape(self.signs.shape) / 2)
        x = np.where(np.isinf(x), 100 * natural, np.minimum(x, 1e8 * natural))
        ups, downs = (np.sum(x, axis=(0, 1), where=self.signs * side > 0) for side in (1, -1))
        if loss.total:
            x = caps.reshape(x.shape) * min(loss.total / caps.sum(), 0.99)
        else:
            x *= np.minimum(ups, downs) / np.where(self.signs > 0, ups, downs)
        self.primal = np.concatenate(
            [x.ravel(), (caps - x.ravel())[self.capped], self.weights[: self.learns * len(kernels)]]
        )
        self.bias = np.zeros(loss.shape[1])
        self._update_products()
        self.bias = (loss.b - self.f).mean(axis=0)
        slopes = self._slopes()
        spread = np.abs(slopes).mean() + 1e-2 * np.abs(self.f).max() + 1e-8
        mu = spread * x.mean()
        z, w = np.maximum(slopes, 0) + mu / x.ravel(), np.maximum(-slopes, 0)[self.capped] + mu / self.primal[self.s]
        self.t = self.ball.support(self.q) / 2 + mu * len(kernels)
        v = mu / self.primal[self.eta] + (self.ball.p == 1) * (self.t - self.q / 2)[: self.learns * len(kernels)]
        self.dual = np.concatenate([z, w, v])

    @property
    def mu(self) -> float:
        return float(self.primal @ self.dual) / len(self.primal)

    def step(self) -> None:
        system = self._factorise()
        products = self.primal * self.dual
        affine = self._direction(system, -products)
        length = self._longest(affine)
        reached = (self.primal + length * affine.primal) @ (self.dual + length * affine.dual) / products.sum()
        second_order = affine.primal * affine.dual * (1.0 if length > 0.1 else length)  # it misleads after a short step
        direction = self._direction(system, reached**3 * self.mu - products - second_order)
        length = self._longest(direction, max(0.99, 1 - reached))
        self.primal, self.dual = self.primal + length * direction.primal, self.dual + length * direction.dual
        self.bias, self.t = self.bias + length * direction.bias, self.t + length * direction.t
        if self.learns:
            self.primal[self.eta] = self.weights = self.ball.repair(self.primal[self.eta])
        self._update_products()

    def _update_products(self) -> None:
        self.a = (self.signs * self.primal[self.x].reshape(self.signs.shape)).sum(axis=0)
        self.G = self.problem.kernels.products(self.a)  # (m, n, outputs)
        flat = self.G.reshape(len(self.G), -1)
        self.q, self.f = flat @ self.a.ravel(), (self.weights @ flat).reshape(self.a.shape)

    def _slopes(self) -> Array:
        loss = self.problem.loss
        return (self.signs * (self.f + loss.ridge * self.a + self.bias - loss.b)).ravel() + loss.epsilon

    def _factorise(self) -> SaddleSystem:
        ratios, p = self.dual / self.primal, self.ball.p
        self.stiffness = ratios[self.x].copy()
        self.stiffness[self.capped] += ratios[self.s]
        self.compliance = (1 / self.stiffness).reshape(self.signs.shape).sum(axis=0)  # of a, from those of its parts
        K, diagonal = self.problem.kernels.combine(self.weights), self.problem.loss.ridge + 1 / self.compliance
        if not self.learns:
            return SaddleSystem(K, diagonal, self.G[:0], np.zeros(0), np.zeros(0))
        bend = (p - 1) * np.maximum(self.t * self.weights ** (p - 1), self.q / 2) / self.weights
        return SaddleSystem(K, diagonal, self.G, ratios[self.eta] + bend, self.weights ** (p - 1))

    def _direction(self, system: SaddleSystem, targets: Array) -> _Direction:
        """The Newton step that zeroes the residuals, and changes each product primal · dual by its target."""
        aims = targets / self.primal + self.dual  # the new multipliers, but for the effect of the step
        pull = aims[self.x] - self._slopes()
        pull[self.capped] -= aims[self.s]
        pull = pull.reshape(self.signs.shape)
        shares = 1 / (self.stiffness.reshape(self.signs.shape) * self.compliance)
        force = (shares * self.signs * pull).sum(axis=0)
        push = aims[self.eta] + self.q / 2 - self.t * system.normal if self.learns else np.zeros(0)
        da, bias, deta, t = system.solve(force, self.problem.loss.total - self.a.sum(axis=0), push)
        dx = self.signs * shares * da
        if len(dx) == 2:  # the two parts of a can also move together
            dx += pull.sum(axis=0) / self.stiffness.reshape(dx.shape).sum(axis=0)
        dx = dx.ravel()
        primal = np.concatenate([dx, -dx[self.capped], deta])
        return _Direction(primal, (targets - self.dual * primal) / self.primal, bias, t)

    def _longest(self, direction: _Direction, share: float = 1.0) -> float:
        """The longest step, up to 1, that goes at most `share` of the way to the boundary."""
        fastest = -min((direction.primal / self.primal).min(), (direction.dual / self.dual).min())
        return min(1.0, min(share, 1 - 1e-6) / fastest) if fastest > 0 else 1.0

    def estimate(self) -> float:
        return estimate_gap(self.problem, self.weights, self.a, self.f, self.q).total

    def candidate(self, estimate: float) -> Candidate:
        return Candidate(weights=self.weights, alpha=self.problem.loss.alpha(self.a), estimate=estimate)

    def rounded(self, keep_raw: bool) -> Candidate:
        """Put each variable that is smaller than its multiplier, each on its own scale, on its bound."""
        loss, x, weights = self.problem.loss, self.primal[self.x].copy(), self.weights
        unit = x.max() / (np.abs(loss.b).max() or np.abs(self.f).max())
        full = self.primal[self.s] < unit * self.dual[self.s]
        x[x < unit * self.dual[self.x]] = 0.0
        x[self.capped[full]] = (self.primal[self.x][self.capped] + self.primal[self.s])[full]
        if self.learns and self.ball.p == 1:
            weights = np.where(weights * self.t < self.dual[self.eta], 0.0, weights)
        alpha = loss.alpha((self.signs * x.reshape(self.signs.shape)).sum(axis=0))
        raw = self.candidate(0.0).parts
        others = [{**raw, "weights": weights}, raw] if keep_raw else []
        return Candidate(weights=weights, alpha=alpha, estimate=self.estimate(), alternatives=others)
