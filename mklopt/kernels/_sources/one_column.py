"""Gaussians and polynomials on a single column. They have low rank, so a product takes time linear in the rows.

Both are K(x, z) = Σ_k φ_k(x) φ_k(z), where φ_k = φ_(k-1) · u · ratio_k:

    exp(-γ (x - z)²)      u = √(2γ) (x - centre)     φ_0 = exp(-u²/2)       ratio_k² = 1 / k
    (offset + γ x z)^d    u = √(γ / offset) x        φ_0 = offset^(d/2)     ratio_k² = (d + 1 - k) / k

The first is the fast Gauss transform (Yang, Duraiswami, Gumerov and Davis, 2003). Its φ_k² are the probabilities of a
Poisson distribution with mean u², so that distribution's tail says after how many terms only rounding is left.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from mklopt.base.arrays import EPS, Array, Indices, dense
from mklopt.base.feature_matrix import FeatureMatrix
from mklopt.base.tiles import VALUES_PER_CALL, share_out, spans
from mklopt.kernels._geometry import function_spaces
from mklopt.kernels._sources import one_column_loops as loops
from mklopt.kernels._sources.source import KernelSource, diagonal_table
from mklopt.kernels.functions import Gaussian, Kernel, Polynomial

LARGEST_SQUARE = 200.0  # of u; a Gaussian that is narrower for its column needs too many terms
MOST_WIDTHS = 32  # more Gaussians than this on one column are better off sharing their distances
ROUNDING = 37.0  # exp(-37) is below the rounding of the diagonal


class OneColumn(KernelSource):
    """Those of `kernels` that it can take; `places` says which they are."""

    low_rank = True

    def __init__(self, kernels: Sequence[Kernel], table: FeatureMatrix, unit_diagonal: bool) -> None:
        kinds = (Gaussian,) if unit_diagonal else (Gaussian, Polynomial)
        places = [m for m, kernel in enumerate(kernels) if type(kernel) in kinds and len(kernel.columns or ()) == 1]
        located = np.array(table.locate([kernels[m].columns[0] for m in places]), np.intp)
        self.columns, lines = np.unique(located, return_inverse=True)
        self.x = _lines_of(table, self.columns)  # (columns, training rows)
        self.new: FeatureMatrix | None = None
        settings = _settings([kernels[m] for m in places], lines, self.x)
        fit = _is_expandable(settings)
        self.places, self.settings = np.array(places, np.intp)[fit], _truncated(settings[fit], ROUNDING)

    def against(self, new: Any) -> Self:
        other = copy(self)
        # The error is the root of the product of two rows' tails, and a new row's tail may be as large as 1.
        other.new, other.settings = new, _truncated(self.settings, 2 * ROUNDING)
        return other

    def diagonals(self, members: Indices) -> tuple[Array, Indices]:
        powers = self.settings["degree"][members] > 0
        own = self.settings[members[powers], None]
        values = (own["offset"] + own["gamma"] * self.x[own["line"][:, 0]] ** 2) ** own["degree"]
        return diagonal_table(powers, [values], self.x.shape[1])

    def accuracy(self, members: Indices) -> Array:
        own = self.settings[members]
        return EPS * np.where(own["degree"] > 0, 4 * own["degree"], 8 + own["largest_square"])

    def function_spaces(self, members: Indices, rows: Indices) -> Iterator[Array]:
        for line, degree in np.unique(self.settings[["line", "degree"]][members]).tolist():
            x = self.x[line, rows, None]
            yield function_spaces.polynomial(x, degree, False, 1.0) if degree else function_spaces.arbitrary(x)

    def cost(self, members: Indices, pairs: float) -> float:
        return 0.1 * len(members)

    def cost_of_forms(self, members: Indices, n: int) -> float:
        return 0.1 * (n + 100) * self.settings["terms"][members].sum()

    def add_combination(self, members: Indices, weights: Array, rows: Indices, cols: Indices, out: Array) -> None:
        self._add_block(members, weights, rows, cols, out, lower=False)

    def add_lower_triangle(self, members: Indices, weights: Array, rows: Indices, out: Array) -> None:
        self._add_block(members, weights, rows, rows, out, lower=True)

    def products(self, members: Indices, rows: Indices, cols: Indices, coef: Array) -> Array:
        settings, (left, lines), coef = self.settings[members], self._left(members), np.ascontiguousarray(coef.T)
        out = np.empty((len(members), len(rows), len(coef)))

        def fill(some: slice) -> None:
            loops.products(settings[some], left, lines[some], rows, self.x, cols, coef, out[some])

        _share_kernels(fill, settings, (len(rows) + len(cols)) * len(coef))
        return out

    def apply(self, members: Indices, weights: Array, rows: Indices, cols: Indices, coef: Array) -> Array:
        out = np.zeros((len(rows), coef.shape[1]))
        for some in spans(len(members), 2**20 // out.size):
            out += super().apply(members[some], weights[some], rows, cols, coef)
        return out

    def forms(self, members: Indices, cols: Indices, coef: Array) -> Array:
        settings, coef, out = self.settings[members], np.ascontiguousarray(coef.T), np.empty(len(members))
        _share_kernels(
            lambda some: loops.quadratic_forms(settings[some], self.x, cols, coef, out[some]), settings, coef.size
        )
        return out

    def _add_block(
        self, members: Indices, weights: Array, rows: Indices, cols: Indices, out: Array, lower: bool
    ) -> None:
        settings, (left, lines) = self.settings[members], self._left(members)

        def fill(some: slice) -> None:
            diagonal = some.start if lower else len(cols)
            loops.add_block(settings, weights, left, lines, rows[some], self.x, cols, diagonal, out[some])

        per_row = len(members) * len(cols)
        share_out(fill, spans(len(rows), max(VALUES_PER_CALL // per_row, loops.STRIP))[::-1], per_row * len(rows))

    def _left(self, members: Indices) -> tuple[Array, Indices]:
        """The values of the rows, and each member's line among them. Of new rows, only the columns in use are read."""
        lines = self.settings["line"][members]
        if self.new is None:
            return self.x, lines
        used, lines = np.unique(lines, return_inverse=True)
        return _lines_of(self.new, self.columns[used]), lines


def _lines_of(table: FeatureMatrix, columns: Indices) -> Array:
    return np.array(dense(table.select(columns.tolist())).T, order="C")


@np.errstate(all="ignore")
def _settings(kernels: Sequence[Any], lines: Indices, x: Array) -> Any:
    settings = np.zeros(len(kernels), loops.SETTINGS)
    settings["line"], settings["gamma"] = lines, [kernel.gamma for kernel in kernels]
    settings["degree"] = [0 if kernel.decays else kernel.degree for kernel in kernels]
    settings["offset"] = [1.0 if kernel.decays else kernel.offset for kernel in kernels]
    low, high, gaussian = x.min(axis=1)[lines], x.max(axis=1)[lines], settings["degree"] == 0
    settings["centre"] = centre = np.where(gaussian, (low + high) / 2, 0.0)
    settings["slope"] = np.sqrt(settings["gamma"] * np.where(gaussian, 2.0, 1 / settings["offset"]))
    settings["largest_square"] = (settings["slope"] * np.maximum(high - centre, centre - low)) ** 2
    return settings


def _is_expandable(settings: Any) -> Any:
    gaussian, lines = settings["degree"] == 0, settings["line"]
    short = (settings["largest_square"] <= LARGEST_SQUARE) & (np.bincount(lines, gaussian)[lines] <= MOST_WIDTHS)
    # A polynomial's terms must stay within the range of float64.
    in_range = (settings["largest_square"] < 1e30) & (settings["degree"] <= 16) & (settings["offset"] > 1e-6)
    return np.where(gaussian, short, in_range)


def _truncated(settings: Any, exponent: float) -> Any:
    """With enough terms T for a tail of exp(-exponent), by Chernoff's bound T log(T / mean) - T + mean."""
    mean = np.clip(settings["largest_square"], 1e-30, LARGEST_SQUARE)
    terms = mean + np.sqrt(2 * mean * exponent) + exponent
    for _ in range(3):  # Newton's steps, which stay above the root
        terms = (terms - mean + exponent) / np.log(terms / mean)
    settings = settings.copy()
    settings["terms"] = np.where(settings["degree"] > 0, settings["degree"] + 1, np.ceil(terms))
    return settings


def _share_kernels(task: Callable[[slice], None], settings: Any, length: int) -> None:
    values = int(settings["terms"].sum()) * length // 4  # a term costs a quarter of a kernel value
    share_out(task, spans(len(settings), len(settings) * VALUES_PER_CALL // max(values, 1)), values)
