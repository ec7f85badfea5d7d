"""A small problem for every compiled loop. A test runs this with NUMBA_DISABLE_JIT=1."""

import numpy as np
from scipy import sparse

import mklopt
from mklopt.files import Data
from mklopt.formulations import SVM, Lasso, LinearMKL, by_name
from mklopt.kernels import Gaussian, KernelBank, Laplacian, Linear, Polynomial, per_feature
from mklopt.kernels._sources.series import Series
from mklopt.recipe import Recipe
from mklopt.solvers import registry


def main():
    rng = np.random.default_rng(0)
    X, thin = (
        rng.standard_normal((12, 3)),
        sparse.random_array((12, 3000), density=0.01, random_state=rng, format="csr"),
    )
    y = X[:, 0] + rng.standard_normal(12) > 0
    problems = [Recipe(each, kernels=[Gaussian(0.3)] + [Linear()] * (each is not SVM)) for each in by_name().values()]
    problems = [recipe.pose(Data("", X, y * 1))[0] for recipe in problems]
    problems += [LinearMKL(thin[:, :99], y), Lasso(thin[:, :99], X[:, 0]), SVM(KernelBank(X + 1e6, Linear()), y)]
    for problem in problems:
        for name, method in registry.fitting(problem).items():
            if not registry.is_outside(method):
                assert mklopt.solve(problem, name, tol=0.03).finished, (problem, name)

    one_column = per_feature([Gaussian(), Polynomial()], 2)
    for rows, kernels in ((X, one_column), (thin, [Gaussian(), Laplacian()]), (thin[:, :500], [Gaussian()])):
        bank = KernelBank(rows, kernels)
        np.testing.assert_allclose(bank.products(X[:, 0]), bank.matrices() @ X[:, 0], atol=1e-12)
        np.testing.assert_allclose(bank.quadratic_forms(X[:, 0]), bank.matrices() @ X[:, 0] @ X[:, 0])
    rates, t = np.array([0.5, 2.0]), rng.random((4, 12))
    np.testing.assert_allclose(Series(rates).products(t, X), np.exp(-rates[:, None, None] * t) @ X)
    np.testing.assert_allclose(Series(rates).mix(t.copy(), np.ones(2), None), np.exp(-0.5 * t) + np.exp(-2 * t))
