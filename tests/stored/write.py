"""Write a file of every kind that mklopt stores, with the answers that each gave.

    python -m tests.stored.write tests/stored/version_N

Run it once, with the release that brings in format version N. The files are never written again. The study's
report holds a record of the machine, so it isn't kept.
"""

import contextlib
import io
import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import mklopt
from mklopt import estimators
from mklopt import formulations as F
from mklopt.cli import main
from mklopt.estimators import LMKLNetClassifier, MKLClassifier, Precomputed
from mklopt.kernels import Gaussian, KernelBank, Laplacian, Linear, Polynomial

N = 24
_rng = np.random.default_rng(0)
ROWS = _rng.standard_normal((N + 5, 4))
TABLE = pd.DataFrame(
    {"a": ROWS[:, 0], "amount": np.exp(2 * ROWS[:, 1]), "flag": 1.0 * (ROWS[:, 2] > 0.5), "d": 50 + ROWS[:, 3]},
    index=[f"s{i}" for i in range(N + 5)],
)
COUNTS = sparse.csr_array(_rng.poisson(0.2, (N + 5, 30)).astype(float))
TARGETS = ROWS[:N, 0] + 0.5 * _rng.standard_normal(N)
LABELS = np.where(TARGETS > 0, "yes", "no")
THREE = np.digitize(TARGETS, [-0.4, 0.4])
KERNELS = [Gaussian(0.3), Polynomial(2, 0.5), Linear(columns=[0])]
MATRICES = KernelBank(ROWS, KERNELS).matrices()
X, NEW = ROWS[:N], ROWS[N:]
STUDY = 'out = "out"\nseeds = [0, 1]\n[[problems]]\ndata = "../train.csv"\nformulation = "skm"\n'


def cubic(A, B):
    return (1 + A @ B.T) ** 3


def results():
    """By name: a problem, and the new data that its result predicts, if it does."""
    bank = KernelBank(X, KERNELS, "variance")
    by_name = KernelBank(TABLE[:N], {"wide": Laplacian(0.1), "a": Linear(columns="a")}, "trace")
    joined = KernelBank.join([bank, KernelBank.from_matrices(MATRICES[:1, :N, :N], "trace")])
    with_ids = {"k": pd.DataFrame(MATRICES[0], TABLE.index, TABLE.index)}
    return {
        "svm": (F.SVM(KernelBank(X, [cubic]), LABELS), NEW),
        "skm": (F.SKM(by_name, THREE, 10, [1, 2], class_weight={0: 2}), TABLE[N:]),
        "sparse": (F.SKM(KernelBank(COUNTS[:N], KERNELS, "diagonal"), LABELS), COUNTS[N:]),
        "regression": (F.LpMKL(joined, TARGETS, loss="epsilon_insensitive"), [NEW, MATRICES[:1, N:, :N]]),
        "one-class": (F.LpMKL(bank, None, p=1.5, loss="one_class"), NEW),
        "transduction": (F.LanckrietQCQP(with_ids, pd.Series(LABELS, TABLE.index[:N])), None),
        "trace-criterion": (F.TraceCriterion(bank, LABELS), NEW),
        "signed": (F.LanckrietSDP(MATRICES[:, :N, :N], LABELS), MATRICES[:, N:, :N]),
        "parts": (F.KernelProblem(bank, F.make_loss(LABELS), F.NormBall(3, [1, 2, 3])), NEW),
        "infeasible": (F.SVM(KernelBank(X, Linear(columns=[3])), LABELS, np.inf), None),
        "linear": (F.LinearMKL(TABLE[:N], THREE), TABLE[N:]),
        "localized": (F.LocalizedMKL(bank, LABELS), NEW),
        "covariance": (F.SparseInverseCovariance.from_samples(TABLE), None),
        "unbounded": (F.SparseInverseCovariance(np.ones((3, 3)), 0), None),
        "sparse-pca": (F.SparsePCA.from_samples(TABLE, 2), None),
        "lasso": (F.Lasso(TABLE[:N], TARGETS), None),
    }


def networks():
    """By name: the settings of a network, and its rows."""
    looked_up = {"table": "gaussian", "matrix": Precomputed(pd.DataFrame(MATRICES[0], TABLE.index, TABLE.index))}
    return {
        "table": ({}, TABLE),
        "counts": ({}, COUNTS),
        "views": ({"kernels": ["gaussian", Linear()], "views": {"left": ["a", "amount"], "right": [2, 3]}}, TABLE),
        "looked-up": ({"kernels": looked_up}, TABLE),
    }


def fitted_estimators():
    """By name: a function that fits one."""
    sheet = TABLE.assign(kind=np.resize(["u", "v", "w"], len(TABLE)))[:N]
    training = {
        "MKLClassifier": (sheet, THREE),
        "MKLRegressor": (sheet, TARGETS),
        "MKLOneClass": (sheet,),
        "MKLFeatureSelector": (TABLE[:N], LABELS),
        "LocalizedMKLClassifier": (sheet, LABELS),
        "SparseComponents": (TABLE[:N],),
        "SparsePrecision": (TABLE[:N],),
        "SparsePrecisionCV": (TABLE[:N],),
    }
    return {name: partial(getattr(estimators, name)().fit, *data) for name, data in training.items()}


def outputs_of(estimator):
    """What one of those makes of new rows."""
    new = TABLE[N:].assign(kind=["u", "v", "w", "new", None])[estimator.feature_names_in_]
    if hasattr(estimator, "precision_"):
        return np.append(estimator.precision_, estimator.score(new))
    method = next(name for name in ("transform", "decision_function", "predict") if hasattr(estimator, name))
    return np.asarray(getattr(estimator, method)(new))


# By name: the arguments of `mklopt fit`, and those of `mklopt predict`.
MODELS = {
    "table": ("train.csv", "new.csv"),
    "kernels": ("train.csv --kernels Gaussian(0.1),Linear(columns=['a']) --formulation lp-mkl", "new.csv"),
    "regression": ("train.csv --target d --drop label --loss epsilon-insensitive", "new.csv"),
    "lasso": ("train.csv --target d --drop label --formulation lasso", "new.csv"),
    "linear": ("train.csv --formulation linear-mkl", "new.csv"),
    "localized": ("train.csv --formulation localized-mkl", "new.csv"),
    "libsvm": ("train.svm", "train.svm"),
    "precomputed": ("--kernel k=train-kernel.csv --labels labels.csv", "--kernel k=new-kernel.csv"),
}


def printed(command):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        assert main(command.split()) == 0
    return text.getvalue()


def write_inputs():
    from sklearn.datasets import dump_svmlight_file

    TABLE[:N].assign(label=LABELS).to_csv("train.csv")
    TABLE[N:].to_csv("new.csv")
    dump_svmlight_file(COUNTS[:N].toarray(), THREE, "train.svm", zero_based=False)
    kernel = pd.DataFrame(MATRICES[0], TABLE.index, TABLE.index)
    kernel.iloc[:N, :N].to_csv("train-kernel.csv")
    kernel.iloc[N:, :N].to_csv("new-kernel.csv")
    pd.Series(LABELS, TABLE.index[:N], name="label").to_csv("labels.csv")


def write_all():
    write_inputs()
    answers = {}
    for name, (problem, new) in results().items():
        result = mklopt.solve(problem, tol=1e-5)
        result.save(f"result-{name}.npz")
        values = None if new is None else result.decision_function(new).tolist()
        answers[f"result-{name}"] = {"status": result.status, "primal": repr(result.primal), "values": values}
    MKLClassifier().fit(TABLE[:N], LABELS).result_.save("result-of-estimator.npz")
    for name, fit in fitted_estimators().items():
        (estimator := fit()).save(f"estimator-{name}.npz")
        answers[f"estimator-{name}"] = outputs_of(estimator).tolist()
    for name, (settings, rows) in networks().items():
        small = {"hidden": 4, "gate_hidden": 2, "networks": 1, "max_epochs": 3, "landmarks": 12, "random_state": 0}
        network = LMKLNetClassifier(**settings, **small).fit(rows[:N], LABELS)
        network.save(f"network-{name}.npz")
        answers[f"network-{name}"] = network.decision_function(rows[N:]).tolist()
    for name, (fit, predict) in MODELS.items():
        printed(f"fit {fit} --out model-{name}.npz")
        answers[f"model-{name}"] = printed(f"predict model-{name}.npz {predict}")
    Path("study").mkdir()
    Path("study/study.toml").write_text(STUDY)
    mklopt.study("study/study.toml")
    Path("study/out/report.html").unlink()
    Path("answers.json").write_text(json.dumps(answers, indent=1) + "\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with contextlib.chdir(sys.argv[1]):
        write_all()
