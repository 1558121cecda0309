"""A few of the kernel's columns in the place of its matrix, for losses other than the square."""

import numpy as np
import pytest
from flint import arb

import kernlim as kl
from kernlim.core.bounds import Work
from kernlim.core.context import working_precision
from kernlim.model.reader import read_test_points
from kernlim.numerics.certified.convex import expansion
from kernlim.numerics.certified.convex.problem import ConvexProblem
from tests.faults import planted

X = np.random.default_rng(2).uniform(-1, 1, (40, 1))
Y = np.sign(X[:, 0] + np.cos(7 * np.arange(40)))


def encloses_the_kernel(kernel, depth, bits=200):
    model = kl.Tikhonov(X[:10], Y[:10], kernel, loss="hinge", sigma=2, C=1000, amplitude=7)
    convex, rows = ConvexProblem(model.problem, False), np.arange(10)
    at = read_test_points(model.problem, [0.1, -7])
    with working_precision(bits):
        features = expansion.PivotMatrix(convex, depth)
        found = [*features.hessian.block(rows, rows).flat]
        found += [x for i in rows for x in features.values(at, [i], np.array([arb(1)]))]
    with working_precision(400):
        true = [
            *convex.matrix().flat,
            *(convex.system.cross_gram(at).balls().T * convex.rate()).flat,
        ]
    return all(map(arb.overlaps, found, true))


@pytest.mark.parametrize("kernel", ["inverse_quadratic", "exp(dot)", "matern12"])
def test_the_features_enclose_each_kernel_value(kernel):
    assert all(encloses_the_kernel(kernel, d, bits) for d in (0, 3, 12, 40) for bits in (20, 200))


def test_they_do_not_without_the_column_for_what_is_left_out():
    with planted("numerics.certified.convex.expansion", "(e * self._rate)", "(e * 0)"):
        assert not encloses_the_kernel("inverse_quadratic", 3)


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_both_routes_give_the_same_digits(loss, monkeypatch):
    options = {"loss": loss, "sigma": "1e20", "C": 10, "p": 1, "bias": True}
    fast, dense = (kl.Tikhonov(X, Y, "inverse_multiquadric", **options) for _ in range(2))
    names, at = ("predict", "objective", "norm"), [X[0, 0], 0.5, 1e21]
    expected = [str(dense.compute(name, at)) for name in names]
    monkeypatch.setattr(ConvexProblem, "work", lambda *_: Work(1000))
    assert [str(fast.compute(name, at)) for name in names] == expected
    assert fast.provenance["predict"]["route"] == "duality gap, expansion"
    assert dense.provenance["predict"]["route"] == "duality gap"


def test_a_tiny_prediction_among_the_data_is_resolved_without_the_matrix(monkeypatch):
    points, targets = [*1e-20 * X[:30, 0], 1e4], [0] * 30 + [1]
    options = {"loss": "epsilon_insensitive", "sigma": 1, "C": 5}
    dense, fast = (
        kl.Tikhonov(points, targets, "gaussian*inverse_quadratic", **options) for _ in range(2)
    )
    expected = str(dense.predict([0], 8))
    monkeypatch.setattr(ConvexProblem, "work", lambda *_: Work(1000))
    assert str(fast.predict([0], 8)) == expected
    assert "e-21714" in expected
    assert fast.provenance["predict"]["route"] == "duality gap, expansion"


def test_the_estimate_prefers_pivots_for_many_rows_of_a_flat_kernel():
    points = np.linspace(-1, 1, 300)
    model = kl.Tikhonov(points, points > 0, "inverse_quadratic", loss="hinge", sigma=1e20, C=10)
    assert expansion.estimate(ConvexProblem(model.problem, False), 400).by_pivots
