"""The graded route encloses the truth at any effort. The truth is the dense route's, at far more
bits, which evaluates the kernel's formula and knows nothing of its series."""

import random
from fractions import Fraction

import numpy as np
import pytest
from flint import arb

import kernlim as kl
from kernlim.core.bounds import Work
from kernlim.core.context import working_precision
from kernlim.model.reader import read_test_points
from kernlim.numerics.certified.square.formulas import FORMULAS
from kernlim.numerics.certified.square.routes import planner
from kernlim.numerics.certified.square.routes.base import Request, RoutePlan
from kernlim.numerics.certified.square.routes.dense import Dense
from kernlim.numerics.certified.square.routes.graded import Graded
from kernlim.numerics.certified.square.routes.rational import Rational
from kernlim.numerics.certified.system import Probes, System
from kernlim.numerics.forecast import Job
from kernlim.theory.operators import read_operator
from kernlim.theory.series.analytic import AnalyticKernel

KERNELS = [
    "inverse_quadratic",
    "multiquadric",
    "exponential_dot",
    "gaussian",
    "(1 + r**2)**(3/2)",
    "sin(r)/r + 1/(2 + r**2)",
    "1/(1 + 400*r**2)",
    "max(0, 1 - r**2)**3 + 1/(1 + r**2)",
    "(1 + dot)/(1 + r**2)",
    "exp(-sin(x1 - z1)**2 - r**2)",
    "cos(x1)*cos(z1)*exp(dot) + x1*z1",
]
QUANTITIES = [
    *("predict", "variance", "covariance", "weights", "coefficients", "norm"),
    *("leave_one_out", "log_likelihood"),
]
GRID = [(i, j) for i in range(4) for j in range(4)]
CIRCLE = [(3, 4), (4, 3), (5, 0), (0, 5), (-3, 4), (-4, 3), (-5, 0), (0, -5), (3, -4)]
LINE = [(i, 2 * i + 1) for i in range(9)]


def random_problem(rng):
    def point(dim):
        return tuple(Fraction(rng.randint(-14, 14), 7) for _ in range(dim))

    dim = rng.choice([1, 2, 2, 3])
    X = sorted({point(dim) for _ in range(rng.randint(1, 7))})
    if dim == 2 and rng.random() < 0.5:
        X = rng.choice([GRID[:3] + GRID[4:7], CIRCLE[:7], LINE[:4], [*LINE[:3], (1, 1)]])
    offset, far = rng.choice([0, 0, 9]), rng.choice([1, 1, 5, 300])
    X = [[a + offset for a in x] for x in X]
    at = [[far * a + offset + Fraction(1, 11) for a in point(dim)] for _ in range(2)]
    alpha = rng.choice([None, None, None, 3, "1e-8", "1e-30", [f"{i}e-12" for i in range(len(X))]])
    fit = kl.Tikhonov(
        X,
        [[rng.randint(-9, 9), rng.random()] for _ in X],
        rng.choice(KERNELS),
        sigma=rng.choice([30, 1000, 10**4, 10**6]),
        alpha=alpha,
        amplitude=rng.choice([1, "1e-3", 500]),
        degree=rng.choice([-1, -1, 0, 1] if len(X) > 5 and dim < 3 else [-1, 0]),
    )
    operator = rng.choice([None, None, "dx1", "laplacian - 2"])
    probes = Probes(read_test_points(fit.problem, at), operator and read_operator(operator, dim))
    return System(fit.problem, fit.problem.bias and rng.random() < 0.5), probes


def enclosures(route, system, probes, bits, degree, names):
    found = {}
    with working_precision(bits):
        try:
            built = route(system, RoutePlan(bits, Work(0), degree))
        except ArithmeticError:
            return found
        for name in names:
            try:
                found[name] = list(map(arb, np.ravel(FORMULAS[name][1](built, probes))))
            except ArithmeticError:
                continue
    return found


def check_containment(seed):
    """The quantities whose enclosures said something."""
    rng = random.Random(seed)
    system, probes = random_problem(rng)
    degree = sum(system.basis[-1]) + rng.choice([0, 0, 1, 2, 3])
    names = QUANTITIES + ["inverse", "det"] * (not system.is_shifted)
    found = enclosures(Graded, system, probes, rng.choice([20, 50, 200, 200]), degree, names)
    truth = enclosures(Dense, system, probes, 2500, 0, found)
    for name, balls in found.items():
        for ball, true in zip(balls, truth[name], strict=True):
            assert ball.overlaps(true), (seed, name)
    return [name for name, balls in found.items() if 3 < balls[0].rel_accuracy_bits() < 2000]


def test_enclosures_hold_the_truth_even_with_far_too_few_terms_or_bits():
    informative = [name for seed in range(70) for name in check_containment(seed)]
    assert all(informative.count(name) >= 10 for name in [*QUANTITIES, "inverse", "det"])


def wavy(n):
    return [Fraction(1, 3 + i * i % 7) for i in range(n)]


@pytest.fixture
def only_graded(monkeypatch):
    """Small problems would go to a route with less overhead."""
    monkeypatch.setattr(planner, "ROUTES", (Graded,))
    monkeypatch.setattr(
        "kernlim.numerics.certified.square.routes.graded_plan._rival_seconds", lambda *_: 1e9
    )


@pytest.mark.parametrize(
    ("points", "kernel", "options"),
    [
        (range(14), "inverse_quadratic", {}),
        (range(14), "multiquadric", {"degree": 1}),
        (range(14), "inverse_multiquadric", {"p": 6.5}),
        (range(100, 110), "exponential_dot", {}),
        (GRID, "inverse_quadratic", {}),
        ([*GRID, ("1/3", "1/7")], "inverse_quadratic", {}),
        ([(i, i * i) for i in range(-4, 5)], "rational_quadratic(2)", {"degree": 0}),
        ([*LINE, (1, 1)], "inverse_quadratic", {}),
    ],
)
@pytest.mark.usefixtures("only_graded")
def test_the_precision_does_not_grow_with_sigma(points, kernel, options):
    def bits(sigma):
        fit = kl.Tikhonov(points, wavy(len(points)), kernel, sigma=sigma, **options)
        at = [["3/13"] * fit.problem.dim]
        fit.predict(at), fit.weights(at, operator="laplacian"), fit.coefficients()
        fit.leave_one_out(), fit.logdet()
        if kernel != "multiquadric":
            fit.variance(at), fit.log_likelihood()
        return {name: record["bits"] for name, record in fit.provenance.items()}

    assert bits("1e3000") == bits("1e100")


@pytest.mark.usefixtures("only_graded")
def test_exact_zeros_on_a_curve_or_of_polynomial_targets_cost_no_precision():
    on_line = kl.Tikhonov(LINE, wavy(9), "inverse_quadratic", sigma="1e300")
    alone = kl.Tikhonov(range(9), wavy(9), "inverse_quadratic", sigma="1e300")
    assert str(on_line.predict([("1/3", "5/3")])) == str(alone.predict(["1/3"]))
    grid = [(i, j) for i in range(5) for j in range(5)]
    plane = kl.Tikhonov(grid, [i + 3 * j for i, j in grid], "multiquadric", sigma="1e300")
    assert float(plane.predict([("1/3", "1/7")])[0]) == 16 / 21
    on_circle = kl.Tikhonov(CIRCLE, wavy(9), "inverse_quadratic", sigma="1e300")
    assert on_circle.predict([("25/13", "60/13")])[0].resolved
    assert all(fit.provenance["predict"]["attempts"] == 1 for fit in (on_line, plane, on_circle))


def test_the_gaussian_leaves_out_a_point_beside_a_line_at_one_precision():
    fit = kl.Tikhonov([*LINE, (1, 1)], wavy(10), sigma="1e300")
    fit.leave_one_out()
    record = fit.provenance["leave_one_out"]
    assert (record["route"], record["attempts"]) == ("expansion", 1)


def scattered(n, dim, kernel, **options):
    rng = np.random.default_rng(n)
    X, at = rng.uniform(-1, 1, (n, dim)), rng.uniform(-1, 1, (3, dim))
    return kl.Tikhonov(X, rng.normal(size=n), kernel, **options), at


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ((20, 1, "inverse_quadratic"), {"sigma": 1e100}),
        ((20, 1, "(1 + r**2)**(3/2)"), {"sigma": 1e100, "degree": 1}),
        ((22, 2, "exponential_dot"), {"sigma": 1e200, "p": 5.5}),
    ],
)
def test_the_planner_takes_it_and_gets_the_dense_digits(arguments, options, monkeypatch):
    fast, at = scattered(*arguments, **options)
    texts = [str(fast.compute(name, at)) for name in ("predict", "coefficients")]
    assert {(each["route"], each["attempts"]) for each in fast.provenance.values()} == {
        ("graded", 1)
    }
    monkeypatch.setattr(planner, "ROUTES", (Dense,))
    dense, _ = scattered(*arguments, **options)
    assert texts == [str(dense.compute(name, at)) for name in ("predict", "coefficients")]


@pytest.mark.parametrize(
    ("dim", "kernel", "far"),
    [
        (1, "cos(r)", 1),
        (2, "besselj(0, r)", 1),
        (2, "(1 + dot)**3", 1),
        (1, "matern52", 1),
        (1, "exp(-abs(x1 - z1))", 1),
        (1, "inverse_quadratic", 1e101),
    ],
)
def test_it_declines_singular_and_rough_kernels_and_points_past_its_disc(dim, kernel, far):
    fit, at = scattered(30, dim, kernel, sigma=1e100)
    request = Request(frozenset({"mean"}), Probes(read_test_points(fit.problem, at * far)))
    assert Graded.estimate(System(fit.problem), request, 120) is None


def test_a_width_that_no_other_route_could_afford_is_let_through():
    x = np.cos(np.arange(70) / 22.5)
    Job("reference", "inverse_quadratic", rows=70, dim=1).require_feasible(x[:, None])
    fit = kl.Tikhonov(x, np.exp(x), "inverse_quadratic", sigma="1e9999")
    assert float(fit.predict([0.3])[0]) == pytest.approx(np.exp(0.3), rel=1e-13)


@pytest.mark.parametrize(
    ("dim", "sigma", "longest"), [(5, "1e100", 0), (8, "1e100", 0), (6, "1e9999", 20_000)]
)
def test_pricing_a_kernel_of_many_arguments_expands_no_long_series(
    dim, sigma, longest, monkeypatch
):
    def checked(kernel, through):
        assert kernel.length(through) <= longest
        return coefficients(kernel, through)

    coefficients = AnalyticKernel.coefficients
    monkeypatch.setattr(AnalyticKernel, "coefficients", checked)
    squares = " + ".join(f"(x{axis} - z{axis})**2" for axis in range(1, dim + 1))
    fit, _ = scattered(60, dim, f"1/(1 + {squares})", sigma=sigma)
    Graded.estimate(System(fit.problem), Request(frozenset({"fit"})), 120)


def test_a_value_that_cancels_goes_to_elimination_and_not_to_rationals(monkeypatch):
    monkeypatch.setattr(Rational, "solve", lambda *_: pytest.fail("It went to rationals."))
    circle = [(Fraction(1 - t * t, 1 + t * t), Fraction(2 * t, 1 + t * t)) for t in range(-8, 8)]
    fit = kl.Tikhonov(circle, wavy(16), "inverse_quadratic", sigma="1e100")
    probes = Probes(read_test_points(fit.problem, [("1/3", "1/7")]))
    first, _ = planner.Planner(System(fit.problem), False).choose(
        Request(frozenset({"mean"}), probes), 120
    )
    assert first is Graded
    assert fit.predict([("1/3", "1/7")])[0].resolved


@pytest.mark.parametrize(("n", "dim"), [(16, 1), (21, 2)])
def test_a_tail_whose_first_term_cancels_by_parity_takes_one_attempt(n, dim):
    fit, _ = scattered(n, dim, "multiquadric", sigma="1e300", degree=2)
    fit.tail()
    assert (fit.provenance["tail"]["route"], fit.provenance["tail"]["attempts"]) == ("graded", 1)
