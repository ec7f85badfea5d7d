"""mklopt fit and mklopt predict."""

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import pandas as pd

from mklopt import storage, tables
from mklopt.base.arrays import counted
from mklopt.cli.output import show
from mklopt.cli.problems import data_of, pose, protect, recipe_of, source_of, tell
from mklopt.cli.solving import run_each
from mklopt.files import Data
from mklopt.recipe import Model, Preparation, Recipe
from mklopt.result import Result

PREDICTIONS = (b"prediction", b"id,prediction")  # the first line of a file of them


def fit(options: Namespace) -> int:
    recipe = recipe_of(options)
    if recipe.takes == "covariance":
        raise ValueError(
            f"{options.formulation} predicts nothing, so there is no model to fit. Use mklopt solve --out."
        )
    if len(options.solvers or ()) > 1 or options.out.is_dir():
        raise ValueError("fit takes one solver, and --out names the model file, not a folder")
    if not source_of(options).files:
        raise ValueError("fit needs a file of training data, or files of kernels")
    data = data_of(options, recipe)
    protect(source_of(options).files, [options.out])
    if _has_content(options.out) and not storage.holds(options.out, Model):
        raise ValueError(f"{options.out} is not a model, and would be overwritten. Choose another --out.")
    problem, preparation = pose(options, _in_target_units(recipe, data), data)
    solved = run_each(problem, options)
    if status := show(solved, options):
        tell(options, "\nNo model was saved, since the solver didn't finish. A larger --tol accepts a rougher answer.")
    else:
        storage.write(Model(preparation, solved.entries[0].result), options.out)
        tell(options, f"\nSaved the model in {options.out}.")
    return status


def _in_target_units(recipe: Recipe, data: Data) -> Recipe:
    """C and ε are in the units of y, so their defaults follow its spread, as those of `MKLRegressor` do."""
    if recipe.parameters.get("loss") != "epsilon_insensitive" or data.y is None or data.y.dtype.kind not in "iuf":
        return recipe
    spread = float(data.y.std()) or 1.0
    return replace(recipe, parameters={"C": spread, "epsilon": 0.1 * spread, **recipe.parameters})


def predict(options: Namespace) -> int:
    model, source = storage.read(options.model, [Model, Preparation, Result]).value, source_of(options)
    if not isinstance(model, Model):
        raise ValueError(f"{options.model} is not a model that mklopt fit wrote")
    protect([options.model, *source.files], [options.out] if options.out else [])
    if options.out and _has_content(options.out) and _first_line(options.out) not in PREDICTIONS:
        raise ValueError(f"{options.out} holds no predictions, and would be overwritten. Choose another --out.")
    preparation = model.preparation
    if preparation.scaling is None:
        data = source.read(labelled=False, ids=preparation.ids, n=model.result.bank.n)
    else:
        coding = preparation.scaling.coding
        data = source.read(labelled=False, raw=True, columns=coding.names, text_places=list(coding.categories))
    ids = None if data.ids is None else pd.Index(data.ids, name="id")
    table = pd.DataFrame({"prediction": preparation.as_given(preparation.predict(model.result, data))}, ids)
    for note in (*data.notes, *preparation.notes_on(data)):
        print(tables.printable(note), file=sys.stderr)
    text = tables.write(tables.to_csv(table), options.out)
    sys.stdout.write(f"Saved {counted(len(table), 'prediction')} in {options.out}.\n" if options.out else text)
    return 0


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _first_line(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.readline(100).strip()
