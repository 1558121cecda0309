"""Each route encloses the truth at any effort, with every feature that it declares.

The truth is rational for the routes that take any kernel, and mpmath's for the Gaussian's.
"""

import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, fmpq

import kernlim as kl
from kernlim.core.bounds import Work
from kernlim.core.context import working_precision
from kernlim.model.reader import read_derivative, read_test_points
from kernlim.model.structure import Structure
from kernlim.numerics.certified.square.formulas import FORMULAS
from kernlim.numerics.certified.square.routes.base import RoutePlan
from kernlim.numerics.certified.square.routes.planner import ROUTES
from kernlim.numerics.certified.system import Probes, System
from tests.bordered_oracle import Bordered

RATIONAL = ["predict", "variance", "covariance", "weights", "coefficients", "tail", "norm"]
OTHERS = ["leave_one_out", "log_likelihood", "cholesky"]
OPERATORS = {"1": {0: 1}, "dx1": {1: 1}, "dx1**2 - 3": {2: 1, 0: -3}}


def draw_problem(route, seed):
    draw, takes = random.Random(seed), route.supports

    def number():
        return Fraction(draw.randint(-14, 14), 7)

    dim, n = draw.choice([(1, 5), (1, 6), (2, 5)])
    X = [tuple(Fraction(i * (a + 1) % n - 2) + number() / 8 for a in range(dim)) for i in range(n)]
    least = [0] * (Structure.INTERPOLATION in takes)
    ridges = [Fraction(1, 10), [draw.choice([*least, Fraction(1, 50), 3]) for _ in X]]
    is_gaussian = Structure.OTHER_KERNEL not in takes
    is_flat = is_gaussian or route.name == "graded"
    model = {
        "kernel": "gaussian" if is_gaussian else "inverse_quadratic",
        "sigma": draw.choice([10, 100, 10**4] if is_flat else [1, 2, 6]),
        "alpha": draw.choice(least + ridges * (Structure.ROW_RIDGES in takes)),
        "degree": draw.choice([-1, 0, 1, 1, 3 - dim]) if Structure.CONSTANT_TAIL in takes else -1,
        "amplitude": draw.choice([1, Fraction(1, 30), 20]),
    }
    weights = draw.choice([None, [draw.choice([1, 4, Fraction(1, 9)]) for _ in X]])
    operators = ["1"] * n
    if Structure.DERIVATIVE_ROWS in takes and draw.random() < 0.5:
        operators[0] = draw.choice(list(OPERATORS))
        X, operators = [*X, X[1]], [*operators, "dx1"]
        model["alpha"] = (
            [*model["alpha"], 1] if isinstance(model["alpha"], list) else model["alpha"]
        )
        weights = weights and [*weights, 2]
    y = [[number() for _ in range(seed % 2 + 1)] for _ in X]
    at = [tuple(number() * far for _ in range(dim)) for far in (1, draw.choice([1, 10]))]
    return (
        X,
        y,
        model,
        weights,
        operators,
        at,
        draw.choice(list(OPERATORS)) if route.differentiates else "1",
    )


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.__name__)
def test_enclosures_hold_the_truth_at_any_effort(route):
    informative = Counter()
    names = [name for name in RATIONAL + OTHERS if FORMULAS[name][0] <= route.serves]
    for seed in range(7):
        X, y, model, weights, operators, at, operator = draw_problem(route, seed)
        if route.__name__.startswith("Bordered"):
            model["degree"] = 1
        fit = kl.Tikhonov(
            X, y, **model, sample_weight=weights, operators=operators, engine="mpmath"
        )
        probes = Probes(read_test_points(fit.problem, at), read_derivative(fit.problem, operator))
        as_dict = {
            k: {(j, *[0] * (len(X[0]) - 1)): c for j, c in v.items()} for k, v in OPERATORS.items()
        }
        exact = model["kernel"] != "gaussian" and Bordered(
            X, y, **model, weights=weights, operators=[as_dict[each] for each in operators]
        )
        for name in names[: len(names) if seed < 4 else len(RATIONAL)]:
            if name == "tail" and model["degree"] < 0:
                continue
            if exact and name in RATIONAL:
                truth = [
                    fmpq(*q.as_integer_ratio()) for q in exact.values(name, at, as_dict[operator])
                ]
            else:
                found = fit.compute(
                    name, at, 70, operator=operator if name in RATIONAL[:4] else None
                )
                truth = [value.ball() for value in getattr(found, "flat", [found])]
            for bits, effort in [(200, 9), (150, 3), (100, 6), (60, 5), (40, 8), (150, 1)]:
                depth = max(10, bits * effort // 10) if route.name == "symmetric" else effort
                try:
                    with working_precision(bits):
                        built = route(System(fit.problem), RoutePlan(bits, Work(0), depth))
                        balls = np.ravel(FORMULAS[name][1](built, probes))
                except ArithmeticError:
                    continue
                with working_precision(1000):
                    for ball, true in zip(balls, truth, strict=True):
                        assert arb(ball).overlaps(arb(true)), (seed, name, bits, effort)
                informative[name] += arb(balls[0]).rel_accuracy_bits() > 3
    assert all(informative[name] >= 4 for name in names), informative


@pytest.mark.parametrize(
    ("route", "dim", "model"),
    [("expansion", 2, {"sigma": 1e3, "p": 2.5}), ("refinement", 5, {"sigma": 1, "alpha": 1e-4})],
)
def test_the_fast_routes_take_a_tail_weights_and_several_targets(route, dim, model):
    draw = np.random.default_rng(0)
    X, y, weights = draw.random((200, dim)), draw.random((200, 3)), draw.uniform(1, 2, 200)
    fit = kl.Tikhonov(X, y, degree=2, sample_weight=weights, **model)
    fit.predict(X[:2] / 2)
    assert (fit.provenance["predict"]["route"], fit.provenance["predict"]["attempts"]) == (route, 1)


@pytest.mark.parametrize("name", ["predict", "variance", "weights"])
def test_a_tail_keeps_the_precision_of_interpolation_free_of_the_width(name):
    X, y = [[i, i * i % 7] for i in range(14)], [i % 3 for i in range(14)]
    fit = kl.Tikhonov(X, y, sigma="1e2000", degree=1)
    found = fit.compute(name, [["1/2", "1/3"]], 20)
    limits = kl.flat_limit(X, y, degree=1).compute(name, [["1/2", "1/3"]])
    assert fit.provenance[name]["bits"] < 600
    assert found.to_numpy().ravel().tolist() == [float(each) for each in np.ravel(limits)]
