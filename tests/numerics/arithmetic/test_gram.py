"""Kernel matrices hold the values that mpmath gives, at any precision."""

import mpmath
import pytest
from flint import arb, arb_mat, fmpq

import kernlim as kl
from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic.arrays import absolute_sum
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.theory.kernels import read_kernel

FORMULAS = {
    "exp(-r**2/2)": lambda r, x, z: mpmath.exp(-r * r / 2),
    "(1 + sqrt(3)*r)*exp(-sqrt(3)*r)": lambda r, x, z: (
        (1 + 3**HALF * r) * mpmath.exp(-(3**HALF) * r)
    ),
    "pi*r + r**3 - 2*r**2": lambda r, x, z: mpmath.pi * r + r**3 - 2 * r * r,
    "-r": lambda r, x, z: -r,
    "sin(2*r)/r": lambda r, x, z: 2 * mpmath.sinc(2 * r),
    "exp(-dot/3) + 5*x1*z1": lambda r, x, z: mpmath.exp(-mpmath.fdot(x, z) / 3) + 5 * x[0] * z[0],
    "cos(2*x1)*cos(2*z1)": lambda r, x, z: mpmath.cos(2 * x[0]) * mpmath.cos(2 * z[0]),
}
HALF = mpmath.mpf(0.5)
SHORT = [fmpq(-3, 4), fmpq(5, 8), fmpq(0), fmpq(7, 3), fmpq(5, 8)]
# These have no short common denominator.
LONG = [fmpq(k * 10**60, 10**60 + 7 + 2 * i) for i, k in enumerate([-2, 1, 3, -1, 2])]


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("numbers", [SHORT, LONG], ids=["short", "long"])
@pytest.mark.parametrize("dim", [1, 2])
def test_entries_hold_the_formulas_values(formula, numbers, dim):
    points = [(a, b)[:dim] for a, b in zip(numbers, reversed(numbers), strict=True)]
    kernel = read_kernel(formula).in_dimension(dim)

    def scaled(point):
        return mpmath.matrix([mpmath.mpf(int(v.p)) / int(v.q) for v in point]) / mpmath.sqrt(7)

    for rows, columns in (points, None), (points[:2], points[1:]):
        gram = Gram(kernel, fmpq(7), rows, columns)
        for bits in 12, 200:
            with working_precision(bits):
                balls = gram.balls()
            with mpmath.workprec(400), working_precision(400):
                for i, x in enumerate(map(scaled, rows)):
                    for j, z in enumerate(map(scaled, columns or rows)):
                        true = arb(FORMULAS[formula](mpmath.norm(x - z), x, z))
                        assert balls[i, j].overlaps(arb(true, 1e-110))
                        assert balls[i, j].rad() < 2.0 ** (12 - bits)


def test_the_absolute_sum_counts_midpoints_and_radii_whatever_their_signs():
    matrix = arb_mat([[arb(1), arb(-1), arb(0, 2)], [arb(-3, 1), arb(3), arb(2) ** -5000]])
    with working_precision(10):
        assert 11 < absolute_sum(matrix) < 11.1


@pytest.mark.parametrize("model", [{}, {"loss": "hinge"}, {"loss": "logistic"}])
def test_a_symmetry_that_reorders_the_rows_proves_zeros_for_a_formula_in_coordinates(model):
    X = [(0, 1), (1, 2), (1, -2), (0, -1), (2, -1), (2, 1)]
    y = [1 if second > 0 else -1 for _, second in X]
    fit = kl.Tikhonov(X, y, "gaussian*(1 + x1*z1)", sigma=1, alpha="0.1", **model)
    assert str(fit.predict([["1/2", 0]])) == "[0]"
