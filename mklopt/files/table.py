"""Read a table as people and spreadsheets save it. The first rows settle the layout, and pandas reads the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from mklopt.base.arrays import Array, listed
from mklopt.base.text import MISSING, NUMERAL, holds_numbers, is_missing, tidy
from mklopt.files.layout import Layout, layout_of
from mklopt.files.text import ROW_NAMES, as_ids

ID = re.compile(r"(?i:id|.+[._ ]id)|.*[a-z]I[dD]")  # in any column, if no two rows have the same
TYPESET_MINUS = re.compile(r"(?:(?<!\w)|(?<=\d[eE]))−(?=\d)")  # before a number or an exponent, and not in a name
GAPS = {spelt for gap in MISSING for spelt in (gap, gap.upper(), gap.title())} | {"NaN"}
TRUTH = {"true": 1.0, "false": 0.0}
DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d")


@dataclass(frozen=True)
class Table:
    """The cells of a file. Their index is the row's number in the file, for messages."""

    name: str
    cells: pd.DataFrame
    ids: list[str] | None  # from a column of row names
    has_header: bool
    id_name: str = ""  # what the header calls that column

    def find(self, wanted: str) -> str:
        """The column of that name; letter case counts only where it must."""
        same = [name for name in self.cells if name.casefold() == tidy(wanted).casefold()]
        if tidy(wanted) in same:
            return tidy(wanted)
        if len(same) == 1:
            return same[0]
        hint = "" if self.has_header else " It has no header, so its columns go by number."
        raise ValueError(f"{self.name} has no column {wanted!r}, only {listed(self.cells)}.{hint}")

    @property
    def is_numbered(self) -> bool:
        """Whether its ids are only the default index of pandas: 0, 1, 2, ... under no name."""
        return not self.id_name and self.ids is not None and self.ids == [*map(str, range(len(self.ids)))]

    def with_ids(self, column: str) -> "Table":
        """The same table, with that column taken for the ids."""
        return replace(self, cells=self.cells.drop(columns=column), ids=as_ids(self.cells[column]), id_name=column)

    def numbers(self, columns: list[str], gaps: bool = False) -> Array:
        """Those columns as an array. With `gaps` a missing cell is NaN, and else an error, as text always is."""
        block = self.cells[columns]
        parsed = {name: _as_numbers(block[name]) for name in _text_columns(block)}
        array = np.ascontiguousarray((block.assign(**parsed) if parsed else block).to_numpy(float))
        faults = np.isinf(array) if gaps else ~np.isfinite(array)
        for j in (j for j, name in enumerate(columns) if gaps and name in parsed):
            unread = np.isnan(array[:, j])
            faults[unread, j] = [not is_missing(cell) for cell in block.iloc[unread, j]]
        if faults.any():
            row, j = np.argwhere(faults)[0]
            raise self.error(row, columns[j], "is not a finite number", _advice(block.iloc[row, j], faults, row, j))
        return array

    def raw(self, columns: list[str], text_places: Collection[int] | None = None) -> Any:
        """Those columns with their gaps and their columns of text: an array or, if there is text, a DataFrame.

        Unless `text_places` says which of them hold text, their cells show it.
        """
        if text_places is None:
            texts = [name for name in _text_columns(self.cells[columns]) if _holds_text(self.cells[name])]
        else:
            texts = [name for j, name in enumerate(columns) if j in text_places]
        others = [name for name in columns if name not in texts]
        numbers = self.numbers(others, gaps=True)
        if others and len(empty := np.flatnonzero(self.cells[columns].isna().all(axis=1))) and len(columns) > 1:
            raise ValueError(f"{self.name}, row {self.cells.index[empty[0]]}: it has no value at all. Remove it.")
        if not texts:
            return numbers
        mixed = pd.concat([pd.DataFrame(numbers, self.cells.index, others), self.cells[texts]], axis=1)
        return mixed[columns].set_axis(range(len(columns)), axis=1).reset_index(drop=True)

    def error(self, row: int, column: str, fault: str, advice: str) -> ValueError:
        cell = self.cells[column].iloc[row]
        what = "the value is missing" if is_missing(cell) else f"{str(cell)!r} {fault}"
        if row == 0 and not self.has_header:
            advice += " If this row is the header, pass --header yes."
        return ValueError(f"{self.name}, row {self.cells.index[row]}, column {column!r}: {what}. {advice}")


def parse_table(
    name: str,
    text: str,
    known: Collection[str] = (),
    has_header: bool | None = None,
    features: Collection[str] = (),
    verbatim: bool = False,
) -> Table:
    """Read CSV or TSV.

    The columns with `known` names may hold labels, and help to tell a header. Those named in `features` are never
    taken for ids. With `verbatim` every cell stays text, as it is spelt.
    """
    text = TYPESET_MINUS.sub("-", text) if "−" in text else text
    try:
        layout = layout_of(text, [each for each in known if not each.isdigit()], has_header)
        spelt = range(layout.width) if verbatim else _spelt_columns(layout, known)
        return _named(name, _cells(text, layout, spelt), layout.header, features)
    except ValueError as error:
        reason = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise ValueError(f"{name} can't be read as a table: {reason}") from None


def typed_table(name: str, frame: pd.DataFrame, features: Collection[str] = ()) -> Table:
    """For a format that knows its header and its types. Rows are counted from 1."""
    cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(1, len(frame) + 1))
    for j, dtype in cells.dtypes.items():
        if not isinstance(dtype, np.dtype) or dtype.kind not in "iuf":  # such as categories, flags and dates
            cells[j] = cells[j].astype(object).map(str, na_action="ignore").where(cells[j].notna())
    if cells.empty:
        raise ValueError(f"{name} is empty")
    try:
        return _named(name, cells, [*map(tidy, frame.columns)], features)
    except ValueError as error:
        raise ValueError(f"{name} can't be read as a table: {error}") from None


def _spelt_columns(layout: Layout, known: Collection[str]) -> set[int]:
    """Those that may hold ids or labels. They stay text for now, since 007 and 01 must come back as they were given."""
    names = layout.header or [str(j + 1) for j in range(layout.width)]
    wanted = {tidy(each).casefold() for each in known}
    spelt = {j for j, name in enumerate(names) if name.casefold() in wanted or ID.fullmatch(name)}
    if layout.may_start_with_ids or ROW_NAMES.fullmatch(names[0]):
        spelt.add(0)
    last_named = max((j for j, name in enumerate(names) if name), default=0)
    return spelt | {last_named, len(names) - 1}


def _cells(text: str, layout: Layout, spelt: Collection[int]) -> pd.DataFrame:
    cells = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=layout.separator,
        decimal=layout.decimal,
        skiprows=layout.skipped,
        names=range(layout.width),
        skip_blank_lines=False,  # so that rows keep their numbers
        skipinitialspace=True,
        keep_default_na=False,
        na_values=GAPS,
        converters=dict.fromkeys(spelt, str.strip),  # far quicker than a dtype for each, on a wide table
        low_memory=False,
    ).copy()  # which joins the columns into blocks
    cells.index += layout.skipped + 1
    for j in _text_columns(cells):
        codes, distinct = pd.factorize(cells[j])
        if (tidied := [_tidied(cell, layout.decimal) for cell in distinct.tolist()]) != distinct.tolist():
            cells[j] = np.array([*tidied, None], object)[codes]
    cells = cells.dropna(how="all")
    if layout.separator == " " and cells.dropna(axis=1, how="all").iloc[:, -1].isna().any():
        _refuse_short_rows(text, cells.index)
    return cells


def _refuse_short_rows(text: str, rows: pd.Index) -> None:
    """Between spaces a gap leaves no trace, so the cells after it would move to the wrong columns."""
    lines = text.split("\n")
    counts = [len(next(csv.reader([lines[row - 1].strip()], delimiter=" ", skipinitialspace=True), ())) for row in rows]
    if min(counts) < max(counts):
        raise ValueError(f"row {rows[np.argmin(counts)]} has fewer cells than others. Write NA in each gap")


def _tidied(cell: Any, decimal: str) -> str | None:
    """A column with one stray cell comes back as text, with any decimal commas still in it."""
    text = str(cell).strip()
    return (text.replace(",", ".", 1) if decimal == "," and DECIMAL_COMMA.match(text) else text) or None


def _named(name: str, cells: pd.DataFrame, header: list[str] | None, features: Collection[str]) -> Table:
    """Name the columns, leave out the empty ones that have no name, and set the ids apart."""
    names = header or [str(j + 1) for j in cells]
    names = names + [""] * (cells.shape[1] - len(names))
    filled = cells.notna().to_numpy().any(axis=0)
    kept = [j for j in cells if filled[j] or (header and names[j])]
    id_columns = [*takewhile(lambda j: _holds_row_names(names[j], cells[j]), kept[:-1])]
    id_columns += [j for j in kept if ID.fullmatch(names[j]) and may_be_ids(cells[j])]
    wanted = {each.casefold() for each in features}
    id_columns = [j for j in id_columns if names[j].casefold() not in wanted]
    kept = [j for j in kept if j not in id_columns]
    if nameless := [j for j in kept if not names[j]]:
        row = cells[nameless[0]].first_valid_index()
        raise ValueError(f"row {row} has a value in column {nameless[0] + 1}, which has no name in the header")
    if repeated := [column for column, count in Counter(names[j] for j in kept).items() if count > 1]:
        raise ValueError(f"the header repeats the names {listed(repeated)}")
    ids = as_ids(cells[id_columns[-1]].tolist()) if id_columns else None
    id_name = names[id_columns[-1]] if id_columns else ""
    return Table(name, cells[kept].set_axis([names[j] for j in kept], axis=1), ids, header is not None, id_name)


def _holds_row_names(name: str, column: pd.Series) -> bool:
    if name.casefold() == "index":
        return may_be_ids(column)
    if ROW_NAMES.fullmatch(name):
        return True
    numbers = _as_numbers(column)
    if name in ("X", "X.1"):  # R's name for row numbers that were read and written again
        return numbers.is_monotonic_increasing and may_be_ids(column)
    return len(column) > 2 and bool(
        numbers.isna().all() and column.notna().all() and column.is_unique and not holds_numbers(column)
    )


def may_be_ids(column: pd.Series) -> bool:
    """Whether it has no repeat and no fraction."""
    return column.is_unique and not (pd.to_numeric(column, errors="coerce") % 1 > 0).any()


def _as_numbers(column: pd.Series) -> pd.Series:
    """With NaN for what is no number. True and False are 1 and 0."""
    try:
        return column.astype(float)
    except ValueError:
        truths = column.map(lambda cell: TRUTH.get(str(cell).lower()))
        return pd.to_numeric(column, errors="coerce").fillna(truths.astype(float))


def _holds_text(column: pd.Series) -> bool:
    """Whether it holds categories. A few words among numbers don't make it so: they are mistakes."""
    return 2 * _as_numbers(column).count() < column.count() and not holds_numbers(column)


def _text_columns(cells: pd.DataFrame) -> list[Any]:
    return [name for name, dtype in cells.dtypes.items() if dtype.kind not in "iufb"]


def _advice(cell: Any, unread: Any, row: int, j: int) -> str:
    """For a cell that is no number. `unread` marks all such cells."""
    if NUMERAL.fullmatch(str(cell)) and "inf" not in str(cell):
        return "Save all numbers with the same decimal mark, with none for thousands, and with no unit."
    if unread[:, j].mean() > 0.5:
        return "This takes only numbers: name the column as the --target, or --drop it."
    if row == 0 and unread[0].mean() > 0.5:
        return "If this row holds units or is a second header, remove it."
    return "Correct the cell, or remove the row."
