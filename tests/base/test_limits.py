"""The limits on memory and on time."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import mklopt
from mklopt.base import deadline, memory
from mklopt.base.linalg import cholesky
from mklopt.formulations import SKM, LanckrietSDP, Lasso, LinearMKL, SparseInverseCovariance
from mklopt.kernels import Gaussian, KernelBank
from mklopt.solvers import Candidate

pytestmark = pytest.mark.filterwarnings("ignore::mklopt.NotOptimalWarning")

X = np.random.default_rng(0).standard_normal((2000, 2))
SMALL = SKM(KernelBank(X[:30], [Gaussian(0.5), Gaussian(2)]), X[:30, 0] > 0)


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("0::/jobs/mine", {"jobs/memory.max": "3000000", "jobs/mine/memory.max": "max"}),
        ("0::/not/seen/from/inside", {"memory.max": "3000000"}),
        (
            "4:cpu,memory:/mine",
            {"memory/mine/memory.limit_in_bytes": "3000000", "memory/memory.limit_in_bytes": "9" * 18},
        ),
    ],
)
def test_a_containers_limit_counts(line, files, tmp_path, monkeypatch):
    for name, text in (files | {"own": f"7:pids:/other\n{line}"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.delenv("MKLOPT_MEMORY", raising=False)
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_container_limit", memory._container_limit.__wrapped__)
    assert memory.memory_limit() == 1.5e6


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_ulimit_counts_even_against_the_setting():
    code = "from mklopt.base.memory import memory_limit; print(memory_limit())"
    command = f"ulimit -v 1000000; MKLOPT_MEMORY=1e12 {sys.executable} -c '{code}'"
    assert 5e8 < float(subprocess.check_output(["bash", "-c", command])) < 1.024e9


def test_classes_count_toward_the_limit(monkeypatch):
    monkeypatch.setenv("MKLOPT_MEMORY", "2e8")
    for pose in (lambda y: SKM(KernelBank(X, Gaussian()), y), lambda y: LinearMKL(X, y)):
        pose(np.arange(2000) % 10)
        with pytest.raises(ValueError, match="1,000 classes on 2,000 rows is too large"):
            pose(np.arange(2000) % 1000)


def test_nothing_is_made_dense_past_the_limit():
    huge = sparse.eye_array(10**6, format="csr")
    for pose in (SparseInverseCovariance.from_samples, KernelBank.from_matrices):
        with pytest.raises(ValueError, match="MKLOPT_MEMORY"):
            pose(huge)


def test_a_factorisation_that_would_end_too_late_is_never_begun(monkeypatch):
    monkeypatch.setattr(deadline, "_flops_per_second", lambda: 1.0)

    class Slow:
        def iterate(self, problem, start, run):
            yield Candidate(alpha=np.full(30, 0.1))
            cholesky(np.eye(2000))
            raise AssertionError("it was begun")

    result = mklopt.solve(SMALL, Slow(), max_time=1000)
    assert (result.status, result.iterations) == ("time_limit", 1) and result.dual > 0


def test_a_pass_over_kernels_ends_at_the_deadline():
    bank = KernelBank(X, [Gaussian(gamma) for gamma in range(1, 9)])
    with pytest.raises(deadline.OutOfTime), deadline.until(-1.0):
        bank.apply(np.ones(8), X[:, 0])


@pytest.mark.parametrize("pose", [lambda: LanckrietSDP(SMALL.bank, X[:30, 0] > 0), lambda: Lasso(X, X[:, 0], 0)])
def test_a_presolve_that_would_end_too_late_leaves_no_point(pose, monkeypatch):
    monkeypatch.setattr(deadline, "seconds_for", lambda flops: flops)
    result = mklopt.solve(pose(), max_time=10)
    assert (result.status, result.point, result.gap) == ("time_limit", None, np.inf)
