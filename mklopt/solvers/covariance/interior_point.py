"""`Mehrotra` on the dual of the graphical lasso."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.linalg import cholesky
from mklopt.base.memory import too_large
from mklopt.formulations.covariance import CovariancePoint
from mklopt.formulations.covariance.box import Box
from mklopt.formulations.covariance.certificate import rounded_point
from mklopt.formulations.covariance.matrices import inverse
from mklopt.formulations.problem import Parts
from mklopt.solvers.contract import Candidate, Run, Steps, Work
from mklopt.solvers.covariance.hessian import MOST_DIRECT, Entries, NewtonSystem, with_entries
from mklopt.solvers.covariance.method import CovarianceMethod, LogDetInBox
from mklopt.solvers.covariance.start import feasible_start
from mklopt.solvers.methods import Mehrotra
from mklopt.solvers.methods.cones import largest_step
from mklopt.solvers.methods.mehrotra import CentralPath, Correction, Lengths

SIDES = np.array([[1.0], [-1.0]])  # the upper bound and the lower
FAR = 1e3  # no entry of a definite W of unit scale comes near this, so a wider box is the same problem
FIRST_MU, LEAST_MU = 0.3, 1e-22  # the first is divided by √p
FAR_GAIN = 0.01  # a predictor that promises to raise log det by more is far from the optimum
FAR_CENTRING = 0.02  # the share of that gain, for each slack, that μ then stays above
PREDICTOR_TOL, CORRECTOR_TOL = 3e-2, 3e-3  # of conjugate gradients
CLEARANCE = 1.5  # W must be definite at this multiple of a step, so it shrinks by at most two thirds in any direction
SHRINK, LEAST_STEP = 0.7, 1e-8  # for a step that fails that test
FAR_OFF = 30  # times the tolerance


@dataclass(frozen=True)
class CovarianceInteriorPoint(CovarianceMethod, Mehrotra):
    """Follow the central path of  max log det (S + U)  over  -Λ ≤ U ≤ Λ.

    With slacks s = Λ ∓ U and their multipliers z, the path is Θ_ij = z⁺_ij - z⁻_ij and zs = μ, where Θ = (S + U)⁻¹.
    Eliminating z leaves one system in the p(p - 1)/2 entries of U:

        Θ ΔU Θ + (z⁺/s⁺ + z⁻/s⁻) ∘ ΔU = Θ - μ/s⁺ + μ/s⁻.

    The arguments not listed here are those of `Mehrotra`.

    Args:
        direct: Whether to factor that system, in O(p⁶), or to use preconditioned conjugate gradients, in O(p³) a step.
            By default it is factored if it is small.
    """

    direct: bool | None = None
    _: KW_ONLY
    trusted_length: float = 1.0
    least_centring: float = 0.02
    separate_lengths: bool = True
    shortest_step: float = LEAST_STEP

    name = "interior-point"
    title = "Mehrotra predictor-corrector"
    matrices = 30

    def refusal(self, problem: LogDetInBox) -> str | None:
        return super().refusal(problem) or too_large(6.0 * problem.box.S.size**2 if self.direct else 0.0)

    def iterate(self, problem: LogDetInBox, start: CovariancePoint, run: Run) -> Steps:
        if (W := (yield from feasible_start(problem.box, run))) is None:
            return
        entries = Entries.where(problem.box.half_widths > 0)
        direct = len(entries) <= MOST_DIRECT if self.direct is None else self.direct
        last = yield from self.follow(_first_point(problem.box, entries, W, direct, run))
        yield from last.careful_candidate()


class _Direction(NamedTuple):
    U: Array
    slacks: Array
    multipliers: Array


@dataclass(eq=False)
class _Point(CentralPath[_Direction]):
    box: Box
    entries: Entries  # the m that may move
    U: Array  # (m,)
    slacks: Array  # (2, m)
    multipliers: Array  # (2, m)
    direct: bool
    run: Run

    def __post_init__(self) -> None:
        self.W = _covariance(self.box, self.entries, self.U)
        if (precision := inverse(self.W)) is None:
            raise np.linalg.LinAlgError("rounding has taken W out of the semidefinite cone")
        self.precision = precision

    @property
    def mu(self) -> float:
        return float(np.mean(self.slacks * self.multipliers))

    def factorise(self) -> Work[None]:
        yield None
        barrier = (self.multipliers / self.slacks).sum(axis=0)
        self.system = NewtonSystem(self.precision, self.W, self.entries, self.direct, self.run, barrier)

    def direction(self, mu: float, correction: Correction[_Direction] | None) -> Work[_Direction]:
        s, z = self.slacks, self.multipliers
        products = np.full(s.shape, mu)
        if correction is not None:
            products -= correction.weight * correction.predictor.slacks * correction.predictor.multipliers
        right = self.entries.of(self.precision) - (SIDES * products / s).sum(axis=0)
        dU = yield from self.system.solve(right, CORRECTOR_TOL if mu else PREDICTOR_TOL)
        return _Direction(dU, -SIDES * dU, (products + z * SIDES * dU) / s - z)

    def least_target(self, predictor: _Direction) -> float:
        """A step can only double a nearly singular W, and μ must not run ahead of it."""
        gain = self.entries.dot(self.entries.of(self.precision), predictor.U)
        return min(self.mu, FAR_CENTRING * gain / self.slacks.size) if gain > FAR_GAIN else 0.0

    def largest_steps(self, direction: _Direction) -> Lengths:
        """The primal step also keeps W well inside the semidefinite cone."""
        length = largest_step(self.slacks, direction.slacks)
        while length > LEAST_STEP and not self._is_definite(self.U + CLEARANCE * min(length, 1.0) * direction.U):
            length = SHRINK * min(length, 1.0)
        return Lengths(length, largest_step(self.multipliers, direction.multipliers))

    def mu_after(self, direction: _Direction, lengths: Lengths) -> float:
        length = min(lengths)  # μ is of no use if it falls while W stands still.
        return float(
            np.mean((self.slacks + length * direction.slacks) * (self.multipliers + length * direction.multipliers))
        )

    def moved(self, direction: _Direction, lengths: Lengths) -> Self:
        del self.system  # Its factor would double the memory.
        U, slacks = self.U + lengths.slacks * direction.U, self.slacks + lengths.slacks * direction.slacks
        return replace(
            self, U=U, slacks=slacks, multipliers=self.multipliers + lengths.multipliers * direction.multipliers
        )

    def should_stop(self) -> bool:
        return not self.mu > LEAST_MU

    def candidate(self) -> Candidate:
        """Θ itself has no zeros, so it is offered only while it is too far off to end the run."""
        gap_on_path = float(np.vdot(self.slacks, self.multipliers)) / len(self.W)
        other = self._raw if gap_on_path > FAR_OFF * self.run.tol else {**self._rounded, "covariance": self.W}
        return Candidate(**self._rounded, alternatives=[other])

    def careful_candidate(self) -> Work[None]:
        """As a last resort, Θ gets its zeros in the metric of log det, or is offered as it is."""
        zeros = Entries.where(self._rounded["precision"] == 0)
        sparse = yield from with_entries(self.precision, self.W, zeros, 0.0, self.direct, self.run)
        yield Candidate(precision=sparse, covariance=self.W, alternatives=[self._raw])

    @property
    def _raw(self) -> Parts:
        return {"precision": self.precision, "covariance": self.W}

    @cached_property
    def _rounded(self) -> Parts:
        return rounded_point(self.box, **self._raw)

    def _is_definite(self, U: Array) -> bool:
        return cholesky(_covariance(self.box, self.entries, U), overwrite=True) is not None


def _covariance(box: Box, entries: Entries, U: Array) -> Array:
    return box.centre + entries.matrix(U)


def _first_point(box: Box, entries: Entries, W: Array, direct: bool, run: Run) -> _Point:
    """A feasible W, moved off the faces of the box by the largest share that leaves it well inside the cone."""
    offset = entries.of(W - box.centre)
    margins = 0.1 ** np.arange(1, 14)
    safe = (m for m in margins if cholesky(_covariance(box, entries, (1 - 2 * m) * offset)) is not None)
    U = (1 - next(safe, 0.0)) * offset
    slacks = np.minimum(entries.of(box.half_widths), FAR) - SIDES * U
    return _Point(box, entries, U, slacks, FIRST_MU / np.sqrt(len(W)) / slacks, direct, run)
