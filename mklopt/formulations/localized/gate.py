"""The softmax gate η(x), and the kernel K_η(x, z) = Σ_m η_m(x) K_m(x, z) η_m(z) that it makes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from mklopt.base.arrays import Array, Indices, dense
from mklopt.base.moments import CONSTANT, column_variances
from mklopt.base.tiles import spans
from mklopt.kernels._sources.source import KernelSource
from mklopt.kernels._sources.sourcing import Part
from mklopt.kernels.stack import KernelStack

COLUMNS = 7  # coefficient vectors in one pass; with more, the unused products cost more than sharing a distance saves
STRIP = 256  # rows of a symmetric block that are computed up to the same column
TILE = 2**18  # values in a block of all the kernels


@dataclass(frozen=True, eq=False)
class Gate:
    """η(x) = softmax(V'u), where u is x, centred and scaled, followed by a 1. V has the shape (features + 1, m).

    Each column is divided by its range, so units don't matter, and then all by one number, so that the mean of ‖x‖² is 1.
    """

    centre: Array  # (features,)
    scale: Array  # (features,)

    @classmethod
    def learn(cls, X: Any) -> Self:
        centre, ranges = X.mean(axis=0), dense(X.max(axis=0) - X.min(axis=0)).ravel()
        varies = ranges > CONSTANT * np.abs(centre)
        scale = np.divide(1, ranges, where=varies, out=np.zeros(len(ranges)))
        return cls(centre, scale / (np.sqrt(column_variances(X) @ scale**2) or 1.0))

    def __call__(self, V: Array, X: Any) -> Array:
        """(rows, m)"""
        slopes = self.scale[:, None] * V[:-1]
        return softmax(X @ slopes + (V[-1] - self.centre @ slopes), axis=1)

    def pull_back(self, X: Any, gates: Array, gradient: Array) -> Array:
        """A gradient in V, from the gradient in the gates of the rows X."""
        logits = gates * (gradient - (gates * gradient).sum(axis=1, keepdims=True))
        total = logits.sum(axis=0)
        return np.vstack([self.scale[:, None] * (X.T @ logits - np.outer(self.centre, total)), total])


@dataclass(frozen=True, eq=False)
class Gated(KernelSource):
    """K_η as a source of one kernel, so that the SVM and its certificate take it like any other."""

    kernels: KernelStack
    left: Array  # (rows, m) the gates of the rows
    right: Array  # (n, m) and of the training rows

    def stack(self) -> KernelStack:
        only, rows, cols = np.zeros(1, np.intp), np.arange(len(self.left)), np.arange(len(self.right))
        rows = cols if self.left is self.right else rows
        return KernelStack([Part(self, only, only)], np.ones(1), rows, cols, self.kernels.memory)

    def experts(self, coef: Array, rows: Indices | None = None) -> Array:
        """K_m (η_m ∘ coef) of shape (m, rows, outputs): what each kernel would say, before the row's own gate."""
        (n, m), outputs = self.right.shape, coef.shape[1]
        found = []
        for some in spans(m, COLUMNS // outputs):
            kernels, gated = self.kernels.take(np.arange(m)[some]), self.right[:, some, None] * coef[:, None]
            # Each kernel meets the coefficients of all; the diagonal holds its own.
            products = kernels.products(gated.reshape(n, -1), rows).reshape(len(kernels), -1, len(kernels), outputs)
            found.append(np.einsum("mimk->mik", products))
        return np.concatenate(found)

    def products(self, members: Indices, rows: Indices, cols: Indices, coef: Array) -> Array:
        spread = np.zeros((len(self.right), coef.shape[1]))
        spread[cols] = coef
        return np.einsum("im,mik->ik", self.left[rows], self.experts(spread, rows))[None]

    def add_combination(self, members: Indices, weights: Array, rows: Indices, cols: Indices, out: Array) -> None:
        """All the kernels of a strip at once, so that those of one distance share it."""
        right = weights[0] * self.right[cols].T  # (m, cols)
        for some in spans(len(rows), TILE // right.size):
            blocks = self.kernels.matrices(rows[some], cols)
            blocks *= right[:, None]
            out[some] += (self.left[rows[some], None] @ blocks.transpose(1, 0, 2))[:, 0]

    def add_lower_triangle(self, members: Indices, weights: Array, rows: Indices, out: Array) -> None:
        for some in spans(len(rows), STRIP):
            self.add_combination(members, weights, rows[some], rows[: some.stop], out[some, : some.stop])

    def cost_of_forms(self, members: Indices, n: int) -> float:
        """Its products use no symmetry, and each kernel meets the coefficients of several."""
        return 3 * self.kernels.cost_of_forms()

    def diagonals(self, members: Indices) -> tuple[Array, Indices]:
        return (self.kernels.diagonals * self.right.T**2).sum(axis=0, keepdims=True), members

    def against(self, new: tuple[KernelStack, Array]) -> "Gated":
        """`new` holds the kernels of the new rows, and their gates."""
        return Gated(*new, self.right)
