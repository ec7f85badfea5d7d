"""Decomposition, for kernels that don't fit: solve for the rows that violate optimality most, a block at a time."""

from math import isqrt

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.base.jit import clock
from mklopt.formulations.kernel.loss import Loss
from mklopt.kernels.stack import KernelStack
from mklopt.solvers.contract import Run
from mklopt.solvers.svm import loops
from mklopt.solvers.svm.box_qp import solve_outputs

FIRST_BLOCK = 504  # not 512: the rows of a block whose size is a power of two evict each other from the cache
LARGEST_BLOCK = 6000
TIMED_ROWS = 64  # an update for fewer rows is mostly overhead, and says little of a larger one


def largest_block(kernels: KernelStack) -> int:
    """The most rows whose block of K_η, and its factor, fit the bank's budget."""
    return max(2, isqrt(int(min(kernels.memory / 16, LARGEST_BLOCK**2))))


def violators(loss: Loss, a: Array, f: Array, size: int, skip: Indices | None = None) -> tuple[Indices, float]:
    """The `size` rows that most want to rise or fall in some output, and the worst violation by a pair."""
    gradient = loss.b - f - loss.ridge * a
    queues = [_queues(gradient[:, k], a[:, k].copy(), box, loss.epsilon, skip) for k, box in enumerate(loss.boxes)]
    violations = [-rising.min() - falling.min() for rising, falling in queues]
    worst, ranks = max(violations), np.full(len(a), np.inf)
    for violation, both in zip(violations, queues, strict=True):
        if violation <= 0 and skip is None:
            continue
        # Outputs get rows in proportion to their violation, and the worst goes first.
        spacing, delay = worst / violation if violation > 0 else 1.0, violation < worst
        for keys in both:
            first = _least(keys, size)
            first = first[np.argsort(keys[first])]
            ranks[first] = np.minimum(ranks[first], spacing * np.arange(len(first)) + delay)
    return np.sort(_least(ranks, size)), worst


def _queues(gradient: Array, a: Array, box: Array, epsilon: float, skip: Indices | None) -> tuple[Array, Array]:
    """For one output, each row's key in the queue to rise and in that to fall. The least goes first, and inf never."""
    rise, fall = gradient + loops.shifts_at(a, box, epsilon)
    low, high = sorted((rise.max(), fall.min()))
    rise[rise < low], fall[fall > high] = -np.inf, np.inf  # in no violating pair, so they only make a block dearer
    if skip is not None:
        rise[skip], fall[skip] = -np.inf, np.inf
    return -rise, fall


def _least(keys: Array, count: int) -> Indices:
    """The places of up to `count` least finite keys, in any order."""
    places = np.argpartition(keys, min(count, len(keys) - 1))[:count]
    return places[np.isfinite(keys[places])]


class Decomposition:
    """Steps on blocks of rows. Small blocks are cheap, but if they keep revisiting the support, they have to grow."""

    def __init__(self, kernels: KernelStack, loss: Loss, run: Run, size: int | None = None) -> None:
        self.kernels, self.loss, self.run = kernels, loss, run
        self.largest = min(size or largest_block(kernels), kernels.n, loops.MOST_VARIABLES)
        self.size, self._visited = min(size or FIRST_BLOCK, self.largest), 0
        self._seconds_for_all_pairs = 2.5e-9 * kernels.cost_of_forms()
        self._space = np.empty(self.largest**2)  # reused, since fresh memory costs as much as the kernel values

    def step(self, weights: Array, a: Array, f: Array, rows: Indices, tol: float) -> Array:
        """Solve the SVM on `rows` with the others held, in place, and return the change in a."""
        change = np.zeros_like(a)
        if len(rows):
            K = self.kernels.combine(weights, rows, rows, out=self._space[: len(rows) ** 2].reshape(len(rows), -1))
            solved = solve_outputs(K, self.loss.take(rows), a[rows], f[rows], tol, self.run.deadline)
            change[rows], a[rows] = solved - a[rows], solved
        support = int(a.any(axis=1).sum())
        self._grow(int(change.any(axis=1).sum()), len(rows), support)
        # A certificate pairs every row with the support, and the support with itself.
        self.run.set_aside(self._seconds_for_all_pairs * support * (len(a) + support / 2) / len(a) ** 2)
        return change

    def _grow(self, changed: int, offered: int, support: int) -> None:
        """Double the size once the support has been gone through. A block that is mostly idle counts as a third."""
        self._visited += changed if 2 * changed > offered else offered // 3
        if self._visited > support:
            self.size, self._visited = min(2 * self.size, self.largest), 0


def solve_in_blocks(
    kernels: KernelStack, weights: Array, loss: Loss, a: Array, f: Array, tol: float, run: Run
) -> tuple[Array, Array]:
    """The solution a and f = K_η a, from those of a feasible start.

    Where most rows lie idle beyond the margin, it solves among the others, and updates the idle ones only in between.
    """
    a, f = a.copy(), f.copy()
    while run.time_left > 0:
        free = np.flatnonzero(loss.is_free(a).any(axis=1))
        rows, violation = violators(loss, a, f, 2 * len(free) + FIRST_BLOCK)
        rows = np.union1d(rows, free)
        if not violation > tol:
            break
        if not len(free) or 3 * len(free) > len(a) - FIRST_BLOCK:
            return _solve_all_rows(kernels, weights, loss, a, f, tol, run)
        change, idle = np.zeros_like(a), np.setdiff1d(np.arange(len(a)), rows, assume_unique=True)
        part, goal = (kernels.take(rows=rows), weights, loss.take(rows)), max(tol / 2, violation / 30)
        solved, f[rows] = _solve_all_rows(*part, a[rows], f[rows], goal, run)
        change[rows], a[rows] = solved - a[rows], solved
        f[idle] += kernels.apply(weights, change, idle)
        if not change.any() or _runs_off(a, kernels.diagonal(weights)):
            break
    return a, f


def outliers_first(kernels: KernelStack, weights: Array, loss: Loss) -> Array:
    """A start for one class, with few free rows: all of 1'a is on those least like a sample of the others."""
    sample = np.zeros(loss.shape)
    sample[:: kernels.n // 128 + 1] = 1.0
    order = np.argsort(kernels.apply(weights, sample)[:, 0])
    a, caps = np.empty(loss.shape), loss.upper[order]
    a[order] = np.clip(loss.total - (np.cumsum(caps, axis=0) - caps), 0.0, caps)
    return a


def _runs_off(a: Array, diagonal: Array) -> bool:
    """Whether a is far along a ray."""
    return bool(np.abs(a).max() * diagonal.max() > 1e11)


def _solve_all_rows(
    kernels: KernelStack, weights: Array, loss: Loss, a: Array, f: Array, tol: float, run: Run
) -> tuple[Array, Array]:
    a, f, blocks = a.copy(), f.copy(), Decomposition(kernels, loss, run)
    diagonal, settled = kernels.diagonal(weights), bool(a.any())
    while run.time_left > 0:
        rows, violation = violators(loss, a, f, blocks.size)
        if not violation > max(tol, 1e-14 * np.linalg.norm(diagonal[:, None] * a)):
            break
        # Once the support has settled, a block that holds every free row finishes the job in a few steps.
        # It takes few others: its cost is quadratic, and most of the lesser violators would stay where they are.
        free, goal = np.flatnonzero(loss.is_free(a).any(axis=1)), violation / 10
        settled = settled or blocks.size > FIRST_BLOCK
        if settled and len(free) + FIRST_BLOCK <= blocks.largest:
            room = min(max(FIRST_BLOCK, len(free) // 3), blocks.largest - len(free))
            rows, goal = np.union1d(free, violators(loss, a, f, room, skip=free)[0]), violation / 100
        elif settled:  # smaller blocks would only pass the same error around among the free rows
            rows = violators(loss, a, f, blocks.largest)[0]
        change = blocks.step(weights, a, f, rows, max(tol / 2, goal))
        if not change.any():
            break
        began, changed = clock(), np.count_nonzero(change.any(axis=1))
        f += kernels.apply(weights, change)
        if changed >= TIMED_ROWS:  # a certificate does the same for the whole support
            run.set_aside((clock() - began) * np.count_nonzero(a.any(axis=1)) / changed)
        if _runs_off(a, diagonal):
            break
    return a, f
