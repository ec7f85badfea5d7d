"""The SimpleMKL protocol: SKM with C = 100 on 13 kernels for all columns and for each one, from X to a gap of 1e-6."""

import mklopt
from benchmarks.harness import show, timed
from benchmarks.support import gmkl
from papers.skm import protocol, split

DATA = ("sonar", "ionosphere", "pima")
UNTUNED = ("heart", "liver", "wpbc", "breast")


def training_rows(name):
    return split(name, 0)[:2]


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
