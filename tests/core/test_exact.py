from decimal import Decimal
from fractions import Fraction

import gmpy2
import mpmath
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sympy
from flint import acb, arb, arb_mat, fmpq
from hypothesis import given
from hypothesis import strategies as st

import kernlim as kl
from kernlim.core.data import read_points
from kernlim.core.exact import read_number, to_fraction, write_number

TENTH = fmpq(1, 10)
FLOAT_TENTH = fmpq(*(0.1).as_integer_ratio())


@pytest.mark.parametrize(
    "value",
    ["0.1", " .1 ", "+1e-1", "1/10", "1.0D-01", Decimal("0.1"), Fraction(1, 10), sympy.S(1) / 10],
)
def test_written_numbers_mean_what_is_written(value):
    assert read_number(value) == TENTH


@pytest.mark.parametrize("value", [0.1, np.float64(0.1), mpmath.mpf(0.1), sympy.Float(0.1)])
def test_floats_mean_their_binary_value(value):
    assert read_number(value) == FLOAT_TENTH


def test_readings():
    assert read_number("0.1", reading="float64") == FLOAT_TENTH
    assert read_number(-1 / 3, reading="simplest") == fmpq(-1, 3)
    assert read_number(np.float32(0.1), reading="simplest") == TENTH


@given(st.fractions(-1000, 1000, max_denominator=10**5))
def test_simplest_recovers_small_fractions(number):
    assert to_fraction(read_number(float(number), reading="simplest")) == number


@given(st.fractions() | st.floats(allow_nan=False, allow_infinity=False))
def test_written_text_reads_back(value):
    number = read_number(value)
    assert read_number(write_number(number)) == number
    assert Fraction(write_number(number)) == Fraction(value)


def test_numbers_longer_than_pythons_limit():
    text = "0." + "123" * 3000
    assert write_number(read_number(text)) == text


@pytest.mark.parametrize(
    "value",
    [
        *["nan", "", "1,5", "1/0", "1e10001", "1e-" + "9" * 50, "²/3", "1/2/3", None, 1j],
        *[np.inf, np.float32("nan"), Decimal("NaN"), mpmath.mpf("1e99999"), mpmath.inf],
        *[sympy.sqrt(2), sympy.pi, sympy.oo, pd.NA, np.ma.masked],
    ],
    ids=str,
)
def test_what_is_no_number_is_refused(value):
    with pytest.raises(kl.InputError):
        read_number(value)


@given(st.text("0123456789eED+-./ ,_−²٣n", max_size=12))
def test_malformed_numbers_raise_only_our_errors(text):
    try:
        number = read_number(text)
    except kl.InputError:
        return
    assert isinstance(number, fmpq)


@pytest.mark.parametrize(
    "make",
    [list, np.array, pd.DataFrame, sympy.Matrix, mpmath.matrix, iter]
    + [lambda rows, t=t: np.array(rows, t) for t in ["u1", "f2", "longdouble", "O", "U3"]],
)
def test_every_kind_of_table_gives_the_same_points(make):
    assert read_points(make([[1, 2], [3, 4]])) == ((1, 2), (3, 4))


def test_a_frame_keeps_large_integers_beside_floats():
    frame = pd.DataFrame({"time": [2**60 + 1], "x": [0.5]})
    assert read_points(frame) == ((2**60 + 1, fmpq(1, 2)),)


def test_tables_that_do_not_list_their_rows_are_refused():
    class ByColumns(list):
        columns = ("a", "b")

    for table, advice in [(ByColumns([[0, 1], [2, 3]]), "pandas"), (scipy.sparse.eye(2), "array")]:
        with pytest.raises(kl.InputError, match=advice):
            read_points(table)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (arb(1, 0.5), "range of numbers"),
        (arb(1) / 3, "range of numbers"),
        (mpmath.iv.mpf([1, 2]), "range of numbers"),
        (kl.Tikhonov([0, 1], sigma=1).det(), "range of numbers"),
        (acb(1, 1), "not a rational"),
        (np.complex64(1), "not a rational"),
        (gmpy2.mpc(1, 1), "not a rational"),
        (sympy.AccumBounds(1, 2), "not a rational"),
        (gmpy2.mpfr("inf"), "not a finite"),
        (gmpy2.mpfr("nan"), "not a finite"),
        (np.ma.masked, "missing"),
        (np.ma.array(True, mask=True), "missing"),
        (np.timedelta64(1, "ns"), "duration"),
        (np.timedelta64(1, "D"), "duration"),
    ],
    ids=str,
)
def test_what_is_not_one_real_number_is_refused_wherever_it_stands(value, cause):
    for X, y, sigma in [([0, value], [0, 1], 1), ([0, 1], [0, value], 1), (value, [0], 1)]:
        with pytest.raises(kl.InputError, match=cause):
            kl.Tikhonov(X, y, sigma=sigma)
    with pytest.raises(kl.InputError, match=cause):
        kl.Tikhonov([0, 1], sigma=value)


def test_balls_and_masks_are_seen_inside_tables():
    for table in (arb_mat([[1], [arb(2, 0.5)]]), np.ma.array([1, 2], "f4", mask=[0, 1])):
        with pytest.raises(kl.InputError, match="Row 2"):
            read_points(table)


@pytest.mark.parametrize("kind", [gmpy2.mpfr, mpmath.mpf, sympy.Float, arb, np.longdouble])
def test_every_binary_type_is_read_exactly(kind):
    assert [read_number(kind(x)) for x in (0.0, -0.0, -0.75)] == [0, 0, fmpq(-3, 4)]
