"""The C++ program of the SMO-MKL and SPG-GMKL papers. GMKL_TRAIN names its `svm-train`, which has no package.

It divides each kernel by its trace, and replaces ‖η‖_p ≤ 1 by the penalty (λ/2) ‖η‖_p². It is given the λ that matches our
optimum, and is stopped as soon as its own log shows the accuracy asked for.
"""

import os
import re
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

import numpy as np
from sklearn.datasets import dump_svmlight_file

ABSENT = "absent (set GMKL_TRAIN)"


def _half_support(result):
    return result.problem.weight_set.support(result.problem.quadratic_forms(result.point.alpha)) / 2


@contextmanager
def _log(folder, limit, **options):
    flags = [str(word) for flag, value in options.items() for word in (f"-{flag}", value)]
    command = [
        os.environ["GMKL_TRAIN"],
        "-s",
        "0",
        "-h",
        "0",
        "-j",
        "1",
        "-g",
        "3",
        *flags,
        "-k",
        "kernels",
        "data",
        "model",
    ]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        alarm = threading.Timer(limit, process.kill)
        alarm.start()
        try:
            yield process.stdout
        finally:
            alarm.cancel()
            process.kill()


def spg_seconds(result, tol=1e-3):
    """Its solver's CPU seconds to a gap of `tol` on the SKM that `result` solved; reading the kernels is left out."""
    if "GMKL_TRAIN" not in os.environ:
        return ABSENT
    problem, scale = (
        result.problem,
        _half_support(result) ** (1 / 3),
    )  # at λ = 1, which suits it best, its weights sum to this
    with tempfile.TemporaryDirectory() as name:
        folder, (m, n, _) = Path(name), problem.kernels.shape
        for index in range(m):
            np.savetxt(folder / str(index), problem.kernels[index], "%.12g", header=f"{n} {n}", comments="")
        (folder / "kernels").write_text("".join(f"-t 4 -f {index}\n" for index in range(m)))
        np.savetxt(folder / "data", problem.loss.signs, "%d")
        with _log(folder, 120, f=1, o=1, l=1, a=m, c=problem.C / scale, m=2000) as log:
            seconds = 0.0
            for line in log:
                if (gap := re.search(r"Dual=\S+ gap=(\S+)", line)) and float(gap[1]) * scale <= tol * result.primal:
                    return seconds
                seconds = float(found[1]) if (found := re.search(r"time=(\S+)", line)) else seconds
    return f"not reached in {seconds:.1f}"


def smo_seconds(result, X, gammas, limit, tol=1e-3):
    """Wall seconds until its dual is within `tol` of the optimum that `result` proved, and how far short it then is."""
    if "GMKL_TRAIN" not in os.environ:
        return ABSENT, np.nan
    problem, penalty = result.problem, _half_support(result)
    with tempfile.TemporaryDirectory() as name:
        dump_svmlight_file(X, problem.loss.signs[:, 0], f"{name}/data", zero_based=False)
        Path(name, "kernels").write_text("".join(f"-t 2 -g {gamma}\n" for gamma in gammas))
        options = {"f": 0, "o": problem.p, "l": penalty / X.shape[0] ** 2, "a": len(gammas), "c": problem.C, "m": 6000}
        began, short = perf_counter(), np.inf
        with _log(name, limit, **options) as log:
            for line in log:
                if found := re.search(r"obj=(\S+?),?\s", line):
                    short = (result.dual + penalty / 2 - abs(float(found[1]))) / result.dual
                if short <= tol:
                    break
            return perf_counter() - began, short
