"""Both bounds, recomputed from a returned point by the definitions, in decimal arithmetic of 80 digits.

Every float64 converts exactly, and nothing here comes from mklopt. A dual point that misses an equality by its rounding is
first made to meet it, so that each bound is a true one.
"""

from decimal import Decimal, localcontext
from fractions import Fraction
from functools import wraps

import numpy as np

INF = Decimal("Infinity")


def in_80_digits(function):
    @wraps(function)
    def run(*arguments, **options):
        with localcontext(prec=80):
            return function(*arguments, **options)

    return run


def exact(values):
    return np.frompyfunc(Decimal, 1, 1)(np.asarray(values, float))


def roots(values):
    return np.frompyfunc(Decimal.sqrt, 1, 1)(values)


def positive(values):
    return np.maximum(values, Decimal(0))


def decay(exponents):
    """exp(-t) for a symmetric t, with 30 digits after the point."""
    lower = np.tril_indices(len(exponents))
    values = np.empty_like(exponents)
    with localcontext(prec=34):
        values[lower] = values.T[lower] = [(-t).exp() if t < 200 else Decimal(0) for t in exponents[lower]]
    return values


def kernel_matrix(kernel, X, normalize):
    """`kernel` is a matrix, or a dict of `kind`, `columns` and the parameters."""
    if isinstance(kernel, np.ndarray):
        K = exact(kernel)
    else:
        X = exact(X[:, kernel["columns"] or slice(None)])
        if kernel["kind"] == "Linear":
            K = X @ X.T
        elif kernel["kind"] == "Polynomial":
            K = (Decimal(kernel["offset"]) + Decimal(kernel["gamma"]) * (X @ X.T)) ** kernel["degree"]
        else:
            distances = (abs(X[:, None] - X) ** (2 if kernel["kind"] == "Gaussian" else 1)).sum(axis=2)
            K = decay(Decimal(kernel["gamma"]) * distances)
    if normalize == "diagonal":
        lengths = roots(np.where(K.diagonal() > 0, K.diagonal(), Decimal(1)))
        return K / np.outer(lengths, lengths)
    size = {None: 1, "trace": K.trace(), "variance": centred_trace(K) / len(K)}[normalize]
    return K / size if size > 0 else K


def centred_trace(K):
    centred = K.trace() - K.sum() / len(K)
    return centred if centred > Decimal("1e-70") * K.trace() else Decimal(0)


def pivots(matrix):
    """Those of Gaussian elimination. All are positive exactly if the matrix is positive definite."""
    matrix, found = matrix.copy(), []
    for j in range(len(matrix)):
        found.append(matrix[j, j])
        if matrix[j, j] <= 0:
            break
        matrix[j + 1 :, j + 1 :] -= np.outer(matrix[j + 1 :, j], matrix[j, j + 1 :]) / matrix[j, j]
    return found


def is_definite(matrix):
    return min(pivots(matrix)) > 0


def log_det(matrix):
    return sum(pivot.ln() for pivot in pivots(matrix)) if is_definite(matrix) else -INF


def largest_eigenvalue(matrix):
    """From above, by bisection around the value that float64 gives."""
    size = abs(matrix).sum() + Decimal("1e-300")
    low, high = (Decimal(np.linalg.eigvalsh(matrix.astype(float))[-1]) + side * size / 10**13 for side in (-1, 1))
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (low, middle) if is_definite(middle * exact(np.eye(len(matrix))) - matrix) else (middle, high)
    return high


class Margins:
    """A loss. Arrays have the shape (n, outputs)."""

    def __init__(self, loss, y, C, weights, epsilon=0.1, nu=0.5):
        self.loss, self.epsilon = loss, Decimal(epsilon)
        self.counts = weights[:, None] > 0
        self.hard, self.signs = np.isinf(C), Decimal(1)
        self.costs = exact(weights * (1.0 if loss == "one_class" or self.hard else C))[:, None]
        self.total = Decimal(nu * weights.sum()) if loss == "one_class" else Decimal(0)
        if loss.endswith("hinge"):
            classes = np.unique(y)
            self.signs = exact(np.where(y[:, None] == classes[int(len(classes) == 2) :], 1, -1))
        elif loss == "epsilon_insensitive":
            self.y = exact(y)[:, None]

    def primal(self, f, bias):
        if self.loss == "one_class":
            return (self.costs * positive(-f)).sum() + self.total * bias.sum()
        if self.loss == "epsilon_insensitive":
            return (self.costs * positive(abs(self.y - f) - self.epsilon)).sum()
        slack = positive(1 - self.signs * f) * self.counts
        if self.hard:
            return INF if slack.any() else Decimal(0)
        return (self.costs * (slack if self.loss == "hinge" else slack**2 / 2)).sum()

    def feasible(self, alpha):
        """a = Yα. It must lie in its box as it is; the heavier sign is shrunk until the sum is exact."""
        alpha = exact(alpha).reshape(len(alpha), -1)
        assert self.loss == "epsilon_insensitive" or (alpha >= 0).all(), "α is negative"
        assert self.hard or self.loss == "squared_hinge" or (abs(alpha) <= self.costs).all(), "α is above C"
        assert not (alpha * ~self.counts).any(), "a row of weight 0 has α"
        a = self.signs * alpha
        for column in a.T:
            excess = column.sum() - self.total
            assert abs(excess) <= Decimal("1e-13") * abs(column).sum(), "α is not balanced"
            if (heavier := column * excess > 0).any():
                column[heavier] *= 1 - excess / column[heavier].sum()
        return a

    def gains(self, a):
        if self.loss == "one_class":
            return Decimal(0)
        if self.loss == "epsilon_insensitive":
            return (self.y * a).sum() - self.epsilon * abs(a).sum()
        if self.loss == "hinge" or self.hard:
            return abs(a).sum()
        return abs(a).sum() - (a**2 / np.where(self.counts, self.costs, 1)).sum() / 2


def norm(values, p):
    if np.isinf(p):
        return values.max()
    return sum(value ** Decimal(p) for value in values) ** (1 / Decimal(p))


def machine_objective(matrices, margins, point):
    """The primal objective, and its regulariser."""
    n, bias = len(matrices[0]), exact(np.reshape(point.bias, -1))
    coef = exact(point.coef).reshape(n, -1)
    g = sum(weight * (K @ coef) for weight, K in zip(exact(point.weights), matrices, strict=True))
    return (coef * g).sum() / 2 + margins.primal(g + bias, bias), (coef * g).sum() / 2


@in_80_digits
def kernel_bounds(kernels, X, normalize, margins, formulation, p, point):
    matrices = [kernel_matrix(kernel, X, normalize) for kernel in kernels]
    primal, regulariser = machine_objective(matrices, margins, point)
    a, weights, n = margins.feasible(point.alpha), exact(point.weights), len(X)
    q = np.array([(a * (K @ a)).sum() for K in matrices])
    traces = np.array([centred_trace(K) if formulation == "TraceCriterion" else K.trace() for K in matrices])
    live = traces > 0
    if formulation == "LanckrietSDP":
        Z = exact(point.multiplier)
        assert is_definite(Z + exact(np.eye(n)) * (abs(Z).max() / 10**14 + Decimal("1e-300"))), "Z is indefinite"
        levels = np.array([q[m] + (Z * matrices[m]).sum() for m in np.flatnonzero(live)]) / traces[live]
        # The levels are equal up to rounding, which counts by the size of the weights. Each t gives a bound.
        support = min(n * t + (abs(weights[live]) * traces[live] * abs(levels - t)).sum() for t in levels)
        used = (weights * traces).sum() / n
    else:
        assert (weights >= 0).all(), "a weight is negative"
        costs = traces / n if formulation in ("LanckrietQCQP", "TraceCriterion") else exact(np.ones(len(q)))
        dual_exponent = np.inf if p == 1 else 1 if np.isinf(p) else p / (p - 1)
        support = norm(positive(q[live] / costs[live]), dual_exponent) if live.any() else Decimal(0)
        used = norm(weights * costs, p)
    # Weights beyond their budget give the same model when they shrink and coef grows.
    return primal + regulariser * max(used - 1, 0), margins.gains(a) - support / 2


@in_80_digits
def ray_distance(kernels, X, normalize, margins, ray):
    """The largest squared distance between the two sides of a ray, as a share of their squared length."""
    a, shares = margins.feasible(ray), [Decimal(0)]
    for K in (kernel_matrix(kernel, X, normalize) for kernel in kernels):
        if length := (roots(positive(K.diagonal())) @ abs(a)).sum():
            shares.append((a * (K @ a)).sum() / length**2)
    return max(shares)


@in_80_digits
def linear_bounds(X, margins, point):
    X, W, bias = exact(X), exact(point.coef).reshape(X.shape[1], -1), exact(np.reshape(point.bias, -1))
    a = margins.feasible(point.alpha)
    primal = roots((W * W).sum(axis=1)).sum() ** 2 / 2 + margins.primal(X @ W + bias, bias)
    return primal, margins.gains(a) - ((X.T @ a) ** 2).sum(axis=1).max() / 2


@in_80_digits
def lasso_bounds(A, b, penalty, point):
    """With no penalty, the lower bound is the optimum itself."""
    x, r = exact(point.coef), exact(point.residual)
    primal = ((exact(A) @ x - exact(b)) ** 2).sum() / 2 + Decimal(penalty) * abs(x).sum()
    if penalty == 0:
        return primal, least_squares(A, b)
    assert abs(exact(A).T @ r).max() <= Decimal(penalty), "‖A'r‖ is above the penalty"
    return primal, max(exact(b) @ r - r @ r / 2, Decimal(0))


def least_squares(A, b):
    """½ min ‖Ax - b‖², by elimination in rational numbers."""
    table = np.frompyfunc(Fraction, 1, 1)(np.column_stack([A, b]))
    gram = table.T @ table
    for j in range(A.shape[1]):
        if gram[j, j]:
            gram = gram - np.outer(gram[:, j], gram[j]) / gram[j, j]
    return Decimal(gram[-1, -1].numerator) / Decimal(gram[-1, -1].denominator) / 2


@in_80_digits
def covariance_bounds(S, penalty, point):
    S, precision, W = exact(S), exact(point.precision), exact(point.covariance)
    penalties = Decimal(penalty) * exact(1 - np.eye(len(S)))
    primal = (S * precision + penalties * abs(precision)).sum() - log_det(precision)
    W = np.minimum(np.maximum(W, S - penalties), S + penalties)
    assert (abs(W - exact(point.covariance)) <= abs(W) / 10**15).all(), "W is outside the box"
    return primal, log_det(W) + len(S)


@in_80_digits
def is_unbounded(S, penalty, ray):
    """Whether the ray is semidefinite, and lowers the objective for ever once S may move by 1e-14 of each entry."""
    S, X = exact(S), exact(ray)
    slope = (S * X + Decimal(penalty) * exact(1 - np.eye(len(S))) * abs(X)).sum()
    return is_definite(X + np.diag(X.diagonal() / 10**14 + Decimal("1e-300"))) and slope <= abs(S * X).sum() / 10**14


@in_80_digits
def sparse_pca_bounds(S, k, point):
    """The primal is negated and so is the dual, as for a problem that is minimised."""
    S, X, U, identity = exact(S), exact(point.matrix), exact(point.multiplier), exact(np.eye(len(S)))
    used = np.ix_(*[np.flatnonzero(point.matrix.diagonal())] * 2)
    X[used] += identity[used] * max(largest_eigenvalue(-X[used]), 0)
    X = X / X.trace()
    if (outside := abs(X * (1 - identity)).sum()) > k - 1:
        X = X * identity + X * (1 - identity) * (k - 1) / outside
    return -(S * X).sum(), -(largest_eigenvalue(S + U) + k * abs(U).max())
