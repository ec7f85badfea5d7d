"""Several sparse principal components, each solved on what the earlier ones leave."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from mklopt.base.arrays import Array
from mklopt.driver import solve
from mklopt.formulations.sparse_pca import SparsePCA
from mklopt.result import Result
from mklopt.solvers.contract import Solver

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Components:
    """A result for each component. Its variance is adjusted: it counts only what the earlier ones leave."""

    results: Sequence[Result]

    @property
    def loadings(self) -> Array:
        """(components, p)"""
        return np.array([result.point.loading for result in self.results])

    @property
    def explained_variance(self) -> Array:
        return np.array([result.variance for result in self.results])

    @property
    def explained_variance_ratio(self) -> Array:
        return self.explained_variance / (self.results[0].total_variance or np.inf)

    @property
    def table(self) -> pd.DataFrame:
        """A row per component. No loading that is as sparse could have added more variance than `bound`."""
        import pandas as pd

        columns = {
            "status": [result.status for result in self.results],
            "non_zeros": np.count_nonzero(self.loadings, axis=1),
            "variance": self.explained_variance,
            "bound": [result.dual for result in self.results],
            "ratio": self.explained_variance_ratio,
            "cumulative": self.explained_variance_ratio.cumsum(),
        }
        return pd.DataFrame(columns).rename_axis("component")

    def __repr__(self) -> str:
        return self.table.to_string()


def sparse_components(
    problem: SparsePCA, components: int | Sequence[float], solver: Solver | str = "auto", **options: Any
) -> Components:
    """Solve `problem`, regress the component out of S, and repeat.

    Args:
        problem: The problem of the first component.
        components: How many, all with the problem's k; or a list with a k for each.
        solver: As for `solve`, like the other options. They apply to each component in turn.

    Ctrl-C ends the call with the components found so far.
    """
    sizes = [problem.k] * int(components) if isinstance(components, Integral) else components
    if not isinstance(sizes, Sequence | np.ndarray) or not 1 <= len(sizes) <= len(problem):
        raise ValueError(
            f"components must be a count from 1 to {len(problem)} or a list of sizes k, not {components!r}"
        )
    results: list[Result] = []
    for k in sizes:
        if results:
            problem = problem.deflated(results[-1].point.loading)
        results.append(solve(problem.replace(k=k), solver, **options))
        if results[-1].status == "interrupted":
            break
    return Components(results)
