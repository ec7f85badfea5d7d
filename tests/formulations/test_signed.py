"""Lanckriet's SDP: its certificate is recomputed from the definitions, for every solver and on degenerate input."""

from functools import cache

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mklopt
from mklopt.datasets import make_kernel_classification
from mklopt.formulations import SVM, LanckrietQCQP, LanckrietSDP
from mklopt.formulations.signed.orthonormal import pivoted_orthonormal
from mklopt.kernels import Gaussian, KernelBank, Linear
from mklopt.solvers.signed.cuts import least_distance
from tests.kernel_cases import five_kernels, generated
from tests.reference import optima, sample

FAMILIES = ["interior-point", "active-set", "first-order", "newton", "proximal-newton"]

K, y = generated(40)
X = np.random.default_rng(0).normal(size=(200, 6))
noisy = X[:, 0] + X[:, 1] + X[:, 5] > 0
LOW_RANK = KernelBank(X[:60], [Linear(columns=[j]) for j in range(5)])
TWICE = np.r_[:30, :10]
CONFLICT = K[:, TWICE][:, :, TWICE], np.append(y[TWICE[:-1]], 1 - y[9])

CASES = {
    "hinge": lambda: LanckrietSDP(K, y, trace=25),
    "squared hinge": lambda: LanckrietSDP(K, y, C=3, loss="squared_hinge"),
    "hard margin": lambda: LanckrietSDP(K, y, C=np.inf),
    "transduction": lambda: LanckrietSDP(K, y[:28]),
    "weighted": lambda: LanckrietSDP(K, y, sample_weight=np.arange(40) % 3),
    "regression": lambda: LanckrietSDP(K, 50 + 3 * y + K[0, 0], C=5, loss="epsilon_insensitive"),
    "one class": lambda: LanckrietSDP(K, loss="one_class", nu=0.3),
    "one kernel": lambda: LanckrietSDP(K[1], y),
    "repeated rows": lambda: LanckrietSDP(*CONFLICT, C=100),
    "dependent and zero kernels": lambda: LanckrietSDP([*K, K[1], K[0] + 3 * K[4], 0 * K[0]], y),
    "constant kernel": lambda: LanckrietSDP([*K, np.ones((40, 40))], y),
    "only a constant kernel": lambda: LanckrietSDP(np.ones((40, 40)), y),
    "low rank": lambda: LanckrietSDP(LOW_RANK, noisy[:60]),
    "low rank, C=1e6": lambda: LanckrietSDP(LOW_RANK, noisy[:60], C=1e6),
    "scaled": lambda: LanckrietSDP(K * np.array([1e8, 1, 1e-8, 1e8, 1e-8])[:, None, None], y),
    "C=1e-6": lambda: LanckrietSDP(K, y, C=1e-6),
    "C=1e6": lambda: LanckrietSDP(K, y, C=1e6),
    "one positive": lambda: LanckrietSDP(five_kernels(X), np.arange(200) == 7),
    "ten Gaussians": lambda: LanckrietSDP(
        KernelBank(X[:50], [Gaussian(g) for g in np.geomspace(0.003, 1, 10)]), noisy[:50]
    ),
}
# Here the rounding of K_η coef, or of weights in the millions, leaves a gap of about 1e-8.
ROUGH = ("low rank, C=1e6", "ten Gaussians")


@cache
def case(name):
    return CASES[name]()


def recomputed(problem, point):
    """Both objectives from their definitions, after checking that the point is feasible."""
    loss, rows, kernels = problem.loss, problem.labelled, problem.bank.matrices()
    combined, Z, a = np.tensordot(point.weights, kernels, 1), point.multiplier, loss.signed(point.alpha)
    traces = np.trace(kernels, axis1=1, axis2=2)
    rounding = 1e-15 * np.abs(point.weights) @ traces
    assert np.trace(combined) == pytest.approx(problem.trace, rel=1e-13, abs=rounding)
    assert np.linalg.eigvalsh(combined)[0] >= -1e-10 * problem.trace - rounding
    assert np.linalg.eigvalsh(Z)[0] >= -1e-14 * np.abs(Z).max()
    assert ((loss.lower <= a) & (a <= loss.upper)).all()
    assert abs(a.sum() - loss.total) <= 1e-13 * np.abs(a).sum()
    q = kernels[:, rows][:, :, rows] @ a[:, 0] @ a[:, 0]
    t = (q + np.tensordot(kernels, Z))[traces > 0] / traces[traces > 0]
    assert np.ptp(t) <= 1e-11 * t.max() + 1e-14 * np.vdot(a, a)
    g = combined[np.ix_(rows, rows)] @ point.coef
    primal = point.coef @ g / 2 + loss.losses(g[:, None] + point.bias).sum() + loss.total * point.bias
    return primal, loss.gains(a).sum() - t.max() * problem.trace / 2


def textbook(K, y, C, trace):
    """The textbook model, with two cones on the raw kernels."""
    n, y = len(y), np.where(y == y.max(), 1.0, -1.0)
    eta, t, bias, nu, delta = (
        cp.Variable(len(K)),
        cp.Variable((1, 1)),
        cp.Variable(),
        *(cp.Variable(n, nonneg=True) for _ in "ab"),
    )
    combined, edge = sum(eta[m] * K[m] for m in range(len(K))), (1 + nu - delta + bias * y)[:, None]
    schur = cp.bmat([[cp.multiply(np.outer(y, y), combined[:n, :n]), edge], [edge.T, t]])
    constraints = [combined >> 0, schur >> 0, cp.trace(combined) == trace]
    return cp.Problem(cp.Minimize(cp.sum(t) / 2 + C * cp.sum(delta)), constraints).solve("CVXOPT", kktsolver="qr")


@pytest.mark.parametrize("solver", [*FAMILIES, "scs"])
@pytest.mark.parametrize(("labels", "written"), [(60, "y"), (45, "y[:45]")])
@pytest.mark.parametrize("data", ["sonar.csv", "ionosphere.csv", "heart_statlog.csv"])
def test_reference_optima(data, labels, written, solver):
    X, y = sample(data, 60)
    tol = 1e-4 if solver in ("first-order", "scs") else 1e-8
    result = mklopt.solve(LanckrietSDP(five_kernels(X), y[:labels], C=1, trace=60), solver, tol=tol)
    optimum = optima(f"{data}, 60 rows, five_kernels")[f"LanckrietSDP(K, {written}, C=1, trace=60)"]
    assert result.status == "optimal"
    assert result.primal == pytest.approx(optimum, rel=max(tol, 1e-6))


@pytest.mark.parametrize("solver", FAMILIES)
@pytest.mark.parametrize("name", CASES)
def test_every_family_proves_every_case(name, solver):
    tol = 1e-4 if solver == "first-order" else 1e-6 if name in ROUGH else 1e-8
    result = mklopt.solve(case(name), solver, tol=tol)
    assert result.status == "optimal"
    assert recomputed(case(name), result.point) == pytest.approx((result.primal, result.dual), rel=tol / 10, abs=0)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("labels", [20, 14])
def test_both_sides_and_the_outside_solvers_agree_with_the_textbook(labels):
    problem = LanckrietSDP(K[:, :20, :20], y[:labels], C=2, trace=9)
    optimum = pytest.approx(textbook(K[:, :20, :20], y[:labels], 2, 9), rel=1e-5)
    for side in ("primal", "dual"):
        model = problem.conic_model("sdp", side)
        assert model.problem.solve("CLARABEL") == optimum
        assert min(problem.certify(**parts).relative_gap for parts in model.read()) < 1e-5
    for solver in ("auto", "clarabel", "cvxopt", "scs"):
        assert mklopt.solve(problem, solver).primal == optimum


@given(st.integers(0, 10**6), st.sampled_from(["hinge", "transduction", "low rank", "dependent and zero kernels"]))
def test_bounds_bracket_the_optimum_at_any_point(seed, name):
    problem, rng = case(name), np.random.default_rng(seed)
    n, rows, size = len(problem.labelled), problem.bank.n, 10 ** rng.uniform(-3, 3)
    shapes = {"weights": len(problem.bank), "alpha": n, "coef": n, "multiplier": (rows, rows)}
    bounds = problem.certify(**{part: size * rng.normal(size=shape) for part, shape in shapes.items()})
    optimum = mklopt.solve(problem)
    assert bounds.dual <= optimum.primal
    assert optimum.dual <= bounds.primal
    assert recomputed(problem, bounds.point) == pytest.approx((bounds.primal, bounds.dual))
    assert sum(problem.explain(bounds.point).terms.values()) == pytest.approx(bounds.gap)


@given(st.integers(0, 10**6))
def test_order_and_units_change_nothing(seed):
    rng = np.random.default_rng(seed)
    rows, order, units, c = (
        rng.permutation(40),
        rng.permutation(5),
        10 ** rng.uniform(-8, 8, 5),
        10 ** rng.uniform(-4, 4),
    )
    changed = LanckrietSDP((K * units[:, None, None])[order][:, rows][:, :, rows], y[rows], C=1 / c, trace=25 * c)
    result, base = mklopt.solve(changed, tol=1e-9), mklopt.solve(case("hinge"), tol=1e-9)
    assert c * result.primal == pytest.approx(base.primal, rel=1e-8)
    assert result.point.weights * units[order] / c == pytest.approx(base.point.weights[order], abs=1e-3)


def test_auto_leaves_the_cuts_when_kernels_are_many_or_rows_few():
    rows, labels, _ = make_kernel_classification(45, 6)
    many = KernelBank(rows, [Gaussian(gamma, columns=[j]) for j in range(6) for gamma in (0.1, 0.5, 2, 8)])
    assert mklopt.solve(LanckrietSDP(many.matrices()[:3], labels)).solver == "proximal-newton"
    assert mklopt.solve(LanckrietSDP(many.matrices()[:3, :40, :40], labels[:40])).solver == "interior-point"
    assert mklopt.solve(LanckrietSDP(many, labels)).solver == "interior-point"


def grid(columns, first, last):
    """Ten Gaussians, so close together that the last of them differ from the others only in their last few digits."""
    rows = X[:50, :columns]
    return KernelBank(rows, [Gaussian(gamma) for gamma in np.geomspace(first, last, 10)]).matrices(), noisy[:50]


@pytest.mark.parametrize("solver", FAMILIES)
def test_the_bounds_on_a_fine_grid_are_for_all_its_kernels(solver):
    kernels, labels = grid(6, 0.001, 0.1)
    problem = LanckrietSDP(kernels, labels)
    result = mklopt.solve(problem, solver, tol=1e-3)
    fewer = mklopt.solve(LanckrietSDP(kernels[problem.distinct_kernels], labels))
    assert result.status == fewer.status == "optimal"
    assert result.primal < 0.995 * fewer.dual
    assert recomputed(problem, result.point) == pytest.approx((result.primal, result.dual), rel=1e-3)
    assert "distinct_kernels" in result.message
    assert "distinct_kernels" not in fewer.message


@pytest.mark.filterwarnings("ignore::mklopt.driver.NotOptimalWarning")
@pytest.mark.parametrize(("solver", "steps"), [("interior-point", 60), ("proximal-newton", 15)])
@pytest.mark.parametrize(("columns", "first", "last"), [(6, 0.001, 0.1), (6, 0.001, 0.01), (1, 0.001, 0.01)])
def test_bounds_hold_however_a_fine_grid_is_rounded_on_the_way(columns, first, last, solver, steps):
    (kernels, labels), rows = grid(columns, first, last), np.random.default_rng(0).permutation(50)
    problems = LanckrietSDP(kernels, labels), LanckrietSDP(kernels[::-1, rows][:, :, rows], labels[rows])
    one, other = (mklopt.solve(problem, solver, tol=1e-8, max_iterations=steps) for problem in problems)
    assert one.status != "optimal"
    assert 0.99 * one.primal < other.dual < one.primal
    assert one.dual < other.primal


def test_smooth_kernels_stay_semidefinite_outside_their_range():
    problem = LanckrietSDP(*grid(1, 0.001, 0.01))
    result = mklopt.solve(problem, "interior-point", tol=1e-3)
    values = np.linalg.eigvalsh(problem.bank.combine(result.point.weights))
    assert result.status == "optimal"
    assert problem.basis.lift.any()
    assert values[0] > -1e-8 * values[-1]


def test_the_basis_spans_the_given_numbers_and_not_their_rounded_likes():
    first, second, tiny = (np.round(2**20 * (M + M.T)) for M in np.random.default_rng(0).normal(size=(3, 9, 9)))
    third = first + 3 * second + np.sign(tiny) * 2.0**-20  # exact in float64, with a remainder of 1e-13
    basis, triangle, order, remainders = pivoted_orthonormal(np.array([first, second, third, first - second]), 1e-14)
    flat, wanted = basis.reshape(3, -1), np.sign(tiny).ravel()
    assert remainders[-1] < 1e-12
    assert flat @ flat.T == pytest.approx(np.eye(3), abs=1e-14)
    assert wanted @ flat.T @ flat == pytest.approx(wanted, abs=1e-7)
    assert np.tensordot(triangle[:, order == 2].ravel(), basis, 1) == pytest.approx(third, rel=0, abs=1e-7)


def test_the_basis_is_made_by_each_solve_and_not_before():
    problem = LanckrietSDP(K, y)
    problem.start()
    assert "basis" not in vars(problem.weight_set)
    first = mklopt.solve(problem).problem.basis
    assert mklopt.solve(problem).problem.basis is not first


def test_negative_weights_beat_the_qcqp_and_one_kernel_is_an_svm():
    result = mklopt.solve(case("hinge"))
    assert result.point.weights.min() < 0
    assert result.primal < mklopt.solve(LanckrietQCQP(K, y, trace=25)).dual
    assert mklopt.solve(case("one kernel")).primal == pytest.approx(mklopt.solve(SVM(K[1], y)).primal, rel=1e-6)


def test_dependent_and_zero_kernels_get_no_weight_and_are_mentioned():
    result = mklopt.solve(case("dependent and zero kernels"))
    assert result.primal == pytest.approx(mklopt.solve(LanckrietSDP(K, y)).primal, rel=1e-6)
    assert (np.count_nonzero(result.point.weights), result.point.weights[-1]) == (5, 0)
    assert "The other kernels combine to give" in result.message


def test_unlabelled_ids_are_predicted():
    ids = [f"s{i}" for i in range(40)]
    frames = [pd.DataFrame(kernel, ids, ids) for kernel in K]
    result = mklopt.solve(LanckrietSDP(frames, pd.Series(y, ids)[12:][::-1]))
    f = np.tensordot(result.point.weights, K, 1)[:12, 12:] @ result.point.coef + result.point.bias
    assert result.decision_function() == pytest.approx(f)
    assert result.predict().tolist() == (f > 0).tolist()
    shuffled = pd.DataFrame(result.point.multiplier, ids, ids).iloc[::-1, ::-1]
    assert result.problem.certify(**result.point.parts() | {"multiplier": shuffled}).dual == pytest.approx(result.dual)


@pytest.mark.filterwarnings("ignore::mklopt.driver.NotOptimalWarning")
@pytest.mark.parametrize("solver", [*FAMILIES, "scs", "cvxopt"])
@pytest.mark.parametrize(("kernels", "labels"), [CONFLICT, (LOW_RANK, noisy[:60])])
def test_an_inseparable_hard_margin_ends_with_its_ray(kernels, labels, solver):
    result = mklopt.solve(LanckrietSDP(kernels, labels, C=np.inf), solver)
    a = np.where(labels, 1, -1) * result.ray
    assert result.status == "infeasible"
    assert (result.ray.min(), result.ray.sum(), a.sum()) == pytest.approx((0, 1, 0), abs=1e-2)
    assert np.abs(np.asarray(kernels) @ a @ a).max() < 1e-12


@pytest.mark.filterwarnings("ignore::mklopt.driver.NotOptimalWarning")
@pytest.mark.parametrize("solver", FAMILIES)
def test_an_unreachable_tolerance_stalls(solver):
    result = mklopt.solve(case("hinge"), solver, tol=0)
    assert result.status == "stalled"
    assert 0 < result.relative_gap < 1e-8


@pytest.mark.parametrize("solver", ["active-set", "newton", "proximal-newton"])
def test_a_warm_start_saves_steps(solver):
    problem = case("hinge").replace(C=1.01)
    warm = mklopt.solve(problem, solver, start=mklopt.solve(case("hinge")))
    assert warm.iterations < mklopt.solve(problem, solver).iterations


def test_the_explanation_splits_the_kernels_term_by_eigenvector():
    explanation = mklopt.solve(case("transduction"), tol=1e-3).explain()
    assert explanation.spectrum.gap.sum() == pytest.approx(explanation.terms["kernels"], rel=1e-6)
    assert "K_η ⪰ 0" in repr(case("transduction").describe())


@given(st.integers(0, 10**6))
def test_least_distance_meets_its_kkt_conditions(seed):
    rng = np.random.default_rng(seed)
    C = rng.normal(size=(12, 4))
    h = C @ rng.normal(size=4) - rng.uniform(size=12)
    u, z = least_distance(C, h)
    assert z.min() >= 0
    assert (C @ u - h).min() >= -1e-12
    assert (z @ (C @ u - h), *u) == pytest.approx((0, *z @ C), abs=1e-11)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: LanckrietSDP(K, np.arange(40) % 3), "two classes, but y has 3"),
        (lambda: LanckrietSDP(0 * K, y), "every kernel is zero"),
        (lambda: LanckrietSDP(KernelBank(np.ones((50_000, 1)), [Linear()]), [0, 1]), "too many.*Use LanckrietQCQP"),
        (lambda: mklopt.solve(case("hinge"), "smo"), "These fit: interior-point, active-set, first-order, newton"),
        (lambda: case("hinge").certify(multiplier=np.eye(3)), r"multiplier must have the shape \(40, 40\)"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
