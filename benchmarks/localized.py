"""Localized MKL and LMKL-Net: accuracy against the figures of Zhang's talk, size, regions and ordinary tables.

The accuracy table is long, so each finished cell is kept under build/localized; delete that folder to measure again.
One cell alone: python -m benchmarks.localized DATA METHOD
"""

import json
import sys
import warnings
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.harness import data_file, isolated, show
from mklopt.datasets.regions import make_regions, region_kernels
from mklopt.estimators import LMKLNetClassifier, LocalizedMKLClassifier, MKLClassifier
from mklopt.kernels import Gaussian, default_kernels

CELLS = Path("build/localized")
NETS = {"net-10": 10, "net-1000": 1000}
METHODS = ("uniform", "easy-mkl", "lp-mkl", "localized", "svc", *NETS)
# These cells would take many minutes on all the rows.
MOST_ROWS = {(name, "localized"): 4_000 for name in ("a8a", "phishing", "w8a", "rcv1", "news")}
MOST_ROWS |= {("rcv1", "svc"): 10_000, ("news", "svc"): 10_000}
TUNING_ROWS = 1500  # a baseline's settings are chosen by training on this many rows and scoring on as many others

# Chosen on a quarter of the training rows.
NET_SETTINGS = {
    "a8a": {"penalty": 10.0},
    "phishing": {"validation_fraction": 0, "max_epochs": 80},
    "w8a": {"validation_fraction": 0, "max_epochs": 20, "penalty": 0.3},
    "rcv1": {"landmarks": 4096, "patience": 2},
    "news": {"landmarks": 4096, "patience": 2},
}
# With 10 and with 1,000 kernels.
TALK = {
    "a8a": ("a8a", 84.62, 85.43),
    "phishing": ("phishing", 98.17, 98.70),
    "w8a": ("w8a, standing in for w7a", 98.74, 98.76),
    "rcv1": ("an RCV1 subset, standing in for rcv1", 96.71, 97.32),
    "news": ("binary 20 Newsgroups, standing in for news20", 93.53, 94.06),
}
# The defaults were chosen with the first five in view.
TABLES = (
    "sonar",
    "ionosphere",
    "heart_statlog",
    "liver_bupa",
    "wpbc",
    "pima",
    "breast_wisconsin",
    "gas_batch2",
    "mfeat",
)


def split(name):
    """Training rows in random order, their labels, test rows and theirs. Without a test file, a fifth is held out."""

    def read(file, width):
        X, y = load_svmlight_file(data_file(f"{file}.libsvm.gz"), n_features=width)
        X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)  # all that SVC takes
        return X, y

    if name == "a8a":
        (X, y), (Z, z) = read("a8a.train", 123), read("a8a.test", 123)
    elif name == "news":
        (X, y), (Z, z) = read("news20_bydate.train", 27174), read("news20_bydate.test", 27174)
        weights, technical = TfidfTransformer(sublinear_tf=True).fit(X), [*range(2, 8), *range(12, 16)]
        X, y, Z, z = weights.transform(X), np.isin(y, technical), weights.transform(Z), np.isin(z, technical)
    else:
        X, y = read(*{"phishing": ("phishing", 68), "w8a": ("w8a.train", 300), "rcv1": ("rcv1_subset", 47236)}[name])
        X, Z, y, z = train_test_split(X, y, test_size=0.2, random_state=0, stratify=y)
    order = np.random.default_rng(0).permutation(len(y))
    return X[order], y[order], Z, z


def gaussians(X, count):
    return [Gaussian(gamma) for gamma in gamma_of(X) * np.geomspace(1 / 32, 2, count)]


def gamma_of(X):
    """1 over the summed variance of the columns."""
    return default_kernels(X)[2].gamma


def baseline(method, X, y):
    """The estimator, with the settings that did best on validation rows, and those settings."""
    grid, limits = {"C": [1, 10]}, {"tol": 1e-3, "max_time": 120}
    if method == "svc":
        model, grid = SVC(cache_size=500), grid | {"gamma": [gamma_of(X) * factor for factor in (1 / 8, 1 / 2, 2)]}
    elif method == "localized":
        model = LocalizedMKLClassifier(gaussians(X, 10), **limits)
    else:
        model = MKLClassifier(gaussians(X, 10), method, **limits)
    folds = [np.split(np.arange(2 * TUNING_ROWS), 2)]
    chosen = GridSearchCV(model, grid, cv=folds, refit=False, error_score="raise").fit(X, y).best_params_
    return model.set_params(**chosen), chosen


def measure(name, method):
    X, y, Z, z = split(name)
    X, y = X[: MOST_ROWS.get((name, method))], y[: MOST_ROWS.get((name, method))]
    if method in NETS:
        chosen = NET_SETTINGS[name]
        model = LMKLNetClassifier(gaussians(X, NETS[method]), random_state=0, **chosen)
        LMKLNetClassifier(max_epochs=1).fit(X[:200], y[:200])  # PyTorch's import is off the clock
    else:
        model, chosen = baseline(method, X, y)
    with warnings.catch_warnings(record=True, action="always", category=ConvergenceWarning) as caught:
        wall, cpu = perf_counter(), process_time()
        model.fit(X, y)
        wall, cpu = perf_counter() - wall, process_time() - cpu
    settings = [f"{key}={value:.4g}" for key, value in chosen.items()]
    settings += ["stopped early" for warning in caught if warning.category is ConvergenceWarning]
    return {"rows": len(y), "accuracy": 100 * model.score(Z, z), "wall": wall, "cpu": cpu, "settings": settings}


def cell(name, method):
    if not (path := CELLS / f"{name}-{method}.json").exists():
        found, peak = isolated(measure, name, method)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(found | {"peak": peak}))
    return json.loads(path.read_text())


def accuracy():
    for name, (title, *figures) in TALK.items():
        rows, goals = [], dict(zip(NETS, figures, strict=True))
        for method in METHODS:
            found = cell(name, method)
            row = {"method": method, "training rows": f"{found['rows']:,}", "accuracy, %": f"{found['accuracy']:.2f}"}
            goal = goals.get(method)
            row["the talk"] = f"{goal:.2f}, {'reached' if found['accuracy'] >= goal else 'not reached'}" if goal else ""
            rows.append(row | {"fit, CPU s": found["cpu"], "peak MB": found["peak"]})
            rows[-1]["settings"] = ", ".join(found["settings"])
        show(f"Test accuracy on {title}", rows)


def size():
    """Wall time on all of a8a. Run it with --threads 2."""
    rows = []
    for method in NETS:
        found, peak = isolated(measure, "a8a", method)
        rows.append({"kernels": NETS[method], "fit, s": found["wall"], "peak MB": peak})
    show("LMKL-Net on all of a8a", rows)


def scaling():
    X, y, _, _ = split("a8a")
    LMKLNetClassifier(max_epochs=1).fit(X[:200], y[:200])
    settings = {"landmarks": 512, "max_epochs": 3, "networks": 1, "random_state": 0}
    rows = []
    for n in (2_800, 5_600, 11_200, 22_400):
        model, began = LMKLNetClassifier(gaussians(X, 10), **settings), perf_counter()
        model.fit(X[:n], y[:n])
        seconds = perf_counter() - began
        rows.append({"rows": f"{n:,}", "fit, s": seconds, "ms per 1,000 rows": 1e6 * seconds / n})
    show("LMKL-Net against the number of rows: 512 landmarks, 3 epochs", rows)


def regions():
    kernels = region_kernels()
    models = {
        "ℓp-MKL, C by cross-validation": GridSearchCV(MKLClassifier(kernels), {"C": [1, 10, 100]}, cv=3),
        "localized MKL": LocalizedMKLClassifier(kernels),
        "LMKL-Net": LMKLNetClassifier(kernels, random_state=0),
    }
    rows, (Z, z, region) = [], make_regions(3000, seed=100)
    for name, model in models.items():
        scores, found = [], []
        for seed in range(10, 15):
            scores.append(model.fit(*make_regions(600, seed=seed)[:2]).score(Z, z))
            if hasattr(model, "gates"):
                found.append(np.mean(model.gates(Z).to_numpy().argmax(axis=1) == region))
        rows.append({"method": name, "accuracy, %": 100 * np.mean(scores)})
        rows[-1]["rows ruled by their region's kernel, %"] = 100 * np.mean(found) if found else ""
    show("Regions: means of five draws of 600 rows", rows)


def tables():
    models = {
        "SVC": make_pipeline(StandardScaler(), SVC()),
        "localized MKL": LocalizedMKLClassifier(),
        "LMKL-Net": LMKLNetClassifier(random_state=0),
    }
    rows, folds = [], StratifiedKFold(5, shuffle=True, random_state=0)
    for name in TABLES:
        table = pd.read_csv(next(data_file("").glob(f"{name}.csv*")))
        X, y = table.drop(columns="label"), table["label"]
        scores = {key: cross_val_score(model, X, y, cv=folds, error_score="raise") for key, model in models.items()}
        rows.append({"data": name} | {key: 100 * each.mean() for key, each in scores.items()})
    rows.append({"data": "mean"} | {key: np.mean([row[key] for row in rows]) for key in models})
    show("Defaults on ordinary tables: accuracy in five-fold cross-validation, %", rows)


PARTS = {"accuracy": accuracy, "size": size, "scaling": scaling, "regions": regions, "tables": tables}

if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in TALK or sys.argv[2] not in METHODS:
        sys.exit(f"Give one of {', '.join(TALK)}, and one of {', '.join(METHODS)}.")
    print(*sys.argv[1:], cell(*sys.argv[1:]))
