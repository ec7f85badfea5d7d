"""The linear system of an interior-point step on a kernel problem."""

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.linalg import cholesky_solve, forward_solve, ridged_cholesky

MANY_KERNELS = 1000  # with fewer, the system in the weights is factored whatever the number of samples


class SaddleSystem:
    """Solves, with one n × n factorisation for each output and a Schur complement in the weights,

        (K + diag D) da + G'dη + dbias = sample_residual        1'da = imbalance
        -G da + diag(E) dη + normal dt = kernel_residual        normal'dη = 0

    D has the shape (n, outputs), G (m, n, outputs), E and `normal` (m,).
    """

    def __init__(self, K: Array, D: Array, G: Array, E: Array, normal: Array) -> None:
        # A constant added to K moves only the bias, and makes K definite along 1.
        self.offset, self.E, self.normal = K.diagonal().mean(), E, normal
        self.factors = [ridged_cholesky(K, column, self.offset) for column in D.T]
        self.ones = np.array([forward_solve(factor, np.ones(len(K))) for factor in self.factors])  # (outputs, n)
        self.lengths = np.square(self.ones).sum(axis=1)
        if not len(E):
            return
        B = np.array([forward_solve(factor, G[:, :, k].T) for k, factor in enumerate(self.factors)])  # (outputs, n, m)
        self.along = (self.ones[:, None] @ B)[:, 0] / self.lengths[:, None]  # (outputs, m)
        self.B = (B - self.ones[:, :, None] * self.along[:, None]).reshape(-1, len(E))
        self.wide = len(E) > max(len(self.B), MANY_KERNELS)
        self.schur = (
            ridged_cholesky((self.B / E) @ self.B.T, 1.0) if self.wide else ridged_cholesky(self.B.T @ self.B, E)
        )
        self.response = self._solve_weights(normal)

    def solve(
        self, sample_residual: Array, imbalance: Array, kernel_residual: Array
    ) -> tuple[Array, Array, Array, float]:
        """da, dbias, dη and dt."""
        whitened = np.array([forward_solve(factor, sample_residual[:, k]) for k, factor in enumerate(self.factors)])
        bias = ((self.ones * whitened).sum(axis=1) - imbalance) / self.lengths
        whitened -= self.ones * bias[:, None]
        deta, dt = np.zeros(0), 0.0
        if len(self.E):
            deta = self._solve_weights(kernel_residual + whitened.ravel() @ self.B + imbalance @ self.along)
            dt = float(self.normal @ deta / (self.normal @ self.response))
            deta -= dt * self.response
            whitened -= (self.B @ deta).reshape(whitened.shape)
            bias -= self.along @ deta
        da = [forward_solve(factor, whitened[k], transposed=True) for k, factor in enumerate(self.factors)]
        return np.array(da).T, bias + self.offset * imbalance, deta, dt

    def _solve_weights(self, right: Array) -> Array:
        """(B'B + diag E)⁻¹ right; by Woodbury's identity if there are more kernels than samples."""
        if not self.wide:
            return cholesky_solve(self.schur, right)
        return (right - cholesky_solve(self.schur, self.B @ (right / self.E)) @ self.B) / self.E
