"""Linear kernels, kept as their factor: K_m = X_m X_m' is never formed unless a block of it is asked for."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from mklopt.base.arrays import EPS, Array, Indices, dense, is_sparse
from mklopt.base.feature_matrix import FeatureMatrix
from mklopt.base.offsets import Offsets, precise_products
from mklopt.base.tiles import share_out, spans
from mklopt.kernels._geometry import function_spaces
from mklopt.kernels._geometry.measures import PRODUCT, MeasuredRows, measure
from mklopt.kernels._sources.source import KernelSource
from mklopt.kernels.functions import Kernel

FEW = 8  # kernels for which a whole product each is cheaper than transposing X


class Factored(KernelSource):
    low_rank = True

    def __init__(self, kernels: Sequence[Kernel], table: FeatureMatrix) -> None:
        from scipy import sparse

        columns = [table.locate(kernel.columns) for kernel in kernels]
        starts = np.cumsum([0, *map(len, columns)])
        shape = len(kernels), table.values.shape[1]
        self.uses = sparse.csr_array((np.ones(starts[-1]), np.concatenate(columns), starts), shape)  # kernel × column
        self.left = self.right = table.values
        self.offsets, self.is_centred = Offsets.of(table.values), False
        if self.offsets is not None:
            self.far_values = np.ascontiguousarray(dense(table.values[:, self.offsets.columns]))

    def centred(self) -> Self:
        if self.offsets is None or self.is_centred:
            return self
        other = copy(self)
        other.left = other.right = self.offsets.removed_from(self.right)
        other.is_centred = True
        return other

    def offset_terms(self, members: Indices, weights: Array, cols: Indices, coef: Array) -> Array:
        if self.offsets is None or not self.is_centred:
            return super().offset_terms(members, weights, cols, coef)
        scales = self._column_weights(members, weights)[self.offsets.columns] * self.offsets.medians
        return scales[:, None] * precise_products(self.far_values[cols], coef)

    def accuracy(self, members: Indices) -> Array:
        return EPS * (4 + np.sqrt(np.diff(self.uses.indptr)[members]))

    def function_spaces(self, members: Indices, rows: Indices) -> Iterator[Array]:
        yield function_spaces.linear(self.right[rows][:, np.unique(self.uses[members].indices)])

    def against(self, new: Any) -> Self:
        other = copy(self)
        other.left = new.values
        return other

    def diagonals(self, members: Indices) -> tuple[Array, Indices]:
        ones = np.ones((self.right.shape[1], 1))
        return self._by_kernel(members, self.right * self.right, ones)[:, :, 0], np.arange(len(members))

    def add_combination(self, members: Indices, weights: Array, rows: Indices, cols: Indices, out: Array) -> None:
        self._add_block(self._column_weights(members, weights), rows, cols, out, lower=False)

    def add_lower_triangle(self, members: Indices, weights: Array, rows: Indices, out: Array) -> None:
        self._add_block(self._column_weights(members, weights), rows, rows, out, lower=True)

    def apply(self, members: Indices, weights: Array, rows: Indices, cols: Indices, coef: Array) -> Array:
        return self.left[rows] @ (self._column_weights(members, weights)[:, None] * self._normals(cols, coef))

    def products(self, members: Indices, rows: Indices, cols: Indices, coef: Array) -> Array:
        return self._by_kernel(members, self.left[rows], self._normals(cols, coef))

    def forms(self, members: Indices, cols: Indices, coef: Array) -> Array:
        return (self.uses @ np.square(self._normals(cols, coef)).sum(axis=1))[members]

    def cost(self, members: Indices, pairs: float) -> float:
        return 1e5 / pairs + min(
            0.02 * np.diff(self.uses.indptr)[members].sum(), 0.1 * self.right.size / self.right.shape[0]
        )

    def cost_of_forms(self, members: Indices, n: int) -> float:
        return 1e5 + self.right.size

    def _normals(self, cols: Indices, coef: Array) -> Array:
        """X'coef. Along a column that is far from 0 it cancels, and so takes more digits."""
        normals = self.right[cols].T @ coef
        if self.offsets is not None and not self.is_centred:
            normals[self.offsets.columns] = precise_products(self.far_values[cols], coef)
        return normals

    def _add_block(self, scales: Array, rows: Indices, cols: Indices, out: Array, lower: bool) -> None:
        left, right, used = self.left[rows], self.right[cols], np.flatnonzero(scales)
        if len(used) < len(scales):
            left, right, scales = left[:, used], right[:, used], scales[used]
        right = right * scales
        first, second = MeasuredRows(left), MeasuredRows(right.tocsr() if is_sparse(right) else right)

        def fill(some: slice) -> None:
            stop = some.stop if lower else len(cols)
            out[some, :stop] += measure(PRODUCT, first, np.arange(some.start, some.stop), second, np.arange(stop))

        share_out(fill, spans(len(rows), 2**20 // len(cols))[::-1], 3 * out.size)

    def _by_kernel(self, members: Indices, X: Any, normals: Array) -> Array:
        """X normals over each kernel's own columns, of shape (members, rows, outputs)."""
        uses = self.uses[members]
        if len(members) <= FEW:
            return np.array([X @ (own[:, None] * normals) for own in uses.toarray()])
        by_column = X.T.tocsr() if is_sparse(X) else np.ascontiguousarray(X.T)
        return np.stack([dense((uses * normal) @ by_column) for normal in normals.T], axis=-1)

    def _column_weights(self, members: Indices, weights: Array) -> Array:
        return self.uses.T @ np.bincount(members, weights, self.uses.shape[0])
