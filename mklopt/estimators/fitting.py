"""What every estimator does with its input and with a solve, in scikit-learn's manner."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from mklopt.base.arrays import as_floats, is_pandas
from mklopt.driver import Driver
from mklopt.formulations.problem import Problem
from mklopt.result import Result


def solved(estimator: Any, problem: Problem, start: Result | None = None) -> Result:
    """Solve with the estimator's `solver`, `tol` and `max_time`."""
    limits = {"tol": estimator.tol, "max_time": estimator.max_time}
    return accepted(Driver(problem, estimator.solver, start=start, **limits).finish(progress=False))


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
