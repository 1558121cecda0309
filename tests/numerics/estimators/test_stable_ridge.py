import io
import itertools
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_ridge import KernelRidge
from sklearn.utils.estimator_checks import parametrize_with_checks

import kernlim as kl
from kernlim.numerics.estimators.stable.base import RidgeSystem
from kernlim.numerics.estimators.stable.cholesky import Cholesky
from kernlim.numerics.estimators.stable.least_squares import LeastSquares


def relative_error(found, truth):
    return np.abs(found - truth).max() / max(np.abs(truth).max(), 1e-300)


def noisy(n, d, seed=0):
    random = np.random.default_rng(seed)
    X = random.random((n, d))
    return X, np.sin(3 * X.sum(axis=1) / d**0.5) + random.normal(size=n) / 10, random.random((8, d))


def grid(side, d):
    return np.array(list(itertools.product(np.linspace(0, 1, side), repeat=d)))


def require_ten_digits(X, y, at, *, fallback=True, std=True, **model):
    exact = kl.Tikhonov(X, y, **model)
    stable = kl.StableKernelRidge(fallback=fallback, **model).fit(X, y)
    assert relative_error(stable.predict(at), exact.predict(at, 17).to_numpy()) < 1e-10
    if std:
        truth = [float(value.ball().sqrt()) for value in exact.variance(at, 17)]
        assert relative_error(stable.predict(at, return_std=True)[1], truth) < 1e-10
    return stable


@parametrize_with_checks([kl.StableKernelRidge(), kl.StableKernelRidge(alpha=1.0)])
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


@pytest.mark.parametrize("d", [1, 2, 3, 10])
@pytest.mark.parametrize("n", [7, 70])
def test_a_float64_route_has_ten_digits_with_a_ridge(n, d):
    for sigma, p in itertools.product([0.1, 3, 30, 1e4, 1e12], [0, 1, 2.5, 3.5]):
        require_ten_digits(*noisy(n, d), sigma=sigma, p=p, fallback=False)


@pytest.mark.parametrize(("n", "d"), [(500, 2), (300, 10)])
def test_and_with_many_points(n, d):
    model = require_ten_digits(*noisy(n, d), sigma=1e3, p=3.5, fallback=False, std=False)
    assert model.route_ == "expansion"


@pytest.mark.parametrize(("side", "d"), [(60, 1), (7, 2), (3, 3)])
@pytest.mark.parametrize("sigma", [0.1, 2, 1e3, 1e12])
def test_interpolation_has_ten_digits_scattered_and_on_grids(side, d, sigma):
    X, y, at = noisy(60, d)
    require_ten_digits(X, y, at, sigma=sigma)
    require_ten_digits(grid(side, d), y[: side**d], at, sigma=sigma)


@pytest.mark.parametrize("on_grid", [True, False])
def test_choleskys_estimate_holds_with_many_points(on_grid):
    """There its own rounding grows, and on a grid the errors of K repeat."""
    random = np.random.default_rng(8)
    X = random.permutation(grid(36, 2)) if on_grid else random.random((1300, 2))
    at = np.vstack([X[:10], 3 * random.normal(size=(20, 2))])
    for sigma in (5.0, 9.3, 14.0):
        system = RidgeSystem(X, np.sin(3 * X @ [[0.9], [-0.6]]), sigma, 1e-4, math.log(1e-4))
        (found, errors), (truth, slack) = (
            Cholesky(system).mean(at),
            LeastSquares(system, 14).mean(at),
        )
        assert (np.abs(found - truth) <= errors).all()
        assert np.median(slack / errors) < 1


def test_it_matches_scikit_learn_where_that_is_accurate():
    X, y, at = noisy(50, 3)
    Y = np.column_stack([y, 1e-200 * y**2, 0 * y])
    model = kl.StableKernelRidge(alpha=0.1).fit(X, Y)
    theirs = KernelRidge(kernel="rbf", alpha=0.1).fit(X, Y).predict(at)
    np.testing.assert_allclose(model.predict(at), theirs, rtol=1e-11)
    assert model.route_ == "cholesky"
    process = GaussianProcessRegressor(4 * kernels.RBF(0.5), alpha=0.1, optimizer=None).fit(X, y)
    ours = kl.StableKernelRidge(0.5, 0.1, amplitude=4).fit(X, y)
    np.testing.assert_allclose(ours.predict(at, True), process.predict(at, True), rtol=1e-10)


@pytest.mark.parametrize("model", [{"sigma": 1e5, "p": 2.5}, {"sigma": 1e5}, {"sigma": "1e400"}])
def test_each_column_of_y_is_fitted_as_if_alone(model):
    X, y, at = noisy(9, 2)
    Y = np.column_stack([y, 1e200 * y[::-1]])
    together = kl.StableKernelRidge(**model).fit(X, Y).predict(at)
    for found, column in zip(together.T, Y.T, strict=True):
        assert relative_error(found, kl.Tikhonov(X, column, **model).predict(at).to_numpy()) < 1e-10


@pytest.mark.parametrize(
    "model",
    [
        {"sigma": 1e100, "p": 2.5},
        {"sigma": "1e400", "p": 1},
        {"sigma": 1e40, "alpha": "1e-400"},
        {"sigma": 2, "alpha": 1e250},
        {"gamma": 1e-9, "lam": 1e-20, "amplitude": 3e5},
    ],
)
def test_parameters_near_and_past_the_ends_of_float64(model):
    require_ten_digits(*noisy(12, 2), std=model.get("sigma") != "1e400", **model)


def test_only_the_points_that_float64_cannot_serve_are_certified():
    X, y = grid(3, 1), np.array([1.0, 2.0, 3.0])
    model = kl.StableKernelRidge(1e12).fit(X, y)
    model.predict([[0.3]])
    assert model.route_ == "expansion"
    # There the line is 2e9, and rounding in the x² term would be as large as 100.
    require_ten_digits(X, y, [[1e9]], sigma=1e12, std=False)
    model.predict([[1e9]])
    assert model.route_ == "certified"
    with pytest.raises(kl.CertificationError, match="10 digits of the prediction at row 2"):
        model.set_params(fallback=False).fit(X, y).predict([[0.3], [1e9]])


def test_a_zero_among_the_data_needs_no_fallback():
    model = kl.StableKernelRidge(1e3, p=1.5, fallback=False).fit([[-1], [0], [1]], [-2, 0, 2])
    assert abs(model.predict([[0]])[0]) < 1e-14


def test_fewer_digits_keep_a_problem_in_float64():
    X, y, at = noisy(30, 1)
    with pytest.raises(kl.CertificationError, match="fewer digits"):
        kl.StableKernelRidge(0.1, 1e-20, fallback=False).fit(X, y)
    rough = kl.StableKernelRidge(0.1, 1e-20, fallback=False, digits=3).fit(X, y).predict(at)
    assert relative_error(rough, kl.Tikhonov(X, y, sigma=0.1, alpha=1e-20).predict(at)) < 1e-3


def test_an_interpolant_is_exact_at_its_nodes_and_names_rows_that_disagree():
    X, y = [[0.0], [1.0], [-0.0], [2.0]], [1.0, 0.1, 1.0, 7.0]
    mean, deviation = kl.StableKernelRidge(50).fit(X, y).predict(X, return_std=True)
    assert (list(mean), list(deviation)) == (y, [0] * 4)
    with pytest.raises(kl.SingularError, match="Rows 1 and 3"):
        kl.StableKernelRidge(50).fit(X, [1, 2, 3, 4])


def test_many_points_need_no_square_matrix():
    X, _, at = noisy(120_000, 2)
    model = kl.StableKernelRidge(1e9, p=2.5, fallback=False).fit(X, X[:, 0] ** 2 - X[:, 1])
    assert relative_error(model.predict(at), at[:, 0] ** 2 - at[:, 1]) < 1e-6
    with pytest.raises(kl.LimitError, match="unlimited"):
        kl.StableKernelRidge(1e-3, 1.0).fit(X, X[:, 0])


@pytest.mark.parametrize("sigma", [0.1, 1e4, "1e400"])
def test_a_model_pickles_and_owns_its_data(sigma):
    X, y, at = noisy(10, 2)
    model = kl.StableKernelRidge(sigma).fit(X, y)
    before = model.predict(at)
    X[:], y[:] = 0, 0
    assert (pickle.loads(pickle.dumps(model)).predict(at) == before).all()


class PlainUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        assert module.startswith("numpy") or name == "StableKernelRidge", (module, name)
        return super().find_class(module, name)


def through_plain_data(model):
    return PlainUnpickler(io.BytesIO(pickle.dumps(model))).load()


@pytest.mark.parametrize("model", [{}, {"sigma": 1e4, "p": 2}, {"sigma": "1e400"}])
def test_a_pickle_holds_plain_data_and_the_parameters_of_its_fit(model):
    X, y, at = noisy(10, 2)
    fitted = kl.StableKernelRidge(**model).fit(X, y).set_params(amplitude=9.0, alpha=5.0)
    expected = fitted.predict(at, return_std=True)
    loaded = through_plain_data(fitted)
    assert (loaded.route_, loaded.get_params()) == (fitted.route_, fitted.get_params())
    np.testing.assert_array_equal(loaded.predict(at, return_std=True), expected)
    with pytest.raises(NotFittedError):
        through_plain_data(kl.StableKernelRidge(**model)).predict(at)


def test_pickles_of_release_0_1_get_todays_estimates():
    kept = pickle.loads((Path(__file__).parent / "kept" / "stable-0.1.0.pickle").read_bytes())
    t = np.arange(8.0)
    X = np.column_stack([t, np.round(t / 3, 11)])
    # That release gave 6.1e-23.
    for model in (kept["collinear"], through_plain_data(kept["collinear"])):
        deviation = model.predict(X[-1:], return_std=True)[1]
        assert deviation[0] == pytest.approx(3.1158588867e-24, rel=1e-10, abs=0)
    theirs = KernelRidge(kernel="rbf", alpha=0.1).fit(X, np.column_stack([np.sin(t), t]))
    model = through_plain_data(kept["parameters set after the fit"])
    np.testing.assert_allclose(model.predict(X + 0.5), theirs.predict(X + 0.5), rtol=1e-10)


@pytest.mark.parametrize(
    ("X", "y", "error"),
    [
        ([[0], [0]], [1, 2], kl.SingularError),
        ([[0], [math.nan]], [1, 2], kl.InputError),
        (*noisy(40, 1)[:2], kl.CertificationError),
    ],
)
def test_a_refit_that_raises_leaves_no_model(X, y, error):
    model = kl.StableKernelRidge(0.5, fallback=False).fit([[0, 0], [1, 1]], [[1, 2], [3, 4]])
    with pytest.raises(error):
        model.fit(X, y)
    for unfitted in (model, pickle.loads(pickle.dumps(model))):
        with pytest.raises(NotFittedError):
            unfitted.predict([[0]])


def test_return_std_is_a_flag():
    model = kl.StableKernelRidge().fit([[0], [1]], [1, 2])
    with pytest.raises(kl.InputError, match="return_std must be True or False"):
        model.predict([[0.5]], return_std="False")


@pytest.mark.parametrize(
    "bad",
    [
        {"sigma": 0},
        {"sigma": [1, 2]},
        {"sigma": 1, "gamma": 1},
        {"alpha": -1},
        {"alpha": 1, "lam": 1},
        {"p": math.nan},
        {"amplitude": 0},
        {"digits": 16},
        {"digits": 0},
        {"fallback": "False"},
        {"fallback": None},
        {"unlimited": 2},
    ],
)
def test_bad_parameters_are_refused_and_leave_no_model(bad):
    X, y, at = noisy(5, 2)
    model = kl.StableKernelRidge().fit(X, y)
    with pytest.raises(kl.InputError, match=next(iter(bad))):
        model.set_params(**bad).fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(at)
