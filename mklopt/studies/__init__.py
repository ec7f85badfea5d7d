"""Studies: many runs over data sets, formulations, solvers and splits, each saved as it ends."""

from __future__ import annotations

import os
from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from mklopt.studies.pool import close_pool, pool_of

if TYPE_CHECKING:
    from mklopt.studies.outcome import Study


def study(
    settings: str | PathLike[str] | Mapping[str, Any],
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    retry: bool = False,
    progress: bool | None = None,
) -> Study:
    """Run a study, or what is left of it, and write results.csv, summary.csv and report.html under its `out`.

    Ctrl-C ends the call, and keeps the runs that are done.

    Args:
        settings: A TOML file, or a dict with the same keys.
        jobs: How many runs go at a time on this machine.
        scheduler: The address of a Dask cluster to run on instead.
        retry: Whether runs that failed are done again.
        progress: Whether to show a bar. By default it shows on a terminal.

    Returns:
        A `Study`. Its `table` has a row for each run, and its `summary` has means and deviations over the seeds.
    """
    if not isinstance(jobs, int) or jobs < 1:
        raise ValueError(f"jobs must be a whole number, at least 1, not {jobs!r}")
    token = uuid4().hex
    try:
        # Workers start first, so that they load their libraries while this process loads its own.
        pool_of(token).warm_up(0 if scheduler else min(jobs, os.cpu_count() or 1))
        from mklopt.studies.runner import Runner

        return Runner(token, jobs, scheduler, retry, progress).run(settings)
    finally:
        close_pool(token)
