"""The compiled sweep of the graphical lasso: for each column j of W, a Lasso β on a working set, and then w = Wβ."""

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.base.jit import compiled
from mklopt.base.triangular import subtract
from mklopt.solvers.lasso.loops import descend

MOST_ROUNDS = 30  # of growing a column's working set
FEWEST_JOINERS = 16  # a working set may grow by this many, or else double
FINEST = 1e-15  # no Lasso is asked for more
STRIP = 8  # new rows of W are copied into its columns this many at a time, which fills a cache line
SHORT_MOVE = 0.1  # a longer move is not over-relaxed, since that could leave the positive definite cone

Rows = tuple[Indices, Indices, Array]  # a compressed sparse matrix: where each row starts, columns, values


@compiled
def sweep(
    W: Array,
    S: Array,
    radius: Array,
    old: Rows,
    new: Rows,
    first: int,
    accuracy: float,
    relaxation: float,
    budget: float,
) -> tuple[int, float, float]:
    """Maximise log det W over one row and column after another, from `first` until the budget or `new` runs out.

    `old` and `new` are Θ in compressed rows, each with its diagonal entry first. Returns the next column, or -1 if W
    turned out not to be positive definite; the squared length of the move, in the metric of Θ; and the flops spent.
    """
    p, (old_starts, old_columns, old_values), (starts, columns, values) = len(W), old, new
    active, beta, w = np.empty(p, np.intp), np.empty(p), np.empty(p)
    curvature, stiffest = np.empty(p), 0.0  # the diagonal of Θ, and its largest entry
    for i in range(p):
        curvature[i] = values[starts[i]] if i < first else old_values[old_starts[i]]
        stiffest = max(stiffest, curvature[i])
    moved, work = 0.0, 0.0
    for j in range(first, p):
        if work > budget or starts[j] + p > len(columns):
            _mirror(W, j - j % STRIP, j)
            return j, moved, work
        s, limit, start = S[j], radius[j % len(radius)], old_starts[j]
        k = old_starts[j + 1] - start - 1
        for a in range(k):
            active[a], beta[a] = old_columns[start + 1 + a], -old_values[start + 1 + a] / old_values[start]
        k, schur, spent = _regress(W, s, limit, j, active, beta, k, w, accuracy, 1 / curvature[j], stiffest)
        if not schur > 0:
            _mirror(W, j - j % STRIP, j)
            return -1, moved, work
        stiffest = max(stiffest, 1 / schur)
        curvature[j], work, start = 1 / schur, work + spent, starts[j]
        starts[j + 1], columns[start], values[start] = start + k + 1, j, 1 / schur
        for a in range(k):
            i = active[a]
            columns[start + 1 + a], values[start + 1 + a] = i, -beta[a] / schur
            w[i] = s[i] - np.copysign(limit[i], beta[a])
        moved += _replace(W, s, limit, j, w, curvature, relaxation)
        if (j + 1) % STRIP == 0 or j + 1 == p:
            _mirror(W, j - j % STRIP, j + 1)
    return p, moved, work


@compiled
def _regress(
    W: Array,
    s: Array,
    limit: Array,
    j: int,
    active: Indices,
    beta: Array,
    k: int,
    w: Array,
    accuracy: float,
    schur: float,
    stiffest: float,
) -> tuple[int, float, float]:
    """Column j's Lasso, on the working set active[:k]. Leaves w = Wβ; returns k, W_jj - β'Wβ and the flops spent."""
    work, needed = 0.0, max(accuracy * np.sqrt(schur / stiffest), FINEST)
    for _ in range(MOST_ROUNDS):
        tol = needed
        G, c, penalty = np.empty((k, k)), np.empty(k), np.empty(k)
        for a in range(k):
            row, c[a], penalty[a] = W[active[a]], s[active[a]], limit[active[a]]
            for i in range(np.uintp(j - j % STRIP), np.uintp(j)):  # the columns that aren't mirrored yet
                row[i] = W[i, np.uintp(active[a])]
            for b in range(a + 1):
                G[a, b] = G[b, a] = row[np.uintp(active[b])]
        work += descend(G, c, penalty, beta[:k], tol, np.inf)
        size, k = k, 0
        for a in range(size):
            active[k], beta[k] = active[a], beta[a]
            k += beta[a] != 0
        _combine(W, active, beta, k, w)
        work += (k + 4) * len(w)
        schur = W[j, j]
        for a in range(k):
            schur -= beta[a] * (2 * (s[active[a]] - np.copysign(limit[active[a]], beta[a])) - w[active[a]])
            w[active[a]] = s[active[a]]
        w[j] = s[j]
        if not schur > 0:
            break
        needed = max(accuracy * min(np.sqrt(schur / stiffest), schur), FINEST)  # an error e counts as e² Θ_ii Θ_jj
        size = _add_violators(w, s, limit, needed, active, beta, k)
        if size == k and tol <= 2 * needed:
            break
        k = size
    return k, schur, work


@compiled
def _combine(W: Array, active: Indices, beta: Array, k: int, w: Array) -> None:
    """w = Σ β_a W[active_a], four rows at a time, so that w is read and written less often."""
    for i in range(len(w)):
        w[i] = 0.0
    for a in range(0, k - 3, 4):
        r0, r1, r2, r3 = W[active[a]], W[active[a + 1]], W[active[a + 2]], W[active[a + 3]]
        b0, b1, b2, b3 = beta[a], beta[a + 1], beta[a + 2], beta[a + 3]
        for i in range(len(w)):
            w[i] += b0 * r0[i] + b1 * r1[i] + b2 * r2[i] + b3 * r3[i]
    for a in range(k - k % 4, k):
        subtract(w, -beta[a], W[active[a]])


@compiled
def _add_violators(w: Array, s: Array, limit: Array, tol: float, active: Indices, beta: Array, k: int) -> int:
    """Append the entries of w that lie furthest outside the box to the working set, and return its new size."""
    outside = 0
    for i in range(len(w)):
        outside += abs(w[i] - s[i]) - limit[i] > tol
    if outside == 0:
        return k
    end, worst = k, 0.0
    for i in range(len(w)):
        excess = abs(w[i] - s[i]) - limit[i]
        if excess > tol:
            active[end], beta[end], worst = i, excess, max(worst, excess)
            end += 1
    cut, most = 0.0, k + max(FEWEST_JOINERS, k)
    while end > most and cut < 0.99 * worst:  # raising a cut costs less than sorting
        cut, size, end = cut + (worst - cut) / 8, end, k
        for a in range(k, size):
            active[end], beta[end] = active[a], beta[a]
            end += beta[a] > cut
    for a in range(k, end):
        beta[a] = 0.0
    return min(end, most)


@compiled
def _replace(W: Array, s: Array, limit: Array, j: int, w: Array, curvature: Array, relaxation: float) -> float:
    """Move row j of W to w, or past it, within the box; return Σ Θ_ii Θ_jj (w_i - W_ij)²."""
    row, moved, diagonal = W[j], 0.0, W[j, j]
    w[j] = diagonal
    for i in range(len(w)):
        moved += curvature[i] * (w[i] - row[i]) ** 2
    moved *= curvature[j]
    length = relaxation if moved < SHORT_MOVE else 1.0
    for i in range(len(w)):
        row[i] = min(max(row[i] + length * (w[i] - row[i]), s[i] - limit[i]), s[i] + limit[i])
    row[j] = diagonal
    for i in range(j - j % STRIP, min(j - j % STRIP + STRIP, len(w))):
        W[i, j] = row[i]
    return moved


@compiled
def _mirror(W: Array, first: int, last: int) -> None:
    """Copy those rows into their columns."""
    for i in range(np.uintp(len(W))):
        for j in range(np.uintp(first), np.uintp(last)):
            W[i, j] = W[j, i]
