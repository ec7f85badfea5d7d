"""Kernel functions.

Each is a profile of a measure t between two rows: exp(-γt) of a distance, or a power of a similarity. Kernels that differ
only in the profile's parameter share one block of t.
"""

import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from mklopt.base.arrays import Array, Indices, as_floats, as_positive, is_sparse
from mklopt.kernels._geometry import function_spaces, measures
from mklopt.kernels._geometry.measures import MeasuredRows


@dataclass(frozen=True, repr=False)
class Kernel:
    """A kernel on some `columns` of X, given by position or by name; by default on all."""

    _: KW_ONLY
    columns: Any = None
    name: str | None = None

    kind: ClassVar[int] = measures.PRODUCT
    decays: ClassVar[bool] = False  # whether the profile is exp(-parameter · t), and not t ** parameter
    needs_counts: ClassVar[bool] = False  # whether it is positive semidefinite on non-negative data only

    def __post_init__(self) -> None:
        if self.columns is not None:
            object.__setattr__(self, "columns", _as_columns(self.columns))

    def on(self, columns: Any) -> Self:
        """The same kernel on other columns."""
        other = object.__new__(type(self))  # `replace` would check every setting again, for each of thousands
        vars(other).update(vars(self), columns=None if columns is None else _as_columns(columns))
        return other

    @property
    def parameter(self) -> float:
        return 1.0

    @property
    def measure_key(self) -> Hashable:
        """Kernels with equal keys have the same t."""
        return type(self).__name__, self.kind, self.columns

    def features(self, X: Any, training: MeasuredRows | None) -> MeasuredRows:
        """What the measure is taken on, from this kernel's columns of the training rows, or of new ones."""
        if self.needs_counts and X.min() < 0:
            raise ValueError(f"{self} needs non-negative data, such as histograms, but X holds {X.min():.3g}")
        return MeasuredRows(X)

    def raw_measure(self, left: MeasuredRows, rows: Indices, right: MeasuredRows, cols: Indices) -> Array:
        return measures.measure(self.kind, left, rows, right, cols)

    def finish_measure(
        self, block: Array, left: MeasuredRows, rows: Indices, right: MeasuredRows, cols: Indices
    ) -> None:
        """Turn a block of the raw measure into t, in place."""

    def has_dear_products(self, features: MeasuredRows) -> bool:
        """Whether the raw measure is an inner product that costs far more than reading it from memory."""
        return measures.takes_products(self.kind, features) and self.cost(features) > 6

    def cost(self, features: MeasuredRows) -> float:
        """About how many nanoseconds the raw measure takes for a pair of rows."""
        X = features.values
        if features.sparse:
            return 1 + X.nnz / X.shape[0] * (0.1 if self.kind <= measures.SQUARED_DISTANCE else 1)
        return 0.3 + X.shape[1] * (0.03 if self.kind <= measures.SQUARED_DISTANCE else 0.15)

    def self_measure(self, features: MeasuredRows) -> Array:
        """The similarity of each row with itself."""
        return features.norms

    def accuracy(self, parameters: Array, features: MeasuredRows) -> Any:
        """How far the values for each of `parameters` may be off, as a share of √(K_ii K_jj)."""
        return measures.accuracy(features)

    def function_space(self, X: Any, row_scales: Array | None) -> Array:
        """What it can fit on the rows X, which have `row_scales` under a unit diagonal; see `function_spaces`."""
        return function_spaces.arbitrary(X)

    def __repr__(self) -> str:
        settings = {
            field.name: getattr(self, field.name) for field in sorted(fields(self), key=lambda f: bool(f.kw_only))
        }
        shown = (
            f"{key}={f'{value:.4g}' if isinstance(value, float) else repr(list(value) if key == 'columns' else value)}"
            for key, value in settings.items()
            if value is not None
        )
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclass(frozen=True, repr=False)
class _Decaying(Kernel):
    gamma: float = 1.0

    decays: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        as_positive(self.gamma, "gamma")

    @property
    def parameter(self) -> float:
        return self.gamma


class Gaussian(_Decaying):
    """exp(-γ ‖x - z‖²)"""

    kind = measures.SQUARED_DISTANCE

    def features(self, X: Any, training: MeasuredRows | None) -> MeasuredRows:
        # Past a few columns the distances come from inner products, which cancel unless the data is centred.
        if X.shape[1] <= measures.NARROW:
            return MeasuredRows(X)
        return measures.centred_where_full(X, training) if is_sparse(X) else measures.centred(X, training)

    def finish_measure(
        self, block: Array, left: MeasuredRows, rows: Indices, right: MeasuredRows, cols: Indices
    ) -> None:
        if not measures.takes_products(self.kind, left):
            return
        measures.to_distances(block, left.norms[rows], right.norms[cols])
        if self.gamma * right.largest_norm > measures.CANCELLATION:  # the rounding would show in the kernel
            measures.recompute_short_distances(block, left, rows, right, cols)

    def accuracy(self, parameters: Array, features: MeasuredRows) -> Any:
        if not measures.takes_products(self.kind, features):
            return measures.accuracy(features)
        cancellation = np.minimum(parameters * features.largest_norm, measures.CANCELLATION)
        return measures.accuracy(features) * (1 + cancellation)


class Laplacian(_Decaying):
    """exp(-γ ‖x - z‖₁)"""

    kind = measures.MANHATTAN


class ChiSquared(_Decaying):
    """exp(-γ Σ (x_j - z_j)² / (x_j + z_j)), for non-negative data."""

    kind = measures.CHI_SQUARED
    needs_counts = True


class HistogramIntersection(Kernel):
    """Σ min(x_j, z_j), for non-negative data."""

    kind = measures.INTERSECTION
    needs_counts = True

    def self_measure(self, features: MeasuredRows) -> Array:
        return np.asarray(features.values.sum(axis=1))

    def function_space(self, X: Any, row_scales: Array | None) -> Array:
        if row_scales is not None:
            return function_spaces.arbitrary(X)
        by_column = (function_spaces.arbitrary(X[:, [j]]) for j in range(X.shape[1]))
        return function_spaces.joined(by_column, X.shape[0])


class Linear(Kernel):
    """x'z"""

    def function_space(self, X: Any, row_scales: Array | None) -> Array:
        return function_spaces.polynomial(X, 1, True, 1.0 if row_scales is None else row_scales)


@dataclass(frozen=True, repr=False)
class Polynomial(Kernel):
    """(offset + γ x'z) ** degree"""

    degree: int = 2
    gamma: float = 1.0
    offset: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if as_positive(self.degree, "degree") % 1:
            raise ValueError(f"degree must be a whole number, not {self.degree!r}")
        as_positive(self.gamma, "gamma")
        as_positive(self.offset, "offset", allow_zero=True)

    @property
    def parameter(self) -> float:
        return self.degree

    @property
    def measure_key(self) -> Hashable:
        return Polynomial, self.columns, self.gamma, self.offset

    def finish_measure(
        self, block: Array, left: MeasuredRows, rows: Indices, right: MeasuredRows, cols: Indices
    ) -> None:
        measures.rescale(
            block, self.gamma, self.gamma * left.shifts[rows] + self.offset, self.gamma * right.shifts[cols]
        )

    def self_measure(self, features: MeasuredRows) -> Array:
        return self.offset + self.gamma * np.maximum(features.norms + 2 * features.shifts, 0.0)

    def accuracy(self, parameters: Array, features: MeasuredRows) -> Any:
        return parameters * measures.accuracy(features) * (1 if features.centre is None else measures.SHIFTED)

    def function_space(self, X: Any, row_scales: Array | None) -> Array:
        scales = 1.0 if row_scales is None else row_scales
        return function_spaces.polynomial(X, int(self.degree), not self.offset, scales)


@dataclass(frozen=True, repr=False)
class Custom(Kernel):
    """Your own kernel.

    Args:
        function: `function(A, B)` takes two blocks of rows, and returns their len(A) × len(B) kernel values.
        assume_psd: Your word that it is positive semidefinite. It is then tested on a sample of the rows, and not on all.
    """

    function: Callable[[Any, Any], Any]
    assume_psd: bool = False

    @property
    def measure_key(self) -> Hashable:
        return id(self.function), self.columns

    def raw_measure(self, left: MeasuredRows, rows: Indices, right: MeasuredRows, cols: Indices) -> Array:
        values = as_floats(self.function(left.values[rows], right.values[cols]), f"the result of {self}")
        if values.shape != (len(rows), len(cols)):
            raise ValueError(
                f"{self} returned the shape {values.shape} for blocks of {len(rows)} and {len(cols)} rows. "
                "It must return a value for each pair of rows, with a row for each row of the first block."
            )
        return values

    def has_dear_products(self, features: MeasuredRows) -> bool:
        return False

    def cost(self, features: MeasuredRows) -> float:
        return 10 + super().cost(features)

    def self_measure(self, features: MeasuredRows) -> Array:
        count = features.values.shape[0]
        blocks = np.array_split(np.arange(count), 1 + count // 64)
        return np.concatenate([self.raw_measure(features, rows, features, rows).diagonal() for rows in blocks])

    def __repr__(self) -> str:
        columns = "" if self.columns is None else f", columns={list(self.columns)}"
        return f"Custom({self.name or getattr(self.function, '__name__', type(self.function).__name__)}{columns})"


def _as_columns(columns: Any) -> Sequence[int | str]:
    if type(columns) in (int, str):
        return (columns,)
    items = columns.tolist() if hasattr(columns, "tolist") else columns
    items = list(items) if isinstance(items, list | tuple | range) else [items]
    if items and type(items[0]) is bool:
        items = np.flatnonzero(items).tolist()
    try:
        if items:
            return tuple([item if isinstance(item, str) else operator.index(item) for item in items])
    except TypeError:
        pass
    raise ValueError(f"columns must list at least one column, by position or by name, not {columns!r}")
