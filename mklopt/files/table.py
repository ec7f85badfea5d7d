"""Read a table as people and spreadsheets save it. The first rows settle the layout, and pandas reads the rest."""

import csv
import gzip
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mklopt.base.arrays import Array, listed

Rows: TypeAlias = list[tuple[int, list[str]]]  # the filled rows, each with its position in the file

SEPARATORS = "\t;,| "  # of two that fit equally well, the earlier wins
# What R, pandas and people call a column of row names.
ROW_NAMES = re.compile(r"|unnamed: \d+(\.\d+)?|\.\.\.1|index|row[._ ]?names?|((sample|row)[._ ]?)?id")
ID = re.compile(r"(?i:id|.+[._ ]id)|.*[a-z]I[dD]")  # in any column, if no two rows have the same
MISSING = ("", "na", "n/a", "nan", "null", "?", "#n/a", "<na>")
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|[-+]?inf|true|false", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """The cells of a file. Their index is the row's number in the file, for messages."""

    name: str
    cells: pd.DataFrame
    ids: list[str] | None  # from a column of row names
    has_header: bool

    def find(self, wanted: str) -> str:
        """The column of that name; letter case counts only where it must."""
        same = [name for name in self.cells if name.casefold() == tidy(wanted).casefold()]
        if tidy(wanted) in same or len(same) == 1:
            return tidy(wanted) if tidy(wanted) in same else same[0]
        hint = "" if self.has_header else " It has no header, so its columns go by number."
        raise ValueError(f"{self.name} has no column {wanted!r}, only {listed(self.cells)}.{hint}")

    def with_ids(self, column: str) -> "Table":
        """The same table, with that column taken for the ids."""
        return replace(self, cells=self.cells.drop(columns=column), ids=as_ids(self.cells[column]))

    def numbers(self, columns: list[str]) -> Array:
        block = self.cells[columns]
        texts = [name for name, dtype in block.dtypes.items() if dtype.kind not in "iufb"]
        values = block.assign(**{name: pd.to_numeric(block[name], errors="coerce") for name in texts})
        array = values.to_numpy(float)
        if len(bad := np.argwhere(~np.isfinite(array))):
            row, column = bad[0]
            if np.isnan(array[:, column]).mean() > 0.5:
                advice = "Code the column as numbers, name it as the --target, or --drop it."
            elif row == 0 and np.isnan(array[0]).mean() > 0.5:
                advice = "If this row holds units or is a second header, remove it."
            else:
                advice = "Correct the cell, or remove the row."
            raise self.error(row, columns[column], "is not a finite number", advice)
        return np.ascontiguousarray(array)

    def error(self, row: int, column: str, fault: str, advice: str) -> ValueError:
        cell = self.cells[column].iloc[row]
        what = "the value is missing" if is_missing(cell) else f"{str(cell)!r} {fault}"
        return ValueError(f"{self.name}, row {self.cells.index[row]}, column {column!r}: {what}. {advice}")


def parse_table(name: str, text: str, known: Collection[str] = (), *, by_id: bool = False) -> Table:
    """Read CSV or TSV.

    A row of numbers is still the header if it holds one of the `known` names or, `by_id`, if it starts with text.
    """
    try:
        separator, rows = max(((each, _head(text, each)) for each in SEPARATORS), key=lambda pair: _fit(pair[1]))
        if not rows:
            raise ValueError("it is empty")
        header, body = _split(rows, {tidy(each).casefold() for each in known}, by_id)
        if not body:
            raise ValueError("it has a header but no rows of data")
        return _named(name, _cells(text, separator, header, body), header)
    except (ValueError, csv.Error) as error:
        reason = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise ValueError(f"{name} can't be read as a table: {reason}") from None


def read_text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError:
        raise ValueError(f'{path.name} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except (gzip.BadGzipFile, EOFError) as error:
        raise ValueError(f"{path.name} is not a whole gzip file: {error}") from None


def tidy(text: Any) -> str:
    return unicodedata.normalize("NFC", str(text)).strip()


def as_ids(cells: Iterable[Any]) -> list[str]:
    """Ids are text. A spreadsheet may have saved 12 as 12.0."""
    return [re.sub(r"^(\d+)\.0$", r"\1", tidy(cell)) for cell in cells]


def is_missing(cell: Any) -> bool:
    return pd.isna(cell) or tidy(cell).casefold() in MISSING


def _head(text: str, separator: str) -> Rows:
    """Sixty lines, or twenty if they are very long."""
    end = end if (end := _end_of_line(text, 60)) < 500_000 else _end_of_line(text, 20)
    reader = csv.reader(re.findall(".*\n?", text[:end]), delimiter=separator, skipinitialspace=True)
    try:
        return [(i, [tidy(cell) for cell in row]) for i, row in enumerate(reader) if any(map(str.strip, row))]
    except csv.Error:  # under the wrong separator, a long line is a field too large
        return []


def _end_of_line(text: str, count: int) -> int:
    return max((match.end() for match in islice(re.finditer("\n|$", text), count)), default=0)


def _fit(rows: Rows) -> tuple[int, int]:
    """How many rows agree on a number of fields above one."""
    return max(Counter(len(row) for _, row in rows if len(row) > 1).values(), default=0), len(rows)


def _split(rows: Rows, known: set[str], by_id: bool) -> tuple[list[str] | None, Rows]:
    """The header, if there is one, and the rows of data. Whatever stands above them is a title."""
    later = [row for _, row in rows[len(rows) // 2 :]]
    width = Counter(map(len, later)).most_common(1)[0][0]
    columns = [[row[j] for row in later if j < len(row) and row[j]] for j in range(width)]
    used = [j for j, cells in enumerate(columns) if 2 * len(cells) > len(later)]
    numeric = [j for j in used if 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in columns[j]) > len(columns[j])]

    def is_header(row: list[str]) -> bool:
        if not numeric:  # a name doesn't come again further down its column, as a class does
            return not any(other is not row and other[-1] == row[-1] != "" for _, other in rows)
        cells = [row[j] for j in numeric if j < len(row)]
        texts = sum(not NUMBER.fullmatch(cell) and not is_missing(cell) for cell in cells)
        counts_up = len(cells) > 2 and cells == [str(j) for j in range(len(cells))]
        named = any(cell.casefold() in known for cell in row) or (0 in used and ROW_NAMES.fullmatch(row[0].casefold()))
        return 2 * texts >= len(cells) or counts_up or bool(named) or (by_id and not NUMBER.fullmatch(row[0]))

    full = (i for i, (_, row) in enumerate(rows) if all(j < len(row) and row[j] for j in used[1:]))
    first = next(full, 0)
    # Above a row of data, a row that is mostly filled is no title: it is the header, or data with a hole.
    while first and not is_header(rows[first][1]) and 2 * sum(map(bool, rows[first - 1][1])) > len(used):
        first -= 1
    top = rows[first][1]
    if len(top) == width - 1 and width - 1 in used and (is_header(top) or is_header(["-", *top])):
        return ["", *top], rows[first + 1 :]  # R writes no name above the row names
    return (top, rows[first + 1 :]) if is_header(top) else (None, rows[first:])


def _cells(text: str, separator: str, header: list[str] | None, body: Rows) -> pd.DataFrame:
    skipped, width = body[0][0], max(len(header or ()), *(len(row) for _, row in body))
    decimal = _decimal_mark(text[_end_of_line(text, skipped) :], separator)
    layout = {"sep": separator, "skiprows": skipped, "names": range(width), "skip_blank_lines": False}
    values: dict[str, Any] = {"decimal": decimal, "keep_default_na": False, "na_values": [""]}
    # The first column stays text for now, since it may hold ids such as 007.
    values["converters"] = {0: lambda cell: cell.strip() or None}
    cells = pd.read_csv(io.StringIO(text), skipinitialspace=True, low_memory=False, **layout, **values).copy()
    cells.index += skipped + 1
    if decimal == ",":
        # A column with one stray cell comes back as text, commas and all.
        for j in (j for j, dtype in cells.dtypes.items() if dtype.kind not in "iufb"):
            cells[j] = cells[j].replace(r"^([-+]?\d*),(?=\d)", r"\1.", regex=True)
    return cells.dropna(how="all")


def _decimal_mark(body: str, separator: str) -> str:
    edge = '"' if separator == "," else f'[{separator}"\n]'
    found = re.findall(rf"{edge} *[-+]?(\d+,\d+)(?:[eE][-+]?\d+)? *(?={edge})", f"\n{body}\n") if "," in body else []
    if found and separator != ";" and all(re.fullmatch(r"[1-9]\d{0,2},\d{3}", number) for number in found):
        raise ValueError(f"the comma in {found[0]} may mark decimals or thousands. Save the numbers without commas")
    return "," if found else "."


def _named(name: str, cells: pd.DataFrame, header: list[str] | None) -> Table:
    names = dict(enumerate(header or map(str, range(1, cells.shape[1] + 1))))
    filled = cells.notna().to_numpy().any(axis=0)
    kept = [j for j in cells if filled[j] or (header and names.get(j))]
    row_names = list(takewhile(lambda j: _holds_row_names(names.get(j, ""), cells[j]), kept[:-1]))
    row_names += [
        j for j in kept if ID.fullmatch(names.get(j, "")) and cells[j].is_unique and not _fractional(cells[j])
    ]
    ids, kept = as_ids(cells[row_names[-1]]) if row_names else None, [j for j in kept if j not in row_names]
    if nameless := [j for j in kept if not names.get(j)]:
        row = cells[nameless[0]].first_valid_index()
        raise ValueError(f"row {row} has a value in column {nameless[0] + 1}, which has no name in the header")
    if repeated := [column for column, count in Counter(names[j] for j in kept).items() if count > 1]:
        raise ValueError(f"the header repeats the names {listed(repeated)}")
    if 0 in kept and set(cells[0].str.lower()) <= {"true", "false"}:
        cells[0] = cells[0].str.lower() == "true"
    return Table(name, cells[kept].set_axis([names[j] for j in kept], axis=1), ids, header is not None)


def _holds_row_names(name: str, column: pd.Series) -> bool:
    numbers = pd.to_numeric(column, errors="coerce")
    if ROW_NAMES.fullmatch(name.casefold()):
        return name.casefold() != "index" or (column.is_unique and not _fractional(column))
    if name in ("X", "X.1"):  # R's name for row numbers that were read and written again
        return column.is_unique and numbers.is_monotonic_increasing and not _fractional(column)
    return len(column) > 2 and bool(numbers.isna().all() and column.notna().all() and column.is_unique)


def _fractional(column: pd.Series) -> bool:
    return bool((pd.to_numeric(column, errors="coerce") % 1 > 0).any())
