"""`LinearMKL`: its certificate, its solvers and its model."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import mklopt
from mklopt.formulations import SKM, LinearMKL
from mklopt.solvers.contract import Run
from mklopt.solvers.linear.fit import Design
from mklopt.solvers.linear.newton_model import NewtonModel
from tests.reference import optima, sample

SOLVERS = ["newton", "block-coordinate", "first-order"]


def generated(n=60, features=12, classes=3, seed=0):
    """Half of the entries are zero, and the first `classes` features decide the label."""
    rng = np.random.default_rng(seed)
    X = rng.normal(1, 1, (n, features)) * (rng.random((n, features)) < 0.5)
    return X, (X[:, :classes] + 0.3 * rng.normal(size=(n, classes))).argmax(axis=1)


def recomputed(X, labels, C, point):
    """Both objectives from their definitions, after checking that α is feasible."""
    classes = np.unique(labels)
    Y = np.where(labels[:, None] == classes[int(len(classes) == 2) :], 1.0, -1.0)
    W, alpha = point.coef.reshape(X.shape[1], -1), point.alpha.reshape(Y.shape)
    assert (alpha >= 0).all() and np.abs((Y * alpha).sum(axis=0)).max() <= 1e-13 * alpha.sum()
    slack = np.maximum(1 - Y * (X @ W + point.bias), 0)
    loss = C * np.sum(slack**2) / 2 if slack.any() else 0.0
    primal = np.linalg.norm(W, axis=1).sum() ** 2 / 2 + loss
    return primal, alpha.sum() - np.sum(alpha**2) / (2 * C) - np.sum((X.T @ (Y * alpha)) ** 2, axis=1).max() / 2


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_reference_optimum(solver):
    result = mklopt.solve(LinearMKL(*sample("gas_batch1.csv.gz", 200), C=1), solver, tol=1e-8)
    assert result.status == "optimal"
    assert result.primal == pytest.approx(optima("gas_batch1.csv.gz, 200 rows")["LinearMKL(X, labels, C=1)"], rel=1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_it_is_the_support_kernel_machine_on_rank_one_kernels(solver, classes, layout):
    X, y = generated(classes=classes)
    result = mklopt.solve(LinearMKL(layout(X), y, C=0.5), solver, tol=1e-9)
    kernel = mklopt.solve(SKM(np.einsum("im,jm->mij", X, X), y, C=0.5, loss="squared_hinge"), "active-set", tol=1e-9)
    assert result.status == "optimal" and result.primal == pytest.approx(kernel.primal, rel=1e-8)
    assert recomputed(X, y, 0.5, result.point) == pytest.approx((result.primal, result.dual), rel=1e-12)
    np.testing.assert_allclose(result.point.weights, kernel.point.weights, atol=1e-4)
    np.testing.assert_array_equal(result.support, kernel.point.weights > 0)
    np.testing.assert_allclose(result.decision_function(), kernel.decision_function(), atol=1e-3)
    assert result.problem.certify(weights=kernel.point.weights, alpha=kernel.point.alpha).relative_gap < 1e-7


@pytest.mark.parametrize("solver", [*SOLVERS, "clarabel"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_the_hard_margin_is_that_of_the_support_kernel_machine(solver, classes, layout):
    X, y = generated(20, 30, classes)
    result = mklopt.solve(LinearMKL(layout(X), y, C=np.inf), solver)
    kernel = mklopt.solve(SKM(np.einsum("im,jm->mij", X, X), y, C=np.inf))
    assert result.status == "optimal"
    assert result.primal == pytest.approx(kernel.primal, rel=2e-6)
    assert recomputed(X, y, np.inf, result.point) == pytest.approx((result.primal, result.dual), rel=1e-12)
    assert sum(result.explain().terms.values()) == pytest.approx(result.gap, abs=1e-12)


def test_the_hard_margin_of_two_points_by_hand():
    X, labels = np.array([[0.0, 0.0], [1.0, 4.0], [9.0, -50.0]]), [0, 1, 1]
    result = mklopt.solve(LinearMKL(X, labels, C=np.inf, sample_weight=[1, 5, 0]), tol=1e-10)
    assert (*result.point.coef, result.point.bias, result.primal) == pytest.approx((0, 0.5, -1, 0.125))
    assert "y_i f_i ≥ 1" in repr(result.problem.describe())


@pytest.mark.filterwarnings("ignore::mklopt.driver.NotOptimalWarning")
@pytest.mark.parametrize("solver", [*SOLVERS, "clarabel", "scs"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_an_inseparable_hard_margin_ends_with_its_ray(solver, classes, layout):
    X, y = generated(200, 4, classes)
    result = mklopt.solve(LinearMKL(layout(X), y, C=np.inf), solver)
    a = result.problem.loss.signed(result.ray)
    assert result.status == "infeasible"
    assert result.ray.min() >= 0
    assert result.ray.sum() == pytest.approx(1)
    assert np.abs(np.c_[X, np.ones(200)].T @ a).max() <= 1e-7 * np.ptp(X)


def test_a_tiny_feature_that_separates_is_no_ray():
    X, y = generated(200, 4, classes=2)
    result = mklopt.solve(LinearMKL(np.c_[X, 1e-5 * y], y, C=np.inf))
    assert result.status == "optimal"
    assert result.primal <= (2 / 1e-5) ** 2 / 2 * (1 + 1e-6)


@given(st.integers(0, 1000), st.floats(-4, 4), st.sampled_from([2, 4]))
def test_any_point_brackets_the_optimum_and_its_gap_splits(seed, size, classes):
    (X, y), rng = generated(classes=classes), np.random.default_rng(seed)
    problem = LinearMKL(X, y, C=2)
    best = mklopt.solve(problem, tol=1e-9)
    parts = {name: value + 10**size * rng.normal(size=np.shape(value)) for name, value in best.point.parts().items()}
    bounds, explanation = problem.certify(**parts), problem.explain(**parts)
    assert bounds.dual <= best.primal and best.dual <= bounds.primal
    assert recomputed(X, y, 2, bounds.point) == pytest.approx((bounds.primal, bounds.dual), rel=1e-11)
    assert sum(explanation.terms.values()) == pytest.approx(bounds.gap, rel=1e-6)


@pytest.mark.parametrize("side", ["primal", "dual"])
@pytest.mark.parametrize("classes", [2, 3])
def test_both_cone_programs_have_the_optimum_and_its_support(side, classes):
    problem = LinearMKL(*generated(classes=classes), C=0.2)
    best, model = mklopt.solve(problem, tol=1e-9), problem.conic_model("socp", side)
    assert model.problem.solve(solver="CLARABEL") == pytest.approx(best.primal, rel=1e-6)
    bounds = problem.certify(**model.read()[0])
    assert bounds.relative_gap < 1e-5 and not best.support.all()
    np.testing.assert_array_equal(bounds.point.weights > 0, best.support)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_weight_is_a_number_of_copies(solver):
    X, y = generated()
    weights = np.arange(60) % 3
    weighted = mklopt.solve(LinearMKL(X, y, sample_weight=weights, class_weight={1: 2}), solver, tol=1e-9)
    rows = np.repeat(np.arange(60), weights * (1 + (y == 1)))
    assert weighted.primal == pytest.approx(mklopt.solve(LinearMKL(X[rows], y[rows]), tol=1e-9).primal, rel=1e-8)
    assert not weighted.point.alpha[weights == 0].any()


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_units_and_useless_columns_change_nothing(solver, scale):
    X, y = generated()
    padded = np.c_[X + 100, X[:, :2], np.zeros(60), np.full(60, 0.1)]
    result = mklopt.solve(LinearMKL(scale * padded, y, C=scale**-2), solver, tol=1e-8)
    assert result.status == "optimal" and not result.support[-2:].any()
    assert result.primal * scale**2 == pytest.approx(mklopt.solve(LinearMKL(X, y), tol=1e-8).primal, rel=1e-7)


@pytest.mark.parametrize("solver", SOLVERS)
def test_without_a_useful_feature_the_model_is_its_bias(solver):
    result = mklopt.solve(LinearMKL(np.ones((4, 2)), ["a", "b", "b", "b"]), solver)
    assert result.status == "optimal" and result.selected == [] and result.point.bias == pytest.approx(0.5)
    assert result.primal == pytest.approx(1.5)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_warm_start_saves_work(solver):
    X, y = generated(100, 200)
    problem = LinearMKL(X, y)
    cold, near = mklopt.solve(problem, solver), mklopt.solve(problem.replace(C=0.99), solver)
    warm = mklopt.solve(problem, solver, start=near)
    assert warm.status == "optimal" and warm.iterations < cold.iterations


def test_the_model_goes_by_names_and_ids(tmp_path):
    X, y = generated()
    frame = pd.DataFrame(X, index=[f"row {i}" for i in range(60)], columns=list("abcdefghijkl"))
    labels = pd.Series(np.array(["x", "y", "z"])[y], frame.index)
    result = mklopt.solve(LinearMKL(frame, labels[::-1], C=0.03))
    assert sorted(result.selected) == ["a", "b", "c"] and result.weights.sum() == pytest.approx(1)
    assert (result.predict(frame.iloc[:, ::-1]) == labels).mean() > 0.7
    shuffled = pd.DataFrame(result.point.coef, frame.columns)[::-1]
    assert result.problem.certify(coef=shuffled).primal == pytest.approx(result.primal, rel=1e-12)
    result.save(tmp_path / "result.npz")
    loaded = mklopt.load(tmp_path / "result.npz")
    np.testing.assert_array_equal(loaded.predict(sparse.csr_array(X)), result.predict())
    assert loaded.selected == result.selected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: LinearMKL(X, y[1:]), "labels has 59 entries, but X has 60 rows"),
        (lambda X, y: LinearMKL(X, y, C=0), "C must be a positive"),
        (lambda X, y: LinearMKL(X, 0 * y), "only one class"),
        (lambda X, y: LinearMKL(sparse.csr_array(np.where(X > 3, np.nan, X)), y), "NaN"),
        (lambda X, y: LinearMKL(X, y).certify(coef=np.zeros((3, 12))), r"coef must have the shape \(12, 3\)"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(*generated())


@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_array])
def test_both_ways_to_newtons_step_agree_and_it_converges_quadratically(layout):
    X, y = generated(200, 6)
    problem = LinearMKL(X, y)
    best = mklopt.solve(problem, tol=1e-12).point.coef
    assert best.any(axis=1).all()
    design, errors = Design(layout(X), problem.loss, Run()), []
    for size in (1e-5, 1e-6):
        fit = design.fit(best + size * np.random.default_rng(0).normal(size=best.shape), np.zeros(3))
        step = returned(NewtonModel(fit, 0.0).by_elimination(1e-13))
        iterative, accurate = returned(NewtonModel(fit, 0.0).by_conjugate_gradients(1e-9, 100))
        assert accurate and np.abs(iterative - step).max() < 1e-6 * size
        errors.append(np.abs(fit.W + step - best).max())
    assert errors[1] == pytest.approx(errors[0] / 100, rel=0.1)


def returned(steps):
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value


@pytest.mark.parametrize(("rows", "features", "C"), [(40, 300, 1e8), (300, 20, 1e3)])
def test_newton_takes_raw_units_and_a_huge_cost(rows, features, C):
    X, y = generated(rows, features)
    assert mklopt.solve(LinearMKL(X * np.geomspace(1e3, 1e-3, features), y, C=C), "newton").status == "optimal"
