"""Localized MKL: the kernel weights depend on the input, through a softmax gate."""

from mklopt.formulations.localized.gate import Gate
from mklopt.formulations.localized.model import LocalizedMachine
from mklopt.formulations.localized.point import LocalizedPoint
from mklopt.formulations.localized.problem import LocalizedMKL

__all__ = ["Gate", "LocalizedMKL", "LocalizedMachine", "LocalizedPoint"]
