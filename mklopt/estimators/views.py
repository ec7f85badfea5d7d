"""From an estimator's `kernels` and `views` to a flat, named list of kernels."""

from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from mklopt.base.arrays import listed
from mklopt.estimators.precomputed import Precomputed
from mklopt.kernels import Kernel, Polynomial, default_kernels
from mklopt.kernels.sourcing import as_kernels
from mklopt.kernels.table import Table

# The names of `default_kernels`, in its order. A Gaussian's number is its γ as a multiple of the one that `SVC` picks.
LADDER = ("gaussian/4", "gaussian/2", "gaussian", "gaussian*2", "gaussian*4", "quadratic", "linear")

Entry = tuple[str | None, str | Kernel | Precomputed]  # a label, if the user gave one, and a kernel or its name
Views = dict[str | None, Any]  # the positions of each view's columns; all of X is {None: None}


def entries_of(kernels: Any) -> list[Entry]:
    if kernels is None:
        kernels = LADDER
    if isinstance(kernels, Mapping):
        pairs: Any = [(str(label), kernel) for label, kernel in kernels.items()]
    else:
        pairs = [(None, kernel) for kernel in (kernels if isinstance(kernels, list | tuple) else [kernels])]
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


def views_of(views: Any, table: Table) -> Views:
    if views is None:
        return {None: None}
    if isinstance(views, str) and views == "features":
        names = table.names or [f"x{j}" for j in range(table.values.shape[1])]
        return {name: [j] for j, name in enumerate(names)}
    if not isinstance(views, Mapping) or not views:
        raise ValueError(f"views must be 'features' or a dict from each view's name to its columns, not {views!r:.60}")
    return {
        str(name): table.locate(Kernel(columns=_expanded(columns, table)).columns) for name, columns in views.items()
    }


def _expanded(columns: Any, table: Table) -> Any:
    """The names that match a pattern such as "pixel_*"."""
    if isinstance(columns, str) and columns not in (names := table.names or ()):
        return [name for name in names if fnmatchcase(name, columns)] or columns
    return range(table.values.shape[1])[columns] if isinstance(columns, slice) else columns


def is_wide(columns: Any, table: Table) -> bool:
    return len(table.locate(columns)) > table.values.shape[0]


def weighty_linear(columns: Any, table: Table) -> Kernel:
    """The linear kernel with variance 1, or with columns / rows where that is more.

    With more columns than rows the distances are all much alike and a hyperplane separates any labels, so the
    Gaussians have little to add, and at variance 1 the usual C would leave the margin far too soft.
    """
    X = table.select(columns)
    gaussian = default_kernels(X)[LADDER.index("gaussian")]  # its γ is 1 / the variance
    return Polynomial(1, gaussian.parameter * max(X.shape[1] / X.shape[0], 1.0), offset=0.0)


def on_views(entries: list[Entry], views: Views, table: Table, weighty: bool) -> list[Kernel]:
    """Each kernel on each view. One that has columns of its own keeps them, and comes once."""
    by_name = any(isinstance(kernel, str) for _, kernel in entries)
    ladders = {view: default_kernels(table.select(columns)) for view, columns in views.items() if by_name}
    kernels = []
    for label, entry in entries:
        assert not isinstance(entry, Precomputed)
        label = label or (entry if isinstance(entry, str) else entry.name or repr(entry))
        if isinstance(entry, Kernel) and entry.columns is not None:
            kernels.append(replace(entry, columns=table.locate(entry.columns), name=label))
            continue
        for view, columns in views.items():
            kernel = ladders[view][LADDER.index(entry)] if isinstance(entry, str) else entry
            kernel = weighty_linear(columns, table) if weighty else kernel
            name = label if view is None else view if len(entries) == 1 else f"{view}: {label}"
            kernels.append(replace(kernel, columns=columns, name=name))
    return kernels
