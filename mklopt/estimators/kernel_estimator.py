"""What the kernel estimators share: kernels from X, a problem by name, and the fitted model."""

from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from mklopt import formulations
from mklopt.base.arrays import Array, Indices, as_positive, listed
from mklopt.base.jit import clock
from mklopt.estimators.baselines import BASELINES, with_fixed_weights
from mklopt.estimators.fitting import as_table, counted_rows, in_order_of, solved
from mklopt.estimators.plotting import ShowsWeights
from mklopt.estimators.saving import Saves
from mklopt.formulations.kernel.classes import SKM, SVM
from mklopt.formulations.kernel.inputs import as_numbers, sample_weights
from mklopt.formulations.kernel.weight_sets import NormBall
from mklopt.formulations.problem import Problem
from mklopt.preparation import ColumnScaling, Learnt, learn_features, learn_matrices
from mklopt.preparation import Precomputed as Precomputed

# The formulations that weigh kernels globally, and the baselines.
CHOICES: dict[str, Any] = {
    name: pose for name, pose in formulations.by_name().items() if pose.convex and "K" in signature(pose).parameters
} | BASELINES


class TrainingData(NamedTuple):
    """The training rows that count, all in one order."""

    learnt: Learnt
    X: Any
    y: Any
    weights: Array | None
    rows: Indices  # where they stood in X
    began: float


class KernelEstimator(Saves, ShowsWeights, BaseEstimator):
    """A kernel machine whose kernel weights are learnt.

    Args:
        kernels: One kernel, or a list or dict of them. Each is a kernel object, a function, a `Precomputed`, or a name
            such as "gaussian" or "linear", whose width comes from the data. By default five Gaussians, a quadratic and
            a linear kernel. With "precomputed", X is a stack of kernel matrices of shape (rows, training rows, kernels).
        formulation: A kernel formulation, by name or as a class, or a baseline: "uniform", "centred-alignment" or
            "easy-mkl".
        p: The norm of the weights in "lp-mkl". 1 selects kernels; more blends them.
        views: A dict from each view's name to its columns (names, positions, or a pattern such as "pixel_*"), or
            "features" for a view of each column. Every view gets every kernel.
        standardize: Whether columns are standardised. With "auto" they are for named kernels, while kernel objects
            see them as they are.
        normalize: As for `KernelBank`. "auto" leaves one kernel as it is, and brings several to one scale.
        memory: The most bytes of kernel values to hold.
        solver: A name or a solver object, as for `mklopt.solve`.
        tol: The certified relative gap that counts as optimal.
        max_time: The most seconds for the solve.

    Attributes:
        weights_: η, a Series by the kernels' names.
        shares_: Each kernel's share of the variance in K_η. They add up to 1, whatever p is.
        support_, dual_coef_, intercept_: f = Σ dual_coef_[k, i] K_η(x, row support_[i]) + intercept_[k] for output k.
        result_: The `Result`, with its certificate.
    """

    kernels: Any
    formulation: Any
    p: float
    normalize: str | None

    _default_kernels: ClassVar[Any] = None
    _are_classes: ClassVar[bool] = True  # or else y holds numbers
    _finds_outliers: ClassVar[bool] = False

    @property
    def shares_(self) -> Any:
        check_is_fitted(self)
        sizes = self.weights_ * self.result_.bank.centred_traces
        return (sizes / (sizes.sum() or 1.0)).rename("share")

    @property
    def _precomputed(self) -> bool:
        return isinstance(self.kernels, str) and self.kernels == "precomputed"

    def _read(self, X: Any, y: Any, sample_weight: Any) -> TrainingData:
        self.__dict__.pop("result_", None)  # a fit that fails leaves no half of the last one
        # For one class the origin matters, so centring would misjudge a kernel's size.
        began, size = clock(), "trace" if self._finds_outliers else "variance"
        if self._precomputed:
            return self._read_matrices(X, y, sample_weight, size, began)
        rows, X, y, weights = counted_rows(self, as_table(self, X), y, sample_weight)
        learnt = learn_features(
            X,
            self._kernels_by_default() if self.kernels is None else self.kernels,
            views=self.views,
            standardize=self.standardize,
            scaler=partial(ColumnScaling.learn, for_outliers=self._finds_outliers),
            normalize=self.normalize,
            common_size=size,
            targets=None if y is None or self.views is None else as_numbers(y, self._are_classes),
            weights=weights,
            memory=self.memory,
        )
        return TrainingData(learnt, X, y, weights, rows, began)

    def _read_matrices(self, X: Any, y: Any, sample_weight: Any, size: str, began: float) -> TrainingData:
        if self.views is not None:
            raise ValueError("views are sets of columns, so they can't be used with kernels='precomputed'")
        weights = None
        if sample_weight is not None:
            weights = sample_weights(in_order_of(X, sample_weight, "sample_weight", self), len(sample_weight))
        learnt = learn_matrices(X, self.normalize, size, weights, self.memory)
        self.n_features_in_ = n = learnt.bank.n
        self.__dict__.pop("feature_names_in_", None)
        if y is not None and len(y) != n:
            raise ValueError(f"X has {n} samples, but y has {len(y)}")
        y = None if y is None else np.asarray(in_order_of(X, y, "y", self))
        return TrainingData(learnt, X, y, weights, np.arange(n), began)

    def _kernels_by_default(self) -> Any:
        return "gaussian" if _chosen(self.formulation) is SVM else self._default_kernels

    def _learn(self, training: TrainingData, C: float, **options: Any) -> Self:
        """Options that are None are left to the formulation."""
        options = {
            name: value for name, value in {**options, "sample_weight": training.weights}.items() if value is not None
        }
        problem = self._problem(training.learnt, training.y, C, **options)
        result = replace(solved(self, problem, spent=clock() - training.began), inputs=training.learnt.inputs)
        coef = result.point.coef.reshape(len(training.rows), -1)
        support = np.flatnonzero(coef.any(axis=1))
        self.result_, self.n_iter_, self.weights_ = result, result.iterations, result.weights
        self.support_, self.dual_coef_ = training.rows[support], coef[support].T
        self.intercept_ = np.array(result.point.bias, ndmin=1)
        return self

    def _problem(self, learnt: Learnt, y: Any, C: float, **options: Any) -> Problem:
        pose, bank = _chosen(self.formulation), learnt.bank
        parameters = signature(pose).parameters
        if "kernels" in parameters and "loss" in parameters:  # a baseline, which is a rule for the weights
            loss = SKM(bank, y, C, **options).loss
            limits = {"solve": partial(solved, self)} if "solve" in parameters else {}
            return with_fixed_weights(bank, loss, pose(bank, loss, **limits))
        takes_loss = any(each.kind == each.VAR_KEYWORD or each.name == "loss" for each in parameters.values())
        if not takes_loss and options.pop("loss", "squared_hinge") != "squared_hinge":
            raise ValueError(f"the formulation {self.formulation!r} is for the squared hinge loss only")
        if "p" not in parameters:
            return pose(bank, y, C=C, **options)
        if self.normalize == "auto":  # equal weights of norm 1 add up to more than 1, which acts as a larger C
            C = as_positive(C, "C", allow_infinite=True) / NormBall(self.p, np.ones(len(bank))).support(
                learnt.relevance
            )
        return pose(bank, y, C=C, p=self.p, **options)

    def _decide(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.result_.decision_function(X if self._precomputed else as_table(self, X, reset=False))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, not self._precomputed
        tags.input_tags.pairwise = tags.input_tags.three_d_array = self._precomputed
        return tags


def _chosen(formulation: Any) -> Any:
    """The class or the baseline that an estimator's `formulation` stands for."""
    if callable(formulation):
        return formulation
    if not isinstance(formulation, str):
        raise ValueError(f"formulation must be a name, such as 'skm', or a class, not {formulation!r}")
    for name, pose in CHOICES.items():
        if name.replace("-", "") == formulation.lower().replace("-", "").replace("_", ""):
            return pose
    raise ValueError(f"formulation must be one of {listed(CHOICES, 20)}, not {formulation!r}")
