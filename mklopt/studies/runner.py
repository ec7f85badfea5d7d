"""Run a study: do the runs that aren't saved yet, save each as it ends, and write the table and the report."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
from tqdm import tqdm

from mklopt.base.writing import atomically
from mklopt.studies.fingerprint import Fingerprints, own_code
from mklopt.studies.folder import check_folder
from mklopt.studies.inputs import Inputs
from mklopt.studies.outcome import Study
from mklopt.studies.plan import tasks_of
from mklopt.studies.pool import Order, close_pool, run_order
from mklopt.studies.settings import located, modules_from, read_settings
from mklopt.studies.task import Task

Executor = Callable[[Iterable[Order]], Iterable[Any]]  # from orders to their keys and rows, as they end


@dataclass(frozen=True)
class Runner:
    token: str  # marks this study's workers
    jobs: int
    scheduler: str | None
    retry: bool
    progress: bool | None

    def run(self, settings: str | PathLike[str] | Mapping[str, Any]) -> Study:
        with ExitStack() as stack:
            with located("the study" if isinstance(settings, Mapping) else Path(settings).name):
                top, folder = read_settings(settings)
                stack.enter_context(modules_from(folder))
                tasks = _by_key(tasks_of(top, inputs := Inputs(folder)))
                check_folder(folder / top["out"], inputs.files)
            (runs := folder / top["out"] / "runs").mkdir(parents=True, exist_ok=True)
            rows = {key: row for key in tasks if (row := _saved(runs / f"{key}.json", self.retry)) is not None}
            reused, left = len(rows), {key: task for key, task in tasks.items() if key not in rows}
            with suppress(KeyboardInterrupt), self._executor() as executor, ThreadPoolExecutor(1) as background:
                background.submit(import_module, "mklopt.report")
                for key, row in self._ended(executor, left, reused):
                    rows[key] = _save(runs / f"{key}.json", tasks[key].heading | row)
        close_pool(self.token)
        done = Study([rows[key] for key in tasks if key in rows], list(tasks.values()), runs.parent, reused)
        return replace(done, earlier=done.write())

    def _ended(self, executor: Executor, tasks: Mapping[str, Task], reused: int) -> Iterable[Any]:
        """Each task's key and row, as it ends."""
        rows = executor(self._order(key, task) for key, task in tasks.items())
        hidden = None if self.progress is None else not self.progress
        return tqdm(rows, total=reused + len(tasks), initial=reused, unit="run", leave=False, disable=hidden)

    def _order(self, key: str, task: Task) -> Order:
        folders = [str(Path(folder).absolute()) for folder in sys.path]
        jobs = self.jobs if self.scheduler is None else None
        limits = task.threads, task.timeout, task.max_memory, jobs
        return Order(self.token, key, cloudpickle.dumps(task), folders, *limits)

    @contextmanager
    def _executor(self) -> Iterator[Executor]:
        """Threads here, or on a cluster, each of which watches one worker process."""
        if self.scheduler is None:
            threads = joblib.Parallel(self.jobs, "threading", batch_size=1, return_as="generator_unordered")
            yield lambda orders: threads(map(joblib.delayed(run_order), orders))
            return
        with _client(self.scheduler) as client:
            if stale := [address for address, code in client.run(own_code).items() if code != own_code()]:
                raise ValueError(f"the Dask worker at {stale[0]} has another mklopt: install this one there")
            try:
                yield partial(_on_cluster, client)
            finally:
                client.run(close_pool, self.token)


def _on_cluster(client: Any, orders: Iterable[Order]) -> Iterator[Any]:
    """Not through joblib, which runs the orders on this machine if the cluster has one thread."""
    from distributed import as_completed

    submitted = (client.submit(run_order, order, pure=False) for order in orders)
    running = as_completed(islice(submitted, 2 * max(sum(client.nthreads().values()), 1)))  # each holds its data
    for future in running:
        yield future.result()
        running.update(list(islice(submitted, 1)))


def _by_key(tasks: list[Task]) -> dict[str, Task]:
    prints = Fingerprints()
    distinct = {id(data): data for task in tasks for data in (task.data, task.test_data)}
    digests: dict[int, Any] = {key: joblib.hash(data, "sha1", coerce_mmap=True) for key, data in distinct.items()}
    return {
        prints.of(replace(task, data=digests[id(task.data)], test_data=digests[id(task.test_data)])): task
        for task in tasks
    }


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
    with atomically(file) as written:
        written.write(text.encode())
    return json.loads(text)
