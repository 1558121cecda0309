"""The error estimates of StableKernelRidge, on data where rounding errors are at their worst."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest

import kernlim as kl
from benchmarks.stable_search import search
from kernlim.numerics.estimators.stable import fallback
from kernlim.numerics.estimators.stable.base import Estimate, RidgeSystem
from kernlim.numerics.estimators.stable.cholesky import Cholesky
from kernlim.numerics.estimators.stable.graded import Graded
from kernlim.numerics.estimators.stable.least_squares import LeastSquares

SEEDS = range(23, 48)
STEPS = np.arange(8.0)


def textbook(points, targets, at, gamma, ridges):
    """Means and variances by mpmath, with a ridge for each row."""
    with mpmath.workdps(150):

        def kernel(left, right):
            squares = [
                [sum((mpmath.mpf(a) - b) ** 2 for a, b in zip(x, z, strict=True)) for z in right]
                for x in left
            ]
            return (-mpmath.mpmathify(gamma) * mpmath.matrix(squares)).apply(mpmath.exp)

        cross = kernel(at, points)
        ridge = mpmath.diag([mpmath.mpmathify(each) for each in ridges])
        weights = cross * (kernel(points, points) + ridge) ** -1
        variances = [1 - (weights[i, :] * cross[i, :].T)[0] for i in range(len(at))]
        return np.array(list(weights * mpmath.matrix(targets)), float), np.array(variances, float)


def search_reports(words):
    return any(words in text for seed in SEEDS for text in search([seed]).violations)


def test_the_search_finds_no_violation():
    findings = search(SEEDS)
    assert findings.violations == []
    assert min(findings.routes[name] for name in ("cholesky", "expansion", "certified")) > 5
    assert len(+findings.estimates) == 7


@pytest.mark.parametrize("quantity", ["mean", "variance"])
@pytest.mark.parametrize("route", [Cholesky, LeastSquares, Graded])
def test_the_search_notices_an_estimate_that_is_too_small(route, quantity, monkeypatch):
    honest = getattr(route, quantity)

    def overconfident(self, at):
        values, errors = honest(self, at)
        return Estimate(values, errors / 1e3)

    monkeypatch.setattr(route, quantity, overconfident)
    assert search_reports(f"{route.__name__}.{quantity}")


@pytest.mark.parametrize(("method", "noun"), [("mean", "a mean"), ("deviation", "a deviation")])
def test_and_a_call_that_is_wrong(method, noun, monkeypatch):
    honest = getattr(fallback.FallbackSolver, method)
    monkeypatch.setattr(
        fallback.FallbackSolver, method, lambda self, at: honest(self, at) * (1 + 1e-9)
    )
    assert search_reports(noun)


@pytest.mark.parametrize("alpha", [1e-47, 1e-44, 1e-40, 1e-36, 1e-32, 1e-28])
@pytest.mark.parametrize("decimals", [8, 11, 14])
def test_deviations_at_the_rows_of_nearly_collinear_points(decimals, alpha):
    X = np.column_stack([STEPS, np.round(STEPS / 3, decimals)])
    means, variances = textbook(X, STEPS, X, Fraction(1, 2 * 10**12), [alpha] * 8)
    model = kl.StableKernelRidge(1e6, alpha).fit(X, STEPS)
    for row in range(8):
        mean, deviation = model.predict(X[[row]], return_std=True)
        assert mean[0] == pytest.approx(means[row], rel=0, abs=7e-10)
        assert deviation[0] == pytest.approx(math.sqrt(variances[row]), rel=1e-10, abs=0)


@pytest.mark.parametrize("d", [100, 784, 10_000])
@pytest.mark.parametrize("order", ["C", "F"])
def test_equal_columns_keep_ten_digits(d, order):
    t, at = np.random.default_rng(5).random((8, 1)), np.linspace(0, 1, 7)[:, None]
    y = np.sin(3 * t[:, 0])
    means, _ = textbook(t, y, at, d / (2 * Fraction(23.3) ** 2), [1e-5] * 8)
    model = kl.StableKernelRidge(23.3, 1e-5)
    model.fit(np.array(np.repeat(t, d, axis=1), order=order), y)
    found = model.predict(np.array(np.repeat(at, d, axis=1), order=order))
    assert np.abs(found - means).max() < 1e-10 * np.abs(means).max()


@pytest.mark.parametrize(
    ("build", "copies"),
    [
        (Cholesky, 200),
        (lambda system: Graded(system, 3), 200),
        (lambda system: LeastSquares(system, 16), 20_000),
    ],
)
@pytest.mark.parametrize("y", [[1.0] * 5, [0.3, -1, 0.7, 0.2, 0.9]])
def test_estimates_hold_where_each_row_is_repeated_many_times(build, copies, y):
    points = np.array([[0], [-0.97], [-1], [-0.9985], [-0.9743]])
    at, sigma, alpha = np.vstack([points, [[0.4], [-0.5], [-1.6]]]), 1.1, 1.2e-5
    ridges = [Fraction(alpha) / copies] * 5
    truths = textbook(points, y, at, 1 / (2 * Fraction(sigma) ** 2), ridges)
    rows = np.random.default_rng(0).permutation(5 * copies) % 5
    route = build(RidgeSystem(points[rows], np.array(y)[rows, None], sigma, alpha, math.log(alpha)))
    for (values, errors), truth in zip((route.mean(at), route.variance(at)), truths, strict=True):
        assert (np.abs(values[:, 0] - truth) <= errors[:, 0]).all()
        assert np.median(errors[:, 0] / np.abs(truth)) < 1e-3


@pytest.mark.parametrize("alpha", ["1e-320", "1e-330", "1e-400"])
@pytest.mark.parametrize("n", [2, 8])
def test_deviations_where_the_ridge_underflows_and_they_do_not(n, alpha):
    X, model = STEPS[:n, None], {"sigma": 1e100, "alpha": alpha}
    fitted = kl.StableKernelRidge(**model).fit(X, np.cos(X[:, 0]))
    for at in ([[1e30]], [[1e45]], [[1e60]]):
        truth = float(kl.Tikhonov(X, **model).variance(at, 17)[0].ball().sqrt())
        assert fitted.predict(at, return_std=True)[1][0] == pytest.approx(truth, rel=1e-10, abs=0)


def test_a_certified_deviation_halfway_between_two_floats():
    variance = (1 + Fraction(1, 2**53)) ** 2 + Fraction(1, 3**200)
    model = kl.StableKernelRidge(1, 2 * variance, amplitude=2 * variance, digits=15).fit([[0]], [1])
    assert model.predict([[0]], return_std=True)[1][0] == pytest.approx(1, rel=1e-15, abs=0)
