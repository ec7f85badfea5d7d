"""A toy formulation with a known optimum, and solvers that behave and misbehave."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mklopt.formulations import Point, Problem
from mklopt.solvers import Candidate


@dataclass(frozen=True, eq=False)
class Pair(Point):
    weights: np.ndarray
    multiplier: np.ndarray

    dual_parts = ("multiplier",)


class Quadratic(Problem):
    """min c + ½‖x - b‖² + ½‖x‖², whose dual is max c + u'b - ‖u‖². The optimum is c + ‖b‖²/4, at x = u = b/2."""

    def __init__(self, b, c=1.0):
        self.b, self.c = np.array(b, float), c
        self.arguments = {"b": self.b, "c": c}

    @property
    def sizes(self):
        return {"m": len(self.b)}

    def summary(self, point):
        return pd.Series(point.weights, name="weight")

    def start(self):
        return Pair(np.zeros_like(self.b), np.zeros_like(self.b))

    def certify(self, weights, multiplier=None):
        x, u = np.array(weights), np.array(weights if multiplier is None else multiplier)
        return self.bounds(self.c + (np.sum((x - self.b) ** 2) + x @ x) / 2, self.c + u @ self.b - u @ u, Pair(x, u))


class NotConvex(Quadratic):
    convex = False

    def certify(self, weights, multiplier=None):
        bounds = super().certify(weights, multiplier)
        return self.bounds(bounds.primal, np.nan, bounds.point)


@dataclass(frozen=True)
class Shrink:
    """Each step multiplies the error by `factor`, and so the gap by its square."""

    factor: float = 0.5
    title = "shrinking"

    def iterate(self, problem, start, run):
        x = start.weights
        while True:
            x = problem.b / 2 + self.factor * (x - problem.b / 2)
            run.count("products", 3)
            yield Candidate(weights=x, estimate=None if problem.convex else np.abs(x - problem.b / 2).max())


@dataclass(frozen=True)
class Raises:
    error: BaseException

    def iterate(self, problem, start, run):
        yield Candidate(weights=problem.b / 4)
        raise self.error


@dataclass(frozen=True)
class Scripted:
    """For studies. It logs each run as it starts, does as told, and offers the start."""

    log: str
    act: str = "return"

    def iterate(self, problem, start, run):
        with Path(self.log).open("a") as log:
            print(self.act, os.getpid(), os.environ["OMP_NUM_THREADS"], file=log)
        print("this must not disturb the worker's answers")
        hoard = []
        while self.act in ("hang", "hoard") or (self.act == "wait" and not Path(self.log + ".go").exists()):
            hoard.append(np.ones(2_000_000 if self.act == "hoard" else 0))
            time.sleep(0.005 if len(hoard) < 60 else 0.1)
            del hoard[60:]
        if self.act == "crash":
            os._exit(7)
        if self.act == "killed":
            os.kill(os.getpid(), 9)
        if self.act == "raise":
            raise RuntimeError("<b>no luck</b>")
        yield Candidate(**start.parts())
