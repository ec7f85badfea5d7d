"""The report of a comparison: the table, and for each problem its mathematics, plots, iterates and KKT conditions."""

from collections.abc import Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from mklopt import plots
from mklopt.base.threads import thread_count
from mklopt.entry import Entry, by_problem
from mklopt.plots.style import solver_style
from mklopt.report.page import picture, render
from mklopt.summary import largest
from mklopt.tables import Tabular, as_cell

BARS = 16  # weights that the slider shows


def comparison_report(entries: Sequence[Entry], table: Tabular, title: str) -> str:
    groups = by_problem(entries)
    convex = sum(group[0].result.problem.convex for group in groups.values())
    return render(
        "comparison.html",
        title=title,
        comparison=table,
        tol=entries[0].result.tol,
        threads=thread_count(),
        profile=picture(plots.performance_profile, table) if convex > 1 else None,
        sections=[_section(label, group) for label, group in groups.items()],
    )


def _section(label: Any, entries: Sequence[Entry]) -> dict[str, Any]:
    problem, ran = entries[0].result.problem, [entry for entry in entries if entry.result.iterations]
    section: dict[str, Any] = {"label": label, "problem": problem, "description": None, "explanations": {}}
    # A user's own formulation need not describe or explain itself.
    with suppress(NotImplementedError):
        section["description"] = problem.describe()
    with suppress(NotImplementedError):
        section["explanations"] = {entry.solver: problem.explain(entry.result.point) for entry in ran}
    return section | {"pictures": _pictures(ran) if ran else {}, "runs": [_iterates(entry) for entry in ran]}


def _pictures(entries: Sequence[Entry]) -> dict[str, str]:
    source, result = SimpleNamespace(entries=[Entry(None, e.solver, e.repeats) for e in entries]), entries[0].result
    pictures = {
        "Progress against time": picture(plots.convergence, source),
        "Progress against iterations": picture(plots.convergence, source, x="iteration"),
    }
    if result.problem.convex:
        pictures["Primal and dual close on the optimum"] = picture(plots.bounds, source)
        pictures["Time to each accuracy"] = picture(plots.time_to_accuracy, source)
        pictures["Observed rate"] = picture(plots.rate, source)
    if len(result.problem.summary(result.point)):
        pictures["The largest weights"] = picture(plots.weights, source)
    return pictures


def _iterates(entry: Entry) -> dict[str, Any]:
    """What the slider steps through. Numbers come as text, and as heights for the drawing."""
    result = entry.result
    names = largest(pd.DataFrame([result.problem.summary(result.point)]), BARS).columns
    shown = ["iteration", "time", "primal", *(["dual", "relative_gap"] if result.problem.convex else [])]
    trace = result.trace
    heights = np.log10(trace["relative_gap"].clip(lower=1e-16)) if result.problem.convex else trace["primal"]
    return {
        "solver": entry.solver,
        "colour": solver_style(entry.solver)["color"],
        "convex": result.problem.convex,
        "facts": [(name.replace("_", " "), [as_cell(value, name) for value in trace[name].tolist()]) for name in shown],
        "heights": [height if np.isfinite(height) else None for height in heights],
        "names": [str(name) for name in names],
        "weights": [result.problem.summary(point).reindex(names, fill_value=0.0).tolist() for point in result.points],
    }
