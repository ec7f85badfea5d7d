"""The KKT matrix of the working sets, kept factorised as they change.

    [ H    A'  ]   on the free samples F        H = K + diag(ridge), a block for each output
    [ A   -Δ   ]   on the active constraints W

It is solved through the Cholesky factors of each block of H and of the Schur complement S = Δ + A H⁻¹ A'.
A sample that enters or leaves F changes S by rank one, and a constraint adds or removes a row and column.
"""

from typing import Any

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.base.copying import submatrix
from mklopt.base.jit import compiled
from mklopt.solvers.kernel.updated_factor import UpdatedFactor


class KKTSystem:
    """Vectors over the samples have the shape (outputs, n), and A the shape (outputs, n, constraints). `proximal` is Δ."""

    def __init__(self, K: Array, ridge: Array, A: Array, proximal: Array, free: Any, active: Indices) -> None:
        self.K, self.ridge, self.A, self.proximal = K, ridge, A, proximal
        # A constant added to K changes nothing while the sum of a is fixed, and makes K definite along 1.
        self._offset = float(K.diagonal().mean()) or 1.0
        self.blocks = [self._block(np.flatnonzero(own), ridge[k]) for k, own in enumerate(free)]
        self.schur = self._schur(active)

    def solve(self, right: Array) -> Array:
        """H⁻¹ right on F, and 0 elsewhere."""
        x = np.zeros(right.shape)
        for k, block in enumerate(self.blocks):
            x[k][block.members] = block.solve(right[k][block.members])
        return x

    def curvature(self, x: Array) -> Array:
        """H x"""
        return _times(self.K, self.ridge, x)

    def free(self, k: int, i: int) -> None:
        block, row = self.blocks[k], self.K[i]
        block.append(i, row[block.members] + self._offset, row[i] + self.ridge[k, i] + self._offset)
        self.schur.add_outer(self._share(k, len(block.members) - 1), 1.0)

    def fix(self, k: int, i: int) -> None:
        place = int((self.blocks[k].members == i).argmax())
        share = self._share(k, place)
        self.blocks[k].remove(place)
        if not self.schur.add_outer(share, -1.0):
            self.schur = self._schur(self.schur.members)

    def activate(self, j: int) -> None:
        column = np.tensordot(self.solve(self.A[:, :, j]), self.A)
        self.schur.append(j, column[self.schur.members], column[j] + self.proximal[j])

    def deactivate(self, j: int) -> None:
        self.schur.remove(int((self.schur.members == j).argmax()))

    def _block(self, rows: Indices, ridge: Array) -> UpdatedFactor:
        block = submatrix(self.K, rows, rows) + self._offset
        block.flat[:: len(rows) + 1] += ridge[rows]
        return UpdatedFactor(rows, block)

    def _schur(self, active: Indices) -> UpdatedFactor:
        V = np.vstack([block.whitened(self.A[k][block.members][:, active]) for k, block in enumerate(self.blocks)])
        return UpdatedFactor(active, V.T @ V + np.diag(self.proximal[active]))

    def _share(self, k: int, place: int) -> Array:
        """The v for which one free sample adds vv' to S."""
        block = self.blocks[k]
        return (block.share_of(place) @ self.A[k].take(block.members, 0))[self.schur.members]


@compiled
def _times(K: Array, ridge: Array, x: Array) -> Array:
    out = np.zeros(x.shape)
    for k in range(len(x)):
        total = out[k]
        for i in range(len(K)):
            if x[k, i] != 0:
                value, row = x[k, i], K[i]
                total[i] += ridge[k, i] * value
                for j in range(len(row)):
                    total[j] += value * row[j]
    return out
