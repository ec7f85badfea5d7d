"""Several files about the same samples, lined up by id."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mklopt.base.arrays import counted, dense, listed, positions
from mklopt.files.arrays import only_array
from mklopt.files.data import Data
from mklopt.files.formats import contents
from mklopt.files.keys import has_own_ids
from mklopt.files.labels import read_labels, spellings_of, target_of
from mklopt.files.matrices import Ids, are_default
from mklopt.files.samples import Request, as_table, from_table, read_samples
from mklopt.files.table import Table
from mklopt.files.text import as_ids

SHARE = "To keep only the samples that all files share, pass --shared-samples."


def common_ids(ids: Mapping[str, Ids], shared: bool) -> tuple[Ids, list[str]]:
    """The ids of the first file, from those of each by its name; None if none has any. And a note of any left out."""
    having = {file: own for file, own in ids.items() if own is not None}
    if len(having) < len(ids):
        if real := [file for file, own in having.items() if not are_default(own)]:
            lacking = next(file for file in ids if file not in having)
            raise ValueError(
                f"only one of {real[0]} and {lacking} has sample ids, so they can't be lined up. Give both ids."
            )
        return None, []
    every = list(dict.fromkeys(each for own in having.values() for each in own))
    common = set.intersection(*map(set, having.values()))
    for file, own in having.items():
        positions([], own, file)  # refuses ids that are repeated
        if len(own) < len(every) and not (shared and common):
            advice = SHARE if common else "The files have no id in common."
            raise ValueError(f"{file} lacks the ids {listed(pd.Index(every).difference(own, sort=False))}. {advice}")
    left_out = [each for each in every if each not in common]
    notes = (
        [f"Left out {counted(len(left_out), 'sample')} that some file lacks: {listed(left_out)}."] if left_out else []
    )
    return [each for each in every if each in common], notes


def read_views(files: Mapping[str, Path], request: Request, shared: bool) -> Data:
    """Tables side by side. Column c of the view v is called v:c. Any of them may hold the labels."""
    tables = {name: _table(path, _of_view(name, request)) for name, path in files.items()}
    views = {}
    for name, table in tables.items():
        if table is None:
            views[name] = read_samples(files[name], replace(request, target=None, drop=(), wanted=None))
        else:
            others = [other for other in tables.values() if other is not None and other is not table]
            views[name] = _view(table, replace(_of_view(name, request), beside=[*others, *request.beside]))
    ids, notes = common_ids({view.name: view.ids for view in views.values()}, shared)
    if ids is not None:
        views = {name: view.rows(positions(ids, view.ids or (), view.name)) for name, view in views.items()}
    if len({len(view) for view in views.values()}) > 1:
        sizes = ", ".join(f"{view.name} has {len(view)}" for view in views.values())
        raise ValueError(f"the views have no ids, so they need the same number of rows, but {sizes}")
    names = {name: [f"{name}:{column}" for column in view.column_names] for name, view in views.items()}
    X = pd.concat([pd.DataFrame(dense(view.X)) for view in views.values()], axis=1, ignore_index=True)
    labelled = [view for view in views.values() if view.y is not None] or list(views.values())
    if differing := [view.name for view in labelled if not np.array_equal(view.y, labelled[0].y)]:
        raise ValueError(f"{labelled[0].name} and {differing[0]} give some samples different labels")
    return replace(
        labelled[0],
        name=", ".join(view.name for view in views.values()),
        X=X.to_numpy() if all(dtype.kind == "f" for dtype in X.dtypes) else X,
        columns=[column for own in names.values() for column in own],
        ids=ids,
        views=names,
        notes=[*(note for view in views.values() for note in view.notes), *notes],
    )


def _of_view(name: str, request: Request) -> Request:
    """The request with only those features of a model that come from one view."""
    if not request.wanted:
        return request
    places = [j for j, column in enumerate(request.wanted) if column.startswith(f"{name}:")]
    wanted = [request.wanted[j].removeprefix(f"{name}:") for j in places]
    texts = request.text_places and [i for i, j in enumerate(places) if j in request.text_places]
    return replace(request, wanted=wanted, text_places=texts)


def _table(path: Path, request: Request) -> Table | None:
    """None for a file of arrays."""
    content = contents(path, request.hints)
    return None if isinstance(content, dict) else as_table(path.name, content, request)


def _view(table: Table, request: Request) -> Data:
    """The target and the columns to drop or keep need be in only some of the views."""

    def own(names: Sequence[str | None]) -> list[str]:
        return [each for each in names if each and each.casefold() in map(str.casefold, table.cells)]

    target = target_of(table, request.target) if own([request.target]) or not request.target else None
    labelled = (request.labelled and target is not None) or None
    changed = replace(request, labelled=labelled, target=target, drop=own(request.drop), keep=own(request.keep))
    return from_table(table, changed)


def label_sheet(path: Path, request: Request) -> Table | Data:
    """A file of labels: a table whose ids are yet to be found, or an array."""
    hints = replace(request.hints, header=None, sheet=None)  # those are about the samples
    content = contents(path, hints)
    if isinstance(content, dict):
        return Data(path.name, y=np.array(only_array(path.name, content)).ravel())
    return as_table(path.name, content, Request(True, request.target, hints=hints))


def with_labels(data: Data, sheet: Table | Data, target: str | None, shared: bool) -> Data:
    """`data` with the labels of a file. Kernels' rows that it has no label for move to the end."""
    labels = sheet if isinstance(sheet, Data) else _labels_in(_with_ids(sheet, set(data.ids or ())), target)
    data = replace(data, y=None, target=labels.target, spellings=labels.spellings)
    has_no_ids = data.ids is None or (are_default(data.ids) and not set(labels.ids or ()) & set(data.ids))
    if has_no_ids or labels.ids is None:
        if not has_no_ids or len(labels) != len(data):
            need = f"{len(data)} labels, not {len(labels)}" if has_no_ids else "a column of sample ids"
            raise ValueError(f"{labels.name} must have {need}, to go with {data.name}")
        return replace(data, y=labels.y)
    if data.is_numbered and len(labels) == len(data) and labels.ids != data.ids:
        raise ValueError(
            f"{data.name} only numbers its rows 0, 1, 2, ..., and {labels.name} has its ids in another order. If the rows "
            f"correspond as they stand, remove the ids from {labels.name}. If the numbers are ids, call their column id."
        )
    assert data.ids is not None
    positions([], data.ids, data.name)
    has_label = set(labels.ids)
    # Only kernels may have unlabelled rows.
    needed = [each for each in data.ids if each in has_label] if data.kernels and not shared else data.ids
    ids, notes = common_ids({data.name: needed, labels.name: labels.ids}, shared)
    rows = positions(ids or (), data.ids, data.name)
    order = rows if shared else np.concatenate([rows, np.setdiff1d(np.arange(len(data)), rows)])
    y = labels.y[positions(ids or (), labels.ids, labels.name)]
    return replace(data.rows(order), y=y, notes=[*data.notes, *notes])


def _labels_in(table: Table, target: str | None) -> Data:
    if table.cells.empty:
        raise ValueError(f"{table.name} has ids but no labels. Add a column of them.")
    if (column := target_of(table, target)) is None and table.cells.shape[1] > 1:
        raise ValueError(f"{table.name} has the columns {listed(table.cells)}: say which is the target")
    y = read_labels(table, column := column or table.cells.columns[0])
    return Data(table.name, y=y, ids=table.ids, target=column, spellings=spellings_of(table, column, y))


def _with_ids(table: Table, known: set[str]) -> Table:
    """The ids are in the column that has most of the known ones."""
    if table.cells.shape[1] <= 1 or not known:
        return table
    shared = {name: len(known.intersection(as_ids(table.cells[name]))) for name in table.cells}
    best = max(shared, key=shared.__getitem__)
    if table.ids is None or (not has_own_ids(table) and shared[best] >= max(len(known & {*table.ids}), len(known) / 2)):
        return table.with_ids(best)
    return table
