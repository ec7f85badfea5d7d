"""A primal active-set method for the graphical lasso.

A face is a set of entries of Θ with a sign Z_ij for each, all others being zero. On a face the ℓ1 term is linear:

    F(Θ) = tr((S + Λ∘Z) Θ) - log det Θ

That is Dempster's covariance selection, a smooth problem with equality constraints. The method solves it on one face after
another. The ratio test drops an entry that reaches zero on the way. At a face's minimum the multiplier test adds the zeros
with |W_ij - S_ij| > Λ_ij, each with that multiplier's sign. No model of the ℓ1 term is ever minimised.

References:
    Dempster (1972), Covariance selection.
    Osborne, Presnell and Turlach (2000), A new approach to variable selection in least squares problems.
"""

from dataclasses import KW_ONLY, dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from mklopt.base.arrays import Array, Indices
from mklopt.formulations.covariance import CovariancePoint
from mklopt.solvers.contract import Run, Steps, Work
from mklopt.solvers.covariance.hessian import Entries, NewtonSystem
from mklopt.solvers.covariance.method import CovarianceMethod, GapEstimator, LogDetInBox
from mklopt.solvers.covariance.primal import Iterate, first_iterate
from mklopt.solvers.methods import Armijo, WorkingSetRule
from mklopt.solvers.methods.line_search import Line, LineSearch
from mklopt.solvers.methods.working_set import Prices


@dataclass(frozen=True)
class CovarianceActiveSet(CovarianceMethod):
    """Guess the signs of Θ, solve the smooth problem that they leave, and correct the guess by the multipliers.

    An iteration is one face. Within it, each pivot solves a linear system for the equality-constrained problem, and
    takes that step as far as the signs allow.

    Args:
        direct_limit: Up to this many entries, those steps use a Cholesky factor, and above it conjugate gradients.
        pricing: How many entries enter at once. With `WorkingSetRule(fewest=1, growth=0)` one enters at a time.
        accuracy: A face is solved until its gradient is this share of what it was when entries last entered.
        most_pivots: On one face. After so many the multipliers are tested all the same.
        line_search: How far to go along each step.
    """

    direct_limit: int = 1000
    _: KW_ONLY
    pricing: WorkingSetRule = WorkingSetRule(fewest=16, growth=1.0)
    accuracy: float = 0.1
    most_pivots: int = 50
    line_search: LineSearch = Armijo(share=0.1, shrink=0.5, most_trials=40)

    name = "active-set"
    title = "covariance selection on signed faces"
    matrices = 18

    def iterate(self, problem: LogDetInBox, start: CovariancePoint, run: Run) -> Steps:
        if (here := (yield from first_iterate(problem.box, start, run))) is None:
            return
        faces = _Faces(self, here, run)
        yield from self.pricing.solve(faces)
        yield from faces.here.careful_candidate(run)


class _Face(NamedTuple):
    entries: Entries
    signs: Array  # Z; 0 for an entry with no penalty, which may cross zero

    def without(self, dropped: np.ndarray) -> "_Face":
        return _Face(self.entries[~dropped], self.signs[~dropped])

    def gradient(self, at: Iterate) -> Array:
        return self.entries.of(at.gradient) + self.entries.of(at.box.half_widths) * self.signs

    def residual(self, at: Iterate) -> float:
        """The squared gradient, measured as `Iterate.residual` is."""
        scale, gradient = at.precision.diagonal(), self.gradient(at)
        return self.entries.dot(gradient * scale[self.entries.rows], gradient * scale[self.entries.columns]) / len(
            scale
        )


class _Faces:
    def __init__(self, method: CovarianceActiveSet, here: Iterate, run: Run) -> None:
        self.method, self.here, self.run = method, here, run
        self.estimator = GapEstimator(run, factor=0.5)
        self.is_stuck = False

    def price(self) -> Work[Prices | None]:
        """The multiplier test."""
        if self.is_stuck:
            return None
        yield self.here.candidate(self.estimator)
        return self.here.prices()

    def solve_on(self, members: Indices) -> Work[None]:
        first, entries = self.here, Entries.at(members, len(self.here.precision))
        x = entries.of(first.precision)
        signs = np.sign(np.where(x != 0, x, -entries.of(first.gradient)))
        face = _Face(entries, signs * (entries.of(first.box.half_widths) > 0))
        goal = self.method.accuracy**2 * face.residual(first)
        for _ in range(self.method.most_pivots):
            face, step = yield from self._feasible_direction(face)
            if (there := self._advance(face, step)) is None:
                break
            self.here = there
            face = face.without((face.entries.of(there.precision) == 0) & (face.signs != 0))
            if face.residual(there) <= goal:
                break
        has_gained = self.here.value < first.value - first.rounding or self.here.residual < first.residual
        self.is_stuck = not has_gained

    def _feasible_direction(self, face: _Face) -> Work[tuple[_Face, Array]]:
        """The step to the minimum of F's quadratic model on the face. Zeros that it would give the wrong sign leave."""
        here = self.here
        while True:
            yield None
            is_small = len(face.entries) <= self.method.direct_limit
            system = NewtonSystem(here.W, here.precision, face.entries, is_small, self.run)
            step = yield from system.solve(-face.gradient(here), here.forcing)
            self.run.count("pivots")
            is_blocked = (face.entries.of(here.precision) == 0) & (face.signs * step < 0)
            if not is_blocked.any():
                return face, step
            face = face.without(is_blocked)

    def _advance(self, face: _Face, step: Array) -> Iterate | None:
        """The ratio test. A longer step, which holds several entries at zero, is tried first."""
        here, search = self.here, self.method.line_search
        x, gradient = face.entries.of(here.precision), face.gradient(here)
        to_zero = np.divide(-x, step, out=np.full(len(x), inf), where=face.signs * step < 0)
        to_first = min(1.0, to_zero.min())
        slope = face.entries.dot(gradient, step)

        def at(length: float) -> Iterate | None:
            move = np.where(to_zero <= length, -x, length * step)
            return here.moved(face.entries, move, length * slope)

        def past_first(length: float) -> Iterate | None:
            return at(length) if length > to_first else None

        if to_first < 1:
            there, length = search(Line(here, past_first, slope, allowance=-here.rounding), self.run)
            if length:
                return there
        # Dropping an entry is progress even if F can't show it.
        up_to_first = Line(here, lambda length: at(length * to_first), to_first * slope, allowance=here.rounding)
        there, length = search(up_to_first, self.run)
        has_gained = there.value < here.value - here.rounding or there.residual < here.residual
        return there if has_gained or (length == 1 and to_first < 1) else None
