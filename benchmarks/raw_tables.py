"""The estimators' defaults on tables as people keep them: with text, and beside a view of noise."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor as OnScaledTargets
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR

from benchmarks.harness import data_file, show
from mklopt import datasets
from mklopt.estimators import MKLClassifier, MKLRegressor

NOISE_WIDTHS = (1, 100, 10_000)


def table(name, **options):
    X = pd.read_csv(data_file(f"{name}.csv.gz"), keep_default_na=False, na_values=[""], **options)
    return X, X.pop("label")


def percent(model, X, y, scoring):
    folds = (KFold if scoring == "r2" else StratifiedKFold)(5, shuffle=True, random_state=0)
    return f"{100 * cross_val_score(model, X, y, cv=folds, scoring=scoring).mean():.1f}"


def with_text():
    coded = partial(
        make_column_transformer,
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    cases = [
        ("churn", "accuracy", MKLClassifier(), SVC()),
        ("churn", "recall", MKLClassifier(), SVC()),
        ("ames", "r2", MKLRegressor(), OnScaledTargets(SVR(), transformer=StandardScaler())),
    ]
    rows = []
    for name, scoring, ours, peer in cases:
        X, y = table(name)
        y = y if scoring == "r2" else y == "yes"
        models = {"mklopt": ours, "SVC or SVR": make_pipeline(coded(), peer)}
        rows.append(
            {"data": name, "score": scoring} | {key: percent(each, X, y, scoring) for key, each in models.items()}
        )
    show("Tables with text: five-fold scores in percent", rows)


def beside_noise():
    tcga, subtypes = table("tcga_breast", index_col="id")
    sets = {"tcga_breast": (tcga.dropna(axis=1), subtypes)}
    sets |= {name: ((data := datasets.load(name)).X, data.y) for name in ("sonar", "heart", "wpbc", "colon")}
    rows = []
    for name, (X, y) in sets.items():
        for p in (1, 2):
            rows.append({"data": name, "p": p, "no noise": percent(MKLClassifier(p=p), X, y, "accuracy")})
            model = MKLClassifier(p=p, views={"data": slice(X.shape[1]), "noise": slice(X.shape[1], None)})
            for width in NOISE_WIDTHS:
                noise = np.random.default_rng(width).standard_normal((len(X), width))
                rows[-1][f"width {width:,}"] = percent(model, np.hstack([X, noise]), y, "accuracy")
    show("Beside a view of noise: five-fold accuracy in percent", rows)


PARTS = {"text": with_text, "noise": beside_noise}
