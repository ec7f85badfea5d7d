"""The promise of interchangeable backends: every formulation by every solver that fits it."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mklopt
from mklopt.cli import main
from mklopt.datasets import make_network
from mklopt.formulations import LanckrietSDP, SparseInverseCovariance
from tests.kernel_cases import REFERENCE, five_kernels, generated
from tests.reference import data_file, optima, sample

FAMILIES = {"interior-point": 1e-8, "active-set": 1e-8, "first-order": 1e-4, "newton": 1e-8, "scs": 1e-4}
OUTSIDE = dict.fromkeys(["clarabel", *(["cvxopt"] if find_spec("cvxopt") else [])], 1e-6)
ALTERNATING = {"smo": 1e-4, "wrapper": 1e-4}
BASELINES = {"reduced-gradient": 1e-4, "silp": 1e-4}

KERNEL_PROBLEMS = REFERENCE | {
    "LanckrietSDP(K, y, C=1, trace=60)": lambda K, y: LanckrietSDP(K, y, C=1, trace=60),
    "LanckrietSDP(K, y[:45], C=1, trace=60)": lambda K, y: LanckrietSDP(K, y[: len(y) * 3 // 4], C=1, trace=60),
}
NETWORK_PROBLEMS = {
    f"SparseInverseCovariance(S, penalty={penalty}, penalize_diagonal={diagonal})": (penalty, diagonal)
    for penalty in (0.05, 0.3)
    for diagonal in (False, True)
}


def solvers_for(written, source):
    if written in NETWORK_PROBLEMS:
        return FAMILIES | OUTSIDE | {"block-coordinate": 1e-8, "admm": 1e-4}
    if "SDP" in written:  # on 60 rows the outside interior-point solvers take a minute
        return FAMILIES | (OUTSIDE if source == "generated" else {})
    return FAMILIES | OUTSIDE | ALTERNATING | ({} if "LpMKL" in written else BASELINES)


CELLS = [
    pytest.param(source, written, solver, tol, id=f"{source}-{written}-{solver}")
    for problems, sources in (
        (KERNEL_PROBLEMS, ("generated", "sonar.csv", "ionosphere.csv", "heart_statlog.csv")),
        (NETWORK_PROBLEMS, ("generated", "sachs.csv.gz")),
    )
    for source in sources
    for written in problems
    for solver, tol in solvers_for(written, source).items()
]


@cache
def problem_and_optimum(source, written):
    if source == "generated":
        if written in NETWORK_PROBLEMS:
            problem = SparseInverseCovariance(np.corrcoef(make_network(40, 8)[0].T), *NETWORK_PROBLEMS[written])
        else:
            problem = KERNEL_PROBLEMS[written](*generated(24))
        return problem, problem.to_cvxpy().solve(solver="CLARABEL")
    if written in NETWORK_PROBLEMS:
        problem = SparseInverseCovariance(np.log(pd.read_csv(data_file(source))).corr(), *NETWORK_PROBLEMS[written])
        return problem, optima(f"{source}, correlations of the logs")[written]
    X, y = sample(source, 60)
    return KERNEL_PROBLEMS[written](five_kernels(X), y), optima(f"{source}, 60 rows, five_kernels")[written]


@pytest.mark.filterwarnings("ignore::mklopt.driver.NotOptimalWarning", "ignore:Solution may be inaccurate")
@pytest.mark.parametrize(("source", "written", "solver", "tol"), CELLS)
def test_every_cell_proves_the_optimum(source, written, solver, tol):
    problem, optimum = problem_and_optimum(source, written)
    result = mklopt.solve(problem, solver, tol=tol)
    slack = 1e-6 * abs(optimum)  # the reference has seven digits
    assert result.dual - slack <= optimum <= result.primal + slack
    assert (result.status == "optimal") == (result.relative_gap <= tol)
    assert result.relative_gap <= (1e-3 if solver in OUTSIDE else tol)


def test_the_manuals_table_is_the_codes(capsys):
    main(["list", "--table"])
    assert capsys.readouterr().out in (Path(__file__).parents[2] / "docs/choosing-a-solver.md").read_text("utf-8")
