"""Each family takes no more steps than it should on each problem, and converges at the rate that its theory gives."""

from dataclasses import fields, replace
from functools import cache

import numpy as np
import pytest

import mklopt
from mklopt.solvers import DampingRule, KernelNewton, ProximalRule, VariableWorkingSet, registry
from mklopt.solvers.methods import FISTA, Mehrotra, ProximalNewton, SpectralGradient
from tests.solvers.cells import cells, problem

pytestmark = pytest.mark.filterwarnings("ignore::mklopt.driver.NotOptimalWarning")

BASELINES = ("smo", "wrapper", "reduced-gradient", "silp")  # which are run to 1e-4, and the others to 1e-8
KERNEL_SOLVERS = ("interior-point", "active-set", "first-order", "newton", *BASELINES)


def kernel_limits(*limits):
    return dict(zip(KERNEL_SOLVERS, limits, strict=False))


# A little above what each takes. The interior points' limits are below what they take with no corrector.
MOST_STEPS = {
    "svm": kernel_limits(16, 4, 2, 1, 4, 4, 2, 2),
    "skm": kernel_limits(15, 7, 16, 9, 32, 32, 10, 13),
    "lanckriet-qcqp": kernel_limits(11, 6, 13, 6, 65, 65, 10, 10),
    "trace-criterion": kernel_limits(15, 6, 85, 8, 1200, 1200, 40, 11),
    "lp-mkl": kernel_limits(15, 7, 14, 6, 21, 19),
    "lanckriet-sdp": {"interior-point": 15, "active-set": 24, "first-order": 30, "newton": 21, "proximal-newton": 14},
    "linear-mkl": {"newton": 11, "block-coordinate": 9, "first-order": 13},
    "localized-mkl": {"quasi-newton": 17, "first-order": 26},
    "sparse-inverse-covariance": {"interior-point": 11, "active-set": 8, "first-order": 12, "newton": 8}
    | {"block-coordinate": 5, "admm": 18},
    "sparse-pca": {"admm": 22, "first-order": 28, "interior-point": 13},
    "lasso": {"block-coordinate": 3, "first-order": 180},
}
OWN = cells(outside=False)


def method_of(name, solver):
    method = registry.resolve(solver, problem(name))
    return method.solver if isinstance(method, VariableWorkingSet) else method


def of_family(*algorithms):
    """The cells that run one of these algorithms, but for the lone SVM, which has no weights to learn."""
    return [(name, solver) for name, solver in OWN if isinstance(method_of(name, solver), algorithms) and name != "svm"]


@cache
def solved(name, solver):
    return mklopt.solve(problem(name), solver, tol=1e-4 if solver in BASELINES else 1e-8, watch=True)


def digits(name, solver):
    """The correct digits after each step."""
    return -np.log10(np.maximum(solved(name, solver).trace["relative_gap"].to_numpy(), 1e-16))


def without(name, solver, **changes):
    """The solves with the defaults, and with some of them changed."""
    method = method_of(name, solver)
    return (mklopt.solve(problem(name), each, tol=1e-8) for each in (method, replace(method, **changes)))


@pytest.mark.parametrize(("name", "solver"), OWN)
def test_steps_are_bounded(name, solver):
    result = solved(name, solver)
    assert result.status in ("optimal", "stationary")
    assert result.iterations <= MOST_STEPS[name][solver]


@pytest.mark.parametrize(("name", "solver"), of_family(ProximalNewton))
def test_newton_converges_superlinearly(name, solver):
    """At a linear rate each step gains as many digits as the last. Here the gains grow."""
    gains = np.diff(digits(name, solver))
    assert gains[-2:].max() > max(2.0, 2 * gains[:2].mean())


@pytest.mark.parametrize(("name", "solver"), [cell for cell in OWN if cell[1] == "active-set"])
def test_active_sets_speed_up_once_the_set_is_found(name, solver):
    """Except that mixtures approach the curved boundary of the semidefinite cone at a linear rate."""
    gains = np.diff(digits(name, solver))
    assert gains[len(gains) // 2 :].mean() > 0.25 if name == "lanckriet-sdp" else gains[-1] > 3


@pytest.mark.parametrize(("name", "solver"), of_family(Mehrotra))
def test_interior_points_gain_a_digit_a_step_and_need_their_corrector(name, solver):
    assert np.diff(digits(name, solver))[-4:].mean() > 1
    full, plain = without(name, solver, second_order=False)
    assert plain.status == "optimal" and plain.iterations > full.iterations + 1


@pytest.mark.parametrize(("name", "solver"), of_family(SpectralGradient))
def test_spectral_lengths_beat_a_fixed_one(name, solver):
    spectral, fixed = without(name, solver, shortest=1.0, longest=1.0, memory=1)
    assert fixed.iterations > 1.5 * spectral.iterations


@pytest.mark.parametrize(("name", "solver"), of_family(FISTA))
def test_momentum_accelerates(name, solver):
    work = [
        result.trace["products"].iloc[-1] if "products" in result.trace else result.iterations
        for result in without(name, solver, momentum=False)
    ]
    assert work[1] > 2 * work[0]


@pytest.mark.parametrize(("name", "solver"), [cell for cell in OWN if cell[1] in ("admm", "first-order")])
def test_first_order_methods_converge_linearly(name, solver):
    """From four digits to eight takes a few times the steps of the first four, where O(1/k²) would take a hundred times."""
    if problem(name).convex:
        trace = solved(name, solver).trace
        halfway = trace["iteration"][trace["relative_gap"] <= 1e-4].iloc[0]
        assert trace["iteration"].iloc[-1] <= 10 * halfway
    else:
        assert solved(name, solver).iterations <= 4 * mklopt.solve(problem(name), solver, tol=1e-4).iterations


def test_newton_runs_as_published():
    published = KernelNewton(working_set=False, damping=DampingRule(), smoothing=ProximalRule())
    result = mklopt.solve(problem("trace-criterion"), published, tol=1e-8)
    assert result.status == "optimal" and result.iterations <= 10
    assert result.primal == pytest.approx(solved("trace-criterion", "newton").primal, rel=2e-8)


def test_no_two_names_run_one_algorithm_on_a_problem():
    """Of the four families, each has a title of its own, and only `newton` is the Newton method."""
    for name in {name for name, _ in OWN}:
        methods = {solver: method_of(name, solver) for own, solver in OWN if own == name}
        assert len({method.title for method in methods.values()}) == len(methods)
        assert {solver for solver in methods if isinstance(methods[solver], ProximalNewton)} <= {
            "newton",
            "proximal-newton",
        }
        assert all(isinstance(methods[each], SpectralGradient | FISTA) for each in methods.keys() & {"first-order"})


@pytest.mark.parametrize("method", [m for m in registry.methods() if not registry.is_outside(m)], ids=registry.title_of)
def test_every_setting_is_documented(method):
    method = method.solver if isinstance(method, VariableWorkingSet) else method
    documentation = "".join(each.__doc__ or "" for each in type(method).__mro__)
    assert [field.name for field in fields(method) if f"        {field.name}: " not in documentation] == []
