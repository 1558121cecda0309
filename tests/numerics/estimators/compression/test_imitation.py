"""Compression with few vectors, held against the original on rows that neither has seen."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import r2_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, NuSVC, OneClassSVM

import kernlim as kl
from kernlim.numerics.estimators.compression.copies import Copier

from_svc = kl.ReducedSetClassifier.from_svc
from_regressor = kl.SparseKernelRidge.from_model
from_detector = kl.SparseOneClassSVM.from_model

X, y = make_moons(300, noise=0.25, random_state=0)
NEW, _ = make_moons(1000, noise=0.25, random_state=1)
WAVE = np.sin(2 * X[:, 0]) * X[:, 1]
QUICK = {"random_state": 0, "tol": 0.01}


def agreement(model, original, rows=NEW):
    return np.mean(model.predict(rows) == original.predict(rows))


def test_few_vectors_keep_the_labels_and_the_values_near_the_boundary():
    svc = SVC(C=100).fit(X, y)
    model = from_svc(svc, 6, **QUICK)
    baseline = kl.ReducedSetClassifier(6, C=100, **QUICK).fit(X, y)
    assert len(model.expansion_vectors_) == 6
    assert agreement(model, svc) > max(0.98, agreement(baseline, svc))
    assert model.fidelity_ == pytest.approx(agreement(model, svc), abs=0.03)
    near = NEW[np.abs(svc.decision_function(NEW)) < 1]
    assert np.median(np.abs(svc.decision_function(near) - model.decision_function(near))) < 0.2


def test_fidelity_shows_too_few_vectors():
    assert from_svc(SVC(gamma=3).fit(X, y), 1, **QUICK).fidelity_ < 0.9
    assert from_regressor(SVR(gamma=3).fit(X, WAVE), 1, **QUICK).fidelity_ < 0.8


def test_many_named_and_weighted_classes_from_a_search_on_a_frame():
    points, kinds = make_blobs(1200, centers=4, cluster_std=1.5, random_state=3)
    frame, names = pd.DataFrame(points, columns=["a", "b"]), np.array(list("wzxy"))[kinds]
    svc = SVC(class_weight={"w": 5}, decision_function_shape="ovo")
    search = GridSearchCV(svc, {"C": [1]}, cv=2).fit(frame[:200], names[:200])
    before = pickle.dumps(search)
    model = from_svc(search, 6, **QUICK)
    assert pickle.dumps(search) == before
    assert agreement(model, search, frame) > 0.98
    assert model.decision_function(frame).shape == (1200, 4)
    stored = pickle.dumps(model)
    assert b"svm" not in stored
    assert b"compression" not in stored
    np.testing.assert_array_equal(pickle.loads(stored).outputs(frame), model.outputs(frame))
    assert not hasattr(clone(model), "fidelity_")
    assert not hasattr(model.fit(frame[:200], names[:200]), "fidelity_")


@pytest.mark.parametrize(
    ("svc", "rows", "kernel"),
    [
        (NuSVC(nu=0.3), None, "gaussian"),
        (SVC(C=1e-3), None, "gaussian"),
        (SVC(kernel="poly", coef0=1), None, "(dot + 1)**(3)"),
        (SVC(kernel="sigmoid", gamma=0.1), None, "gaussian"),
        (SVC(kernel=rbf_kernel), X, "gaussian"),
    ],
)
def test_other_classifiers(svc, rows, kernel):
    model = from_svc(svc.fit(X, y), 7, rows, **QUICK)
    assert model.kernel_ == kernel
    assert agreement(model, svc) > 0.98


def test_true_targets_are_trained_on():
    svc = SVC(C=0.1, gamma=0.5).fit(X[::3], y[::3])
    many, labels = make_moons(3000, noise=0.25, random_state=2)
    alone, taught = (from_svc(svc, 6, many, each, **QUICK) for each in (None, labels))
    assert agreement(alone, svc) > 0.98
    assert taught.score(many, labels) > alone.score(many, labels) + 0.02
    svr = SVR().fit(X, 100 * WAVE)
    alone, taught = (from_regressor(svr, 10, X, each, **QUICK) for each in (None, 100 * WAVE))
    assert taught.score(X, 100 * WAVE) > alone.score(X, 100 * WAVE) + 0.05


def test_each_target_counts_whatever_its_scale():
    targets = np.c_[1e6 + 1e4 * WAVE, 1e-3 * X[:, 0] ** 2]
    kernel = 2 * RBF([1, 2]) + WhiteKernel(0.01)
    process = GaussianProcessRegressor(kernel, optimizer=None, normalize_y=True).fit(X, targets)
    model = from_regressor(process, 14, **QUICK)
    scores = r2_score(process.predict(NEW), model.predict(NEW), multioutput="raw_values")
    assert scores.min() > 0.995
    assert model.fidelity_ == pytest.approx(scores.mean(), abs=0.003)
    np.testing.assert_array_equal(model.sigma_, [1, 2])


def test_vectors_that_would_add_nothing_are_left_out():
    t = np.linspace(0, 5, 200)[:, None]
    process = GaussianProcessRegressor(optimizer=None).fit(t, np.sin(t[:, 0]))
    model = from_regressor(process, 100, **QUICK)
    assert len(model.expansion_vectors_) < 25
    assert not len(model.expansion_remainders_)
    np.testing.assert_allclose(model.predict(t), np.sin(t[:, 0]), atol=5e-3)


def test_options_choose_another_kernel_and_no_intercept():
    svr = SVR().fit(X, WAVE + 1)
    model = from_regressor(svr, 15, kernel="matern52", sigma=2, fit_intercept=False, **QUICK)
    assert (model.kernel_, model.sigma_, model.intercept_) == ("matern52", 2, 0)
    assert r2_score(svr.predict(NEW), model.predict(NEW)) > 0.98


def test_a_constant_is_kept_whole():
    assert from_regressor(SVR(epsilon=9).fit(X, WAVE), 3, X, **QUICK).fidelity_ > 0.999


def test_a_detector_keeps_its_boundary():
    detector = OneClassSVM(nu=0.2, gamma=1).fit(X)
    model = from_detector(detector, 8, **QUICK)
    around = np.random.default_rng(0).uniform(-3, 4, (2000, 2))
    assert agreement(model, detector) > 0.95
    assert agreement(model, detector, around) > 0.98


def test_what_is_far_from_a_ring_stays_an_outlier():
    ring = make_circles(200, factor=0.95, noise=0.03, random_state=0)[0]
    model = from_detector(OneClassSVM(nu=0.3, gamma=3).fit(ring), 1, **QUICK)
    assert list(model.predict([[5, 5], [1e6, 0]])) == [-1, -1]


def test_copies_keep_what_their_points_share_and_stay_sparse():
    random = np.random.RandomState(0)
    counts = sparse.random_array((80, 500), density=0.01, rng=random, format="csr")
    points = sparse.hstack([counts, np.full((80, 1), 7.0)], format="csr")
    copies = Copier(points, 1.0, random).copies(400, 0.2, 0.5)
    assert copies.nnz <= 2 * 5 * points.nnz
    assert (copies[:, [-1]].toarray() == 7).all()
    assert len(np.unique(copies.toarray(), axis=0)) > 380


FITTED = SVC().fit(X, y)
SCALED = make_pipeline(StandardScaler(), SVC()).fit(X, y)


@pytest.mark.parametrize(
    ("compress", "arguments", "message"),
    [
        (from_svc, (SVC(), 3), "not fitted"),
        (from_svc, (GridSearchCV(SVC(), {}), 3), "best_estimator_"),
        (from_svc, (KernelRidge(), 3), "fitted SVC or NuSVC, not KernelRidge"),
        (from_svc, (SCALED, 3), r"model\[-1\]"),
        (from_svc, (SVC(kernel="precomputed").fit(X @ X.T, y), 3), "kernel is precomputed"),
        (from_svc, (SVC(kernel=rbf_kernel).fit(X, y), 3), "give X"),
        (from_svc, (FITTED, 0), "n_vectors must be"),
        (from_svc, (FITTED, 3, None, y), "without X"),
        (from_svc, (FITTED, 3, X, y + 1), "classes of the SVC"),
        (from_svc, (FITTED, 3, X, y[:5]), "inconsistent numbers"),
        (from_svc, (FITTED, 3, X[:, :1]), "the 2 columns"),
        (from_regressor, (GaussianProcessRegressor(), 3), "not fitted"),
        (from_regressor, (SVR().fit(X, WAVE), 3, X, X), "predicts 1"),
        (from_detector, (FITTED, 3), "fitted OneClassSVM, not SVC"),
    ],
)
def test_what_cannot_be_compressed(compress, arguments, message):
    with pytest.raises(kl.InputError, match=message):
        compress(*arguments)


def test_options_that_cannot_serve_are_named():
    with pytest.raises(kl.InputError, match="does not serve compression"):
        from_svc(FITTED, 3, gamma="learn")
    with pytest.raises(kl.InputError, match="Did you mean random_state"):
        from_svc(FITTED, 3, randomstate=0)
