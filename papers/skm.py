"""The support kernel machine (Bach, Lanckriet and Jordan, 2004), and SimpleMKL's table (Rakotomamonjy et al., 2008)."""

from itertools import product

import cvxpy as cp
import numpy as np
import pandas as pd

import mklopt
from mklopt import datasets
from mklopt.formulations import SKM, SVM
from mklopt.kernels import Gaussian, KernelBank, Polynomial, per_feature
from papers.common import Finding, main, new_figure, standardised

SIGMAS = (0.5, 1, 2, 5, 7, 10, 12, 15, 17, 20)
KERNELS = [*(Gaussian(1 / (2 * sigma**2)) for sigma in SIGMAS), *(Polynomial(degree) for degree in (1, 2, 3))]
# Accuracy, then kernels kept and seconds for SimpleMKL and for SILP.
PUBLISHED = {
    "liver": ("65.9 ± 2.3", (11.2, 19), (10.6, 48)),
    "pima": ("76.5 ± 2.6", (14.7, 79), (11.6, 224)),
    "ionosphere": ("91.5 ± 2.5", (23.6, 123), (21.6, 535)),
    "wpbc": ("76.7 ± 1.2", (15.8, 21), (13.7, 89)),
    "sonar": ("80.6 ± 5.1", (36.7, 163), (33.5, 2290)),
}
BASELINES = {"SimpleMKL": "reduced-gradient", "SILP": "silp"}


def split(name, seed=0):
    """70% of the rows and their labels, then the others and theirs, all standardised as the first."""
    X, y = datasets.make_kernel_classification(80, 2, 1, noise=0.4)[:2] if name == "generated" else datasets.load(name)
    train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [int(0.7 * len(y))])
    X, Z = standardised(np.asarray(X)[train], np.asarray(X)[test])
    return X, y[train], Z, y[test]


def protocol(X, y):
    """SimpleMKL's problem: 13 kernels on all columns and on each single one, of unit trace, with C = 100."""
    return SKM(KernelBank(X, KERNELS + per_feature(KERNELS, X.shape[1]), normalize="trace"), y, C=100)


def forms(quick):
    """The optimum of each conic form, as Clarabel reports it"""
    problem = protocol(*split("generated" if quick else "heart")[:2])
    proven = mklopt.solve(problem, "newton", tol=1e-9)
    rows = [("ours, upper bound", proven.status, proven.primal), ("ours, lower bound", proven.status, proven.dual)]
    for form, side in product(("socp", "qcqp"), ("primal", "dual")):
        model = problem.to_cvxpy(form, side)
        model.solve(solver="CLARABEL")
        rows.append((f"{form.upper()}, {side}", model.status, model.value))
    table = pd.DataFrame(rows, columns=["model", "status", "value"]).set_index("model")
    table["relative distance"] = (table["value"] / proven.primal - 1).abs()
    return Finding(table.assign(value=table["value"].map("{:.6f}".format)))


def multipliers(quick):
    """Kernel weights from the multipliers of the cones ‖K_m^½ Yα‖ ≤ γ, against Newton's weights"""
    X, y, _, _ = split("generated" if quick else "heart")
    problem = protocol(X, y)
    model = problem.to_cvxpy("socp", side="dual")
    model.solve(solver="CLARABEL")
    cones = [constraint for constraint in model.constraints if isinstance(constraint, cp.SOC)]
    slack = np.array([1 - np.linalg.norm(cone.args[1].value) / cone.args[0].value.item() for cone in cones])
    weights = np.array([cone.dual_value[0].item() for cone in cones])
    weights /= weights.sum()
    newton = mklopt.solve(problem, "newton", tol=1e-9)
    support = newton.point.weights > 0
    svm = mklopt.solve(SVM(problem.bank.combine(weights), y, C=100), tol=1e-9)
    facts = {
        "kernels": len(cones),
        "Newton's support kernels": support.sum(),
        "multipliers above 1e-5": np.sum(weights > 1e-5),
        "kernels in both sets": np.sum(support & (weights > 1e-5)),
        "largest difference in a weight": np.abs(weights - newton.point.weights).max(),
        "largest slack of a support kernel's cone": slack[support].max(),
        "least slack of another cone": slack[~support].min(),
        "one SVM on those weights: relative distance to the optimum": abs(svm.primal / newton.primal - 1),
    }
    figure, ax = new_figure(size=(7, 3.6))
    for chosen, label, marker in ((support, "support kernels", "o"), (~support, "other kernels", "x")):
        ax.loglog(np.maximum(slack[chosen], 1e-12), weights[chosen], marker, markersize=5, label=label)
    ax.set(xlabel="relative slack of the kernel's cone", ylabel="its multiplier, η")
    ax.legend(frameon=False)
    return Finding(pd.Series(facts, name="value").rename_axis("quantity").to_frame(), figure)


def race(quick):
    """The three families of the lecture, and Newton, to a certified gap of 1e-6"""
    problems = {name: protocol(*split(name)[:2]) for name in (["generated"] if quick else ["sonar", "pima"])}
    solvers = ["active-set", "interior-point", "first-order", "newton"]
    races = {name: mklopt.compare(problem, solvers, repeats=1 if quick else 3) for name, problem in problems.items()}
    figure, _ = new_figure(len(races), size=(10, 3.6))
    for ax, (name, comparison) in zip(figure.axes, races.items(), strict=True):
        comparison.plot(ax).set_title(f"{name}: {problems[name].bank.n} rows, {len(problems[name].bank)} kernels")
    for ax in figure.axes[:-1]:
        ax.get_legend().remove()
    tables = pd.concat({name: comparison.table for name, comparison in races.items()}, names=["data"])
    return Finding(tables[["status", "primal", "iterations", "time"]], figure)


def runs(name, solver, tol, splits):
    """The test accuracy, kernels kept, seconds and certified gap on each split."""
    rows = []
    for seed in range(splits):
        X, y, Z, z = split(name, seed)
        result = mklopt.solve(protocol(X, y), solver, tol=tol)
        accuracy, kept = 100 * np.mean(result.predict(Z) == z), np.count_nonzero(result.point.weights)
        rows.append({"accuracy": accuracy, "kept": kept, "time": result.time, "gap": result.relative_gap})
    return pd.DataFrame(rows)


def accuracy(quick):
    """SimpleMKL's accuracy and kernels kept, against those of the optimum"""
    rows = []
    for name in ["generated"] if quick else PUBLISHED:
        found, published = runs(name, "newton", 1e-6, 2 if quick else 20), PUBLISHED.get(name)
        rows.append({"data": name, "published, %": published and published[0]})
        rows[-1] |= {"ours, %": found["accuracy"].mean(), "± sd": found["accuracy"].std().round(1)}
        rows[-1] |= {"published, kept": published and published[1][0], "ours, kept": found["kept"].mean()}
    return Finding(pd.DataFrame(rows).set_index("data"))


def baselines(quick):
    """SimpleMKL, SILP and Newton, each to a certified gap of 0.01"""
    rows = []
    for name in ["generated"] if quick else PUBLISHED:
        published = dict(zip(BASELINES, PUBLISHED.get(name, ())[1:], strict=False))
        for label, solver in (BASELINES | {"Newton": "newton"}).items():
            ours, theirs = runs(name, solver, 1e-2, 1 if quick else 3), published.get(label, (np.nan, np.nan))
            rows.append({"data": name, "method": label, "accuracy, %": ours["accuracy"].mean()})
            rows[-1] |= {"published, kept": theirs[0], "ours, kept": ours["kept"].mean()}
            rows[-1] |= {"published, s": theirs[1], "ours, s": ours["time"].mean(), "gap": ours["gap"].max()}
    return Finding(pd.DataFrame(rows).set_index(["data", "method"]))


PARTS = {"forms": forms, "multipliers": multipliers, "race": race, "accuracy": accuracy, "baselines": baselines}

if __name__ == "__main__":
    main("skm", PARTS)
