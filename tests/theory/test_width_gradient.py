import mpmath
import numpy as np
import pytest
import sympy
from scipy import sparse

from kernlim.numerics.estimators.floats.kernel import FloatKernel
from kernlim.theory.kernels import read_kernel
from kernlim.theory.sparse_gradient import gradient_with_widths, marginal_gradient

R2 = "((x1 - z1)**2 + (x2 - z2)**2)"
# Each kernel, and the same written out for mpmath.
KERNELS = {
    "gaussian": f"exp(-{R2}/2)",
    "matern12": f"exp(-sqrt({R2}))",
    "laplacian": "exp(-Abs(x1 - z1) - Abs(x2 - z2))",
    "exp(dot - r**2) + x2*z2": f"exp(x1*z1 + x2*z2 - {R2}) + x2*z2",
}


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(
    ("store", "block"), [(np.array, None), (np.array, 2), (sparse.csr_array, 4)]
)
def test_the_widths_row_is_the_slope_of_the_lagrangian_by_mpmath(name, store, block):
    random = np.random.default_rng(0)
    X, Z = random.normal(size=(7, 2)), random.normal(size=(3, 2))
    X[::2, 0] = 0
    a, beta, rho = random.normal(size=(7, 2)), random.normal(size=(3, 2)), np.array([1.0, 3.0])
    kappa = sympy.lambdify(sympy.symbols("x1 x2 z1 z2"), sympy.sympify(KERNELS[name]), "mpmath")

    def lagrangian(*logs):
        sigma = np.array([mpmath.exp(each) for each in logs])
        inner, cross = (
            np.array([[kappa(*x / sigma, *z / sigma) for z in Z] for x in rows]) for rows in (Z, X)
        )
        return (rho * beta * (inner @ beta)).sum() / 2 - (a * (cross @ beta)).sum()

    slopes = FloatKernel(read_kernel(name).in_dimension(2), slopes_in_x=True).slopes
    found = gradient_with_widths(slopes, store(X), Z, a, beta, rho, block)
    expected = [float(mpmath.diff(lagrangian, (0, 0), order)) for order in ((1, 0), (0, 1))]
    np.testing.assert_allclose(found[-1], expected, rtol=1e-11)
    np.testing.assert_allclose(found[:-1], marginal_gradient(slopes, X, Z, a, beta, rho))
