"""MOSEK, through CVXPY's real interface to it and a stand-in for the package."""

import sys
from importlib.machinery import ModuleSpec

import numpy as np
import pytest
from cvxpy.reductions.solvers import defines

import mklopt
from mklopt.datasets import make_kernel_classification
from mklopt.files import Data
from mklopt.formulations import SKM, LinearMKL, by_name
from mklopt.kernels import Gaussian, KernelBank, Linear
from mklopt.recipe import Recipe
from tests import mosek_stand_in

X, y, _ = make_kernel_classification(16, 3, seed=0)
KERNELS = [Gaussian(0.5), Linear()]
PROBLEMS = [
    Recipe(each, kernels=KERNELS[: 1 + (name != "svm")]).pose(Data("", X, y))[0] for name, each in by_name().items()
]
PROBLEMS = [each.replace(penalty=0.1) if "penalty" in each.arguments else each for each in PROBLEMS]
CELLS = [(problem, form) for problem in PROBLEMS for form in problem.conic_forms]


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    monkeypatch.setattr(mosek_stand_in, "__spec__", ModuleSpec("mosek", None))
    monkeypatch.setitem(sys.modules, "mosek", mosek_stand_in)
    defines.INSTALLED_SOLVERS.append("MOSEK")
    yield
    defines.INSTALLED_SOLVERS.remove("MOSEK")


@pytest.mark.parametrize(("problem", "form"), CELLS, ids=lambda value: str(value).partition("(")[0])
def test_every_conic_form_reaches_the_optimum_and_reports_it(problem, form):
    optimum, result = mklopt.solve(problem, tol=1e-8).primal, mklopt.solve(problem, f"mosek/{form}", tol=1e-5)
    assert (result.solver, result.status) == ("mosek", "optimal")
    last = result.records[-1]
    assert [result.primal, last["reported_primal"], last["reported_dual"]] == pytest.approx([optimum] * 3, rel=1e-4)


def test_it_is_replayed_in_a_comparison():
    result = mklopt.compare(PROBLEMS[1], ["mosek"], tol=1e-5).results["mosek"]
    assert result.status == "optimal" and result.trace["iteration"].is_monotonic_increasing


@pytest.mark.filterwarnings("ignore::mklopt.NotOptimalWarning")
@pytest.mark.parametrize(
    "pose", [lambda X, y: SKM(KernelBank(X, KERNELS), y, np.inf), lambda X, y: LinearMKL(X, y, np.inf)]
)
def test_its_ray_is_kept(pose):
    result = mklopt.solve(pose(np.vstack([X, X[:1]]), np.append(y > 0, y[0] <= 0)), "mosek")
    assert result.status == "infeasible" and result.ray is not None
