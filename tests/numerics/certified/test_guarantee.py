"""The guarantee, against closed forms and exact rational answers."""

import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import flint
import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import kernlim as kl
from tests.oracles import InverseQuadratic, correctly_rounded


@pytest.mark.parametrize("sigma", ["1e-2", "0.3", "1", "1e3", "1e10", "1e100"])
@pytest.mark.parametrize(("n", "h"), [(2, "1"), (7, "10"), (25, "1/24"), (60, "1"), (60, "1/59")])
def test_gaussian_logdet_matches_the_closed_form(n, h, sigma):
    """det K = Π (1 − q^(2k))^(n−k), with q = exp(−h²/2σ²)."""
    value = kl.Tikhonov([i * Fraction(h) for i in range(n)], sigma=sigma).logdet(digits=50)
    with mpmath.workdps(400):
        t = mpmath.mpmathify((Fraction(h) / Fraction(sigma)) ** 2)
        exact = mpmath.fsum((n - k) * mpmath.log1p(-mpmath.exp(-k * t)) for k in range(1, n))
        assert mpmath.mpf(value.text) == mpmath.mpf(mpmath.nstr(exact, 50))


SMALL = st.fractions(-2, 2, max_denominator=5)
RATIONAL = ["predict", "variance", "coefficients", "bias", "norm", "objective", "leave_one_out"]


@st.composite
def rational_problems(draw):
    point = st.tuples(*[SMALL] * draw(st.integers(1, 3)))
    alpha = draw(st.sampled_from([0, 0, 1, Fraction(1, 10**7), Fraction(1, 10**60)]))
    X = draw(st.lists(point, min_size=2, max_size=5, unique=not alpha))
    options = {
        "sigma": Fraction(10) ** draw(st.sampled_from([0, -3, 1, 3, 20])),
        "alpha": alpha,
        "amplitude": draw(st.sampled_from([1, Fraction(7, 3), 10**5])),
        "bias": draw(st.booleans()),
    }
    y = draw(st.lists(SMALL, min_size=len(X), max_size=len(X)))
    return X, y, options, draw(st.lists(point, min_size=1, max_size=3))


@settings(max_examples=120)
@given(rational_problems(), st.sampled_from([1, 2, 3, 17, 30, 80]))
def test_enclosures_hold_the_exact_answer_and_texts_are_correctly_rounded(problem, digits):
    X, y, options, at = problem
    fit, oracle = (
        kl.Tikhonov(X, y, "inverse_quadratic", **options),
        InverseQuadratic(X, y, **options),
    )
    for quantity in [*RATIONAL, "inverse", "det"]:
        if quantity == "variance" and options["bias"]:
            continue
        result = fit.compute(quantity, at, digits)
        values = result.flat if isinstance(result, kl.Values) else [result]
        for value, exact in zip(values, oracle.values(quantity, at), strict=True):
            assert value.enclosure[0] <= exact <= value.enclosure[1]
            assert Fraction(value.text) == correctly_rounded(exact, digits)
            assert float(value) == float(exact)


@settings(max_examples=25)
@given(rational_problems())
def test_eigenvalue_enclosures_hold_the_roots_of_the_characteristic_polynomial(problem):
    X, y, options, _ = problem
    polynomial = InverseQuadratic(X, y, **options).A.charpoly()
    values = kl.Tikhonov(X, y, "inverse_quadratic", **options).eigenvalues(20)
    for rank, (lower, upper) in enumerate(values.enclosure):
        # With real roots only, Descartes' rule counts those above a point exactly.
        def above(point):
            shifted = polynomial.shift(sympy.Rational(point))
            signs = [c > 0 for c in shifted.all_coeffs() if c]
            return sum(a != b for a, b in itertools.pairwise(signs))

        assert above(upper) <= rank < above(lower - Fraction(1, 10**400))


def test_repeated_eigenvalues_of_a_grid():
    """The Gaussian's matrix on a grid is a Kronecker square."""
    grid = kl.Tikhonov([(i, j) for i in range(4) for j in range(4)], sigma=1000).eigenvalues(25)
    with mpmath.workdps(100):
        line = mpmath.eigsy(
            mpmath.matrix(
                [[mpmath.exp(-mpmath.mpf((i - j) ** 2) / 2e6) for j in range(4)] for i in range(4)]
            ),
            eigvals_only=True,
        )
        expected = sorted((a * b for a in line for b in line), reverse=True)
        assert [mpmath.mpf(v.text) for v in grid] == [
            mpmath.mpf(mpmath.nstr(e, 25)) for e in expected
        ]


def test_symmetry_proves_zeros_and_ties():
    odd = kl.Tikhonov([-2, -1, 0, 1, 2], [-8, -1, 0, 1, 8], sigma=7, lam="0.1", bias=True)
    assert odd.predict([0])[0].exact == odd.predict()[2].exact == odd.bias().exact == 0
    assert odd.coefficients()[2].exact == odd.leave_one_out()[2].exact == 0
    tie = kl.Tikhonov([0, 1], ["0.1", "0.4"], sigma=1, bias=True).predict(["0.5"], digits=1)[0]
    assert (tie.text, tie.exact) == ("2e-1", Fraction(1, 4))


def test_a_tiny_value_is_resolved_and_not_taken_for_zero():
    value = kl.Tikhonov([-1, 1], [-1, 1 + Fraction(1, 10**4000)], sigma=1).predict([0], 20)[0]
    with mpmath.workdps(40):
        weight = mpmath.exp(-0.5) / (1 + mpmath.exp(-2))
        assert value.text == mpmath.nstr(weight * mpmath.mpf("1e-4000"), 20, strip_zeros=False)
    off_centre = kl.Tikhonov([-1, 1], [-1, 1], sigma=1).predict(["1e-3000"], 5)[0]
    assert off_centre.text.endswith("e-3000")


def test_an_unproved_zero_is_an_enclosure_and_says_so():
    corner = kl.Tikhonov([0, 1, 3], kernel="matern12", sigma=1).inverse()[0, 2]
    assert not corner.resolved
    assert -Fraction(1, 10**10000) < corner.enclosure[0] < 0 < corner.enclosure[1]


def test_precision_is_predicted_well_enough_for_one_attempt():
    X = np.random.default_rng(1).uniform(size=(40, 2))
    for sigma in (1, 1e3, 1e40):
        fit = kl.Tikhonov(X, X[:, 0] ** 3 + X[:, 1] % 0.1, "inverse_multiquadric", sigma=sigma)
        fit.predict([[0.5, 0.5]], digits=50)
        assert fit.provenance["predict"]["attempts"] == 1


def test_callers_keep_their_precision_and_threads_do_not_interfere():
    def text(digits):
        return str(kl.Tikhonov(range(15), sigma=1e4, cross_check=True).logdet(digits))

    before = mpmath.mp.prec, flint.ctx.prec, flint.ctx.cap
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(text, [5, 300, 20, 90] * 2)) == list(map(text, [5, 300, 20, 90])) * 2
    assert (mpmath.mp.prec, flint.ctx.prec, flint.ctx.cap) == before


def test_fits_and_results_pickle():
    fit = kl.Tikhonov([0, 1, 3], [1, 2, 0], sigma="1e30")
    inverse, logdet = fit.inverse(), fit.logdet()
    assert pickle.loads(pickle.dumps((inverse, logdet))) == (inverse, logdet)
    assert pickle.loads(pickle.dumps(fit)).logdet().text == logdet.text


def test_ten_thousand_digits():
    value = kl.Tikhonov([0], [1], sigma=1).predict([1], digits=10_000)[0]
    with mpmath.workdps(10_050):
        assert value.text == mpmath.nstr(10 * mpmath.exp(-0.5), 10_000, strip_zeros=False) + "e-1"
        assert abs(value.to_mpmath() - mpmath.exp(-0.5)) < mpmath.mpf("1e-10000")
