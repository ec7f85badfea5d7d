"""Plots of traces: the gap closing, the two bounds, and the rate."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mklopt.base.arrays import EPS, Array, listed
from mklopt.entry import Entry, by_problem, entries_of
from mklopt.plots.style import INK, caption, draw, entry_style, in_plain_numbers, legend, prepared
from mklopt.result import TRACE_COLUMNS, Result

Y_LABELS = {
    "gap": "certified relative gap",
    "primal": "primal: relative distance to the best bound",
    "dual": "dual: relative distance to the best bound",
    "objective": "objective",
}


def convergence(source: Any, ax: Axes | None = None, *, x: str = "time", y: str | None = None) -> Axes:
    """How each run closes in on the optimum.

    Args:
        source: A comparison, a result or a dict of results.
        ax: The axes to draw on.
        x: "time", "iteration", or a count of work in the trace, such as "kernel_passes".
        y: "gap", the certified relative gap; "primal" or "dual", the distance from that bound to the best opposite
            bound of any run; or "objective". By default the gap, or the objective if no problem is convex.
    """
    entries = entries_of(source)
    y = y or ("gap" if any(entry.result.problem.convex for entry in entries) else "objective")
    if y not in Y_LABELS:
        raise ValueError(f"y must be one of {listed(Y_LABELS)}, not {y!r}")
    x = checked_x(x, entries)
    ax = prepared(ax, x_label(x), Y_LABELS[y], log="" if y == "objective" else "y")
    lines = []
    for entry in entries if y == "objective" else convex(entries):
        style, rivals = entry_style(entry, entries), by_problem(entries)[entry.problem]
        curve = _curve(entry.result, x, y, rivals)
        lines.append(draw(ax, *curve, caption(entry), style, finished=entry.result.finished))
        for repeat in entry.repeats if x == "time" else ():
            if repeat is not entry.result:
                ax.plot(*_curve(repeat, x, y, rivals), color=style["color"], alpha=0.2, linewidth=1, zorder=1)
    if y == "gap" and (tol := entries[0].result.tol) > 0:
        ax.axhspan(0, tol, color=INK, alpha=0.06, linewidth=0)
        ax.annotate("tolerance", (0, tol), (4, -3), ("axes fraction", "data"), "offset points", va="top", fontsize=8)
        ax.set_ylim(bottom=np.clip(ax.get_ylim()[0], tol / 1000, tol / 5))
    scale_x(ax, x)
    return legend(ax, lines)


def bounds(source: Any, ax: Axes | None = None, *, x: str = "iteration") -> Axes:
    """The best primal (solid) and dual (dashed) bound of each run. The optimum lies between them."""
    entries = convex(entries_of(source))
    x = checked_x(x, entries)
    ax = prepared(ax, x_label(x), "primal (solid) and dual (dashed)")
    lines = []
    for entry in entries:
        style, result = entry_style(entry, entries), entry.result
        along, primal, dual = (column(result, name) for name in (x, "primal", "dual"))
        lines.append(draw(ax, along, primal, caption(entry), style | {"linestyle": "-"}, finished=result.finished))
        draw(ax, along, dual, "", style | {"linestyle": "--"}, finished=result.finished)
        ax.fill_between(along, primal, dual, color=style["color"], alpha=0.08, linewidth=0)
    if ends := [end for entry in entries for end in (entry.result.primal, entry.result.dual) if np.isfinite(end)]:
        # The first bounds can be thousands of times the optimum, and would flatten the rest.
        (low, high), padding = ax.get_ylim(), 1.1 * max(map(abs, ends)) or np.inf
        ax.set_ylim(max(low, min(ends) - padding), min(high, max(ends) + padding))
    scale_x(ax, x)
    return legend(ax, lines)


def rate(source: Any, ax: Axes | None = None) -> Axes:
    """The factor by which a step cuts the gap, against the gap.

    It stays level at a linear rate, falls at a superlinear one, and nears 1 at a sublinear one. Steps are pooled until
    the gap has halved.
    """
    entries = convex(entries_of(source))
    ax = prepared(ax, Y_LABELS["gap"], "next gap / this gap, per step", log="xy")
    lines = []
    for entry in entries:
        steps, gaps = _halvings(*_curve(entry.result, "iteration", "gap", entries))
        factors = (gaps[1:] / gaps[:-1]) ** (1 / np.maximum(np.diff(steps), 1))
        style = entry_style(entry, entries)
        lines.append(draw(ax, gaps[:-1], factors, caption(entry), style, finished=entry.result.finished))
    in_plain_numbers(ax.yaxis)
    ax.xaxis.set_inverted(True)
    return legend(ax, lines)


def column(result: Result, name: str) -> Array:
    """A column of the trace. A run that never took a step, or never counted that work, has NaN."""
    if not result.iterations or name not in result.trace:
        return np.full(len(result.records), np.nan)
    values = result.trace[name].to_numpy(float)
    # A replay under a higher cap passes through the earlier iterates, so if it was quicker, then so were they.
    return np.minimum.accumulate(values[::-1])[::-1] if name == "time" else values


def convex(entries: Sequence[Entry]) -> list[Entry]:
    if not (kept := [entry for entry in entries if entry.result.problem.convex]):
        raise ValueError("a problem that isn't convex has no gap or dual bound: use convergence(..., y='objective')")
    return kept


def checked_x(x: str, entries: Sequence[Entry]) -> str:
    counts = {name: None for entry in entries for name in entry.result.trace if name not in TRACE_COLUMNS}
    x = "iteration" if x == "iterations" else x
    if x not in (known := ["time", "iteration", *counts]):
        raise ValueError(f"x must be one of {listed(known)}, not {x!r}")
    return x


def x_label(x: str) -> str:
    return "time (s)" if x == "time" else x.replace("_", " ")


def scale_x(ax: Axes, x: str) -> None:
    """Logarithmic for time, and for counts that run high."""
    if ax.dataLim.x1 > (0 if x == "time" else 100):
        ax.set_xscale("log", nonpositive="mask")
        in_plain_numbers(ax.xaxis)
    elif x != "time":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))


def _curve(result: Result, x: str, y: str, rivals: Sequence[Entry]) -> tuple[Array, Array]:
    if y == "objective":
        values = column(result, "primal")
    else:
        values = np.maximum(column(result, "relative_gap") if y == "gap" else _distance(result, y, rivals), EPS)
    along = column(result, x)
    shown = np.isfinite(along) & np.isfinite(values)
    return along[shown], values[shown]


def _distance(result: Result, side: str, rivals: Sequence[Entry]) -> Array:
    sign = -1 if result.problem.maximises else 1
    primal = min(sign * rival.result.primal for rival in rivals)
    dual = max(sign * rival.result.dual for rival in rivals)
    own = sign * column(result, side)
    with np.errstate(all="ignore"):
        return (own - dual if side == "primal" else primal - own) / result.problem.gap_unit(sign * primal)


def _halvings(steps: Array, gaps: Array) -> tuple[Array, Array]:
    kept: list[int] = []
    for i, gap in enumerate(gaps):
        if not kept or gap <= gaps[kept[-1]] / 2 or i == len(gaps) - 1:
            kept.append(i)
    return steps[kept], gaps[kept]
