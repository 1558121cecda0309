"""Inputs on which kernel libraries are known to fail."""

import tracemalloc
import warnings

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, make_blobs, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

import kernlim as kl

SLMC = kl.SparseLargeMarginClassifier
X, y = make_moons(300, noise=0.2, random_state=0)

pytestmark = pytest.mark.filterwarnings("error")
every_machine = pytest.mark.parametrize(
    "machine",
    [
        SLMC,
        kl.SparseFisherDiscriminant,
        kl.SparseOneClassSVM,
        kl.SparseKernelRidge,
        kl.SparseKernelPCA,
    ],
)


@every_machine
@pytest.mark.parametrize("init", ["k-means", "random", "greedy"])
def test_duplicate_rows_give_distinct_vectors(machine, init):
    points = X[:14][np.arange(300) % 14]
    model = machine(10, init=init, random_state=0).fit(points, y)
    assert len(np.unique(model.expansion_vectors_, axis=0)) == 10
    with pytest.warns(UserWarning, match="only 14 distinct points"):
        assert len(model.set_params(n_vectors=20).fit(points, y).expansion_vectors_) == 14


@every_machine
def test_one_point_many_times(machine):
    assert np.isfinite(machine().fit(np.ones((9, 2)), y[:9]).outputs(X)).all()


@pytest.mark.parametrize("distance", [0, 1e-9, 1e-6])
def test_starts_that_collide_train_on(distance):
    start = X[:5].copy()
    start[1] = start[0] + distance
    assert SLMC(init=start, C=10, random_state=0).fit(X, y).score(X, y) > 0.95
    kept = SLMC(init=start, C=10, max_iter=0).fit(X, y)
    assert kept.objective_ <= SLMC(init=start[1:], C=10, max_iter=0).fit(X, y).objective_ * 1.00001


@every_machine
@pytest.mark.parametrize("gamma", [1e-6, 1e-12, 1e-30, 1e12])
def test_extreme_widths_end_with_a_finite_model(machine, gamma):
    assert np.isfinite(machine(8, gamma=gamma, random_state=0).fit(X, y).outputs(X)).all()


def test_a_tiny_gamma_gives_the_linear_machine():
    wide = SLMC(8, gamma=1e-10, C=0.5e10, random_state=0).fit(X, y)
    linear = SVC(kernel="linear", tol=1e-9).fit(X, y)
    np.testing.assert_allclose(wide.decision_function(X), linear.decision_function(X), atol=1e-2)


@every_machine
@pytest.mark.parametrize("shifted", [X + 1e8, (X + 500).astype(np.float32)])
def test_offsets_cost_no_accuracy(machine, shifted):
    start, offset = X[:6], float(np.round(shifted[0, 0] - X[0, 0]))
    centred = machine(init=start, max_iter=0).fit(X, y)
    moved = machine(init=start + offset, max_iter=0).fit(shifted, y)
    scale = np.abs(centred.outputs(X)).max()
    np.testing.assert_allclose(moved.outputs(shifted), centred.outputs(X), atol=2e-3 * scale)
    searched = [machine(6, random_state=0).fit(data, y).objective_ for data in (X, shifted)]
    assert searched[1] == pytest.approx(searched[0], rel=0.03)


def test_one_wild_row_does_not_blur_the_others():
    points = np.vstack([X, [1e15, 0]])
    model = SLMC(6, gamma=1, C=10, random_state=0).fit(points, np.r_[y, 0])
    assert model.score(X, y) > 0.95


def test_prediction_memory_does_not_grow_with_rows_times_vectors():
    model = SLMC(100, max_iter=0, random_state=0).fit(X, y)
    many = np.zeros((1_000_000, 2), np.float32)
    tracemalloc.start()
    result = model.decision_function(many)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < result.nbytes + 4e6


def test_the_intercept_is_free():
    line = np.r_[100 + 0.1 * X[:50, :1], 102 + 0.1 * X[:50, :1]]
    sides = np.repeat([0, 1], 50)
    assert SLMC(1, random_state=0).fit(line, sides).score(line, sides) == 1
    rare = SLMC(3, C=1e-6, random_state=0).fit(X, X[:, 0] > 1.5)
    assert rare.intercept_[0] == pytest.approx(-1, abs=1e-3)
    ridge = kl.SparseKernelRidge(3, alpha=1e9, random_state=0).fit(X, y + 1000)
    assert ridge.intercept_[0] == pytest.approx(1000.5)


def test_with_every_multiplier_at_its_bound_the_intercept_is_the_middle():
    model, svc = SLMC(12, C=1e-6, random_state=0).fit(X, y), SVC(C=1e-6).fit(X, y)
    assert np.mean(model.predict(X) == svc.predict(X)) > 0.98
    assert model.intercept_[0] == pytest.approx(svc.intercept_[0], abs=1e-6)


def test_a_huge_c_on_unscaled_features_ends_and_says_so():
    points, labels = load_breast_cancer(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="max_iter=30"):
        model = SLMC(10, C=1e10, max_iter=30, random_state=0).fit(points, labels)
    assert model.n_iter_ <= 30
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        assert model.set_params(max_iter=1000).fit(points, labels).score(points, labels) > 0.97


@pytest.mark.parametrize("init", ["k-means", "random"])
def test_the_start_covers_rows_that_are_sorted_by_class(init):
    centres = [[0, 0], [20, 0], [0, 20]]
    points, blob = make_blobs(9000, centers=centres, shuffle=False, random_state=0)
    start = SLMC(15, init=init, max_iter=0, random_state=0).fit(points, blob).expansion_vectors_
    assert np.linalg.norm(start[:, None] - centres, axis=2).min(axis=0).max() < 4


@pytest.mark.parametrize("mu", [None, 1e-14])
def test_fisher_with_redundant_columns_and_a_class_of_one_row(mu):
    points, labels = np.c_[X, X, np.zeros(300)], np.r_[2, y[1:]]
    model = kl.SparseFisherDiscriminant(6, C=10, mu=mu, random_state=0)
    assert model.fit(points, labels).score(points, labels) > 0.95
    assert model.fit(points, labels == 2).objective_ < 0
