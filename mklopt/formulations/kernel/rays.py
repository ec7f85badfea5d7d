"""The proof that a hard margin has no solution.

By Farkas' lemma no model separates the classes exactly when some a = Yα, with α ≥ 0 and α ≠ 0, is orthogonal to every
function that the model can fit. A solver only comes near such a ray, and comes as near when the margin is merely thin.
So its a is projected onto those that are orthogonal, and counts only if it keeps its signs.
"""

from collections.abc import Callable

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.base.memory import TooLargeError

CUTOFFS = (1e-4, 1e-9)  # entries below these shares of the largest are left out, in one attempt after the other
KEPT = 0.01  # the share of an entry that the projection must leave, for its sign to be more than rounding
ROUNDS = 20

FunctionSpace = Callable[[Indices], Array]  # from some rows to a basis of what the model can fit on them


def exact_ray(a: Array, function_space: FunctionSpace) -> Array | None:
    """A ray near some column of a, with zeros in the other columns and a sum of magnitudes of 1; or None."""
    for k in np.flatnonzero(a.any(axis=0)):
        column = a[:, k] / np.abs(a[:, k]).max()
        for cutoff in CUTOFFS:
            try:
                found = _projected(np.where(np.abs(column) > cutoff, column, 0.0), function_space)
            except TooLargeError:
                return None
            if found is not None:
                ray = np.zeros_like(a)
                ray[:, k] = _balanced(found)
                return ray
    return None


def _balanced(a: Array) -> Array:
    """With each sign's entries scaled to add up to ½. The projection leaves them unequal by the rounding of its basis."""
    return a / np.where(a > 0, a[a > 0].sum(), -a[a < 0].sum()) / 2


def _projected(a: Array, function_space: FunctionSpace) -> Array | None:
    """Each entry moves in proportion to its size. Those that can't keep their sign are dropped, and the rest tried again."""
    for _ in range(ROUNDS):
        if len(rows := np.flatnonzero(a)) < 2:
            break
        basis = np.linalg.qr(a[rows, None] * function_space(rows)).Q
        factors = 1 - basis @ basis.sum(axis=0)
        a[rows] *= np.where(factors > KEPT, factors, 0.0)
        if (factors > KEPT).all():
            return a
    return None
