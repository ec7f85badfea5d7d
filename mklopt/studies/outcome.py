"""What a study returns: a row for each run, their means and deviations, and the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import floor, isfinite, log10
from pathlib import Path
from typing import Any

import pandas as pd

from mklopt import tables
from mklopt.base.arrays import counted
from mklopt.studies.folder import write_tables
from mklopt.studies.learners import SCORES, SHARES
from mklopt.studies.task import Task

NAMES = ("data", "formulation", "solver", "parameters")
ALWAYS = ("status", "primal", "dual", "relative_gap", "iterations", "time", "fit_time", "peak_memory_mb")
AVERAGED = (*SCORES, "kernels_kept", "kept", "time", "peak_memory_mb")


@dataclass(frozen=True, repr=False, eq=False)
class Study(tables.Tabular):
    """`table` has a row for each run. The display, Markdown and LaTeX show `summary`, as mean ± sd."""

    rows: Sequence[Mapping[str, Any]]
    tasks: Sequence[Task]
    out: Path
    reused: int  # runs that an earlier call had saved
    earlier: Path | None = None  # where the tables that this call replaced are kept

    @property
    def complete(self) -> bool:
        return len(self.rows) == len(self.tasks)

    @cached_property
    def table(self) -> pd.DataFrame:
        parameters = [name for task in self.tasks for name in task.choices[0][0]]
        filled = {key for row in self.rows for key, value in row.items() if value != ""}
        later = [name for name in ("cv_score", *AVERAGED, "method") if name in filled]
        columns = dict.fromkeys([*NAMES, *parameters, "seed", *ALWAYS, *later, "message"])
        return pd.DataFrame(self.rows, columns=list(columns)).astype({"iterations": "Int64"})

    @cached_property
    def summary(self) -> pd.DataFrame:
        """For each data set, formulation, solver and grid value: means and standard deviations over the seeds.

        A failed run counts in `runs` and in `unfinished`, but in no mean.
        """
        table = self.table.copy()
        measures = [name for name in AVERAGED if name in table]
        table[measures] = table[measures].astype(float).where(table["status"] != "failed")
        table["unfinished"] = ~table["status"].isin(["optimal", "stationary", "fitted"])
        spreads = {f"{name}{end}": (name, how) for name in measures for end, how in (("", "mean"), ("_sd", "std"))}
        groups = table.groupby(list(NAMES), sort=False)
        return groups.agg(runs=("seed", "size"), unfinished=("unfinished", "sum"), **spreads)

    @property
    def notes(self) -> list[str]:
        failed = [row for row in self.rows if row["status"] == "failed"]
        notes = [f"{', '.join(filter(None, map(row.get, NAMES)))} failed: {row['message']}" for row in failed]
        if left := len(self.tasks) - len(self.rows):
            notes.append(f"{counted(left, 'run')} still to do: run the study again.")
        if self.earlier is not None:
            notes.append(f"The earlier tables are kept in {self.earlier}.")
        notes += [f"{task.data.name}: {note}" for task in self.tasks for note in task.data.notes]
        return list(dict.fromkeys(notes))

    def write(self) -> Path | None:
        """Write the tables and the report. Return the folder that keeps the earlier ones, if those were different."""
        from mklopt.report import study_report

        threads = " or ".join(sorted({str(task.threads) for task in self.tasks}))
        texts = {"results.csv": self.to_csv(), "summary.csv": tables.to_csv(self.summary)}
        return write_tables(self.out, texts | {"report.html": study_report(self, self.summary, self._shown(), threads)})

    def _shown(self) -> pd.DataFrame:
        summary = self.summary
        spreads = {
            name: [_plus_minus(name, *pair) for pair in zip(summary[name], summary[f"{name}_sd"], strict=True)]
            for name in AVERAGED
            if name in summary
        }
        return summary[["runs", "unfinished"]].assign(**spreads)


def _plus_minus(name: str, mean: float, deviation: float) -> str:
    """Three digits of the mean, and the deviation to the same place."""
    if not isfinite(mean):
        return "-"
    places = 3 if name in SHARES else max(0, 2 - floor(log10(abs(mean) or 1)))
    return " ± ".join(f"{value:.{places}f}" for value in (mean, deviation) if isfinite(value))
