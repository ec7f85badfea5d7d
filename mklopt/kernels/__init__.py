"""Kernel functions, and banks that store or compute their matrices."""

from mklopt.kernels.bank import KernelBank, as_bank
from mklopt.kernels.defaults import default_kernels, per_feature
from mklopt.kernels.functions import (
    ChiSquared,
    Custom,
    Gaussian,
    HistogramIntersection,
    Kernel,
    Laplacian,
    Linear,
    Polynomial,
)
from mklopt.kernels.spectrum import clip_spectrum

__all__ = [
    "ChiSquared",
    "Custom",
    "Gaussian",
    "HistogramIntersection",
    "Kernel",
    "KernelBank",
    "Laplacian",
    "Linear",
    "Polynomial",
    "as_bank",
    "clip_spectrum",
    "default_kernels",
    "per_feature",
]
