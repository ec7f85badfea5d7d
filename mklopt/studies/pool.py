"""A study's pool of workers, which turns a crash, a hang or too much memory into a row with its reason."""

import signal
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty
from time import perf_counter
from typing import Any

import psutil

from mklopt.base import processes
from mklopt.base.memory import in_words, usable_memory

WORKER_MODULE = "mklopt.studies.worker"
MEMORY_SHARE = 0.8  # of a machine's, for all its jobs together
POLL_INTERVAL = 0.02  # seconds between looks at a worker's memory
CHILDREN_INTERVAL = 1.0  # seconds between searches for its children, which read every process of the machine
START_TIMEOUT = 120.0  # seconds that a worker may take to start
LARGEST_LEFTOVER = 3e8  # bytes; a worker that keeps more is replaced, since they would count in the next run's peak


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


class WatchedWorker(processes.Worker):
    """A worker whose runs are held to their limits on time and memory."""

    _children: Sequence[psutil.Process] = ()
    _next_search = 0.0  # when to look for its children again
    _memory_at_start = 0

    def run(self, order: Order) -> dict[str, Any]:
        """The order's row."""
        self.submit(order.task, order.folders)
        deadline = perf_counter() + START_TIMEOUT
        overdue = f"Its process did not start within {START_TIMEOUT:g} s."
        peak, limit = 0, order.memory_limit
        while perf_counter() < deadline:
            peak = max(peak, self._memory())
            if peak > limit:
                return self._failed(f"It was stopped for taking more than {in_words(limit)} of memory.", peak)
            try:
                answer = self.receive(POLL_INTERVAL)
            except Empty:
                continue
            except processes.WorkerDied as death:
                return self._failed(_crash_message(death.exit_code), peak)
            if answer is None:  # a sign of life
                deadline = perf_counter() + order.timeout
                overdue = f"It hung, and was stopped after the timeout of {order.timeout:g} s."
                self._memory_at_start = self._memory_at_start or self._memory()
                continue
            row, reported_peak = answer
            if self._memory() > self._memory_at_start + LARGEST_LEFTOVER:
                self.kill()
            return row | {"peak_memory_mb": max(peak, reported_peak) / 1e6}
        return self._failed(overdue, peak)

    def _failed(self, reason: str, peak: int) -> dict[str, Any]:
        self.kill()
        return {"status": "failed", "message": reason, "peak_memory_mb": peak / 1e6}

    def _memory(self) -> int:
        """Its own bytes, and those of the process in which an outside solver runs a large model."""
        if self.process is None:
            return 0
        with suppress(psutil.Error):
            if perf_counter() > self._next_search:
                self._children = self.process.children()
                self._next_search = perf_counter() + CHILDREN_INTERVAL
            return sum(each.memory_info().rss for each in (self.process, *self._children) if each.is_running())
        return 0


class Pool:
    """The workers of one study on this machine. Several threads may use it at once."""

    def __init__(self) -> None:
        self._servers: dict[int, processes.ForkServer] = {}  # by thread count, which libraries read as they load
        self._workers: list[WatchedWorker] = []
        self._idle: deque[WatchedWorker] = deque()
        self._closed = False
        self._lock = threading.Lock()

    def warm_up(self, count: int) -> None:
        """Start workers ahead of their orders, with the default of one thread."""
        self._idle.extend(self._start_worker(threads=1) for _ in range(count))

    def acquire(self, threads: int) -> WatchedWorker:
        """An idle worker with that many threads, or else a new one. Idle ones that can't serve are ended."""
        with self._lock:
            if self._closed:
                raise RuntimeError("the study is over")
            while self._idle:
                worker = self._idle.popleft()
                if worker.alive and worker.threads == threads:
                    return worker
                worker.kill()
                self._workers.remove(worker)
            return self._start_worker(threads)

    def release(self, worker: WatchedWorker) -> None:
        self._idle.append(worker)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._workers:
                if worker.process is not None:  # while its server is there to reap it
                    worker.kill()
            while self._servers:
                self._servers.popitem()[1].close()
            while self._workers:
                self._workers.pop().kill()
            self._idle.clear()

    def _start_worker(self, threads: int) -> WatchedWorker:
        server = self._servers.get(threads)
        if server is not None and not server.alive:
            server.close()
            server = None
        if server is None and processes.CAN_FORK:
            server = self._servers[threads] = processes.ForkServer(WORKER_MODULE, threads)
        worker = WatchedWorker(WORKER_MODULE, threads, server)
        self._workers.append(worker)
        return worker


# The functions below take a study's token in place of its pool, since Dask calls them on other machines.
_pools: dict[str, Pool] = {}


def pool_of(study: str) -> Pool:
    return _pools.setdefault(study, Pool())


def run_order(order: Order) -> tuple[str, dict[str, Any]]:
    """The order's key and row."""
    pool = pool_of(order.study)
    worker = pool.acquire(order.threads)
    try:
        return order.key, worker.run(order)
    finally:
        pool.release(worker)


def close_pool(study: str) -> None:
    pool_of(study).close()


def _crash_message(code: int) -> str:
    if code >= 0:
        return f"Its process crashed, with the exit code {code}."
    hint = ", as the system does when memory runs out" if -code == signal.SIGKILL else ""
    return f"Its process crashed: it was killed by signal {-code} ({signal.strsignal(-code)}){hint}."
