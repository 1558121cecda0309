"""What the search for pivots finds and spends, and when its route gives way."""

import numpy as np
import pytest

import kernlim as kl
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.certified.low_rank import pivots
from kernlim.numerics.certified.square.routes.base import Request
from kernlim.numerics.certified.square.routes.dense import Dense
from kernlim.numerics.certified.square.routes.low_rank import LowRank
from kernlim.numerics.certified.square.routes.planner import Planner
from kernlim.numerics.certified.system import System

MEAN = Request(frozenset({"mean"}))


def uniform(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape)


def system(X, kernel, sigma, **model):
    return System(kl.Tikhonov(X, None, kernel, sigma=sigma, alpha=1e-2, **model).problem)


@pytest.fixture
def samples(monkeypatch):
    """The size of each sample that is pivoted."""
    sizes, pivot = [], pivots._approx_pivots
    monkeypatch.setattr(
        pivots, "_approx_pivots", lambda m, *a: sizes.append(len(m)) or pivot(m, *a)
    )
    return sizes


@pytest.mark.parametrize(("kernel", "dim", "sigma"), [("matern32", 1, 10), ("gaussian", 8, 1)])
def test_a_hopeless_search_ends_on_a_small_sample(kernel, dim, sigma, samples):
    assert LowRank.estimate(system(uniform(1000, dim), kernel, sigma), MEAN, 116, 1.0) is None
    assert 0 < max(samples) < 150


def test_pivots_that_fall_fast_and_then_level_off_get_a_small_share_of_the_time(samples):
    rough, rival = system(uniform(700, 2), "matern(7/2)", 1e5), 0.3
    for _ in range(3):
        assert LowRank.estimate(rough, MEAN, 116, rival) is None
    assert 0 < sum(cost.pivoting(size, 177).seconds for size in samples) < rival / 5


def test_a_far_outlier_does_not_hide_the_rank_of_the_other_points():
    X = np.concatenate([np.zeros(100), uniform(200), [1e25]])
    assert LowRank.estimate(system(X, "matern32", 1), MEAN, 116, 0.3) is None


def test_every_operator_at_a_point_is_sampled():
    operators = ["1"] * 100 + ["dx1"] * 100
    search = system(np.tile(uniform(4), 50), "matern52", 1, operators=operators).pivots
    assert search.require(-100).rank == 8


def test_the_dense_route_gets_its_turn_at_values_that_are_too_tiny_for_a_bound_in_norm():
    planner = Planner(system(np.arange(500) % 5 * 1e4, "matern32", 1), unlimited=False)
    assert planner.choose(MEAN, 500, [LowRank])[0] is LowRank
    assert planner.choose(MEAN, 500, [LowRank] * 2)[0] is Dense
