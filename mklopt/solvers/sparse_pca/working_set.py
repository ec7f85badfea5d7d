"""A working set of variables, around any solver of the relaxation of sparse PCA."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.base.spectra import leading_eigenpairs
from mklopt.formulations.problem import Bounds
from mklopt.formulations.sparse_pca import SparsePCA, SparsePCAPoint
from mklopt.solvers.contract import Candidate, Method, Run, Steps
from mklopt.solvers.scoring import Scorekeeper

FEWEST = 24  # variables in the first set
NEARLY_ALL = 0.7  # a set with this share of the variables saves too little
FIRST_TOL = 1e-2  # a set that will still grow isn't worth a close solve
SUSPECTS = 6  # eigenvectors that are looked at for variables to add
ROUNDING = 1e-14  # of a relative gap


@dataclass(frozen=True)
class VariableWorkingSet(Method):
    """Solve on a few variables, extend the answer to all, and add the variables that spoil the extension.

    X extends by zeros. U extends by -S clipped to ρ = max |U_ij|, which leaves as little of S + U as the bound allows.
    If λ_max(S + U) grows by that, the variables that carry the offending eigenvectors join the set.
    """

    solver: Method

    requires, needs = SparsePCA, "the relaxation of sparse PCA"

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.solver.name

    @property
    def title(self) -> str:  # type: ignore[override]
        return f"{self.solver.title} on a working set"

    def refusal(self, problem: SparsePCA) -> str | None:
        return self.solver.refusal(problem)  # The set may grow to hold every variable.

    def iterate(self, problem: SparsePCA, start: SparsePCAPoint, run: Run) -> Steps:
        X, U, gap, final_tol = start.matrix, start.multiplier, run.gap, run.tol / 2
        members, tol = _first_members(problem, start), max(FIRST_TOL, final_tol)
        while len(members) < NEARLY_ALL * len(problem):
            places = np.ix_(members, members)
            point = SparsePCAPoint(X[places], U[places], start.loading[members])
            best = yield from self._solve_on(problem, members, point, run.nested(tol=tol, gap=gap), run)
            (X, U), gap = _extended(problem, members, best.point), max(best.relative_gap, run.tol)
            excess, joining = _spoilers(problem, members, U, best, max(tol, best.relative_gap, ROUNDING) / 2)
            yield Candidate(matrix=X, multiplier=U, estimate=best.relative_gap + excess)
            if len(joining):
                members, tol = np.union1d(members, joining), max(final_tol, min(tol, excess / 3))
            elif best.relative_gap <= tol and tol > max(final_tol, ROUNDING):
                tol = max(final_tol, best.relative_gap / 100)
            else:
                return
        yield from self.solver.iterate(problem, SparsePCAPoint(X, U, start.loading), run)

    def _solve_on(
        self, problem: SparsePCA, members: Indices, start: SparsePCAPoint, inner: Run, run: Run
    ) -> Generator[Candidate | None, None, Bounds[SparsePCAPoint]]:
        """Solve on the members. Steps at growing intervals are passed on, for the trace and in case time runs out."""
        small = problem.on(members)
        scores, steps = Scorekeeper(small, inner), 0
        due, spacing = (0.0, 1.2) if run.watched else (16.0, 2.0)
        for candidate in self.solver.iterate(small, start, inner):
            if candidate is None:
                yield None
                continue
            steps += 1
            own = scores.offer(candidate, steps)
            if scores.solved or scores.stalled:
                break
            if own is not None and steps > due:
                due, (X, U) = spacing * steps, _extended(problem, members, own.point)
                yield Candidate(matrix=X, multiplier=U, estimate=max(own.relative_gap, 2 * run.tol))
        return scores.best or small.certify(**start.parts())


def _first_members(problem: SparsePCA, start: SparsePCAPoint) -> Indices:
    """The variables that the start uses, and those that vary most with its component."""
    in_use = start.matrix.diagonal() > 1e-4
    affinity = np.abs(start.loading @ problem.S) + problem.scale * problem.k * in_use
    return np.sort(np.argsort(-affinity)[: max(FEWEST, int(2 * problem.k))])


def _extended(problem: SparsePCA, members: Indices, point: SparsePCAPoint) -> tuple[Array, Array]:
    places, rho = np.ix_(members, members), np.abs(point.multiplier).max()
    X, U = np.zeros(problem.S.shape), np.clip(problem.S, -rho, rho)
    np.fill_diagonal(np.negative(U, out=U), -rho)
    X[places], U[places] = point.matrix, point.multiplier
    return X, U


def _spoilers(problem: SparsePCA, members: Indices, U: Array, best: Bounds, allowed: float) -> tuple[float, Indices]:
    """How much the extension adds to the relative gap, and the variables to blame if that is more than is allowed."""
    values, vectors = leading_eigenpairs(problem.S + U, SUSPECTS, allowed / 10)
    rho = -U[0, 0]
    excess = (values + problem.k * rho - best.dual) / problem.gap_unit(best.primal)
    blame = vectors**2 @ np.where(excess > allowed, excess, 0.0)
    blame[members] = 0
    worst = np.argsort(-blame)[: max(FEWEST // 2, len(members) // 2)]
    return max(excess[0], 0.0), worst[blame[worst] > 1e-3 * blame.max()]
