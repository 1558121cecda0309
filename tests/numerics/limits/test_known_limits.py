"""Published values, and values that have been computed by other routes."""

from fractions import Fraction

import pytest
import sympy
from scipy.interpolate import CubicSpline, make_smoothing_spline
from sympy import Rational as Q

import kernlim as kl

# Cardinal data on 3 to 8 points of a line, at (0, 1): the power of σ, and its coefficient.
# Fornberg, Larsson and Wright, "A new class of oscillatory radial basis functions" (2006),
# Table 4.1 of the preprint.
ON_A_LINE = {
    "multiquadric": "0 5/4, 0 5/4, 2 1/168, 2 3/616, 4 1/13770, 4 1337/24180120",
    "inverse_quadratic": "0 11/10, 0 17/15, 2 1/894, 2 43/32482, 4 11/1207125, 4 73298/7256028375",
    "gaussian": "0 1, 0 1, 0 1, 0 1, 0 1, 0 1",
    "besselj(0, r)": "0 1/2, 0 0, 0 -5/12, 0 -3/4, 0 -73/72, 0 -11/9",
}
SIX = [(0, 0), (1, 0), (0, 1), (2, 1), (1, 3), (3, 2)]
TARGETS = [1, 0, 2, -1, 0, 3]


def cardinal(points, kernel, at, **options):
    return kl.flat_limit(points, [1] + [0] * (len(points) - 1), kernel, **options).predict([at])[0]


@pytest.mark.parametrize("kernel", ON_A_LINE)
def test_points_on_a_line(kernel):
    for n, entry in enumerate(ON_A_LINE[kernel].split(", "), 3):
        power, coefficient = map(Q, entry.split())
        limit = cardinal([(i, 0) for i in range(n)], kernel, (0, 1))
        if power:
            assert (limit.limit, limit.rate) == (sympy.oo, None)
            assert (limit.terms[0].power, limit.terms[0].coefficient) == (power, coefficient)
        else:
            assert limit.limit == coefficient


def test_the_limit_of_interpolation_depends_on_the_kernel():
    kernels = ["gaussian", "inverse_quadratic", "multiquadric"]
    assert [cardinal(SIX[:4], k, (1, 1)).limit for k in kernels] == [-Q(1, 3), -Q(5, 13), -Q(1, 2)]


@pytest.mark.parametrize(
    ("m", "kernel", "power", "text"),
    [
        (5, "inverse_quadratic", 2, "8.525975563e-4"),
        (5, "gaussian", 0, "1.114076268e-3"),
        (10, "inverse_quadratic", 6, "-5.070239710e-6"),
    ],
)
def test_grids(m, kernel, power, text):
    grid = [(Fraction(i, m - 1), Fraction(j, m - 1)) for i in range(m) for j in range(m)]
    term = cardinal(grid, kernel, ("1/3", "2/7"), digits=10).terms[0]
    assert (term.power, str(term.coefficient)) == (power, text)


def test_a_singular_leading_matrix():
    assert str(cardinal(SIX, "besselj(0, r)", (1, 1), digits=10).limit) == "-6.290672451e-2"
    assert kl.flat_limit(SIX, kernel="besselj(0, r)").det().terms[0].power == -18
    assert kl.flat_limit(SIX).det().terms[0].power == -16


def test_the_multiquadric_diverges_with_a_ridge():
    limit = kl.flat_limit([0, 1], [0, 1], "multiquadric", p=1, lam="1/4")
    (value,) = limit.predict([2])
    assert (value.limit, value.terms[0].power, value.terms[0].coefficient) == (-sympy.oo, 2, -6)
    assert limit.polynomial is None
    assert limit.hypotheses()["valid"].holds is False


def test_matern_eigenvalue_orders_stop_growing():
    for kernel, orders in {"matern32": [0, 2, 3, 3, 3, 3], "matern52": [0, 2, 4, 5, 5, 5]}.items():
        found = kl.flat_limit(range(6), kernel=kernel).eigenvalues()
        assert [-each.terms[0].power for each in found] == orders


def test_matern_limits_are_a_line_then_splines():
    limits = [
        kl.flat_limit(range(6), TARGETS, "matern32", p=p, digits=5).predict([0.5])[0].limit
        for p in (1.25, 1.5, 2.5)
    ]
    assert list(map(str, limits)) == ["4.3333e-1", "7.3711e-1", "3.8876e-2"]
    # The term √3·r³ makes the norm σ³·∫f″²/(12√3).
    smoothing = make_smoothing_spline(range(6), TARGETS, lam=6 / (12 * 3**0.5))
    assert float(limits[1]) == pytest.approx(smoothing(0.5), rel=1e-12)
    natural = CubicSpline(range(6), TARGETS, bc_type="natural")
    assert float(limits[2]) == pytest.approx(natural(0.5), rel=1e-12)


def test_the_limit_jumps_with_the_reading():
    assert cardinal([(Q(i, 10), Q(3 * i, 10)) for i in range(5)], "gaussian", (0, 1)).limit == 0
    for points, text in [
        ([(i / 10, 3 * i / 10) for i in range(5)], "-1.8e+15"),
        ([(i * 0.1, i * 0.3) for i in range(5)], "1.8e+15"),
    ]:
        assert str(cardinal(points, "gaussian", (0, 1), reading="exact", digits=2).limit) == text


def test_pointwise_limits_are_not_epi_limits():
    for p, pointwise, epi in [(0, Q(15, 8), 1), (1, Q(35, 8), 1), (2, 8, 2)]:
        form, y = kl.ValueForm(range(6), p=p), [x**p for x in range(6)]
        assert (form.pointwise_limit(y), form.epi_limit(y)) == (pointwise, epi)
        assert form.limit_along(form.recovery_path(y)) == epi
