"""Kernels whose matrices lie in memory, or in a memory-mapped file."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mklopt.base.arrays import Array, Indices, frozen
from mklopt.base.jit import compiled
from mklopt.kernels.source import Source, share_out, spans

CALL = 2**24  # values in one compiled call, which then takes milliseconds


@dataclass(frozen=True, eq=False)
class Stored(Source):
    """`stack[m, j]` is column j of kernel m, so that a product reads only the columns of the support."""

    stack: Array  # (kernels, training rows, rows)
    function: Source | None = None  # what extends these kernels to new rows, if anything does
    symmetric: bool = True  # whether the rows are the training rows

    def __post_init__(self) -> None:
        object.__setattr__(self, "stack", frozen(np.asarray(self.stack)))

    def against(self, new: Any) -> Source:
        return Stored(new, symmetric=False) if self.function is None else self.function.against(new)

    def diagonals(self, members: Indices) -> Array:
        return np.diagonal(self.stack, axis1=1, axis2=2)[members]

    def add_combination(self, members: Indices, weights: Array, rows: Indices, cols: Indices, out: Array) -> None:
        if not self.symmetric:
            out += np.tensordot(weights, self.stack[np.ix_(members, cols, rows)], 1).T
            return

        def fill(some: slice) -> None:
            _add_rows(self.stack, members, weights, rows[some], cols, out[some])

        per_row = len(members) * self.stack.shape[2]
        share_out(fill, spans(len(rows), CALL // per_row), per_row * len(rows) / 8)

    def products(self, members: Indices, rows: Indices, cols: Indices, coef: Array) -> Array:
        out = np.empty((len(members), len(rows), coef.shape[1]))
        per_kernel = len(cols) * self.stack.shape[2]

        def fill(some: slice) -> None:
            _products(self.stack, members[some], rows, cols, coef, out[some])

        share_out(fill, spans(len(members), CALL // per_kernel), per_kernel * len(members) / 8)
        return out


@compiled
def _add_rows(stack: Array, members: Indices, weights: Array, rows: Indices, cols: Indices, out: Array) -> None:
    total = np.empty(stack.shape[2])
    for i in range(len(rows)):
        target = out[i]
        if 8 * len(cols) < len(total):
            for m in range(len(members)):
                row = stack[members[m], rows[i]]
                for j in range(len(cols)):
                    target[j] += weights[m] * row[cols[j]]
            continue
        for j in range(len(total)):
            total[j] = 0.0
        for m in range(len(members)):
            weight, row = weights[m], stack[members[m], rows[i]]
            for j in range(len(total)):
                total[j] += weight * row[j]
        for j in range(len(cols)):
            target[j] += total[cols[j]]


@compiled
def _products(stack: Array, members: Indices, rows: Indices, cols: Indices, coef: Array, out: Array) -> None:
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
