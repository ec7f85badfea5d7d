"""The kernel estimators: scikit-learn's conventions, agreement with LIBSVM, and defaults."""

import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_wine, make_classification, make_friedman1
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, OneClassSVM
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import mklopt
from mklopt import datasets, estimators
from mklopt.estimators import MKLClassifier, MKLFeatureSelector, MKLOneClass, MKLRegressor
from mklopt.formulations import SKM, LpMKL
from mklopt.kernels import ChiSquared, Gaussian, KernelBank, Linear, Polynomial
from mklopt.preparation.scaling import STEP, ColumnScaling
from tests.reference import data_file

X, y = make_classification(90, 6, n_informative=3, random_state=0)
NEW = np.random.default_rng(0).normal(size=(20, 6))
WEIGHTS = np.random.default_rng(1).uniform(0.2, 3, 90)
CONVEX = [
    "MKLFeatureSelector",
    "MKLClassifier",
    "MKLRegressor",
    "MKLOneClass",
    "SparsePrecision",
    "SparsePrecisionCV",
    "SparseComponents",
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", CONVEX)
def test_scikit_learns_checks(name):
    estimator = getattr(estimators, name)()
    failed = [check for check in check_estimator(estimator, on_fail=None) if check["status"] == "failed"]
    assert not [check for check in failed if "sample_weight_equivalence" not in check["check_name"]]
    check_dataframe_column_names_consistency(name, estimator)


def test_the_estimators_load_without_torch():
    code = "import sys; from mklopt.estimators import *; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("kernel", "settings"),
    [
        (Gaussian(0.2), {"gamma": 0.2}),
        (Linear(), {"kernel": "linear"}),
        (Polynomial(2, 0.3), {"kernel": "poly", "degree": 2, "gamma": 0.3, "coef0": 1}),
    ],
)
def test_one_kernel_is_svc(kernel, settings):
    ours = MKLClassifier(kernel, C=3, class_weight={0: 2}, tol=1e-10).fit(X, y, WEIGHTS)
    theirs = SVC(C=3, class_weight={0: 2}, tol=1e-9, **settings).fit(X, y, WEIGHTS)
    assert ours.decision_function(NEW) == pytest.approx(theirs.decision_function(NEW), abs=1e-3)
    assert set(ours.support_) == set(theirs.support_)


def test_one_kernel_is_svr_and_one_class_svm():
    target = 5 * np.sin(X[:, 0]) + 20
    ours = MKLRegressor(Gaussian(0.2), C=3, epsilon=0.3, tol=1e-10).fit(X, target, WEIGHTS)
    theirs = SVR(gamma=0.2, C=3, epsilon=0.3, tol=1e-9).fit(X, target, WEIGHTS)
    assert ours.predict(NEW) == pytest.approx(theirs.predict(NEW), abs=1e-4)
    ours, theirs = MKLOneClass(Gaussian(0.2), nu=0.2, tol=1e-10).fit(X), OneClassSVM(gamma=0.2, nu=0.2, tol=1e-9).fit(X)
    assert ours.decision_function(NEW) == pytest.approx(theirs.decision_function(NEW), abs=1e-4)
    assert ours.score_samples(NEW) == pytest.approx(theirs.score_samples(NEW), abs=1e-4)


def test_the_named_gaussian_is_svc_on_standardised_columns():
    ours = MKLClassifier("gaussian", tol=1e-10).fit(X, y)
    theirs = make_pipeline(StandardScaler(), SVC(tol=1e-9)).fit(X, y)
    assert ours.decision_function(NEW) == pytest.approx(theirs.decision_function(NEW), abs=1e-4)


@pytest.mark.parametrize("p", [1, 4 / 3, 2, np.inf])
def test_c_means_the_same_for_any_number_of_kernels_and_any_p(p):
    once = MKLClassifier(Gaussian(0.2), normalize="variance", tol=1e-10).fit(X, y)
    often = MKLClassifier([Gaussian(0.2)] * 5, p=p, tol=1e-10).fit(X, y)
    assert often.decision_function(NEW) == pytest.approx(once.decision_function(NEW), abs=1e-3)
    assert (np.linalg.norm(often.weights_, p), often.shares_.sum()) == pytest.approx((1, 1))


def test_a_given_normalisation_poses_the_formulation_as_it_stands():
    kernels = [Gaussian(0.2), Linear()]
    model = MKLClassifier(kernels, C=30, p=3, normalize="trace").fit(X, y)
    assert model.result_.primal == pytest.approx(mklopt.solve(LpMKL(KernelBank(X, kernels, "trace"), y, 30, 3)).primal)


@pytest.mark.parametrize(
    "formulation",
    ["skm", "LpMKL", "lanckriet-qcqp", "trace-criterion", "lanckriet-sdp", partial(SKM, block_weights=[1, 2])],
)
def test_every_kernel_formulation(formulation):
    model = MKLClassifier(["gaussian", "linear"], formulation).fit(X, y)
    assert model.result_.status == "optimal"
    assert model.score(X, y) > 0.8
    assert model.weights_.index.tolist() == ["gaussian", "linear"]


def test_units_change_nothing():
    wine, kind = load_wine(return_X_y=True)
    units = 10.0 ** np.arange(-6, 7)
    first, second = (
        MKLClassifier(tol=1e-9).fit(Z[::2], kind[::2]).decision_function(Z[1::2]) for Z in (wine, wine * units)
    )
    assert first == pytest.approx(second, abs=1e-4)
    assert np.mean(first.argmax(axis=1) == kind[1::2]) > 0.95
    Z, target = make_friedman1(200, 5, random_state=0)
    small, large = (MKLRegressor(tol=1e-9).fit(Z[:150], t[:150]).predict(Z[150:]) for t in (target, 1e4 * target + 1e6))
    assert 1e4 * small + 1e6 == pytest.approx(large, abs=1)
    assert np.std(small - target[150:]) < 0.4 * target.std()


def test_scaling_logs_only_long_tails():
    normal = np.random.default_rng(0).normal(size=500)
    table = np.column_stack([normal + 9, np.exp(2 * normal), normal > 1.5, np.full(500, 0.1)])
    scaling = ColumnScaling.learn(table)
    assert scaling.tails.columns.tolist() == [1]
    assert scaling(table).std(axis=0) == pytest.approx([1, 1, STEP * table[:, 2].std(), 0])
    assert np.corrcoef(scaling(table)[:, 1], normal)[0, 1] > 0.9999
    assert np.isfinite(scaling(-table)).all()


@pytest.mark.parametrize("cut", [-1, 1.5])
def test_sparse_and_dense_input_give_one_model(cut):
    Z = np.where(cut < X, 7 * X, 0)
    dense, thin = MKLClassifier(tol=1e-9).fit(Z, y), MKLClassifier(tol=1e-9).fit(sparse.coo_matrix(Z), y)
    assert thin.decision_function(Z) == pytest.approx(dense.decision_function(sparse.csc_array(Z)), abs=1e-4)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csr_array])
@pytest.mark.parametrize("width", [90, 200])  # on a square scipy matrix, X * X is silently a matrix product
def test_tables_of_mostly_zeros_give_the_dense_model(kind, width):
    Z = np.random.default_rng(0).poisson(0.1, (90, width))
    thin, dense = (MKLClassifier(tol=1e-9).fit(table, y) for table in (kind(Z), Z))
    assert thin.decision_function(kind(Z)) == pytest.approx(dense.decision_function(Z), abs=1e-4)


def test_the_linear_kernel_counts_more_when_columns_outnumber_rows():
    wide = np.random.default_rng(0).normal(size=(30, 300))
    bank = MKLClassifier().fit(wide, np.arange(30) % 2).result_.problem.bank
    assert bank.centred_traces / 30 == pytest.approx([1] * 6 + [10])


def test_default_one_class_flags_far_points():
    model = MKLOneClass(nu=0.1).fit(X)
    assert (model.predict(100 * NEW) == -1).all()
    assert np.mean(model.decision_function(X) < -1e-6) <= 0.1 <= len(model.support_) / len(X)


def test_the_selector_keeps_the_columns_that_matter_in_their_own_units():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 6)), columns=list("abcdef"))
    labels = np.where(table["b"] > 0.5, "first", np.where(table["e"] > 0, "second", "third"))
    table *= [1e3, 1e-3, 1, 1, 1, 1e5]
    for selector in (MKLFeatureSelector(C=0.01), MKLFeatureSelector(C=10, max_features=2)):
        assert selector.set_output(transform="pandas").fit_transform(table, labels).equals(table[["b", "e"]])
        assert selector.weights_.sum() == pytest.approx(1)


def test_a_selector_whose_fit_fails_forgets_the_last_one():
    selector = MKLFeatureSelector().fit(X, y)
    with pytest.raises(ValueError, match="one class"):
        selector.fit(X[:, :3], np.zeros(90))
    with pytest.raises(NotFittedError):
        selector.get_support()


@pytest.mark.parametrize("types", [{}, {"a": bool, "b": "float32"}, {"a": "Int64"}, {"a": object}])
def test_a_frame_of_any_numeric_types_is_its_array(types):
    table = pd.DataFrame(np.column_stack([X[:, 0] > 0, (4 * X[:, 1:]).round()]).astype(int), columns=list("abcdef"))
    expected = MKLClassifier().fit(table.to_numpy(), y).decision_function(table.to_numpy())
    model = MKLClassifier().fit(table.astype(types), y)
    assert model.decision_function(table.astype(types)) == pytest.approx(expected, abs=1e-9)
    with pytest.raises(ValueError, match="same order"):
        model.predict(table.astype(types).iloc[:, ::-1])
    with pytest.raises(ValueError, match="infinite value in row 3, column 'c'"):
        model.predict(table.assign(c=table["c"].where(table.index != 3, np.inf)).astype(types))


def test_search_calibration_and_pickle():
    pipeline = make_pipeline(StandardScaler(), MKLClassifier([Gaussian(0.1), Linear()]))
    search = GridSearchCV(pipeline, {"mklclassifier__C": [1e-4, 1]}, cv=2, n_jobs=2, error_score="raise").fit(X, y)
    assert search.best_params_ == {"mklclassifier__C": 1}
    copy = pickle.loads(pickle.dumps(search.best_estimator_))
    assert copy.decision_function(NEW) == pytest.approx(search.decision_function(NEW))
    chances = CalibratedClassifierCV(MKLClassifier(), cv=2).fit(X, y).predict_proba(X)
    assert np.mean(chances.argmax(axis=1) == y) > 0.8


@pytest.mark.parametrize("labels", [np.array(["no", "yes"]), np.array([False, True]), np.array([-1.0, 1.0])])
def test_labels_come_back_as_given(labels):
    counts = (4 * X).astype(int)
    expected = labels[MKLClassifier().fit(counts.astype(float), y).predict(counts)]
    shuffled_ids = pd.Series(labels[y], index=np.arange(90)[::-1], dtype="category")  # scikit-learn goes by position
    assert (MKLClassifier().fit(pd.DataFrame(counts), shuffled_ids).predict(counts) == expected).all()
    assert (MKLClassifier().fit(counts.astype(np.float32), list(labels[y])).predict(counts) == expected).all()


@pytest.mark.parametrize("cell", [np.inf, "seven", "1,200"])
def test_a_bad_cell_is_named(cell):
    table = pd.DataFrame(X, columns=list("abcdef")).astype({"c": object})
    table.loc[7, "c"] = cell
    with pytest.raises(ValueError, match="row 7, column 'c'"):
        MKLClassifier().fit(table, y)


def test_chi_squared_kernels_finish_or_name_the_negative_value():
    histograms = np.maximum(X, 0)
    assert MKLClassifier([ChiSquared(0.5), ChiSquared(2)]).fit(histograms, y).result_.status == "optimal"
    with pytest.raises(ValueError, match="non-negative"):
        MKLClassifier(ChiSquared()).fit(X, y)


def test_a_rough_fit_warns_and_an_impossible_one_raises():
    with pytest.warns(ConvergenceWarning, match="time_limit"):
        model = MKLClassifier(max_time=0).fit(X, y)
    with pytest.raises(ValueError, match="finite C"):
        model.set_params(C=np.inf, max_time=None).fit(np.vstack([X, X]), np.r_[y, 1 - y])
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_ctrl_c_ends_the_fit():
    class Interrupted:
        def iterate(self, problem, start, run):
            yield None
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        MKLClassifier(solver=Interrupted()).fit(X, y)


@pytest.mark.parametrize(
    ("settings", "labels", "message"),
    [
        ({}, X[:, 0], "MKLRegressor"),
        ({"formulation": "lanckriet-qcqp"}, y[:50], "90 samples, but y has 50"),
        ({"formulation": "lasso"}, y, "one of 'svm', 'skm'"),
        ({"formulation": "trace-criterion", "loss": "hinge"}, y, "squared hinge"),
        ({"kernels": "rbf"}, y, "'gaussian'"),
        ({"kernels": [[Linear(), Gaussian()]]}, y, "nested once too often"),
        ({"kernels": [X @ X.T]}, y, "Wrap it in Precomputed"),
        ({"kernels": []}, y, "at least one"),
        ({"p": 0.5}, y, "convex"),
        ({"C": -1}, y, "C must be"),
        ({"standardize": "yes"}, y, "standardize must be"),
    ],
)
def test_mistakes_get_advice(settings, labels, message):
    with pytest.raises(ValueError, match=message):
        clone(MKLClassifier(**settings)).fit(X, labels)


@pytest.mark.parametrize(
    ("name", "untuned"), [("sonar", 84.7), ("heart", 84.1), ("liver", 70.1), ("colon", 87.4), ("concrete", 87)]
)
def test_defaults_match_an_untuned_svm_on_real_data(name, untuned):
    data_file(datasets.CATALOGUE[name].file)
    model, folds = (MKLRegressor(), KFold) if name == "concrete" else (MKLClassifier(), StratifiedKFold)
    scores = cross_val_score(model, *datasets.load(name), cv=folds(5, shuffle=True, random_state=0))
    assert 100 * scores.mean() > untuned - 1
