"""The one- and two-dimensional searches behind the repairs: the best bias, and the best scale of a model.

For one output, with z = b - f, the loss is Σ max over l ≤ a ≤ u of (a z - ε|a| - ½ r a²). A `box` stacks l, u, r and 1/r.
"""

import numpy as np

from mklopt.base.arrays import EPS, Array
from mklopt.base.jit import compiled

GOLDEN = (5**0.5 - 1) / 2


@compiled
def _response(z: float, epsilon: float, lower: float, upper: float, slope: float) -> tuple[float, float]:
    """The a that attains the loss at z, and what is left of z outside the tube."""
    outside = z - min(max(z, -epsilon), epsilon)
    return min(max(outside * slope, lower), upper), outside


@compiled
def losses(z: Array, epsilon: float, box: Array) -> Array:
    out = np.empty(len(z))
    for i in range(len(z)):
        a, outside = _response(z[i], epsilon, box[0, i], box[1, i], box[3, i])
        out[i] = a * (outside - 0.5 * box[2, i] * a)
    return out


@compiled
def _crossing(z: Array, epsilon: float, box: Array, total: float, low: float, high: float) -> float:
    """The bias in [low, high] at which the responses to z - bias, which fall as it grows, add up to `total`."""
    lower, upper, slope = box[0], box[1], box[3]
    resolution = EPS * max(abs(low), abs(high), 1e-290)
    while high - low > resolution:
        bias, response_sum = (low + high) / 2, 0.0
        for i in range(len(z)):
            response_sum += _response(z[i] - bias, epsilon, lower[i], upper[i], slope[i])[0]
        low, high = (bias, high) if response_sum > total else (low, bias)
    return high


@compiled
def best_bias(z: Array, epsilon: float, box: Array, total: float) -> float:
    """The minimiser of loss(z - bias) + total · bias; the middle one, where a whole interval is as good."""
    low, high, largest_ridge, largest = np.inf, -np.inf, 0.0, 0.0
    for i in range(len(z)):
        low, high = min(low, z[i]), max(high, z[i])
        largest_ridge, largest = max(largest_ridge, box[2, i]), max(largest, box[1, i] - box[0, i])
    low, high = low - epsilon - abs(total) * largest_ridge, high + epsilon + abs(total) * largest_ridge
    slack = 4 * EPS * len(z) * largest if largest_ridge == 0 else 0.0
    return (
        _crossing(z, epsilon, box, total + slack, low, high) + _crossing(z, epsilon, box, total - slack, low, high)
    ) / 2


@compiled
def _at_scale(
    scale: float, b: Array, g: Array, norm: float, epsilon: float, box: Array, total: float, near: float, radius: float
) -> tuple[float, float]:
    """The objective of the model scale · g + bias at its best bias, which lies within `radius` of `near`."""
    z = np.empty(len(b))
    for i in range(len(b)):
        z[i] = b[i] - scale * g[i]
    bounded = radius < np.inf
    bias = (
        _crossing(z, epsilon, box, total, near - radius, near + radius)
        if bounded
        else best_bias(z, epsilon, box, total)
    )
    for i in range(len(b)):
        z[i] -= bias
    value = 0.5 * norm * scale * scale + total * bias
    for loss in losses(z, epsilon, box):
        value += loss
    return value, bias


@compiled
def best_scale(b: Array, g: Array, norm: float, epsilon: float, box: Array, total: float, most: float) -> float:
    """The θ in [0, most] that minimises ½ θ² norm + loss(θg + bias) + total · bias, by golden section."""
    lipschitz = 0.0
    for value in g:
        lipschitz = max(lipschitz, abs(value))  # how fast the best bias can move with θ
    unscaled, bias = _at_scale(1.0, b, g, norm, epsilon, box, total, 0.0, np.inf)
    low, high = 0.0, min(most, 2 + np.sqrt(2 * abs(unscaled) / max(norm, 1e-300)))
    scale, best = 1.0, unscaled
    low_value, high_value = np.inf, np.inf
    while high - low > 4 * EPS * max(scale, 1e-9) and max(low_value, high_value) - best > 1e-14 * abs(best):
        trial = high - GOLDEN * (high - scale) if high - scale > scale - low else low + GOLDEN * (scale - low)
        value, trial_bias = _at_scale(trial, b, g, norm, epsilon, box, total, bias, abs(trial - scale) * lipschitz)
        if value < best:
            trial, value, scale, best, bias = scale, best, trial, value, trial_bias
        if trial > scale:
            high, high_value = trial, value
        else:
            low, low_value = trial, value
    if _at_scale(0.0, b, g, norm, epsilon, box, total, 0.0, np.inf)[0] < best:
        return 0.0
    return scale if best < unscaled - 1e-14 * abs(unscaled) else 1.0
