"""The boundary of the unit ball near η, to second order, for methods that step along it."""

from typing import NamedTuple

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.kernel import NormBall

RIGID = 1e30


class BallModel(NamedTuple):
    """A step s in the plane normal's = 0 leaves the ball, and coming back costs ½ Σ bend_m s_m² of ½ η'q."""

    normal: Array
    bend: Array
    best: Array  # the weights that are best for q


def ball_model(ball: NormBall, weights: Array, q: Array) -> BallModel:
    """The curvature is the secant to the best weights for q: exact if q stays as it is, and in the limit."""
    best, level = ball.maximiser(q), ball.support(q) or 1.0
    if ball.p == 1 or np.isinf(ball.p):
        return BallModel(np.ones(len(q)), np.full(len(q), 0.0 if ball.p == 1 else RIGID * level), best)
    weights = np.maximum(weights, 1 / RIGID)  # near p = 1 the normal drops from about 1 to 0 only at 0 itself
    normal = weights ** (ball.p - 1)
    apart = np.abs(best - weights) > 1e-6 * weights
    bend = np.where(apart, (q / level - normal) / (best - weights), (ball.p - 1) * normal / weights)
    return BallModel(normal, np.clip(bend, 0, RIGID) * level / 2, best)
