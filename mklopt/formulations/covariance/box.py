"""The dual's feasible set: the box |W - S| ≤ Λ. Each operation is one compiled pass, with no p × p temporary."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mklopt.base.arrays import EPS, Array, Indices
from mklopt.base.jit import compiled, compiled_in_order


@dataclass(frozen=True, eq=False)
class Box:
    """Off the diagonal, W lies within `radius` of S. On it, log det W only grows with W_ii, so W_ii = S_ii + Λ_ii."""

    S: Array  # (p, p)
    radius: Array  # (p, p), or (1, p) when all rows are the same; its diagonal means nothing
    diagonal: Array  # (p,)

    @cached_property
    def centre(self) -> Array:
        """S with the penalty on the diagonal folded in, (p, p)."""
        centre = self.S.copy()
        np.fill_diagonal(centre, self.diagonal)
        return centre

    @cached_property
    def half_widths(self) -> Array:
        """Λ with a zero diagonal, (p, p). The problem is the same with `centre` and these."""
        widths = np.broadcast_to(self.radius, self.S.shape).copy()
        np.fill_diagonal(widths, 0.0)
        return widths

    @cached_property
    def finite_widths(self) -> Array:
        """The same with zeros for infinities, to weigh a Θ that is zero there."""
        return np.where(self.half_widths < np.inf, self.half_widths, 0.0)

    def radius_at(self, rows: Indices, columns: Indices) -> Array:
        return np.where(rows == columns, 0.0, self.radius[rows % len(self.radius), columns])

    def centre_at(self, rows: Indices, columns: Indices) -> Array:
        return np.where(rows == columns, self.diagonal[rows], self.S[rows, columns])

    def project(self, W: Array, toward_centre: float = 0.0) -> Array:
        """Move W by that share of the way to S, and then to the nearest point of the box, in place."""
        _project(W, self.S, self.radius, toward_centre)
        np.fill_diagonal(W, self.diagonal)
        return W

    def shrunk(self) -> Array:
        """S with its off-diagonal scaled down as far as the box allows: positive definite, if S is semidefinite."""
        return self.project(self.S * (1 - self.shrinkage))

    @cached_property
    def shrinkage(self) -> float:
        """The share by which `shrunk` scales down, over the entries that may move at all."""
        return _shrinkage(self.S, self.radius)

    def components(self) -> list[Indices]:
        """The connected components of the graph with an edge where |S_ij| > Λ_ij."""
        return components(self.S, self.radius)

    def on_faces(self, W: Array, rows: Indices, columns: Indices, signs: Array) -> Array:
        """Put those entries of W on the faces S_ij + Λ_ij sign_ij, in place."""
        W[rows, columns] = self.centre_at(rows, columns) + self.radius_at(rows, columns) * np.sign(signs)
        return W


def components(matrix: Array, threshold: Array) -> list[Indices]:
    """The connected components of |matrix| > threshold, each sorted; `threshold` has one row or all."""
    labels = _label(matrix, threshold)
    order, ends = np.argsort(labels, kind="stable"), np.bincount(labels).cumsum().tolist()
    return [order[first:last] for first, last in zip([0, *ends], ends, strict=False)]


@compiled
def _label(matrix: Array, threshold: Array) -> Indices:
    """Breadth-first search, which reads each row only at the variables that it has not reached yet."""
    p = len(matrix)
    labels, order = np.empty(p, np.intp), np.empty(p, np.intp)  # order[:reached] is the queue
    for i in range(p):
        order[i] = i
    reached, label = 0, -1
    for head in range(p):
        if head == reached:
            reached, label = reached + 1, label + 1
        labels[order[head]] = label
        row, limit = matrix[order[head]], threshold[order[head] % len(threshold)]
        for position in range(reached, p):
            j = np.uintp(order[position])
            if abs(row[j]) > limit[j]:
                order[position], order[reached] = order[reached], order[position]
                reached += 1
    return labels


@compiled_in_order
def _project(W: Array, S: Array, radius: Array, toward_centre: float) -> None:
    for i in range(len(W)):
        w, s, r = W[i], S[i], radius[i % len(radius)]
        for j in range(len(w)):
            value = min(max(w[j] + toward_centre * (s[j] - w[j]), s[j] - r[j]), s[j] + r[j])
            # S ± Λ can round outward.
            w[j] = value - np.copysign(EPS * value, value - s[j]) if abs(value - s[j]) > r[j] else value


@compiled
def _shrinkage(S: Array, radius: Array) -> float:
    share = 1.0
    for i in range(len(S)):
        s, r = S[i], radius[i % len(radius)]
        lower = 0
        for j in range(i):
            lower += (r[j] > 0) & (r[j] < share * abs(s[j]))
        if lower:
            for j in range(i):
                if 0 < r[j] < share * abs(s[j]):
                    share = r[j] / abs(s[j])
    return share
