"""Plots of a study's summary."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mklopt.base.arrays import listed
from mklopt.plots.style import INK, in_plain_numbers, plain, prepared, solver_style


def means(summary: pd.DataFrame, ax: Axes | None = None, *, measure: str = "test_accuracy") -> Axes:
    """A measure's mean ± sd over the seeds, for each row of `study.summary`."""
    if f"{measure}_sd" not in summary:
        known = [name for name in summary if f"{name}_sd" in summary]
        raise ValueError(f"measure must be one of {listed(known)}, not {measure!r}")
    ax = prepared(ax, "time (s)" if measure == "time" else measure.replace("_", " "), "")
    solvers, labels = summary.index.get_level_values("solver"), []
    for place, (key, row) in enumerate(summary.iterrows()):
        style = solver_style(solvers[place]) if solvers[place] else {"color": INK, "marker": "o", "markersize": 4.5}
        ax.errorbar(row[measure], place, xerr=np.nan_to_num(row[f"{measure}_sd"]), capsize=3, **style)
        short = f" ({row['unfinished']:.0f} of {row['runs']:.0f} unfinished)" if row["unfinished"] else ""
        labels.append(plain(", ".join(filter(None, key)), 50) + short)
    ax.set_yticks(range(len(labels)), labels, fontsize=min(9, 220 / len(labels)))
    ax.locator_params(axis="x", nbins=5)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    if measure == "time" and 0 < 10 * summary[measure].min() < summary[measure].max():
        ax.set_xscale("log")
        in_plain_numbers(ax.xaxis)
    return ax
