"""What a study adds to its runs, what a second job gains, and how long the command line makes one wait."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import pandas as pd

from benchmarks.harness import data_file, show, timed

STUDY = """
out = "{out}"
seeds = {seeds}
[[problems]]
data = "{data}"
formulation = "skm"
solvers = ["interior-point"]
loss = "epsilon_insensitive"
C = 100
test_size = 0.1
"""


def command(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "mklopt", *arguments], check=True, capture_output=True)


def overhead(runs: int = 48) -> None:
    """The whole command, from its start to its report, against the sum of the times that its runs took to fit."""
    rows = []
    with TemporaryDirectory() as folder:
        for out, jobs, count in (("warm", 1, 1), ("one", 1, runs), ("two", 2, runs)):
            file = Path(folder) / "study.toml"
            file.write_text(STUDY.format(out=out, seeds=list(range(count)), data=data_file("airfoil.csv").as_posix()))
            began = perf_counter()
            command("study", file, "--jobs", str(jobs))
            wall, fits = perf_counter() - began, pd.read_csv(Path(folder) / out / "results.csv")["fit_time"]
            rows.append({"jobs": jobs, "runs": count, "a run (s)": fits.mean(), "whole command (s)": wall})
            rows[-1]["overhead"] = f"{wall * jobs / fits.sum() - 1:.1%}"
    rows[2]["speed-up"] = rows[1]["whole command (s)"] / rows[2]["whole command (s)"]
    show("A study of SKM regression on airfoil", rows[1:])


def waiting() -> None:
    sonar = data_file("sonar.csv")
    with TemporaryDirectory() as out:
        commands = {"--help": ["--help"], "solve sonar.csv": ["solve", sonar], "compare": ["compare", "--out", out]}
        rows = []
        for name, arguments in commands.items():
            command(*arguments)  # the first run compiles
            rows.append({"command": f"mklopt {name}", "seconds": timed(lambda given=arguments: command(*given))[0]})
    show("Waiting at the command line", rows)


PARTS = {"overhead": overhead, "waiting": waiting}
