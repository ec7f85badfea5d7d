"""Sparse PCA to a relative gap of 1e-4: against CVXPY with SCS on the stocks, and alone on the colon genes."""

from functools import partial

import cvxpy as cp
import numpy as np
import pandas as pd

import mklopt
from benchmarks.harness import data_file, show, timed
from mklopt.formulations import SparsePCA

TOL = 1e-4


def stocks():
    prices = pd.read_csv(data_file("stock_prices.csv.gz")).select_dtypes("number").to_numpy()
    return np.corrcoef(np.diff(np.log(prices), axis=0).clip(-0.1, 0.1).T)


def ours(S, k, solver="auto"):
    return mklopt.solve(SparsePCA(S, k), solver, tol=TOL)


def by_scs(S, k):
    """The textbook model, to SCS's own tolerance of 1e-4. No certificate is asked of it."""
    X = cp.Variable(S.shape, PSD=True)
    model = cp.Problem(cp.Maximize(cp.sum(cp.multiply(S, X))), [cp.trace(X) == 1, cp.sum(cp.abs(X)) <= k])
    return model.solve("SCS", eps=TOL)


def against_scs(cases):
    S, rows = stocks(), []
    ours(S[:30, :30], 5), by_scs(S[:5, :5], 2)
    for p, k in cases:
        (seconds, result), (peer, value) = (timed(partial(each, S[:p, :p], k)) for each in (ours, by_scs))
        rows.append(
            {"variables": p, "k": k, "optimum": f"{result.primal:.4f}", "mklopt (s)": seconds}
            | {"certified gap": result.relative_gap, "SCS (s)": peer, "SCS's error": abs(value / result.primal - 1)}
            | {"speed-up": peer / seconds}
        )
    show("Sparse PCA on the first stocks", rows)


def colon():
    S = SparsePCA.from_samples(np.log(pd.read_csv(data_file("colon_alon.csv.gz")).drop(columns="label"))).S
    ours(S[:400, :400], 5)
    rows = []
    for k in (5, 10, 30):
        for solver in ("admm", "first-order"):
            seconds, result = timed(partial(ours, S, k, solver), repeats=3)
            rows.append(
                {"k": k, "solver": solver, "seconds": seconds, "status": result.status, "gap": result.relative_gap}
                | {"bound": f"{result.dual:.4f}", "loading's variance": f"{result.variance:.4f}"}
            )
    show("Sparse PCA on the 2,000 colon genes", rows)


PARTS = {
    "stocks": partial(against_scs, [(100, 5), (100, 10), (100, 30), (150, 20), (200, 10)]),
    "more-stocks": partial(against_scs, [(300, 10), (452, 10)]),
    "colon": colon,
}
