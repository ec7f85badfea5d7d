"""Chapelle, "On multiple kernel learning": the trace criterion, Newton's method, and choosing words."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import entr
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import mklopt
from mklopt import datasets, plots
from mklopt.formulations import SVM, LanckrietQCQP, LinearMKL, TraceCriterion
from mklopt.kernels import Gaussian, KernelBank, Linear, default_kernels
from papers.common import Finding, fastest, main, new_figure
from papers.skm import split


def scaling(quick):
    """The hard margin's M(sK), for one Gaussian kernel K"""
    X, y, Z, z = split("generated" if quick else "sonar")
    bank, rows = KernelBank(X, [Gaussian(4 / X.shape[1])]), []
    K, new = bank[0], bank.against(Z)[0]
    for s in (0.01, 1.0, 100.0, 10_000.0):
        result = mklopt.solve(SVM(s * K, y, C=np.inf), tol=1e-8)
        rows.append({"s": s, "M(sK)": result.primal, "tr(sK) M(sK)": np.trace(s * K) * result.primal})
        rows[-1]["test accuracy, %"] = 100 * np.mean(result.predict(s * new[None]) == z)
    return Finding(pd.DataFrame(rows).set_index("s"))


def centring(quick):
    """The linear kernel's share of the centred trace, when every column is shifted"""
    X, y, Z, z = split("generated" if quick else "heart")
    rows = []
    for shift in (0.0, 0.5, 1.0, 2.0, 5.0):
        bank = KernelBank(X + shift, [Linear(), Gaussian(8 / X.shape[1])])
        problems = {"plain": LanckrietQCQP(bank, y, loss="squared_hinge"), "centred": TraceCriterion(bank, y)}
        rows.append({"shift": shift})
        for name, problem in problems.items():
            result = mklopt.solve(problem, tol=1e-9)
            shares = result.point.weights * bank.centred_traces
            rows[-1][f"{name}: share"] = shares[0] / shares.sum()
            rows[-1][f"{name}: accuracy, %"] = 100 * np.mean(result.predict(Z + shift) == z)
    return Finding(pd.DataFrame(rows).set_index("shift"))


def newton(quick):
    """Newton against the SDP and the QCQP of the same problem, to a certified gap of 1e-6"""
    X, y, _, _ = split("generated" if quick else "ionosphere")
    results, solvers = {}, ("newton", "clarabel/qcqp", "clarabel/sdp")
    for n in (12, 20) if quick else (20, 30, 45, 65):
        bank = KernelBank(X[:n], default_kernels(X), normalize="variance")
        problem = LanckrietQCQP(bank, y[:n], loss="squared_hinge")
        results |= {(n, solver): fastest(problem, solver) for solver in solvers}
    figure, ax = new_figure()
    plots.scaling(results, ax)
    table = pd.DataFrame([result.row for result in results.values()], pd.MultiIndex.from_tuples(results))
    return Finding(table[["status", "primal", "iterations", "time"]].rename_axis(["rows", "solver"]), figure)


def generated_posts(count, seed):
    """Counts of 200 words in four classes. Each class is fond of four words of its own, all among the first 16."""
    rng = np.random.default_rng(seed)
    y = rng.integers(4, size=count)
    fond = np.arange(200) // 4 == y[:, None]
    return csr_array(rng.poisson(np.where(fond, 1.0, 0.1)).astype(float)), y


def information_gain(counts, y):
    """(words,) the mutual information between the class and whether a word occurs, in nats."""
    classes = (y[:, None] == np.unique(y)) / len(y)
    present = (counts > 0).T @ classes  # (words, classes) joint probabilities
    joint = np.stack([present, np.maximum(classes.sum(axis=0) - present, 0)])
    return entr(classes.sum(axis=0)).sum() + entr(joint.sum(axis=2)).sum(axis=0) - entr(joint).sum(axis=(0, 2))


def words(quick):
    """Test accuracy of a linear SVM on the chosen words"""
    X, y = generated_posts(200, seed=0) if quick else datasets.load("news20")
    Z, z = generated_posts(200, seed=1) if quick else datasets.load("news20-test")

    def accuracy(chosen):
        model = make_pipeline(TfidfTransformer(sublinear_tf=True), LinearSVC(random_state=0))
        return 100 * model.fit(X[:, chosen], y).score(Z[:, chosen], z)

    problem = LinearMKL(TfidfTransformer(sublinear_tf=True).fit_transform(X), y)
    path = mklopt.path(problem, tol=1e-3, C=(0.3, 3) if quick else (1, 3, 10, 30, 100, 300, 1000))
    by_gain, rows = np.argsort(-information_gain(X, y), kind="stable"), []
    for C, result in zip(path.values, path.results, strict=True):
        chosen = np.flatnonzero(result.support)
        rows.append({"words": len(chosen), "C": C, "gap": result.relative_gap, "scaling factors, %": accuracy(chosen)})
        rows[-1]["information gain, %"] = accuracy(by_gain[: len(chosen)])
    everything = accuracy(np.arange(X.shape[1]))
    rows.append({"words": X.shape[1], "scaling factors, %": everything, "information gain, %": everything})
    table = pd.DataFrame(rows).set_index("words")
    figure, ax = new_figure(size=(7, 3.6))
    for method, marker in {"scaling factors": "o-", "information gain": "s--"}.items():
        ax.semilogx(table[f"{method}, %"][:-1], marker, label=method)
    ax.axhline(everything, color="0.5", linestyle=":", label=f"all {X.shape[1]:,} words")
    ax.set(xlabel="words kept", ylabel="test accuracy, %")
    ax.legend(frameon=False, loc="lower right")
    return Finding(table, figure)


PARTS = {"scaling": scaling, "centring": centring, "newton": newton, "words": words}

if __name__ == "__main__":
    main("chapelle", PARTS)
