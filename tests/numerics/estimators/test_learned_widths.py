"""A width for each feature: given as `sigma`, or learned with the regularization."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.utils.estimator_checks import check_estimator

import kernlim as kl
from kernlim.numerics.estimators.floats.kernel import FloatKernel
from kernlim.numerics.estimators.floats.rows import merge_rows
from kernlim.numerics.estimators.inner import hinge
from kernlim.numerics.estimators.widths.complexity import DeterminantSampler
from kernlim.numerics.estimators.widths.evidence import ClassEvidence, SquareLossEvidence
from kernlim.numerics.estimators.widths.objective import WidthFunction
from kernlim.theory.kernels import read_kernel

Ridge, SLMC = kl.SparseKernelRidge, kl.SparseLargeMarginClassifier
CLASSIFIERS = [SLMC, kl.SparseLogisticRegression, kl.SparseFisherDiscriminant]

# The last two features are noise. The noise in y leaves an R² of at most 0.96.
_X, _y = make_friedman1(1200, 7, noise=1, random_state=0)
X, y, X_TEST, Y_TEST = _X[:200], _y[:200], _X[200:], _y[200:]


def learned(kind=Ridge, **parameters):
    return kind(**{"n_vectors": 25, "gamma": "learn", "random_state": 0} | parameters)


@pytest.fixture(scope="module")
def fitted():
    return learned().fit(X, y)


def float_kernel(name="gaussian"):
    return FloatKernel(read_kernel(name), slopes_in_x=True)


def width_function(kernel, points, evidence, vectors, solution=None):
    sampler = DeterminantSampler(kernel, points, vectors, 1, np.random.RandomState(0))
    determinants = sampler(evidence.curvatures(solution, 1.0))
    shares = np.ones(points.shape[1])
    return WidthFunction(kernel, points, shares, evidence, evidence.problem, None, determinants)


def test_f_is_a_gaussian_processs_likelihood_at_the_best_noise():
    rows = merge_rows(X[:30], y[:30, None], np.ones(30))
    evidence = SquareLossEvidence.of(rows, intercept=False)
    function = width_function(float_kernel(), rows.points, evidence, 30)
    differences = []
    for widths, amplitude in [(np.linspace(0.5, 2, 7), 3.0), (np.full(7, 0.4), 20.0)]:
        at = function(function.joined(rows.points, -np.log(widths), amplitude))
        covariance = amplitude**2 * RBF(widths)(X[:30]) + np.eye(30)
        noise = y[:30] @ np.linalg.solve(covariance, y[:30]) / 30
        prior = noise * amplitude**2 * RBF(widths)
        process = GaussianProcessRegressor(prior, alpha=noise, optimizer=None).fit(X[:30], y[:30])
        differences.append(at.value - at._prior[0] + process.log_marginal_likelihood_value_)
    assert differences[0] == pytest.approx(differences[1], abs=1e-6)


@pytest.mark.parametrize("name", ["gaussian", "matern32", "(1 + dot)**2 + x1*z1"])
@pytest.mark.parametrize("classes", [False, True])
def test_the_gradient_of_f_is_its_slope(name, classes, monkeypatch):
    monkeypatch.setattr(hinge, "_SEARCH_TOL", 1e-14)
    random, targets = np.random.RandomState(1), (y > 14) * 1 if classes else y[:, None]
    rows = merge_rows(X, targets, random.uniform(0.5, 2, len(X)))
    kernel, solution = float_kernel(name), None
    if classes:
        problem = hinge.Hinge(2.0 * rows.targets[None] - 1, rows.weights)
        evidence = ClassEvidence.of(problem, rows, rows.weights)
        solution = evidence.problem.solve(rows.points)
    else:
        evidence = SquareLossEvidence.of(rows, intercept=True)
    function = width_function(kernel, rows.points, evidence, 5, solution)
    assert function.determinants[0].reach == 1
    function.determinants[0] = replace(function.determinants[0], reach=3)
    variables = function.joined(random.rand(5, 7), random.normal(0, 0.5, 7), 4.0)
    gradient = function(variables).gradient
    for index in (0, 34, 35, 41, 42):
        step = 1e-5 * np.eye(len(variables))[index]
        change = function(variables + step).value - function(variables - step).value
        assert change / 2e-5 == pytest.approx(gradient[index], rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("stretch", [0.3, 1, 3, 100])
def test_the_sampled_determinant_is_within_a_tenth(stretch):
    points, kernel = _X[:600], float_kernel()
    sampler = DeterminantSampler(kernel, points, 100, 1, np.random.RandomState(0))
    (determinant,) = sampler(np.ones((600, 1)))
    whole = np.linalg.slogdet(np.eye(600) + 9 * RBF(1 / stretch)(points))[1] / 2
    found = determinant(kernel, np.full(7, stretch), 3.0)[-1]
    assert found == pytest.approx(whole, rel=1e-9 if stretch == 100 else 0.1)


def test_noise_features_get_wide_and_the_fit_nears_the_noise(fitted):
    assert fitted.sigma_[5:].min() > 5 * fitted.sigma_[:3].max()
    assert fitted.score(X_TEST, Y_TEST) > 0.94
    assert Ridge(25, random_state=0).fit(X, y).score(X_TEST, Y_TEST) < 0.85


def test_the_attributes_give_the_same_model_at_fixed_widths(fitted):
    fixed = Ridge(init=fitted.expansion_vectors_, sigma=fitted.sigma_, alpha=fitted.alpha_)
    fixed.set_params(max_iter=0).fit(X, y)
    np.testing.assert_allclose(fixed.predict(X_TEST), fitted.predict(X_TEST), rtol=1e-7)
    assert fitted.marginal(fitted.expansion_vectors_, X, y)[0] == pytest.approx(fitted.objective_)
    assert (pickle.loads(pickle.dumps(fitted)).predict(X) == fitted.predict(X)).all()


def test_given_widths_are_those_of_scaled_features():
    widths = np.geomspace(0.3, 5, 7)
    model = Ridge(40, sigma=list(widths), alpha=0.1, fit_intercept=False).fit(X[:40], y[:40])
    expected = KernelRidge(0.1, kernel="rbf", gamma=0.5).fit(X[:40] / widths, y[:40])
    np.testing.assert_allclose(model.predict(X), expected.predict(X / widths), rtol=1e-8)


def test_pure_noise_is_not_fitted():
    random = np.random.RandomState(0)
    points, noise = random.normal(size=(700, 30)), random.normal(size=700)
    assert learned().fit(points[:200], noise[:200]).predict(points[200:]).std() < 0.15


@pytest.mark.parametrize("kind", [SLMC, kl.SparseLogisticRegression])
def test_classes_that_overlap_are_not_fitted_closely(kind):
    random = np.random.RandomState(0)
    points = random.normal(size=(2200, 10))
    labels = (0.6 * points[:, :4] + random.gumbel(size=(2200, 4))).argmax(axis=1)
    model = learned(kind, n_vectors=50).fit(points[:200], labels[:200])
    # The true probabilities would get 43% right, with a log loss of 1.27.
    assert model.score(points[:200], labels[:200]) < 0.75
    if kind is not SLMC:
        assert log_loss(labels[200:], model.predict_proba(points[200:])) < np.log(4)


def test_many_weak_features_are_not_given_up():
    random = np.random.RandomState(0)
    points = sparse.random_array((1200, 200), density=0.04, rng=0).toarray()
    labels = points @ random.normal(size=200) > 0
    model = learned(kl.SparseLogisticRegression, n_vectors=10).fit(points[:200], labels[:200])
    assert model.score(points[200:], labels[200:]) > 0.65


def test_two_classes_of_pure_noise_get_even_odds():
    points, labels = np.random.RandomState(0).normal(size=(700, 60)), np.arange(700) % 2
    model = learned(kl.SparseLogisticRegression).fit(points[:200], labels[:200])
    assert log_loss(labels[200:], model.predict_proba(points[200:])) < 1.03 * np.log(2)


def test_fine_detail_is_not_taken_for_noise():
    model = learned(n_vectors=40).fit(_X[:300, :3], np.sin(60 * _X[:300, 1]) + _y[:300] / 50)
    assert model.score(_X[300:, :3], np.sin(60 * _X[300:, 1]) + _y[300:] / 50) > 0.9


def test_a_pattern_that_no_feature_shows_by_itself_is_found():
    random = np.random.RandomState(0)
    points = random.normal(size=(2000, 8))
    ripples = np.cos(2 * np.linalg.norm(points[:, :4], axis=1))
    noisy = ripples[:1000] + random.normal(0, 0.3, 1000)
    model = learned(n_vectors=50).fit(points[:1000], noisy)
    assert model.score(points[1000:], ripples[1000:]) > 0.8


def test_one_feature_is_found_among_more_than_there_are_rows():
    random = np.random.RandomState(0)
    points = random.normal(size=(300, 150))
    targets = points[:, 7] + random.normal(0, 0.2, 300)
    assert learned().fit(points[:50], targets[:50]).score(points[50:], targets[50:]) > 0.9


def test_copies_of_one_row_do_not_drown_the_others():
    copies = np.append(1000, np.ones(len(X) - 1))
    assert learned().fit(X, y, copies).score(X_TEST, Y_TEST) > 0.93


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_the_heavy_rows_of_a_rare_class_are_not_learned_by_heart(kind):
    random = np.random.RandomState(0)
    points = random.normal(size=(5000, 8))
    labels = 2 * points[:, 0] + random.logistic(size=5000) > 5
    model = learned(kind, class_weight="balanced").fit(points[:600], labels[:600])
    assert balanced_accuracy_score(labels[600:], model.predict(points[600:])) > 0.75


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks():
    check_estimator(Ridge(gamma="learn", tol=0.5))


def test_units_and_offsets_change_nothing(fitted):
    units = 10.0 ** np.array([-8, 3, 0, 12, -2, 5, 1])
    model = learned().fit((X + 100) * units, 1e30 * (y + 1000))
    np.testing.assert_allclose(model.sigma_ / units, fitted.sigma_, rtol=1e-3)
    predicted = model.predict((X_TEST + 100) * units) / 1e30 - 1000
    np.testing.assert_allclose(predicted, fitted.predict(X_TEST), atol=1e-2)


def test_targets_count_alike_whatever_their_units():
    model = learned().fit(X, np.column_stack([1e-6 * y, X[:, 6] ** 2]))
    assert model.sigma_[5] > 3 * model.sigma_[[0, 1, 2, 6]].max()


def test_a_constant_feature_is_ignored_and_a_wild_value_is_harmless():
    points = np.column_stack([X, np.full(len(X), 0.3)])
    points[0, 0] = 1e9
    model = learned().fit(points, y)
    assert model.score(np.column_stack([X_TEST, 50 * X_TEST[:, 0]]), Y_TEST) > 0.94


def test_a_weight_is_a_repeated_row_and_its_scale_does_not_matter():
    counts = np.arange(len(X)) % 3
    weighted = learned(SLMC).fit(X, y > 14, counts)
    repeated = learned(SLMC).fit(X.repeat(counts, axis=0)[::-1], (y > 14).repeat(counts)[::-1])
    assert (weighted.decision_function(X) == repeated.decision_function(X)).all()
    light = learned(SLMC).fit(X, y > 14, counts / 1024)
    assert pytest.approx(1024) == light.C_ / weighted.C_


@pytest.mark.parametrize("kind", [Ridge, kl.SparseLogisticRegression])
def test_repeats_of_discrete_rows_are_observations(kind):
    points, labels = np.array([[0], [0], [1], [1]]), np.array([0, 1, 0, 1])
    model = learned(kind, n_vectors=2).fit(points, labels, [5501, 4499, 4500, 5500])
    rates = model.predict(points) if kind is Ridge else model.predict_proba(points)[:, 1]
    np.testing.assert_allclose(rates[::2], [0.45, 0.55], atol=0.005)


def test_sparse_rows_give_the_dense_model():
    points = X * (np.random.RandomState(0).rand(*X.shape) < 0.4)
    targets = np.sin(3 * points[:, 0]) + points[:, 1] + y / 50
    dense, stored = (learned().fit(form(points), targets) for form in (np.array, sparse.csr_array))
    np.testing.assert_allclose(stored.sigma_, dense.sigma_, rtol=1e-3)


@pytest.mark.parametrize("kernel", ["matern52", "wendland(7, 1)", "(1 + dot)**3"])
def test_other_kernels_learn_too(kernel):
    assert learned(kernel=kernel, tol=2e-3).fit(X, y).score(X_TEST, Y_TEST) > 0.92


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("cuts", [[14], [11, 17]])
def test_classifiers_find_the_features_that_matter(kind, cuts):
    labels = np.digitize(_y, cuts)
    train, test = (_X[:400], labels[:400]), (_X[400:], labels[400:])
    model, plain = learned(kind, tol=2e-3).fit(*train), kind(25, random_state=0).fit(*train)
    assert model.sigma_[5:].min() > 2 * model.sigma_[:2].max()
    # Fisher's widths serve a square loss, and its labels come from a hinge.
    gain = -0.01 if kind is kl.SparseFisherDiscriminant else 0.01
    assert model.score(*test) > plain.score(*test) + gain
    assert (plain.C, plain.C_) == (None, 1)


def test_a_given_regularization_is_kept():
    assert learned(alpha=0.3).fit(X, y).alpha_ == 0.3
    assert learned(SLMC, C=500, tol=0.01).fit(X, y > 14).C_ == 500
    fisher = learned(kl.SparseFisherDiscriminant, mu=1e-3).fit(X, y > 14)
    assert 1 / (2 * len(X) * fisher.C_) == pytest.approx(1e-3)


def test_a_refit_forgets_what_was_learned():
    model = learned(n_vectors=3).fit(X, y).set_params(gamma="scale").fit(X, y)
    assert model.objective_ == Ridge(3, alpha=1, random_state=0).fit(X, y).objective_


def test_widths_follow_the_names_of_the_columns():
    table = pd.DataFrame(X, columns=list("abcdefg"))
    model = learned(warm_start=True).fit(table, y)
    widths, steps = model.sigma_, model.n_iter_
    model.fit(table.iloc[:, ::-1], y)
    assert model.n_iter_ < steps / 2
    np.testing.assert_allclose(model.sigma_[::-1], widths, rtol=0.3)
    named = pd.Series(widths, table.columns).iloc[::-1]
    assert (Ridge(3, sigma=named, max_iter=0).fit(table, y).sigma_ == widths).all()


def test_the_steps_are_bounded_by_max_iter():
    with pytest.warns(ConvergenceWarning, match="widths were still moving") as caught:
        assert learned(max_iter=3).fit(X, y).n_iter_ == 3
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (kl.SparseOneClassSVM(gamma="learn"), "infinite"),
        (kl.SparseKernelPCA(gamma="learn"), "fewest values"),
        (kl.ReducedSetClassifier(gamma="learn"), "full SVM"),
        (kl.ReducedSVM(gamma="learn"), "no search"),
        (SLMC(gamma="learn", sigma=1), "give only one"),
        (SLMC(gamma="learn", C=0), "C must be a number"),
        (SLMC(gamma=[1] * 7), "give sigma"),
        (SLMC(gamma=1, sigma=[1] * 7), "give only one"),
        (SLMC(sigma=[1, 2]), "2 widths, but X has 7 features"),
        (SLMC(sigma=[1] * 6 + [np.nan]), "Each width in sigma"),
    ],
)
def test_refusals_give_their_cause(model, cause):
    with pytest.raises(kl.InputError, match=cause):
        model.fit(X, y > 14)


def test_w_has_no_widths_before_a_fit():
    with pytest.raises(NotFittedError, match="no widths"):
        learned().marginal(X[:3], X, y)
