"""Refinement in slices against elimination in balls, with tiles and batches of a few rows."""

import tracemalloc

import numpy as np
import pytest
from flint import arb
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

import kernlim as kl
from kernlim.core import bounds
from kernlim.core.bounds import Work
from kernlim.core.context import working_precision
from kernlim.model.reader import read_test_points
from kernlim.numerics.arithmetic.sliced import kernel_tables
from kernlim.numerics.certified import tiles
from kernlim.numerics.certified.square import engine
from kernlim.numerics.certified.square.formulas import FORMULAS
from kernlim.numerics.certified.square.routes import planner, refinement, sliced_system
from kernlim.numerics.certified.square.routes.base import Request, RoutePlan
from kernlim.numerics.certified.square.routes.bordered import BorderedRefinement
from kernlim.numerics.certified.square.routes.components import Components
from kernlim.numerics.certified.square.routes.dense import Dense
from kernlim.numerics.certified.square.routes.refinement import Refinement
from kernlim.numerics.certified.system import Probes, System
from kernlim.numerics.forecast import Job
from tests.faults import planted

N = 11
DRAW = np.random.default_rng(0)
X, Y, AT = DRAW.uniform(-1, 1, (N, 2)), DRAW.normal(size=(N, 2)), DRAW.uniform(-1, 1, (5, 2))
WILD = [10.0 ** (9 * (k % 4) - 3) for k in range(N)]
SOLVES = ["predict", "coefficients", "variance", "covariance", "weights", "norm", "leave_one_out"]
MODELS = {
    "plain": {"alpha": "1e-6"},
    "widths and a tail": {"kernel": "matern32", "sigma": "1,3", "alpha": "1e-3", "degree": 1},
    "wild ridges": {"alpha": WILD, "degree": 1},
    "huge amplitude": {"amplitude": "1e900", "alpha": "1e895", "degree": 1},
    "tiny amplitude": {"amplitude": "1e-900", "kernel": "inverse_quadratic"},
    "wild rows": {"kernel": "exponential_dot", "sigma": "0.1,0.2"},
    "derivatives": {"operators": ["1", "1e20*dx1", "laplacian"] * 3 + ["1"] * 2, "degree": 1},
    "indefinite": {"kernel": "multiquadric"},
    "spline": {"kernel": "thin_plate_spline", "degree": 1},
    "flat": {"sigma": "1e4", "kernel": "inverse_quadratic"},
    "flat and indefinite": {"sigma": "1e4", "kernel": "multiquadric", "degree": 1},
    "flat with a ridge": {"sigma": "1e5", "alpha": "1e-30", "degree": 1},
}


@pytest.fixture
def small_parts(monkeypatch):
    for module in (tiles, sliced_system):
        monkeypatch.setattr(module, "TILE_SIDE", 4)
    monkeypatch.setattr(refinement, "columns_at_once", lambda n: 4)
    monkeypatch.setattr(refinement, "tests_at_once", lambda n: 3)
    monkeypatch.setattr(refinement, "takes_cholesky", lambda system, is_bordered: not is_bordered)


def enclosures(route, problem, names, bits, depth):
    system = System(problem, problem.bias and not problem.kernel.is_semidefinite(2))
    probes = Probes(read_test_points(problem, AT))
    with working_precision(bits):
        built = route(system, RoutePlan(bits, Work(0), depth))
        return {name: np.ravel(FORMULAS[name][1](built, probes)) for name in names}


def assert_encloses(found, truth, least_bits):
    for name, balls in found.items():
        assert all(map(arb.overlaps, balls, truth[name])), name
        largest = max(abs(true).upper() for true in truth[name])
        assert all(ball.rad() < largest * 2.0**-least_bits for ball in balls), name


@pytest.mark.parametrize("model", MODELS)
def test_every_quantity_is_enclosed_as_tightly_as_asked(model, request):
    problem = kl.Tikhonov(X, Y, **{"sigma": 1} | MODELS[model]).problem
    names = [*SOLVES, "inverse", "log_likelihood_gradient"]
    names += ["log_likelihood"] * problem.kernel.is_semidefinite(2)
    truth = enclosures(Dense, problem, names, 1500, 0)
    request.getfixturevalue("small_parts")
    bits = 450 if "flat" in model else 220
    assert_encloses(enclosures(Refinement, problem, names, bits, 100), truth, 70)
    if problem.tail_size:
        assert_encloses(enclosures(BorderedRefinement, problem, SOLVES[:2], bits, 100), truth, 70)


def test_a_kernel_tree_has_its_gradient_by_tiles(small_parts, monkeypatch):
    kernel = 2 * sk.RBF([1, 2]) * sk.DotProduct() + sk.Matern([2, 1], nu=0.5) ** 2
    kernel += sk.WhiteKernel(0.1) * sk.DotProduct() + sk.RationalQuadratic() + 3
    model = GaussianProcessRegressor(kernel, optimizer=None).fit(X, Y[:, 0])
    monkeypatch.setattr(planner, "ROUTES", (Refinement,))
    found = kl.Tikhonov.from_model(model).log_likelihood_gradient().to_numpy()
    expected = model.log_marginal_likelihood(kernel.theta, eval_gradient=True)[1]
    assert found == pytest.approx(expected, rel=1e-9, abs=1e-30)


def test_tables_serve_the_matrix_its_derivatives_and_the_test_points(monkeypatch):
    points = np.random.default_rng(1).uniform(-1, 1, (30, 2))
    problem = kl.Tikhonov(points, points[:, 0], "matern52", sigma="1,2", alpha="1e-4").problem
    names = ["variance", "log_likelihood_gradient"]
    truth, blocks, build = enclosures(Dense, problem, names, 300, 0), [], kernel_tables.Polynomials
    monkeypatch.setattr(kernel_tables, "MIN_ENTRIES", 0)
    monkeypatch.setattr(kernel_tables, "_WORTH_A_POLYNOMIAL", 0)
    monkeypatch.setattr(kernel_tables, "Polynomials", lambda p: blocks.append(p) or build(p))
    assert_encloses(enclosures(Refinement, problem, names, 110, 60), truth, 40)
    assert len(blocks) == 3


def test_zeros_stay_exact():
    """A column of zero targets, and a test point where the prior is 0."""
    problem = kl.Tikhonov(X, Y * [1, 0], "dot", sigma=1, alpha=1).problem
    with working_precision(150):
        route = Refinement(System(problem), RoutePlan(150, Work(0), 100))
        assert (route.coefficients()[:, 1] == 0).all()
        variances = route.variance(Probes(read_test_points(problem, [[0, 0], [1, 1]])))
    assert list(variances == 0) == [True, False]


@pytest.mark.parametrize("alpha", ["1e-6", "1e-18"])
def test_the_planner_takes_slices_and_needs_one_attempt(alpha):
    points = np.random.default_rng(2).uniform(-1, 1, (130, 3))
    fit = kl.Tikhonov(points, np.sin(9 * points[:, 0]), "inverse_quadratic", sigma=9, alpha=alpha)
    for name in ["log_likelihood_gradient", "leave_one_out", "log_likelihood", "variance"]:
        fit.compute(name, points / 2)
        assert (fit.provenance[name]["route"], fit.provenance[name]["attempts"]) == (
            "refinement",
            1,
        )


def test_slices_give_way_once_they_have_missed_a_value_twice():
    points = np.random.default_rng(3).uniform(size=(1000, 3))
    choices = planner.Planner(System(kl.Tikhonov(points, sigma="1e-3", alpha=1).problem), False)
    request = Request(frozenset({"fit", "inverse_diagonal"}))
    assert choices.choose(request, 116)[0] is Refinement
    assert choices.choose(request, 116, [Refinement] * 2)[0] is not Refinement


def test_ten_thousand_rows_fit_into_eight_gigabytes(monkeypatch):
    monkeypatch.setattr(bounds, "memory_limit", lambda: 16e9)
    points = np.random.default_rng(4).uniform(-1, 1, (10_000, 8))
    Job("reference", has_ridge=True, width=1, rows=10_000, dim=8).require_feasible(points.tolist())
    system = System(kl.Tikhonov(points, sigma=1, alpha="1e-6").problem)
    assert Refinement.estimate(system, Request(frozenset({"mean"})), 119).work.allowed


def floor_over_least_eigenvalue(route, alpha, amplitude=1000, points=X):
    """Rows that repeat make the ridge the least eigenvalue, so the floor has no room to err."""
    points = points if alpha is None else points[np.arange(N) % 4]
    problem = kl.Tikhonov(points, Y, sigma=1, alpha=alpha, amplitude=amplitude, degree=1).problem
    with working_precision(150):
        built = route(System(problem), RoutePlan(150, Work(0), 100))
        matrix = (built.entries * built.scales * np.transpose(np.array(built.scales))).astype(float)
    return built.floor / np.abs(np.linalg.eigvalsh(matrix)).min()


@pytest.mark.parametrize("route", [Refinement, BorderedRefinement])
@pytest.mark.parametrize("alpha", [WILD, "1e-3", None])
def test_the_floor_is_that_of_the_scaled_matrix(route, alpha):
    assert 1e-3 < floor_over_least_eigenvalue(route, alpha) < 1 + 1e-6


@pytest.mark.parametrize(
    ("alpha", "old", "new"),
    [
        ("1e-3", "system.ridge_floor() * self.scales * self.scales", "system.ridge_floor()"),
        (WILD, "system.shares * scales * scales", "system.shares * scales"),
    ],
)
def test_a_floor_that_lacks_its_scales_is_noticed(alpha, old, new):
    with planted("numerics.certified.square.routes.refinement", old, new):
        assert floor_over_least_eigenvalue(Refinement, alpha) > 2


def test_a_floor_that_ignores_the_border_is_noticed():
    """The points are all but on a line, so the tail's columns are all but dependent."""
    points = np.column_stack([X[:, 0], X[:, 0] + X[:, 1] / 1e4])
    assert floor_over_least_eigenvalue(BorderedRefinement, 1, 1, points) < 1
    with planted(
        "numerics.certified.square.routes.bordered", ".min(least / (trace + least.sqrt()))", ""
    ):
        assert floor_over_least_eigenvalue(BorderedRefinement, 1, 1, points) > 2


@pytest.mark.parametrize("degree", [None, 0])
def test_the_zeros_between_components_are_as_exact_as_by_elimination(degree, small_parts):
    targets = Y * (np.arange(N) % 3 > 0)[:, None]
    problem = kl.Tikhonov(X, targets, "wendland(3, 1)", sigma="0.5", degree=degree).problem
    names = ["inverse", "leave_one_out", "weights", "covariance", "coefficients"]
    truth = enclosures(Dense, problem, names, 600, 0)
    found = enclosures(Refinement, problem, names, 200, 100)
    assert_encloses(found, truth, 70)
    for name in names[: 1 if problem.tail_size else None]:
        assert (truth[name] == 0).any(), name
        assert list(found[name] == 0) == list(truth[name] == 0), name


def test_a_ball_that_only_contains_zero_reaches_its_component():
    links = np.eye(4, dtype=bool)
    links[[0, 3, 3, 1], [3, 0, 1, 3]] = True
    sides = np.array([[arb(0, 1)], [arb(0)], [arb(0)], [arb(0)]])
    assert list(Components(links).reach(sides)[:, 0]) == [True, True, False, True]


def test_isolated_points_are_left_out_without_a_search_for_symmetry(monkeypatch):
    monkeypatch.setattr(engine, "Symmetry", None)
    points = np.random.default_rng(5).uniform(size=(130, 2))
    fit = kl.Tikhonov(points, points[:, 0], "wendland(3, 1)", sigma="0.05")
    assert (fit.leave_one_out().to_numpy() == 0).sum() > 20
    assert fit.provenance["leave_one_out"]["route"] == "refinement"


def test_an_inverse_with_tiny_entries_goes_to_the_dense_route_at_once():
    points = np.random.default_rng(6).uniform(size=(100, 3))
    fit = kl.Tikhonov(points, sigma="0.01", alpha="1e-3")
    fit.inverse(5)
    assert (fit.provenance["inverse"]["route"], fit.provenance["inverse"]["attempts"]) == (
        "dense",
        2,
    )


def test_a_matrix_far_below_its_ridge_takes_no_slices_in_between(monkeypatch):
    monkeypatch.setattr(kernel_tables, "MIN_ENTRIES", 0)
    problem = kl.Tikhonov(X, Y, "r**2", sigma="1e9000", alpha=1).problem
    with working_precision(150):
        tracemalloc.start()
        sliced_system.SlicedSystem(System(problem))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 1e6
