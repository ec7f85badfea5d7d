"""What a solve returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from math import inf, isfinite, nan
from typing import TYPE_CHECKING, Any

from mklopt import storage, tables
from mklopt.base.arrays import Array
from mklopt.base.threads import serial_blas
from mklopt.formulations.attributes import ModelAttributes
from mklopt.formulations.problem import Bounds, Problem
from mklopt.solvers.contract import Solver
from mklopt.solvers.registry import name_of
from mklopt.status import Status, verdict
from mklopt.storage.version_1 import UNTESTED

if TYPE_CHECKING:
    import pandas as pd

    from mklopt.formulations.explanation import Explanation

RECHECK = 0.02  # the share of the tolerance by which a second certificate of one point may differ from the first
TRACE_COLUMNS = (
    *("iteration", "time", "primal", "dual", "gap", "relative_gap"),
    *("iterate_primal", "iterate_dual", "reported_primal", "reported_dual"),
)


def trace_row(
    iteration: int, time: float, best: Bounds, own: Bounds, reported: tuple[float, float] | None
) -> dict[str, float]:
    so_far = best.primal, best.dual, best.gap, best.relative_gap
    return dict(
        zip(TRACE_COLUMNS, (iteration, time, *so_far, own.primal, own.dual, *(reported or (nan, nan))), strict=True)
    )


@dataclass(frozen=True, eq=False, repr=False)
class Result(ModelAttributes):
    """The best certified point of a run.

    It also has every public attribute of its `model`, such as `weights` and `predict`. `dir(result)` lists them.
    """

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
    inputs: Any = None  # for a result that an estimator made: what raw rows go through before `model` sees them

    @classmethod
    def of_no_run(cls, problem: Problem, solver: Solver | str, status: Status, message: str, tol: float) -> Result:
        """For a solver that never started: no point, and bounds that say nothing."""
        name, worst = name_of(solver), -inf if problem.maximises else inf
        dual, gap = (-worst, inf) if problem.convex else (nan, nan)
        return cls(problem, name, name, status, message, worst, dual, gap, gap, None, None, tol, 0, 0.0, (), ())

    @property
    def finished(self) -> bool:
        """Whether the run came to an answer, and was not cut short."""
        return self.status in ("optimal", "stationary", "infeasible", "unbounded")

    @property
    def row(self) -> dict[str, Any]:
        """What a table shows of this result."""
        names = ("status", "primal", "dual", "relative_gap", "iterations", "time")
        return {name: getattr(self, name) for name in names}

    @cached_property
    def trace(self) -> pd.DataFrame:
        """A row for each certified step: the best bounds so far, its own, those reported, and the work done."""
        import pandas as pd

        counts = list(dict.fromkeys(key for row in self.records for key in row if key not in TRACE_COLUMNS))
        return pd.DataFrame(self.records, columns=[*TRACE_COLUMNS, *counts]).fillna(dict.fromkeys(counts, 0))

    @cached_property
    def model(self) -> Any:
        """What the point is good for, such as a classifier or a network."""
        model = self.problem.model(self.point)
        return model if self.inputs is None else OnRawRows(model, self.inputs)

    def explain(self) -> Explanation:
        """The KKT conditions at `point`, and where its gap comes from."""
        return self.problem.explain(self.point)

    def save(self, path: tables.File) -> None:
        """Write the result, with its problem and data, to a file that `mklopt.load` reads. It holds no pickle."""
        storage.write(replace(self, points=()), path)

    def __getattr__(self, name: str) -> Any:
        # Python also comes here if `model` itself fails, or if a copy has no `point` yet.
        if name.startswith("_") or name in ("model", "point"):
            raise AttributeError(name)
        if self.point is None:
            raise AttributeError(f"this result has no {name!r}, since its run gave no point: {self.message}")
        return getattr(self.model, name)

    def __dir__(self) -> list[str]:
        of_model = [] if self.point is None else _public_names(self.model)
        return sorted({*super().__dir__(), *of_model})

    def _facts(self) -> dict[str, str]:
        shown = {name: value for name, value in self.row.items() if value == value}  # NaN is no bound
        return {name.replace("_", " "): tables.as_cell(value, name) for name, value in shown.items()}

    def _heading(self) -> str:
        return f"{type(self.problem).__name__} by {self.solver} ({self.method})"

    def __repr__(self) -> str:
        facts = (f"  {name:<13} {value}" for name, value in self._facts().items())
        return "\n".join([self._heading(), *facts, self.message])

    def _repr_html_(self) -> str:
        rows = "".join(f"<tr><th>{name}</th><td>{escape(value)}</td></tr>" for name, value in self._facts().items())
        return f"<p><b>{escape(self._heading())}</b></p><table>{rows}</table><p>{escape(self.message)}</p>"


@dataclass(frozen=True, eq=False)
class OnRawRows:
    """A model that takes new rows as its estimator took them, before coding and scaling."""

    model: Any
    inputs: Any

    def predict(self, new: Any = None) -> Any:
        return self.model.predict(None if new is None else self.inputs(new))

    def decision_function(self, new: Any = None) -> Array:
        return self.model.decision_function(None if new is None else self.inputs(new))

    def gates(self, X: Any = None) -> pd.DataFrame:
        return self.model.gates(None if X is None else self.inputs.features(X))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "model":
            raise AttributeError(name)
        return getattr(self.model, name)

    def __dir__(self) -> list[str]:
        return dir(self.model)


def _public_names(model: Any) -> list[str]:
    return [name for name in dir(model) if not name.startswith("_")]


def as_proven(stored: Result) -> Result:
    """A stored result, with the bounds and the status that its point proves, if those are worse than the recorded ones."""
    problem = stored.problem
    if stored.point is None or not problem.convex:
        return stored
    if UNTESTED in problem.notes:
        message = f"{UNTESTED} So neither bound can be trusted."
        return replace(stored, status="failed", message=message, dual=-inf, gap=inf, relative_gap=inf, ray=None)
    with serial_blas():
        if stored.ray is not None and (ray := problem.certify_ray(stored.ray)) and ray.status == stored.status:
            return stored
        bounds = problem.certify(**stored.point.parts())
    sign, noise = -1 if problem.maximises else 1, max(RECHECK * stored.tol, 1e-12)
    slack = noise * problem.gap_unit(bounds.primal) if isfinite(bounds.primal) else 0.0
    holds = sign * bounds.primal <= sign * stored.primal + slack and sign * bounds.dual >= sign * stored.dual - slack
    if stored.status in ("infeasible", "unbounded"):
        holds = bounds.ray is not None and bounds.ray.status == stored.status
    if holds and (stored.status != "optimal" or bounds.relative_gap <= stored.tol + noise):
        return stored
    reason = f"It was stored as {stored.status!r}, but its point proves less than was recorded"
    status, message = verdict(problem, bounds, stored.tol, "stalled" if stored.finished else stored.status, reason)
    proven = {name: getattr(bounds, name) for name in ("primal", "dual", "gap", "relative_gap")}
    direction = None if bounds.ray is None else bounds.ray.direction
    return replace(stored, status=status, message=" ".join([message, *stored.notes]), ray=direction, **proven)
