"""A primal iterate of the graphical lasso, its local quadratic model, and the steps that primal methods take from it."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Self

import numpy as np

from mklopt.base.arrays import EPS, Array
from mklopt.base.linalg import cholesky
from mklopt.formulations.covariance import SparseInverseCovariance
from mklopt.formulations.covariance.box import Box
from mklopt.formulations.covariance.certificate import primal_half
from mklopt.formulations.covariance.matrices import inverse_of_factor, log_det_of_factor
from mklopt.formulations.covariance.point import CovariancePoint
from mklopt.formulations.lasso import soft_threshold
from mklopt.solvers.contract import Candidate, Run, Steps
from mklopt.solvers.covariance.hessian import MOST_DIRECT, Entries, NewtonSystem, with_entries
from mklopt.solvers.covariance.method import CovarianceMethod, Gauge
from mklopt.solvers.covariance.start import feasible_start

ARMIJO = 0.1
CLEARANCE = 1.5  # Θ must still be definite at this multiple of a long step
LONG_STEP = 0.05  # one that promises to lower F by more than this
HALVINGS = 0.5 ** np.arange(40)
LOOSEST, TIGHTEST = 0.3, 1e-3  # the relative residuals that conjugate gradients aim for


class Iterate:
    """Θ, with the objective F(Θ), which is infinite unless Θ ≻ 0. Its inverse W gives the gradient S - W."""

    def __init__(self, box: Box, precision: Array) -> None:
        self.box, self.precision, self._factor = box, precision, cholesky(precision)
        magnitudes = np.abs(precision)
        penalty = np.vdot(box.finite_widths, magnitudes)
        self.value = np.vdot(box.centre, precision) + penalty - log_det_of_factor(self._factor)
        self.rounding = 4 * EPS * (magnitudes.sum() + abs(self.value)) if self.value < inf else 0.0

    @classmethod
    def from_start(cls, box: Box, start: CovariancePoint) -> Self:
        return cls(box, primal_half(box, start.sparse_precision.copy())[1].toarray())

    @cached_property
    def W(self) -> Array:
        assert self._factor is not None
        return inverse_of_factor(self._factor)

    @cached_property
    def gradient(self) -> Array:
        return self.box.centre - self.W

    @cached_property
    def slope(self) -> Array:
        """The subgradient of least norm, (p, p). Off the support it is how far a multiplier exceeds its penalty."""
        G, widths = self.gradient, self.box.half_widths
        return np.where(self.precision != 0, G + np.copysign(widths, self.precision), soft_threshold(G, widths))

    @cached_property
    def residual(self) -> float:
        """The squared slope per variable, in the diagonal of the metric of Θ: about twice the relative gap."""
        scale = self.precision.diagonal()
        return float(scale @ self.slope**2 @ scale) / len(scale)

    def candidate(self, gauge: Gauge) -> Candidate:
        """W less the slope is on the faces that Θ points to, which makes the gap second order in the slope."""
        return Candidate(
            precision=self.precision, covariance=self.W + self.slope, estimate=gauge.estimate(self.residual)
        )

    def support_and_violators(self) -> Entries:
        """The non-zeros of Θ, and the zeros whose multiplier test fails worst: at most half as many, and p more."""
        support = self.precision != 0
        excess = np.where(support, 0.0, np.abs(self.slope))
        violations, most = excess[excess > 0], 2 * len(excess) + np.count_nonzero(support) // 2
        cut = np.partition(violations, -most)[-most] if len(violations) > most else 0.0
        return Entries.where(support | ((excess > 0) & (excess >= cut)))


@dataclass(frozen=True, eq=False)
class Model:
    """q(z) = tr(GD) + ½ tr(WDWD) + Σ Λ_ij (|z_ij| - |x_ij|), with D = z - x, around the entries x of an iterate."""

    at: Iterate
    entries: Entries
    x: Array
    gradient: Array
    penalty: Array

    @classmethod
    def around(cls, at: Iterate, entries: Entries) -> Self:
        return cls(at, entries, *map(entries.of, (at.precision, at.gradient, at.box.half_widths)))

    def minimise_on_face(
        self, z: Array, signs: Array, rounds: int, direct: bool, run: Run
    ) -> Generator[None, None, Array]:
        """Lower q from z with the signs fixed, where it is a plain quadratic. Entries that reach zero leave the face."""
        W, z, free = self.at.W, z.copy(), np.flatnonzero((signs != 0) | (self.penalty == 0))
        slope = (self.gradient + self.penalty * signs + self.entries.sandwich(W, z - self.x))[free]
        signs = np.where(self.penalty > 0, signs, 0.0)  # an entry with no penalty may cross zero
        tol = float(np.clip(self.at.residual**0.25, TIGHTEST, LOOSEST))
        for _ in range(rounds):
            face = self.entries[free]
            step = yield from NewtonSystem(W, self.at.precision, face, direct, run).solve(-slope, tol)
            reach = np.divide(-z[free], step, out=np.full(len(step), inf), where=signs[free] * step < 0)
            if reach.min() > 1:
                z[free] += step
                break
            z[free], slope, blocked = _projected_search(face, W, z[free], step, slope, reach)
            free, slope = free[~blocked], slope[~blocked]
            yield None
        return z

    def line_search(self, z: Array) -> Iterate | None:
        """Backtrack along z - x until Θ is definite and F falls enough; None if no step helps."""
        at, entries, step = self.at, self.entries, z - self.x
        promised = entries.dot(self.gradient, step) + entries.dot(self.penalty, np.abs(z) - np.abs(self.x))
        for length in HALVINGS:
            # A step that ends near the boundary of the cone takes many more to undo.
            if length * promised < -LONG_STEP and cholesky(entries.matrix(self.x + CLEARANCE * length * step)) is None:
                continue
            trial = Iterate(at.box, entries.matrix(z if length == 1 else self.x + length * step))
            if abs(trial.value - at.value) <= at.rounding:  # the objective can't tell them apart, but the slope can
                return trial if trial.residual < at.residual else None
            if trial.value < at.value + ARMIJO * length * min(promised, 0.0):
                return trial
        return None


class ModelMethod(CovarianceMethod):
    """Model the objective on the support and the violators, lower the model, and search along the step."""

    def minimise(self, model: Model, run: Run) -> Generator[None, None, Array]:
        raise NotImplementedError

    def iterate(self, problem: SparseInverseCovariance, start: CovariancePoint, run: Run) -> Steps:
        if (yield from feasible_start(problem.box, run)) is None:  # a primal method would only run off along the ray
            return
        at, gauge = Iterate.from_start(problem.box, start), Gauge(run, factor=0.5)
        while True:
            yield at.candidate(gauge)
            model = Model.around(at, at.support_and_violators())
            if (following := model.line_search((yield from self.minimise(model, run)))) is None:
                break
            at = following
        # Near a singular Θ, clipping its inverse to the box proves nothing, so the last one is moved there with care.
        support = Entries.where(at.precision != 0)
        faces = support.of(problem.box.centre + np.copysign(problem.box.half_widths, at.precision))
        W = yield from with_entries(at.W, at.precision, support, faces, len(support) <= MOST_DIRECT, run)
        yield Candidate(precision=at.precision, covariance=W)


def _projected_search(
    face: Entries, W: Array, z: Array, step: Array, slope: Array, reach: Array
) -> tuple[Array, Array, np.ndarray]:
    """A point along `step` that lowers q, with each entry held at zero from its `reach` on; its slope; and those held."""
    first = reach.min()
    for length in (*HALVINGS[:12][HALVINGS[:12] > first], first):
        blocked = reach <= length
        move = np.where(blocked, -z, length * step)
        change = face.sandwich(W, move)
        if face.dot(move, slope + change / 2) < 0:
            break
    return z + move, slope + change, blocked
