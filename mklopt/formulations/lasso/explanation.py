"""The Lasso as mathematics, and its gap split into terms that vanish exactly when the KKT conditions hold:

gap = ½‖b - Ax - r‖²  +  Σ_j [λ|x_j| - x_j A_j'r]
"""

from typing import Any

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.explanation import Condition, Description, Explanation, Formula

PRIMAL = [Formula("minimise  ½‖Ax - b‖² + λ‖x‖₁", r"\min_x\ \frac{1}{2} \|Ax - b\|^2 + \lambda \|x\|_1")]
DUAL = [
    Formula("maximise  b'r - ½‖r‖²", r"\max_r\ b^\top r - \frac{1}{2} \|r\|^2"),
    Formula("‖A'r‖∞ ≤ λ", r"\|A^\top r\|_\infty \leq \lambda"),
]


def describe(title: str) -> Description:
    return Description(title, PRIMAL, DUAL)


def explain(gap: float, x: Array, r: Array, fit: Array, correlations: Array, penalty: float, names: Any) -> Explanation:
    """`fit` is b - Ax, and `correlations` is A'r."""
    import pandas as pd

    by_feature, by_sample = penalty * np.abs(x) - x * correlations, (fit - r) ** 2 / 2
    features = pd.DataFrame({"coef": x, "correlation": correlations, "gap": by_feature}, index=names)
    samples = pd.DataFrame({"b - Ax": fit, "residual": r, "gap": by_sample})
    largest = np.abs(x).max()
    conditions = [
        Condition("dual feasibility", "‖A'r‖∞ ≤ λ", max(np.abs(correlations).max() - penalty, 0.0), "x", largest),
        Condition("stationarity", "r = b - Ax", np.abs(fit - r).max(), "r", np.abs(r).max()),
        Condition("complementary slackness", "x_j A_j'r = λ|x_j|", by_feature.max(), "x", largest),
    ]
    terms = {"features": float(by_feature.sum()), "samples": float(by_sample.sum())}
    selected = features.index[x != 0].tolist()
    return Explanation(gap, conditions, terms, {"features": features, "samples": samples}, {"selected": selected})
