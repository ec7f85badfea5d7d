"""What tables and plots show of any problem and point: its sizes, and its weights by name."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from mklopt.base.arrays import is_pandas
from mklopt.formulations.problem import Problem

if TYPE_CHECKING:
    import pandas as pd

SIZE_NAMES = {"n": "samples", "m": "kernels", "p": "variables"}
# An interior point has no zeros, so a kernel is kept if it has at least this share of the largest trace in K_η.
NEGLIGIBLE = 1e-4


def sizes_of(problem: Problem) -> dict[str, int]:
    parts = problem.start().parts()
    fields = {"n": ("alpha", "residual"), "m": ("weights",), "p": ("precision", "matrix")}
    if not hasattr(problem, "bank"):
        fields["p"] += ("coef",)
    return {size: len(parts[name]) for size, names in fields.items() for name in names if name in parts}


def weights_of(problem: Problem, point: Any) -> pd.Series:
    """The kernels' weights; or else a network's partial correlations, a component's loading, or the coefficients."""
    import pandas as pd

    model = problem.model(point)
    if hasattr(model, "edges"):
        names = model.edges["source"].astype(str) + " – " + model.edges["target"].astype(str)
        return pd.Series(model.edges["partial_correlation"].to_numpy(), names, name="partial_correlation")
    for name in ("weights", "loading", "coef"):
        if np.ndim(values := getattr(model, name, 0.0)) == 1:
            names = None if is_pandas(values) else getattr(model, "names", None)
            return pd.Series(values, names, name=name.removesuffix("s"), dtype=float)
    return pd.Series(dtype=float, name="weight")


def count_kept(problem: Problem, point: Any) -> int:
    """How many kernels, edges or features the point uses."""
    sizes = np.abs(weights_of(problem, point).to_numpy())
    if hasattr(problem, "bank") and len(sizes):
        sizes = sizes * problem.bank.traces
        return int(np.sum(sizes > NEGLIGIBLE * sizes.max()))
    return int(np.count_nonzero(sizes))


def largest(weights: pd.DataFrame, count: int) -> pd.DataFrame:
    """The `count` columns that reach the greatest magnitude, in their own order."""
    reach = np.abs(weights.fillna(0.0).to_numpy(float)).max(axis=0, initial=0.0)
    return weights.iloc[:, np.sort(np.argsort(-reach, kind="stable")[:count])].fillna(0.0)
