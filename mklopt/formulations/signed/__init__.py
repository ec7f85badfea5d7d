"""Lanckriet's full semidefinite program: kernel weights of any sign."""

from mklopt.formulations.signed.problem import LanckrietSDP, SignedPoint
from mklopt.formulations.signed.weights import SignedWeights

__all__ = ["LanckrietSDP", "SignedPoint", "SignedWeights"]
