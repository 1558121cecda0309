"""The low-rank route: enclosures at any rank and precision, and the cases that it is taken for."""

import functools
import itertools
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from flint import arb

import kernlim as kl
from kernlim.core.bounds import Work
from kernlim.core.context import working_precision
from kernlim.model.reader import read_derivative, read_test_points
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.certified.low_rank import features
from kernlim.numerics.certified.square.routes import low_rank, planner
from kernlim.numerics.certified.square.routes.base import RoutePlan
from kernlim.numerics.certified.square.routes.dense import Dense
from kernlim.numerics.certified.square.routes.low_rank import LowRank
from kernlim.numerics.certified.system import Probes, System
from kernlim.numerics.forecast import Job
from kernlim.proofs_check.runner.registry import select
from kernlim.proofs_check.runner.run import run_claim
from tests.faults import planted

rng = np.random.default_rng(0)
LINE = rng.uniform(-1, 1, (9, 1))
WIDE = {"sigma": 4, "alpha": "1/8"}
# Each with its points, its model, and the operator at the test points.
SMALL = [
    (LINE, {"kernel": "inverse_quadratic", **WIDE}, None),
    (LINE, {"kernel": "inverse_multiquadric", "sigma": 2, "alpha": 9, "degree": 1}, "dx1"),
    (LINE * [1, 2], {"kernel": "exp(dot)", "sample_weight": 4.0 ** np.arange(9), **WIDE}, None),
    (LINE[np.arange(9) % 4], {"kernel": "matern12", **WIDE}, None),
    (LINE, {"kernel": "gaussian", "operators": ["1", "1", "dx1"] * 3, **WIDE}, None),
    (LINE, {"kernel": "multiquadric", **WIDE}, None),
    (LINE, {"kernel": "-multiquadric", "degree": 1, **WIDE}, None),
    # The ridge all but cancels the second eigenvalue, which is −0.0162.
    ([[-1], [0.5], [1]] * 3, {"kernel": "multiquadric", "sigma": 20, "alpha": "0.0165"}, None),
    # What one pivot leaves out all but cancels the ridge on the last row.
    ([[1]] * 8 + [[0]], {"kernel": "-1 - dot", "sigma": 1, "alpha": "0.55"}, None),
]
METHODS = {
    "cross": lambda route, at: route.cross(at),
    "variance": lambda route, at: route.variance(at),
    "joint": lambda route, at: route.variance(at, joint=True),
    "near joint": lambda route, at: route.variance(at._replace(points=at.points[:2]), joint=True),
    "weights": lambda route, at: route.weights(at),
    "products": lambda route, at: route.products(),
    "solution": lambda route, at: route.solution(),
    "inverse_diagonal": lambda route, at: route.inverse_diagonal(),
    "det": lambda route, at: route.det(),
}


def enclose(case, kind, bits, depth):
    X, model, operator = SMALL[case]
    problem = kl.Tikhonov(X, np.cos(7 * np.arange(9)), **model).problem
    at = read_test_points(problem, np.outer([0.3, -0.9, 1.7, 6, 1e3], np.ones(problem.dim)))
    probes = Probes(at, read_derivative(problem, operator))
    system = System(problem, is_shifted=model["kernel"] == "-multiquadric")
    with working_precision(bits):
        route = kind(system, RoutePlan(bits, Work(0), depth))
        return {name: np.ravel(method(route, probes)) for name, method in METHODS.items()}


@functools.cache
def by_dense_route(case):
    return enclose(case, Dense, 600, 0)


def misses(case, efforts):
    """The methods whose enclosures miss the dense route's, and how often each was narrow."""
    truth, missed, narrow = by_dense_route(case), set(), Counter()
    for bits, depth in efforts:
        try:
            found = enclose(case, LowRank, bits, depth)
        except ArithmeticError:
            continue
        for name, balls in found.items():
            narrow[name] += balls[0].rel_accuracy_bits() > 3
            if not all(map(arb.overlaps, balls, truth[name])):
                missed.add(name)
    return missed, narrow


@pytest.mark.parametrize("case", range(len(SMALL)), ids=[case[1]["kernel"] for case in SMALL])
def test_enclosures_hold_the_truth_at_any_rank_and_precision(case):
    missed, narrow = misses(case, itertools.product([200, 45, 20], [-12, -3, 2, 8, 24]))
    assert not missed
    assert all(narrow[name] for name in METHODS)


ROUTES = "numerics.certified.square.routes"
# Each with a case in `SMALL` and a method that then miss.
FAULTS = [
    ("low_rank", "own + weighted)", "weighted)", 0, "cross"),
    ("low_rank", "own + weighted)", "own)", 0, "cross"),
    ("low_rank", "-energies, sizes)", "-energies, 0 * sizes)", 0, "joint"),
    ("low_rank", "paired_sizes(found.sizes,", "paired_sizes(0 * found.sizes,", 0, "variance"),
    ("low_rank", "(h * h.T).sum()", "(h * 0).sum()", 7, "inverse_diagonal"),
    ("low_rank", "(1 - self._gain * self._delta)", "arb(1)", 8, "det"),
    ("woodbury", "np.outer(self._side_sizes,", "np.outer(0 * self._side_sizes,", 0, "products"),
    ("woodbury", "sizes * self._unit_size)", "sizes * 0)", 0, "solution"),
    ("woodbury", "self._unit_size * self._unit_size", "arb(0)", 0, "inverse_diagonal"),
    ("woodbury", "plus_minus(self._gain *", "plus_minus(0 *", 0, "det"),
]


@pytest.mark.parametrize(("module", "old", "new", "case", "method"), FAULTS, ids=range(len(FAULTS)))
def test_no_bound_can_be_left_out(module, old, new, case, method):
    with planted(f"{ROUTES}.{module}", old, new):
        assert any(method in misses(case, [(200, depth)])[0] for depth in (-12, -3, 2, 8))


def test_the_claim_notices_features_that_are_taken_for_orthonormal():
    with planted(
        "numerics.certified.low_rank.features", "(object) + self._excess)", "(object) + arb(0))"
    ):
        assert run_claim(*select(["beyond.pivot-remainder"]), shrink=False).verdict == "refuted"


N = 48
FLAT = {"sigma": "1e12", "p": 1.5}
STEPS = rng.uniform(-1, 1, (N, 1))
# Float64 cannot tell the points of a cluster apart, and the rows that matter come last.
HIDDEN = [[i % 3 + Fraction(i // 45, 10**19)] for i in range(N)]
LAYOUTS = {
    "plane": (rng.uniform(-1, 1, (N, 2)), "inverse_multiquadric", FLAT),
    "line": (STEPS * [1, 2, -4], "rational_quadratic(3/2)", FLAT | {"degree": 0}),
    "grid": (np.indices((12, 4)).reshape(2, -1).T, "gaussian*inverse_quadratic + dot", FLAT),
    "repeats": (STEPS[np.arange(N) % 5], "matern32", {"sigma": 1, "alpha": "1e-9"}),
    "hidden": (HIDDEN, "inverse_quadratic", {"sigma": 1, "alpha": "1e-9"}),
    "singular": (STEPS * [1, 2], "(1 + dot)**2", {"sigma": 1, "alpha": "1e-9"}),
    "signed": (STEPS, "-multiquadric", FLAT | {"degree": 1}),
}


@pytest.fixture
def _always_cheapest(monkeypatch):
    """Small problems stand in for large ones, in bands that are not kept."""
    estimate = LowRank.estimate

    def free(system, request, accuracy, rival, unlimited):
        plan = estimate(system, request, accuracy)
        return plan and RoutePlan(plan.bits, Work(0), plan.depth)

    monkeypatch.setattr(LowRank, "estimate", free)
    monkeypatch.setattr(features, "_KEPT_ENTRIES", 0)
    monkeypatch.setattr(features, "_BAND_ENTRIES", 0)
    monkeypatch.setattr(features, "_LEAST_BAND", 25)


@pytest.mark.usefixtures("_always_cheapest")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_gets_the_dense_digits_on_degenerate_points_and_far_from_them(layout, monkeypatch):
    X, kernel, model = LAYOUTS[layout]
    y, at = np.cos(np.outer(np.arange(N), [7, 3])), np.outer([0.3, 40, 1e13], X[1]) + 0.25
    names = ["predict", "variance", "leave_one_out", "log_likelihood"]
    fast = kl.Tikhonov(X, y, kernel, **model)
    texts = [str(fast.compute(name, at.astype(float))) for name in names]
    assert {record["route"] for record in fast.provenance.values()} == {"low rank"}
    assert fast.provenance["predict"]["attempts"] == 1
    monkeypatch.setattr(planner, "ROUTES", (Dense,))
    dense = kl.Tikhonov(X, y, kernel, **model)
    assert texts == [str(dense.compute(name, at.astype(float))) for name in names]


def test_many_far_points_get_pivots_of_their_own_and_no_matrix_is_built(monkeypatch):
    X, y = np.linspace(-1, 1, 1500), np.cos(7 * np.arange(1500))
    at, shapes, balls = np.linspace(50, 900, low_rank._COLUMNS_A_PASS + 1), [], Gram.balls
    monkeypatch.setattr(Gram, "balls", lambda gram: shapes.append(gram.shape) or balls(gram))
    fit = kl.Tikhonov(X, y, "inverse_quadratic", sigma="1e30", p=1.5)
    found = fit.predict(at).to_numpy()
    assert found == pytest.approx(np.polyval(np.polyfit(X, y, 1), at), rel=1e-9)
    assert fit.provenance["predict"]["route"] == "low rank"
    assert max(map(min, shapes)) < 80


@pytest.mark.parametrize(
    ("kernel", "shape", "width"),
    [
        ("inverse_quadratic", [[1, 0], [0, 1]], 1e3),
        ("multiquadric", [[1, 2, 3, 4, 5]], 3),
        ("matern52", [[1]], 1e30),
        ("(1 + dot)**2", np.eye(5), 1),
    ],
)
def test_the_forecast_lets_large_tables_of_low_rank_pass(kernel, shape, width):
    points = (rng.uniform(-1, 1, (1000, len(shape))) @ shape).tolist()
    job = Job("reference", kernel, has_ridge=True, width=width, rows=300_000, dim=len(points[0]))
    job.require_feasible(itertools.cycle(points))


@pytest.mark.parametrize("kernel", ["matern32", "inverse_quadratic"])
def test_the_forecast_still_refuses_those_of_high_rank(kernel):
    job = Job("reference", kernel, has_ridge=True, width=1, rows=300_000, dim=5)
    with pytest.raises(kl.LimitError, match="at least"):
        job.require_feasible(rng.uniform(-1, 1, (1000, 5)).tolist())
