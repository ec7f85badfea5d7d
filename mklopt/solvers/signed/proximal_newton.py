"""An active-set method for kernel weights of any sign."""

from dataclasses import dataclass

import numpy as np

from mklopt.formulations.signed import LanckrietSDP, SignedPoint
from mklopt.solvers.contract import Run, Steps
from mklopt.solvers.signed.descent import Descent
from mklopt.solvers.signed.saddle import MOST_FAILURES, SignedMethod


@dataclass(frozen=True)
class SignedActiveSet(SignedMethod):
    """Two working sets: the free support vectors, and eigenvector cuts v'Xv ≥ 0 that stand in for X ⪰ 0.

    With the support vectors held, the KKT system of the SVM gives a quadratic model of M. A step minimises it by an
    exchange of cuts, and the SVM at the new weights then exchanges support vectors. Every iterate is feasible, and the
    cuts' multipliers z add up to Z = Σ z v v'.
    """

    name = "active-set"
    title = "exchange of eigenvector cuts"

    def iterate(self, problem: LanckrietSDP, start: SignedPoint, run: Run) -> Steps:
        descent = yield from Descent(problem, start, run).begun(smoothing=0.02)
        while descent.failures < MOST_FAILURES:
            hessian = descent.here.hessian()
            model = yield from descent.plan(hessian + descent.least_curvature * np.eye(len(hessian)))
            length = descent.search(model)
            if descent.is_held_back(model, quadratic=length == 1):
                descent.recentre(0.2 if length == 1 else 1.0)
            elif length < 0.3:  # a kink of M is in the way
                descent.recentre(4.0)
