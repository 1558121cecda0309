"""A kernel's derivatives, each as a `Kernel` that every evaluator takes."""

import functools

import sympy

from kernlim.core.errors import OutsideMethodError, shorten
from kernlim.theory.algebra import FUNCTIONS
from kernlim.theory.kernels.definition import Kernel, r2
from kernlim.theory.kernels.formula import dot, r


def _partial(kernel: Kernel, symbol: sympy.Symbol) -> sympy.Expr:
    slope = kernel.expression.diff(symbol)
    if any(call.func not in FUNCTIONS for call in slope.atoms(sympy.Function)):
        raise OutsideMethodError(
            f"The kernel {shorten(kernel.name)} has corners, as abs, max or min give, or a "
            "derivative that cannot be evaluated, so there is no gradient. Choose a smooth kernel."
        )
    return slope


@functools.lru_cache(maxsize=256)
def kernel_slopes(kernel: Kernel) -> dict[sympy.Symbol, Kernel]:
    """The partial derivative of κ in each variable that moves with z: r², `dot`, `z1`, ….

    >>> from kernlim.theory.kernels import KERNELS
    >>> kernel_slopes(KERNELS["matern32"])[r2].expression
    -3*exp(-sqrt(3)*r)/2
    """
    slopes = {}
    for symbol in sorted((each for each in kernel.variables if each.name[0] != "x"), key=str):
        slope = _partial(kernel, symbol)
        if symbol == r:
            # Multiplying out cancels the r below for the Matérns, but can swell a long formula.
            if sympy.count_ops(slope) < 40:
                slope = sympy.expand_mul(slope)
            symbol, slope = r2, sympy.factor_terms(slope) / (2 * r)
        slopes[symbol] = Kernel(f"the derivative of {kernel.name}", slope)
    return slopes


@functools.lru_cache(maxsize=32)
def stretch_slope(kernel: Kernel, symbol: sympy.Symbol) -> Kernel:
    """∂κ/∂dot; or, for r or a coordinate u, u·∂κ/∂u, which stays finite at r = 0."""
    slope = _partial(kernel, symbol) * (1 if symbol == dot else symbol)
    return Kernel(f"the derivative of {kernel.name}", slope)
