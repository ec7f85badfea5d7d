"""The problem and its certificate."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from mklopt.base.alignment import aligned
from mklopt.base.arrays import EPS, Array, Indices, as_shaped, listed
from mklopt.base.memory import too_large
from mklopt.base.spectra import eigenpairs, positive_root
from mklopt.formulations.explanation import Description, Explanation
from mklopt.formulations.kernel import KernelPoint, schur
from mklopt.formulations.kernel.certificate import dual_half
from mklopt.formulations.kernel.classes import NamedProblem, trace_budget
from mklopt.formulations.kernel.conic_parts import coef_for, ray_readings, rounded_to_support
from mklopt.formulations.kernel.inputs import DEFAULT_OPTIONS, LossOptions
from mklopt.formulations.problem import Bounds, ConicModel, Parts, Problem, Reduction
from mklopt.formulations.signed import explanation
from mklopt.formulations.signed.basis import DISTINCT, ROUNDING, Basis
from mklopt.formulations.signed.point import SignedPoint
from mklopt.formulations.signed.weights import SignedWeights
from mklopt.kernels.bank import as_bank

FLAT = 1e-5  # a kernel whose centred trace is below this share of its trace is nearly constant


class LanckrietSDP(NamedProblem):
    """Lanckriet et al. (2004) with weights of any sign: K_η ⪰ 0 and tr K_η = `trace`, by default the number of rows.

        primal = ½ coef' K_η coef + loss(K_η coef + bias)
        dual = gains(α) - ½ t · trace,   where Z ⪰ 0 and α'YK_mYα + ⟨Z, K_m⟩ = t · tr K_m for every m

    Rows past `len(y)`, or ids that y lacks, are unlabelled: they count in both constraints, and the result predicts them.
    """

    parameter_names = ("C", "trace", *DEFAULT_OPTIONS)
    transductive = True
    centres = False  # K_η ⪰ 0 is asked of the kernels as they are
    conic_forms = ("sdp",)
    weight_set: SignedWeights

    def __init__(
        self, K: Any, y: Any = None, C: float = 1.0, trace: float | None = None, **options: Unpack[LossOptions]
    ) -> None:
        bank = as_bank(K)
        self.trace = trace_budget(trace, bank)
        matrices = 6 * len(bank) + 20  # held at once: copies of the kernels for the basis, and a solver's work
        if reason := too_large(8.0 * matrices * bank.n**2):
            raise ValueError(
                f"{len(bank)} kernels on {bank.n} rows are too many for LanckrietSDP: {reason}. Use LanckrietQCQP."
            )
        weight_set = SignedWeights(bank, self.trace)
        self._declare(bank, y, C, weight_set, options, trace=None if trace is None else self.trace)
        if self.loss.shape[1] > 1:
            raise ValueError(f"LanckrietSDP is for two classes, but y has {self.loss.shape[1]}. Use LanckrietQCQP.")

    @property
    def basis(self) -> Basis:
        return self.weight_set.basis

    @property
    def distinct_kernels(self) -> Indices:
        """The positions of kernels that differ enough for a small gap, and that match all the others to 1e-9."""
        return np.setdiff1d(self.basis.order, self.basis.beyond(DISTINCT))

    @property
    def cheap_to_certify(self) -> bool:
        return False

    @property
    def certificate_flops(self) -> float:
        return 20.0 * self.bank.n**3

    def start(self) -> SignedPoint:
        a = self.loss.repair(np.zeros(self.loss.shape))
        Z = np.zeros((self.bank.n, self.bank.n))
        return SignedPoint(self.weight_set.equal_shares(), a[:, 0], 0.0, self.loss.alpha(a), Z)

    def certify(
        self, weights: Any = None, alpha: Any = None, coef: Any = None, bias: Any = None, multiplier: Any = None
    ) -> Bounds[KernelPoint]:
        """The bounds that an answer proves, as for the other kernel problems. Z is 0 by default: a true but loose bound.

        η moves toward equal shares until K_η ⪰ 0. Z is corrected within the span of the kernels, and then gains εI.
        """
        weights = self.weight_set.repair(self._read_weights(weights))
        if alpha is None:
            a = self.loss.repair(self._read_samples(coef, "coef"))  # at the optimum, coef = Yα
        else:
            a = self.loss.repair(self.loss.signed(self._read_samples(alpha, "alpha")))
        coef = a if coef is None else self._read_samples(coef, "coef")

        primal = self.primal_half(weights, coef)
        allowance = self._rounding_of_weights(weights, primal.coef)
        primal = primal._replace(value=primal.value + allowance, rounding=primal.rounding + allowance)

        padded = np.zeros(self.bank.n)  # a, with zeros on the unlabelled rows
        padded[self.labelled] = a[:, 0]
        forms = self.basis.E @ padded @ padded
        t, Z = self.weight_set.repair_multiplier(forms, self._read_multiplier(multiplier))
        curvature = self.trace * t  # it bounds σ(q) from above
        most_curvature = curvature + self._rounding_of_equations(weights, a, Z, t)
        if self._hides_a_kernel:  # no K ⪰ 0 has a'Ka above ‖a‖² times its trace
            most_curvature = max(most_curvature, self.trace * float(padded @ padded))
        dual = dual_half(self.loss, a, curvature, most_curvature)

        point = SignedPoint(weights, primal.coef[:, 0], primal.bias[0], self.loss.alpha(dual.a), dual.scale**2 * Z)
        return self._paired(primal, dual, point, a)

    def _rounding_of_equations(self, weights: Array, a: Array, Z: Array, t: float) -> float:
        """Each q_m + ⟨Z, K_m⟩ = t tr K_m is a little off, and that counts by the weight of K_m.

        The rounding of Z meets only K_η. Where kernel values are rounded too, it meets each kernel before they cancel.
        """
        traces, live = self.bank.traces, self.weight_set.live
        size = np.abs(weights) @ traces
        is_exact = self.bank.supplied is not None and self.bank.normalize is None
        of_forms = (self.kernels.rounding_of_forms(a)[live] / traces[live]).max()  # the basis mixes the kernels
        of_multiplier = 32 * EPS * np.linalg.norm(Z) / len(Z)
        return size * (of_forms + 16 * EPS * abs(t)) + of_multiplier * (self.trace if is_exact else size)

    @cached_property
    def _hides_a_kernel(self) -> bool:
        """Whether a kernel seems a combination of the others only because it is nearly constant, as they are."""
        combinations = self.basis.beyond(ROUNDING)
        if not len(combinations):
            return False
        flat = self.bank.centred_traces[combinations] < FLAT * self.bank.traces[combinations]
        return not all(map(self.bank.is_constant, combinations[flat].tolist()))

    def _rounding_of_weights(self, weights: Array, coef: Array) -> float:
        """Rounded weights miss the trace and the cone by a share that grows with their size. To make up for it by adding
        kernels and scaling back would raise the regulariser by that share."""
        share = (np.abs(weights) * (2 * EPS + self._scale_errors)) @ self.bank.traces / self.trace
        g = self.kernels.apply(weights, coef)
        most_norm = abs(np.vdot(coef, g)) + np.vdot(np.abs(coef), self._rounding_of_values(weights, coef, g))
        return share * most_norm / 2

    def _rounding_of_values(self, weights: Array, coef: Array, g: Array) -> Array:
        """The error in a kernel's scale counts by that kernel's own term of g, before the terms cancel."""
        errors = self.kernels.rounding_of_products(weights, coef)
        if not self._scale_errors.any():
            return errors
        return errors + np.tensordot(self._scale_errors * np.abs(weights), np.abs(self.kernels.products(coef)), 1)

    def _read_multiplier(self, Z: Any) -> Array:
        if Z is None:
            return np.zeros((self.bank.n, self.bank.n))
        Z = aligned(Z, "multiplier", self.bank.ids, self.bank.ids)
        return as_shaped(Z, "multiplier", (self.bank.n, self.bank.n))

    def reduce(self) -> Reduction:
        """The presolve is the basis, which has no units and no idle kernels. Each solve makes it, on its own clock."""
        self.weight_set = SignedWeights(self.bank, self.trace)  # a new one has no basis yet
        self.notes = tuple(dict.fromkeys([*self.notes, *self._notes_on_dependence()]))
        return Problem.reduce(self)

    def _notes_on_dependence(self) -> Iterator[str]:
        combinations, close = self.basis.beyond(ROUNDING), self.basis.beyond(DISTINCT)
        if len(combinations):
            names = listed(self.bank.names[m] for m in combinations)
            yield f"The other kernels combine to give {names}, all but for rounding, and get the weight instead."
        if len(close) > len(combinations):
            yield (
                f"The other kernels match {listed(self.bank.names[m] for m in close)} to {DISTINCT:g}. What is left can "
                "take weights so large that their rounding limits the gap. If it does, use only problem.distinct_kernels."
            )

    def answer(self, x: Array, a: Array, root: Array) -> dict[str, Any]:
        """The arguments of `certify`, from the coordinates x, a = Yα and a root of the multiplier of X ⪰ 0."""
        alpha = self.loss.alpha(a.reshape(-1, 1))
        return {"weights": self.basis.weights(x), "alpha": alpha, "multiplier": self.basis.unwhitened(root)}

    def rounded(self, answer: Parts, g: Array) -> Parts:
        """An interior point's answer, with α cut to its support and the coef that keeps the model g = K_η coef."""
        a = rounded_to_support(self.loss, self.loss.signed(answer["alpha"]), g)
        return {**answer, "alpha": self.loss.alpha(a), "coef": coef_for(self.kernels.combine(answer["weights"]), g, a)}

    def _readings(self, x: Array, a: Array, g: Array, Z: Array) -> Sequence[Parts]:
        plain = self.answer(self.basis.inside(x), a, positive_root(*eigenpairs(Z)))
        exact = plain | {"coef": coef_for(self.kernels.combine(plain["weights"]), g, a)}
        return [self.rounded(plain, g), exact, plain, *ray_readings(self.kernels, self.loss, a)]

    def conic_model(self, form: str, side: str | None = None) -> ConicModel:
        basis = self.basis
        G = np.sqrt(self.trace) * (basis.vectors * basis.roots)[self.labelled]
        return schur.SchurForm(G, basis.A, basis.traces, self.loss, True, self._readings).model(side or "primal")

    def conic_memory(self, form: str) -> float:
        return schur.memory(len(self.bank), self.bank.n)

    def psd_orders(self, form: str) -> list[int]:
        return [len(self.basis.roots) + 1]

    def describe(self) -> Description:
        return explanation.describe(repr(self), self.loss, self.trace)

    def _explain(self, bounds: Bounds[Any], support: float | None = None) -> Explanation:
        point = bounds.point
        if support is None:  # the value of σ(q) that the dual bound stands for
            support = 2 * (self.loss.gains(self.loss.signed(point.alpha)).sum() - bounds.dual)
        K, q = self.bank.combine(point.weights), self.quadratic_forms(point.alpha)
        return explanation.explain(super()._explain(bounds, support), point, K, q, self.trace)
