"""What the scripts share: their command line, and what a part hands back."""

import argparse
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

import mklopt
from mklopt.tables import to_markdown


class Finding(NamedTuple):
    table: pd.DataFrame
    figure: Figure | None = None


def new_figure(panels=1, size=(8, 3.6)):
    """A figure that opens no window, and its axes."""
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots(1, panels)
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def standardised(train, *others):
    """Columns of mean 0 and variance 1 on `train`, without those that are constant there."""
    varies = train.std(axis=0) > 0
    mean, deviation = train.mean(axis=0)[varies], train.std(axis=0)[varies]
    return [(X[:, varies] - mean) / deviation for X in (train, *others)]


def fastest(problem, solver):
    """The fastest of up to five solves, which stop once they have taken a second. A first one loads code."""
    results = []
    while len(results) < 5 and sum(result.time for result in results) < 1:
        results.append(mklopt.solve(problem, solver))
    return min(results, key=lambda result: result.time)


def main(paper: str, parts: Mapping[str, Callable[[bool], Finding]], arguments: Sequence[str] | None = None) -> None:
    """Run the parts that the command line names, print their tables as Markdown, and save their figures."""
    parser = argparse.ArgumentParser(f"python -m papers.{paper}")
    parser.add_argument("parts", nargs="*", default=[*parts], help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--quick", action="store_true", help="use small generated data in place of the paper's")
    parser.add_argument("--out", type=Path, default="out/papers", help="the folder for figures (%(default)s)")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.parts if name not in parts]:
        parser.error(f"there is no part {unknown[0]!r}: choose from {', '.join(parts)}")
    for name in options.parts:
        print(f"\n### {parts[name].__doc__.splitlines()[0]}\n", flush=True)
        try:
            with threadpool_limits(1):
                table, figure = parts[name](options.quick)
        except FileNotFoundError as error:
            sys.exit(f"{error} To run on generated data, add --quick.")
        print(to_markdown(table))
        if figure is not None:
            options.out.mkdir(parents=True, exist_ok=True)
            figure.savefig(path := options.out / f"{paper}-{name}.png", dpi=100)
            print(f"Figure: {path}")
