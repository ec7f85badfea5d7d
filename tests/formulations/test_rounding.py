"""Allowances for rounding, against exact arithmetic, where hostile problems seldom reach them."""

from fractions import Fraction

import numpy as np
from scipy import sparse

from mklopt.formulations import Lasso, SparseInverseCovariance
from mklopt.formulations.covariance.certificate import linear_part
from mklopt.formulations.lasso.least_squares import least_squares
from mklopt.kernels import KernelBank

exact = np.vectorize(Fraction, otypes=[object])


def test_errors_that_all_go_one_way():
    """Between two groups the kernel is 1 - 5e-17, which rounds to 1."""
    n, lost = 3000, 5e-17
    bank, coef = KernelBank.from_matrices(np.ones((1, n, n))), np.resize([1.0, -1.0], (n, 1))
    assert not bank.apply(np.ones(1), coef).any()
    assert bank.rounding_of_products(np.ones(1), coef).min() >= lost * n / 2
    assert bank.rounding_of_forms(coef)[0] >= lost * n**2 / 2


def test_the_lassos_dual_point_is_exactly_feasible():
    rng = np.random.default_rng(0)
    for _ in range(200):
        A, b, penalty = rng.random((3, 1)), rng.random(3), 0.01 * rng.random()
        residual = Lasso(A, b, penalty).certify().point.residual
        assert abs(exact(residual) @ exact(A[:, 0])) <= penalty


def test_the_least_squares_bound_lies_below_the_exact_optimum():
    rng = np.random.default_rng(0)
    for _ in range(200):
        a = rng.random(2)
        b = 1e8 * a + rng.standard_normal(2)
        optimum = (exact(b) @ exact(b) - (exact(a) @ exact(b)) ** 2 / (exact(a) @ exact(a))) / 2
        assert optimum * (1 - 1e-3) - 1e-6 <= least_squares(a[:, None], b).bound <= optimum


def test_the_trace_of_a_nearly_singular_covariance_times_its_inverse_is_rounded_up():
    rng = np.random.default_rng(0)
    for _ in range(20):
        S = np.cov(rng.standard_normal(20) + 1e-5 * rng.standard_normal((3, 20)))
        box, precision = SparseInverseCovariance(S, 0).box, np.linalg.inv(S)
        assert linear_part(box, sparse.csr_array(precision)) >= (exact(S) * exact(precision)).sum()
