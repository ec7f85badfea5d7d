"""Every file of every format version opens, and gives the answers that it gave when it was written."""

import io
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mklopt
from mklopt import estimators
from mklopt.estimators import MKLClassifier, MKLOneClass, MKLRegressor, Precomputed
from mklopt.formulations import SKM, SVM
from mklopt.kernels import Gaussian, KernelBank
from mklopt.storage.archive import VERSION
from tests.stored.write import (
    LABELS,
    MATRICES,
    MODELS,
    NEW,
    TABLE,
    TARGETS,
    N,
    cubic,
    fitted_estimators,
    networks,
    outputs_of,
    printed,
    results,
)

STORED = Path(__file__).parents[1] / "stored"
NEW_ROWS = {name: new for name, (_, new) in results().items()} | {"far-off": NEW + np.array([1e8, 0, 0, 0])}
SHEET = TABLE.assign(kind=np.resize(["u", "v", "w"], len(TABLE)), d=TABLE["d"].where(TABLE["a"] < 1))


def answers(kind):
    """For each stored file of that kind: its path, the rest of its name, and what it answered."""
    for folder in sorted(STORED.glob("version_*")):
        for name, answer in json.loads((folder / "answers.json").read_text()).items():
            if name.startswith(f"{kind}-"):
                yield pytest.param(folder / f"{name}.npz", name.partition("-")[2], answer, id=f"{folder.name}/{name}")


def test_the_current_format_has_its_files():
    assert (STORED / f"version_{VERSION}" / "answers.json").is_file()


@pytest.mark.parametrize(("path", "name", "answer"), [*answers("result")])
def test_stored_results(path, name, answer):
    result = mklopt.load(path, known=[cubic])
    # That point left out a kernel which the problem had, so it never proved its status.
    assert result.status == ("stalled" if name == "far-off" else answer["status"])
    if answer["values"] is not None:
        assert result.decision_function(NEW_ROWS[name]) == pytest.approx(np.array(answer["values"]), abs=1e-7)
    if result.status == "optimal":
        assert result.primal == pytest.approx(float(answer["primal"]), rel=1e-9)


@pytest.mark.parametrize(("path", "name", "answer"), [*answers("network")])
def test_stored_networks(path, name, answer):
    pytest.importorskip("torch")
    assert mklopt.load(path).decision_function(networks()[name][1][N:]) == pytest.approx(answer, abs=1e-5)


@pytest.mark.parametrize(("path", "name", "answer"), [*answers("estimator")])
def test_stored_estimators(path, name, answer):
    assert outputs_of(mklopt.load(path)) == pytest.approx(np.array(answer), abs=1e-9)


@pytest.mark.parametrize(("path", "name", "answer"), [*answers("model")])
def test_stored_models_of_the_command_line(path, name, answer, monkeypatch):
    monkeypatch.chdir(path.parent)
    now = printed(f"predict {path.name} {MODELS[name][1]}")
    pd.testing.assert_frame_equal(*(pd.read_csv(io.StringIO(text)) for text in (now, answer)), rtol=1e-9)


@pytest.mark.parametrize("folder", sorted(STORED.glob("version_*")), ids=lambda folder: folder.name)
def test_a_stored_study_keeps_its_runs_and_tables(folder, tmp_path):
    shutil.copytree(folder / "study", tmp_path / "study")
    shutil.copy(folder / "train.csv", tmp_path)
    out = tmp_path / "study/out"
    before = {path.read_bytes() for path in out.rglob("*.*") if path.suffix != ".html"}
    assert len(mklopt.study(tmp_path / "study/study.toml").table) == 2
    assert len(before) == 4 and before <= {path.read_bytes() for path in out.rglob("*.*")}


def test_a_report_of_version_1_is_known_as_our_own(tmp_path, monkeypatch):
    shutil.copytree(STORED / "version_1/report", tmp_path / "report", copy_function=shutil.copy)
    shutil.copy(STORED / "version_1/train.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    printed("solve train.csv --formulation sparse-inverse-covariance --out report")
    assert (tmp_path / "report/edges.csv").exists() and not (tmp_path / "report/weights.csv").exists()


@pytest.mark.filterwarnings("ignore:first-order ended")
def test_a_result_loads_with_the_status_that_its_point_proves(tmp_path):
    rough = mklopt.solve(SKM(MATRICES[:, :N, :N], LABELS), "first-order", max_iterations=1)
    replace(rough, status="optimal", dual=rough.primal).save(tmp_path / "claim")
    loaded = mklopt.load(tmp_path / "claim")
    assert loaded.status == "stalled"
    assert loaded.dual <= rough.dual + 1e-9 < loaded.primal - 1e-3


@pytest.mark.parametrize("name", fitted_estimators())
def test_every_estimator_loads_as_it_was(name, tmp_path):
    estimator = fitted_estimators()[name]()
    estimator.save(tmp_path / "model")
    loaded = mklopt.load(tmp_path / "model")
    assert type(loaded) is type(estimator) and vars(loaded).keys() >= {key for key in vars(estimator) if key[0] != "_"}
    assert outputs_of(loaded) == pytest.approx(outputs_of(estimator), abs=1e-12)


def test_no_estimator_lacks_a_case():
    assert {*fitted_estimators(), "LMKLNetClassifier", "Precomputed"} == {*estimators.__all__}


LOOKED_UP = {"table": "gaussian", "matrix": Precomputed(pd.DataFrame(MATRICES[0], TABLE.index, TABLE.index))}


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (MKLClassifier(), LABELS),
        (MKLClassifier(LOOKED_UP), LABELS),
        (MKLClassifier(formulation="centred-alignment", views={"one": ["a", "kind"], "two": ["d", "flag"]}), LABELS),
        (MKLRegressor(), 1e4 + 100 * TARGETS),
        (MKLOneClass(), None),
        (estimators.LocalizedMKLClassifier(), LABELS),
    ],
)
def test_an_estimators_result_predicts_raw_rows(estimator, y, tmp_path):
    estimator.fit(SHEET[:N], y).result_.save(tmp_path / "result")
    estimator.save(tmp_path / "model")
    expected = estimator.predict(SHEET).tolist()
    assert mklopt.load(tmp_path / "model").predict(SHEET).tolist() == pytest.approx(expected, abs=1e-9)
    assert mklopt.load(tmp_path / "result").predict(SHEET.iloc[:, ::-1]).tolist() == pytest.approx(expected, abs=1e-9)


def test_nothing_is_derived_again_on_load(tmp_path, monkeypatch):
    model = MKLClassifier().fit(SHEET[:N], LABELS)
    model.save(tmp_path / "model")
    expected = model.decision_function(SHEET)
    monkeypatch.setattr("mklopt.preparation.scaling.STEP", 5.0)
    monkeypatch.setattr("mklopt.preparation.sizes.MOST_ROWS", 5)
    monkeypatch.setattr(KernelBank, "variances", None)
    assert mklopt.load(tmp_path / "model").decision_function(SHEET) == pytest.approx(expected, abs=1e-12)


DAYS = pd.date_range("2020-01-01", periods=N)


@pytest.mark.parametrize(
    "values",
    [
        DAYS,
        DAYS.tz_localize("Europe/Paris"),
        pd.Index(DAYS.date),
        DAYS - DAYS[0],
        DAYS.to_period(),
        pd.interval_range(0, N),
    ],
    ids=["times", "zoned times", "dates", "durations", "periods", "intervals"],
)
def test_dates_and_intervals_are_saved_as_ids_and_as_labels(values, tmp_path):
    K = pd.DataFrame(MATRICES[0, :N, :N], values, values)
    labels = pd.Series(values[(TARGETS > 0).astype(int)], values)
    result = mklopt.solve(SVM({"k": K}, labels))
    result.save(tmp_path / "result")
    loaded = mklopt.load(tmp_path / "result")
    assert loaded.predict({"k": K.iloc[:, ::-1]}).tolist() == result.predict({"k": K}).tolist()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_saving_keeps_the_mode_and_a_failure_keeps_the_file(tmp_path):
    result = mklopt.solve(SVM(KernelBank(TABLE[:N], Gaussian(0.1)), LABELS))
    result.save(path := tmp_path / "result")
    path.chmod(0o640)
    result.save(path)
    content = path.read_bytes()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(OSError, match="full"):
        patch.setattr(np, "savez", fail_halfway)
        result.save(path)
    assert (path.stat().st_mode & 0o777, path.read_bytes(), list(tmp_path.iterdir())) == (0o640, content, [path])


def fail_halfway(file, **_):
    file.write(b"half")
    raise OSError("the disk is full")
