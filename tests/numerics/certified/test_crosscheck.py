"""Two precisions of mpmath must not agree on a wrong value."""

import mpmath
import pytest
import sympy

import kernlim as kl
from kernlim.numerics.certified.elimination import Elimination

FAR = 10**200
CASES = [
    ([FAR, FAR + 1, FAR + 3], "exp(-(x1 - z1)**2)", {"alpha": 1}, FAR + 2, None),
    ([FAR, FAR + 1, FAR + 3], "exp(-(x1 - z1)**2)", {"alpha": 1, "loss": "huber"}, FAR + 2, None),
    ([0, 1, 3], "matern12", {}, "1e-200", "dx1"),
    ([0, 1, 3], "gaussian(width=1e-200)", {"degree": 1}, "1e-200", "dx1"),
    ([0, 1, 3], "gaussian(width=1e-200)", {"degree": 1}, 0, "dx1**2"),
]


@pytest.mark.parametrize(("X", "kernel", "model", "at", "operator"), CASES, ids=range(5))
def test_long_numbers_do_not_fool_it(X, kernel, model, at, operator):
    fits = [
        kl.Tikhonov(X, [1, 5, 2], kernel, sigma=1, engine=e, **model) for e in ("arb", "mpmath")
    ]
    proved, estimated = (str(fit.predict([at], 10, operator=operator)) for fit in fits)
    assert estimated == proved


@pytest.mark.parametrize(
    ("points", "quantity"), [([0, 1, 2], "det"), ([0, 1, 2], "predict"), ([0], "predict")]
)
def test_a_formula_that_is_not_symmetric_is_refused(points, quantity):
    fit = kl.Tikhonov(
        points, [1] * len(points), "exp(-(x1 - 2*z1)**2)", sigma=1, alpha=1, engine="mpmath"
    )
    with pytest.raises(kl.InputError, match="not symmetric"):
        fit.compute(quantity, [5])


def test_elimination_agrees_with_exact_arithmetic():
    rows = [[0, 2, 1, 5], [1, 0, 0, -3], [7, 1, 0, 2], [-2, 4, 9, 0]]
    exact, factors = sympy.Matrix(rows), Elimination(mpmath.matrix(rows))
    assert mpmath.almosteq(factors.det(), int(exact.det()), 1e-13)
    assert mpmath.mnorm(factors.inverse() - mpmath.matrix(exact.inv().tolist())) < 1e-13
    with pytest.raises(ZeroDivisionError):
        Elimination(mpmath.matrix([[1, 2, 3], [4, 5, 6], [7, 8, 9]]))
