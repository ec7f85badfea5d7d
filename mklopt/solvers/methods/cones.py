"""What primal-dual interior-point methods need of their cones: non-negative vectors, and semidefinite matrices."""

import numpy as np
from scipy.linalg import blas, lapack

from mklopt.base.arrays import Array
from mklopt.base.linalg import cholesky
from mklopt.base.spectra import least_eigenvalue


class MatrixPair:
    """A slack X ≻ 0 and its multiplier Z ≻ 0, (r, r), on their way along XZ = μI.

    That equation is linearised as by Helmberg, Kojima and Monteiro: for the right side XZ = R, a change dX brings

        dZ = the symmetric part of X⁻¹ (R - dX Z) - Z.
    """

    def __init__(self, X: Array, Z: Array) -> None:
        X_factor, Z_factor = cholesky(X), cholesky(Z)
        if X_factor is None or Z_factor is None:
            raise np.linalg.LinAlgError("rounding has taken an iterate out of the semidefinite cone")
        self.X, self.Z, self._X_factor, self.Z_factor = X, Z, X_factor, Z_factor
        lower = lapack.dpotri(X_factor, lower=True)[0]
        self.X_inverse = lower + np.tril(lower, -1).T

    def schur_complement(self, matrices: Array) -> Array:
        """⟨A_j, X⁻¹ A_k Z⟩ for a stack of symmetric A_j, as a Gram matrix so that it stays semidefinite."""
        inverse, scaled = lapack.dtrtri(self._X_factor, lower=True)[0], matrices.copy()
        for matrix in scaled:
            blas.dtrmm(1.0, inverse, matrix.T, lower=True, overwrite_b=True)
            blas.dtrmm(1.0, self.Z_factor, matrix.T, side=1, lower=True, overwrite_b=True)
        flat = scaled.reshape(len(scaled), -1)
        return flat @ flat.T

    def target(self, mu: float, dX: Array | None = None, dZ: Array | None = None) -> Array:
        """X⁻¹R for R = μI, less the product dX dZ of a predictor's changes if they are given."""
        centre = mu * self.X_inverse
        return centre if dX is None or dZ is None else centre - self._symmetric_product(dX, dZ)

    def multiplier_change(self, dX: Array, target: Array | float) -> Array:
        return target - self.Z - self._symmetric_product(dX, self.Z)

    def largest_steps(self, dX: Array, dZ: Array) -> tuple[float, float]:
        """The longest steps that keep X and Z semidefinite."""
        return _largest_matrix_step(self._X_factor, dX), _largest_matrix_step(self.Z_factor, dZ)

    def _symmetric_product(self, left: Array, right: Array) -> Array:
        product = self.X_inverse @ (left @ right)
        return (product + product.T) / 2


def _largest_matrix_step(factor: Array, change: Array) -> float:
    least = least_eigenvalue(lapack.dsygst(change.T, factor, lower=True)[0])
    return -1 / least if least < 0 else np.inf


def largest_step(values: Array, change: Array) -> float:
    """The longest step that keeps positive values non-negative."""
    least = (change / values).min(initial=0.0)
    return -1 / least if least < 0 else np.inf
