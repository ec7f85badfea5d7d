"""Compiled loops: Ctrl-C inside them, and their cache."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import joblib
import numpy as np
import pytest
from numba.core import config

from mklopt.base import threads
from mklopt.base.arrays import Array
from mklopt.base.jit import compiled


@compiled
def until_told(flags: Array) -> tuple[Array, Array]:
    while not flags[1]:
        flags[int(flags[2])] += 1  # to a place that the compiler does not know, so it reads the flag again
    return flags.copy(), flags.copy()


def test_ctrl_c_in_a_loop_that_returns_arrays_is_a_keyboard_interrupt():
    until_told(np.ones(3))
    flags = np.zeros(3)

    def press():
        while not flags[0]:
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGINT)
        flags[1] = 1

    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        until_told(flags)


def test_the_cache_notices_a_change_to_a_loop_in_another_file(tmp_path):
    header = "from mklopt.base.jit import compiled\n"
    (tmp_path / "caller.py").write_text(
        f"{header}from callee import inner\n@compiled\ndef outer():\n    return inner()"
    )
    command = [sys.executable, "-B", "-c", "import caller; print(caller.outer())"]
    for value in (1, 2):
        (tmp_path / "callee.py").write_text(f"{header}@compiled\ndef inner():\n    return {value}")
        assert int(subprocess.check_output(command, cwd=tmp_path)) == value


def test_ctrl_c_inside_a_callback_of_the_compiler_is_not_lost(monkeypatch):
    @compiled
    def double(x: float) -> float:
        return 2 * x

    press = ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))
    add_overload = double.add_overload
    monkeypatch.setattr(double, "add_overload", lambda result: (press(), add_overload(result)))
    with pytest.raises(KeyboardInterrupt):
        double(1.0)
    assert double(1.0) == 2


def run(code, **settings):
    command = [sys.executable, "-W", "error", "-c", code]
    return subprocess.run(
        command, env=os.environ | settings, capture_output=True, text=True, cwd=Path(__file__).parents[2]
    )


def test_other_code_compiles_as_if_mklopt_were_not_there():
    from numba import njit
    from numba.experimental import jitclass

    @jitclass
    class Box:
        x: float

        def __init__(self, x):
            self.x = x

    generated = {}
    exec("def twice(x): return 2 * x", generated)  # so it has no module
    assert (Box(1.5).x, njit(generated["twice"])(2)) == (1.5, 4)


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_damaged_cache_is_compiled_again_and_mended(tmp_path, monkeypatch, ending):
    def compiles():
        loop = compiled(halved)
        assert loop(3.0) == 1.5
        return not loop.stats.cache_hits

    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    assert [compiles(), compiles()] == [True, False]
    for file in tmp_path.rglob(f"*.{ending}"):
        file.write_bytes(file.read_bytes()[:20])
    assert [compiles(), compiles()] == [True, False]


def halved(x: float) -> float:
    return x / 2


def test_every_solver_runs_with_the_compiler_switched_off():
    done = run("from tests.uncompiled import main; main()", NUMBA_DISABLE_JIT="1")
    assert done.returncode == 0, done.stderr


def test_without_a_visible_blas_the_variables_or_the_cores_give_the_threads(monkeypatch):
    monkeypatch.setattr(threads, "_blas", list)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert threads.thread_count() == 3
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert threads.thread_count() == joblib.cpu_count()
