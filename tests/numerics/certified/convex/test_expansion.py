"""The Gaussian's features in the place of its matrix, for the losses other than the square."""

import itertools

import numpy as np
import pytest
from flint import arb

import kernlim as kl
from kernlim.core.context import working_precision
from kernlim.model.reader import read_test_points
from kernlim.numerics.arithmetic.arrays import zeros
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.certified.convex import expansion, piecewise
from kernlim.numerics.certified.convex.problem import ConvexProblem
from kernlim.numerics.certified.convex.smooth import SmoothFit
from kernlim.theory.losses import LOSSES, read_loss

OTHERS = [name for name in LOSSES if name != "square"]
EXPANDED = "duality gap, expansion"
rng = np.random.default_rng(7)
POINTS = {
    "random": rng.uniform(-1, 1, (14, 2)),
    "grid": np.array(list(itertools.product(range(4), range(3)))),
    "duplicates": rng.integers(100, 106, (14, 1)),
}


def noisy(X, loss):
    y = np.sin(3 * X[:, 0]) + X[:, -1] - X.mean() + np.random.default_rng(1).normal(size=len(X))
    return np.sign(y) if read_loss(loss).classifies else y


def ends(fit, at):
    spans = [*fit.predict(at, thorough=False), fit.biases, (fit.objective(), fit.norm())]
    return [end for span in spans for end in span]


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("points", POINTS)
@pytest.mark.parametrize("loss", OTHERS)
def test_enclosures_overlap_the_dense_ones_with_any_number_of_terms(loss, points, bias):
    X, v, held = POINTS[points], read_loss(loss), 0
    for width in ({"sigma": 30, "C": 3, "p": "1.25"}, {"sigma": 9, "C": "1/8", "amplitude": 5}):
        model = kl.Tikhonov(X, noisy(X, loss), loss=loss, bias=bias, **width)
        convex = ConvexProblem(model.problem, False)
        at = read_test_points(
            model.problem, X[0] + np.array([[0], [0.3], [2.5], [-4], [60], [1e4]])
        )

        def solved(features, convex=convex):
            if not v.piecewise:
                return SmoothFit(convex, None, features)
            return piecewise.PiecewiseFit(convex, features or convex.matrix())

        with working_precision(300):
            dense = ends(solved(None), at)
            for degree in (0, 1, 2, 4, 9):
                try:
                    found = ends(solved(expansion.GaussianMatrix(convex, degree)), at)
                except ArithmeticError:
                    continue
                held += 1
                for ball, true in zip(found, dense, strict=True):
                    assert ball is true if true is None else arb(ball).overlaps(arb(true))
            assert arb(found[2]).rad() < 1e-5
    assert held >= 3


@pytest.mark.parametrize("degree", [0, 1, 5])
def test_the_features_enclose_each_kernel_value(degree):
    X = POINTS["grid"]
    model = kl.Tikhonov(X, noisy(X, "hinge"), loss="hinge", sigma=8, C=1000, amplitude=7)
    convex, rows = ConvexProblem(model.problem, False), np.arange(len(X))
    at = read_test_points(model.problem, [(7, 7), (-4, -5)])
    with working_precision(200):
        features, cross = expansion.GaussianMatrix(convex, degree), convex.system.cross_gram(at)
        assert features.near(at).all()
        found = [*features.hessian.block(rows, rows).flat]
        found += [x for i in rows for x in features.values(at, [i], np.array([arb(1)]))]
        true = [*convex.matrix().flat, *(cross.balls().T * convex.rate()).flat]
        assert all(map(arb.overlaps, found, true))


@pytest.mark.parametrize("width", [{"p": "2.5"}, {"p": 0}, {"p": 1, "bias": False}])
@pytest.mark.parametrize("loss", OTHERS)
def test_both_routes_give_the_same_digits(loss, width, monkeypatch):
    X = np.random.default_rng(2).uniform(-1, 1, (91, 1))
    options = {"loss": loss, "sigma": "1e12", "C": 10, "bias": True} | width
    fast, dense = (kl.Tikhonov(X, noisy(X, loss), **options) for _ in range(2))
    names, at = ("predict", "bias", "objective", "norm", "coefficients"), [X[0, 0], 0.5, 1e13]
    found = [str(fast.compute(name, at)) for name in names]
    assert fast.provenance["predict"]["route"] == EXPANDED
    monkeypatch.setattr(expansion, "estimate", lambda *_: None)
    assert found == [str(dense.compute(name, at)) for name in names]


@pytest.mark.parametrize("loss", ["hinge", "epsilon_insensitive", "huber"])
def test_a_useless_guess_costs_only_time(loss, monkeypatch):
    X = np.random.default_rng(3).uniform(-1, 1, (91, 1))
    options = {"loss": loss, "sigma": "1e12", "C": 10, "p": 2, "bias": True}
    true = str(kl.Tikhonov(X, noisy(X, loss), **options).predict([0.5]))
    monkeypatch.setattr(piecewise, "guess", lambda terms, *_: (zeros(len(terms)), []))
    fit = kl.Tikhonov(X, noisy(X, loss), **options)
    assert (str(fit.predict([0.5])), fit.provenance["predict"]["route"]) == (true, EXPANDED)


def test_the_dense_matrix_takes_over_when_the_terms_are_too_few(monkeypatch):
    X = np.random.default_rng(4).uniform(-1, 1, (61, 1))
    options = {"loss": "absolute", "sigma": "1e12", "C": 10, "p": 2}
    true = kl.Tikhonov(X, noisy(X, "absolute"), **options).objective()
    complete = expansion.GaussianMatrix
    monkeypatch.setattr(expansion, "GaussianMatrix", lambda convex, degree: complete(convex, 1))
    fit = kl.Tikhonov(X, noisy(X, "absolute"), **options)
    assert str(fit.objective()) == str(true)
    assert fit.provenance["objective"]["route"] == "duality gap"


def test_many_rows_reach_the_exact_limit_without_a_matrix(monkeypatch):
    X = np.random.default_rng(5).uniform(-1, 1, (1501, 1))
    options = {"loss": "hinge", "C": 10, "p": 1, "bias": True}
    (limit,) = kl.flat_limit(X, noisy(X, "hinge"), digits=25, **options).predict([0.5])
    balls = Gram.balls
    monkeypatch.setattr(
        Gram, "balls", lambda gram: balls(gram) if gram.shape[0] < 3 else pytest.fail("A matrix")
    )
    fit = kl.Tikhonov(X, noisy(X, "hinge"), sigma="1e30", **options)
    assert str(fit.predict([0.5], digits=25)[0]) == str(limit.limit)
