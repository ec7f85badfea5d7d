"""Wait for native code in a way that `max_time` and Ctrl-C can end.

A thread will do on a small model. On a large one a single call can hold the interpreter's lock for many seconds, and a
thread that is given up goes on using its core and memory. So that runs in a process, which is killed.
"""

import os
import pickle
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from math import inf
from typing import Any, TypeAlias

import cloudpickle
import numpy as np

from mklopt.base.jit import clock
from mklopt.base.processes import Channel, Worker, WorkerDied
from mklopt.base.threads import serial_blas, thread_count
from mklopt.solvers.contract import Run, Steps

Work: TypeAlias = Callable[[Run], Steps]  # whose steps may block for any length of time

HEARTBEAT = 0.1  # seconds
GRACE = 0.7  # seconds past the deadline in which a solver may still hand in its iterate


class Timer:
    """Tells one run of a solver when to stop, early enough that its iterate can still be handed in."""

    def __init__(self, run: Run) -> None:
        self._run, self._last_asked, self.expired = run, inf, False

    @property
    def seconds(self) -> float:
        return max(self._run.time_left, 1e-3)

    @property
    def abandoned(self) -> bool:
        return self._run.deadline == -inf

    def is_up(self, *_: Any) -> bool:
        """To be asked once an iteration: whether another, half as long again as the last, would end too late."""
        iteration, self._last_asked = max(clock() - self._last_asked, 0.0), clock()
        self.expired = self._run.time_left < 1.5 * iteration
        return self.expired


def on_thread(work: Work, run: Run) -> Steps:
    own = run.nested()
    try:
        yield from _with_heartbeats(work(own), run)
    finally:
        own.deadline = -inf  # which tells its timers


def in_process(work: Work, run: Run) -> Steps:
    try:
        job = cloudpickle.dumps((work, run, time.time() + run.time_left))
    except (pickle.PicklingError, TypeError):  # a user's kernel may hold what can't be sent
        yield from on_thread(work, run)
        return
    worker = Worker(__name__, thread_count(), quiet=True)
    try:
        yield from _with_heartbeats(_steps_of(worker, job), run)
    finally:
        worker.kill()


def _with_heartbeats(steps: Steps, run: Run) -> Steps:
    """The steps, each taken on a thread, until they end or one comes too late."""
    while True:
        future: Future[Any] = Future()
        threading.Thread(target=_take_step, args=(steps, future), daemon=True).start()
        while not wait([future], HEARTBEAT).done:
            if run.time_left < -GRACE:
                return
            if run.time_left > HEARTBEAT:  # Any later, and the driver would end the run without the solver's iterate.
                yield None
        if isinstance(future.exception(), StopIteration):
            return
        yield future.result()


def _take_step(steps: Steps, future: Future[Any]) -> None:
    try:
        with np.errstate(all="ignore"):
            future.set_result(next(steps))
    except BaseException as error:
        future.set_exception(error)


def _steps_of(worker: Worker, job: bytes) -> Steps:
    """Ask the worker for one step at a time. A step comes back, or the exception that it raised."""
    worker.submit(job, [os.path.abspath(folder) for folder in sys.path])
    while True:
        try:
            answer = worker.receive()
        except WorkerDied as death:
            raise MemoryError(f"the solver's process died (exit code {death.exit_code}), perhaps of its size") from None
        if isinstance(answer, StopIteration):
            return
        if isinstance(answer, BaseException):
            raise answer
        yield answer
        worker.send("next")


def run_job(channel: Channel) -> None:
    """The worker's end of `_steps_of`. It goes on until the worker is killed."""
    work, run, wall_deadline = channel.receive()
    steps = work(run.nested(deadline=clock() + wall_deadline - time.time()))
    with serial_blas():
        while True:
            future: Future[Any] = Future()
            _take_step(steps, future)
            channel.send(future.exception() or future.result())
            channel.receive()
