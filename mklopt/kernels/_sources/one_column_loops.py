"""The compiled loops of `OneColumn`, in the symbols of that module. `x` holds a line of values for each column."""

from typing import Any

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.base.jit import compiled
from mklopt.kernels._sources.profiles import CHUNK, evaluate

# One kernel. A Gaussian has the degree 0, u = slope · (x - centre), and `largest_square` is the largest u² in training.
_FIELDS: list[Any] = [(name, np.intp) for name in ("line", "degree", "terms")]
_FIELDS += [(name, np.float64) for name in ("gamma", "offset", "centre", "slope", "largest_square")]
SETTINGS = np.dtype((np.record, _FIELDS))  # a record's fields are attributes in plain Python too
MOST_TERMS = 512  # more than the narrowest Gaussian needs
STRIP = 8  # rows of a tile; also the length of a vector, to which its columns are padded
_LANES = 32  # the values in one turn of an unrolled loop; padding to a multiple saves a slow remainder
_TINY = 1e-200  # smaller terms count as 0, before they become slow subnormal numbers
_FAR = 25.0  # a Gaussian's φ_0 is 0 from this u on


@compiled
def _ratio(kernel: Any, k: int) -> float:
    return np.sqrt((max(kernel.degree + 1 - k, 0) if kernel.degree else 1) / k)


@compiled
def _first_terms(kernel: Any, values: Array, places: Indices, u: Array, phi: Array, workspace: Array) -> int:
    """Fill in u and φ_0 at some places. Returns their number with the padding."""
    count, slope, centre = len(places), kernel.slope, kernel.centre
    padded = -(-count // _LANES) * _LANES
    for j in range(count):
        u[j] = slope * (values[np.uint64(places[j])] - centre)
    for j in range(count, padded):
        u[j] = 0.0
    if kernel.degree:
        constant = kernel.offset ** (kernel.degree / 2)
        for j in range(padded):
            phi[j] = constant
    else:
        for j in range(padded):
            u[j] = min(max(u[j], -_FAR), _FAR)
            workspace[j] = u[j] * u[j]
        evaluate(workspace[:padded], True, 0.5, phi)
    return padded


@compiled
def _moments(kernel: Any, x: Array, cols: Indices, coef: Array, space: Array, moments: Array) -> None:
    """moments[output, k] = Σ_j coef[output, j] φ_k(x_j), four terms in each sweep."""
    u, phi, term = space[0], space[1], space[2]
    moments[:, : kernel.terms + 3] = 0.0
    for start in range(0, len(cols), CHUNK):
        places = cols[start : start + CHUNK]
        padded = _first_terms(kernel, x[kernel.line], places, u, phi, term)
        for output in range(len(coef)):
            weights = coef[output, start:]
            for j in range(len(places)):
                term[j] = weights[j] * phi[j]
            for j in range(len(places), padded):
                term[j] = 0.0
            for k in range(0, kernel.terms, 4):
                r1 = _ratio(kernel, k + 1)
                r2 = r1 * _ratio(kernel, k + 2)
                r3 = r2 * _ratio(kernel, k + 3)
                r4 = r3 * _ratio(kernel, k + 4)
                s0 = s1 = s2 = s3 = 0.0
                for j in range(padded):
                    square = u[j] * u[j]
                    t0, t2 = term[j], term[j] * square
                    s0, s1, s2, s3 = s0 + t0, s1 + t0 * u[j], s2 + t2, s3 + t2 * u[j]
                    term[j] = t2 * square * r4 if abs(t0) > _TINY else 0.0
                moments[output, k] += s0
                moments[output, k + 1] += r1 * s1
                moments[output, k + 2] += r2 * s2
                moments[output, k + 3] += r3 * s3


@compiled
def quadratic_forms(kernels: Any, x: Array, cols: Indices, coef: Array, out: Array) -> None:
    """out[m] = coef' K_m coef, the squared length of the moments."""
    space, moments = np.empty((3, CHUNK)), np.empty((len(coef), MOST_TERMS))
    for m in range(len(kernels)):
        _moments(kernels[m], x, cols, coef, space, moments)
        total = 0.0
        for output in range(len(coef)):
            for k in range(kernels[m].terms):
                total += moments[output, k] ** 2
        out[m] = total


@compiled
def products(
    kernels: Any, left: Array, lines: Indices, rows: Indices, x: Array, cols: Indices, coef: Array, out: Array
) -> None:
    """out[m, i, output] = Σ_k moments[output, k] φ_k(left_i), by Horner's rule."""
    space, moments = np.empty((3, CHUNK)), np.empty((len(coef), MOST_TERMS))
    u, phi, total = space[0], space[1], space[2]
    for m in range(len(kernels)):
        kernel = kernels[m]
        _moments(kernel, x, cols, coef, space, moments)
        for start in range(0, len(rows), CHUNK):
            places = rows[start : start + CHUNK]
            padded = _first_terms(kernel, left[lines[m]], places, u, phi, total)
            for output in range(len(coef)):
                for i in range(padded):
                    total[i] = 0.0
                for k in range(kernel.terms - 1, -1, -1):
                    moment, ratio = moments[output, k], _ratio(kernel, k + 1)
                    for i in range(padded):
                        total[i] = moment + total[i] * u[i] * ratio
                for i in range(len(places)):
                    out[m, start + i, output] = total[i] * phi[i]


@compiled
def add_block(
    kernels: Any, weights: Array, left: Array, lines: Indices, rows: Indices, x: Array, cols: Indices, diagonal: int,
    out: Array,
) -> None:  # fmt: skip
    """out += Σ_m weights_m K_m, value by value. Row i may stop after column `diagonal` + i."""
    across = CHUNK // STRIP
    z, t, values, total = np.zeros((len(kernels), across)), np.empty(CHUNK), np.empty(CHUNK), np.empty(CHUNK)
    for first in range(0, min(len(cols), diagonal + len(rows)), across):
        places = cols[first : first + across]
        for m in range(len(kernels)):
            for j in range(len(places)):
                z[m, j] = x[kernels[m].line, places[j]]
        for top in range(max(first - diagonal, 0), len(rows), STRIP):
            height = min(STRIP, len(rows) - top)
            width = min(len(places), diagonal + top + height - first)
            padded = -(-width // STRIP) * STRIP
            size = height * padded
            total[:size] = 0.0
            for m in range(len(kernels)):
                kernel, weight = kernels[m], weights[m]
                for i in range(height):
                    _fill_measure(kernel, left[lines[m], rows[top + i]], z[m], t[i * padded : (i + 1) * padded])
                evaluate(t[:size], kernel.degree == 0, float(kernel.degree) if kernel.degree else kernel.gamma, values)
                for j in range(size):
                    total[j] += weight * values[j]
            for i in range(height):
                target, source = out[top + i, first:], total[i * padded :]
                for j in range(width):
                    target[j] += source[j]


@compiled
def _fill_measure(kernel: Any, value: float, others: Array, t: Array) -> None:
    if kernel.degree:
        offset, scaled = kernel.offset, kernel.gamma * value
        for j in range(len(t)):
            t[j] = offset + scaled * others[j]
    else:
        for j in range(len(t)):
            t[j] = (value - others[j]) ** 2
