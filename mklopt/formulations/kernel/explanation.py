"""A kernel problem as mathematics, and the split of its gap into samples, kernels and stationarity."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.explanation import Condition, Description, Explanation, Formula
from mklopt.formulations.kernel.loss import Loss
from mklopt.formulations.kernel.point import KernelPoint
from mklopt.formulations.kernel.weight_sets import NormBall, WeightSet
from mklopt.formulations.problem import Bounds
from mklopt.kernels.stack import KernelStack

if TYPE_CHECKING:
    import pandas as pd


_SIGNED_FORMS = Formula("q_m = α'Y K_m Yα", r"q_m = \alpha^\top Y K_m Y \alpha")
_PLAIN_FORMS = Formula("q_m = α'K_m α", r"q_m = \alpha^\top K_m \alpha")
_SUM = Formula("1'α", r"1^\top \alpha")
_CONE = Formula("α ≥ 0,  y'α = 0", r"\alpha \geq 0, \quad y^\top \alpha = 0")

# For each loss: its primal term, the dual's gain, and the dual's constraints.
_LOSSES = {
    "hinge": (
        Formula(" + Σ C_i max(0, 1 - y_i f_i)", r" + \sum_i C_i \max(0, 1 - y_i f_i)"),
        _SUM,
        Formula("0 ≤ α_i ≤ C_i,  y'α = 0", r"0 \leq \alpha_i \leq C_i, \quad y^\top \alpha = 0"),
    ),
    "squared_hinge": (
        Formula(" + ½ Σ C_i max(0, 1 - y_i f_i)²", r" + \frac{1}{2} \sum_i C_i \max(0, 1 - y_i f_i)^2"),
        Formula("1'α - ½ Σ α_i² / C_i", r"1^\top \alpha - \frac{1}{2} \sum_i \alpha_i^2 / C_i"),
        _CONE,
    ),
    "hard": (Formula("  with  y_i f_i ≥ 1", r" \quad \mathrm{with} \quad y_i f_i \geq 1"), _SUM, _CONE),
    "epsilon_insensitive": (
        Formula(" + Σ C_i max(0, |y_i - f_i| - ε)", r" + \sum_i C_i \max(0, |y_i - f_i| - \epsilon)"),
        Formula("y'α - ε‖α‖₁", r"y^\top \alpha - \epsilon \|\alpha\|_1"),
        Formula("|α_i| ≤ C_i,  1'α = 0", r"|\alpha_i| \leq C_i, \quad 1^\top \alpha = 0"),
    ),
    "one_class": (
        Formula(" + Σ max(0, -f_i) + ν n b", r" + \sum_i \max(0, -f_i) + \nu n b"),
        Formula("", ""),
        Formula("0 ≤ α_i ≤ 1,  1'α = ν n", r"0 \leq \alpha_i \leq 1, \quad 1^\top \alpha = \nu n"),
    ),
}


def describe(title: str, loss: Loss, constraint: Formula, support: Formula) -> Description:
    """The primal and the dual. `constraint` is the one on η, and `support` is the formula of σ(q)."""
    term, gain, box = _LOSSES["hard" if loss.is_hard else loss.name]
    primal = [
        Formula(
            f"min over η, c, b of  ½ c'K_η c{term.text}",
            rf"\min_{{\eta, c, b}} \ \frac{{1}}{{2}} c^\top K_\eta c{term.latex}",
        ),
        Formula("f = K_η c + b,  K_η = Σ η_m K_m", r"f = K_\eta c + b, \quad K_\eta = \sum_m \eta_m K_m"),
        constraint,
    ]
    objective = Formula(
        f"max over α of  {gain.text} - ½ σ(q)", rf"\max_\alpha \ {gain.latex} - \frac{{1}}{{2}} \sigma(q)"
    )
    forms = _PLAIN_FORMS if loss.classes is None else _SIGNED_FORMS
    shared = ", summed over one-against-the-rest problems that share η" if loss.shape[1] > 1 else ""
    return Description(f"{title}{shared}", primal, [objective, box, forms, support])


def formulas_of(ball: WeightSet) -> tuple[Formula, Formula]:
    """The constraint on η, and the formula of σ(q)."""
    if not isinstance(ball, NormBall):
        support = Formula("σ(q) = max over H of η'q", r"\sigma(q) = \max_{\eta \in H} \eta^\top q")
        return Formula("η ∈ H", r"\eta \in H"), support
    budget = f"{ball.budget:g}"
    times = "" if ball.budget == 1 else f"{budget} "
    cost, per, costs = "w_m ", " / w_m", ",  w_m the cost of kernel m"
    if (ball.costs[np.isfinite(ball.costs)] == 1).all():
        cost = per = costs = ""
    if ball.p == 1:
        return (
            Formula(f"η ≥ 0,  Σ {cost}η_m = {budget}{costs}", rf"\eta \geq 0, \quad \sum_m {cost}\eta_m = {budget}"),
            Formula(f"σ(q) = {times}max q_m{per}", rf"\sigma(q) = {times}\max_m q_m{per}"),
        )
    p, dual = (f"{value:.4g}".replace("inf", "∞") for value in (ball.p, ball.dual_exponent))
    return (
        Formula(
            f"η ≥ 0,  ‖{cost}η‖_{p} ≤ {budget}{costs}",
            rf"\eta \geq 0, \quad \|{cost}\eta\|_{{{p}}} \leq {budget}".replace("∞", r"\infty"),
        ),
        Formula(f"σ(q) = {times}‖q{per}‖_{dual}", rf"\sigma(q) = {times}\|q{per}\|_{{{dual}}}"),
    )


def explain(
    bounds: Bounds[KernelPoint],
    kernels: KernelStack,
    loss: Loss,
    weight_set: WeightSet,
    *,
    f: Array,
    ids: Any,
    names: Sequence[str],
    support: float | None = None,
) -> Explanation:
    """gap = Σ_i [loss_i - gain_i + a_i f_i] + ½ (σ(q) - η'q) + ½ (coef - a)' K_η (coef - a)

    f holds the model's values, `ids` names the samples and `names` the kernels. `support` is σ(q), if that is known.
    """
    import pandas as pd

    point = bounds.point
    a, coef = loss.signed(point.alpha), point.coef.reshape(loss.shape)
    q = kernels.quadratic_forms(a)
    if support is None:
        support = weight_set.support(q)

    samples = sample_table(loss, a, f, ids)
    split = weight_set.shortfalls(point.weights, q) / 2 if isinstance(weight_set, NormBall) else np.nan
    by_kernel = pd.DataFrame({"weight": point.weights, "q": q, "gap": split}, names)
    terms = {
        "samples": samples["gap"].sum(),
        "kernels": (support - point.weights @ q) / 2,
        "stationarity": np.vdot(coef - a, kernels.apply(point.weights, coef - a)) / 2,
    }
    outside = np.abs(a - np.clip(a, loss.lower, loss.upper)).max()
    largest, balance = np.abs(a).max(), np.abs(a.sum(axis=0) - loss.total).max()
    conditions = [
        Condition("dual box", "α lies within its bounds", outside, "slack ξ", _largest_slack(loss, f)),
        Condition("dual balance", "1'Yα = s", balance, "bias", np.ravel(point.bias)[np.abs(point.bias).argmax()]),
        Condition("stationarity", "K_η (coef - Yα) = 0", np.sqrt(2 * max(terms["stationarity"], 0)), ""),
        Condition(
            "sample complementarity", "α is 0 beyond the margin, maximal inside", samples["gap"].max(), "α", largest
        ),
        Condition("kernel complementarity", "η'q = σ(q)", 2 * terms["kernels"], "η", np.abs(point.weights).max()),
    ]
    support_sets = {
        "support_vectors": list(samples.index[a.any(axis=1)]),
        "support_kernels": list(by_kernel.index[point.weights != 0]),
    }
    terms = {name: max(float(value), 0.0) for name, value in terms.items()}
    return Explanation(bounds.gap, conditions, terms, {"samples": samples, "kernels": by_kernel}, support_sets)


def _largest_slack(loss: Loss, f: Array) -> float:
    slacks = np.abs(loss.b - f) - loss.epsilon
    return float(slacks[loss.losses(f) > 0].max(initial=0.0))


def sample_table(loss: Loss, a: Array, f: Array, ids: Any) -> pd.DataFrame:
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
