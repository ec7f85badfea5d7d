"""Tables for people: in a terminal, in Jupyter, and as CSV, Markdown and LaTeX. Users' text stays text in each."""

from __future__ import annotations

import re
from collections.abc import Sequence
from html import escape
from numbers import Real
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

from mklopt.base.writing import atomically

if TYPE_CHECKING:
    import pandas as pd

File: TypeAlias = str | PathLike[str]

_FORMATS = {"primal": ".9g", "dual": ".9g", "relative_gap": ".1e", "gap": ".1e", "residual": ".1e", "iterations": ".0f"}
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "±": r"$\pm$"}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}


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


def cells(table: pd.DataFrame) -> tuple[list[list[str]], list[bool]]:
    """The header and the rows as text, and for each column whether it holds numbers."""
    table = _flat(table)
    rows = [[as_cell(*pair) for pair in zip(row, table.columns, strict=True)] for row in table.to_numpy(object)]
    return [[printable(name) for name in table.columns], *rows], [dtype.kind in "iuf" for dtype in table.dtypes]


def to_text(table: pd.DataFrame) -> str:
    rows, numeric = cells(table)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    specs = [f"{'>' if right else '<'}{width}" for right, width in zip(numeric, widths, strict=True)]
    return "\n".join("  ".join(map(format, row, specs)).rstrip() for row in rows)


def to_html(table: pd.DataFrame) -> str:
    (header, *rows), numeric = cells(table)
    styles = [f' style="text-align:{"right" if right else "left"}"' for right in numeric]

    def line(row: list[str], tag: str) -> str:
        return "".join(f"<{tag}{style}>{escape(cell)}</{tag}>" for cell, style in zip(row, styles, strict=True))

    body = "".join(f"<tr>{line(row, 'td')}</tr>" for row in rows)
    # The classes keep Jupyter from reading dollar signs as mathematics.
    return f'<table class="tex2jax_ignore mathjax_ignore"><thead><tr>{line(header, "th")}</tr></thead>{body}</table>'


def to_markdown(table: pd.DataFrame) -> str:
    rows, numeric = cells(table)
    rows = [[re.sub(r"[\\`*\[\]|$~]|\b_|_\b", r"\\\g<0>", escape(cell, False)) for cell in row] for row in rows]
    rows.insert(1, ["---:" if right else "---" for right in numeric])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def to_latex(table: pd.DataFrame) -> str:
    """A tabular with the rules of the booktabs package."""
    rows, numeric = cells(table)
    header, *body = [" & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in rows]
    begin = r"\begin{tabular}{" + "".join("r" if right else "l" for right in numeric) + "}"
    return "\n".join([begin, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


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
        return write(to_csv(self.table), path)

    def to_markdown(self, path: File | None = None) -> str:
        return write(to_markdown(self._shown()), path)

    def to_latex(self, path: File | None = None) -> str:
        return write(to_latex(self._shown()), path)

    def __repr__(self) -> str:
        return "\n".join([to_text(self._shown()), *map(printable, self.notes)])

    def _repr_html_(self) -> str:
        return to_html(self._shown()) + "".join(f"<p>{escape(note)}</p>" for note in self.notes)


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """A named index becomes the first columns, and any other is dropped."""
    return table.reset_index(drop=table.index.names[0] is None, allow_duplicates=True)


def _inert(value: Any) -> Any:
    """A number is no formula, and neither are bare signs such as + or +/-."""
    if isinstance(value, Real) or re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?|[-+][-+/]*", text := str(value)):
        return value
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else value
