"""The graphical lasso against R's glassoFast and scikit-learn, on stocks, a chain and genes.

mklopt's time runs from S to a certified gap of 1e-6 per variable. A peer only has to bring its objective that close to
the optimum, with no proof, and is timed at the loosest of its tolerances that does. GLASSO_ONLY=stock (or any other
part of a workload's name) selects workloads.
"""

import os
import shutil
import subprocess
import tempfile
import warnings
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

import mklopt
from benchmarks.harness import data_file, isolated, show, timed
from mklopt.formulations import SparseInverseCovariance

TOL = 1e-6
WORKLOADS = [("stock", 0.3), ("stock", 0.1), ("stock", 0.05), ("chain", 0.2), ("colon", 0.7), ("colon", 0.5)]
THRESHOLDS = (1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 1e-6, 1e-7)
SOLVERS = ("auto", "block-coordinate", "first-order", "admm", "interior-point", "newton", "active-set")


def samples(name):
    if name == "stock":
        return np.diff(np.log(pd.read_csv(data_file("stock_prices.csv.gz")).to_numpy()), axis=0).clip(-0.1, 0.1)
    if name == "chain":
        precision = 1.25 * np.eye(1000) - 0.5 * np.eye(1000, k=1) - 0.5 * np.eye(1000, k=-1)
        return np.random.default_rng(0).standard_normal((500, 1000)) @ np.linalg.cholesky(np.linalg.inv(precision)).T
    if name == "colon":
        return np.log(pd.read_csv(data_file("colon_alon.csv.gz")).drop(columns="label").to_numpy())
    return pd.read_csv(data_file("leukemia_golub.csv.gz")).drop(columns="label").to_numpy(float)


@cache
def correlations(name):
    return np.corrcoef(samples(name).T)


def selected():
    labelled = [(f"{name} {penalty}", name, penalty) for name, penalty in WORKLOADS]
    only = os.environ.get("GLASSO_ONLY", "")
    return [(label, correlations(name), penalty) for label, name, penalty in labelled if only in label]


def follow(S, penalties, tol=TOL, warm=True):
    """The lower bound at each penalty, each solve started from the last as in `mklopt.path`."""
    problem, result, bounds = SparseInverseCovariance(S, penalties[0]), None, []
    for penalty in penalties:
        result = mklopt.solve(problem.replace(penalty=penalty), tol=tol, start=result if warm else None)
        assert result.status == "optimal", result.message
        bounds.append(result.dual)
    return bounds


def is_accurate(S, penalty, precision, optimum):
    primal = SparseInverseCovariance(S, penalty).certify(precision, np.eye(len(S))).primal
    return primal - optimum <= TOL * len(S)


def glasso_fast(S, penalties, optima, repeats):
    """Its time and threshold. The search takes one run at each threshold, and repeats only the last."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        S.tofile(folder / "S")

        def run(threshold, repeats):
            script = Path(__file__).with_name("glassofast.R")
            command = ["Rscript", script, folder, *map(str, [len(S), threshold, repeats, *penalties])]
            return float(subprocess.run(command, capture_output=True, text=True, check=True).stdout)

        for threshold in THRESHOLDS:
            seconds = run(threshold, 1)
            answers = (np.fromfile(folder / f"precision{k + 1}").reshape(S.shape) for k in range(len(penalties)))
            if all(map(partial(is_accurate, S), penalties, answers, optima)):
                return (run(threshold, repeats) if seconds < 1 else seconds), threshold
    return float("nan"), float("nan")


def has_glasso_fast():
    probe = ["Rscript", "-e", "library(glassoFast)"]
    if found := shutil.which("Rscript") and subprocess.run(probe, capture_output=True).returncode == 0:
        return found
    print("\nglassoFast is absent: put on PATH an Rscript that has it (conda-forge: r-glassofast).")
    return False


def against_glasso_fast(title, steps):
    rows, peer = [], has_glasso_fast()
    for label, S, last in selected():
        penalties = np.geomspace(np.abs(np.triu(S, 1)).max(), last, steps).tolist() if steps > 1 else [last]
        optima = follow(S, penalties, TOL / 30)
        row = {"workload": label, "p": len(S), "mklopt (s)": timed(partial(follow, S, penalties), 7)[0]}
        if steps > 1:
            row["mklopt, cold starts (s)"] = timed(partial(follow, S, penalties, warm=False), 3, 1)[0]
        if peer:
            seconds, threshold = glasso_fast(S, penalties, optima, repeats=5 if steps == 1 else 3)
            row |= {"glassoFast (s)": seconds, "its thr": threshold, "ratio": seconds / row["mklopt (s)"]}
        rows.append(row)
    if peer:
        rows.append({"workload": "geometric mean", "ratio": geometric_mean(row["ratio"] for row in rows)})
    show(title, rows)


def _scikit_learn(S, penalty, optimum):
    from sklearn.covariance import graphical_lasso

    outcome = "raises"
    for tol, inner in ((1e-1, 1e-6), (1e-2, 1e-7), (1e-3, 1e-8)):
        with suppress(FloatingPointError):
            seconds, (_, precision) = timed(partial(graphical_lasso, S, penalty, tol=tol, enet_tol=inner), 1)
            if is_accurate(S, penalty, precision, optimum):
                return seconds
            outcome = "misses"
    return outcome


def against_scikit_learn():
    """The genes are left out: there a run is too long to wait for."""
    warnings.simplefilter("ignore")
    rows = []
    for label, S, penalty in (workload for workload in selected() if len(workload[1]) <= 1000):
        peer = _scikit_learn(S, penalty, follow(S, [penalty], TOL / 30)[0])
        rows.append(
            {"workload": label, "mklopt (s)": timed(partial(follow, S, [penalty]))[0], "scikit-learn (s)": peer}
        )
    show("Graphical lasso against scikit-learn", rows)


def _leukemia():
    S = correlations("leukemia")
    mklopt.solve(SparseInverseCovariance(S[:600, :600], 0.6))
    seconds, result = timed(lambda: mklopt.solve(SparseInverseCovariance(S, 0.6)), 1)
    return {"status": result.status, "gap per variable": result.relative_gap, "edges": len(result.edges), "s": seconds}


def leukemia():
    row, peak = isolated(_leukemia)
    show("All 7,129 leukemia genes at a penalty of 0.6; the peak includes the caller's S", [row | {"peak MB": peak}])


def solvers():
    warnings.simplefilter("ignore")
    stock, colon, rows = samples("stock"), samples("colon"), []
    twins = np.hstack(
        [stock[:, :100], stock[:, :10] + 1e-4 * np.random.default_rng(0).standard_normal((len(stock), 10))]
    )
    cases = {"30 stocks": (stock[:, :30], 0.1), "200 stocks": (stock[:, :200], 0.1), "200 genes": (colon[:, :200], 0.3)}
    cases |= {"500 of the chain": (samples("chain")[:, :500], 0.2), "200 stocks, dense": (stock[:, :200], 0.002)}
    for label, (X, penalty) in (cases | {"100 stocks and 10 near copies": (twins, 1e-4)}).items():
        problem, row = SparseInverseCovariance.from_samples(X, penalty), {"problem": label, "penalty": penalty}
        for solver in SOLVERS:
            seconds, result = timed(partial(mklopt.solve, problem, solver, max_time=3), 3, 0.3)
            row[solver] = seconds if result.status == "optimal" else result.status
        rows.append(row)
    show("Seconds to a certified gap of 1e-6 per variable, with a limit of 3", rows)


PARTS = {
    "glassofast": partial(against_glasso_fast, "Graphical lasso, one penalty", 1),
    "paths": partial(against_glasso_fast, "Graphical lasso, 20 penalties from the largest correlation down", 20),
    "scikit-learn": against_scikit_learn,
    "leukemia": leukemia,
    "solvers": solvers,
}
