"""Which kernel rules where, for a localized classifier in the plane."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from mklopt.base.arrays import as_floats, is_pandas
from mklopt.formulations.kernel.targets import as_column
from mklopt.plots.style import INK, MARKERS, legend, plain, prepared, series_style

GRID = 150
OTHERS = "#999999"
NAMED = 8  # the most kernels with a colour of their own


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
    pad = 0.05 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1.0)
    u, v = np.meshgrid(*np.linspace(points.min(axis=0) - pad, points.max(axis=0) + pad, GRID).T)
    grid = np.column_stack([u.ravel(), v.ravel()])
    grid = pd.DataFrame(grid, columns=X.columns) if is_pandas(X) else grid
    handles = [*_shade(ax, u, v, model.gates(grid)), *_boundary(ax, u, v, model.decision_function(grid))]
    for code, label in enumerate([None] if y is None else np.unique(y)):
        shown = points if y is None else points[y == label]
        look: dict[str, Any] = {"marker": MARKERS[code % len(MARKERS)], "facecolors": INK if code % 2 else "white"}
        name = "samples" if y is None else f"class {plain(label)}"
        handles.append(ax.scatter(shown[:, 0], shown[:, 1], s=14, edgecolors=INK, linewidths=0.6, label=name, **look))
    return legend(ax, handles)


def _shade(ax: Axes, u: Any, v: Any, table: pd.DataFrame) -> list[Patch]:
    values = table.to_numpy()
    ruler, areas = values.argmax(axis=1), np.bincount(values.argmax(axis=1), minlength=values.shape[1])
    named = np.sort(np.argsort(-areas, kind="stable")[: min(NAMED, np.count_nonzero(areas))])
    colours = np.repeat(to_rgba_array(OTHERS), len(areas), axis=0)
    colours[named] = to_rgba_array(
        [series_style(m if len(areas) <= NAMED else i)["color"] for i, m in enumerate(named)]
    )
    image = colours[ruler]
    image[:, 3] = 0.08 + 0.4 * values.max(axis=1)
    extent = u.min(), u.max(), v.min(), v.max()
    ax.imshow(image.reshape(*u.shape, 4), origin="lower", extent=extent, aspect="auto")
    patches = [Patch(color=colours[m], alpha=0.45, label=plain(table.columns[m], 34)) for m in named]
    if np.count_nonzero(areas) > NAMED:
        patches.append(Patch(color=OTHERS, alpha=0.45, label="other kernels"))
    return patches


def _boundary(ax: Axes, u: Any, v: Any, f: Any) -> list[Any]:
    leads = [f] if f.ndim == 1 else [f[:, k] - np.delete(f, k, axis=1).max(axis=1) for k in range(f.shape[1])]
    for lead in leads:
        if lead.min() < 0 < lead.max():
            ax.contour(u, v, lead.reshape(u.shape), [0], colors=INK, linewidths=1.2)
    return ax.plot([], [], color=INK, label="class boundary")
