"""Decide how each kernel function is evaluated, and test those that users wrote."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mklopt.base.arrays import Array, Indices, as_symmetric, listed
from mklopt.base.feature_matrix import FeatureMatrix
from mklopt.base.memory import too_large
from mklopt.kernels._sources.computed import Computed
from mklopt.kernels._sources.factored import Factored
from mklopt.kernels._sources.one_column import OneColumn
from mklopt.kernels._sources.source import KernelSource
from mklopt.kernels._sources.stored import Stored
from mklopt.kernels.functions import Custom, Kernel, Linear
from mklopt.kernels.spectrum import COPIES, rounding_repair

SAMPLE = 200  # rows on which a user's function is tried first
MOST_TESTED = 10_000  # rows, whose Cholesky factor takes some seconds


class Part(NamedTuple):
    """The kernels of a bank that come from one source."""

    source: KernelSource
    places: Indices  # in the bank
    members: Indices  # in the source


def as_kernels(kernels: Any) -> list[Kernel]:
    """A list of kernels, from one kernel or function, or from a list or dict of them."""
    if isinstance(kernels, Mapping):
        return [replace(as_kernels([kernel])[0], name=str(name)) for name, kernel in kernels.items()]
    items = [kernels] if isinstance(kernels, Kernel | str) or callable(kernels) else list(kernels)
    for m, item in enumerate(items):
        if isinstance(item, Kernel):
            continue
        if isinstance(item, type) or not callable(item):
            raise ValueError(
                f"kernel {m} must be a kernel such as Gaussian(gamma=0.1), or a function, not {item!r:.60}. "
                "Pass a flat list; for precomputed matrices use KernelBank.from_matrices."
            )
        items[m] = Custom(item)
    if not items:
        raise ValueError("there must be at least one kernel")
    return items


def parts_for(kernels: Sequence[Kernel], table: FeatureMatrix, unit_diagonal: bool, memory: float) -> list[Part]:
    def computed(places: Indices) -> Computed:
        return Computed([kernels[m] for m in places.tolist()], table, unit_diagonal, memory)

    linear = np.array([type(kernel) is Linear and not unit_diagonal for kernel in kernels])
    custom = np.array([isinstance(kernel, Custom) for kernel in kernels])
    one_column, others = OneColumn(kernels, table, unit_diagonal), ~linear & ~custom
    others[one_column.places] = False
    sources: list[tuple[KernelSource, Indices]] = [(one_column, one_column.places)] if len(one_column.places) else []
    if len(places := np.flatnonzero(others)):
        sources.append((computed(places), places))
    if len(places := np.flatnonzero(linear)):
        sources.append((Factored([kernels[m] for m in places.tolist()], table), places))
    for m, kernel in enumerate(kernels):
        if isinstance(kernel, Custom):
            places, name = np.array([m]), f"kernel {m}, {kernel},"
            sources.append((_tested(computed(places), name, kernel.assume_psd, memory / custom.sum()), places))
    return [Part(source, places, np.arange(len(places))) for source, places in sources]


def untested_notes(kernels: Sequence[Kernel], n: int) -> tuple[str, ...]:
    trusted = [m for m, kernel in enumerate(kernels) if isinstance(kernel, Custom) and kernel.assume_psd and n > SAMPLE]
    note = f"The bounds assume that these kernels are semidefinite beyond the {SAMPLE} rows tested: {listed(trusted)}."
    return (note,) if trusted else ()


def _tested(source: Computed, name: str, assume_psd: bool, memory: float) -> KernelSource:
    """The source itself if it is semidefinite, or its clipped matrix if it misses by its rounding. Worse is an error."""
    n = source.n
    sample = np.sort(np.random.default_rng(0).permutation(n)[:SAMPLE])
    _block(source, sample[:2], sample[-3:])  # an oblong block shows up a function that returns the wrong shape
    passes = rounding_repair(as_symmetric(_block(source, sample, sample), name), name) is None
    if passes and (assume_psd or n <= SAMPLE):
        return source
    too_many = f"it has over {MOST_TESTED:,} rows" if n > MOST_TESTED else too_large(COPIES * 8.0 * n * n)
    if passes and too_many:
        raise ValueError(
            f"{name} must be positive semidefinite for the bounds to hold, and that can't be tested: {too_many}. "
            "If you know that it is, pass Custom(function, assume_psd=True)."
        )
    if not too_many:
        repaired = rounding_repair(as_symmetric(_block(source, np.arange(n), np.arange(n)), name), name)
        if repaired is None:
            return source
        if 8 * n * n <= memory:
            return Stored(repaired[None], function=source)
    raise ValueError(f"{name} is slightly indefinite, and too large to store and clip. Compute it in float64.")


def _block(source: KernelSource, rows: Indices, cols: Indices) -> Array:
    out = np.zeros((len(rows), len(cols)))
    source.add_combination(np.zeros(1, np.intp), np.ones(1), rows, cols, out)
    return out
