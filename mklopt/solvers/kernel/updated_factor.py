"""The Cholesky factor of a matrix whose rows and columns come and go, at O(size²) a change."""

import numpy as np
from scipy.linalg import solve_triangular

from mklopt.base.arrays import Array, Indices
from mklopt.base.jit import compiled
from mklopt.base.linalg import ridged_cholesky
from mklopt.base.triangular import backward, delete, forward
from mklopt.solvers.svm import loops

ROOM = 32  # for members that join before R has to be copied
CANCELLED = 1e-5  # a downdate that leaves less than this share of a pivot has lost too many digits


class UpdatedFactor:
    """R'R = M[members, members], given that block of a positive semidefinite M."""

    def __init__(self, members: Indices, block: Array) -> None:
        self.members = members
        self._R = np.zeros((len(block) + ROOM,) * 2)
        self._R[:-ROOM, :-ROOM] = ridged_cholesky(block, loops.RIDGE * block.diagonal()).T

    def solve(self, right: Array) -> Array:
        """M⁻¹ right, on the members."""
        x = right.copy()
        forward(self._R, len(x), x)
        backward(self._R, len(x), x)
        return x

    def whitened(self, columns: Array) -> Array:
        """R'⁻¹ columns"""
        return solve_triangular(self._R[: len(columns), : len(columns)], columns, trans="T", check_finite=False)

    def share_of(self, place: int) -> Array:
        """The u for which the member at `place` adds uu' to M⁻¹."""
        x = np.zeros(len(self.members))
        x[place] = 1.0
        forward(self._R, len(x), x)
        x /= np.sqrt(x @ x)
        backward(self._R, len(x), x)
        return x

    def append(self, member: int, column: Array, corner: float) -> None:
        size = len(self.members)
        if size == len(self._R):
            self._R = np.pad(self._R, (0, size // 4))
        loops.append(self._R, size, column, corner)
        self.members = np.concatenate((self.members, [member]))

    def remove(self, place: int) -> None:
        delete(self._R, len(self.members), place)
        self.members = np.concatenate((self.members[:place], self.members[place + 1 :]))

    def add_outer(self, vector: Array, sign: float) -> bool:
        """M += sign · vv'. False means that the factor is spoilt and must be computed afresh."""
        return _rank_one(self._R, vector, sign)


@compiled
def _rank_one(R: Array, v: Array, sign: float) -> bool:
    size, kept = len(v), 1.0
    for i in range(size):
        sine = v[i] / R[i, i]
        square = 1 + sign * sine * sine
        kept *= square
        if not kept > CANCELLED:
            return False
        cosine, row, rest = np.sqrt(square), R[i, i + 1 : size], v[i + 1 :]
        R[i, i] *= cosine
        for j in range(len(row)):
            old = row[j]
            row[j] = (old + sign * sine * rest[j]) / cosine
            rest[j] = (rest[j] - sine * old) / cosine
    return True
