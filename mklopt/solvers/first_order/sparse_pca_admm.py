"""ADMM for the relaxation of sparse PCA."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from mklopt.base.arrays import Array
from mklopt.base.spectra import eigenpairs, positive_part
from mklopt.formulations.sparse_pca import SparsePCA, SparsePCAPoint
from mklopt.solvers.contract import Candidate, Method, Run, Steps


@dataclass(frozen=True)
class SparsePCAADMM(Method):
    """Split X = Y between the spectraplex {X ⪰ 0, tr X = 1} and the ball {Σ |Y_ij| ≤ k} (Ma, 2013).

        X ← the projection of Y + (S + U)/σ on the spectraplex
        Y ← the projection of V = θX + (1 - θ)Y - U/σ on the ball,   U ← σ (Y - V)

    All are (p, p). The over-relaxation θ is fixed, and σ moves to balance the two residuals.
    """

    name = "admm"
    title = "ADMM"
    requires, needs = SparsePCA, "the relaxation of sparse PCA"

    relaxation: float = 1.6
    steps_per_candidate: int = 10

    def iterate(self, problem: SparsePCA, start: SparsePCAPoint, run: Run) -> Steps:
        S, Y, U = problem.S, start.matrix, start.multiplier
        sigma = problem.k * (np.abs(np.triu(S, 1)).max() or problem.scale) / 3
        changes = 0
        for step in count(1):
            X = _onto_spectraplex(Y + (S + U) / sigma)
            V = self.relaxation * X + (1 - self.relaxation) * Y - U / sigma
            level = max(water_level(np.abs(V), problem.k), 0.0)
            clipped = np.clip(V, -level, level)
            previous, Y, U = Y, V - clipped, -sigma * clipped
            run.count("eigendecompositions")
            if step % self.steps_per_candidate:
                yield None
                continue
            yield Candidate(matrix=X, multiplier=U)
            if step > 20 * 1.3**changes:  # Ever rarer changes keep the proof of convergence.
                changes += 1
                sigma *= _balance(np.linalg.norm(X - Y), np.linalg.norm(Y - previous))


def water_level(values: Array, total: float) -> float:
    """The level t at which Σ max(values - t, 0) = total, by Michelot's method."""
    above = values.ravel()
    while True:
        level = (above.sum() - total) / len(above)
        if len(left := above[above > level]) in (len(above), 0):
            return float(level)
        above = left


def _onto_spectraplex(matrix: Array) -> Array:
    values, vectors = eigenpairs(matrix)
    values -= values[-1]
    return positive_part(values - water_level(values, 1.0), vectors)


def _balance(primal_residual: np.floating, movement: np.floating) -> float:
    return 2.0 if primal_residual > 3 * movement else 0.5 if movement > 3 * primal_residual else 1.0
