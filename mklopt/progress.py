"""A progress bar for long runs on a terminal: it fills as the gap falls, digit by digit, to the tolerance."""

import sys
from math import log
from typing import Any

from mklopt.base.jit import clock

DELAY = 1.0  # seconds; shorter runs show nothing


class Progress:
    def __init__(self, label: str, tol: float, shown: bool | None) -> None:
        self._label, self._tol = label, min(max(tol, 1e-16), 0.5)
        self._shown = sys.stderr is not None and sys.stderr.isatty() if shown is None else shown
        self._due = clock() + DELAY
        self._bar: Any = None

    def update(self, iteration: int, gap: float) -> None:
        if not self._shown or clock() < self._due:
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(total=1.0, desc=self._label, leave=False, bar_format="{l_bar}{bar}| {elapsed}{postfix}")
        self._bar.n = log(max(gap, self._tol)) / log(self._tol)
        self._bar.set_postfix_str(f"step {iteration}, gap about {gap:.1e}")
        self._due = clock() + 0.1

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
