"""The measures t of a list of kernels. Kernels that differ only in their profile form a group, and share one."""

from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.base.copying import submatrix
from mklopt.base.feature_matrix import FeatureMatrix
from mklopt.kernels._geometry.measures import NARROW, SHIFTED, MeasuredRows
from mklopt.kernels.functions import Gaussian, Kernel, Polynomial

KEPT_SHARE = 1 / 8  # of a bank's memory, for the inner products of long rows


class Measurer:
    """Each group's t is finished from the raw measure of an owner.

    That is the group itself, except that polynomials use the inner products of the Gaussians on the same columns.
    """

    def __init__(self, kernels: Sequence[Kernel], table: FeatureMatrix, unit_diagonal: bool, memory: float) -> None:
        numbers: dict[Hashable, int] = {}
        self.group_of = np.array([numbers.setdefault(kernel.measure_key, len(numbers)) for kernel in kernels])
        # A group is led by its narrowest kernel, which needs the most exact t.
        order = np.argsort([-kernel.parameter for kernel in kernels], kind="stable")
        self.leaders = [kernels[order[first]] for first in np.unique(self.group_of[order], return_index=True)[1]]
        self.table, self.new, self.unit_diagonal = table, table, unit_diagonal
        self.right: dict[int, MeasuredRows] = {}
        self.owner_of = self._owners()
        self.right |= {owner: self._features(owner, table) for owner in set(self.owner_of) - self.right.keys()}
        self.right_scales = [self._scales(group, self.right[owner]) for group, owner in enumerate(self.owner_of)]
        self.left, self.left_scales = self.right, dict(enumerate(self.right_scales))
        costly = [owner for owner, features in self.right.items() if self.leaders[owner].has_dear_products(features)]
        fit = 8 * len(costly) * table.values.shape[0] ** 2 <= KEPT_SHARE * memory
        self.kept = {owner: self.right[owner].gram() for owner in costly if fit}

    def __getstate__(self) -> dict[str, Any]:
        """The kept products would make a pickled model many times as large, and prediction doesn't use them."""
        return {**vars(self), "kept": {}}

    def against(self, new: FeatureMatrix) -> Self:
        """With new rows on the left. Their features are made only for the groups that are asked for."""
        other = copy(self)
        other.new, other.left, other.left_scales, other.kept = new, {}, {}, {}
        return other

    def blocks(self, groups: Sequence[int], rows: Indices, cols: Indices) -> Iterator[Array]:
        """The block of t of each group in turn, which the caller may overwrite. Neighbours with one owner share work."""
        owners = [self.owner_of[group] for group in groups]
        raw = None
        for group, owner, next_owner in zip(groups, owners, [*owners[1:], None], strict=True):
            left, right = self._left(group), self.right[owner]
            if raw is None and owner in self.kept:
                raw = submatrix(self.kept[owner], rows, cols)
            elif raw is None:
                raw = self.leaders[owner].raw_measure(left, rows, right, cols)
            t, raw = (raw.copy(), raw) if owner == next_owner else (raw, None)
            self.leaders[group].finish_measure(t, left, rows, right, cols)
            if (scales := self.left_scales[group]) is not None:
                t *= np.outer(scales[rows], self.right_scales[group][cols])  # type: ignore[index]
            yield t

    def self_measure(self, group: int) -> Array:
        """A similarity of each training row with itself."""
        scales, own = self.right_scales[group], self.leaders[group].self_measure(self.right[self.owner_of[group]])
        return own if scales is None else own * scales**2

    def cost(self, groups: Sequence[int]) -> float:
        """About how many nanoseconds the measures of those groups take for a pair of rows."""
        owners = {self.owner_of[group] for group in groups}
        return sum(0.5 if owner in self.kept else self.leaders[owner].cost(self.right[owner]) for owner in owners)

    def _owners(self) -> list[int]:
        """Under a unit diagonal nothing is shared: scaling up a short row would magnify the rounding of the centring."""
        gaussians = {
            kernel.columns: group
            for group, kernel in enumerate(self.leaders)
            if type(kernel) is Gaussian and not self.unit_diagonal and len(self.table.locate(kernel.columns)) > NARROW
        }
        self.right |= {group: self._features(group, self.table) for group in gaussians.values()}
        owners = list(range(len(self.leaders)))
        for group, kernel in enumerate(self.leaders):
            owner = gaussians.get(kernel.columns)
            if type(kernel) is Polynomial and owner is not None and _survives_centring(kernel, self.right[owner]):
                owners[group] = owner
        return owners

    def _left(self, group: int) -> MeasuredRows:
        owner = self.owner_of[group]
        if owner not in self.left:
            self.left[owner] = self._features(owner, self.new)
        if group not in self.left_scales:
            self.left_scales[group] = self._scales(group, self.left[owner])
        return self.left[owner]

    def _features(self, owner: int, table: FeatureMatrix) -> MeasuredRows:
        kernel = self.leaders[owner]
        return kernel.features(table.select(kernel.columns), None if table is self.table else self.right[owner])

    def _scales(self, group: int, features: MeasuredRows) -> Array | None:
        """What gives a similarity a unit diagonal."""
        kernel = self.leaders[group]
        if kernel.decays or not self.unit_diagonal:
            return None
        return inverse_roots(kernel.self_measure(features))


def _survives_centring(kernel: Polynomial, features: MeasuredRows) -> bool:
    """Whether no row is so much shorter than the centre that its products would cancel."""
    if features.centre is None:
        return True
    return kernel.gamma * (features.centre @ features.centre) <= SHIFTED * kernel.self_measure(features).min()


def inverse_roots(diagonal: Array) -> Array:
    """1/√K_ii, which leaves rows that are zero unscaled."""
    return 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
