"""A sparse X gives the model that the dense one does, and is never made dense."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.svm import SVC

import kernlim as kl
from kernlim.numerics.estimators.floats.distances import float_distances

random = np.random.default_rng(0)
X = random.normal(size=(90, 12)) * (random.random((90, 12)) < 0.3)
X[70:] = X[:20]
y = (X[:, :4].sum(axis=1) > 0) + (X[:, 4] > 0.5) * 1

MACHINES = [
    getattr(kl, name)
    for name in kl.__all__
    if name.startswith(("Sparse", "Reduced")) and name != "SparseKernelMachine"
]
every_machine = pytest.mark.parametrize("machine", MACHINES)
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def brief(machine, **options):
    """A few steps, since a long search magnifies the last digit."""
    model = machine(5, random_state=0, **options)
    return model.set_params(max_iter=4) if "max_iter" in model.get_params() else model


def assert_same_fit(model, points, matrix=sparse.csr_array, tolerance=1e-6):
    expected = clone(model).fit(points, y)
    model.fit(matrix(points), y)
    assert model.sigma_ == pytest.approx(expected.sigma_, rel=tolerance)
    assert model.objective_ == pytest.approx(expected.objective_, rel=tolerance)
    outputs = expected.outputs(points)
    for given in (points, matrix(points)):
        errors = model.outputs(given) - outputs
        assert np.abs(errors).max() <= 10 * tolerance * np.abs(outputs).max()


@every_machine
def test_the_fit_is_the_dense_one(machine):
    assert_same_fit(brief(machine), X)


@every_machine
def test_a_column_of_large_offset_costs_no_accuracy(machine):
    assert_same_fit(brief(machine), X + 1e9 * np.eye(12)[3], tolerance=1e-5)


@pytest.mark.parametrize(
    "matrix", [f"{kind}_array" for kind in ["bsr", "coo", "csc", "dok", "lil"]] + ["csr_matrix"]
)
def test_every_format_is_read(matrix):
    assert_same_fit(brief(kl.SparseKernelRidge), X, getattr(sparse, matrix))


@pytest.mark.parametrize(
    "options",
    [
        {"init": "random"},
        {"init": "greedy"},
        {"init": sparse.csr_array(X[:5])},
        {"kernel": "matern12"},
        {"kernel": "laplacian", "init": "random"},
        {"kernel": "(1 + dot)**2"},
        {"sigma": 1e4, "alpha": 1e-20},
    ],
)
def test_starts_kernels_and_long_floats(options):
    model = brief(kl.SparseKernelRidge, **options)
    assert_same_fit(model.set_params(max_iter=0) if "sigma" in options else model, X)


def test_entries_stored_twice_or_as_zeros_are_one_point_and_stay_as_they_were():
    data, columns = [1, 2, 0, 3, 5], [1, 1, 0, 1, 0]
    matrix = sparse.csr_array((data, np.array(columns, np.int64), [0, 2, 4, 5]), shape=(3, 4))
    model = kl.SparseKernelRidge().fit(matrix, [1, 1, 2])
    assert sorted(model.expansion_vectors_.tolist()) == [[0, 3, 0, 0], [5, 0, 0, 0]]
    assert matrix.data.tolist() == data
    assert model.predict(matrix) == pytest.approx(model.predict(matrix.toarray()))


def test_true_stored_twice_is_one():
    matrix = sparse.csr_array((np.ones(3, bool), [1, 1, 0], [0, 2, 3]), shape=(2, 4))
    model = kl.SparseKernelRidge().fit(matrix, [1, 2])
    assert sorted(model.expansion_vectors_.tolist()) == [[0, 1, 0, 0], [1, 0, 0, 0]]
    assert model.predict(matrix) == pytest.approx(model.predict(matrix.toarray()))


def test_w_and_its_gradient():
    model = kl.SparseKernelRidge()
    value, gradient = model.marginal(X[:4] + 0.1, sparse.csr_array(X), y)
    expected = model.marginal(X[:4] + 0.1, X, y)
    assert value == pytest.approx(expected[0])
    assert gradient == pytest.approx(expected[1])


def test_an_svc_that_was_fitted_on_sparse_rows_is_compressed(monkeypatch):
    # Only a dense search moves to float32, and it would then take a path of its own.
    monkeypatch.setattr("kernlim.numerics.estimators.search.objective._SINGLE_FROM", np.inf)
    small = [
        kl.ReducedSetClassifier.from_svc(SVC().fit(points, y), 5, max_iter=4, random_state=0)
        for points in (X, sparse.csr_array(X))
    ]
    assert small[1].outputs(X) == pytest.approx(small[0].outputs(X), abs=1e-3)


def test_distances_keep_their_digits_in_clusters_far_from_the_origin():
    points = X + 1e9 * np.outer(y, np.eye(12)[3])
    points[0, 7] = 1e15
    expected = ((points[:, None] - points[:9]) ** 2).sum(axis=2)
    for vectors in (points[:9], sparse.csr_array(points[:9])):
        found = float_distances(sparse.csr_array(points), vectors)
        assert found == pytest.approx(expected, rel=1e-12, abs=1e-12)


@every_machine
def test_memory_follows_the_stored_numbers_and_the_vectors(machine):
    rows, dim = 1500, 4000
    points = sparse.random_array((rows, dim), density=0.002, rng=0, format="lil")
    points[:, 0] = 1e6 + np.arange(rows)[:, None] % 2
    points, model = points.tocsr(), brief(machine)
    clone(model).fit(X, y)  # Imports are not to be counted.
    tracemalloc.start()
    model.fit(points, np.arange(rows) % 2).outputs(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * rows * dim / 2


def test_the_limit_on_work_counts_stored_numbers():
    points = sparse.random_array((200_000, 50_000), density=1e-6, rng=0)
    model = kl.SparseKernelRidge(2, init="random", max_iter=0, gamma=1.0, random_state=0)
    assert model.fit(points, np.arange(200_000) % 2).predict(points).mean() == pytest.approx(0.5)
    with pytest.raises(kl.LimitError):
        kl.SparseKernelRidge(1000).fit(sparse.csr_array((1000, 10**9)), np.ones(1000))
