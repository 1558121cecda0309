"""One margin for many classes, against a general solver of quadratic programs."""

import clarabel
import numpy as np
import pytest
from flint import arb
from scipy import sparse
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

import kernlim as kl
from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic.arrays import each
from kernlim.numerics.estimators.inner import class_pairs, class_problem, joint_exact
from kernlim.numerics.estimators.inner.hinge import Hinge
from kernlim.numerics.estimators.inner.joint_active_set import LongJointHinge
from kernlim.numerics.estimators.inner.joint_hinge import JointHinge

SLMC = kl.SparseLargeMarginClassifier
X, y = make_blobs([40, 25, 30, 12, 3], 3, center_box=(-2, 2), random_state=0)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(y))


def whitened(points, vectors, gamma):
    root = np.linalg.cholesky(rbf_kernel(vectors, gamma=gamma))
    return np.linalg.solve(root, rbf_kernel(vectors, points, gamma=gamma)).T


def by_clarabel(features, codes, costs):
    """W and the scores, with a slack variable for each row and other class."""
    unit, design = np.eye(codes.max() + 1), np.c_[features, np.ones(len(codes))]
    rows, others = np.nonzero(1 - unit[codes])
    margins = np.einsum("pk,pj->pkj", unit[codes[rows]] - unit[others], design[rows])
    margins, slack = margins.reshape(len(rows), -1), sparse.eye(len(rows))
    penalised = np.tile(np.arange(design.shape[1]) < features.shape[1], len(unit))
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-13
    found = clarabel.DefaultSolver(
        sparse.diags(np.r_[penalised, np.zeros(len(rows))], format="csc"),
        np.r_[np.zeros(len(penalised)), costs[rows]],
        sparse.bmat([[-margins, -slack], [None, -slack]], format="csc"),
        np.r_[-np.ones(len(rows)), np.zeros(len(rows))],
        [clarabel.NonnegativeConeT(2 * len(rows))],
        settings,
    ).solve()
    scores = design @ np.reshape(found.x[: len(penalised)], (len(unit), -1)).T
    return found.obj_val, scores - scores.mean(axis=1, keepdims=True)


def check(model, gamma, costs, features=None):
    features = whitened(X, model.expansion_vectors_, gamma) if features is None else features
    value, scores = by_clarabel(features, y, costs)
    np.testing.assert_allclose(model.decision_function(X), scores, atol=2e-6)
    return value


@pytest.mark.parametrize(("C", "gamma"), [(1e-3, 0.3), (1, 0.3), (100, 0.01), (1e4, 0.3), (1, 5)])
def test_the_final_coefficients_solve_the_unsmoothed_problem(C, gamma):
    model = SLMC(6, C=C, gamma=gamma, random_state=0).fit(X, y, WEIGHTS)
    assert model.objective_ == pytest.approx(check(model, gamma, C * WEIGHTS), rel=1e-8)


@pytest.mark.parametrize(
    "model",
    [
        kl.SparseFisherDiscriminant(),
        kl.ReducedSVM(),
        kl.ReducedSVM(modified=True),
        kl.ReducedSetClassifier(modified=True),
    ],
)
def test_the_other_classifiers_end_with_the_same_problem(model):
    model.set_params(n_vectors=6, C=3, gamma=0.3, class_weight={4: 5}, random_state=0).fit(X, y)
    plain = not getattr(model, "modified", True)
    features = rbf_kernel(X, model.expansion_vectors_, gamma=0.3) if plain else None
    check(model, 0.3, np.where(y == 4, 15.0, 3.0), features)


def test_vectors_to_spare_are_placed_for_each_class_against_the_rest():
    class AgainstTheRest(kl.SparseKernelMachine):
        def inner_problem(self, y, sample_weight):
            return Hinge(np.where(np.equal.outer(range(3), y), 1.0, -1.0), sample_weight)

    points, codes = make_blobs(45, 6, center_box=(-1, 1), random_state=0)
    for count, alike in ((30, True), (29, False)):
        model, other = (
            kind(count, gamma=0.2, random_state=0).fit(points, codes)
            for kind in (SLMC, AgainstTheRest)
        )
        assert np.array_equal(model.expansion_vectors_, other.expansion_vectors_) == alike
        features = whitened(points, model.expansion_vectors_, 0.2)
        assert model.objective_ == pytest.approx(by_clarabel(features, codes, np.ones(45))[0])


def test_without_the_whole_newton_matrix(monkeypatch):
    monkeypatch.setattr(class_pairs, "_LARGEST_ORDER", 0)
    check(SLMC(init=X[:3], gamma=0.3, max_iter=0).fit(X, y), 0.3, np.ones(len(y)))


def test_a_search_in_float32_ends_in_a_true_solution(monkeypatch):
    usual = SLMC(6, gamma=0.3, random_state=0).fit(X, y).objective_
    monkeypatch.setattr(class_problem, "_SINGLE_FROM", 0)
    monkeypatch.setattr(joint_exact, "_LEAST_NEAR", 0)
    model = SLMC(6, gamma=0.3, random_state=0).fit(X, y)
    check(model, 0.3, np.ones(len(y)))
    assert model.objective_ != usual
    assert model.objective_ == pytest.approx(usual, rel=0.01)


def test_an_unfinished_solve_is_noticed_and_finished_with_more_bits(monkeypatch):
    monkeypatch.setattr(joint_exact, "_ROUNDS", 1)
    model = SLMC(init=X[:4], gamma=0.3, max_iter=0).fit(X, y)
    check(model, 0.3, np.ones(len(y)))


@pytest.mark.parametrize("rounds", range(7))
def test_the_estimated_error_is_not_below_the_true_one(monkeypatch, rounds):
    features = whitened(X, X[:5], 0.3)
    scores = by_clarabel(features, y, 10 * WEIGHTS)[1]
    monkeypatch.setattr(joint_exact, "_ROUNDS", rounds)
    fit = JointHinge(y, 5, 10 * WEIGHTS).solve(features)
    assert np.abs(features @ fit.weights + fit.intercept - scores).max() <= fit.resolution + 1e-8


def test_the_active_set_method_from_nothing():
    codes, features = y[::3], whitened(X, X[:3], 0.3)[::3]
    problem = JointHinge(codes, codes.max() + 1, WEIGHTS[::3])
    with working_precision(192):
        long = LongJointHinge(problem, each(arb, features), unlimited=False)
        fit = long.solve(np.zeros((len(codes), problem.classes)))[2]
    value, scores = by_clarabel(features, codes, problem.costs)
    np.testing.assert_allclose(features @ fit.weights + fit.intercept, scores, atol=1e-7)
    assert fit.value == pytest.approx(value, rel=1e-10)


def test_too_long_an_active_set_method_is_refused_before_it_starts():
    codes = np.arange(300) % 30
    long = LongJointHinge(JointHinge(codes, 30, np.ones(300)), np.ones((300, 40)), unlimited=False)
    with pytest.raises(kl.LimitError, match="Lower gamma or C"):
        long.solve(np.full((300, 30), -0.5))


def test_a_very_wide_kernel_gives_the_linear_machine():
    """With C = σ², the Gaussian's full machine tends to the linear one, by terms in 1/σ²."""
    points, codes = X[:24], np.arange(24) % 3
    model = SLMC(24, sigma=1e6, C=1e12).fit(points, codes)
    scores = by_clarabel(points, codes, np.ones(24))[1]
    np.testing.assert_allclose(model.decision_function(points), scores, atol=2e-6)


def test_intercepts_that_are_not_unique_are_taken_in_the_middle():
    # The classes are alike but for a turn, so nothing favours one of them.
    angles = 2 * np.pi * np.arange(3) / 3
    corners = np.c_[np.cos(angles), np.sin(angles)]
    model = SLMC(C=0.01, gamma=1).fit(corners, [0, 1, 2])
    np.testing.assert_allclose(model.intercept_, 0, atol=1e-12)
    # With a tiny C every pair falls short, and b is best in a whole polygon.
    flowers, kinds = load_iris(return_X_y=True)
    scores = [
        SLMC(init=scale(flowers)[::30], C=1e-4, max_iter=0)
        .fit(scale(flowers), order[kinds])
        .decision_function(scale(flowers))[:, order]
        for order in (np.array([0, 1, 2]), np.array([2, 0, 1]))
    ]
    np.testing.assert_allclose(*scores, atol=1e-6 * np.abs(scores).max())
    assert np.mean(scores[0].argmax(axis=1) == kinds) > 0.7


@pytest.mark.parametrize("estimator", [SLMC, kl.SparseLogisticRegression])
def test_the_gradient_is_that_of_w(estimator):
    model, Z = estimator(C=3, gamma=0.3), X[:4] + 0.1
    step = 1e-5 * np.random.default_rng(1).normal(size=Z.shape)
    change = model.marginal(Z + step, X, y)[0] - model.marginal(Z - step, X, y)[0]
    assert change / 2 == pytest.approx(np.vdot(model.marginal(Z, X, y)[1], step), rel=1e-4)


def test_too_many_rows_and_classes_are_refused():
    rows = np.arange(300_000)
    with pytest.raises(kl.LimitError, match="unlimited"):
        SLMC(5).fit(rows[:, None], rows % 100_000)


@pytest.mark.parametrize(("C", "gamma"), [(1e-9, 1e-6), (1e-9, 0.3), (1e-6, 1e-6)])
def test_faint_scores_add_up_to_0(C, gamma):
    model = SLMC(init=X[:4], max_iter=0, C=C, gamma=gamma, class_weight="balanced").fit(X, y)
    np.testing.assert_allclose(model.decision_function(X).sum(axis=1), 0, atol=1e-14)
