"""Turn a block of distances or similarities into kernel values, and use them while they are still in the cache."""

from math import factorial, log
from typing import NamedTuple

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.jit import compiled, compiled_in_order

CHUNK = 1024  # values at a time: they stay in the first-level cache
FLUSH = 300.0  # exp(-300) counts as 0, so that products of kernel values don't become slow subnormal numbers

_TAYLOR = tuple(1 / factorial(power) for power in range(12, -1, -1))
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the lowest bits
_LOG2_HEAD = 0.693359375  # so few bits that its multiples are exact
_LOG2_TAIL = -2.1219444005469058e-4
_LOG2_E = 1 / log(2)


class Profiles(NamedTuple):
    """The kernels exp(-p t) if `decays`, else t ** p, for each p in `parameters`."""

    decays: bool
    parameters: Array  # (m,)

    def mix(self, t: Array, weights: Array, onto: Array | None) -> Array:
        """Σ_m weights_m K_m for a block t: added `onto` a block of its shape, or else written over t."""
        out = t if onto is None else onto
        _mix(t.ravel(), self.decays, self.parameters, weights, out.ravel(), onto is not None)
        return out

    def weighted_sums(self, t: Array, weights: Array) -> Array:
        """Σ_j weights_j K_m(t_j) for each m, over flat arrays."""
        return _weighted_sums(t, self.decays, self.parameters, weights)

    def products(self, t: Array, coef: Array) -> Array:
        """K_m coef of shape (m, rows, outputs), for t (rows, cols) and coef (cols, outputs)."""
        return _products(t, self.decays, self.parameters, np.ascontiguousarray(coef.T))


@compiled_in_order
def evaluate(t: Array, decays: bool, parameter: float, out: Array) -> None:
    """One kernel's values, over flat arrays. This exp vectorises, and so is ten times as fast as the C library's."""
    if decays:
        for j in range(len(t)):
            x = -parameter * t[j]
            rounded = x * _LOG2_E + _ROUNDER
            whole = rounded - _ROUNDER
            rest = x - whole * _LOG2_HEAD - whole * _LOG2_TAIL
            series = _TAYLOR[0]
            for power in range(1, 13):
                series = series * rest + _TAYLOR[power]
            two_to_whole = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
            out[j] = series * two_to_whole if x > -FLUSH else 0.0
    else:
        for j in range(len(t)):
            out[j] = t[j]
        for _ in range(int(parameter) - 1):
            for j in range(len(t)):
                out[j] *= t[j]


@compiled
def _mix(t: Array, decays: bool, parameters: Array, weights: Array, out: Array, add: bool) -> None:
    values, total = np.empty(CHUNK), np.empty(CHUNK)
    for start in range(0, len(t), CHUNK):
        chunk, target = t[start : start + CHUNK], out[start : start + CHUNK]
        for j in range(len(chunk)):
            total[j] = target[j] if add else 0.0
        for m in range(len(parameters)):
            evaluate(chunk, decays, parameters[m], values)
            weight = weights[m]
            for j in range(len(chunk)):
                total[j] += weight * values[j]
        for j in range(len(chunk)):
            target[j] = total[j]


@compiled
def _weighted_sums(t: Array, decays: bool, parameters: Array, weights: Array) -> Array:
    values, sums = np.empty(CHUNK), np.zeros(len(parameters))
    for start in range(0, len(t), CHUNK):
        chunk = t[start : start + CHUNK]
        for m in range(len(parameters)):
            evaluate(chunk, decays, parameters[m], values)
            sums[m] += _dot(weights[start : start + CHUNK], values)
    return sums


@compiled
def _products(t: Array, decays: bool, parameters: Array, coef: Array) -> Array:
    rows, cols = t.shape
    step = max(1, CHUNK // cols)
    flat, values, out = t.ravel(), np.empty(step * cols), np.empty((len(parameters), rows, len(coef)))
    for start in range(0, rows, step):
        stop = min(start + step, rows)
        for m in range(len(parameters)):
            evaluate(flat[start * cols : stop * cols], decays, parameters[m], values)
            for i in range(start, stop):
                for k in range(len(coef)):
                    out[m, i, k] = _dot(coef[k], values[(i - start) * cols :])
    return out


@compiled
def _dot(first: Array, second: Array) -> float:
    total = 0.0
    for j in range(len(first)):
        total += first[j] * second[j]
    return total
