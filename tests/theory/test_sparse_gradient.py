import mpmath
import numpy as np
import pytest
import sympy

from kernlim import OutsideMethodError
from kernlim.numerics.estimators.floats.kernel import FloatKernel
from kernlim.theory.kernels import read_kernel
from kernlim.theory.kernels.derivatives import kernel_slopes
from kernlim.theory.kernels.formula import coordinates
from kernlim.theory.sparse_gradient import marginal_gradient


@pytest.mark.parametrize(
    "name",
    ["gaussian", "matern12", "matern52", "sin(r)/r", "besselj(0, r)", "exp(dot - r**2) + x2*z2"],
)
def test_gradient_is_that_of_the_lagrangian_by_mpmath(name):
    kernel, random = read_kernel(name), np.random.default_rng(0)
    X, Z = random.normal(size=(7, 2)), random.normal(size=(3, 2))
    a, beta, penalty = random.normal(size=(7, 2)), random.normal(size=(3, 2)), np.array([1, 0.3])
    variables = [coordinates("x", 2), coordinates("z", 2)]
    formula = sympy.lambdify(variables, kernel.in_coordinates(2), "mpmath")

    def lagrangian(step, index):
        moved = np.frompyfunc(mpmath.mpf, 1, 1)(Z)
        moved[index] += step
        # The offset lets sin(r)/r be evaluated on the diagonal.
        inner = np.array([[formula(u + mpmath.mpf("1e-60"), v) for v in moved] for u in moved])
        cross = np.array([[formula(x, v) for v in moved] for x in X])
        return (beta * penalty * (inner @ beta)).sum() / 2 - (a * (cross @ beta)).sum()

    with mpmath.workdps(80):
        h = mpmath.mpf("1e-15")
        expected = [(lagrangian(h, i) - lagrangian(-h, i)) / (2 * h) for i in np.ndindex(Z.shape)]
    found = marginal_gradient(FloatKernel(kernel).slopes, X, Z, a, beta, penalty, block=4)
    np.testing.assert_allclose(found.ravel(), np.array(expected, float), rtol=1e-9, atol=1e-11)


def test_a_kernel_with_corners_has_no_gradient():
    with pytest.raises(OutsideMethodError, match="corners"):
        kernel_slopes(read_kernel("exp(-abs(x1 - z1))"))
