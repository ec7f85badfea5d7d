"""What a study fits: a formulation with a solver, or any scikit-learn estimator. Both are scored alike."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple, Protocol

import numpy as np

from mklopt import formulations
from mklopt.base.arrays import dense, is_sparse
from mklopt.comparison import ready_driver
from mklopt.files import Data
from mklopt.preparation import learn_columns
from mklopt.preparation.learning import plainly
from mklopt.preparation.views import entries_of
from mklopt.recipe import Preparation, Recipe
from mklopt.result import Result
from mklopt.solvers import registry
from mklopt.solvers.contract import Solver
from mklopt.summary import has_kernels

SHARES = ("test_accuracy", "balanced_accuracy", "auc", "test_r2")  # scores of at most 1
SCORES = (*SHARES, "test_rmse", "test_log_likelihood")


class Fitted(NamedTuple):
    row: Mapping[str, Any]
    scores: Callable[[Data], dict[str, float]]


class Learner(Protocol):
    @property
    def labelled(self) -> bool: ...

    @property
    def takes_raw_tables(self) -> bool:
        """Whether text and gaps are dealt with, and so are no errors in a file."""

    @property
    def criterion(self) -> str:
        """The score that cross-validation maximises, or "" if there is none."""

    def check(self, data: Data) -> None:
        """Raise a ValueError for a mistake that shows without fitting."""

    def fit(self, data: Data, seed: int) -> Fitted: ...


@dataclass(frozen=True)
class Solving:
    recipe: Recipe
    solver: Solver | str
    limits: Mapping[str, Any]

    @property
    def labelled(self) -> bool:
        return self.recipe.labelled

    @property
    def takes_raw_tables(self) -> bool:
        return self.recipe.takes_raw_tables

    @property
    def criterion(self) -> str:
        if self.recipe.is_regression:
            return "test_r2"
        if self.labelled:
            return "test_accuracy"
        is_network = issubclass(self.recipe.formulation, formulations.SparseInverseCovariance)
        return "test_log_likelihood" if is_network else ""

    def check(self, data: Data) -> None:
        registry.resolve(self.solver, self.recipe.pose(data)[0])

    def fit(self, data: Data, seed: int) -> Fitted:
        problem, preparation = self.recipe.pose(data)
        driver = ready_driver(problem, deepcopy(self.solver), **self.limits)
        result = driver.finish(progress=False, failures=(Exception,))
        return Fitted(_row(result), partial(self._scores, result, preparation))

    def _scores(self, result: Result, preparation: Preparation, test: Data) -> dict[str, float]:
        if result.status == "failed" or not np.isfinite(result.primal) or not self.criterion:
            return {}
        if not self.labelled:
            (X,) = preparation.inputs(test)
            return _likelihood(result.point.precision, dense(X[:, result.names]) if is_sparse(X) else X)
        if self.recipe.is_regression:
            return _regression_scores(test.y, preparation.predict(result, test))
        inputs = preparation.inputs(test)
        return _class_scores(test.y, result.predict(*inputs), result.decision_function(*inputs), result.classes)


@dataclass(frozen=True)
class Estimating:
    """An estimator on coded and standardised columns, or on the raw table if it is one of ours that scales for itself.

    Unless it has a `random_state` of its own, it gets the run's seed.
    """

    estimator: Any
    labelled: bool = True
    takes_raw_tables: bool = True

    @property
    def criterion(self) -> str:
        from sklearn.base import is_regressor

        return "test_r2" if is_regressor(self.estimator) else "test_accuracy"

    def check(self, data: Data) -> None:
        if data.kernels:
            raise ValueError("an estimator needs features, not precomputed kernels")

    def fit(self, data: Data, seed: int) -> Fitted:
        from sklearn.base import clone

        model, prepared = clone(self.estimator), self._preparer(data)
        if data.views and model.get_params().get("views", "") is None:
            model.set_params(views=data.views)
        unset = (key for key, value in model.get_params().items() if key.endswith("random_state") and value is None)
        began = perf_counter()
        model.set_params(**dict.fromkeys(unset, seed)).fit(prepared(data), data.y)
        row = {"status": "fitted", "time": perf_counter() - began}
        if isinstance(result := getattr(model, "result_", None), Result):
            row = _row(result) | {"time": row["time"]}
        return Fitted(row, lambda test: self._scores(model, prepared(test), test.y))

    def _preparer(self, data: Data) -> Callable[[Data], Any]:
        """From the training data or test data to the estimator's X."""
        columns, settings = learn_columns(data.table(), plainly), self.estimator.get_params()
        is_ours = type(self.estimator).__module__.startswith("mklopt.") and settings["standardize"] is not False
        scales_itself = is_ours and all(isinstance(kernel, str) for _, kernel in entries_of(settings["kernels"]))
        names = data.columns if scales_itself else columns.coding.coded_names

        def prepared(rows: Data) -> Any:
            X = rows.features(data.columns, data.X.shape[1])
            return replace(rows, X=X if scales_itself else columns(X), columns=names).table()

        return prepared

    def _scores(self, model: Any, X: Any, y: Any) -> dict[str, float]:
        if self.criterion == "test_r2":
            return _regression_scores(y, model.predict(X))
        rank = getattr(model, "decision_function", None) or getattr(model, "predict_proba", None)
        return _class_scores(y, model.predict(X), rank and rank(X), getattr(model, "classes_", ()))


def _row(result: Result) -> dict[str, Any]:
    kept = "kernels_kept" if has_kernels(result.problem) else "kept"
    return result.row | {
        kept: result.problem.count_kept(result.point),
        "method": result.method,
        "message": result.message,
    }


def _class_scores(y: Any, predicted: Any, ranks: Any, classes: Any) -> dict[str, float]:
    """With several classes, the AUC is the mean over each against the rest."""
    from sklearn.metrics import roc_auc_score

    right = np.asarray(predicted) == y
    scores = {"test_accuracy": right.mean(), "balanced_accuracy": np.mean([right[y == c].mean() for c in np.unique(y)])}
    if ranks is not None:
        columns = np.reshape(ranks, (len(y), -1)).T
        pairs = zip(classes[-1:] if len(columns) == 1 else classes, columns, strict=False)
        if areas := [roc_auc_score(y == c, column) for c, column in pairs if 0 < np.mean(y == c) < 1]:
            scores["auc"] = np.mean(areas)
    return scores


def _regression_scores(y: Any, predicted: Any) -> dict[str, float]:
    from sklearn.metrics import r2_score, root_mean_squared_error

    return {"test_r2": r2_score(y, predicted), "test_rmse": root_mean_squared_error(y, predicted)}


def _likelihood(precision: Any, X: Any) -> dict[str, float]:
    from sklearn.covariance import empirical_covariance, log_likelihood

    return {"test_log_likelihood": log_likelihood(empirical_covariance(X, assume_centered=True), precision)}
