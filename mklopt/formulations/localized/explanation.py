"""Localized MKL as mathematics, and the conditions of a stationary point."""

from math import nan
from typing import Any

from mklopt.formulations.explanation import Condition, Description, Explanation, Formula
from mklopt.formulations.localized.point import LocalizedPoint


class Stationarity(Explanation):
    """The conditions of a stationary point. They bound nothing, so there is no gap to split."""

    def _summary(self) -> list[str]:
        return ["The problem is not convex: these conditions say nothing of other gates."]


def describe(title: str, svm: Formula) -> Description:
    """`svm` is the objective of the same problem with no gate."""
    objective = Formula(
        svm.text.replace("η, c, b of  ", "V, c, b of  ½ λ‖V‖² + "),
        svm.latex.replace(r"\eta, c, b} \ ", r"V, c, b} \ \frac{\lambda}{2} \|V\|^2 + "),
    )
    model = Formula(
        "f = K_η c + b,  K_η(x, z) = Σ η_m(x) K_m(x, z) η_m(z)",
        r"f = K_\eta c + b, \quad K_\eta(x, z) = \sum_m \eta_m(x) K_m(x, z) \eta_m(z)",
    )
    gate = Formula("η_m(x) ∝ exp(v_m'x + v_m0)", r"\eta_m(x) \propto \exp(v_m^\top x + v_{m0})")
    return Description(f"{title}, which is not convex", [objective, model, gate], [])


def explain(point: LocalizedPoint, inner_gap: float, gradient_norm: float, gates: Any) -> Explanation:
    """`inner_gap` is that of the SVM at this gate, `gradient_norm` is ‖∇J(V)‖, and `gates` is the table of η(x)."""
    conditions = [
        Condition("inner SVM", "primal = dual at this gate", inner_gap, "α", point.alpha.max()),
        Condition("gate stationarity", "∇J(V) = 0", gradient_norm, ""),
    ]
    return Stationarity(nan, conditions, {}, {"gates": gates})
