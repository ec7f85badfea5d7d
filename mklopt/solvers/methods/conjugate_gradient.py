"""Preconditioned conjugate gradients, which solve Ax = b for a positive definite A from products with A alone.

References:
    Hestenes and Stiefel (1952), Methods of conjugate gradients for solving linear systems.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mklopt.base.arrays import Array

Operator = Callable[[Array], Array]


def conjugate_gradients(
    times: Operator, precondition: Operator, right: Array, dot: Callable[..., Any] = np.vdot
) -> Iterator[tuple[Array, float]]:
    """The iterates from x = 0 on, each with the squared norm of its residual under the preconditioner.

    Args:
        times: The product with A.
        precondition: The product with an approximate inverse of A.
        right: b.
        dot: The inner product, in which both operators are symmetric.
    """
    x, residual = np.zeros_like(right), right
    direction = precondition(residual)
    size = dot(residual, direction)
    while True:
        yield x, size
        image = times(direction)
        length = size / dot(direction, image)
        x = x + length * direction
        residual = residual - length * image
        preconditioned = precondition(residual)
        previous, size = size, dot(residual, preconditioned)
        direction = preconditioned + size / previous * direction
