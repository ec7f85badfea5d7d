"""What the text in a cell may spell: nothing, a number, or a category."""

import re
import unicodedata
from typing import Any

MISSING = ("", "na", "n/a", "nan", "null", "?", "#n/a", "<na>", "nat")
# Also with marks for thousands, a currency or a percent sign. Those aren't read, but they are no category either.
NUMERAL = re.compile(r"[-+−(]?[$€£¥]? ?[-+]?(\d[\d.,'\s]*|[.,]\d+)([eE][-+]?\d+)? ?[%$€£¥]?\)?|[-+]?inf")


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
    text = tidy(cell)
    return text.lower() if is_word(text) else text


def holds_numbers(column: Any) -> bool:
    """Whether at least half of the filled cells of a Series are numbers."""
    counts = column.astype(object).value_counts()
    filled = [(cell, count) for cell, count in counts.items() if not is_missing(cell)]
    numbers = sum(count for cell, count in filled if not isinstance(cell, str) or NUMERAL.fullmatch(tidy(cell)))
    return 2 * numbers >= sum(count for _, count in filled)
