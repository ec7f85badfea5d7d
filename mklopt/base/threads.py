"""Who gets the cores.

The thread count is that of BLAS, so `OMP_NUM_THREADS` and `threadpoolctl` govern it. During a solve BLAS itself runs on
one thread: NumPy and SciPy each keep a pool of spinning workers, and on small matrices these only fight each other.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_lock = threading.Lock()
_saved_counts: list[int] = []  # the user's thread count, once for each open `serial_blas`
_local = threading.local()


@cache
def _blas() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_blas(count: int) -> None:
    for library in _blas():
        library.set_num_threads(count)


def thread_count() -> int:
    """How many threads the caller may use: one inside `parallel_map`."""
    if getattr(_local, "is_worker", False):
        return 1
    if _saved_counts:
        return _saved_counts[0]
    return min(library.get_num_threads() for library in _blas()) if _blas() else _count_without_blas()


def _count_without_blas() -> int:
    """threadpoolctl can't see Apple's Accelerate. Its variables then give the count, or else the cores do."""
    from joblib import cpu_count

    settings = [os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")]
    return min((int(each) for each in settings if each.isdecimal() and int(each)), default=cpu_count())


@contextmanager
def serial_blas() -> Iterator[None]:
    with _lock:
        _saved_counts.append(_saved_counts[0] if _saved_counts else thread_count())
        if len(_saved_counts) == 1:
            _set_blas(1)
    try:
        yield
    finally:
        with _lock:
            count = _saved_counts.pop()
            if not _saved_counts:
                _set_blas(count)


@contextmanager
def threaded_blas(size: int) -> Iterator[None]:
    """Give BLAS its threads back for dense algebra on matrices of order `size`, if that is large enough to gain."""
    threaded = size >= 1000 and bool(_saved_counts) and thread_count() > 1
    if threaded:
        _set_blas(thread_count())
    try:
        yield
    finally:
        if threaded:
            _set_blas(1)


def parallel_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`map` on a thread pool, for work that releases the GIL. Ctrl-C drops the items that haven't started."""
    workers = min(thread_count(), len(items)) if len(items) > 1 else 1
    if workers == 1:
        return [function(item) for item in items]
    # A pool that outlived the call would be dead in a forked child.
    pool = ThreadPoolExecutor(workers, initializer=setattr, initargs=(_local, "is_worker", True))
    with serial_blas():
        try:
            context = copy_context()  # which holds the deadline
            return list(pool.map(lambda item: context.copy().run(function, item), items))
        finally:
            pool.shutdown(cancel_futures=True)
