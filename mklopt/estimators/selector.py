"""Feature selection by multiple kernel learning with a linear kernel for each feature."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from mklopt.base.jit import clock
from mklopt.estimators.fitting import as_labels, as_table, counted_rows, solved
from mklopt.estimators.plotting import ShowsWeights
from mklopt.estimators.saving import Saves
from mklopt.formulations.kernel.model import NEGLIGIBLE
from mklopt.formulations.linear import LinearMKL
from mklopt.preparation import ColumnScaling, learn_columns
from mklopt.preparation.scaling import is_chosen


class MKLFeatureSelector(Saves, ShowsWeights, SelectorMixin, BaseEstimator):
    """Keeps the columns that `LinearMKL` gives weight to. All classes share them.

    Args:
        C: The cost of a unit of loss. A smaller C keeps fewer columns.
        max_features: The most columns to keep, those of greatest weight.
        class_weight: A dict from label to a factor on C, or "balanced".
        standardize: Whether columns are put on one scale first, as `MKLClassifier` does it. `transform` returns them raw.
        solver: A name or a solver object, as for `mklopt.solve`.
        tol: The certified relative gap that counts as optimal.
        max_time: The most seconds for the solve.

    Attributes:
        weights_: A Series by column name, which adds up to 1.
        result_: The `Result`, with its certificate.
    """

    def __init__(
        self,
        C: float = 1.0,
        max_features: int | None = None,
        *,
        class_weight: Any = None,
        standardize: bool = True,
        solver: Any = "auto",
        tol: float = 1e-6,
        max_time: float | None = None,
    ) -> None:
        self.C, self.max_features, self.class_weight, self.standardize = C, max_features, class_weight, standardize
        self.solver, self.tol, self.max_time = solver, tol, max_time

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.__dict__.pop("result_", None)  # a fit that fails leaves no half of the last one
        if self.max_features is not None and not (isinstance(self.max_features, Integral) and self.max_features > 0):
            raise ValueError(f"max_features must be a positive whole number or None, not {self.max_features!r}")
        began, y = clock(), as_labels(self, y)
        _, X, y, weights = counted_rows(self, as_table(self, X), y, sample_weight)
        inputs = learn_columns(X, ColumnScaling.learn if is_chosen(self.standardize, True) else None, weights)
        problem = LinearMKL(inputs(X), y, self.C, class_weight=self.class_weight, sample_weight=weights)
        result = replace(solved(self, problem, spent=clock() - began), inputs=inputs)
        names = inputs.coding.names or [f"x{j}" for j in range(X.shape[1])]
        self.weights_ = pd.Series(self._by_column(result, result.point.weights), names, name="weight")
        self.result_, self.n_iter_ = result, result.iterations
        return self

    def _by_column(self, result: Any, values: Any) -> Any:
        """The sum over each column's coded ones. A text column has several."""
        return np.bincount(result.inputs.coding.origins, values, self.n_features_in_)

    def _get_support_mask(self) -> Any:
        check_is_fitted(self)
        weights = self.weights_.to_numpy()
        kept = (self._by_column(self.result_, self.result_.support) > 0) & (weights > NEGLIGIBLE * weights.max())
        kept[np.argsort(-weights, kind="stable")[self.max_features or len(weights) :]] = False
        return kept

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags
