import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info, threadpool_limits

import kernlim as kl
from kernlim.numerics.estimators.floats.threads import one_blas_thread

SLMC = kl.SparseLargeMarginClassifier
ESTIMATORS = [
    SLMC,
    kl.SparseLogisticRegression,
    kl.SparseFisherDiscriminant,
    kl.SparseOneClassSVM,
    kl.SparseKernelRidge,
    kl.SparseKernelPCA,
    kl.ReducedSetClassifier,
    kl.ReducedSVM,
]
X, y = make_moons(200, noise=0.2, random_state=0)

every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS)


@every_estimator
@pytest.mark.parametrize("n_vectors", [None, 3])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks(estimator, n_vectors):
    check_estimator(estimator(n_vectors))


@every_estimator
def test_pipeline_grid_search_and_pickle(estimator):
    pipeline = make_pipeline(StandardScaler(), estimator(random_state=0))
    name = f"{estimator.__name__.lower()}__n_vectors"
    search = GridSearchCV(pipeline, {name: [2, 8]}, cv=2, scoring=lambda p, *_: -p[-1].objective_)
    best = search.fit(X, y).best_estimator_
    assert search.best_params_ == {name: 8}
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(best))[-1].outputs(X), best[-1].outputs(X)
    )


@every_estimator
def test_the_attributes_are_the_whole_model(estimator):
    model = estimator(4, gamma=0.8, random_state=0).fit(X + 3, y)
    distances = ((X[:, None] + 3 - model.expansion_vectors_) ** 2).sum(axis=2)
    by_hand = np.exp(-0.8 * distances) @ model.expansion_coef_.T + model.intercept_
    np.testing.assert_allclose(model.outputs(X + 3), by_hand, atol=1e-9)


@every_estimator
def test_order_repeats_weights_and_sparse_storage_give_the_very_same_model(estimator):
    random = np.random.default_rng(0)
    weights = random.integers(0, 4, len(X))
    rows = random.permutation(np.repeat(np.arange(len(X)), weights))
    model = estimator(4, random_state=0)
    weighted = clone(model).fit(X, y, sample_weight=weights)
    repeated = clone(model).fit(sparse.csr_array(X[rows]), y[rows])
    np.testing.assert_array_equal(weighted.outputs(X), repeated.outputs(sparse.csr_array(X)))


def test_class_weights_are_sample_weights():
    labels = np.array(["no", "yes"])[y]
    by_class = SLMC(4, gamma=1, class_weight={"yes": 5}, init=X[:4], random_state=0).fit(X, labels)
    by_row = SLMC(4, gamma=1, init=X[:4], random_state=0).fit(X, labels, sample_weight=1 + 4 * y)
    assert by_class.objective_ == pytest.approx(by_row.objective_, rel=1e-3)
    rare = (X[:, 0] > 1.5).astype(int)
    plain, balanced = (SLMC(3, C=0.01, class_weight=w).fit(X, rare) for w in (None, "balanced"))
    assert not plain.predict(X).any()
    assert balanced.predict(X)[rare == 1].all()


def test_gamma_scale_is_that_of_svc_unless_offsets_swamp_it():
    def gamma(points):
        return 0.5 / SLMC(2, max_iter=0).fit(points, y).sigma_ ** 2

    assert gamma(X) == pytest.approx(1 / (2 * X.var()))
    assert gamma(X + np.array([1e9, 0])) == pytest.approx(1 / X.var(axis=0).sum())


def test_data_frames_keep_their_names():
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = kl.SparseKernelPCA(5, n_components=2).set_output(transform="pandas").fit(frame)
    assert list(model.transform(frame)) == ["sparsekernelpca0", "sparsekernelpca1"]
    with pytest.raises(kl.InputError, match="feature names"):
        model.transform(frame[["b", "a"]])


def test_progress_goes_to_standard_error_only_when_asked(capsys):
    SLMC(3).fit(X, y)
    assert capsys.readouterr() == ("", "")
    SLMC(3, verbose=True).fit(X, y)
    printed = capsys.readouterr()
    assert "stage 3 of 3, iteration" in printed.err
    assert not printed.out


@every_estimator
def test_defaults_fit_without_a_warning(estimator):
    with warnings.catch_warnings(action="error"):
        assert len(estimator(random_state=0).fit(X, y).expansion_vectors_) == 50


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SLMC(0), "n_vectors must be"),
        (SLMC(2.5), "n_vectors must be"),
        (SLMC(C=-1), "C must be"),
        (SLMC(C=np.nan), "C must be"),
        (SLMC(tol="small"), "tol must be"),
        (SLMC(max_iter=-1), "max_iter must be"),
        (SLMC(gamma="scal"), "gamma must be"),
        (SLMC(gamma=0), "positive"),
        (SLMC(gamma=1, sigma=1), "only one"),
        (SLMC(gamma=1, kernel="matern32"), "give sigma"),
        (SLMC(sigma="1e500"), "width"),
        (SLMC(init="kmeans"), "Did you mean k-means"),
        (SLMC(3, init=X[:2]), "init holds 2 vectors"),
        (SLMC(init=X[:2, :1]), "init has 1 column"),
        (SLMC(kernel="multiquadric"), "indefinite"),
        (SLMC(kernel="r*cos(r)"), "positive definite"),
        (SLMC(kernel="exponential_dot", sigma=0.01), "not finite"),
        (SLMC(class_weight={0: -1}), "class weight"),
        (SLMC(class_weight="even"), "class_weight"),
        (SLMC(random_state="zero"), "seed"),
        (kl.SparseFisherDiscriminant(mu=0), "mu must be"),
        (kl.SparseOneClassSVM(nu=1.5), "nu must be"),
        (kl.SparseKernelRidge(alpha=-1), "alpha must be"),
        (kl.SparseKernelPCA(2, n_components=3), "raise n_vectors"),
    ],
)
def test_a_bad_parameter_is_named(model, message):
    with pytest.raises(kl.InputError, match=message):
        model.fit(X, y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X * np.nan, y), "NaN"),
        ((X * 1e200, y), "scale it down"),
        ((X, y * 0), "one class"),
        ((X, y, -np.ones(200)), "Negative"),
        ((X, y, np.ones(3)), "shape"),
    ],
)
def test_bad_data_are_named(arguments, message):
    with pytest.raises(kl.InputError, match=message):
        SLMC().fit(*arguments)


def test_overlapping_calls_give_the_thread_setting_back():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        assert counts() == {2}


def test_too_much_work_is_refused_before_it_starts():
    rows = np.arange(1_000_000)
    with pytest.raises(kl.LimitError, match="unlimited"):
        SLMC(100_000).fit(rows[:, None], rows % 2)
