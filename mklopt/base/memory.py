"""The limit on what one method may allocate."""

import os
from contextlib import suppress
from functools import cache
from math import inf
from pathlib import Path

SHARE = 0.5  # of what the process may have
SMALL = 1e7  # bytes that are never refused
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


class TooLargeError(ValueError):
    """Some work was refused, since it would pass the limit on memory."""


def memory_limit() -> float:
    """Bytes: `MKLOPT_MEMORY` if it is set, else half of `usable_memory`. It is never more than `ulimit -v` leaves."""
    if not (setting := os.environ.get("MKLOPT_MEMORY")):
        return SHARE * usable_memory()
    try:
        return min(float(setting), _address_space_left())
    except ValueError:
        raise ValueError(f"MKLOPT_MEMORY must be a number of bytes, such as 4e9, not {setting!r}") from None


def usable_memory() -> float:
    """The least of the machine's memory, a container's limit, and what `ulimit -v` leaves."""
    return min(_physical(), _container_limit(), _address_space_left())


@cache
def _physical() -> int:
    import psutil

    return psutil.virtual_memory().total


@cache
def _container_limit() -> float:
    """The least limit of this process's control group and of those above it, in version 1 or 2 of Linux's interface."""
    limit = inf
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        root, name = (CGROUPS / "memory", "memory.limit_in_bytes") if controllers else (CGROUPS, "memory.max")
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # a container sees only some of the folders, and "max" is no limit
                limit = min(limit, int((root / folder / name).read_text()))
    return limit


def _address_space_left() -> float:
    import psutil

    if not psutil.LINUX:  # elsewhere the limit doesn't exist, or isn't enforced
        return inf
    process = psutil.Process()
    limit = process.rlimit(psutil.RLIMIT_AS)[0]
    return inf if limit == psutil.RLIM_INFINITY else max(limit - process.memory_info().vms, 0)


def in_words(size: float) -> str:
    for unit, name in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if size >= unit:
            return f"{size / unit:,.1f} {name}"
    return f"{size:.0f} bytes"


def too_large(size: float) -> str | None:
    """Why `size` bytes can't be had, or None if they can."""
    if size < SMALL or size <= (limit := memory_limit()):
        return None
    return f"it would need {in_words(size)} of memory, and the limit is {in_words(limit)} (MKLOPT_MEMORY)"


def refuse_if_too_large(size: float, what: str, advice: str = "") -> None:
    """Raise a `TooLargeError`, which names `what`, if `size` bytes can't be had."""
    if reason := too_large(size):
        raise TooLargeError(f"{what} is too large: {reason}. {advice}".rstrip())
