"""The limit on what one method may allocate."""

import os
from functools import cache


@cache
def _physical() -> int:
    import psutil

    return psutil.virtual_memory().total


def memory_limit() -> float:
    """Bytes: `MKLOPT_MEMORY` if it is set, else half of the machine's memory."""
    return float(os.environ.get("MKLOPT_MEMORY") or _physical() / 2)


def in_words(size: float) -> str:
    for unit, name in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if size >= unit:
            return f"{size / unit:,.1f} {name}"
    return f"{size:.0f} bytes"


def too_large(size: float) -> str | None:
    """Why `size` bytes can't be had, or None if they can."""
    if size < 1e7 or size <= memory_limit():
        return None
    return f"it would need {in_words(size)} of memory, and the limit is {in_words(memory_limit())} (MKLOPT_MEMORY)"
