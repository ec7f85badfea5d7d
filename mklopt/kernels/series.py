"""Many widths for the price of a few: exp(-γt) as a piecewise Taylor series in t that all widths share.

With u = t · max γ, the bins of u + 1 are 1/32 of an octave wide, so they can be read off its bits. Around a bin's centre,
eight terms give every exp(-γt) to about 1e-15. A sum over pairs of rows then needs only each bin's eight moments, and a
mixture of kernels only each bin's eight coefficients, however many kernels there are.
"""

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.jit import compiled_in_order

TERMS = 8
_SHIFT = 52 - 5  # keeps the exponent and five bits of the mantissa
_FIRST = 1023 << 5  # the bin of 1.0
_NEGLIGIBLE = 40.0  # exp(-40) is below the rounding of the diagonal


def pays(rows: int, cols: int) -> bool:
    """Whether a block is large enough to pay for the table, and for a set of moments for each row."""
    return cols >= 96 and rows * cols >= 100_000


def suits(rates: Array) -> bool:
    """Whether there are enough widths for the series to beat one exp each, and few enough bins."""
    return len(rates) >= 8 and rates.max() < 1e12 * rates.min()


class Series:
    """The same operations as `Profiles`, for the kernels exp(-γt) with γ in `rates`."""

    def __init__(self, rates: Array) -> None:
        self.scale = rates.max()
        self.limit = _NEGLIGIBLE * self.scale / rates.min()
        bins = np.arange(_FIRST, _FIRST + _bin_count(self.limit))
        centres = ((bins << _SHIFT) + (1 << (_SHIFT - 1))).view(np.float64) - 1
        slopes = -rates / self.scale
        taylor = np.cumprod(np.column_stack([np.ones(len(rates)), *(slopes / power for power in range(1, TERMS))]), 1)
        self.table = (np.exp(np.outer(slopes, centres))[:, :, None] * taylor[:, None]).reshape(len(rates), -1)
        self._mixed: tuple[Array, Array] | None = None

    def add_mixture(self, t: Array, weights: Array, out: Array) -> None:
        if self._mixed is None or self._mixed[0] is not weights:
            self._mixed = weights, weights @ self.table
        _add_series(t.ravel(), self.scale, self.limit, self._mixed[1], out.ravel())

    def weighted_sums(self, t: Array, weights: Array) -> Array:
        return self.products(t[None], weights[:, None])[:, 0, 0]

    def products(self, t: Array, coef: Array) -> Array:
        used = TERMS * _bin_count(min(t.max() * self.scale, self.limit))
        moments = np.zeros((len(t), coef.shape[1], used))
        _add_moments(t, self.scale, self.limit, np.ascontiguousarray(coef.T), moments)
        return (self.table[:, :used] @ moments.reshape(-1, used).T).reshape(-1, len(t), coef.shape[1])


def _bin_count(largest: float) -> int:
    return int(np.float64(largest + 1).view(np.int64) >> _SHIFT) - _FIRST + 2  # one spare, for rounding


@compiled_in_order
def _locate(t: float, scale: float, limit: float) -> tuple[np.uint64, float]:
    """Where the terms of t's bin start, and the offset from its centre."""
    u = min(t * scale, limit)
    bits = np.float64(u + 1.0).view(np.int64) >> _SHIFT
    centre = np.int64((bits << _SHIFT) + (1 << (_SHIFT - 1))).view(np.float64) - 1.0
    return np.uint64((bits - _FIRST) * TERMS), u - centre


@compiled_in_order
def _add_series(t: Array, scale: float, limit: float, terms: Array, out: Array) -> None:
    for j in range(len(t)):
        first, offset = _locate(t[j], scale, limit)
        value = 0.0
        for power in range(TERMS):
            value = value * offset + terms[first + np.uint64(TERMS - 1 - power)]
        out[j] += value


@compiled_in_order
def _add_moments(t: Array, scale: float, limit: float, coef: Array, moments: Array) -> None:
    for i in range(len(t)):
        for k in range(len(coef)):
            row, weights, sums = t[i], coef[k], moments[i, k]
            for j in range(len(row)):
                first, offset = _locate(row[j], scale, limit)
                term = weights[j]
                for power in range(TERMS):
                    sums[first + np.uint64(power)] += term
                    term *= offset
