"""Hinge problems under narrow kernels, where f is tiny or the duality gap says little."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import kernlim as kl
from tests.numerics.estimators import sparse_hunt


@pytest.mark.parametrize("seed", [615, 650, 85, 256])
def test_degenerate_hinge_problems_against_mpfr(seed):
    way, error = sparse_hunt.outcome(seed)
    assert way != "refused"
    assert error <= 1e-6


@pytest.mark.parametrize("gamma", [3, 30, 300, 1e5])
def test_one_class_on_one_vector_ranks_the_rows_by_distance(gamma):
    # The multipliers are 1, 1 and ½ on the farthest rows, so 4 lies on the boundary.
    points = np.array([0, 1, 2, 3, 4, 5, 6.0])[:, None]
    model = kl.SparseOneClassSVM(init=[[0.0]], nu=2.5 / 7, gamma=gamma, max_iter=0).fit(points)
    model = pickle.loads(pickle.dumps(model))
    assert model.predict(points).tolist() == [1, 1, 1, 1, 1, -1, -1]
    assert model.predict([[-3.9999], [-4.0001], [100]]).tolist() == [1, -1, -1]
    assert model.offset_ == pytest.approx(np.exp(-32 * gamma) / 2, rel=1e-6, abs=0)


@pytest.mark.parametrize("gamma", [3, 30, 1000])
@pytest.mark.parametrize("nu", [0.1, 0.5])
def test_one_class_keeps_the_share_nu(gamma, nu):
    points = scale(load_wine().data)
    model = kl.SparseOneClassSVM(10, nu=nu, gamma=gamma, random_state=0).fit(points)
    # Beside the outliers, at most one row for each vector and one for ρ have multipliers.
    assert nu * len(points) - 11 <= (model.predict(points) < 0).sum() <= nu * len(points)
    assert model.predict(points[:1] + 50) == -1


def test_one_class_is_refused_where_even_the_exponent_of_f_is_too_long():
    with pytest.raises(kl.OutsideMethodError, match="smaller gamma"):
        kl.SparseOneClassSVM(init=[[0.0]], gamma=1e20, max_iter=0).fit([[1.0], [2.0], [3.0]])


def test_many_rows_on_the_margin_against_an_interior_point_method():
    random = np.random.default_rng(3)
    points, labels = random.normal(size=(14, 2)), np.arange(14) < 3
    for C in (1e4, 1e7, 1e10):
        model = kl.ReducedSVM(3, C=C, gamma=20, random_state=0).fit(points, labels)
        assert sparse_hunt.error_of(model, points, labels, np.ones(14)) <= 1e-6
