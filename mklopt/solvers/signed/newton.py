"""Semismooth Newton on an augmented Lagrangian, for kernel weights of any sign."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import qr

from mklopt.base.arrays import Array
from mklopt.base.linalg import cholesky, forward_solve, ridged_cholesky
from mklopt.base.spectra import eigenpairs, positive_part, positive_root
from mklopt.formulations.signed import LanckrietSDP, SignedPoint
from mklopt.solvers.contract import Run, Steps
from mklopt.solvers.methods.line_search import shortened
from mklopt.solvers.signed.saddle import ARMIJO, MOST_FAILURES, Saddle, SignedMethod, is_spent, svm_tolerance
from mklopt.solvers.svm import Evaluation
from mklopt.solvers.svm.value import margin_unit

LEAST_DAMPING, MOST_DAMPING = 1e-2, 1e2  # the ridge on the Hessian, in gradients
SHORTEST = 1e-14  # a step in e can move X by 1e10 times its length, and the penalty shows only once X has left the cone


@dataclass(frozen=True)
class SignedNewton(SignedMethod):
    """The method of multipliers (Rockafellar, 1976) with semismooth Newton steps (Zhao, Sun and Toh, 2010):

        minimise  φ(e) = M(e) + ‖Z⁺‖² / 2σ,   where Z⁺ is the positive part of Z - σX;   then   Z ← Z⁺.

    Iterates lie slightly outside X ⪰ 0. M is defined there for as long as its proximal term keeps the SVM concave, and
    that term and σ both grow whenever a step meets this limit.
    """

    name = "newton"
    title = "semismooth Newton on an augmented Lagrangian"

    def iterate(self, problem: LanckrietSDP, start: SignedPoint, run: Run) -> Steps:
        saddle, Z = Saddle(problem, run), problem.basis.whitened(start.multiplier) / 2
        svm, gap = saddle.first_evaluation(start), run.gap
        yield saddle.first_candidate(svm)
        sigma = 2 * float(np.linalg.norm(svm.gradient @ saddle.tangent)) + 1e-9 * saddle.unit(svm.a, svm.f)
        here = _Lagrangian(saddle, svm, Z, sigma, smoothing=0.1 * gap**0.5).recentred(1.0, 1e-3 * gap)
        damping, last_cone, failures = 1.0, np.inf, 0
        while failures < MOST_FAILURES:
            inner, samples, cone = here.gaps()
            estimate = inner + samples + cone
            yield saddle.candidate_at(here.svm, positive_root(*here.spectrum), estimate)
            tol, gap = svm_tolerance(gap, run), min(gap, estimate)
            if inner < samples + cone:  # φ is minimised well enough: move Z, and the centre of the proximal term
                cone_lags, samples_lag = cone > max(last_cone, run.tol) / 10, samples > max(cone / 3, run.tol / 10)
                here = replace(here, Z=here.multiplier, sigma=3 * here.sigma if cone_lags else here.sigma)
                here, last_cone = here.recentred(0.2 if samples_lag else 1.0, tol), cone
            here, length, blocked = _search(here, here.newton_step(damping), tol)
            damping = max(damping / 4, LEAST_DAMPING) if length == 1 else min(2 * damping, MOST_DAMPING)
            if blocked and here.multiplier.any():
                here = replace(here, sigma=1.5 * here.sigma).recentred(2.0, tol)
            elif length < 0.1 and here.smoothing < 1:  # a kink of M is in the way
                here = here.recentred(3.0, tol)
            failures += length == 0 or is_spent(estimate, run)


@dataclass(frozen=True, eq=False)
class _Lagrangian:
    """φ at the e of `svm`."""

    saddle: Saddle
    svm: Evaluation
    Z: Array
    sigma: float
    smoothing: float  # the size of the proximal term, as `Evaluation.recentred` takes it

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

    def gaps(self) -> tuple[float, float, float]:
        """The parts of the relative gap that are due to e, to a, and to X not being semidefinite and normal to Z⁺."""
        svm, unit = self.svm, self.saddle.unit(self.svm.a, self.svm.f)
        price = self.multiplier.trace() + 1e-2 * abs(np.vdot(svm.a, svm.f))
        cone = price * np.linalg.norm(self.multiplier - self.Z) / self.sigma
        return float(np.linalg.norm(self.gradient)) / unit, self.saddle.sample_gap(svm), float(cone) / unit

    def newton_step(self, damping: float) -> Array:
        """The positive part's derivative scales entry (i, l), in its eigenvectors, by (λ_i⁺ - λ_l⁺) / (λ_i - λ_l)."""
        basis, tangent, (values, vectors) = self.saddle.basis, self.saddle.tangent, self.spectrum
        if not self.gradient.any():
            return 0 * self.svm.weights
        positive = values[values > 0, None]
        scales = np.where(values > 0, 1.0, 2 * positive / (positive - np.minimum(values, 0)))
        images = vectors[:, values > 0].T @ basis.A @ vectors * np.sqrt(self.sigma * scales)
        smooth = ridged_cholesky(
            tangent.T @ self.svm.hessian() @ tangent, damping * float(np.linalg.norm(self.gradient))
        )
        # The penalty's curvature may dwarf that of M, so their roots are joined by QR.
        factor = qr(np.vstack([smooth.T, images.reshape(len(images), -1).T @ basis.R @ tangent]), mode="raw")[1].T
        return -tangent @ forward_solve(factor, forward_solve(factor, self.gradient), transposed=True)

    def recentred(self, factor: float, tol: float) -> _Lagrangian:
        """With the proximal term centred here and scaled, but no further down than keeps the SVM well concave."""
        svm, smoothing, saddle = self.svm, factor * self.smoothing, self.saddle
        per_unit = margin_unit(svm.function.problem, svm.a, svm.f) / (np.abs(svm.a).max() or 1.0)
        while smoothing < 1e12 and not _is_concave(saddle, svm.weights, saddle.loss.ridge + smoothing * per_unit / 3):
            smoothing *= 2
        return replace(self, svm=svm.recentred(smoothing, tol), smoothing=smoothing)


def _is_concave(saddle: Saddle, e: Array, ridge: Array) -> bool:
    K = saddle.kernels.combine(e)
    return cholesky(K + np.diag(ridge[:, 0] + 1e-12 * K.trace()), overwrite=True) is not None


def _search(here: _Lagrangian, step: Array, tol: float) -> tuple[_Lagrangian, float, bool]:
    """Armijo's rule: the new point, the length or 0, and whether the step met the limit of concavity."""
    saddle, svm, length, blocked = here.saddle, here.svm, 1.0, False
    slope, blur = float(here.gradient @ (step @ saddle.tangent)), 1e3 * saddle.blur(svm)
    while length > SHORTEST and saddle.run.time_left > 0:
        if not _is_concave(saddle, e := svm.weights + length * step, svm.function.loss.ridge):
            length, blocked = length / 2, True
            continue
        trial = replace(here, svm=svm.moved_to(e, tol))
        rise = trial.value - here.value
        is_flatter = rise < blur and np.linalg.norm(trial.gradient) < np.linalg.norm(here.gradient)
        if rise <= ARMIJO * length * slope or is_flatter:  # Once φ can't resolve the gain, a smaller gradient will do.
            return trial, length, blocked
        length = shortened(length, slope, rise)
    return here, 0.0, blocked
