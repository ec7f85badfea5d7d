"""The kernels of a problem, as users give them: from data or as matrices, named and normalised."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from mklopt.base.arrays import Array, Indices, as_positive, as_shaped, counted, dense, listed
from mklopt.base.feature_matrix import FeatureMatrix
from mklopt.base.memory import in_words
from mklopt.base.threads import serial_blas
from mklopt.kernels._sources.sourcing import Part, as_kernels, parts_for, untested_notes
from mklopt.kernels._sources.stored import Stored
from mklopt.kernels._sources.supplied import Supplied, clipping_notes, kernel_label
from mklopt.kernels.functions import Custom, Kernel, Linear
from mklopt.kernels.stack import KernelStack

NORMALISATIONS = (None, "trace", "diagonal", "variance")
MEMORY = 2**29
LEAST_TRACE = 1e-250  # below it, products of kernel values leave the range of float64


@dataclass(frozen=True, eq=False)
class _Origin:
    """Checked kernels, before they are scaled. They are functions on a table, supplied matrices, or several banks."""

    parts: Sequence[Part]
    n: int
    ids: Any
    notes: tuple[str, ...]
    table: FeatureMatrix | None = None
    supplied: Supplied | None = None
    joined: Sequence["KernelBank"] = ()

    @classmethod
    def of_functions(cls, table: FeatureMatrix, kernels: Sequence[Kernel], unit_diagonal: bool, memory: float) -> Self:
        n = table.values.shape[0]
        parts = parts_for(kernels, table, unit_diagonal, _checked_budget(memory, n))
        clipped = [part.places[0] for part in parts if isinstance(part.source, Stored)]
        return cls(parts, n, table.ids, clipping_notes(clipped) + untested_notes(kernels, n), table)


class KernelBank(KernelStack):
    """Kernel functions on the rows of X.

    Args:
        X: An array, sparse matrix or DataFrame with a row per sample.
        kernels: A list or dict of kernels. A plain function `f(A, B)` of two blocks of rows counts as one.
        normalize: None, "trace" (tr K = 1), "diagonal" (K_ii = 1) or "variance" (unit variance in feature space). It is
            learnt on these rows, and reused for new ones.
        memory: The most bytes of kernel values to hold. What doesn't fit is computed when it is asked for.
        scales: A factor for each kernel, in place of the one that `normalize` would learn.
    """

    kernels: Sequence[Kernel]  # the functions, if there are any
    supplied: Supplied | None  # the matrices, if they were given
    joined: Sequence["KernelBank"]  # the banks, if this one joins several
    scale_errors: Array  # (m,) the share by which rounding may have moved each of `scales`

    def __init__(
        self, X: Any, kernels: Any, normalize: str | None = None, memory: float = MEMORY, scales: Any = None
    ) -> None:
        if isinstance(X, _Origin):  # from `from_matrices`, `join` or `rescaled`, which have checked it
            origin = X
        else:
            table, kernels = FeatureMatrix.of(X), as_kernels(kernels)
            origin = _Origin.of_functions(table, kernels, _is_diagonal(normalize), memory)
        self.kernels, self.normalize = kernels, normalize
        self.table, self.supplied, self.joined = origin.table, origin.supplied, origin.joined
        self.ids, self.notes = origin.ids, origin.notes

        samples = np.arange(origin.n)
        if self.joined:  # each bank is scaled already
            super().__init__(origin.parts, scales, samples, samples, memory)
            self.scale_errors = np.concatenate([bank.scale_errors for bank in self.joined])
        else:
            count = sum(len(part.places) for part in origin.parts)
            self._scale(KernelStack(origin.parts, np.ones(count), samples, samples, memory), scales)

    @classmethod
    def from_matrices(cls, K: Any, normalize: str | None = None, memory: float = MEMORY, scales: Any = None) -> Self:
        """A bank of precomputed kernels: an (m, n, n) array or memory map, or a list or dict of n × n matrices.

        DataFrames are aligned by their ids. Each matrix is tested for symmetry and positive semidefiniteness. A stack
        that fits `memory` is copied. A larger one is read in place, or from a temporary file if it had to be changed.
        The other arguments are those of `KernelBank`.
        """
        supplied = Supplied.of(K, _is_diagonal(normalize), as_positive(memory, "memory", allow_infinite=True))
        m, n, _ = supplied.stack.shape
        part = Part(Stored(supplied.stack), np.arange(m), np.arange(m))
        origin = _Origin([part], n, supplied.ids, supplied.notes, supplied=supplied)
        return cls(origin, (), normalize, _checked_budget(memory, n), scales)

    @classmethod
    def join(cls, banks: Sequence["KernelBank"]) -> Self:
        """The kernels of several banks on the same samples. New rows then come as a list, with an entry for each."""
        ids = [bank.ids for bank in banks if bank.ids is not None]
        if len({bank.n for bank in banks}) != 1 or not all(other.equals(ids[0]) for other in ids):
            raise ValueError("banks can be joined only if they have the same samples in the same order")
        stack = _side_by_side(banks)
        notes = tuple(note for bank in banks for note in bank.notes)
        origin = _Origin(stack._parts, stack.n, ids[0] if ids else None, notes, joined=list(banks))
        return cls(origin, (), None, stack.memory, stack.scales)

    def rescaled(self, scales: Any) -> Self:
        """The same bank with other `scales`. Nothing is copied or tested again."""
        if self.joined:
            pieces = np.split(as_shaped(scales, "scales", (len(self),)), np.cumsum([*map(len, self.joined)])[:-1])
            return self.join([bank.rescaled(piece) for bank, piece in zip(self.joined, pieces, strict=True)])
        origin = _Origin(self._parts, self.n, self.ids, self.notes, self.table, self.supplied)
        return type(self)(origin, self.kernels, self.normalize, self.memory, scales)

    def is_constant(self, m: int) -> bool:
        """Whether kernel m is constant, by its data and not by its rounded values."""
        for bank in self.joined:
            if m < len(bank):
                return bank.is_constant(m)
            m -= len(bank)
        if self.table is None or isinstance(kernel := self.kernels[m], Custom):  # its values are all that is known
            unscaled = self.take(np.array([m]), scales=1 / self.scales[m])
            first_row = unscaled.combine([1.0], np.zeros(1, np.intp))
            return not np.ptp(np.append(first_row, unscaled.diagonals))
        X = self.table.select(kernel.columns)
        if self.normalize == "diagonal" and type(kernel) is Linear and X.shape[1] == 1:
            X = np.sign(dense(X))
        return not dense(X.max(axis=0) - X.min(axis=0)).any()

    def against(self, new: Any, diagonals: Any = None) -> KernelStack:
        """The kernels between new samples and the training samples, normalised as in training.

        `new` holds rows like those of X or, for precomputed kernels, their matrices of shape (new rows, training rows).
        With `normalize="diagonal"` those also need `diagonals`, of shape (m, new rows), unless the diagonal is constant.
        """
        if self.joined:
            if not isinstance(new, list | tuple) or len(new) != len(self.joined):
                raise ValueError(f"a joined bank takes a list of new data for each of its {len(self.joined)} banks")
            return _side_by_side([bank.against(each, diagonals) for bank, each in zip(self.joined, new, strict=True)])
        data: Any
        if self.supplied is not None:
            data = self.supplied.test_stack(new, diagonals)
            count = data.shape[2]
        else:
            assert self.table is not None
            data = self.table.like(new)
            count = data.values.shape[0]
        parts = [part._replace(source=part.source.against(data)) for part in self._parts]
        return KernelStack(parts, self.scales, np.arange(count), self._cols, self.memory)

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for each kernel."""
        if self.supplied is not None:
            names = list(self.supplied.names or (f"kernel {m}" for m in range(len(self))))
        else:
            names = [kernel.name or repr(kernel) for kernel in self.kernels]
            names += [name for bank in self.joined for name in bank.names]
        counts = Counter(names)
        return [name if counts[name] == 1 else f"{name} #{m}" for m, name in enumerate(names)]

    def __repr__(self) -> str:
        return (
            f"KernelBank({counted(len(self), 'kernel')} on {counted(self.n, 'sample')}, normalize={self.normalize!r})"
        )

    def _adopt(self, stack: KernelStack) -> None:
        super().__init__(stack._parts, stack.scales, stack._rows, stack._cols, stack.memory)

    def _scale(self, raw: KernelStack, scales: Any) -> None:
        """Become the `raw` kernels times `scales`, which by default are learnt."""
        self._adopt(raw)
        with np.errstate(over="ignore"), serial_blas():
            if not np.isfinite(raw.traces).all():
                m = int(np.flatnonzero(~np.isfinite(raw.traces))[0])
                raise ValueError(f"{kernel_label(m, None)} overflows. Scale the columns of X, or lower its degree.")
            by_variance = scales is None and self.normalize == "variance"
            self.scale_errors = raw.centred_trace_errors if by_variance else np.zeros(len(raw))
            scales = self._learnt_scales(raw) if scales is None else as_shaped(scales, "scales", (len(raw),))
        if (scales <= 0).any():
            raise ValueError(
                f"scales must be positive, unlike those of the kernels {listed(np.flatnonzero(scales <= 0))}"
            )
        self._adopt(raw.take(scales=scales))
        self.traces = raw.traces * scales

    def _learnt_scales(self, raw: KernelStack) -> Array:
        """A kernel that is zero stays as it is, and so does a constant one under "variance". Being small isn't enough."""
        for m in np.flatnonzero(raw.traces < LEAST_TRACE).tolist():
            if raw.traces[m] > 0 or self._has_underflowed(m):
                raise ValueError(f"{kernel_label(m, None)} underflows. Scale the columns of X, or lower its degree.")
        if self.normalize not in ("trace", "variance"):
            return np.ones(len(raw))
        sizes = raw.traces if self.normalize == "trace" else raw.centred_traces / raw.n
        self.refuse_hidden_variance(np.flatnonzero((sizes == 0) & (raw.traces > 0)))
        return 1 / np.where(sizes > 0, sizes, 1.0)

    def refuse_hidden_variance(self, flat: Indices) -> None:
        """Some kernels show no variance beyond rounding. Raise a ValueError unless they really are constant."""
        for m in flat.tolist():
            if not self.is_constant(m):
                raise ValueError(
                    f"{kernel_label(m, self.names)} varies by less than the rounding of its values, so it can't be given "
                    "unit variance. Centre and scale the columns of X, or take a larger gamma."
                )

    def _has_underflowed(self, m: int) -> bool:
        """For a kernel whose trace is 0: whether it is made from numbers that aren't."""
        if self.table is None or isinstance(self.kernels[m], Custom):
            return False
        return bool(self.table.used_columns[self.table.locate(self.kernels[m].columns)].any())


def as_bank(K: Any) -> KernelBank:
    return K if isinstance(K, KernelBank) else KernelBank.from_matrices(K)


def _side_by_side(stacks: Sequence[KernelStack]) -> KernelStack:
    first, offsets = stacks[0], np.cumsum([0, *map(len, stacks)])
    if any(stack.shape[1] != first.shape[1] for stack in stacks):
        raise ValueError("the new data of joined banks must have the same number of rows")
    pairs = zip(stacks, offsets, strict=False)
    parts = [part._replace(places=part.places + offset) for stack, offset in pairs for part in stack._parts]
    scales = np.concatenate([stack.scales for stack in stacks])
    return KernelStack(parts, scales, first._rows, first._cols, min(stack.memory for stack in stacks))


def _is_diagonal(normalize: str | None) -> bool:
    if normalize not in NORMALISATIONS:
        raise ValueError(f"normalize must be None, 'trace', 'diagonal' or 'variance', not {normalize!r}")
    return normalize == "diagonal"


def _checked_budget(memory: float, n: int) -> float:
    if as_positive(memory, "memory", allow_zero=True, allow_infinite=True) < (least := max(32 * n, 1024)):
        raise ValueError(f"memory={memory:g} bytes is too small for one block of rows, which takes {in_words(least)}")
    return memory
