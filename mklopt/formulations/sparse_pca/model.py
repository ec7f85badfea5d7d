"""From the relaxation to what users want: a sparse unit vector, and the variance that it explains."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mklopt.base.arrays import EPS, Array, Indices, as_floats, as_symmetric
from mklopt.base.spectra import lowest_eigenpairs

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Component:
    """A sparse loading. No unit vector with as few non-zeros has a variance above `bound`."""

    loading: Array
    variance: float
    bound: float
    total_variance: float
    names: Sequence[Any]

    @property
    def shortfall(self) -> float:
        """How far `variance` can be below the NP-hard optimum, as a share of `bound`."""
        return max(self.bound - self.variance, 0.0) / abs(self.bound) if self.bound else 0.0

    @property
    def explained_variance_ratio(self) -> float:
        return self.variance / self.total_variance if self.total_variance else 0.0

    @property
    def support(self) -> pd.Series:
        """The non-zeros of the loading by name, the largest first."""
        import pandas as pd

        loading = pd.Series(self.loading, index=self.names, name="loading")
        return loading[self.loading != 0].sort_values(key=abs, ascending=False)


def sparse_loading(S: Array, scores: Array, count: int) -> Array:
    """A unit vector on `count` variables: refit on those that score highest, then exchange some while that gains.

    An exchange is a step of the truncated power method (Yuan and Zhang, 2013).
    """
    support = _largest(scores, count)
    variance, vector = _refit(S, support)
    for _ in range(20):
        following = _largest(np.abs(vector @ S[support]), count)
        if np.array_equal(following, support):
            break
        new_variance, new_vector = _refit(S, following)
        if new_variance <= variance:
            break
        support, variance, vector = following, new_variance, new_vector
    loading = np.zeros(len(S))
    loading[support] = vector * np.sign(vector[np.abs(vector).argmax()])
    return loading


def variance_of(S: Array, loading: Array) -> float:
    support = np.flatnonzero(loading)
    return float(loading[support] @ S[np.ix_(support, support)] @ loading[support])


def deflate(S: Array, loading: Array) -> Array:
    """The covariance that is left once the component's scores are regressed out: a Schur complement (Mackey, 2008)."""
    covariances = S @ loading
    variance = loading @ covariances
    if variance <= len(S) * EPS * np.abs(S.diagonal()).max() * (loading @ loading):
        return S
    covariances /= np.sqrt(variance)
    return S - np.outer(covariances, covariances)


def adjusted_variance(S: Any, loadings: Any) -> Array:
    """The variance that each row of `loadings` adds to the rows before it (Zou, Hastie and Tibshirani, 2006).

    Sparse components are correlated, so their plain variances count some of it twice.
    """
    S, loadings = as_symmetric(S, "S"), as_floats(loadings, "loadings", 2)
    if loadings.shape[1] != len(S):
        raise ValueError(f"loadings must have a row per component and {len(S)} columns, not the shape {loadings.shape}")
    left, added = loadings @ S @ loadings.T, []
    for unit in np.eye(len(loadings)):
        added.append(max(unit @ left @ unit, 0.0))
        left = deflate(left, unit)
    return np.array(added)


def _largest(scores: Array, count: int) -> Indices:
    return np.sort(np.argsort(-scores, kind="stable")[:count])


def _refit(S: Array, support: Indices) -> tuple[float, Array]:
    values, vectors = lowest_eigenpairs(-S[np.ix_(support, support)], 1)
    return -values[0], vectors[:, 0]
