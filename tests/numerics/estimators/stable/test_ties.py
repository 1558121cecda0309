"""StableKernelRidge on hundreds of rows, of which many share their rounding errors."""

import math

import numpy as np
import pytest
from flint import arb, arb_mat
from scipy.spatial.distance import cdist

import kernlim as kl
from kernlim.core.context import working_precision
from kernlim.numerics.estimators.stable.base import RidgeSystem
from kernlim.numerics.estimators.stable.cholesky import Cholesky
from kernlim.numerics.estimators.stable.graded import Graded
from kernlim.numerics.estimators.stable.ties import largest_ties, level_probes, level_sizes

TERMS = 6


def by_levels(points, y, at, sigma, alpha):
    """Means where all columns but the last are equal and discrete, and the last is below σ/100.

    Then K = ΦMΦᵀ, where M is the kernel of the levels and Φ has a few terms of the last column's
    series for each level.
    """
    levels, copies = np.unique(points[:, 0]), points.shape[1] - 1

    def series(x):
        z = arb(x) / sigma
        return [(-z * z / 2).exp() * z**k / arb.fac_ui(k).sqrt() for k in range(TERMS)]

    def kernel(x, level):
        gap = (arb(x) - arb(level)) / sigma
        return (-copies * gap * gap / 2).exp()

    def rows(some, factor):
        pairs = [(x[0], series(x[-1])) for x in some]
        return arb_mat(
            [[factor(x, level) * term for level in levels for term in terms] for x, terms in pairs]
        )

    with working_precision(300):
        projection = rows(points, lambda x, level: int(x == level)).transpose()
        matrix = projection * rows(points, kernel)
        for i in range(matrix.nrows()):
            matrix[i, i] += alpha
        weights = matrix.solve(projection * arb_mat(y[:, None].tolist()))
        return np.array((rows(at, kernel) * weights).entries(), dtype=float)


def by_differences(points, y, at, sigma, alpha):
    """Means of a wide kernel, from K − 1, which float64 holds to many more decimals than K."""

    def lowered(some):
        return np.expm1(-cdist(some, points, "sqeuclidean") / 2 / sigma**2)

    matrix = lowered(points) + alpha * np.eye(len(y))
    of_y, of_ones = np.linalg.solve(matrix, np.column_stack([y, np.ones(len(y))])).T
    total = math.fsum(of_y) / (1 + math.fsum(of_ones))
    return total + lowered(at) @ (of_y - total * of_ones)


def levels_and_a_number(seed, n, copies):
    random = np.random.default_rng(seed)
    groups, levels, numbers = random.integers(5, size=n), random.random(5), random.random(n) / 100
    points = np.column_stack([levels[groups]] * copies + [numbers])
    at = np.column_stack([np.linspace(-1, 2, 31)] * copies + [np.full(31, 0.005)])
    return points, random.normal(size=5)[groups], at


def assert_estimate_holds(build, problem, evaluator):
    points, y, at, sigma, alpha = problem
    route = build(RidgeSystem(points, y[:, None], sigma, alpha, math.log(alpha)))
    (values, errors), truth = route.mean(at), evaluator(*problem)
    assert (np.abs(values[:, 0] - truth) <= errors[:, 0]).all()
    assert np.median(errors) < 1e-5 * max(np.abs(truth).max(), np.abs(y).max())


@pytest.mark.parametrize(
    ("build", "seed", "n"),
    [(lambda system: Graded(system, 0), 1, 800), (Cholesky, 10, 3000)],
    ids=["graded", "cholesky"],
)
def test_discrete_columns_beside_a_continuous_one(build, seed, n):
    problem = (*levels_and_a_number(seed, n, 100), 19.1, 1e-4)
    assert_estimate_holds(build, problem, by_levels)


def test_and_the_estimator_keeps_its_digits_on_them():
    points, y, at = levels_and_a_number(5, 900, 30)
    truth = by_levels(points, y, at, 5.6, 1e-7)
    answered = 0
    for digits in (9, 11):
        model = kl.StableKernelRidge(5.6, 1e-7, digits=digits, fallback=False)
        try:
            found = model.fit(points, y).predict(at[:1])[0]
        except kl.CertificationError:
            continue
        answered += 1
        assert abs(found - truth[0]) <= 10.0**-digits * max(abs(truth[0]), np.abs(y).max())
    assert answered


@pytest.mark.parametrize("sigma", [2361, 5960])
def test_a_few_equidistant_rows_among_scattered_ones(sigma):
    random = np.random.default_rng(0)
    points = random.normal(size=(900, 122)) / 50
    points[:120] = 0.3 * np.eye(120, 122, 2)
    points[:, 0] = np.repeat([1, -1, 0], [60, 60, 780])
    points = random.permutation(points)
    # After a rotation no column is discrete.
    rotation = np.linalg.qr(random.normal(size=(122, 122)))[0]
    problem = (points @ rotation, points[:, 0], 60 * rotation[:1], sigma, 60 / sigma**2)
    assert_estimate_holds(Cholesky, problem, by_differences)


def test_the_centre_of_two_spheres():
    """At this width the two kernel values there are rounded in opposite directions."""
    points, y = np.random.default_rng(1).normal(size=(1800, 3)), (-1.0) ** np.arange(1800)
    points *= (np.where(y > 0, 0.5, 1) / np.linalg.norm(points, axis=1))[:, None]
    assert_estimate_holds(Cholesky, (points, y, np.zeros((1, 3)), 2374, 0.1), by_differences)


def test_ties_are_counted_in_whole_rows_from_the_lower_triangle():
    random = np.random.default_rng(0)
    lower = np.tril(random.random((600, 600)))
    lower[1:, 0] = 0.5
    lower[np.triu_indices(600, 1)] = 0.25
    assert largest_ties(lower)[0] == pytest.approx(600, rel=0.02)
    assert (largest_ties(lower)[1:] == 1).all()


def test_continuous_and_constant_columns_have_no_levels():
    points = np.column_stack([np.random.default_rng(0).random(100), np.ones(100)])
    assert level_probes(points) is None
    assert not level_sizes(points).any()
