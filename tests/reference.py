"""The real data sets and reference optima, found through MKLOPT_DATA. Tests that need them skip without it."""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


def data_file(name):
    if not os.environ.get("MKLOPT_DATA"):
        pytest.skip("MKLOPT_DATA is not set")
    path = Path(os.environ["MKLOPT_DATA"]) / name
    if not path.exists():
        pytest.skip(f"{name} is not under MKLOPT_DATA")
    return path


def reference_file(name):
    return data_file(f"../reference/{name}")


def optima(case):
    return json.loads(reference_file("optima.json").read_text())[case]


@cache
def sample(name, rows):
    """The seeded, standardised rows that the reference optima were computed on."""
    table = pd.read_csv(data_file(name))
    table = table.iloc[np.random.default_rng(0).permutation(len(table))[:rows]]
    X = table.drop(columns="label").to_numpy(float)
    X = X[:, X.std(axis=0) > 0]
    return (X - X.mean(axis=0)) / X.std(axis=0), table["label"].to_numpy()
