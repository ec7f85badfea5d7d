"""A large C is reached in stages, since few samples are then support vectors and a step can't foresee the others.

No stage reaches the hard margin. There each also raises the margins from 1 to 1 + α / C, with the α of the stage before.
That is the method of multipliers (Hestenes, 1969), whose fixed point is the hard margin at any C.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.kernel import Loss
from mklopt.formulations.linear import LinearPoint
from mklopt.solvers.contract import Run
from mklopt.solvers.linear.capability import LinearFeatures
from mklopt.solvers.linear.fit import Design, Fit

GROWTH = 10  # the factor between one C and the next
EASY_CURVATURE = 1e3  # of the loss along one feature, where the regulariser's is 1
HARD_CURVATURE = 1e30  # where the stages toward a hard margin end
LEAST_SLACK = 0.1  # below which they keep their C, since α = C · slack would lose digits
LOOSEST_GAP = 0.3  # to which a stage is solved


@dataclass(frozen=True, eq=False)
class Stage:
    final: Loss  # the squared hinge of the last stage
    share: float  # of its C
    multipliers: Array | None  # (n, classes) a = Yα, for a hard margin

    @property
    def loss(self) -> Loss:
        if self.is_last and self.multipliers is None:
            return self.final
        ridge = self.final.ridge / self.share
        shift = 0.0 if self.multipliers is None else ridge * self.multipliers
        return replace(self.final, ridge=ridge, b=self.final.b + shift)

    @property
    def is_last(self) -> bool:
        return self.share == 1

    def is_solved_by(self, fit: Fit) -> bool:
        """Whether the gap is below the share of the objective that the next stage stands to change."""
        moved = fit.a if self.multipliers is None else fit.a - self.multipliers
        return fit.gap <= min(LOOSEST_GAP, np.vdot(fit.design.loss.ridge * moved, moved) / 2 / fit.value)

    def after(self, fit: Fit) -> Stage:
        share = min(1.0, GROWTH * self.share)
        if self.multipliers is None:
            return replace(self, share=share)
        slack = np.abs(fit.design.loss.ridge * fit.a).max()
        return Stage(self.final, share if slack > LEAST_SLACK else self.share, fit.a)


def first_stage(problem: LinearFeatures, start: LinearPoint, run: Run) -> tuple[Stage, Fit]:
    """An easy stage or, if the start is warm, the one after that which it solves. And the start under it."""
    loss = problem.loss
    design = Design(problem.X, replace(loss, ridge=np.ones(loss.shape)) if loss.is_hard else loss, run)
    curvatures = design.curvatures()
    W, largest = start.coef.reshape(len(curvatures), -1) * (curvatures > 0)[:, None], curvatures.max() or 1.0
    fit = design.fit(W, np.zeros(loss.shape[1]))
    if loss.is_hard:
        final = replace(loss, ridge=np.full(loss.shape, largest / HARD_CURVATURE))
        stage = Stage(final, EASY_CURVATURE / HARD_CURVATURE, loss.signed(start.alpha))
    else:
        solved = fit.sizes.sum() / fit.correlations.max() if fit.correlations.any() else 1.0
        stage = Stage(loss, min(1.0, max(EASY_CURVATURE / largest, GROWTH * solved)), None)
    return stage, fit if stage.is_last else fit.under(stage.loss)
