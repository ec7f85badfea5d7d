"""The problem as mathematics, and its gap split into terms that vanish exactly when the KKT conditions hold:

gap = [tr(WΘ) - log det(WΘ) - p]  +  Σ_ij [Λ_ij |Θ_ij| - (W_ij - S_ij) Θ_ij]
"""

import numpy as np

from mklopt.formulations.covariance.box import Box
from mklopt.formulations.covariance.inputs import Names
from mklopt.formulations.covariance.matrices import entries
from mklopt.formulations.covariance.point import CovariancePoint
from mklopt.formulations.explanation import Condition, Description, Explanation, Formula
from mklopt.formulations.problem import Bounds


def describe(title: str, penalize_diagonal: bool) -> Description:
    pairs, pairs_latex = ("i,j", "i,j") if penalize_diagonal else ("i≠j", r"i \neq j")
    primal = [
        Formula(
            f"minimise  tr(SΘ) - log det Θ + Σ_({pairs}) Λ_ij |Θ_ij|",
            rf"\min_{{\Theta}}\ \mathrm{{tr}}(S\Theta) - \log\det\Theta + \sum_{{{pairs_latex}}} "
            r"\Lambda_{ij} |\Theta_{ij}|",
        ),
        Formula("Θ ≻ 0", r"\Theta \succ 0"),
    ]
    dual = [
        Formula("maximise  log det W + p", r"\max_{W}\ \log\det W + p"),
        Formula(
            f"|W_ij - S_ij| ≤ Λ_ij  ({pairs})", rf"|W_{{ij}} - S_{{ij}}| \leq \Lambda_{{ij}} \quad ({pairs_latex})"
        ),
        *([] if penalize_diagonal else [Formula("W_ii = S_ii", r"W_{ii} = S_{ii}")]),
        Formula("W ≻ 0", r"W \succ 0"),
    ]
    return Description(title, primal, dual)


def explain(box: Box, bounds: Bounds[CovariancePoint], names: Names) -> Explanation:
    """The table `entries` has a row for each pair i < j with Θ_ij ≠ 0; no other entry adds to the gap."""
    import pandas as pd

    precision, W = bounds.point.sparse_precision, bounds.point.covariance
    rows, columns, theta = entries(precision)
    upper = rows < columns
    rows, columns, theta = rows[upper], columns[upper], theta[upper]
    radius, offset = box.radius_at(rows, columns), W[rows, columns] - box.S[rows, columns]
    terms = 2 * (radius * np.abs(theta) - offset * theta)
    labels = pd.Index(range(len(W)) if names is None else names)
    table = pd.DataFrame(
        {"precision": theta, "covariance - S": offset, "penalty": radius, "gap": terms},
        index=pd.MultiIndex.from_arrays([labels[rows], labels[columns]], names=["source", "target"]),
    )
    root = np.sqrt(box.diagonal)
    mismatch = np.abs((precision @ W) * root[:, None] / root - np.eye(len(W))).max()
    excess = (np.abs(W - box.centre) - box.half_widths).max()
    size, largest = np.abs(theta).max(initial=0), np.abs(W).max()
    conditions = [
        Condition("primal feasibility", "Θ ≻ 0", 0.0, ""),
        Condition("dual feasibility", "|W - S| ≤ Λ, W ≻ 0", excess if bounds.dual > -np.inf else np.inf, "Θ", size),
        Condition("stationarity", "ΘW = I", mismatch, "W", largest),
        Condition("complementary slackness", "Θ_ij (W - S)_ij = Λ_ij |Θ_ij|", terms.max(initial=0) / 2, "Θ", size),
    ]
    split = {"entries": float(terms.sum()), "stationarity": max(bounds.gap - float(terms.sum()), 0.0)}
    return Explanation(bounds.gap, conditions, split, {"entries": table}, {"edges": table.index.tolist()})
