"""What a study's worker process does with each task. It sends None as a sign of life, and a row when the run ends."""

import sys
from typing import Any

import psutil
import sklearn.metrics
import sklearn.model_selection  # noqa: F401
from numba.core import event

import mklopt.studies.task  # noqa: F401  (like scikit-learn, it is imported here to be off the runs' clocks)
from mklopt.base.processes import Channel
from mklopt.solvers import registry

registry.names()  # which imports every solver, for the same reason


def run_job(channel: Channel) -> None:
    """Run one task. Send its row, and its peak memory if that is the highest so far, or else 0."""
    heartbeat = _Heartbeat(channel)
    heartbeat.send()
    earlier_peak = _peak_memory()
    try:
        with event.install_listener("numba:compile", heartbeat):
            row = channel.receive().run(heartbeat.send)
    except Exception as error:
        row = {"status": "failed", "message": f"{type(error).__name__}: {error}".rstrip(": ")}
    peak = _peak_memory()
    channel.send((row, peak if peak > earlier_peak else 0))


class _Heartbeat(event.Listener):
    """Sends a sign of life, also when Numba starts or ends a compilation, which is slow but is no hang."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def send(self, *_: Any) -> None:
        self._channel.send(None)

    on_start = on_end = send


def _peak_memory() -> int:
    """The most bytes that this process has held."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
