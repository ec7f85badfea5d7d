"""`LinearMKL`: feature selection on 20 Newsgroups against scikit-learn, and its three solvers on several kinds of data."""

import warnings

import pandas as pd

import mklopt
from benchmarks.harness import data_file, isolated, show, timed
from mklopt.formulations import LinearMKL

NEWS_C = 2000.0  # keeps about 2,000 words
NEWS_WORDS = 27_174


def libsvm(name, features):
    from sklearn.datasets import load_svmlight_file

    return load_svmlight_file(str(data_file(f"{name}.libsvm.gz")), n_features=features)


def newsgroups():
    """Sublinear tf-idf of the training posts and of the test posts, each with its labels."""
    from sklearn.feature_extraction.text import TfidfTransformer

    (X, y), (test_X, test_y) = (libsvm(f"news20_bydate.{part}", NEWS_WORDS) for part in ("train", "test"))
    tfidf = TfidfTransformer(sublinear_tf=True).fit(X)
    return tfidf.transform(X), y, tfidf.transform(test_X), test_y


def table(name, standardise=True):
    rows = pd.read_csv(data_file(name))
    X = rows.drop(columns="label").to_numpy(float)
    return (X - X.mean(axis=0)) / X.std(axis=0) if standardise else X, rows["label"].to_numpy()


def solve(X, y, C, solver="auto", tol=1e-3, max_time=None):
    return mklopt.solve(LinearMKL(X, y, C), solver, tol=tol, max_time=max_time)


def _load_and_solve():
    return solve(*newsgroups()[:2], NEWS_C).status


def against_liblinear():
    from sklearn.svm import LinearSVC

    X, y, test_X, test_y = newsgroups()
    solve(X[::10], y[::10], NEWS_C)
    theirs, peer = timed(lambda: LinearSVC(penalty="l1", dual=False, random_state=0).fit(X, y), repeats=1)
    rows = [{"method": 'LinearSVC(penalty="l1", dual=False)', "s": theirs, "ratio": 1.0}]
    rows[0] |= {"words": int(peer.coef_.any(axis=0).sum()), "test accuracy": peer.score(test_X, test_y)}
    for tol in (1e-3, 1e-6):
        ours, result = timed(lambda tol=tol: solve(X, y, NEWS_C, tol=tol), repeats=3, budget=4)
        assert result.status == "optimal"
        rows.append({"method": f"LinearMKL, C = {NEWS_C:g}, gap {tol:g}", "s": ours, "ratio": theirs / ours})
        rows[-1] |= {"words": len(result.selected), "test accuracy": (result.predict(test_X) == test_y).mean()}
    rows[1]["peak MB"] = isolated(_load_and_solve)[1]
    show("Feature selection on 20 Newsgroups", rows)


def solvers(limit=3.0):
    cases = {
        "sonar": (*table("sonar.csv"), 1),
        "leukemia": (*table("leukemia_golub.csv.gz"), 1),
        "gas, raw units": (*table("gas_batch1.csv.gz", standardise=False), 1),
        "isolet": (*table("isolet1.csv.gz"), 0.1),
        "a8a": (*libsvm("a8a.train", 123), 1),
        "rcv1": (*libsvm("rcv1_subset", 47_236), 1000),
        "20 Newsgroups": (*newsgroups()[:2], NEWS_C),
    }
    warnings.simplefilter("ignore", mklopt.NotOptimalWarning)
    rows = []
    for name, (X, y, C) in cases.items():
        rows.append({"data": name, "rows × features × classes": f"{X.shape[0]} × {X.shape[1]} × {len(set(y))}", "C": C})
        for solver in ("newton", "block-coordinate", "first-order"):
            solve(X[::7], y[::7], C, solver, max_time=0.05)
            seconds, result = timed(lambda case=(X, y, C, solver): solve(*case, 1e-6, limit), budget=0.3)
            rows[-1][f"{solver}, s"] = seconds if result.status == "optimal" else f"gap {result.relative_gap:.0e}"
    show(f"LinearMKL to a gap of 1e-6, or the gap after {limit:g} s", rows)


PARTS = {"liblinear": against_liblinear, "solvers": solvers}
