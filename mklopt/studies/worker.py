"""The process in which runs happen, one after another, so that a crash or a hang costs one run only.

It reads pickled tasks from its supervisor on standard input, and answers on standard output: first with its process id,
then with None as a sign of life, and with a row when a run ends. It exits as soon as the supervisor is gone.
"""

import gc
import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from typing import IO, Any

import psutil


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what users' code prints must not get among the answers
    # On Windows a library that loads asks about standard input, and hangs if a thread waits on it (NumPy's issue 24290).
    pipe, sys.stdin = os.fdopen(os.dup(0), "rb"), open(os.devnull)  # noqa: SIM115
    os.dup2(sys.stdin.fileno(), 0)

    def answer(message: Any) -> None:
        with suppress(OSError):  # if the supervisor is gone, the listener exits
            answers.write(pickle.dumps(message))
            answers.flush()

    answer(os.getpid())
    load_libraries()
    orders: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, orders), daemon=True).start()
    _on_compiling(lambda: answer(None))  # it is slow, but it is no hang
    while True:
        folders, task = orders.get()
        sys.path[:0] = [folder for folder in folders if folder not in sys.path]
        answer(None)
        answer(_run(task, lambda: answer(None)))


def load_libraries() -> None:
    """Import what runs need, off their clocks."""
    gc.disable()  # what imports make is there to stay, so the collector need never walk it
    for module in ("sklearn.metrics", "sklearn.model_selection", "mklopt.studies.task"):
        import_module(module)
    gc.freeze()
    gc.enable()


def _run(task: bytes, alive: Callable[[], None]) -> tuple[dict[str, Any], int]:
    """The row, and the run's peak memory if it is the highest so far, or else 0."""
    before = _peak_so_far()
    try:
        row = pickle.loads(task).run(alive)
    except Exception as error:
        row = {"status": "failed", "message": f"{type(error).__name__}: {error}".rstrip(": ")}
    peak = _peak_so_far()
    return row, peak if peak > before else 0


def _listen(pipe: IO[bytes], orders: SimpleQueue[Any]) -> None:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            orders.put(pickle.load(pipe))
    os._exit(0)


def _on_compiling(call: Callable[[], None]) -> None:
    from numba.core import event

    class Compiling(event.Listener):
        def on_start(self, _: Any) -> None:
            call()

        on_end = on_start

    event.register("numba:compile", Compiling())


def _peak_so_far() -> int:
    """The most bytes that this process has held."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__":
    main()
