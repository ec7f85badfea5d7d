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


def study(folder: Path, jobs: int, runs: int) -> tuple[float, float]:
    """The seconds of the whole command, from its start to its report, and the sum of those that its runs took to fit."""
    file, out = folder / "study.toml", f"{runs} runs on {jobs}"
    file.write_text(STUDY.format(out=out, seeds=list(range(runs)), data=data_file("airfoil.csv").as_posix()))
    began = perf_counter()
    command("study", file, "--jobs", str(jobs))
    return perf_counter() - began, pd.read_csv(folder / out / "results.csv")["fit_time"].sum()


def overhead(runs: int = 60) -> None:
    with TemporaryDirectory() as folder:
        study(Path(folder), 1, 1)  # compiles
        times = {jobs: study(Path(folder), jobs, runs) for jobs in (1, 2)}
    rows = [
        {"jobs": jobs, "runs": runs, "a run (s)": fits / runs, "whole command (s)": wall}
        | {"overhead": f"{wall * jobs / fits - 1:.1%}", "speed-up": times[1][0] / wall}
        for jobs, (wall, fits) in times.items()
    ]
    show("A study of SKM regression on airfoil", rows)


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
