"""From a data set to a problem, as the command line and studies do it."""

from mklopt.recipe.names import check_names, formulation_named, kernel_named, parameters_of, parse_kernels
from mklopt.recipe.posing import Recipe
from mklopt.recipe.preparation import Model, Preparation

__all__ = [
    "Model",
    "Preparation",
    "Recipe",
    "check_names",
    "formulation_named",
    "kernel_named",
    "parameters_of",
    "parse_kernels",
]
