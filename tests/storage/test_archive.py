import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import mklopt
from mklopt.formulations import SKM, LanckrietQCQP, LpMKL, SparseInverseCovariance, SparsePCA
from mklopt.kernels import Gaussian, KernelBank, Linear, Polynomial
from tests.quadratic import Pair, Quadratic, Shrink

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(24, 3)), [f"s{i}" for i in range(24)], ["a", "b", "c"])
TRAIN, NEW = X[:20], X[20:]
Y = pd.Series(np.where(TRAIN["a"] > 0, "up", "down"), TRAIN.index)
KERNELS = [Gaussian(0.5, columns=["a", "c"]), Polynomial(2, name="square"), Linear()]


def cubic(A, B):
    return (1 + A @ B.T) ** 3


def matrices(rows):
    return {"linear": rows @ TRAIN.T, "cubic": cubic(rows, TRAIN)}


def diagonals(rows):
    return [(rows**2).sum(axis=1), (1 + (rows**2).sum(axis=1)) ** 3]


def saved(result, tmp_path, **options):
    result.save(tmp_path / "result")
    return mklopt.load(tmp_path / "result", **options)


def rewritten(path, old, new):
    arrays = dict(np.load(path))
    manifest = json.dumps(json.loads(arrays["manifest"].tobytes())).replace(old, new)
    with path.open("wb") as file:
        np.savez(file, **arrays | {"manifest": np.frombuffer(manifest.encode(), np.uint8)})
    return path


CASES = {
    "named columns": lambda: (SKM(KernelBank(TRAIN, KERNELS, "variance"), Y), [NEW[["c", "b", "a"]]]),
    "sparse": lambda: (LpMKL(KernelBank(sparse.csr_array(TRAIN), KERNELS[1:]), np.arange(20) % 3), [NEW.to_numpy()]),
    "matrices": lambda: (
        SKM(KernelBank.from_matrices(matrices(TRAIN), "diagonal"), Y),
        [matrices(NEW), diagonals(NEW)],
    ),
    "unlabelled": lambda: (LanckrietQCQP(matrices(TRAIN), Y[3:], class_weight={"up": 2}), []),
    "regression": lambda: (SKM(KernelBank(TRAIN, KERNELS), TRAIN["b"], loss="epsilon_insensitive"), [NEW]),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_loaded_result_predicts_and_certifies_as_before(case, tmp_path):
    problem, new = case()
    result = mklopt.solve(problem, tol=1e-4)
    loaded = saved(result, tmp_path)
    assert loaded.decision_function(*new) == pytest.approx(result.decision_function(*new), abs=1e-9)
    assert loaded.predict(*new).tolist() == pytest.approx(result.predict(*new).tolist())
    assert loaded.weights.equals(result.weights) and loaded.trace.equals(result.trace)
    assert (loaded.row, loaded.message) == (result.row, result.message)
    assert loaded.problem.certify(**loaded.point.parts()).dual == pytest.approx(result.dual)


@pytest.mark.parametrize("formulation", [SparseInverseCovariance, SparsePCA])
def test_matrix_problems_keep_their_names(formulation, tmp_path):
    result = mklopt.solve(formulation.from_samples(X))
    loaded = saved(result, tmp_path)
    assert loaded.problem.names == ["a", "b", "c"]
    assert loaded.problem.certify(**loaded.point.parts()).primal == pytest.approx(result.primal)


def test_your_own_code_must_be_passed_in(tmp_path):
    result = mklopt.solve(SKM(KernelBank(TRAIN, [cubic]), Y), tol=1e-4)
    with pytest.raises(ValueError, match="needs your own 'cubic'"):
        saved(result, tmp_path)
    assert saved(result, tmp_path, known=[cubic]).predict(NEW).tolist() == result.predict(NEW).tolist()
    assert saved(mklopt.solve(Quadratic([2.0]), Shrink()), tmp_path, known=[Quadratic, Pair]).problem.b == [2]


def test_functions_that_a_file_could_not_tell_apart_are_refused(tmp_path):
    bank = KernelBank(TRAIN, [lambda A, B: A @ B.T, lambda A, B: cubic(A, B)])
    with pytest.raises(ValueError, match="two are called '<lambda>'"):
        mklopt.solve(SKM(bank, Y), tol=1e-2).save(tmp_path / "result")


def test_a_file_cannot_name_code_to_import(tmp_path):
    mklopt.solve(Quadratic([2.0]), Shrink()).save(path := tmp_path / "result")
    with pytest.raises(ValueError, match="never loaded"):
        mklopt.load(rewritten(path, '"Quadratic"', '"tabnanny.NannyNag"'), known=[Pair])
    assert "tabnanny" not in sys.modules


def test_other_files_are_refused(tmp_path):
    mklopt.solve(Quadratic([2.0]), Shrink()).save(path := tmp_path / "result")
    with pytest.raises(ValueError, match="version 3"):
        mklopt.load(rewritten(path, '"version": 2', '"version": 3'))
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match="cut short"):
        mklopt.load(path)


def test_format_version_1_still_loads():
    """The SVM on the points -1 and +1 of a line is f(x) = x."""
    result = mklopt.load(Path(__file__).parents[1] / "stored/version_1/result-of-0.1.0.npz")
    assert (result.status, result.primal) == ("optimal", pytest.approx(0.5))
    assert result.decision_function([[-3], [0.5]]) == pytest.approx([-3, 0.5], abs=1e-5)
    assert result.predict([[-3], [0.5]]).tolist() == ["left", "right"]
