"""Originals that are easily misread, and poor compressions that `fidelity_` must not flatter."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_moons
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import r2_score
from sklearn.svm import SVC, SVR, OneClassSVM

import kernlim as kl
from kernlim.numerics.estimators.inner.softmax import SoftmaxLoss

from_svc = kl.ReducedSetClassifier.from_svc
from_regressor = kl.SparseKernelRidge.from_model
from_detector = kl.SparseOneClassSVM.from_model

RANDOM = np.random.RandomState(0)
X, NEW = np.split(RANDOM.randn(560, 3), [60])
WAVE = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2
KINDS = np.digitize(WAVE + 0.3 * RANDOM.randn(60), [-0.6, 0, 0.6])
QUICK = {"random_state": 0, "tol": 0.02}


def agreement(model, original, rows):
    return np.mean(model.predict(rows) == original.predict(rows))


@pytest.mark.parametrize(
    ("compress", "original"), [(from_svc, SVC(gamma=1e4)), (from_detector, OneClassSVM(gamma=1e3))]
)
def test_a_narrow_kernel_is_judged_at_its_rows_and_takes_few_newton_steps(
    compress, original, monkeypatch
):
    steps, slopes = [], SoftmaxLoss.slopes
    monkeypatch.setattr(SoftmaxLoss, "slopes", lambda *given: steps.append(1) or slopes(*given))
    rows, labels = make_moons(300, noise=0.25, random_state=0)
    model = compress(original.fit(rows, labels), 20, max_iter=10, random_state=0, tol=1)
    assert model.fidelity_ < agreement(model, original, rows) + 0.02 < 0.7
    assert len(steps) < 2000


def test_support_vectors_that_are_learned_by_heart_do_not_raise_the_fidelity():
    pixels, digits = load_digits(return_X_y=True)
    svc = SVC(C=10).fit(pixels[:600:2], digits[:600:2])
    model = from_svc(svc, 12, **QUICK)
    assert 0.8 < model.fidelity_ < agreement(model, svc, pixels[600:]) + 0.01


def test_the_worst_target_sets_the_fidelity():
    ridge = KernelRidge(kernel="rbf", gamma=0.1, alpha=1e-3)
    ridge.fit(X, np.c_[np.tile(X[:, :1], 9), WAVE, np.zeros(60)])
    model = from_regressor(ridge, 3, **QUICK)
    assert model.fidelity_ < r2_score(ridge.predict(NEW)[:, 9], model.predict(NEW)[:, 9]) + 0.1


def test_a_single_given_row_has_no_spread_to_be_judged_by():
    assert 0.95 < from_regressor(SVR().fit(X, WAVE), 5, NEW[:1], **QUICK).fidelity_ < 0.999


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1, 1e12)])
def test_the_scale_of_the_targets_changes_neither_the_fit_nor_its_fidelity(scale, offset):
    original = SVR() if offset else KernelRidge(kernel="rbf")
    model = from_regressor(original.fit(X, scale * WAVE + offset), 5, **QUICK)
    wanted, found = ((each.predict(NEW) - offset) / scale for each in (original, model))
    assert r2_score(wanted, found) > 0.98
    assert 0.97 < model.fidelity_ < 0.999


def test_vast_targets_have_a_fidelity():
    ridge = KernelRidge(kernel="rbf").fit(X, 1e200 * WAVE)
    assert from_regressor(ridge, 60).fidelity_ == pytest.approx(1)


def test_equal_votes_go_as_in_the_svc():
    svcs = [SVC(kernel="poly", break_ties=flag).fit(X, KINDS) for flag in (True, False)]
    assert agreement(*svcs, NEW) < 1
    for svc in svcs:
        model = from_svc(svc, 60)
        assert agreement(model, svc, NEW) == 1
    model.set_params(n_vectors=9, max_iter=0, random_state=0).fit(X, KINDS)
    np.testing.assert_array_equal(model.predict(NEW), model.decision_function(NEW).argmax(axis=1))


@pytest.mark.parametrize(
    "original",
    [
        SVR(kernel="poly", degree=0),
        SVR(gamma=0.0),
        GaussianProcessRegressor(WhiteKernel(), optimizer=None, normalize_y=True),
        GaussianProcessRegressor(ConstantKernel(2), alpha=0.01, optimizer=None),
    ],
)
def test_a_constant_kernel_needs_one_vector(original):
    model = from_regressor(original.fit(X, WAVE + 2), 5)
    np.testing.assert_allclose(model.predict(NEW), original.predict(NEW), rtol=1e-9)
    assert len(model.expansion_vectors_) == 1
    assert model.fidelity_ > 0.999


class Positive(SVR):
    def predict(self, X):
        return np.exp(super().predict(X))


@pytest.mark.parametrize("original", [Positive(), KernelRidge(kernel="cosine")])
def test_what_has_no_usable_formula_is_imitated(original):
    model = from_regressor(original.fit(X, WAVE), 25, **QUICK)
    assert r2_score(original.predict(NEW), model.predict(NEW)) > 0.95


def test_a_class_without_weight_is_named():
    svc = SVC().fit(X, KINDS, sample_weight=KINDS != 1)
    with pytest.raises(kl.InputError, match="all had weight 0"):
        from_svc(svc, 5)
