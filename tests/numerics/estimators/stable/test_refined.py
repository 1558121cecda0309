"""The refined Cholesky route, and the long kernel under it, against balls."""

import math
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, arb_mat

import kernlim as kl
from benchmarks.stable_search import search
from kernlim.core.context import working_precision
from kernlim.numerics.estimators.stable import refined
from kernlim.numerics.estimators.stable.base import DeclinedError, RidgeSystem
from kernlim.numerics.estimators.stable.refined import Refined
from kernlim.numerics.estimators.stable.rounding import norms, total_errors, weighted_errors
from kernlim.numerics.estimators.stable.split_kernel import Split, SplitKernel

BITS = 250


def ball_kernel(left, right, sigma):
    def value(x, z):
        gaps = [(arb(a) - b) / sigma for a, b in zip(x, z, strict=True)]
        return (-sum(gap * gap for gap in gaps) / 2).exp()

    return arb_mat([[value(x, z) for z in right.tolist()] for x in left.tolist()])


def floats(matrix):
    return np.array(matrix.entries(), dtype=float).reshape(matrix.nrows(), -1)


def balls(*parts):
    """The exact sum of the parts."""
    return sum((arb_mat(part.tolist()) for part in parts[1:]), arb_mat(parts[0].tolist()))


def true_means(X, Y, at, sigma, alpha):
    with working_precision(BITS):
        matrix = ball_kernel(X, X, sigma) + arb(alpha)
        return floats(ball_kernel(at, X, sigma) * matrix.solve(balls(Y), algorithm="approx"))


def problem(n, d, noise=0.1, outputs=1):
    random = np.random.default_rng([n, d])
    X, at = random.random((n, d)), random.random((12, d))
    Y = np.sin(3 * X.sum(axis=1, keepdims=True) / math.sqrt(d) + np.arange(outputs))
    return X, Y + noise * random.normal(size=Y.shape), at


def system_of(X, Y, sigma, alpha):
    return RidgeSystem(X, Y, sigma, alpha, math.log(alpha))


def share_of_the_estimate(X, Y, at, sigma, alpha):
    values, errors = Refined(system_of(X, Y, sigma, alpha)).mean(at)
    return (np.abs(values - true_means(X, Y, at, sigma, alpha)) / errors).max()


@pytest.mark.parametrize(
    ("d", "sigma", "offset"),
    [(1, 0.3, 0), (1, 1e-3, 0), (2, 0.05, -7), (3, 1e5, 0), (3, 0.7, 1e12), (150, 2.5, 0)],
)
def test_kernel_values_are_within_their_bound(d, sigma, offset):
    X, Y, _ = problem(12, d)
    steps = np.geomspace(1e-9, 30, 12)[:, None] * sigma / math.sqrt(d)
    X, at = X + offset, np.vstack([X + steps + offset, np.full(d, 1e200)])
    kernel = SplitKernel(system_of(X, Y, sigma, 1), math.inf)
    with np.errstate(all="ignore"):
        (tile,) = kernel.tiles(at)
    with working_precision(BITS):
        errors = floats(balls(tile.head, tile.rest) - ball_kernel(at, X, sigma))
    assert (np.abs(errors) <= kernel.noise * tile.whole + kernel.floor).all()
    assert kernel.noise < 1e-18 * (1 + 1e-3 / sigma**2) * d


def test_products_of_heads_are_exact_even_if_all_terms_are_large_and_of_one_sign():
    X, Y, at = problem(300, 1)
    kernel = SplitKernel(system_of(X, Y, 30, 1), 1)
    c, total = kernel.split_columns(Split(np.zeros_like(Y), 5 + Y)), Split.zeros((len(at), 1))
    tiles = list(kernel.tiles(at))
    for tile in tiles:
        tile.add_product(c, total)
    with working_precision(BITS):
        heads = balls(np.hstack([tile.head for tile in tiles]))
        assert not floats(heads * balls(c.head) - balls(total.head)).any()
        errors = floats(ball_kernel(at, X, 30) * balls(*c) - balls(*total))
    assert (np.abs(errors) <= kernel.product_errors(c, np.abs(c.whole).sum(axis=0))).all()


@pytest.mark.parametrize(
    ("n", "d", "sigma", "alpha", "noise", "outputs"),
    [
        (20, 1, 0.3, 1e-7, 0.1, 1),
        (50, 3, 1.0, 1e-12, 0, 1),
        (60, 20, 1e3, 1e-7, 0.1, 5),
        (140, 2, 0.1, 1e-6, 0.1, 2),
    ],
)
def test_ten_digits_where_plain_cholesky_cannot_vouch_for_them(n, d, sigma, alpha, noise, outputs):
    X, Y, at = problem(n, d, noise, outputs)
    model = kl.StableKernelRidge(sigma, alpha, fallback=False).fit(X, Y)
    truth = true_means(X, Y, at, sigma, alpha)
    assert np.abs(model.predict(at) - truth).max() < 1e-12 * np.abs(truth).max()
    assert model.route_ == "cholesky"


def test_a_width_that_is_no_float_and_deviations_from_the_next_route():
    X, Y, at = problem(30, 2)
    parameters = {"gamma": Fraction(1, 3), "alpha": Fraction(1, 3 * 10**6)}
    model, exact = kl.StableKernelRidge(**parameters), kl.Tikhonov(X, Y[:, 0], **parameters)
    mean, deviation = model.fit(X, Y[:, 0]).predict(at, return_std=True)
    np.testing.assert_allclose(mean, exact.predict(at, 17).to_numpy(), rtol=0, atol=1e-13)
    np.testing.assert_allclose(deviation**2, exact.variance(at, 17).to_numpy(), rtol=1e-10)


def test_equal_rows_with_a_ridge_that_float64_cannot_add_to_one():
    X, Y, at = problem(20, 8)
    rows = np.random.default_rng(0).integers(20, size=40)
    assert share_of_the_estimate(X[rows], Y[rows], at, 1.0, 1e-17) <= 1
    assert share_of_the_estimate(X[rows], Y[rows], at, 30.0, 1e-11) <= 1


def far_from_the_data():
    """The weights are large there, and an outlier takes digits from the kernel matrix."""
    X, Y, _ = problem(30, 1)
    X[0] = 200
    return X, Y, np.linspace(-1, 2, 13)[:, None], 0.5, 1e-12


def test_the_estimate_needs_the_error_of_the_residual(monkeypatch):
    assert share_of_the_estimate(*far_from_the_data()) <= 1
    monkeypatch.setattr(Refined, "_residual_errors", lambda self, c, reach: 0)
    assert share_of_the_estimate(*far_from_the_data()) > 1


def test_and_the_residual_itself(monkeypatch):
    """One step with the factor of another ridge leaves a residual far above its rounding."""
    X, Y, at = problem(30, 1)
    system, truth = system_of(X, Y, 0.5, 1e-3), true_means(X, Y, at, 0.5, 1e-3)
    factor, honest = refined.Factor(), Refined._completed
    factor.factorize(np.exp(-2 * (X - X.T) ** 2), 1.001e-3)
    monkeypatch.setattr(refined, "_MOST_STEPS", 1)
    values, errors = Refined(system, factor).mean(at)
    assert (np.abs(values - truth) <= errors).all()
    monkeypatch.setattr(Refined, "_completed", lambda *given: (honest(*given)[0], 0 * given[-1]))
    values, errors = Refined(system, factor).mean(at)
    assert (np.abs(values - truth) > errors).any()


def test_and_the_error_of_the_sum_at_the_test_point(monkeypatch):
    """So far out the kernel is cut off, and the weights with it."""
    X, Y, _ = problem(5, 1)
    at, honest = np.array([[4.0]]), SplitKernel.product_errors
    route, truth = Refined(system_of(X, Y, 0.3, 0.1)), true_means(X, Y, at, 0.3, 0.1)
    values, errors = route.mean(at)
    assert abs(values - truth) <= errors
    monkeypatch.setattr(SplitKernel, "product_errors", lambda *given: 0 * honest(*given))
    values, errors = route.mean(at)
    assert abs(values - truth) > errors


def test_it_declines_if_the_probes_do_not_settle():
    """Float64's factor exists here, but is mostly rounding in one direction."""
    X = np.array([[0], [1], [2], [2 + 1e-11]])
    declined = 0
    for sigma in np.linspace(0.8, 1.2, 20):
        system, factor = system_of(X, X, sigma, 1e-30), refined.Factor()
        with pytest.raises(DeclinedError):
            Refined(system, factor)
        declined += factor._upper is not None
    assert declined


def test_the_search_finds_no_violation_in_the_band():
    findings = search([3, 5, 6, 7], band=True)
    assert findings.violations == []
    assert findings.estimates["Refined.mean"] > 100


@pytest.mark.parametrize("scale", [1, 1e-170, 1e-90, 1e170])
def test_errors_of_sums_at_any_scale(scale):
    random = np.random.default_rng(0)
    terms, weights = random.normal(size=(5, 40)) ** 5, random.normal(size=(40, 3))
    expected = np.column_stack([total_errors(terms * column) for column in weights.T])
    np.testing.assert_allclose(weighted_errors(scale * terms, weights), scale * expected)
    np.testing.assert_allclose(norms(scale * terms), scale * np.linalg.norm(terms, axis=1))
