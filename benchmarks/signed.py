"""Lanckriet's SDP to a certified 1e-6, from the kernel matrices: against the conic solvers, by family, and at scale."""

from functools import partial

import cvxpy as cp
import numpy as np
import pandas as pd

import mklopt
from benchmarks.harness import data_file, isolated, show, timed
from mklopt.driver import Driver
from mklopt.formulations import LanckrietSDP
from mklopt.kernels import Gaussian, KernelBank, Linear, Polynomial

FAMILIES = ("interior-point", "active-set", "first-order", "newton", "proximal-newton")
PATIENCE = 10.0  # seconds that a run gets; the ratio of one that it cuts short is a lower bound


def sample(name, rows):
    """Seeded rows, standardised, and ±1 for the upper and lower half of the labels."""
    table = pd.read_csv(data_file(name))
    table = table.iloc[np.random.default_rng(0).permutation(len(table))[:rows]]
    X, codes = table.drop(columns="label").to_numpy(float), np.unique(table["label"], return_inverse=True)[1]
    X = X[:, X.std(axis=0) > 0]
    return (X - X.mean(axis=0)) / X.std(axis=0) / np.sqrt(X.shape[1]), np.where(codes > codes.max() / 2, 1.0, -1.0)


def kernels(X, count):
    """A quadratic, a linear and `count` - 2 Gaussian kernels."""
    return KernelBank(X, [*map(Gaussian, np.geomspace(0.1, 10, count - 2)), Polynomial(2), Linear()]).matrices()


def ours(K, y, solver="auto"):
    return Driver(LanckrietSDP(K, y), solver, max_time=PATIENCE).finish()


def textbook_scs(K, y):
    """The model with two cones on the raw kernels, to SCS's own tolerance of 1e-6. No certificate is asked of it."""
    eta, t, bias = cp.Variable(len(K)), cp.Variable((1, 1)), cp.Variable()
    nu, delta = cp.Variable(len(y), nonneg=True), cp.Variable(len(y), nonneg=True)
    combined, edge = sum(eta[m] * K[m] for m in range(len(K))), (1 + nu - delta + bias * y)[:, None]
    schur = cp.bmat([[cp.multiply(np.outer(y, y), combined), edge], [edge.T, t]])
    constraints = [combined >> 0, schur >> 0, cp.trace(combined) == len(y)]
    model = cp.Problem(cp.Minimize(cp.sum(t) / 2 + cp.sum(delta)), constraints)
    model.solve("SCS", eps=1e-6, time_limit_secs=PATIENCE)
    return model


def warm_up(solvers):
    X, y = sample("sonar.csv", 30)
    for solver in solvers:
        ours(kernels(X, 5), y, solver)


def peers(name):
    warm_up(["proximal-newton", "scs", "cvxopt"])
    X, y = sample(name, 200)
    K = kernels(X, 5)
    seconds, result = timed(partial(ours, K, y), repeats=9)
    rows = [
        {"solver": f"mklopt ({result.solver})", "seconds": seconds, "status": result.status, "gap": result.relative_gap}
    ]
    for solver in ("scs", "cvxopt", "clarabel"):
        try:
            time, other = timed(partial(ours, K, y, solver), repeats=1)
        except ValueError:
            rows.append({"solver": solver, "status": "refused: too large"})
        else:
            rows.append(
                {
                    "solver": solver,
                    "seconds": time,
                    "status": other.status,
                    "gap": other.relative_gap,
                    "ratio": time / seconds,
                }
            )
    time, model = timed(partial(textbook_scs, K, y), repeats=1)
    rows.append({"solver": "scs, textbook model", "seconds": time, "status": model.status, "ratio": time / seconds})
    show(f"The signed SDP on {name}, 200 rows and 5 kernels (optimum {result.primal:.4f})", rows)


def families():
    warm_up(FAMILIES)
    rows = []
    for name, n, m in [("sonar.csv", 60, 5), ("sonar.csv", 120, 5), ("sonar.csv", 200, 5), ("pima.csv", 400, 10)]:
        X, y = sample(name, n)
        rows.append(_by_family(name, kernels(X, m), y))
    for name, n, columns in [("pima.csv", 200, 8), ("sonar.csv", 200, 30)]:
        X, y = sample(name, n)
        single = [Gaussian(gamma * X.shape[1], columns=[j]) for j in range(columns) for gamma in (0.2, 2)]
        rows.append(_by_family(name, KernelBank(X, [Gaussian(1), *single]).matrices(), y))
    show("The signed SDP by family: seconds to 1e-6", rows)


def _by_family(name, K, y):
    row = {"data": name, "rows": len(y), "kernels": len(K)}
    for solver in FAMILIES:
        seconds, result = timed(partial(ours, K, y, solver), repeats=3, budget=0.5)
        row[solver] = seconds if result.status == "optimal" else f"{result.status} at {result.relative_gap:.0e}"
    return row


def _large(name):
    warm_up(["proximal-newton"])
    X, y = sample(name, 1000)
    K = kernels(X, 10)
    seconds, result = timed(lambda: mklopt.solve(LanckrietSDP(K, y)), repeats=1)
    return {
        "data": name,
        "solver": result.solver,
        "seconds": seconds,
        "status": result.status,
        "gap": result.relative_gap,
    }


def large():
    runs = [isolated(_large, name) for name in ("mfeat.csv.gz", "concrete.csv", "airfoil.csv")]
    show("The signed SDP on 1,000 rows and 10 kernels", [row | {"peak MB": peak} for row, peak in runs])


PARTS = {
    "sonar": partial(peers, "sonar.csv"),
    "heart": partial(peers, "heart_statlog.csv"),
    "ionosphere": partial(peers, "ionosphere.csv"),
    "families": families,
    "large": large,
}
