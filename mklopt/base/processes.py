"""Worker processes, for work that may crash, hang or have to be killed: a study's runs and large outside solves.

A worker imports one module, and then calls that module's `run_job(channel)` for each job that it is sent.

The first process is always started by `subprocess`, since `multiprocessing` can't be used in the caller's process.
There it would run the user's script again, share one fork server with all other code, and fail inside a Dask worker.
"""

import gc
import multiprocessing
import os
import pickle
import socket
import sys
import threading
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from queue import Queue
from subprocess import DEVNULL, PIPE, Popen
from types import ModuleType
from typing import Any

import cloudpickle
import psutil

CAN_FORK = sys.platform == "linux"  # macOS's system libraries don't survive a fork, and Windows has none
THREAD_VARIABLES = (
    *(f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")),
    "VECLIB_MAXIMUM_THREADS",
)
LIBRARY_PATH = os.pathsep.join(map(os.path.abspath, sys.path))  # so that workers load the libraries that we did
EXIT_TIMEOUT = 10.0  # seconds to wait for the end of a worker that was killed
UNKNOWN_EXIT_CODE = 1


class WorkerDied(Exception):
    """A worker's process has ended. A negative `exit_code` is the number of the signal that killed it."""

    def __init__(self, exit_code: int) -> None:
        self.exit_code = exit_code


class Channel:
    """Messages to and from another process. A thread reads them, since Windows can't wait on a pipe with a timeout."""

    def __init__(self, incoming: Any, outgoing: Any) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._sending = threading.Lock()
        # Not a SimpleQueue, whose `get` waits for ever if the thread is paused past its timeout (Python 3.11).
        self._inbox: Queue[bytes | WorkerDied] = Queue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def send(self, message: Any) -> None:
        self._send_pickled(cloudpickle.dumps(message))

    def receive(self, timeout: float | None = None) -> Any:
        """The next message. It raises `queue.Empty` after `timeout` seconds, and `WorkerDied` if none can come."""
        message = self._inbox.get(timeout=timeout)
        if isinstance(message, WorkerDied):
            raise message
        return pickle.loads(message)

    def _send_pickled(self, message: bytes) -> None:
        with self._sending, suppress(OSError, ValueError):  # if the other process is gone, the reader finds out
            pickle.dump(message, self._outgoing)
            self._outgoing.flush()

    def _read(self) -> None:
        """Fill the inbox until the other process is gone."""
        with self._incoming, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._inbox.put(pickle.load(self._incoming))


class Worker(Channel):
    """The parent's end of a worker. Making one doesn't wait for the process to start.

    Args:
        module: The module whose `run_job` does the work.
        threads: How many threads the numerical libraries may use.
        server: A server with the same module and threads, which forks the worker. By default it is a new interpreter.
        quiet: Whether a new interpreter's output is dropped. By default it goes to standard error.
    """

    def __init__(self, module: str, threads: int, server: "ForkServer | None" = None, quiet: bool = False) -> None:
        self.threads = threads
        self.process: psutil.Process | None = None  # known once it has started
        self._origin: ForkServer | Popen[bytes]
        if server is None:
            errors = DEVNULL if quiet else None
            self._origin = _spawn("_spawned_main", module, threads, stdin=PIPE, stdout=PIPE, stderr=errors)
            super().__init__(self._origin.stdout, self._origin.stdin)
        else:
            self._origin = server
            super().__init__(*server.fork())

    @property
    def alive(self) -> bool:
        return self._reader.is_alive() and not self._outgoing.closed

    def submit(self, job: bytes, folders: Sequence[str]) -> None:
        """Send a pickled job, and the folders that hold the modules that it needs."""
        self.send(folders)
        self._send_pickled(job)

    def kill(self) -> None:
        """End the worker, and every process that it has started."""
        if self.process is not None:
            with suppress(psutil.Error):
                for process in [self.process, *self.process.children(recursive=True)]:
                    process.kill()
        if isinstance(self._origin, Popen):
            self._origin.kill()
        with suppress(OSError):
            self._outgoing.close()  # which ends a worker that is yet to be forked
        self._reader.join(EXIT_TIMEOUT)

    def _read(self) -> None:
        pid = 0
        with suppress(EOFError, pickle.UnpicklingError, psutil.Error):
            pid = pickle.load(self._incoming)
            self.process = psutil.Process(pid)
        super()._read()
        exit_code = self._origin.wait() if isinstance(self._origin, Popen) else self._origin.wait(pid)
        self._inbox.put(WorkerDied(exit_code))


class ForkServer:
    """A process that imports `module` once, and then forks workers, which need not import it again.

    Unlike the caller's process it has run nothing else, which makes forking safe.
    """

    def __init__(self, module: str, threads: int) -> None:
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._asking = threading.Lock()
        with theirs:
            self._process = _spawn("_server_main", module, threads, stdin=theirs, stdout=DEVNULL)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def fork(self) -> tuple[Any, Any]:
        """Ask for a worker. Return the pipe from it and the pipe to it."""
        incoming, their_outgoing = os.pipe()
        their_incoming, outgoing = os.pipe()
        with suppress(OSError):  # if the server has just died, the pipes will show a dead worker
            socket.send_fds(self._socket, [b"fork"], [their_incoming, their_outgoing])
        os.close(their_incoming)
        os.close(their_outgoing)
        return open(incoming, "rb"), open(outgoing, "wb")

    def wait(self, pid: int) -> int:
        """The exit code of a worker, which only the server can learn, as its parent."""
        with self._asking, suppress(OSError, ValueError):
            self._socket.send(b"%d" % pid)
            return int(self._socket.recv(32))
        return UNKNOWN_EXIT_CODE

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._socket.close()


def _spawn(main: str, module: str, threads: int, **streams: Any) -> Popen[bytes]:
    """A new interpreter that calls one of the functions below. Its own session keeps Ctrl-C from it."""
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads)) | {"PYTHONPATH": LIBRARY_PATH}
    # -B writes no bytecode, which would miss an edit within the same second. -P ignores the current folder.
    command = [sys.executable, "-B", "-P", "-c", f"from {__name__} import {main}; {main}({module!r})"]
    return Popen(command, env=environment, start_new_session=True, **streams)


# What follows runs in the new processes.


class _ChannelToParent(Channel):
    def _read(self) -> None:
        super()._read()
        os._exit(0)  # a worker never outlives its parent


def _spawned_main(module: str) -> None:
    incoming, outgoing = _take_standard_streams()
    _work(_preload(module), incoming, outgoing)


def _server_main(module: str) -> None:
    requests = socket.socket(fileno=_take_standard_streams()[0])
    loaded = _preload(module)
    # Python 3.12 warns of any other thread, but those that libraries start as they load are ready for a fork.
    warnings.filterwarnings("ignore", category=DeprecationWarning, module="multiprocessing.popen_fork")
    workers = {}
    while True:
        request, pipes, _, _ = socket.recv_fds(requests, 32, 2)
        if not request:
            return  # the parent is gone
        if pipes:
            worker = multiprocessing.get_context("fork").Process(target=_forked_main, args=(loaded, requests, *pipes))
            worker.start()
            workers[worker.pid] = worker
            for pipe in pipes:
                os.close(pipe)
        elif ended := workers.pop(int(request), None):
            ended.join()
            requests.send(str(ended.exitcode).encode())
        else:
            requests.send(b"unknown")


def _forked_main(module: ModuleType, requests: socket.socket, incoming: int, outgoing: int) -> None:
    import numpy as np

    requests.close()
    np.random.seed()  # noqa: NPY002  (or else users' unseeded code would draw the same numbers in every worker)
    multiprocessing.set_start_method(None, force=True)  # users' code may choose its own
    _work(module, incoming, outgoing)


def _work(module: ModuleType, incoming: int, outgoing: int) -> None:
    with suppress(OSError):  # if the parent is gone, the channel ends this process
        os.write(outgoing, pickle.dumps(os.getpid()))
    channel = _ChannelToParent(open(incoming, "rb"), open(outgoing, "wb"))  # noqa: SIM115
    while True:
        sys.path[:0] = [folder for folder in channel.receive() if folder not in sys.path]
        module.run_job(channel)


def _take_standard_streams() -> tuple[int, int]:
    """Move standard input and output to new descriptors, where users' code and libraries can't touch them.

    On Windows a library that loads asks about standard input, and hangs if a thread waits on it (NumPy's issue 24290).
    """
    incoming, outgoing = os.dup(0), os.dup(1)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return incoming, outgoing


def _preload(module: str) -> ModuleType:
    gc.disable()  # what imports make is there to stay, so the collector need never walk it
    loaded = import_module(module)
    gc.freeze()
    gc.enable()
    return loaded
