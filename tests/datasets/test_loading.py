"""The loaders, on files written here and a mock of OpenML. Nothing reaches the network."""

import gzip
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mklopt.datasets import CATALOGUE, load, load_groups
from tests.reference import data_file


@pytest.fixture(autouse=True)
def copies(monkeypatch):
    """What the mock of OpenML holds, by id."""
    held = {}

    def fetch_openml(*, data_id, return_X_y, as_frame):
        if data_id not in held:
            raise URLError("no route")
        return held[data_id]

    monkeypatch.setattr("sklearn.datasets.fetch_openml", fetch_openml)
    return held


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MKLOPT_DATA", str(tmp_path))
    return tmp_path


def frame(rows, columns):
    return pd.DataFrame(np.arange(rows * columns).reshape(rows, columns), columns=[f"v{j}" for j in range(columns)])


def test_the_folder_comes_first(folder, copies):
    copies[40] = frame(208, 60), pd.Series(["M", "R"] * 104)
    assert load("sonar").X.shape == (208, 60)
    (folder / "sonar.csv").write_text("u,v,label\n1,2,M\n3,4,R\n")
    X, y = load("sonar")
    assert (X.to_dict("list"), y.tolist()) == ({"u": [1, 3], "v": [2, 4]}, ["M", "R"])


def test_libsvm_files_get_the_published_columns(folder):
    (folder / "a8a.train.libsvm.gz").write_bytes(gzip.compress(b"+1 1:1 5:2\n-1 2:3\n"))
    X, y = load("a8a")
    assert (X.shape, X[0, 0], X[0, 4], X[1, 1], y.tolist()) == ((2, 123), 1, 2, 3, [1, -1])


def test_incomplete_rows_go_and_an_unmarked_target_is_the_last_column(folder, copies):
    X = frame(699, 9).astype(float)
    X.iloc[:16, 5] = np.nan
    copies[15], copies[4353] = (X, pd.Series(np.arange(699))), (frame(1030, 9), None)
    assert load("breast").y.tolist() == list(range(16, 699))
    assert load("breast").X.iloc[0, 0] == 16 * 9
    assert (load("concrete").X.shape, load("concrete").y[0]) == ((1030, 8), 8)


def test_joined_copies_are_cut_and_checked(folder, copies):
    y = np.r_[np.ones(5506), -np.ones(17190), np.ones(2335), -np.ones(7530)]
    copies[1429] = sparse.csr_matrix(np.arange(32561.0)[:, None]), y
    assert (load("a8a").X.shape, load("a8a-test").X[0, 0]) == ((22696, 123), 22696)
    copies[1429] = copies[1429][0], np.sort(y)
    with pytest.raises(FileNotFoundError, match="doesn't have the rows and columns"):
        load("a8a")


def test_views_are_joined_and_categories_coded(folder, copies):
    for number, width in {14: 76, 12: 216, 16: 64, 20: 240, 22: 47, 18: 6}.items():
        copies[number] = frame(2000, width), pd.Series(np.arange(2000) // 200)
    assert load("mfeat").X.filter(like="mor_").shape == (2000, 6)
    levels = np.arange(11055)[:, None] % np.array([3] * 8 + [2] * 22)
    copies[4534] = pd.DataFrame(levels).astype("category"), pd.Series(levels[:, -1])
    X = load("phishing").X
    assert (X * X).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("airfoil", FileNotFoundError, "nor on OpenML.*UCI Machine Learning Repository.*airfoil.csv"),
        ("sonar", FileNotFoundError, "no route.*Gorman.*sonar.csv"),
        ("sonnar", ValueError, "The choices are 'sonar'"),
    ],
)
def test_what_cannot_be_had_names_its_source(folder, name, error, message):
    with pytest.raises(error, match=message):
        load(name)


def test_groups_come_by_column_name(folder):
    with pytest.raises(FileNotFoundError, match="R package huge"):
        load_groups("stocks")
    (folder / "stock_sectors.csv").write_text("ticker,sector,company\nNA,Financials,x\nB,Energy,y\n")
    assert load_groups("stocks").to_dict() == {"NA": "Financials", "B": "Energy"}


def test_a_mistyped_folder_starts_no_download(folder, monkeypatch):
    monkeypatch.setenv("MKLOPT_DATA", str(folder / "missing"))
    with pytest.raises(FileNotFoundError, match="not a folder"):
        load("sonar")


@pytest.mark.parametrize("name", ["ionosphere", "a8a-test", "sachs", "pitprops"])
def test_real_files_have_their_listed_shape(name):
    data_file(CATALOGUE[name].file)
    assert load(name).X.shape == CATALOGUE[name].shape
