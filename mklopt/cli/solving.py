"""mklopt solve and mklopt compare."""

from argparse import Namespace
from pathlib import Path

from mklopt import comparison
from mklopt.cli.output import present
from mklopt.cli.problems import data_of, limits_of, pose, protect, recipe_of, source_of, tell
from mklopt.comparison import Comparison, labelled, ready_driver
from mklopt.entry import Entry
from mklopt.formulations import Problem, SparseInverseCovariance
from mklopt.outputs import OUTPUTS, refuse_to_replace_others
from mklopt.recipe import Preparation
from mklopt.solvers import registry

# In `compare`, each solver's time unless it is given. One that nobody asked for gets PATIENCE times what auto needs.
LEAST_SECONDS, MOST_SECONDS, PATIENCE = 3.0, 30.0, 20
DEMO_FOLDER = Path("mklopt-demo")
DEMO_SOLVERS = ("interior-point", "active-set", "first-order", "newton", "silp", "block-coordinate", "admm")


def solve(options: Namespace) -> int:
    problem, preparation = _posed(options)
    solved = run_each(problem, options)
    return present(solved, preparation, options)


def compare(options: Namespace) -> int:
    is_demo = not source_of(options).files
    options.out = options.out or (DEMO_FOLDER if is_demo and not options.json else None)
    problem, preparation = _posed(options)
    if is_demo:
        options.solvers = options.solvers or [name for name in registry.fitting(problem) if name in DEMO_SOLVERS]
    if options.max_time is None:
        options.max_time = MOST_SECONDS if options.solvers else _fair_time(problem, options.tol)
        tell(options, f"Each solver has {options.max_time:g} s. For longer, pass --max-time SECONDS.")
    compared = comparison.compare(problem, options.solvers or None, repeats=options.repeats, **limits_of(options))
    return present(compared, preparation, options)


def _fair_time(problem: Problem, tol: float) -> float:
    (trial,) = comparison.compare(problem, "auto", tol=tol, max_time=MOST_SECONDS / PATIENCE).results.values()
    if trial.status == "interrupted":
        raise KeyboardInterrupt
    if trial.status in ("time_limit", "failed"):
        return MOST_SECONDS
    return min(max(LEAST_SECONDS, round(PATIENCE * trial.time)), MOST_SECONDS)


def run_each(problem: Problem, options: Namespace) -> Comparison:
    """Solve as `mklopt.solve` does. A solver that doesn't fit is an error before any starts."""
    entries = []
    solvers = labelled(options.solvers or ["auto"]).values()
    for driver in [ready_driver(problem, solver, **limits_of(options)) for solver in solvers]:
        result = driver.finish(failures=(Exception,))
        entries.append(Entry(None, result.solver, [result]))
        if result.status == "interrupted":
            break
    return Comparison(entries)


def _posed(options: Namespace) -> tuple[Problem, Preparation]:
    labelled(options.solvers or ["auto"])
    recipe = recipe_of(options)
    data = data_of(options, recipe)
    if options.out is not None:
        protect(source_of(options).files, [options.out / name for name in OUTPUTS])
        answer = "edges.csv" if recipe.formulation is SparseInverseCovariance else "weights.csv"
        refuse_to_replace_others(options.out, [*OUTPUTS[:4], answer, *(["unlabelled.csv"] if data.unlabelled else [])])
        options.out.mkdir(parents=True, exist_ok=True)  # a folder that can't be made is an error before the solve
    return pose(options, recipe, data)
