"""Each interface at a usual size and at ten times that, on generated data. The growth should be what the job needs."""

import tempfile
import warnings
from contextlib import redirect_stdout
from io import StringIO

import numpy as np
import pandas as pd
from scipy import sparse

import mklopt
from benchmarks.harness import isolated, show, timed
from mklopt import estimators as e
from mklopt import formulations as f
from mklopt.cli import main
from mklopt.datasets import make_kernel_classification, make_network, make_sparse_regression
from mklopt.kernels import Gaussian, KernelBank, default_kernels, per_feature


def table(rows, columns=10, classes=2):
    return make_kernel_classification(rows, columns, 4, classes=classes, noise=0.3)[:2]


def skm(rows, classes=2):
    X, y = table(rows, classes=classes)
    return f.SKM(KernelBank(X, default_kernels(X), "variance"), y)


def solving(problem, solver="auto"):
    return lambda: mklopt.solve(problem, solver)


def fitting(estimator, X, y=None):
    return lambda: estimator.fit(X, y)


def by_columns(count):
    X, y = table(200, count)
    return solving(f.SKM(KernelBank(X, per_feature(Gaussian(0.5), count)), y))


def sparse_fit(rows):
    X = sparse.random(rows, 5000, 0.004, random_state=0, format="csr")
    return fitting(e.MKLClassifier(), X, X @ np.cos(np.arange(5000)) > 0)


def predicting(rows):
    model, X = e.MKLClassifier().fit(*table(1000)), table(rows)[0]
    return lambda: model.predict(X)


def reporting(rows):
    comparison, folder = mklopt.compare(skm(rows), ["newton", "active-set"]), tempfile.TemporaryDirectory()
    return lambda: comparison.save(folder.name)


def command(rows):
    (X, y), folder = table(rows), tempfile.TemporaryDirectory()
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(f"{folder.name}/data.csv", index=False)
    return lambda: main(["fit", f"{folder.name}/data.csv", "--target", "label", "--out", f"{folder.name}/model.npz"])


def samples(variables):
    return make_network(500, variables, graph="random")[0]


# For each: what grows, its usual size, the growth in time that the job needs, and a function from the size to the call.
CASES = {
    **{
        f"SKM, {solver}": ("rows", 300, "100 to 1,000", lambda n, solver=solver: solving(skm(n), solver))
        for solver in ("newton", "active-set", "interior-point")
    },
    "SKM, a kernel per column": ("kernels", 300, "10", by_columns),
    "SKM, 600 rows": ("classes", 3, "10", lambda k: solving(skm(600, k))),
    "LanckrietSDP": ("rows", 60, "1,000", lambda n: solving(f.LanckrietSDP(skm(n).bank, table(n)[1]))),
    "Lasso": ("columns", 2000, "10", lambda p: solving(f.Lasso(*make_sparse_regression(200, p)[:2], 20))),
    "compare": ("rows", 200, "100 to 1,000", lambda n: lambda: mklopt.compare(skm(n), ["newton", "active-set"])),
    "report": ("rows", 200, "10", reporting),
    "path of five C": ("rows", 200, "100 to 1,000", lambda n: lambda: mklopt.path(skm(n), C=[0.1, 0.3, 1, 3, 10])),
    "mklopt fit": ("rows", 500, "100", command),
    "MKLClassifier": ("rows", 1000, "100", lambda n: fitting(e.MKLClassifier(), *table(n))),
    "MKLClassifier, sparse": ("rows", 400, "100", sparse_fit),
    "predict": ("rows", 10_000, "10", predicting),
    "MKLRegressor": ("rows", 500, "100", lambda n: fitting(e.MKLRegressor(), table(n)[0], table(n, classes=20)[1])),
    "MKLOneClass": ("rows", 1000, "100", lambda n: fitting(e.MKLOneClass(), table(n)[0])),
    "MKLFeatureSelector": ("rows", 2000, "10", lambda n: fitting(e.MKLFeatureSelector(), *table(n, 100))),
    "LocalizedMKLClassifier": ("rows", 200, "100", lambda n: fitting(e.LocalizedMKLClassifier(), *table(n))),
    "SparsePrecision": ("variables", 100, "100 to 1,000", lambda p: fitting(e.SparsePrecision(), samples(p))),
    "SparsePrecisionCV": ("variables", 30, "100 to 1,000", lambda p: fitting(e.SparsePrecisionCV(), samples(p))),
    "SparseComponents": ("variables", 50, "100 to 1,000", lambda p: fitting(e.SparseComponents(3), samples(p))),
}


def _seconds(name):
    warnings.simplefilter("error", mklopt.NotOptimalWarning)
    _, size, _, build = CASES[name]
    with redirect_stdout(StringIO()):
        build(size)()
        return timed(build(size), 3, 0.5)[0], timed(build(10 * size), 2, 1.0)[0]


def growth():
    rows = []
    for name, (what, size, needed, _) in CASES.items():
        (usual, tenfold), peak = isolated(_seconds, name)
        rows.append({"call": name, "size": f"{size:,} {what}", "s": usual, "s at ten times": tenfold})
        rows[-1] |= {"growth": tenfold / usual, "the job needs": needed, "peak MB": peak}
    show("Each interface at ten times its size", rows)


PARTS = {"growth": growth}
