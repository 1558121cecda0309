"""Labels on the boundary, named columns, flags, and fits that fail."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_moons
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.svm import SVC

import kernlim as kl

CLASSIFIERS = [
    kl.SparseLargeMarginClassifier,
    kl.SparseFisherDiscriminant,
    kl.ReducedSetClassifier,
    kl.ReducedSVM,
]
ESTIMATORS = [*CLASSIFIERS, kl.SparseOneClassSVM, kl.SparseKernelRidge, kl.SparseKernelPCA]
FLAGS = {"warm_start", "verbose", "unlimited", "fit_intercept", "modified"}
X, y = make_moons(80, noise=0.2, random_state=0)
FRAME = pd.DataFrame(X, columns=["a", "b"])


def one_by_one(model, points):
    return [model.predict(point[None])[0] for point in points]


def test_no_row_is_an_outlier_if_nu_allows_none():
    points = np.array([[4, 0], [5, 4], [4, 3], [2, 6], [3, 3]])
    model = kl.SparseOneClassSVM(5, nu=0.01, random_state=0).fit(points)
    assert list(model.predict(points)) == one_by_one(model, points) == [1] * 5
    assert model.predict([[5.001, 4]]) == -1


@pytest.mark.parametrize("seed", range(20))
def test_nu_bounds_the_outliers_alone_and_in_a_batch(seed):
    random = np.random.default_rng(seed)
    points = random.normal(size=(random.integers(5, 30), 2))
    nu, gamma = random.choice([0.01, 0.2, 0.5]), 10.0 ** random.integers(-14, 3)
    model = kl.SparseOneClassSVM(5, nu=nu, gamma=gamma, random_state=0).fit(points)
    labels = model.predict(points)
    assert list(labels) == one_by_one(model, points)
    assert np.mean(labels < 0) <= nu
    np.testing.assert_array_equal(labels > 0, model.decision_function(points) >= 0)


def on_the_boundary(model, first, second):
    """Bisect each segment until rounding alone decides the label."""
    labels = model.predict(first)
    for _ in range(60):
        middle = (first + second) / 2
        same = (model.predict(middle) == labels)[:, None]
        first, second = np.where(same, middle, first), np.where(same, second, middle)
    return np.vstack([first, second])


@pytest.mark.parametrize("estimator", [*CLASSIFIERS, kl.SparseOneClassSVM])
@pytest.mark.parametrize(("classes", "kernel"), [(2, "gaussian"), (3, "rbf"), (2, "exp(dot)")])
def test_a_label_does_not_depend_on_the_batch(estimator, classes, kernel):
    points, labels = make_blobs(60, 5, centers=classes, center_box=(-2, 2), random_state=0)
    model = estimator(12, kernel=kernel, sigma=3, init="random", random_state=0).fit(points, labels)
    close = on_the_boundary(model, points[:30], points[30:])
    assert list(model.predict(close)) == one_by_one(model, close)


def test_from_svc_matches_columns_by_name():
    svc = SVC(C=10).fit(FRAME, y)
    straight, swapped = (
        kl.ReducedSetClassifier.from_svc(svc, 8, frame, y, random_state=0)
        for frame in (FRAME, FRAME[["b", "a"]])
    )
    np.testing.assert_array_equal(swapped.outputs(FRAME), straight.outputs(FRAME))
    assert swapped.score(FRAME, y) > 0.9


@pytest.mark.parametrize("names", [["b", "c"], ["c", "d"], [1, "a"]])
def test_from_svc_refuses_other_columns(names):
    with pytest.raises(kl.InputError, match="columns of the SVC"):
        kl.ReducedSetClassifier.from_svc(SVC().fit(FRAME, y), 8, FRAME.set_axis(names, axis=1), y)


def test_a_warm_start_matches_columns_by_name():
    model = kl.SparseKernelRidge(5, warm_start=True, random_state=0).fit(FRAME, y)
    before, swapped = model.predict(FRAME), FRAME[["b", "a"]]
    np.testing.assert_allclose(
        model.set_params(max_iter=0).fit(swapped, y).predict(swapped), before
    )


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_refit_that_raises_leaves_the_old_model(estimator):
    model = estimator(4, random_state=0).fit(FRAME, y)
    before = vars(model).copy()
    with pytest.raises(kl.InputError, match="gamma"):
        model.set_params(gamma="wide").fit(np.c_[X, X], np.arange(80) % 3 + 5)
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[name] is before[name] for name in before.keys() - {"gamma"})
    fresh = clone(model)
    with pytest.raises(kl.InputError):
        fresh.fit(X, y)
    with pytest.raises(NotFittedError):
        fresh.outputs(X)


def test_a_warning_that_is_raised_leaves_the_old_model():
    model = kl.SparseLargeMarginClassifier(4, random_state=0).fit(X, y)
    before = model.predict(X)
    with warnings.catch_warnings(action="error"), pytest.raises(ConvergenceWarning):
        model.set_params(max_iter=1).fit(X, np.array(["b", "a"])[y])
    np.testing.assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("value", ["False", -1, None, 0.5])
def test_a_flag_must_be_true_or_false(estimator, value):
    for name in FLAGS & estimator().get_params().keys():
        with pytest.raises(kl.InputError, match=f"{name} must be True or False"):
            estimator(3, **{name: value}).fit(X, y)


def test_from_svc_checks_its_flags():
    with pytest.raises(kl.InputError, match="unlimited must be True or False"):
        kl.ReducedSetClassifier.from_svc(SVC().fit(X, y), 3, unlimited="no")
