"""Lanckriet, Cristianini, Bartlett, El Ghaoui and Jordan (2004): learning the kernel matrix with semidefinite programming."""

import numpy as np
import pandas as pd

import mklopt
from mklopt import datasets
from mklopt.formulations import LanckrietQCQP, LanckrietSDP
from mklopt.kernels import Gaussian, KernelBank, Linear, Polynomial
from papers.common import Finding, main, new_figure, standardised

KERNELS = ["quadratic", "Gaussian", "linear"]
FORMULATIONS = {"SDP": LanckrietSDP, "QCQP": LanckrietQCQP}
SIGMAS = {"heart": 0.5, "sonar": 0.1, "breast": 0.5, "ionosphere": 0.5, "generated": 0.5}
ACCURACY = {
    "SDP": {"heart": 84.8, "sonar": 84.6, "breast": 95.5, "ionosphere": 94.8},
    "QCQP": {"heart": 84.6, "sonar": 85.6, "breast": 94.4, "ionosphere": 94.5},
}
QCQP_WEIGHTS = {
    "heart": "0.01, 2.60, 0.39",
    "sonar": "0, 3, 0",
    "breast": "0.65, 2.35, 0",
    "ionosphere": "0.90, 2.10, 0",
}


def generated():
    """Columns that are off centre, as the paper's raw ones are. The polynomial and linear kernels are then alike."""
    X, y, _ = datasets.make_kernel_classification(100, 6)
    return X + 2, y


def shuffled(name, seed):
    """The rows in a random order, and how many of them are labelled. Only heart is standardised."""
    X, y = generated() if name == "generated" else datasets.load(name)
    X, order = np.asarray(X), np.random.default_rng(seed).permutation(len(y))
    return (standardised(X)[0] if name == "heart" else X)[order], y[order], int(0.8 * len(y))


def bank(name, X):
    return KernelBank(X, [Polynomial(2), Gaussian(1 / (2 * SIGMAS[name])), Linear()], normalize="diagonal")


def runs(name, splits):
    """A row for each split and formulation. With unit diagonals, a trace of 3n makes the weights add up to 3."""
    for seed in range(splits):
        X, y, labelled = shuffled(name, seed)
        K = bank(name, X)
        for label, formulation in FORMULATIONS.items():
            result = mklopt.solve(formulation(K, y[:labelled], C=1, trace=3 * len(X)))
            accuracy = 100 * np.mean(result.predict() == y[labelled:])
            row = {"data": name, "form": label, "accuracy": accuracy, "optimum": result.primal}
            yield row | {"gap": result.relative_gap} | dict(zip(KERNELS, result.point.weights, strict=True))


def summary(found):
    groups = found.groupby(["data", "form"], sort=False)
    means = groups.mean()
    columns = {
        "published, %": [ACCURACY[form].get(name, np.nan) for name, form in means.index],
        "ours, %": means["accuracy"],
        "standard error": groups["accuracy"].sem().round(1),
        "published weights": [QCQP_WEIGHTS.get(name) if form == "QCQP" else None for name, form in means.index],
    }
    return pd.DataFrame(columns).join([means[KERNELS].round(2), means["optimum"], groups["gap"].max()])


def table(quick):
    """Test accuracy and weights, as means over random splits"""
    names, splits = (["generated"], 2) if quick else (ACCURACY["SDP"], 30)
    return Finding(summary(pd.DataFrame([row for name in names for row in runs(name, splits)])))


def transduction(quick):
    """The least eigenvalue of the SDP's kernel, as a share of the mean eigenvalue"""
    rows, spectra = [], {}
    for name in ["generated"] if quick else ACCURACY["SDP"]:
        X, y, labelled = shuffled(name, seed=0)
        K = bank(name, X)
        for seen, count in {"labelled": labelled, "all": len(X)}.items():
            result = mklopt.solve(LanckrietSDP(bank(name, X[:count]), y[:labelled], trace=3 * count))
            combined = K.combine(result.point.weights) / 3
            spectra[name, seen] = np.linalg.eigvalsh(combined)
            rows.append(
                {"data": name, "rows seen": seen, "on those rows": np.linalg.eigvalsh(combined[:count, :count])[0]}
            )
            rows[-1]["on all rows"] = spectra[name, seen][0]
            rows[-1]["accuracy, %"] = 100 * np.mean(result.predict(X[labelled:]) == y[labelled:])
    return Finding(pd.DataFrame(rows).set_index(["data", "rows seen"]), _least_eigenvalues(spectra))


def _least_eigenvalues(spectra):
    names = list(dict.fromkeys(name for name, _ in spectra))
    figure, _ = new_figure(len(names), size=(9, 2.8))
    for ax, name in zip(figure.axes, names, strict=True):
        ax.axhline(0, color="0.7", linewidth=0.8)
        for seen, marker in {"labelled": "s", "all": "o"}.items():
            ax.plot(range(1, 16), spectra[name, seen][:15], marker, markersize=4, label=f"learnt on {seen} rows")
        ax.set(title=name, xlabel="rank from below")
    figure.axes[0].set_ylabel("eigenvalue on all rows")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure


PARTS = {"table": table, "transduction": transduction}

if __name__ == "__main__":
    main("lanckriet", PARTS)
