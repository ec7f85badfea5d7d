"""The contract between a solver and the driver.

A solver is a generator of candidates. It has no stopping rule, clock or status: the driver certifies what it yields and
decides. It yields None as a heartbeat during long work, and returns only when it can get no further.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any, ClassVar, Protocol, TypeAlias, TypeGuard, TypeVar, runtime_checkable

from mklopt.base.jit import clock
from mklopt.formulations.problem import Parts


class Candidate:
    """A point worth scoring: `parts` are keyword arguments of the problem's `certify`, and need not be feasible.

    Args:
        estimate: The solver's guess at the relative gap. It only tells the driver when to certify. For a non-convex
            problem it is the measure of stationarity.
        alternatives: Other readings of the same iterate, certified in turn until the tolerance is met.
        reported: The primal and dual values that an outside solver claims.
        replayed: The iteration and time to record, for a solver that is run again from scratch for each candidate.
    """

    def __init__(
        self,
        *,
        estimate: float | None = None,
        alternatives: Sequence[Parts] = (),
        reported: tuple[float, float] | None = None,
        replayed: tuple[int, float] | None = None,
        **parts: Any,
    ) -> None:
        self.parts: Parts = parts
        self.estimate, self.alternatives, self.reported, self.replayed = estimate, alternatives, reported, replayed

    def __repr__(self) -> str:
        return f"Candidate({', '.join(self.parts)}, estimate={self.estimate})"


T = TypeVar("T")
Steps: TypeAlias = Iterator[Candidate | None]
# Long work is a generator too, so that its heartbeats reach the driver: `value = yield from work`.
Work: TypeAlias = Generator[Candidate | None, None, T]


@dataclass
class _Reserve:
    """The time that the last certificate will take. A run shares it with its nested runs."""

    seconds: float = 0.0


@dataclass
class Run:
    """What a solver may know of the run, to pace its inner solves, and where it counts its work."""

    tol: float = 1e-6
    gap: float = 1.0  # the relative gap reached so far, certified or else estimated; at most 1
    deadline: float = inf
    max_iterations: float = inf  # for outside solvers, whose whole run is one candidate
    warm: bool = False  # whether the start comes from an earlier solve
    watched: bool = False  # whether every step is scored, as in `compare`
    counts: Counter[str] = field(default_factory=Counter)  # kernel_passes, svm_solves, factorisations, ...
    notes: list[str] = field(default_factory=list)  # what the result should mention
    successors: list[Solver] = field(default_factory=list)  # the methods that the solver has handed over to
    _reserve: _Reserve = field(default_factory=_Reserve, repr=False)

    @property
    def time_left(self) -> float:
        """Until the deadline, less what is set aside."""
        return self.deadline - self._reserve.seconds - clock()

    def set_aside(self, seconds: float) -> None:
        """Say how long the last certificate will take, if that is long, so that the whole call ends on time."""
        self._reserve.seconds = max(seconds, self._reserve.seconds)

    def hand_over(self, method: Solver, reason: str) -> None:
        """Say that another method goes on from here, so that the result names it too."""
        self.successors.append(method)
        self.notes.append(reason)

    def count(self, work: str, amount: float = 1) -> None:
        self.counts[work] += amount if isinstance(amount, int) else float(amount)  # type: ignore[assignment]

    def nested(self, **changes: Any) -> Run:
        """A run for a subproblem, with the same deadline, counts and notes."""
        return replace(self, **changes)


@runtime_checkable
class Solver(Protocol):
    """All that a user's solver needs."""

    def iterate(self, problem: Any, start: Any, run: Run) -> Steps: ...


class SolverUnavailable(ImportError):
    """A package or licence is missing."""


_offered: dict[tuple[type, type], bool] = {}


def offers(problem: object, capability: type[T]) -> TypeGuard[T]:
    """Whether a problem meets a protocol. Checking takes as long as a small solve, so each class is checked once."""
    key = type(problem), capability
    if key not in _offered:
        _offered[key] = isinstance(problem, capability)
    return _offered[key]


class Method:
    """A solver that also says what it is and which problems it fits."""

    name: ClassVar[str]  # what users ask for, such as "newton"
    title: ClassVar[str]  # the concrete method, for legends, such as "proximal Newton"
    requires: ClassVar[type] = object  # the capability it needs: a runtime-checkable Protocol
    needs: ClassVar[str] = ""  # that capability in words
    is_outside: ClassVar[bool] = False  # whether it is another project's solver

    def lacks(self, problem: Any) -> str | None:
        """What the problem would have to offer, or None if it fits."""
        return None if offers(problem, self.requires) else self.needs

    def refusal(self, problem: Any) -> str | None:
        """Why a presolved problem that fits is too large, or None. This must not take the memory in question."""
        return None

    def iterate(self, problem: Any, start: Any, run: Run) -> Steps:
        raise NotImplementedError
