"""A primal-dual interior-point method on the dual of the graphical lasso."""

from collections.abc import Generator
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.linalg import cholesky
from mklopt.base.memory import too_large
from mklopt.formulations.covariance import CovariancePoint, SparseInverseCovariance
from mklopt.formulations.covariance.box import Box
from mklopt.formulations.covariance.certificate import rounded_point
from mklopt.formulations.covariance.matrices import inverse
from mklopt.solvers.contract import Candidate, Run, Steps
from mklopt.solvers.covariance.hessian import MOST_DIRECT, Entries, NewtonSystem, with_entries
from mklopt.solvers.covariance.method import CovarianceMethod
from mklopt.solvers.covariance.start import feasible_start

SIDES = np.array([[1.0], [-1.0]])  # the upper bound and the lower
FAR = 1e3  # no entry of a definite W of unit scale comes near this, so a wider box is the same problem
LEAST_CENTRING, LEAST_MU, LEAST_STEP = 0.02, 1e-22, 1e-8
FAR_GAIN = 0.01  # a predictor that promises to raise log det by more is far from the optimum
PREDICTOR_TOL, CORRECTOR_TOL = 3e-2, 3e-3  # of conjugate gradients


@dataclass(frozen=True)
class CovarianceInteriorPoint(CovarianceMethod):
    """Mehrotra's predictor and corrector for  max log det (S + U)  over  -Λ ≤ U ≤ Λ.

    With slacks s = Λ ∓ U and their multipliers z, the central path is Θ_ij = z⁺_ij - z⁻_ij and zs = μ, where
    Θ = (S + U)⁻¹. Eliminating z leaves one system in the p(p - 1)/2 entries of U:

        Θ ΔU Θ + (z⁺/s⁺ + z⁻/s⁻) ∘ ΔU = Θ - μ/s⁺ + μ/s⁻.

    Args:
        direct: Whether to factor that system, in O(p⁶), or to use preconditioned conjugate gradients, in O(p³) a step.
            By default it is factored if at most 2,600 entries may move, as all do for 72 variables.
    """

    direct: bool | None = None

    name = "interior-point"
    title = "primal-dual interior point"
    matrices = 30

    def refusal(self, problem: Any) -> str | None:
        return super().refusal(problem) or too_large(6.0 * len(problem) ** 4 if self.direct else 0.0)

    def iterate(self, problem: SparseInverseCovariance, start: CovariancePoint, run: Run) -> Steps:
        if (W := (yield from feasible_start(problem.box, run))) is None:
            return
        path = _Path(problem.box, W)
        direct = len(path.entries) <= MOST_DIRECT if self.direct is None else self.direct
        while (precision := inverse(path.W)) is not None:
            raw: dict[str, Any] = {"precision": precision, "covariance": path.W}
            rounded = rounded_point(problem.box, **raw)
            # Θ itself has no zeros, so it is offered only while it is too far off to end the run, or as a last resort.
            other = raw if path.gap > 30 * run.tol else rounded | {"covariance": path.W}
            yield Candidate(**rounded, alternatives=[other])
            if not (yield from path.step(precision, direct, run)):
                zeros = Entries.where(rounded["precision"] == 0)
                sparse = yield from with_entries(precision, raw["covariance"], zeros, 0.0, direct, run)
                yield Candidate(precision=sparse, covariance=path.W, alternatives=[raw])
                return


class _Path:
    """The iterate: U on the m entries that may move, W = S + U, and slacks and multipliers, each (2, m)."""

    def __init__(self, box: Box, W: Array) -> None:
        self.box, self.entries = box, Entries.where(box.half_widths > 0)
        offset = self.entries.of(W - box.centre)
        margins = 0.1 ** np.arange(1, 14)  # the start moves off the faces by the largest share that leaves it definite
        margin = next((m for m in margins if cholesky(self._at((1 - 2 * m) * offset)) is not None), 0.0)
        self.U = (1 - margin) * offset
        self.W = self._at(self.U)
        self.slacks = np.minimum(self.entries.of(box.half_widths), FAR) - SIDES * self.U
        self.multipliers = 0.3 / self.slacks / np.sqrt(len(W))

    @property
    def gap(self) -> float:
        """The relative gap, were the iterate on the central path."""
        return float(np.vdot(self.slacks, self.multipliers)) / len(self.W)

    def _at(self, U: Array) -> Array:
        return self.box.centre + self.entries.matrix(U)

    def step(self, precision: Array, direct: bool, run: Run) -> Generator[None, None, bool]:
        """One predictor and corrector. False if they can't move."""
        s, z, theta = self.slacks, self.multipliers, self.entries.of(precision)
        mu = np.mean(s * z)
        system = NewtonSystem(precision, self.W, self.entries, direct, run, (z / s).sum(axis=0))

        def direction(target: Array | float, tol: float) -> Generator[None, None, tuple[Array, Array, Array]]:
            dU = yield from system.solve(theta - (SIDES * target / s).sum(axis=0), tol)
            return dU, -SIDES * dU, (target + z * SIDES * dU) / s - z

        dU, ds, dz = yield from direction(0.0, PREDICTOR_TOL)
        length = min(self._room(dU, ds), _to_boundary(z, dz))
        centring = (np.mean((s + length * ds) * (z + length * dz)) / mu) ** 2
        target, gain = max(centring, LEAST_CENTRING) * mu, self.entries.dot(theta, dU)
        if gain > FAR_GAIN:  # a step can only double a nearly singular W, and μ must not run ahead of it
            target = max(target, min(mu, LEAST_CENTRING * gain / s.size))
        dU, ds, dz = yield from direction(target - length * ds * dz, CORRECTOR_TOL)
        length = self._room(dU, ds)
        self.U, self.slacks = self.U + length * dU, s + length * ds
        self.W, self.multipliers = self._at(self.U), z + _to_boundary(z, dz) * dz
        return bool(length > LEAST_STEP and mu > LEAST_MU)

    def _room(self, dU: Array, ds: Array) -> float:
        """The longest step that stays inside the box, and shrinks W by at most two thirds in any direction."""
        length = _to_boundary(self.slacks, ds)
        while length > LEAST_STEP and cholesky(self._at(self.U + 1.5 * length * dU), overwrite=True) is None:
            length *= 0.7
        return length


def _to_boundary(values: Array, steps: Array) -> float:
    return 1 / max(1.0, np.max(-steps / values, initial=-inf) / 0.99)
