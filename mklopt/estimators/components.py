"""Sparse principal components as a transformer."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from mklopt.base.arrays import Array, dense
from mklopt.deflation import sparse_components
from mklopt.driver import NotOptimalWarning
from mklopt.estimators.fitting import accepted, as_features
from mklopt.estimators.saving import Saves
from mklopt.formulations.covariance.inputs import as_samples, refuse_if_too_many
from mklopt.formulations.sparse_pca import SparsePCA
from mklopt.preparation.scaling import ColumnScaling, is_chosen


class SparseComponents(Saves, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Principal components with few non-zeros each, and a bound on what any as sparse could explain.

    Args:
        n_components: How many. By default two, or one for each entry of a list `k`.
        k: The most non-zeros of a component, or a list with a number for each. From the number of columns on, this is PCA.
        standardize: Whether the components are those of the correlations, and not of the covariances.
        solver: A name or a solver object, as for `mklopt.solve`.
        tol: The certified relative gap that counts as optimal for each component.
        max_time: The most seconds for each component.

    Attributes:
        components_: (components, columns), unit vectors.
        explained_variance_, explained_variance_ratio_: What each component adds to those before it.
        mean_, scale_: `transform` is (X - mean_) / scale_ @ components_.T.
        results_: A `Result` for each component. `result_` is the first, and `table_` sums them up.
    """

    def __init__(
        self,
        n_components: int | None = None,
        k: Any = 5,
        *,
        standardize: bool = True,
        solver: Any = "auto",
        tol: float = 1e-6,
        max_time: float | None = None,
    ) -> None:
        self.n_components, self.k, self.standardize = n_components, k, standardize
        self.solver, self.tol, self.max_time = solver, tol, max_time

    def fit(self, X: Any, y: Any = None) -> Self:
        X = as_features(self, X, ensure_min_samples=2)
        refuse_if_too_many(X.shape[1])
        sizes, X = self._sizes(X.shape[1]), as_samples(dense(X), "SparsePCA")
        factor = ColumnScaling.standard(X).factor * is_chosen(self.standardize, True)
        self.mean_, self.scale_ = X.mean(axis=0), 1 / np.where(factor > 0, factor, 1.0)
        X = (X - self.mean_) / self.scale_
        problem = SparsePCA(X.T @ X / (len(X) - 1), sizes[0], names=getattr(self, "feature_names_in_", None))
        with warnings.catch_warnings(action="ignore", category=NotOptimalWarning):
            found = sparse_components(problem, sizes, self.solver, tol=self.tol, max_time=self.max_time, progress=False)
        self.results_, self.table_ = [*map(accepted, found.results)], found.table
        self.result_, self.n_iter_ = self.results_[0], max(result.iterations for result in self.results_)
        self.components_, self.n_components_ = found.loadings, len(sizes)
        self.explained_variance_, self.explained_variance_ratio_ = (
            found.explained_variance,
            found.explained_variance_ratio,
        )
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        X = as_features(self, X, reset=False)
        loadings = (self.components_ / self.scale_).T
        return X @ loadings - self.mean_ @ loadings

    def inverse_transform(self, X: Any) -> Array:
        """The rows nearest to the mean that have these scores."""
        check_is_fitted(self)
        return check_array(X) @ np.linalg.pinv(self.components_.T) * self.scale_ + self.mean_

    def _sizes(self, width: int) -> list[float]:
        listed, count = np.ndim(self.k) == 1, self.n_components
        if count is None:
            count = len(self.k) if listed else min(2, width)
        if not isinstance(count, Integral) or not 1 <= int(count) <= width:
            raise ValueError(f"n_components must be a whole number from 1 to n_features={width}, not {count!r}")
        if listed and len(self.k) != count:
            raise ValueError(f"k lists {len(self.k)} sizes, but n_components is {count}")
        return list(self.k) if listed else [self.k] * count

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
