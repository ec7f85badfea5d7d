"""The set H = {η : K_η ⪰ 0, tr K_η = trace}, in coordinates that are fit for arithmetic.

Kernels are nearly dependent, and their spectra fall below rounding, so neither η nor K_η ⪰ 0 can be used as it stands.

- K_η ⪰ 0 is asked of X = W'K_η W / trace, where W whitens the mean K_m / tr K_m on its range (`schur.span`).
- The span of the kernels has two orthonormal bases, both from QR: E_j for the kernels themselves, and A_j for their
  whitened images. A point has the coordinates x, with X = Σ x_j A_j and K_η = trace · Σ e_j E_j for x = R e.
"""

import numpy as np
from scipy.linalg import qr, solve_triangular

from mklopt.base.arrays import EPS, Array
from mklopt.base.spectra import least_eigenvalue
from mklopt.formulations.kernel.schur import span
from mklopt.kernels.bank import is_null
from mklopt.kernels.stack import KernelStack

# A kernel is left out if the others match it this closely. To use what is left of it would take weights of the inverse
# size, whose rounding alone would move K_η by more than a certificate can bear.
DEPENDENT = 1e-9
# So is one whose remainder has this share of its norm outside the range, where X ⪰ 0 can't keep K_η semidefinite.
OUTSIDE = 1e-4


class SignedWeights:
    """The weight set of `LanckrietSDP`, on n rows, with d independent kernels whose range has the dimension r."""

    def __init__(self, kernels: KernelStack, trace: float) -> None:
        live = np.flatnonzero(~is_null(kernels.traces))
        if not len(live):
            raise ValueError("every kernel is zero, so no weights can meet the constraint on the trace")
        self.trace, self.count = trace, len(kernels)
        matrices = kernels.take(live, scales=1 / kernels.traces[live]).matrices()
        sizes = np.linalg.norm(matrices.reshape(len(live), -1), axis=1)
        plain, triangle, order = qr(_packed(matrices).T / sizes, overwrite_a=True, mode="economic", pivoting=True)
        E = _unpacked(plain[:, : (np.abs(triangle.diagonal()) > DEPENDENT).sum()].T, kernels.n)
        while True:
            self.vectors, self.roots = span(matrices[order[: len(E)]].mean(axis=0))  # (n, r) and (r,)
            if (d := _within_range(E, self.vectors)) == len(E):
                break
            E = E[:d]
        self._whitening = self.vectors / self.roots  # W
        white, self.R = qr(_packed(self._whitening.T @ E @ self._whitening).T, overwrite_a=True, mode="economic")
        self.E, self.A = E, _unpacked(white.T, len(self.roots))  # (d, n, n) and (d, r, r)
        self.kept, self.dropped, self._order = live[order[:d]], np.sort(live[order[d:]]), live[order]
        self._to_plain = triangle[:d] * (sizes * kernels.traces[live] / trace)[order]  # e from η[order]
        self.traces = self.from_plain(np.trace(E, axis1=1, axis2=2))  # (d,) tr K_η = trace · traces'x
        self.centre = self.R @ (triangle[:d, :d] @ sizes[order[:d]]) / d  # equal shares of the trace, at which X = I

    def coordinates(self, weights: Array) -> Array:
        """x from η. A kernel that was left out counts as the combination that matches it."""
        return self.R @ (self._to_plain @ weights[self._order])

    def weights(self, x: Array) -> Array:
        weights = np.zeros(self.count)
        weights[self.kept] = _solve(self._to_plain[:, : len(x)], self.to_plain(x))
        return weights

    def to_plain(self, x: Array) -> Array:
        """e from x."""
        return _solve(self.R, x)

    def from_plain(self, forms: Array) -> Array:
        """Linear forms in e, along the first axis, as forms in x."""
        return _solve(self.R, forms, trans="T")

    def matrix(self, x: Array) -> Array:
        """X, (r, r)"""
        return np.tensordot(x, self.A, 1)

    def adjoint(self, Z: Array) -> Array:
        """⟨A_j, Z⟩, (d,)"""
        return self.A.reshape(len(self.A), -1) @ Z.ravel()

    def unwhitened(self, root: Array) -> Array:
        """The multiplier of K_η ⪰ 0, (n, n), from an (r, rank) root of that of X ⪰ 0."""
        root = self._whitening @ (root / np.sqrt(self.trace))
        return root @ root.T

    def whitened(self, Z: Array) -> Array:
        """The multiplier of X ⪰ 0, (r, r), from that of K_η ⪰ 0."""
        features = self.vectors * self.roots
        return features.T @ (self.trace * Z) @ features

    def inside(self, x: Array, least: float | None = None) -> Array:
        """x, moved along the centre until X ⪰ 0 and scaled to the trace. `least` is λ_min(X), if it is known."""
        least = least_eigenvalue(self.matrix(x)) if least is None else least
        moved = x + max(-least, 0.0) * self.centre
        size = self.traces @ moved
        return moved / size if size > 1e-6 * abs(self.traces @ x) else self.centre

    def repair(self, weights: Array) -> Array:
        x = self.coordinates(weights)
        return self.weights(self.inside(x / np.abs(x).max()) if x.any() else self.centre)

    def support(self, q: Array) -> float:
        """An upper bound on σ(q): that of the multiplier 0."""
        forms = _solve(self._to_plain[:, : len(self.E)], q[self.kept] / self.trace, trans="T")
        return self.trace * self.repair_multiplier(forms, np.zeros(self.E.shape[1:]))[0]

    def repair_multiplier(self, forms: Array, Z: Array) -> tuple[float, Array]:
        """A t and a Z ⪰ 0 near the given one, with forms_j + ⟨Z, E_j⟩ = t · tr E_j, so that σ(q) ≤ t · trace.

        Z is corrected within the span of the kernels. Then it gains εI, which only raises t by ε.
        """
        if len(self.roots) < len(Z):
            Z = self.vectors @ (self.vectors.T @ Z @ self.vectors) @ self.vectors.T
        Z, flat, traces = (Z + Z.T) / 2, self.E.reshape(len(self.E), -1), np.trace(self.E, axis1=1, axis2=2)
        reached = forms + flat @ Z.ravel()
        t = reached @ traces / (traces @ traces)
        Z += np.tensordot(t * traces - reached, self.E, 1)
        epsilon = max(EPS * np.linalg.norm(Z) - least_eigenvalue(Z), 0.0)
        Z[np.diag_indices_from(Z)] += epsilon
        return float(t + epsilon), Z


def _within_range(E: Array, vectors: Array) -> int:
    """How many of the E_j, from the first, have next to nothing outside the span of the vectors."""
    n, r = vectors.shape
    if r == n:
        return len(E)
    left = E - vectors @ (vectors.T @ E)
    outside = np.linalg.norm(left - (left @ vectors) @ vectors.T, axis=(1, 2))
    return max(int(np.cumprod(outside < OUTSIDE).sum()), 1)


def _solve(triangle: Array, right: Array, trans: str = "N") -> Array:
    return solve_triangular(triangle, right, trans=trans, check_finite=False)


def _packed(matrices: Array) -> Array:
    """The upper triangles as rows, scaled so that inner products stay the same."""
    i, j = np.triu_indices(matrices.shape[1])
    return matrices.reshape(len(matrices), -1).take(i * matrices.shape[1] + j, axis=1) * np.where(i == j, 1, np.sqrt(2))


def _unpacked(rows: Array, order: int) -> Array:
    (i, j), places = np.triu_indices(order), np.empty((order, order), np.intp)
    places[i, j] = places[j, i] = np.arange(len(i))
    return np.ascontiguousarray(rows / np.where(i == j, 1, np.sqrt(2))).take(places, axis=1)
