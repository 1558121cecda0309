"""Constants whose sign, or whose being 0, SymPy reads wrongly off a few digits."""

import pickle

import mpmath
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import kernlim as kl
from kernlim.theory.kernels import read_kernel
from kernlim.theory.kernels.formula import parse_formula, write_formula

ROOT_TWO = "1." + mpmath.nstr(mpmath.mp.sqrt(2, dps=300), 150)[2:]
TREACHEROUS = [
    "besselj(0, 2.404826)",
    "besselj(0, 2.4048255576957727686216)",
    "acos(1 - 1e-30)",
    "(atanh(1 - 1e-30) - 50)",
    "(tanh(100) - 1)",
    "(erf(30) - 1)",
    "(log(1 + 1e-200) - 1e-200)",
    "(asin(sin(1e-150 + pi/2)) - pi/2)",
    "(gamma(1 + 1e-40) - 1)",
    f"(sqrt(2) - {ROOT_TWO})",
    f"(1/(sqrt(2) - {ROOT_TWO}) - 1e140)",
]


def by_mpmath(formula, r, digits=1500):
    """The formula as Python code for mpmath, of which SymPy only marks the numbers."""
    with mpmath.workdps(digits):
        names = {name: getattr(mpmath, name) for name in dir(mpmath)} | {"r": mpmath.mpf(r)}
        code = sympy.parsing.sympy_parser.stringify_expr(formula, {}, {}, (_as_mpf,))
        return +eval(code, names)


def _as_mpf(tokens, local, other):
    return [(kind, f"mpf('{text}')" if kind == 2 else text) for kind, text in tokens]


def agrees(value, expected):
    with mpmath.workdps(60):
        return abs(value.to_mpmath() - expected) <= abs(expected) * mpmath.mpf(10) ** -19


def kernel_value(formula, r):
    """r·κ at a distance. It is 0 at r = 0, so that a unit ridge and target give c = 1."""
    fit = kl.Tikhonov([0], [1], f"r*({formula})", sigma=1, alpha=1)
    return fit.predict([r], digits=20)[0]


def test_the_absolute_value_of_a_tiny_negative_constant():
    det = kl.Tikhonov([0], kernel="abs(besselj(0,2.404826))*exp(-r**2)", sigma=1).det(8)
    assert str(det) == "2.2962111e-7"


def test_the_larger_of_two_constants():
    assert kl.Tikhonov([0], kernel="max(atanh(1-1e-30),50)", sigma=1).det().float64 == 50


@pytest.mark.parametrize("c", TREACHEROUS)
@pytest.mark.parametrize(
    "shape",
    [
        "abs({c})",
        "abs({c}*r)",
        "sqrt({c}**2)",
        "sqrt(({c}*r)**2)",
        "abs(1e-390*r + {c})",
        "max({c}, 0) + min({c}*r, 0)",
        "min(max(1e-390*r, {c}), -{c})",
        "sin({c}/(1 + abs({c})))",
        "atan({c})*exp(-r)",
        "log(abs({c}))",
    ],
)
def test_a_formula_has_the_value_that_mpmath_gives_it(c, shape):
    formula = shape.format(c=c)
    assert agrees(kernel_value(formula, 1), by_mpmath(formula, 1))


@settings(max_examples=40)
@given(
    st.recursive(
        st.sampled_from([*TREACHEROUS[:6], "r", "pi", "1", "1e-20"]),
        lambda parts: (
            st.builds("({}{}{})".format, parts, st.sampled_from("+-*"), parts)
            | st.builds("{}({})".format, st.sampled_from(["abs", "atan", "erf", "sinh"]), parts)
            | st.builds("sqrt({}**2)".format, parts)
            | st.builds("{}({}, {})".format, st.sampled_from(["max", "min"]), parts, parts)
        ),
        max_leaves=5,
    )
)
def test_random_formulas_have_the_value_that_mpmath_gives_them(formula):
    try:
        value = kernel_value(formula, 1)
    except kl.LimitError:
        return
    expected = by_mpmath(formula, 1)
    if value.lower <= 0 <= value.upper:
        assert abs(expected) < mpmath.mpf(10) ** -900
    else:
        assert agrees(value, expected)


@pytest.mark.parametrize("c", TREACHEROUS)
def test_a_kernel_is_definite_just_if_its_constant_is_positive(c):
    positive = by_mpmath(c, 0) > 0
    for formula in (f"{c}*exp(-r**2)", f"exp(-r) + {c}", f"exp(-{c}*r**2)", f"1/(1 + {c}*r**2)"):
        assert bool(read_kernel(formula).definite) == positive
        assert read_kernel(formula).is_semidefinite(2) == positive


@pytest.mark.parametrize("c", TREACHEROUS[:6])
def test_the_series_keeps_such_a_constant_and_its_sign(c):
    """On two points, the determinant of 1 − |c|r² is 2|c|σ⁻² to leading order."""
    (term,) = kl.flat_limit([0, 1], None, f"1 - abs({c}*r**2)", digits=20).det().terms
    assert term.power == -2
    assert agrees(term.coefficient, by_mpmath(f"2*abs({c})", 0))


def test_a_constant_that_arises_within_a_series_is_not_taken_for_zero():
    kernel = "exp(1e15*acos(1 - 1e-30 - r**2))"
    (term,) = kl.flat_limit([0], None, kernel, digits=20).det().terms
    assert agrees(term.coefficient, by_mpmath(kernel, 0))


def test_hidden_constants_are_written_and_pickled_as_what_they_are():
    expression = parse_formula("abs(besselj(0, 2.404826))*exp(-r**2)")
    assert write_formula(expression) == "-besselj(0, 1202413/500000)*exp(-r**2)"
    assert pickle.loads(pickle.dumps(expression)) == expression
    assert float(expression.subs(*expression.free_symbols, 0)) == pytest.approx(2.2962111e-7)


@pytest.mark.parametrize("power", [1000, 100_000, "1000.5"])
def test_a_sum_may_have_a_large_exponent(power):
    """The rational quadratic kernel, which tends to the Gaussian as the exponent grows."""
    kernel = f"(1 + r**2/(2*{power}))**(-{power})"
    assert read_kernel(kernel).definite
    assert agrees(kernel_value(kernel, 1), by_mpmath(kernel, 1))
    fit = kl.Tikhonov([0, 1, 2], [1, 0, 4], kernel, sigma=10**6, cross_check=True)
    (limit,) = kl.flat_limit([0, 1, 2], [1, 0, 4], kernel).predict([3])
    assert limit.limit == 13
    by_series = 13 + float(limit.terms[1].coefficient) * 1e-12
    assert float(fit.predict([3])[0]) == pytest.approx(by_series, rel=1e-15)
    assert fit.log_likelihood_gradient(10).resolved


def test_the_gamma_function_of_a_huge_number():
    fit = kl.Tikhonov([0, 1], None, "gamma(1e300*r + 1)", sigma=1)
    with mpmath.workdps(400):
        assert agrees(fit.logdet(20), 2 * mpmath.loggamma(mpmath.mpf(10) ** 300 + 1))


@pytest.mark.parametrize(
    "factor", ["sqrt(besselj(0,2.404826)**2)*1e7", "sqrt(-besselj(0,2.404826))", "1/log(1+1e-30)"]
)
def test_a_bias_and_the_second_engine_see_the_same_constant(factor):
    data, model = ([0, 1, 2], [1, 0, 4]), {"sigma": 1, "alpha": 1, "bias": True}
    amplitude = mpmath.nstr(by_mpmath(factor, 0), 60)
    plain = kl.Tikhonov(*data, "r**3", amplitude=amplitude, **model)
    fit = kl.Tikhonov(*data, f"{factor}*r**3", cross_check=True, **model)
    assert str(fit.predict(["1/2"], 20)) == str(plain.predict(["1/2"], 20))


@pytest.mark.parametrize("rate", ["log(2)", "sqrt(1 + sqrt(2))"])
def test_powers_of_one_constant_cancel(rate):
    """Matérn 5/2 at any rate has the same limit, since its r³ term cancels."""
    kernel = f"(1 + {rate}*r + {rate}**2*r**2/3)*exp(-{rate}*r)"
    found, expected = (
        kl.flat_limit([0, 1, 2, 4], [1, 0, 4, 2], k).predict([3], terms=1)[0]
        for k in (kernel, "matern52")
    )
    assert float(found) == float(expected)
    with pytest.raises(kl.OutsideMethodError, match="singular"):
        kl.regularizer(f"1 + {rate}**2*dot + {rate}*(x1 + z1)", 1, 1)


def test_users_get_ordinary_sympy_expressions():
    form = kl.regularizer("2**(-r**2)", 1, 1)
    assert form("x1") == 1 / (2 * sympy.log(2))
    assert form.expansion.matrix[1, 1] == 2 * sympy.log(2)
