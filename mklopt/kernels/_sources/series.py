"""Many widths for the price of a few: exp(-γt) as a piecewise Taylor series in t that all widths share.

With u = t · max γ, the bins of u + 1 are 1/32 of an octave wide, so they can be read off its bits. Around a bin's centre,
eight terms give every exp(-γt) to about 1e-15. A sum over pairs of rows then needs only each bin's eight moments, and a
mixture of kernels only each bin's eight coefficients, however many kernels there are.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from mklopt.base.arrays import Array, Indices
from mklopt.base.jit import compiled_in_order
from mklopt.kernels._sources.profiles import CHUNK, evaluate

TERMS = 8
_SHIFT = 52 - 5  # keeps the exponent and five bits of the mantissa
_FIRST = 1023 << 5  # the bin of 1.0
_NEGLIGIBLE = 40.0  # exp(-40) is below the rounding of the diagonal


def pays(rates: Array, rows: int, cols: int) -> bool:
    """Whether the series beats one exp for each kernel and pair. The constants are nanoseconds."""
    saved = rows * cols * (0.33 * len(rates) - 2.2)
    return cols >= 96 and saved > 1e5 + 1e3 * len(rates) and rates.max() < 1e12 * rates.min()


class Series:
    """The same operations as `Profiles`, for the kernels exp(-γt) with γ in `rates`."""

    def __init__(self, rates: Array) -> None:
        self.scale = rates.max()
        self.limit = _NEGLIGIBLE * self.scale / rates.min()
        bins = np.arange(_FIRST, (np.float64(self.limit + 1).view(np.int64) >> _SHIFT) + 1)
        self.centres = ((bins << _SHIFT) + (1 << (_SHIFT - 1))).view(np.float64) - 1
        self.slopes = -rates / self.scale
        self.taylor = np.cumprod([np.ones(len(rates)), *(self.slopes / power for power in range(1, TERMS))], axis=0)
        self._mixed: tuple[Array, Array] | None = None

    def mix(self, t: Array, weights: Array, onto: Array | None) -> Array:
        if self._mixed is None or not np.array_equal(self._mixed[0], weights):
            self._mixed = weights, self._values(slice(None)) @ (self.taylor * weights).T
        out = t if onto is None else onto
        _mix(t.ravel(), self.scale, self.limit, self._mixed[1].ravel(), out.ravel(), onto is not None)
        return out

    def weighted_sums(self, t: Array, weights: Array) -> Array:
        bins, moments = self._binned(t[None], weights[None])
        return (moments.reshape(-1, TERMS).T @ self._values(bins) * self.taylor).sum(axis=0)

    def products(self, t: Array, coef: Array) -> Array:
        bins, moments = self._binned(t, np.ascontiguousarray(coef.T))
        table = (self._values(bins)[:, None] * self.taylor).reshape(TERMS * len(bins), -1)
        return (table.T @ moments.reshape(-1, len(table)).T).reshape(-1, len(t), coef.shape[1])

    def _binned(self, t: Array, coef: Array) -> tuple[Indices, Array]:
        bins = _occurring(t.ravel(), self.scale, self.limit, len(self.centres))
        return bins, _moments(t, self.scale, self.limit, coef, bins)

    def _values(self, bins: Any) -> Array:
        """(bins, kernels) each kernel at the centres of some bins."""
        exponents = np.outer(self.centres[bins], self.slopes)
        evaluate(exponents.ravel(), True, -1.0, (values := np.empty_like(exponents)).ravel())
        return values


@compiled_in_order
def _locate(t: Array, scale: float, limit: float, bins: Any, offsets: Array) -> None:
    """The bin of each t, and its offset from that bin's centre."""
    for j in range(len(t)):
        u = min(t[j] * scale, limit)
        bits = np.float64(u + 1.0).view(np.int64) >> _SHIFT
        bins[j] = bits - _FIRST
        offsets[j] = u - (np.int64((bits << _SHIFT) + (1 << (_SHIFT - 1))).view(np.float64) - 1.0)


@compiled_in_order
def _mix(t: Array, scale: float, limit: float, terms: Array, out: Array, add: bool) -> None:
    bins, offsets = np.empty(CHUNK, np.uint32), np.empty(CHUNK)
    for start in range(0, len(t), CHUNK):
        total = out[start : start + CHUNK]
        _locate(t[start : start + CHUNK], scale, limit, bins, offsets)
        for j in range(len(total)):
            value = 0.0
            for power in range(TERMS - 1, -1, -1):
                value = value * offsets[j] + terms[np.uint64(TERMS * bins[j] + power)]
            total[j] = total[j] + value if add else value


@compiled_in_order
def _occurring(t: Array, scale: float, limit: float, count: int) -> Indices:
    """The bins that some t falls in. Data with few distinct distances has few."""
    bins, offsets, seen = np.empty(CHUNK, np.uint32), np.empty(CHUNK), np.zeros(count, np.bool_)
    for start in range(0, len(t), CHUNK):
        chunk = t[start : start + CHUNK]
        _locate(chunk, scale, limit, bins, offsets)
        for j in range(len(chunk)):
            seen[bins[j]] = True
    used, size = np.empty(count, np.intp), 0
    for candidate in range(count):
        used[size], size = candidate, size + seen[candidate]
    return used[:size]


@compiled_in_order
def _moments(t: Array, scale: float, limit: float, coef: Array, used: Indices) -> Array:
    """Σ_j coef_kj offset_ij^power in each bin that is used, of shape (rows, outputs, bins · terms)."""
    bins, offsets, starts = np.empty(CHUNK, np.uint32), np.empty(CHUNK), np.zeros(used[-1] + 1, np.uint64)
    for place in range(len(used)):
        starts[used[place]] = TERMS * place
    workspace = np.zeros(len(t) * len(coef) * TERMS * len(used) + TERMS)
    skip = (-np.int64(workspace.ctypes.data) % 64) // 8  # so that each bin is one cache line
    moments = workspace[skip : skip + len(workspace) - TERMS].reshape(len(t), len(coef), TERMS * len(used))
    for i in range(len(t)):
        for start in range(0, t.shape[1], CHUNK):
            chunk = t[i, start : start + CHUNK]
            _locate(chunk, scale, limit, bins, offsets)
            for k in range(len(coef)):
                weights, sums = coef[k, start:], moments[i, k]
                for j in range(len(chunk)):
                    _add_powers(sums, starts[bins[j]], weights[j], offsets[j])
    return moments


def _add_powers(sums: Array, first: Any, weight: float, offset: float) -> None:
    sums[int(first) : int(first) + TERMS] += weight * offset ** np.arange(TERMS)


@overload(_add_powers, inline="always", strict=False)
def _compile_add_powers(*argument_types: Any) -> Any:
    return lambda sums, first, weight, offset: _add_vector(sums, first, weight, offset)  # type: ignore[call-arg]


@intrinsic
def _add_vector(typing: Any, sums: Any, first: Any, weight: Any, offset: Any) -> Any:
    """`_add_powers` as one vector operation, which Numba doesn't find by itself."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector, lanes = ir.VectorType(ir.DoubleType(), TERMS), ir.VectorType(ir.IntType(32), TERMS)
        ones = ir.Constant(vector, [1.0] * TERMS)

        def spread(value: Any, where: Any) -> Any:
            """`value` in the chosen lanes, and 1 in the others."""
            first_lane = builder.insert_element(ones, value, ir.IntType(32)(0))
            return builder.shuffle_vector(
                first_lane, ones, ir.Constant(lanes, [0 if lane else TERMS for lane in where])
            )

        terms, power = spread(arguments[2], [True] * TERMS), arguments[3]
        for bit in (1, 2, 4):
            terms = builder.fmul(terms, spread(power, [lane & bit for lane in range(TERMS)]))
            power = builder.fmul(power, power)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())
        builder.store(builder.fadd(builder.load(address, align=8), terms), address, align=8)

    return types.void(sums, first, weight, offset), emit
