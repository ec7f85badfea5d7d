"""Localized multiple kernel learning (Gönen and Alpaydın, 2008)."""

from __future__ import annotations

from dataclasses import replace
from math import nan
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from mklopt.base.alignment import aligned, in_row_order
from mklopt.base.arrays import Array, as_positive, as_shaped, is_pandas
from mklopt.base.feature_matrix import FeatureMatrix
from mklopt.formulations.explanation import Description, Explanation
from mklopt.formulations.kernel import KernelPoint, KernelProblem, NormBall
from mklopt.formulations.kernel.classes import SKM
from mklopt.formulations.kernel.inputs import DEFAULT_OPTIONS, LossOptions
from mklopt.formulations.kernel.model import count_kernels
from mklopt.formulations.localized import explanation
from mklopt.formulations.localized.gate import Gate, Gated
from mklopt.formulations.localized.model import LocalizedMachine
from mklopt.formulations.localized.point import LocalizedPoint
from mklopt.formulations.problem import Bounds, Problem
from mklopt.kernels.bank import KernelBank
from mklopt.kernels.stack import KernelStack

if TYPE_CHECKING:
    import pandas as pd

START_NORM = 0.1  # the length of each kernel's column of V at the start


class LocalizedMKL(Problem[LocalizedPoint]):
    """min over V of J(V) = M(K_η) + ½ penalty ‖V‖², with K_η(x, z) = Σ_m η_m(x) K_m(x, z) η_m(z) and η a softmax `Gate`.

    M is the optimal value of the SVM. J isn't convex, so there is no dual bound: only `inner` is certified.

    Args:
        K: A `KernelBank`, or matrices as `KernelBank.from_matrices` takes them.
        y: The labels or targets. More than two classes give one-against-the-rest problems that share the gate.
        C: The cost of a unit of loss.
        penalty: The paper has none, but then J falls for ever as the gate hardens, and the gate fits noise.
        features: What the gate reads, a row for each sample. By default the bank's X.
        options: Those of `make_loss`.
    """

    takes = "kernels"
    parameter_names = ("C", "penalty", "features", *DEFAULT_OPTIONS)
    summary_of = "kernel"
    convex = False

    def __init__(
        self, K: Any, y: Any, C: float = 1.0, penalty: float = 1.0, features: Any = None, **options: Unpack[LossOptions]
    ) -> None:
        self.penalty = as_positive(penalty, "penalty", allow_zero=True)
        self._global = SKM(K, y, as_positive(C, "C"), **options)  # the same data and loss, with no gate
        self.bank, self.loss, self.notes = self._global.bank, self._global.loss, self._global.notes
        self.features = _gate_features(self.bank, features)
        self.gate = Gate.learn(self.features.values)
        self._gate_shape = len(self.gate.scale) + 1, len(self.bank)
        if is_pandas(features):
            features = in_row_order(features, "features", self.bank.ids).copy()
        elif features is not None:
            features = self.features.values
        shared = {key: value for key, value in self._global.arguments.items() if key != "block_weights"}
        self.arguments = {**shared, "penalty": self.penalty, "features": features}

    def start(self) -> LocalizedPoint:
        """Nearly equal gates. Exactly equal ones are a saddle point if kernels repeat, as in the paper's linear experts."""
        svm, V = self._global.start(), np.random.default_rng(0).standard_normal(self._gate_shape)
        return LocalizedPoint(START_NORM * V / np.sqrt(len(V)), svm.coef, svm.bias, svm.alpha)

    def inner(self, V: Array, kernels: KernelStack | None = None) -> KernelProblem:
        """The convex problem that is left when the gate is held: an SVM. `kernels` may be a stored copy of the bank."""
        return KernelProblem(self._gated(V, kernels).stack(), self.loss, NormBall(1, np.ones(1)))

    def gradient(self, V: Array, a: Array, kernels: KernelStack | None = None) -> Array:
        """∇J(V), if a = Yα solves the inner SVM: ∂M/∂η_m(x_i) = -a_i Σ_j K_m(x_i, x_j) η_m(x_j) a_j."""
        gated, support = self._gated(V, kernels), np.flatnonzero(a.any(axis=1))
        if not len(support):
            return self.penalty * V
        slopes = -np.einsum("ik,mik->im", a[support], gated.experts(a, support))
        return self.gate.pull_back(self.features.values[support], gated.right[support], slopes) + self.penalty * V

    def certify(
        self, gate: Any = None, alpha: Any = None, coef: Any = None, bias: Any = None
    ) -> Bounds[LocalizedPoint]:
        """An upper bound on J at this gate, from the inner SVM's certificate. The dual and the gaps are NaN."""
        V = np.zeros(self._gate_shape) if gate is None else as_shaped(gate, "gate", self._gate_shape)
        alpha, coef = aligned(alpha, "alpha", self.bank.ids), aligned(coef, "coef", self.bank.ids)
        svm = self.inner(V).certify(alpha=alpha, coef=coef)
        point = LocalizedPoint(V, svm.point.coef, svm.point.bias, svm.point.alpha)
        return self.bounds(svm.primal + self.penalty * np.vdot(V, V) / 2, nan, point)

    def inner_bounds(self, point: LocalizedPoint) -> Bounds[KernelPoint]:
        """How well the point solves the SVM at its own gate. This says nothing of other gates."""
        return self.inner(point.gate).certify(alpha=point.alpha, coef=point.coef)

    def gap_unit(self, primal: float) -> float:
        return self._global.gap_unit(primal)

    def model(self, point: LocalizedPoint) -> LocalizedMachine:
        return LocalizedMachine(self.bank, self.loss, self._global.labelled, point, self.gate, self.features)

    def summary(self, point: LocalizedPoint) -> pd.Series:
        return self.model(point).weights

    def count_kept(self, point: LocalizedPoint) -> int:
        return count_kernels(self.summary(point).to_numpy(), self.bank.traces)

    def describe(self) -> Description:
        return explanation.describe(repr(self), self._global.describe().primal[0])

    def _explain(self, bounds: Bounds[LocalizedPoint]) -> Explanation:
        point = bounds.point
        gradient_norm = float(np.linalg.norm(self.gradient(point.gate, self.loss.signed(point.alpha))))
        return explanation.explain(point, self.inner_bounds(point).gap, gradient_norm, self.model(point).gates())

    @property
    def sizes(self) -> dict[str, int]:
        return self._global.sizes

    def __repr__(self) -> str:
        return repr(self._global).replace("SKM", type(self).__name__, 1)[:-1] + f", penalty={self.penalty!r})"

    def _gated(self, V: Array, kernels: KernelStack | None) -> Gated:
        gates = self.gate(V, self.features.values)
        return Gated(self.bank if kernels is None else kernels, gates, gates)


def _gate_features(bank: KernelBank, features: Any) -> FeatureMatrix:
    if features is None:
        if bank.table is None:
            raise ValueError("the gate reads features, which precomputed or joined kernels lack. Pass features=X.")
        return bank.table
    table = FeatureMatrix.of(in_row_order(features, "features", bank.ids))
    if table.values.shape[0] != bank.n:
        raise ValueError(f"features has {table.values.shape[0]} rows, but the kernels have {bank.n}")
    return table if table.ids is not None else replace(table, ids=bank.ids)
