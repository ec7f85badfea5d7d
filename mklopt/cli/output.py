"""What solve, compare and fit print, and the files that they write."""

import json
from argparse import Namespace
from math import isfinite

import pandas as pd

from mklopt import tables
from mklopt.base.arrays import counted
from mklopt.cli import INTERRUPTED
from mklopt.cli.problems import tell
from mklopt.comparison import Comparison
from mklopt.recipe import Preparation
from mklopt.result import Result

SHOWN = 10  # weights or edges in the terminal


def show(compared: Comparison, options: Namespace) -> int:
    """Print the table, and return the exit status."""
    if options.json:
        rows = compared.table.reset_index().to_dict("records")
        plain = [{k: None if isinstance(v, float) and not isfinite(v) else v for k, v in row.items()} for row in rows]
        print(json.dumps(plain, indent=1))
        for note in compared.notes:
            tell(options, tables.printable(note))
    else:
        print(f"\n{compared}")
    statuses = {run.status for entry in compared.entries for run in entry.repeats}
    if "interrupted" in statuses:
        return INTERRUPTED
    return 0 if statuses & {"optimal", "stationary"} else 1


def present(compared: Comparison, preparation: Preparation, options: Namespace) -> int:
    """Print the table and the best answer, write the files if asked to, and return the exit status."""
    status = show(compared, options)
    usable = [result for result in compared.results.values() if _has_answer(result)]
    best = min(usable, key=lambda result: (not result.finished, result.relative_gap), default=None)
    if best is not None and not options.json:
        _show_weights(best, options)
    if options.out is not None:
        compared.save(options.out, extra=None if best is None else _answer_files(compared, best, preparation))
        tell(options, f"\nSaved the report, the tables and convergence.png. Open {options.out / 'report.html'}.")
    return status


def _has_answer(result: Result) -> bool:
    return bool(result.records) and isfinite(result.primal) and result.ray is None and result.status != "failed"


def _show_weights(result: Result, options: Namespace) -> None:
    weights, kept = result.problem.summary(result.point), result.problem.count_kept(result.point)
    what = result.problem.summary_of
    top = weights[weights.abs().sort_values(ascending=False, kind="stable").index[: min(SHOWN, kept)]]
    if len(top):
        print(f"\n{tables.to_text(top.rename_axis(what).to_frame())}")
    if kept > SHOWN or what == "edge":
        print(
            f"{counted(kept, what)} in all." + ("" if options.out else f" With --out DIR, the {what} list is written.")
        )


def _answer_files(compared: Comparison, result: Result, preparation: Preparation) -> dict[str, str]:
    is_network = result.problem.summary_of == "edge"
    found = {"edges.csv": result.edges} if is_network else {"weights.csv": compared.weights.rename_axis("name")}
    if result.problem.transductive and len(rows := result.unlabelled):
        ids = rows if preparation.ids is None else [preparation.ids[row] for row in rows]
        found["unlabelled.csv"] = pd.DataFrame({"id": ids, "prediction": preparation.as_given(result.predict())})
    return {name: tables.to_csv(table) for name, table in found.items()}
