"""How loops are compiled, and how long the compiler has taken."""

import inspect
import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints
from zlib import crc32

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import is_jitted

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile a loop that may reorder its sums, so that it vectorises. Infinities and NaN keep their meaning."""
    return _compile(function, {"reassoc", "contract", "nsz"})


def compiled_in_order(function: F) -> F:
    """Compile a loop whose rounding depends on the order of its operations."""
    return _compile(function, {"contract"})


def _compile(function: F, fastmath: set[str]) -> F:
    function.__qualname__ += _stamp_of_imported_loops(function)
    dispatcher: Any = numba.njit(fastmath=fastmath, nogil=True, error_model="numpy")(function)
    if dispatcher is function:  # NUMBA_DISABLE_JIT is set
        return cast(F, np.errstate(all="ignore")(function))
    with suppress(RuntimeError):  # neither the package nor the user's cache folder can be written to
        dispatcher._cache = _ForgivingCache(function)  # which is all that `enable_caching` does
    dispatcher.compile = _holding_ctrl_c()(dispatcher.compile)
    returned = get_type_hints(function).get("return")
    has_arrays = get_origin(returned) is tuple and not set(get_args(returned)) <= {int, float, bool}
    return cast(F, _interruptible(dispatcher) if has_arrays else dispatcher)


def _stamp_of_imported_loops(function: Callable[..., Any]) -> str:
    """Numba's disk cache misses a change to a callee in another file. It files by name, so the name has to change."""
    loops = [value.py_func for value in function.__globals__.values() if is_jitted(value)]
    imported = [loop for loop in loops if loop.__module__ != function.__module__]
    sources = b"".join(loop.__qualname__.encode() + Path(inspect.getfile(loop)).read_bytes() for loop in imported)
    return f"_{crc32(sources):08x}" if imported else ""


@contextmanager
def _holding_ctrl_c() -> Iterator[None]:
    """LLVM calls back into Python through ctypes, which would swallow the interrupt. So it waits for one loop."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    held = []
    handler = signal.signal(signal.SIGINT, lambda *_: held.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            signal.raise_signal(signal.SIGINT)


def _interruptible(loop: Callable[..., Any]) -> Callable[..., Any]:
    """Numba turns Ctrl-C into a SystemError if it meets it while returning a tuple of arrays. This turns it back.

    So a loop that returns such a tuple can be called only from Python.
    """

    def call(*arguments: Any) -> Any:
        try:
            return loop(*arguments)
        except SystemError as error:
            cause: BaseException = error
            while cause.__cause__ is not None:
                cause = cause.__cause__
            raise cause from None

    return call


class _ForgivingCache(FunctionCache):
    """Numba's cache on disk, except that a damaged or unwritable file only costs a compilation."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            loaded = super().load_overload(signature, context)
        except Exception:  # a file that is cut short or garbled can raise anything as it is unpickled
            loaded = None
            with suppress(OSError):
                self.flush()
        if loaded is None:
            _say_why_it_waits()
        return loaded

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


@cache
def _say_why_it_waits() -> None:
    logging.getLogger("mklopt").warning("mklopt: compiling its loops, which takes some seconds, once.")


class _CompilerClock(event.Listener):
    """Adds up the time during which any thread compiles a function or loads one from the cache."""

    def __init__(self) -> None:
        self.total, self._depth, self._since = 0.0, 0, 0.0
        self._lock = threading.Lock()

    def on_start(self, event: Any) -> None:
        with self._lock:
            if not self._depth:
                self._since = perf_counter()
            self._depth += 1

    def on_end(self, event: Any) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self.total += perf_counter() - self._since


_compiler = _CompilerClock()
event.register("numba:compiler_lock", _compiler)


def clock() -> float:
    """Seconds on a clock that stands still during compilation."""
    return perf_counter() - _compiler.total
