"""The losses as a textbook gives them, apart from the duals that the solvers work with."""

import functools
from collections.abc import Callable

import sympy
from sympy import Max

from kernlim.theory.algebra import to_sympy
from kernlim.theory.losses import Loss

# Each takes f and y, as SymPy numbers, and its parameters by name.
_FORMULAS: dict[str, Callable[..., sympy.Expr]] = {
    "square": lambda f, y: (f - y) ** 2,
    "absolute": lambda f, y: abs(f - y),
    "epsilon_insensitive": lambda f, y, tube: Max(0, abs(f - y) - tube),
    "huber": lambda f, y, delta: (
        (f - y) ** 2 if abs(f - y) <= delta else 2 * delta * abs(f - y) - delta**2
    ),
    "pinball": lambda f, y, quantile: Max(quantile * (y - f), (1 - quantile) * (f - y)),
    "hinge": lambda f, y: Max(0, 1 - y * f),
    "squared_hinge": lambda f, y: Max(0, 1 - y * f) ** 2,
    "logistic": lambda f, y: sympy.log(1 + sympy.exp(sympy.N(-y * f, 80))),
}


def textbook_loss(loss: Loss) -> Callable[[sympy.Expr, sympy.Expr], sympy.Expr]:
    parameters = {name: to_sympy(value) for name, value in loss.parameters.items()}
    return functools.partial(_FORMULAS[loss.name], **parameters)
