"""The one kernel that a `KernelTree` amounts to, and the white noise that it adds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy
from flint import fmpq

from kernlim.core.data import Point
from kernlim.core.errors import LimitError, OutsideMethodError
from kernlim.model.kernel_tree import UNIT_WIDTH, Combination, KernelTree, Leaf, Power, fold, leaves
from kernlim.model.problem import Problem
from kernlim.model.spellings import Width
from kernlim.theory.algebra import RATIONALS, NotRationalError, evaluate, from_sympy, to_sympy
from kernlim.theory.constants import applied, hidden
from kernlim.theory.kernels import Kernel, read_kernel
from kernlim.theory.kernels.formula import coordinates, dot, parse_formula, r, write_formula
from kernlim.theory.kernels.named import NAMES, in_dimension
from kernlim.theory.matern import Matern


def with_kernel_of(tree: KernelTree, problem: Problem) -> Problem:
    """The problem with the tree's kernel, width and amplitude in place of its own."""
    kernel, width, amplitude = single_kernel(tree, problem.dim)
    points, kernel = width.scaled(problem.given_points), kernel.in_dimension(problem.dim)
    return replace(problem, kernel=kernel, points=points, width=width, amplitude=amplitude)


def leaf_problem(leaf: Leaf, problem: Problem) -> Problem:
    """A problem whose matrix is that of one leaf, other than white noise, on the same rows."""
    assert leaf.kernel is not None
    kernel = leaf.kernel if leaf.kernel.radial else leaf.kernel.in_dimension(problem.dim)
    points = leaf.width.scaled(problem.given_points)
    return Problem(kernel, points, problem.target_columns[:1], leaf.width, amplitude=leaf.amplitude)


def single_kernel(tree: KernelTree, dim: int) -> tuple[Kernel, Width, fmpq]:
    """The kernel, width and amplitude of the tree without its white noise."""
    if isinstance(tree, Leaf) and tree.kernel and tree.amplitude == 1 and _takes(tree.kernel, dim):
        return tree.kernel, tree.width, tree.amplitude
    varying = [(x.kernel, x.width) for x in leaves(tree) if x.kernel and x.kernel.variables]
    width = _common_width(varying)
    try:
        whole = read_kernel(_text(tree, width, dim))
    except LimitError as error:
        raise LimitError(f"The model's kernel cannot be written as one formula. {error}") from None
    factor, shape = whole.expression.as_coeff_Mul()
    for kernel, _ in varying:  # A multiple of a named kernel keeps that one's fast routes.
        own_factor, own_shape = kernel.expression.as_coeff_Mul()
        if shape == own_shape and factor / own_factor > 0 and _takes(kernel, dim):
            return kernel, width, from_sympy(factor / own_factor)
    return whole, width, fmpq(1)


def _common_width(varying: list[tuple[Kernel, Width]]) -> Width:
    """Different widths go into the formula, so that the points stay the floats that they are.

    But a Matérn without a closed form must be a function of r, to have its value at r = 0.
    """
    axes = {width.axes for kernel, width in varying if kernel.expression.has(Matern)}
    if len(axes) > 1:
        raise OutsideMethodError(
            "Two Matérn kernels of a general nu cannot be one formula where one has its own "
            "length scale for each axis. Give one of them a nu of 0.5, 1.5 or 2.5."
        )
    widths = {width for _, width in varying}
    return widths.pop() if len(widths) == 1 else Width(fmpq(1), next(iter(axes), None))


def _takes(kernel: Kernel, dim: int) -> bool:
    """`periodic` is a name only on a line, but scikit-learn uses its formula anywhere."""
    parts = kernel.outline.parts.values() if kernel.outline else ()
    return all(dim <= part.max_dim for part in parts)


def _text(tree: KernelTree, common: Width, dim: int) -> str:
    """Names are kept where they can be, since theorems come with them."""
    if isinstance(tree, Power):
        return f"({_text(tree.base, common, dim)})**({tree.exponent})"
    if isinstance(tree, Combination):
        left, right = (_text(part, common, dim) for part in (tree.left, tree.right))
        return f"{left} + {right}" if tree.operation == "sum" else f"({left})*({right})"
    kernel, width = tree.kernel, tree.width
    name, _, arguments = kernel.name.removesuffix(")").partition("(") if kernel else ("", "", "")
    if kernel and name in NAMES and tree.amplitude == 1 and _takes(kernel, dim):
        if width == common:
            return kernel.name
        if kernel.radial and not (width.axes or common.axes):
            sigma = write_formula(applied(sympy.Pow, to_sympy(width.squared), sympy.S.Half))
            return f"{name}({arguments}{', ' if arguments else ''}width={sigma})"
    return write_formula(_leaf_formula(tree, common, dim))


def _leaf_formula(leaf: Leaf, common: Width, dim: int) -> sympy.Expr:
    """In variables that are divided by the `common` width, and not by the leaf's own."""
    if leaf.kernel is None:
        return sympy.S.Zero
    pairs = zip(_squared_widths(common, dim), _squared_widths(leaf.width, dim), strict=True)
    squares = [to_sympy(new / old) for new, old in pairs]
    ratios = [applied(sympy.Pow, square, sympy.S.Half) for square in squares]
    x, z = coordinates("x", dim), coordinates("z", dim)
    values = {u: ratio * u for u, ratio in zip(x + z, ratios * 2, strict=True)}
    if len(set(squares)) == 1:
        values |= {r: ratios[0] * r, dot: squares[0] * dot}
    else:
        axes = list(zip(squares, x, z, strict=True))
        values[r] = sympy.sqrt(sympy.Add(*(square * (a - b) ** 2 for square, a, b in axes)))
        values[dot] = sympy.Add(*(square * a * b for square, a, b in axes))
    expression = in_dimension(leaf.kernel.expression, dim)
    return to_sympy(leaf.amplitude) * (
        expression if leaf.width == common else hidden(expression, values)
    )


def _squared_widths(width: Width, dim: int) -> list[fmpq]:
    return [axis * axis for axis in width.axes] if width.axes else [width.squared] * dim


def _power(base: sympy.Expr, exponent: fmpq) -> sympy.Expr:
    """Through the parser, which bounds a power before SymPy multiplies it out."""
    return parse_formula(f"({write_formula(base)})**({exponent})")


def white_noise(tree: KernelTree, points: Sequence[Point]) -> list[fmpq]:
    """What the white parts add to κ(x, x) at each point. In a product, that depends on x."""
    if all(leaf.kernel for leaf in leaves(tree)):
        return [fmpq(0)] * len(points)
    dim = len(points[0])
    x, z = coordinates("x", dim), coordinates("z", dim)

    def diagonal(leaf: Leaf, with_noise: bool) -> sympy.Expr:
        if leaf.kernel is None:
            return to_sympy(leaf.amplitude) if with_noise else sympy.S.Zero
        if r in leaf.kernel.variables:  # Each of scikit-learn's is 1 at r = 0.
            return to_sympy(leaf.amplitude)
        return hidden(_leaf_formula(leaf, UNIT_WIDTH, dim), dict(zip(z, x, strict=True)))

    noise = fold(tree, lambda leaf: diagonal(leaf, True), _power)
    noise -= fold(tree, lambda leaf: diagonal(leaf, False), _power)
    exact = np.array(points, object)
    variables = {dot: (exact * exact).sum(axis=1), **dict(zip(x, exact.T, strict=True))}
    try:
        return list(np.full(len(points), fmpq(0), object) + evaluate(noise, variables, RATIONALS))
    except NotRationalError:
        raise OutsideMethodError(
            "A WhiteKernel under a fractional power, or times an irrational κ(x, x), gives a "
            "ridge that is not rational. Add the WhiteKernel last, as a term of its own."
        ) from None
