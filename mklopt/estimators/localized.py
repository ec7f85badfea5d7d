"""The classic localized MKL as a scikit-learn classifier."""

from dataclasses import replace
from typing import Any, Self

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mklopt.base.arrays import as_positive, is_pandas
from mklopt.estimators.fitting import as_labels, as_table
from mklopt.estimators.machines import MKLClassifier
from mklopt.estimators.plotting import ShowsGates
from mklopt.formulations.localized import LocalizedMKL
from mklopt.kernels.bank import MEMORY
from mklopt.preparation import Features, Learnt
from mklopt.preparation.views import FOR_GATES

# A gate divides the kernel by m^0 if it is hard and by m^1 if it is even, which acts as a smaller C. This power makes up
# for that best in cross-validation.
SHRINKAGE = 0.25


class LocalizedMKLClassifier(ShowsGates, MKLClassifier):
    """A support vector classifier whose kernel weights depend on the input (Gönen and Alpaydın, 2008).

    The objective always prefers the narrowest kernel, so the default kernels stop at the width that `SVC` picks.

    Args:
        C: The cost of a unit of loss. With `normalize="auto"` and m kernels, the problem is posed at C m^¼.
        penalty: On the size of the gate. A small one allows sharp borders between regions; a large one, equal weights.
        tol: The measure of stationarity at which to stop. It is no gap: the problem isn't convex.

    See `MKLClassifier` for the other arguments. X must hold features, and `weights_` is each kernel's mean gate.
    """

    def __init__(
        self,
        kernels: Any = None,
        C: float = 1.0,
        penalty: float = 1.0,
        *,
        loss: str | None = None,
        class_weight: Any = None,
        views: Any = None,
        standardize: bool | str = "auto",
        normalize: str | None = "auto",
        memory: float = MEMORY,
        solver: Any = "auto",
        tol: float = 1e-3,
        max_time: float | None = None,
    ) -> None:
        self.kernels, self.C, self.penalty, self.loss, self.class_weight = kernels, C, penalty, loss, class_weight
        self.views, self.standardize, self.normalize, self.memory = views, standardize, normalize, memory
        self.solver, self.tol, self.max_time = solver, tol, max_time

    def fit(self, X: Any, y: Any) -> Self:  # type: ignore[override]
        if self._precomputed:
            raise ValueError("the gate reads features, so X must hold them. List matrices as kernels=[Precomputed(K)].")
        training = self._read(X, as_labels(self, y), None)
        inputs = training.learnt.inputs
        assert isinstance(inputs, Features)
        gated = replace(training.learnt, inputs=replace(inputs, gated=True))
        return self._learn_classes(training._replace(learnt=gated), features=inputs.features(training.X))

    def gates(self, X: Any) -> pd.DataFrame:
        """η(x): each row's weight for each kernel. A row adds up to 1."""
        check_is_fitted(self)
        gates = self.result_.gates(as_table(self, X, reset=False))
        return gates.set_axis(X.index) if is_pandas(X) else gates

    def _kernels_by_default(self) -> Any:
        return FOR_GATES

    def _problem(self, learnt: Learnt, y: Any, C: float, **options: Any) -> LocalizedMKL:
        if self.normalize == "auto":
            C = as_positive(C, "C") * len(learnt.bank) ** SHRINKAGE
        return LocalizedMKL(learnt.bank, y, C, self.penalty, **options)
