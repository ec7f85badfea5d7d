"""The graphical lasso as an estimator, with a given penalty or a chosen one."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.covariance import EmpiricalCovariance
from sklearn.model_selection import check_cv

from mklopt.base.arrays import Array, as_floats, as_positive, dense
from mklopt.base.moments import column_means
from mklopt.estimators.fitting import as_features, solved
from mklopt.estimators.saving import Saves
from mklopt.formulations.covariance import SparseInverseCovariance
from mklopt.formulations.covariance.inputs import as_samples, named, penalty_against_noise, refuse_if_too_many
from mklopt.preparation.scaling import is_chosen
from mklopt.result import Result

PATIENCE = 4  # times in a row that the held-out likelihood falls, after which its search ends


class _Precision(Saves, EmpiricalCovariance):
    """`score`, `mahalanobis` and `error_norm` come from scikit-learn."""

    store_precision = True
    standardize: Any
    penalize_diagonal: bool

    def _samples(self, X: Any) -> tuple[Array, Array]:
        """The centred samples in the units that the penalty is in, and those units."""
        X = as_features(self, X, ensure_min_samples=2)
        refuse_if_too_many(X.shape[1])
        X, standardize = as_samples(dense(X), "SparseInverseCovariance"), is_chosen(self.standardize, True)
        if len(constant := np.flatnonzero(np.ptp(X, axis=0) == 0)) and (standardize or not self.penalize_diagonal):
            raise ValueError(
                f"column {named(constant, self._names)} of X is constant, so it has no precision. Drop it."
            )
        self.location_ = np.zeros(X.shape[1]) if self.assume_centered else column_means(X)
        X = X - self.location_
        units = np.sqrt(np.square(X).mean(axis=0)) if standardize else np.ones(X.shape[1])
        return X / units, units

    @property
    def _names(self) -> Any:
        return self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None

    def _problem(self, S: Array, penalty: Any) -> SparseInverseCovariance:
        return SparseInverseCovariance(S, penalty, self.penalize_diagonal, names=self._names)

    def _adopt(self, result: Result, units: Array) -> Self:
        self.result_, self.n_iter_, self.edges_ = result, result.iterations, result.edges
        self.costs_ = [(record["primal"], record["gap"]) for record in result.records]
        self.covariance_ = result.point.covariance * np.outer(units, units)
        self.precision_ = result.point.precision / np.outer(units, units)
        return self

    def score(self, X_test: Any, y: Any = None) -> float:
        """The mean Gaussian log-likelihood of the rows."""
        return float(super().score(dense(X_test)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class SparsePrecision(_Precision):
    """A sparse inverse covariance, with the fitted attributes and `score` of scikit-learn's `GraphicalLasso`.

    Args:
        penalty: A number or a symmetric matrix, on the correlations. "auto" follows from the numbers of rows and columns:
            it gives unconnected variables an edge only by a 1% chance. The one that was used is `penalty_`.
        standardize: With False the penalty is on the covariances, and is `GraphicalLasso`'s alpha. The fitted matrices
            are in the units of X either way.
        penalize_diagonal: Whether the diagonal is penalised.
        assume_centered: Whether the mean is taken to be 0.
        solver: A name or a solver object, as for `mklopt.solve`.
        tol: The certified relative gap that counts as optimal.
        max_time: The most seconds for the solve.
    """

    def __init__(
        self,
        penalty: Any = "auto",
        *,
        standardize: bool = True,
        penalize_diagonal: bool = False,
        assume_centered: bool = False,
        solver: Any = "auto",
        tol: float = 1e-6,
        max_time: float | None = None,
    ) -> None:
        self.penalty, self.standardize = penalty, standardize
        self.penalize_diagonal, self.assume_centered = penalize_diagonal, assume_centered
        self.solver, self.tol, self.max_time = solver, tol, max_time

    def fit(self, X: Any, y: Any = None) -> Self:
        X, units = self._samples(X)
        S, self.penalty_ = _moments(X), self.penalty
        if isinstance(self.penalty, str) and self.penalty == "auto":
            self.penalty_ = penalty_against_noise(*X.shape)
            if not is_chosen(self.standardize, True):  # the same test, in each pair's own units
                self.penalty_ *= np.sqrt(np.outer(S.diagonal(), S.diagonal()))
        return self._adopt(solved(self, self._problem(S, self.penalty_)), units)


class SparsePrecisionCV(_Precision):
    """`SparsePrecision` with the penalty chosen along a warm-started path. It is `penalty_`; `scores_` has every score.

    Args:
        penalties: A list, or how many to spread from the least that gives no edge down to a hundredth of it. That
            search ends early once no smaller penalty can win.
        criterion: "cv" for the held-out log-likelihood, or "ebic" for the extended BIC (Foygel and Drton, 2010).
        cv: The folds of "cv", as scikit-learn takes them.
        gamma: How much more than the BIC "ebic" charges for an edge.
        standardize: Whether the penalty is on the correlations, as for `SparsePrecision`.
        penalize_diagonal: Whether the diagonal is penalised.
        assume_centered: Whether the mean is taken to be 0.
        solver: A name or a solver object, as for `mklopt.solve`.
        tol: The certified relative gap that counts as optimal for each solve.
        max_time: The most seconds for each solve.
    """

    def __init__(
        self,
        penalties: Any = 20,
        *,
        criterion: str = "cv",
        cv: Any = 5,
        gamma: float = 0.5,
        standardize: bool = True,
        penalize_diagonal: bool = False,
        assume_centered: bool = False,
        solver: Any = "auto",
        tol: float = 1e-6,
        max_time: float | None = None,
    ) -> None:
        self.penalties, self.criterion, self.cv, self.gamma = penalties, criterion, cv, gamma
        self.standardize, self.penalize_diagonal, self.assume_centered = standardize, penalize_diagonal, assume_centered
        self.solver, self.tol, self.max_time = solver, tol, max_time

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        if self.criterion not in ("cv", "ebic"):
            raise ValueError(f"criterion must be 'cv' or 'ebic', not {self.criterion!r}")
        automatic = isinstance(self.penalties, Integral)
        X, units = self._samples(X)
        S = _moments(X)
        penalties = _spread(S, self.penalties) if automatic else _descending(self.penalties)
        if self.criterion == "ebic":
            sign, scores = -1, self._ebics(S, len(X), penalties, automatic)
        else:
            sign, scores = 1, self._held_out(X, groups, penalties, automatic)
            scores = [score - np.log(units).sum() for score in scores]  # in the units of X, as `score` has it
        self.scores_ = pd.Series(scores, pd.Index(penalties[: len(scores)], name="penalty"), name=self.criterion)
        self.penalty_ = float((sign * self.scores_).idxmax())
        return self._adopt(solved(self, self._problem(S, self.penalty_)), units)

    def _path(self, S: Array, penalties: Array) -> Iterator[Result]:
        problem, result = self._problem(S, penalties[0]), None
        for penalty in penalties:
            yield (result := solved(self, problem.replace(penalty=penalty), result))

    def _ebics(self, S: Array, n: int, penalties: Array, ends_early: bool) -> list[float]:
        """EBIC may rise for long before it falls. So the search ends only once the edges alone cost too much."""
        edge_penalty = np.log(n) + 4 * as_positive(self.gamma, "gamma", allow_zero=True) * np.log(len(S))
        least_deviance, scores = -2 * n * _most_log_likelihood(S, penalties[-1]), []
        for result in self._path(S, penalties):
            edges = (result.point.sparse_precision.nnz - len(S)) // 2
            scores.append(-2 * n * _log_likelihood(S, result) + edge_penalty * edges)
            if ends_early and least_deviance + edge_penalty * edges > min(scores):
                break
        return scores

    def _held_out(self, X: Array, groups: Any, penalties: Array, ends_early: bool) -> list[float]:
        folds = [self._fold(X, train, test, penalties) for train, test in check_cv(self.cv).split(X, None, groups)]
        scores: list[float] = []
        for by_fold in zip(*folds, strict=True):
            scores.append(float(np.mean(by_fold)))
            if ends_early and len(scores) > PATIENCE and (np.diff(scores[-PATIENCE - 1 :]) < 0).all():
                break
        return scores

    def _fold(self, X: Array, train: Any, test: Any, penalties: Array) -> Iterator[float]:
        centre = 0.0 if self.assume_centered else X[train].mean(axis=0)
        S, held_out = _moments(X[train] - centre), _moments(X[test] - centre)
        constant = np.flatnonzero(np.ptp(X[train], axis=0) == 0)  # in this fold alone, as a rare indicator can be
        S[constant, constant] = np.square(X[:, constant]).mean(axis=0)
        units = np.sqrt(S.diagonal()) if is_chosen(self.standardize, True) else np.ones(len(S))
        S, held_out = S / np.outer(units, units), held_out / np.outer(units, units)
        return (_log_likelihood(held_out, result) - np.log(units).sum() for result in self._path(S, penalties))


def _moments(X: Array) -> Array:
    return X.T @ X / len(X)


def _log_likelihood(S: Array, result: Result) -> float:
    """The mean over samples whose second moments are S."""
    precision = result.point.precision
    return float(np.linalg.slogdet(precision)[1] - np.vdot(S, precision) - len(S) * np.log(2 * np.pi)) / 2


def _most_log_likelihood(S: Array, least_penalty: float) -> float:
    """A bound on `_log_likelihood` at the solution for any penalty from `least_penalty` up.

    No Θ beats the inverse of S. And a solution has tr(SΘ) ≥ 0 and -log det Θ = log det W, which is at least that of any
    feasible W, such as S with its off-diagonal shrunk.
    """
    p, root = len(S), np.sqrt(np.maximum(S.diagonal(), 1e-300))
    values = np.maximum(np.linalg.eigvalsh(S / np.outer(root, root)), 1e-300)
    share = min(least_penalty / (np.abs(np.triu(S, 1)).max() or 1.0), 1.0)
    least = max(np.log(values).sum() + p, np.log((1 - share) * values + share).sum()) + 2 * np.log(root).sum()
    return -float(least + p * np.log(2 * np.pi)) / 2


def _spread(S: Array, count: int) -> Array:
    largest = np.abs(np.triu(S, 1)).max() or 1.0
    return largest * np.geomspace(1, 0.01, int(as_positive(count, "penalties")))


def _descending(penalties: Any) -> Array:
    if np.ndim(penalties) != 1 or not len(penalties):
        raise ValueError(f"penalties must be a count or a list of numbers, not {penalties!r}")
    return np.unique(as_floats(penalties, "penalties"))[::-1]
