"""Every solver of the graphical lasso, on ordinary, hard and unsolvable problems."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from threadpoolctl import threadpool_limits

import mklopt
from mklopt.driver import NotOptimalWarning
from mklopt.formulations import SparseInverseCovariance
from mklopt.solvers import Candidate
from mklopt.solvers.covariance.active_set import CovarianceActiveSet
from mklopt.solvers.covariance.hessian import Entries
from mklopt.solvers.covariance.interior_point import CovarianceInteriorPoint
from mklopt.solvers.covariance.newton import CovarianceNewton
from tests.formulations.test_covariance import assert_proven, correlation
from tests.reference import data_file, optima, reference_file

OWN = ["block-coordinate", "interior-point", "active-set", "newton", "first-order", "admm"]
ITERATIVE = [
    CovarianceInteriorPoint(direct=False),
    CovarianceActiveSet(direct_limit=0),
    CovarianceNewton(direct_limit=0),
]


def solved(problem, solver="auto", tol=1e-6, **options):
    result = mklopt.solve(problem, solver, tol=tol, **options)
    assert result.status == "optimal"
    assert_proven(problem, result)
    return result


def normal(n, p, seed=0):
    return np.random.default_rng(seed).standard_normal((n, p))


def indefinite(p=20):
    noise = np.triu(0.25 * normal(p, p), 1)
    return correlation(100, p) + noise + noise.T


def pinned(p, members, elsewhere=0.2):
    penalty = np.full((p, p), elsewhere)
    penalty[np.ix_(members, members)] = 0
    return penalty


@pytest.mark.parametrize("solver", [*OWN, *ITERATIVE, "clarabel", "scs"], ids=str)
def test_solvers_agree_on_the_optimum_and_its_zeros(solver):
    penalty = pinned(14, [2, 5], 0.08)
    penalty[0, 1] = penalty[1, 0] = np.inf
    problem = SparseInverseCovariance(7 * correlation(10, 14, graph="chain"), 7 * penalty, penalize_diagonal=True)
    best, result = solved(problem, "newton", 1e-13), solved(problem, solver, 1e-8)
    assert result.primal == pytest.approx(best.primal, abs=2e-7)
    assert np.array_equal(result.point.precision != 0, best.point.precision != 0)


@pytest.mark.parametrize("solver", [*OWN, "clarabel", "scs"])
def test_reference_optima(solver):
    S = np.log(pd.read_csv(data_file("sachs.csv.gz"))).corr()
    expected = optima("sachs.csv.gz, correlations of the logs")
    for penalty, diagonal in ((0.05, False), (0.05, True), (0.3, False), (0.3, True)):
        optimum = expected[f"SparseInverseCovariance(S, penalty={penalty}, penalize_diagonal={diagonal})"]
        result = solved(SparseInverseCovariance(S, penalty, diagonal), solver, 1e-8 if solver in OWN else 1e-7)
        assert result.primal == pytest.approx(optimum, abs=3e-6)


def test_cvxopt_runs_on_the_quadrature_form():
    solved(SparseInverseCovariance(correlation(p=5)), "cvxopt/quadrature")


def test_reference_hard_cases():
    for case in json.loads(reference_file("hard-covariances/index.json").read_text()):
        S = np.loadtxt(reference_file(f"hard-covariances/{case['file']}"), delimiter=",")
        if case["expect"] == "optimal":
            result = solved(SparseInverseCovariance(S, case["penalty"]))
            assert result.primal == pytest.approx(case["optimum"], abs=1e-6 * len(S))
        elif S.diagonal().min() > 0:
            assert_unbounded(SparseInverseCovariance(S, case["penalty"]))
        else:
            with pytest.raises(ValueError, match="constant column"):
                SparseInverseCovariance(S, case["penalty"])


HARD = {
    "one variable": ([[4.0]], 0.1),
    "two samples": (np.corrcoef(normal(2, 20).T), 1e-3),
    "few samples, tiny penalty": (np.corrcoef(normal(5, 30).T), 1e-6),
    "collinear": (np.corrcoef((normal(200, 3) @ normal(3, 25, 1) + 1e-5 * normal(200, 25, 2)).T), 1e-5),
    "repeated columns": (np.corrcoef(np.tile(normal(50, 6), 3).T), 1e-5),
    "mixed units": (np.cov((normal(8, 20) * np.geomspace(1e-4, 1e2, 20)).T), 0.1),
    "indefinite": (indefinite(), 0.2),
    "singular with free entries": (np.corrcoef(normal(6, 15).T), pinned(15, [0, 1, 2, 3], 0.01)),
    "known graph": (np.corrcoef(normal(4, 12).T), np.where(np.eye(12, k=1) + np.eye(12, k=-1), 0, np.inf)),
    "no penalty, nearly singular": (np.corrcoef((normal(99, 1) + 2e-4 * normal(99, 15, 1)).T), 0),
    "infinite penalty": (correlation(), np.inf),
}


@pytest.mark.parametrize("case", HARD)
def test_auto_certifies_hard_cases(case):
    solved(SparseInverseCovariance(*HARD[case]))


@pytest.mark.parametrize("solver", OWN)
@pytest.mark.parametrize("case", ["one variable", "two samples", "indefinite", "known graph"])
def test_each_family_takes_degenerate_input(case, solver):
    solved(SparseInverseCovariance(*HARD[case]), solver, 1e-4 if solver in ("first-order", "admm") else 1e-8)


def nearly_rank_three(p, noise):
    return np.corrcoef((normal(500, 3) @ normal(3, p, 1) + noise * normal(500, p, 2)).T)


@pytest.mark.parametrize("elsewhere", [np.inf, 0.1])
@pytest.mark.parametrize("noise", [1e-3, 1e-4])
@pytest.mark.parametrize("graph", ["band", "random"])
def test_unpenalised_entries_of_a_nearly_singular_matrix(graph, noise, elsewhere):
    """W can't move on those entries, so the solution is about as ill-conditioned as S: up to 1e9."""
    draws, distances = normal(20, 20, 3), np.abs(np.subtract.outer(range(20), range(20)))
    free = distances <= 3 if graph == "band" else draws + draws.T > 0
    result = solved(SparseInverseCovariance(nearly_rank_three(20, noise), np.where(free, 0, elsewhere)))
    assert np.linalg.cond(result.point.covariance) > 1 / noise**2
    assert elsewhere < np.inf or not result.point.precision[~free & (distances > 0)].any()


def test_a_known_graph_on_many_nearly_dependent_variables():
    band = np.abs(np.subtract.outer(range(80), range(80))) <= 3
    problem = SparseInverseCovariance(nearly_rank_three(80, 1e-3), np.where(band, 0, np.inf))
    result = solved(problem)
    assert "active-set" in result.message
    # The graph is chordal, so log det W is that of its cliques less that of their overlaps.
    volumes = [[np.linalg.slogdet(problem.S[i : i + size, i : i + size])[1] for i in range(77)] for size in (4, 3)]
    assert result.dual == pytest.approx(sum(volumes[0]) - sum(volumes[1][1:]) + 80, abs=80e-6)


def test_a_gap_below_the_rounding_of_w_is_a_stall_that_says_so():
    with pytest.warns(NotOptimalWarning, match="too ill-conditioned"):
        result = mklopt.solve(SparseInverseCovariance(np.corrcoef(normal(5, 30).T), 2e-11))
    assert result.status == "stalled" and 0 < result.relative_gap < 1e-3


def test_auto_says_when_it_changes_method():
    triplets, widths = np.repeat(normal(40, 6), 3, axis=1), 0.1 + np.abs(normal(18, 18, 1))
    assert (
        "interior-point" in solved(SparseInverseCovariance(np.corrcoef(triplets.T), 1e-3 * widths * widths.T)).message
    )
    assert (
        "first-order"
        in solved(SparseInverseCovariance.from_samples(normal(900, 150) + normal(900, 1, 1), 1e-4)).message
    )
    assert not solved(SparseInverseCovariance(correlation())).notes


def assert_unbounded(problem, solver="auto"):
    with pytest.warns(NotOptimalWarning, match="Raise the penalty"):
        result = mklopt.solve(problem, solver)
    assert result.status == "unbounded"
    ray, off_diagonal = result.ray, ~np.eye(len(problem), dtype=bool)
    assert np.linalg.eigvalsh(ray)[0] > -1e-14 and ray.trace() == pytest.approx(1)
    assert np.vdot(problem.S, ray) + (problem.penalty * np.abs(ray))[off_diagonal].sum() <= 2e-12


@pytest.mark.parametrize("solver", ["auto", *OWN])
@pytest.mark.parametrize(
    ("S", "penalty"),
    [
        (indefinite(), 0.01),
        (block_diag(correlation(100, 30), indefinite(30), [[1]]), 0.02),
        (np.corrcoef(normal(5, 10).T), 0),
        (np.corrcoef(normal(2, 250).T), 0),
        (np.corrcoef(normal(4, 12).T), pinned(12, [1, 3, 5, 7, 9])),
        ([[1, 1.25], [1.25, 1]], 0.25),
    ],
    ids=["indefinite", "one component", "singular", "rank one", "singular block", "critical"],
)
def test_no_solution_is_proven_by_a_ray(S, penalty, solver):
    assert_unbounded(SparseInverseCovariance(S, penalty), solver)


def test_one_null_vector_among_many_variables_is_found_and_checked():
    X = normal(900, 700)
    problem = SparseInverseCovariance.from_samples(np.column_stack([X, X.sum(axis=1)]), 0)
    assert_unbounded(problem)
    assert problem.certify(np.eye(701), np.eye(701), null_vector=np.ones(701)).ray is None
    twins = SparseInverseCovariance(np.ones((2, 2)), 0)
    assert twins.certify(np.eye(2), null_vector=[1, -1]).ray.direction == pytest.approx(
        np.array([[1, -1], [-1, 1]]) / 2
    )
    assert twins.replace(penalty=1e-6).certify(np.eye(2), null_vector=[1, -1]).ray is None


def test_the_critical_penalty_divides_solved_from_unbounded():
    import cvxpy as cp

    S, W = indefinite(12), cp.Variable((12, 12), PSD=True)
    critical = cp.Problem(cp.Minimize(cp.max(cp.abs(W - S))), [cp.diag(W) == 1]).solve(solver="CLARABEL")
    solved(SparseInverseCovariance(S, 1.001 * critical))
    assert_unbounded(SparseInverseCovariance(S, 0.999 * critical))


@pytest.mark.parametrize("solver", [*OWN, "scs"])
@pytest.mark.parametrize("threads", [1, 2])
def test_components_are_solved_apart_by_any_solver(solver, threads):
    blocks = [correlation(80, 13 + seed, seed, "chain") for seed in range(3)]
    with threadpool_limits(threads):
        result = solved(SparseInverseCovariance(block_diag(*blocks, np.eye(2)), 0.1), solver)
    apart = sum(mklopt.solve(SparseInverseCovariance(block, 0.1)).primal for block in blocks)
    assert result.primal == pytest.approx(apart + 2, abs=1e-4)


def test_a_solver_that_gives_up_on_components_has_stalled():
    class Idle:
        def iterate(self, problem, start, run):
            if len(problem) > 13:
                yield Candidate(precision=start.precision)

    S = block_diag(correlation(80, 13, 0, "chain"), correlation(80, 14, 1, "chain"))
    with pytest.warns(NotOptimalWarning):
        result = mklopt.solve(SparseInverseCovariance(S), Idle())
    assert (result.status, result.primal) == ("stalled", pytest.approx(27))


@pytest.mark.filterwarnings("ignore::mklopt.driver.NotOptimalWarning")
@pytest.mark.parametrize("solver", OWN)
def test_a_tolerance_below_rounding_ends_by_itself(solver):
    result = mklopt.solve(SparseInverseCovariance(1e3 * correlation(6, 12), 10), solver, tol=0)
    assert result.status == ("stalled" if result.gap > 0 else "optimal") and abs(result.relative_gap) < 1e-8


@pytest.mark.parametrize("solver", ["block-coordinate", "newton", "active-set", "first-order", "admm"])
def test_warm_starts_save_steps_along_a_path(solver):
    problem, penalties = SparseInverseCovariance(correlation(30, 24)), np.geomspace(0.2, 0.1, 8)
    warm = mklopt.path(problem, solver, penalty=penalties).results
    cold = [mklopt.solve(problem.replace(penalty=penalty), solver) for penalty in penalties]
    assert [result.primal for result in warm] == pytest.approx([result.primal for result in cold], abs=1e-4)
    assert sum(result.iterations for result in warm) < sum(result.iterations for result in cold)


@pytest.mark.parametrize("solver", OWN)
def test_a_start_from_other_data_does_no_harm(solver):
    other = mklopt.solve(SparseInverseCovariance(100 * correlation(4, 20, seed=1), 0.1))
    solved(SparseInverseCovariance(correlation(8, 20), 0.2), solver, start=other)


def test_newton_converges_quadratically():
    gaps = [
        step.bounds.relative_gap for step in mklopt.iterate(SparseInverseCovariance(correlation()), "newton", tol=1e-13)
    ]
    assert sum(gap < 1e-3 for gap in gaps) <= 4 and gaps[-1] <= 1e-13


@pytest.mark.parametrize("share", [0.05, 0.6])
def test_the_hessian_matches_the_taylor_remainder(share):
    rng, precision = np.random.default_rng(0), np.linalg.inv(correlation(200, 70))
    entries, W = Entries.where(rng.random((70, 70)) < share), correlation(200, 70)
    x = 1e-5 * rng.standard_normal(len(entries))
    volumes = [np.linalg.slogdet(precision + t * entries.matrix(x))[1] for t in (-1, 0, 1)]
    curvature = 2 * volumes[1] - volumes[0] - volumes[2]
    assert x @ entries.hessian(W) @ x == pytest.approx(curvature, rel=1e-4)
    assert np.sum((np.vstack([*entries.hessian_root(np.linalg.cholesky(W))]) @ x) ** 2) == pytest.approx(
        curvature, rel=1e-4
    )
    assert entries.sandwich(W, x) == pytest.approx(entries.of(W @ entries.matrix(x) @ W))


def test_the_direct_step_is_refused_where_it_cannot_fit():
    with pytest.raises(ValueError, match=r"too large for interior-point.*block-coordinate"):
        mklopt.solve(SparseInverseCovariance(np.eye(900) + 0.5), CovarianceInteriorPoint(direct=True))
