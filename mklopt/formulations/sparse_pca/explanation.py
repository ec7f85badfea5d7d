"""The relaxation as mathematics, and its gap in three terms, with λ = λ_max(S + U) and ρ = max |U_ij|:

gap = ⟨λI - S - U, X⟩  +  Σ_ij (ρ |X_ij| + U_ij X_ij)  +  ρ (k - Σ |X_ij|)
"""

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.covariance.inputs import Names
from mklopt.formulations.explanation import Condition, Description, Explanation, Formula
from mklopt.formulations.problem import Bounds
from mklopt.formulations.sparse_pca.point import SparsePCAPoint


def describe(title: str) -> Description:
    primal = [
        Formula("maximise  tr(SX)", r"\max_{X}\ \mathrm{tr}(SX)"),
        Formula("X ⪰ 0,  tr X = 1", r"X \succeq 0, \quad \mathrm{tr}\,X = 1"),
        Formula("Σ |X_ij| ≤ k", r"\sum_{i,j} |X_{ij}| \leq k"),
    ]
    dual = [
        Formula("minimise  λ_max(S + U) + k ρ", r"\min_{U, \rho}\ \lambda_{\max}(S + U) + k \rho"),
        Formula("|U_ij| ≤ ρ", r"|U_{ij}| \leq \rho"),
    ]
    return Description(title, primal, dual)


def explain(bounds: Bounds[SparsePCAPoint], S: Array, k: float, names: Names) -> Explanation:
    """The table `entries` has a row for each pair i < j with X_ij ≠ 0; no other entry adds to the gap."""
    import pandas as pd

    X, U = bounds.point.matrix, bounds.point.multiplier
    rho, norm = float(np.abs(U).max()), float(np.abs(X).sum())
    top, pairs = bounds.dual - k * rho, np.nonzero(np.triu(X, 1))
    labels = pd.Index(range(len(X)) if names is None else names)
    entries = pd.DataFrame(
        {"matrix": X[pairs], "multiplier": U[pairs], "gap": 2 * (rho * np.abs(X[pairs]) + U[pairs] * X[pairs])},
        index=pd.MultiIndex.from_arrays([labels[pairs[0]], labels[pairs[1]]], names=["row", "column"]),
    )
    terms = {
        "eigenvalue": max(top - float(np.vdot(S + U, X)), 0.0),
        "entries": float(entries.gap.sum()),
        "budget": rho * max(k - norm, 0.0),
    }
    conditions = [
        Condition("unit trace", "X ⪰ 0, tr X = 1", abs(X.trace() - 1), "λ", top),
        Condition("sparsity budget", "Σ |X_ij| ≤ k", max(norm - k, 0.0), "ρ", rho),
        Condition("leading eigenspace", "⟨λI - S - U, X⟩ = 0", terms["eigenvalue"], "X", X.max()),
        Condition("signs", "U_ij X_ij = -ρ |X_ij|", entries.gap.to_numpy().max(initial=0) / 2, "U", rho),
        Condition("complementary slackness", "ρ (k - Σ |X_ij|) = 0", terms["budget"], "ρ", rho),
    ]
    support = {"variables": labels[bounds.point.loading != 0].tolist()}
    return Explanation(bounds.gap, conditions, terms, {"entries": entries}, support)
