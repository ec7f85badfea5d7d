"""A column of class labels or regression targets."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mklopt.base.arrays import listed
from mklopt.base.text import is_missing, is_word, tidy
from mklopt.files.table import Table

TARGET_NAMES = ("label", "labels", "class", "target", "y")
MOST_CLASSES = 1000
RARE = 10  # a spelling that is this many times rarer than the rest is taken for a typo


def target_of(table: Table, target: str | None) -> str | None:
    """The column that was asked for, or else the one with a target's usual name."""
    if target is not None:
        return table.find(target)
    usual = [name for name in table.cells if name.casefold() in TARGET_NAMES]
    named = [name for name in usual if name.casefold() != "y"] or usual  # y is also a coordinate
    if len(named) > 1:
        raise ValueError(f"{table.name} has the columns {listed(named)}: say which is the target")
    return named[0] if named else None


def read_labels(table: Table, column: str) -> Any:
    """Numbers if the column holds numbers, else text. A gap or a typo would become a class, so it's an error."""
    cells = table.cells[column]
    if cells.dtype.kind in "iuf" and cells.notna().all():
        return whole_if_possible(table.numbers([column])[:, 0])
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    if (gaps := np.array([is_missing(cell) for cell in distinct])[codes]).any():
        raise table.error(gaps.argmax(), column, "", "Fill it in, or remove the row.")
    spellings = np.array([tidy(cell) for cell in distinct])
    texts = np.isnan(pd.to_numeric(spellings, errors="coerce"))[codes].sum()
    if texts <= len(cells) / RARE or (texts == 1 and len(cells) > 2):
        return whole_if_possible(table.numbers([column])[:, 0])
    _refuse_typos(table, column, spellings[codes].tolist())
    return spellings[codes]


def spellings_of(table: Table, column: str, y: Any) -> dict[Any, list[str]]:
    """For labels that are numbers, and that the file doesn't spell plainly: their spellings, the commonest first."""
    if y.dtype.kind not in "iuf" or len(np.unique(y)) > MOST_CLASSES:
        return {}
    spellings: dict[Any, list[str]] = {}
    for (value, text), _ in Counter(zip(y.tolist(), table.cells[column].tolist(), strict=True)).most_common():
        spellings.setdefault(value, []).append(tidy(text))
    return {value: texts for value, texts in spellings.items() if texts != [str(value)]}


def refuse_merged_classes(name: str, spellings: Mapping[Any, Sequence[str]]) -> None:
    """Codes such as 1.1 and 1.10, or 01 and 1, are one number but may be two classes. 1, +1 and 1.0 are surely one."""
    for texts in spellings.values():
        if len({re.sub(r"^\+|\.0+$", "", text) for text in texts}) > 1:
            raise ValueError(
                f"{name} has the labels {listed(texts)}, which are one number. If they are one class, spell it one way. "
                "If not, add a letter to every label."
            )


def _refuse_typos(table: Table, column: str, labels: list[str]) -> None:
    counts = Counter(labels)
    commonest = {_normalised(label): label for label, _ in reversed(counts.most_common())}
    for label, count in counts.items():
        usual = commonest[_normalised(label)]
        # Labels such as AA, Aa and aa are classes of their own, unless they are rare enough to be typos.
        if label != usual and (count <= max(1, counts[usual] / RARE) or (is_word(label) and is_word(usual))):
            raise table.error(labels.index(label), column, f"is {usual!r} in other rows", "Spell each class one way.")
    *others, (rarest, count) = counts.most_common()
    if count == 1 and len(others) > 1 and others[-1][1] >= RARE:
        fault = f"stands in this row alone, among classes of {RARE} rows or more"
        raise table.error(labels.index(rarest), column, fault, "Correct it, or remove the row.")


def whole_if_possible(values: Any) -> Any:
    return values.astype(int) if np.all(values % 1 == 0) and np.all(np.abs(values) < 2**53) else values


def _normalised(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")
