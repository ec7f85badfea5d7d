"""One method after another: run the first while it does well, and then hand over."""

from collections.abc import Callable
from typing import Any

from mklopt.solvers.contract import Method, Run, Steps, Work


def until(is_enough: Callable[[int], bool], steps: Steps) -> Work[bool]:
    """Pass steps on until `is_enough`, which is given the number of candidates so far. They can be resumed later.

    The value is False if the steps end by returning False, which a method does when the problem has no solution.
    """
    count = 0
    while not is_enough(count):
        try:
            candidate = next(steps)
        except StopIteration as stop:
            return stop.value is not False
        count += candidate is not None
        yield candidate
    return True


def hand_over(method: Method, reason: str, problem: Any, start: Any, run: Run) -> Steps:
    """The steps of another method. The result will name it, and give the reason."""
    run.hand_over(method, reason)
    return method.iterate(problem, start, run)
