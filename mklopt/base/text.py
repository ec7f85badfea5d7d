"""What the text in a cell may spell: nothing, a number, or a category."""

import re
import unicodedata
from numbers import Number
from typing import Any

MISSING = ("", "na", "n/a", "nan", "null", "?", "#n/a", "<na>", "nat")
# Also with marks for thousands, a currency or a percent sign. Those aren't read, but they are no category either.
NUMERAL = re.compile(r"[-+−(]?[$€£¥]? ?[-+]?(\d[\d.,'\s]*|[.,]\d+)([eE][-+]?\d+)? ?[%$€£¥]?\)?|[-+]?inf")
FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9].*")
FEWEST_MEASUREMENTS = 5


def tidy(cell: Any) -> str:
    return unicodedata.normalize("NFC", str(cell)).strip()


def is_missing(cell: Any) -> bool:
    return cell is None or tidy(cell).casefold() in MISSING


def is_word(text: str) -> bool:
    """Whether it has several letters, in a case that words take: yes, Yes or YES. The genotypes AA and aa are no words."""
    cases = (text.lower(), text.upper(), text.title(), text.capitalize())
    return text in cases and len(set(filter(str.isalpha, text.lower()))) > 1


def spelling(cell: Any) -> str:
    """One spelling for a category that people type in several ways."""
    text = tidy(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)  # a gap turns 1 into 1.0
    return text.lower() if is_word(text) else text


def holds_numbers(column: Any) -> bool:
    """Whether a Series holds numbers: in half of its filled cells, or as many measurements beside a few words like ND."""
    counts = {cell: count for cell, count in column.astype(object).value_counts().items() if not is_missing(cell)}
    numbers = [cell for cell in counts if isinstance(cell, Number) or NUMERAL.fullmatch(tidy(cell))]
    fractions = sum(bool(FRACTION.fullmatch(tidy(cell))) for cell in numbers)
    are_measurements = fractions >= max(FEWEST_MEASUREMENTS, 2 * (len(counts) - len(numbers)))
    return are_measurements or 2 * sum(counts[cell] for cell in numbers) >= sum(counts.values())
