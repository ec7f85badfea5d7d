"""Inner products and distances between blocks of rows, dense or sparse."""

from functools import cached_property
from typing import Any

import numpy as np

from mklopt.base.arrays import EPS, Array, Indices, compressed, dense, is_sparse
from mklopt.base.jit import compiled
from mklopt.base.offsets import less_centre
from mklopt.base.tiles import spans

PRODUCT, SQUARED_DISTANCE, MANHATTAN, CHI_SQUARED, INTERSECTION = range(5)

NARROW = 8  # up to this many columns, a plain loop beats a matrix product
SPARSE = 0.33  # the share of non-zeros at which sparse products cost as much as dense ones
CANCELLATION = 1e4  # a distance this much shorter than its rows has lost four digits
SHIFTED = 16  # how many times the rounding of a polynomial may grow, if it takes its products from centred rows
STRIP = 256  # sparse rows that are made dense at a time
WIDE = 2048  # past this many columns, a dense copy of a block of sparse rows no longer fits the cache


class MeasuredRows:
    """The rows that one measure is taken on, less a `centre` if there is one."""

    def __init__(self, values: Any, centre: Array | None = None) -> None:
        if is_sparse(values) and values.shape[1] <= NARROW:
            values = values.toarray()
        self.sparse, self.centre = is_sparse(values), centre
        self.values: Any = values if self.sparse else np.require(values, float, ["C", "W"])

    @cached_property
    def norms(self) -> Array:
        """The squared length of each row."""
        if self.sparse:
            return np.asarray((self.values * self.values).sum(axis=1))
        return np.einsum("ij,ij->i", self.values, self.values)

    @cached_property
    def largest_norm(self) -> float:
        return float(self.norms.max())

    @cached_property
    def shifts(self) -> Array:
        """What each row adds to an inner product to undo the centring."""
        if self.centre is None:
            return np.zeros(self.values.shape[0])
        return self.values @ self.centre + self.centre @ self.centre / 2

    def gram(self) -> Array:
        return np.ascontiguousarray(dense(self.values @ self.values.T))


def centred(X: Array, training: MeasuredRows | None) -> MeasuredRows:
    """X less the medians of some training rows. That leaves categorical columns mostly 0, however they were coded."""
    if training is None:
        sample = np.sort(X[:: len(X) // 16 + 1], axis=0)
        centre = sample[len(sample) // 2]
        sparse = X.shape[1] <= WIDE and np.mean(sample != centre) < SPARSE - 4 / X.shape[1]
    else:
        centre, sparse = training.centre, training.sparse
    return MeasuredRows(compressed(X - centre) if sparse else X - centre, centre)


def centred_where_full(X: Any, training: MeasuredRows | None) -> MeasuredRows:
    """Sparse X less the medians of some training rows, in the columns that have no zeros to lose, such as a year."""
    if training is None:
        full = np.flatnonzero(np.bincount(X.indices) == X.shape[0])
        if not len(full):
            return MeasuredRows(X)
        centre = np.zeros(X.shape[1])
        centre[full] = np.median(X[:: X.shape[0] // 16 + 1][:, full].toarray(), axis=0)
    elif training.centre is None:
        return MeasuredRows(X)
    else:
        centre = training.centre
    return MeasuredRows(less_centre(X, centre), centre)


def accuracy(features: MeasuredRows) -> float:
    """The relative error of a sum over the columns. Its roundings add up as a random walk."""
    return EPS * (4 + np.sqrt(features.values.size / features.values.shape[0]))


def takes_products(kind: int, features: MeasuredRows) -> bool:
    """Whether `measure` gives inner products, from a matrix product."""
    return kind <= SQUARED_DISTANCE and features.values.shape[1] > NARROW


def measure(kind: int, left: MeasuredRows, rows: Indices, right: MeasuredRows, cols: Indices) -> Array:
    """The measure between some rows of `left` and some of `right`, or the inner products that it is made from."""
    out = np.empty((len(rows), len(cols)))
    if takes_products(kind, left):
        _inner_products(left, rows, right, cols, out)
    elif left.sparse:
        first, second = left.values[rows], right.values[cols]
        used = np.union1d(first.indices, second.indices)
        for count, chunk in enumerate(np.array_split(used, 1 + len(used) // WIDE)):
            A, B = first[:, chunk].toarray(), second[:, chunk].toarray()
            _sum_over_columns(kind, A, np.arange(len(A)), B, np.arange(len(B)), out, count > 0)
    else:
        _sum_over_columns(kind, left.values, rows, right.values, cols, out, False)
    return out


def recompute_short_distances(
    block: Array, left: MeasuredRows, rows: Indices, right: MeasuredRows, cols: Indices
) -> None:
    """Take the squared distances that cancelled from the rows' differences instead."""
    i, j = np.nonzero(CANCELLATION * block < left.norms[rows, None] + right.norms[cols])
    entries = left.values.size / len(left.norms)
    for some in spans(len(i), int(2**16 / max(entries, 1))):
        differences = left.values[rows[i[some]]] - right.values[cols[j[some]]]
        block[i[some], j[some]] = (differences * differences).sum(axis=1)


def _inner_products(left: MeasuredRows, rows: Indices, right: MeasuredRows, cols: Indices, out: Array) -> None:
    A, B = left.values, right.values
    if not left.sparse:
        np.matmul(A[rows], B[cols].T, out=out)
    elif A.shape[1] <= WIDE:
        first, second = (A.indptr, A.indices, A.data), (B.indptr, B.indices, B.data)
        for start in range(0, len(cols), STRIP):
            _sparse_products(*first, rows, *second, cols[start : start + STRIP], A.shape[1], out, start)
    else:
        by_feature = B[cols].tocsc()
        _wide_products(A.indptr, A.indices, A.data, rows, by_feature.indptr, by_feature.indices, by_feature.data, out)


@compiled
def _sum_over_columns(kind: int, A: Array, rows: Indices, B: Array, cols: Indices, out: Array, add: bool) -> None:
    width, count = A.shape[1], len(cols)
    if width == 0 and not add:  # as for sparse rows that are all zero, or linear kernels whose weights cancel
        out[:] = 0.0
    block = np.empty((width, count))  # transposed, so that the inner loop runs along memory
    for j in range(count):
        for k in range(width):
            block[k, j] = B[cols[j], k]
    for i in range(len(rows)):
        for k in range(width):
            x, keep = A[rows[i], k], add or k > 0
            if kind == PRODUCT:
                for j in range(count):
                    out[i, j] = (out[i, j] if keep else 0.0) + x * block[k, j]
            elif kind == SQUARED_DISTANCE:
                for j in range(count):
                    out[i, j] = (out[i, j] if keep else 0.0) + (x - block[k, j]) ** 2
            elif kind == MANHATTAN:
                for j in range(count):
                    out[i, j] = (out[i, j] if keep else 0.0) + abs(x - block[k, j])
            elif kind == CHI_SQUARED:
                for j in range(count):
                    out[i, j] = (out[i, j] if keep else 0.0) + (x - block[k, j]) ** 2 / max(x + block[k, j], 1e-300)
            else:
                for j in range(count):
                    out[i, j] = (out[i, j] if keep else 0.0) + min(x, block[k, j])


@compiled
def _sparse_products(
    starts: Indices, places: Indices, values: Array, rows: Indices,
    other_starts: Indices, other_places: Indices, other_values: Array, cols: Indices, width: int, out: Array,
    start: int,
) -> None:  # fmt: skip
    block = np.zeros((width, len(cols)))
    for j in range(len(cols)):
        for entry in range(other_starts[cols[j]], other_starts[cols[j] + 1]):
            block[other_places[entry], j] = other_values[entry]
    for i in range(len(rows)):
        first, last = starts[rows[i]], starts[rows[i] + 1] - 1
        total = out[i, start:]
        for j in range(len(cols)):
            total[j] = 0.0
        for entry in range(first, last + 1, 4):  # four entries at a time, which saves loads and stores of `out`
            e1, e2, e3 = min(entry + 1, last), min(entry + 2, last), min(entry + 3, last)
            x0, x1, x2, x3 = values[entry], values[e1] * (e1 > entry), values[e2] * (e2 > e1), values[e3] * (e3 > e2)
            z0, z1, z2, z3 = block[places[entry]], block[places[e1]], block[places[e2]], block[places[e3]]
            for j in range(len(cols)):
                total[j] += x0 * z0[j] + x1 * z1[j] + x2 * z2[j] + x3 * z3[j]


@compiled
def _wide_products(
    starts: Indices, places: Indices, values: Array, rows: Indices,
    feature_starts: Indices, feature_rows: Indices, feature_values: Array, out: Array,
) -> None:  # fmt: skip
    """Each entry of a row meets only the columns that hold the same feature."""
    for i in range(len(rows)):
        total = out[i]
        for j in range(len(total)):
            total[j] = 0.0
        for entry in range(starts[rows[i]], starts[rows[i] + 1]):
            feature, value = places[entry], values[entry]
            for other in range(np.uint64(feature_starts[feature]), np.uint64(feature_starts[feature + 1])):
                total[np.uint64(feature_rows[other])] += value * feature_values[other]


@compiled
def rescale(block: Array, factor: float, row_terms: Array, col_terms: Array) -> None:
    for i in range(len(row_terms)):
        row, own = block[i], row_terms[i]
        for j in range(len(col_terms)):
            row[j] = factor * row[j] + (own + col_terms[j])


@compiled
def to_distances(products: Array, row_norms: Array, col_norms: Array) -> None:
    for i in range(len(row_norms)):
        row = products[i]
        for j in range(len(col_norms)):
            lengths = row_norms[i] + col_norms[j]
            distance = lengths - 2 * row[j]
            row[j] = distance if distance >= 8 * EPS * lengths else 0.0  # equal rows are at distance 0 exactly
