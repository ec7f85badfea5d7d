"""A solver asks for a capability, never for a class: what meets its protocol gets it."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import brentq
from typing_extensions import get_protocol_members

import mklopt
from mklopt.formulations import KernelProblem, Problem, make_loss
from mklopt.solvers import registry
from tests.solvers import cells


@dataclass(frozen=True)
class ElasticNet:
    """mix ‖η‖₁ + (1 - mix) ‖η‖₂² ≤ 1"""

    mix: float = 0.7

    def on_boundary(self, path):
        return path(
            brentq(lambda t: self.mix * path(t).sum() + (1 - self.mix) * path(t) @ path(t) - 1, 0, 9, xtol=1e-15)
        )

    def maximiser(self, q):
        q = q / q.max() if q.any() else np.ones_like(q)
        return self.on_boundary(lambda t: np.maximum(t * q - self.mix, 0) / (2 - 2 * self.mix))

    def support(self, q):
        return self.maximiser(q) @ q

    def repair(self, weights):
        weights = np.maximum(weights, 0) if weights.max() > 0 else np.ones_like(weights)
        return self.on_boundary(lambda t: t * weights / weights.max())

    def normal(self, weights):
        slopes = self.mix + 2 * (1 - self.mix) * weights
        return slopes / (slopes @ weights), 2 * (1 - self.mix) * weights / slopes


@pytest.mark.parametrize("solver", ["newton", "interior-point", "active-set", "auto"])
def test_a_weight_set_with_a_normal_gets_the_second_order_methods(solver):
    result = mklopt.solve(KernelProblem(cells.K, make_loss(cells.Y, 1.0), ElasticNet()), solver, tol=1e-7)
    # The primal in the blocks w_m of the model, with the regulariser Σ ‖w_m‖² / 2η_m.
    roots = [vectors * np.sqrt(np.maximum(values, 0)) for values, vectors in map(np.linalg.eigh, cells.K)]
    eta, bias, blocks = cp.Variable(5, nonneg=True), cp.Variable(), [cp.Variable(60) for _ in roots]
    f = sum(root @ w for root, w in zip(roots, blocks, strict=True)) + bias
    regulariser = sum(cp.quad_over_lin(w, eta[m]) for m, w in enumerate(blocks)) / 2
    objective = regulariser + cp.sum(cp.pos(1 - cp.multiply(np.where(cells.Y > 0, 1, -1), f)))
    model = cp.Problem(cp.Minimize(objective), [0.7 * cp.sum(eta) + 0.3 * cp.sum_squares(eta) <= 1])
    model.solve("CLARABEL")
    optimum = model.solution.opt_val  # CVXPY's own value is infinite where a weight is 0.
    assert result.status == "optimal" and result.iterations < 25
    assert result.primal == pytest.approx(optimum, rel=1e-6)


def stranger(problem, capability):
    """A problem of a new class, which has nothing but a certificate and the members of the protocol."""
    members = {
        name: getattr(problem, name) for name in (*get_protocol_members(capability), "start", "certify", "gap_unit")
    }
    namespace = {name: property(lambda _, value=value: value) for name, value in members.items()}
    return type("Stranger", (Problem,), namespace | {"maximises": problem.maximises, "convex": problem.convex})()


@pytest.mark.parametrize(("name", "solver"), [cell for cell in cells.cells(outside=False) if cell[0] != "svm"])
def test_a_solver_uses_only_its_capability(name, solver):
    (presolved,) = cells.problem(name).reduce().problems
    result = mklopt.solve(stranger(presolved, registry.resolve(solver, presolved).requires), solver, tol=1e-3)
    assert result.status in ("optimal", "stationary")
    assert result.primal == pytest.approx(mklopt.solve(presolved).primal, rel=3e-3)
