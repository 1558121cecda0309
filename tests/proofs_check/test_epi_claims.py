import pytest
import sympy
from sympy import Eq, Piecewise, oo

import kernlim as kl

x, y, s = sympy.symbols("x y s")


def only(value, where):
    return Piecewise((value, where), (oo, True))


@pytest.mark.parametrize(
    ("verdict", "family", "limit", "variables", "options"),
    [
        ("holds", (x / s - 1) ** 2, only(0, Eq(x, 0)), x, {}),
        ("refuted", (x / s - 1) ** 2, only(1, Eq(x, 0)), x, {}),
        ("refuted", 2 * x * (x - s) / s + 1, only(0, Eq(x, 0)), x, {}),
        ("holds", (x + y / s) ** 2 + (y / s) ** 2, only(x**2 / 2, Eq(y, 0)), [x, y], {}),
        ("refuted", (x + y / s) ** 2 + (y / s) ** 2, only(x**2, Eq(y, 0)), [x, y], {}),
        ("holds", abs(x / s - 1), only(0, Eq(x, 0)), x, {"recovery": x + s}),
        ("undecided", abs(x / s - 1), only(0, Eq(x, 0)), x, {}),
        ("refuted", abs(x / s - 1), only(0, Eq(x, 0)), x, {"recovery": x + 2 * s}),
        ("refuted", abs(x / s - 1), only(0, Eq(x, 0)), x, {"recovery": x + 1}),
        ("refuted", abs(x / s - 1), only(1, Eq(x, 0)), x, {"examples": 40}),
        ("holds", sympy.sqrt(x**2 + s), abs(x), x, {}),
        # The limit is finite only at a point that no search would draw.
        ("undecided", (x - 17) ** 2 / s, oo, x, {}),
        ("holds", (x - 17) ** 2 / s, only(0, Eq(x, 17)), x, {"at": [17]}),
        ("undecided", sympy.sin(x / s), -1, x, {}),
    ],
)
def test_an_epi_limit_gets_its_verdict(verdict, family, limit, variables, options):
    kl.epi_limit("mine.limit", family, limit, variables, **{"examples": 6} | options)
    (outcome,) = kl.verify("mine").claims
    assert outcome.verdict == verdict, outcome.explanation()


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("x/s", 0, x), {}, "SymPy expression"),
        ((x * y / s, 0, x), {}, "holds the symbol y"),
        ((x / s, s, x), {}, "holds the symbol s"),
        ((x / s, 0, "x"), {}, "SymPy symbols"),
        ((x / s, 0, x), {"recovery": [x, x]}, "1 coordinate"),
    ],
)
def test_a_malformed_epi_limit_is_refused(arguments, options, message):
    with pytest.raises(kl.InputError, match=message):
        kl.epi_limit("mine.limit", *arguments, **options)
