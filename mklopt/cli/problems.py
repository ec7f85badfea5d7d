"""From the options of a command to its data and its problem."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from mklopt.cli.options import PARAMETERS
from mklopt.files import Data, Source
from mklopt.formulations.covariance import SparseInverseCovariance
from mklopt.formulations.problem import Problem
from mklopt.recipe import Preparation, Recipe, formulation_named, parse_kernels
from mklopt.tables import printable


def source_of(options: Namespace) -> Source:
    given = vars(options) | {"data": options.file, "header": options.header and options.header == "yes"}
    given |= {option: _named_files(option, given[option]) for option in ("kernel", "view")}
    return Source(**{field.name: given[field.name] for field in fields(Source)})


def _named_files(option: str, given: list[str]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for each in given:
        name, _, file = each.partition("=")
        if not name or not file or name in files:
            raise ValueError(f"--{option} takes NAME=FILE, with a new name each time, not {each!r}")
        files[name] = Path(file).expanduser()
    return files


def recipe_of(options: Namespace) -> Recipe:
    parameters = {name: value for name in PARAMETERS if (value := getattr(options, name)) is not None}
    kernels = None if options.kernels is None else parse_kernels(options.kernels)
    settings = kernels, options.normalize, options.correlation, options.classes
    recipe = Recipe(formulation_named(options.formulation), parameters, *settings)
    idle = {
        "kernels": kernels and recipe.takes != "kernels",
        "normalize": options.normalize and recipe.takes != "kernels",
        "correlation": options.correlation != "pearson" and (recipe.takes != "covariance" or options.matrix),
        "labels": options.labels and not recipe.labelled,
    }
    if option := next(filter(idle.get, idle), None):
        raise ValueError(f"--{option} has no meaning for {options.formulation} with these options")
    return recipe


def data_of(options: Namespace, recipe: Recipe) -> Data:
    source = source_of(options)
    if source == Source(drop=[], keep=[]):  # no option about data is given
        data = _breast_cancer(recipe.labelled)
    else:
        data = source.read(labelled=recipe.labelled, raw=recipe.takes_raw_tables)
    for line in (data.summary(), *data.notes):
        tell(options, printable(line))
    recipe.check_classes(data)
    return data


def pose(options: Namespace, recipe: Recipe, data: Data) -> tuple[Problem, Preparation]:
    if isinstance(options.penalty, str):
        penalty = _chosen_penalty(options, recipe, data)
        tell(options, f"Chosen by {options.penalty.upper()}: --penalty {penalty:.6g}")
        recipe = replace(recipe, parameters={**recipe.parameters, "penalty": penalty})
    problem, preparation = recipe.pose(data)
    for line in (*preparation.notes, problem):
        tell(options, printable(line))
    return problem, preparation


def limits_of(options: Namespace) -> dict[str, Any]:
    return {"tol": options.tol, "max_time": options.max_time, "max_iterations": options.max_iterations}


def protect(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Refuse to write over a file that is being read."""
    for output in (output for output in outputs if output.exists()):
        if any(output.samefile(each) for each in inputs):
            raise ValueError(f"{output} is an input, and would be overwritten. Choose another --out.")


def tell(options: Namespace, text: str) -> None:
    """For people. With --json it goes to standard error."""
    print(text, file=sys.stderr if options.json else sys.stdout, flush=True)


def _chosen_penalty(options: Namespace, recipe: Recipe, data: Data) -> float:
    from scipy.stats import norm, rankdata

    from mklopt.estimators.precision import SparsePrecisionCV

    if recipe.formulation is not SparseInverseCovariance or data.is_matrix or data.kernels:
        raise ValueError(f"--penalty {options.penalty} needs sparse-inverse-covariance and samples. Give a number.")
    X = data.frame()
    if options.correlation == "rank":
        X = X.apply(lambda column: norm.ppf(rankdata(column) / (len(X) + 1)))  # normal scores
    settings = {"penalize_diagonal": bool(options.penalize_diagonal), "tol": options.tol, "max_time": options.max_time}
    return SparsePrecisionCV(criterion=options.penalty, **settings).fit(X).penalty_


def _breast_cancer(labelled: bool) -> Data:
    from sklearn.datasets import load_breast_cancer

    cancer = load_breast_cancer()
    y = cancer.target_names[cancer.target] if labelled else None
    return Data("Wisconsin breast cancer (from scikit-learn)", cancer.data, y, cancer.feature_names.tolist())
