"""Lanckriet's full semidefinite program: kernel weights of any sign."""

from mklopt.formulations.signed.point import SignedPoint
from mklopt.formulations.signed.problem import LanckrietSDP
from mklopt.formulations.signed.weights import SignedWeights

__all__ = ["LanckrietSDP", "SignedPoint", "SignedWeights"]
