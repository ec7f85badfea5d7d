import os
import signal
import subprocess
import sys
import time
from types import MappingProxyType, SimpleNamespace

import cloudpickle
import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import mklopt
from mklopt.base import processes
from mklopt.datasets import make_kernel_classification
from mklopt.studies import runner
from mklopt.studies.pool import Order, Pool
from tests.quadratic import Scripted

X, Y, _ = make_kernel_classification(80, 4, noise=0.5)
X = X * [1, 10, 100, 0.1] + 5
PROBLEM = '[[problems]]\ndata = "data.csv"\nformulation = "svm"\n'


@pytest.fixture
def folder(tmp_path):
    pd.DataFrame(X, columns=list("abcd")).assign(label=np.where(Y, "yes", "no")).to_csv(tmp_path / "data.csv")
    return tmp_path


def toml(folder, text):
    (folder / "study.toml").write_text('out = "out"\n' + text)
    return folder / "study.toml"


def scripted(folder, *acts):
    log = (folder / "log").as_posix()
    entries = (
        f'{{class = "tests.quadratic:Scripted", label = "{a}", settings = {{log = "{log}", act = "{a}"}}}}'
        for a in acts
    )
    return f"solvers = [{', '.join(entries)}]\n"


def started(folder):
    return [line.split() for line in (folder / "log").read_text().splitlines()] if (folder / "log").exists() else []


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_scores_and_choices_are_those_of_scikit_learn_on_the_training_rows(folder):
    """A pipeline scales within each fold, so agreement with it shows that nothing leaks."""
    scaled = StandardScaler().fit_transform(X)
    K = pd.DataFrame(scaled @ scaled.T, pd.RangeIndex(80, name="id"))
    K.sample(frac=1, axis=1, random_state=0).to_csv(folder / "kernel.csv")
    pd.Series(Y, name="label").sample(frac=1, random_state=0).to_csv(folder / "labels.csv")
    pd.read_csv(folder / "data.csv").iloc[:30, ::-1].to_csv(folder / "test.csv", index=False)
    settings = f"""
        seeds = [0, 1]
        tol = 1e-8
        {PROBLEM}kernels = ["Gaussian(gamma=0.2)"]\nnormalize = "none"\nC = [0.01, 3]\nselect = "cv"\nfolds = 3
        {PROBLEM}kernels = [{{type = "gaussian", gamma = 0.2}}]\nnormalize = "none"\ntest_data = "test.csv"\nname = "whole"
        [[problems]]\ndata = "data.csv"\nestimator = "sklearn.svm:SVC"\ngamma = 0.2\nC = [0.01, 3]
        [[problems]]\ndata = "data.csv"\nestimator = "MKLClassifier"\nformulation = "skm"\nC = 3
        kernels = ["Gaussian(0.2)"]\nnormalize = "none"\ntol = 1e-8
        [[problems]]\nkernel = {{linear = "kernel.csv"}}\nlabels = "labels.csv"\nformulation = "skm"
    """
    study = mklopt.study(toml(folder, settings))
    table = pd.read_csv(folder / "out/results.csv").set_index(["data", "formulation", "seed"]).sort_index()
    assert len(table) == 12 and (table["peak_memory_mb"] > 20).all()
    pipeline = make_pipeline(StandardScaler(), SVC(gamma=0.2, tol=1e-8))
    for seed in (0, 1):
        train, test = train_test_split(np.arange(80), test_size=0.3, stratify=Y, random_state=seed)
        folds = StratifiedKFold(3, shuffle=True, random_state=seed)
        search = GridSearchCV(pipeline, {"svc__C": [0.01, 3]}, cv=folds).fit(X[train], Y[train])
        balanced = balanced_accuracy_score(Y[test], search.predict(X[test]))
        expected = [
            3,
            search.score(X[test], Y[test]),
            balanced,
            roc_auc_score(Y[test], search.decision_function(X[test])),
        ]
        for name in ("svm", "SVC", "MKLClassifier"):
            row = table.loc[[("data.csv", name, seed)]].iloc[-1]
            assert row[["C", "test_accuracy", "balanced_accuracy", "auc"]].tolist() == pytest.approx(expected)
        assert table.loc[[("data.csv", "svm", seed)], "cv_score"].item() == pytest.approx(search.best_score_)
        linear = SVC(kernel="linear", tol=1e-8).fit(scaled[train], Y[train]).decision_function(scaled[test])
        assert table.loc[[("kernel.csv", "skm", seed)], "auc"].item() == pytest.approx(roc_auc_score(Y[test], linear))
    assert table.loc["whole", "test_accuracy"].tolist() == [pytest.approx(pipeline.fit(X, Y).score(X[:30], Y[:30]))] * 2
    accuracies = table.loc[("data.csv", "svm"), "test_accuracy"]
    cell = f"{accuracies.mean():.3f} ± {accuracies.std():.3f}"
    assert cell in study.to_markdown() and cell in (folder / "out/report.html").read_text("utf-8")


@pytest.mark.parametrize("forks", [True, False], ids=["fork", "spawn"])
def test_a_run_that_goes_wrong_becomes_a_row_and_the_rest_go_on(folder, monkeypatch, forks):
    monkeypatch.setattr(processes, "CAN_FORK", forks and processes.CAN_FORK)
    solvers = scripted(folder, "crash", "killed", "raise", "return")
    slow = PROBLEM + scripted(folder, "hang") + "timeout = 0.5\n"
    greedy = PROBLEM + scripted(folder, "hoard") + 'max_memory = "600 MB"\n'
    table = mklopt.study(toml(folder, solvers + PROBLEM + slow + greedy), jobs=2).table.set_index("solver")
    assert table["status"].tolist() == ["failed", "failed", "failed", "stalled", "failed", "failed"]
    reasons = {"crash": "exit code 7", "killed": "signal 9", "hang": "hung", "raise": "no luck", "hoard": "600.0 MB"}
    for solver, reason in reasons.items():
        assert reason in table.loc[solver, "message"]
    assert "&lt;b&gt;no luck" in (folder / "out/report.html").read_text("utf-8")
    assert not any(psutil.pid_exists(int(pid)) for _, pid, _ in started(folder))


@pytest.fixture
def pool():
    yield (pool := Pool())
    pool.close()


def order_for(run):
    return Order("", "", cloudpickle.dumps(SimpleNamespace(run=run)), [], 1, 60, np.inf)


def test_a_worker_that_dies_while_another_is_cleared_away_gets_no_order(pool, monkeypatch):
    first, second = pool.acquire(1), pool.acquire(1)

    def crash(worker):
        assert "exit code 7" in worker.run(order_for(lambda _: os._exit(7)))["message"]
        pool.release(worker)

    crash(first)
    monkeypatch.setattr(first, "kill", lambda: crash(second))
    assert pool.acquire(1).run(order_for(lambda _: {"status": "done"}))["status"] == "done"
    assert not second.alive


def test_a_worker_that_is_late_to_start_is_not_said_to_have_hung(pool, monkeypatch):
    monkeypatch.setattr("mklopt.studies.pool.START_TIMEOUT", 0)
    assert "did not start within 0 s" in pool.acquire(1).run(order_for(lambda _: {}))["message"]


@pytest.mark.skipif(not processes.CAN_FORK, reason="workers are forked on Linux only")
def test_forked_workers_draw_different_numbers_and_outlive_their_server(pool):
    order = order_for(lambda _: {"number": np.random.random()})  # noqa: NPY002
    others = set(psutil.Process().children())
    workers = [pool.acquire(1), pool.acquire(1)]
    numbers = {worker.run(order)["number"] for worker in workers}
    (server,) = set(psutil.Process().children()) - others
    server.kill()
    wait_until(lambda: has_ended(server) and server.num_threads() == 1)  # its last thread may end later
    numbers |= {worker.run(order)["number"] for worker in [*workers, pool.acquire(1)]}
    pool.close()
    assert len(numbers) == 5 and set(psutil.Process().children()) == others


def test_a_killed_study_loses_nothing_and_does_nothing_twice(folder):
    file = toml(folder, "threads = 2\n" + scripted(folder, "return", "wait", "last") + PROBLEM)
    with subprocess.Popen([sys.executable, "-m", "mklopt", "study", file]) as process:
        try:
            wait_until(lambda: len(started(folder)) == 2)
            helpers = psutil.Process(process.pid).children(recursive=True)
            assert int(started(folder)[1][1]) in [helper.pid for helper in helpers]
        finally:
            process.kill()
    wait_until(lambda: all(map(has_ended, helpers)))
    assert len(list((folder / "out/runs").glob("*.json"))) == 1
    (folder / "log.go").touch()
    assert (mklopt.study(file).reused, mklopt.study(file).reused) == (1, 3)
    assert [(act, threads) for act, _, threads in started(folder)] == [
        (a, "2") for a in ("return", "wait", "wait", "last")
    ]


def test_changed_data_settings_or_code_never_reuse_a_run(folder, monkeypatch):
    def pretend(order):
        return order.key, {"status": "failed", "message": ""}

    def reused_after(name, old, new):
        (folder / name).write_text((folder / name).read_text().replace(old, new, 1))
        return mklopt.study(file).reused

    monkeypatch.setattr(runner, "run_order", pretend)
    monkeypatch.setattr(Pool, "warm_up", lambda *_: None)
    monkeypatch.setattr("mklopt.studies.fingerprint.PACKAGE", folder / "ours")
    (folder / "ours").mkdir()
    (folder / "ours/driver.py").write_text("one")
    (folder / "mine.py").write_text("class Mine:\n    def iterate(self, *_):\n        from steps import STEP\n")
    (folder / "steps.py").write_text("STEP = 1")
    file = toml(folder, 'solvers = ["auto", "mine:Mine"]\nseeds = [0]\ntol = 1e-3\n' + PROBLEM + "C = [1]")
    assert [mklopt.study(file).reused, mklopt.study(file).reused, mklopt.study(file, retry=True).reused] == [0, 2, 0]
    assert reused_after("mine.py", "*_", "*a") == reused_after("steps.py", "1", "2") == 1
    assert reused_after("study.toml", "1e-3", "1e-4") == reused_after("data.csv", "yes", "no") == 0
    earlier = {run: run.read_bytes() for run in (folder / "out/runs").iterdir()}
    assert reused_after("ours/driver.py", "one", "two") == 0
    assert all(run.read_bytes() == content for run, content in earlier.items())
    assert reused_after("study.toml", "[0]", "[0, 1]") == 2
    assert reused_after("study.toml", "C = [1]", "C = [2, 1]") == 4


def test_ctrl_c_before_any_run_has_ended_still_writes_the_files(folder, monkeypatch):
    def interrupt(order):
        raise KeyboardInterrupt

    monkeypatch.setattr(runner, "run_order", interrupt)
    study = mklopt.study(toml(folder, PROBLEM))
    assert not study.complete and "1 run still to do" in repr(study)
    assert pd.read_csv(folder / "out/results.csv").empty


SCRIPT = """
import multiprocessing, os, sys
import mklopt
from mklopt.base import processes
from mklopt.datasets import make_kernel_classification
from mklopt.solvers.outside import Clarabel

class Noted(Clarabel):
    def memory(self, problem):
        return 3e8

    def call(self, standard, request):
        with open("pids", "a") as file:
            print(os.getpid(), file=file)
        return super().call(standard, request)

class Choosy:
    def iterate(self, problem, start, run):
        multiprocessing.set_start_method("spawn")
        with open("pids", "a") as file:
            print(os.getpid(), file=file)
        yield from Noted().iterate(problem, start, run)

print("started")
processes.CAN_FORK &= sys.argv[1] == "fork"
X, y, _ = make_kernel_classification(30)
problems = [{"data": (X, y), "formulation": "skm"}]
print(*mklopt.study({"out": "out", "solvers": [Choosy()], "problems": problems}).table["status"])
"""


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_script_without_a_main_guard_runs_once_with_its_own_classes(tmp_path, start):
    """Its outside solver gets a process of its own, inside the study's worker."""
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py", start], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["started", "optimal"] and "Traceback" not in done.stderr
    assert len(set((tmp_path / "pids").read_text().split())) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="it signals a process group")
def test_ctrl_c_keeps_the_runs_that_are_done_and_ends_the_workers(folder):
    command = [sys.executable, "-m", "mklopt", "study", toml(folder, scripted(folder, "return", "wait") + PROBLEM)]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: len(started(folder)) == 2 and any((folder / "out/runs").glob("*.json")))
            helpers = psutil.Process(process.pid).children(recursive=True)
            os.killpg(process.pid, signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert process.returncode == 130 and all(map(has_ended, helpers))
    assert len(list((folder / "out/runs").glob("*.json"))) == 1


def test_a_dask_cluster(folder):
    distributed = pytest.importorskip("distributed")
    solvers = ["auto", Scripted(str(folder / "log"), "crash")]
    settings = {"out": folder / "out", "solvers": solvers, "problems": [{"data": (X, Y), "formulation": "svm"}]}
    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(folder)}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **places) as cluster:
        study = mklopt.study(settings, scheduler=cluster.scheduler_address)
    assert study.table["status"].tolist() == ["optimal", "failed"]
    assert int(started(folder)[0][1]) != os.getpid()
    assert mklopt.study(settings).reused == 2


def test_a_dict_may_hold_python_objects(folder):
    problem = MappingProxyType({"data": folder / "data.csv", "formulation": "svm", "drop": ("a",)})
    numbers = {"seeds": range(2), "test_size": np.float64(0.5), "timeout": np.inf, "max_iterations": np.int64(1000)}
    study = mklopt.study({"out": folder / "out", "solvers": ("auto",), "problems": (problem,), **numbers})
    assert study.table["status"].tolist() == ["optimal"] * 2


MISTAKES = [
    ("solver = ['auto']\n" + PROBLEM, "no key 'solver'. Did you mean 'solvers'"),
    ("solvers = ['clarabell']\n" + PROBLEM, "problem 1: there is no solver 'clarabell'"),
    ("solvers = ['block-coordinate']\n" + PROBLEM, "does not fit"),
    ("solvers = ['nowhere:Mine']\n" + PROBLEM, "No module named 'nowhere'"),
    ("solvers = [{class = 'tests.quadratic:Shrink', settings = {step = 1}}]\n" + PROBLEM, "step"),
    ("seeds = 3\n" + PROBLEM, "seeds must be a list"),
    ("seeds = [1, 1]\n" + PROBLEM, r"seeds must be a list of different whole numbers, not \[1, 1\]"),
    (PROBLEM + PROBLEM + "header = 1", "problem 2: header must be true or false, not 1"),
    (PROBLEM.replace('"data.csv"', '["X.csv", "y.csv"]'), "problem 1: data must be a path in quotes"),
    ("solvers = [{name = 'auto', label = 1}]\n" + PROBLEM, "label must be text in quotes"),
    ("test_size = 30\n" + PROBLEM, "test_size must be a share"),
    ("test_size = 0.01\n" + PROBLEM, "too few samples"),
    ("max_time = '60'\n" + PROBLEM, "max_time must be"),
    ("seeds = [0\n" + PROBLEM, "line 3"),
    ("", "'problems' is missing"),
    (PROBLEM + PROBLEM.replace("svm", "svn"), "problem 2: there is no formulation 'svn'. Did you mean 'svm'"),
    (PROBLEM + "c = 1", "Did you mean 'C'"),
    (PROBLEM + "C = [1, -1]", "C must be a positive number, not -1"),
    (PROBLEM + "C = []", "grid of C is empty"),
    (PROBLEM + "target = 'class'", "no column 'class'"),
    (PROBLEM + "kernels = ['Gauss(1)']", "Did you mean 'gaussian'"),
    (PROBLEM + "kernels = ['Linear(columns=[\"e\"])']", "columns 'e'"),
    (PROBLEM.replace("data.csv", "date.csv"), "date.csv: No such file"),
    (PROBLEM + PROBLEM + "tol = 0.1", "label"),
    (PROBLEM.replace('formulation = "svm"', 'estimator = "sklearn.svm:SVC"\ngama = 1'), "Did you mean 'gamma'"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_a_mistake_is_named_before_any_run(folder, text, message):
    with pytest.raises(ValueError, match=f"study.toml: .*{message}"):
        mklopt.study(toml(folder, text))
    assert not (folder / "out").exists()
