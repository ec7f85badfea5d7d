"""From an estimator's `kernels` and `views` to a flat, named list of kernels."""

from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np

from mklopt.base.arrays import Array, listed
from mklopt.base.feature_matrix import FeatureMatrix
from mklopt.kernels import Kernel, Linear, default_kernels
from mklopt.kernels._sources.sourcing import as_kernels
from mklopt.preparation.coding import Coding
from mklopt.preparation.precomputed import Precomputed

# The names of `default_kernels`, in its order. A Gaussian's number is its γ as a multiple of the one that `SVC` picks.
LADDER = ("gaussian/4", "gaussian/2", "gaussian", "gaussian*2", "gaussian*4", "quadratic", "linear")
FOR_OUTLIERS = LADDER[:5]  # under a polynomial, far enough outliers would count as inliers
FOR_GATES = (*LADDER[:3], "linear")  # a gate always prefers the narrowest kernel, so they stop at the width of `SVC`
_AT_UNIT_VARIANCE: dict[str, Any] = dict(zip(LADDER, default_kernels([[-1.0], [1.0]]), strict=True))

Entry = tuple[str | None, str | Kernel | Precomputed]  # a label, if the user gave one, and a kernel or its name
Views = dict[str | None, Any]  # the positions of each view's columns; all of X is {None: None}


class Placed(NamedTuple):
    kernel: Kernel  # on the coded columns
    view: str | None
    is_named_linear: bool


def entries_of(kernels: Any) -> list[Entry]:
    """The `kernels` of an estimator, checked: one, a list or a dict; by default the whole ladder."""
    kernels = LADDER if kernels is None else kernels
    pairs: list[tuple[str | None, Any]]
    if isinstance(kernels, Mapping):
        pairs = [(str(label), kernel) for label, kernel in kernels.items()]
    elif isinstance(kernels, list | tuple):
        pairs = [(None, kernel) for kernel in kernels]
    else:
        pairs = [(None, kernels)]
    if not pairs:
        raise ValueError("there must be at least one kernel")
    return [(label, _checked(kernel, m)) for m, (label, kernel) in enumerate(pairs)]


def _checked(kernel: Any, m: int) -> str | Kernel | Precomputed:
    if isinstance(kernel, Precomputed) or (isinstance(kernel, str) and kernel in LADDER):
        return kernel
    if isinstance(kernel, Kernel) or (callable(kernel) and not isinstance(kernel, type)):
        return as_kernels(kernel)[0]
    if hasattr(kernel, "shape"):
        raise ValueError(f"kernel {m} is a matrix. Wrap it in Precomputed, or pass it as X with kernels='precomputed'.")
    if isinstance(kernel, list | tuple) and all(isinstance(each, str | int) and each not in LADDER for each in kernel):
        raise ValueError(f"kernel {m} looks like a list of columns, {kernel!r:.60}. Pass columns by name as views=.")
    raise ValueError(
        f"kernel {m} must be a kernel such as Gaussian(gamma=0.1), a function, or one of {listed(LADDER)}, "
        f"not {kernel!r:.60}." + (" The list is nested once too often." if isinstance(kernel, list | tuple) else "")
    )


def views_of(views: Any, coding: Coding) -> Views:
    """Users name the columns of their table, and the result has the places of those in the coded one."""
    if views is None:
        return {None: None}
    if isinstance(views, str) and views == "features":
        names = coding.names or [f"x{j}" for j in range(coding.width)]
        return {name: places for j, name in enumerate(names) if (places := coding.coded_places([j]))}
    if not isinstance(views, Mapping) or not views:
        raise ValueError(f"views must be 'features' or a dict from each view's name to its columns, not {views!r:.60}")
    header = _header(coding)
    return {
        str(name): _places(Kernel(columns=_expanded(columns, header)), coding, header)
        for name, columns in views.items()
    }


def _header(coding: Coding) -> FeatureMatrix:
    """The raw table with no rows, which finds columns by name or position."""
    return FeatureMatrix(np.empty((0, coding.width)), None, coding.names)


def _places(kernel: Kernel, coding: Coding, header: FeatureMatrix) -> list[int]:
    return coding.coded_places(header.locate(kernel.columns))


def _expanded(columns: Any, table: FeatureMatrix) -> Any:
    """The names that match a pattern such as "pixel_*"."""
    if isinstance(columns, str) and columns not in (names := table.names or ()):
        return [name for name in names if fnmatchcase(name, columns)] or columns
    return range(table.values.shape[1])[columns] if isinstance(columns, slice) else columns


def comes_once(kernel: Any) -> bool:
    """Whether a kernel has its own columns or matrix, so that views don't apply to it."""
    return isinstance(kernel, Precomputed) or getattr(kernel, "columns", None) is not None


def on_views(entries: list[Entry], views: Views, coding: Coding, variances: Array) -> list[Placed]:
    """Each kernel on each view, under its name. `variances` are those of the coded columns, and set the widths."""
    header, placed = _header(coding), []
    for label, entry in entries:
        assert not isinstance(entry, Precomputed)
        label = label or _label(entry)
        if isinstance(entry, Kernel) and comes_once(entry):
            placed.append(Placed(replace(entry, columns=_places(entry, coding, header), name=label), None, False))
            continue
        for view, columns in views.items():
            place = {"columns": columns, "name": _name(view, label, len(entries))}
            if isinstance(entry, Kernel):
                kernel = replace(entry, **place)
            else:
                total = float(variances[slice(None) if columns is None else columns].sum())
                kernel = _from_ladder(entry, 1 / (total or 1.0), place)
            placed.append(Placed(kernel, view, entry == "linear"))
    return placed


def _from_ladder(name: str, gamma: float, place: dict[str, Any]) -> Kernel:
    kernel = _AT_UNIT_VARIANCE[name]
    return Linear(**place) if name == "linear" else replace(kernel, gamma=kernel.gamma * gamma, **place)


def _label(entry: str | Kernel) -> str:
    return entry if isinstance(entry, str) else entry.name or repr(entry)


def _name(view: str | None, label: str, kernels_per_view: int) -> str:
    if view is None:
        return label
    return view if kernels_per_view == 1 else f"{view}: {label}"
