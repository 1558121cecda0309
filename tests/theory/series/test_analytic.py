"""Series and bounds of analytic kernels, against mpmath's values of the formulas."""

import math

import mpmath
import pytest
import sympy
from flint import arb

from kernlim.core.context import working_precision
from kernlim.theory.algebra import revealed
from kernlim.theory.kernels import read_kernel
from kernlim.theory.kernels.formula import r
from kernlim.theory.series.analytic import as_analytic
from kernlim.theory.series.truncated import NoSeriesError

OF_ANY_CENTRE = "exp log sin cos tan sinc asin acos atan sinh cosh tanh sech asinh atanh cot coth"
RADIAL = [
    *(f"{name}(1/2 + r**2)" for name in [*OF_ANY_CENTRE.split(), "erf", "erfc", "gamma"]),
    *(f"bessel{kind}(1/3, 1 + r**2)" for kind in "jyik"),
    *(
        "besselj(1, r)/r",
        "besseli(0, 2*r)",
        "2**(r**2)",
        "(2 + r**2)**(-pi)",
        "(1 + r**2)**(-1000)",
    ),
    *("sin(r)/r", "r/sinh(r)", "(1 - cos(r))/r**2", "1/r**2 - cos(r)/r**2", "r*cot(r)"),
    *("log(1 + r**2)/r**2", "(sin(r) - r*cos(r))/r**3"),
]


@pytest.mark.parametrize("formula", RADIAL)
def test_the_series_and_its_bound_agree_with_mpmath(formula):
    kernel = read_kernel(formula)
    analytic, f = as_analytic(kernel), sympy.lambdify(r, revealed(kernel.expression), "mpmath")
    with working_precision(200), mpmath.workdps(70):
        small = mpmath.mpf(2) ** -12
        series = sum(c * arb(small) ** (2 * k) for (k,), c in analytic.coefficients(12).items())
        assert abs(series / arb(f(small)) - 1) < 2.0**-105
    # Points of norm ρ are up to 2ρ apart.
    largest = max(abs(f(mpmath.expjpi(k / 8) / 32)) for k in range(1, 16, 2))
    assert largest <= analytic.bound(arb(1) / 64) < 20 * largest


@pytest.mark.parametrize(
    ("formula", "distance"),
    [
        ("1/(1 + r**2)", 1),
        ("sqrt(1 + r**2)", 1),
        ("log(1 + 4*r**2)", 0.5),
        ("atan(r)/r", 1),
        ("asin(r)/r", 1),
        ("asinh(r)/r", 1),
        ("tanh(r)/r", math.pi / 2),
        ("r/sin(r)", math.pi),
        ("gamma(1 + r**2)", 1),
        ("besselk(0, 1 + r**2)", 1),
        ("besselj(1/2, 1 + r**2)", 1),
        ("abs(1 - r**2)", 1),
        ("max(0, 1 - 4*r**2)**3", 0.5),
        ("min(2, exp(r**2))", math.sqrt(math.log(2))),
        ("1/(1 - dot)", 2),
        ("1/(1 + (x1 - z1)**2)", 1),
        ("1/(1 - x1*z1)", 2),
        ("1/(2 + x1 + z1)", 2),
        ("1/(1 + r**2 + dot**2)", 1),
    ],
)
def test_no_bound_reaches_a_pole_a_branch_point_or_a_kink(formula, distance):
    """There is one at points whose norm is half this distance."""
    analytic = as_analytic(read_kernel(formula))
    assert analytic.bound(arb(distance / 16)) > 0
    for beyond in (1.001, 1.7, 30):
        with pytest.raises(NoSeriesError):
            analytic.bound(arb(distance / 2 * beyond))


@pytest.mark.parametrize(
    "formula",
    [
        *("matern32", "matern(7/3)", "matern(60)", "wendland(3, 2)", "thin_plate_spline", "r**3"),
        *("exp(-(r**2)**(3/4))", "exp(-1/r**2)", "1/r**2", "cos(r)/r**2", "r**2*log(r**2)"),
        *("abs(dot)", "max(dot, 0)", "sqrt(dot)", "min(x1, z1)", "abs(sin(r))", "x1*z1**2", "3"),
        *(
            "sqrt(r**2 - 1)",
            "log(dot - 1)",
            "asin(2 + dot)",
            "sqrt(1 - cos(r))",
            "sqrt(r**2 + dot**2)",
            "besselk(0, r**2)",
            "r**2/(r**2 + dot**2)",
        ),
    ],
)
def test_formulas_that_are_not_analytic_at_zero_are_declined(formula):
    assert as_analytic(read_kernel(formula)) is None


def test_parts_with_arguments_of_their_own_are_put_together():
    kernel = read_kernel("sin(r)/r*exp(x1*z1)/(1 - dot) + abs(cos(x2 - z2) - 2)")
    with working_precision(100):
        found = as_analytic(kernel).coefficients(8)
        # r⁴·dot·x₁z₁, and (x₂ − z₂)⁶.
        assert (found[2, 1, 1, 0] * 120).contains(1)
        assert (found[0, 0, 0, 6] * 720).contains(1)
    assert max(2 * (a + b + c) + d for a, b, c, d in found) == 8


def test_the_square_root_of_a_long_sparse_series_is_found():
    """FLINT's own aborts the process here. With u and v for the squares, this is u²·v."""
    kernel = as_analytic(read_kernel("1/sqrt(1 + (x1 - z1)**2 + 2*(x2 - z2)**2)"))
    with working_precision(100):
        assert (kernel.coefficients(36)[4, 2] * 8).contains(-15)


@pytest.mark.parametrize(
    ("formula", "powers"), [("besseli(0, r**2 + dot)", (1, 1)), ("2*besseli(0, r**20)", (20,))]
)
def test_a_bessel_function_may_have_an_argument_whose_short_series_is_constant(formula, powers):
    with working_precision(100):
        assert (as_analytic(read_kernel(formula)).coefficients(40)[powers] * 2).contains(1)


def test_a_root_keeps_the_exact_value_that_removes_a_singularity():
    with working_precision(100):
        found = as_analytic(read_kernel("(sqrt(4 + r**2) - 2)/r**2")).coefficients(2)
        assert (found[(0,)] * 4).contains(1)
