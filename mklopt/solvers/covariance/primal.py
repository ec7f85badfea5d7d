"""A primal iterate of the graphical lasso, with what the primal methods ask of it."""

from functools import cached_property
from math import inf
from typing import Self

import numpy as np

from mklopt.base.arrays import EPS, Array
from mklopt.base.linalg import cholesky
from mklopt.formulations.covariance import CovariancePoint
from mklopt.formulations.covariance.box import Box
from mklopt.formulations.covariance.certificate import primal_half
from mklopt.formulations.covariance.matrices import inverse_of_factor, log_det_of_factor
from mklopt.formulations.lasso import soft_threshold
from mklopt.solvers.contract import Candidate, Run, Work
from mklopt.solvers.covariance.hessian import MOST_DIRECT, Entries, with_entries
from mklopt.solvers.covariance.method import GapEstimator
from mklopt.solvers.covariance.start import feasible_start
from mklopt.solvers.methods.working_set import Prices

CLEARANCE = 1.5  # Θ must still be definite at this multiple of a long step
LONG_STEP = 0.05  # one that promises to lower F by more than this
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

    def candidate(self, estimator: GapEstimator) -> Candidate:
        """W plus the slope is on the faces that Θ points to, which makes the gap second order in the slope."""
        return Candidate(
            precision=self.precision, covariance=self.W + self.slope, estimate=estimator.estimate(self.residual)
        )

    def careful_candidate(self, run: Run) -> Work[None]:
        """Near a singular Θ, clipping its inverse to the box proves nothing. So W is moved there in the metric of log det."""
        support = Entries.where(self.precision != 0)
        faces = support.of(self.box.centre + np.copysign(self.box.half_widths, self.precision))
        W = yield from with_entries(self.W, self.precision, support, faces, len(support) <= MOST_DIRECT, run)
        yield Candidate(precision=self.precision, covariance=W)

    def prices(self) -> Prices:
        """By place in the flattened upper triangle. A zero of Θ is a violator if its multiplier exceeds its penalty."""
        places = np.flatnonzero(np.triu((self.precision != 0) | (self.slope != 0)))
        is_zero = self.precision.take(places) == 0
        return Prices(places[~is_zero], places[is_zero], np.abs(self.slope).ravel())

    @property
    def forcing(self) -> float:
        """The factor by which conjugate gradients should reduce the residual of a Newton system here."""
        return float(np.clip(self.residual**0.25, TIGHTEST, LOOSEST))

    def moved(self, entries: Entries, step: Array, promised: float) -> Self | None:
        """Θ plus a step on those entries, which hold its support. `promised` is the change in F, to first order.

        None if a long step ends near the boundary of the cone, since that takes many more steps to undo.
        """
        x = entries.of(self.precision)
        if promised < -LONG_STEP and cholesky(entries.matrix(x + CLEARANCE * step)) is None:
            return None
        return type(self)(self.box, entries.matrix(x + step))


def first_iterate(box: Box, start: CovariancePoint, run: Run) -> Work[Iterate | None]:
    """None if the problem has no solution, since a primal method would only run off along the ray."""
    if (yield from feasible_start(box, run)) is None:
        return None
    return Iterate.from_start(box, start)
