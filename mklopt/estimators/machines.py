"""Multiple kernel learning for classes, for numbers and for outliers."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, OutlierMixin, RegressorMixin

from mklopt.base.arrays import Array, as_floats, as_positive
from mklopt.base.moments import column_variances
from mklopt.estimators.fitting import ScoresInOrder, as_labels, as_targets
from mklopt.estimators.kernel_estimator import KernelEstimator, TrainingData
from mklopt.formulations.kernel.inputs import labels_from
from mklopt.formulations.kernel.model import INLIER_TOLERANCE
from mklopt.kernels.bank import MEMORY
from mklopt.preparation import Features
from mklopt.preparation.views import FOR_OUTLIERS


class MKLClassifier(ScoresInOrder, ClassifierMixin, KernelEstimator):
    """A support vector classifier on a learnt sum of kernels. Several classes share one set of weights.

    Args:
        C: The cost of a unit of loss, as in `SVC`.
        loss: "hinge" or "squared_hinge". By default the formulation's own.
        class_weight: A dict from label to a factor on C, or "balanced".

    See `KernelEstimator` for the other arguments and the fitted attributes.
    """

    def __init__(
        self,
        kernels: Any = None,
        formulation: Any = "lp-mkl",
        p: float = 2.0,
        C: float = 1.0,
        *,
        loss: str | None = None,
        class_weight: Any = None,
        views: Any = None,
        standardize: bool | str = "auto",
        normalize: str | None = "auto",
        memory: float = MEMORY,
        solver: Any = "auto",
        tol: float = 1e-6,
        max_time: float | None = None,
    ) -> None:
        self.kernels, self.formulation, self.p, self.C = kernels, formulation, p, C
        self.loss, self.class_weight = loss, class_weight
        self.views, self.standardize, self.normalize, self.memory = views, standardize, normalize, memory
        self.solver, self.tol, self.max_time = solver, tol, max_time

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._learn_classes(self._read(X, as_labels(self, y), sample_weight))

    def decision_function(self, X: Any) -> Array:
        """Positive for `classes_[1]`; with more than two classes, a column for each against the rest."""
        return self._decide(X)

    def predict(self, X: Any) -> Any:
        f = self._decide(X)
        return labels_from(self.classes_, f)

    def _learn_classes(self, training: TrainingData, **options: Any) -> Self:
        if self.loss not in (None, "hinge", "squared_hinge"):
            raise ValueError(f"loss must be 'hinge' or 'squared_hinge', not {self.loss!r}")
        self._learn(training, self.C, loss=self.loss, class_weight=self.class_weight, **options)
        self.classes_ = self.result_.classes
        return self


class MKLRegressor(ScoresInOrder, RegressorMixin, KernelEstimator):
    """ε-insensitive regression on a learnt sum of kernels.

    Args:
        C: The cost of a unit of error, as in `SVR`.
        epsilon: Errors up to this size cost nothing.

    Where the columns are standardised so is y: `C` and `epsilon` then count in its standard deviations. See
    `KernelEstimator` for the other arguments and the fitted attributes.
    """

    _are_classes = False

    def __init__(
        self,
        kernels: Any = None,
        formulation: Any = "lp-mkl",
        p: float = 2.0,
        C: float = 1.0,
        *,
        epsilon: float = 0.1,
        views: Any = None,
        standardize: bool | str = "auto",
        normalize: str | None = "auto",
        memory: float = MEMORY,
        solver: Any = "auto",
        tol: float = 1e-6,
        max_time: float | None = None,
    ) -> None:
        self.kernels, self.formulation, self.p, self.C, self.epsilon = kernels, formulation, p, C, epsilon
        self.views, self.standardize, self.normalize, self.memory = views, standardize, normalize, memory
        self.solver, self.tol, self.max_time = solver, tol, max_time

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        training = self._read(X, as_targets(self, y), sample_weight)
        inputs = training.learnt.inputs
        spread = float(np.sqrt(column_variances(as_floats(training.y, "y")[:, None], training.weights)[0]))
        is_scaled = self.standardize is True or (isinstance(inputs, Features) and inputs.scaling is not None)
        unit = spread if spread and is_scaled else 1.0
        C, epsilon = unit * as_positive(self.C, "C"), unit * as_positive(self.epsilon, "epsilon", allow_zero=True)
        return self._learn(training, C, loss="epsilon_insensitive", epsilon=epsilon)

    def predict(self, X: Any) -> Array:
        return self._decide(X)


class MKLOneClass(OutlierMixin, KernelEstimator):
    """The one-class SVM on a learnt sum of kernels.

    The default kernels are the five Gaussians alone: under a polynomial, far enough outliers would count as inliers.

    Args:
        nu: The largest share of training rows that are outliers, as in `OneClassSVM`.

    See `KernelEstimator` for the other arguments and the fitted attributes.
    """

    _default_kernels = FOR_OUTLIERS
    _finds_outliers = True

    def __init__(
        self,
        kernels: Any = None,
        formulation: Any = "lp-mkl",
        p: float = 2.0,
        *,
        nu: float = 0.5,
        views: Any = None,
        standardize: bool | str = "auto",
        normalize: str | None = "auto",
        memory: float = MEMORY,
        solver: Any = "auto",
        tol: float = 1e-6,
        max_time: float | None = None,
    ) -> None:
        self.kernels, self.formulation, self.p, self.nu = kernels, formulation, p, nu
        self.views, self.standardize, self.normalize, self.memory = views, standardize, normalize, memory
        self.solver, self.tol, self.max_time = solver, tol, max_time

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        self._learn(self._read(X, None, sample_weight), 1.0, loss="one_class", nu=self.nu)
        self.offset_ = -self.intercept_ - INLIER_TOLERANCE * np.abs(self.intercept_)
        return self

    def decision_function(self, X: Any) -> Array:
        """Negative for outliers."""
        return self.score_samples(X) - self.offset_

    def score_samples(self, X: Any) -> Array:
        return self._decide(X) - self.intercept_

    def predict(self, X: Any) -> Any:
        """+1 for inliers and -1 for outliers."""
        return np.where(self.decision_function(X) >= 0, 1, -1)
