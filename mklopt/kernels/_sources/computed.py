"""Kernels that are computed when they are asked for, a cache-sized tile at a time."""

from collections.abc import Iterator, Sequence
from copy import copy
from math import ceil, isqrt
from typing import Any, NamedTuple, Self

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.base.copying import lower_triangle
from mklopt.base.feature_matrix import FeatureMatrix
from mklopt.base.tiles import share_out, spans
from mklopt.kernels._geometry.measures import WIDE
from mklopt.kernels._sources import series
from mklopt.kernels._sources.measurer import Measurer
from mklopt.kernels._sources.profiles import Profiles
from mklopt.kernels._sources.source import KernelSource, diagonal_table
from mklopt.kernels.functions import Custom, Kernel

TILE = 2**16  # values in a tile: it stays in the second-level cache
WIDEST = 2048  # columns of a tile
OVERHEAD = 8000  # nanoseconds that Python spends on a tile
SERIES_MEMORY = 2**25  # bytes of budget from which a series has room for its table and tiles
BATCH = 512  # kernels in one compiled call, which then takes milliseconds

Strip = tuple[slice, list[slice]]  # some rows, and the columns of their tiles


class Batch(NamedTuple):
    """Kernels that share a measure."""

    group: int
    places: Indices  # where they stand among the members asked for
    profiles: Profiles | series.Series


class Computed(KernelSource):
    def __init__(self, kernels: Sequence[Kernel], table: FeatureMatrix, unit_diagonal: bool, memory: float) -> None:
        self.measurer = measurer = Measurer(kernels, table, unit_diagonal, memory)
        self.kernels, self.n, self.memory = kernels, table.values.shape[0], memory
        self.parameters = np.array([kernel.parameter for kernel in kernels], float)
        self.decays = np.array([kernel.decays for kernel in measurer.leaders])[measurer.group_of]
        self.ranks = np.array(measurer.owner_of)[measurer.group_of] * len(measurer.leaders) + measurer.group_of
        # Slicing wide sparse rows costs more than leaving the cache.
        wide = any(rows.sparse and rows.values.shape[1] > WIDE for rows in measurer.right.values())
        self.tile = int(min(TILE * (16 if wide else 1), memory / 32))

    def against(self, new: Any) -> Self:
        other = copy(self)
        other.measurer = self.measurer.against(new)
        return other

    def diagonals(self, members: Indices) -> tuple[Array, Indices]:
        powers = ~self.decays[members]
        pairs = zip(self.measurer.group_of[members[powers]], self.parameters[members[powers]], strict=True)
        return diagonal_table(
            powers, [self.measurer.self_measure(group) ** int(degree) for group, degree in pairs], self.n
        )

    def accuracy(self, members: Indices) -> Array:
        groups, accuracies = self.measurer.group_of[members], np.empty(len(members))
        for group in np.unique(groups).tolist():
            own = groups == group
            features = self.measurer.right[self.measurer.owner_of[group]]
            accuracies[own] = self.measurer.leaders[group].accuracy(self.parameters[members[own]], features)
        return accuracies

    def function_spaces(self, members: Indices, rows: Indices) -> Iterator[Array] | None:
        measurer = self.measurer
        if isinstance(measurer.leaders[0], Custom):  # a user's function has a source to itself
            return None

        def space(member: int) -> Array:
            kernel, scales = self.kernels[member], measurer.right_scales[measurer.group_of[member]]
            X = measurer.table.select(kernel.columns)[rows]
            return kernel.function_space(X, None if scales is None else scales[rows] ** kernel.parameter)

        return map(space, members.tolist())

    def cost(self, members: Indices, pairs: float) -> float:
        groups, counts = np.unique(self.measurer.group_of[members], return_counts=True)
        profiles = 0.3 * (np.minimum(counts, 8) if pairs > 1e5 else counts).sum()  # a series costs as much as 8
        return self.measurer.cost(groups.tolist()) + len(groups) * OVERHEAD / min(pairs, self.tile) + profiles

    def add_combination(self, members: Indices, weights: Array, rows: Indices, cols: Indices, out: Array) -> None:
        down, across = self._tiling(rows, cols)
        self._add_tiles(members, weights, rows, cols, [(some, across) for some in down], out)

    def add_lower_triangle(self, members: Indices, weights: Array, rows: Indices, out: Array) -> None:
        down = spans(len(rows), min(isqrt(self.tile), max(len(rows) // 4, 128)))
        strips = [(some, spans(some.stop, self.tile // (some.stop - some.start))) for some in down[::-1]]
        self._add_tiles(members, weights, rows, rows, strips, out)

    def add_matrices(self, members: Indices, scales: Array, rows: Indices, cols: Indices, out: Sequence[Array]) -> None:
        batches = self._batches(members, 0, 0)

        def fill(task: tuple[slice, slice]) -> None:
            some, share = task
            for batch, t in self._measured(batches[share], rows[some], cols):
                for m in batch.places.tolist():
                    profile = Profiles(bool(self.decays[members[m]]), self.parameters[members[m : m + 1]])
                    profile.mix(t, scales[m : m + 1], out[m][some])

        strips = spans(len(rows), max(self.tile // len(cols), isqrt(self.tile) // 2))  # each gathers every column
        share_out(fill, _tasks(strips, batches), len(members) * len(rows) * len(cols))

    def apply(self, members: Indices, weights: Array, rows: Indices, cols: Indices, coef: Array) -> Array:
        batches = self._batches(members, len(rows), len(cols))
        down, across = self._tiling(rows, cols)

        def product(some: slice) -> Array:
            out = np.zeros((some.stop - some.start, coef.shape[1]))
            for others in across:
                out += self._mix(batches, weights, rows[some], cols[others]) @ coef[others]
            return out

        return np.concatenate(share_out(product, down, len(members) * len(rows) * len(cols)))

    def products(self, members: Indices, rows: Indices, cols: Indices, coef: Array) -> Array:
        batches = self._batches(members, len(rows), len(cols) // coef.shape[1])
        has_series = any(isinstance(batch.profiles, series.Series) for batch in batches)
        down, across = self._tiling(rows, cols, wide=has_series)
        out = np.zeros((len(members), len(rows), coef.shape[1]))

        def fill(task: tuple[slice, slice]) -> None:
            some, share = task
            for others in across:
                for batch, t in self._measured(batches[share], rows[some], cols[others]):
                    out[batch.places, some] += batch.profiles.products(t, coef[others])

        share_out(fill, _tasks(down, batches), len(members) * len(rows) * len(cols))
        return out

    def forms(self, members: Indices, cols: Indices, coef: Array) -> Array:
        batches = self._batches(members, len(cols), len(cols) // 2)
        blocks = spans(len(cols), isqrt(self.tile))

        def left_of_diagonal(task: tuple[slice, slice]) -> Array:
            (some, share), sums = task, np.zeros(len(members))
            for others in blocks[: blocks.index(some) + 1]:
                pairs = 2 * coef[some] @ coef[others].T
                flatten: Any = np.ravel
                if others == some:
                    flatten, pairs.flat[:: len(pairs) + 1] = lower_triangle, pairs.diagonal() / 2
                pairs = flatten(pairs)
                for batch, t in self._measured(batches[share], cols[some], cols[others]):
                    sums[batch.places] += batch.profiles.weighted_sums(flatten(t), pairs)
            return sums

        tasks = _tasks(blocks[::-1], batches)
        return np.sum(share_out(left_of_diagonal, tasks, len(members) * len(cols) ** 2 / 2), axis=0)

    def _add_tiles(
        self, members: Indices, weights: Array, rows: Indices, cols: Indices, strips: Sequence[Strip], out: Array
    ) -> None:
        batches = self._batches(members, len(rows), len(cols))

        def fill(strip: Strip) -> None:
            some, across = strip
            for others in across:
                out[some, others] += self._mix(batches, weights, rows[some], cols[others])

        share_out(fill, strips, len(members) * out.size)

    def _tiling(self, rows: Indices, cols: Indices, wide: bool = False) -> tuple[list[slice], list[slice]]:
        """The spans of rows and of columns. Tiles are square, or wider if there are few rows.

        A series has a cost for each row of a tile, so it wants `wide` and large ones.
        """
        tile = 4 * self.tile if wide else self.tile
        width = min(tile if wide else tile // len(rows), WIDEST)
        across = spans(len(cols), max(width, isqrt(tile)))
        return spans(len(rows), tile // ceil(len(cols) / len(across))), across

    def _batches(self, members: Indices, rows: int, cols: int) -> list[Batch]:
        order = np.argsort(self.ranks[members], kind="stable")
        ordered = members[order]
        groups, parameters = self.measurer.group_of[ordered], self.parameters[ordered]
        cuts = sorted({*(np.flatnonzero(groups[1:] != groups[:-1]) + 1).tolist(), *range(0, len(order), BATCH)})
        tabulate = self.memory >= SERIES_MEMORY and rows * cols * min(len(members), BATCH) > 3e5
        batches = []
        for start, stop in zip(cuts, [*cuts[1:], len(order)], strict=True):
            rates, decays = parameters[start:stop], bool(self.decays[ordered[start]])
            shared = tabulate and decays and series.pays(rates, rows, cols)
            profiles = series.Series(rates) if shared else Profiles(decays, rates)
            batches.append(Batch(int(groups[start]), order[start:stop], profiles))
        return batches

    def _measured(self, batches: Sequence[Batch], rows: Indices, cols: Indices) -> Iterator[tuple[Batch, Array]]:
        return zip(batches, self.measurer.blocks([batch.group for batch in batches], rows, cols), strict=True)

    def _mix(self, batches: Sequence[Batch], weights: Array, rows: Indices, cols: Indices) -> Array:
        """A tile of Σ_m weights_m K_m."""
        tile = None
        for batch, t in self._measured(batches, rows, cols):
            tile = batch.profiles.mix(t, weights[batch.places], tile)
        assert tile is not None
        return tile


def _tasks(blocks: Sequence[slice], batches: Sequence[Batch]) -> list[tuple[slice, slice]]:
    """Blocks of rows, each with a share of the batches that is small enough to end soon after Ctrl-C."""
    size = sum(len(batch.places) for batch in batches)
    return [(some, share) for some in blocks for share in spans(len(batches), len(batches) * 2 * BATCH // size)]
