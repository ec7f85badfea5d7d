"""The estimators of a sparse precision matrix and of sparse components."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn.covariance import GraphicalLasso
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score

from mklopt.estimators import SparseComponents, SparsePrecision, SparsePrecisionCV

CHAIN = 1.25 * np.eye(8) - 0.5 * (np.eye(8, k=1) + np.eye(8, k=-1))
X = np.random.default_rng(0).multivariate_normal(np.arange(8), np.linalg.inv(CHAIN), 1000)
TABLE = pd.DataFrame(X, columns=list("abcdefgh"))
UNITS = 10.0 ** np.arange(-4, 4)


def test_without_standardising_a_penalty_is_graphical_lassos_alpha():
    ours = SparsePrecision(0.2, standardize=False, tol=1e-11).fit(3 * X)
    theirs = GraphicalLasso(0.2, tol=1e-9, enet_tol=1e-12).fit(3 * X)
    for name in ("location_", "covariance_", "precision_"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), abs=1e-4)
    assert ours.score(X) == pytest.approx(theirs.score(X), rel=1e-5)
    assert ours.mahalanobis(X[:5]) == pytest.approx(theirs.mahalanobis(X[:5]), rel=1e-4)
    assert {name for name in vars(theirs) if name.endswith("_")} <= set(vars(ours))


@pytest.mark.parametrize("model", [SparsePrecision(), SparsePrecisionCV(), SparsePrecisionCV(criterion="ebic")])
def test_defaults_do_not_depend_on_units(model):
    expected = model.fit(X).precision_
    assert model.fit(X * UNITS).precision_ * np.outer(UNITS, UNITS) == pytest.approx(expected, abs=1e-6)


def test_held_out_scores_are_those_of_cross_validation():
    model = SparsePrecisionCV([0.3, 0.001, 0.03], cv=3, tol=1e-10).fit(X[:90])
    expected = {a: cross_val_score(SparsePrecision(a, tol=1e-10), X[:90], cv=3).mean() for a in (0.3, 0.03, 0.001)}
    assert model.scores_.to_dict() == pytest.approx(expected, abs=1e-4)
    assert model.penalty_ == max(expected, key=expected.get)
    assert model.precision_ == pytest.approx(SparsePrecision(model.penalty_, tol=1e-10).fit(X[:90]).precision_)


def test_ebic_follows_its_definition_and_finds_the_chain():
    model = SparsePrecisionCV([0.4, 0.1], criterion="ebic", standardize=False, tol=1e-10).fit(TABLE)
    likelihood = multivariate_normal(model.location_, np.linalg.inv(model.precision_)).logpdf(X).sum()
    assert model.scores_.min() == pytest.approx(-2 * likelihood + len(model.edges_) * np.log(1000 * 8**2))
    edges = SparsePrecisionCV(criterion="ebic").fit(TABLE).edges_
    assert set((edges["source"] + edges["target"])[:7]) == {"ab", "bc", "cd", "de", "ef", "fg", "gh"}
    assert len(edges) < 16


def test_a_column_that_is_constant_in_one_fold_or_in_all():
    rare = TABLE[:50].assign(rare=np.arange(50) == 3)
    assert np.isfinite(SparsePrecisionCV(5).fit(rare).scores_).all()
    with pytest.raises(ValueError, match="column 'rare' of X is constant"):
        SparsePrecisionCV().fit(rare[10:])


def test_without_sparsity_the_components_are_those_of_pca():
    ours, theirs = SparseComponents(3, k=np.inf, standardize=False, tol=1e-10).fit(X), PCA(3).fit(X)
    assert ours.components_ == pytest.approx(theirs.components_, abs=1e-5)
    assert ours.explained_variance_ == pytest.approx(theirs.explained_variance_)
    assert ours.explained_variance_ratio_ == pytest.approx(theirs.explained_variance_ratio_)
    assert ours.inverse_transform(ours.transform(X)) == pytest.approx(
        theirs.inverse_transform(theirs.transform(X)), abs=1e-4
    )


def test_sparse_components_report_the_variance_that_each_adds():
    model = SparseComponents(k=[4, 2, 2]).set_output(transform="pandas")
    scores = model.fit_transform(TABLE * UNITS)
    assert np.count_nonzero(model.components_, axis=1).tolist() == [4, 2, 2]
    assert scores.columns.tolist() == [f"sparsecomponents{i}" for i in range(3)]
    assert model.explained_variance_ == pytest.approx(np.linalg.cholesky(scores.cov()).diagonal() ** 2)
    assert (model.table_["bound"] >= model.explained_variance_ - 1e-9).all()
