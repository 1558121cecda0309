"""The kernels. Each is one SymPy expression, from which every evaluator is made."""

import functools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import sympy
from flint import fmpq
from sympy import exp, sqrt

from kernlim.core.caching import cached_property
from kernlim.core.display import cut, formula
from kernlim.core.errors import InputError, InputTypeError, shorten
from kernlim.core.pickles import PickledState
from kernlim.theory.algebra import revealed
from kernlim.theory.constants import UndefinedError, hidden
from kernlim.theory.kernels.definiteness import is_semidefinite
from kernlim.theory.kernels.formula import (
    coordinates,
    dot,
    r,
    variable,
    write_formula,
)
from kernlim.theory.kernels.gaussian_form import GaussianForm, gaussian_form
from kernlim.theory.kernels.named import NAMES, PLAIN, SPLINES, Named, in_dimension, r1
from kernlim.theory.kernels.outline import Outline, read_formula
from kernlim.theory.kernels.spelling import advice
from kernlim.theory.kernels.strictness import Definiteness, definiteness
from kernlim.theory.latex import write_latex

# The squared distance, which is exact where r is irrational.
r2 = sympy.Symbol("r2", nonnegative=True)


@dataclass(frozen=True)
class Kernel:
    """A kernel κ at σ = 1, as a `Problem` or an `Expansion` holds it.

    Attributes
    ----------
    name : str
        Its name, or its formula as text.
    expression : sympy.Expr
        κ in `r`, `dot` and the coordinates `x1…`, `z1…`.
    definite : bool or None
        True if a theorem makes κ strictly positive definite on distinct points of every dimension
        that it takes, False if it is known to be indefinite, and None if neither is known.
    width_factors : mapping
        For each other spelling that it has, σ² = factor/γ or σ² = factor/ε².
    regular_limit : bool
        Whether the leading term of its matrix as σ → ∞ is known to be invertible on any points.
    rounds_well : bool
        Whether its formula is known not to cancel in float64.
    needs_tail : bool
        Whether it is a named spline, which needs no width, and a tail of its `least_degree`.
    outline : Outline or None
        For a formula that holds named kernels, the formula in terms of them.
    dim : int or None
        The only dimension that it takes, if `in_dimension` has changed it for that one.
    """

    name: str
    expression: sympy.Expr
    definite: bool | None = None
    width_factors: Mapping[str, fmpq] = field(default_factory=dict, compare=False)
    regular_limit: bool = field(default=False, compare=False)
    rounds_well: bool = field(default=False, compare=False)
    needs_tail: bool = field(default=False, compare=False)
    outline: Outline | None = field(default=None, compare=False, repr=False)
    dim: int | None = None

    def __repr__(self) -> str:
        written = write_formula(self.expression)
        return f"<Kernel: {cut(written if self.name == written else f'{self.name} = {written}')}>"

    def _repr_latex_(self) -> str | None:
        return formula(rf"\kappa = {write_latex(self.expression)}")

    def __getstate__(self) -> PickledState:
        expression = revealed(self.expression) if self.parameters else None
        return {"name": self.name, "expression": expression, "dim": self.dim}

    def __setstate__(self, state: PickledState) -> None:
        """What was derived from the formula is derived again, by the release that loads it."""
        symbols = () if state["expression"] is None else state["expression"].free_symbols
        source = state["name"] if all(variable(s.name) for s in symbols) else state["expression"]
        kernel, dim = read_kernel(source, parameters=True), state.get("dim")
        vars(self).update(vars(kernel if dim is None else kernel.in_dimension(dim)))

    @cached_property
    def is_gaussian(self) -> bool:
        """Whether it is exp(−r²/2) itself. `as_gaussian` allows other constants."""
        return bool(self.expression == exp(-(r**2) / 2))

    @cached_property
    def as_gaussian(self) -> GaussianForm | None:
        """Its height and rate, if it is the Gaussian up to those constants."""
        return gaussian_form(self.expression)

    @cached_property
    def in_r2(self) -> sympy.Expr:
        """The expression with √r2 for r."""
        return self.expression.subs(r, sqrt(r2))

    @cached_property
    def arguments(self) -> frozenset[sympy.Symbol]:
        """The symbols of `in_r2`."""
        return frozenset(self.in_r2.free_symbols)

    @cached_property
    def even(self) -> bool:
        """Whether the formula is evidently even in r, as a smooth radial kernel is."""
        t = sympy.Dummy(real=True)
        left, right = (self.expression.xreplace({r: side * t}) for side in (-1, 1))
        return bool(left == right or sympy.signsimp(left) == sympy.signsimp(right))

    @cached_property
    def evidently_symmetric(self) -> bool:
        """Whether swapping the two points gives the same formula, up to signs that cancel."""
        axes = [int(symbol.name[1:]) for symbol in self.variables - {r, r1, dot}]
        x, z = (coordinates(letter, max(axes, default=0)) for letter in "xz")
        swapped = self.expression.xreplace(dict(zip(x + z, z + x, strict=True)))
        return not axes or bool(sympy.signsimp(swapped) == sympy.signsimp(self.expression))

    @property
    def radial(self) -> bool:
        return all(symbol == r for symbol in self.variables)

    @cached_property
    def variables(self) -> frozenset[sympy.Symbol]:
        return frozenset(s for s in self.expression.free_symbols if s in (variable(s.name), r1))

    @cached_property
    def parameters(self) -> frozenset[sympy.Symbol]:
        return frozenset(self.expression.free_symbols - self.variables)

    def is_semidefinite(self, dim: int) -> bool:
        """Whether a theorem gives that on all points of this dimension."""
        return self.least_degree(dim) == -1

    def least_degree(self, dim: int) -> int | None:
        """The least degree of a tail beside which a theorem makes κ positive semidefinite.

        That is cᵀKc ≥ 0 for all c that annihilate the tail. It is −1 if no tail is needed, and
        None if no theorem applies.
        """
        found = _definiteness(self, dim)
        return None if found is None else found.degree

    def is_strict(self, dim: int) -> bool:
        """Whether a theorem even gives cᵀKc > 0 there, on distinct points and for c ≠ 0."""
        found = _definiteness(self, dim)
        return found is not None and found.strict

    def in_dimension(self, dim: int) -> "Kernel":
        """The kernel for points of this dimension, or a refusal.

        It is `definite` if it is strictly definite there, and `laplacian` has its coordinates.
        """
        return _in_dimension(self if self.dim is None else _from_text(self.name), dim)

    def check_dim(self, dim: int) -> None:
        for part in self.outline.parts.values() if self.outline else ():
            part.check_dim(dim)
        for symbol in sorted(self.variables - {r, r1, dot}, key=str):
            if int(symbol.name[1:]) > dim:
                raise InputError(f"The kernel uses {symbol}, but the points have dimension {dim}.")

    def in_coordinates(self, dim: int) -> sympy.Expr:
        """κ(x, z) in the coordinates alone."""
        pairs = list(zip(coordinates("x", dim), coordinates("z", dim), strict=True))
        return self.in_dimension(dim).in_r2.xreplace(
            {r2: sum((x - z) ** 2 for x, z in pairs), dot: sum(x * z for x, z in pairs)}
        )


def _of_name(named: Named) -> Kernel:
    return Kernel(
        named.name,
        named.expression,
        named.definite,
        named.width_factors,
        regular_limit=bool(named.definite),
        rounds_well=True,
        needs_tail=named in SPLINES,
    )


KERNELS = {named.name: _of_name(named) for named in PLAIN}
_SPLINES = {named.name: _of_name(named) for named in SPLINES}


def read_kernel(kernel: object, *, parameters: bool = False) -> Kernel:
    """A kernel from its name, a formula or a SymPy expression.

    With `parameters`, a SymPy expression may hold symbols of its own. Without them,
    `read_kernel(kernel.name)` gives the kernel back.

    >>> read_kernel("Inverse quadratic").expression
    1/(r**2 + 1)
    """
    if isinstance(kernel, Kernel) and kernel.dim is not None:
        return _from_text(kernel.name)
    if isinstance(kernel, Kernel):
        return kernel if parameters or not kernel.parameters else read_kernel(kernel.expression)
    if isinstance(kernel, str):
        return _from_text(kernel)
    if not isinstance(kernel, sympy.Expr):
        raise InputTypeError(
            f"The kernel must be a name, a formula or a SymPy expression, not {shorten(kernel)}."
        )
    expression = kernel.xreplace(
        {symbol: variable(symbol.name) or symbol for symbol in kernel.atoms(sympy.Symbol)}
        | {number: sympy.Rational(number) for number in kernel.atoms(sympy.Float)}
    )
    candidate = Kernel(write_formula(expression), expression)
    if not candidate.parameters:
        return _from_text(candidate.name)
    if not parameters:
        names = ", ".join(sorted(map(str, candidate.parameters)))
        raise InputError(f"The kernel has the free symbols {names}; give them values with subs.")
    try:
        return replace(candidate, expression=hidden(expression))
    except UndefinedError:
        raise InputError("A constant in the kernel has no finite real value.") from None


@functools.lru_cache(maxsize=256)
def _from_text(text: str) -> Kernel:
    name = re.sub(r"[ _-]+", "_", text.strip().lower())
    if kernel := KERNELS.get(name) or _SPLINES.get(name):
        return kernel
    if name in NAMES:
        text = name
    elif re.fullmatch(r"\w{3,}", text.strip()) and name[0].isalpha() and name != "dot":
        raise InputError(f"Unknown kernel {shorten(text)}. {advice(name, NAMES)}")
    expression, outline = read_formula(text)
    if not any(part.parameters for part in outline.parts.values()):
        for named in KERNELS.values():
            if named.expression == expression:
                return named
    kernel = Kernel(
        " ".join(text.split()),
        expression,
        width_factors=outline.width_factors,
        rounds_well=outline.formula in outline.parts,
        outline=outline if outline.parts else None,
    )
    return replace(kernel, definite=True) if _is_definite(kernel, math.inf) else kernel


def _is_definite(kernel: Kernel, dim: float) -> bool:
    return _definiteness(kernel, dim) == Definiteness(-1, strict=True)


@functools.lru_cache(maxsize=256)
def _definiteness(kernel: Kernel, dim: float) -> Definiteness | None:
    """The most that the rules prove, from the names in the formula or from its expression."""
    if (kernel.definite and kernel.dim in (None, dim)) or kernel.as_gaussian:
        return Definiteness(-1, strict=True)
    if kernel.parameters:
        return Definiteness(-1, False) if is_semidefinite(kernel.expression, dim) else None
    found = [definiteness(kernel.expression, dim)]
    if kernel.outline:
        found.append(kernel.outline.definiteness(dim))
    return min(filter(None, found), key=lambda each: (each.degree, not each.strict), default=None)


@functools.lru_cache(maxsize=256)
def _in_dimension(kernel: Kernel, dim: int) -> Kernel:
    kernel.check_dim(dim)
    expression = in_dimension(kernel.expression, dim)
    definite = True if _is_definite(kernel, dim) else kernel.definite
    if (expression, definite) == (kernel.expression, kernel.definite):
        return kernel
    return replace(kernel, expression=expression, definite=definite, dim=dim)
