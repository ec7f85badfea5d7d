"""The problem, its certificate and its presolve."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mklopt.base.arrays import EPS, Array, as_shaped, counted, frozen
from mklopt.formulations.covariance import certificate, conic, explanation, inputs
from mklopt.formulations.covariance.box import Box
from mklopt.formulations.covariance.model import Network
from mklopt.formulations.covariance.point import CovariancePoint
from mklopt.formulations.covariance.presolve import Screening
from mklopt.formulations.explanation import Description, Explanation
from mklopt.formulations.problem import Bounds, ConicModel, Problem, Ray, Reduction

if TYPE_CHECKING:
    import pandas as pd


class SparseInverseCovariance(Problem[CovariancePoint]):
    """The graphical lasso: a sparse estimate Θ of the inverse of a covariance matrix S.

        primal   min  tr(SΘ) - log det Θ + Σ Λ_ij |Θ_ij|   over Θ ≻ 0
        dual     max  log det W + p                        over W ≻ 0 with |W - S| ≤ Λ

    S may be singular or indefinite: there is a solution exactly when the box around S holds a positive definite matrix.
    The relative gap is the gap per variable, which no change of units affects.

    Args:
        S: A symmetric (p, p) matrix. A DataFrame is aligned by its ids, which name the variables.
        penalty: A number, or a symmetric matrix Λ. An infinite entry forces Θ_ij = 0.
        penalize_diagonal: Whether the diagonal of Λ counts.
        names: The names of the variables, if S does not carry them.
    """

    takes = "covariance"
    parameter_names = ("penalty", "penalize_diagonal", "names")
    summary_of = "edge"
    conic_forms = ("sdp", "quadrature")
    rounding_remedy = "Raise the penalty, or drop variables that others determine."

    def __init__(
        self, S: Any, penalty: Any = 0.1, penalize_diagonal: bool = False, *, names: inputs.Names = None
    ) -> None:
        if isinstance(S, Box):  # from the presolve or `from_samples`: it is checked, and holds the penalty too
            box = S
        else:
            names = inputs.names_of(S) if names is None else list(names)
            box = inputs.as_box(inputs.as_covariance(S, names), penalty, penalize_diagonal, names)
        self._adopt(box, bool(penalize_diagonal), names)

    def _adopt(self, box: Box, penalize_diagonal: bool, names: inputs.Names) -> None:
        self.box, self.S, self.penalize_diagonal, self.names = box, frozen(box.S), penalize_diagonal, names
        self.penalty = float(box.radius[0, 0]) if len(box.radius) == 1 else frozen(box.radius)
        self.arguments: Mapping[str, Any] = {
            "S": self.S,
            "penalty": self.penalty,
            "penalize_diagonal": penalize_diagonal,
            "names": names,
        }

    @classmethod
    def from_samples(
        cls, X: Any, penalty: Any = 0.1, penalize_diagonal: bool = False, *, correlation: str = "pearson"
    ) -> Self:
        """The problem for the correlations of the columns of X, (n, p).

        With `correlation="rank"` they are Spearman's, which outliers and monotone transforms don't move.
        """
        S = inputs.correlations(inputs.as_samples(X, cls.__name__), correlation)
        names = inputs.names_of(X)
        return cls(inputs.as_box(S, penalty, penalize_diagonal, names), penalty, penalize_diagonal, names=names)

    def replace(self, **changes: Any) -> Self:
        if not changes.keys() <= {"penalty", "penalize_diagonal"}:
            renamed = {"names": None} if inputs.names_of(changes.get("S")) else {}
            return super().replace(**renamed | changes)
        # A path changes only the penalty, so its problems share one S, which is not checked again.
        penalty = changes.get("penalty", self.penalty)
        penalize_diagonal = changes.get("penalize_diagonal", self.penalize_diagonal)
        box = inputs.as_box(self.box.S, penalty, penalize_diagonal, self.names)
        twin = copy(self)
        twin._adopt(box, bool(penalize_diagonal), self.names)
        return twin

    def __len__(self) -> int:
        """The number of variables, p."""
        return len(self.S)

    @property
    def sizes(self) -> dict[str, int]:
        return {"p": len(self)}

    def __repr__(self) -> str:
        penalty = f"{self.penalty:g}" if isinstance(self.penalty, float) else "a matrix"
        return f"SparseInverseCovariance({counted(len(self), 'variable')}, penalty {penalty})"

    @property
    def certificate_flops(self) -> float:
        return 1.5 * len(self) ** 3

    def gap_unit(self, primal: float) -> float:
        return len(self)

    def start(self) -> CovariancePoint:
        return CovariancePoint(certificate.diagonal_precision(self.box), self.box.shrunk)

    def resume(self, point: CovariancePoint) -> CovariancePoint | None:
        """The presolve moves a start into the box, and no solver needs more than that."""
        fits = point.sparse_precision.shape == np.shape(point.covariance) == self.S.shape
        return point if fits and (point.sparse_precision.diagonal() > 0).all() else None

    def certify(
        self, precision: Any = None, covariance: Any = None, null_vector: Any = None
    ) -> Bounds[CovariancePoint]:
        """The bounds that anyone's Θ and W prove. Neither need be feasible, and a missing one is the other's inverse.

        A `null_vector` v proves the problem unbounded if v'Wv vanishes for every W in the box.
        """
        if precision is None and covariance is None:
            raise ValueError("certify needs a precision matrix, a covariance matrix, or both")
        box, p = self.box, len(self)
        with np.errstate(all="ignore"):
            if covariance is not None:
                covariance = inputs.as_dense_answer(covariance, "covariance", p, self.names)
                dual, covariance = certificate.dual_half(box, covariance)
            if precision is None:
                primal, precision, ray = certificate.primal_from_dual(box, covariance)
            else:
                precision = inputs.as_sparse_answer(precision, "precision", p, self.names)
                primal, precision, ray = certificate.primal_half(box, precision)
            if ray is None and null_vector is not None:
                ray = certificate.ray_of(box, as_shaped(null_vector, "null_vector", (p,)))
            if ray is not None:
                return self.bounds(primal, -np.inf, CovariancePoint(precision, box.shrunk()), self._ray(ray))
            if covariance is None:
                dual, covariance = certificate.dual_from_primal(box, precision)
        # Both log-determinants give away about this much, which grows with the condition number.
        rounding = 8 * EPS * precision.diagonal() @ box.diagonal
        return self.bounds(primal, dual, CovariancePoint(precision, covariance), rounding=rounding)

    def certify_ray(self, direction: Array) -> Ray | None:
        """A ray of rank one is a null vector, and any other is a precision matrix far out."""
        leading = direction[direction.diagonal().argmax()]
        return self.certify(precision=direction, null_vector=leading).ray

    def _ray(self, direction: Array) -> Ray:
        weight = direction.diagonal() * self.box.diagonal
        culprits = np.argsort(-weight)[: np.count_nonzero(weight > 0.01 * weight.max())]
        reason = (
            "The objective is unbounded below: S is singular or indefinite, and the penalty is too small to mend it. "
            "Up to the rounding of S, no matrix within the penalty of it is positive definite, along variables "
            f"{inputs.named(culprits, self.names)}. "
            "Raise the penalty, set penalize_diagonal=True, or drop variables that others determine."
        )
        return Ray("unbounded", direction, reason)

    def reduce(self) -> Reduction:
        return Screening(self.box).reduction(SparseInverseCovariance)

    def model(self, point: CovariancePoint) -> Network:
        return Network(point, self.names)

    def summary(self, point: CovariancePoint) -> pd.Series:
        """The partial correlation of each edge, the strongest first."""
        import pandas as pd

        edges = self.model(point).edges
        names = edges["source"].astype(str) + " – " + edges["target"].astype(str)
        return pd.Series(edges["partial_correlation"].to_numpy(), names, name="partial_correlation")

    def describe(self) -> Description:
        return explanation.describe(repr(self), self.penalize_diagonal)

    def _explain(self, bounds: Bounds[CovariancePoint]) -> Explanation:
        return explanation.explain(self.box, bounds, self.names)

    def conic_model(self, form: str, side: str | None = None) -> ConicModel:
        return conic.model(self.box, form, side or "dual")

    def conic_memory(self, form: str) -> float:
        return 2000.0 * len(self) ** 2

    def psd_orders(self, form: str) -> list[int]:
        return [2 * len(self)]
