"""Lanckriet's semidefinite form, for kernels K = G X G' with X = Σ x_j A_j.

For a model g = G w, the regulariser is ½ w'X⁻¹w. By Schur's complement it is at most ½ t exactly when

    [ X   w ]
    [ w'  t ]  ⪰ 0,

and that one cone also keeps X semidefinite. G spans the range of the kernels, so the cone has an interior even when they
are of low rank. With several outputs, w has a column for each, and t is a matrix whose trace counts.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.spectra import eigenpairs
from mklopt.formulations.kernel.conic_parts import dual_loss, primal_loss
from mklopt.formulations.kernel.loss import Loss
from mklopt.formulations.problem import ConicModel, Parts

CUTOFF = 1e-10  # of the largest eigenvalue


def span(kernel: Array) -> tuple[Array, Array]:
    """The eigenvectors (n, r) that count as the range of a kernel, and the roots (r,) of their eigenvalues."""
    values, vectors = eigenpairs(kernel)
    kept = values > CUTOFF * values[-1]
    return np.ascontiguousarray(vectors[:, kept]), np.sqrt(values[kept])


@dataclass(frozen=True)
class SchurForm:
    """min over x of M(G X G'), with X ⪰ 0 and traces'x = 1, and unless `signed` also x ≥ 0."""

    G: Array  # (n, r)
    A: Array  # (d, r, r)
    traces: Array  # (d,)
    loss: Loss
    signed: bool
    read: Callable[[Array, Array, Array, Array], Sequence[Parts]]  # from x, a, g, and the multiplier Z of X ⪰ 0

    def model(self, side: str) -> ConicModel:
        return self._primal() if side == "primal" else self._dual()

    def _primal(self) -> ConicModel:
        import cvxpy as cp

        d, r, _ = self.A.shape
        outputs = self.loss.shape[1]
        x, w, t = cp.Variable(d), cp.Variable((r, outputs)), cp.Variable((outputs, outputs), symmetric=True)
        X = cp.reshape(self.A.reshape(d, -1).T @ x, (r, r), order="C")
        cone = cp.bmat([[X, w], [w.T, t]]) >> 0
        loss = primal_loss(self.loss, self.G @ w)
        constraints = [cone, self.traces @ x == 1, *loss.constraints]
        if not self.signed:
            constraints.append(x >= 0)

        def read() -> Sequence[Parts]:
            return self._read(x.value, loss.read_a(), w.value, 2 * cone.dual_value[:r, :r])

        return ConicModel(cp.Problem(cp.Minimize(cp.trace(t) / 2 + loss.term), constraints), read)

    def _dual(self) -> ConicModel:
        """max gains(a) - ½ σ over Y ⪰ G'aa'G with ⟨Y, A_j⟩ = σ traces_j; at most that, unless `signed`."""
        import cvxpy as cp

        d, r, _ = self.A.shape
        a, loss = dual_loss(self.loss)
        Y, sigma = cp.Variable((r, r), symmetric=True), cp.Variable()
        cone = cp.bmat([[Y, self.G.T @ a], [a.T @ self.G, np.eye(self.loss.shape[1])]]) >> 0
        excess = self.A.reshape(d, -1) @ cp.vec(Y, order="C") - sigma * self.traces
        forms = excess == 0 if self.signed else excess <= 0

        def read() -> Sequence[Parts]:
            return self._read(2 * forms.dual_value, a.value, -2 * cone.dual_value[:r, r:], Y.value)

        return ConicModel(cp.Problem(cp.Maximize(loss.term - sigma / 2), [cone, forms, *loss.constraints]), read)

    def _read(self, x: Any, a: Any, w: Any, Y: Any) -> Sequence[Parts]:
        features = self.G.T @ a
        return self.read(x, a, self.G @ w, Y - features @ features.T)


def memory(kernels: int, order: int) -> float:
    """CVXPY holds a few hundred bytes for each entry of each kernel."""
    return 300.0 * (kernels + 5) * order**2
