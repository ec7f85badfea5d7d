"""A spectral projected gradient method for kernel weights of any sign."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from mklopt.formulations.signed import LanckrietSDP, SignedPoint
from mklopt.solvers.contract import Run, Steps
from mklopt.solvers.signed.descent import Descent
from mklopt.solvers.signed.saddle import MOST_FAILURES, SignedMethod


@dataclass(frozen=True)
class SignedProjectedGradient(SignedMethod):
    """Gradient steps on M, of Barzilai and Borwein's length, with a non-monotone search (Birgin et al., 2000).

    The gradient comes from a warm, inexact SVM. The projection is in the Frobenius norm of K_η, and its multiplier is Z.
    """

    name = "first-order"
    title = "spectral projected gradient"

    def iterate(self, problem: LanckrietSDP, start: SignedPoint, run: Run) -> Steps:
        descent = yield from Descent(problem, start, run).begun(smoothing=0.05)
        curvature, values = 10 * float(np.linalg.norm(descent.here.gradient)), deque[float](maxlen=10)
        while descent.failures < MOST_FAILURES:
            before, curvature = descent.here, max(curvature, descent.least_curvature)
            values.append(before.value)
            model = yield from descent.plan(curvature * np.eye(len(before.weights)))
            length = descent.search(model, allowance=max(values) - before.value)
            moved, turned = descent.here.weights - before.weights, descent.here.gradient - before.gradient
            curvature = float(turned @ moved / (moved @ moved)) if moved.any() else 10 * curvature
            if not length or descent.is_held_back(model, quadratic=False):
                descent.recentre(0.7 if length else 4.0)
                values.clear()
