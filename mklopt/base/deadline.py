"""A deadline that long computations look at, so that `max_time` can end a solver in the middle of a step.

A pass over kernels looks at it between tiles. A call to LAPACK can't be cut short, so one that would end too late is
never begun.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from math import inf

import numpy as np

from mklopt.base.jit import clock

BRIEF = 3e9  # flops that take a fraction of a second anywhere

_deadline = ContextVar("deadline", default=inf)


class OutOfTime(BaseException):
    """The work in hand can't end before the deadline. Like Ctrl-C, it passes through a solver's own `except Exception`."""


@contextmanager
def until(moment: float) -> Iterator[None]:
    """Within the block, work may be refused if it would end after that moment of `clock`."""
    token = _deadline.set(moment)
    try:
        yield
    finally:
        _deadline.reset(token)


def check(flops: float = 0.0) -> None:
    """Raise `OutOfTime` unless there is time for as much work as a matrix product of so many flops."""
    if (moment := _deadline.get()) == inf:
        return
    if clock() + seconds_for(flops) > moment:
        raise OutOfTime


def seconds_for(flops: float) -> float:
    """About how long a matrix product of so many flops takes here; 0 if it is brief."""
    return flops / _flops_per_second() if flops > BRIEF else 0.0


@cache
def _flops_per_second() -> float:
    """On one thread, which errs toward ending early."""
    matrix, seconds = np.ones((400, 400)), []
    for _ in range(3):
        began = clock()
        np.dot(matrix, matrix)
        seconds.append(clock() - began)
    return 2 * len(matrix) ** 3 / min(seconds)
