"""TAT in slices, built a tile at a time. T is diagonal, and brings the entries to about 1.

It holds powers of two, so it commits no rounding. Mostly they are all the same.
"""

import contextlib
import statistics
from collections.abc import Iterator, Sequence

import numpy as np
from flint import arb, ctx

from kernlim.core.caching import cached_property
from kernlim.core.progress import counted
from kernlim.numerics.arithmetic.arrays import Entries, column, each
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.arithmetic.observed import observed_gram
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.arithmetic.sliced.balls import to_balls, to_slices, top_exponent
from kernlim.numerics.arithmetic.sliced.distances import squared_distances
from kernlim.numerics.arithmetic.sliced.kernel_tables import KernelTables
from kernlim.numerics.arithmetic.sliced.matrix import Sliced, exponent_above, power_of_two
from kernlim.numerics.arithmetic.sliced.sizes import WIDTH
from kernlim.numerics.arithmetic.sliced.sums import Window, bands
from kernlim.numerics.certified.square.routes.components import Components, Mask, nonzeros
from kernlim.numerics.certified.system import Probes, System
from kernlim.numerics.certified.tiles import TILE_SIDE, Balls, Block, Tile, lower_tiles, tile_gram
from kernlim.theory.kernels import r2

# For each row or column, log₂ of its scale.
Powers = Sequence[int]

# Powers this near the usual one are taken as that, which saves a product for each entry.
_NEAR = 3
# Entries below 1 fill the highest slice. Larger ones may take so many more.
_SPARE_PLACES = 3
# The kernel's values between one point and so many others show their size.
_SAMPLE = 16


def filling_bits(bits: int) -> int:
    """The most bits below 1 that take no more slices than these, for entries up to 2."""
    return ((bits + 2) // WIDTH + 1) * WIDTH - 3


def power_for(size: arb) -> int | None:
    """That of a row and column, which together bring an entry of this size just below 1."""
    return None if size.is_zero() else -exponent_above(size) // 2


def evened(powers: Sequence[int | None], usual: int | None = None) -> list[int]:
    """None is for a row of zeros, which any power suits."""
    if usual is None:
        usual = statistics.median_low([power for power in powers if power is not None] or [0])
    return [usual if power is None or abs(power - usual) <= _NEAR else power for power in powers]


def scales_of(powers: Powers) -> Entries | arb:
    """As a column, or as one number if they are all the same."""
    is_even = len(set(powers)) == 1
    return power_of_two(powers[0]) if is_even else column(map(power_of_two, powers))


def scaled(balls: Entries, rows: Powers, columns: Powers) -> tuple[Entries, int]:
    """M and e, such that M·2^e is the balls times the scales of their rows and columns."""
    left, right, common = scales_of(rows), scales_of(columns), 0
    for scales, powers in ((left, rows), (np.transpose(np.array(right)), columns)):
        if np.ndim(np.array(scales)):
            balls = balls * scales
        else:
            common += powers[0]
    return balls, common


def unscaled(matrix: Sliced, rows: Powers, columns: Powers) -> Entries:
    """The matrix times the scales of its rows and columns, in balls."""
    if len(set(rows)) == len(set(columns)) == 1:
        return to_balls(matrix.shifted(rows[0] + columns[0]))
    balls, common = scaled(to_balls(matrix), rows, columns)
    return np.asarray(balls * power_of_two(common)) if common else balls


def cut(balls: Entries, rows: Powers, columns: Powers, exponent: int) -> Sliced:
    """The balls times the scales of their rows and columns, in multiples of 2^exponent."""
    balls, common = scaled(balls, rows, columns)
    return to_slices(balls, exponent - common).shifted(common)


def cut_columns(sides: Entries, rows: Powers) -> tuple[Sliced, list[int]]:
    """With the rows scaled, and each column brought to about 1. The powers undo the latter."""
    balls, common = scaled(each(arb, sides), rows, [0])
    tops = evened(list(map(top_exponent, balls.T)))
    return cut(balls, [0], [-top for top in tops], -ctx.prec), [top + common for top in tops]


class SlicedSystem:
    """If `is_bordered`, the matrix is [A, P; Pᵀ, 0] in place of A."""

    def __init__(self, system: System, is_bordered: bool = False) -> None:
        self.system, self.powers = system, list[int]()
        self._tables = KernelTables(system.n**2 // 2)
        self.exponent = -filling_bits(ctx.prec)
        self._places = -self.exponent // WIDTH + 1 + _SPARE_PLACES
        size = system.n + system.tail_size * is_bordered
        # The tiles of the kernel's matrix that have exact zeros, each with its other entries.
        self._sparse: list[tuple[Tile, Mask]] = []
        parts = self._parts(is_bordered)
        self.matrix = Sliced.joined((size, size), self.exponent, self._places, parts)

    @property
    def is_even(self) -> bool:
        return len(set(self.powers)) == 1

    @cached_property
    def components(self) -> Components | None:
        """None where there is just one. A shift or a border is taken to link all rows."""
        if not self._sparse or self.system.is_shifted or self.matrix.shape[0] > self.system.n:
            return None
        links = np.ones(self.matrix.shape, bool)
        for tile, mask in self._sparse:
            links[tile], links.T[tile] = mask, mask
        found = Components(links)
        return found if found.labels.any() else None

    def _cut(
        self,
        block: Block,
        rows: Powers,
        columns: Powers,
        tables: KernelTables,
        tile: Tile | None = None,
    ) -> Sliced:
        """If the block is a `tile` of the kernel's matrix, its zeros are noted."""
        if len(set(rows)) == len(set(columns)) == 1 and tables.applies(block):
            common = rows[0] + columns[0]
            return tables.sliced(block, self.exponent - common).shifted(common)
        balls = block.balls()
        if tile and not (mask := nonzeros(balls)).all():
            self._sparse.append((tile, mask))
        return cut(balls, rows, columns, self.exponent)

    def sliced(self, block: Block) -> Sliced:
        """A block of another matrix of this size, to the working precision of its own entries."""
        if self._tables.applies(block):
            with contextlib.suppress(NeedsPrecisionError):
                if block.kernel.in_r2 == r2 and block.amplitude == 1:
                    return squared_distances(block, ctx.prec)
                if (unit := self._tables.unit_for(block)) is not None:
                    return self._tables.sliced(block, unit)
        balls = block.balls()
        return to_slices(balls, (top_exponent(balls) or 0) - ctx.prec)

    def _parts(self, is_bordered: bool) -> Iterator[tuple[Window, Sliced]]:
        n = self.system.n
        for tile in counted("Building the matrix", lower_tiles(n)):
            part = self._tile(tile)
            yield tile, part
            if not tile.is_diagonal:
                yield (tile.columns, tile.rows), part.T
        if is_bordered:
            border, powers = cut_columns(self._tail(slice(None)), self.powers)
            self.powers += [-power for power in powers]
            yield (slice(n), slice(n, None)), border
            yield (slice(n, None), slice(n)), border.T

    def _tail(self, rows: slice) -> Entries:
        return self.system.sides[rows, self.system.targets :]

    def _tile(self, tile: Tile) -> Sliced:
        system = self.system
        gram = system.gram if tile.shape[0] == system.n else tile_gram(system.problem, tile)
        if tile.is_diagonal:
            part = self._diagonal_tile(gram, tile.rows)
        else:
            gram.require_symmetric()
            rows, columns = (self.powers[side] for side in tile)
            part = self._cut(gram, rows, columns, self._tables, tile)
        if not system.is_shifted:
            return part
        root = arb(system.shift).sqrt()
        left, right = (
            cut(self._tail(side) * root, self.powers[side], [0], self.exponent) for side in tile
        )
        return part + left.times(right.T, power_of_two(self.exponent))

    def _diagonal_tile(self, gram: Gram, rows: slice) -> Sliced:
        """It also settles the powers of its rows."""
        system = self.system
        block, sizes = self._row_sizes(gram)
        ridges = system.shares[rows] * system.alpha()
        sizes = sizes + ridges
        if system.is_shifted:
            sizes += (self._tail(rows) ** 2).sum(axis=1) * system.shift
        own = list(map(power_for, sizes))
        usual = statistics.median_low(self.powers) if self.powers else None
        self.powers += (powers := evened(own, usual))
        part = self._cut(block, powers, powers, self._tables, Tile(rows, rows))
        if not system.ridge:
            return part
        noise = cut(ridges[None], [0], [2 * p for p in powers], self.exponent)
        return part + noise.as_diagonal()

    def _row_sizes(self, gram: Gram) -> tuple[Block, Entries | arb]:
        """The block, and about how large the kernel's values are in each of its rows."""
        problem = self.system.problem
        if problem.kernel.radial and not problem.operators:
            some = problem.points[:: problem.n // _SAMPLE + 1]
            sample = Gram(problem.kernel, problem.width_squared, some[:1], some, problem.amplitude)
            return gram, max(map(arb.abs_upper, sample.balls().flat))
        balls = gram.balls()
        if self.system.is_semidefinite:
            return Balls(lambda: balls), each(arb.abs_upper, balls.diagonal())
        tops = map(top_exponent, balls)
        sizes = [arb(0) if top is None else power_of_two(top) for top in tops]
        return Balls(lambda: balls), np.array(sizes, object)

    def kernel_at(self, probes: Probes, powers: Powers) -> Sliced:
        """Tk(x) times a scale of its own, one column a test point."""
        problem, points = self.system.problem, probes.points
        count = problem.n * len(points)
        tables = KernelTables(count) if count > 4 * self._tables.entries else self._tables

        def parts() -> Iterator[tuple[Window, Sliced]]:
            for columns in bands(len(points), TILE_SIDE):
                some = probes._replace(points=points[columns])
                for rows in bands(problem.n, TILE_SIDE):
                    own = problem.row_operators[rows] if problem.row_operators else None
                    gram = observed_gram(
                        problem.kernel,
                        problem.width_squared,
                        some.points,
                        some.operators,
                        problem.points[rows],
                        own,
                        problem.amplitude,
                    )
                    gram.require_symmetric()
                    part = self._cut(gram, powers[columns], self.powers[rows], tables)
                    yield (rows, columns), part.T

        return Sliced.joined((problem.n, len(points)), self.exponent, self._places, parts())
