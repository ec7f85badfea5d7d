"""Formulations, their parameters and kernels, by the names that users type."""

import ast
import inspect
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from mklopt import formulations, kernels
from mklopt.formulations.problem import Input, Problem
from mklopt.kernels import Kernel

INPUTS = {
    "kernels": "a KernelBank and the labels",
    "features": "scaled columns and the labels",
    "design": "standardised columns and centred targets",
    "covariance": "a correlation matrix",
}


def input_of(formulation: type[Problem]) -> Input:
    """What the formulation says that it takes."""
    if formulation.takes is None or formulation.takes not in INPUTS:
        fault = "doesn't say what data it takes" if formulation.takes is None else f"has takes = {formulation.takes!r}"
        choices = "; ".join(f'takes = "{name}" for {meaning}' for name, meaning in INPUTS.items())
        raise ValueError(f"{formulation.__name__} {fault}. Put one of these lines in its class: {choices}.")
    return formulation.takes


def parameters_of(formulation: type[Problem]) -> dict[str, bool] | None:
    """The parameters after the data, and whether each is required; None if the formulation takes any."""
    data = 1 if input_of(formulation) == "covariance" else 2  # a covariance comes alone, and all else with its targets
    signature = list(inspect.signature(formulation).parameters.values())
    after_data = signature[data:]
    required = {each.name for each in after_data if each.default is each.empty}
    names = _declared_names(formulation)
    if names is None:
        if any(each.kind == each.VAR_KEYWORD for each in signature):
            return None
        names = tuple(each.name for each in after_data)
    return {name: name in required for name in names}


def _declared_names(formulation: type[Problem]) -> tuple[str, ...] | None:
    """`parameter_names`, unless a subclass has since replaced the constructor that they describe."""
    for cls in formulation.__mro__:
        if "parameter_names" in vars(cls):
            return formulation.parameter_names
        if "__init__" in vars(cls):
            break
    return None


def formulation_named(name: str) -> type[Problem]:
    """By its name on the command line, or by its class's name."""
    return _named(name, formulations.by_name(), "there is no formulation")


def kernel_named(kind: str, /, *values: Any, **settings: Any) -> Kernel:
    exported = {name.lower(): getattr(kernels, name) for name in kernels.__all__ if name not in ("Kernel", "Custom")}
    classes = {name: cls for name, cls in exported.items() if isinstance(cls, type) and issubclass(cls, Kernel)}
    try:
        return _named(kind, classes, "there is no kernel")(*values, **settings)
    except TypeError as error:
        raise ValueError(f"the kernel {kind} has the wrong arguments: {error}") from None


def parse_kernels(text: str) -> list[Kernel]:
    """Kernels written as in Python, such as "Gaussian(gamma=0.1), Polynomial(2), Linear". Nothing is evaluated."""
    try:
        tree = ast.parse(text.strip() + ",", mode="eval").body
        calls = [_call(node) for node in (tree.elts if isinstance(tree, ast.Tuple) else [tree])]
    except (SyntaxError, ValueError):
        raise ValueError(f"kernels are written like 'Gaussian(gamma=0.1), Linear()', not {text!r}") from None
    return [kernel_named(name, *values, **settings) for name, values, settings in calls]


def check_names(given: Iterable[str], known: Iterable[str], complaint: str) -> None:
    """Refuse the first unknown name, and suggest the nearest."""
    choices = {name.lower(): name for name in known}
    for name in (name for name in given if name not in choices.values()):
        guess = "".join(f" Did you mean {choices[match]!r}?" for match in get_close_matches(name.lower(), choices, 1))
        raise ValueError(f"{complaint} {name!r}.{guess} The choices are: {', '.join(choices.values()) or 'none'}.")


def _named(name: str, choices: Mapping[str, Any], complaint: str) -> Any:
    """Letter case, hyphens and underscores don't count."""

    def letters(text: str) -> str:
        return text.lower().replace("-", "").replace("_", "")

    spelling = next((key for key in choices if letters(key) == letters(name)), name)
    check_names([spelling], choices, complaint)
    return choices[spelling]


def _call(node: ast.expr) -> tuple[str, list[Any], dict[str, Any]]:
    """The name and the arguments. A bare name has none."""
    if not isinstance(node, ast.Call):
        return ast.unparse(node), [], {}
    settings = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in node.keywords}
    return ast.unparse(node.func), [ast.literal_eval(value) for value in node.args], settings
