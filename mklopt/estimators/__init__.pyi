# Editors and type checkers read this file, and so does lazy_loader when the package is imported.
from .components import SparseComponents as SparseComponents
from .kernel_estimator import Precomputed as Precomputed
from .localized import LocalizedMKLClassifier as LocalizedMKLClassifier
from .machines import MKLClassifier as MKLClassifier
from .machines import MKLOneClass as MKLOneClass
from .machines import MKLRegressor as MKLRegressor
from .net import LMKLNetClassifier as LMKLNetClassifier
from .precision import SparsePrecision as SparsePrecision
from .precision import SparsePrecisionCV as SparsePrecisionCV
from .selector import MKLFeatureSelector as MKLFeatureSelector

__all__ = [
    "LMKLNetClassifier",
    "LocalizedMKLClassifier",
    "MKLClassifier",
    "MKLFeatureSelector",
    "MKLOneClass",
    "MKLRegressor",
    "Precomputed",
    "SparseComponents",
    "SparsePrecision",
    "SparsePrecisionCV",
]
