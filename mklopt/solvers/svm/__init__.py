"""The inner SVM that kernel methods share, and the function M(η) that it evaluates."""

from mklopt.solvers.svm.box_qp import BoxQP, solve_svm
from mklopt.solvers.svm.capability import WeightedKernels
from mklopt.solvers.svm.value import Evaluation, ValueFunction

__all__ = ["BoxQP", "Evaluation", "ValueFunction", "WeightedKernels", "solve_svm"]
