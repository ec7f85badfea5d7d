"""What a precision matrix says: which variables depend on each other directly, and how strongly."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mklopt.base.alignment import aligned
from mklopt.base.arrays import Array, Indices, counted
from mklopt.formulations.covariance.inputs import Names
from mklopt.formulations.covariance.matrices import entries
from mklopt.formulations.covariance.point import CovariancePoint

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MOST_LABELS = 60


@dataclass(frozen=True, eq=False)
class Network:
    """The graph with an edge where Θ_ij ≠ 0. Matrices are DataFrames when the variables have names."""

    point: CovariancePoint
    names: Names = None

    @property
    def precision(self) -> Any:
        return self._labelled(self.point.precision)

    @property
    def covariance(self) -> Any:
        return self._labelled(self.point.covariance)

    @cached_property
    def partial_correlations(self) -> Any:
        """-Θ_ij / √(Θ_ii Θ_jj): the correlation of two variables given all the others, (p, p) with a unit diagonal."""
        rows, columns, values = self._strongest_first
        matrix = np.eye(self.point.sparse_precision.shape[0])
        matrix[rows, columns] = matrix[columns, rows] = values
        return self._labelled(matrix)

    @cached_property
    def edges(self) -> pd.DataFrame:
        """A row for each edge, the strongest first: `source`, `target` and `partial_correlation`."""
        import pandas as pd

        rows, columns, values = self._strongest_first
        labels = pd.Index(self._labels)
        return pd.DataFrame({"source": labels[rows], "target": labels[columns], "partial_correlation": values})

    def plot_graph(self, ax: Axes | None = None, *, groups: Any = None, max_edges: int = 1500) -> Axes:
        """Draw the strongest `max_edges` edges: solid where the partial correlation is positive, else dashed.

        Args:
            ax: Where to draw. By default a new figure.
            groups: A label for each variable, which gives its colour. A Series is aligned by its ids.
            max_edges: The most edges drawn. In a large graph, variables that are left with none are not shown.
        """
        import matplotlib.pyplot as plt

        ax = ax or plt.subplots(figsize=(7, 7), layout="constrained")[1]
        p = self.point.sparse_precision.shape[0]
        rows, columns, values = self._strongest_first
        total, rows, columns, values = len(values), rows[:max_edges], columns[:max_edges], values[:max_edges]
        shown = np.arange(p) if p <= MOST_LABELS else np.union1d(rows, columns)
        rows, columns = np.searchsorted(shown, rows), np.searchsorted(shown, columns)
        places = _spring_layout(len(shown), rows, columns, values)
        _draw_edges(ax, np.stack([places[rows], places[columns]], axis=1), values)
        self._draw_variables(ax, places, shown, groups)
        drawn = counted(total, "edge") if total == len(values) else f"the strongest {len(values)} of {total} edges"
        ax.set(title=f"{counted(p, 'variable')}, {drawn}", aspect="equal", adjustable="datalim")
        ax.margins(0.07)
        ax.set_axis_off()
        if ax.get_legend_handles_labels()[0]:
            legend = ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False, fontsize="small")
            plt.setp(legend.get_texts(), parse_math=False)
        return ax

    def _draw_variables(self, ax: Axes, places: Array, shown: Indices, groups: Any) -> None:
        few = len(shown) <= MOST_LABELS
        style: dict[str, Any] = {"s": 60 if few else 18, "zorder": 3, "edgecolors": "white", "linewidths": 0.5}
        if groups is None:
            ax.scatter(places[:, 0], places[:, 1], color="0.2", **style)
        else:
            groups = self._group_of_each(groups)[shown]
            for number, group in enumerate(np.unique(groups)):
                x, y = places[groups == group].T
                ax.scatter(x, y, label=f" {group}", marker="os^D"[number % 4], **style)
        for variable, place in zip(shown, places, strict=True) if few else ():
            text = str(self._labels[variable])
            ax.annotate(text, place, (0, 6), textcoords="offset points", ha="center", size="small", parse_math=False)

    def _group_of_each(self, groups: Any) -> Any:
        groups = aligned(groups, "groups", self.names)
        if np.shape(groups) != (len(self._labels),):
            raise ValueError(f"groups must have a label for each of the {len(self._labels)} variables")
        return np.asarray(groups).astype(str)

    @cached_property
    def _strongest_first(self) -> tuple[Indices, Indices, Array]:
        rows, columns, values = entries(self.point.sparse_precision)
        root = np.sqrt(self.point.sparse_precision.diagonal())
        values = -values / root[rows] / root[columns]
        order = np.flatnonzero(rows < columns)
        order = order[np.argsort(-np.abs(values[order]), kind="stable")]
        return rows[order], columns[order], values[order]

    @property
    def _labels(self) -> Any:
        return range(self.point.sparse_precision.shape[0]) if self.names is None else self.names

    def _labelled(self, matrix: Array) -> Any:
        if self.names is None:
            return matrix
        import pandas as pd

        return pd.DataFrame(matrix, index=self.names, columns=self.names)


def _spring_layout(count: int, rows: Indices, columns: Indices, values: Array) -> Array:
    """A place in the plane for each variable, (count, 2). Stronger edges pull harder."""
    import networkx as nx

    graph = nx.empty_graph(count)
    pulls = np.sqrt(np.abs(values) / np.abs(values).max(initial=1e-300))
    graph.add_weighted_edges_from(zip(rows.tolist(), columns.tolist(), pulls, strict=True))
    # Only the "energy" method has gravity, which keeps separate components from drifting apart.
    places = nx.spring_layout(graph, method="energy", seed=0)
    return np.reshape([places[variable] for variable in range(count)], (count, 2))


def _draw_edges(ax: Axes, segments: Array, values: Array) -> None:
    from matplotlib.collections import LineCollection

    widths = (0.3 + 2.7 * np.abs(values) / np.abs(values).max(initial=1e-300)) * (1 if len(values) < 200 else 0.5)
    for chosen, colour, dashes, sign in (
        (values > 0, "0.55", "-", "positive"),
        (values < 0, "#D55E00", "--", "negative"),
    ):
        if chosen.any():
            style: dict[str, Any] = {"colors": colour, "linestyles": dashes, "label": f"{sign} partial correlation"}
            ax.add_collection(LineCollection(list(segments[chosen]), linewidths=widths[chosen], **style))
