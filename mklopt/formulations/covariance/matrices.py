"""Algebra on large symmetric matrices that are sparse or block diagonal, with as few p × p copies as possible."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from mklopt.base import deadline
from mklopt.base.arrays import EPS, Array, Indices, compressed, is_sparse
from mklopt.base.copying import submatrix
from mklopt.base.jit import compiled
from mklopt.base.linalg import cholesky
from mklopt.formulations.covariance.box import components

SMALL = 256  # up to this order, a dense Cholesky factor costs less than looking for structure
MOST_DENSITY = 0.2  # with this share of non-zeros, no order gives a narrow band
BUNDLE = 64  # small blocks are factored together, up to this order
TILE = 32
# A computed Cholesky factor is that of a nearby matrix. With the diagonal shrunk by more than that distance, its
# determinant errs downward, however near singular the matrix is (Rump, 2006).
DIAGONAL_FACTOR = 1 - 4 * EPS


@dataclass(frozen=True, eq=False)
class Blocks:
    """A matrix that is put together only when it is read: `scale` · (`diagonal`, overwritten by `blocks`) · `scale`."""

    diagonal: Array  # (p,)
    scale: Array  # (p,)
    blocks: Sequence[tuple[Indices, Any]]  # the variables of each block, and its dense or sparse matrix

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        matrix = np.diag(self.diagonal * self.scale**2)
        for members, block in self.blocks:
            dense = block.toarray() if isinstance(block, csr_array) else np.ascontiguousarray(block, float)
            _scatter(matrix, members, self.scale[members], dense)
        return matrix

    def sparse(self) -> csr_array:
        alone = np.ones(len(self.scale), bool)
        triples = []
        for members, block in self.blocks:
            rows, columns, values = entries(csr_array(block) if is_sparse(block) else compressed(np.asarray(block)))
            triples.append((members[rows], members[columns], values))
            alone[members] = False
        triples.append((np.flatnonzero(alone), np.flatnonzero(alone), self.diagonal[alone]))
        rows, columns, values = map(np.concatenate, zip(*triples, strict=True))
        return csr_array((values * self.scale[rows] * self.scale[columns], (rows, columns)), shape=(len(alone),) * 2)


def entries(matrix: csr_array) -> tuple[Indices, Indices, Array]:
    """The row, column and value of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr)), matrix.indices.astype(np.intp), matrix.data


def block_of(matrix: Array, members: Indices, scale: Array | None = None) -> Array:
    """A copy of matrix[members, members], with rows and columns multiplied by `scale`."""
    block = submatrix(matrix, members, members)
    if scale is not None and (scale != 1).any():
        block *= scale
        block *= scale[:, None]
    return block


def log_det_of_factor(factor: Array | None) -> float:
    return -inf if factor is None else 2 * float(np.log(factor.diagonal()).sum())


def inverse_of_factor(factor: Array) -> Array:
    """(LL')⁻¹, exactly symmetric and C-ordered."""
    deadline.check(len(factor) ** 3)
    inverse = lapack.dpotri(factor, lower=True)[0].T
    inverse += np.triu(inverse, 1).T
    return inverse


def inverse(matrix: Array) -> Array | None:
    factor = cholesky(matrix)
    return None if factor is None else inverse_of_factor(factor)


def log_det(matrix: Array) -> float:
    """A lower bound on log det of a dense matrix, block by block; -inf if it may not be positive definite."""
    if len(matrix) <= SMALL:
        return _least_log_det(matrix.copy())
    groups = components(matrix, np.zeros((1, len(matrix))))
    if len(groups) == 1:
        return _least_log_det(matrix.copy())
    alone = matrix.diagonal()[[members[0] for members in groups if len(members) == 1]]
    blocks = (block_of(matrix, members) for members in bundled([group for group in groups if len(group) > 1], BUNDLE))
    return _sum_of_logs(alone) + sum(map(_least_log_det, blocks))


def sparse_log_det(matrix: csr_array) -> float:
    """The same for a sparse matrix, by a banded factor if its variables can be ordered into a narrow band."""
    if matrix.shape[0] <= 2 * SMALL or matrix.nnz > MOST_DENSITY * matrix.shape[0] ** 2:
        return _least_log_det(matrix.toarray())
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    rows, columns, values = entries(matrix)
    place = np.argsort(reverse_cuthill_mckee(matrix, symmetric_mode=True))
    lower = place[rows] >= place[columns]
    rows, columns, values = place[rows[lower]], place[columns[lower]], values[lower]
    band = np.zeros(((rows - columns).max(initial=0) + 1, len(place)), order="F")
    band[rows - columns, columns] = values
    band[0] *= DIAGONAL_FACTOR
    factor, info = lapack.dpbtrf(band, lower=True, overwrite_ab=True)
    return -inf if info else 2 * _sum_of_logs(factor[0])


def bundled(groups: Sequence[Indices], size: int) -> list[Indices]:
    """Join small groups up to `size` members, so that each is worth a call. The largest come first."""
    bundles: list[Indices] = []
    for members in sorted(groups, key=len, reverse=True):
        if bundles and len(bundles[-1]) + len(members) <= size:
            members = np.concatenate([bundles.pop(), members])
        bundles.append(members)
    return bundles


def _least_log_det(matrix: Array) -> float:
    """It overwrites the matrix."""
    np.fill_diagonal(matrix, DIAGONAL_FACTOR * matrix.diagonal())
    factor = cholesky(matrix, overwrite=True)
    return -inf if factor is None else 2 * _sum_of_logs(factor.diagonal())


def _sum_of_logs(values: Array) -> float:
    """Less its own rounding."""
    if not ((values > 0) & (values < inf)).all():
        return -inf
    logs = np.log(values)
    return float(logs.sum() - 4 * EPS * np.abs(logs).sum())


@compiled
def symmetrise(matrix: Array, root: Array) -> int:
    """Average a matrix with its transpose in place, and count the pairs that differed by more than root_i root_j."""
    p, apart = len(matrix), 0
    for top in range(0, p, TILE):
        for left in range(0, top + 1, TILE):
            for i in range(np.uintp(top), np.uintp(min(top + TILE, p))):
                for j in range(np.uintp(left), np.uintp(min(left + TILE, p))):
                    below, above = matrix[i, j], matrix[j, i]
                    apart += abs(below - above) > root[i] * root[j]
                    matrix[i, j] = matrix[j, i] = (below + above) / 2
    return apart


@compiled
def _scatter(matrix: Array, members: Indices, scale: Array, block: Array) -> None:
    for a in range(len(members)):
        row, source = matrix[members[a]], block[a]
        for b in range(len(members)):
            row[np.uintp(members[b])] = source[b] * (scale[a] * scale[b])
