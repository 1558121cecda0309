"""Each machine against another library, and what the search for vectors promises."""

import numpy as np
import pytest
from scipy.linalg import eigh
from sklearn.base import clone
from sklearn.datasets import load_digits, make_circles, make_moons
from sklearn.decomposition import KernelPCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, OneClassSVM

import kernlim as kl
from kernlim.numerics.estimators.inner.quadratic import RidgeProblem
from kernlim.numerics.estimators.search import direct

SLMC = kl.SparseLargeMarginClassifier
X, y = make_moons(300, noise=0.25, random_state=0)
FEW, LABELS = X[:40], y[:40]


def svm_value(svc, gamma):
    u = svc.dual_coef_[0]
    return np.abs(u).sum() - u @ rbf_kernel(svc.support_vectors_, gamma=gamma) @ u / 2


def test_with_every_point_each_machine_is_the_full_one():
    def same(ours, theirs):
        np.testing.assert_allclose(ours, theirs, atol=2e-5)

    weights, wave = np.linspace(0.5, 2, 40), np.c_[np.sin(3 * FEW[:, 0]), FEW[:, 1]]
    same(
        SLMC(gamma=3, C=5).fit(FEW, LABELS, weights).decision_function(X),
        SVC(gamma=3, C=5, tol=1e-9).fit(FEW, LABELS, weights).decision_function(X),
    )
    same(
        kl.SparseOneClassSVM(gamma=3, nu=0.3).fit(FEW, None, weights).score_samples(X),
        OneClassSVM(gamma=3, nu=0.3, tol=1e-9).fit(FEW, None, weights).score_samples(X),
    )
    ridge = kl.SparseKernelRidge(gamma=3, alpha=0.1, fit_intercept=False)
    same(
        ridge.fit(FEW, wave, weights).predict(X),
        KernelRidge(kernel="rbf", gamma=3, alpha=0.1).fit(FEW, wave, weights).predict(X),
    )
    ours = kl.SparseKernelPCA(gamma=3, n_components=3).fit(FEW)
    theirs = KernelPCA(3, kernel="rbf", gamma=3).fit(FEW)
    same(ours.transform(X), theirs.transform(X))
    same(ours.explained_variance_, theirs.eigenvalues_ / 40)


def test_fisher_objective_is_the_generalised_eigenvalue():
    model = kl.SparseFisherDiscriminant(5, gamma=1, mu=0.01, C=3, random_state=0).fit(X, y)
    Z = model.expansion_vectors_
    psi = rbf_kernel(X, Z, gamma=1)
    within = sum(np.cov(psi[y == c].T, bias=True) * np.mean(y == c) for c in (0, 1))
    between = np.cov(psi.T, bias=True) - within
    largest = eigh(between, within + 0.01 * rbf_kernel(Z, gamma=1), eigvals_only=True)[-1]
    assert model.objective_ == pytest.approx(-largest)
    fixed = SLMC(gamma=1, C=3, init=Z, max_iter=0).fit(X, y)
    np.testing.assert_allclose(model.expansion_coef_, fixed.expansion_coef_, rtol=1e-6)


@pytest.mark.parametrize("C", [1e-4, 1, 1e3, 1e7])
def test_the_final_coefficients_solve_the_unsmoothed_problem(C):
    model = SLMC(5, C=C, gamma=1, random_state=0).fit(X[:120], y[:120])
    proved = kl.Marginal(X[:120], y[:120], model.expansion_vectors_, gamma=1, C=C)
    assert model.objective_ == pytest.approx(float(proved.value()), rel=1e-8)
    np.testing.assert_allclose(model.expansion_coef_[0], proved.coefficients(), rtol=1e-5)


@pytest.mark.parametrize("init", ["k-means", "random", "greedy"])
def test_a_few_vectors_come_near_the_full_svm_and_never_below_it(init):
    full = svm_value(SVC(C=10, gamma=1, tol=1e-9).fit(X, y), 1)
    model = SLMC(10, C=10, gamma=1, init=init, random_state=0).fit(X, y)
    assert len(np.unique(model.expansion_vectors_, axis=0)) == 10
    assert full <= model.objective_ <= 1.03 * full


@pytest.mark.parametrize(
    "model",
    [
        kl.SparseKernelRidge(alpha=0.1),
        kl.SparseOneClassSVM(nu=0.2),
        kl.SparseKernelPCA(n_components=2),
        kl.SparseFisherDiscriminant(),
    ],
)
def test_the_search_closes_most_of_the_gap_to_the_full_machine(model):
    def value(n_vectors, max_iter):
        model.set_params(n_vectors=n_vectors, max_iter=max_iter, init="random", random_state=0)
        return model.fit(X[:150], y[:150]).objective_

    full, start, found = value(150, 0), value(8, 0), value(8, 1000)
    assert 0 <= found - full <= 0.5 * (start - full)


def test_ridge_with_no_penalty_recovers_the_vectors_that_made_the_data():
    Z = np.array([[-0.5, 0.5], [1.5, 0.0]])
    targets = rbf_kernel(X, Z, gamma=1) @ [2, -3] + 7
    model = kl.SparseKernelRidge(2, alpha=0, gamma=1, random_state=0).fit(X, targets)
    order = np.argsort(model.expansion_vectors_[:, 0])
    np.testing.assert_allclose(model.expansion_vectors_[order], Z, atol=1e-6)
    np.testing.assert_allclose(model.expansion_coef_[0, order], [2, -3], atol=1e-6)


def test_one_vector_finds_the_centre_of_a_ring():
    points, inner = make_circles(300, noise=0.03, factor=0.4, random_state=0)
    model = SLMC(init=[[0.9, -0.7]], C=10, random_state=0).fit(points, inner)
    assert np.abs(model.expansion_vectors_).max() < 0.1


def test_many_classes_share_their_vectors():
    images, digits = load_digits(return_X_y=True)
    for estimator in (SLMC, kl.SparseFisherDiscriminant):
        model = estimator(20, C=10, random_state=0).fit(images[::2], digits[::2])
        assert model.expansion_coef_.shape == (10, 20)
        assert model.score(images[1::2], digits[1::2]) > 0.95


def test_nu_bounds_the_share_of_outliers():
    scores = kl.SparseOneClassSVM(8, nu=0.2, random_state=0).fit(X).decision_function(X)
    assert np.mean(scores < -1e-7) <= 0.2 <= np.mean(scores < 1e-7)


def test_a_warm_start_never_loses_and_may_grow_or_shrink():
    model = SLMC(4, C=10, gamma=1, warm_start=True, random_state=0)
    first, again = (model.fit(X, y).objective_ for _ in range(2))
    assert again <= first
    assert model.set_params(n_vectors=9).fit(X, y).objective_ < 0.99 * again
    nine = model.expansion_vectors_
    model.set_params(n_vectors=3, max_iter=0).fit(X, y)
    assert model.expansion_vectors_.shape == (3, 2)
    assert np.abs(model.expansion_vectors_[:, None] - nine).sum(axis=2).min(axis=1).max() < 1e-12


def test_the_support_vectors_are_kept_as_a_start():
    svc = SVC(C=10, gamma=3, tol=1e-9).fit(FEW, LABELS)
    model = SLMC(init=svc.support_vectors_, C=10, gamma=3).fit(FEW, LABELS)
    assert model.objective_ == pytest.approx(svm_value(svc, 3), rel=1e-7)


def test_shrinking_the_rows_costs_little_of_w(monkeypatch):
    points, labels = make_moons(8000, noise=0.15, random_state=0)
    model = SLMC(8, C=10, gamma=2, random_state=0)
    shrunk = model.fit(points, labels).objective_
    monkeypatch.setattr(direct, "SHRINK_FROM", np.inf)
    assert shrunk != model.fit(points, labels).objective_
    assert shrunk == pytest.approx(model.objective_, rel=0.02)


def test_an_inner_problem_of_ones_own():
    class Ridge(kl.SparseKernelMachine):
        def inner_problem(self, y, sample_weight):
            return RidgeProblem(y[:, None], sample_weight, 1.0)

    class Flat(kl.InnerProblem):
        def solve(self, features):
            return kl.InnerSolution(0.0, np.zeros(features.shape[1]), np.zeros(len(features)))

    class Broken(kl.SparseKernelMachine):
        def inner_problem(self, y, sample_weight):
            return Flat()

    own, built_in = (kind(4, random_state=0).fit(X, y) for kind in (Ridge, kl.SparseKernelRidge))
    np.testing.assert_allclose(own.outputs(X)[:, 0], built_in.predict(X))
    with pytest.raises(kl.InputError, match=r"must be \(4, outputs\) and \(300, outputs\)"):
        Broken(4).fit(X)


def test_rsvm_is_a_linear_svm_on_kernel_values():
    plain, modified = (
        kl.ReducedSVM(6, modified=flag, C=4, gamma=1, random_state=0).fit(X, y) for flag in (0, 1)
    )
    Z = plain.expansion_vectors_
    assert {*map(tuple, Z)} <= {*map(tuple, X)}
    linear = SVC(kernel="linear", C=4, tol=1e-9).fit(rbf_kernel(X, Z, gamma=1), y)
    np.testing.assert_allclose(plain.expansion_coef_, linear.coef_, atol=1e-4)
    np.testing.assert_array_equal(modified.expansion_vectors_, Z)
    assert modified.objective_ == SLMC(C=4, gamma=1).marginal(Z, X, y)[0]


def test_rs_minimises_the_distance_and_mrs_keeps_its_vectors():
    svc = SVC(C=10, gamma=1, tol=1e-6).fit(X, y)
    model = kl.ReducedSetClassifier(10, C=10, gamma=1, random_state=0).fit(X, y)
    points = np.vstack([svc.support_vectors_, model.expansion_vectors_])
    u = np.r_[svc.dual_coef_[0], -model.expansion_coef_[0]]
    assert model.objective_ == pytest.approx(u @ rbf_kernel(points, gamma=1) @ u, rel=0.02)
    assert model.intercept_ == pytest.approx(svc.intercept_, abs=2e-3)
    assert np.mean(model.predict(X) == svc.predict(X)) > 0.98
    refitted = clone(model).set_params(modified=True).fit(X, y)
    np.testing.assert_array_equal(refitted.expansion_vectors_, model.expansion_vectors_)
    value = SLMC(C=10, gamma=1).marginal(model.expansion_vectors_, X, y)[0]
    assert refitted.objective_ == pytest.approx(value)
