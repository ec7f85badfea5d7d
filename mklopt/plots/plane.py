"""Classifiers on two columns: the boundary and the margins, and which kernel has the largest gate where."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from mklopt.base.arrays import Array, as_floats, dense, is_pandas
from mklopt.entry import only_entry
from mklopt.formulations.kernel.inputs import as_column
from mklopt.formulations.kernel.model import NEGLIGIBLE, KernelMachine
from mklopt.plots.style import INK, MARKERS, caption, legend, plain, prepared, series_style

GRID = 150
OTHERS = "#999999"
NAMED = 8  # the most kernels with a colour of their own


def boundary(source: Any, ax: Axes | None = None) -> Axes:
    """For a kernel classifier on two columns: the samples, the boundary, the margins and the support vectors."""
    entry = only_entry(source)
    result = entry.result
    model = None if result.point is None else result.problem.model(result.point)
    table = model.bank.table if isinstance(model, KernelMachine) and model.classes is not None else None
    if table is None or table.values.shape[1] != 2:
        raise ValueError("the boundary can be drawn only for a classifier on a KernelBank whose X has two columns")
    X = dense(table.values)[result.labelled]
    ax = prepared(ax, *(plain(name) for name in table.names or ("x₁", "x₂")))
    ax.grid(False)
    signs, handles = result.loss.signs, _regions(ax, result, X)
    codes = signs.argmax(axis=1) if signs.shape[1] > 1 else signs[:, 0] > 0
    for code, name in enumerate(result.classes):
        look = {key: series_style(code)[key] for key in ("color", "marker")}
        handles.append(ax.scatter(X[codes == code, 0], X[codes == code, 1], s=18, label=plain(name), **look))
    alpha = np.abs(result.point.alpha).reshape(len(X), -1).max(axis=1)
    support = X[alpha > NEGLIGIBLE * alpha.max()]
    ring: dict[str, Any] = {"s": 80, "facecolors": "none", "edgecolors": INK, "linewidths": 0.7}
    handles.append(ax.scatter(support[:, 0], support[:, 1], label="support vectors", **ring))
    ax.set_title(caption(entry), fontsize=10, loc="left")
    return legend(ax, handles)


def gates(model: Any, X: Any, y: Any = None, ax: Axes | None = None) -> Axes:
    """Colour the plane by the kernel with the largest gate, the deeper the larger it is, and draw the class boundary.

    `model` is a localized classifier or the result of a `LocalizedMKL`. X holds the points to show, and y their labels.
    """
    points = as_floats(X, "X", 2)
    if points.shape[1] != 2:
        raise ValueError(
            f"gates can be drawn only for two columns, not {points.shape[1]}. gates(X) gives their values."
        )
    if y is not None and len(y := as_column(y, "y")) != len(points):
        raise ValueError(f"X has {len(points)} samples, but y has {len(y)}")
    ax = prepared(ax, *(plain(name) for name in (X.columns if is_pandas(X) else ("x₁", "x₂"))))
    ax.grid(False)
    u, v, grid = _grid(points, margin=0.05)
    grid = pd.DataFrame(grid, columns=X.columns) if is_pandas(X) else grid
    leads = _leads(_scores(model.decision_function(grid)))
    handles = [*_shade(ax, u, v, model.gates(grid)), *_boundaries(ax, u, v, leads, "class boundary")]
    for code, label in enumerate([None] if y is None else np.unique(y)):
        shown = points if y is None else points[y == label]
        look: dict[str, Any] = {"marker": MARKERS[code % len(MARKERS)], "facecolors": INK if code % 2 else "white"}
        name = "samples" if y is None else f"class {plain(label)}"
        handles.append(ax.scatter(shown[:, 0], shown[:, 1], s=14, edgecolors=INK, linewidths=0.6, label=name, **look))
    return legend(ax, handles)


def _regions(ax: Axes, result: Any, X: Array) -> list[Any]:
    """Shade each class's region, and draw where each classifier's f is 0 and ±1."""
    u, v, grid = _grid(X, margin=0.1)
    scores = _scores(result.problem.model(result.point).decision_function(grid))
    leads = _leads(scores)
    for code, (score, lead) in enumerate(zip(scores, leads, strict=True)):
        if lead.max() > 0:
            ax.contourf(u, v, lead, [0, np.inf], colors=series_style(code)["color"], alpha=0.08)
        if score.max() > 1:
            ax.contour(u, v, score, [1], colors=INK, linewidths=0.8, linestyles="--")
    return [*_boundaries(ax, u, v, leads, "boundary"), *ax.plot([], [], "--", color=INK, lw=0.8, label="margins")]


def _shade(ax: Axes, u: Any, v: Any, table: pd.DataFrame) -> list[Patch]:
    values = table.to_numpy()
    leading, areas = values.argmax(axis=1), np.bincount(values.argmax(axis=1), minlength=values.shape[1])
    named = np.sort(np.argsort(-areas, kind="stable")[: min(NAMED, np.count_nonzero(areas))])
    colours = np.repeat(to_rgba_array(OTHERS), len(areas), axis=0)
    colours[named] = to_rgba_array(
        [series_style(m if len(areas) <= NAMED else i)["color"] for i, m in enumerate(named)]
    )
    image = colours[leading]
    image[:, 3] = 0.08 + 0.4 * values.max(axis=1)
    extent = u.min(), u.max(), v.min(), v.max()
    ax.imshow(image.reshape(*u.shape, 4), origin="lower", extent=extent, aspect="auto")
    patches = [Patch(color=colours[m], alpha=0.45, label=plain(table.columns[m], 34)) for m in named]
    if np.count_nonzero(areas) > NAMED:
        patches.append(Patch(color=OTHERS, alpha=0.45, label="other kernels"))
    return patches


def _boundaries(ax: Axes, u: Array, v: Array, leads: list[Array], label: str) -> list[Any]:
    for lead in leads:
        if lead.min() < 0 < lead.max():
            ax.contour(u, v, lead, [0], colors=INK, linewidths=1.3)
    return ax.plot([], [], color=INK, label=label)


def _grid(X: Array, margin: float) -> tuple[Array, Array, Any]:
    """The two coordinates of a grid around the rows of X, each (GRID, GRID), and its points as rows."""
    pad = margin * np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1.0)
    u, v = np.meshgrid(*np.linspace(X.min(axis=0) - pad, X.max(axis=0) + pad, GRID).T)
    return u, v, np.column_stack([u.ravel(), v.ravel()])


def _scores(f: Array) -> Array:
    """(classes, GRID, GRID) from the decision function on the grid. Two classes score -f and f."""
    return (np.array([-f, f]) if f.ndim == 1 else f.T).reshape(-1, GRID, GRID)


def _leads(scores: Array) -> list[Array]:
    """By how much each class beats the best of the others."""
    return [score - np.delete(scores, code, axis=0).max(axis=0) for code, score in enumerate(scores)]
