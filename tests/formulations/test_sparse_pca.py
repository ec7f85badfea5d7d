"""The relaxation of sparse PCA: its certificate, its solvers, and the loadings that come of it."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mklopt
from mklopt.base.spectra import largest_eigenvalue
from mklopt.base.water_level import water_level
from mklopt.deflation import sparse_components
from mklopt.formulations import SparsePCA
from mklopt.formulations.sparse_pca import adjusted_variance
from mklopt.solvers.outside import SCS
from mklopt.solvers.sparse_pca.working_set import VariableWorkingSet
from tests.reference import data_file, optima

TOLERANCES = {"admm": 1e-8, "interior-point": 1e-8, "first-order": 1e-5, "clarabel": 1e-7, "scs": 1e-6, "cvxopt": 1e-6}
OWN = ["admm", "interior-point", "first-order"]


def factor_model(p, seed=0, samples=60):
    """Correlations of variables in groups of eight, each group with a factor of its own strength."""
    rng = np.random.default_rng(seed)
    groups = np.arange(p) // 8
    factors = rng.normal(size=(groups[-1] + 1, samples)) * rng.uniform(0.3, 1.5, size=(groups[-1] + 1, 1))
    return np.corrcoef(factors[groups] + rng.normal(size=(p, samples)))


def pitprops():
    return pd.read_csv(data_file("pitprops_corr.csv")).select_dtypes("number")


def by_enumeration(S, k):
    subsets = np.array(list(combinations(range(len(S)), k)))
    return np.linalg.eigvalsh(S[subsets[:, :, None], subsets[:, None]])[:, -1].max()


def recomputed(S, k, point):
    X, U = point.matrix, point.multiplier
    assert np.linalg.eigvalsh(X)[0] > -1e-13
    assert np.trace(X) == pytest.approx(1, abs=1e-13)
    assert np.abs(X).sum() <= k + 1e-12
    assert np.count_nonzero(point.loading) <= k
    assert np.linalg.norm(point.loading) == pytest.approx(1)
    return np.vdot(S, X), np.linalg.eigvalsh(S + U)[-1] + k * np.abs(U).max()


@pytest.mark.parametrize("solver", TOLERANCES)
@pytest.mark.parametrize("k", [2, 5, 8])
def test_reference_optima(solver, k):
    result = mklopt.solve(SparsePCA(pitprops(), k), solver, tol=min(TOLERANCES[solver], 1e-6))
    assert result.primal == pytest.approx(optima("pitprops_corr.csv")[f"SparsePCA(S, k={k})"], rel=2e-6)


@pytest.mark.parametrize("solver", TOLERANCES)
def test_every_solver_proves_the_optimum_of_both_models_in_any_units(solver):
    S = factor_model(16)
    values = [SparsePCA(S, 4).to_cvxpy(side=side).solve("CLARABEL") for side in ("primal", "dual")]
    result = mklopt.solve(SparsePCA(1e-9 * S, 4), solver, tol=TOLERANCES[solver])
    assert result.status == "optimal"
    assert values == pytest.approx([1e9 * result.primal] * 2, rel=max(TOLERANCES[solver], 1e-6))
    assert recomputed(1e-9 * S, 4, result.point) == pytest.approx((result.primal, result.dual), rel=1e-11, abs=0)


@pytest.mark.parametrize("source", [lambda: factor_model(11), lambda: pitprops().to_numpy()])
def test_loading_and_bound_bracket_the_enumerated_optimum(source):
    S = source()
    for k in range(1, len(S) + 1):
        result, best = mklopt.solve(SparsePCA(S, k)), by_enumeration(S, k)
        assert 0.99 * best <= result.variance <= best + 1e-12 <= result.dual + 2e-12
        assert result.shortfall == pytest.approx(1 - result.variance / result.dual, abs=1e-12)


@given(st.integers(0, 10**6), st.floats(1, 9), st.sampled_from([1e-6, 1.0, 1e6]))
def test_bounds_bracket_the_optimum_at_any_point(seed, k, size):
    rng, S = np.random.default_rng(seed), factor_model(8, seed)
    problem = SparsePCA(S, k)
    bounds, optimum = problem.certify(*size * rng.normal(size=(2, 8, 8))), mklopt.solve(problem, tol=1e-7)
    assert bounds.primal <= optimum.dual + 1e-12
    assert optimum.primal <= bounds.dual + 1e-12
    assert recomputed(S, k, bounds.point) == pytest.approx((bounds.primal, bounds.dual))
    assert sum(problem.explain(bounds.point).terms.values()) == pytest.approx(bounds.gap)


@pytest.mark.parametrize("solver", ["admm", "first-order", VariableWorkingSet(SCS())])
def test_the_working_set_certifies_all_variables_in_any_order(solver):
    S, order = factor_model(320, samples=300), np.random.default_rng(1).permutation(320)
    result, shuffled = (mklopt.solve(SparsePCA(each, 5), solver, tol=1e-4) for each in (S, S[np.ix_(order, order)]))
    assert result.status == shuffled.status == "optimal"
    assert shuffled.primal == pytest.approx(result.primal, rel=1e-4)
    assert recomputed(S, 5, result.point) == pytest.approx((result.primal, result.dual), rel=1e-10)
    assert np.count_nonzero(result.point.matrix.diagonal()) < 160


def test_a_lanczos_value_is_not_trusted(monkeypatch):
    S = factor_model(320)
    top = np.linalg.eigvalsh(S)[-1]
    assert top <= largest_eigenvalue(S) <= top * (1 + 1e-11)
    monkeypatch.setattr("mklopt.base.spectra._lanczos", lambda *_: ([0.99 * top], None))
    assert largest_eigenvalue(S) == pytest.approx(top, rel=1e-13)


@pytest.mark.parametrize("solver", OWN)
@pytest.mark.parametrize(
    ("S", "optimum"),
    [(np.zeros((5, 5)), 0), (np.eye(1), 1), (np.ones((9, 9)), 3), (np.diag([1, 1e8, 1e-8]), 1e8), (-np.eye(4), -1)],
)
def test_degenerate_matrices(solver, S, optimum):
    result = mklopt.solve(SparsePCA(S, 3), solver)
    assert result.status == "optimal"
    assert (result.primal, result.variance) == pytest.approx((optimum, optimum), rel=1e-6)


def test_a_warm_start_that_is_optimal_takes_no_step():
    problem = SparsePCA(factor_model(60), 5)
    assert mklopt.solve(problem, start=mklopt.solve(problem, tol=1e-7)).iterations == 0


def test_without_a_limit_components_are_principal():
    S = factor_model(30)
    values, vectors = np.linalg.eigh(S)
    found = sparse_components(SparsePCA(S, 100), 3)
    assert found.explained_variance == pytest.approx(values[:-4:-1])
    assert np.abs(found.loadings @ vectors[:, :-4:-1]) == pytest.approx(np.eye(3), abs=1e-9)


def test_adjusted_variance_is_the_squared_diagonal_of_a_cholesky_factor():
    S = factor_model(24)
    found = sparse_components(SparsePCA(S, 5), [10, 10, 4, 2])
    expected = np.linalg.cholesky(found.loadings @ S @ found.loadings.T).diagonal() ** 2
    assert found.explained_variance == pytest.approx(expected)
    assert adjusted_variance(S, found.loadings) == pytest.approx(expected)
    assert adjusted_variance(S, found.loadings[[0, 0]]) == pytest.approx([expected[0], 0], abs=1e-12)
    assert found.table.non_zeros.tolist() == [10, 10, 4, 2]
    assert found.table.cumulative.iloc[-1] == pytest.approx(expected.sum() / 24)


def test_variables_keep_their_names():
    S = pd.DataFrame([[1, 0, 0.9], [0, 1, 0], [0.9, 0, 1]], index=list("abc"), columns=list("abc"))
    result = mklopt.solve(SparsePCA(S.iloc[::-1], 2))
    assert result.support.to_dict() == pytest.approx({"a": 0.5**0.5, "c": 0.5**0.5})
    assert result.explain().variables == ["a", "c"]
    assert result.problem.certify(loading=pd.Series({"b": 0, "c": 1, "a": 1})).primal == pytest.approx(1.9)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SparsePCA(np.eye(3), 0.5), "at least 1"),
        (lambda: SparsePCA(np.ones((5, 3)), 2), "SparsePCA.from_samples"),
        (lambda: SparsePCA(np.triu(np.ones((3, 3))), 2), "not symmetric"),
        (lambda: sparse_components(SparsePCA(np.eye(3), 2), 4), "from 1 to 3"),
        (lambda: mklopt.solve(SparsePCA(np.eye(1000), 2), "interior-point"), "too large.*Use admm"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_with_k_above_p_the_dual_is_that_of_the_k_as_given():
    S = factor_model(6)
    bounds = SparsePCA(S, 50).certify(np.eye(6), multiplier=-0.1 * S)
    U = bounds.point.multiplier
    assert bounds.dual == pytest.approx(np.linalg.eigvalsh(S + U)[-1] + 50 * np.abs(U).max(), rel=1e-12)


@pytest.mark.parametrize("k", [5, 15])
def test_admm_is_quick_where_no_sparse_direction_leads(k):
    """On pure noise every variable spoils the bound. On a random walk, inexact projections can fail to settle."""
    rng = np.random.default_rng(k)
    for X in (rng.normal(size=(100, 150)), rng.normal(size=(20, 70)).cumsum(axis=1)):
        problem = SparsePCA.from_samples(X, k)
        result = mklopt.solve(problem)
        assert result.status == "optimal" and result.trace["eigendecompositions"].iloc[-1] < 1000
        assert recomputed(problem.S, problem.k, result.point) == pytest.approx((result.primal, result.dual), rel=1e-10)


@given(st.integers(0, 10**6), st.sampled_from([0, 1e-3, 1, 1e3]), st.sampled_from([-np.inf, 0, 1e9]))
def test_the_water_level_leaves_the_total(seed, total, guess):
    rng = np.random.default_rng(seed)
    values, rates = rng.normal(size=30), rng.uniform(0.1, 10, 30)
    level = water_level(values, rates, total, guess)
    assert np.maximum(values - level * rates, 0).sum() == pytest.approx(total, abs=1e-12)


def test_auto_hands_over_when_every_window_of_a_chain_ties():
    S = 0.5 ** np.abs(np.subtract.outer(range(32), range(32)))
    result = mklopt.solve(SparsePCA(S, 5), tol=1e-8)
    assert result.status == "optimal" and "interior-point" in result.message
    assert recomputed(S, 5, result.point) == pytest.approx((result.primal, result.dual), rel=1e-10)
