"""Sparse fits whose solution float64 cannot hold: each is right, or refused."""

import itertools
import pickle

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.svm import SVC

import kernlim as kl
from kernlim.numerics.estimators.final import long_route
from kernlim.numerics.estimators.floats import long_kernel
from kernlim.numerics.estimators.floats import points as point_arrays
from tests.numerics.estimators import sparse_grids, sparse_hunt

SLMC = kl.SparseLargeMarginClassifier
X, y = make_moons(60, noise=0.25, random_state=0)
LINE = np.array([0, 1, 2, 4, 7, 8.0])[:, None]


def error(model, points, targets):
    return sparse_hunt.error_of(model, points, targets, np.ones(len(points)))


@pytest.mark.parametrize(
    ("sigma", "alpha", "intercept"),
    [(100, 1e-20, False), (100, 1e-20, True), (1e8, 1e-70, True), (1, 0, False), (30, 0, True)],
)
def test_ridge_on_every_row_is_the_proved_one(sigma, alpha, intercept):
    points, at = np.linspace(0, 1, 30)[:, None], [[0.3], [0.01], [1.02]]
    targets = np.sin(5 * points[:, 0])
    model = kl.SparseKernelRidge(30, sigma=sigma, alpha=alpha, fit_intercept=intercept)
    proved = kl.Tikhonov(points, targets, sigma=sigma, alpha=alpha, bias=intercept).predict(at)
    model = pickle.loads(pickle.dumps(model.fit(points, targets)))
    np.testing.assert_allclose(model.predict(at), np.array(proved, float), atol=1e-7)


def test_many_rows_go_through_long_floats_in_blocks(monkeypatch):
    points, labels = make_moons(300, noise=0.25, random_state=0)
    models = kl.SparseKernelRidge(alpha=1e-30), kl.SparseKernelPCA(n_components=6)
    monkeypatch.setattr(long_kernel, "_KEPT_FEATURES", 0)
    monkeypatch.setattr(point_arrays, "_BLOCK_ENTRIES", 1)
    for model in models:
        model.set_params(init=X[:8], sigma=1e5, max_iter=0).fit(points, labels)
        assert error(model, points, labels) < 1e-6


def test_remainders_appear_only_where_the_sum_cancels():
    model = kl.SparseKernelRidge(sigma=100, alpha=1e-20).fit(LINE, np.sin(LINE[:, 0]))
    assert model.expansion_remainders_.shape[1:] == (1, 7)
    assert (
        0 < np.abs(model.expansion_remainders_).max() < 1e-15 * np.abs(model.expansion_coef_).max()
    )
    assert not model.set_params(sigma=1).fit(LINE, LINE[:, 0]).expansion_remainders_.size


def test_faint_principal_components_keep_their_digits():
    model = kl.SparseKernelPCA(6, n_components=2, gamma=1e-8).fit(LINE)
    assert 6 * model.explained_variance_[1] == pytest.approx(6.0637e-14, rel=1e-4, abs=0)
    for count in (2, 5, 6):
        assert error(model.set_params(n_components=count).fit(LINE), LINE, None) < 1e-6


@pytest.mark.parametrize("distance", [1e-6, 1e-9, 1e-15])
def test_vectors_that_collide_span_a_derivative(distance):
    start = np.vstack([X[:4], X[0] + distance])
    model = SLMC(init=start, C=10, gamma=1, max_iter=0).fit(X, y)
    proved = kl.Marginal(X, y, start, sigma=model.sigma_, C=10)
    assert model.objective_ == pytest.approx(float(proved.value()), rel=1e-8)
    np.testing.assert_allclose(model.expansion_coef_[0], proved.coefficients(), rtol=1e-5)


@pytest.mark.parametrize(("sigma", "C"), [(1e3, 1e12), (1e9, 1e19)])
def test_marginal_at_a_wide_kernel_is_the_proved_one(sigma, C):
    value, gradient = SLMC(sigma=sigma, C=C).marginal(X[:5], X, y)
    proved = kl.Marginal(X, y, X[:5], sigma=sigma, C=C)
    slopes = np.array(proved.gradient(), float)
    assert value == pytest.approx(float(proved.value()), rel=1e-8)
    np.testing.assert_allclose(gradient, slopes, atol=1e-5 * np.abs(slopes).max())


@pytest.mark.parametrize(("sigma", "mu"), [(1e4, 1e-20), (1e9, 1.0)])
def test_fisher_ratio_at_a_wide_kernel_is_the_proved_one(sigma, mu):
    model = kl.SparseFisherDiscriminant(init=X[:6], sigma=sigma, mu=mu, max_iter=0).fit(X, y)
    proved = kl.Marginal(X, y, X[:6], sigma=sigma, machine="kfd", mu=mu)
    assert model.objective_ == pytest.approx(float(proved.value()), rel=1e-6, abs=0)


@pytest.mark.parametrize("gamma", [1e-7, 1e-11])
def test_the_reduced_set_does_not_inherit_the_float32_of_libsvm(gamma):
    wide = kl.ReducedSetClassifier(8, gamma=gamma, C=0.5 / gamma, random_state=0).fit(X, y)
    linear = SVC(kernel="linear", tol=1e-9).fit(X, y)
    np.testing.assert_allclose(wide.decision_function(X), linear.decision_function(X), atol=1e-2)


def test_a_kernel_with_a_cusp_is_exact_at_its_own_vectors():
    model = kl.SparseKernelRidge(60, kernel="matern12", sigma=0.3, alpha=0).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-12)


def test_what_is_out_of_reach_is_refused():
    with pytest.raises(kl.OutsideMethodError, match=r"too faint.*StableKernelRidge"):
        kl.SparseKernelRidge(20, sigma=1e40, alpha=0, max_iter=0).fit(X, y)


@pytest.mark.parametrize("C", [1e20, 1e40])
def test_a_huge_c_gives_the_proved_solution(C):
    model = SLMC(init=X[:5], C=C, max_iter=0).fit(X, y)
    proved = kl.Marginal(X, y, X[:5], sigma=model.sigma_, C=C)
    np.testing.assert_allclose(model.expansion_coef_[0], proved.coefficients(), rtol=1e-6)


@pytest.mark.parametrize("model", [kl.SparseKernelRidge(), kl.SparseKernelPCA(), SLMC()])
def test_everyday_fits_on_a_line_stay_in_float64(model, monkeypatch):
    monkeypatch.delattr(long_route, "in_long_floats")
    random = np.random.default_rng(1)
    points = random.normal(size=(8000, 1))
    labels = np.sin(2 * points[:, 0]) + 0.3 * random.normal(size=8000) > 0
    assert not model.set_params(random_state=0).fit(points, labels).expansion_remainders_.size


@pytest.mark.parametrize(("C", "seed"), [(1, 0), (30, 0), (30, 2)])
def test_many_rows_alone_do_not_take_more_bits(C, seed, monkeypatch):
    monkeypatch.delattr(long_route, "in_long_floats")
    random = np.random.default_rng(50_000)
    points = random.uniform(-1, 1, (50_000, 2))
    labels = np.sin(3 * points[:, 0]) * points[:, 1] + random.normal(0, 0.1, 50_000) > 0
    assert kl.ReducedSVM(20, C=C, random_state=seed).fit(points, labels).score(points, labels) > 0.8


def test_a_full_svm_that_float64_cannot_hold_is_refused():
    with pytest.raises(kl.OutsideMethodError, match="SparseLargeMarginClassifier"):
        kl.ReducedSetClassifier(3, gamma=1e-20, C=1e20).fit(LINE, [0, 0, 0, 1, 1, 1])


@pytest.mark.parametrize("seed", [*range(27), 628, 1054])
def test_random_fits_against_mpfr(seed):
    way, found = sparse_hunt.outcome(seed)
    assert way != "refused"
    assert found <= sparse_hunt.ALLOWED


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore:n_vectors")
def test_the_usual_grids_do_not_raise():
    for _, model, points, labels in itertools.islice(sparse_grids.cells(), 40):
        assert np.isfinite(model.fit(points, labels).outputs(points[:5])).all()
