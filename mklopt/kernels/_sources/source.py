"""Where a bank's kernel values come from."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from mklopt.base.arrays import EPS, Array, Indices


class KernelSource(ABC):
    """Some kernels, between a set of rows (the training rows, or new ones) and the training rows as columns.

    `members` picks kernels, and `coef` has the shape (len(cols), outputs).
    """

    low_rank: ClassVar[bool] = False  # whether a product takes time linear in the rows

    @abstractmethod
    def diagonals(self, members: Indices) -> tuple[Array, Indices]:
        """A table of diagonals, and the line of each member in it. Many kernels share one, such as all ones."""

    @abstractmethod
    def add_combination(self, members: Indices, weights: Array, rows: Indices, cols: Indices, out: Array) -> None:
        """out += Σ_m weights_m K_m[rows, cols]"""

    @abstractmethod
    def products(self, members: Indices, rows: Indices, cols: Indices, coef: Array) -> Array:
        """K_m[rows, cols] coef, of shape (members, rows, outputs)."""

    @abstractmethod
    def against(self, new: Any) -> "KernelSource":
        """The same kernels with new rows."""

    def accuracy(self, members: Indices) -> Array:
        """How far each kernel's values may be off, as a share of √(K_ii K_jj)."""
        return np.full(len(members), 4 * EPS)

    def centred(self) -> "KernelSource":
        """The same kernels about another origin of feature space, if they would cancel about this one."""
        return self

    def offset_terms(self, members: Indices, weights: Array, cols: Indices, coef: Array) -> Array:
        """(terms, outputs) Their sum is what centring takes from `apply`, if each column of coef adds up to 0."""
        return np.zeros((0, coef.shape[1]))

    def function_spaces(self, members: Indices, rows: Indices) -> Iterator[Array] | None:
        """What the kernels can fit on those rows (see `function_spaces`), or None if only their values are known."""
        return None

    def cost(self, members: Indices, pairs: float) -> float:
        """About how many nanoseconds a pass over that many pairs of rows spends on each, beyond reading stored values."""
        return 0.0

    def cost_of_forms(self, members: Indices, n: int) -> float:
        """About how many nanoseconds `forms` takes on n rows."""
        return self.cost(members, n * n / 2) * n * n / 2

    def apply(self, members: Indices, weights: Array, rows: Indices, cols: Indices, coef: Array) -> Array:
        """Σ_m weights_m K_m[rows, cols] coef"""
        return np.tensordot(weights, self.products(members, rows, cols, coef), 1)

    def add_lower_triangle(self, members: Indices, weights: Array, rows: Indices, out: Array) -> None:
        """`add_combination` for a symmetric block. What happens above the diagonal doesn't matter."""
        self.add_combination(members, weights, rows, rows, out)

    def add_matrices(self, members: Indices, scales: Array, rows: Indices, cols: Indices, out: Sequence[Array]) -> None:
        """out[m] += scales_m K_m[rows, cols]"""
        for m, matrix in enumerate(out):
            self.add_combination(members[m : m + 1], scales[m : m + 1], rows, cols, matrix)

    def forms(self, members: Indices, cols: Indices, coef: Array) -> Array:
        """coef' K_m[cols, cols] coef, summed over the outputs."""
        return self.products(members, cols, cols, coef).reshape(len(members), -1) @ coef.ravel()


def diagonal_table(varying: Any, diagonals: Any, n: int) -> tuple[Array, Indices]:
    """What `KernelSource.diagonals` returns, from those of the `varying` members. The others share a line of ones."""
    return np.vstack([np.ones(n), *diagonals]), varying * np.cumsum(varying)
