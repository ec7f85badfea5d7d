"""Run several solvers on one or more problems, and hold them all to the same certificate."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np

from mklopt import tables
from mklopt.base.arrays import as_positive
from mklopt.driver import Driver
from mklopt.entry import Entry
from mklopt.formulations.problem import Problem
from mklopt.outputs import write_folder
from mklopt.result import Result
from mklopt.solvers import registry
from mklopt.solvers.contract import Solver

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

# Solvers that need an extra package run only when they are asked for.
EXTRAS = ("mosek", "cvxopt")
# Iterates are kept for plots and the report if each takes at most this many bytes.
LARGEST_KEPT_POINT = 500_000


def compare(
    problem: Problem | Mapping[Any, Problem],
    solvers: Sequence[Solver | str] | Mapping[str, Solver | str] | None = None,
    *,
    tol: float = 1e-6,
    max_time: float | None = None,
    max_iterations: int | None = None,
    repeats: int = 1,
    progress: bool | None = None,
) -> Comparison:
    """Run each solver on each problem from a cold start, certifying its steps off the clock.

    Args:
        problem: A formulation, or a dict of them by label.
        solvers: Names or solver objects, in a list or in a dict by label. By default, the built-in ones that fit.
        tol: The relative gap that counts as optimal.
        max_time: Wall seconds for each run.
        max_iterations: The most steps of each run, as for `solve`.
        repeats: How often to time each run. The table then has the median, least and greatest time.
        progress: Whether long runs show a bar. By default they do on a terminal.

    A solver that fails, doesn't fit or isn't installed gets the status "failed" and the reason, and the rest go on.
    Ctrl-C ends the whole call, and keeps all that is certified.
    """
    problems = _checked_problems(problem)
    limits = checked_limits(tol, max_time, max_iterations)
    if not isinstance(repeats, int | np.integer) or repeats < 1:
        raise ValueError(f"repeats must be a positive whole number, not {repeats!r}")
    plan = {
        (name, label): (each, solver)
        for name, each in problems.items()
        for label, solver in labelled(default_solvers(each) if solvers is None else solvers).items()
    }
    runs: dict[tuple[Any, str], list[Result]] = {key: [] for key in plan}
    try:
        # Repeats go round the solvers, so that a slow spell of the machine falls on all alike.
        for _, key in product(range(repeats), plan):
            runs[key].append(_run(*plan[key], limits, progress))
            if runs[key][-1].status == "interrupted":
                break
    except KeyboardInterrupt:
        pass
    for key in (key for key in plan if not runs[key]):
        runs[key].append(Result.of_no_run(*plan[key], "interrupted", "Interrupted before it started.", tol))
    return Comparison([Entry(*key, results) for key, results in runs.items()])


@dataclass(frozen=True, repr=False)
class Comparison(tables.Tabular):
    """What `compare` returns. With several problems, rows and results go by (problem, solver)."""

    entries: Sequence[Entry]

    @property
    def results(self) -> dict[Any, Result]:
        """Each solver's result; of several repeats, the one of median time."""
        return {entry.key: entry.result for entry in self.entries}

    @cached_property
    def table(self) -> pd.DataFrame:
        """Status, primal, dual, relative_gap, iterations and time; with repeats also time_min and time_max."""
        import pandas as pd

        rows = [entry.result.row | {"time": median(entry.times)} for entry in self.entries]
        if any(len(entry.repeats) > 1 for entry in self.entries):
            for row, entry in zip(rows, self.entries, strict=True):
                row.update(time_min=min(entry.times), time_max=max(entry.times))
        return pd.DataFrame(rows, index=self._index(list(self.results)))

    @property
    def traces(self) -> pd.DataFrame:
        """The traces of `results`, one below the other."""
        import pandas as pd

        rows = [(key, row) for key, result in self.results.items() for row in result.records]
        return pd.DataFrame([row for _, row in rows], index=self._index([key for key, _ in rows]))

    @property
    def weights(self) -> pd.DataFrame:
        """What each run learnt, side by side: a row for each kernel (or feature, or edge) and a column for each run."""
        import pandas as pd

        ran = {key: result for key, result in self.results.items() if result.iterations}
        return pd.DataFrame({key: result.problem.summary(result.point) for key, result in ran.items()})

    @property
    def notes(self) -> list[str]:
        short = [f"{entry.label}: {entry.result.message}" for entry in self.entries if entry.result.status != "optimal"]
        solved = [result for result in self.results.values() if result.status == "optimal"]
        return [*short, *dict.fromkeys(note for result in solved for note in result.notes)]

    def plot(self, ax: Axes | None = None, *, x: str = "time", y: str | None = None) -> Axes:
        """The certified gap against time. `mklopt.plots.convergence` describes `x` and `y`."""
        from mklopt.plots import convergence

        return convergence(self, ax, x=x, y=y)

    def save(
        self, folder: tables.File, title: str = "Comparison of solvers", extra: Mapping[str, str] | None = None
    ) -> Path:
        """Write report.html, table.csv, traces.csv and convergence.png into a folder, and return it.

        Args:
            folder: Files of those names in it are replaced only if mklopt wrote them. Otherwise it is an error.
            title: Of the report.
            extra: The text of further files, by name.
        """
        from mklopt.plots.style import plain, saved_axes
        from mklopt.report import comparison_report

        with saved_axes(picture := io.BytesIO(), format="png", dpi=160) as ax:
            self.plot(ax)
            if self.entries[0].problem is None:
                ax.set_title(plain(self.entries[0].result.problem), fontsize=10, loc="left")
        texts = {"table.csv": self.to_csv(), "traces.csv": tables.to_csv(self.traces), **(extra or {})}
        files = {name: text.encode() for name, text in texts.items()} | {"convergence.png": picture.getvalue()}
        write_folder(Path(folder), comparison_report(self.entries, self, title), files)
        return Path(folder)

    def _index(self, keys: list[Any]) -> pd.Index:
        import pandas as pd

        if self.entries[0].problem is None:
            return pd.Index(keys, name="solver")
        return pd.MultiIndex.from_tuples(keys, names=["problem", "solver"])


def default_solvers(problem: Problem) -> list[str]:
    return [name for name in registry.fitting(problem) if name not in EXTRAS] or ["auto"]


def labelled(solvers: Any) -> dict[str, Solver | str]:
    """Solvers by label. A misspelt name is an error now, before any time is spent."""
    if isinstance(solvers, str | Solver):
        solvers = [solvers]
    found: dict[str, Solver | str] = {}
    pairs = solvers.items() if isinstance(solvers, Mapping) else ((registry.name_of(each), each) for each in solvers)
    for name, solver in pairs:
        if not registry.is_solver(solver):
            raise ValueError(f"solvers must be names, or objects with an iterate method, but one is {solver!r}")
        if isinstance(solver, str) and solver.lower() != "auto":
            registry.named(solver)
        found[f"{name} ({len(found) + 1})" if str(name) in found else str(name)] = solver
    if not found:
        raise ValueError("solvers is empty: name at least one")
    return found


def checked_limits(tol: Any, max_time: Any, max_iterations: Any) -> dict[str, Any]:
    """Keyword arguments for the driver. A bad one is the caller's mistake, and no solver's failure."""
    limits = {"max_time": max_time, "max_iterations": max_iterations}
    for name, value in limits.items():
        if value is not None:
            as_positive(value, name, allow_zero=True, allow_infinite=True)
    return limits | {"tol": as_positive(tol, "tol", allow_zero=True)}


def ready_driver(problem: Problem, solver: Solver | str, **options: Any) -> Driver:
    """A driver whose solver fits, is within the memory limit, and has its package."""
    driver = Driver(problem, solver, **options)
    if registry.is_outside(driver.solver):
        driver.solver.check_available()
    return driver


def _checked_problems(problem: Any) -> dict[Any, Problem]:
    problems = dict(problem) if isinstance(problem, Mapping) else {None: problem}
    if not problems or not all(isinstance(each, Problem) for each in problems.values()):
        raise ValueError("problem must be a formulation, such as SKM(K, y), or a dict of them by label")
    return problems


def _run(problem: Problem, solver: Solver | str, limits: dict[str, Any], progress: bool | None) -> Result:
    try:
        # This certificate fills the problem's caches, so that the first solver doesn't pay for the others.
        start = problem.certify(**problem.start().parts()).point
        small = sum(getattr(part, "nbytes", 0) for part in start.parts().values()) <= LARGEST_KEPT_POINT
        driver = ready_driver(problem, solver, watch=True, keep_points=small, **limits)
        return driver.finish(progress, failures=(Exception,))
    except Exception as error:
        reason = str(error) if isinstance(error, ValueError | ImportError) else f"{type(error).__name__}: {error}"
        return Result.of_no_run(problem, solver, "failed", reason, limits["tol"])
