"""Small kernel problems that several test files share."""

import numpy as np

from mklopt.datasets import make_kernel_classification
from mklopt.formulations import SKM, SVM, LanckrietQCQP, LpMKL, TraceCriterion


def five_kernels(X):
    gram = X @ X.T / X.shape[1]
    distances = np.add.outer(np.diag(gram), np.diag(gram)) - 2 * gram
    return np.array([*(np.exp(-gamma * distances) for gamma in (0.1, 1, 10)), (1 + gram) ** 2, gram])


def generated(n=40, classes=2, seed=0):
    X, y, _ = make_kernel_classification(n, 5, classes=classes, noise=0.5, seed=seed)
    return five_kernels(X), y


# Named as in the file of reference optima.
REFERENCE = {
    "SVM(K[1], y, C=1)": lambda K, y: SVM(K[1], y, C=1),
    "SKM(K, y, C=1)": lambda K, y: SKM(K, y, C=1),
    "SKM(K, y, C=1, loss='squared_hinge')": lambda K, y: SKM(K, y, C=1, loss="squared_hinge"),
    "LanckrietQCQP(K, y, C=1, trace=60)": lambda K, y: LanckrietQCQP(K, y, C=1, trace=60),
    "TraceCriterion(K, y, C=inf, trace=60)": lambda K, y: TraceCriterion(K, y, C=np.inf, trace=60),
    "TraceCriterion(K, y, C=1, trace=60)": lambda K, y: TraceCriterion(K, y, C=1, trace=60),
    "LpMKL(K, y, C=1, p=4/3)": lambda K, y: LpMKL(K, y, C=1, p=4 / 3),
    "LpMKL(K, y, C=1, p=2)": lambda K, y: LpMKL(K, y, C=1, p=2),
}

VARIANTS = {
    "block weights": lambda K, y: SKM(K, y, C=10, block_weights=[1, 0.5, 2, 3, 1]),
    "hard margin": lambda K, y: SKM(K, y, C=np.inf),
    "transduction": lambda K, y: LanckrietQCQP(K, y[:30], loss="squared_hinge"),
    "p near 1": lambda K, y: LpMKL(K, y, p=1.001),
    "p = 10": lambda K, y: LpMKL(K, y, p=10),
    "p = inf": lambda K, y: LpMKL(K, y, p=np.inf),
    "three classes": lambda K, y: SKM(K, y + (K[4, 0] > 0.2), C=3),
    "three classes, p = 2": lambda K, y: LpMKL(K, y + (K[4, 0] > 0.2), loss="squared_hinge"),
    "weighted": lambda K, y: SKM(K, y, class_weight={0: 3}, sample_weight=np.arange(len(y)) % 4),
    "regression": lambda K, y: SKM(K, 50 + 3 * y + K[0, 0], C=5, loss="epsilon_insensitive", epsilon=0.2),
    "one class": lambda K, y: LpMKL(K, None, p=1.5, loss="one_class", nu=0.3),
}


def recomputed(problem, point):
    """Both objectives straight from their definitions, after checking that the point is feasible."""
    loss, ball = problem.loss, problem.weight_set
    K, coef, a = problem.kernels.matrices(), point.coef.reshape(loss.shape), loss.signed(point.alpha)
    live = np.isfinite(ball.costs)
    assert (point.weights >= 0).all() and not point.weights[~live].any()
    assert np.linalg.norm(ball.costs[live] * point.weights[live] / ball.budget, ball.p) <= 1 + 1e-12
    assert ((loss.lower <= a) & (a <= loss.upper)).all()
    assert np.abs(a.sum(axis=0) - loss.total).max() <= 1e-13 * np.abs(a).sum()
    g = np.tensordot(point.weights, K, 1) @ coef
    z, costs = loss.b - g - point.bias, loss.upper - loss.lower
    if loss.name == "epsilon_insensitive":
        penalty = np.sum(loss.upper * np.maximum(np.abs(z) - loss.epsilon, 0))
    elif loss.is_hard:
        penalty = 0 if (loss.signs * z).max() <= 0 else np.inf
    elif loss.name == "squared_hinge":
        penalty = np.sum(np.maximum(loss.signs * z, 0) ** 2 / loss.ridge) / 2
    else:
        penalty = np.sum(costs * np.maximum(loss.signs * z, 0)) + loss.total * np.sum(point.bias)
    q = np.maximum(((K @ a) * a).sum(axis=(1, 2)), 0)[live] / ball.costs[live]
    support = ball.budget * q.max() * np.linalg.norm(q / (q.max() or 1), ball.dual_exponent)
    dual = np.sum(loss.b * a - loss.epsilon * np.abs(a) - loss.ridge * a * a / 2) - support / 2
    return np.sum(coef * g) / 2 + penalty, dual
