import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import mklopt
from mklopt.datasets import make_kernel_classification
from mklopt.datasets.regions import make_regions, region_kernels
from mklopt.estimators import LocalizedMKLClassifier, MKLClassifier, Precomputed
from mklopt.formulations import SVM, LocalizedMKL
from mklopt.formulations.localized import gate
from mklopt.kernels import Gaussian, KernelBank, Linear, Polynomial
from mklopt.solvers.localized.descent import GateDescent

KERNELS = [Gaussian(0.5), Linear(), Polynomial(2, columns=[0])]


def case(n=60, classes=2, kernels=KERNELS, **options):
    X, y, _ = make_kernel_classification(n, 3, 2, classes=classes)
    return X, y, LocalizedMKL(KernelBank(X, kernels, "variance"), y, **options)


def by_definition(K, left, right):
    return np.einsum("im,mij,jm->ij", left, K, right)


def objective(problem, V):
    svm = mklopt.solve(problem.inner(V), tol=1e-12)
    return svm.primal + problem.penalty * np.sum(V**2) / 2, problem.loss.signed(svm.point.alpha)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_objective_is_the_svm_on_the_gated_kernel_and_predictions_follow_the_formula(classes):
    X, y, problem = case(classes=classes, penalty=0.3)
    result, new = mklopt.solve(problem), X[:7] + 0.3
    gates, point = result.gates().to_numpy(), result.point
    svm = mklopt.solve(SVM(by_definition(problem.bank.matrices(), gates, gates), y), tol=1e-9)
    assert result.status == "stationary"
    assert result.primal == pytest.approx(svm.primal + 0.15 * np.sum(point.gate**2), rel=1e-6)
    assert problem.inner_bounds(point).relative_gap < 2e-6
    K = by_definition(problem.bank.against(new).matrices(), result.gates(new).to_numpy(), gates)
    np.testing.assert_allclose(result.decision_function(new), K @ point.coef + point.bias, atol=1e-10)
    np.testing.assert_allclose(gates.sum(axis=1), 1)


@pytest.mark.parametrize(("classes", "kernels"), [(2, KERNELS), (3, [Gaussian(g) for g in np.geomspace(0.1, 3, 9)])])
def test_the_gradient_matches_central_differences(classes, kernels):
    *_, problem = case(classes=classes, kernels=kernels)
    V, direction = np.random.default_rng(0).standard_normal((2, 4, len(kernels)))
    difference = (objective(problem, V + 1e-5 * direction)[0] - objective(problem, V - 1e-5 * direction)[0]) / 2e-5
    assert np.vdot(problem.gradient(V, objective(problem, V)[1]), direction) == pytest.approx(difference, rel=1e-4)


@pytest.mark.parametrize("kernels", [KERNELS, [Linear(), Linear(columns=[0]), Linear(columns=[1])]])
def test_no_nearby_gate_is_better_than_a_stationary_one(kernels):
    *_, problem = case(kernels=kernels)
    result = mklopt.solve(problem)
    assert result.status == "stationary" and result.primal < objective(problem, problem.start().gate)[0] - 1
    for step in 1e-2 * np.random.default_rng(0).standard_normal((6, 4, 3)):
        assert objective(problem, result.point.gate + step)[0] > result.primal * (1 - 2e-6)


def test_steepest_descent_reaches_the_same_point_in_more_steps():
    X, y, _ = make_regions(150)
    problem = LocalizedMKL(KernelBank(X, region_kernels()), y, penalty=0.1)
    fast, slow = (mklopt.solve(problem, GateDescent(memory), tol=1e-4) for memory in (20, 0))
    assert slow.primal == pytest.approx(fast.primal, rel=1e-4) and slow.iterations > fast.iterations


def test_decomposition_sparse_rows_and_precomputed_kernels_give_the_same_model():
    X, y, problem = case()
    expected, new = mklopt.solve(problem), X[:5] + 0.1
    for bank in (KernelBank(X, KERNELS, "variance", memory=2e4), KernelBank(sparse.csr_array(X), KERNELS, "variance")):
        found = mklopt.solve(LocalizedMKL(bank, y))
        np.testing.assert_allclose(found.decision_function(new), expected.decision_function(new), atol=1e-3)
    found = mklopt.solve(LocalizedMKL(problem.bank.matrices(), y, features=X * [1e3, 1, 1e-3] + 5))
    pair = problem.bank.against(new).matrices(), new * [1e3, 1, 1e-3] + 5
    np.testing.assert_allclose(found.decision_function(pair), expected.decision_function(new), atol=1e-3)


def test_one_kernel_is_the_plain_svm():
    _, y, problem = case(kernels=[Gaussian(0.5)])
    result = mklopt.solve(problem)
    assert result.status == "stationary"
    assert result.primal == pytest.approx(mklopt.solve(SVM(problem.bank, y)).primal, rel=1e-5)


def test_copies_of_the_linear_kernel_bend_the_boundary():
    X = np.random.default_rng(0).uniform(-2, 2, (700, 2))
    y = X[:, 1] > 2 * np.abs(X[:, 0]) - 2
    one, two = (LocalizedMKLClassifier([Linear()] * m).fit(X[:300], y[:300]).score(X[300:], y[300:]) for m in (1, 2))
    assert one < 0.8 and two > 0.93


def test_the_objective_prefers_a_narrow_gaussian_even_where_a_line_would_do():
    X = np.random.default_rng(0).uniform(-2, 2, (400, 2))
    y = np.where(X[:, 0] > 0, np.sin(2 * np.pi * X[:, 1]), X[:, 1]) > 0
    problem = LocalizedMKL(KernelBank(X, [Linear(), Gaussian(16)], "variance"), y)
    regions = np.array([[-4.0, 4.0], [0, 0], [0, 0]])
    result = mklopt.solve(problem, start=problem.certify(gate=regions).point, tol=1e-3)
    assert result.primal < objective(problem, regions)[0] - 1 and result.weights.iloc[1] > 0.7


def test_no_gap_is_ever_claimed():
    *_, problem = case(30)
    comparison = mklopt.compare(problem, ["first-order"], tol=1e-3)
    result = comparison.results["first-order"]
    assert result.trace[["dual", "gap", "relative_gap"]].isna().all(axis=None)
    assert "gap" not in repr(result) + repr(result.explain()) + repr(problem.describe())
    assert mklopt.solve(problem, max_iterations=2).status == "iteration_limit"


def test_a_result_is_saved_and_warm_starts(tmp_path):
    X, y, _ = case()
    table = pd.DataFrame(X, [f"row {i}" for i in range(len(X))], list("abc"))
    problem = LocalizedMKL(KernelBank(table, KERNELS), y, features=table[["a"]].iloc[::-1])
    result = mklopt.solve(problem)
    result.save(tmp_path / "result")
    loaded = mklopt.load(tmp_path / "result")
    pd.testing.assert_frame_equal(loaded.gates(), result.gates(table[["a"]]))
    assert mklopt.solve(problem, start=loaded, tol=1e-4).iterations < 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"K": np.eye(60)[None]}, "Pass features=X"),
        ({"features": np.ones((5, 2))}, "features has 5 rows"),
        ({"penalty": -1}, "penalty must be"),
        ({"C": np.inf}, "C must be a finite"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        case()[2].replace(**change)


def test_the_classifier_beats_global_mkl_and_finds_the_regions():
    (X, y, _), (Z, z, regions) = make_regions(600), make_regions(1000, seed=1)
    model = LocalizedMKLClassifier(region_kernels()).fit(X, y)
    assert model.score(Z, z) > MKLClassifier(region_kernels()).fit(X, y).score(Z, z) + 0.04
    assert np.mean(model.gates(Z).to_numpy().argmax(axis=1) == regions) > 0.95
    ax = model.plot_gates(X, y)
    assert {"first column", "second column"} < {text.get_text() for text in ax.get_legend().get_texts()}
    picture = ax.images[0].get_array()
    assert picture[0, 0, 2] > picture[0, 0, 0] and picture[-1, -1, 2] < picture[-1, -1, 0]  # blue below, orange above


def test_the_classifier_with_defaults_matches_svc():
    X, y, _ = make_kernel_classification(1300, 8, 3)
    X *= np.geomspace(0.01, 100, 8)
    models = LocalizedMKLClassifier(), make_pipeline(StandardScaler(), SVC())
    ours, theirs = (model.fit(X[:300], y[:300]).score(X[300:], y[300:]) for model in models)
    assert ours > theirs - 0.01


def test_the_classifier_makes_up_for_the_gates_shrinking_of_the_kernel():
    X, y, problem = case(kernels=[*KERNELS, Gaussian(0.1)], C=6)
    expected = mklopt.solve(problem, tol=1e-3).primal
    for settings in ({"C": 6 / 2**0.5}, {"C": 6, "normalize": "variance"}):
        model = LocalizedMKLClassifier(problem.bank.kernels, **settings).fit(X, y)
        assert model.result_.primal == pytest.approx(expected)


def test_the_gated_kernel_in_strips_and_tiles(monkeypatch):
    monkeypatch.setattr(gate, "STRIP", 25)
    monkeypatch.setattr(gate, "TILE", 1000)
    X, _, problem = case()
    V, rows, cols = np.random.default_rng(0).standard_normal((4, 3)), np.arange(50, 5, -1), np.arange(0, 60, 3)
    K, kernel = by_definition(problem.bank.matrices(), *2 * [problem.gate(V, X)]), problem.inner(V).kernels
    np.testing.assert_allclose(kernel.combine([2.0], rows, rows), 2 * K[np.ix_(rows, rows)], atol=1e-12)
    np.testing.assert_allclose(kernel.combine([2.0], rows, cols), 2 * K[np.ix_(rows, cols)], atol=1e-12)


def test_a_matrix_may_stand_among_the_classifiers_kernels():
    X, y, _ = make_regions(80)
    table, (first, second) = pd.DataFrame(X), region_kernels()
    mixed = LocalizedMKLClassifier([first, Precomputed(KernelBank(X, second)[0])]).fit(table[:60], y[:60])
    plain = LocalizedMKLClassifier([first, second]).fit(X[:60], y[:60])
    np.testing.assert_allclose(mixed.decision_function(table[60:]), plain.decision_function(X[60:]), atol=1e-6)
    with pytest.raises(ValueError, match="only for two columns"):
        plain.plot_gates(np.ones((4, 3)))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks():
    check_estimator(LocalizedMKLClassifier())
