import math
import pickle
from fractions import Fraction

import mpmath
import pytest
from flint import arb, fmpq
from hypothesis import given
from hypothesis import strategies as st

import kernlim as kl
from kernlim.core.context import working_precision
from kernlim.numerics.certified.values import Value
from tests.oracles import correctly_rounded


@given(st.fractions(), st.integers(-2000, 2000), st.integers(1, 40), st.integers(8, 300))
def test_what_a_ball_decides_is_right(number, power, digits, bits):
    number *= Fraction(10) ** power
    with working_precision(bits):
        value = Value.of(arb(fmpq(number.numerator, number.denominator)), digits)
    assert value.enclosure[0] <= number <= value.enclosure[1]
    assert Fraction(value.enclosure_text[0]) <= number <= Fraction(value.enclosure_text[1])
    assert value.text is None or Fraction(value.text) == correctly_rounded(number, digits)
    if value.float64 is not None:
        huge = abs(number) > 2**1024 - 2**970
        assert value.float64 == ((math.inf if number > 0 else -math.inf) if huge else float(number))


@pytest.mark.parametrize(
    ("number", "text"),
    [(fmpq(1, 8), "1.2e-1"), (fmpq(3, 8), "3.8e-1"), (fmpq(-999), "-1.0e+3"), (fmpq(0), "0")],
)
def test_exact_values_round_half_to_even(number, text):
    assert Value.of(number, 2).text == text


def test_a_ball_around_a_tie_is_unresolved():
    value = Value.of(arb(0.125, 1e-60), 2)
    assert (value.text, value.float64) == (None, 0.125)
    assert str(value).startswith("unresolved in [1.249")
    with pytest.raises(kl.CertificationError):
        value.to_mpmath()


def test_an_astronomical_exponent_is_rounded_and_pickled():
    with working_precision(300):
        value = pickle.loads(pickle.dumps(Value.of((-arb(10**25)).exp(), 20)))
    with mpmath.workdps(60):
        expected = mpmath.exp(-(10**25))
        assert value.text == mpmath.nstr(expected, 20, strip_zeros=False)
        assert abs(value.to_mpmath() / expected - 1) < 1e-20
    assert float(value) == 0
