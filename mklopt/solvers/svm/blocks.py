"""Decomposition, for kernels that don't fit: solve for the rows that violate optimality most, a block at a time."""

from math import isqrt

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.formulations.kernel.loss import Loss
from mklopt.kernels.stack import KernelStack
from mklopt.solvers.contract import Run
from mklopt.solvers.svm import loops
from mklopt.solvers.svm.box_qp import solve_outputs

FIRST_BLOCK = 512
LARGEST_BLOCK = 4096


def largest_block(kernels: KernelStack) -> int:
    """The most rows whose block of K_η, and its factor, fit the bank's budget."""
    return max(2, isqrt(int(min(kernels.memory / 24, LARGEST_BLOCK**2))))


def violators(loss: Loss, a: Array, f: Array, size: int) -> tuple[Indices, float]:
    """The `size` rows that most want to rise or fall in some output, and the worst violation by a pair."""
    gradient = loss.b - f - loss.ridge * a
    ranks, worst = np.full(len(a), np.inf), []
    for k, box in enumerate(loss.boxes):
        rise, fall = gradient[:, k] + loops.shifts_at(a[:, k].copy(), box, loss.epsilon)
        worst.append((rise.max() - fall.min(), -rise, fall))
    violation = max(pair[0] for pair in worst)
    for own, *keys in worst:
        for key in keys if own > 0 else ():
            first = np.argpartition(key, min(size, len(a) - 1))[:size]
            first = first[np.argsort(key[first])][: np.isfinite(key).sum()]
            # Outputs get rows in proportion to their violation.
            ranks[first] = np.minimum(ranks[first], np.arange(len(first)) * violation / own + (own < violation))
    rows = np.argpartition(ranks, min(size, len(a) - 1))[:size]
    return np.sort(rows[np.isfinite(ranks[rows])]), violation


def block_step(
    kernels: KernelStack, weights: Array, loss: Loss, a: Array, f: Array, rows: Indices, tol: float, run: Run
) -> Array:
    """The change in a that solves the SVM on `rows`, with the others held."""
    change = np.zeros_like(a)
    if not len(rows):
        return change
    solved = solve_outputs(kernels.combine(weights, rows, rows), loss.take(rows), a[rows], f[rows], tol, run.deadline)
    change[rows] = solved - a[rows]
    a[rows] = solved
    return change


class Blocks:
    """Block sizes: small blocks are cheap, but if they keep revisiting the support, it has to be solved for at once."""

    def __init__(self, kernels: KernelStack, size: int | None = None) -> None:
        self.largest = min(size or largest_block(kernels), loops.MOST_VARIABLES)
        self.size, self._changed = min(size or FIRST_BLOCK, self.largest), 0

    def record(self, change: Array, a: Array) -> None:
        self._changed += np.count_nonzero(change.any(axis=1))
        if self._changed > 2 * np.count_nonzero(a.any(axis=1)):
            self.size, self._changed = min(2 * self.size, self.largest), 0


def solve_in_blocks(
    kernels: KernelStack, weights: Array, loss: Loss, a: Array, f: Array, tol: float, run: Run
) -> tuple[Array, Array]:
    """The solution a and f = K_η a, from those of a feasible start."""
    a, f, blocks = a.copy(), f.copy(), Blocks(kernels)
    diagonal = weights @ kernels.diagonals
    while run.time_left > 0:
        rows, violation = violators(loss, a, f, blocks.size)
        if not violation > max(tol, 1e-14 * np.linalg.norm(diagonal[:, None] * a)):
            break
        whole_support = len(rows) > 1.5 * np.count_nonzero(loss.is_free(a).any(axis=1))
        change = block_step(
            kernels, weights, loss, a, f, rows, max(tol / 2, violation / (100 if whole_support else 10)), run
        )
        if not change.any():
            break
        f += kernels.apply(weights, change)
        blocks.record(change, a)
        if np.abs(a).max() * diagonal.max() > 1e11:  # running off along a ray
            break
    return a, f
