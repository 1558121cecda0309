import contextlib
import itertools
import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from flint import arb, fmpq
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

import kernlim as kl
from kernlim.core.context import working_precision
from kernlim.model.reader import read_test_points
from kernlim.numerics.certified.convex import piecewise
from kernlim.numerics.certified.convex.engine import ConvexEngine
from kernlim.numerics.certified.ranges import NoMinimiserError, NotUniqueError, Range
from tests.convex_oracles import classes, linear_svm, primal_by_clarabel
from tests.oracles import correctly_rounded

PIECEWISE = ["hinge", "squared_hinge", "absolute", "epsilon_insensitive", "huber"]
LOSSES = [*PIECEWISE, "logistic"]
rng = np.random.default_rng(4)
X, AT = rng.uniform(-1, 1, (30, 2)), rng.uniform(-1, 1, (6, 2))
NUMBERS = np.sin(3 * X[:, 0]) + X[:, 1] + 0.3 * rng.normal(size=30)
SIGNS = np.sign(NUMBERS)
GRID = list(itertools.product([-3, -1, 1, 3], repeat=2))


def targets(loss):
    return SIGNS if loss in ("hinge", "squared_hinge", "logistic") else NUMBERS


def ends(value):
    return tuple(map(float, value.ends))


class TestOtherLibraries:
    @pytest.mark.parametrize("C", [0.5, 20])
    def test_svc(self, C):
        labels = np.where(SIGNS > 0, "spam", "ham")
        svc = SVC(C=C, gamma=1.5, tol=1e-9).fit(X, labels)
        fit = kl.Tikhonov(X, labels, loss="hinge", C=C, gamma=1.5, bias=True)
        # LIBSVM keeps its kernel in float32.
        assert fit.predict(AT).to_numpy() == pytest.approx(svc.decision_function(AT), abs=2e-5)
        assert float(fit.bias()) == pytest.approx(svc.intercept_[0], abs=2e-5)
        assert fit.support() == sorted(svc.support_)
        assert fit.coefficients().to_numpy()[svc.support_] == pytest.approx(svc.dual_coef_[0], 1e-3)
        assert fit.classes == tuple(svc.classes_)

    @pytest.mark.parametrize("tube", [0, 0.2])
    def test_svr(self, tube):
        svr = SVR(C=3, gamma=2, epsilon=tube, tol=1e-9).fit(X, NUMBERS)
        options = {"loss": "epsilon_insensitive", "tube": tube, "bias": True}
        fit = kl.Tikhonov(X, NUMBERS, C=3, gamma=2, **options)
        assert fit.predict(AT).to_numpy() == pytest.approx(svr.predict(AT), abs=2e-5)
        assert fit.support() == sorted(svr.support_)

    @pytest.mark.parametrize("bias", [False, True])
    @pytest.mark.parametrize("loss", LOSSES)
    def test_a_solver_of_the_primal(self, loss, bias):
        values, vectors = np.linalg.eigh(rbf_kernel(X, gamma=3))
        features, y = vectors * np.sqrt(values), targets(loss)
        given = {"huber": {"delta": 0.25}, "epsilon_insensitive": {"tube": 0.25}}.get(loss, {})
        fit = kl.Tikhonov(X, y, loss=loss, gamma=3, alpha=0.125, bias=bias, **given)
        if loss == "logistic":
            model = LogisticRegression(C=4, fit_intercept=bias, solver="newton-cholesky", tol=1e-12)
            fitted = model.fit(features, y).decision_function(features)
            norm = (model.coef_**2).sum()
            value = norm / 8 + np.logaddexp(0, -y * fitted).sum()
        else:
            design = np.hstack([features, np.ones((30, int(bias)))])
            penalty = block_diag(np.eye(30) / 8, np.zeros((int(bias), int(bias))))
            theta, value = primal_by_clarabel(design, penalty, y, loss, 0.25)
            fitted, norm = design @ theta, theta[:30] @ theta[:30]
        assert fit.predict().to_numpy() == pytest.approx(fitted, abs=1e-6)
        assert float(fit.objective()) == pytest.approx(value, rel=1e-9)
        assert float(fit.norm()) == pytest.approx(norm, rel=1e-6)


class TestLargeWidths:
    @pytest.mark.parametrize(
        ("seed", "dim", "sigma"), [(0, 2, "1e30"), (1, 3, "1e30"), (2, 2, "1e999")]
    )
    def test_p_1_is_the_linear_svm_in_25_digits(self, seed, dim, sigma):
        points, y = classes(seed, dim=dim)
        at, lam = classes(99, 5, dim)[0], sympy.Rational(1, 480)
        w, b = linear_svm(points, y, 1 / (2 * 24 * lam))
        fit = kl.Tikhonov(points, y, loss="hinge", sigma=sigma, p=1, lam=lam, bias=True)
        for x, value in zip(at, fit.predict(at, digits=25), strict=True):
            assert Fraction(str(value)) == correctly_rounded(Fraction(w.dot(x) + b), 25)

    def test_libsvm_flips_labels_where_the_certified_values_hold(self):
        points, y = classes(3)
        at = np.array(classes(98, 300)[0], float)
        fit = kl.Tikhonov(points, y, loss="hinge", sigma="1e4", C="1e9", bias=True)
        w, b = linear_svm(points, y, 10)
        certified = fit.predict(at, digits=15).to_numpy()
        assert certified == pytest.approx(at @ np.array(w, float)[:, 0] + float(b), abs=1e-5)
        svc = SVC(C=1e9, gamma=5e-9, max_iter=10**6).fit(np.array(points, float), y)
        assert (svc.predict(at) != np.sign(certified)).any()

    @pytest.mark.parametrize("loss", LOSSES)
    @pytest.mark.parametrize("options", [{"sigma": 2, "bias": True}, {"sigma": 1e30, "p": 2.3}])
    def test_mpmath_agrees(self, loss, options):
        fit = kl.Tikhonov(X[:13], targets(loss)[:13], loss=loss, C=5, cross_check=True, **options)
        for name in ("predict", "coefficients", "bias", "objective", "norm", "support"):
            assert "unresolved" not in str(fit.compute(name, AT))

    def test_mpmath_notices_a_wrong_active_set(self, monkeypatch):
        fit = kl.Tikhonov(X, SIGNS, loss="hinge", sigma=1, C=5, engine="mpmath")
        assert not fit.predict(AT)[0].certified
        fit._solvers["mpmath"]._certified.fit.solution.state.free.pop()
        fit._solvers["mpmath"]._certified.fit.solution.state.x[:] /= 2
        with pytest.raises(kl.CheckFailedError, match="not optimal"):
            fit.predict(AT)

    def test_two_logistic_points_have_a_closed_form_in_200_digits(self):
        # The margin m solves m·(1 + e^m) = C·(1 − k).
        with mpmath.workdps(400):
            right = mpmath.mpf(10) ** 100 * -mpmath.expm1(-(mpmath.mpf(10) ** -60) / 2)
            margin = mpmath.findroot(lambda m: mpmath.log(m * (1 + mpmath.exp(m)) / right), 80)
            fit = kl.Tikhonov([0, 1], [0, 1], loss="logistic", sigma="1e30", C="1e100", bias=True)
            assert abs(fit.predict([1], digits=200)[0].to_mpmath() / margin - 1) < 1e-199

    def test_a_far_tail_is_resolved(self):
        fit = kl.Tikhonov([0, 1], [1, -1], loss="hinge", sigma="1/2", C=9)
        with mpmath.workdps(40):
            expected = -mpmath.exp(-2 * 999**2) / (1 - mpmath.exp(-2))
            assert abs(fit.predict([1000])[0].to_mpmath() / expected - 1) < 1e-29


@given(
    st.sampled_from(PIECEWISE),
    st.lists(st.tuples(st.integers(-3, 3), st.sampled_from([-1, 1])), min_size=1, max_size=7),
    st.sampled_from([1, 10, 10**4]),
    st.sampled_from([Fraction(1, 50), 1, 10**8]),
    st.booleans(),
)
def test_balls_contain_the_rational_answer_at_any_precision(loss, rows, sigma, C, bias):
    points, y = zip(*rows, strict=True)
    fit = kl.Tikhonov(points, y, "inverse_quadratic", loss=loss, sigma=sigma, C=C, bias=bias)
    engine = ConvexEngine(fit.problem, False)
    at = read_test_points(fit.problem, [*points, "1/3"])

    def quantities(found):
        scalars = [(number, number) for number in (found.objective(), found.norm())]
        return [*found.predict(at, thorough=True), found.biases, *scalars, *found.coefficients()]

    exact = quantities(piecewise.PiecewiseFit(engine.convex, engine.convex.exact_matrix))
    for bits in (10, 24, 50, 400):
        try:
            with working_precision(bits):
                spans = quantities(engine.fit_with(bits))
        except ArithmeticError:
            assert bits < 400
            continue
        with working_precision(4000):
            for ball, true in zip(sum(spans, ()), sum(exact, ()), strict=True):
                assert ball == true if isinstance(ball, fmpq | None) else ball.overlaps(arb(true))


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("width", [{"sigma": 1}, {"sigma": 30, "p": 2}])
def test_logistic_balls_hold_at_any_precision(width, bias):
    fit = kl.Tikhonov(X[:12], SIGNS[:12], loss="logistic", C=7, bias=bias, **width)
    at = read_test_points(fit.problem, AT)
    true = [
        *fit.predict(at, 60),
        fit.bias(60),
        fit.objective(60),
        fit.norm(60),
        *fit.coefficients(60),
    ]
    held = 0
    for bits in range(20, 130, 12):
        engine = ConvexEngine(fit.problem, False)
        with contextlib.suppress(ArithmeticError), working_precision(bits):
            found = engine.fit_with(bits)
            balls = [low for low, _ in (*found.predict(at, True), found.biases)]
            balls += [found.objective(), found.norm(), *(low for low, _ in found.coefficients())]
            assert all(value.ball().overlaps(arb(b)) for value, b in zip(true, balls, strict=True))
            held += 1
    assert held >= 4


@pytest.mark.parametrize("width", [{"sigma": 2}, {"sigma": "1e30", "p": 3}])
class TestDegenerate:
    def test_duplicate_rows_share_a_coefficient(self, width):
        options = {"loss": "hinge", "C": 1000, "bias": True} | width
        once = kl.Tikhonov([0, 1, 3], [-1, 1, -1], **options)
        twice = kl.Tikhonov([0, 1, 1, 3], [-1, 1, 1, -1], **options)
        assert str(twice.predict([2, 5])) == str(once.predict([2, 5]))
        shared, alone = twice.coefficients(), once.coefficients()
        assert shared[1].ends == shared[2].ends == ("0", str(alone[1]))
        assert str(shared[0]) == str(alone[0])
        with pytest.raises(NotUniqueError, match="2 and 3"):
            twice.support()

    @pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
    def test_a_symmetric_grid_has_exact_zeros(self, width, loss):
        fit = kl.Tikhonov(GRID, [a * b > 0 for a, b in GRID], loss=loss, C=9, bias=True, **width)
        *zeros, one, other = fit.predict([(0, 0), (0, 2), (1, 2), (-1, 2)])
        assert [value.exact for value in (*zeros, fit.bias())] == [0, 0, 0]
        assert f"-{one}" == str(other)

    @pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
    def test_a_single_class_leaves_the_bias_unbounded(self, width, loss):
        fit = kl.Tikhonov(X, [0] * 30, loss=loss, C=1, bias=True, **width)
        assert ends(fit.bias()) == ends(fit.predict(AT)[0]) == (-math.inf, -1)
        assert (fit.objective().exact, fit.support()) == (0, [])

    def test_a_single_class_has_no_logistic_minimiser_with_a_bias(self, width):
        assert float(kl.Tikhonov([0, 1], [1, 1], loss="logistic", C=1, **width).predict()[0]) > 0
        with pytest.raises(NoMinimiserError, match="single class"):
            kl.Tikhonov([0, 1], [1, 1], loss="logistic", C=1, bias=True, **width).predict()

    def test_opposite_labels_at_one_point_cancel(self, width):
        fit = kl.Tikhonov([0, 0, 1, 1], [0, 1, 0, 1], loss="hinge", C=1, bias=True, **width)
        assert (ends(fit.bias()), fit.objective().exact, fit.norm().exact) == ((-1, 1), 4, 0)

    def test_mpmath_agrees_where_the_minority_cancels_at_each_point(self, width):
        points, y = [-2, -2, -2, -1, -1, 0, 1, 1, 1, 2], [0, 0, 1, 0, 1, 0, 0, 0, 1, 0]
        fit = kl.Tikhonov(points, y, loss="hinge", C=1, bias=True, cross_check=True, **width)
        assert (fit.coefficients()[5].exact, fit.predict([9])[0].exact) == (0, -1)

    def test_targets_inside_the_tube(self, width):
        options = {"loss": "epsilon_insensitive", "tube": 2, "bias": True} | width
        assert ends(kl.Tikhonov([0, 1, 2], [1, 3, 2], C=1, **options).predict([7])[0]) == (1, 3)


@pytest.mark.parametrize("sigma", ["1e30", "1e200"])
def test_more_points_on_the_margin_than_the_limit_needs(sigma):
    fit = kl.Tikhonov(
        GRID, [a > 0 for a, _ in GRID], loss="hinge", sigma=sigma, p=1, C=9, bias=True
    )
    assert str(fit.predict([(2, 5), ("-1/4", 0)], digits=9)) == "[2.00000000e+0, -2.50000000e-1]"
    support = fit.support()
    assert len(support) > 3
    assert all(abs(fit.predict()[row].exact) == 1 for row in support)


def test_every_multiplier_at_its_bound_leaves_a_range_of_biases():
    fit = kl.Tikhonov([0, 1], [-1, 1], loss="hinge", sigma=1, C="1/4", bias=True)
    pull = (1 - math.exp(-0.5)) / 4
    assert ends(fit.bias()) == pytest.approx((pull - 1, 1 - pull), rel=1e-14)
    assert float(fit.objective()) == pytest.approx(2 - pull, rel=1e-14)
    assert [value.exact for value in fit.coefficients()] == [Fraction(-1, 4), Fraction(1, 4)]
    values = fit.predict()
    assert (values[0].least.exact, values[1].greatest.exact, values.resolved) == (-1, 1, False)
    assert pickle.loads(pickle.dumps(values)) == values == pickle.loads(pickle.dumps(fit)).predict()
    for convert in (values.to_numpy, values.to_mpmath, values[0].ball):
        with pytest.raises(NotUniqueError):
            convert()


def test_a_range_of_biases_below_the_last_digit_is_still_reported():
    fit = kl.Tikhonov([0, 1, 3, 7], [5, 5, 0, 9], loss="absolute", sigma="1e30", C=1, bias=True)
    assert isinstance(fit.bias(), Range)
    assert float(fit.predict([2])[0]) == 5
    assert isinstance(fit.predict([2], digits=80)[0], Range)


@pytest.mark.parametrize(
    ("middle", "options"),
    [
        ([0], {"loss": "epsilon_insensitive", "tube": "1e-200"}),
        (["-1e-200", "1e-200"], {"loss": "absolute"}),
    ],
)
def test_a_bias_between_two_close_kinks_is_not_called_unique(middle, options):
    points, y = [-1, *[0] * len(middle), 1], [-5, *middle, 5]
    fit = kl.Tikhonov(points, y, sigma=1, C="1/8", bias=True, **options)
    assert fit.bias(3).ends == ("-1.00e-200", "1.00e-200")


def test_a_coefficient_that_cannot_be_told_from_zero_leaves_the_support_undecided():
    # κ(0, ·) = 1, so f = 1 puts the other rows on the margin with no weight.
    fit = kl.Tikhonov([-1, 0, 1], [1, 1, 1], "exponential_dot", loss="hinge", sigma=1, C=9)
    assert str(fit.predict([5], digits=5)) == "[1.0000e+0]"
    assert [value.text for value in fit.compute("support")] == [None, "1", None]
    with pytest.raises(kl.CertificationError, match="1 and 3"):
        fit.support()


def test_huber_multipliers_that_cancel_exactly():
    fit = kl.Tikhonov([0, 1, 3], [-5, 0, 5], loss="huber", sigma=1, C="1/8", bias=True)
    assert [value.exact for value in fit.coefficients()] == [Fraction(-1, 4), 0, Fraction(1, 4)]


class TestKernels:
    def test_a_singular_kernel_gives_exact_ranges_of_coefficients(self):
        points = [(-1, 0), (1, -1), (1, 0), (1, 1)]
        fit = kl.Tikhonov(points, [0, 1, 1, 1], "dot", loss="hinge", sigma=1, C=9, bias=True)
        first, *rest = fit.coefficients()
        assert (first.exact, float(fit.predict([(3, 8)])[0])) == (Fraction(-1, 2), 3)
        assert [ends(value) for value in rest] == [(0, 0.25), (0, 0.5), (0, 0.25)]

    def test_mpmath_copes_with_a_tiny_matrix(self):
        options = {"loss": "absolute", "sigma": "1e100", "C": 1, "bias": True, "cross_check": True}
        fit = kl.Tikhonov(range(5), [1, 1, 1, 0, 3], "dot", p="1/3", **options)
        assert float(fit.predict([9])[0]) == 1

    def test_a_formula_is_proved_definite_on_the_points(self):
        options = {"loss": "hinge", "sigma": 1e9, "p": 2, "C": 5}
        fits = [
            kl.Tikhonov(X, SIGNS, k, **options)
            for k in ("gaussian", "exp(-((x1-z1)**2+(x2-z2)**2)/2)")
        ]
        assert str(fits[0].predict(AT)) == str(fits[1].predict(AT))

    @pytest.mark.parametrize("kernel", ["multiquadric", "exp(-r**4)"])
    def test_an_indefinite_kernel_is_refused(self, kernel):
        with pytest.raises(kl.InputError, match="indefinite"):
            kl.Tikhonov(X, SIGNS, kernel, loss="hinge", sigma=2, C=1).predict()

    def test_a_kernel_that_is_not_proved_semidefinite_is_refused(self):
        data, model = (range(4), [0, 1, 0, 1]), {"loss": "hinge", "sigma": 2, "C": 1}
        with pytest.raises(kl.CertificationError, match="semidefinite"):
            kl.Tikhonov(*data, "1 - 2*sin(r/2)**2", **model).predict()
        # The same kernel, in a form that a theorem covers.
        assert kl.Tikhonov(*data, "cos(r)", cross_check=True, **model).predict([5]).resolved


@pytest.mark.parametrize("name", ["variance", "log_likelihood", "leave_one_out", "logdet"])
def test_the_quantities_of_square_loss_are_refused(name):
    with pytest.raises(kl.InputError, match="belongs to square loss"):
        kl.Tikhonov(X, SIGNS, loss="hinge", sigma=1, C=1).compute(name)


@pytest.mark.parametrize(("n", "p"), [(50_000, 1), (30, 10**12)])
def test_work_past_the_limit_is_refused(n, p):
    with pytest.raises(kl.LimitError):
        kl.Tikhonov(range(n), np.arange(n) % 2, loss="hinge", sigma=10, p=p).predict([0])
