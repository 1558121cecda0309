"""A kernel's derivatives, each as a `Kernel` that every evaluator takes."""

import functools

import sympy

from kernlim.core.errors import OutsideMethodError, shorten
from kernlim.theory.algebra import FUNCTIONS
from kernlim.theory.kernels.definition import Kernel, r2
from kernlim.theory.kernels.formula import dot, r, variable

# Far below any difference that float64 tells from 0 beside a number of ordinary size.
_TINY = sympy.Rational(1, 10**300)


def partial(
    expression: sympy.Expr, symbol: sympy.Symbol, name: str, *, rounded: bool = False
) -> sympy.Expr:
    """A derivative of the kernel `name` that every evaluator takes, or a refusal.

    If it is `rounded`, a corner is allowed and has some slope between those of its two sides.
    """
    slope = expression.diff(symbol)
    if slope.has(sympy.Heaviside):
        slope = slope.replace(lambda node: node.is_Mul, _without_idle_steps)
    if rounded:
        slope = slope.replace(sympy.Heaviside, lambda u, *_: (1 + sympy.sign(u)) / 2)
        slope = slope.replace(sympy.sign, lambda u: u / sympy.Max(abs(u), _TINY, evaluate=False))
    if any(call.func not in FUNCTIONS for call in slope.atoms(sympy.Function)):
        raise OutsideMethodError(
            f"The kernel {shorten(name)} has corners, as abs, max or min give, or a "
            "derivative that cannot be evaluated, so there is no gradient. Choose a smooth kernel."
        )
    return slope


def _without_idle_steps(product: sympy.Expr) -> sympy.Expr:
    """A step at u = 0 changes nothing beside a positive power of max(0, u)."""
    powers = (factor.as_base_exp() for factor in product.args)
    ramps = [base for base, k in powers if base.func is sympy.Max and k.is_positive]
    idle = {sympy.Heaviside(ramp.args[1]) for ramp in ramps if ramp.args[:-1] == (0,)}
    return sympy.Mul(*(factor for factor in product.args if factor not in idle))


@functools.lru_cache(maxsize=256)
def kernel_slopes(
    kernel: Kernel, *, rounded: bool = False, in_x: bool = False
) -> dict[sympy.Symbol, Kernel]:
    """The partial derivative of κ in each variable that moves with z: r², `dot`, `z1`, ….

    With `in_x`, also those in `x1`, ….

    >>> from kernlim.theory.kernels import KERNELS
    >>> kernel_slopes(KERNELS["matern32"])[r2].expression
    -3*exp(-sqrt(3)*r)/2
    """
    slopes = {}
    for symbol in sorted((v for v in kernel.variables if in_x or v.name[0] != "x"), key=str):
        slope = partial(kernel.expression, symbol, kernel.name, rounded=rounded)
        if symbol == r:
            # Multiplying out cancels the r below for the Matérns, but can swell a long formula.
            if sympy.count_ops(slope) < 40:
                slope = sympy.expand_mul(slope)
            symbol, slope = r2, sympy.factor_terms(slope) / (2 * r)
        slopes[symbol] = Kernel(f"the derivative of {kernel.name}", slope)
    return slopes


@functools.lru_cache(maxsize=32)
def stretch_slope(kernel: Kernel, symbol: sympy.Symbol) -> Kernel:
    """∂κ/∂dot; or, for r or a coordinate u, u·∂κ/∂u, which stays finite at r = 0.

    Only the sum of those for xₐ and zₐ has a meaning. |xₐ − zₐ| grows with the two together, even
    at its corner, and all of that is counted for xₐ.
    """
    steps = {
        step: sympy.Dummy(nonnegative=True)
        for step in kernel.expression.atoms(sympy.Abs)
        if _is_step(step.args[0])
    }
    expression = kernel.expression.xreplace(steps)
    slope = partial(expression, symbol, kernel.name) * (1 if symbol == dot else symbol)
    for step, length in steps.items():
        if symbol.name[0] == "x" and step.has(symbol):
            slope += length * partial(expression, length, kernel.name)
    slope = slope.xreplace({length: step for step, length in steps.items()})
    return Kernel(f"the derivative of {kernel.name}", slope)


def _is_step(expression: sympy.Expr) -> bool:
    """Whether this is xₐ − zₐ."""
    firsts = (symbol for symbol in expression.free_symbols if symbol.name[0] == "x")
    return any(expression == x - variable(f"z{x.name[1:]}") for x in firsts)
