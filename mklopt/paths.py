"""Solve a problem along a list of values of one parameter, each solve starting from the last."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mklopt.driver import solve
from mklopt.formulations.problem import Problem
from mklopt.result import Result
from mklopt.solvers.contract import Solver
from mklopt.tables import Tabular

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def path(
    problem: Problem,
    solver: Solver | str = "auto",
    *,
    tol: float = 1e-6,
    max_time: float | None = None,
    max_iterations: int | None = None,
    **parameter: Iterable[Any],
) -> SolutionPath:
    """Solve `problem` for each value of one constructor parameter, as in `path(problem, C=[0.1, 1, 10])`.

    Values are taken in the order given; going from the sparse end to the dense one is fastest. The limits are those of
    `solve`, for each value. Ctrl-C ends the path and keeps what is solved.
    """
    if len(parameter) != 1:
        raise ValueError("path takes exactly one parameter to vary, as in path(problem, C=[0.1, 1, 10])")
    ((name, given),) = parameter.items()
    if isinstance(given, str) or not isinstance(given, Iterable) or not (values := list(given)):
        raise ValueError(f"{name} must be a list of at least one value, not {given!r}")
    problems = [problem.replace(**{name: value}) for value in values]  # a bad value is an error before any solve
    results: list[Result] = []
    with suppress(KeyboardInterrupt):
        for each in problems:
            start = results[-1] if results and results[-1].ray is None and results[-1].status != "failed" else None
            results.append(solve(each, solver, tol=tol, max_time=max_time, max_iterations=max_iterations, start=start))
            if results[-1].status == "interrupted":
                break
    return SolutionPath(name, values[: len(results)], results)


@dataclass(frozen=True, repr=False, eq=False)
class SolutionPath(Tabular):
    """What `path` returns: a certified result for each value."""

    parameter: str
    values: Sequence[Any]
    results: Sequence[Result]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each value: the columns of a comparison, and how many weights are not zero."""
        import pandas as pd

        rows = [result.row | {"kept": result.problem.count_kept(result.point)} for result in self.results]
        return pd.DataFrame(rows, index=self._index())

    @cached_property
    def weights(self) -> pd.DataFrame:
        """A row for each value, and a column for each kernel (or feature, or edge)."""
        import pandas as pd

        rows = [result.problem.summary(result.point) for result in self.results]
        return pd.DataFrame(rows, index=self._index()).fillna(0.0)

    @property
    def notes(self) -> list[str]:
        pairs = zip(self._index(), self.results, strict=True)
        return [
            f"{self.parameter} = {value}: {result.message}" for value, result in pairs if result.status != "optimal"
        ]

    def plot(self, ax: Axes | None = None) -> Axes:
        """The weights against the parameter."""
        from mklopt.plots import weight_path

        return weight_path(self.weights, ax, finished=[result.finished for result in self.results])

    def _index(self) -> pd.Index:
        import pandas as pd

        # A value such as a matrix of penalties goes by its position.
        labels = [value if pd.api.types.is_scalar(value) else i for i, value in enumerate(self.values)]
        return pd.Index(labels, name=self.parameter)
