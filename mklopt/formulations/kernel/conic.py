"""Kernel problems as cone programs."""

from typing import Any

from mklopt.formulations.problem import ConicModel


def model(problem: Any, form: str, side: str | None) -> ConicModel:
    raise NotImplementedError


def memory(problem: Any, form: str) -> float:
    return 0.0
