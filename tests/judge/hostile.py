"""Seeded problems of every convex formulation on hostile data, and the verdict of the judge on a run of each."""

import warnings
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from scipy import sparse

import mklopt
from mklopt import formulations, kernels
from tests.judge import exact

TOL = 1e-6
HAZARDS = (
    *("none", "offset", "offsets", "units", "one unit", "mixed units"),
    *("outlier", "heavy tails", "clusters", "near singular", "repeats", "zeros"),
)


class Case(NamedTuple):
    tag: str
    problem: object
    solver: str
    bounds: object  # from a point to its primal and dual value, as for a problem that is minimised
    disproves_ray: object = None  # from a ray to why it proves nothing, or ""


class Verdict(NamedTuple):
    tag: str
    status: str  # "refused" for a ValueError
    fault: str = ""


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def __call__(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def power(self, low, high):
        return 10.0 ** int(self.rng.integers(low, high + 1))

    def table(self, n, d):
        """A hazard, a table that has it, and a harmless signal that a linear function of the table separates at 0."""
        rng, hazard = self.rng, self(*HAZARDS)
        X = rng.standard_normal((n, d))
        X[:, 0] += 0.1 * np.sign(X[:, 0])
        signal, j = X[:, 0].copy(), rng.integers(d)
        if hazard == "offset":
            X[:, j] = X[:, j] * self(1, 1, 600) + self.power(2, 9)
        elif hazard == "offsets":
            X += self.power(2, 9)
        elif hazard == "units":
            X *= self.power(-15, 15)
        elif hazard == "one unit":
            X[:, j] *= self.power(-15, 15)
        elif hazard == "mixed units":
            X *= 10.0 ** rng.integers(-15, 16, d)
        elif hazard == "outlier":
            X[rng.integers(n), j] *= self.power(3, 12)
        elif hazard == "heavy tails":
            X /= np.abs(rng.standard_normal((n, d)))
        elif hazard == "clusters" and d > 1:
            X[rng.random(n) < self(0.3, 0.7), 1:] += self.power(2, 8)
        elif hazard == "near singular" and d > 1:
            X[:, 0] = X[:, 1] + self.power(-12, -4) * X[:, 0]
        elif hazard == "repeats":
            X = np.sign(X) * np.ceil(np.abs(X))
        elif hazard == "zeros":
            X[:, 1:] *= rng.random((n, d - 1)) < 0.2
        return hazard, X, signal

    def targets(self, signal, losses):
        """The loss, y, C, the sample weights, and whether the classes are separable."""
        rng, n, loss = self.rng, len(signal), self(*losses)
        noisy, C, separable = signal + 0.5 * rng.standard_normal(n), self(1.0, 1.0, 100.0, 1e-3, 1e4), False
        y = np.digitize(noisy, np.quantile(noisy, self([0.5], [0.5], [0.3, 0.6])))
        if loss == "epsilon_insensitive":
            y = noisy * self(1, 1, 1e3, 1e-6) + self(0, 0, 1e6, 1e9)
        elif loss == "one_class":
            y = None
        elif rng.random() < 0.3:
            C, separable = np.inf, rng.random() < 0.6 and np.ptp(np.sign(signal)) > 0
            y = (signal > 0 if separable else noisy > np.median(noisy)).astype(int)
        weights = np.ones(n)
        if rng.random() < 0.25 and not separable:
            weights = np.exp(rng.standard_normal(n) * self(1, 4)) * (rng.random(n) > 0.1)
        return loss, y, C, weights, separable


def kernel_list(draw, X):
    d = X.shape[1]
    gamma = float(1 / max(np.median(((X[:, None] - X[:8]) ** 2).sum(axis=2)), 1e-40))

    def kernel(kind, columns=None, **parameters):
        return {"kind": kind, "columns": columns, **parameters}

    def on_column(j):
        width = float(draw(1e-4, 1, 50, 399) / max(np.ptp(X[:, j]) ** 2, 1e-40))
        return [
            kernel("Gaussian", [j], gamma=width),
            kernel("Polynomial", [j], degree=draw(1, 2, 5), gamma=1.0, offset=1.0),
        ]

    polynomial = kernel("Polynomial", degree=draw(1, 2, 3), gamma=draw(1.0, gamma), offset=draw(0.0, 1.0))
    families = {
        "linear": [kernel("Linear")],
        "per feature": [kernel("Linear", [j]) for j in range(min(d, 5))],
        "default": [kernel("Gaussian", gamma=gamma * x) for x in (0.5, 2)] + [polynomial, kernel("Linear")],
        "widths": [kernel("Gaussian", gamma=gamma * draw.power(-12, 3)) for _ in range(3)],
        "fixed": [kernel("Gaussian", gamma=1.0), kernel("Laplacian", gamma=0.1)],
        "one column": [each for j in range(min(d, 2)) for each in on_column(j)],
        "polynomial": [polynomial],
    }
    return (name := draw(*families)), families[name]


def kernel_case(draw, name):
    n, d = draw(12, 30, 50), draw(1, 3, 6, 12)
    hazard, X, signal = draw.table(n, d)
    family, listed = kernel_list(draw, X)
    listed = listed[-1:] if name == "SVM" else listed
    losses = ["squared_hinge"] if name == "TraceCriterion" else ["hinge", "hinge", "squared_hinge"]
    if name not in ("TraceCriterion", "LanckrietSDP"):
        losses += ["epsilon_insensitive", "one_class"]
    loss, y, C, weights, separable = draw.targets(signal, losses)
    y = np.minimum(y, 1) if name == "LanckrietSDP" else y
    normalize, p = draw(None, None, "trace", "diagonal", "variance"), draw(1.33, 2.0, np.inf) if name == "LpMKL" else 1
    made = [getattr(kernels, k["kind"])(**{key: value for key, value in k.items() if key != "kind"}) for k in listed]
    if supplied := draw.rng.random() < 0.15:
        bank = kernels.KernelBank.from_matrices(kernels.KernelBank(X, made).matrices(), normalize)
        listed, normalize = (
            list(bank.supplied.stack),
            None if normalize == "diagonal" else normalize,
        )  # as it was clipped
    else:
        bank = kernels.KernelBank(draw(np.asarray, np.asarray, sparse.csr_array)(X), made, normalize, draw(2**29, 2e4))
    options = {"sample_weight": weights} | ({} if name == "TraceCriterion" else {"loss": loss})
    problem = getattr(formulations, name)(bank, y, C, **options, **({"p": p} if name == "LpMKL" else {}))
    margins = exact.Margins(loss, y, C, weights)

    def disproves_ray(ray):
        sees_all = not supplied and {0, min(1, d - 1)} <= {j for k in listed for j in k["columns"] or range(d)}
        homogeneous = sees_all and family == "polynomial" and not listed[0]["offset"] and listed[0]["degree"] > 1
        if separable and sees_all and not homogeneous and normalize != "diagonal":
            return "the classes are separable"
        return "the ray's sides are apart" if exact.ray_distance(listed, X, normalize, margins, ray) > 1e-12 else ""

    solver = draw("auto", "auto", "auto", "interior-point", "newton", "active-set", "first-order", "clarabel")
    tag = f"{name} {hazard}, {family}{' supplied' * supplied}, {n} x {d}, {normalize}, {loss}, C={C:g}, {solver}"
    return Case(
        tag,
        problem,
        solver,
        lambda point: exact.kernel_bounds(listed, X, normalize, margins, name, p, point),
        disproves_ray,
    )


def linear_case(draw, name):
    hazard, X, signal = draw.table(draw(12, 40, 100), draw(1, 3, 12))
    loss, y, C, weights, separable = draw.targets(signal, ["squared_hinge"])
    problem = formulations.LinearMKL(draw(np.asarray, sparse.csr_array)(X), y, C, sample_weight=weights)
    margins, solver = exact.Margins(loss, y, C, weights), draw("auto", "auto", "block-coordinate", "clarabel")

    def disproves_ray(ray):
        columns = [{"kind": "Linear", "columns": [j]} for j in range(X.shape[1])]
        apart = exact.ray_distance(columns, X, None, margins, ray) > 1e-20
        return "the classes are separable" if separable else "the ray's sides are apart" if apart else ""

    tag = f"{name} {hazard}, {X.shape}, C={C:g}, {solver}"
    return Case(tag, problem, solver, lambda point: exact.linear_bounds(X, margins, point), disproves_ray)


def lasso_case(draw, name):
    hazard, A, signal = draw.table(draw(5, 30, 100), draw(2, 6, 12))
    A = draw(A, np.column_stack([np.ones(len(A)), A]), np.column_stack([A, A[:, 0]]))
    b = (signal + draw(0.0, 1e-6, 0.5) * draw.rng.standard_normal(len(A))) * draw(1, 1, 1e-12, 1e12) + draw(0, 0, 1e9)
    penalty = float(draw(0, 0, 1e-9, 1e-3, 0.1, 2) * np.abs(b @ A).max())
    solver = draw("auto", "auto", "first-order", "clarabel")
    tag = f"{name} {hazard}, {A.shape}, penalty {penalty:g}, {solver}"
    return Case(tag, formulations.Lasso(A, b, penalty), solver, lambda point: exact.lasso_bounds(A, b, penalty, point))


def moments(draw):
    hazard, X, _ = draw.table(draw(6, 30, 100), draw(2, 5, 10))
    X = X - draw(X.mean(axis=0), X.mean(axis=0), 0.0)
    S = X.T @ X / len(X)
    return hazard, (S + S.T) / 2


def covariance_case(draw, name):
    hazard, S = moments(draw)
    penalty = float(draw(0, 1e-9, 1e-3, 0.1) * draw(1.0, np.median(S.diagonal())))
    solver = draw("auto", "auto", "interior-point", "newton", "active-set", "first-order", "admm")
    return Case(
        f"{name} {hazard}, p={len(S)}, penalty {penalty:g}, {solver}",
        formulations.SparseInverseCovariance(S, penalty),
        solver,
        lambda point: exact.covariance_bounds(S, penalty, point),
        lambda ray: "" if exact.is_unbounded(S, penalty, ray) else "the objective rises along the ray",
    )


def sparse_pca_case(draw, name):
    hazard, S = moments(draw)
    k, solver = min(draw(1, 2, 4), len(S)), draw("auto", "auto", "interior-point", "first-order", "scs")
    tag = f"{name} {hazard}, p={len(S)}, k={k}, {solver}"
    return Case(tag, formulations.SparsePCA(S, k), solver, lambda point: exact.sparse_pca_bounds(S, k, point))


MAKERS = {
    **dict.fromkeys(["SVM", "SKM", "LpMKL", "LanckrietQCQP", "TraceCriterion", "LanckrietSDP"], kernel_case),
    "LinearMKL": linear_case,
    "Lasso": lasso_case,
    "SparseInverseCovariance": covariance_case,
    "SparsePCA": sparse_pca_case,
}


def case_of(seed):
    """The formulations take turns."""
    name = list(MAKERS)[seed % len(MAKERS)]
    return MAKERS[name](Draw(seed), name)


def verdict(seed, **limits):
    with warnings.catch_warnings(action="ignore"):
        try:
            case = case_of(seed)
        except ValueError as error:
            return Verdict(str(error), "refused")
        result = mklopt.solve(case.problem, case.solver, tol=TOL, **limits)
    return Verdict(case.tag, result.status, fault_of(case, result))


def fault_of(case, result):
    """What the result claims and its point doesn't prove, or "". Bounds must hold whatever the status, with no slack."""
    try:
        if result.ray is not None:
            return case.disproves_ray(result.ray)
        primal, dual = case.bounds(result.point)
    except AssertionError as error:
        return str(error)
    sign = -1 if case.problem.maximises else 1
    if primal > Decimal(sign * result.primal):
        return f"the primal is {sign * float(primal)!r}, not {result.primal!r}"
    if dual < Decimal(sign * result.dual):
        return f"the dual is {sign * float(dual)!r}, not {result.dual!r}"
    return ""
