"""How a table is laid out: its separator, its header, the titles above that, and its decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Collection
from itertools import islice, takewhile
from typing import NamedTuple

from mklopt.base.text import FRACTION, is_missing, tidy
from mklopt.files.header import signs_of_header
from mklopt.files.text import NUMBER, ROW_NAMES

SEPARATORS = "\t;,| "  # of two that fit equally well, the earlier wins
# The lines that are looked at. Past the fewest, only as many as fit into so many characters.
FEWEST_LINES, MOST_LINES, MOST_CHARACTERS = 20, 60, 500_000
THOUSANDS = r"[1-9]\d{0,2},\d{3}(?!\d)"
COMMENT = re.compile(r"^#+ *")


class Layout(NamedTuple):
    separator: str
    decimal: str
    header: list[str] | None
    skipped: int  # the rows above the data
    width: int
    may_start_with_ids: bool


class Row(NamedTuple):
    position: int
    cells: list[str]


def layout_of(text: str, known: Collection[str], has_header: bool | None) -> Layout:
    """Unless `has_header` says, a row of numbers is the header if it holds one of the `known` names or is unlike the rest."""
    lines = _first_lines(text)
    comments = sum(1 for _ in takewhile(lambda line: line.startswith("#") or not line.strip(), lines))
    # NumPy and QIIME write a # before the header, so the last comment is read as a row.
    bare = [COMMENT.sub("", line) for line in lines[:comments]] + lines[comments:]
    separator = separator_of(lines[comments:] or bare)
    rows = [Row(position, [*map(tidy, cells)]) for position, cells in _filled_rows(bare, separator)]
    remarks, rows = [row for row in rows if row.position < comments], [row for row in rows if row.position >= comments]
    if not rows:
        raise ValueError("it is empty")
    head = _Head(rows, {tidy(name).casefold() for name in known}, text, separator)
    commented = (
        remarks[-1].cells if remarks and len(remarks[-1].cells) == head.width and has_header is not False else None
    )
    header: list[str] | None
    if commented and not head.has_names():
        header, body = commented, rows
    else:
        header, body = head.split(has_header)
    if not body:
        raise ValueError("it has a header but no rows of data")
    skipped, width = body[0].position, max(len(header or ()), *(len(row.cells) for row in body))
    decimal = _decimal_mark(text[sum(map(len, lines[:skipped])) :], separator)
    return Layout(separator, decimal, header, skipped, width, head.may_start_with_ids)


def separator_of(lines: list[str]) -> str:
    return max(SEPARATORS, key=lambda each: _fit(_filled_rows(lines, each)))


def _first_lines(text: str) -> list[str]:
    lines: list[str] = []
    for line in re.finditer(".*\n?", text):
        lines.append(line[0])
        if len(lines) >= (MOST_LINES if line.end() < MOST_CHARACTERS else FEWEST_LINES):
            break
    return lines


def _filled_rows(lines: list[str], separator: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        return [Row(position, cells) for position, cells in enumerate(reader) if any(map(str.strip, cells))]
    except csv.Error:  # under the wrong separator, a long line is a field too large
        return []


def _fit(rows: list[Row]) -> tuple[int, int]:
    """How many rows agree on a number of fields above one, and then how many rows there are."""
    return max(Counter(len(row.cells) for row in rows if len(row.cells) > 1).values(), default=0), len(rows)


class _Head:
    """The first rows. Their later half is surely data, so it shows which columns are used, and which hold numbers."""

    def __init__(self, rows: list[Row], known: set[str], text: str, separator: str) -> None:
        self.rows, self.known, self.text, self.separator = rows, known, text, separator
        data = [row.cells for row in rows[len(rows) // 2 :]]
        self.width = Counter(map(len, data)).most_common(1)[0][0]
        columns = [[cells[j] for cells in data if j < len(cells) and cells[j]] for j in range(self.width)]
        self.used = [j for j, column in enumerate(columns) if 2 * len(column) > len(data)]
        self.numeric = [j for j in self.used if _mostly_numbers(columns[j])]
        self.may_start_with_ids = 0 in self.used and not any(map(FRACTION.fullmatch, columns[0]))

    def has_names(self) -> bool:
        """Whether the first row has text above numbers."""
        return bool(self.numeric) and self._is_text_above_numbers(self.rows[0].cells)

    def split(self, has_header: bool | None) -> tuple[list[str] | None, list[Row]]:
        """The header, if there is one, and the rows of data. Whatever stands above them is a title."""
        first = self._below_titles()
        top, rest = self.rows[first].cells, self.rows[first + 1 :]
        is_one_short = len(top) == self.width - 1 and len(top) in self.used
        if (
            is_one_short
            and has_header is not False
            and (has_header or self._is_header(top) or self._is_header(["-", *top]))
        ):
            return ["", *top], rest  # R writes no name above the row names
        if has_header is None:
            has_header = self._is_header(top) or self._is_header_of_numbers(self.rows[first], rest)
        return (top, rest) if has_header else (None, self.rows[first:])

    def _below_titles(self) -> int:
        rows = [row.cells for row in self.rows]
        full = (i for i, cells in enumerate(rows) if all(j < len(cells) and cells[j] for j in self.used[1:]))
        first = next(full, 0)
        while first and not self._is_header(rows[first]) and not self._is_title(rows[first - 1]):
            first -= 1
        return first

    def _is_title(self, cells: list[str]) -> bool:
        """For a row above data. One that is mostly filled, or has numbers in their place, is the header or has holes."""
        has_numbers = len(cells) == self.width and any(NUMBER.fullmatch(cells[j]) for j in self.numeric)
        return not has_numbers and 2 * sum(map(bool, cells)) <= len(self.used)

    def _is_header(self, cells: list[str]) -> bool:
        if not self.numeric:  # a name doesn't come again further down its column, as a class does
            return not any(other is not cells and other[-1] == cells[-1] != "" for _, other in self.rows)
        above_numbers = [cells[j] for j in self.numeric if j < len(cells)]
        counts_up = len(above_numbers) > 2 and above_numbers == [str(j) for j in range(len(above_numbers))]
        if self._is_text_above_numbers(cells) or counts_up or self._stands_above_ids(cells[0]):
            return True
        return any(cell.casefold() in self.known and not self._comes_again(cell) for cell in cells)

    def _is_text_above_numbers(self, cells: list[str]) -> bool:
        above_numbers = [cells[j] for j in self.numeric if j < len(cells)]
        texts = sum(not NUMBER.fullmatch(cell) and not is_missing(cell) for cell in above_numbers)
        return 2 * texts >= len(above_numbers)

    def _comes_again(self, cell: str) -> bool:
        """Whether a second cell anywhere holds this text. A class called Y does, and a column called Y doesn't."""
        edge = f'[{self.separator}"\n]'
        cells = re.finditer(rf"(?<={edge}) *{re.escape(cell)} *(?={edge})", f"\n{self.text}\n")
        return self.text.count(cell) > 1 and len(list(islice(cells, 2))) > 1

    def _stands_above_ids(self, corner: str) -> bool:
        if not corner:  # or else it is a hole in the first row of data
            return self.may_start_with_ids
        return bool(ROW_NAMES.fullmatch(corner))

    def _is_header_of_numbers(self, top: Row, rest: list[Row]) -> bool:
        signs = signs_of_header(top.cells, [row.cells for row in rest], self.numeric) if self.numeric else 0
        if signs == 1:
            raise ValueError(
                f"row {top.position + 1} holds numbers, but is unlike the rows below it, so it may be a header. "
                "Pass --header yes or --header no"
            )
        return signs > 1


def _mostly_numbers(column: list[str]) -> bool:
    column = [cell for cell in column if not is_missing(cell)]
    return 2 * sum(map(bool, map(NUMBER.fullmatch, column))) > len(column)


def _decimal_mark(body: str, separator: str) -> str:
    """A comma only if no number has a point. In a file with both, one of the two may mark thousands."""
    if "," not in body:
        return "."
    body, edge = f"\n{body}\n", f'[{separator}"\n]'
    comma_edge = '"' if separator == "," else edge

    def first(number: str, beside: str) -> re.Match[str] | None:
        return re.search(rf"{beside} *[-+]?({number})(?:[eE][-+]?\d+)? *(?={beside})", body)

    found = first(r"\d+,\d+", comma_edge)
    if not found or ("." in body and first(r"\d+\.\d+", edge)):
        return "."
    if separator != ";" and not first(rf"(?!{THOUSANDS})\d+,\d+", comma_edge):
        raise ValueError(f"the comma in {found[1]} may mark decimals or thousands. Save the numbers without commas")
    return ","
