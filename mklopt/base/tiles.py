"""Cut a pass over kernel values into tiles, and share those out among threads."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

from mklopt.base import deadline
from mklopt.base.threads import parallel_map

T = TypeVar("T")
R = TypeVar("R")

VALUES_PER_CALL = 2**23  # of a compiled loop, which then takes milliseconds
THREADED = 2e7  # kernel values in one pass, from which threads gain


def spans(length: int, most: int) -> list[slice]:
    """Cut a range into even pieces of at most `most`."""
    count = -(-length // max(most, 1))
    return [slice(*ends) for ends in pairwise(length * piece // count for piece in range(count + 1))] if length else []


def share_out(task: Callable[[T], R], pieces: Sequence[T], values: float) -> list[R]:
    """Run the task on each piece, on threads if there are enough kernel values in all to pay for starting them."""

    def in_time(piece: T) -> R:
        deadline.check()
        return task(piece)

    return parallel_map(in_time, pieces) if values > THREADED else [task(piece) for piece in pieces]
