"""What the network reads: K(z), the kernels between a row and the landmarks, centred and scaled.

Many widths of one distance are nearly linearly dependent, so a few of them, the basis, give all the others.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import qr, solve_triangular

from mklopt.base.arrays import Array, Indices
from mklopt.base.memory import too_large
from mklopt.base.moments import CONSTANT
from mklopt.base.tiles import spans
from mklopt.kernels import KernelBank

BATCH_VALUES = 2**25  # the most kernel values in a minibatch
BLOCK = 256  # the most rows whose kernel values are computed at a time, outside training
ERROR = 1e-4  # of a kernel that is made from the basis, at any distance; the kernel itself is at most 1


def choose_landmarks(codes: Indices, count: int, rng: Any) -> Indices:
    """Random rows, from each class in turn while it has any, so that a rare class is seen too."""
    order = by_class(codes, rng)
    ranks = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return order[np.argsort(ranks, kind="stable")[:count]]


def by_class(codes: Indices, rng: Any) -> Indices:
    """The rows sorted by class, and shuffled within each."""
    return np.lexsort((rng.random(len(codes)), codes))


def basis_of(bank: KernelBank) -> tuple[Indices, Array]:
    """The r kernels to compute, and the (m, r) matrix that mixes them into all m."""
    pieces = [(group, *_interpolation(rates)) for group, rates in _groups(bank)]
    basis = np.concatenate([group[chosen] for group, chosen, _ in pieces])
    if reason := too_large(32 * len(bank) * len(basis)):
        raise ValueError(f"{len(bank):,} kernels are too many for the network: {reason}")
    mixing, start = np.zeros((len(bank), len(basis))), 0
    for group, chosen, block in pieces:
        mixing[group, start : start + len(chosen)] = block
        start += len(chosen)
    return basis, mixing


def _groups(bank: KernelBank) -> list[tuple[Indices, Array]]:
    """The kernels exp(-γt) of each distance t, with their γ. Any other kernel is a group of its own."""
    groups: dict[Any, dict[int, float]] = defaultdict(dict)
    banks: Any = bank.joined or [bank]
    kernels = [(each, kernel) for each in banks for kernel in each.kernels or [None] * len(each)]
    for m, (owner, kernel) in enumerate(kernels):
        if kernel is not None and kernel.decays:
            groups[id(owner), kernel.measure_key][m] = kernel.parameter
        else:
            groups[m][m] = 1.0
    return [(np.array([*group]), np.array([*group.values()], float)) for group in groups.values()]


def _interpolation(rates: Array) -> tuple[Indices, Array]:
    """A few of the functions exp(-γt), chosen by pivoted QR, and the mixtures of them that match all for t ≥ 0."""
    t = np.append(0.0, np.exp(np.arange(np.log(ERROR / rates.max()), np.log(20 / rates.min()), 0.2)))
    R, order = qr(np.exp(-np.outer(t, rates)), mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(R.diagonal()) > ERROR)  # a pivot is the largest error that is left
    return order[:rank], solve_triangular(R[:rank, :rank], R[:rank]).T[np.argsort(order)]


@dataclass(frozen=True, eq=False)
class Reading:
    """How kernel values become inputs: (K_r(z, x_l) - centre_rl) · scale_r for the r kernels of the basis."""

    basis: Indices  # (r,)
    centre: Array  # (r, landmarks)
    scale: Array  # (r,)
    mixing: Array  # (m, r) from those inputs to all m kernels, each of unit variance

    @classmethod
    def learn(cls, bank: KernelBank, data: Any, sample: Indices) -> Self:
        """From as many rows of the sample as fit a minibatch."""
        basis, mixing = basis_of(bank)
        values = _values(bank, basis, data, sample[: max(BATCH_VALUES // (len(basis) * bank.n), 8)])
        size, centre = np.abs(values).max(axis=(1, 2)), values.mean(axis=1)
        values -= centre[:, None]
        flat = values.reshape(len(basis), -1)
        covariance = flat @ flat.T / flat.shape[1]
        spread = np.sqrt(covariance.diagonal())
        spread[spread <= CONSTANT * size] = 0.0
        spreads = np.sqrt(np.maximum(((mixing @ covariance) * mixing).sum(axis=1), 0.0))
        return cls(basis, centre, _inverse(spread), mixing * spread * _inverse(spreads)[:, None])

    @property
    def most_rows(self) -> int:
        """In a minibatch."""
        return max(BATCH_VALUES // self.centre.size, 1)

    def blocks(self, n: int) -> list[Indices]:
        """The rows 0 to n - 1, a few at a time."""
        return [np.arange(some.start, some.stop) for some in spans(n, min(BLOCK, self.most_rows))]

    def __call__(self, bank: KernelBank, data: Any, rows: Indices, dtype: Any) -> Any:
        """(rows, r, landmarks), for some rows of `data`, which is what `bank.against` takes."""
        values, out = _values(bank, self.basis, data, rows), np.empty((len(rows), *self.centre.shape), dtype)
        values -= self.centre[:, None]
        np.multiply(values.transpose(1, 0, 2), self.scale[:, None], out=out, casting="same_kind")
        return out


class Batches:
    """The inputs of any training rows. Those of the first rows, as far as `memory` goes, are computed only once."""

    def __init__(self, reading: Reading, bank: KernelBank, data: Any, n: int, memory: float) -> None:
        self.reading, self._bank, self._data = reading, bank, data
        self._kept = np.empty((int(min(n, memory / (4 * reading.centre.size))), *reading.centre.shape), np.float32)
        for rows in reading.blocks(len(self._kept)):
            self._kept[rows] = reading(bank, data, rows, np.float32)

    def __call__(self, rows: Indices) -> Any:
        """(rows, r, landmarks), for rows in ascending order."""
        kept, fresh = np.split(rows, [np.searchsorted(rows, len(self._kept))])
        if not len(fresh):
            return self._kept[kept]
        return np.concatenate([self._kept[kept], self.reading(self._bank, self._data, fresh, np.float32)])


def count_rows(data: Any) -> int:
    return count_rows(data[0]) if isinstance(data, list) else data.shape[0]


def _values(bank: KernelBank, basis: Indices, data: Any, rows: Indices) -> Array:
    return bank.against(_rows_of(data, rows)).take(basis).matrices()


def _rows_of(data: Any, rows: Indices) -> Any:
    return [_rows_of(each, rows) for each in data] if isinstance(data, list) else data[rows]


def _inverse(values: Array) -> Array:
    return 1 / np.where(values > 0, values, np.inf)
