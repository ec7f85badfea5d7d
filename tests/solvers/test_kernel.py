from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC, SVR, OneClassSVM

import mklopt
from mklopt.datasets import make_kernel_classification
from mklopt.formulations import SKM, SVM, LanckrietQCQP, LpMKL, TraceCriterion
from mklopt.kernels import Gaussian, KernelBank, Linear, per_feature
from mklopt.solvers import InterleavedSMO, KernelNewton
from mklopt.solvers.svm import ValueFunction, solve_svm
from tests.kernel_cases import REFERENCE, VARIANTS, five_kernels, generated, recomputed
from tests.reference import sample

FAMILIES = ["interior-point", "active-set", "first-order", "newton"]

X, y, _ = make_kernel_classification(60, 6, noise=0.7, seed=1)
K = five_kernels(X)
LOW_RANK = np.einsum("im,jm->mij", X, X)
BINARY = np.einsum("im,jm->mij", 1.0 * (X > 0), 1.0 * (X > 0))
TWICE = np.r_[0:60, 0:20]

DEGENERATE = {
    "repeated rows": lambda: SKM(K[:, TWICE][:, :, TWICE], y[TWICE], C=10),
    "repeated kernels": lambda: SKM(K[[0, 1, 1, 2, 4, 4]], y),
    "a zero kernel": lambda: LanckrietQCQP([*K, 0 * K[0]], y),
    "a constant kernel": lambda: SKM([*K, np.ones_like(K[0])], y),
    "a constant kernel, centred": lambda: TraceCriterion([*K, np.ones_like(K[0])], y),
    "only constant kernels": lambda: SKM(np.ones((2, 60, 60)), y),
    "0/1 features": lambda: SKM(BINARY, y),
    "1 positive among 200": lambda: SKM(generated(200)[0], np.arange(200) == 3),
    **{f"C = {C:g}": lambda C=C: SKM(K, y, C=C) for C in (1e-6, 1e6)},
    **{f"low rank, C = {C:g}": lambda C=C: SKM(LOW_RANK, y, C=C) for C in (1e-6, 1, 1e6)},
    **{f"all times {scale:g}": lambda scale=scale: SKM(scale * K, y) for scale in (1e-8, 1e8)},
    **{
        f"kernel {m} times {scale:g}": lambda m=m, scale=scale: SKM(K * scale ** (np.arange(5) == m)[:, None, None], y)
        for m in (0, 4)
        for scale in (1e-8, 1e8)
    },
}


def check(problem, solver, tol, allowance=1e-7):
    result = mklopt.solve(problem, solver, tol=tol)
    primal, dual = recomputed(problem, result.point)
    assert result.status == "optimal"
    assert (primal, dual) == pytest.approx((result.primal, result.dual), rel=allowance)
    return result


@pytest.mark.parametrize("solver", [*FAMILIES, "smo", "wrapper"])
@pytest.mark.parametrize("name", VARIANTS)
def test_every_loss_and_weight_set(name, solver):
    check(VARIANTS[name](*generated()), solver, 1e-4 if solver in ("first-order", "smo", "wrapper") else 1e-8)


@pytest.mark.parametrize("solver", FAMILIES)
@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_input_is_solved(name, solver):
    result = check(DEGENERATE[name](), solver, 1e-4 if solver == "first-order" else 1e-6, allowance=1e-6)
    assert name != "a zero kernel" or result.point.weights[-1] == 0


@pytest.mark.filterwarnings("ignore::mklopt.driver.NotOptimalWarning")
@pytest.mark.parametrize("solver", [*FAMILIES, "smo", "wrapper"])
@pytest.mark.parametrize("copies", [1, 11])
def test_an_inseparable_hard_margin_ends_with_its_ray(solver, copies):
    kernels = np.tile(LOW_RANK, (copies, 1, 1))
    result = mklopt.solve(SKM(kernels, y, C=np.inf), solver)
    signed = result.ray * (2 * y - 1)
    assert result.status == "infeasible" and "finite C" in result.message
    assert result.ray.min() >= 0 and result.ray.sum() == pytest.approx(1) and abs(signed.sum()) < 1e-12
    assert np.abs(X.T @ signed).max() < 1e-6


@pytest.mark.filterwarnings("ignore::mklopt.driver.NotOptimalWarning")
@pytest.mark.parametrize("solver", [*FAMILIES, "wrapper"])
def test_an_unreachable_tolerance_stalls_with_the_true_gap(solver):
    result = mklopt.solve(LpMKL(K, y), solver, tol=1e-30)
    assert result.status == "stalled" or result.gap <= 0
    assert abs(result.relative_gap) < 1e-8


@cache
def optimum(name):
    return mklopt.solve((REFERENCE | VARIANTS)[name](K, y), tol=1e-9)


@given(st.sampled_from([*REFERENCE, *VARIANTS]), st.integers(0, 2**31), st.sampled_from([1e-6, 1e-3, 1, 1e3]))
def test_bounds_bracket_the_optimum_near_and_far(name, seed, size):
    best, rng = optimum(name), np.random.default_rng(seed)
    bounds = best.problem.certify(
        **{k: v + size * rng.standard_normal(np.shape(v)) for k, v in best.point.parts().items()}
    )
    assert bounds.dual <= best.primal + 1e-12 and best.dual <= bounds.primal + 1e-12


@given(st.sampled_from(FAMILIES), st.integers(0, 2**31), st.integers(-6, 6))
def test_order_and_units_change_nothing(solver, seed, power):
    rng, scale = np.random.default_rng(seed), 10.0**power
    rows, order = rng.permutation(60), rng.permutation(5)
    result = mklopt.solve(SKM(scale * K[order][:, rows][:, :, rows], 1 - y[rows], C=1 / scale), solver)
    assert scale * result.primal == pytest.approx(optimum("SKM(K, y, C=1)").primal, rel=2e-6)
    np.testing.assert_allclose(result.point.weights, optimum("SKM(K, y, C=1)").point.weights[order], atol=2e-3)


def test_the_maps_between_equivalent_formulations():
    def solved(problem):
        result = mklopt.solve(problem, tol=1e-10)
        return result.primal, result.point.weights

    def same(first, second):
        assert first[0] == pytest.approx(second[0], rel=1e-8)
        np.testing.assert_allclose(first[1], second[1], atol=1e-4)

    traces = np.trace(K, axis1=1, axis2=2)
    centred = traces - K.sum(axis=(1, 2)) / 60
    same(solved(LanckrietQCQP(K, y, 2, trace=30)), solved(SKM(K, y, 2, block_weights=np.sqrt(traces / 30))))
    value, weights = solved(SKM(KernelBank.from_matrices(K, "trace"), y, C=2 * 30))
    same(solved(LanckrietQCQP(K, y, 2, trace=30)), (value / 30, weights * 30 / traces))
    value, weights = solved(SKM(KernelBank.from_matrices(K, "variance"), y, C=2 * 30 / 60, loss="squared_hinge"))
    same(solved(TraceCriterion(K, y, 2, trace=30)), (value * 60 / 30, weights * 30 / centred))
    same(solved(LpMKL(K, y, p=1)), solved(SKM(K, y)))
    same(solved(LpMKL(K, y, p=np.inf)), (solved(SVM(K.sum(axis=0), y))[0], np.ones(5)))


def test_chapelles_criterion_does_not_depend_on_the_trace():
    first, second = (mklopt.solve(TraceCriterion(K, y, np.inf, trace), tol=1e-9) for trace in (1, 500))
    assert first.criterion == pytest.approx(second.criterion) == pytest.approx(500 * second.primal)


@pytest.mark.parametrize(
    "name", ["SKM(K, y, C=1)", "TraceCriterion(K, y, C=1, trace=60)", "three classes", "regression"]
)
def test_gradient_and_hessian_leave_a_cubic_remainder(name):
    M = ValueFunction((REFERENCE | VARIANTS)[name](K, y))
    here, direction = M.at(np.full(5, 0.2)), np.array([1, -2, 0.5, 1, -1])
    slope, curvature = here.gradient @ direction, direction @ here.hessian() @ direction
    remainders = [
        M.at(here.weights + h * direction).value - here.value - h * slope - h * h * curvature / 2 for h in (4e-4, 2e-4)
    ]
    assert remainders[0] / remainders[1] == pytest.approx(8, rel=0.05)


@pytest.mark.parametrize("source", ["generated", "sonar.csv", "ionosphere.csv", "heart_statlog.csv"])
@pytest.mark.parametrize("name", REFERENCE)
def test_newton_needs_a_handful_of_steps(source, name):
    data, labels = (X, y) if source == "generated" else sample(source, 60)
    assert check(REFERENCE[name](five_kernels(data), labels), "newton", 1e-6).iterations <= 10


@pytest.mark.parametrize("solver", FAMILIES)
def test_the_working_set_finds_the_known_support(solver):
    data, labels, support = make_kernel_classification(150, 70, 3, noise=0)
    problem = SKM(KernelBank(data, per_feature(Gaussian(0.5), 70)), labels, C=0.5)
    result = check(problem, solver, 1e-6)
    assert sorted(np.argsort(-result.point.weights)[:3]) == list(support)
    assert np.count_nonzero(result.point.weights) < 20
    assert result.primal == pytest.approx(mklopt.solve(problem, KernelNewton(working_set=False)).primal, rel=2e-6)


@pytest.mark.parametrize("solver", ["newton", "wrapper", "smo", InterleavedSMO(rows=2)], ids=repr)
def test_a_small_budget_changes_only_the_method_of_work(solver):
    kernels = [Gaussian(0.1), Gaussian(1.0), Linear()]
    labels = y + (X[:, 0] > 0.5)
    tight = check(LpMKL(KernelBank(X, kernels, memory=4000), labels), solver, 1e-4)
    assert tight.primal == pytest.approx(mklopt.solve(LpMKL(KernelBank(X, kernels), labels)).primal, rel=1e-4)


def test_idle_rows_and_a_sampled_hessian_leave_the_optimum_as_it_is():
    data, labels, _ = make_kernel_classification(1600, 3, 2, noise=0.05)
    kernels = [Gaussian(0.3), Gaussian(1.0, columns=[0]), Gaussian(3.0)]
    exact = check(SKM(KernelBank(data, kernels), labels, C=10), "newton", 1e-6)
    rough = check(SKM(KernelBank(data, kernels, memory=1e6), labels, C=10), KernelNewton(hessian_rows=20), 1e-4)
    assert (
        20 < np.count_nonzero((rough.point.alpha > 0) & (rough.point.alpha < 10)) < (1600 - 512) / 3
    )  # so rows lie idle
    assert rough.primal == pytest.approx(exact.primal, rel=1e-4)


def test_more_kernels_than_samples_on_the_ball():
    problem = LpMKL(KernelBank(X[:30], [Gaussian(gamma) for gamma in np.geomspace(0.01, 3, 1100)]), y[:30], p=1.5)
    assert check(problem, "interior-point", 1e-7).primal == pytest.approx(check(problem, "auto", 1e-6).primal, rel=2e-6)


def test_one_kernel_gives_libsvms_models():
    bank, new, target = KernelBank(X, Gaussian(0.2)), X[:9] + 0.3, X[:, 0] ** 2 + y
    pairs = [
        (SVM(bank, y, C=3), SVC(C=3, gamma=0.2, tol=1e-9).fit(X, y).decision_function),
        (SVM(bank, target, loss="epsilon_insensitive"), SVR(gamma=0.2, tol=1e-9).fit(X, target).predict),
        (SVM(bank, loss="one_class", nu=0.3), OneClassSVM(gamma=0.2, nu=0.3, tol=1e-9).fit(X).decision_function),
    ]
    for problem, theirs in pairs:
        np.testing.assert_allclose(mklopt.solve(problem, tol=1e-10).decision_function(new), theirs(new), atol=1e-5)
    assert pairs[0][0].certify(alpha=solve_svm(bank[0], pairs[0][0].loss)).relative_gap < 1e-8


def test_sample_weights_count_like_copies():
    counts = np.arange(60) % 3
    rows = np.repeat(np.arange(60), counts)
    weighted, copied = mklopt.solve(SKM(K, y, sample_weight=counts)), mklopt.solve(SKM(K[:, rows][:, :, rows], y[rows]))
    assert weighted.primal == pytest.approx(copied.primal, rel=2e-6)


def test_prediction_gives_back_the_users_labels():
    names = np.array(["ant", "bee", "cow"])[y + (X[:, 0] > 0.5)]
    result = mklopt.solve(SKM(K[:, :50, :50], names[:50], C=1e3))
    np.testing.assert_array_equal(result.predict(K[:, :50, :50]), names[:50])
    expected = np.tensordot(result.point.weights, K[:, 50:, :50], 1) @ result.point.coef + result.point.bias
    np.testing.assert_allclose(result.decision_function(K[:, 50:, :50]), expected)
    transductive = mklopt.solve(LanckrietQCQP(K, y[:50]))
    np.testing.assert_array_equal(transductive.predict(), transductive.predict(K[:, 50:]))
    assert len(transductive.unlabelled) == 10
