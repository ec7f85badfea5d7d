"""Simplicial decomposition: an active-set method for kernel weights of any sign.

The weight set is convex, so its optimal K_η is a mixture of a few of its points. The active set is a list of such points,
each a semidefinite kernel. Mixing them is MKL on a simplex, which `KernelActiveSet` solves by pivots. Pricing then finds the
point of the set with the largest a'K_η a, by an exchange of cuts. That point enters, and those of weight zero leave.

M is never modelled, and its Hessian is never formed. The multiplier of the pricing problem is the certificate's Z.
The method is also known as fully corrective Frank-Wolfe. The coordinates e are defined in saddle.py.

References:
    von Hohenbalken (1977), Simplicial decomposition in nonlinear programming algorithms.
"""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.kernel import KernelPoint, KernelProblem, NormBall
from mklopt.formulations.signed import SignedPoint
from mklopt.kernels.stack import KernelStack
from mklopt.solvers.contract import Run, Steps, Work
from mklopt.solvers.kernel.active_set import KernelActiveSet
from mklopt.solvers.signed.cuts import Cuts
from mklopt.solvers.signed.method import SemidefiniteWeights, SignedMethod
from mklopt.solvers.signed.saddle import Saddle, is_spent, least_slack
from mklopt.solvers.svm.estimate import sample_gap

# Pricing is a linear problem. A pull toward the mixture, which fades with the gap, makes it a QP that needs fewer cuts.
PULL_PER_GAP, LEAST_PULL, MOST_PULL = 1000.0, 1e-5, 1.0  # in units of the gradient; under less, the QP loses its digits
PROGRESS = 0.9  # after a step that leaves more than this share of the gap, pricing is more exact
TIGHTEST = 1e-3  # but by no more than this factor
MOST_MIXING_STEPS = 30
LEAST_MIXING_TOL = 1e-14


@dataclass(frozen=True)
class SignedActiveSet(SignedMethod):
    """Keep an active set of semidefinite kernels, find their best mixture, and add the kernel that pricing finds.

    Args:
        pricing_accuracy: How far outside the cone pricing may end before its point is moved in, as a share of the gap.
        mixing_accuracy: The mixture is found to this share of what the new kernel can gain.
        patience: The method ends after this many steps in a row whose gap is only rounding error.
    """

    _: KW_ONLY
    pricing_accuracy: float = 0.1
    mixing_accuracy: float = 0.1
    patience: int = 12

    name = "active-set"
    title = "simplicial decomposition"

    def iterate(self, problem: SemidefiniteWeights, start: SignedPoint, run: Run) -> Steps:
        saddle = Saddle(problem, run)
        first = saddle.first_evaluation(start)
        yield saddle.first_candidate(first)
        active, cuts = _ActiveKernels(saddle, first.weights, first.a), Cuts(saddle)
        gap, failures, tightening = run.gap, 0, 1.0
        while failures < self.patience:
            estimate, gain = yield from self._price(active, cuts, tightening * gap, run)
            # Pricing that is too rough finds no kernel that helps.
            tightening = min(1.0, 2 * tightening) if estimate < PROGRESS * gap else max(tightening / 2, TIGHTEST)
            gap = min(gap, estimate)
            tol = max(self.mixing_accuracy * min(gap, gain), LEAST_MIXING_TOL)
            yield from active.mix(run.nested(tol=tol, gap=gap, warm=True))
            failures = failures + 1 if is_spent(gap, run) else 0

    def _price(self, active: "_ActiveKernels", cuts: Cuts, tol: float, run: Run) -> Work[tuple[float, float]]:
        """Add the best kernel for the present a, and offer the mixture with that problem's multiplier.

        Return the mixture's gap, and the most that the new kernel can gain. Both are relative.
        """
        saddle, e, a = active.saddle, active.mixture, active.a
        products = saddle.kernels.products(a).reshape(len(e), -1)
        gradient, f = -products @ a.ravel() / 2, (e @ products).reshape(a.shape)
        unit = saddle.unit(a, f)
        pull = saddle.least_curvature(gradient, unit, share=min(max(PULL_PER_GAP * tol, LEAST_PULL), MOST_PULL))
        slack = max(self.pricing_accuracy * tol, least_slack(run))
        priced = yield from cuts.minimise(e, gradient, pull * np.eye(len(e)), slack)
        active.add(e + priced.step)
        estimate = (sample_gap(saddle.loss, a, f) + priced.gap) / unit
        yield saddle.candidate(saddle.answer(saddle.basis.R @ e, a, priced.root), a, f, estimate)
        return estimate, abs(float(gradient @ priced.step)) / unit


class _ActiveKernels:
    """Points e of the weight set, the kernel of each, their shares in the mixture, and the SVM's a on that mixture."""

    def __init__(self, saddle: Saddle, e: Array, a: Array) -> None:
        self.saddle, self.a = saddle, a
        self.points, self.kernels, self.shares = e[None], saddle.kernels.combine(e)[None], np.ones(1)

    @property
    def mixture(self) -> Array:
        return self.shares @ self.points

    def add(self, e: Array) -> None:
        """Bring in a point with the share 0. Others of that share leave, but the newest gets a second chance."""
        stays = self.shares > 0
        stays[-1] = True
        self.points = np.vstack([self.points[stays], e])
        self.kernels = np.concatenate([self.kernels[stays], self.saddle.kernels.combine(e)[None]])
        self.shares = np.append(self.shares[stays], 0.0)

    def mix(self, run: Run) -> Work[None]:
        """Find the best shares, to the run's tolerance."""
        loss, kernels = self.saddle.loss, KernelStack.in_memory(self.kernels, self.saddle.kernels.memory)
        on_simplex = KernelProblem(kernels, loss, NormBall(1, np.ones(len(kernels))))
        start, steps = KernelPoint(self.shares, self.a, 0.0, loss.alpha(self.a)), 0
        for candidate in KernelActiveSet().steps(on_simplex, start, run):
            yield None
            if candidate is None:
                continue
            self.shares, self.a = candidate.parts["weights"], loss.signed(candidate.parts["alpha"])
            steps += 1
            if steps >= MOST_MIXING_STEPS or not (candidate.estimate or 0.0) > run.tol:
                return
