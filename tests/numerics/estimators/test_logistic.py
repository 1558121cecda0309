"""The logistic machine, against scikit-learn's on the same features."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import kernlim as kl
from kernlim.numerics.estimators.inner import class_pairs
from kernlim.numerics.estimators.inner import softmax as softmax_module
from kernlim.numerics.estimators.inner.softmax import Softmax
from tests.numerics.estimators.test_joint_margin import WEIGHTS, X, whitened, y


def reference(C, **options):
    return LogisticRegression(C=C, solver="newton-cholesky", tol=1e-13, **options)


@pytest.mark.parametrize("labels", [y, np.where(y == 1, "yes", "no")], ids=["five", "two"])
@pytest.mark.parametrize(("C", "class_weight"), [(1e-3, None), (1, "balanced"), (1e3, None)])
def test_it_is_logistic_regression_on_the_whitened_map(labels, C, class_weight):
    model = kl.SparseLogisticRegression(
        6, C=C, class_weight=class_weight, gamma=0.3, random_state=0
    )
    features = whitened(X, model.fit(X, labels, WEIGHTS).expansion_vectors_, 0.3)
    linear = reference(C, class_weight=class_weight).fit(features, labels, WEIGHTS)
    for method in ("decision_function", "predict_proba", "predict_log_proba"):
        ours, theirs = getattr(model, method)(X), getattr(linear, method)(features)
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
    np.testing.assert_array_equal(model.predict(X), linear.predict(features))
    if class_weight is None:
        loss = log_loss(labels, model.predict_proba(X), normalize=False, sample_weight=WEIGHTS)
        assert model.objective_ == pytest.approx((linear.coef_**2).sum() / 2 + C * loss)


def test_the_search_closes_most_of_the_gap_to_the_full_machine():
    def value(n_vectors, max_iter):
        options = {"max_iter": max_iter, "init": "random", "random_state": 0}
        return kl.SparseLogisticRegression(n_vectors, C=3, **options).fit(X, y).objective_

    full, start, found = value(len(X), 0), value(8, 0), value(8, 1000)
    assert 0 <= found - full <= 0.5 * (start - full)


def test_without_the_whole_newton_matrix(monkeypatch):
    features = whitened(X, X[:6], 0.3)
    monkeypatch.setattr(class_pairs, "_LARGEST_ORDER", 0)
    fit = Softmax(y, 5, 10 * WEIGHTS).solve(features)
    np.testing.assert_allclose(
        fit.weights.T, reference(10).fit(features, y, WEIGHTS).coef_, atol=1e-7
    )


@pytest.mark.parametrize("steps", [1, 2, 4, 8])
def test_the_estimated_error_is_not_below_the_true_one(monkeypatch, steps):
    features = whitened(X, X[:6], 0.3)
    scores = reference(100).fit(features, y).decision_function(features)
    monkeypatch.setattr(softmax_module, "_ROUNDS", 1)
    monkeypatch.setattr(softmax_module, "_STEPS", steps)
    fit = Softmax(y, 5, np.full(len(y), 100.0)).solve(features)
    assert np.abs(features @ fit.weights + fit.intercept - scores).max() <= fit.resolution + 1e-9


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_as_targets_are_weighted_copies_of_the_rows(classes):
    features, targets = whitened(X, X[:6], 0.3), softmax(X[:, :classes], axis=1)
    soft = Softmax.of_probabilities(targets, WEIGHTS).solve(features)
    codes, costs = np.tile(np.arange(classes), len(X)), (targets * WEIGHTS[:, None]).ravel()
    copies = Softmax(codes, classes, costs).solve(features.repeat(classes, axis=0))
    np.testing.assert_allclose(soft.weights, copies.weights, atol=1e-7)
    assert soft.value == pytest.approx(copies.value + costs @ np.log(targets.ravel()))


def test_a_very_wide_kernel_gives_the_linear_machine():
    points, codes = X[:24], np.arange(24) % 3
    model = kl.SparseLogisticRegression(24, sigma=1e6, C=1e12).fit(points, codes)
    linear = reference(1).fit(points, codes)
    np.testing.assert_allclose(model.predict_proba(points), linear.predict_proba(points), atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_classes_that_lie_apart_with_next_to_no_penalty(classes):
    points, codes = make_blobs(60, centers=classes, cluster_std=0.3, random_state=1)
    model = kl.SparseLogisticRegression(3, C=1e12, random_state=0).fit(points, codes)
    # At the optimum, w_k = C Σ (δ_k,yᵢ − p_k(xᵢ))·φ(xᵢ), where only the tiny p have their digits.
    wrong = np.exp(model.predict_log_proba(points)) * (1 - np.eye(classes)[codes])
    multipliers = 1e12 * (np.eye(classes)[codes] * wrong.sum(axis=1, keepdims=True) - wrong)
    gamma, Z = 0.5 / model.sigma_**2, model.expansion_vectors_
    weights = whitened(points, Z, gamma).T @ multipliers[:, classes == 2 :]
    np.testing.assert_allclose(
        whitened(Z, Z, gamma).T @ model.expansion_coef_.T, weights, atol=1e-4
    )


@pytest.mark.parametrize(("C", "light"), [(1e-6, 1e-9), (1e-3, 1e-12), (1, 1e-6), (1e6, 1e-12)])
@pytest.mark.parametrize("thinned", [False, True])
def test_a_very_light_class_gets_its_share_of_the_probability(monkeypatch, C, light, thinned):
    """That is the condition for its intercept to be optimal."""
    if thinned:
        monkeypatch.setattr(class_pairs, "_PAIRS_PER_UNKNOWN", 3)
    weights = np.where(y == 4, light, 1)
    model = kl.SparseLogisticRegression(init=X[:4], max_iter=0, C=C, gamma=0.3).fit(X, y, weights)
    np.testing.assert_allclose(weights @ model.predict_proba(X), np.bincount(y, weights), rtol=1e-6)


@pytest.mark.filterwarnings("ignore:The vectors were still moving")
@pytest.mark.parametrize("seed", range(2))
def test_a_heavy_class_does_not_send_the_steps_far_past_the_minimum(seed):
    points, codes = make_blobs(30, 2, center_box=(-2, 2), random_state=seed)
    weights = np.where(codes == 0, 1e5, 1)
    model = kl.SparseLogisticRegression(5, C=1e6, gamma=0.5, max_iter=30, random_state=0)
    shares = weights @ model.fit(points, codes, weights).predict_proba(points)
    np.testing.assert_allclose(shares, np.bincount(codes, weights), rtol=1e-6)
