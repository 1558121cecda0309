"""A kernel and its derivatives in float64, at σ = 1, made from its SymPy definition."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy
from flint import fmpq
from scipy import special
from scipy.linalg import lapack

from kernlim.core.caching import cached_property
from kernlim.core.errors import InputError, shorten
from kernlim.numerics.estimators.floats.distances import (
    NEARLY_ZERO,
    fixed_order_distances,
    float_distances,
    mend_short_distances,
    value_noise,
)
from kernlim.numerics.estimators.floats.points import (
    Floats,
    Points,
    dense,
    kernel_blocks,
    pairwise_product,
    squared_norms,
)
from kernlim.theory.algebra import FUNCTIONS, Numbers, evaluate
from kernlim.theory.kernels import Kernel, r2
from kernlim.theory.kernels.derivatives import kernel_slopes
from kernlim.theory.kernels.formula import dot
from kernlim.theory.matern import Matern
from kernlim.theory.sparse_gradient import read_definite_kernel

# A pivot of Kz that is smaller than this, relative to the largest, is mostly rounding error.
_DEPENDENT = 1e-13


def _matern(order: float, u: Floats) -> Floats:
    """Upwards from an order in (0, 1], by a recurrence whose terms are all positive."""
    steps = math.ceil(order) - 1
    nu, near = order - steps, np.minimum(u, 1e4)

    def directly(nu: float) -> Floats:
        values: Floats = 2 * (near / 2) ** nu * special.kv(nu, near) * special.rgamma(nu)
        return values

    lower = directly(nu)
    value = directly(nu + 1) if steps else lower
    for k in range(1, steps):
        lower, value = value, value + near * near * lower / (4 * (nu + k) * (nu + k - 1))
    # A small order is still far from 1 at the distance that stands for 0.
    return np.where(u * u < 1e10 * NEARLY_ZERO, 1.0, value)


_FUNCTIONS: dict[sympy.FunctionClass, Any] = {
    function: getattr(np, function.__name__, None) or getattr(special, function.__name__, None)
    for function in FUNCTIONS
} | {
    sympy.Pow: np.power,
    sympy.Abs: np.abs,
    sympy.sinc: lambda x: np.sinc(x / np.pi),
    sympy.sech: lambda x: 1 / np.cosh(x),
    sympy.cot: lambda x: 1 / np.tan(x),
    sympy.coth: lambda x: 1 / np.tanh(x),
    sympy.besselj: special.jv,
    sympy.bessely: special.yv,
    sympy.besseli: special.iv,
    sympy.besselk: special.kv,
    Matern: _matern,
    sympy.Max: lambda *values: functools.reduce(np.maximum, values),
    sympy.Min: lambda *values: functools.reduce(np.minimum, values),
}


class _Float64:
    def constant(self, number: sympy.Expr) -> float:
        return float(number.p / number.q if number.is_Rational else number)

    def power(self, base: Floats, exponent: fmpq) -> Floats:
        return base ** float(exponent)

    def call(self, function: sympy.FunctionClass, *arguments: Floats) -> Numbers:
        return _FUNCTIONS[function](*arguments)


FLOAT64 = _Float64()


def whiten(gram: Floats, jitter: float = 0) -> Floats:
    """T with TᵀKzT = I, so that K(x, Z)T is the whitened map: equations (41)–(43).

    `jitter` raises the diagonal of Kz by that fraction. Without it, a vector that float64
    cannot tell from a combination of the others gets a zero row, and T has fewer columns.
    """
    if jitter:
        raised = gram.copy()
        raised.flat[:: len(gram) + 1] *= 1 + jitter
        factor, failed = lapack.dpotrf(raised)
        if not failed:
            inverse: Floats = lapack.dtrtri(factor)[0]
            return inverse
    factor, pivots, rank, _ = lapack.dpstrf(gram, tol=_DEPENDENT * gram.diagonal().max())
    whitener = np.zeros((len(gram), max(rank, 1)))
    if rank:
        whitener[pivots[:rank] - 1] = lapack.dtrtri(np.triu(factor[:rank, :rank]))[0]
    return whitener


class FloatKernel:
    """κ(x, z) for points that are already divided by σ."""

    def __init__(self, kernel: Kernel, *, slopes_in_x: bool = False) -> None:
        self.kernel, self.name, self.radial = kernel, kernel.name, kernel.radial
        self._symbols = tuple(kernel.in_r2.free_symbols)
        # The search can pass the corners of the named kernels, as it does the cusp of Matérn 1/2.
        slopes = kernel_slopes(kernel, rounded=kernel.outline is not None, in_x=slopes_in_x)
        self._slopes = {symbol: slope.in_r2 for symbol, slope in slopes.items()}

    def _arguments(self, points: Points, vectors: Points) -> dict[sympy.Symbol, Floats]:
        arguments = {}
        for symbol in self._symbols:
            if symbol is r2:
                arguments[r2] = float_distances(points, vectors)
                if points is vectors:
                    np.fill_diagonal(arguments[r2], NEARLY_ZERO)
                if self.has_cusp:
                    mend_short_distances(arguments[r2], points, vectors)
            elif symbol is dot:
                arguments[dot] = dense(points @ vectors.T)
            else:
                on_points = symbol.name[0] == "x"
                values = _column(points, symbol)[:, None] if on_points else _column(vectors, symbol)
                arguments[symbol] = np.broadcast_to(values, (points.shape[0], vectors.shape[0]))
        return arguments

    def __call__(self, points: Points, vectors: Points) -> Floats:
        values: Floats = evaluate(self.kernel.in_r2, self._arguments(points, vectors), FLOAT64)
        return values

    def pair_by_pair(self, points: Floats, vectors: Floats, sigma: float | Floats) -> Floats:
        """κ(x/σ, z/σ), each rounded in a way that does not depend on the other points."""
        arguments = {} if self.radial else self._arguments(points / sigma, vectors / sigma)
        if r2 in self._symbols:
            arguments[r2] = fixed_order_distances(points, vectors, sigma)
        if dot in self._symbols:
            arguments[dot] = pairwise_product(points / sigma, (vectors / sigma).T)
        values: Floats = evaluate(self.kernel.in_r2, arguments, FLOAT64)
        return values

    def diagonal(self, points: Points) -> Floats:
        """κ(x, x) for each point."""
        arguments = {}
        for symbol in self._symbols:
            if symbol is r2:
                arguments[r2] = np.full(points.shape[0], NEARLY_ZERO)
            elif symbol is dot:
                arguments[dot] = squared_norms(points)
            else:
                arguments[symbol] = _column(points, symbol)
        values: Floats = evaluate(self.kernel.in_r2, arguments, FLOAT64)
        return values

    def noise(self, vectors: Points) -> float:
        """The typical relative error of a value."""
        return value_noise(vectors, self.radial)

    def slopes(self, points: Points, vectors: Floats) -> Mapping[sympy.Symbol, Floats]:
        arguments = self._arguments(points, vectors)
        values = evaluate(sympy.Tuple(*self._slopes.values()), arguments, FLOAT64)
        slopes = dict(zip(self._slopes, values, strict=True))
        if r2 in slopes and self._has_roots:
            # Where x = z the slope meets the factor z − x = 0, but may itself be infinite.
            slopes[r2] = np.where(arguments[r2] > 1e-12, slopes[r2], 0)
        return slopes

    @cached_property
    def has_cusp(self) -> bool:
        """Whether the slope in r² divides by r, so that an error in a tiny r² is magnified."""
        powers = self._slopes[r2].atoms(sympy.Pow)
        return any(power.base == r2 and power.exp.is_negative for power in powers)

    @cached_property
    def _has_roots(self) -> bool:
        return any(power.base == r2 for power in self._slopes[r2].atoms(sympy.Pow))

    def times(self, points: Points, vectors: Points, matrix: Floats) -> Floats:
        """K(points, vectors) @ matrix, without holding K."""
        product = np.empty((points.shape[0], matrix.shape[1]))
        for rows in kernel_blocks(points, vectors):
            np.matmul(self(points[rows], vectors), matrix, out=product[rows])
        return product

    def check_on(self, points: Points) -> None:
        """Refuse a kernel that these points show to be unfit for a convex problem."""
        name = shorten(self.kernel.name)
        if not self._slopes:
            raise InputError(f"The kernel {name} does not depend on both points.")
        if self.kernel.definite and self.kernel.radial:
            return
        # A sample, and the row on which a kernel that grows would overflow first.
        rows = points.shape[0]
        sample = points[np.r_[0 : rows : rows // 200 + 1, squared_norms(points).argmax()]]
        gram = self(sample, sample)
        if not np.isfinite(gram).all():
            raise InputError(
                f"The kernel {name} is not finite on this data. Scale X, or give a larger sigma."
            )
        if self.kernel.definite:
            return
        slack = 1e-7 * len(gram) * np.abs(gram).max()
        if np.abs(gram - gram.T).max() > slack or np.linalg.eigvalsh(gram)[0] < -slack:
            raise InputError(
                f"The kernel {name} is not symmetric and positive definite on this data, "
                "so the problem has no minimum. Choose another, such as gaussian."
            )


def float_kernel(kernel: object, dim: int) -> FloatKernel:
    """An estimator's kernel, from its name or formula, for points of this dimension."""
    return _made(read_definite_kernel(kernel).in_dimension(dim))


_made = functools.lru_cache(maxsize=64)(FloatKernel)


def _column(points: Points, symbol: sympy.Symbol) -> Floats:
    """The coordinate that a symbol such as x2 or z2 stands for, of each point."""
    return dense(points[:, int(symbol.name[1:]) - 1])
