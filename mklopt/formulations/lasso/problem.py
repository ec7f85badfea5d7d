"""The problem and its certificate."""

from __future__ import annotations

from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mklopt.base.alignment import aligned_square, as_pandas, in_row_order
from mklopt.base.arrays import Array, as_positive, as_symmetric, counted, dense, frozen, is_pandas, is_sparse
from mklopt.formulations.explanation import Description, Explanation
from mklopt.formulations.lasso import certificate, conic, explanation, inputs
from mklopt.formulations.lasso.least_squares import LeastSquares, least_squares
from mklopt.formulations.lasso.model import LassoModel
from mklopt.formulations.lasso.point import LassoPoint
from mklopt.formulations.problem import Bounds, ConicModel, Problem, Reduction

if TYPE_CHECKING:
    import pandas as pd

EXACT_FIT = 1e-16  # of b'b: where the optimum can be 0, a gap is measured against no less


class Lasso(Problem[LassoPoint]):
    """Sparse linear regression (Tibshirani, 1996), with no intercept: centre A and b if you want one.

        primal   min  ½‖Ax - b‖² + λ‖x‖₁
        dual     max  b'r - ½‖r‖²           over ‖A'r‖∞ ≤ λ

    Args:
        A: The design, (n, p), dense or sparse. A DataFrame names the features, and b is aligned with its rows.
        b: The response, (n,).
        penalty: λ ≥ 0. At 0 this is least squares, and from ‖A'b‖∞ upward the answer is x = 0.
        names: The names of the features, if A does not carry them.
    """

    takes = "design"
    parameter_names = ("penalty", "names")
    conic_forms = ("qp",)
    rounding_remedy = "Centre and scale the columns, drop any that the others determine, or raise the penalty."

    def __init__(self, A: Any, b: Any, penalty: float = 0.1, *, names: Any = None) -> None:
        design = inputs.as_design(A := as_pandas(A))
        b = in_row_order(b, "b", A.index if is_pandas(A) else None)
        self.A: Any = design if is_sparse(design) else frozen(design)
        self.b = frozen(inputs.as_vector(b, "b", design.shape[0]))
        self.penalty = inputs.as_penalty(penalty, design.shape)
        self.names = list(names) if names is not None else A.columns.tolist() if is_pandas(A) else None
        if self.names is not None and len(self.names) != design.shape[1]:
            raise ValueError(f"there are {len(self.names)} names for {design.shape[1]} features")
        self.arguments = {"A": self.A, "b": self.b, "penalty": self.penalty, "names": self.names}

    @classmethod
    def from_gram(cls, gram: Any, correlations: Any, penalty: float = 0.1, squared_norm: float | None = None) -> Self:
        """The problem given by `gram` = A'A and `correlations` = A'b alone.

        `squared_norm` = b'b only adds a constant to the objective; without it, b is taken to lie in the range of A.
        The problem's own A and b are a pair with those products, and `residual` refers to them.
        """
        ids = gram.columns if is_pandas(gram) else None
        gram = as_symmetric(aligned_square(gram, "gram"), "gram")
        total = None if squared_norm is None else as_positive(squared_norm, "squared_norm", allow_zero=True)
        correlations = inputs.as_vector(correlations, "correlations", len(gram), ids)
        A, b = inputs.square_root(gram, correlations, total)
        problem, scale = cls(A, b, penalty, names=ids), np.sqrt(np.abs(gram.diagonal()))
        changes = (A.T @ A - gram, np.outer(scale, scale)), (A.T @ b - correlations, scale * np.linalg.norm(b))
        if any((np.abs(change) > inputs.UNCHANGED * size).any() for change, size in changes):
            problem.notes = ("No A and b have exactly these products, so the bounds are for a pair that comes close.",)
        return problem

    def replace(self, **changes: Any) -> Self:
        if changes.keys() != {"penalty"}:
            return super().replace(**({"names": None} if is_pandas(changes.get("A")) else {}) | changes)
        twin = copy(self)
        twin.penalty = inputs.as_penalty(changes["penalty"], self.A.shape)
        twin.arguments = {**self.arguments, "penalty": twin.penalty}
        return twin

    @property
    def sizes(self) -> dict[str, int]:
        return {"n": len(self.b), "p": self.A.shape[1]}

    def __repr__(self) -> str:
        return (
            f"Lasso({counted(len(self.b), 'sample')}, {counted(self.A.shape[1], 'feature')}, penalty {self.penalty:g})"
        )

    @cached_property
    def column_norms(self) -> Array:
        """‖A_j‖, (p,), but 1 for a column of zeros."""
        return np.where(self._lengths > 0, self._lengths, 1.0)

    @cached_property
    def _lengths(self) -> Array:
        return np.sqrt(
            self.A.multiply(self.A).sum(axis=0) if is_sparse(self.A) else np.einsum("ij,ij->j", self.A, self.A)
        )

    def residual_of(self, coef: Array) -> Array:
        """b - Ax."""
        support = np.flatnonzero(coef != 0)
        return self.b - (self.A[:, support] @ coef[support] if 16 * len(support) < len(coef) else self.A @ coef)

    def primal_value(self, coef: Array, residual: Array) -> float:
        return residual @ residual / 2 + self.penalty * np.abs(coef).sum()

    def dual_value(self, residual: Array) -> float:
        return float(self.b @ residual - residual @ residual / 2)

    def feasible_residual(self, residual: Array, correlations: Array) -> Array:
        """The best feasible multiple of r, given A'r. With no penalty that would be 0, so it is the best of all r."""
        if self.penalty == 0:
            return self._least_squares.residual.copy()
        return residual * certificate.best_multiple(self.b, residual, correlations, self.penalty, self._lengths)

    @cached_property
    def _least_squares(self) -> LeastSquares:
        return least_squares(dense(self.A), self.b)

    def relative_gap(self, coef: Array, residual: Array, correlations: Array) -> float:
        """For a solver that has r = b - Ax and A'r at hand."""
        primal = self.primal_value(coef, residual)
        dual = self.dual_value(self.feasible_residual(residual, correlations))
        return (primal - dual) / (self.gap_unit(primal) or 1.0)

    def gap_unit(self, primal: float) -> float:
        floor = EXACT_FIT * float(self.b @ self.b)
        can_be_zero = self.penalty == 0 and self._least_squares.bound < 1e-4 * floor
        return max(primal, floor) if can_be_zero else primal

    def start(self) -> LassoPoint:
        return LassoPoint(np.zeros(self.A.shape[1]), np.zeros(len(self.b)))

    def certify(self, coef: Any = None, residual: Any = None) -> Bounds[LassoPoint]:
        """The bounds that anyone's x and r prove. By default x is 0 and r is b - Ax; r is scaled to be feasible."""
        n, p = self.A.shape
        coef = np.zeros(p) if coef is None else inputs.as_vector(coef, "coef", p, self.names)
        misfit = self.residual_of(coef)  # b - Ax
        residual = misfit if residual is None else inputs.as_vector(residual, "residual", n)
        residual = self.feasible_residual(residual, residual @ self.A)

        primal = self.primal_value(coef, misfit)
        above = certificate.rounding_of_primal(primal, coef, misfit, self._lengths)
        dual = self.dual_value(residual)
        below = certificate.rounding_of_dual(self.b, residual)
        if self.penalty == 0:  # no r is exactly feasible, so the bound is that of least squares
            below = max(below, dual - self._least_squares.bound)
        return self.bounds(primal + above, max(dual - below, 0.0), LassoPoint(coef, residual), rounding=above + below)

    def reduce(self) -> Reduction:
        """With no penalty, the bound's factorisation comes first, so that a time limit can refuse it."""
        if self.penalty == 0:
            _ = self._least_squares
        return super().reduce()

    def model(self, point: LassoPoint) -> LassoModel:
        return LassoModel(point.coef, point.residual, self.names)

    def summary(self, point: LassoPoint) -> pd.Series:
        import pandas as pd

        return pd.Series(point.coef, self.names, name="coef", dtype=float)

    def describe(self) -> Description:
        return explanation.describe(repr(self))

    def _explain(self, bounds: Bounds[LassoPoint]) -> Explanation:
        x, r = bounds.point.coef, bounds.point.residual
        return explanation.explain(bounds.gap, x, r, self.residual_of(x), r @ self.A, self.penalty, self.names)

    def conic_model(self, form: str, side: str | None = None) -> ConicModel:
        return conic.model(self.A, self.b, self.penalty, self.column_norms, side or "primal")

    def conic_memory(self, form: str) -> float:
        return 300.0 * self.A.size


def soft_threshold(values: Array, by: Array) -> Array:
    """The proximal map of the ℓ1 norm: each value moved toward zero by `by`, and no further than zero."""
    return values - np.minimum(np.maximum(values, -by), by)
