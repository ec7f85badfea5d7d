"""Run a study: do the runs that aren't saved yet, save each as it ends, and write the table and the report."""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import uuid4

import cloudpickle
import joblib
import psutil
from tqdm import tqdm

from mklopt.storage import atomically
from mklopt.studies import supervisor
from mklopt.studies.fingerprint import Fingerprints, own_code
from mklopt.studies.outcome import Study
from mklopt.studies.plan import tasks_of
from mklopt.studies.settings import located, modules_from, read_settings
from mklopt.studies.task import Task


def study(
    settings: str | PathLike[str] | Mapping[str, Any],
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    retry: bool = False,
    progress: bool | None = None,
) -> Study:
    """Run a study, or what is left of it, and write results.csv, summary.csv and report.html under its `out`.

    Args:
        settings: A TOML file, or a dict with the same keys.
        jobs: How many runs go at a time on this machine.
        scheduler: The address of a Dask cluster to run on instead.
        retry: Whether runs that failed are done again.
        progress: Whether to show a bar. By default it shows on a terminal.

    Ctrl-C ends the call, and keeps the runs that are done.
    """
    if not isinstance(jobs, int) or jobs < 1:
        raise ValueError(f"jobs must be a whole number, at least 1, not {jobs!r}")
    token = uuid4().hex
    with ExitStack() as stack:
        stack.callback(supervisor.dismiss, token)
        with located("the study" if isinstance(settings, Mapping) else Path(settings).name):
            top, folder = read_settings(settings)
            if scheduler is None:
                supervisor.hire(token, min(jobs, joblib.cpu_count()), top.get("threads", 1))
            stack.enter_context(modules_from(folder))
            tasks = _by_key(tasks_of(top, folder))
        (runs := folder / top["out"] / "runs").mkdir(parents=True, exist_ok=True)
        rows = {key: row for key in tasks if (row := _saved(runs / f"{key}.json", retry)) is not None}
        reused, left = len(rows), [key for key in tasks if key not in rows]
        shown: dict[str, Any] = {
            "total": len(tasks),
            "initial": reused,
            "disable": None if progress is None else not progress,
        }
        with suppress(KeyboardInterrupt), _pool(token, jobs, scheduler) as pool:
            orders = (_order(token, key, tasks[key], jobs) for key in left)
            for key, row in tqdm(
                pool(map(joblib.delayed(supervisor.carry_out), orders)), unit="run", leave=False, **shown
            ):
                rows[key] = _save(runs / f"{key}.json", tasks[key].heading | row)
    done = Study([rows[key] for key in tasks if key in rows], list(tasks.values()), runs.parent, reused)
    done.write()
    return done


def _by_key(tasks: list[Task]) -> dict[str, Task]:
    prints = Fingerprints()
    distinct = {id(data): data for task in tasks for data in (task.data, task.test_data)}
    digests: dict[int, Any] = {key: joblib.hash(data, "sha1", coerce_mmap=True) for key, data in distinct.items()}
    return {
        prints.of(replace(task, data=digests[id(task.data)], test_data=digests[id(task.test_data)])): task
        for task in tasks
    }


def _order(token: str, key: str, task: Task, jobs: int) -> supervisor.Order:
    memory = task.max_memory or 0.8 * psutil.virtual_memory().total / jobs
    folders = [str(Path(folder).absolute()) for folder in sys.path]
    return supervisor.Order(token, key, cloudpickle.dumps(task), folders, task.threads, task.timeout, memory)


@contextmanager
def _pool(token: str, jobs: int, scheduler: str | None) -> Iterator[joblib.Parallel]:
    """Threads here, or on a cluster, each of which watches one worker process."""
    with ExitStack() as stack:
        if scheduler is not None:
            client = stack.enter_context(_client(scheduler))
            stack.callback(client.run, supervisor.dismiss, token)
            if stale := [address for address, code in client.run(own_code).items() if code != own_code()]:
                raise ValueError(f"the Dask worker at {stale[0]} has another version of mklopt: install this one there")
        backend, count = ("threading", jobs) if scheduler is None else ("dask", -1)
        stack.enter_context(joblib.parallel_config(backend))
        yield joblib.Parallel(count, batch_size=1, return_as="generator_unordered")


def _client(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ImportError('a scheduler needs Dask: pip install "mklopt[dask]"') from None
    return Client(scheduler, timeout=10)


def _saved(file: Path, retry: bool) -> dict[str, Any] | None:
    with suppress(FileNotFoundError, ValueError):
        row = json.loads(file.read_bytes())
        return None if retry and row["status"] == "failed" else row
    return None


def _save(file: Path, row: Mapping[str, Any]) -> dict[str, Any]:
    """Return the row as it will be read back."""
    text = json.dumps(row, indent=1, default=lambda value: value.tolist() if hasattr(value, "tolist") else repr(value))
    with atomically(file) as partial:
        partial.write(text.encode())
    return json.loads(text)
