"""`LinearMKL` as mathematics, and the split of its gap into samples and features."""

import numpy as np

from mklopt.formulations.explanation import Condition, Description, Explanation, Formula
from mklopt.formulations.kernel import Loss
from mklopt.formulations.kernel.explanation import sample_table
from mklopt.formulations.linear.model import LinearModel
from mklopt.formulations.linear.point import LinearPoint
from mklopt.formulations.problem import Bounds

_PRIMAL = (
    Formula(
        "min over W, b of  ½ (Σ_j ‖W_j‖)² + ½ Σ C_i max(0, 1 - y_i f_i)²",
        r"\min_{W, b} \ \frac{1}{2} (\sum_j \|W_j\|)^2 + \frac{1}{2} \sum_i C_i \max(0, 1 - y_i f_i)^2",
    ),
    Formula("f = XW + b", "f = XW + b"),
)
_DUAL = (
    Formula(
        "max over α of  1'α - ½ Σ α_i² / C_i - ½ max_j ‖X_j'Yα‖²",
        r"\max_\alpha \ 1^\top \alpha - \frac{1}{2} \sum_i \alpha_i^2 / C_i - \frac{1}{2} \max_j \|X_j^\top Y \alpha\|^2",
    ),
    Formula("α ≥ 0,  y'α = 0", r"\alpha \geq 0, \quad y^\top \alpha = 0"),
)
_HARD_PRIMAL = (
    Formula("min over W, b of  ½ (Σ_j ‖W_j‖)²", r"\min_{W, b} \ \frac{1}{2} (\sum_j \|W_j\|)^2"),
    Formula("y_i f_i ≥ 1,  f = XW + b", r"y_i f_i \geq 1, \quad f = XW + b"),
)
_HARD_DUAL = (
    Formula(
        "max over α of  1'α - ½ max_j ‖X_j'Yα‖²",
        r"\max_\alpha \ 1^\top \alpha - \frac{1}{2} \max_j \|X_j^\top Y \alpha\|^2",
    ),
    _DUAL[1],
)


def describe(title: str, loss: Loss) -> Description:
    shared = ", with a column of W for each class against the rest" if loss.shape[1] > 1 else ""
    sides = (_HARD_PRIMAL, _HARD_DUAL) if loss.is_hard else (_PRIMAL, _DUAL)
    return Description(f"{title}{shared}", *sides)


def explain(bounds: Bounds[LinearPoint], model: LinearModel, loss: Loss) -> Explanation:
    """gap = Σ_i [loss_i - gain_i + a_i f_i] + Σ_j [t ‖W_j‖ - W_j'V_j] + ½ (Σ ‖W_j‖ - t)², V = X'a, t = max ‖V_j‖."""
    import pandas as pd

    point, X = bounds.point, model.table.values
    a, W = loss.signed(point.alpha), point.coef.reshape(-1, loss.shape[1])
    samples = sample_table(loss, a, X @ W + point.bias, model.table.ids)
    V, sizes = X.T @ a, np.linalg.norm(W, axis=1)
    correlations = np.linalg.norm(V, axis=1)
    split = np.maximum(correlations.max() * sizes - (W * V).sum(axis=1), 0.0)
    features = pd.DataFrame({"weight": model.weights, "q": correlations**2, "gap": split})
    apart = abs(sizes.sum() - correlations.max())
    slackness = "α_i = 0, or y_i f_i = 1" if loss.is_hard else "α_i = C_i ξ_i"
    conditions = [
        Condition("dual balance", "y'α = 0", np.abs(a.sum(axis=0)).max(), "bias", np.abs(point.bias).max()),
        Condition("sample complementarity", slackness, samples["gap"].max(), "α", np.abs(a).max()),
        Condition("feature complementarity", "W_j = 0, or V_j is along it and longest", split.max(), "W", sizes.max()),
        Condition("stationarity", "Σ ‖W_j‖ = max ‖V_j‖, for V = X'Yα", apart, ""),
    ]
    terms = {"samples": float(samples["gap"].sum()), "features": float(split.sum()), "stationarity": apart**2 / 2}
    support = {"support_vectors": list(samples.index[a.any(axis=1)]), "support_features": model.selected}
    return Explanation(bounds.gap, conditions, terms, {"samples": samples, "features": features}, support)
