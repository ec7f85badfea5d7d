"""The state of block-coordinate ascent: W, the rows of Θ that its Lassos give, and how hard to work on each."""

from collections.abc import Generator
from math import inf, sqrt
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from mklopt.base.arrays import Array
from mklopt.formulations.covariance.box import Box
from mklopt.formulations.covariance.certificate import diagonal_precision
from mklopt.formulations.covariance.matrices import entries
from mklopt.formulations.covariance.point import CovariancePoint
from mklopt.solvers.covariance.sweep_loops import Rows, sweep

BUDGET = 1e8  # flops between two heartbeats
LEAST_INNER_TOL = 1e-8  # below this, the Lassos are solved to rounding already


class Sweeps:
    """Sweeps over W, which they change in place. `inner_tol` scales the tolerance of the Lassos."""

    def __init__(self, box: Box, W: Array, precision: csr_array, inner_tol: float = 1.0) -> None:
        self.box, self.W, self.inner_tol = box, W, inner_tol
        self.rows = _diagonal_first(precision)
        self.moves = [inf]  # the squared length of each sweep's move per variable, in the metric of Θ
        self.work = 0.0  # flops of the current sweep

    @classmethod
    def from_start(cls, box: Box, start: CovariancePoint) -> Self:
        """W is taken on trust, since checking that it is definite would cost as much as solving an easy problem."""
        return cls(box, start.fresh_covariance(), start.sparse_precision)

    def restart(self, W: Array) -> None:
        self.W, self.rows, self.moves = W, _diagonal_first(diagonal_precision(self.box)), [inf]
        self.inner_tol = min(self.inner_tol**3, 0.1)

    @property
    def moved(self) -> float:
        return self.moves[-1]

    @property
    def precision(self) -> csr_array:
        """Row j is column j's Lasso, so Θ is symmetric only in the limit."""
        starts, columns, values = self.rows
        return csr_array((values[: starts[-1]], columns[: starts[-1]], starts), shape=self.W.shape)

    def sweep(self, relaxation: float = 1.0) -> Generator[None, None, bool]:
        """One pass over all columns, with heartbeats. False if W turned out not to be positive definite."""
        # The Lassos' errors count as moves too, so their tolerance must fall even if the moves don't.
        ceiling = 0.3 * 0.7 ** (len(self.moves) - 1)
        p, accuracy = len(self.W), self.inner_tol * 0.025 * min(sqrt(self.moved), ceiling)
        room = max(self.rows[0][-1] * 5 // 4, min(p, 32) * p) + p
        new = np.zeros(p + 1, np.intp), np.empty(room, np.intp), np.empty(room)
        column, moved, self.work = 0, 0.0, 0.0
        while True:
            column, length, work = sweep(
                self.W, self.box.S, self.box.radius, self.rows, new, column, accuracy, relaxation, BUDGET
            )
            moved, self.work = moved + length, self.work + work
            if column in (-1, p):
                break
            if new[0][column] + p > len(new[1]):
                new = new[0], np.resize(new[1], 2 * len(new[1])), np.resize(new[2], 2 * len(new[2]))
            if work > BUDGET:
                yield None
        if column == p:
            self.rows = new
            self.moves.append(max(moved / p, 1e-300))
        return column == p


def _diagonal_first(precision: csr_array) -> Rows:
    rows, columns, values = entries(precision)
    order = np.argsort(2 * rows + (rows != columns), kind="stable")
    return precision.indptr.astype(np.intp), columns[order], values[order]
