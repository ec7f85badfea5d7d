"""The promise of interchangeable backends: every formulation by every solver that fits it."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

import mklopt
from mklopt.cli import main
from mklopt.datasets import make_network
from mklopt.formulations import LanckrietSDP, SparseInverseCovariance
from mklopt.solvers import registry
from tests.kernel_cases import REFERENCE, five_kernels, generated
from tests.reference import data_file, optima, sample
from tests.solvers import cells

SUBLINEAR = ("first-order", "scs", "smo", "wrapper", "reduced-gradient", "silp", "admm")  # at worst
ROUGH = ("clarabel", "cvxopt")  # their answers may certify less than they are asked for

KERNEL_PROBLEMS = REFERENCE | {
    "LanckrietSDP(K, y, C=1, trace=60)": lambda K, y: LanckrietSDP(K, y, C=1, trace=60),
    "LanckrietSDP(K, y[:45], C=1, trace=60)": lambda K, y: LanckrietSDP(K, y[: len(y) * 3 // 4], C=1, trace=60),
}
NETWORK_PROBLEMS = {
    f"SparseInverseCovariance(S, penalty={penalty}, penalize_diagonal={diagonal})": (penalty, diagonal)
    for penalty in (0.05, 0.3)
    for diagonal in (False, True)
}


def tolerance(solver):
    return 1e-4 if solver in SUBLINEAR else 1e-6 if solver in ROUGH else 1e-8


def solvers_for(written, source):
    """What the registry offers. On a signed SDP of 60 rows the outside interior-point solvers take a minute."""
    fitting = registry.fitting(posed("generated", written))
    too_slow = ROUGH if "SDP" in written and source != "generated" else ()
    return [name for name, method in fitting.items() if cells.is_installed(method) and name not in too_slow]


def posed(source, written):
    if written in NETWORK_PROBLEMS:
        samples = make_network(40, 8)[0] if source == "generated" else np.log(pd.read_csv(data_file(source)))
        return SparseInverseCovariance(pd.DataFrame(samples).corr(), *NETWORK_PROBLEMS[written])
    if source == "generated":
        return KERNEL_PROBLEMS[written](*generated(24))
    X, y = sample(source, 60)
    return KERNEL_PROBLEMS[written](five_kernels(X), y)


CELLS = [
    pytest.param(source, written, solver, id=f"{source}-{written}-{solver}")
    for problems, sources in (
        (KERNEL_PROBLEMS, ("generated", "sonar.csv", "ionosphere.csv", "heart_statlog.csv")),
        (NETWORK_PROBLEMS, ("generated", "sachs.csv.gz")),
    )
    for source in sources
    for written in problems
    for solver in solvers_for(written, source)
]


@cache
def problem_and_optimum(source, written):
    problem = posed(source, written)
    if source == "generated":
        return problem, problem.to_cvxpy().solve(solver="CLARABEL")
    inputs = "correlations of the logs" if written in NETWORK_PROBLEMS else "60 rows, five_kernels"
    return problem, optima(f"{source}, {inputs}")[written]


def check_proves(problem, optimum, solver):
    result = mklopt.solve(problem, solver, tol=(tol := tolerance(solver)))
    slack = 1e-6 * abs(optimum)  # the reference has seven digits
    assert min(result.dual, result.primal) - slack <= optimum <= max(result.dual, result.primal) + slack
    assert (result.status == "optimal") == (result.relative_gap <= tol)
    assert -1e-12 <= result.relative_gap <= (1e-3 if solver in ROUGH else tol)


@pytest.mark.filterwarnings("ignore::mklopt.driver.NotOptimalWarning", "ignore:Solution may be inaccurate")
@pytest.mark.parametrize(("source", "written", "solver"), CELLS)
def test_the_reference_problems_prove_their_optima(source, written, solver):
    check_proves(*problem_and_optimum(source, written), solver)


@cache
def conic_optimum(name):
    """By an outside solver, with no certificate of ours."""
    return cells.problem(name).to_cvxpy().solve(solver="CLARABEL")


def check_stationary(problem, solver):
    """With no convexity there is no optimum to compare. LIBSVM confirms the value, and that no nearby gate is better."""

    def objective(V):
        K = problem.inner(V).kernels.matrices()[0]
        svm = SVC(kernel="precomputed", tol=1e-10).fit(K, cells.Y)
        a, support = svm.dual_coef_[0], svm.support_
        return np.abs(a).sum() - a @ K[np.ix_(support, support)] @ a / 2 + problem.penalty * np.vdot(V, V) / 2

    result = mklopt.solve(problem, solver, tol=1e-7)
    V = result.point.gate
    assert result.status == "stationary" and result.primal == pytest.approx(objective(V), rel=1e-6)
    nearby = V + 0.02 * np.random.default_rng(0).normal(size=(8, *V.shape))
    assert min(map(objective, nearby)) > result.primal


@pytest.mark.filterwarnings("ignore::mklopt.driver.NotOptimalWarning", "ignore:Solution may be inaccurate")
@pytest.mark.parametrize(("name", "solver"), [*cells.cells(outside=False), *cells.cells(outside=True)])
def test_every_cell_of_the_registry(name, solver):
    problem = cells.problem(name)
    if problem.convex:
        check_proves(problem, conic_optimum(name), solver)
    else:
        check_stationary(problem, solver)


def test_the_manuals_table_is_the_codes(capsys):
    main(["list", "--table"])
    assert capsys.readouterr().out in (Path(__file__).parents[2] / "docs/choosing-a-solver.md").read_text("utf-8")
