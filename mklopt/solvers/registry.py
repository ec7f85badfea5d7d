"""From a solver's name to the method that fits a problem."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from itertools import chain
from types import ModuleType
from typing import TYPE_CHECKING, TypeGuard

from mklopt.formulations.problem import Problem
from mklopt.solvers.contract import Method, Solver

if TYPE_CHECKING:
    from mklopt.solvers.outside import ConicSolver

PROBLEM_FOLDERS = ("kernel", "signed", "linear", "localized", "covariance", "sparse_pca", "lasso")


def methods() -> Iterator[Method]:
    """Every built-in solver, ours first. A folder is imported only when it is reached, which keeps the start quick."""
    for folder in (*PROBLEM_FOLDERS, "outside"):
        yield from _catalogue(folder).METHODS


@cache
def _catalogue(folder: str) -> ModuleType:
    return import_module(f"mklopt.solvers.{folder}.catalogue")


def names() -> list[str]:
    return list(dict.fromkeys(method.name for method in methods()))


def name_of(solver: Solver | str) -> str:
    return solver if isinstance(solver, str) else getattr(solver, "name", type(solver).__name__)


def title_of(solver: Solver) -> str:
    return getattr(solver, "title", type(solver).__name__)


def is_solver(given: object) -> bool:
    """Whether it is a name, or an object that can iterate. A solver's class is neither."""
    return isinstance(given, str | Solver) and not isinstance(given, type)


def is_outside(solver: Solver) -> TypeGuard["ConicSolver"]:
    """Whether it is another project's solver, which is handed a conic form of the problem."""
    return isinstance(solver, Method) and solver.is_outside


def fitting(problem: Problem) -> dict[str, Method]:
    """The method that each name stands for on this problem."""
    found: dict[str, Method] = {}
    for method in methods():
        if method.lacks(problem) is None:
            found.setdefault(method.name, method)
    return found


def resolve(solver: Solver | str, problem: Problem) -> Solver:
    """The solver to run. One that doesn't fit is an error: nothing falls back to another."""
    if isinstance(solver, str) and solver.lower() == "auto":
        return _auto(problem)
    if not is_solver(solver):
        raise ValueError(
            f"a solver is a name or an object with an iterate method, such as KernelNewton(), not {solver!r}"
        )
    options = named(solver) if isinstance(solver, str) else [solver]
    missing = []
    for option in options:
        if not isinstance(option, Method) or (lack := option.lacks(problem)) is None:
            return option
        missing.append(lack)
    raise ValueError(
        f"{name_of(solver)} does not fit this {type(problem).__name__}: it needs "
        f"{', or '.join(dict.fromkeys(missing))}. These fit: {', '.join(fitting(problem)) or 'none'}."
    )


def named(name: str) -> Iterator[Method]:
    """Every method that goes by this name, which may end in a conic form, as in "scs/qcqp". An unknown one is an error."""
    family, _, form = name.lower().partition("/")
    found = (method for method in methods() if method.name == family)
    if (first := next(found, None)) is None:
        guess = "".join(f" Did you mean {match!r}?" for match in get_close_matches(family, names(), 1))
        raise ValueError(f"there is no solver {name!r}.{guess} The solvers are auto, {', '.join(names())}.")
    if not form:
        return chain([first], found)
    if not is_outside(first):
        raise ValueError(f"only the conic solvers take a form, and {family} is not one")
    return iter([replace(first, form=form)])


def refuse_if_too_large(solver: Solver, problem: Problem, pieces: Sequence[Problem]) -> None:
    def refusal(method: Method) -> str | None:
        return next(filter(None, map(method.refusal, pieces)), None)

    if isinstance(solver, Method) and (reason := refusal(solver)):
        sized = (method for method in fitting(problem).values() if not is_outside(method) or method.knows_its_memory)
        others = [method.name for method in sized if refusal(method) is None]
        advice = f"Use {', '.join(others)}." if others else "No other solver is known to take it."
        raise ValueError(f"this {type(problem).__name__} is too large for {solver.name}: {reason}. {advice}")


def _auto(problem: Problem) -> Solver:
    for folder in PROBLEM_FOLDERS:
        if (choice := _catalogue(folder).auto(problem)) is not None:
            return choice
    for method in fitting(problem).values():
        return method
    raise ValueError(f"no built-in solver fits {type(problem).__name__}; pass your own as solver=")
