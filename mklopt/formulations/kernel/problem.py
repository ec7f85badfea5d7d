"""The canonical kernel problem, min over η in H of M(Σ η_m K_m), and its certificate."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from mklopt.base.alignment import aligned
from mklopt.base.arrays import Array, Indices, as_floats, as_shaped, counted, is_pandas, positions
from mklopt.base.offsets import exactly_balanced
from mklopt.formulations.explanation import Description, Explanation
from mklopt.formulations.kernel import conic, explanation, presolve
from mklopt.formulations.kernel.certificate import (
    DualHalf,
    PrimalHalf,
    dual_half,
    primal_half,
    primal_half_about_offsets,
)
from mklopt.formulations.kernel.inputs import DEFAULT_OPTIONS
from mklopt.formulations.kernel.loss import Loss
from mklopt.formulations.kernel.model import KernelMachine, count_kernels
from mklopt.formulations.kernel.point import KernelPoint
from mklopt.formulations.kernel.rays import exact_ray
from mklopt.formulations.kernel.weight_sets import NormBall, WeightSet
from mklopt.formulations.problem import Bounds, ConicModel, Problem, Ray, Reduction
from mklopt.kernels.bank import KernelBank, as_bank
from mklopt.kernels.stack import KernelStack

if TYPE_CHECKING:
    import pandas as pd

# The classes may coincide if their squared distance in feature space is below this share of their squared length.
COINCIDENT = 1e-13


class KernelProblem(Problem[KernelPoint]):
    """Any kernels, any loss and any weight set.

        primal = ½ coef' K_η coef + loss(K_η coef + bias)        dual = gains(a) - ½ σ_H(q),  q_m = a'K_m a,  a = Yα

    Args:
        kernels: A `KernelBank`, or matrices as `KernelBank.from_matrices` takes them.
        loss: See `make_loss`.
        weight_set: A `NormBall`, or your own `WeightSet`.
        labelled: The rows of the kernels that the loss is on; by default all.
    """

    takes = "kernels"
    summary_of = "kernel"
    rounding_remedy = "Centre and scale the columns, or normalise the kernels; or else lower C, or raise tol."
    centres: ClassVar[bool] = True  # whether columns far from 0 may be moved to it, since the bias makes up for that

    def __init__(self, kernels: Any, loss: Loss, weight_set: WeightSet, labelled: Indices | None = None) -> None:
        self.bank: Any = kernels if isinstance(kernels, KernelStack) else as_bank(kernels)
        self.loss, self.weight_set = loss, weight_set
        self.labelled = np.arange(self.bank.n) if labelled is None else labelled
        posed: KernelStack = self.bank if len(self.labelled) == self.bank.n else self.bank.take(rows=labelled)
        self.arguments = {"kernels": self.bank, "loss": loss, "weight_set": weight_set, "labelled": labelled}
        if not isinstance(loss, Loss) or not isinstance(weight_set, WeightSet):
            raise ValueError("loss must be a Loss (see make_loss), and weight_set have the methods support and repair")
        self.kernels = posed.centred() if self.centres and not loss.total else posed
        self._is_centred = self.kernels is not posed
        # The share by which each kernel, for its cost, may be larger or smaller than it was posed.
        self._scale_errors: Array = (
            self.bank.scale_errors if isinstance(self.bank, KernelBank) else np.zeros(len(posed))
        )
        if loss.shape[0] != self.kernels.n:
            raise ValueError(f"the loss is on {loss.shape[0]} samples, but the kernels have {self.kernels.n} rows")
        if isinstance(weight_set, NormBall):
            if weight_set.costs.shape != (len(self.kernels),):
                raise ValueError(f"there are {len(self.kernels)} kernels, but {weight_set.costs.size} costs")
            self.conic_forms = ("socp", "qcqp")
        self.notes = self.bank.notes
        if unlabelled := self.bank.n - self.kernels.n:
            self.notes += (f"{unlabelled} of the {self.bank.n} rows are unlabelled; predict() gives their labels.",)

    @property
    def cheap_to_certify(self) -> bool:
        return len(self.kernels) * self.kernels.n**2 < 2e5

    @property
    def has_fixed_weights(self) -> bool:
        """Whether the best η is known beforehand, which leaves one SVM."""
        return isinstance(self.weight_set, NormBall) and (len(self.kernels) == 1 or np.isinf(self.weight_set.p))

    def quadratic_forms(self, alpha: Array) -> Array:
        """(m,) q_m = α'YK_mYα, summed over the outputs."""
        return self.kernels.quadratic_forms(self.loss.signed(alpha))

    def stored(self) -> KernelProblem:
        """The problem with its matrices in memory, if they fit and reading them is faster than computing them."""
        kernels = self.kernels.stored()
        return self if kernels is self.kernels else KernelProblem(kernels, self.loss, self.weight_set)

    def start(self) -> KernelPoint:
        a, bias = self.loss.repair(np.zeros(self.loss.shape)), np.zeros(self.loss.shape[1])
        weights = self.weight_set.repair(np.ones(len(self.kernels)))
        return KernelPoint(weights, self.loss.shaped(a), self.loss.shaped(bias), self.loss.alpha(a))

    def certify(
        self, weights: Any = None, alpha: Any = None, coef: Any = None, bias: Any = None
    ) -> Bounds[KernelPoint]:
        """The bounds that an answer proves. It need not be feasible, and no SVM is solved.

        η and α are moved into their sets, and α and `coef` (by default Yα) scaled as best they can be. `bias` is replaced
        by the best one. Each bound allows for its own rounding.
        """
        weights = np.array(self.weight_set.repair(self._read_weights(weights)), float)
        if coef is not None:
            coef = self._read_samples(coef, "coef")
        if alpha is None and coef is not None:
            a = self.loss.repair(coef)  # at the optimum, coef = Yα
        else:
            a = self.loss.repair(self.loss.signed(self._read_samples(alpha, "alpha")))
        if coef is None:
            coef = a

        g = self.kernels.apply(weights, coef)
        q = self.kernels.quadratic_forms(a, known=(weights, g) if coef is a else None)
        primal = self.primal_half(weights, coef, g)
        dual = self._dual_half(a, q)
        shaped = self.loss.shaped
        point = KernelPoint(weights, shaped(primal.coef), shaped(primal.bias), self.loss.alpha(dual.a))
        return self._paired(primal, dual, point, a)

    def primal_half(self, weights: Array, coef: Array, g: Array | None = None) -> PrimalHalf:
        """For feasible weights: the objective at the best multiple of `coef` and the best bias. g is K_η coef."""
        if self._is_centred:
            return primal_half_about_offsets(self.kernels, self.loss, weights, coef, self._rounding_of_values)
        g = self.kernels.apply(weights, coef) if g is None else g
        return primal_half(self.loss, coef, g, self._rounding_of_values(weights, coef, g))

    def _rounding_of_values(self, weights: Array, coef: Array, g: Array) -> Array:
        """How far g = K_η coef may be off."""
        in_scale = self._scale_errors[weights != 0].max(initial=0.0)
        return self.kernels.rounding_of_products(weights, coef) + in_scale * np.abs(g)

    def model_values(self, point: KernelPoint) -> Array:
        """(n, outputs) f = K_η coef + bias on the labelled rows."""
        coef = point.coef.reshape(self.loss.shape)
        bias = point.bias + self.kernels.offset_terms(point.weights, coef).sum(axis=0) * self._is_centred
        return self.kernels.apply(point.weights, coef) + bias

    def certify_ray(self, direction: Array) -> Ray | None:
        a = self.loss.repair(self.loss.signed(direction))
        if not self.loss.is_hard or (ray := exact_ray(a, self.kernels.function_space)) is None:
            return None
        reason = (
            "No combination of the kernels separates the classes, so the hard margin has no solution: under every kernel, "
            "the ray weights them to one point, up to the rounding of the data. Use a finite C."
        )
        return Ray("infeasible", self.loss.alpha(ray), reason)

    def _dual_half(self, a: Array, q: Array) -> DualHalf:
        """For a feasible a with the quadratic forms q."""
        half = dual_half(self.loss, a, *self._curvatures(a, q))
        if not self._is_centred:
            return half
        a = exactly_balanced(half.a)
        return dual_half(self.loss, a, *self._curvatures(a, self.kernels.quadratic_forms(a)), scale=1.0)

    def _curvatures(self, a: Array, q: Array) -> tuple[float, float]:
        """σ(q) as it was computed, and the most that it can be."""
        most = (q + self.kernels.rounding_of_forms(a)) * (1 + self._scale_errors)
        return self.weight_set.support(q), self.weight_set.support(most)

    def _paired(self, primal: PrimalHalf, dual: DualHalf, point: KernelPoint, a: Array) -> Bounds[KernelPoint]:
        """The bounds of two halves. If a hard margin isn't met, a may be near a ray."""
        misses_margin = self.loss.is_hard and np.isinf(primal.value)
        if misses_margin and self._classes_may_coincide(a):
            ray = self.certify_ray(self.loss.alpha(a))
            return self.bounds(primal.value, dual.value, point, ray, rounding=np.inf)
        return self.bounds(primal.value, dual.value, point, rounding=primal.rounding + dual.rounding)

    def gap_unit(self, primal: float) -> float:
        return max(abs(primal), self._gap_floor)

    def reduce(self) -> Reduction:
        def build(kernels: KernelStack, loss: Loss, weight_set: WeightSet) -> KernelProblem:
            reduced = KernelProblem(kernels, loss, weight_set)
            reduced.conic_forms = self.conic_forms
            return reduced

        return presolve.reduce(self.kernels, self.loss, self.weight_set, build)

    def model(self, point: KernelPoint) -> KernelMachine:
        return KernelMachine(self.bank, self.loss, self.labelled, point)

    def summary(self, point: KernelPoint) -> pd.Series:
        return KernelMachine(self.bank, self.loss, self.labelled, point).weights

    def count_kept(self, point: KernelPoint) -> int:
        return count_kernels(point.weights, self.bank.traces)

    def describe(self) -> Description:
        return explanation.describe(repr(self), self.loss, *explanation.formulas_of(self.weight_set))

    def _explain(self, bounds: Bounds[KernelPoint], support: float | None = None) -> Explanation:
        ids = self.labelled if self.bank.ids is None else self.bank.ids[self.labelled]
        f = self.model_values(bounds.point)
        return explanation.explain(
            bounds, self.kernels, self.loss, self.weight_set, f=f, ids=ids, names=self.bank.names, support=support
        )

    def conic_model(self, form: str, side: str | None = None) -> ConicModel:
        assert isinstance(self.weight_set, NormBall)  # no other set has conic forms
        return conic.model(self.kernels, self.loss, self.weight_set, form, side)

    def psd_orders(self, form: str) -> list[int]:
        return [self.kernels.n + self.loss.shape[1]] if form == "sdp" else []

    def conic_memory(self, form: str) -> float:
        return conic.memory(self.kernels, self.loss.shape[1], form)

    @property
    def sizes(self) -> dict[str, int]:
        return {"n": self.kernels.n, "m": len(self.kernels)}

    def __repr__(self) -> str:
        size = f"{counted(len(self.kernels), 'kernel')} on {counted(self.bank.n, 'sample')}"
        simple = {key: value for key, value in self.arguments.items() if isinstance(value, int | float | str)}
        settings = [f"{key}={value!r}" for key, value in simple.items() if value != DEFAULT_OPTIONS.get(key)]
        return f"{type(self).__name__}({', '.join([size, *settings])})"

    @cached_property
    def _gap_floor(self) -> float:
        """Only regression and one-class problems can have the optimum 0: a millionth of their natural size."""
        if self.loss.classes is not None:
            return 0.0
        # A typical row's size, since one outlier would lift the floor above an optimum that is far from 0.
        counted_rows = (self.loss.upper > self.loss.lower)[:, 0]
        diagonal = self.kernels.diagonal(self.start().weights)[counted_rows]
        size = np.median(diagonal[diagonal > 0]) if (diagonal > 0).any() else 0.0
        if self.loss.total:
            return 1e-6 * self.loss.total**2 * size
        spread = np.ptp(self.loss.b[counted_rows])
        typical_loss = spread * np.median(self.loss.upper[counted_rows])
        typical_regulariser = spread**2 / (size or 1.0)
        return 1e-6 * min(typical_loss, typical_regulariser)

    def _classes_may_coincide(self, a: Array) -> bool:
        """Whether Σ α_i y_i φ(x_i) is about 0 under every kernel. This only says when a ray is worth looking for."""
        lengths = np.sqrt(np.maximum(self.kernels.diagonals, 0)) @ np.abs(a).sum(axis=1)
        return bool(a.any()) and not (self.kernels.quadratic_forms(a) > COINCIDENT * lengths**2).any()

    def _read_weights(self, weights: Any) -> Array:
        if isinstance(weights, Mapping):
            weights = [list(weights.values())[m] for m in positions(self.bank.names, list(weights), "weights")]
        elif is_pandas(weights) and weights.index.dtype.kind not in "iu":
            weights = aligned(weights, "weights", self.bank.names)
        return np.ones(len(self.kernels)) if weights is None else as_shaped(weights, "weights", (len(self.kernels),))

    def _read_samples(self, values: Any, name: str) -> Array:
        if values is None:
            return np.zeros(self.loss.shape)
        if is_pandas(values) and self.bank.ids is not None:
            values = aligned(values, name, self.bank.ids[self.labelled])
        array, shape = as_floats(values, name), self.loss.shaped(self.loss.b).shape
        if array.shape not in (shape, self.loss.shape):
            raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
        return array.reshape(self.loss.shape)
