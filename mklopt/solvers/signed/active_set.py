"""Simplicial decomposition: an active-set method for kernel weights of any sign.

The weight set is convex, so its optimal K_η is a mixture of a few of its points. The active set is a list of such points,
each a semidefinite kernel. Mixing them is MKL on a simplex, which `KernelActiveSet` solves by pivots. Pricing then finds the
point of the set with the largest a'K_η a, by an exchange of cuts. That point enters, and those of weight zero leave.

M is never modelled, and its Hessian is never formed. The multiplier of the pricing problem is the certificate's Z.

References:
    von Hohenbalken (1977), Simplicial decomposition in nonlinear programming algorithms.
"""

import os
from dataclasses import KW_ONLY, dataclass

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.kernel import KernelPoint, KernelProblem, NormBall
from mklopt.formulations.signed import SignedPoint
from mklopt.kernels.sourcing import Part
from mklopt.kernels.stack import KernelStack
from mklopt.kernels.stored import Stored
from mklopt.solvers.contract import Run, Steps, Work
from mklopt.solvers.kernel.active_set import KernelActiveSet
from mklopt.solvers.signed.cuts import Cuts
from mklopt.solvers.signed.method import SemidefiniteWeights, SignedMethod
from mklopt.solvers.signed.saddle import Saddle, is_spent, least_slack
from mklopt.solvers.svm.estimate import sample_gap

E = lambda k, d: float(os.environ.get(k, d))
MOST_MASTER_STEPS = 30
LEAST_MASTER_TOL = 1e-14


@dataclass(frozen=True)
class SignedActiveSet(SignedMethod):
    """Keep an active set of semidefinite kernels, find their best mixture, and add the kernel that pricing finds.

    Args:
        master: What finds the best mixture.
        accuracy: The mixture is found to this share of the gap.
        patience: The method ends after this many steps in a row whose gap is only rounding error.
    """

    _: KW_ONLY
    master: KernelActiveSet = KernelActiveSet(working_set=False)
    accuracy: float = E("ACC", 0.1)
    patience: int = 12

    name = "active-set"
    title = "simplicial decomposition"

    def iterate(self, problem: SemidefiniteWeights, start: SignedPoint, run: Run) -> Steps:
        saddle = Saddle(problem, run)
        first = saddle.first_evaluation(start)
        yield saddle.first_candidate(first)
        active, cuts = _ActiveKernels(saddle, first.weights, first.a), Cuts(saddle)
        gap, failures = run.gap, 0
        while failures < self.patience:
            e, a = active.mixture, active.a
            products = saddle.kernels.products(a).reshape(len(e), -1)
            gradient, f = -products @ a.ravel() / 2, (e @ products).reshape(a.shape)
            unit = saddle.unit(a, f)
            curvature = E("CUR", 1) * saddle.least_curvature(gradient, unit)
            slack = max(gap ** E("SP", 2) * E("SL", 0.01), least_slack(run))
            priced = yield from cuts.minimise(e, gradient, curvature * np.eye(len(e)), slack)
            estimate = (sample_gap(saddle.loss, a, f) + priced.gap) / unit
            yield saddle.candidate(saddle.answer(saddle.basis.R @ e, a, priced.root), a, f, estimate)
            failures = failures + 1 if is_spent(estimate, run) else 0
            gap = min(gap, estimate)
            active.add(e + priced.step)
            yield from active.mix(
                self.master, run.nested(tol=max(self.accuracy * gap, LEAST_MASTER_TOL), gap=gap, warm=True)
            )


class _ActiveKernels:
    """Points e of the weight set, the kernel of each, their shares in the mixture, and the SVM's a on that."""

    def __init__(self, saddle: Saddle, e: Array, a: Array) -> None:
        self.saddle, self.a = saddle, a
        self.points, self.kernels, self.shares = e[None], saddle.kernels.combine(e)[None], np.ones(1)

    @property
    def mixture(self) -> Array:
        return self.shares @ self.points

    def add(self, e: Array) -> None:
        """Bring in a point with the share 0, in place of those that have that share."""
        kept = self.shares > 0
        kept[-int(E("KEEP", 1)) :] = True
        self.points = np.vstack([self.points[kept], e])
        self.kernels = np.concatenate([self.kernels[kept], self.saddle.kernels.combine(e)[None]])
        self.shares = np.append(self.shares[kept], 0.0)

    def mix(self, solver: KernelActiveSet, run: Run) -> Work[None]:
        """Find the best shares, to the run's tolerance."""
        loss, members, samples = self.saddle.loss, np.arange(len(self.shares)), np.arange(len(self.a))
        stack = KernelStack(
            [Part(Stored(self.kernels), members, members)],
            np.ones(len(members)),
            samples,
            samples,
            self.saddle.kernels.memory,
        )
        master = KernelProblem(stack, loss, NormBall(1, np.ones(len(members))))
        start = KernelPoint(self.shares, self.a, 0.0, loss.alpha(self.a))
        steps = 0
        for candidate in solver.steps(master, start, run):
            yield None
            if candidate is not None:
                self.shares, self.a, steps = (
                    candidate.parts["weights"],
                    loss.signed(candidate.parts["alpha"]),
                    steps + 1,
                )
                if not (candidate.estimate or 0.0) > run.tol or steps >= MOST_MASTER_STEPS:
                    return
