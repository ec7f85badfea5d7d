"""Semismooth Newton on an augmented Lagrangian, for kernel weights of any sign.

The coordinates e, the matrix X and its multiplier Z are defined in saddle.py.
"""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from mklopt.base.arrays import Array
from mklopt.base.linalg import cholesky, forward_solve, ridged_cholesky
from mklopt.base.spectra import eigenpairs, positive_part, positive_root
from mklopt.formulations.signed import SignedPoint
from mklopt.solvers.contract import Candidate, Run, Steps, Work
from mklopt.solvers.methods import Armijo, DampingRule, ProximalNewton, ProximalRule
from mklopt.solvers.methods.damping import Damping
from mklopt.solvers.methods.line_search import Line, LineSearch
from mklopt.solvers.methods.proximal_newton import Modelled
from mklopt.solvers.methods.proximal_point import ProximalTerm
from mklopt.solvers.signed.method import SemidefiniteWeights, SignedMethod
from mklopt.solvers.signed.saddle import Saddle, is_spent, svm_tolerance
from mklopt.solvers.svm import Evaluation
from mklopt.solvers.svm.value import margin_unit

SHORTEST = 1e-14  # a step in e can move X by 1e10 times its length, and the penalty shows only once X has left the cone
RESOLUTION = 1e3  # within this many rounding errors, two values of φ are not told apart
CONE_RATE = 0.1  # σ grows unless an update of Z cuts the cone's part of the gap by this factor
SIGMA_GROWTH = 3.0  # then
BLOCKED_SIGMA, BLOCKED_SMOOTHING = 1.5, 2.0  # the factors on both when a step meets the limit of concavity
LEAST_SMOOTHING, MOST_SMOOTHING = 1e-14, 1e12  # between which the term is doubled until the SVM is concave


@dataclass(frozen=True)
class SignedNewton(SignedMethod, ProximalNewton):
    """The method of multipliers (Rockafellar, 1976) with semismooth Newton steps (Zhao, Sun and Toh, 2010):

        minimise  φ(e) = M(e) + ‖Z⁺‖² / 2σ,   where Z⁺ is the positive part of Z - σX;   then   Z ← Z⁺.

    Iterates lie slightly outside X ⪰ 0. M is defined there for as long as its proximal term keeps the SVM concave, and
    that term and σ both grow whenever a step meets this limit. The arguments not listed here are those of `ProximalNewton`.

    Args:
        damping: What is added to the Hessian, in units of the gradient.
        smoothing: The proximal term on α. Whatever this rule says, the term is raised until the SVM is concave.
    """

    _: KW_ONLY
    line_search: LineSearch = Armijo(most_trials=50)
    damping: DampingRule = DampingRule(first=1.0, increase=2.0, least=1e-2, most=1e2)
    smoothing: ProximalRule = ProximalRule(first=0.1, fade=0.2, slowest_fade=0.2)
    patience: int = 12

    name = "newton"
    title = "semismooth Newton on an augmented Lagrangian"

    def iterate(self, problem: SemidefiniteWeights, start: SignedPoint, run: Run) -> Steps:
        objective, damping = _Subproblem(Saddle(problem, run), self.smoothing, run), Damping(self.damping)
        here = yield from objective.first_point(start)
        is_minimised = objective.hands_back(here)
        while True:
            if is_minimised:
                here = objective.with_next_multiplier(here)
            here, is_minimised = yield from self.descend(objective, here, damping, run)
            if not is_minimised:
                return


class _Gaps(NamedTuple):
    """The parts of the relative gap."""

    weights: float  # due to e
    samples: float  # due to a
    cone: float  # due to X not being semidefinite and normal to Z⁺


class _Subproblem(Modelled["_Lagrangian"]):
    """Minimising φ for one Z after another."""

    def __init__(self, saddle: Saddle, smoothing: ProximalRule, run: Run) -> None:
        self.saddle, self.run = saddle, run
        self.term = ProximalTerm(smoothing, run.gap**0.5)
        self.gap, self.tol = run.gap, 1e-3 * run.gap
        self.last_cone_gap = np.inf
        self.was_blocked = False  # whether the last search met the limit of concavity

    def first_point(self, start: SignedPoint) -> Work[_Lagrangian]:
        saddle, svm = self.saddle, self.saddle.first_evaluation(start)
        yield saddle.first_candidate(svm)
        Z = saddle.basis.whitened(start.multiplier) / 2
        sigma = 2 * float(np.linalg.norm(svm.gradient @ saddle.tangent)) + 1e-9 * saddle.unit(svm.a, svm.f)
        here = self._paced(self._recentred(_Lagrangian(saddle, svm, Z, sigma)))
        yield self.candidate(here)
        return here

    def with_next_multiplier(self, here: _Lagrangian) -> _Lagrangian:
        """Move Z, and the centre of the proximal term."""
        _, samples, cone = here.gaps
        cone_lags = cone > CONE_RATE * max(self.last_cone_gap, self.run.tol)
        self.last_cone_gap = cone
        self.term.update(1.0, lags=True, may_fade=samples > max(cone / 3, self.run.tol / 10))
        sigma = SIGMA_GROWTH * here.sigma if cone_lags else here.sigma
        return self._recentred(replace(here, Z=here.multiplier, sigma=sigma))

    def minimise_model(self, here: _Lagrangian, damping: float) -> Work[Array]:
        yield None
        return here.newton_step(damping)

    def line(self, here: _Lagrangian, step: Array) -> Line[_Lagrangian]:
        saddle, svm, self.was_blocked = self.saddle, here.svm, False

        def at(length: float) -> _Lagrangian | None:
            if length < SHORTEST:
                return None
            e = svm.weights + length * step
            if not _is_concave(saddle, e, svm.function.loss.ridge):
                self.was_blocked = True
                return None
            return replace(here, svm=svm.moved_to(e, self.tol))

        slope, resolution = float(here.gradient @ (step @ saddle.tangent)), RESOLUTION * saddle.rounding_error(svm)
        return Line(
            here, at, slope, resolution=resolution, residual=lambda point: float(np.linalg.norm(point.gradient))
        )

    def adapt(self, here: _Lagrangian, length: float) -> _Lagrangian:
        if self.was_blocked and here.multiplier.any():
            self.term.size *= BLOCKED_SMOOTHING
            here = self._recentred(replace(here, sigma=BLOCKED_SIGMA * here.sigma))
        elif self.term.size < self.term.rule.most and self.term.update(length, lags=False, may_fade=False):
            here = self._recentred(here)
        return self._paced(here)

    def candidate(self, here: _Lagrangian) -> Candidate:
        return self.saddle.candidate_at(here.svm, positive_root(*here.spectrum), sum(here.gaps))

    def hands_back(self, here: _Lagrangian) -> bool:
        return here.gaps.weights < here.gaps.samples + here.gaps.cone and not self.is_at_rounding(here)

    def is_at_rounding(self, here: _Lagrangian) -> bool:
        return is_spent(sum(here.gaps), self.run)

    def _paced(self, here: _Lagrangian) -> _Lagrangian:
        """Set the tolerance of the next step's SVMs."""
        self.tol = svm_tolerance(self.gap, self.run)
        self.gap = min(self.gap, sum(here.gaps))
        return here

    def _recentred(self, here: _Lagrangian) -> _Lagrangian:
        """With the proximal term centred here. It is raised until a third of it keeps the SVM concave."""
        svm, term, ridge = here.svm, self.term, self.saddle.loss.ridge
        unit = margin_unit(svm.function.problem, svm.a, svm.f) / (np.abs(svm.a).max() or 1.0)
        while term.size < MOST_SMOOTHING and not _is_concave(self.saddle, svm.weights, ridge + term.size * unit / 3):
            term.size = max(2 * term.size, LEAST_SMOOTHING)
        return replace(here, svm=svm.recentred(term.size, self.tol))


@dataclass(frozen=True, eq=False)
class _Lagrangian:
    """φ at the e of `svm`."""

    saddle: Saddle
    svm: Evaluation
    Z: Array
    sigma: float

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """Of Z - σX."""
        self.saddle.run.count("eigendecompositions")
        return eigenpairs(self.Z - self.sigma * self.saddle.basis.matrix(self.saddle.basis.R @ self.svm.weights))

    @property
    def value(self) -> float:
        return self.svm.value + np.square(np.maximum(self.spectrum[0], 0)).sum() / (2 * self.sigma)

    @cached_property
    def multiplier(self) -> Array:
        """Z⁺"""
        return positive_part(*self.spectrum)

    @cached_property
    def gradient(self) -> Array:
        """(d - 1,) along the tangent."""
        basis = self.saddle.basis
        return (self.svm.gradient - basis.adjoint(self.multiplier) @ basis.R) @ self.saddle.tangent

    @cached_property
    def gaps(self) -> _Gaps:
        svm, unit = self.svm, self.saddle.unit(self.svm.a, self.svm.f)
        price = self.multiplier.trace() + 1e-2 * abs(np.vdot(svm.a, svm.f))
        cone = price * np.linalg.norm(self.multiplier - self.Z) / self.sigma
        return _Gaps(float(np.linalg.norm(self.gradient)) / unit, self.saddle.sample_gap(svm), float(cone) / unit)

    def newton_step(self, damping: float) -> Array:
        if not self.gradient.any():
            return 0 * self.svm.weights
        tangent, ridge = self.saddle.tangent, damping * float(np.linalg.norm(self.gradient))
        hessian_root = ridged_cholesky(tangent.T @ self.svm.hessian() @ tangent, ridge).T
        # The penalty's curvature may dwarf that of M, so the two are joined by QR of their roots, and never added.
        factor = qr(np.vstack([hessian_root, self._penalty_root()]), mode="raw")[1].T
        return -tangent @ forward_solve(factor, forward_solve(factor, self.gradient), transposed=True)

    def _penalty_root(self) -> Array:
        """B, with B'B the penalty's generalised Hessian along the tangent.

        In the eigenvectors of Z - σX, the positive part's derivative scales entry (i, l) by (λ_i⁺ - λ_l⁺) / (λ_i - λ_l).
        Only the rows with λ_i > 0 are formed, so the entries with λ_l ≤ 0 count twice.
        """
        basis, (values, vectors) = self.saddle.basis, self.spectrum
        positive = values[values > 0, None]
        scales = np.where(values > 0, 1.0, 2 * positive / (positive - np.minimum(values, 0)))
        images = vectors[:, values > 0].T @ basis.A @ vectors * np.sqrt(self.sigma * scales)
        return images.reshape(len(images), -1).T @ basis.R @ self.saddle.tangent


def _is_concave(saddle: Saddle, e: Array, ridge: Array) -> bool:
    K = saddle.kernels.combine(e)
    return cholesky(K + np.diag(ridge[:, 0] + 1e-12 * K.trace()), overwrite=True) is not None
