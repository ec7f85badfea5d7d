"""What tables and plots do with the summaries of points."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mklopt.formulations import Problem

if TYPE_CHECKING:
    import pandas as pd


def has_kernels(problem: Problem) -> bool:
    """Whether the problem's summary is of kernels."""
    return problem.summary_of == "kernel"


def largest(weights: pd.DataFrame, count: int) -> pd.DataFrame:
    """The `count` columns that have the greatest magnitude, in their own order."""
    peaks = np.abs(weights.fillna(0.0).to_numpy(float)).max(axis=0, initial=0.0)
    return weights.iloc[:, np.sort(np.argsort(-peaks, kind="stable")[:count])].fillna(0.0)
