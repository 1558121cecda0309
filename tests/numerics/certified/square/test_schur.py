"""Predictions as a Schur complement, beside an elimination in mpmath."""

import mpmath
import numpy as np
import pytest

import kernlim as kl
from kernlim.numerics.certified.square.routes import planner
from kernlim.numerics.certified.square.routes.dense import Dense
from kernlim.numerics.certified.square.routes.schur import Schur

RANDOM = np.random.default_rng(0)
X, Y, AT = RANDOM.uniform(-1, 1, (30, 2)), RANDOM.normal(size=(30, 2)), RANDOM.uniform(size=(3, 2))


@pytest.fixture
def eliminations(monkeypatch):
    calls, cross = [], Schur.cross
    monkeypatch.setattr(Schur, "cross", lambda *arguments: calls.append(1) or cross(*arguments))
    return calls


def test_it_has_mpmaths_digits_with_far_fewer_bits(eliminations, monkeypatch):
    fit = kl.Tikhonov(X, Y[:, 0], "inverse_quadratic", sigma=2**27)
    values = fit.predict(AT).to_mpmath()
    with mpmath.workprec(2000):

        def kernel(rows):
            steps = [[mpmath.matrix(a) - mpmath.matrix(b) for b in X] for a in rows]
            return mpmath.matrix([[1 / (1 + (s.T * s)[0] / 4**27) for s in row] for row in steps])

        truth = kernel(AT) * mpmath.lu_solve(kernel(X), mpmath.matrix(Y[:, 0]))
        assert all(abs(value / true - 1) < 1e-29 for value, true in zip(values, truth, strict=True))
    assert len(eliminations) == fit.provenance["predict"]["attempts"] == 1

    monkeypatch.setattr(planner, "ROUTES", (Dense,))
    plain = kl.Tikhonov(X, Y[:, 0], "inverse_quadratic", sigma=2**27)
    plain.predict(AT)
    assert fit.provenance["predict"]["bits"] < 0.6 * plain.provenance["predict"]["bits"]


def test_a_loop_of_predictions_does_not_eliminate_each_time(eliminations):
    fit = kl.Tikhonov(X, Y[:, 0], "multiquadric", sigma=1e8)
    for point in AT:
        fit.predict([point])
    assert len(eliminations) == 1


@pytest.mark.parametrize(
    ("kernel", "options", "operator"),
    [
        ("exponential_dot", {"sigma": "0.2", "alpha": "1e-40"}, None),
        ("gaussian", {"sigma": 30, "operators": ["dx1"] * 10 + ["1"] * 20}, "laplacian"),
        ("multiquadric", {"sigma": 1e6, "alpha": 1e-60, "sample_weight": range(1, 31)}, "dx2"),
    ],
)
def test_it_serves_any_rows_and_targets(kernel, options, operator, eliminations, monkeypatch):
    def predict(routes):
        monkeypatch.setattr(planner, "ROUTES", routes)
        at = np.vstack([AT, [[50, -70]]])
        return str(kl.Tikhonov(X, Y, kernel, **options).predict(at, operator=operator).tolist())

    expected = predict((Dense,))
    monkeypatch.setattr("kernlim.numerics.certified.square.routes.schur._HANDICAP", 0)
    assert predict((Dense, Schur)) == expected
    assert eliminations


@pytest.mark.parametrize("shape", [(60,), (7, 7), (4, 4, 4)])
def test_points_in_order_take_one_attempt(shape, eliminations, monkeypatch):
    monkeypatch.setattr(planner, "ROUTES", (Dense, Schur))
    grid = np.indices(shape).reshape(len(shape), -1).T
    fit = kl.Tikhonov(grid, np.sin(np.arange(len(grid))), "inverse_quadratic", sigma=1e4)
    fit.predict([[0.3, 1.4, 2.2][: len(shape)]])
    assert len(eliminations) == fit.provenance["predict"]["attempts"] == 1


@pytest.mark.parametrize(
    ("route", "kernel"),
    [
        (Schur, "inverse_quadratic"),
        (planner.Graded, "inverse_quadratic"),
        (planner.InterpolationExpansion, "gaussian"),
    ],
)
def test_a_crowd_on_a_line_takes_one_attempt(route, kernel, monkeypatch):
    monkeypatch.setattr(planner, "ROUTES", (route,))
    points = np.append(np.linspace(0, 0.1, 39), 1)
    fit = kl.Tikhonov(points, np.sin(np.arange(40)), kernel, sigma=1e12)
    fit.predict([0.05, 0.07])
    assert fit.provenance["predict"]["attempts"] == 1
