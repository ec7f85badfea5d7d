"""The one route from a raw table to a model's input, for estimators, the command line and studies alike.

    table -> coding (text, gaps) -> scaling -> kernels on views -> their scales -> a bank

Each step is a frozen record of what it learnt on the training rows. A saved model stores those records.
"""

from mklopt.preparation.coding import Coding
from mklopt.preparation.inputs import Columns, Features, Matrices
from mklopt.preparation.learning import Learnt, learn_columns, learn_features, learn_matrices
from mklopt.preparation.precomputed import Precomputed
from mklopt.preparation.scaling import ColumnScaling, Tails

RECORDS = (Coding, ColumnScaling, Columns, Features, Matrices, Precomputed, Tails)  # what a saved model may hold

__all__ = [
    "RECORDS",
    "Coding",
    "ColumnScaling",
    "Columns",
    "Features",
    "Learnt",
    "Matrices",
    "Precomputed",
    "learn_columns",
    "learn_features",
    "learn_matrices",
]
