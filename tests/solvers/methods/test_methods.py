"""Each algorithm alone, on a problem that no solver of ours knows, against its theorem."""

from dataclasses import dataclass
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import linprog, lsq_linear, nnls, rosen, rosen_der
from scipy.special import expit

from mklopt.solvers import Candidate, Run
from mklopt.solvers.methods import (
    ADMM,
    FISTA,
    LBFGS,
    Armijo,
    DampingRule,
    Mehrotra,
    ProximalNewton,
    ProximalRule,
    SlopeSearch,
    SpectralGradient,
    WorkingSetRule,
)
from mklopt.solvers.methods.cones import largest_step
from mklopt.solvers.methods.conjugate_gradient import conjugate_gradients
from mklopt.solvers.methods.damping import Damping
from mklopt.solvers.methods.fista import SmoothPlusProx
from mklopt.solvers.methods.line_search import Line
from mklopt.solvers.methods.mehrotra import CentralPath, Lengths
from mklopt.solvers.methods.proximal_newton import Modelled
from mklopt.solvers.methods.proximal_point import ProximalTerm
from mklopt.solvers.methods.spectral_gradient import Secant
from mklopt.solvers.methods.working_set import Prices

rng = np.random.default_rng(0)
A = rng.normal(size=(40, 20)) * np.geomspace(1, 0.03, 20)
B = rng.normal(size=40)
NON_NEGATIVE = nnls(A, B)[0]


def iterates(steps, count):
    return np.array([step.parts["x"] for step in islice(filter(None, steps), count)])


def squares(x):
    residual = A @ x - B
    return SimpleNamespace(x=x, value=residual @ residual / 2, gradient=residual @ A)


class Smooth(Modelled):
    """A function of a vector, with the oracles of all the methods that search."""

    def __init__(self, at, project=lambda x: x):
        self.at, self.project = at, project

    def line(self, here, step):
        def at(length):
            return self.at(here.x + length * step)

        return Line(here, at, here.gradient @ step, allowance=1e-14, slope_at=lambda point: point.gradient @ step)

    def candidate(self, here):
        return Candidate(x=here.x)

    def gradient(self, here):
        return here.gradient

    def secant(self, here, there):
        return Secant(there.x - here.x, there.gradient - here.gradient, 1.0)

    def projected_step(self, here, spectral):
        yield None
        return self.project(here.x - spectral * here.gradient) - here.x

    def minimise_model(self, here, damping):
        yield None
        return -np.linalg.solve(here.hessian + damping * np.eye(len(here.x)), here.gradient)


def logistic(x):
    p = expit(A @ x)
    value = np.logaddexp(0, A @ x).sum() - (B > 0) @ A @ x + x @ x / 20
    return SimpleNamespace(
        x=x, value=value, gradient=(p - (B > 0)) @ A + x / 10, hessian=A.T * p * (1 - p) @ A + np.eye(20) / 10
    )


@pytest.mark.parametrize("search", [Armijo(), Armijo(shrink=0.5), SlopeSearch()])
def test_newton_squares_the_error(search):
    steps = ProximalNewton(line_search=search).descend(
        Smooth(logistic), logistic(np.full(20, 9.0)), Damping(DampingRule()), Run()
    )
    errors = np.array([np.linalg.norm(logistic(x).gradient) for x in iterates(steps, 14)])
    near = np.flatnonzero((errors < 0.1) & (errors > 1e-7))
    assert errors[-1] < 1e-12 and len(near) and (errors[near + 1] < errors[near] ** 2).all()


def test_armijo_finds_a_parabolas_minimum_and_reports_failure():
    def parabola(length):
        return SimpleNamespace(value=(length - 0.2) ** 2) if length < 0.9 else None

    assert Armijo()(Line(parabola(0), parabola, slope=-0.4), Run())[1] == pytest.approx(0.2)
    uphill = Line(parabola(0.2), lambda length: parabola(0.2 + length / 2), slope=-0.4)
    assert Armijo()(uphill, Run()) == (uphill.start, 0)


def test_spectral_gradient_solves_a_box_far_sooner_than_a_fixed_length():
    optimum, objective = lsq_linear(A, B, (-1, 1), tol=1e-14).x, Smooth(squares, lambda x: np.clip(x, -1, 1))
    fixed = 1 / np.linalg.norm(A, 2) ** 2
    methods = SpectralGradient(), SpectralGradient(short_below=0.7), SpectralGradient(shortest=fixed, longest=fixed)
    errors = [
        np.abs(iterates(each.descend(objective, squares(np.zeros(20)), Run()), 1000)[-1] - optimum).max()
        for each in methods
    ]
    assert max(errors[:2]) < 1e-5 and errors[2] > 1e-2


def test_lbfgs_crosses_rosenbrocks_valley():
    def at(x):
        return SimpleNamespace(x=x, value=rosen(x), gradient=rosen_der(x))

    with_memory, steepest = (
        iterates(LBFGS(memory=m).descend(Smooth(at), at(np.zeros(2)), Run()), 45)[-1] for m in (5, 0)
    )
    assert with_memory == pytest.approx(1, abs=1e-6) and steepest != pytest.approx(1, abs=0.05)


class NonNegativeSquares(SmoothPlusProx):
    metric, most_curvature = np.ones(20), np.linalg.norm(A, 2) ** 2

    def at(self, x, near):
        return squares(x)

    def prox(self, target, metric):
        return np.maximum(target, 0)

    def above_tangent(self, y, x):
        return np.sum((A @ (x.x - y.x)) ** 2) / 2


def excesses(method, L, count=600):
    steps = islice(method.accelerate(NonNegativeSquares(), squares(np.zeros(20)), L), count)
    return np.array([step.x.value for step in steps]) - squares(NON_NEGATIVE).value


def test_fista_meets_beck_and_teboulles_bound_and_ista_does_not():
    L = NonNegativeSquares.most_curvature
    bound = 2 * L * (NON_NEGATIVE @ NON_NEGATIVE) / np.arange(2, 602) ** 2
    assert (excesses(FISTA(restarts=False, optimism=1), L) <= bound).all()
    assert (excesses(FISTA(momentum=False, optimism=1), L) > bound).any()


def test_restarts_make_the_rate_linear():
    with_restarts, plain = (excesses(FISTA(restarts=each, optimism=1), 1.0)[-100:].max() for each in (True, False))
    assert with_restarts < 1e-10 < 1e-7 < plain


def test_conjugate_gradients_take_a_step_for_each_eigenvalue():
    diagonal = np.repeat([1.0, 3.0, 10.0, 50.0], 10)
    (_, third), (x, fourth) = islice(conjugate_gradients(lambda x: diagonal * x, lambda r: r, B), 3, 5)
    assert third > 1e-3 and fourth < 1e-18 and x == pytest.approx(B / diagonal)
    assert next(islice(conjugate_gradients(lambda x: diagonal * x, lambda r: r / diagonal, B), 1, 2))[1] < 1e-25


@dataclass
class SplitSquares:
    """f is the squares, and g the constraint x ≥ 0."""

    scales: np.ndarray
    penalty: float

    def prox_f(self, target):
        return np.linalg.solve(A.T @ A + self.penalty * np.eye(20), B @ A + self.penalty * target)

    def prox_g(self, target):
        return np.maximum(target, 0)

    def candidate(self, x, z, u):
        return Candidate(x=z)

    def next_scales(self, x):
        return self.scales

    def rescaled(self, scales, penalty):
        return SplitSquares(scales, penalty)


def test_admm_recovers_from_a_poor_penalty():
    start = SplitSquares(np.ones(20), 1e3), np.zeros(20), np.zeros(20)
    adaptive, plain = (iterates(ADMM(adaptive=each).alternate(*start), 400)[-1] for each in (True, False))
    assert adaptive == pytest.approx(NON_NEGATIVE, abs=1e-6) and plain != pytest.approx(NON_NEGATIVE, abs=0.1)


COSTS, TOTALS = rng.uniform(1, 2, 40), A.T @ rng.uniform(0, 1, 40)


@dataclass
class LinearProgram(CentralPath):
    """min COSTS'x over A'x = TOTALS and x ≥ 0, with the multipliers y and z."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray

    @property
    def mu(self):
        return self.x @ self.z / 40

    def factorise(self):
        yield None
        self.normal = A.T * (self.x / self.z) @ A

    def direction(self, mu, correction):
        yield None
        products = mu - self.x * self.z
        if correction:
            products -= correction.weight * correction.predictor.x * correction.predictor.z
        infeasibility = COSTS - A @ self.y - self.z
        dy = np.linalg.solve(self.normal, TOTALS - A.T @ (self.x + (products - self.x * infeasibility) / self.z))
        dz = infeasibility - A @ dy
        return LinearProgram((products - self.x * dz) / self.z, dy, dz)

    def largest_steps(self, direction):
        return Lengths(largest_step(self.x, direction.x), largest_step(self.z, direction.z))

    def mu_after(self, direction, lengths):
        return self.moved(direction, lengths).mu

    def moved(self, direction, lengths):
        primal, dual = lengths
        return LinearProgram(self.x + primal * direction.x, self.y + dual * direction.y, self.z + dual * direction.z)

    def candidate(self):
        return Candidate(x=self.x)

    def should_stop(self):
        return self.mu < 1e-11


def test_mehrotra_solves_a_linear_program_and_its_corrector_saves_steps():
    start = LinearProgram(np.ones(40), np.zeros(20), np.ones(40))
    full, plain = (iterates(Mehrotra(second_order=each).follow(start), 99) for each in (True, False))
    assert COSTS @ full[-1] == pytest.approx(linprog(COSTS, A_eq=A.T, b_eq=TOTALS).fun, rel=1e-8)
    assert len(full) <= 12 and len(full) + 2 <= len(plain) and (full > 0).all()


class SomeColumns:
    x, sizes = np.zeros(20), ()

    def price(self):
        yield Candidate(x=self.x)
        scores = -squares(self.x).gradient
        violators = np.flatnonzero((self.x == 0) & (scores > 1e-12))
        return Prices(np.flatnonzero(self.x), violators, scores) if len(violators) else None

    def solve_on(self, members):
        yield None
        self.x, self.sizes = np.zeros(20), (*self.sizes, len(members))
        self.x[members] = nnls(A[:, members], B)[0]


def test_a_working_set_ends_at_the_optimum_and_grows_by_its_rule():
    problem = SomeColumns()
    assert iterates(WorkingSetRule(fewest=2, growth=0).solve(problem), 99)[-1] == pytest.approx(NON_NEGATIVE)
    assert problem.sizes[0] == 2 and max(np.diff(problem.sizes)) == 2 and max(problem.sizes) < 20


def test_safeguards_respond_to_short_steps_and_can_be_switched_off():
    damping, none = Damping(DampingRule(restart=0.1, most=1.0)), Damping(DampingRule())
    term, no_term = ProximalTerm(ProximalRule(first=0.01), 1.0), ProximalTerm(ProximalRule(), 1.0)
    for length in (0.01, 0.01, 1.0):
        for each in (damping, none):
            each.update(length)
        for each in (term, no_term):
            assert each.update(length, lags=False, may_fade=True) == (length < 1)
    assert (damping.value, term.size, none.value, no_term.size) == pytest.approx((0.1, 0.09, 0, 0))
