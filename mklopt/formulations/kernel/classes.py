"""The named kernel formulations. They differ only in the set that the weights η are chosen from.

In each, K is a `KernelBank`, an (m, n, n) array, or a list or dict of matrices, and `options` are those of `make_loss`.
More than two classes give one-against-the-rest problems that share η.
"""

from copy import copy
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from mklopt.base.alignment import aligned, in_row_order
from mklopt.base.arrays import Array, Indices, as_positive, as_shaped, is_pandas, listed
from mklopt.formulations.kernel.inputs import DEFAULT_OPTIONS, LossOptions, as_column, labelled_rows, make_loss
from mklopt.formulations.kernel.model import KernelMachine
from mklopt.formulations.kernel.point import KernelPoint
from mklopt.formulations.kernel.problem import KernelProblem
from mklopt.formulations.kernel.weight_sets import NormBall, WeightSet
from mklopt.kernels.bank import KernelBank, as_bank


class NamedProblem(KernelProblem):
    """A kernel problem declared by its data and a few settings."""

    def _declare(
        self, bank: KernelBank, y: Any, C: float, weight_set: WeightSet, options: Any, **settings: Any
    ) -> None:
        if unknown := options.keys() - DEFAULT_OPTIONS.keys():
            raise TypeError(f"{type(self).__name__} has no parameter {listed(unknown)}")
        one_class = options.get("loss") == "one_class"
        if one_class and y is not None:
            raise ValueError("the loss 'one_class' takes no labels: pass y=None")
        rows, labels = labelled_rows(np.ones(bank.n) if one_class else y, bank.ids, bank.n, self.transductive)
        if (weights := options.get("sample_weight")) is not None:
            ids = None if bank.ids is None else bank.ids[rows]
            options = {
                **options,
                "sample_weight": as_column(in_row_order(weights, "sample_weight", ids), "sample_weight"),
            }
        KernelProblem.__init__(self, bank, make_loss(labels, C, **options), weight_set, rows)
        self.C = float(C)
        if isinstance(weight_set, NormBall):
            self.notes += self._notes_on_idle_kernels(np.flatnonzero(weight_set.reach == 0))
        options = {**options, "class_weight": copy(options.get("class_weight"))}
        if is_pandas(y) and len(rows) < bank.n:
            y = y.copy()  # its ids say which rows are labelled
        elif not one_class:
            y = labels
        self.arguments = {"K": bank, "y": y, "C": self.C, **settings, **self._options(options)}

    def _options(self, options: Any) -> dict[str, Any]:
        return {**DEFAULT_OPTIONS, **options}

    def _notes_on_idle_kernels(self, idle: Indices) -> tuple[str, ...]:
        if not len(idle):
            return ()
        return (f"These kernels are zero or constant, and get no weight: {listed(self.bank.names[m] for m in idle)}.",)


class SVM(NamedProblem):
    """The support vector machine on one kernel."""

    parameter_names = ("C", *DEFAULT_OPTIONS)

    def __init__(self, K: Any, y: Any = None, C: float = 1.0, **options: Unpack[LossOptions]) -> None:
        bank = as_bank(K)
        if len(bank) != 1:
            raise ValueError(f"SVM takes one kernel, not {len(bank)}. To learn a combination, use SKM or LpMKL.")
        self._declare(bank, y, C, NormBall(1, np.ones(1)), options)


class SKM(NamedProblem):
    """The support kernel machine (Bach, Lanckriet and Jordan, 2004): η ≥ 0 with Σ d_m² η_m = 1, d the `block_weights`."""

    parameter_names = ("C", "block_weights", *DEFAULT_OPTIONS)

    def __init__(
        self, K: Any, y: Any = None, C: float = 1.0, block_weights: Any = None, **options: Unpack[LossOptions]
    ) -> None:
        bank = as_bank(K)
        if is_pandas(block_weights) and block_weights.index.dtype.kind not in "iu":
            block_weights = aligned(block_weights, "block_weights", bank.names)
        d = np.ones(len(bank)) if block_weights is None else as_shaped(block_weights, "block_weights", (len(bank),))
        if (d <= 0).any():
            raise ValueError(
                f"block_weights must be positive, unlike those of the kernels {listed(np.flatnonzero(d <= 0))}"
            )
        ball = NormBall(1, _unless_null(d**2, bank))
        self._declare(bank, y, C, ball, options, block_weights=None if block_weights is None else d)


class LpMKL(NamedProblem):
    """ℓp-norm MKL (Kloft et al., 2011): η ≥ 0 with ‖η‖_p ≤ 1. For p > 1 the weights are dense, and add up to more than 1."""

    parameter_names = ("C", "p", *DEFAULT_OPTIONS)

    def __init__(self, K: Any, y: Any = None, C: float = 1.0, p: float = 2.0, **options: Unpack[LossOptions]) -> None:
        bank = as_bank(K)
        self._declare(bank, y, C, NormBall(p, _unless_null(np.ones(len(bank)), bank)), options, p=float(p))
        self.p = float(p)


class LanckrietQCQP(NamedProblem):
    """Lanckriet et al. (2004) with η ≥ 0 and tr K_η = `trace`, by default the number of rows.

    Rows past `len(y)`, or ids that y lacks, are unlabelled: they count in the trace, and the result predicts them.
    """

    parameter_names = ("C", "trace", *DEFAULT_OPTIONS)
    transductive = True

    def __init__(
        self, K: Any, y: Any = None, C: float = 1.0, trace: float | None = None, **options: Unpack[LossOptions]
    ) -> None:
        bank = as_bank(K)
        self.trace = trace_budget(trace, bank)
        ball = NormBall(1, np.where(bank.traces > 0, bank.traces, np.inf), self.trace)
        self._declare(bank, y, C, ball, options, trace=None if trace is None else self.trace)
        self.conic_forms += ("sdp",)


@dataclass(frozen=True, eq=False)
class CriterionMachine(KernelMachine):
    criterion: float = np.nan  # tr(centred K_η) · M(K_η)


class TraceCriterion(NamedProblem):
    """Chapelle's tr(K) M(K): η ≥ 0 with the centred K_η of trace `trace`. The loss is the squared hinge, or C=inf.

    The result's `criterion` is the product itself.
    """

    parameter_names = ("C", "trace", "class_weight", "sample_weight")

    def __init__(
        self,
        K: Any,
        y: Any,
        C: float = 1.0,
        trace: float | None = None,
        *,
        class_weight: Any = None,
        sample_weight: Any = None,
    ) -> None:
        bank = as_bank(K)
        self.trace = trace_budget(trace, bank)
        flat = np.flatnonzero((bank.centred_traces == 0) & (bank.traces > 0))
        self._hidden = [m for m in flat.tolist() if not bank.is_constant(m)]  # they vary, but below their rounding
        if self._hidden and not bank.centred_traces.any():
            bank.refuse_hidden_variance(flat)
        costs = np.where(bank.centred_traces > 0, bank.centred_traces, np.inf)
        options = {"loss": "squared_hinge", "class_weight": class_weight, "sample_weight": sample_weight}
        self._declare(bank, y, C, NormBall(1, costs, self.trace), options, trace=None if trace is None else self.trace)
        self._scale_errors = self._scale_errors + bank.centred_trace_errors

    def _notes_on_idle_kernels(self, idle: Indices) -> tuple[str, ...]:
        notes = super()._notes_on_idle_kernels(np.setdiff1d(idle, self._hidden))
        note = (
            f"These kernels vary by less than the rounding of their values, so they get no weight, and the lower bound "
            f"allows for all that they might do: {listed(self.bank.names[m] for m in self._hidden)}. {self.rounding_remedy}"
        )
        return (*notes, note) if self._hidden else notes

    def _curvatures(self, a: Array, q: Array) -> tuple[float, float]:
        """No kernel has a'Ka above ‖a‖² times its centred trace, which bounds those that can't be evaluated."""
        computed, most = super()._curvatures(a, q)
        if self._hidden:
            most = max(most, self.trace * float(np.vdot(a, a)))
        return computed, most

    def _options(self, options: Any) -> dict[str, Any]:
        return {key: value for key, value in options.items() if key != "loss"}

    def model(self, point: KernelPoint) -> CriterionMachine:
        margin = self.primal_half(point.weights, point.coef.reshape(self.loss.shape)).value
        return CriterionMachine(self.bank, self.loss, self.labelled, point, self.trace * margin)


def trace_budget(trace: float | None, bank: KernelBank) -> float:
    return float(bank.n) if trace is None else as_positive(trace, "trace")


def _unless_null(costs: Array, bank: KernelBank) -> Array:
    null = bank.traces == 0
    return costs if null.all() else np.where(null, np.inf, costs)
