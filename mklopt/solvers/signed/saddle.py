"""`LanckrietSDP` as a saddle point, in the coordinates e or x = R e of its weight set:

    min over e  max over a   gains(a) - ½ a'Q(e) a     subject to   X = Σ x_j A_j ⪰ 0,   τ'x = 1

Q(e) is K_η on the samples that count. The inner maximum is M(e), the value of an SVM. Solvers give X ⪰ 0 the multiplier
Z of this minimisation, which is half that of the certificate.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import null_space

from mklopt.base.arrays import EPS, Array
from mklopt.formulations.kernel import KernelProblem
from mklopt.formulations.kernel.conic_parts import ray_readings
from mklopt.formulations.signed import SignedPoint
from mklopt.kernels.stack import KernelStack
from mklopt.solvers.contract import Candidate, Run
from mklopt.solvers.signed.method import SemidefiniteWeights
from mklopt.solvers.svm import Evaluation, ValueFunction
from mklopt.solvers.svm.estimate import sample_gap

INWARD = 1e-4  # of the way from the start to the centre of the set
RAY_LIKE = 1e-8  # a'Qa, as a share of what it would be if nothing cancelled


def svm_tolerance(gap: float, run: Run) -> float:
    """Newton's steps square the gap, so the SVM has to be ahead of it."""
    return max(min(gap, 0.01) * gap / 10, run.tol / 1000)


def least_slack(run: Run) -> float:
    """How far below 0 the least eigenvalue of X may stay without showing in the gap."""
    return max(run.tol / 100, 1e-13)


def is_spent(estimate: float, run: Run) -> bool:
    """Whether the method's own gap is so small that only rounding can be what keeps the certificate from agreeing."""
    return estimate < max(run.tol / 30, 1e-11)


class _Indefinite(KernelStack):
    """Matrices whose quadratic forms may be negative."""

    def quadratic_forms(self, coef: Array, known: tuple[Array, Array] | None = None) -> Array:
        return self.products(coef).reshape(len(self), -1) @ coef.ravel()


class Saddle:
    """The d kernels of the basis, on the n samples that have a label and a positive weight."""

    def __init__(self, problem: SemidefiniteWeights, run: Run) -> None:
        self.problem, self.basis, self.run = problem, problem.basis, run
        self.rows = np.flatnonzero(problem.loss.upper > problem.loss.lower)
        self.loss = problem.loss.take(self.rows)
        samples = problem.labelled[self.rows]
        three_matrices = 3 * 8.0 * len(samples) ** 2
        self.kernels = _Indefinite.in_memory(self.basis.E, three_matrices, problem.trace, samples)
        self.size = problem.trace / problem.bank.n  # the mean diagonal entry of every K_η

    @cached_property
    def tangent(self) -> Array:
        """(d, d - 1) an orthonormal basis of the changes of e that keep the trace. The whole set has ‖e‖ ≤ 1."""
        return null_space(self.basis.plain_traces[None])

    def first_evaluation(self, start: SignedPoint) -> Evaluation:
        """The SVM just inside the set. There a hard margin is feasible if it is anywhere."""
        x = (1 - INWARD) * self.basis.coordinates(start.weights) + INWARD * self.basis.centre
        function = ValueFunction(KernelProblem(self.kernels, self.loss, self.problem.weight_set), self.run)
        return function.at(
            self.basis.to_plain(x), self.problem.loss.signed(start.alpha)[self.rows], 1e-3 * self.run.gap
        )

    def unit(self, a: Array, g: Array) -> float:
        """What the gap is relative to, for the model g = Q a."""
        return self.problem.gap_unit(self.loss.gains(a.reshape(-1, 1)).sum() - np.vdot(a, g) / 2) or 1e-300

    def least_curvature(self, gradient: Array, unit: float, share: float = 1e-3) -> float:
        """Where M is flat, this much keeps a model's minimum within 1 / `share` times the size of the set."""
        return share * float(np.linalg.norm(gradient @ self.tangent)) + 1e-12 * unit

    def rounding_error(self, here: Evaluation) -> float:
        """Of M."""
        return 1e-13 * self.unit(here.a, here.f) + 100 * EPS * self.size * float(np.vdot(here.a, here.a))

    def sample_gap(self, here: Evaluation) -> float:
        """The part of the relative gap that a better a would remove."""
        return sample_gap(self.loss, here.a, here.f) / self.unit(here.a, here.f)

    def padded(self, values: Array) -> Array:
        """A column with a row for every labelled sample."""
        column = np.zeros(self.problem.loss.shape)
        column[self.rows, 0] = values.ravel()
        return column

    def answer(self, x: Array, a: Array, root: Array) -> dict[str, Any]:
        """The arguments of `certify`, for Z = root root'."""
        return self.problem.answer(x, self.padded(a), np.sqrt(2) * root)

    def candidate(self, answer: dict[str, Any], a: Array, g: Array, estimate: float) -> Candidate:
        """Where a seems to be running off along a ray, that is put to the test at once."""
        if self.loss.is_hard and np.vdot(a, g) < RAY_LIKE * self.size * np.abs(a).sum() ** 2:
            rays = ray_readings(self.problem.kernels, self.problem.loss, self.padded(a))
            return Candidate(estimate=0.0, alternatives=rays, **answer)
        return Candidate(estimate=estimate, **answer)

    def first_candidate(self, here: Evaluation) -> Candidate:
        return self.candidate_at(here, np.zeros((len(self.basis.roots), 0)), 1.0)

    def candidate_at(self, here: Evaluation, root: Array, estimate: float) -> Candidate:
        return self.candidate(self.answer(self.basis.R @ here.weights, here.a, root), here.a, here.f, estimate)
