"""Read the kernel matrices that users bring: line them up by id, check them, and hold them within the budget."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mklopt.base.alignment import aligned, aligned_square, as_pandas, row_ids
from mklopt.base.arrays import Array, as_floats, as_symmetric, is_pandas, is_sparse, listed, matching_ids, positions
from mklopt.base.memory import refuse_if_too_large
from mklopt.kernels._sources.measurer import inverse_roots
from mklopt.kernels.functions import Kernel
from mklopt.kernels.spectrum import COPIES, rounding_repair


@dataclass(frozen=True, eq=False)
class Supplied:
    stack: Array  # (m, n, n), checked, and of unit diagonal if that was asked for
    names: Sequence[str] | None
    ids: Any
    raw_diagonals: Array | None  # (m, n), kept if the diagonal was normalised
    notes: tuple[str, ...]

    @classmethod
    def of(cls, K: Any, unit_diagonal: bool, memory: float) -> Self:
        names, matrices = _listed_matrices(K, "K")
        ids = next((row_ids(matrix) for matrix in matrices if is_pandas(matrix)), None)
        n = _checked_order(matrices, names, ids)
        refuse_if_too_large(COPIES * 8.0 * n * n, f"the test of a kernel matrix of {n:,} rows")
        mapped = 8 * len(matrices) * n * n > memory
        borrow = mapped and isinstance(K, np.ndarray) and K.ndim == 3 and K.dtype == float and K.flags.c_contiguous
        stack = K if borrow else _allocate((len(matrices), n, n), memory)
        diagonals, clipped = np.empty((len(matrices), n)), []
        for m, given in enumerate(matrices):
            name = kernel_label(m, names)
            matrix = as_symmetric(aligned_square(given, name, ids), name)
            if (repaired := rounding_repair(matrix, name)) is not None:
                matrix = repaired
                clipped.append(m if names is None else names[m])
            diagonals[m] = matrix.diagonal()
            if unit_diagonal:
                matrix *= np.outer(roots := inverse_roots(diagonals[m]), roots)
            if stack is K and not np.array_equal(matrix, given):
                stack = _allocate(K.shape, memory)
                stack[:m] = K[:m]
            if stack is not K:
                stack[m] = matrix
        return cls(stack, names, ids, diagonals if unit_diagonal else None, clipping_notes(clipped))

    def test_stack(self, K: Any, diagonals: Any) -> Array:
        """Kernels between new rows and the training rows, as `Stored` holds them: (m, n, new rows)."""
        names, matrices = _listed_matrices(K, "the test kernels")
        if names is not None and self.names is not None:
            matrices = [matrices[m] for m in positions(self.names, names, "the dict of test kernels")]
        count, n, _ = self.stack.shape
        if len(matrices) != count:
            raise ValueError(f"there must be {count} test kernels of shape (new rows, {n}), not {len(matrices)}")
        new_ids = next((matrix.index for matrix in matrices if is_pandas(matrix)), None)
        stack = np.empty((count, n, np.shape(matrices[0])[0]))
        for m, given in enumerate(matrices):
            name = f"test {kernel_label(m, self.names)}"
            matrix = as_floats(aligned(given, name, new_ids, self.ids), name, 2)
            if matrix.T.shape != stack.shape[1:]:
                hint = " Transpose it." if matrix.shape[0] == n else ""
                raise ValueError(
                    f"{name} must have a row for each new sample and a column for each of the {n} training samples, "
                    f"but its shape is {matrix.shape}.{hint}"
                )
            stack[m] = matrix.T
        if self.raw_diagonals is not None:
            for m, (old, new) in enumerate(
                zip(self.raw_diagonals, self._test_diagonals(diagonals, stack), strict=True)
            ):
                stack[m] *= np.outer(inverse_roots(old), inverse_roots(new))
        return stack

    def _test_diagonals(self, given: Any, stack: Array) -> Array:
        old, shape = np.asarray(self.raw_diagonals), stack.shape[::2]
        if given is None and np.allclose(old, old[:, :1], rtol=1e-5, atol=0):
            return np.broadcast_to(old[:, :1], shape)
        if given is None or np.shape(given) != shape:
            raise ValueError(
                f"normalize='diagonal' needs each new sample's kernel value with itself: pass diagonals= of shape {shape}"
            )
        return as_floats(given, "diagonals")


def kernel_label(m: int, names: Sequence[str] | None) -> str:
    return f"kernel {m}" if names is None else f'kernel {m} ("{names[m]}")'


def clipping_notes(kernels: Sequence[Any]) -> tuple[str, ...]:
    note = f"Kernels that were indefinite at the level of their rounding were clipped: {listed(kernels)}."
    return (note,) if kernels else ()


def _listed_matrices(K: Any, what: str) -> tuple[list[str] | None, Any]:
    """The names, if any, and the matrices; one bare matrix counts as a list of one."""
    if isinstance(K := as_pandas(K), Mapping):
        names, K = [str(name) for name in K], list(K.values())
    elif is_pandas(K) or is_sparse(K):
        return None, [K]
    else:
        names = None
    if not isinstance(K, Sequence | np.ndarray) or isinstance(K, str) or not len(K):
        raise ValueError(
            f"{what} must be a KernelBank, an (m, n, n) array, or a list or dict of matrices, not {K!r:.60}"
        )
    if isinstance(K[0], Kernel):
        raise ValueError(f"{what} lists kernel functions, which need data: pass KernelBank(X, kernels)")
    K = K if isinstance(K, np.ndarray) else [*map(as_pandas, K)]
    return names, [K] if names is None and np.ndim(K[0]) == 1 else K


def _checked_order(matrices: Sequence[Any], names: Sequence[str] | None, ids: Any) -> int:
    n = len(ids) if ids is not None else (np.shape(matrices[0]) or (0,))[0]
    for m, matrix in enumerate(matrices):
        shape, name = np.shape(matrix), kernel_label(m, names)
        if is_pandas(matrix) and matrix.ndim == 2 and _has_id_columns(matrix, ids):
            for axis, part in ((row_ids(matrix), "index"), (matrix.columns, "header")):
                if len(axis) > n:  # alignment would drop the extra samples in silence
                    positions(matching_ids(axis, ids), ids, f"the first table's index, unlike the {part} of {name},")
        elif len(shape) != 2:
            hint = " The list is nested once too often." if len(shape) > 2 else ""
            raise ValueError(f"{name} must be an n × n matrix, but its shape is {shape}.{hint}")
        elif shape[0] != shape[1]:
            raise ValueError(
                f"{name} must be square, but its shape is {shape}. If these are features, pass KernelBank(X, kernels); "
                "if the stack has the shape (n, n, m), move its last axis to the front."
            )
        elif shape[0] != n:
            raise ValueError(f"{name} has the shape {shape}, but the first kernel has {n} rows")
    return n


def _has_id_columns(frame: Any, ids: Any) -> bool:
    return frame.shape[0] == frame.shape[1] or matching_ids(frame.columns, ids).isin(ids).any()


def _allocate(shape: tuple[int, ...], memory: float) -> Array:
    if 8 * np.prod(shape, dtype=float) <= memory:
        return np.empty(shape)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, float, "w+", shape=shape)
