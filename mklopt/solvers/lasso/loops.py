"""Coordinate descent for a Lasso that is given by its Gram matrix:  min ½ x'Gx - c'x + Σ λ_i |x_i|.

With r = c - Gx, x is optimal when r_i = λ_i sign(x_i) on its support and |r_i| ≤ λ_i elsewhere.
"""

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.jit import compiled
from mklopt.base.triangular import backward, delete, factor_on, forward, subtract

MOST_SOLVES = 30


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
    work, patience = float(k * k), 12 + k // 5  # about as many passes as a solve costs
    for done in range(1, MOST_SOLVES * patience):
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
def _is_optimal(r: Array, penalty: Array, x: Array, tol: float) -> bool:
    faults = 0
    for i in range(len(x)):
        fault = abs(r[i]) - penalty[i] if x[i] == 0 else abs(r[i] - np.copysign(penalty[i], x[i]))
        faults += fault > tol
    return faults == 0


@compiled
def _solve_on_support(G: Array, r: Array, penalty: Array, x: Array) -> float:
    """Minimise with the signs of x fixed: take Newton's step, or as much of it as brings an entry to zero, and repeat."""
    support, m = np.empty(len(x), np.intp), 0
    for i in range(len(x)):
        support[m] = i
        m += x[i] != 0
    R, d, work = factor_on(G, support, m), np.empty(m), m**3 / 6
    while m > 0:
        for a in range(m):
            d[a] = r[support[a]] - np.copysign(penalty[support[a]], x[support[a]])
        forward(R, m, d)
        backward(R, m, d)
        length, blocking = 1.0, -1
        for a in range(m):
            i = support[a]
            if penalty[i] > 0 and x[i] * (x[i] + length * d[a]) < 0:
                length, blocking = -x[i] / d[a], a
        for a in range(m):
            move = -x[support[a]] if a == blocking else length * d[a]
            x[support[a]] += move
            subtract(r, move, G[support[a]])
        work += 3 * m * m
        if blocking < 0:
            break
        delete(R, m, blocking)
        m -= 1
        for a in range(blocking, m):
            support[a] = support[a + 1]
    return work
