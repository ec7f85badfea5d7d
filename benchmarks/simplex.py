"""The SimpleMKL protocol: SKM with C = 100 on 13 kernels for all columns and for each one, from X to a gap of 1e-6."""

import numpy as np
import pandas as pd

import mklopt
from benchmarks.harness import data_file, show, timed
from benchmarks.support import gmkl
from mklopt.formulations import SKM
from mklopt.kernels import Gaussian, KernelBank, Polynomial

SIGMAS = (0.5, 1, 2, 5, 7, 10, 12, 15, 17, 20)
DATA = ("sonar", "ionosphere", "pima")
UNTUNED = ("heart_statlog", "liver_bupa", "wpbc", "breast_wisconsin")


def training_rows(name, seed=0):
    table = pd.read_csv(data_file(f"{name}.csv"))
    table = table.iloc[np.random.default_rng(seed).permutation(len(table))[: int(0.7 * len(table))]]
    X = table.drop(columns="label").to_numpy(float)
    X = X[:, X.std(axis=0) > 0]
    return (X - X.mean(axis=0)) / X.std(axis=0), table["label"].to_numpy()


def protocol(X, y):
    kernels = []
    for columns in [None, *([j] for j in range(X.shape[1]))]:
        kernels += [Gaussian(1 / (2 * sigma**2), columns=columns) for sigma in SIGMAS]
        kernels += [Polynomial(degree, columns=columns) for degree in (1, 2, 3)]
    return SKM(KernelBank(X, kernels, normalize="trace"), y, C=100)


def time_of(solver, X, y, tol=1e-6):
    return timed(lambda: mklopt.solve(protocol(X, y), solver, tol=tol, max_time=60), repeats=9)


def clarabel(X, y):
    """CVXPY's own call, once, at its default accuracy and with no certificate."""
    return protocol(X, y).to_cvxpy("socp").solve(solver="CLARABEL")


def against_clarabel():
    rows = []
    for name in (*DATA, *UNTUNED):
        X, y = training_rows(name)
        clarabel(X[:30, :1], y[:30])
        ours, result = time_of("auto", X, y)
        theirs, value = timed(lambda X=X, y=y: clarabel(X, y), repeats=1)
        assert result.status == "optimal" and abs(value / result.primal - 1) < 1e-4
        size = f"{len(X)} × {len(result.point.weights)}"
        rows.append({"data": name, "rows × kernels": size, "optimum": f"{result.primal:.2f}", "mklopt, s": ours})
        rows[-1] |= {"CVXPY + Clarabel, s": theirs, "ratio": theirs / ours}
    show("The SimpleMKL protocol against Clarabel", rows)


def against_spg():
    rows = []
    for name in DATA:
        ours, result = time_of("auto", *training_rows(name))
        theirs = gmkl.spg_seconds(result)
        rows.append({"data": name, "mklopt to 1e-6, s": ours, "SPG-GMKL to 1e-3, s": theirs})
        rows[-1]["ratio"] = "" if isinstance(theirs, str) else theirs / ours
    show("The SimpleMKL protocol against SPG-GMKL", rows)


def families():
    tolerances = dict.fromkeys(("newton", "interior-point", "active-set", "first-order"), 1e-6)
    tolerances |= dict.fromkeys(("smo", "wrapper", "reduced-gradient", "silp"), 1e-2)
    rows = []
    for solver, tol in tolerances.items():
        rows.append({"solver": solver, "gap": f"{tol:g}"})
        for name in DATA:
            seconds, result = time_of(solver, *training_rows(name), tol)
            rows[-1][f"{name}, s"] = (
                seconds if result.status == "optimal" else f"{result.status} at {result.relative_gap:.0e}"
            )
    show("The SimpleMKL protocol by each solver", rows)


PARTS = {"clarabel": against_clarabel, "spg-gmkl": against_spg, "families": families}
