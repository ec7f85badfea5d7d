"""The signed SDP as mathematics, and the split of its gap by the eigenvectors of K_η."""

from dataclasses import replace

import numpy as np

from mklopt.base.arrays import Array
from mklopt.formulations.explanation import Condition, Description, Explanation, Formula
from mklopt.formulations.kernel import Loss
from mklopt.formulations.kernel import explanation as kernel_explanation
from mklopt.formulations.signed.point import SignedPoint


def describe(title: str, loss: Loss, trace: float) -> Description:
    c = f"{trace:g}"
    constraint = Formula(f"K_η ⪰ 0,  tr K_η = {c}", rf"K_\eta \succeq 0, \quad \mathrm{{tr}}\,K_\eta = {c}")
    support = Formula(
        f"σ(q) = min of {c} t over Z ⪰ 0 with q_m + ⟨Z, K_m⟩ = t tr K_m",
        rf"\sigma(q) = \min_{{t, Z \succeq 0}} \ {c}\,t \quad \mathrm{{with}} \quad "
        r"q_m + \langle Z, K_m \rangle = t\,\mathrm{tr}\,K_m",
    )
    return kernel_explanation.describe(title, loss, constraint, support)


def explain(base: Explanation, point: SignedPoint, K: Array, q: Array, trace: float) -> Explanation:
    """Amend `base`, which explains the point as that of any kernel problem. K is K_η, and q holds the quadratic forms.

    The kernels' term is ½ ⟨Z, K_η⟩. Weights of both signs don't split it, so it is split by the eigenvectors of K_η.
    """
    import pandas as pd

    Z = point.multiplier
    values, vectors = np.linalg.eigh(K)
    masses = ((Z @ vectors) * vectors).sum(axis=0)  # v'Zv for each eigenvector v
    spectrum = pd.DataFrame({"eigenvalue": values, "multiplier": masses, "gap": np.maximum(values * masses, 0) / 2})
    t = float(q @ point.weights + np.vdot(Z, K)) / trace
    conditions = [
        Condition("semidefinite kernel", "K_η ⪰ 0", max(-values[0], 0.0), "Z", np.abs(Z).max()),
        Condition("trace", f"tr K_η = {trace:g}", abs(K.trace() - trace), "t", t),
        *(each for each in base.kkt if each.name != "kernel complementarity"),
        Condition("kernel complementarity", "⟨Z, K_η⟩ = 0", 2 * base.terms["kernels"], "Z", np.abs(Z).max()),
    ]
    details = {"samples": base.samples, "kernels": base.kernels.drop(columns="gap"), "spectrum": spectrum}
    return replace(base, kkt=conditions, details=details)
