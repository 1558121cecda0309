import copy
import math
import operator
import pickle
from decimal import Decimal
from fractions import Fraction

import flint
import gmpy2
import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy
from flint import arb, fmpq
from hypothesis import given
from hypothesis import strategies as st

import kernlim as kl
from kernlim.core.context import working_precision
from kernlim.numerics.certified.values import Value
from tests.oracles import correctly_rounded

# K = [[1, q], [q, 1]] with q = exp(−1/2).
FIT = kl.Tikhonov([0, 1], sigma=1)
DET = Fraction(str(sympy.N(1 - sympy.exp(-1), 300)))
OFF_DIAGONAL = Fraction(str(sympy.N(-sympy.exp(-sympy.S.Half) / (1 - sympy.exp(-1)), 300)))


def enclosing(number, digits, bits=300):
    with working_precision(bits):
        return Value.of(arb(fmpq(number.numerator, number.denominator)), digits)


def shown_digits(text):
    return len(Decimal(str(text)).as_tuple().digits)


def is_right(shown, truth):
    return Fraction(str(shown)) == correctly_rounded(truth, shown_digits(shown))


@pytest.mark.parametrize("asked", [3, 15, 49, 50, 200])
def test_sympy_shows_the_proved_digits_and_no_others(asked):
    inverse = FIT.inverse(50)
    matrices = [sympy.Matrix(inverse), sympy.Matrix(list(inverse)), sympy.sympify(inverse)]
    shown = [(sympy.N(matrix, asked)[0, 1], OFF_DIAGONAL) for matrix in matrices]
    shown += [(sympy.N(inverse[0], asked)[1], OFF_DIAGONAL), (sympy.N(FIT.det(50), asked), DET)]
    for number, truth in shown:
        assert is_right(number, truth)
        assert shown_digits(number) == min(asked, 50)


def test_sympy_computes_with_every_digit():
    inverse, q = sympy.Matrix(FIT.inverse(50)), sympy.exp(-sympy.S.Half)
    assert (inverse * sympy.Matrix([[1, q], [q, 1]]) - sympy.eye(2)).evalf(60).norm() < 1e-48
    for same in (pickle.loads(pickle.dumps(inverse)), copy.deepcopy(inverse)):
        assert same == inverse
        assert is_right(sympy.N(same, 200)[0, 1], OFF_DIAGONAL)


def test_nothing_is_rounded_twice():
    value = enclosing(Fraction("0.12500001"), 3)
    assert (value.text, f"{value:.2f}", str(sympy.N(value, 2))) == ("1.25e-1", "0.13", "0.13")


@pytest.mark.parametrize("working", [20, 50, 60, 200])
def test_mpmath_shows_the_proved_digits_and_no_others(working):
    with mpmath.workdps(working):
        entry = mpmath.matrix(FIT.inverse(50))[0, 1]
        for number, truth in [(mpmath.mpf(FIT.det(50)), DET), (entry, OFF_DIAGONAL)]:
            assert Fraction(str(number)) == correctly_rounded(truth, min(working, 50))
    assert mpmath.mpf(FIT.det(5)) == float(DET)


@given(
    st.fractions(max_denominator=10**6) | st.decimals(-9, 9, places=4).map(Fraction),
    st.sampled_from([0, -5, 20, -1500, 1500]),
    st.integers(0, 60),
    st.sampled_from([None, 20, 150]),
)
def test_a_format_is_correctly_rounded_or_refused(number, power, places, bits):
    number *= Fraction(10) ** power
    exact = Value.of(fmpq(number.numerator, number.denominator), 10)
    value = exact if bits is None else enclosing(number, 10, bits)
    rounded = correctly_rounded(number, places + 1) if number else 0
    expected = {f".{places}f": round(number, places), f".{places}e": rounded}
    for spec, right in (expected | {f".{places + 1}g": rounded}).items():
        assert Fraction(format(exact, spec)) == right
        try:
            assert Fraction(format(value, spec)) == right
        except kl.CertificationError:
            assert value.exact is None


def test_formats():
    value = FIT.det(20)
    texts = [f"{value:.5f}", f"{value:+9.3f}", f"{value:.1%}", f"{value:f}", f"{value:.3}"]
    assert texts == ["0.63212", "   +0.632", "63.2%", "0.632121", "0.632"]
    assert [f"{value}", f"{value:>25}"] == [value.text, " " + value.text]
    assert f"{Value.of(arb(0, 1e-40), 5):.3f}" == "0.000"
    with pytest.raises(kl.CertificationError, match="more digits"):
        f"{value:.100f}"


@pytest.mark.parametrize("kind", [int, float, Fraction, Decimal, np.float64, sympy.S, mpmath.mpf])
def test_comparisons_see_past_the_float_and_the_text(kind):
    below, one = enclosing(1 - Fraction(1, 10**25), 5), Value.of(fmpq(1), 5)
    assert (below < kind(1), below >= kind(1), below == kind(1)) == (True, False, False)
    assert (one == kind(1), one != kind(1), one <= kind(1)) == (True, False, True)
    assert (math.floor(below), math.ceil(below), below < one < math.inf) == (0, 1, True)
    for compare in (operator.eq, operator.lt, operator.ge):
        with pytest.raises(kl.CertificationError):
            compare(Value.of(arb(1, 1e-40), 5), kind(1))


def test_exact_values_equal_their_numbers():
    fitted = kl.Tikhonov([0, 1], [0, "1/3"], sigma=1).predict()
    assert fitted == [0, Fraction(1, 3)]
    assert fitted != [0, 1 / 3]
    assert list(map(bool, fitted)) == [False, True]
    assert kl.Tikhonov([0], sigma=1).logdet() == 0
    assert set(fitted) == {0, Fraction(1, 3)}
    assert is_right(sympy.N(fitted[1], 100), Fraction(1, 3))
    with pytest.raises(TypeError):
        operator.eq(fitted, 0)


def test_a_far_tail_is_not_zero():
    tail = kl.Tikhonov([0], [1], sigma=1).predict([10**5], digits=20)[0]
    with mpmath.workdps(40):
        text = mpmath.nstr(mpmath.exp(-(10**10) // 2), 20, strip_zeros=False)
        assert mpmath.nstr(mpmath.mpf(tail), 20, strip_zeros=False) == text
    assert f"{tail:.19e}" == str(sympy.sympify(tail)) == text
    assert 0 < tail < 1e-300


def test_numpy_and_pandas_get_floats():
    inverse = FIT.inverse()
    for table in (np.asarray(inverse), np.array(list(inverse)), pd.DataFrame(inverse).to_numpy()):
        assert (table.dtype, table[0, 1]) == (np.float64, float(OFF_DIAGONAL))
    assert np.abs(inverse)[0, 1] == -pd.Series(inverse[0]).astype(float)[1]


@pytest.mark.parametrize(
    "convert",
    [Decimal, Fraction, gmpy2.mpfr, gmpy2.mpq, flint.arb, flint.fmpq, int, round],
)
def test_what_would_lose_digits_is_refused(convert):
    with pytest.raises(TypeError):
        convert(FIT.det())


CONVERSIONS = [sympy.sympify, mpmath.mpf, "{:.50f}".format, math.floor, bool, lambda x: x < 0]


@pytest.mark.parametrize("convert", CONVERSIONS)
def test_what_is_not_one_known_number_is_refused(convert):
    with pytest.raises(kl.CertificationError):
        convert(Value.of(arb(0, 1e-40), 5))
    many = kl.Tikhonov([0, 1], [-1, 1], sigma=1, C="1e-3", loss="hinge", bias=True).predict()
    with pytest.raises(kl.NotUniqueError):
        convert(many[0])
    with pytest.raises(kl.NotUniqueError):
        np.asarray(many)


@pytest.mark.parametrize("digits", [None, 50])
def test_a_limit_converts_as_its_number_does(digits):
    (third,) = kl.flat_limit([0, 3], [0, 1], digits=digits).predict([1])
    with mpmath.workdps(50):
        shown = [sympy.N(third, 50), mpmath.mpf(third), f"{third:.50f}"]
        assert list(map(str, shown)) == ["0." + "3" * 50] * 3
    assert third != 1 / 3
    (almost,) = kl.flat_limit([0, 1], [0, 1], digits=digits).predict(["0." + "9" * 20])
    assert (float(almost), math.floor(almost)) == (1, 0)


def test_a_limit_that_is_exact_or_infinite():
    line = kl.flat_limit([(i, 0) for i in range(5)], [1, 0, 0, 0, 0], "inverse_quadratic")
    node, away = line.predict([(0, 0), (0, 1)])
    assert (node == 1, away == math.inf, f"{away:.3f}") == (True, True, "inf")
    assert (sympy.sympify(away), mpmath.mpf(away)) == (sympy.oo, mpmath.inf)


def test_mpmath_gets_no_digits_from_the_middle_of_a_wide_enclosure():
    assert mpmath.mpf(Value.of(arb("1.2345678 +/- 1e-5"), 3)) == 1.23


def test_srepr_writes_what_sympy_reads():
    number = sympy.sympify(FIT.det(40))
    assert sympy.sympify(sympy.srepr(number)) == number
