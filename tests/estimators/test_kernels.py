"""Views, precomputed kernels and the baselines of weights."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import minimize, nnls
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.svm import SVC

from mklopt.estimators import MKLClassifier, MKLOneClass, MKLRegressor, Precomputed, baselines
from mklopt.formulations.kernel.inputs import make_loss
from mklopt.kernels import Gaussian, KernelBank, Linear, Polynomial, default_kernels

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 4))
y = (X[:, 0] ** 2 + X[:, 1] > 0.7).astype(int)
IDS = [f"s{i}" for i in range(60)]
TABLE = pd.DataFrame(X, IDS, ["a_1", "a_2", "b_1", "b_2"])
KERNELS = [Gaussian(0.5, columns=[0, 1]), Gaussian(0.5, columns=[2, 3]), Polynomial(2)]
K = KernelBank(X, KERNELS).matrices()
STACK = np.moveaxis(K, 0, 2)


def held_out(model, inputs, targets=y):
    method = "predict" if isinstance(model, MKLRegressor) else "decision_function"
    return cross_val_predict(model.set_params(tol=1e-10), inputs, targets, cv=KFold(3), method=method)


@pytest.mark.parametrize("columns", [["a_1", "a_2"], "a_*", [0, 1], slice(2), [True, True, False, False]])
def test_a_view_is_a_kernel_on_its_columns(columns):
    model = MKLClassifier(Gaussian(0.5), views={"a": columns, "b": "b*"})
    assert held_out(model, TABLE) == pytest.approx(held_out(MKLClassifier(KERNELS[:2]), X), abs=1e-6)


@pytest.mark.parametrize("table", [X, sparse.csr_array(X), sparse.csr_matrix(X)])
def test_named_kernels_are_the_default_kernels_of_their_view(table):
    model = MKLClassifier(views={"a": [0], "b": [1, 3]}, standardize=False, normalize=None).fit(table, y)
    expected = [KernelBank(X, default_kernels(X, columns)).matrices() for columns in ([0], [1, 3])]
    assert model.result_.problem.bank.matrices() == pytest.approx(np.stack(expected, axis=1).reshape(14, 60, 60))


def test_weights_are_named_and_find_what_matters():
    model = MKLClassifier(["gaussian", "linear"], p=1, views={"a": "a*", "b": "b*"}).fit(TABLE, y)
    assert model.weights_.index.tolist() == ["a: gaussian", "b: gaussian", "a: linear", "b: linear"]
    assert model.weights_.idxmax() == "a: gaussian"
    each = MKLClassifier("gaussian", p=1, views="features").fit(TABLE, y)
    assert each.weights_[["a_1", "a_2"]].sum() > 0.8
    own = MKLClassifier({"shape": Gaussian(columns="a_1"), "size": Linear(columns=["a_2"])}).fit(TABLE, y)
    assert own.weights_.index.tolist() == ["shape", "size"]
    ax = model.plot_weights(most=2)
    assert [bar.get_width() for bar in ax.patches] == model.weights_.nlargest(2).tolist()
    assert ax.get_yticklabels()[0].get_text() == "a: gaussian"


@pytest.mark.parametrize(
    ("views", "message"), [({"a": "c*"}, r"'c\*'.*has the columns 'a_1'"), ({"a": []}, "at least one"), (["a"], "dict")]
)
def test_bad_views(views, message):
    with pytest.raises(ValueError, match=message):
        MKLClassifier(views=views).fit(TABLE, y)


@pytest.mark.parametrize(("kind", "targets"), [(MKLClassifier, y), (MKLRegressor, X[:, 0]), (MKLOneClass, None)])
def test_cross_validation_cuts_precomputed_stacks(kind, targets):
    expected = held_out(kind(KERNELS), X, targets)
    assert held_out(kind("precomputed"), STACK, targets) == pytest.approx(expected, abs=1e-4)


def test_matrices_in_any_arrangement():
    expected = MKLClassifier(KERNELS, tol=1e-10).fit(X[:40], y[:40]).decision_function(X[40:])
    named = {name: pd.DataFrame(matrix, IDS, IDS) for name, matrix in zip("abc", K, strict=True)}
    for train, test in [
        (K[:, :40, :40], K[:, 40:, :40]),
        (list(K[:, :40, :40]), STACK[40:, :40]),
        (STACK[:40, :40].astype(np.float32), list(K[:, 40:, :40])),
        ({k: v.iloc[:40, :40] for k, v in named.items()}, {k: named[k].iloc[40:, 39::-1] for k in "cab"}),
    ]:
        model = MKLClassifier("precomputed", tol=1e-10).fit(train, y[:40])
        assert model.decision_function(test) == pytest.approx(expected, abs=1e-3)
    assert model.weights_.index.tolist() == ["a", "b", "c"]


def test_one_bare_kernel_is_svc():
    expected = cross_val_predict(SVC(kernel="precomputed", tol=1e-9), K[2], y, cv=KFold(3), method="decision_function")
    assert held_out(MKLClassifier("precomputed"), K[2]) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("normalize", ["auto", "diagonal"])
def test_precomputed_and_computed_kernels_mix(normalize):
    expected = held_out(MKLClassifier(KERNELS, normalize=normalize), X)
    shuffled = pd.DataFrame(K[2], IDS, IDS).iloc[RNG.permutation(60), RNG.permutation(60)]
    by_index = MKLClassifier([*KERNELS[:2], Precomputed(shuffled, name="poly")], normalize=normalize)
    assert held_out(by_index, TABLE) == pytest.approx(expected, abs=1e-4)
    assert clone(by_index).kernels[2] is by_index.kernels[2]
    by_column = MKLClassifier([*KERNELS[:2], Precomputed(shuffled, ids="id")], normalize=normalize)
    assert held_out(by_column, TABLE.assign(id=IDS).reset_index(drop=True)) == pytest.approx(expected, abs=1e-4)
    numbered = np.column_stack([X, np.arange(60)])  # the polynomial is on all columns, and must not see the ids
    by_number = MKLClassifier([Precomputed(K[0], ids=-1), Precomputed(K[1], ids=4), KERNELS[2]], normalize=normalize)
    for inputs in (numbered, sparse.csr_array(numbered)):
        assert held_out(by_number, inputs) == pytest.approx(expected, abs=1e-4)
    assert numbered[:, 4].tolist() == list(range(60))


@pytest.mark.parametrize(
    ("kernels", "inputs", "message"),
    [
        ("precomputed", X, "If these are features"),
        ("precomputed", [X, X], "features"),
        ("precomputed", [list(K)], "nested once too often"),
        ("precomputed", {"good": K[0], "sigmoid": np.tanh(X @ X.T)}, r'"sigmoid".*not positive semidefinite'),
        ("precomputed", STACK[:, :40], r"\(n, n, kernels\)"),
        (None, STACK, "kernels='precomputed'"),
        (None, list(K), "kernels='precomputed'"),
        (Precomputed(K[0]), X, "needs ids"),
        (Precomputed(K[0]), TABLE, "lacks the ids 's0'"),
    ],
)
def test_mistakes_with_matrices_get_advice(kernels, inputs, message):
    with pytest.raises(ValueError, match=message):
        MKLClassifier(kernels).fit(inputs, y)


def test_a_test_kernel_the_wrong_way_round():
    model = MKLClassifier("precomputed").fit(STACK[:40, :40], y[:40])
    with pytest.raises(ValueError, match="Swap its first two axes"):
        model.predict(STACK[:40, 40:])
    with pytest.raises(ValueError, match="Transpose it"):
        model.predict(list(K[:, :40, 40:]))


def aligned(targets):
    H = np.eye(60) - 1 / 60
    weights = nnls((H @ K @ H).reshape(3, -1).T, (H @ targets @ targets.T @ H).ravel())[0]
    return weights / weights.sum()


def easy(lam=0.1):
    signs = 2.0 * y - 1
    Q = (1 - lam) * K.sum(axis=0) * np.outer(signs, signs) + lam * np.eye(60)
    hulls = {"type": "eq", "fun": lambda g: [g @ y - 1, g @ (1 - y) - 1]}
    options = {"bounds": [(0, 1)] * 60, "constraints": hulls, "options": {"ftol": 1e-14, "maxiter": 500}}
    a = signs * minimize(lambda g: (g @ Q @ g, 2 * Q @ g), np.full(60, 1 / 30), jac=True, **options).x
    return K @ a @ a / (K @ a @ a).sum()


@pytest.mark.parametrize(
    ("name", "expected"),
    [("uniform", lambda: np.ones(3) / 3), ("centred-alignment", lambda: aligned(y[:, None])), ("easy-mkl", easy)],
)
def test_baselines_follow_their_definitions(name, expected):
    model = MKLClassifier(KERNELS, name, normalize=None, tol=1e-10).fit(X, y)
    assert model.weights_.to_numpy() == pytest.approx(expected(), abs=1e-3)
    combined = np.tensordot(model.weights_, K, 1)
    theirs = SVC(kernel="precomputed", tol=1e-9).fit(combined, y)
    assert model.decision_function(X) == pytest.approx(theirs.decision_function(combined), abs=1e-3)


def test_easy_mkl_keeps_to_the_time_limit():
    with pytest.warns(ConvergenceWarning) as caught:
        MKLClassifier(KERNELS, "easy-mkl", max_time=0).fit(X, y)
    assert len(caught) == 2


def test_alignment_in_tiles_with_several_classes_and_a_constant_kernel(monkeypatch):
    monkeypatch.setattr(baselines, "TILE", 1)
    monkeypatch.setattr(baselines, "LEAST_SIDE", 16)
    classes = y + (X[:, 2] > 0)
    weights = baselines.centred_alignment(KernelBank.from_matrices([*K, np.ones((60, 60))]), make_loss(classes))
    assert weights == pytest.approx([*aligned(np.eye(3)[classes]), 0], abs=1e-9)


def test_the_svm_formulation_takes_one_gaussian_by_default():
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    model = MKLClassifier(formulation="svm", tol=1e-10).fit(X, y)
    assert model.decision_function(X) == pytest.approx(SVC(tol=1e-8).fit(Z, y).decision_function(Z), abs=1e-4)


def test_columns_in_the_place_of_kernels_are_pointed_to_views():
    with pytest.raises(ValueError, match="views="):
        MKLClassifier({"a": ["a_1", "a_2"]}).fit(TABLE, y)
