"""The gradient of the log-likelihood: ∂L = ½·Σᵢⱼ (ccᵀ − H)ᵢⱼ·∂Aᵢⱼ, where H takes y to c.

The sum goes tile by tile, over one triangle, so that no ∂A is ever whole.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import sympy
from flint import arb

from kernlim.core.errors import OutsideMethodError
from kernlim.core.progress import counted
from kernlim.model.kernel_tree import KernelTree, Leaf, Power, fold, theta_names
from kernlim.model.problem import Problem
from kernlim.model.tree_formula import leaf_problem
from kernlim.numerics.arithmetic.arrays import Entries, column, each
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.arithmetic.precision import Number
from kernlim.numerics.certified.square.routes.base import Route
from kernlim.numerics.certified.tiles import Balls, Block, Tile, lower_tiles, tile_gram
from kernlim.theory.algebra import BALLS, evaluate
from kernlim.theory.kernels import Kernel, r2
from kernlim.theory.kernels.derivatives import kernel_slopes, stretch_slope
from kernlim.theory.kernels.formula import coordinates, dot, r
from kernlim.theory.kernels.parameters import own_parameters

_SQUARED_DISTANCE, _DOT = Kernel("r**2", r**2), Kernel("dot", dot)


class _Change(NamedTuple):
    """A tile of some ∂A: the `factor` times each of the `blocks`, entry by entry."""

    factor: Number | int
    blocks: tuple[Block, ...] = ()

    def times(self, factor: Number | int, *blocks: Block) -> "_Change":
        return _Change(self.factor * factor, self.blocks + blocks)


def likelihood_gradient(route: Route, left: Entries, right: Entries) -> Entries:
    """In each of the problem's `gradient_names`, with the others held fixed.

    H is A⁻¹ − left·rightᵀ. There is a column for each target. Ridges of the rows' own all grow
    alike.
    """
    system, problem, coefficients = route.system, route.system.problem, route.coefficients()
    sides = np.hstack([coefficients, left]), np.hstack([coefficients, right])
    tiles = counted("Differentiating the matrix", lower_tiles(system.n))
    slopes = np.sum([_tile_slopes(route, tile, *sides) for tile in tiles], axis=0)
    if problem.kernel_tree:
        return np.asarray(slopes)
    widths = problem.axis_widths or [arb(problem.width_squared).sqrt()]
    by_width = [-part / width for part, width in zip(slopes, widths, strict=False)]
    diagonal = route.inverse_diagonal() - (left * right).sum(axis=1)
    by_row = (coefficients * coefficients - diagonal[:, None]) / 2
    by_alpha = (by_row / column(problem.sample_weights or [1] * system.n)).sum(axis=0)
    # ∂A = (A − D)/amplitude, and Σ (ccᵀ − H)∘A = yᵀc − (n − m), for a tail of m terms.
    fits = (system.sides[:, : system.targets] * coefficients).sum(axis=0)
    by_noise = (by_row * system.shares[:, None]).sum(axis=0) * system.alpha()
    by_scale = (fits - (system.n - system.tail_size)) / 2 - by_noise
    return np.array([*by_width, by_scale / problem.amplitude, by_alpha, *slopes[len(widths) :]])


def _tile_slopes(route: Route, tile: Tile, left: Entries, right: Entries) -> Entries:
    """The share of a tile and of its mirror image, with a row for each ∂A."""
    targets, changes = route.system.targets, list(_changes(route.system.problem, tile))
    slopes = np.full((len(changes), targets), arb(0), object)
    rows = [row for row, change in enumerate(changes) if not arb(change.factor).is_zero()]
    ones = Balls(functools.partial(np.full, tile.shape, arb(1), object))
    blocks = [changes[row].blocks or [ones] for row in rows]
    found = route.contractions(tile, blocks, right[tile.columns])
    for row, (moved, trace) in zip(rows, found, strict=True):
        forms = (left[tile.rows] * moved).sum(axis=0)
        slopes[row] = (forms[:targets] + (forms[targets:].sum() - trace)) * changes[row].factor
    return slopes / 2 if tile.is_diagonal else slopes


def _changes(problem: Problem, tile: Tile) -> Iterator[_Change]:
    """The rows' operators commute with a derivative in any parameter of the kernel."""
    if problem.kernel_tree:
        yield from _TreeMatrices(problem, tile).changes(problem.kernel_tree)
        return
    yield from _stretches(problem, tile)
    for own in own_parameters(problem.kernel):
        yield _Change(1, (tile_gram(problem, tile, own.slope),))


class _TreeMatrices:
    """A tile of the matrix of each part of a kernel tree, and its derivatives."""

    def __init__(self, problem: Problem, tile: Tile) -> None:
        self.problem, self.tile = problem, tile
        self._leaf_problem = functools.cache(functools.partial(leaf_problem, problem=problem))
        self._of_leaf = functools.cache(self._leaf_block)

    def _leaf_block(self, leaf: Leaf) -> Block:
        if leaf.kernel is not None:
            return tile_gram(self._leaf_problem(leaf), self.tile)
        return Balls(functools.partial(self._noise, leaf))

    def _noise(self, leaf: Leaf) -> Entries:
        noise = np.full(self.tile.shape, arb(0), object)
        if self.tile.is_diagonal:
            np.fill_diagonal(noise, arb(leaf.amplitude))
        return noise

    def _balls(self, tree: KernelTree) -> Entries:
        return np.asarray(fold(tree, lambda leaf: self._of_leaf(leaf).balls(), BALLS.power))

    def _value(self, tree: KernelTree) -> _Change:
        if not isinstance(tree, Leaf):
            return _Change(1, (Balls(functools.partial(self._balls, tree)),))
        if tree.kernel is None and not self.tile.is_diagonal:
            return _Change(0)
        if tree.kernel and not tree.kernel.variables:
            return _Change(evaluate(tree.kernel.expression, {}, BALLS) * tree.amplitude)
        return _Change(1, (self._of_leaf(tree),))

    def changes(self, tree: KernelTree) -> Iterator[_Change]:
        """∂A/∂θ for each hyperparameter, by the rules for sums, products and powers."""
        if not theta_names(tree):
            return
        if isinstance(tree, Leaf):
            yield from self._changes_of_leaf(tree)
        elif isinstance(tree, Power):
            lowered = Balls(functools.partial(self._lowered, tree))
            yield from (change.times(tree.exponent, lowered) for change in self.changes(tree.base))
        else:
            for part, other in ((tree.left, tree.right), (tree.right, tree.left)):
                factor, blocks = _Change(1) if tree.operation == "sum" else self._value(other)
                yield from (change.times(factor, *blocks) for change in self.changes(part))

    def _lowered(self, tree: Power) -> Entries:
        """With the exponent less by 1."""
        base = self._balls(tree.base)
        if tree.exponent < 1 and any(entry.is_zero() for entry in base.flat):
            raise OutsideMethodError(
                "A kernel with the value 0 is raised to a power below 1, which has no "
                "derivative there. Fix its hyperparameters."
            )
        return np.broadcast_to(np.array(BALLS.power(base, tree.exponent - 1)), base.shape)

    def _changes_of_leaf(self, leaf: Leaf) -> Iterator[_Change]:
        problem = self._leaf_problem(leaf) if leaf.kernel else self.problem
        stretches = functools.cache(lambda: list(_stretches(problem, self.tile)))
        for _, parameter, power in leaf.theta:
            if parameter == leaf.width_count or power == 0:
                yield self._value(leaf).times(power)
            elif parameter < leaf.width_count:
                yield stretches()[parameter].times(-power)
            else:
                own = own_parameters(problem.kernel)[parameter - leaf.width_count - 1]
                factor = evaluate(own.value, {}, BALLS) * power
                yield _Change(factor, (tile_gram(problem, self.tile, own.slope),))


def _stretches(problem: Problem, tile: Tile) -> Iterator[_Change]:
    """−σₐ·∂A/∂σₐ for each axis a; or, for a single width, their sum."""
    kernel, axes = problem.kernel, range(problem.dim)
    groups = [[axis] for axis in axes] if problem.axis_widths else [list(axes)]
    if problem.operators:
        for group in groups:
            yield _Change(1, (tile_gram(problem, tile, _stretch(kernel, group, problem.dim)),))
        return
    rows, columns = problem.points[tile.rows], problem.points[tile.columns]

    def on_axes(formula: Kernel, group: Sequence[int]) -> Gram:
        left, right = ([tuple(x[a] for a in group) for x in side] for side in (rows, columns))
        return Gram(formula, problem.width_squared, left, None if tile.is_diagonal else right)

    @functools.cache
    def slope(symbol: sympy.Symbol) -> Gram:
        derivative = stretch_slope(kernel, symbol)
        if symbol in (r, dot):
            return tile_gram(problem, tile, derivative)
        return Gram(derivative, problem.width_squared, rows, columns, problem.amplitude)

    def over_squares() -> Entries:
        squares = on_axes(_SQUARED_DISTANCE, axes).balls()
        return np.asarray(slope(r).balls() / each(lambda t: 1 if t.is_zero() else t, squares))

    @functools.cache
    def per_square() -> _Change:
        """r·∂κ/∂r over r², which is 2·∂κ/∂r² where that has a value at r = 0."""
        in_r2 = kernel_slopes(kernel)[r2] if kernel.radial else None
        if in_r2 and evaluate(in_r2.in_r2, {r2: arb(0)}, BALLS).is_finite():
            return _Change(2, (tile_gram(problem, tile, in_r2),))
        return _Change(1, (Balls(over_squares),))

    def terms(group: Sequence[int]) -> Iterator[_Change]:
        if r in kernel.variables and len(groups) == 1:
            yield _Change(1, (slope(r),))
        elif r in kernel.variables:
            yield per_square().times(1, on_axes(_SQUARED_DISTANCE, group))
        if dot in kernel.variables:
            yield _Change(2, (slope(dot), on_axes(_DOT, group)))
        for letter in "xz":
            for symbol in kernel.variables & {coordinates(letter, problem.dim)[a] for a in group}:
                yield _Change(1, (slope(symbol),))

    for group in groups:
        yield _summed(list(terms(group)))


def _summed(terms: Sequence[_Change]) -> _Change:
    def total() -> Entries:
        products = (math.prod((b.balls() for b in t.blocks), start=t.factor) for t in terms)
        return np.asarray(sum(products))

    if len(terms) > 1:
        return _Change(1, (Balls(total),))
    return terms[0] if terms else _Change(0)


def _stretch(kernel: Kernel, axes: Sequence[int], dim: int) -> Kernel:
    """The same for these axes as one formula, to which operators can be applied."""
    pairs = [(coordinates("x", dim)[a], coordinates("z", dim)[a]) for a in axes]
    own = kernel.variables & {symbol for pair in pairs for symbol in pair}
    terms = [stretch_slope(kernel, symbol).expression for symbol in own]
    if r in kernel.variables and len(axes) == dim:
        terms.append(stretch_slope(kernel, r).expression)
    elif r in kernel.variables:
        terms += [2 * kernel_slopes(kernel)[r2].expression * (x - z) ** 2 for x, z in pairs]
    if dot in kernel.variables:
        terms += [2 * stretch_slope(kernel, dot).expression * x * z for x, z in pairs]
    return Kernel(f"the derivative of {kernel.name} in its width", sympy.Add(*terms))
