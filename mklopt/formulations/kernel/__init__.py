"""Kernel learning: a loss, a weight set and some kernels make a `KernelProblem`."""

from mklopt.formulations.kernel.inputs import make_loss
from mklopt.formulations.kernel.loss import Loss
from mklopt.formulations.kernel.point import KernelPoint
from mklopt.formulations.kernel.problem import KernelProblem
from mklopt.formulations.kernel.weight_sets import NormBall, WeightSet

__all__ = ["KernelPoint", "KernelProblem", "Loss", "NormBall", "WeightSet", "make_loss"]
