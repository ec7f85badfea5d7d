"""The commands and their options."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any, NoReturn

from mklopt import __version__

# The formulations' parameters. Each is passed on only if it is given.
PARAMETERS = ("C", "p", "trace", "loss", "epsilon", "nu", "penalty", "penalize_diagonal", "k")


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"mklopt: error: {message} (see {self.prog} --help)\n")


def parser() -> ArgumentParser:
    top = _Parser(prog="mklopt", description="Solve convex problems, and compare solvers by one certified duality gap.")
    top.add_argument("--version", action="version", version=f"mklopt {__version__}")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, action: str, summary: str) -> ArgumentParser:
        made = commands.add_parser(name, help=summary, description=summary.capitalize() + ".", allow_abbrev=False)
        made.set_defaults(action=action)
        return made

    solve = command("solve", "solving:solve", "solve one problem")
    compare = command("compare", "solving:compare", "run several solvers on one problem")
    fit = command("fit", "models:fit", "train a model, and save it")
    for each in (solve, compare, fit):
        _training_data(each)
        _problem(each)
        _solving(each)
    for each in (solve, compare):
        each.add_argument("--out", type=Path, metavar="DIR", help="write the report, tables and plot there")
    compare.add_argument("--repeats", type=int, default=1, metavar="N", help="time each solver N times")
    fit.add_argument("--out", "--model", type=Path, metavar="MODEL", required=True, help="the model file to write")
    _predict(command("predict", "models:predict", "predict new samples with a saved model"))
    _study(command("study", "study:run", "run the study that a TOML file describes"))
    listing = command("list", "listing:run", "list the formulations, and the solvers that fit each")
    listing.add_argument("--table", action="store_true", help="print one Markdown table")
    return top


def number(text: str) -> float:
    """Such as 100, 1e-3, inf or 4/3."""
    above, _, below = text.partition("/")
    if below and not float(below):
        raise ValueError(text)
    return float(above) / float(below or 1)


def _penalty(text: str) -> float | str:
    try:
        return text.lower() if text.lower() in ("ebic", "cv") else number(text)
    except ValueError:
        raise ArgumentTypeError(f"expected a number, ebic or cv, not {text!r}") from None


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _data(command: ArgumentParser, about_file: str) -> Any:
    command.add_argument("file", nargs="?", type=Path, metavar="FILE", help=about_file)
    group = command.add_argument_group("data")
    group.add_argument("--target", metavar="COLUMN", help="the labels (default: label, class, target, y, or the last)")
    group.add_argument("--drop", type=_names, action="extend", default=[], metavar="A,B", help="columns to leave out")
    group.add_argument(
        "--kernel", action="append", default=[], metavar="NAME=FILE", help="a precomputed kernel; repeatable"
    )
    group.add_argument(
        "--view", action="append", default=[], metavar="NAME=FILE", help="a table of one view; repeatable"
    )
    group.add_argument("--shared-samples", action="store_true", help="keep only the samples that all files have")
    group.add_argument(
        "--keep", type=_names, action="extend", default=[], metavar="A,B", help="features that look like counters"
    )
    group.add_argument(
        "--header", choices=["yes", "no"], type=str.lower, help="whether FILE has one, if that is in doubt"
    )
    group.add_argument("--sheet", metavar="NAME", help="of a workbook that has data on several")
    group.add_argument("--encoding", metavar="NAME", help="of text, such as cp1250 (default: it is found)")
    group.add_argument("--variables", choices=["rows", "columns"], type=str.lower, help="where FILE has its variables")
    return group


def _training_data(command: ArgumentParser) -> None:
    group = _data(
        command, "a table, workbook, Parquet, ARFF, .mat, LIBSVM or NumPy file (default: the breast cancer data)"
    )
    group.add_argument("--labels", type=Path, metavar="FILE", help="labels in a file of their own, aligned by id")
    group.add_argument("--matrix", action="store_true", help="FILE is a ready covariance matrix")
    group.add_argument("--repair-kernels", action="store_true", help="use the nearest symmetric, semidefinite kernels")
    group.add_argument("--classes", action="store_true", help="the targets are classes, though they look like amounts")


def _problem(command: ArgumentParser) -> None:
    group = command.add_argument_group("problem")
    group.add_argument("--formulation", default="skm", metavar="NAME", help="see mklopt list (default: skm)")
    group.add_argument("--kernels", metavar="LIST", help='such as "Gaussian(gamma=0.1), Polynomial(2), Linear()"')
    group.add_argument(
        "--normalize",
        choices=["none", "trace", "diagonal", "variance"],
        type=str.lower,
        help="(default: variance; none for precomputed kernels)",
    )
    group.add_argument("--C", type=number, help="the cost of margin errors; inf is the hard margin (default: 1)")
    group.add_argument("--p", type=number, help="the norm on the weights of lp-mkl (default: 2)")
    group.add_argument("--trace", type=number, help="the trace of the combined kernel (default: the number of rows)")
    group.add_argument(
        "--loss",
        type=lambda text: text.lower().replace("-", "_"),
        help="hinge, squared-hinge, epsilon-insensitive or one-class",
    )
    group.add_argument("--epsilon", type=number, help="the half-width of the regression tube")
    group.add_argument("--nu", type=number, help="the share of outliers, for the one-class loss")
    group.add_argument(
        "--penalty",
        type=_penalty,
        help="of the l1 norm (default: 0.1, or by a network's size); also ebic or cv",
    )
    group.add_argument("--penalize-diagonal", action="store_true", default=None, help="of the precision matrix too")
    group.add_argument("--correlation", choices=["pearson", "rank"], default="pearson", help="of a network's samples")
    group.add_argument("--k", type=int, help="the number of variables in a sparse component")


def _solving(command: ArgumentParser) -> None:
    group = command.add_argument_group("solving")
    group.add_argument("--solvers", "--solver", type=_names, action="extend", metavar="A,B", help="see mklopt list")
    group.add_argument("--tol", type=number, default=1e-6, help="the relative gap that is optimal (default: 1e-6)")
    group.add_argument(
        "--max-time", type=number, metavar="SECONDS", help="for each solver (default: none; 3 to 30 in compare)"
    )
    group.add_argument("--max-iterations", type=int, metavar="N", help="(default: 10000, or an outside solver's own)")
    command.add_argument("--json", action="store_true", help="print only a JSON list, with an object for each solver")


def _predict(command: ArgumentParser) -> None:
    command.add_argument("model", type=Path, metavar="MODEL", help="a file that mklopt fit wrote")
    _data(command, "the new samples; columns are matched by name")
    command.add_argument("--out", type=Path, metavar="CSV", help="write the predictions there, not to standard output")
    command.set_defaults(matrix=False, labels=None, repair_kernels=False)


def _study(command: ArgumentParser) -> None:
    command.add_argument("file", type=Path, metavar="FILE.toml")
    command.add_argument("--jobs", type=int, default=1, metavar="N", help="runs at a time on this machine (default: 1)")
    command.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")
    command.add_argument("--retry", action="store_true", help="do the runs that failed again")
