"""Kernel problems as cone programs, on low-rank factors F_m F_m' = reach_m K_m, for which H is the unit p-ball.

    form    primal, with g = Σ F_m w_m                            dual, with p* the dual exponent
    socp    min ½ ‖ρ‖²_{2p/(p+1)} + loss(g),  ‖w_m‖ ≤ ρ_m          max gains(a) - ½ ‖ρ‖²_{2p*},  ‖F_m'a‖ ≤ ρ_m
    qcqp    min ½ Σ t_m + loss(g),  ‖w_m‖² ≤ t_m η_m, ‖η‖_p ≤ 1    max gains(a) - ½ ‖t‖_{p*},   ‖F_m'a‖² ≤ t_m
    sdp     see `schur`

The cones are written out, so that the dual side yields each w_m as a cone's multiplier.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.linalg import low_rank_factor
from mklopt.formulations.kernel import schur
from mklopt.formulations.kernel.conic_parts import coef_for, dual_loss, primal_loss, ray_readings, rounded_to_support
from mklopt.formulations.kernel.loss import Loss
from mklopt.formulations.kernel.weight_sets import NormBall
from mklopt.formulations.problem import ConicModel, Parts
from mklopt.kernels.stack import KernelStack

if TYPE_CHECKING:
    import cvxpy as cp

SAMPLED_ROWS, SAMPLED_KERNELS = 200, 16  # from which `memory` guesses the ranks
WORTH_SAMPLING = 1e9  # bytes at full rank


def model(kernels: KernelStack, loss: Loss, ball: NormBall, form: str, side: str | None) -> ConicModel:
    """Unless a side is asked for: the primal, on which Clarabel and SCS take fewer iterations."""
    forms = _Forms(kernels, loss, ball)
    if form == "sdp":
        return forms.semidefinite().model(side or "primal")
    return forms.dual(form) if side == "dual" else forms.primal(form)


def memory(kernels: KernelStack, outputs: int, form: str) -> float:
    """A few hundred bytes for each entry of the factors. A kernel whose sample isn't of low rank counts in full."""
    if form == "sdp":
        return schur.memory(len(kernels), kernels.n + outputs)
    per_rank, rank = 150.0 * len(kernels) * kernels.n * outputs, float(kernels.n)
    if per_rank * rank > WORTH_SAMPLING:
        members, rows = _spread(len(kernels), SAMPLED_KERNELS), _spread(kernels.n, SAMPLED_ROWS)
        ranks = np.array([low_rank_factor(K).shape[1] for K in kernels.take(members, rows).matrices()])
        rank = float(np.where(ranks < len(rows) / 2, 1.5 * ranks, kernels.n).mean())
    return per_rank * rank + 32.0 * kernels.n**2


class _Forms:
    def __init__(self, kernels: KernelStack, loss: Loss, ball: NormBall) -> None:
        self.unscaled, self.loss, self.ball = kernels, loss, ball
        self.live = np.flatnonzero(self.ball.reach)
        self.kernels = kernels.take(self.live, scales=self.ball.reach[self.live])

    def dual(self, form: str) -> ConicModel:
        import cvxpy as cp

        factors = self._factors()
        a, loss = dual_loss(self.loss)
        blocks = [cp.vec(F.T @ a, order="C") for F in factors]
        exponent = self.ball.dual_exponent
        bounds, size, ball = _bounded_in_norm(len(factors), 2 * exponent if form == "socp" else exponent)
        if form == "socp":
            cones = [cp.SOC(bounds[m], block) for m, block in enumerate(blocks)]
            penalty = cp.square(size) / 2
        else:  # t_m = unit² · bounds_m
            unit = self._typical_norm()
            cones = [_rotated(block, unit * bounds[m], unit) for m, block in enumerate(blocks)]
            penalty = unit**2 * size / 2

        def read() -> Sequence[Parts]:
            vectors = [np.ravel(cone.dual_value[1]) for cone in cones]
            return self._from_blocks(
                factors, [-z if form == "socp" else -2 * z[1:] for z in vectors], np.asarray(a.value)
            )

        return ConicModel(cp.Problem(cp.Maximize(loss.term - penalty), [*loss.constraints, *cones, *ball]), read)

    def primal(self, form: str) -> ConicModel:
        import cvxpy as cp

        factors, p, outputs = self._factors(), self.ball.p, self.loss.shape[1]
        w = cp.Variable((sum(F.shape[1] for F in factors), outputs))
        ends = np.cumsum([F.shape[1] for F in factors])
        blocks = [cp.vec(w[end - F.shape[1] : end], order="C") for F, end in zip(factors, ends, strict=True)]
        loss = primal_loss(self.loss, np.hstack(factors) @ w)
        bounds, size, ball = _bounded_in_norm(len(factors), 2 / (1 + 1 / p) if form == "socp" else p)
        if form == "socp":
            cones = [cp.SOC(bounds[m], block) for m, block in enumerate(blocks)]
            penalty = cp.square(size) / 2
        else:  # η = bounds
            t, unit = cp.Variable(len(factors)), self._typical_norm()
            cones = [_rotated(block, t[m], unit * bounds[m]) for m, block in enumerate(blocks)]
            ball.append(size <= 1)
            penalty = unit * cp.sum(t) / 2
        return ConicModel(
            cp.Problem(cp.Minimize(penalty + loss.term), [*loss.constraints, *cones, *ball]),
            lambda: self._from_blocks(factors, np.split(np.asarray(w.value), ends[:-1]), loss.read_a()),
        )

    def semidefinite(self) -> schur.SchurForm:
        matrices = self.kernels.matrices()
        vectors, roots = schur.span(matrices.mean(axis=0) if matrices.any() else np.eye(self.kernels.n))
        whitened = (vectors / roots).T @ matrices @ (vectors / roots)
        return schur.SchurForm(
            vectors * roots, whitened, np.ones(len(matrices)), self.loss, False, lambda x, a, g, _: self._read(x, a, g)
        )

    def _factors(self) -> list[Array]:
        """A zero kernel keeps one column, since a cone can't be empty."""
        factors = (low_rank_factor(self.kernels[m]) for m in range(len(self.live)))
        return [F if F.size else np.zeros((len(F), 1)) for F in factors]

    def _typical_norm(self) -> float:
        """A guess at ‖w‖, from a = ±min(C, 1 / K_ii). Rotated cones are well conditioned only near their diagonal."""
        size = self.ball.support(self.unscaled.traces) / self.kernels.n or 1.0
        cap = min((self.loss.upper - self.loss.lower).max(), 1 / (size + self.loss.ridge.min()))
        return float(cap * np.sqrt(size * self.loss.b.size))

    def _from_blocks(self, factors: list[Array], blocks: Sequence[Array], a: Array) -> Sequence[Parts]:
        w = [block.reshape(F.shape[1], -1) for F, block in zip(factors, blocks, strict=True)]
        norms = np.array([np.vdot(block, block) for block in w])
        shares = NormBall(self.ball.p, np.ones(len(w))).best_for(norms)
        return self._read(shares, a, sum((F @ block for F, block in zip(factors, w, strict=True)), 0 * a))

    def _read(self, shares: Array, a: Array, g: Array) -> Sequence[Parts]:
        """The answer rounded to its support, then as it is, and then with coef = a."""
        q = self.kernels.quadratic_forms(a)
        # On the simplex, a kernel is idle if its share is less than the slack of its constraint. The largest never is.
        slacks = q.max() - q
        idle = (self.ball.p == 1) & (shares * q.max() < slacks) & (shares < shares.max())
        readings = []
        for kept, dual in ((np.where(idle, 0.0, shares), rounded_to_support(self.loss, a, g)), (shares, a)):
            weights = np.zeros(len(self.ball.reach))
            weights[self.live] = self.ball.reach[self.live] * kept
            weights = self.ball.repair(weights)
            coef = coef_for(self.unscaled.combine(weights), g, dual)
            readings.append({"weights": weights, "alpha": self.loss.alpha(dual), "coef": self.loss.shaped(coef)})
        return [*readings, {"weights": weights, "alpha": self.loss.alpha(a)}, *ray_readings(self.kernels, self.loss, a)]


def _bounded_in_norm(count: int, p: float) -> tuple[cp.Expression, cp.Expression, list[cp.Constraint]]:
    """A vector that cones will keep non-negative, a bound on its p-norm, and the constraints that make it one."""
    import cvxpy as cp
    from cvxpy.utilities.power_tools import gm_constrs

    vector, size = cp.Variable(count), cp.Variable()
    inverse = Fraction(1 / p).limit_denominator(10**6)
    if inverse == 0 or count == 1:
        return size * np.ones(count), size, []
    if inverse == 1:
        return vector, cp.sum(vector), []
    if inverse == Fraction(1, 2):
        return vector, size, [cp.SOC(size, vector)]
    # vector_m ≤ shares_m^(1/p) size^(1 - 1/p), as a tower of second-order cones, which every solver takes
    shares = cp.Variable(count)
    tower = gm_constrs(vector, [shares, size * np.ones(count)], (inverse, 1 - inverse))
    return vector, size, [cp.sum(shares) == size, *tower]


def _rotated(vector: cp.Expression, s: Any, t: Any) -> cp.SOC:
    """‖vector‖² ≤ s t, with s, t ≥ 0."""
    import cvxpy as cp

    return cp.SOC(s + t, cp.hstack([s - t, 2 * vector]))


def _spread(length: int, most: int) -> Any:
    return np.sort(np.random.default_rng(0).permutation(length)[:most])
