"""Checks for your own formulations, weight sets, derivatives and solvers. A failure is an AssertionError."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mklopt.base.arrays import EPS, Array
from mklopt.driver import Driver
from mklopt.formulations.kernel.weight_sets import Projects, StepsInClosedForm, WeightSet
from mklopt.formulations.problem import Bounds, Point, Problem
from mklopt.result import Result
from mklopt.solvers import registry
from mklopt.solvers.contract import Solver

ROUNDING = 1e-8


def check_weak_duality(problem: Problem, near: Point | None = None, *, trials: int = 40, seed: int = 0) -> None:
    """No dual bound may cross any primal one, whatever points they come from, feasible or not.

    Points are drawn around the start and around `near`. A false bound shows best near the optimum, so that is by
    default the answer of a built-in solver, if one fits.
    """
    if near is None and registry.fitting(problem):
        near = Driver(problem, "auto", max_iterations=200).finish(progress=False).point
    rng, centres = np.random.default_rng(seed), [problem.start(), *([] if near is None else [near])]
    points = [centre.parts() for centre in centres]
    points += [_perturbed(centre, size, rng) for size in np.geomspace(1e-6, 10, trials) for centre in centres]
    _require_bracket(problem, [problem.certify(**parts) for parts in points], "at random points")


def check_solver(solver: Solver | str, problem: Problem, *, tol: float = 1e-4, max_iterations: int = 10_000) -> Result:
    """The solver must reach `tol` from a cold start, and give the same answer when it is run again."""
    first, second = (Driver(problem, solver, tol=tol, max_iterations=max_iterations).finish(False) for _ in range(2))
    _require(first.status in ("optimal", "stationary"), f"{first.solver} ended as {first.status!r}: {first.message}")
    same = abs(first.primal - second.primal) <= max(tol, ROUNDING) * problem.gap_unit(first.primal)
    _require(same, f"a second run gave {second.primal!r}, not {first.primal!r}: does the solver change the problem?")
    return first


def check_weight_set(weight_set: WeightSet, size: int, *, trials: int = 10, seed: int = 0) -> None:
    """On `size` kernels, `repair` must land in a set whose support function is at most `support`.

    `best_for` and `project`, if there are any, must be no worse than any repaired point that a search finds.
    """
    rng = np.random.default_rng(seed)
    for _ in range(trials):
        q, anywhere = rng.exponential(size=size) ** rng.uniform(0, 3), rng.normal(size=size) * 10 ** rng.uniform(-2, 2)
        for given in (anywhere, np.zeros(size)):
            eta = weight_set.repair(given)
            _require(bool(np.all(eta >= 0) and np.all(eta < np.inf)), f"repair({given}) gave the weights {eta}")
        _check_support(weight_set, q, anywhere, rng)


def check_derivatives(
    function: Callable[[Array], float],
    gradient: Callable[[Array], Array],
    x: Any,
    hessian: Callable[[Array], Array] | None = None,
    *,
    seed: int = 0,
) -> None:
    """The Taylor remainder along a random direction d must fall as t² with the gradient, and as t³ with the Hessian.

    The function is called at x + t d for t up to 0.03, where d is about as large as x, entry by entry.
    """
    x = np.asarray(x, float)
    d = np.random.default_rng(seed).uniform(-1, 1, x.shape) * np.where(x == 0, np.abs(x).max() or 1.0, x)
    steps, value = np.geomspace(3e-2, 3e-6, 9), function(x)
    values = np.array([function(x + t * d) for t in steps])
    remainders = values - value - steps * np.sum(gradient(x) * d)
    noise = 1e3 * EPS * np.abs(values).max()
    _require_order("gradient", 2, steps, remainders, noise)
    if hessian is not None:
        _require_order("Hessian", 3, steps, remainders - steps**2 / 2 * (d.ravel() @ hessian(x) @ d.ravel()), noise)


def _check_support(weight_set: WeightSet, q: Array, target: Array, rng: np.random.Generator) -> None:
    def least(cost: Callable[[Array], float]) -> float:
        """The least cost that a random search finds among repaired points."""
        best = weight_set.repair(np.ones(len(q)))
        for spread in np.geomspace(3, 1e-2, 150):
            best = min(best, weight_set.repair(best * np.exp(spread * rng.normal(size=len(q)))), key=cost)
        return cost(best)

    def within(eta: Array, name: str) -> Array:
        slack = min(weight_set.support(each) - eta @ each / (1 + ROUNDING) for each in (q, eta, np.ones(len(q))))
        _require(slack >= 0 and eta.min() >= 0, f"{name} gave {eta}, which is outside the set that support describes")
        return eta

    reached, support = -least(lambda eta: -float(eta @ q)), weight_set.support(q)
    _require(
        reached <= support * (1 + ROUNDING), f"support({q}) is {support:.9g}, but a repaired η has η'q = {reached:.9g}"
    )
    with np.errstate(divide="ignore"):
        if isinstance(weight_set, StepsInClosedForm):
            own = np.sum(q / within(weight_set.best_for(q), "best_for"))
            _require(own <= least(lambda eta: np.sum(q / eta)) * (1 + 1e-6), f"best_for({q}) is not the minimiser")
    if isinstance(weight_set, Projects):
        own = np.sum((within(weight_set.project(target), "project") - target) ** 2)
        nearest = least(lambda eta: np.sum((eta - target) ** 2))
        _require(own <= nearest * (1 + 1e-6) + ROUNDING**2, f"project({target}) is not the nearest point")


def _perturbed(point: Point, size: float, rng: np.random.Generator) -> dict[str, Any]:
    """Noise on each part that is made of floats: on its scale as a whole, and on each entry."""
    parts = point.parts()
    for name, part in parts.items():
        if np.asarray(part).dtype.kind == "f":
            noise = rng.normal(size=np.shape(part)) * (np.abs(part).max(initial=0) or 1.0) * rng.integers(2)
            parts[name] = part + size * (rng.normal() * part + noise)
    return parts


def _require_bracket(problem: Problem, bounds: list[Bounds], where: str) -> None:
    _require(not np.isnan([each.gap for each in bounds]).any(), f"a gap is NaN {where}")
    sign = -1 if problem.maximises else 1
    primal, dual = sign * min(sign * each.primal for each in bounds), sign * max(sign * each.dual for each in bounds)
    crossed = sign * (dual - primal) > ROUNDING * problem.gap_unit(primal)
    _require(not crossed, f"weak duality fails {where}: a primal bound is {primal!r}, and a dual bound {dual!r}")


def _require_order(name: str, order: int, steps: Array, remainders: Array, noise: float) -> None:
    """The slope is read at the smallest steps whose remainders stand clear of rounding."""
    _require(bool(np.isfinite(remainders).all()), f"the function or its {name} is not finite near x")
    if len(clear := np.flatnonzero(np.abs(remainders) > noise)[-3:]) > 1:
        slope = np.polyfit(np.log(steps[clear]), np.log(np.abs(remainders[clear])), 1)[0]
        _require(slope > order - 0.4, f"the {name} is wrong: the remainder falls as t^{slope:.1f}, not t^{order}")


def _require(condition: Any, message: str) -> None:
    if not condition:
        raise AssertionError(message)
