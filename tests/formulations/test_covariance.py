"""The graphical lasso as a formulation: its input, certificate, presolve and model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.sparse import csr_array

import mklopt
from mklopt.datasets import make_network
from mklopt.formulations import SparseInverseCovariance
from mklopt.formulations.covariance.matrices import log_det, sparse_log_det

seeds = st.integers(0, 10**6)


def correlation(n=60, p=8, seed=0, graph="random"):
    return np.corrcoef(make_network(n, p, graph=graph, seed=seed)[0].T)


def objective(S, widths, precision):
    support = precision != 0
    return np.vdot(S, precision) - np.linalg.slogdet(precision)[1] + widths[support] @ np.abs(precision[support])


def assert_proven(problem, answer):
    """Recompute both bounds from the point, with none of the package's code."""
    S, precision, W = problem.S, answer.point.precision, answer.point.covariance
    widths = np.broadcast_to(problem.penalty, S.shape).copy()
    if not problem.penalize_diagonal:
        np.fill_diagonal(widths, 0)
    for matrix in (precision, W):
        assert np.array_equal(matrix, matrix.T)
        np.linalg.cholesky(matrix)
    assert (np.abs(W - S) <= widths).all()
    allowance = 1e-7 * len(S) + 1e-15 * precision.diagonal() @ W.diagonal()  # for rounding, by the condition number
    assert answer.primal == pytest.approx(objective(S, widths, precision), abs=allowance)
    assert answer.dual == pytest.approx(np.linalg.slogdet(W)[1] + len(S), abs=allowance)
    assert answer.relative_gap == pytest.approx(answer.gap / len(S))


@given(seeds, st.booleans(), st.sampled_from(["precision", "covariance", "both"]), st.sampled_from([1e-3, 0.3, 30]))
def test_bounds_bracket_the_optimum_at_any_point(seed, diagonal, given_parts, noise):
    rng = np.random.default_rng(seed)
    problem = SparseInverseCovariance(correlation(n=6, seed=seed), 0.1, diagonal)
    best = mklopt.solve(problem, tol=1e-9)
    parts = {name: part + noise * rng.standard_normal(part.shape) for name, part in best.point.parts().items()}
    bounds = problem.certify(**{name: part for name, part in parts.items() if given_parts in (name, "both")})
    assert_proven(problem, bounds)
    assert bounds.dual <= best.primal and best.dual <= bounds.primal


def test_either_half_of_the_optimum_proves_it():
    problem = SparseInverseCovariance(correlation(), 0.1)
    point = mklopt.solve(problem, tol=1e-13).point
    assert problem.certify(precision=point.precision).relative_gap < 1e-10
    bounds = problem.certify(covariance=point.covariance)
    assert bounds.relative_gap < 1e-10
    assert np.array_equal(bounds.point.precision != 0, point.precision != 0)


def test_two_variables_have_a_closed_form():
    result = mklopt.solve(SparseInverseCovariance([[4, 1.5], [1.5, 1]], 0.5), tol=1e-12)
    assert result.point.covariance == pytest.approx(np.array([[4, 1], [1, 1]]))
    assert result.primal == pytest.approx(np.log(3) + 2)
    assert result.partial_correlations[0, 1] == pytest.approx(0.5)


@given(seeds)
def test_order_and_units_do_not_matter(seed):
    rng, S = np.random.default_rng(seed), correlation(seed=seed)
    order, unit = rng.permutation(8), 10 ** rng.uniform(-8, 8, 8)
    units = np.outer(unit, unit)
    plain = mklopt.solve(SparseInverseCovariance(S, 0.15), tol=1e-12)
    problem = SparseInverseCovariance(S[np.ix_(order, order)] * units, 0.15 * units)
    moved = mklopt.solve(problem, tol=1e-12)
    assert_proven(problem, moved)
    assert moved.primal == pytest.approx(plain.primal + 2 * np.log(unit).sum(), abs=1e-9)
    assert moved.point.precision * units == pytest.approx(plain.point.precision[np.ix_(order, order)], abs=1e-5)


@pytest.mark.parametrize("side", ["primal", "dual"])
@pytest.mark.parametrize("form", SparseInverseCovariance.conic_forms)
def test_conic_models_have_the_same_optimum(form, side):
    penalty = np.full((6, 6), 0.1)
    penalty[0, 1] = penalty[1, 0] = np.inf
    penalty[2, 3] = penalty[3, 2] = 0
    problem = SparseInverseCovariance(3 * correlation(p=6), penalty, penalize_diagonal=True)
    result, model = mklopt.solve(problem, tol=1e-10), problem.conic_model(form, side)
    assert model.problem.solve(solver="CLARABEL") == pytest.approx(result.primal, abs=1e-5)
    assert problem.certify(**model.read()[0]).relative_gap < 1e-6
    assert result.point.precision[0, 1] == 0 != result.point.precision[2, 3]


def test_the_presolve_finds_the_components_and_their_objectives_add_up():
    S = block_diag(correlation(200, 30, 1, "chain"), [[5.0]], 9 * correlation(200, 26, 2, "chain")) + 0.001
    order = np.random.default_rng(0).permutation(57)
    problem = SparseInverseCovariance(S[np.ix_(order, order)], 0.05)
    reduction = problem.reduce()
    assert [len(piece) for piece in reduction.problems] == [30, 26]
    total = reduction.objective(sum(mklopt.solve(piece, tol=1e-10).primal for piece in reduction.problems))
    assert total == pytest.approx(mklopt.solve(problem, tol=1e-10).primal)


@pytest.mark.parametrize("shift", [1.5, 0.9])
def test_structured_determinants(shift):
    chain = shift * np.eye(300) - 0.5 * np.eye(300, k=1) - 0.5 * np.eye(300, k=-1)
    order = np.random.default_rng(0).permutation(603)
    matrix = block_diag(chain, 2 * np.eye(1), [[2, 1], [1, 2]], 3 * chain)[np.ix_(order, order)]
    expected = np.linalg.slogdet(matrix)[1] if shift > 1 else -np.inf
    assert log_det(matrix) == pytest.approx(expected) == sparse_log_det(csr_array(matrix))


def test_tables_are_aligned_by_name():
    names, rng = list("abcdefgh"), np.random.default_rng(0)
    S, widths = correlation(), rng.uniform(0.02, 0.1, (8, 8))
    widths += widths.T

    def shuffled(matrix):
        return pd.DataFrame(matrix, names, names).iloc[rng.permutation(8), rng.permutation(8)]

    plain = mklopt.solve(SparseInverseCovariance(S, widths), tol=1e-12)
    problem = SparseInverseCovariance(shuffled(S), shuffled(widths))
    result = mklopt.solve(problem.replace(penalize_diagonal=False), tol=1e-12)
    assert result.precision.loc[names, names].to_numpy() == pytest.approx(plain.precision, abs=1e-5)
    assert problem.certify(shuffled(plain.precision)).relative_gap < 1e-9
    strongest = result.edges.iloc[0]
    assert strongest.partial_correlation == result.partial_correlations.loc[strongest.source, strongest.target]
    assert SparseInverseCovariance(pd.DataFrame(S, columns=names)).names == names


def test_the_callers_arrays_are_kept_apart():
    S, W = correlation(), 5 * np.ones((8, 8))
    before, problem = S.copy(), SparseInverseCovariance(S)
    result = mklopt.solve(problem)
    covariance = result.point.covariance.copy()
    problem.certify(W, W)
    mklopt.solve(problem.replace(penalty=0.01), start=result)
    assert np.array_equal(S, before) and (W == 5).all() and np.array_equal(result.point.covariance, covariance)
    assert not np.shares_memory(S, problem.S)
    assert np.array_equal(pickle.loads(pickle.dumps(result)).point.precision, result.point.precision)


def test_rounded_input_is_accepted():
    S = correlation()
    rounded = (S * (1 + 1e-7 * np.triu(np.ones_like(S)))).astype(np.float32)
    optimum = mklopt.solve(SparseInverseCovariance(S)).primal
    assert mklopt.solve(SparseInverseCovariance(rounded.tolist())).primal == pytest.approx(optimum, abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, np.nan], [0, 1]],), "NaN in row 0, column 1"),
        (([[1, 0.5], [0.4, 1]],), "not symmetric"),
        ((np.ones((5, 2)),), "from_samples"),
        ((np.eye(2), -0.1), "penalty must be a non-negative"),
        ((np.eye(2), [[0, 1], [2, 0]]), "penalty must be symmetric"),
        ((np.eye(2), [[0, -1], [-1, 0]]), "penalty must be non-negative"),
        ((np.eye(2), np.ones(2)), "shape of S"),
        ((np.eye(2), np.inf, True), "infinite on the diagonal"),
        ((pd.DataFrame(np.diag([1, 0]), ["a", "b"], ["a", "b"]),), "'b' is zero.*penalize_diagonal"),
        ((pd.DataFrame(np.eye(2), ["a", "c"], ["a", "b"]),), "lacks the ids 'b'"),
    ],
)
def test_bad_input_names_the_culprit(arguments, message):
    with pytest.raises(ValueError, match=message):
        SparseInverseCovariance(*arguments)


def test_from_samples():
    X = make_network(4000, 6)[0]
    assert pytest.approx(np.corrcoef(X.T)) == SparseInverseCovariance.from_samples(X * 1e200).S
    ranked = SparseInverseCovariance.from_samples(np.exp(3 * X), correlation="rank").S
    assert ranked == pytest.approx(pd.DataFrame(X).corr("spearman").to_numpy())
    with pytest.raises(ValueError, match="column 'flat' of X is constant"):
        SparseInverseCovariance.from_samples(pd.DataFrame(X).assign(flat=0.1))
    with pytest.raises(ValueError, match=r"too many.*transpose"):
        SparseInverseCovariance.from_samples(np.arange(2e6).reshape(2, -1))


@pytest.mark.parametrize("graph", ["chain", "hub", "random"])
def test_the_strongest_edges_are_the_true_ones(graph):
    X, truth = make_network(5000, 20, graph=graph)
    true_edges = set(zip(*np.nonzero(np.triu(truth, 1)), strict=True))
    edges = mklopt.solve(SparseInverseCovariance.from_samples(X, 0.02)).edges.head(len(true_edges))
    assert set(zip(edges.source, edges.target, strict=True)) == true_edges
    assert np.array_equal(np.sign(edges.partial_correlation), -np.sign(truth[edges.source, edges.target]))


def test_the_graph_shows_each_edge_and_keeps_names_as_text():
    import matplotlib.pyplot as plt

    table = pd.DataFrame(make_network(200, 4)[0], columns=["$a", r"$\bad$", "_c", "d"])
    result = mklopt.solve(SparseInverseCovariance.from_samples(table, 0.2))
    ax = result.plot_graph(groups=pd.Series([r"$\no$", "_x", "_x", "y"], table.columns))
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.texts] == list(table.columns)
    assert len(ax.collections[0].get_segments()) == len(result.edges) > 0
    assert mklopt.solve(SparseInverseCovariance(np.eye(70))).plot_graph().get_title() == "70 variables, 0 edges"
    plt.close("all")


def test_the_gap_splits_into_entries_and_stationarity():
    problem = SparseInverseCovariance(correlation(), 0.1)
    precision, W = np.linalg.inv(problem.S), problem.start().covariance
    explanation = problem.explain(precision=precision, covariance=W)
    product = W @ precision
    assert explanation.terms["stationarity"] == pytest.approx(product.trace() - np.linalg.slogdet(product)[1] - 8)
    assert explanation.entries["gap"].min() >= 0
    assert explanation.entries["gap"].sum() == pytest.approx(explanation.terms["entries"])
    assert mklopt.solve(problem, tol=1e-13).explain().conditions["residual"].max() < 1e-5
    assert "W_ii = S_ii" in repr(problem.describe())
    assert "W_ii" not in repr(problem.replace(penalize_diagonal=True).describe())
