import io
import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mklopt
from mklopt.cli import main
from mklopt.datasets import make_kernel_classification
from mklopt.entry import Entry
from mklopt.estimators import SparsePrecisionCV
from mklopt.formulations import SKM, LanckrietQCQP, LpMKL, SparseInverseCovariance, by_name
from mklopt.kernels import KernelBank, default_kernels

RAW, CODES, _ = make_kernel_classification(50, 3)
TABLE = pd.DataFrame(RAW * [1, 100, 0.01] + 7, [f"s{i}" for i in range(50)], ["=a", "b", "c"])
LABELS = pd.Series(np.where(CODES, "yes", "no"), TABLE.index, name="label")
X = (TABLE - TABLE[:40].mean()) / TABLE[:40].std(ddof=0)
BANK = KernelBank(X[:40], default_kernels(X[:40]), "variance")
KERNELS = {"linear": X @ X.T, "square": (X @ X.T) ** 2}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE[:40].join(LABELS).to_csv("train.csv")

    def run(command, status=0):
        code, printed = main(command.split()), capsys.readouterr()
        assert code == status, printed.err
        return printed

    return run


def test_solve_uses_default_kernels_on_standardised_columns(run):
    (row,) = json.loads(run("solve train.csv --formulation lp-mkl --p 4/3 --C 10 --json").out)
    assert list(row) == ["solver", "status", "primal", "dual", "relative_gap", "iterations", "time"]
    assert row["primal"] == pytest.approx(mklopt.solve(LpMKL(BANK, LABELS[:40], C=10, p=4 / 3)).primal, rel=1e-5)


def test_compare_writes_its_files_and_survives_a_missing_solver(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mosek", None)
    printed = run("compare train.csv --solvers mosek,auto --out out --json")
    assert [(row["status"], row["primal"] is None) for row in json.loads(printed.out)] == [
        ("failed", True),
        ("optimal", False),
    ]
    assert "pip install" in printed.err
    written = {file.name for file in (tmp_path / "out").iterdir()}
    assert written == {"report.html", "table.csv", "traces.csv", "convergence.png", "weights.csv"}


@pytest.mark.parametrize(
    ("options", "status", "needed", "seconds"),
    [
        ("", "optimal", 0.01, 3),
        ("", "optimal", 0.5, 10),
        ("", "time_limit", 1.0, 30),
        ("--solvers newton", "optimal", 0.01, 30),
        ("--max-time 99", "optimal", 0.01, 99),
    ],
)
def test_compare_gives_time_by_how_hard_the_problem_is(run, monkeypatch, options, status, needed, seconds):
    limits = []

    def compare(problem, solvers, max_time, **_):
        limits.append(max_time)
        return mklopt.Comparison([Entry(None, "a", [replace(mklopt.solve(problem), status=status, time=needed)])])

    monkeypatch.setattr("mklopt.comparison.compare", compare)
    run(f"compare train.csv {options}", status=int(status != "optimal"))
    assert limits[-1] == seconds


def test_with_no_file_it_runs_on_the_breast_cancer_data(run):
    printed = run("solve --tol 1e-2").out
    assert "569 samples, 30 variables" in printed and "optimal" in printed


def test_a_network_from_samples_in_either_orientation_or_from_a_matrix(run):
    TABLE[:40].T.to_csv("rows.tsv", sep="\t")
    TABLE[:40].corr().to_csv("matrix.csv")
    expected = mklopt.solve(SparseInverseCovariance(TABLE[:40].corr(), 0.01))
    command = "solve --formulation sparse-inverse-covariance --penalty 0.01"
    for source, read in [
        ("rows.tsv --variables rows", "40 samples, 3 variables"),
        ("matrix.csv --matrix", "3 variables"),
    ]:
        printed = run(f"{command} {source} --json")
        assert read in printed.err
        assert json.loads(printed.out)[0]["primal"] == pytest.approx(expected.primal)
    TABLE.iloc[:, :2].to_csv("pair.csv")
    assert "\n1 edge in all." in run("solve pair.csv --formulation sparse-inverse-covariance --penalty 1e-4").out
    assert "'label' left out" in run(f"{command} train.csv --out out").out
    edges = pd.read_csv("out/edges.csv")
    assert edges["partial_correlation"].tolist() == pytest.approx(expected.edges["partial_correlation"].tolist())
    assert "'=a" in edges["source"].tolist()


@pytest.mark.parametrize("criterion", ["ebic", "cv"])
def test_a_chosen_penalty_finds_the_one_edge(run, criterion):
    samples = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=list("abcd"))
    (samples := samples.assign(d=np.exp(samples["a"] + samples["d"] / 4))).to_csv("samples.csv")
    command = f"solve samples.csv --formulation sparse-inverse-covariance --penalty {criterion}"
    chosen = SparsePrecisionCV(criterion=criterion).fit(samples)
    assert f"--penalty {chosen.penalty_:.6g}" in run(command).out
    run(f"{command} --correlation rank --out out")
    assert pd.read_csv("out/edges.csv").query("abs(partial_correlation) > 0.3").iloc[:, :2].to_numpy().tolist() == [
        ["a", "d"]
    ]


@pytest.mark.parametrize("name", by_name())
def test_every_formulation_is_solved_and_saved(run, name):
    TABLE[:40].assign(label=CODES[:40]).to_csv("train.csv")
    if name in ("sparse-inverse-covariance", "sparse-pca"):
        assert "predicts nothing" in run(f"fit train.csv --formulation {name} --out model", 2).err
        return
    run(f"fit train.csv --formulation {name} --tol 1e-3 --out model")
    predicted = pd.read_csv(io.StringIO(run("predict model train.csv").out))["prediction"]
    assert np.mean((predicted > 0.5) == CODES[:40]) > 0.8


def test_predict_matches_columns_by_name_and_scales_as_in_training(run):
    run("fit train.csv --out model")
    TABLE[40:].iloc[:, ::-1].assign(remark="new").to_csv("new.csv")
    predicted = pd.read_csv(io.StringIO(run("predict model new.csv").out), index_col="id")["prediction"]
    assert predicted.to_dict() == dict(
        zip(X.index[40:], mklopt.solve(SKM(BANK, LABELS[:40])).predict(X[40:]), strict=True)
    )
    TABLE[40:].iloc[:, 1:].to_csv("new.csv")
    assert "no column '=a'" in run("predict model new.csv", 2).err


def test_regression_and_libsvm_models(run, tmp_path):
    (tmp_path / "train.svm").write_text("".join(f"{2 * x + 1} 1:{x} 3:1\n" for x in range(6)))
    (tmp_path / "new.svm").write_text("0 1:2.5\n")
    run("fit train.svm --formulation svm --kernels Linear --loss epsilon-insensitive --epsilon 0 --C 100 --out model")
    run("predict model new.svm --out new.csv")
    assert pd.read_csv("new.csv")["prediction"].item() == pytest.approx(6, abs=1e-3)


def test_precomputed_kernels_are_aligned_by_id(run):
    for seed, (name, K) in enumerate(KERNELS.items()):
        K.sample(frac=1, random_state=seed).to_csv(f"all-{name}.csv")
        K.iloc[:40, :40].sample(frac=1, random_state=seed).to_csv(f"train-{name}.csv")
        K.iloc[40:].sample(frac=1, axis=1, random_state=seed).to_csv(f"new-{name}.csv")
    LABELS[:40].iloc[::-1].to_csv("labels.csv")
    options = "--kernel linear={0}-linear.csv --kernel square={0}-square.csv"
    run(f"fit {options.format('train')} --labels labels.csv --out model")
    run(f"predict model {options.format('new')} --out new.csv")
    result = mklopt.solve(SKM({name: K.iloc[:40, :40] for name, K in KERNELS.items()}, LABELS[:40]))
    expected = result.predict({name: K.iloc[40:, :40] for name, K in KERNELS.items()})
    assert pd.read_csv("new.csv")["prediction"].tolist() == expected.tolist()
    assert "no label for the ids" in run(f"solve {options.format('all')} --labels labels.csv", 2).err
    run(f"solve {options.format('all')} --labels labels.csv --formulation lanckriet-qcqp --out out")
    expected = dict(zip(X.index[40:], mklopt.solve(LanckrietQCQP(KERNELS, LABELS[:40])).predict(), strict=True))
    assert pd.read_csv("out/unlabelled.csv", index_col="id")["prediction"].to_dict() == expected


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("solve absent.csv", "absent.csv: No such file"),
        ("solve train.csv --target class", "no column 'class'"),
        ("solve train.csv --formulation skmm", "Did you mean 'skm'"),
        ("solve train.csv --penalty 1", "SKM has no parameter 'penalty'"),
        ("solve train.csv --C 0", "C must be a positive number"),
        ("solve train.csv --solvers block-coordinate", "does not fit"),
        ("solve train.csv --kernels open('x')", "there is no kernel 'open'"),
        ("solve train.csv --drop label", "continuous"),
        ("compare train.csv --solvers clarabell", "Did you mean 'clarabel'"),
        ("solve train.csv --formulation sparse-pca --normalize trace", "--normalize has no meaning"),
        ("solve train.csv --formulation lasso --penalty ebic", "Give a number"),
        ("solve --kernel train.csv", "NAME=FILE"),
        ("fit train.csv --out train.csv", "would be overwritten"),
        ("predict train.csv train.csv", "not a file that mklopt saved"),
        ("study train.csv", "line 1"),
    ],
)
def test_an_error_is_one_line(run, command, message):
    (line,) = run(command, 2).err.splitlines()
    assert line.startswith("mklopt: error: ") and message in line


def test_a_run_that_falls_short_fails_and_saves_no_model(run, tmp_path):
    assert "iteration_limit" in run("fit train.csv --max-iterations 1 --out model", 1).out
    assert not (tmp_path / "model").exists()


def test_list_names_each_formulation_with_its_solvers(run):
    blocks = {block.partition(":")[0]: block for block in run("list").out.split("\n\n")}
    assert by_name().keys() <= blocks.keys()
    assert "block-coordinate" in blocks["sparse-inverse-covariance"] and "block-coordinate" not in blocks["skm"]


def test_a_closed_pipe_ends_a_command_quietly():
    command = [sys.executable, "-m", "mklopt", "list"]
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=buffered) as process:
        process.stdout.close()
        complaints = [line for line in process.stderr if b"compiling" not in line]
    assert (process.returncode, complaints) == (141, [])


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "mklopt", "--help"], capture_output=True, text=True
    )
    assert "compare" in done.stdout and "numpy" not in done.stderr


@pytest.mark.parametrize("unit", [1e-3, 1e5])
def test_a_regression_with_defaults_fits_targets_in_any_unit(run, unit):
    y = unit * (RAW[:, 0] + RAW[:, 1] ** 2)
    TABLE.assign(target=y).to_csv("numbers.csv")
    run("fit numbers.csv --loss epsilon-insensitive --out model.npz")
    predicted = pd.read_csv(io.StringIO(run("predict model.npz numbers.csv").out))["prediction"]
    assert np.abs(predicted - y).mean() < 0.15 * y.std()
