"""M(η), the optimal value of the SVM on K_η, with its gradient and Hessian in closed form (Chapelle, 2008).

With the hinge loss and low-rank kernels α isn't unique, M has kinks, and the α that an SVM solver happens to return may
prove nothing. The remedy is a proximal term: subtract ½ ρ ‖a - centre‖² from the dual. That is just another `Loss`. It
makes M smooth, and as the centre follows a, the solutions converge to a saddle point of the true problem.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.base.copying import submatrix
from mklopt.base.linalg import forward_solve, ridged_cholesky
from mklopt.base.memory import too_large
from mklopt.formulations.kernel import Loss
from mklopt.solvers.contract import Candidate, Run
from mklopt.solvers.svm.blocks import largest_block, outliers_first, solve_in_blocks
from mklopt.solvers.svm.box_qp import solve_outputs
from mklopt.solvers.svm.capability import WeightedKernels
from mklopt.solvers.svm.estimate import Gap, estimate_gap

WHOLE = 1600  # up to this many rows, forming K_η once is cheaper than decomposition


@dataclass(frozen=True, eq=False)
class ValueFunction:
    """M for a kernel problem: `ValueFunction(problem).at(weights)` has a `value`, a `gradient` and a `hessian()`."""

    problem: WeightedKernels
    run: Run | None = None
    smoothed: Loss | None = None  # the loss with a proximal term, if there is one

    @property
    def loss(self) -> Loss:
        return self.smoothed or self.problem.loss

    def at(self, weights: Array, start: Array | None = None, tol: float = 1e-11) -> Evaluation:
        """Solve the SVM at η, from the signed a of `start`, until its margins are right to `tol`."""
        kernels, weights = self.problem.kernels, np.asarray(weights, float)
        a = self.loss.repair(np.zeros(self.loss.shape) if start is None else start)
        K = kernels.combine(weights) if kernels.n <= min(WHOLE, largest_block(kernels)) else None
        if K is None and self.loss.total and self.loss.is_free(a).all():
            a = outliers_first(kernels, weights, self.loss)
        return self.solve_from(weights, K, a, kernels.apply(weights, a) if K is None else K @ a, tol)

    def solve_from(self, weights: Array, K: Array | None, a: Array, f: Array, tol: float) -> Evaluation:
        """`at`, for a caller that has K_η (or None, for decomposition), a feasible a and f = K_η a."""
        run = self.run or Run()
        run.count("svm_solves")
        tol *= margin_unit(self.problem, a, f)
        if K is None:
            a, f = solve_in_blocks(self.problem.kernels, weights, self.loss, a, f, tol, run)
        else:
            a = solve_outputs(K, self.loss, a, f, tol, run.deadline)
            f = K @ a
        return Evaluation(self, weights, a, f, K)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The SVM at one η."""

    function: ValueFunction
    weights: Array  # (m,)
    a: Array  # (n, outputs) Yα
    f: Array  # (n, outputs) K_η a
    K: Array | None  # K_η, if it was formed

    @cached_property
    def value(self) -> float:
        """M(η), up to a constant if it is smoothed."""
        return float(self.function.loss.gains(self.a).sum() - np.vdot(self.a, self.f) / 2)

    @cached_property
    def q(self) -> Array:
        if self.function.run:
            self.function.run.count("kernel_passes")
        return self.function.problem.kernels.quadratic_forms(self.a, known=(self.weights, self.f))

    @property
    def gradient(self) -> Array:
        """∂M/∂η_m = -½ a'K_m a"""
        return -self.q / 2

    def hessian(self, kernels: Indices | None = None, most_rows: int | None = None) -> Array:
        """∂²M/∂η_m∂η_l = (K_m a)' P (K_l a) on the free support vectors, for some kernels or all.

        P is the inverse of K_η + diag r there, restricted to changes of a that keep its sum. Past `most_rows`
        free support vectors, an even sample of them gives an approximation.
        """
        stack, loss = self.function.problem.kernels, self.function.loss
        free = loss.is_free(self.a)
        rows = np.flatnonzero(free.any(axis=1))
        share = min(1.0, (most_rows or len(rows)) / len(rows)) if len(rows) else 1.0
        rows = rows[np.linspace(0, len(rows) - 1, round(share * len(rows))).round().astype(np.intp)]
        products = (stack if kernels is None else stack.take(kernels)).products(self.a, rows)  # (m, rows, outputs)
        hessian = np.zeros((len(products), len(products)))
        for k in np.flatnonzero(free[rows].any(axis=0)):
            own = rows[free[rows, k]]
            if reason := too_large(16 * len(own) ** 2):
                raise MemoryError(f"the Hessian on {len(own)} free support vectors is too large: {reason}")
            block = stack.combine(self.weights, own, own) if self.K is None else submatrix(self.K, own, own)
            factor = ridged_cholesky(block, loss.ridge[own, k], offset=block.diagonal().mean())
            ones = forward_solve(factor, np.ones(len(own)))
            whitened = forward_solve(factor, products[:, free[rows, k], k].T)
            whitened -= np.outer(ones, ones @ whitened / (ones @ ones))
            hessian += whitened.T @ whitened
            if self.function.run:
                self.function.run.count("factorisations")
        return hessian / share

    @cached_property
    def gap(self) -> Gap:
        """Of the true problem, whatever the smoothing."""
        return estimate_gap(self.function.problem, self.weights, self.a, self.f, self.q)

    def candidate(self) -> Candidate:
        alpha = self.function.problem.loss.alpha(self.a)
        return Candidate(weights=self.weights, alpha=alpha, estimate=self.gap.total)

    def moved_to(self, weights: Array, tol: float) -> Evaluation:
        """The same function at another η, warm-started from here."""
        return self.function.at(weights, self.a, tol)

    def recentred(self, smoothing: float, tol: float) -> Evaluation:
        """The SVM at this η with the proximal term centred here.

        `smoothing` is the share of the margin by which moving an a_i through its whole range would shift it.
        """
        problem = self.function.problem
        rho = smoothing * margin_unit(problem, self.a, self.f) / (np.abs(self.a).max() or 1.0)
        loss = replace(problem.loss, b=problem.loss.b + rho * self.a, ridge=problem.loss.ridge + rho)
        return replace(self.function, smoothed=loss).solve_from(self.weights, self.K, self.a, self.f, tol)


def margin_unit(problem: WeightedKernels, a: Array, f: Array) -> float:
    """The size of the model's values: that of the targets or, with one class, of the threshold."""
    loss = problem.loss
    return problem.gap_unit(float(np.vdot(a, f))) / loss.total if loss.total else float(np.ptp(loss.b)) / 2 or 1.0
