"""The two bounds of a kernel problem. Each is evaluated as if all rounding had gone against it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mklopt.base.arrays import EPS, Array
from mklopt.base.offsets import exactly_balanced
from mklopt.formulations.kernel.loss import Loss
from mklopt.kernels.stack import KernelStack

SAFETY_FACTOR = 8  # allowances that a model is scaled to clear, if it will be rounded once more after that


class PrimalHalf(NamedTuple):
    value: float
    coef: Array  # (n, outputs)
    bias: Array  # (outputs,)
    rounding: float  # the part of the value that allows for rounding


class DualHalf(NamedTuple):
    value: float
    a: Array  # (n, outputs)
    scale: float  # the factor that the given a took
    rounding: float


def primal_half(loss: Loss, coef: Array, g: Array, errors: Array, scales: Array | None = None) -> PrimalHalf:
    """The objective at the best bias and, unless `scales` are given, the best multiple of `coef`.

    g is K_η coef, and may be off by `errors`. A margin is then met only if it is cleared by that much.
    """
    worst = g - loss.sides * errors  # each value, moved to the side on which it costs
    plain_norms = np.maximum((coef * g).sum(axis=0), 0.0)  # coef' K_η coef, for each output
    norms = plain_norms + (np.abs(coef) * errors).sum(axis=0)
    if scales is None:
        scales = loss.best_scale(worst, norms, errors.max(axis=0))
    bias = loss.best_bias(scales * worst)

    # Where both sides cost, as in regression, no side is the worst beforehand, so both are tried.
    two_sided_errors = (loss.sides == 0) * (scales * errors + EPS * np.abs(loss.b))
    losses = loss.worst_losses(scales * worst, two_sided_errors, bias).sum()
    regulariser = scales**2 @ norms / 2
    linear = loss.total * bias.sum()
    rounding_of_sum = 8 * EPS * (regulariser + losses + abs(linear))
    value = regulariser + losses + linear + rounding_of_sum

    # The same objective with no allowances shows how much of the value they make.
    plain = scales**2 @ plain_norms / 2 + loss.losses(scales * g + bias).sum() + linear
    rounding = value - plain if value < np.inf else 0.0
    return PrimalHalf(value, scales * coef, bias, rounding)


def primal_half_about_offsets(
    centred: KernelStack, loss: Loss, weights: Array, coef: Array, rounding: Callable[[Array, Array, Array], Array]
) -> PrimalHalf:
    """The same for kernels whose columns lie far from 0, from their `centred` form.

    If `coef` adds up to exactly 0, the two forms differ by a constant, which goes into the bias. Scaling rounds, so the
    model is balanced again after it, and evaluated as it then stands. `rounding(weights, coef, g)` is g's allowance.
    """
    coef = coef.copy()
    for column in coef.T:  # make it add up to 0, and keep its zeros
        excess = column.sum() / max(np.count_nonzero(column), 1)
        column[column != 0] -= excess

    def evaluated(coef: Array, safety_factor: float, scales: Array | None) -> PrimalHalf:
        g = centred.apply(weights, coef)
        terms = centred.offset_terms(weights, coef)  # their sum is the constant
        errors = rounding(weights, coef, g) + 4 * EPS * np.abs(terms).sum(axis=0)
        half = primal_half(loss, coef, g, safety_factor * errors, scales)
        return half._replace(bias=half.bias - terms.sum(axis=0))

    scaled = evaluated(exactly_balanced(coef), SAFETY_FACTOR, None).coef
    return evaluated(exactly_balanced(scaled), 1.0, np.ones(coef.shape[1]))


def dual_half(loss: Loss, a: Array, curvature: float, most_curvature: float, scale: float | None = None) -> DualHalf:
    """gains(a) - ½ curvature for a feasible a, at its best multiple unless `scale` is given.

    `curvature` is σ(q) as it was computed, and `most_curvature` allows for its rounding.
    """
    most_curvature *= 1 + 8 * EPS
    if scale is None:
        scale = loss.best_dual_scale(a, most_curvature)
    a = np.clip(scale * a, loss.lower, loss.upper)
    rounding = loss.rounding_of_gains(a) + scale**2 * (most_curvature - curvature) / 2
    value = loss.gains(a).sum() - scale**2 * curvature / 2 - rounding
    return DualHalf(value, a, scale, rounding)
