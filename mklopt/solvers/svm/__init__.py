"""The inner SVM that kernel methods share, and the function M(η) that it evaluates."""

from mklopt.solvers.svm.box_qp import BoxQP, solve_svm
from mklopt.solvers.svm.value import Evaluation, ValueFunction

__all__ = ["BoxQP", "Evaluation", "ValueFunction", "solve_svm"]
