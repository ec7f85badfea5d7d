"""Pose a formulation on a data set. All scaling is learnt on the training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mklopt import formulations
from mklopt.base.arrays import MatrixError, is_sparse, listed
from mklopt.files import Data
from mklopt.files.labels import refuse_merged_classes
from mklopt.formulations.covariance.inputs import correlations, penalty_against_noise
from mklopt.formulations.kernel.inputs import as_numbers
from mklopt.formulations.problem import Input, Problem
from mklopt.kernels import Kernel, KernelBank
from mklopt.preparation import Columns, ColumnScaling, Features, learn_columns, learn_features
from mklopt.preparation.learning import plainly
from mklopt.preparation.views import FOR_GATES, FOR_OUTLIERS
from mklopt.recipe.names import check_names, input_of, parameters_of
from mklopt.recipe.preparation import Preparation

FEW_CLASSES = 12  # up to this many different numbers are taken for classes without a doubt


@dataclass(frozen=True)
class Recipe:
    """A formulation, its parameters and its kernels.

    With no `kernels`, columns and kernels are those of the estimators. Kernels that are given see standardised columns,
    and get unit variance. Precomputed ones stay as they are.
    """

    formulation: type[Problem]
    parameters: Mapping[str, Any] = field(default_factory=dict)
    kernels: Sequence[Kernel] | None = None
    normalize: str | None = None  # or "none"
    correlation: str = "pearson"
    classes: bool = False  # whether targets that look like amounts are classes all the same

    def __post_init__(self) -> None:
        name = self.formulation.__name__
        if (own := parameters_of(self.formulation)) is not None:
            check_names(self.parameters, own, f"{name} has no parameter")
            if missing := [key for key, needed in own.items() if needed and key not in self.parameters]:
                raise ValueError(f"{name} needs a value for {listed(missing)}")

    @property
    def takes(self) -> Input:
        return input_of(self.formulation)

    @property
    def labelled(self) -> bool:
        return self.takes != "covariance" and self.parameters.get("loss") != "one_class"

    @property
    def is_regression(self) -> bool:
        return self.takes == "design" or self.parameters.get("loss") == "epsilon_insensitive"

    @property
    def takes_raw_tables(self) -> bool:
        """Whether text is coded and gaps are filled. Either would bias a correlation."""
        return self.takes != "covariance"

    def pose(self, data: Data) -> tuple[Problem, Preparation]:
        self._check(data)
        parameters, y = dict(self.parameters), data.y
        spellings = {} if self.is_regression else {value: texts[0] for value, texts in data.spellings.items()}
        if data.kernels:
            given, preparation = self._supplied(data), Preparation(None, data.ids, spellings=spellings)
        elif self.takes == "kernels":
            given, inputs = self._computed(data)
            preparation = Preparation(inputs, spellings=spellings)
        elif self.takes == "covariance":
            return self._on_covariance(data)
        else:  # a Lasso's coefficients are for the columns themselves, so those aren't logged
            columns = learn_columns(data.table(), plainly if self.takes == "design" else ColumnScaling.learn)
            offset = float(np.mean(y)) if self.takes == "design" else None
            given, y = _named(columns, data), y if offset is None else y - offset
            preparation = Preparation(columns, offset=offset, spellings=spellings)
        return self.formulation(given, y, **parameters), preparation  # type: ignore[call-arg]

    def check_classes(self, data: Data) -> None:
        """Refuse targets that look like amounts, such as prices in whole dollars, unless they are said to be classes."""
        if self.is_regression or data.y is None or data.y.dtype.kind not in "iuf":
            return
        refuse_merged_classes(data.name, data.spellings)
        if self.classes or "loss" in self.parameters:
            return
        values, counts = np.unique(data.y, return_counts=True)
        if len(values) > FEW_CLASSES and (counts.min() == 1 or counts.mean() < 3 or np.ptp(values) > 2 * len(values)):
            raise ValueError(
                f"the targets of {data.name} are {len(values):,} different numbers from {values[0]:g} to {values[-1]:g}, "
                "which look like a continuous amount and not like classes. For regression pass --loss epsilon-insensitive. "
                "If they are classes, pass --classes."
            )

    def _check(self, data: Data) -> None:
        name, takes = self.formulation.__name__, self.takes
        if (data.kernels and takes != "kernels") or (data.is_matrix and takes != "covariance"):
            held = "kernels" if data.kernels else "a covariance matrix"
            raise ValueError(f"{data.name} holds {held}, which {name} doesn't take: choose another formulation")
        if self.is_regression and data.y.dtype.kind not in "iuf":
            raise ValueError(f"regression needs numbers for targets, but those of {data.name} are text")
        if data.unlabelled and data.ids is not None and not self.formulation.transductive:
            raise ValueError(
                f"there is no label for the ids {listed(data.ids[len(data) :])}. "
                "Add them, or use lanckriet-qcqp or lanckriet-sdp, which predict unlabelled rows. "
                "To leave them out, pass --shared-samples."
            )
        if data.kernels and self.kernels is not None:
            raise ValueError(f"{data.name} holds precomputed kernels, so kernel functions can't be given too")

    def _on_covariance(self, data: Data) -> tuple[Problem, Preparation]:
        X, parameters = data.frame(), dict(self.parameters)
        S = X.to_numpy() if data.is_matrix else correlations(X, self.correlation)
        if issubclass(self.formulation, formulations.SparseInverseCovariance) and not data.is_matrix:
            parameters.setdefault("penalty", penalty_against_noise(*X.shape))
        problem = self.formulation(pd.DataFrame(S, X.columns, X.columns, copy=False), **parameters)  # type: ignore[call-arg]
        return problem, Preparation(None if data.is_matrix else learn_columns(data.table(), plainly))

    def _supplied(self, data: Data) -> KernelBank:
        try:
            return KernelBank.from_matrices(data.kernels, self._normalisation(None))
        except MatrixError as error:
            cause = str(error).partition(". ")[0]
            raise ValueError(f"{cause}. To use the nearest kernel instead, pass --repair-kernels.") from None

    def _computed(self, data: Data) -> tuple[KernelBank, Features]:
        options: dict[str, Any] = {"standardize": True, "scaler": plainly, "normalize": self._normalisation("variance")}
        kernels: Any = self.kernels
        if kernels is None:
            outliers = not self.labelled
            options = {
                "scaler": partial(ColumnScaling.learn, for_outliers=outliers),
                "normalize": self._normalisation("auto"),
            }
            options["common_size"] = "trace" if outliers else "variance"
            special = {formulations.SVM: "gaussian", formulations.LocalizedMKL: FOR_GATES}
            kernels = special.get(self.formulation, FOR_OUTLIERS if outliers else None)
        if data.views and self.labelled:
            options["targets"] = as_numbers(data.y, not self.is_regression)
        learnt = learn_features(data.table(), kernels, views=data.views, **options)
        assert isinstance(learnt.inputs, Features)
        return learnt.bank, learnt.inputs

    def _normalisation(self, default: str | None) -> str | None:
        return None if self.normalize == "none" else self.normalize or default


def _named(columns: Columns, data: Data) -> Any:
    """The coded and scaled training rows, under the names of their columns."""
    values, names = columns(data.table()), columns.coding.coded_names
    return values if names is None or is_sparse(values) else pd.DataFrame(values, columns=names, copy=False)
