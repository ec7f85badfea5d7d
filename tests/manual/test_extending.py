"""The examples of the manual run, and `mklopt.testing` catches what it should."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from matplotlib import pyplot

from mklopt import testing
from mklopt.formulations import SparseInverseCovariance, SparsePCA
from mklopt.formulations.kernel import NormBall
from tests.quadratic import Quadratic, Shrink


@pytest.mark.parametrize("page", ["comparing", "extending", "studies"])
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    text = (Path(__file__).parents[2] / f"docs/{page}.md").read_text("utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    assert "assert" in code
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "example", module := ModuleType("example"))
    exec(code, vars(module))
    pyplot.close("all")


@pytest.mark.parametrize("p", [1, 1.5, np.inf])
def test_norm_balls_pass(p):
    testing.check_weight_set(NormBall(p, [1.0, 2.0, 0.5]), 3, trials=3)


@pytest.mark.parametrize(
    ("method", "fault", "message"),
    [
        ("support", lambda ball, q: 0.99 * np.linalg.norm(q), "but a repaired η"),
        ("repair", lambda ball, weights: weights, "gave the weights"),
        ("project", lambda ball, weights: ball.repair(np.abs(weights)), "not the nearest"),
        ("best_for", lambda ball, norms: ball.repair(norms), "not the minimiser"),
        ("best_for", lambda ball, norms: 9 + norms, "outside the set"),
    ],
)
def test_a_wrong_weight_set_is_caught(method, fault, message):
    with pytest.raises(AssertionError, match=message):
        testing.check_weight_set(type("Wrong", (NormBall,), {method: fault})(2, np.ones(3)), 3)


def test_a_false_bound_is_caught():
    class Boastful(Quadratic):
        def certify(self, **parts):
            true = super().certify(**parts)
            return self.bounds(true.primal, true.dual + 1e-4, true.point)

    best = testing.check_solver(Shrink(), Quadratic([2.0]), tol=1e-9).point
    testing.check_weak_duality(Quadratic([2.0]), best)
    with pytest.raises(AssertionError, match="weak duality fails"):
        testing.check_weak_duality(Boastful([2.0]), best)


@pytest.mark.parametrize("formulation", [SparseInverseCovariance, SparsePCA])
def test_matrix_problems_pass(formulation):
    testing.check_weak_duality(formulation.from_samples(np.random.default_rng(0).normal(size=(20, 6))), trials=10)


def test_a_solver_that_gets_nowhere_or_changes_the_problem_is_caught():
    @dataclass(frozen=True)
    class Meddles(Shrink):
        def iterate(self, problem, start, run):
            problem.b *= 2
            return super().iterate(problem, start, run)

    with pytest.raises(AssertionError, match="stalled"):
        testing.check_solver(Shrink(1.0), Quadratic([2.0]))
    with pytest.raises(AssertionError, match="second run"):
        testing.check_solver(Meddles(), Quadratic([2.0]))


def test_wrong_derivatives_are_caught():
    def function(x):
        return np.exp(x).sum()

    testing.check_derivatives(function, np.exp, [1, -2], lambda x: np.diag(np.exp(x)))
    with pytest.raises(AssertionError, match="gradient is wrong"):
        testing.check_derivatives(function, lambda x: 1.001 * np.exp(x), [1, -2])
    with pytest.raises(AssertionError, match="Hessian is wrong"):
        testing.check_derivatives(function, np.exp, [1, -2], lambda x: 1.05 * np.diag(np.exp(x)))
