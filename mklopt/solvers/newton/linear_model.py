"""The quadratic model of `LinearMKL` in W and the scaling factors, and two ways to minimise it.

Write a row of the next W as r_j u_j + e_j, where u_j is the direction of the present row and e_j is at right angles to it.
The r_j ≥ 0 are the scaling factors, η = r / Σ r. With λ = Σ ‖W_j‖, the regulariser is to second order

    ½ (Σ r_j)² + ½ Σ ‖e_j‖² / pliancy_j,     pliancy_j = ‖W_j‖ / λ = η_j

A feature that enters has no pliancy: it can only grow along X_j'a. The loss is quadratic while its support vectors stay.
"""

from collections.abc import Generator
from functools import cached_property

import numpy as np

from mklopt.base.arrays import Array, is_sparse
from mklopt.base.linalg import forward_solve, ridged_cholesky
from mklopt.solvers.linear import Fit
from mklopt.solvers.svm import BoxQP


class NewtonModel:
    """Steps have the shape of W, (s, classes). `damping` adds that share of the diagonal to the loss's Hessian."""

    def __init__(self, fit: Fit, damping: float) -> None:
        self.fit, self.design, self.total = fit, fit.design, fit.sizes.sum()
        used = fit.sizes > 0
        self.u = np.where(used[:, None], fit.W, fit.V) / np.where(used, fit.sizes, fit.pulls)[:, None]
        self.pliancy = fit.sizes / (self.total or 1.0) * (fit.W.shape[1] > 1)
        self.costs = (fit.a != 0) * self.design.costs[:, None]  # (n, classes) the loss's curvature in f
        self.mass = np.maximum(self.costs.sum(axis=0), 1e-300)
        diagonal = self.design.curvatures(self.costs)
        self.ridge = damping * diagonal + 1e-14 * (diagonal.max(axis=1, keepdims=True) + 1)
        self.diagonal = diagonal + self.ridge

    def by_conjugate_gradients(self, accuracy: float, budget: int) -> Generator[None, None, tuple[Array, bool]]:
        """The step, and whether it is accurate. Rows whose r_j turns negative are set to 0, and the search restarts."""
        fit, u = self.fit, self.u
        give = 1 / (1 + self.pliancy[:, None] * self.diagonal)
        across, along = self.pliancy[:, None] * give, u * give / np.sqrt(_dots(u * u, self.diagonal * give))[:, None]
        step, descent = np.zeros_like(u), fit.V - self.total * u
        residual, free, direction, last, goal = descent.copy(), np.ones(len(u), bool), 0 * u, np.inf, None
        for iteration in range(1, budget + 1):
            scaled = across * residual + along * _dots(along, residual)[:, None]  # each row's own block, inverted
            size = np.vdot(scaled, residual)
            goal = accuracy**2 * size if goal is None else goal
            if size <= goal or not iteration % 5:
                if (crossed := free & (fit.sizes + _dots(u, step) < 0)).any():
                    step[crossed], across[crossed], along[crossed], free[crossed] = -fit.W[crossed], 0.0, 0.0, False
                    residual, last = descent - self._times(step), np.inf
                    continue
                if size <= goal:
                    return step, True
            direction, last = scaled + size / last * direction, size
            product = self._times(direction)
            length = size / np.vdot(direction, product)
            step += length * direction
            residual -= length * product
            yield None
        return np.where((fit.sizes + _dots(u, step) < 0)[:, None], -fit.W, step), False

    def by_elimination(self, tol: float) -> Generator[None, None, Array]:
        """The exact step. Rows that end at r_j = 0 lose their pliancy and it is solved again, so that they vanish."""
        pliancy = self.pliancy.copy()
        for _ in range(3):
            r, e = yield from self._eliminated(pliancy, tol)
            if not pliancy[r == 0].any():
                break
            pliancy[r == 0] = 0.0
        return np.where((r == 0)[:, None], e - self.fit.W, (r - self.fit.sizes)[:, None] * self.u + e)

    def _eliminated(self, pliancy: Array, tol: float) -> Generator[None, None, tuple[Array, Array]]:
        """Eliminate e class by class, then the multipliers ν of u_j'e_j = 0. That leaves a small QP in r."""
        (rows,), s = np.nonzero(pliancy), len(pliancy)
        root, e = np.sqrt(pliancy[rows])[:, None], np.zeros_like(self.u)
        hessian = sum(H * np.outer(u, u) for H, u in zip(self._hessians, self.u.T, strict=True))
        descent = _dots(self.u, self.fit.V)
        if not len(rows):
            return self._scaling_factors(hessian, descent, tol), e
        blocks, gram = [], np.zeros((s + 1 + len(rows),) * 2)  # columns: the change in r, the constant 1, ν
        for H, u, V in zip(self._hessians, self.u.T, self.fit.V.T, strict=True):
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
        return qp.solve(start, np.r_[descent, self.total], tol, self.design.run.deadline)[:s]

    @cached_property
    def _hessians(self) -> list[Array]:
        """(s, s) for each class, on its support vectors. Centring them eliminates the bias."""
        X, hessians = self.design.X, []
        X = X.tocsr() if is_sparse(X) else X
        for costs, mass, ridge in zip(self.costs.T, self.mass, self.ridge.T, strict=True):
            rows = np.flatnonzero(costs)
            gram, sums = np.diag(ridge), costs @ X
            for block in np.array_split(rows, 1 + len(rows) * X.shape[1] // 2**21):
                centred = (X[block].toarray() if is_sparse(X) else X[block]) - sums / mass
                centred *= np.sqrt(costs[block, None])
                gram += centred.T @ centred
            hessians.append(gram)
        self.design.run.count("factorisations")
        return hessians

    def _times(self, step: Array) -> Array:
        """The Hessian's product with a step in W, which fixes the change in r and e."""
        change, radial = self.design.times(step), _dots(self.u, step)
        change -= np.einsum("ik,ik->k", change, self.costs) / self.mass
        change *= self.costs
        stiffness = 1 / np.where(self.pliancy > 0, self.pliancy, np.inf)[:, None]
        turn = stiffness * (step - radial[:, None] * self.u)
        return self.design.transposed_times(change) + self.ridge * step + turn + radial.sum() * self.u


def _dots(A: Array, B: Array) -> Array:
    return np.einsum("jk,jk->j", A, B)
