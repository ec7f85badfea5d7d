"""The Hessian of -log det at A⁻¹, which is D ↦ ADA, on a chosen set of entries of D; and Newton systems in it."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack

from mklopt.base.arrays import Array, Indices
from mklopt.base.jit import compiled
from mklopt.base.linalg import cholesky_solve, forward_solve, ridged_cholesky
from mklopt.solvers.contract import Run
from mklopt.solvers.methods.conjugate_gradient import conjugate_gradients

MOST_DIRECT = 2600  # entries, as 72 variables have: their system is factored in a fraction of a second
MOST_QR_FLOPS = 1e11
STRIP = 64  # columns
MOST_CG_STEPS = 500
QR_BLOCK = 32
SOUND_PIVOT = 1e-11  # as a share of its diagonal entry
SPARSE = 0.3  # below this share of non-zeros, products skip the zeros and above it they use BLAS


@dataclass(frozen=True, eq=False)
class Entries:
    """m places on or above the diagonal of a symmetric p × p matrix. A vector, (m,), stands for such a matrix."""

    rows: Indices
    columns: Indices
    p: int

    @classmethod
    def where(cls, mask: np.ndarray) -> Self:
        return cls.at(np.flatnonzero(np.triu(mask)), len(mask))

    @classmethod
    def at(cls, places: Indices, p: int) -> Self:
        """From their places in the flattened matrix."""
        rows, columns = np.divmod(places, p)
        return cls(rows, columns, p)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return type(self)(self.rows[chosen], self.columns[chosen], self.p)

    @cached_property
    def copies(self) -> Array:
        """How often each entry stands in the matrix."""
        return np.where(self.rows == self.columns, 1.0, 2.0)

    @cached_property
    def _flat(self) -> tuple[Indices, Indices]:
        return self.rows * self.p + self.columns, self.columns * self.p + self.rows

    def dot(self, x: Array, y: Array) -> float:
        """tr(XY)."""
        return float((self.copies * x) @ y)

    def of(self, matrix: Array) -> Array:
        return matrix.take(self._flat[0])

    def matrix(self, values: Array) -> Array:
        flat = np.zeros(self.p * self.p)
        flat[self._flat[0]] = flat[self._flat[1]] = values
        return flat.reshape(self.p, self.p)

    def sandwich(self, A: Array, values: Array) -> Array:
        """These entries of ADA."""
        if 2 * len(self) > SPARSE * self.p**2:
            return self.of(A @ self.matrix(values) @ A)
        return _sparse_sandwich(A, self.rows, self.columns, values * self.copies / 2)

    def curvatures(self, A: Array) -> Array:
        """The diagonal of that map."""
        return (A.diagonal()[self.rows] * A.diagonal()[self.columns] + self.of(A) ** 2) * self.copies / 2

    def hessian(self, A: Array) -> Array:
        """H, (m, m), with x'Hx = tr(AXAX)."""
        return _hessian(A, self.rows, self.columns, self.copies)

    def hessian_root(self, F: Array) -> Iterator[Array]:
        """Blocks of the rows of an R with R'R = H, for A = FF'. Block k maps x to row k of F'XF, from the diagonal on."""
        left, right = F[self.rows] * self.copies[:, None] / np.sqrt(2), F[self.columns]
        for k in range(self.p):
            block = left[:, [k]] * right[:, k:] + left[:, k:] * right[:, [k]]
            block[:, 0] /= np.sqrt(2)
            yield block.T


def inverse_root(B: Array) -> Array:
    """F with FF' = B⁻¹."""
    return forward_solve(ridged_cholesky(B), np.eye(len(B)), transposed=True)


class NewtonSystem:
    """(ADA)_ij + shift_ij D_ij = R_ij on the entries, solved by a Cholesky factor, in O(m³), or by conjugate gradients.

    On all entries and with no shift, the inverse map is R ↦ BRB with B = A⁻¹. That is the preconditioner where the
    shift is small, and the diagonal where it is large.
    """

    def __init__(
        self, A: Array, B: Array, entries: Entries, direct: bool, run: Run, shift: Array | float = 0.0
    ) -> None:
        self.A, self.B, self.entries, self.run, self.shift = A, B, entries, run, shift
        self.direct = direct
        self.factor: Array | None = None

    def _factorise(self) -> Generator[None, None, Array]:
        """The Hessian has the squared condition number of A. Where that loses a pivot, QR of its root gives the factor."""
        entries, shifts = self.entries, self.entries.copies * self.shift
        factor = ridged_cholesky(H := entries.hessian(self.A), shifts)
        self.run.count("factorisations")
        is_sound = (factor.diagonal() ** 2 > SOUND_PIVOT * (H.diagonal() + shifts)).all()
        if is_sound or (entries.p * len(entries)) ** 2 > MOST_QR_FLOPS:
            return factor
        R = np.diag(np.sqrt(shifts)).T
        for block in entries.hessian_root(inverse_root(self.B)):
            R = lapack.dtpqrt(0, min(len(R), QR_BLOCK), R, block, overwrite_a=True, overwrite_b=True)[0]
            yield None
        return R.T

    def solve(self, right: Array, tol: float) -> Generator[None, None, Array]:
        """D. Conjugate gradients reduce the residual by the factor `tol`, in the preconditioner's norm."""
        entries = self.entries
        if self.direct:
            if self.factor is None:
                self.factor = yield from self._factorise()
            return cholesky_solve(self.factor, entries.copies * right)
        iterates = conjugate_gradients(self._times, self._preconditioned, right, entries.dot)
        D, first_size = next(iterates)
        size, steps = first_size, 0
        while size > tol**2 * first_size and steps < MOST_CG_STEPS:
            D, size = next(iterates)
            steps += 1
            self.run.count("cg_steps")
            yield None
        return D

    def _times(self, D: Array) -> Array:
        return self.entries.sandwich(self.A, D) + self.shift * D

    def _preconditioned(self, residual: Array) -> Array:
        share, diagonal = self._blend
        return share * self.entries.sandwich(self.B, share * residual) + (1 - share) * residual / diagonal

    @cached_property
    def _blend(self) -> tuple[Array, Array]:
        """Each entry's share in the inverse map, and the diagonal of the system."""
        return 1 / (1 + self.shift * self.entries.curvatures(self.B)), self.entries.curvatures(self.A) + self.shift


def with_entries(
    A: Array, B: Array, entries: Entries, values: Array | float, direct: bool, run: Run
) -> Generator[None, None, Array]:
    """The matrix with those values that is nearest to A = B⁻¹ in the metric of log det: A - ADA, for a D on them.

    If A is nearly singular, merely setting them would leave it indefinite. The shift keeps D clear of A's rounding.
    """
    F, shift = inverse_root(B), A.max() / B.max()
    system = NewtonSystem(A, B, entries, direct, run, shift)
    for _ in range(2 if len(entries) else 0):  # the second pass removes the error of the first
        D = entries.matrix((yield from system.solve(entries.of(A) - values, tol=1e-3)))
        A = A - F @ (F.T @ D @ F) @ F.T
    A = (A + A.T) / 2
    return A + entries.matrix(values - entries.of(A))


@compiled
def _sparse_sandwich(A: Array, rows: Indices, columns: Indices, half: Array) -> Array:
    """With D = `half` + its transpose. It takes a strip of A's columns at a time, so that all else stays in the cache."""
    p, products = len(A), np.zeros(len(rows))
    left, right = np.empty((p, STRIP)), np.empty((p, STRIP))
    full = np.zeros((p, p))  # AD, whose row i times row j of A is the answer
    for first in range(0, p, STRIP):
        width = min(STRIP, p - first)
        _load(right, A, first, width)
        _load(left, A, first, 0)
        for a in range(len(rows)):
            i, j, value = np.uintp(rows[a]), np.uintp(columns[a]), half[a]
            for k in range(STRIP):
                left[i, k] += value * right[j, k]
            for k in range(STRIP):
                left[j, k] += value * right[i, k]
        for k in range(width):
            for row in range(p):
                full[first + k, row] = left[row, k]
    for first in range(0, p, STRIP):
        _load(left, full, first, min(STRIP, p - first))
        _load(right, A, first, min(STRIP, p - first))
        for a in range(len(rows)):
            i, j, total = np.uintp(rows[a]), np.uintp(columns[a]), 0.0
            for k in range(STRIP):
                total += left[i, k] * right[j, k]
            products[a] += total
    return products


@compiled
def _load(strip: Array, matrix: Array, first: int, width: int) -> None:
    for i in range(len(strip)):
        source, target = matrix[i, first : first + width], strip[i]
        for k in range(width):
            target[k] = source[k]
        for k in range(width, STRIP):
            target[k] = 0.0


@compiled
def _hessian(A: Array, rows: Indices, columns: Indices, copies: Array) -> Array:
    H = np.empty((len(rows), len(rows)))
    for a in range(len(rows)):
        upper, lower, weight = A[rows[a]], A[columns[a]], copies[a] / 2
        for b in range(len(rows)):
            k, m = np.uintp(rows[b]), np.uintp(columns[b])
            H[a, b] = weight * copies[b] * (upper[k] * lower[m] + upper[m] * lower[k])
    return H
