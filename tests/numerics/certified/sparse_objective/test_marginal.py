import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

import kernlim as kl
from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic.arrays import objects
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.certified.ranges import NotUniqueError, Range
from kernlim.numerics.certified.sparse_objective.large_margin import LargeMargin, LargeMarginAt

KINK = {"X": [-1, 0, 1], "y": [-1, 1, -1], "vectors": [0], "sigma": 1, "C": 100}


def scattered(seed, n=25):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 2))
    return X, np.where(X[:, 0] * X[:, 1] > 0, 1, -1), random.normal(size=(4, 2))


def middle(value):
    return sum(value.enclosure) / 2


def test_agrees_with_libsvm_on_the_reduced_kernel():
    X, y, Z = scattered(0)
    gram, psi = (np.exp(-0.7 * cdist(Z, points, "sqeuclidean")) for points in (Z, X))
    svc = SVC(C=20, kernel="precomputed", tol=1e-12).fit(psi.T @ np.linalg.solve(gram, psi), y)
    beta = np.linalg.solve(gram, psi[:, svc.support_] @ svc.dual_coef_[0])
    w = kl.Marginal(X, y, Z, gamma="0.7", C=20)
    assert w.regularity == "smooth"
    assert float(w.value()) == pytest.approx(np.abs(svc.dual_coef_).sum() - beta @ gram @ beta / 2)
    np.testing.assert_allclose(w.coefficients().to_numpy(), beta, rtol=1e-4)
    assert float(w.intercept()) == pytest.approx(svc.intercept_[0], rel=1e-4)


def test_the_kink_has_its_closed_form_to_200_digits():
    w = kl.Marginal(**KINK)
    with mpmath.workdps(230):
        q = mpmath.exp(-0.5)
        assert abs(w.value(200).to_mpmath() - 2 / (1 - q) ** 2) < 1e-198
        for heading in (3, -3):
            slope = w.derivative([heading], 200).to_mpmath()
            assert abs(slope - 12 * q / (1 - q) ** 3) < 1e-197
    assert w.differentiable is False
    assert w.gradient(5)[0, 0].ends == ("-3.9827e+1", "3.9827e+1")
    with pytest.raises(NotUniqueError):
        w.gradient().to_numpy()


def test_a_hair_from_the_kink_is_smooth():
    w = kl.Marginal(**KINK | {"vectors": ["1e-300"]})
    assert w.regularity == "smooth"
    assert str(w.gradient(10)[0, 0]) == "3.982722604e+1"


def test_mirrored_vectors_give_a_kink_that_no_two_equal_columns_explain():
    problem = {"X": ["-2", "-1/4", "1/4", "2"], "y": [0, 1, 1, 0], "sigma": 1, "C": 1000}
    Z, step = np.array([Fraction(-1, 2), Fraction(1, 2)]), Fraction(1, 10**40)
    w = kl.Marginal(vectors=Z, **problem)
    assert w.regularity == "kink"
    for direction in ([1, 0], [-1, 0], [2, 3]):
        moved = kl.Marginal(vectors=Z + step * np.array(direction, object), **problem)
        difference = (middle(moved.value(90)) - middle(w.value(90))) / step
        assert abs(difference - middle(w.derivative(direction))) < 1e-28


def test_repeated_rows_are_no_kink():
    X, y, Z = scattered(1)
    twice = kl.Marginal(np.vstack([X, X]), np.r_[y, y], Z, sigma=1, C=5)
    once = kl.Marginal(X, y, Z, sigma=1, C=10)
    assert twice.differentiable
    assert twice.gradient().map(str) == once.gradient().map(str)


def test_every_multiplier_at_its_bound_leaves_an_interval_of_intercepts():
    w = kl.Marginal([0, 1], ["a", "b"], [1], "inverse_quadratic", sigma=1, C="0.1")
    # β = C(1 − ½), so f = (1/40, 1/20) + b, and both rows stay within the margin.
    assert str(w.coefficients(3)[0]) == "5.00e-2"
    assert isinstance(w.intercept(), Range)
    assert w.intercept(4).ends == ("-1.025e+0", "9.500e-1")
    assert w.differentiable


def test_flat_where_no_coefficient_helps():
    w = kl.Marginal([0, 1, 2], [-1, 1, -1], [-1], sigma=2, C=3)
    assert w.regularity == "flat"
    assert [v.exact for v in (w.value(), w.intercept(), w.gradient()[0, 0])] == [6, -1, 0]


def test_a_tie_that_no_symmetry_explains_is_not_called_smooth():
    # K(z, x) = 1, ½, ½, with the two halves at different distances only in appearance.
    X, kernel = [[0, 0], [1, 0], [0, 1]], "1/(1 + (x1 - z1)**2 + (x2 - z2)**2)"
    w = kl.Marginal(X, [1, -1, -1], [[0, 0]], kernel, sigma=1, C=100, extra_bits=300)
    radial = kl.Marginal(X, [1, -1, -1], [[0, 0]], "inverse_quadratic", sigma=1, C=100)
    assert (w.differentiable, radial.differentiable) == (None, False)
    low, high = w.derivative([[1, 0]]).enclosure
    assert low <= middle(radial.derivative([[1, 0]])) <= high
    assert str(w.value()) == str(radial.value())


@pytest.mark.parametrize("seed", range(4))
def test_enclosures_hold_at_absurdly_low_precision(seed):
    X, y, Z = scattered(seed, n=12)
    problem = KINK if seed == 3 else {"X": X, "y": y, "vectors": Z[:2], "sigma": 1, "C": 30}
    w = kl.Marginal(**problem)
    direction = np.ones(w._kernels.shape, int).tolist()
    truth = [w.value(), w.derivative(direction), *w.coefficients()]
    finite = 0
    for bits in range(6, 70, 4):
        with working_precision(bits):
            try:
                at = LargeMarginAt(LargeMargin(w._kernels, w.C))
                found = [at.value(), at.derivative(objects(direction)), *at.coefficients()]
                assert at.regularity() in ("undecided", "differentiable", w.regularity)
            except (NeedsPrecisionError, ZeroDivisionError):
                continue
        for ball, value in zip(map(arb, found), truth, strict=True):
            assert ball.overlaps(value.ball())
            finite += ball.is_finite()
    assert finite > 30


def test_a_wide_kernel_tends_to_the_linear_machine():
    """With C = σ², three vectors span the linear functions of the plane as σ grows."""
    X, y, Z = scattered(2)
    y = np.where(X[:, 0] + X[:, 1] ** 2 > 1, 1, -1)
    svc = SVC(kernel="linear", tol=1e-10).fit(X, y)
    linear = np.abs(svc.dual_coef_).sum() - (svc.coef_**2).sum() / 2
    value = kl.Marginal(X, y, Z[:3], sigma="1e40", C="1e80").value()
    assert float(value) / 1e80 == pytest.approx(linear)


@pytest.mark.parametrize("kernel", ["gaussian", "matern12", "exp(-r**2)*(2 + x1*z1)"])
def test_float64_estimators_agree(kernel):
    X, y, Z = scattered(3)
    for machine, estimator in (
        ({"C": 7}, kl.SparseLargeMarginClassifier(C=7)),
        ({"machine": "kfd", "C": 7}, kl.SparseFisherDiscriminant(C=7)),
        ({"machine": "kfd", "mu": 0.02}, kl.SparseFisherDiscriminant(mu=0.02)),
    ):
        w = kl.Marginal(X, y, Z, kernel, sigma=1.5, **machine)
        value, gradient = estimator.set_params(kernel=kernel, sigma=1.5).marginal(Z, X, y)
        assert value == pytest.approx(float(w.value()), rel=1e-9)
        np.testing.assert_allclose(gradient, w.gradient().to_numpy(), rtol=1e-6, atol=1e-7)


def test_fisher_takes_its_classifier_from_the_large_margin_problem_if_given_c():
    X, y, Z = scattered(4)
    fisher, both = (kl.Marginal(X, y, Z, sigma=1, machine="kfd", mu=1, C=C) for C in (None, 3))
    assert both.coefficients() == kl.Marginal(X, y, Z, sigma=1, C=3).coefficients()
    assert both.value() == fisher.value()
    scores = np.exp(-cdist(X, Z, "sqeuclidean") / 2) @ fisher.coefficients().to_numpy()
    means = [scores[y == label].mean() + float(fisher.intercept()) for label in (-1, 1)]
    assert means[1] == pytest.approx(-means[0])
    assert means[1] > 0


def test_pickles_after_use():
    w = kl.Marginal(**KINK)
    assert w.value() == pickle.loads(pickle.dumps(w)).value()


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"vectors": [0, 1, 0]}, kl.SingularError, "Vectors 1 and 3"),
        ({"vectors": [[0, 1]]}, kl.InputError, "2 coordinates"),
        ({"y": [1, 1, 1]}, kl.InputError, "one class"),
        ({"y": [1, 2, 3]}, kl.InputError, "two labels"),
        ({"C": None}, kl.InputError, "give C"),
        ({"C": 0}, kl.InputError, "positive"),
        ({"mu": 1}, kl.InputError, "Fisher"),
        ({"machine": "kdf"}, kl.InputError, "Did you mean kfd"),
        ({"kernel": "multiquadric"}, kl.InputError, "indefinite"),
        ({"kernel": "1 + r**2", "vectors": [0, 3]}, kl.InputError, "not positive definite"),
        ({"kernel": "matern12"}, kl.OutsideMethodError, "no derivative"),
    ],
)
def test_bad_input_is_named(changes, error, message):
    with pytest.raises(error, match=message):
        kl.Marginal(**KINK | changes).gradient()


def test_too_much_work_is_refused_at_once():
    points = np.arange(20_000)
    with pytest.raises(kl.LimitError, match="unlimited"):
        kl.Marginal(points, points % 2, points, sigma=1, C=1)
