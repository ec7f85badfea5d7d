"""`Mehrotra` for kernel weights of any sign."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple, Self

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.spectra import eigenpairs
from mklopt.formulations.kernel.conic_parts import Sides
from mklopt.formulations.signed import SignedPoint
from mklopt.solvers.contract import Candidate, Run, Steps, Work
from mklopt.solvers.kernel.saddle_system import SaddleSystem
from mklopt.solvers.methods import Mehrotra
from mklopt.solvers.methods.cones import MatrixPair, largest_step
from mklopt.solvers.methods.mehrotra import CentralPath, Correction, Lengths
from mklopt.solvers.signed.method import SemidefiniteWeights, SignedMethod
from mklopt.solvers.signed.saddle import Saddle

LEAST_GAP = 1e-15  # an estimate below which only rounding is left


@dataclass(frozen=True)
class SignedInteriorPoint(SignedMethod, Mehrotra):
    """Follow the central path of the saddle point (see `signed.saddle`):

        gain - ridge α - sign (Q(x) a + bias) + λ - ξ = 0,    1'a = s,     α λ = (cap - α) ξ = μ
        ½ q(a) + A*(Z) = t τ,                                  τ'x = 1,     X Z = μI

    The matrix Z is eliminated, so no system has n² unknowns. A step takes one Cholesky factor of order n, one of order
    d, and 2d triangular products of order r. It takes no warm start. Its arguments are those of `Mehrotra`.
    """

    _: KW_ONLY
    least_fraction: float = 0.9

    name = "interior-point"
    title = "Mehrotra predictor-corrector"

    def iterate(self, problem: SemidefiniteWeights, start: SignedPoint, run: Run) -> Steps:
        saddle = Saddle(problem, run)
        sides = Sides.of(saddle.loss)
        yield from self.follow(_System(saddle, sides, _first_point(saddle, sides)))


class _Point(NamedTuple):
    """An iterate, or a change of one."""

    x: Array
    bias: float
    slacks: Array  # α, then cap - α if there are caps
    multipliers: Array  # λ, then ξ
    X: Array
    Z: Array

    def moved(self, change: _Point, lengths: Lengths) -> _Point:
        primal, dual = lengths
        return _Point(
            self.x + primal * change.x,
            self.bias + dual * change.bias,
            self.slacks + primal * change.slacks,
            self.multipliers + dual * change.multipliers,
            self.X + primal * change.X,
            self.Z + dual * change.Z,
        )

    @property
    def complementarity(self) -> float:
        return float(self.slacks @ self.multipliers + np.vdot(self.X, self.Z))

    @property
    def mu(self) -> float:
        return self.complementarity / (len(self.slacks) + len(self.X))


def _first_point(saddle: Saddle, sides: Sides) -> _Point:
    """Equal shares, α of the size that would give a lone sample its margin, and multipliers that cover the residuals."""
    loss, x = saddle.loss, saddle.basis.centre
    target = np.ptp(loss.b) / 2 + loss.total * saddle.size or 1.0
    alpha = np.minimum(sides.cap / 2, target / (saddle.size + sides.ridge))
    g = saddle.kernels.apply(saddle.basis.to_plain(x), sides.gathered(sides.sign * alpha))
    slacks = np.concatenate([alpha, sides.cap - alpha]) if np.isfinite(sides.cap).all() else alpha
    mu, X = alpha.mean() * (target + g.std()), saddle.basis.matrix(x)
    return _Point(x, float(loss.b.mean() - g.mean()), slacks, mu / slacks, X, mu * np.eye(len(X)))


class _System(CentralPath[_Point]):
    """Newton's equations at a point. With Z and the multipliers of α eliminated, they are those of non-negative weights,
    but for M_jk = ⟨A_j, X⁻¹ A_k Z⟩ in place of a diagonal. So x is turned to the eigenvectors of M.
    """

    def __init__(self, saddle: Saddle, sides: Sides, point: _Point) -> None:
        self.saddle, self.sides, self.point = saddle, sides, point
        self.pair = MatrixPair(point.X, point.Z)
        self.alpha = point.slacks[: len(sides.cap)]
        self.a = sides.gathered(sides.sign * self.alpha)
        self.products = saddle.basis.from_plain(saddle.kernels.products(self.a))
        self.g, self.q = point.x @ self.products, self.products @ self.a
        self.residual = sides.gain - sides.ridge * self.alpha - sides.sign * (self.g + point.bias)[sides.entry]
        self.estimate = point.complementarity / saddle.unit(self.a, self.g)

    @property
    def mu(self) -> float:
        return self.point.mu

    def candidate(self) -> Candidate:
        saddle, point, problem, estimate = self.saddle, self.point, self.saddle.problem, self.estimate
        answer = saddle.answer(point.x, self.a, self.pair.Z_factor)
        if estimate > saddle.run.tol:
            return saddle.candidate(answer, self.a, self.g, estimate)
        return Candidate(estimate=estimate, alternatives=[answer], **problem.rounded(answer, saddle.padded(self.g)))

    def should_stop(self) -> bool:
        return not self.estimate > LEAST_GAP

    def factorise(self) -> Work[None]:
        self.saddle.run.count("factorisations")
        self.saddle.run.count("kernel_passes", 3)
        point, basis = self.point, self.saddle.basis
        self.D = self.sides.ridge + (point.multipliers / point.slacks).reshape(-1, len(self.alpha)).sum(axis=0)
        self.theta = self.sides.gathered(1 / self.D)
        curvatures, self.axes = eigenpairs(self.pair.schur_complement(basis.A))
        K, G = self.saddle.kernels.combine(basis.to_plain(point.x)), self.axes.T @ self.products
        self.linear = SaddleSystem(
            K, 1 / self.theta[:, None], G[:, :, None], np.abs(curvatures), basis.traces @ self.axes
        )
        yield None

    def direction(self, mu: float, correction: Correction[_Point] | None) -> Work[_Point]:
        yield from ()  # It is quick, and needs no heartbeat.
        point, sides, basis = self.point, self.sides, self.saddle.basis
        targets, forms, residual = mu / point.slacks, self.q / 2, self.residual
        if correction is None:
            Z_target = self.pair.target(mu)
        else:
            predictor, length, weight = correction
            targets -= weight * predictor.slacks * predictor.multipliers / point.slacks
            Z_target = self.pair.target(mu, weight * predictor.X, predictor.Z)
            # The other equations have second-order terms too, since Q(x) a and q(a) are not linear.
            da = length * sides.gathered(sides.sign * predictor.slacks[: len(self.alpha)])
            products = basis.from_plain(self.saddle.kernels.products(da))
            forms = forms + products @ da / 2
            residual = residual - sides.sign * (length * predictor.x @ products)[sides.entry]
        directions = np.array([1.0, -1.0])[: len(point.slacks) // len(self.alpha), None]  # of the slacks, along α
        residual = residual + (directions * targets.reshape(len(directions), -1)).sum(axis=0)
        dx, dbias, dalpha = self._solve(residual, forms + basis.adjoint(Z_target))
        dslacks, dX = (directions * dalpha).ravel(), basis.matrix(dx)
        dmultipliers = targets - point.multipliers * (1 + dslacks / point.slacks)
        return _Point(dx, dbias, dslacks, dmultipliers, dX, self.pair.multiplier_change(dX, Z_target))

    def _solve(self, residual: Array, forms: Array) -> tuple[Array, float, Array]:
        sides, imbalance = self.sides, np.array([self.saddle.loss.total - self.a.sum()])
        sample_residual = sides.gathered(sides.sign * residual / self.D) / self.theta
        kernel_residual = (
            forms - (forms @ self.point.x) * self.saddle.basis.traces
        )  # less most of t τ, against cancellation
        da, dbias, dx, _ = self.linear.solve(sample_residual[:, None], imbalance, kernel_residual @ self.axes)
        # Each side takes its share of da, and of what the residuals of an entry's two sides disagree on.
        own = np.where(
            np.bincount(sides.entry)[sides.entry] > 1, residual - sides.sign * sample_residual[sides.entry], 0.0
        )
        return self.axes @ dx, dbias[0], (own + sides.sign * (da[:, 0] / self.theta)[sides.entry]) / self.D

    def largest_steps(self, direction: _Point) -> Lengths:
        for_X, for_Z = self.pair.largest_steps(direction.X, direction.Z)
        for_slacks = largest_step(self.point.slacks, direction.slacks)
        for_multipliers = largest_step(self.point.multipliers, direction.multipliers)
        return Lengths(min(for_X, for_slacks), min(for_Z, for_multipliers))

    def mu_after(self, direction: _Point, lengths: Lengths) -> float:
        return self.point.moved(direction, lengths).mu

    def moved(self, direction: _Point, lengths: Lengths) -> Self:
        del self.linear  # Its factors would double the memory.
        return type(self)(self.saddle, self.sides, self.point.moved(direction, lengths))
