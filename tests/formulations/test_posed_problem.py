"""Offsets, units and near dependence change neither an optimum nor whether there is one."""

import numpy as np
import pytest
from scipy import sparse

import mklopt
from mklopt.base.offsets import Offsets, exactly_balanced, precise_products
from mklopt.formulations import (
    SKM,
    SVM,
    LanckrietQCQP,
    LanckrietSDP,
    Lasso,
    LinearMKL,
    LpMKL,
    SparseInverseCovariance,
    SparsePCA,
    TraceCriterion,
    make_loss,
)
from mklopt.kernels import Custom, Gaussian, KernelBank, Linear, Polynomial, per_feature
from mklopt.kernels._sources import sourcing

pytestmark = pytest.mark.filterwarnings("ignore::mklopt.NotOptimalWarning")

rng = np.random.default_rng(0)
X = np.round(16 * rng.standard_normal((60, 3))) / 16  # so that adding an offset rounds nothing
NOISY, SEPARABLE = X[:, 0] + 0.4 * rng.standard_normal(60) > 0, X[:, 0] > 0
UNIX_TIME = X * [600, 1, 1] + [1.7e9, 0, 0]


def by_column(X, normalize=None):
    return KernelBank(X, per_feature(Linear(), 3), normalize)


def linear(X):
    return KernelBank(X, Linear())


SAME = {
    "trace criterion, time": (lambda X: TraceCriterion(by_column(X), NOISY), UNIX_TIME),
    "variance, time": (lambda X: SKM(by_column(X, "variance"), NOISY), UNIX_TIME),
    "variance, sparse time": (lambda X: SKM(by_column(sparse.csr_array(X), "variance"), NOISY), UNIX_TIME),
    "QCQP, tiny": (lambda X: LanckrietQCQP(by_column(X), NOISY), X * [1e-15, 1, 1]),
    "QCQP, huge": (lambda X: LanckrietQCQP(by_column(X), NOISY), X * [1, 1e15, 1]),
    "signed, tiny": (lambda X: LanckrietSDP(by_column(X), NOISY), X * [1e-15, 1, 1]),
    "trace, tiny": (lambda X: LpMKL(by_column(X, "trace"), NOISY, 100), X * [1e-15, 1, 1]),
    "diagonal, tiny": (lambda X: SVM(KernelBank(X, Linear(), "diagonal"), NOISY), X * 1e-15),
    "hard margin": (lambda X: SVM(linear(X), SEPARABLE, np.inf), X + np.array([0, 0, 1e7])),
    "regression": (lambda Z: SVM(linear(Z), X[:, 0] ** 3, loss="epsilon_insensitive"), X + 1e6),
    "linear MKL": (lambda X: LinearMKL(X, NOISY), X + 1e7),
    "linear MKL, hard margin": (lambda X: LinearMKL(X, SEPARABLE, np.inf), X + np.array([0, 0, 1e9])),
    "network": (SparseInverseCovariance.from_samples, 16 * X + 1.7e15),
}


@pytest.mark.parametrize("name", SAME)
def test_an_equivalent_problem_has_the_same_optimum(name):
    pose, moved = SAME[name]
    plain, result = mklopt.solve(pose(X)), mklopt.solve(pose(moved))
    assert result.status == "optimal"
    assert result.primal == pytest.approx(plain.primal, rel=2e-6)
    if name != "network":
        assert result.decision_function(moved) == pytest.approx(plain.decision_function(X), abs=0.02)
        assert sum(result.explain().terms.values()) == pytest.approx(0, abs=2e-6 * result.primal)


THIN = {
    "tiny units": KernelBank(X * [1e-14, 1, 1], Linear()),
    "nearly equal columns": KernelBank(np.column_stack([X[:, 1] + 1e-10 * X[:, 0], X[:, 1]]), Linear()),
    "a polynomial with an offset": KernelBank(X + 1e7, Polynomial(2)),
    "a very wide Gaussian": KernelBank(X, Gaussian(1e-17)),
    "a matrix with an offset": (X + 1e7) @ (X + 1e7).T,
}


@pytest.mark.parametrize("name", THIN)
def test_a_margin_below_rounding_is_not_called_infeasible(name):
    result = mklopt.solve(SVM(THIN[name], SEPARABLE, np.inf))
    assert (result.status, result.ray) == ("stalled", None)
    assert "rounding" in result.message


@pytest.mark.parametrize("kernel", [Linear(), Polynomial(2, columns=[1])])
@pytest.mark.parametrize("offset", [0, 3])
def test_classes_that_overlap_are_still_infeasible(kernel, offset):
    assert mklopt.solve(SVM(KernelBank(X + offset, kernel), NOISY, np.inf)).status == "infeasible"


def test_overlap_is_seen_through_an_offset():
    assert mklopt.solve(SVM(linear(X + 1e8), NOISY, np.inf)).status == "infeasible"


def test_a_tiny_alpha_is_no_ray():
    problem = SVM(KernelBank(X, Gaussian()), NOISY, np.inf)
    assert problem.certify(alpha=np.full(60, 1e-200), coef=np.zeros(60)).ray is None


def test_only_a_kernel_that_is_zero_or_constant_is_left_out_and_the_result_says_so():
    result = mklopt.solve(TraceCriterion(by_column(X * [1, 0, 0] + [0, 0, 0.1]), NOISY))
    assert result.status == "optimal" and result.weights.tolist()[1:] == [0, 0]
    assert "zero or constant" in result.message and "columns=[2]" in result.message


def test_a_kernel_that_varies_below_its_rounding_earns_no_bound_that_it_could_break():
    kernels = [Gaussian(1e-20, columns=[0]), Linear(columns=[1])]
    true_optimum = mklopt.solve(TraceCriterion(by_column(X).take(np.arange(2)).matrices(), NOISY)).primal
    result = mklopt.solve(TraceCriterion(KernelBank(X, kernels), NOISY))
    assert result.status == "stalled" and result.dual < true_optimum < result.primal
    assert mklopt.solve(LanckrietSDP(KernelBank(X, [Gaussian(1e-20), Gaussian(2e-20)]), NOISY)).status == "stalled"
    with pytest.raises(ValueError, match="varies by less than the rounding"):
        KernelBank(X, kernels, "variance")
    with pytest.raises(ValueError, match="underflows"):
        KernelBank(X * 1e-170, Linear(), "trace")


def test_one_outlier_does_not_lift_the_floor_of_the_relative_gap():
    problem = SVM(linear(np.vstack([X + 3, [1e9, 0, 0]])), None, loss="one_class")
    assert problem.gap_unit(0.0) < 1e-4 * abs(mklopt.solve(SVM(linear(X + 3), None, loss="one_class")).primal)


def intersection(A, B):
    """Semidefinite on non-negative data only."""
    return np.minimum(A[:, None], B).sum(axis=2)


@pytest.mark.parametrize("row", range(0, 600, 100))
def test_a_function_is_tested_on_every_row(row):
    counts = np.random.default_rng(0).random((600, 2))
    counts[row, 1] = -9
    with pytest.raises(ValueError, match="not positive semidefinite"):
        KernelBank(counts, intersection)


def test_a_function_on_too_many_rows_needs_the_word_of_its_author(monkeypatch):
    monkeypatch.setattr(sourcing, "MOST_TESTED", 250)
    counts = np.random.default_rng(0).random((300, 2))
    with pytest.raises(ValueError, match="assume_psd=True"):
        KernelBank(counts, intersection)
    result = mklopt.solve(SVM(KernelBank(counts, Custom(intersection, assume_psd=True)), counts[:, 0] > 0.5))
    assert result.status == "optimal" and "assume that these kernels are semidefinite" in result.message


def test_a_long_row_does_not_excuse_an_indefinite_block():
    K = np.eye(4)
    K[0, 0], K[1, 2], K[2, 1] = 1e16, 3, 3
    assert np.linalg.eigvalsh(KernelBank.from_matrices(K)[0][1:, 1:])[0] > -1e-9


def test_least_squares_keeps_its_small_singular_values():
    k = np.arange(600.0)
    result = mklopt.solve(Lasso(np.column_stack([k * 0 + 1, 1.7e15 + k]), k / 128, 0), max_iterations=50)
    assert result.dual == 0  # the fit is exact
    assert result.status != "optimal" or result.primal < 1e-9


def test_least_squares_is_certified_with_an_intercept_beside_a_one_hot_code():
    A = np.column_stack([np.ones(60), np.eye(3)[np.arange(60) % 3], X[:, 1], X[:, 1]])
    result = mklopt.solve(Lasso(A, X[:, 0], 0))
    assert result.status == "optimal"
    assert result.primal == pytest.approx(np.sum((A @ np.linalg.lstsq(A, X[:, 0])[0] - X[:, 0]) ** 2) / 2)


def test_an_offset_in_the_targets_does_not_loosen_the_tolerance():
    problem = Lasso(np.column_stack([np.ones(60), X]), 1e9 + X[:, 0] ** 2, 0)
    assert problem.gap_unit(50.0) == 50


def test_products_that_no_design_has_are_mentioned():
    A = np.column_stack([X, X[:, 0]])
    assert not Lasso.from_gram(A.T @ A, A.T @ X[:, 0]).notes
    assert "comes close" in Lasso.from_gram(A.T @ A, A.T @ X[:, 0] + [0, 0, 0, 1e-3]).notes[0]


def test_a_definite_matrix_is_not_unbounded_however_near_singular():
    S = np.array([[1, 1 - 1e-13], [1 - 1e-13, 1]])
    assert mklopt.solve(SparseInverseCovariance(S, 0)).status == "stalled"
    assert mklopt.solve(SparseInverseCovariance(np.ones((2, 2)), 0)).status == "unbounded"


def test_after_auto_changes_method_the_result_names_all_that_ran():
    draws, distances = np.random.default_rng(0).standard_normal((200, 23)), np.subtract.outer(range(20), range(20))
    samples = draws[:, :3] @ draws[:3, 3:] + 1e-3 * draws[:, 3:]
    result = mklopt.solve(SparseInverseCovariance.from_samples(samples, np.where(abs(distances) <= 3, 0, 0.1)))
    assert result.solver == "block-coordinate + interior-point"
    assert result.method.startswith(mklopt.solvers.CovarianceBlockCoordinate.title)
    assert result.method.endswith(mklopt.solvers.CovarianceInteriorPoint.title)
    assert mklopt.solve(SparsePCA.from_samples(X, 2)).solver == "admm"


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "epsilon_insensitive", "one_class"])
def test_project_gives_the_nearest_feasible_point(loss):
    """The nearest point sees every other feasible point at an obtuse angle."""
    made, draws = make_loss(NOISY * 1.0, loss=loss), np.random.default_rng(1).standard_normal((30, 60, 1))
    nearest = made.project(draws[0])
    assert nearest.sum() == pytest.approx(made.total, abs=1e-12)
    assert (made.lower <= nearest).all() and (nearest <= made.upper).all()
    assert max(np.vdot(draws[0] - nearest, made.repair(draws[0] + 0.1 * other) - nearest) for other in draws) < 1e-12


def test_offsets_are_found_past_an_outlier_and_not_in_indicators():
    table = np.column_stack([X[:, 0] + 1e6, np.arange(60) > 3, X[:, 1] + 5])
    table[7, 0] = 0
    assert Offsets.of(table).columns.tolist() == [0]
    assert Offsets.of(table[:, 1:]) is None


def test_a_balanced_vector_meets_a_huge_offset_without_error():
    a = exactly_balanced((draws := rng.standard_normal((60, 1))) - draws.mean())
    assert precise_products(X + 2.0**40, a) == pytest.approx(X.T @ a, rel=1e-12)
