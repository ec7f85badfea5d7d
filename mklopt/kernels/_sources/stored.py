"""Kernels whose matrices lie in memory, or in a memory-mapped file."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mklopt.base.arrays import Array, Indices, frozen
from mklopt.base.jit import compiled
from mklopt.base.tiles import VALUES_PER_CALL, share_out, spans
from mklopt.kernels._sources.source import KernelSource


@dataclass(frozen=True, eq=False)
class Stored(KernelSource):
    """`stack[m, j]` is column j of kernel m, so that a product reads only the columns of the support."""

    stack: Array  # (kernels, training rows, rows)
    function: KernelSource | None = None  # what extends these kernels to new rows, if anything does
    symmetric: bool = True  # whether the rows are the training rows

    def __post_init__(self) -> None:
        object.__setattr__(self, "stack", frozen(np.asarray(self.stack)))

    def against(self, new: Any) -> KernelSource:
        return Stored(new, symmetric=False) if self.function is None else self.function.against(new)

    def diagonals(self, members: Indices) -> tuple[Array, Indices]:
        return np.diagonal(self.stack, axis1=1, axis2=2)[members], np.arange(len(members))

    def cost_of_forms(self, members: Indices, n: int) -> float:
        return 0.3 * len(members) * n * n

    def add_combination(self, members: Indices, weights: Array, rows: Indices, cols: Indices, out: Array) -> None:
        if not self.symmetric:
            out += np.tensordot(weights, self.stack[np.ix_(members, cols, rows)], 1).T
        else:
            self._add_block(members, weights, rows, cols, out, lower=False)

    def add_lower_triangle(self, members: Indices, weights: Array, rows: Indices, out: Array) -> None:
        self._add_block(members, weights, rows, rows, out, lower=bool((rows[1:] > rows[:-1]).all()))

    def products(self, members: Indices, rows: Indices, cols: Indices, coef: Array) -> Array:
        if self.symmetric and len(rows) * coef.shape[1] <= np.count_nonzero(coef):
            return self._by_rows(members, rows, cols, coef, False)
        return self._sweep(_sums_of_columns, members, rows, len(cols), coef.shape[1], cols, coef)

    def forms(self, members: Indices, cols: Indices, coef: Array) -> Array:
        if 2 * np.count_nonzero(coef) < coef.size:  # skipping the zeros of each output saves more than symmetry does
            return super().forms(members, cols, coef)
        return 2 * self._by_rows(members, cols, cols, coef, True).reshape(len(members), -1) @ coef.ravel()

    def _add_block(
        self, members: Indices, weights: Array, rows: Indices, cols: Indices, out: Array, lower: bool
    ) -> None:
        def fill(some: slice) -> None:
            _add_rows(self.stack, members, weights, rows[some], cols, some.start if lower else len(cols), out[some])

        per_row = len(members) * self.stack.shape[2]
        share_out(fill, spans(len(rows), VALUES_PER_CALL // per_row), per_row * len(rows))

    def _by_rows(self, members: Indices, rows: Indices, cols: Indices, coef: Array, triangle: bool) -> Array:
        dense = np.zeros((coef.shape[1], self.stack.shape[1]))
        np.add.at(dense.T, cols, coef)
        return self._sweep(_row_products, members, rows, len(rows), len(dense), dense, triangle)

    def _sweep(
        self, loop: Callable, members: Indices, rows: Indices, lines: int, outputs: int, *arguments: Any
    ) -> Array:
        """Run a loop that reads `lines` rows of each member, a few members at a time."""
        out, per_kernel = np.empty((len(members), len(rows), outputs)), lines * self.stack.shape[2]
        pieces = spans(len(members), VALUES_PER_CALL // per_kernel)
        share_out(
            lambda some: loop(self.stack, members[some], rows, *arguments, out[some]), pieces, per_kernel * len(members)
        )
        return out


@compiled
def _add_rows(
    stack: Array, members: Indices, weights: Array, rows: Indices, cols: Indices, diagonal: int, out: Array
) -> None:
    """Row i stops after `cols[diagonal + i]`, if there is such a column. The columns must then be ascending."""
    total = np.empty(stack.shape[2])
    for i in range(len(rows)):
        target, wanted = out[i], cols[: diagonal + i + 1]
        length = wanted[-1] + 1 if len(wanted) < len(cols) else len(total)
        if 8 * len(wanted) < length:
            for m in range(len(members)):
                row = stack[members[m], rows[i]]
                for j in range(len(wanted)):
                    target[j] += weights[m] * row[np.uint64(wanted[j])]
            continue
        for j in range(length):
            total[j] = 0.0
        for m in range(len(members)):
            weight, row = weights[m], stack[members[m], rows[i]]
            for j in range(length):
                total[j] += weight * row[j]
        for j in range(len(wanted)):
            target[j] += total[np.uint64(wanted[j])]


@compiled
def _sums_of_columns(stack: Array, members: Indices, rows: Indices, cols: Indices, coef: Array, out: Array) -> None:
    outputs, length = coef.shape[1], stack.shape[2]
    totals = np.empty((outputs, length))
    for m in range(len(members)):
        for k in range(outputs):
            for i in range(length):
                totals[k, i] = 0.0
        for j in range(len(cols)):
            column = stack[members[m], cols[j]]
            for k in range(outputs):
                weight, total = coef[j, k], totals[k]
                if weight != 0.0:
                    for i in range(length):
                        total[i] += weight * column[i]
        for i in range(len(rows)):
            for k in range(outputs):
                out[m, i, k] = totals[k, rows[i]]


@compiled
def _row_products(stack: Array, members: Indices, rows: Indices, coef: Array, triangle: bool, out: Array) -> None:
    """With `triangle`, only the entries left of the diagonal count, and half of the diagonal."""
    for m in range(len(members)):
        for i in range(len(rows)):
            matrix, row = members[m], rows[i]
            for k in range(len(coef)):
                total = 0.5 * stack[matrix, row, row] * coef[k, row] if triangle else 0.0
                for j in range(row if triangle else stack.shape[2]):
                    total += stack[matrix, row, j] * coef[k, j]
                out[m, i, k] = total
