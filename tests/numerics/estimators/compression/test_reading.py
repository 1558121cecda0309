"""With room for all its vectors, a compressed model is the original."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, Matern, WhiteKernel
from sklearn.gaussian_process.kernels import ConstantKernel as Constant
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

import kernlim as kl
from kernlim.model.libraries.fitted_function import measured_gamma

FLOWERS, KINDS = load_iris(return_X_y=True)
X, AT = FLOWERS[::5], FLOWERS[1::5] + 0.03
y = np.c_[np.sin(X[:, 0]) + X[:, 1], 100 * X[:, 2] * X[:, 3]]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("scale", [1e-8, 1, 1e9])
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_the_gamma_of_scale_is_found_without_the_data(kernel, scale, form):
    points = scale * X
    for model in (SVC(C=0.1), NuSVR(), OneClassSVM()):
        model.set_params(kernel=kernel, coef0=1).fit(form(points), KINDS[::5])
        assert measured_gamma(model) * 4 * points.var() == pytest.approx(1, rel=1e-11)


def test_a_gamma_that_was_set_after_the_fit_is_not_believed():
    svr = SVR(gamma=0.3).fit(X, y[:, 0]).set_params(gamma=5)
    assert kl.SparseKernelRidge.from_model(svr, 30).gamma == pytest.approx(0.3)


@pytest.mark.parametrize(
    "svc", [SVC(), NuSVC(nu=0.2), SVC(kernel="poly", class_weight={"a": 3}), SVC(kernel="linear")]
)
def test_a_classifier_keeps_its_votes(svc):
    svc.fit(FLOWERS, np.array(["c", "a", "b"])[KINDS])
    model = kl.ReducedSetClassifier.from_svc(svc, 3 if svc.kernel == "linear" else 100)
    np.testing.assert_allclose(model.decision_function(AT), svc.decision_function(AT), atol=1e-9)
    np.testing.assert_array_equal(model.predict(AT), svc.predict(AT))


def process(kernel, **options):
    return GaussianProcessRegressor(kernel, alpha=1e-3, optimizer=None, **options)


@pytest.mark.parametrize(
    ("model", "targets", "kernel"),
    [
        (SVR(), y[:, 0], "gaussian"),
        (NuSVR(gamma="auto"), y[:, 1], "gaussian"),
        (KernelRidge(kernel="rbf", alpha=[0.1, 2]), y, "gaussian"),
        (KernelRidge(kernel="laplacian"), y[:, :1], "laplacian"),
        (KernelRidge(), y, "dot"),
        (process(None), y[:, :1], "gaussian"),
        (process(3 * RBF(2) + WhiteKernel(0.1) + 5, normalize_y=True), y, "gaussian"),
        (process(Constant(2) * (RBF([1, 2, 3, 1e5]) + 0.5) * 3), y[:, 0], "gaussian"),
        (process(Matern(2, nu=1.5) * 2, normalize_y=True), y[:, 1], "matern32"),
        (process(RBF(2) + DotProduct() + WhiteKernel()), y, None),
    ],
)
def test_a_regressor_keeps_its_values_and_their_shape(model, targets, kernel):
    small = kl.SparseKernelRidge.from_model(model.fit(X, targets), 30)
    np.testing.assert_allclose(small.predict(AT), model.predict(AT), rtol=1e-8, strict=True)
    assert kernel in (None, small.kernel_)
    assert small.fidelity_ == pytest.approx(1, abs=1e-12)


def test_a_detector_keeps_its_scores():
    detector = OneClassSVM(nu=0.2).fit(sparse.csr_matrix(np.vstack([X, X])))
    small = kl.SparseOneClassSVM.from_model(detector, 30)
    np.testing.assert_allclose(small.score_samples(AT), detector.score_samples(AT))
    np.testing.assert_allclose(small.decision_function(AT), detector.decision_function(AT))
    assert len(np.unique(small.expansion_vectors_, axis=0)) == len(small.expansion_vectors_)
