"""Watch worker processes, and turn a crash, a hang or too much memory into a row with its reason."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from time import perf_counter
from typing import Any

import psutil

from mklopt.base.memory import in_words

POLL = 0.02  # seconds between looks at a worker's memory
STARTUP = 120.0  # seconds that a worker may take to start
BLOAT = 3e8  # bytes of leftovers at which a worker is replaced, since they would count in the next run's peak
THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")
SEARCH_PATH = os.pathsep.join(map(os.path.abspath, sys.path))  # so that workers import what this process did
GONE = "gone"


@dataclass(frozen=True)
class Order:
    """A pickled task and its limits. Only the worker unpickles it, so users' code runs nowhere else."""

    study: str
    key: str
    task: bytes
    folders: Sequence[str]  # where users' modules are
    threads: int
    timeout: float
    max_memory: float


class Worker:
    def __init__(self, threads: int) -> None:
        settings = {f"{name}_NUM_THREADS": str(threads) for name in THREAD_VARIABLES}
        settings |= {"VECLIB_MAXIMUM_THREADS": str(threads), "PYTHONPATH": SEARCH_PATH}
        # -B, since cached bytecode misses an edit within the same second; its own session keeps Ctrl-C from it.
        command = [sys.executable, "-B", "-P", "-m", "mklopt.studies.worker"]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = psutil.Popen(command, env=os.environ | settings, start_new_session=True, **pipes)
        self.threads, self.busy, self._baseline = threads, False, 0
        self._answers: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def run(self, order: Order) -> dict[str, Any]:
        with suppress(OSError):  # if it has died, the listener says so
            pickle.dump((order.folders, order.task), self.process.stdin)
            self.process.stdin.flush()
        deadline, peak = perf_counter() + STARTUP, 0
        while (peak := max(peak, self._memory())) <= order.max_memory and perf_counter() < deadline:
            try:
                answer = self._answers.get(timeout=POLL)
            except Empty:
                continue
            if answer is None:
                deadline, self._baseline = perf_counter() + order.timeout, self._baseline or peak
            elif answer == GONE:
                return self._failed(_death(self.process.wait() or 0), peak)
            else:
                if self._memory() > self._baseline + BLOAT:
                    self.stop()
                return answer[0] | {"peak_memory_mb": max(peak, answer[1]) / 1e6}
        if peak > order.max_memory:
            return self._failed(f"It was stopped for taking more than {in_words(order.max_memory)} of memory.", peak)
        return self._failed(f"It hung, and was stopped after the timeout of {order.timeout:g} s.", peak)

    def stop(self) -> None:
        with suppress(psutil.Error):
            for process in [*self.process.children(recursive=True), self.process]:
                process.kill()
        self.process.wait()
        with suppress(OSError):
            self.process.stdin.close()

    def _failed(self, reason: str, peak: int) -> dict[str, Any]:
        self.stop()
        return {"status": "failed", "message": reason, "peak_memory_mb": peak / 1e6}

    def _memory(self) -> int:
        try:
            return self.process.memory_info().rss
        except psutil.Error:
            return 0

    def _listen(self) -> None:
        with self.process.stdout as pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._answers.put(pickle.load(pipe))
        self._answers.put(GONE)


# The workers of this machine, by study. One that is over has None, so that no late order starts another.
_workers: dict[str, list[Worker] | None] = {}
_lock = threading.Lock()


def hire(study: str, count: int) -> None:
    """Start workers ahead of their orders, with the default of one thread."""
    _workers[study] = [Worker(1) for _ in range(count)]


def carry_out(order: Order) -> tuple[str, dict[str, Any]]:
    """The order's key and row, from an idle worker or a new one."""
    with _lock:
        if (workers := _workers.setdefault(order.study, [])) is None:
            raise RuntimeError("the study is over")
        for each in [each for each in workers if not each.busy]:
            if each.process.poll() is not None or each.threads != order.threads:
                each.stop()
                workers.remove(each)
        worker = next((each for each in workers if not each.busy), None)
        if worker is None:
            workers.append(worker := Worker(order.threads))
        worker.busy = True
    try:
        return order.key, worker.run(order)
    finally:
        worker.busy = False


def dismiss(study: str) -> None:
    with _lock:
        workers, _workers[study] = _workers.get(study), None
    for worker in workers or ():
        worker.stop()


def _death(code: int) -> str:
    if code >= 0:
        return f"Its process crashed, with the exit code {code}."
    hint = ", as the system does when memory runs out" if -code == signal.SIGKILL else ""
    return f"Its process crashed: it was killed by signal {-code} ({signal.strsignal(-code)}){hint}."
