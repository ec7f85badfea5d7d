"""The presolve: split the variables into independent groups, and bring each to unit scale.

Let i and j be neighbours when |S_ij| > Λ_ij. Between two connected components of that graph the box holds W_ij = 0, so
the solution is block diagonal, and each block solves its own problem (Witten, Friedman and Simon, 2011; Mazumder and
Hastie, 2012). Scales are powers of two, so that scaling and unscaling lose no digit.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array

from mklopt.base.arrays import Array, Indices
from mklopt.formulations.covariance.box import Box
from mklopt.formulations.covariance.certificate import diagonal_precision, null_vector, ray_of
from mklopt.formulations.covariance.matrices import Blocks, block_of, bundled, entries, inverse
from mklopt.formulations.covariance.point import CovariancePoint
from mklopt.formulations.problem import Parts, Problem, Reduction

BUNDLE = 24  # components are solved together up to this many variables


class Screening:
    """Single variables, and groups with no penalty, have the answer Θ = S⁻¹. The other groups are left to a solver."""

    def __init__(self, box: Box) -> None:
        self.box = box
        self.unit = np.exp2(np.round(np.log2(box.diagonal) / 2))  # (p,) about each standard deviation
        self.diagonal = box.diagonal / self.unit**2
        self.known: list[tuple[Indices, Parts]] = []
        penalised = []
        for members in box.components():
            if len(members) > 1 and self._is_penalised(members):
                penalised.append(members)
            elif len(members) > 1:
                self._invert(members)
        is_unbounded = any("null_vector" in parts for _, parts in self.known)
        self.groups = [] if is_unbounded else bundled(penalised, BUNDLE)
        self.boxes = [self._scaled(members) for members in self.groups]

    def reduction(self, make: Callable[[Box], Problem]) -> Reduction:
        problems = [make(box) for box in self.boxes]
        return Reduction(problems, self.restrict, self.lift, lambda value: value + self._objective_without_groups)

    def restrict(self, point: CovariancePoint) -> list[CovariancePoint]:
        rows, columns, values = entries(point.sparse_precision)
        values = values * self.unit[rows] * self.unit[columns]
        share = self._share(point, rows, columns)
        group, place = np.full(len(self.unit), -1), np.zeros(len(self.unit), np.intp)
        for number, members in enumerate(self.groups):
            group[members], place[members] = number, np.arange(len(members))
        owner = np.where(group[rows] == group[columns], group[rows], -1)  # the group of each entry, if it has one
        points = []
        for number, (members, box) in enumerate(zip(self.groups, self.boxes, strict=True)):
            own = np.flatnonzero(owner == number)
            precision = csr_array((values[own], (place[rows[own]], place[columns[own]])), shape=box.S.shape)
            points.append(CovariancePoint(precision, partial(self._moved_into, box, members, point.covariance, share)))
        return points

    def _moved_into(self, box: Box, members: Indices, W: Array, share: float) -> Array:
        return box.project(block_of(np.ascontiguousarray(W, float), members, 1 / self.unit[members]), share)

    def _share(self, point: CovariancePoint, rows: Indices, columns: Indices) -> float:
        """How far toward S to move the W of a larger penalty before clipping it.

        Under a small penalty W is near S, and all of W - S shrinks with it. Under a large one most of W is near zero.
        """
        radius = self.box.radius_at(rows, columns)
        offsets = point.covariance[rows, columns] - self.box.S[rows, columns]
        some = slice(None, None, 1 + len(self.unit) // 16)
        widths = np.broadcast_to(self.box.radius, self.box.S.shape)[some]
        if not (radius > 0).any() or np.mean(np.abs(self.box.S[some]) > widths) < 0.5:
            return 0.0
        return 1 - 1 / max(np.median(np.abs(offsets[radius > 0]) / radius[radius > 0]), 1.0)

    def lift(self, answers: Sequence[Parts]) -> Parts:
        groups = [*zip(self.groups, answers, strict=True), *self.known]
        for members, parts in groups:
            if "null_vector" in parts:
                vector = np.zeros(len(self.unit))
                vector[members] = parts["null_vector"] / self.unit[members]
                return {"precision": diagonal_precision(self.box), "null_vector": vector}
        halves = {"precision": (1 / self.diagonal, 1 / self.unit), "covariance": (self.diagonal, self.unit)}
        return {
            name: Blocks(*half, [(members, parts[name]) for members, parts in groups])
            for name, half in halves.items()
            if all(parts.get(name) is not None for _, parts in groups)
        }

    def _is_penalised(self, members: Indices) -> bool:
        if len(self.box.radius) == 1:
            return bool(self.box.radius[0, 0] > 0)
        return any(self.box.radius[i, members[members != i]].any() for i in members)

    def _scaled(self, members: Indices) -> Box:
        box, scale = self.box, 1 / self.unit[members]
        is_everything = np.array_equal(members, np.arange(len(self.unit)))
        if is_everything and (scale == 1).all() and np.array_equal(box.diagonal, box.S.diagonal()):
            return box
        S = block_of(box.S, members, scale)
        np.fill_diagonal(S, self.diagonal[members])
        if len(box.radius) > 1:
            return Box(S, block_of(box.radius, members, scale), self.diagonal[members])
        return Box(S, box.radius[0, 0] * np.outer(scale if np.ptp(scale) else scale[0], scale), self.diagonal[members])

    def _invert(self, members: Indices) -> None:
        box = self._scaled(members)
        W, vector = box.centre, null_vector(box.centre)
        is_ray = vector is not None and ray_of(box, vector) is not None
        answer = {"null_vector": vector} if is_ray else {"precision": inverse(W)}
        self.known.append((members, answer | {"covariance": W}))

    @cached_property
    def _objective_without_groups(self) -> float:
        logs: Array = np.log(self.diagonal) + 1
        for members in self.groups:
            logs[members] = 0.0
        for members, parts in self.known:
            logs[members] = np.linalg.slogdet(parts["covariance"])[1] / len(members) + 1
        return float(logs.sum() + 2 * np.log(self.unit).sum())
