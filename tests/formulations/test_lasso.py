"""The Lasso: its certificate, its inputs and its solvers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import mklopt
from mklopt.datasets import make_sparse_regression
from mklopt.formulations import Lasso
from mklopt.solvers.lasso.coordinate_descent import LassoCoordinateDescent

A, b, TRUTH = make_sparse_regression(50, 120)


def solved(problem, solver="auto", tol=1e-9):
    result = mklopt.solve(problem, solver, tol=tol)
    assert result.status == "optimal"
    assert_proven(problem, result)
    return result


def assert_proven(problem, answer):
    x, r = answer.point.coef, answer.point.residual
    assert np.abs(problem.A.T @ r).max() <= problem.penalty * (1 + 1e-9)
    fit = np.sum((problem.A @ x - problem.b) ** 2) / 2
    assert answer.primal == pytest.approx(fit + problem.penalty * np.abs(x).sum())
    assert answer.dual == pytest.approx(problem.b @ r - r @ r / 2)


@given(st.integers(0, 10**6), st.sampled_from([1e-3, 1, 100]))
def test_bounds_bracket_the_optimum_at_any_point(seed, noise):
    rng, problem = np.random.default_rng(seed), Lasso(A, b, 3)
    best = solved(problem)
    bounds = problem.certify(**{k: v + noise * rng.standard_normal(len(v)) for k, v in best.point.parts().items()})
    assert_proven(problem, bounds)
    assert bounds.dual <= best.primal and best.dual <= bounds.primal
    assert sum(problem.explain(bounds.point).terms.values()) == pytest.approx(bounds.gap)
    assert problem.explain(bounds.point).features["gap"].min() >= 0


@pytest.mark.parametrize("solver", ["block-coordinate", "first-order", "clarabel", "scs"])
def test_solvers_agree_with_scikit_learn(solver):
    from sklearn.linear_model import Lasso as Peer

    peer = Peer(5 / 50, fit_intercept=False, tol=1e-13, max_iter=10**5).fit(A, b).coef_
    coef = solved(Lasso(A, b, 5), solver, 1e-7).point.coef
    assert coef == pytest.approx(peer, abs=1e-4)
    assert np.array_equal(coef != 0, peer != 0) and coef[TRUTH != 0].all()


def test_an_orthogonal_design_is_soft_thresholded():
    assert solved(Lasso(np.eye(3), [3, -0.5, -2], 1)).point.coef.tolist() == [2, 0, -1]


@pytest.mark.parametrize("side", ["primal", "dual"])
def test_conic_models_have_the_same_optimum(side):
    problem = Lasso(A, b, 5)
    model = problem.conic_model("qp", side)
    assert model.problem.solve(solver="CLARABEL") == pytest.approx(solved(problem).primal, rel=1e-6)
    assert problem.certify(**model.read()[0]).relative_gap < 1e-5


@pytest.mark.parametrize("rows", [50, 400])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_gram_matrix_is_enough(rows, dtype):
    A, b, _ = make_sparse_regression(rows, 120)
    direct, products = solved(Lasso(A, b, 5)), ((A.T @ A).astype(dtype), (A.T @ b).astype(dtype))
    assert solved(Lasso.from_gram(*products, 5)).point.coef == pytest.approx(direct.point.coef, abs=1e-4)
    assert solved(Lasso.from_gram(*products, 5, squared_norm=b @ b)).primal == pytest.approx(direct.primal, rel=1e-4)


@pytest.mark.parametrize(
    ("A", "b", "penalty"),
    [
        (A, b, 1e-4),
        (A, b, 1e9),
        (A, 0 * b, 1),
        (0 * A, b, 1),
        (np.hstack([A, A, -A, 0 * A]), b, 0.01),
        (A * np.geomspace(1e-4, 1e4, 120), b, 1),
        (A[:, :1] + 1e-4 * A, b, 1e-4),
        (1e-8 * A, 1e8 * b, 1),
        (A[:1], b[:1], 0.1),
        (csr_array(A * (np.abs(A) > 1.5)), b, 0.5),
    ],
)
def test_degenerate_problems_are_solved(A, b, penalty):
    solved(Lasso(A, b, penalty), tol=1e-6)


@pytest.mark.parametrize("solver", ["block-coordinate", "first-order", "clarabel"])
@pytest.mark.parametrize(
    "design",
    [A[:, :20], A[:, :20] * np.geomspace(1e-8, 1e8, 20), np.hstack([A[:, :9], A[:, :9], 0 * A]), csr_array(A[:, :20])],
    ids=["tall", "mixed units", "rank 9", "sparse"],
)
def test_no_penalty_is_least_squares(design, solver):
    result, columns = mklopt.solve(Lasso(design, b, 0), solver), csr_array(design).toarray()
    columns = columns[:, columns.any(axis=0)]
    columns /= np.linalg.norm(columns, axis=0)
    optimum = np.sum((columns @ np.linalg.lstsq(columns, b)[0] - b) ** 2) / 2
    assert result.status == "optimal"
    assert (result.primal, result.dual) == (pytest.approx(optimum), pytest.approx(optimum, rel=1e-12))
    assert np.abs(result.residual @ columns).max() < 1e-14 * np.linalg.norm(b)


@pytest.mark.parametrize("solver", ["block-coordinate", "first-order"])
def test_a_path_may_end_in_an_exact_fit(solver):
    last = mklopt.path(Lasso(A, b), solver, penalty=[1, 0]).results[-1]
    assert last.status == "optimal" and A @ last.coef == pytest.approx(b)


def test_fista_takes_a_tiny_penalty_with_more_features_than_samples():
    problem = Lasso(A, b, 1e-7 * np.abs(b @ A).max())
    assert solved(problem, "first-order", 0.3).coef == pytest.approx(solved(problem, tol=1e-6).coef, abs=0.05)


def test_an_exact_fit_by_repeated_and_correlated_columns():
    rng = np.random.default_rng(13)
    columns = rng.normal(size=(100, 200)) + 10 * rng.normal(size=(100, 1))
    assert mklopt.solve(Lasso(np.hstack([columns, columns]), rng.normal(size=100), 0)).status == "optimal"


def test_a_support_larger_than_the_working_set():
    assert np.count_nonzero(solved(Lasso(A[:, :40], b, 0.01), LassoCoordinateDescent(largest_set=20), 1e-6).coef) > 20


def test_tables_are_aligned_and_paths_warm():
    table = pd.DataFrame(A, [f"s{i}" for i in range(50)], [f"g{j}" for j in range(120)])
    problem = Lasso(table, pd.Series(b, table.index).iloc[::-1], 5)
    result = solved(problem)
    assert result.explain().selected == [f"g{j}" for j in np.flatnonzero(solved(Lasso(A, b, 5)).coef)]
    warm = mklopt.solve(problem.replace(penalty=4), start=result)
    assert warm.primal == pytest.approx(solved(Lasso(A, b, 4)).primal) and problem.penalty == 5


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Lasso(A, b[1:]), "length 50"),
        (lambda: Lasso(A, b, -1), "penalty must be a finite non-negative"),
        (lambda: Lasso(csr_array((10**6, 10**6)), np.ones(10**6), 0), "dense QR.*small penalty"),
        (lambda: Lasso(A * np.nan, b), "NaN in row 0"),
        (lambda: Lasso.from_gram([[1, 2], [2, 1]], [1, 1]), "not positive semidefinite"),
        (lambda: Lasso.from_gram(np.ones((2, 2)), [1, -1]), "outside the range"),
        (lambda: Lasso.from_gram(np.eye(2), [1, 1], squared_norm=1), "need b'b ≥ 2"),
    ],
)
def test_bad_input_names_the_culprit(build, message):
    with pytest.raises(ValueError, match=message):
        build()
