"""Tables for people: in a terminal, in Jupyter, and as CSV, Markdown and LaTeX. Users' text stays text in each."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from html import escape
from numbers import Real
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

from mklopt.base.writing import atomically

if TYPE_CHECKING:
    import pandas as pd

File: TypeAlias = str | PathLike[str]

_FORMATS = {"primal": ".9g", "dual": ".9g", "relative_gap": ".1e", "gap": ".1e", "residual": ".1e", "iterations": ".0f"}
# What tabulate leaves unescaped. At the start of a row, [ and * would be read as options of the line break before it.
_LATEX_ESCAPES = str.maketrans({"|": r"\textbar{}", "[": "{[}", "*": "{*}", "±": r"$\pm$"})
_MARKDOWN_MARKUP = re.compile(r"[\\`*\[\]|$~]|\b_|_\b")


def printable(text: Any) -> str:
    """One line, with control characters spelt out."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], str(text))


def as_cell(value: Any, column: str = "") -> str:
    if value is None or str(value == value) != "True":
        return "-"  # NaN differs from itself, and pandas' NA won't say
    if isinstance(value, float):
        usual = ".0f" if 1e3 <= abs(value) < 1e7 else ".3g"  # 12345 reads better than 1.23e+04
        return format(value, _FORMATS.get(column, usual))
    return printable(value)


def to_text(table: pd.DataFrame) -> str:
    # The header goes in as a row, since tabulate would widen each column by two spaces for it.
    return _render(table, "plain", headers=())


def to_html(table: pd.DataFrame) -> str:
    html = _render(table, "html")
    # Jupyter would set text to the right, and without these classes it would read dollar signs as mathematics.
    html = re.sub("<(t[dh])>", r'<\1 style="text-align: left;">', html)
    return html.replace("<table>", '<table class="tex2jax_ignore mathjax_ignore">')


def to_markdown(table: pd.DataFrame) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN_MARKUP.sub(r"\\\g<0>", escape(text, quote=False))

    return _render(table, "pipe", escaped) + "\n"


def to_latex(table: pd.DataFrame) -> str:
    """A tabular with the rules of the booktabs package."""
    return _render(table, "latex_booktabs").translate(_LATEX_ESCAPES) + "\n"


def to_csv(table: pd.DataFrame) -> str:
    """Numbers in full. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    table = _flat(table).rename(columns=_inert)
    texts = [name for name, dtype in table.dtypes.items() if dtype.kind not in "iufb"]
    table[texts] = table[texts].map(_inert)
    return table.to_csv(index=False, lineterminator="\n")


def write(text: str, path: File | None) -> str:
    if path is not None:
        with atomically(path) as file:
            file.write(text.encode())
    return text


class Tabular:
    """Display and export for anything with a `table`. Each export returns its text, and writes it if given a path."""

    @property
    def table(self) -> pd.DataFrame:
        raise NotImplementedError

    @property
    def notes(self) -> Sequence[str]:
        """What the table leaves unsaid, such as why a run fell short."""
        return ()

    def _shown(self) -> pd.DataFrame:
        return self.table

    def to_csv(self, path: File | None = None) -> str:
        """The table as CSV, with its numbers in full.

        Args:
            path: A file to which the text is also written.
        """
        return write(to_csv(self.table), path)

    def to_markdown(self, path: File | None = None) -> str:
        """The table as Markdown.

        Args:
            path: A file to which the text is also written.
        """
        return write(to_markdown(self._shown()), path)

    def to_latex(self, path: File | None = None) -> str:
        """The table as a LaTeX tabular, with the rules of the booktabs package.

        Args:
            path: A file to which the text is also written.
        """
        return write(to_latex(self._shown()), path)

    def __repr__(self) -> str:
        return "\n".join([to_text(self._shown()), *map(printable, self.notes)])

    def _repr_html_(self) -> str:
        return to_html(self._shown()) + "".join(f"<p>{escape(note)}</p>" for note in self.notes)


def _render(table: pd.DataFrame, style: str, escaped: Callable[[str], str] = str, headers: Any = "firstrow") -> str:
    """The table in one of tabulate's formats, with numbers to the right."""
    from tabulate import tabulate

    table = _flat(table)
    rows = [[escaped(printable(name)) for name in table.columns]]
    for values in table.to_numpy(object):
        rows.append([escaped(as_cell(value, name)) for value, name in zip(values, table.columns, strict=True)])
    if len(table) == 0:
        rows.append([""] * table.shape[1])  # tabulate counts the columns in the rows below the header
    sides = ["right" if dtype.kind in "iuf" else "left" for dtype in table.dtypes]
    # Without disable_numparse, tabulate would turn a name such as 007 or 1e3 into a number.
    return tabulate(rows, headers, style, colalign=sides, disable_numparse=True).rstrip()


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """A named index becomes the first columns, and any other is dropped."""
    return table.reset_index(drop=table.index.names[0] is None, allow_duplicates=True)


def _inert(value: Any) -> Any:
    """A number is no formula, and neither are bare signs such as + or +/-."""
    if isinstance(value, Real) or re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?|[-+][-+/]*", text := str(value)):
        return value
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else value
