"""The Lasso on gene expression data, against scikit-learn at an equal certified gap."""

import warnings
from functools import partial

import numpy as np
import pandas as pd

import mklopt
from benchmarks.harness import data_file, show, timed
from mklopt.formulations import Lasso

TOL = 1e-6


def genes(name):
    """Standardised genes (their logs for colon), and the centred class."""
    table = pd.read_csv(data_file(name))
    A, b = table.drop(columns="label").to_numpy(float), (table["label"] == table["label"].max()).to_numpy(float)
    A = np.log(A) if name.startswith("colon") else A
    return (A - A.mean(axis=0)) / A.std(axis=0), b - b.mean()


def ours(A, b, penalty, solver):
    return mklopt.solve(Lasso(A, b, penalty), solver, tol=TOL, max_time=5, max_iterations=None)


def scikit_learn(A, b, penalty):
    """Its time at the loosest tolerance that our certificate accepts, on the column-major A that it prefers."""
    from sklearn.linear_model import Lasso as Peer

    problem, A = Lasso(A, b, penalty), np.asfortranarray(A)
    for tol in 10 ** -np.arange(5, 12, 0.5):
        fit = partial(Peer(penalty / len(b), fit_intercept=False, tol=tol, max_iter=10**6).fit, A, b)
        if problem.certify(coef=fit().coef_).relative_gap <= TOL:
            return timed(fit, 9, 0.5)[0]
    return float("nan")


def against_scikit_learn():
    warnings.simplefilter("ignore")
    rows = []
    for name in ("colon_alon.csv.gz", "leukemia_golub.csv.gz"):
        A, b = genes(name)
        for share in (0.5, 0.1, 0.01):
            penalty = share * np.abs(b @ A).max()
            ours(A, b, penalty, "auto")
            time, result = timed(partial(ours, A, b, penalty, "auto"), 9)
            fista, other = timed(partial(ours, A, b, penalty, "first-order"), 1)
            peer = scikit_learn(A, b, penalty)
            rows.append(
                {"data": name.split("_")[0], "penalty / largest": share, "non-zeros": np.count_nonzero(result.coef)}
                | {"status": result.status, "mklopt (ms)": 1e3 * time, "scikit-learn (ms)": 1e3 * peer}
                | {"ratio": peer / time, "first-order (ms)": 1e3 * fista if other.status == "optimal" else other.status}
            )
    show(f"Lasso, from A to a certified relative gap of {TOL:g}", rows)


PARTS = {"scikit-learn": against_scikit_learn}
