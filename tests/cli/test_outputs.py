"""Nothing on disk is lost: a command replaces only what mklopt wrote."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mklopt
from mklopt.cli import main

X = np.random.default_rng(0).normal(size=(30, 3))
TABLE = pd.DataFrame(X, columns=list("abc")).assign(label=np.where(X[:, 0] > 0, "yes", "no"))
STUDY = {"out": "out", "problems": [{"data": "train.csv", "formulation": "svm"}]}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("train.csv", index=False)
    Path("out").mkdir()


def run(command):
    return main(command.split())


def on_disk():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("own", "command"),
    [
        ("out/table.csv", "solve out/table.csv --out out"),
        ("out/weights.csv", "solve train.csv --out out"),
        ("out/report.html", "compare train.csv --solvers newton --out out"),
        ("notes.csv", "fit train.csv --out notes.csv"),
        ("train.csv", "fit train.csv --out train.csv"),
        ("notes.csv", "predict model.npz train.csv --out notes.csv"),
        ("train.csv", "predict model.npz train.csv --out model.npz"),
    ],
)
def test_a_users_file_is_never_replaced(own, command, capsys):
    TABLE.to_csv(own, index=False)
    assert run("fit train.csv --out model.npz") == 0
    before = on_disk()
    assert run(command) == 2 and "Choose another" in capsys.readouterr().err
    assert on_disk() == before


def test_our_own_files_are_replaced_and_none_stays_stale():
    Path("out/notes.txt").write_text("mine")
    assert run("solve train.csv --out out") == 0
    Path("out/table.csv").chmod(0o600)
    assert run("solve train.csv --formulation sparse-inverse-covariance --out out") == 0
    names = {path.name for path in Path("out").iterdir()}
    assert names == {"notes.txt", "report.html", "table.csv", "traces.csv", "convergence.png", "edges.csv"}
    assert Path("out/table.csv").stat().st_mode & 0o077 == 0


def test_an_output_that_the_user_edited_is_theirs():
    assert run("solve train.csv --out out") == 0
    Path("out/weights.csv").write_text(Path("out/weights.csv").read_text() + "my remark\n")
    before = on_disk()
    assert run("solve train.csv --out out") == 2 and on_disk() == before


@pytest.mark.parametrize("labels", [("01", "02"), ("+", "-"), ("+1", "-1"), ("1.50", "2.0"), ("=A1", "@b")])
def test_labels_come_back_as_given_but_never_as_formulas(labels, capsys):
    TABLE.assign(label=np.where(X[:, 0] > 0, *labels)).to_csv("train.csv", index=False)
    assert run("fit train.csv --out model.npz") == run("predict model.npz train.csv --out predicted.csv") == 0
    expected = {"'" * (label[0] in "=@") + label for label in labels}
    assert {*Path("predicted.csv").read_text().split()[1:]} == expected


def test_a_changed_study_keeps_the_earlier_tables():
    mklopt.study(STUDY)
    first = Path("out/results.csv").read_bytes()
    mklopt.study(STUDY)
    assert not Path("out/earlier").exists()
    mklopt.study(STUDY | {"seeds": [5]})
    assert Path("out/earlier/1/results.csv").read_bytes() == first != Path("out/results.csv").read_bytes()


def test_a_study_replaces_no_table_of_the_users():
    TABLE.to_csv("out/results.csv")
    before = on_disk()
    with pytest.raises(ValueError, match="not from a study"):
        mklopt.study(STUDY)
    assert on_disk() == before


def test_a_report_that_the_user_edited_is_theirs():
    assert run("solve train.csv --out out") == 0
    Path("out/report.html").write_bytes(Path("out/report.html").read_bytes() + b"<p>My remark.</p>")
    before = on_disk()
    assert run("solve train.csv --out out") == 2 and on_disk() == before


def test_fit_replaces_a_model_but_not_a_saved_result():
    mklopt.solve(mklopt.formulations.Lasso(X, X[:, 0])).save("result.npz")
    assert run("fit train.csv --out model.npz") == run("fit train.csv --out model.npz") == 0
    before = on_disk()
    assert run("fit train.csv --out result.npz") == 2 and on_disk() == before
