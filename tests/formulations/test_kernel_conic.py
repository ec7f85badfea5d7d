"""The cone programs of kernel problems: every form and side has the optimum, and its answer can be certified."""

import numpy as np
import pytest

import mklopt
from mklopt.formulations import SKM, SVM, LanckrietQCQP, LpMKL, TraceCriterion
from mklopt.formulations.kernel import KernelProblem, NormBall, make_loss
from mklopt.kernels import Gaussian, KernelBank, Linear, Polynomial

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate", "ignore:.*ended as 'infeasible'")

rng = np.random.default_rng(0)
X = rng.normal(size=(24, 4)) * [1, 1, 1, 0]
target = X[:, 0] * X[:, 1] + X[:, 2] + 0.3 * rng.normal(size=24)
y, three = np.sign(target), np.digitize(target, [-0.5, 0.5])
K = KernelBank(X, [Gaussian(0.5), Polynomial(2), Linear(), Linear(columns=[3]), Gaussian(0.01)])

PROBLEMS = {
    "svm": SVM(K[0], y, C=10),
    "skm": SKM(K, y, C=3, block_weights=[1, 2, 1, 1, 3], sample_weight=np.arange(24) % 3),
    "transduction": LanckrietQCQP(K, y[:18], loss="squared_hinge", trace=7),
    "three classes": LanckrietQCQP(K, three),
    "hard margin": TraceCriterion(K, y, C=np.inf),
    "regression": LanckrietQCQP(K, 5 + 3 * target, C=2, loss="epsilon_insensitive", epsilon=1),
    "one class": LanckrietQCQP(K, loss="one_class", nu=0.3),
    "p=1.001": LpMKL(K, y, p=1.001),
    "p=4/3": LpMKL(K, three, p=4 / 3),
    "p=2": LpMKL(K, y, p=2, loss="squared_hinge"),
    "p=inf": LpMKL(K, y, p=np.inf),
    "costs": KernelProblem(K, make_loss(y), NormBall(3, np.array([1, 5, np.inf, 1, 2]), 4)),
}
CASES = [(name, form) for name, problem in PROBLEMS.items() for form in problem.conic_forms]


@pytest.mark.parametrize("side", ["primal", "dual"])
@pytest.mark.parametrize(("name", "form"), CASES)
def test_each_model_has_the_value_that_its_answer_proves(name, form, side):
    problem = PROBLEMS[name]
    model = problem.conic_model(form, side)
    value = model.problem.solve("CLARABEL")
    bounds = [problem.certify(**parts) for parts in model.read()]
    assert min(each.primal for each in bounds) == pytest.approx(value, rel=1e-6)
    assert max(each.dual for each in bounds) == pytest.approx(value, rel=1e-6)


@pytest.mark.parametrize("solver", ["clarabel", "scs", "cvxopt"])
@pytest.mark.parametrize(("name", "form"), CASES)
def test_each_solver_certifies(name, form, solver):
    result = mklopt.solve(PROBLEMS[name], f"{solver}/{form}", tol=1e-4 if solver == "scs" else 1e-6)
    assert result.status == "optimal"
    assert result.trace.reported_dual.iloc[-1] == pytest.approx(result.dual, rel=1e-3)


def test_an_interior_point_is_rounded_to_its_support():
    result = mklopt.solve(SKM(K, y, C=100), "clarabel")
    margins = y * result.decision_function()
    assert ((result.point.alpha == 0) == (margins > 1 + 1e-5)).all()
    q = result.problem.quadratic_forms(result.point.alpha)
    assert ((result.point.weights == 0) == (q < 0.999 * q.max())).all()


@pytest.mark.parametrize("form", ["socp", "qcqp", "sdp"])
@pytest.mark.parametrize("solver", ["clarabel", "scs", "cvxopt"])
def test_an_inseparable_hard_margin_gives_its_ray(solver, form):
    twice = KernelBank(np.vstack([X, X[:1]]), [Gaussian(0.5), Linear()])
    result = mklopt.solve(LanckrietQCQP(twice, np.append(y, -y[0]), C=np.inf), f"{solver}/{form}")
    assert result.status == "infeasible"
    assert result.ray[[0, -1]] == pytest.approx([0.5, 0.5], abs=1e-4)


def test_a_model_too_large_is_refused_but_low_rank_is_not():
    rows = np.random.default_rng(0).normal(size=(30_000, 10))
    labels = np.sign(rows[:, 0])
    with pytest.raises(ValueError, match="too large for scs"):
        mklopt.solve(SKM(KernelBank(rows, [Gaussian(1), Gaussian(2)]), labels), "scs")
    assert SKM(KernelBank(rows[:3000], [Linear()] * 20), labels[:3000]).conic_memory("socp") < 1e9
