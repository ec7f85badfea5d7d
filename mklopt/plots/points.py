"""Plots of points: the weights at the end, along a run and along a path."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mklopt.entry import entries_of, only_entry
from mklopt.plots.style import INK, caption, draw, entry_style, legend, plain, prepared, series_style
from mklopt.plots.traces import checked_x, column, scale_x, x_label
from mklopt.summary import largest

MOST_GREY = 200  # unnamed lines


def weights(source: Any, ax: Axes | None = None, *, most: int = 10) -> Axes:
    """Each run's weights side by side, for the `most` kernels (or features, or edges) of greatest weight."""
    entries = [entry for entry in entries_of(source) if entry.result.iterations]
    rows = [entry.result.problem.summary(entry.result.point) for entry in entries]
    table = largest(pd.DataFrame(rows), most)
    table = table.loc[:, table.any()]
    ax = prepared(ax, _quantity(rows), "")
    places, height, tips = np.arange(table.shape[1]), 0.8 / max(len(entries), 1), []
    for i, entry in enumerate(entries):
        style, centres = entry_style(entry, entries), places - 0.4 + (i + 0.5) * height
        # One line holds all of a run's stems: each goes from zero to its weight, and NaN lifts the pen.
        stems = np.outer(table.iloc[i], [0, 1, np.nan]).ravel()
        tips += ax.plot(stems, np.repeat(centres, 3), markevery=(1, 3), label=caption(entry), **style)
    ax.set_yticks(places, [plain(name, 34) for name in table], fontsize=8)
    ax.yaxis.set_inverted(True)
    ax.grid(False, axis="y")
    return legend(ax, tips if len(places) else [])


def weights_along_run(source: Any, ax: Axes | None = None, *, x: str = "iteration", most: int = 10) -> Axes:
    """The weights at each iterate of one run of a comparison, such as `comparison.results["newton"]`."""
    entry = only_entry(source)
    if not (result := entry.result).points:
        raise ValueError("this result holds no iterates: `compare` keeps them, unless each is very large")
    rows = [result.problem.summary(point) for point in result.points]
    x = checked_x(x, [entry])
    ax = prepared(ax, x_label(x), _quantity(rows))
    lines = _series(ax, column(result, x), pd.DataFrame(rows), most)
    scale_x(ax, x)
    ax.set_title(caption(entry), fontsize=10, loc="left")
    return legend(ax, lines)


def weight_path(table: pd.DataFrame, ax: Axes | None = None, *, finished: Sequence[bool] = (), most: int = 10) -> Axes:
    """The `weights` of a path against its parameter. The `most` largest are named; crosses mark unfinished solves."""
    numeric = table.index.dtype.kind in "iuf" and np.isfinite(table.index).all()
    values = table.index.to_numpy(float) if numeric else np.arange(len(table))
    wide = numeric and 0 < 10 * values.min() <= values.max()
    ax = prepared(ax, plain(table.index.name), "weight", log="x" if wide else "")
    lines: list[Any] = _series(ax, values, table, most)
    if not numeric:
        ax.set_xticks(values, [plain(value) for value in table.index])
    if len(short := values[np.flatnonzero(np.logical_not(finished))]):
        lines.append(
            ax.scatter(short, np.zeros(len(short)), s=80, marker="x", color=INK, label="not finished", zorder=4)
        )
    return legend(ax, lines)


def _series(ax: Axes, x: Any, table: pd.DataFrame, most: int) -> list[Any]:
    """Named lines for the largest columns, over grey ones for the next."""
    named = largest(table, most)
    if (rest := largest(table.drop(columns=named.columns), MOST_GREY)).size:
        ax.plot(x, rest.to_numpy(), color="#c4c9d0", linewidth=0.6)
    return [draw(ax, x, named[name].to_numpy(), plain(name, 34), series_style(i)) for i, name in enumerate(named)]


def _quantity(rows: Sequence[pd.Series]) -> str:
    return str(rows[0].name).replace("_", " ") if rows else "weight"
