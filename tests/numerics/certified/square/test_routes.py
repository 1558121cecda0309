"""Every fast route must enclose the truth at any effort. The truth is the dense route's, at far
more bits than any route here is given, so an enclosure must overlap it with no tolerance."""

from fractions import Fraction

import numpy as np
import pytest
from flint import arb, arb_mat, fmpq_mat
from hypothesis import given, settings
from hypothesis import strategies as st

import kernlim as kl
from kernlim.core.bounds import Work
from kernlim.core.context import working_precision
from kernlim.model.reader import read_test_points
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.arithmetic.sliced.solve import FloatSolver
from kernlim.numerics.arithmetic.sliced.whitening import Whitening
from kernlim.numerics.certified.square.routes import planner
from kernlim.numerics.certified.square.routes.base import RoutePlan
from kernlim.numerics.certified.square.routes.dense import Dense
from kernlim.numerics.certified.square.routes.interpolation_expansion import InterpolationExpansion
from kernlim.numerics.certified.square.routes.refinement import Refinement
from kernlim.numerics.certified.square.routes.ridge_expansion import RidgeExpansion
from kernlim.numerics.certified.square.routes.symmetric import Symmetric
from kernlim.numerics.certified.square.routes.vandermonde import Vandermonde
from kernlim.numerics.certified.system import Probes, System

SOLVES = ["departures", "variance", "products", "solution"]
METHODS = {
    Refinement: [*SOLVES, "inverse"],
    RidgeExpansion: [*SOLVES, "inverse_diagonal", "det"],
    Symmetric: [*SOLVES, "inverse_diagonal", "det", "inverse"],
    InterpolationExpansion: [*SOLVES, "inverse_diagonal", "det", "inverse"],
}
KERNELS = ["gaussian", "multiquadric", "matern32", "cos(r) + exp(-r)", "exponential_dot"]
SMALL = st.fractions(-2, 2, max_denominator=7)


@st.composite
def problems(draw, route):
    dim = draw(st.integers(1, 3))
    point = st.tuples(*[SMALL] * dim)
    ridge = route is RidgeExpansion or (route is not InterpolationExpansion and draw(st.booleans()))
    X = draw(
        st.lists(point, min_size=1, max_size=12, unique=not ridge)
        | st.just([(i, j, 1)[:dim] for i in range(3) for j in range(3 if dim > 1 else 1)])
        | st.just([(i, 2 * i, -i)[:dim] for i in range(5)])
    )
    X = X + X[:2] if ridge and draw(st.booleans()) else X
    far = draw(st.sampled_from([1, 1, 10, 1000]))
    at = [[far * a for a in x] for x in draw(st.lists(point, min_size=1, max_size=2))]
    fit = kl.Tikhonov(
        X,
        draw(st.lists(SMALL, min_size=len(X), max_size=len(X))),
        "gaussian" if "Expansion" in route.__name__ else draw(st.sampled_from(KERNELS)),
        sigma=draw(st.sampled_from(["0.3", 1, 3] + [10, 1000, 10**6] * (route is not Refinement))),
        alpha=draw(st.sampled_from([100, 1, "1e-3", "1e-9"])) if ridge else None,
        amplitude=draw(st.sampled_from([1, "1e-3", 500])),
        bias=draw(st.booleans()),
    )
    return System(fit.problem), read_test_points(fit.problem, at)


def enclosures(route, system, at, bits, depth, methods):
    found = {}
    with working_precision(bits):
        for name in methods:
            try:
                method = getattr(route(system, RoutePlan(bits, Work(0), depth)), name)
                result = method(Probes(at)) if name in ("departures", "variance") else method()
            except (NeedsPrecisionError, ZeroDivisionError):
                continue
            found[name] = list(np.asarray(result, object).flat)
    return found


@pytest.mark.parametrize("route", METHODS, ids=lambda route: route.__name__)
def test_enclosures_hold_the_truth_even_with_far_too_few_terms_or_bits(route):
    informative = []

    @settings(max_examples=120)
    @given(problems(route), st.sampled_from([200, 400, 100, 60, 30, 12]), st.integers(0, 9))
    def check(problem, bits, effort):
        system, at = problem
        depth = max(10, bits * (effort + 1) // 10) if route is Symmetric else effort
        depth = min(depth, 18 // system.dim) if route is RidgeExpansion else depth
        found = enclosures(route, system, at, bits, depth, METHODS[route])
        truth = enclosures(Dense, system, at, 3000, 0, found)
        for name, balls in found.items():
            for ball, true in zip(balls, truth[name], strict=True):
                assert ball.overlaps(true), name
            informative.extend(name for ball in balls[:1] if ball.rel_accuracy_bits() > 3)

    check()
    assert all(informative.count(name) >= 10 for name in METHODS[route])


@pytest.mark.parametrize("route", [Symmetric, Refinement])
def test_refinement_ends_on_an_exact_matrix(route):
    system = System(kl.Tikhonov([0], [1], sigma=1, amplitude=3).problem)
    (ball,) = enclosures(route, system, (), 200, 100, ["solution"])["solution"]
    with working_precision(200):
        assert (3 * ball).contains(1)
        assert ball.rel_accuracy_bits() > 90


def random_fit(n, dim, kernel="gaussian", **options):
    rng = np.random.default_rng(n)
    X, at = rng.uniform(-1, 1, (n, dim)), rng.uniform(-1, 1, (3, dim))
    return kl.Tikhonov(X, rng.normal(size=n), kernel, **options), at


@pytest.mark.parametrize(
    ("route", "arguments", "options"),
    [
        (RidgeExpansion, (150, 2), {"sigma": 1e4, "p": 2.5}),
        (InterpolationExpansion, (30, 2), {"sigma": 1e40}),
        (Symmetric, (140, 3, "inverse_quadratic"), {"sigma": 1e3}),
        (Symmetric, (90, 1, "multiquadric"), {"sigma": 3}),
        (Refinement, (150, 4), {"sigma": 1, "alpha": 1e-8}),
        (Refinement, (100, 2, "multiquadric"), {"sigma": 0.2, "bias": True}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_the_planner_takes_a_fast_route_and_gets_the_dense_digits(
    route, arguments, options, monkeypatch
):
    names = ["predict", "coefficients", "leave_one_out", "logdet"]
    names += ["variance", "log_likelihood", "norm"] * ("multiquadric" not in arguments)
    # A first prediction by a Schur complement would leave no factor for the other quantities.
    monkeypatch.setattr(planner, "ROUTES", [each for each in planner.ROUTES if each.keeps_its_work])
    fast, at = random_fit(*arguments, **options)
    texts = [str(fast.compute(name, at)) for name in names]
    assert (fast.provenance["predict"]["route"], fast.provenance["predict"]["attempts"]) == (
        route.name,
        1,
    )
    monkeypatch.setattr(planner, "ROUTES", (Dense,))
    dense, _ = random_fit(*arguments, **options)
    assert texts == [str(dense.compute(name, at)) for name in names]


def test_one_factorization_serves_several_quantities(monkeypatch):
    built, build = [], Symmetric.__init__
    monkeypatch.setattr(Symmetric, "__init__", lambda *a: built.append(build(*a)))
    fit, at = random_fit(120, 3, "inverse_quadratic", sigma=100, alpha="1e-25")
    for name in ["predict", "variance", "coefficients", "log_likelihood", "leave_one_out"]:
        fit.compute(name, at)
        assert fit.provenance[name]["route"] == "symmetric"
    assert len(built) == 1


def test_a_failed_certificate_falls_back_on_the_dense_route(monkeypatch):
    fit, at = random_fit(150, 4, sigma=1, alpha=1e-3)
    expected = str(fit.predict(at))
    for route in (Refinement, Symmetric):
        monkeypatch.setattr(
            route,
            "approx_solve",
            lambda self, sides, sizes: self.matrix.solve(arb_mat(sides.tolist())).mid() * -3,
        )
    for solver in (FloatSolver, Whitening):
        monkeypatch.setattr(solver, "approx_solve", lambda self, sides: -sides.mid())
    fit, at = random_fit(150, 4, sigma=1, alpha=1e-3)
    assert str(fit.predict(at)) == expected
    assert fit.provenance["predict"]["route"] == "dense"


@pytest.mark.parametrize("points", [range(20), [(i, j) for i in range(5) for j in range(5)]])
def test_the_precision_of_interpolation_does_not_grow_with_sigma(points):
    def bits(sigma):
        fit = kl.Tikhonov(points, [Fraction(1, 1 + i) for i in range(len(points))], sigma=sigma)
        at = np.full((1, fit.problem.dim), 0.3)
        fit.predict(at), fit.variance(at), fit.log_likelihood(), fit.leave_one_out()
        return max(record["bits"] for record in fit.provenance.values())

    assert abs(bits("1e9000") - bits("1e30")) < 10


@pytest.mark.parametrize("bits", [20, 60, 300])
def test_the_vandermonde_matrix_of_a_line_is_that_of_exact_elimination(bits):
    points = [Fraction(k**3, 7) for k in range(-4, 8)]
    system = System(kl.Tikhonov(points, sigma=1).problem)
    table = fmpq_mat([[x**k for k in range(17)] for (x,) in system.unit_points])
    square = fmpq_mat([row[:12] for row in table.tolist()])
    with working_precision(bits):
        basis = Vandermonde(system, 16)
        found = [*basis.inverse.flat, *basis.c.flat, basis.squared_det()]
    c = [entry for row in square.solve(table).tolist() for entry in row[12:]]
    with working_precision(3000):
        for ball, true in zip(found, [*square.inv().entries(), *c, square.det() ** 2], strict=True):
            assert ball.overlaps(arb(true))
            assert ball.rad() < arb(2) ** (60 - bits) * max(1, abs(true))


def test_the_symmetric_factor_keeps_its_bits_where_a_panels_largest_entry_is_inside_it():
    rng = np.random.default_rng(0)
    fit = kl.Tikhonov(rng.uniform(-1, 1, 200), np.ones(200), "inverse_quadratic", sigma=3)
    fit.predict([0.5])
    assert fit.provenance["predict"]["route"] == "symmetric"
    assert fit.provenance["predict"]["attempts"] == 1


def test_points_that_crowd_on_a_line_are_factored_at_the_first_attempt():
    points = np.random.default_rng(0).lognormal(size=60)
    fit = kl.Tikhonov(points, range(60), "inverse_quadratic", sigma=30)
    fit.leave_one_out()
    assert fit.provenance["leave_one_out"]["attempts"] == 1


def test_a_ridge_makes_large_problems_feasible():
    """The limit for p = 1.5 is the least-squares line."""
    x = np.random.default_rng(0).uniform(size=20_000)
    value = kl.Tikhonov(x, np.sin(x), sigma=1e30, p=1.5).predict([0.3])[0]
    assert float(value) == pytest.approx(np.polyval(np.polyfit(x, np.sin(x), 1), 0.3), rel=1e-13)
