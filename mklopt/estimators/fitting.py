"""What every estimator does with its input and with a solve, in scikit-learn's manner."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from mklopt.base.alignment import as_pandas, is_numbered, paired_rows
from mklopt.base.arrays import Array, Indices, as_floats, as_positive, is_pandas
from mklopt.driver import Driver
from mklopt.formulations.kernel.inputs import sample_weights
from mklopt.formulations.problem import Problem
from mklopt.preparation.precomputed import ids_of
from mklopt.result import Result


def solved(estimator: Any, problem: Problem, start: Result | None = None, spent: float = 0.0) -> Result:
    """Solve with the estimator's `solver` and `tol`, in what is left of its `max_time` once some seconds are `spent`."""
    limit = estimator.max_time
    if limit is not None:
        limit = max(as_positive(limit, "max_time", allow_zero=True, allow_infinite=True) - round(spent, 1), 0.0)
    return accepted(Driver(problem, estimator.solver, tol=estimator.tol, max_time=limit, start=start).finish(False))


def accepted(result: Result) -> Result:
    """The result if its point is a model, with a warning if it is a rough one."""
    if result.status == "interrupted":
        raise KeyboardInterrupt  # or a grid search would go on to its next fit
    if result.ray is not None or result.point is None:
        raise ValueError(result.message)
    if result.status == "failed":
        raise RuntimeError(f"{result.solver} failed: {result.message}")
    if not result.finished:
        warnings.warn(f"{result.solver} ended as {result.status!r}: {result.message}", ConvergenceWarning, stacklevel=2)
    return result


def as_table(estimator: Any, X: Any, reset: bool = True) -> Any:
    """X as scikit-learn checks it, but with any text and gaps still in it: a DataFrame, an array or a CSR matrix."""
    first = X[0] if isinstance(X, list | tuple) and X else 0
    if type(X) is dict or len(getattr(X, "shape", ())) == 3 or np.ndim(first) == 2:
        raise ValueError("X looks like a set of kernel matrices, not like features. Pass kernels='precomputed'.")
    if not is_pandas(X := as_pandas(X)) or X.ndim != 2:
        options = {"accept_sparse": "csr", "ensure_all_finite": False, "input_name": "X", "estimator": estimator}
        X = check_array(X, dtype=None, **options)
        if X.dtype == object and not any(isinstance(cell, str) for cell in X.flat):
            X = X.astype(float)
    return validate_data(estimator, X, reset=reset, skip_check_array=True)


def in_order_of(X: Any, values: Any, name: str, estimator: Any) -> Any:
    """Labels or weights for the rows of an estimator's X, by the rule of `mklopt.base.alignment`.

    scikit-learn goes by position, and cuts folds that way. So beside a table of features, indexes of whole numbers that
    aren't the same set are row numbers, and not ids.
    """
    if is_pandas(values) and get_tags(estimator).input_tags.pairwise:
        return values if (ids := ids_of(X)) is None else values.iloc[paired_rows(values, name, ids, len(ids))[1]]
    if not (is_pandas(X) and is_pandas(values)) or len(X) != len(values) or X.index.equals(values.index):
        return values
    if is_numbered(X.index):
        return values
    if X.index.dtype.kind in "iu" or values.index.dtype.kind in "iu":
        if not (X.index.is_unique and X.index.isin(values.index).all()):
            return values
        if is_numbered(values.index):
            raise ValueError(
                f"the index of X is shuffled, and that of {name} is 0, 1, 2, ... Pass {name}.to_numpy() if it is in the "
                f"order of X, or {name}.loc[X.index] if it is in the order from before the shuffle."
            )
    return values.iloc[paired_rows(values, name, X.index, len(X))[1]]


def counted_rows(estimator: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Indices, Any, Any, Array | None]:
    """The rows of a table that have weight: their positions, and X, y and the weights on them, in one order."""
    y, n = in_order_of(X, y, "y", estimator), X.shape[0]
    if y is not None and len(y) != n:
        raise ValueError(f"X has {n} samples, but y has {len(y)}")
    y = None if y is None else np.asarray(y)
    if sample_weight is None:
        return np.arange(n), X, y, None
    weights = sample_weights(in_order_of(X, sample_weight, "sample_weight", estimator), n)
    rows = np.flatnonzero(weights)
    return rows, _safe_indexing(X, rows), None if y is None else y[rows], weights[rows]


class ScoresInOrder:
    """For an estimator whose `score` compares predictions with y: it lines y up with X as `fit` does."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of a classifier, or the R² of a regressor.

        Args:
            X: The rows to predict.
            y: Their labels or targets. A Series is matched with a DataFrame by its ids.
            sample_weight: A weight for each row, matched in the same way.
        """
        y, sample_weight = in_order_of(X, y, "y", self), in_order_of(X, sample_weight, "sample_weight", self)
        return super().score(X, y, sample_weight)  # type: ignore[misc]


def as_features(estimator: Any, X: Any, reset: bool = True, **options: Any) -> Any:
    """X as a float64 array or CSR matrix. The options are those of scikit-learn's `validate_data`."""
    options |= {"accept_sparse": "csr", "dtype": np.float64}
    try:
        if not _is_numeric_frame(X):
            return validate_data(estimator, X, reset=reset, **options)
        # scikit-learn would inspect each column's type in Python, which on a wide table takes longer than the fit.
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        return check_array(X.to_numpy(float), input_name="X", estimator=estimator, **options)
    except ValueError as error:
        if is_pandas(X) and "feature names" not in str(error):
            as_floats(X, "X")  # if a cell is at fault, this names its row and column
        raise


def _is_numeric_frame(X: Any) -> bool:
    if not is_pandas(X) or X.ndim != 2:
        return False
    return all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in X.dtypes.unique())


def as_targets(estimator: Any, y: Any) -> Any:
    """y as one column."""
    if y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None")
    return y if is_pandas(y) and y.ndim == 1 else column_or_1d(y, warn=True)


def as_labels(estimator: Any, y: Any) -> Any:
    """y as one column of classes."""
    y = as_targets(estimator, y)
    if (values := np.asarray(y)).dtype.kind == "f" and (as_floats(values, "y") % 1).any():
        raise ValueError("Unknown label type: y is continuous, not a set of classes. For regression use MKLRegressor.")
    return y
