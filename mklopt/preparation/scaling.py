"""Put raw columns on one scale, each for what it is, as learnt on the training rows.

| kind | how it is told | what it becomes |
|---|---|---|
| indicator | it has two values | those are `STEP` apart; unit variance would make the rarest ones the loudest |
| count | it has zeros, among other columns that are mostly zeros | within [-1, 1], and its zeros stay |
| measurement | any other | mean 0 and variance 1, once a long tail is drawn in |

The values decide, and not their storage, so sparse and dense input give the same model. A row of weight 2 counts twice.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mklopt.base.arrays import Array, Indices, dense, is_sparse
from mklopt.base.moments import CONSTANT, column_means, column_variances

STEP = 2**0.5  # the distance between two rows that differ, which is the typical one in a standardised measurement
MOSTLY_ZERO = 0.25  # the share of non-zeros below which columns hold counts or word weights
HARDLY_ZERO = 0.98  # and above which one of them is a measurement all the same
LESS_SKEWED = 0.5  # how much skewness a logarithm must remove to be taken
SMALL_TALLY = 10  # a column that counts from 0 to at most so many steps has no long tail, however skewed it is
LEAST_KNEE = 1e-100  # as a share of the column's largest value, so that x / knee can't overflow
LEAST_CHANGE = 1e-6  # of a column that was constant, as a share of its value, that counts as a standard deviation


@dataclass(frozen=True, eq=False)
class Tails:
    """Logarithms of the non-negative columns that they make clearly less skewed.

    Amounts and intensities are like that, and their few largest values would otherwise decide every distance. The map
    is asinh(x / knee), which is a logarithm above the least positive training value and takes zero and less as well.
    """

    columns: Indices
    knee: Array

    @classmethod
    def learn(cls, X: Array, weights: Array | None = None) -> Self:
        skewness = _skewness(X, weights)
        columns = np.flatnonzero((skewness > LESS_SKEWED) & (X.min(axis=0) >= 0))
        X = X[:, columns]
        knee = X.min(axis=0, where=LEAST_KNEE * X.max(axis=0) < X, initial=np.inf)
        helps = np.abs(_skewness(np.arcsinh(X / knee), weights)) < skewness[columns] - LESS_SKEWED
        return cls(columns[helps], knee[helps])

    def __call__(self, X: Array) -> Array:
        if not len(self.columns):
            return X
        X = X.copy(order="K")
        X[:, self.columns] = np.arcsinh(X[:, self.columns] / self.knee)
        return X


@dataclass(frozen=True, eq=False)
class ColumnScaling:
    """The columns `moved` become (tails(x) - centre) · factor. The others only take their factor, so their zeros stay."""

    factor: Array  # (columns,)
    moved: Indices
    centre: Array  # (moved,)
    tails: Tails | None = None  # on the moved columns

    @classmethod
    def learn(cls, X: Any, weights: Array | None = None, for_outliers: bool = False) -> Self:
        """Each column by its kind. `for_outliers` keeps the tails, and makes any change in a constant column count."""
        weights = np.ones(X.shape[0]) if weights is None else weights
        low, high = dense(X.min(axis=0)).ravel(), dense(X.max(axis=0)).ravel()
        filled = weights @ (X != 0) / weights.sum()  # each column's share of non-zeros
        graded = _is_graded(X, low, high)
        has_counts = graded.any() and filled[graded].mean() < MOSTLY_ZERO
        counts = has_counts & (filled < HARDLY_ZERO)
        indicators = ~graded & ~counts & (low < high)
        mostly_zero = filled.sum() < MOSTLY_ZERO * np.count_nonzero(filled)
        keeps_zeros = counts | (~graded & ((low == 0) | (high == 0)) & mostly_zero)
        moved = np.flatnonzero(~keeps_zeros)
        values, tails = dense(X if len(moved) == len(low) else X[:, moved]), None
        if not for_outliers:
            own = np.flatnonzero(graded[moved])
            tails = Tails.learn(values[:, own], weights)
            skewed = own[tails.columns]
            is_tally = (low[moved][skewed] == 0) & (high[moved][skewed] <= SMALL_TALLY * tails.knee)
            tails = Tails(skewed[~is_tally], tails.knee[~is_tally])
        standard = cls.standard(tails(values) if tails else values, weights)
        factor = 1 / np.maximum(np.maximum(-low, high), 1.0)
        factor[moved] = standard.factor
        factor[indicators] = STEP / (high - low)[indicators]
        if for_outliers:
            constant = factor == 0
            factor[constant] = 1 / (LEAST_CHANGE * np.where(high[constant] == 0, 1.0, np.abs(high[constant])))
        return cls(factor, moved, standard.centre, tails)

    @classmethod
    def standard(cls, X: Array, weights: Array | None = None) -> Self:
        """Mean 0 and variance 1 for every column. A constant one becomes 0."""
        centre, spread = column_means(X, weights), np.sqrt(column_variances(X, weights))
        return cls(1 / np.where(spread > CONSTANT * np.abs(centre), spread, np.inf), np.arange(X.shape[1]), centre)

    def __call__(self, X: Any) -> Any:
        if is_sparse(X) and 2 * len(self.moved) < X.shape[1]:
            return self._keeping_zeros(X)
        X = dense(X)
        if len(self.moved) == X.shape[1]:
            return self._moved(X)
        scaled = X * self.factor
        scaled[:, self.moved] = self._moved(X[:, self.moved])
        return scaled

    def _moved(self, values: Array) -> Array:
        centred = (self.tails(values) if self.tails else values) - self.centre
        centred *= self.factor[self.moved]
        return centred

    def _keeping_zeros(self, X: Any) -> Any:
        from scipy import sparse

        factor = self.factor.copy()
        factor[self.moved] = 0.0
        spread_out = sparse.eye_array(len(factor), format="csr")[self.moved]
        return X @ sparse.diags_array(factor) + sparse.csr_array(self._moved(dense(X[:, self.moved]))) @ spread_out


def _is_graded(X: Any, low: Array, high: Array) -> Any:
    """Which columns have a value between their least and their largest."""
    if not is_sparse(X):
        return ((low < X) & (high > X)).any(axis=0)
    between = (low[X.indices] < X.data) & (X.data < high[X.indices])
    has_zeros = np.bincount(X.indices, minlength=len(low)) < X.shape[0]
    return (np.bincount(X.indices, between, len(low)) > 0) | (has_zeros & (low < 0) & (high > 0))


def _skewness(X: Array, weights: Array | None) -> Array:
    Z = ColumnScaling.standard(X, weights)(X)
    weights = np.ones(len(Z)) if weights is None else weights
    return np.einsum("i,ij,ij,ij->j", weights / weights.sum(), Z, Z, Z)


def is_chosen(setting: Any, automatic: bool) -> bool:
    """Whether to standardise. With "auto", what the user gives is in the data's units, and only the rest is."""
    if setting not in ("auto", True, False):
        raise ValueError(f"standardize must be 'auto', True or False, not {setting!r}")
    return automatic if setting == "auto" else bool(setting)
