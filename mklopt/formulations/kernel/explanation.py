"""The split of a kernel problem's gap into samples, kernels and stationarity."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.explanation import Condition, Explanation
from mklopt.formulations.kernel.loss import Loss
from mklopt.formulations.kernel.point import KernelPoint
from mklopt.formulations.kernel.weight_sets import NormBall
from mklopt.formulations.problem import Bounds

if TYPE_CHECKING:
    import pandas as pd

    from mklopt.formulations.kernel.problem import KernelProblem


def explain(problem: KernelProblem, bounds: Bounds[KernelPoint], support: float | None = None) -> Explanation:
    """gap = Σ_i [loss_i - gain_i + a_i f_i] + ½ (σ(q) - η'q) + ½ (coef - a)' K_η (coef - a), with `support` for σ(q)."""
    import pandas as pd

    point, loss, ball = bounds.point, problem.loss, problem.weight_set
    a, coef = loss.signed(point.alpha), point.coef.reshape(loss.shape)
    f = problem.model_values(point)
    q = problem.kernels.quadratic_forms(a)
    support = ball.support(q) if support is None else support
    ids = pd.Index(problem.labelled) if problem.bank.ids is None else problem.bank.ids[problem.labelled]
    samples = sample_table(loss, a, f, ids)
    split = ball.shortfalls(point.weights, q) / 2 if isinstance(ball, NormBall) else np.nan
    kernels = pd.DataFrame({"weight": point.weights, "q": q, "gap": split}, problem.bank.names)
    terms = {
        "samples": samples["gap"].sum(),
        "kernels": (support - point.weights @ q) / 2,
        "stationarity": np.vdot(coef - a, problem.kernels.apply(point.weights, coef - a)) / 2,
    }
    outside = np.abs(a - np.clip(a, loss.lower, loss.upper)).max()
    largest, balance = np.abs(a).max(), np.abs(a.sum(axis=0) - loss.total).max()
    conditions = [
        Condition("dual box", "α lies within its bounds", outside, "slack ξ", loss.losses(f).max() and _slack(loss, f)),
        Condition("dual balance", "1'Yα = s", balance, "bias", np.ravel(point.bias)[np.abs(point.bias).argmax()]),
        Condition("stationarity", "K_η (coef - Yα) = 0", np.sqrt(2 * max(terms["stationarity"], 0)), ""),
        Condition(
            "sample complementarity", "α is 0 beyond the margin, maximal inside", samples["gap"].max(), "α", largest
        ),
        Condition("kernel complementarity", "η'q = σ(q)", 2 * terms["kernels"], "η", np.abs(point.weights).max()),
    ]
    support_sets = {
        "support_vectors": list(ids[a.any(axis=1)]),
        "support_kernels": list(kernels.index[point.weights != 0]),
    }
    terms = {name: max(float(value), 0.0) for name, value in terms.items()}
    return Explanation(bounds.gap, conditions, terms, {"samples": samples, "kernels": kernels}, support_sets)


def _slack(loss: Loss, f: Array) -> float:
    return float((np.abs(loss.b - f) - loss.epsilon)[loss.losses(f) > 0].max())


def sample_table(loss: Loss, a: Array, f: Array, ids: pd.Index) -> pd.DataFrame:
    import pandas as pd

    losses = loss.losses(f)
    columns = {"alpha": (loss.signs * a).sum(axis=1)}
    if loss.classes is not None:
        columns["margin"] = (loss.signs * f).min(axis=1)
    else:
        columns["f"] = f[:, 0]
    role = np.where(loss.is_free(a).any(axis=1), "free", np.where(a.any(axis=1), "at bound", "idle"))
    gap = np.maximum(losses - loss.gains(a) + a * f, 0.0).sum(axis=1)
    return pd.DataFrame({**columns, "loss": losses.sum(axis=1), "role": role, "gap": gap}, ids)
