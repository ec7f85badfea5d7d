"""Coordinates for the span of the kernels that are fit for arithmetic.

Kernels are nearly dependent, and their spectra fall below rounding, so neither η nor K_η ⪰ 0 can be used as it stands.

- Pivoted QR gives the span an orthonormal basis E_j, and a point the plain coordinates e: K_η = trace · Σ e_j E_j.
- K_η ⪰ 0 is asked of X = W'K_η W / trace, where W whitens the mean of the K_m / tr K_m on its range.
- A second QR gives the whitened span an orthonormal basis A_j, and a point the coordinates x = R e: X = Σ x_j A_j.
"""

import numpy as np
from scipy.linalg import solve_triangular

from mklopt.base import deadline
from mklopt.base.arrays import Array, Indices
from mklopt.base.spectra import eigenpairs, least_eigenvalue
from mklopt.formulations.kernel.schur import CUTOFF
from mklopt.formulations.signed.orthonormal import orthonormal, pivoted_orthonormal
from mklopt.kernels.stack import KernelStack

# What the earlier kernels leave of a kernel, as a share of its norm. To use that takes weights of the inverse size.
ROUNDING = 1e-14  # less is only the rounding of its entries, so the kernel is a combination of the others
DISTINCT = 1e-9  # less can take weights whose rounding shows in a gap of 1e-6

MOST_OUTSIDE = 1e-4  # of an E_j beyond the range, where X ⪰ 0 would not keep K_η semidefinite
MOST_ACROSS = 0.1  # of an E_j between the range and the rest, which X doesn't see at all


class Basis:
    """For the kernels `live`, on n rows. Their span has the dimension d, and X the order r."""

    def __init__(self, kernels: KernelStack, live: Indices, trace: float) -> None:
        deadline.check((40 + 4 * len(live)) * kernels.n**3)  # with the first certificate
        self.trace, self._count = trace, len(kernels)
        self.E, triangle, order, self._remainders = pivoted_orthonormal(kernels.take(live).matrices(), ROUNDING)
        self.order, self._weights_to_plain = live[order], triangle / trace  # e from η[order]
        self.plain_traces = np.trace(self.E, axis1=1, axis2=2)  # (d,)
        mean = triangle @ (1 / kernels.traces[self.order]) / len(live)  # the e of equal shares of the trace
        self.vectors, self.roots, self.lift = _whitening(np.tensordot(mean, self.E, 1), self.E)  # (n, r), (r,), (r,)
        self.A, self.R = orthonormal(self._images())  # (d, r, r) and (d, d)
        self.traces = self.from_plain(self.plain_traces)  # (d,) tr K_η = trace · traces'x
        self.centre = self.R @ mean  # where X = I

    def _images(self) -> Array:
        """The X of each E_j."""
        W, diagonal = self.vectors / self.roots, np.arange(len(self.roots))
        images = W.T @ self.E @ W
        images[:, diagonal, diagonal] += np.outer(self.plain_traces, self.lift / self.roots**2)
        return images

    def beyond(self, remainder: float) -> Indices:
        """The kernels that the others match this closely."""
        return np.sort(self.order[np.count_nonzero(self._remainders > remainder) :])

    def coordinates(self, weights: Array) -> Array:
        """x from η."""
        return self.R @ (self._weights_to_plain @ weights[self.order])

    def weights(self, x: Array) -> Array:
        """η from x. A kernel that is a combination of the others gets no weight."""
        weights, d = np.zeros(self._count), len(x)
        weights[self.order[:d]] = _solve(self._weights_to_plain[:, :d], self.to_plain(x))
        return weights

    def plain_forms(self, q: Array) -> Array:
        """The linear form q'η / trace, as a form in e."""
        d = len(self.E)
        return _solve(self._weights_to_plain[:, :d], q[self.order[:d]] / self.trace, trans="T")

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
        root = self.vectors @ (root / self.roots[:, None] / np.sqrt(self.trace))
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
        cancelled = size <= 1e-6 * abs(self.traces @ x)  # x was a negative multiple of the centre
        return self.centre if cancelled else moved / size


def _whitening(mean: Array, E: Array) -> tuple[Array, Array, Array]:
    """The eigenvectors of the mean kernel on which K_η ⪰ 0 is asked, the roots of their eigenvalues, and their lifts.

    Those of its range will do, unless the differences of very smooth kernels reach beyond it. Then all count, and an
    eigenvalue below the cutoff is lifted to it, in the mean and in every K_η / trace, so that the set has an interior.
    """
    values, vectors = eigenpairs(mean)
    floor = CUTOFF * values[-1]
    outside = vectors[:, values <= floor]
    beyond, across = (np.linalg.norm(part, axis=(1, 2)).max() for part in (outside.T @ E @ outside, E @ outside))
    if beyond < MOST_OUTSIDE and across < MOST_ACROSS:
        vectors, values = np.ascontiguousarray(vectors[:, values > floor]), values[values > floor]
    lift = np.maximum(floor - values, 0.0)
    return vectors, np.sqrt(values + lift), lift


def _solve(triangle: Array, right: Array, trans: str = "N") -> Array:
    return solve_triangular(triangle, right, trans=trans, check_finite=False)
