"""What a solve returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from mklopt.base.arrays import Array
from mklopt.formulations.problem import Problem

if TYPE_CHECKING:
    import pandas as pd

    from mklopt.formulations.explanation import Explanation

Status: TypeAlias = Literal[
    "optimal",
    "time_limit",
    "iteration_limit",
    "stalled",
    "interrupted",
    "failed",
    "infeasible",
    "unbounded",
    "stationary",
]

TRACE_COLUMNS = (
    *("iteration", "time", "primal", "dual", "gap", "relative_gap"),
    *("iterate_primal", "iterate_dual", "reported_primal", "reported_dual"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The best certified point of a run. What the point is good for, such as `predict`, is reachable from here too."""

    problem: Problem
    solver: str  # the name of the solver that ran
    method: str  # the concrete method behind that name
    status: Status
    message: str
    primal: float
    dual: float
    gap: float
    relative_gap: float
    point: Any
    ray: Array | None  # the proof of "infeasible" or "unbounded"
    tol: float
    iterations: int
    time: float  # the solver's own seconds, without scoring and compilation
    notes: tuple[str, ...]
    records: Sequence[Mapping[str, float]]  # the rows of `trace`
    points: Sequence[Any] = ()  # the repaired iterate of each row, if they were kept

    @cached_property
    def trace(self) -> pd.DataFrame:
        """A row for each certified step: the best bounds so far, its own, those reported, and the work done."""
        import pandas as pd

        counts = list(dict.fromkeys(key for row in self.records for key in row if key not in TRACE_COLUMNS))
        return pd.DataFrame(self.records, columns=[*TRACE_COLUMNS, *counts]).fillna(dict.fromkeys(counts, 0))

    @cached_property
    def model(self) -> Any:
        return self.problem.model(self.point)

    def explain(self) -> Explanation:
        """The KKT conditions at `point`, and where its gap comes from."""
        return self.problem.explain(self.point)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "model" or "point" not in self.__dict__:
            raise AttributeError(name)
        return getattr(self.model, name)

    def __repr__(self) -> str:
        return f"{type(self.problem).__name__} by {self.solver} ({self.method}): {self.status}. {self.message}"
