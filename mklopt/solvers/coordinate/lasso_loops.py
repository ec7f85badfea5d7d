"""Coordinate descent for the Lasso, and the sweep of the graphical lasso, which solves one Lasso per column.

The Lasso is given by a Gram matrix alone:  min ½ x'Gx - c'x + Σ λ_i |x_i|.  With r = c - Gx, x is optimal when
r_i = λ_i sign(x_i) on its support and |r_i| ≤ λ_i elsewhere.
"""

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.base.jit import compiled

MOST_ROUNDS = 30  # of growing a working set, and of descending and solving on one
STRIP = 8  # new rows of W are copied into its columns this many at a time, which fills a cache line
SHORT_MOVE = 0.1  # a longer move is not over-relaxed, since that could leave the positive definite cone


@compiled
def descend(G: Array, c: Array, penalty: Array, x: Array, tol: float, budget: float) -> float:
    """Improve x in place until no optimality condition is off by more than `tol`; return the flops spent.

    Passes over the coordinates find the signs. Where they are slow, as on collinear columns, a linear solve finishes.
    """
    k = len(x)
    r, step = np.empty(k), np.empty(k)
    for i in range(k):
        step[i], total = 1 / G[i, i] if G[i, i] > 0 else 0.0, c[i]
        for j in range(k):
            total -= G[i, j] * x[j]
        r[i] = total
    work, patience = float(k * k), 12 + k // 5
    for done in range(1, MOST_ROUNDS * patience):
        _pass(G, r, penalty, step, x)
        work += k * k
        if work > budget or _is_optimal(r, penalty, x, tol):
            break
        if done % patience == 0:
            work += _solve_on_support(G, r, penalty, x)
    return work


@compiled
def _pass(G: Array, r: Array, penalty: Array, step: Array, x: Array) -> None:
    """Minimise over each coordinate in turn, and keep r = c - Gx.

    Each move waits for the last, so four are made in registers before r is updated. The last one may be made twice.
    """
    last = len(x) - 1
    for first in range(0, len(x), 4):
        a, b = np.uintp(first), np.uintp(min(first + 1, last))
        c, d = np.uintp(min(first + 2, last)), np.uintp(min(first + 3, last))
        x[a], da = _minimise(x[a], r[a], G[a, a], step[a], penalty[a])
        x[b], db = _minimise(x[b], r[b] - da * G[a, b], G[b, b], step[b], penalty[b])
        x[c], dc = _minimise(x[c], r[c] - da * G[a, c] - db * G[b, c], G[c, c], step[c], penalty[c])
        x[d], dd = _minimise(x[d], r[d] - da * G[a, d] - db * G[b, d] - dc * G[c, d], G[d, d], step[d], penalty[d])
        for i in range(len(r)):
            r[i] -= da * G[a, i] + db * G[b, i] + dc * G[c, i] + dd * G[d, i]


@compiled
def _minimise(x: float, r: float, curvature: float, step: float, penalty: float) -> tuple[float, float]:
    """One coordinate's best value, by soft thresholding, and the move to it."""
    pull = r + curvature * x
    new = (pull - min(max(pull, -penalty), penalty)) * step
    return new, new - x


@compiled
def _subtract(r: Array, multiple: float, row: Array) -> None:
    if multiple != 0:
        for i in range(len(r)):
            r[i] -= multiple * row[i]


@compiled
def _is_optimal(r: Array, penalty: Array, x: Array, tol: float) -> bool:
    faults = 0
    for i in range(len(x)):
        faults += (abs(r[i]) - penalty[i] if x[i] == 0 else abs(r[i] - np.copysign(penalty[i], x[i]))) > tol
    return faults == 0


@compiled
def _solve_on_support(G: Array, r: Array, penalty: Array, x: Array) -> float:
    """Minimise with the signs of x fixed: take Newton's step, or as much of it as brings an entry to zero, and repeat."""
    support, m = np.empty(len(x), np.intp), 0
    for i in range(len(x)):
        support[m] = i
        m += x[i] != 0
    R, d, work = _factor(G, support, m), np.empty(m), m**3 / 6
    while m > 0:
        for a in range(m):
            d[a] = r[support[a]] - np.copysign(penalty[support[a]], x[support[a]])
        _solve(R, d, m)
        length, blocking = 1.0, -1
        for a in range(m):
            i = support[a]
            if penalty[i] > 0 and x[i] * (x[i] + length * d[a]) < 0:
                length, blocking = -x[i] / d[a], a
        for a in range(m):
            move = -x[support[a]] if a == blocking else length * d[a]
            x[support[a]] += move
            _subtract(r, move, G[support[a]])
        work += 3 * m * m
        if blocking < 0:
            break
        m -= 1
        _delete(R, support, blocking, m)
    return work


@compiled
def _factor(G: Array, support: Indices, m: int) -> Array:
    """R with R'R = G on the support. A pivot that vanishes is raised, so that steps follow the null direction."""
    R = np.zeros((m, m))
    for a in range(m):
        row = R[a, a:]
        for b in range(m - a):
            row[b] = G[support[a], support[a + b]]
        floor = 1e-14 * row[0]
        for b in range(0, a - 3, 4):
            r0, r1, r2, r3 = R[b, a:], R[b + 1, a:], R[b + 2, a:], R[b + 3, a:]
            m0, m1, m2, m3 = r0[0], r1[0], r2[0], r3[0]
            for i in range(len(row)):
                row[i] -= m0 * r0[i] + m1 * r1[i] + m2 * r2[i] + m3 * r3[i]
        for b in range(a - a % 4, a):
            _subtract(row, R[b, a], R[b, a:])
        scale = 1 / np.sqrt(row[0]) if row[0] > 100 * floor else 0.0
        for i in range(len(row)):
            row[i] *= scale
        row[0] = max(row[0], np.sqrt(100 * floor))
    return R


@compiled
def _solve(R: Array, d: Array, m: int) -> None:
    """d ← (R'R)⁻¹ d."""
    for a in range(m):
        d[a] /= R[a, a]
        _subtract(d[a + 1 : m], d[a], R[a, a + 1 : m])
    for a in range(m - 1, -1, -1):
        row, known, total = R[a, a + 1 : m], d[a + 1 : m], 0.0
        for i in range(len(row)):
            total += row[i] * known[i]
        d[a] = (d[a] - total) / R[a, a]


@compiled
def _delete(R: Array, support: Indices, gone: int, m: int) -> None:
    """Take a variable out of the support and its column out of R, and make R triangular again by rotations."""
    for a in range(m + 1):
        row = R[a, max(a - 1, gone) : m + 1]
        for i in range(len(row) - 1):
            row[i] = row[i + 1]
    for a in range(gone, m):
        support[a] = support[a + 1]
        upper, lower = R[a, a:m], R[a + 1, a:m]
        norm = np.sqrt(upper[0] ** 2 + lower[0] ** 2)
        cos, sin = upper[0] / norm, lower[0] / norm
        for i in range(len(upper)):
            upper[i], lower[i] = cos * upper[i] + sin * lower[i], cos * lower[i] - sin * upper[i]


@compiled
def sweep(
    W: Array,
    S: Array,
    radius: Array,
    old: tuple[Indices, Indices, Array],
    new: tuple[Indices, Indices, Array],
    first: int,
    accuracy: float,
    relaxation: float,
    budget: float,
) -> tuple[int, float, float]:
    """Maximise log det W over one row and column after another, from `first` until the budget or `new` runs out.

    `old` and `new` are Θ in compressed rows, each with its diagonal entry first. Returns the next column, or -1 if W
    turned out not to be positive definite; the squared length of the move, in the metric of Θ; and the flops spent.
    """
    p = len(W)
    active, beta, w = np.empty(p, np.intp), np.empty(p), np.empty(p)
    curvature, stiffest = np.empty(p), 0.0  # the diagonal of Θ, and its largest entry
    for i in range(p):
        curvature[i] = new[2][new[0][i]] if i < first else old[2][old[0][i]]
        stiffest = max(stiffest, curvature[i])
    moved, work = 0.0, 0.0
    for j in range(first, p):
        if work > budget or new[0][j] + p > len(new[1]):
            _mirror(W, j - j % STRIP, j)
            return j, moved, work
        s, limit, start = S[j], radius[j % len(radius)], old[0][j]
        k = old[0][j + 1] - start - 1
        for a in range(k):
            active[a], beta[a] = old[1][start + 1 + a], -old[2][start + 1 + a] / old[2][start]
        k, schur, spent = _regress(W, s, limit, j, active, beta, k, w, accuracy, 1 / curvature[j], stiffest)
        if not schur > 0:
            _mirror(W, j - j % STRIP, j)
            return -1, moved, work
        stiffest = max(stiffest, 1 / schur)
        curvature[j], work, start = 1 / schur, work + spent, new[0][j]
        new[0][j + 1], new[1][start], new[2][start] = start + k + 1, j, 1 / schur
        for a in range(k):
            i = active[a]
            new[1][start + 1 + a], new[2][start + 1 + a] = i, -beta[a] / schur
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
    work, needed = 0.0, max(accuracy * np.sqrt(schur / stiffest), 1e-15)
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
        needed = max(accuracy * min(np.sqrt(schur / stiffest), schur), 1e-15)  # an error e counts as e² Θ_ii Θ_jj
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
        _subtract(w, -beta[a], W[active[a]])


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
    cut, most = 0.0, k + max(16, k)
    while end > most and cut < 0.99 * worst:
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
