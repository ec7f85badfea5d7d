"""The arithmetic that solvers do with m kernels, wherever their values come from."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from mklopt.base.arrays import EPS, Array, Indices
from mklopt.base.copying import mirror
from mklopt.base.feature_matrix import FeatureMatrix
from mklopt.base.memory import refuse_if_too_large
from mklopt.base.tiles import share_out, spans
from mklopt.kernels._geometry import function_spaces
from mklopt.kernels._sources.measurer import KEPT_SHARE
from mklopt.kernels._sources.source import KernelSource
from mklopt.kernels._sources.sourcing import Part
from mklopt.kernels._sources.stored import Stored

CACHE = 24e6  # bytes that stay in the last-level cache
RESOLVED = 1e-12  # the least share of a trace that centring can leave, and still be more than rounding
SAMPLE = 64  # rows that show a kernel's typical distance


class KernelStack:
    """m kernels K_m between some rows and n columns. Nothing is cached, so every run starts from the same state.

    Coefficients have the shape (n,) or (n, outputs). Their zeros, and kernels of weight zero, cost nothing.
    """

    # A bank knows where its kernels came from, and sets these. A stack that is taken from one doesn't.
    table: FeatureMatrix | None = None  # the data, if the kernels are functions
    ids: Any = None  # of the samples, if they came in a DataFrame
    notes: tuple[str, ...] = ()

    def __init__(self, parts: Sequence[Part], scales: Array, rows: Indices, cols: Indices, memory: float) -> None:
        self._parts, self._rows, self._cols = parts, rows, cols
        self.scales, self.memory = scales, memory

    @classmethod
    def in_memory(cls, matrices: Array, memory: float, scale: float = 1.0, rows: Indices | None = None) -> Self:
        """Some rows, by default all, of `scale` times an (m, n, n) array. Nothing is checked or copied."""
        members, rows = np.arange(len(matrices)), np.arange(matrices.shape[1]) if rows is None else rows
        return cls([Part(Stored(matrices), members, members)], np.full(len(members), scale), rows, rows, memory)

    def __len__(self) -> int:
        return len(self.scales)

    @property
    def n(self) -> int:
        return len(self._cols)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self), len(self._rows), self.n

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for each kernel."""
        return [f"kernel {m}" for m in range(len(self))]

    @property
    def mostly_low_rank(self) -> bool:
        return sum(len(part.places) for part in self._parts if part.source.low_rank) > 0.8 * len(self)

    @property
    def _is_square(self) -> bool:
        """Whether the rows are the training samples, and not new ones."""
        return self._rows is self._cols

    def combine(
        self, weights: Any, rows: Indices | None = None, cols: Indices | None = None, out: Array | None = None
    ) -> Array:
        """The block [rows, cols] of K_η = Σ η_m K_m; by default all of it."""
        symmetric = self._is_square and rows is cols
        rows, cols = _picked(self._rows, rows), _picked(self._cols, cols)
        out = np.empty((len(rows), len(cols))) if out is None else out
        share_out(lambda some: out[some].fill(0.0), spans(len(rows), 256), 4 * out.size)
        for source, members, active in self._weighted(weights) if out.size else ():
            if symmetric:
                source.add_lower_triangle(members, active, rows, out)
            else:
                source.add_combination(members, active, rows, cols, out)
        if symmetric:
            share_out(lambda some: mirror(out, some.start, some.stop), spans(len(rows), 512)[::-1], 4 * out.size)
        return out

    def apply(self, weights: Any, coef: Array, rows: Indices | None = None) -> Array:
        """(K_η coef)[rows], without forming K_η."""
        rows, (cols, values) = _picked(self._rows, rows), self._support(coef)
        out = np.zeros((len(rows), values.shape[1]))
        for source, members, active in self._weighted(weights) if len(cols) and len(rows) else ():
            out += source.apply(members, active, rows, cols, values)
        return out.reshape(len(rows), *coef.shape[1:])

    def products(self, coef: Array, rows: Indices | None = None) -> Array:
        """(K_m coef)[rows] for every m, along the first axis."""
        rows, (cols, values) = _picked(self._rows, rows), self._support(coef)
        out = np.zeros((len(self), len(rows), values.shape[1]))
        for source, places, members in self._parts if len(cols) and len(rows) else ():
            out[places] = source.products(members, rows, cols, values)
        out *= self.scales[:, None, None]
        return out.reshape(len(self), len(rows), *coef.shape[1:])

    def quadratic_forms(self, coef: Array, known: tuple[Array, Array] | None = None) -> Array:
        """coef' K_m coef for every m, summed over the outputs. For one kernel, a `known` η and K_η coef save the pass."""
        if not self._is_square:
            raise ValueError("kernels against new rows have no quadratic forms. Take them from the bank itself.")
        if known is not None and len(self) == 1 and known[0][0] > 0:
            return np.maximum(np.vdot(coef, known[1]) / known[0], 0.0)
        cols, values = self._support(coef)
        out = np.zeros(len(self))
        for source, places, members in self._parts if len(cols) else ():
            out[places] = source.forms(members, cols, values)
        return np.maximum(out * self.scales, 0.0)

    def cost_of_forms(self) -> float:
        """About how many nanoseconds `quadratic_forms` takes."""
        return sum(source.cost_of_forms(members, self.n) for source, _, members in self._parts)

    def matrices(self, rows: Indices | None = None, cols: Indices | None = None) -> Array:
        """The block [rows, cols] of every kernel, along the first axis. By default all of each, whatever the budget."""
        rows, cols = _picked(self._rows, rows), _picked(self._cols, cols)
        out = np.zeros((len(self), len(rows), len(cols)))
        self._add_matrices(rows, cols, out)
        return out

    def __getitem__(self, m: int) -> Array:
        return self.take(np.arange(len(self))[m : m + 1 or None][[0]]).matrices()[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.matrices(), dtype)

    @cached_property
    def diagonals(self) -> Array:
        """(m, n)"""
        table, lines = self._diagonals
        return table[lines] * self.scales[:, None]

    def diagonal(self, weights: Array) -> Array:
        """(n,) the diagonal of K_η."""
        table, lines = self._diagonals
        return np.bincount(lines, weights * self.scales, len(table)) @ table

    def weighted_traces(self, factors: Array) -> Array:
        """(m,) Σ_i factors_i K_m[i, i]"""
        table, lines = self._diagonals
        return (table @ factors)[lines] * self.scales

    @cached_property
    def traces(self) -> Array:
        return self.weighted_traces(np.ones(self.n))

    @cached_property
    def _diagonals(self) -> tuple[Array, Indices]:
        tables = [np.empty((0, self.n))]
        lines = np.empty(len(self), np.intp)
        for source, places, members in self._parts:
            table, own = source.diagonals(members)
            lines[places] = sum(map(len, tables)) + own
            tables.append(table[:, self._cols])
        return np.concatenate(tables), lines

    @cached_property
    def centred_traces(self) -> Array:
        """The traces after centring in feature space; exactly 0 where only rounding is left."""
        return self.n * self.variances(np.ones(self.n))

    def variances(self, counts: Array) -> Array:
        """(m,) The variance in feature space of rows that count so many times; exactly 0 where only rounding is left."""
        near, total = self.centred(), counts.sum()
        squares = near.weighted_traces(counts) / total
        variances = squares - near.quadratic_forms(counts) / total**2
        return np.where(variances > RESOLVED * squares, variances, 0.0)

    @cached_property
    def centred_trace_errors(self) -> Array:
        """The share by which each of `centred_traces` may be off. It is large for a kernel that is nearly constant."""
        centred = np.where(self.centred_traces > 0, self.centred_traces, np.inf)
        return self._accuracies * self.centred().traces / centred

    def centred(self) -> "KernelStack":
        """The same kernels, with columns that lie far from 0 moved to it. For balanced coefficients only the bias differs.

        It is this very stack if there are no such columns.
        """
        parts = [part._replace(source=part.source.centred()) for part in self._parts]
        if all(new.source is old.source for new, old in zip(parts, self._parts, strict=True)):
            return self
        return KernelStack(parts, self.scales, self._rows, self._cols, self.memory)

    def offset_terms(self, weights: Array, coef: Array) -> Array:
        """(terms, outputs) For a `centred` stack: their sum is the constant that K_η coef has lost."""
        cols, values = self._support(coef)
        terms = [source.offset_terms(members, own, cols, values) for source, members, own in self._weighted(weights)]
        return np.vstack([np.zeros((1, values.shape[1])), *terms])

    def rounding_of_forms(self, coef: Array) -> Array:
        """(m,) How far `quadratic_forms` may be off; see `rounding_of_products`."""
        table, lines = self._diagonals
        lengths = np.square(np.sqrt(np.maximum(table, 0.0)) @ np.abs(coef)).sum(axis=1)[lines] * self.scales
        return EPS * lengths + self._accuracies * self.weighted_traces(np.square(coef).sum(axis=1))

    def rounding_of_products(self, weights: Array, coef: Array) -> Array:
        """(n, outputs) How far `apply` may be off, by the size √(K_ii K_jj) |coef_j| of the terms that it adds up.

        One rounding of each term may go the same way, as when a kernel varies by less than its last digit. The larger
        errors of evaluation are taken as independent, so they add up as a random walk (Higham and Mary, 2019).
        """
        weights = np.abs(weights)
        accuracies = self._accuracies + EPS * np.sqrt(np.count_nonzero(weights))
        roots, noisy = (np.sqrt(np.maximum(self.diagonal(each), 0.0)) for each in (weights, weights * accuracies))
        return EPS * np.outer(roots, roots @ np.abs(coef)) + np.outer(noisy, np.sqrt(noisy**2 @ coef**2))

    @cached_property
    def _accuracies(self) -> Array:
        accuracies = np.empty(len(self))
        for source, places, members in self._parts:
            accuracies[places] = source.accuracy(members)
        return accuracies

    def function_space(self, rows: Indices) -> Array:
        """An orthonormal basis of what the kernels and a bias can fit on some rows."""
        spaces = []
        for source, places, members in self._parts:
            known = source.function_spaces(members, self._cols[rows])
            spaces.append(self.take(places)._range(rows) if known is None else known)
        return function_spaces.joined(chain(*spaces), len(rows))

    def _range(self, rows: Indices) -> Iterator[Array]:
        """The function space of kernels that are known only by their values. Each counts by its spread, not its size."""
        sample = np.arange(self.n)[:: self.n // SAMPLE + 1]
        refuse_if_too_large(32.0 * len(rows) ** 2, "the test for separable classes")
        weights = np.zeros(len(self))
        for m in range(len(self)):
            K = self.take(np.array([m])).combine([1.0], sample, sample)
            distances = K.diagonal()[:, None] + K.diagonal() - 2 * K
            if (distances > 0).any():
                weights[m] = 1 / np.median(distances[distances > 0])
            elif self.traces[m]:
                yield function_spaces.arbitrary(self.take(np.array([m])).combine([1.0], rows, rows))
        yield function_spaces.of_matrix(self.combine(weights, rows, rows), float(np.count_nonzero(weights)))

    def take(self, kernels: Indices | None = None, rows: Indices | None = None, scales: Any = 1.0) -> "KernelStack":
        """Some of the kernels, times `scales`, on some of the samples. Nothing is copied."""
        kernels = _picked(np.arange(len(self)), kernels)
        parts = []
        for source, places, members in self._parts:
            member_at = np.full(len(self), -1)
            member_at[places] = members
            if len(new_places := np.flatnonzero(member_at[kernels] >= 0)):
                parts.append(Part(source, new_places, member_at[kernels[new_places]]))
        cols = _picked(self._cols, rows)
        rows = cols if self._is_square else self._rows
        return KernelStack(parts, self.scales[kernels] * scales, rows, cols, self.memory)

    def stored(self) -> "KernelStack":
        """The same kernels for work that reads them often: in memory, if they fit and reading beats computing."""
        return KernelCache(self).take(np.arange(len(self))) if self._worth_storing() else self

    def _worth_storing(self) -> bool:
        size = 8 * len(self) * self.n**2
        reading = len(self) * (0.3 if size < CACHE else 1.0)  # nanoseconds for a pair of rows
        computing = sum(source.cost(members, self.n**2 / 2) for source, _, members in self._parts)
        return self._is_square and size <= (1 - KEPT_SHARE) * self.memory and reading < computing

    def _add_matrices(self, rows: Indices, cols: Indices, out: Sequence[Array] | Array) -> None:
        for source, places, members in self._parts if len(rows) and len(cols) else ():
            source.add_matrices(members, self.scales[places], rows, cols, [out[m] for m in places.tolist()])

    def _weighted(self, weights: Any) -> Iterator[tuple[KernelSource, Indices, Array]]:
        scaled = np.asarray(weights, float) * self.scales
        for source, places, members in self._parts:
            if len(active := np.flatnonzero(scaled[places])):
                yield source, members[active], scaled[places[active]]

    def _support(self, coef: Array) -> tuple[Indices, Array]:
        values = np.asarray(coef, float).reshape(self.n, -1)
        support = np.flatnonzero(values.any(axis=1))
        return self._cols[support], values[support]


class KernelCache:
    """A cache for a changing subset of some kernels. Those that stay from one subset to the next are computed once."""

    def __init__(self, kernels: KernelStack) -> None:
        self.kernels, self._stack = kernels, np.empty((0, kernels.n, kernels.n))
        self._slots: dict[int, int] = {}

    def take(self, which: Indices) -> KernelStack:
        """Those kernels: stored if that pays, and else as they were."""
        subset, n = self.kernels.take(which), self.kernels.n
        if not subset._worth_storing():
            return subset
        if len(which) > len(self._stack):
            room = min(len(self.kernels), 4 * len(which), (1 - KEPT_SHARE) * self.kernels.memory / (8 * n * n))
            self._stack, self._slots = np.empty((int(room), n, n)), {}
        slots = {m: self._slots[m] for m in which.tolist() if m in self._slots}
        new = [m for m in which.tolist() if m not in slots]
        vacant = sorted(set(range(len(which))) - set(slots.values()))[: len(new)]
        self._stack[vacant] = 0.0
        self.kernels.take(np.array(new, np.intp))._add_matrices(
            subset._rows, subset._cols, [self._stack[slot] for slot in vacant]
        )
        self._slots = slots | dict(zip(new, vacant, strict=True))
        part = Part(Stored(self._stack), np.arange(len(which)), np.array([self._slots[m] for m in which.tolist()]))
        samples = np.arange(n)
        return KernelStack([part], np.ones(len(which)), samples, samples, self.kernels.memory)


def _picked(items: Indices, which: Indices | None) -> Indices:
    return items if which is None else items[which]
