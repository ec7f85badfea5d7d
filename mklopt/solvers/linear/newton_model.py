"""The quadratic model of `LinearMKL` in W and the scaling factors, and two ways to minimise it.

Write a row of the next W as r_j u_j + e_j, where u_j is the direction of the present row and e_j is at right angles to it.
The r_j ≥ 0 are the scaling factors, η = r / Σ r. With λ = Σ ‖W_j‖, the regulariser is to second order

    ½ (Σ r_j)² + ½ Σ ‖e_j‖² / η_j,     η_j = ‖W_j‖ / λ

A feature that enters has η_j = 0: it can only grow along X_j'a. The loss is quadratic while its support vectors stay.
"""

from collections.abc import Generator
from functools import cached_property
from typing import Any

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.linalg import forward_solve, ridged_cholesky
from mklopt.solvers.linear.fit import Fit, row_norms
from mklopt.solvers.linear.hessian import LossHessian
from mklopt.solvers.methods.conjugate_gradient import conjugate_gradients
from mklopt.solvers.svm import BoxQP

CHECK_EVERY = 5  # conjugate gradient steps, for rows whose r_j has turned negative
MOST_ELIMINATIONS = 4  # in one step


class NewtonModel:
    """Steps have the shape of W, (s, classes)."""

    def __init__(self, fit: Fit, damping: float) -> None:
        self.fit, self.run, self.total = fit, fit.design.run, fit.sizes.sum()
        used = fit.sizes > 0
        self.u = np.where(used[:, None], fit.W, fit.V) / np.where(used, fit.sizes, fit.correlations + 1e-300)[:, None]
        self.eta = fit.sizes / (self.total or 1.0) * (fit.W.shape[1] > 1)
        self.loss = LossHessian(fit, damping)

    def by_conjugate_gradients(self, accuracy: float, budget: int) -> Generator[None, None, tuple[Array, bool]]:
        """The step, and whether the residual fell by the factor `accuracy` within `budget` products.

        Every few iterations, rows whose r_j has turned negative are held at 0 from then on, and the search restarts.
        """
        step, descent = np.zeros_like(self.u), self.fit.V - self.total * self.u
        is_free = (self.fit.sizes > 0) | (self.fit.correlations > self.total)
        goal = accuracy**2 * _dots(self._preconditioned(descent), descent)[is_free].sum()

        def precondition(residual: Array) -> Array:
            return self._preconditioned(residual) * is_free[:, None]

        residual = descent
        while True:
            for age, (change, size) in enumerate(conjugate_gradients(self._times, precondition, residual)):
                is_accurate, budget = size <= goal, budget - 1
                if budget < 0:
                    return self._held(step + change, self._crosses(step + change)), False
                if is_accurate or (age and age % CHECK_EVERY == 0):
                    if (crossed := is_free & self._crosses(step + change)).any():
                        break
                    if is_accurate:
                        return step + change, True
                yield None
            step = self._held(step + change, crossed)
            is_free &= ~crossed
            residual = descent - self._times(step)

    def _crosses(self, step: Array) -> Any:
        """The rows whose r_j the step makes negative."""
        return self.fit.sizes + _dots(self.u, step) < 0

    def _turning(self, e: Array) -> Any:
        """Rows that have a gradient across them above λ. They can't vanish, even if r_j does."""
        return row_norms(e) > self.fit.sizes

    def _held(self, step: Array, rows: Any) -> Array:
        """The step, changed so that it takes the r_j of those rows to 0."""
        e = step - _dots(self.u, step)[:, None] * self.u
        to_zero = e * (self._turning(e) & (self.eta > 0))[:, None] - self.fit.W
        return np.where(rows[:, None], to_zero, step)

    def _preconditioned(self, residual: Array) -> Array:
        """Solve with each row's own block of the Hessian, which is diagonal plus rank one."""
        across, along = self._row_inverses
        return across * residual + along * _dots(along, residual)[:, None]

    @cached_property
    def _row_inverses(self) -> tuple[Array, Array]:
        shares = 1 / (1 + self.eta[:, None] * self.loss.diagonal)
        radial_curvatures = _dots(self.u**2, self.loss.diagonal * shares)
        return self.eta[:, None] * shares, self.u * shares / np.sqrt(radial_curvatures)[:, None]

    def by_elimination(self, tol: float) -> Generator[None, None, Array]:
        """The exact step. For rows that end at r_j = 0 to vanish, it is solved again with their e_j held at 0."""
        hessians = yield from self.loss.blocks()
        held, untried = np.zeros(len(self.u), bool), self.eta > 0
        for _ in range(MOST_ELIMINATIONS):
            r, e = yield from self._eliminated(hessians, self.eta * ~held, tol)
            vanishing = (r == 0) & (held | (untried & ~self._turning(e)))
            if (vanishing == held).all():
                break
            held, untried = vanishing, untried & ~vanishing
        return np.where((r == 0)[:, None], e - self.fit.W, (r - self.fit.sizes)[:, None] * self.u + e)

    def _eliminated(self, hessians: list[Array], eta: Array, tol: float) -> Generator[None, None, tuple[Array, Array]]:
        """Eliminate e class by class, then the multipliers ν of u_j'e_j = 0. That leaves a small QP in r."""
        self.run.count("factorisations")
        (rows,), s = np.nonzero(eta), len(eta)
        root, e = np.sqrt(eta[rows])[:, None], np.zeros_like(self.u)
        hessian = sum((H * np.outer(u, u) for H, u in zip(hessians, self.u.T, strict=True)), np.zeros((s, s)))
        descent = _dots(self.u, self.fit.V)
        if not len(rows):
            return self._scaling_factors(hessian, descent, tol), e
        blocks, gram = [], np.zeros((s + 1 + len(rows),) * 2)  # columns: the change in r, the constant 1, ν
        for H, u, V in zip(hessians, self.u.T, self.fit.V.T, strict=True):
            L = ridged_cholesky(root * H[np.ix_(rows, rows)] * root.T, 1.0)
            T = forward_solve(L, np.hstack([root * H[rows] * u, -root * V[rows, None], np.diag(u[rows])]))
            blocks.append((L, T))
            gram += T.T @ T
            yield None
        L = ridged_cholesky(gram[s + 1 :, s + 1 :])
        N = forward_solve(L, gram[s + 1 :, : s + 1])
        saved = gram[: s + 1, : s + 1] - N.T @ N
        r = self._scaling_factors(hessian - saved[:s, :s], descent + saved[s, :s], tol)
        z = np.r_[r - self.fit.sizes, 1.0]
        z = np.r_[z, -forward_solve(L, N @ z, transposed=True)]
        e[rows] = -root * np.column_stack([forward_solve(L, T @ z, transposed=True) for L, T in blocks])
        return r, e

    def _scaling_factors(self, hessian: Array, descent: Array, tol: float) -> Array:
        """The QP in r ≥ 0, with -Σ r as one more variable."""
        s = len(descent)
        box = np.array([np.r_[np.zeros(s), -np.inf], np.r_[np.full(s, np.inf), 0.0], np.r_[np.zeros(s), 1.0]])
        qp, start = BoxQP(np.pad(hessian, (0, 1)), box), np.r_[self.fit.sizes, -self.total]
        return qp.solve(start, np.r_[descent, self.total], tol, self.run.deadline)[:s]

    def _times(self, step: Array) -> Array:
        """The Hessian's product with a step in W, which fixes the change in r and e."""
        radial = _dots(self.u, step)
        curvature = 1 / np.where(self.eta > 0, self.eta, np.inf)[:, None]
        turn = curvature * (step - radial[:, None] * self.u)
        return self.loss.times(step) + turn + radial.sum() * self.u


def _dots(A: Array, B: Array) -> Array:
    return np.einsum("jk,jk->j", A, B)
