"""What is particular to the active-set and first-order kernel solvers, and to the classic baselines."""

from dataclasses import dataclass

import numpy as np
import pytest

import mklopt
from benchmarks.support.random_problems import random_problem
from mklopt.formulations import SKM, LpMKL
from mklopt.formulations.kernel import KernelProblem, NormBall, make_loss
from mklopt.kernels import Gaussian, KernelBank
from mklopt.solvers.contract import Run
from mklopt.solvers.kernel.active_set_qp import StepQP
from mklopt.solvers.kernel.active_set_system import KKTSystem
from mklopt.solvers.kernel.boundary import boundary_at
from tests.kernel_cases import generated


def one_kernel_per_feature(n=60, features=6, seed=1):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, features))
    return np.einsum("im,jm->mij", X, X), X[:, 0] + X[:, 1] + rng.normal(size=n) > 0


def test_updated_factors_solve_the_system_of_the_current_working_sets():
    rng = np.random.default_rng(0)
    K, A, bend = generated(50)[0][1], rng.normal(size=(2, 50, 6)), np.full(6, 1e-3)
    free, active = rng.random((2, 50)) < 0.1, np.array([0, 2, 5])
    free[:, 0] = True
    system = KKTSystem(K, np.full((2, 50), 0.1), A, bend, free, active)
    system.activate(3)
    for k, i in [*rng.integers((0, 1), (2, 50), (200, 2)), *np.argwhere(~free)]:
        (system.fix if free[k, i] else system.free)(k, i)
        free[k, i] ^= True
    system.deactivate(2)
    active, H = [0, 5, 3], K + K.diagonal().mean() + 0.1 * np.eye(50)
    S = sum(a[f].T @ np.linalg.solve(H[f][:, f], a[f]) for a, f in zip(A[:, :, active], free, strict=True))
    np.testing.assert_allclose(system.schur.solve((S + 1e-3 * np.eye(3)) @ [1, 2, 3]), [1, 2, 3], rtol=1e-8)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "epsilon_insensitive"])
def test_pivots_solve_the_step_qp(loss):
    import cvxpy as cp

    K, y = generated(30)
    loss, weights = make_loss(y, 2.0, loss=loss), np.full(5, 0.2)
    a = loss.project(np.random.default_rng(0).normal(size=loss.shape))
    G, H = K @ a, np.tensordot(weights, K, 1)
    q = np.tensordot(G, a)
    qp = StepQP(loss, H, 0.01, a, weights, G, q, boundary_at(NormBall(1, np.ones(5)), weights, q))
    list(qp.solve(1e-10, Run()))

    x, t = cp.Variable(30), cp.Variable()
    d = x - a[:, 0]
    gains = loss.b[:, 0] @ x - loss.epsilon * cp.norm1(x) - loss.ridge[:, 0] @ x**2 / 2
    kernels = q / 2 + G[:, :, 0] @ d <= t
    box = [x >= np.maximum(loss.lower[:, 0], -1e3), x <= np.minimum(loss.upper[:, 0], 1e3), cp.sum(d) == 0]
    model = cp.Problem(cp.Maximize(gains - cp.quad_form(d, H + 0.01 * np.eye(30)) / 2 - t), [kernels, *box])
    model.solve(solver="CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12)
    np.testing.assert_allclose(qp.x[0], x.value, atol=1e-5)
    np.testing.assert_allclose(qp.weights, kernels.dual_value, atol=1e-5)


def test_sqp_converges_superlinearly_with_one_rough_svm():
    result = mklopt.solve(SKM(*generated(60)), "active-set", tol=1e-11, watch=True)
    gaps = result.trace.relative_gap.to_numpy()
    assert result.status == "optimal" and (gaps < 1e-3).sum() <= 3
    assert result.trace.svm_solves.iloc[-1] == 1


def test_the_active_set_method_refuses_what_it_cannot_factorise(monkeypatch):
    monkeypatch.setenv("MKLOPT_MEMORY", "2e7")
    X = np.random.default_rng(0).normal(size=(2000, 2))
    with pytest.raises(ValueError, match=r"too large for active-set.*first-order"):
        mklopt.solve(SKM(KernelBank(X, [Gaussian(1.0), Gaussian(2.0)]), X[:, 0] > 0), "active-set")


@pytest.mark.parametrize("solver", ["active-set", "first-order"])
@pytest.mark.parametrize("scale", [1, 1e8, 1e-8])
def test_an_inseparable_hard_margin_ends_at_once_whatever_the_scales(solver, scale):
    K, y = one_kernel_per_feature()
    K[3] *= scale
    steps = list(mklopt.iterate(SKM(K, y, C=np.inf), solver))
    assert len(steps) <= 2 and steps[-1].best.ray.status == "infeasible"


@dataclass(frozen=True)
class CappedSimplex:
    """0 ≤ η ≤ cap with Σ η = 1."""

    cap: float

    def support(self, q):
        return np.sort(q)[::-1] @ np.clip(1 - self.cap * np.arange(len(q)), 0, self.cap)

    def project(self, weights):
        knots = np.sort(np.r_[weights, weights - self.cap])
        sums = np.clip(weights - knots[:, None], 0, self.cap).sum(axis=1)
        return np.clip(weights - np.interp(-1, -sums, knots), 0, self.cap)

    repair = project


def test_projected_gradient_takes_any_set_that_projects():
    K, y = generated(60)
    capped = mklopt.solve(KernelProblem(K, make_loss(y), CappedSimplex(0.3)), "first-order")
    assert capped.status == "optimal" and capped.point.weights.max() == pytest.approx(0.3)
    loose = mklopt.solve(KernelProblem(K, make_loss(y), CappedSimplex(1.0)), "first-order")
    assert loose.primal == pytest.approx(mklopt.solve(SKM(K, y), "active-set").primal, rel=2e-6)
    assert loose.primal < capped.dual


def test_averaged_cuts_certify_before_any_single_svm_does():
    problem = SKM(*one_kernel_per_feature())
    steps = list(mklopt.iterate(problem, "silp", tol=1e-4))
    assert steps[-1].best.relative_gap <= 1e-4
    assert min(problem.certify(**step.candidate.parts).relative_gap for step in steps) > 1e-4


@pytest.mark.parametrize("seed", [223, 230])
def test_simplemkl_survives_cancellation_in_its_updated_kernel(seed):
    assert mklopt.solve(random_problem(seed), "reduced-gradient", tol=1e-5).status == "optimal"


def test_simplemkl_descends():
    steps = list(mklopt.iterate(SKM(*generated(60), C=10), "reduced-gradient", tol=1e-4))
    primals = np.array([step.bounds.primal for step in steps])
    assert steps[-1].best.relative_gap <= 1e-4 and (np.diff(primals) < 1e-4 * primals[1:]).all()


@pytest.mark.parametrize("solver", ["reduced-gradient", "silp"])
def test_the_baselines_need_a_simplex(solver):
    with pytest.raises(ValueError, match="needs weights on a simplex"):
        mklopt.solve(LpMKL(*generated(), p=2), solver)
