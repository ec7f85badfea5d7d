"""Watch worker processes, and turn a crash, a hang or too much memory into a row with its reason."""

import pickle
import signal
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, Queue
from time import perf_counter
from typing import Any

import psutil

from mklopt.base.memory import in_words, usable_memory
from mklopt.studies.launcher import Launcher

MEMORY_SHARE = 0.8  # of a machine's, for all its jobs together
POLL = 0.02  # seconds between looks at a worker's memory
CENSUS = 1.0  # and between searches for its children, which read every process of the machine
STARTUP = 120.0  # seconds that a worker may take to start
DYING = 10.0  # seconds to wait for a killed worker's end
BLOAT = 3e8  # bytes of leftovers at which a worker is replaced, since they would count in the next run's peak


@dataclass(frozen=True)
class Order:
    """A pickled task and its limits. Only the worker unpickles it, so users' code runs nowhere else."""

    study: str
    key: str
    task: bytes
    folders: Sequence[str]  # where users' modules are
    threads: int
    timeout: float
    max_memory: float | None
    jobs: int | None = 1  # the runs that share this machine; None on a Dask worker

    @property
    def memory_limit(self) -> float:
        """The bytes that the run may take. By default that depends on the machine where it runs."""
        if self.max_memory is not None:
            return self.max_memory
        if self.jobs is not None:
            return MEMORY_SHARE * usable_memory() / self.jobs
        from distributed import get_worker

        worker = get_worker()
        return MEMORY_SHARE * (worker.memory_manager.memory_limit or usable_memory()) / worker.state.nthreads


class Worker:
    def __init__(self, launcher: Launcher) -> None:
        self.threads = launcher.threads
        self._launched = launcher.launch()
        self._process: psutil.Process | None = None  # known once it has started
        self._children: list[psutil.Process] = []
        self._next_census = 0.0
        self._baseline = 0  # its bytes before any run
        # Not a SimpleQueue, whose `get` waits for ever if the thread is paused past its timeout (Python 3.11).
        self._answers: Queue[Any] = Queue()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def started(self) -> bool:
        return self._process is not None

    @property
    def alive(self) -> bool:
        return self._listener.is_alive() and not self._launched.orders.closed

    def run(self, order: Order) -> dict[str, Any]:
        with suppress(OSError, ValueError):  # if it has died or been stopped, the listener says so
            pickle.dump((order.folders, order.task), self._launched.orders)
            self._launched.orders.flush()
        deadline, peak, limit = perf_counter() + STARTUP, 0, order.memory_limit
        overdue = f"Its process did not start within {STARTUP:g} s."
        while (peak := max(peak, self._memory())) <= limit and perf_counter() < deadline:
            try:
                answer = self._answers.get(timeout=POLL)
            except Empty:
                continue
            match answer:
                case None:  # a sign of life
                    deadline, self._baseline = perf_counter() + order.timeout, self._baseline or self._memory()
                    overdue = f"It hung, and was stopped after the timeout of {order.timeout:g} s."
                case int(exit_code):
                    return self._failed(_death(exit_code), peak)
                case (row, own_peak):
                    if self._memory() > self._baseline + BLOAT:
                        self.stop()
                    return row | {"peak_memory_mb": max(peak, own_peak) / 1e6}
        if peak > limit:
            return self._failed(f"It was stopped for taking more than {in_words(limit)} of memory.", peak)
        return self._failed(overdue, peak)

    def stop(self) -> None:
        if self._process is not None:
            with suppress(psutil.Error):
                for process in [self._process, *self._process.children(recursive=True)]:
                    process.kill()
        with suppress(OSError):
            self._launched.orders.close()  # which ends one that is yet to start
        self._listener.join(DYING)

    def _failed(self, reason: str, peak: int) -> dict[str, Any]:
        self.stop()
        return {"status": "failed", "message": reason, "peak_memory_mb": peak / 1e6}

    def _memory(self) -> int:
        """Its own, and that of the process in which an outside solver runs a large model."""
        if self._process is None:
            return 0
        with suppress(psutil.Error):
            if perf_counter() > self._next_census:
                self._children, self._next_census = self._process.children(), perf_counter() + CENSUS
            return sum(each.memory_info().rss for each in (self._process, *self._children) if each.is_running())
        return 0

    def _listen(self) -> None:
        """Pass on its answers, and last its exit code."""
        with self._launched.answers as pipe, suppress(EOFError, pickle.UnpicklingError, psutil.Error):
            self._process = psutil.Process(pickle.load(pipe))
            while True:
                self._answers.put(pickle.load(pipe))
        self._answers.put(self._launched.wait())


class Crew:
    """The workers of one study on this machine."""

    def __init__(self) -> None:
        self._launchers: dict[int, Launcher] = {}
        self._workers: list[Worker] = []
        self._idle: deque[Worker] = deque()  # other threads add to it at any time
        self._over = False  # so that no late order starts another
        self._lock = threading.Lock()

    def hire(self, threads: int) -> Worker:
        self._workers.append(worker := Worker(self._launchers.setdefault(threads, Launcher(threads))))
        return worker

    def engage(self, threads: int) -> Worker:
        """An idle worker with that many threads, or else a new one. Idle ones that can't serve make room."""
        with self._lock:
            if self._over:
                raise RuntimeError("the study is over")
            while self._idle:
                worker = self._idle.popleft()
                if worker.alive and worker.threads == threads:
                    return worker
                worker.stop()
                self._workers.remove(worker)
            return self.hire(threads)

    def release(self, worker: Worker) -> None:
        self._idle.append(worker)

    def dismiss(self) -> None:
        with self._lock:
            self._over = True
            for worker in self._workers:
                if worker.started:  # while its template is there to clear it away
                    worker.stop()
            while self._launchers:
                self._launchers.popitem()[1].close()
            while self._workers:
                self._workers.pop().stop()
            self._idle.clear()


# By study. The functions below take its token and no object, since Dask calls them on other machines.
_crews: dict[str, Crew] = {}


def hire(study: str, count: int) -> None:
    """Start workers ahead of their orders, with the default of one thread."""
    crew = _crew(study)
    for _ in range(count):
        crew.release(crew.hire(threads=1))


def carry_out(order: Order) -> tuple[str, dict[str, Any]]:
    """The order's key and row."""
    crew = _crew(order.study)
    worker = crew.engage(order.threads)
    try:
        return order.key, worker.run(order)
    finally:
        crew.release(worker)


def dismiss(study: str) -> None:
    _crew(study).dismiss()


def _crew(study: str) -> Crew:
    return _crews.setdefault(study, Crew())


def _death(code: int) -> str:
    if code >= 0:
        return f"Its process crashed, with the exit code {code}."
    hint = ", as the system does when memory runs out" if -code == signal.SIGKILL else ""
    return f"Its process crashed: it was killed by signal {-code} ({signal.strsignal(-code)}){hint}."
