"""From the settings of a study to its tasks."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

from mklopt.comparison import checked_limits, labelled
from mklopt.files import Data
from mklopt.formulations.problem import Problem
from mklopt.recipe import Recipe, check_names, formulation_named, kernel_named, parameters_of, parse_kernels
from mklopt.solvers import registry
from mklopt.studies.inputs import Inputs
from mklopt.studies.learners import Estimating, Learner, Solving
from mklopt.studies.settings import DEFAULTS, MethodKeys, ProblemKeys, as_bytes, check_values, imported, located
from mklopt.studies.task import Task

KEYS = tuple(ProblemKeys.model_fields)
GRACE = 15.0  # seconds that a run may take beyond twice its max_time, before it counts as hung
TRIAL_ROWS = 30

Choices = list[tuple[Mapping[str, Any], Learner]]


def tasks_of(settings: Mapping[str, Any], inputs: Inputs) -> list[Task]:
    shared = DEFAULTS | {key: settings[key] for key in DEFAULTS if key in settings}
    tasks: dict[str, Task] = {}
    for number, problem in enumerate(settings["problems"], start=1):
        with located(f"problem {number}"):
            check_values(problem, ProblemKeys)
            if "test_data" in problem and "test_size" in problem:
                raise ValueError("give either test_data or test_size")
            for task in _tasks(shared | dict(problem), problem, inputs):
                if tasks.setdefault(heading := repr(task.heading), task) is not task:
                    raise ValueError(
                        f"two runs would both be {heading}. Give one problem a label or a name of its own."
                    )
    return list(tasks.values())


def _tasks(entry: Mapping[str, Any], own: Mapping[str, Any], inputs: Inputs) -> Iterator[Task]:
    """`entry` is the problem's `own` keys over those of the top level."""
    limits = checked_limits(entry["tol"], entry["max_time"], entry["max_iterations"])
    if "formulation" not in entry and "estimator" not in entry:
        raise ValueError('give either a formulation, such as formulation = "skm", or an estimator')
    label, by_solver = _estimating(entry, own) if "estimator" in entry else _solving(entry, limits)
    for solver, choices in by_solver.items():
        first, select = choices[0][1], entry["select"] == "cv"
        data, test_data = inputs.read(entry, first.labelled, first.takes_raw_tables)
        if isinstance(first, Solving):
            first.recipe.check_classes(data)
        if select and len(choices) > 1 and (not first.criterion or data.is_matrix):
            raise ValueError('select = "cv" needs samples and a score to compare, which this problem lacks')
        for _, learner in choices:
            _check(learner, data)
        for seed, chosen in product(entry["seeds"], [choices] if select else [[choice] for choice in choices]):
            task = Task(
                labels={"data": data.name, "formulation": entry.get("label", label), "solver": solver, "seed": seed},
                choices=chosen,
                data=data,
                test_data=test_data,
                test_size=0.0 if data.is_matrix or test_data is not None else float(entry["test_size"]),
                folds=entry["folds"] if len(chosen) > 1 else 0,
                threads=entry["threads"],
                timeout=entry["timeout"] or 2 * (entry["max_time"] or np.inf) + GRACE,
                max_memory=None if entry["max_memory"] is None else as_bytes(entry["max_memory"]),
            )
            task.check()
            yield task


def _grid(entry: Mapping[str, Any], parameters: Any) -> list[dict[str, Any]]:
    """Each combination of the entry's other keys, which must be among `parameters` unless that is None."""
    if parameters is not None:
        check_names(entry, [*parameters, *KEYS], "there is no key or parameter")
    axes = {key: value if isinstance(value, list) else [value] for key, value in entry.items() if key not in KEYS}
    if empty := [key for key, values in axes.items() if not values]:
        raise ValueError(f"the grid of {empty[0]} is empty")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def _solving(entry: Mapping[str, Any], limits: Mapping[str, Any]) -> tuple[str, dict[str, Choices]]:
    cls = given = entry["formulation"]
    if isinstance(given, str):
        cls = imported(given) if ":" in given else formulation_named(given)
    if not (isinstance(cls, type) and issubclass(cls, Problem)):
        raise ValueError(f"formulation must be a name, or module:Class for a subclass of Problem, not {given!r}")
    grid = _grid(entry, parameters_of(cls))
    options = _kernels(entry["kernels"]), entry["normalize"], entry["correlation"], entry.get("classes", False)
    recipes = [(values, Recipe(cls, {**entry.get("settings", {}), **values}, *options)) for values in grid]
    solvers = [_solver(each) for each in entry["solvers"]]
    if len(by_label := dict(solvers)) < len(solvers):
        raise ValueError("two solvers have the same name: give one a label")
    return _name(given), {
        label: [(values, Solving(recipe, solver, limits)) for values, recipe in recipes]
        for label, solver in labelled(by_label).items()
    }


def _estimating(entry: Mapping[str, Any], own: Mapping[str, Any]) -> tuple[str, dict[str, Choices]]:
    from sklearn.base import BaseEstimator, clone

    estimator = given = entry["estimator"]
    if isinstance(given, str):
        estimator = imported(given if ":" in given else f"mklopt.estimators:{given}")
    estimator = _made(estimator, entry.get("settings", {}))
    if not (isinstance(estimator, BaseEstimator) and hasattr(estimator, "predict")):
        raise ValueError(f"estimator must be a scikit-learn classifier or regressor, not {given!r}")
    parameters = estimator.get_params()
    fixed = _passed_on(entry, own, parameters)
    check_names(fixed, parameters, f"{_name(given)} has no parameter")
    grid = _grid(entry, parameters)
    return _name(given), {"": [(values, Estimating(clone(estimator).set_params(**fixed | values))) for values in grid]}


def _passed_on(entry: Mapping[str, Any], own: Mapping[str, Any], parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a study that an estimator gets: its problem's `own`, and the top level's where it leaves them open."""
    shared = {"kernels": _kernels(entry["kernels"]), "normalize": entry["normalize"], "max_time": entry["max_time"]}
    left_open = [key for key in shared if key in parameters and parameters[key] in (None, "auto")]
    passed = {key: shared[key] for key in shared if key in own or (key in left_open and shared[key])}
    passed |= {key: own[key] for key in ("tol", "formulation") if key in own}  # the study's tol may mean something else
    if "max_time" not in parameters:
        passed.pop("max_time", None)  # it still sets the timeout
    return {key: None if value == "none" else value for key, value in passed.items()}


def _solver(given: Any) -> tuple[str, Any]:
    """A name, "module:Class", an object, or a table of `class` (or `name`), `settings` and `label`."""
    table = given if isinstance(given, Mapping) else {"class": given}
    check_names(table, ["class", "name", "settings", "label"], "a solver has no key")
    check_values(table, MethodKeys)
    solver, settings = table.get("class", table.get("name")), table.get("settings", {})
    label = table.get("label", _name(solver))
    if isinstance(solver, str) and ":" in solver:
        solver = imported(solver)
    if isinstance(solver, str) and settings:
        raise ValueError(f'settings need a class, as in class = "mklopt.solvers:SMO", and {solver!r} is only a name')
    return label, _made(solver, settings)


def _made(given: Any, settings: Mapping[str, Any]) -> Any:
    try:
        return given(**settings) if isinstance(given, type) or inspect.isfunction(given) else given
    except TypeError as error:
        raise ValueError(f"{given.__name__} can't be made with the settings {dict(settings)}: {error}") from None


def _name(given: Any) -> str:
    return given.__name__ if isinstance(given, type) else registry.name_of(given).rpartition(":")[2]


def _kernels(given: Any) -> Any:
    """Each is text such as "Gaussian(gamma=0.1)", a table such as {type = "gaussian", gamma = 0.1}, or a kernel."""
    kernels: list[Any] = []
    for each in [given] if isinstance(given, str) else given or ():
        if isinstance(each, Mapping):
            kernels.append(kernel_named(str(each.get("type", "")), **{k: v for k, v in each.items() if k != "type"}))
        else:
            kernels += parse_kernels(each) if isinstance(each, str) else [each]
    return kernels or None


def _check(learner: Learner, data: Data) -> None:
    """Try a few rows, which is quick. Only if they fail does it take all of them to tell."""
    if not data.is_matrix and len(data) > 2 * TRIAL_ROWS:
        one_of_each_class: Any = [] if data.y is None else np.unique(data.y, return_index=True)[1][:TRIAL_ROWS]
        rows = np.union1d(np.linspace(0, len(data) - 1, TRIAL_ROWS), one_of_each_class).astype(int)
        with suppress(Exception):
            return learner.check(data.split(rows, rows[:0])[0])
    try:
        learner.check(data)
    except ValueError:
        raise
    except Exception:  # a fault in users' code is no mistake in the file: its runs become rows with the reason
        pass
    return None
