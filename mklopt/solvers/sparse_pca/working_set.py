"""A working set of variables, around any solver of the relaxation of sparse PCA."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.base.spectra import leading_eigenpairs
from mklopt.formulations.problem import Bounds
from mklopt.formulations.sparse_pca import SparsePCAPoint
from mklopt.solvers.contract import Candidate, Method, Run, Steps, Work
from mklopt.solvers.methods import WorkingSetRule
from mklopt.solvers.methods.working_set import Prices, leading
from mklopt.solvers.scoring import Scorekeeper
from mklopt.solvers.sparse_pca.method import BudgetedVariance, SparsePCAMethod

FIRST_MEMBERS = 24  # or twice k, if that is more
IN_USE = 1e-4  # the X_ii from which a start uses a variable
NEARLY_ALL = 0.7  # a set with this share of the variables saves too little
FIRST_TOL = 1e-2  # a set that will still grow isn't worth a close solve
GROWING_TOL, SETTLED_TOL = (
    1 / 3,
    1e-2,
)  # the next: a share of what the others add to the gap, or else of the set's own gap
EIGENVECTORS = 6  # that are looked at for violators
LEAST_SCORE = 1e-3  # of a violator, as a share of the highest
ROUNDING = 1e-14  # of a relative gap


@dataclass(frozen=True)
class VariableWorkingSet(SparsePCAMethod):
    """Solve on a few variables, extend the answer to all, and add the variables that violate the dual's constraint.

    X extends by zeros. U extends by -S clipped to ρ = max |U_ij|, which leaves as little of S + U as the bound allows.
    If λ_max(S + U) grows by that, the variables that carry the offending eigenvectors join the set.

    Args:
        solver: What solves the problem on each set.
        pricing: How many variables enter the set at once.
    """

    solver: Method
    _: KW_ONLY
    pricing: WorkingSetRule = WorkingSetRule(fewest=12, growth=0.5)

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.solver.name

    @property
    def title(self) -> str:  # type: ignore[override]
        return f"{self.solver.title} on a working set"

    def refusal(self, problem: BudgetedVariance) -> str | None:
        return self.solver.refusal(problem)  # The set may grow to hold every variable.

    def iterate(self, problem: BudgetedVariance, start: SparsePCAPoint, run: Run) -> Steps:
        return self.pricing.solve(_SomeVariables(self.solver, problem, start, run))


class _SomeVariables:
    """The iterate X and U on all variables, and the bounds of the last solve on the members."""

    def __init__(self, solver: Method, problem: BudgetedVariance, start: SparsePCAPoint, run: Run) -> None:
        self.solver, self.problem, self.run = solver, problem, run
        self.X, self.U, self.loading = start.matrix, start.multiplier, start.loading
        self.members = np.arange(0)
        self.bounds: Bounds[SparsePCAPoint] | None = None
        self.gap, self.final_tol = run.gap, run.tol / 2
        self.tol = max(FIRST_TOL, self.final_tol)
        self.is_over = False

    def price(self) -> Work[Prices | None]:
        if self.is_over:
            return None
        if self.bounds is None:
            return self._first_prices()
        own_gap = self.bounds.relative_gap
        excess, scores = self._violations(self.bounds, allowed=max(self.tol, own_gap, ROUNDING) / 2)
        yield Candidate(matrix=self.X, multiplier=self.U, estimate=own_gap + excess)
        violators = np.flatnonzero(scores > LEAST_SCORE * scores.max())
        if len(violators):
            self.tol = max(self.final_tol, min(self.tol, GROWING_TOL * excess))
        elif own_gap <= self.tol and self.tol > max(self.final_tol, ROUNDING):
            self.tol = max(self.final_tol, SETTLED_TOL * own_gap)
        else:
            return None
        return Prices(self.members, violators, scores)

    def solve_on(self, members: Indices) -> Work[None]:
        if len(members) >= NEARLY_ALL * len(self.X):
            self.is_over = True
            yield from self.solver.iterate(self.problem, SparsePCAPoint(self.X, self.U, self.loading), self.run)
            return
        self.members, places = members, np.ix_(members, members)
        start = SparsePCAPoint(self.X[places], self.U[places], self.loading[members])
        self.bounds = yield from self._follow(start, self.run.nested(tol=self.tol, gap=self.gap))
        self.X, self.U = self._extended(self.bounds.point)
        self.gap = max(self.bounds.relative_gap, self.run.tol)

    def _first_prices(self) -> Prices:
        """The variables that the start uses, and those that vary most with its component."""
        problem, every = self.problem, np.arange(len(self.X))
        is_used = self.X.diagonal() > IN_USE
        scores = np.abs(self.loading @ problem.S) + problem.scale * problem.k * is_used
        return Prices(leading(scores, every, max(FIRST_MEMBERS, int(2 * problem.k))), every[:0], scores)

    def _follow(self, start: SparsePCAPoint, inner: Run) -> Work[Bounds[SparsePCAPoint]]:
        """Solve on the members. Steps at growing intervals are passed on, for the trace and in case time runs out."""
        small = self.problem.on(self.members)
        scores, steps = Scorekeeper(small, inner), 0
        due, spacing = (0.0, 1.2) if self.run.watched else (16.0, 2.0)
        for candidate in self.solver.iterate(small, start, inner):
            if candidate is None:
                yield None
                continue
            steps += 1
            own = scores.offer(candidate, steps)
            if scores.solved or scores.stalled:
                break
            if own is not None and steps > due:
                due = spacing * steps
                X, U = self._extended(own.point)
                yield Candidate(matrix=X, multiplier=U, estimate=max(own.relative_gap, 2 * self.run.tol))
        return scores.best or small.certify(**start.parts())

    def _extended(self, point: SparsePCAPoint) -> tuple[Array, Array]:
        places, rho = np.ix_(self.members, self.members), np.abs(point.multiplier).max()
        X, U = np.zeros(self.X.shape), np.clip(self.problem.S, -rho, rho)
        np.fill_diagonal(np.negative(U, out=U), -rho)
        X[places], U[places] = point.matrix, point.multiplier
        return X, U

    def _violations(self, bounds: Bounds[SparsePCAPoint], allowed: float) -> tuple[float, Array]:
        """What the extension adds to the relative gap; and each variable's part in what it adds beyond `allowed`."""
        problem, rho = self.problem, -self.U[0, 0]
        values, vectors = leading_eigenpairs(problem.S + self.U, EIGENVECTORS, allowed / 10)
        excess = (values + problem.k * rho - bounds.dual) / problem.gap_unit(bounds.primal)
        scores = vectors**2 @ np.where(excess > allowed, excess, 0.0)
        scores[self.members] = 0
        return max(excess[0], 0.0), scores
