"""A problem's symmetric matrices, one tile at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from kernlim.model.problem import Problem
from kernlim.numerics.arithmetic.arrays import Entries
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.arithmetic.observed import observed_gram
from kernlim.numerics.arithmetic.sliced.sums import bands
from kernlim.theory.kernels import Kernel

# In balls, a tile with so many rows and columns takes about 40 MB.
TILE_SIDE = 400


class Tile(NamedTuple):
    rows: slice
    columns: slice

    @property
    def is_diagonal(self) -> bool:
        return self.rows == self.columns

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.stop - self.rows.start, self.columns.stop - self.columns.start


@dataclass(frozen=True, eq=False)
class Balls:
    """A block that is no kernel's matrix. Like one, it is not evaluated until it is needed."""

    balls: Callable[[], Entries]


Block = Gram | Balls


def lower_tiles(n: int) -> list[Tile]:
    """They cover the lower triangle. Each on the diagonal comes before the others in its rows."""
    sides = bands(n, TILE_SIDE)
    return [Tile(rows, columns) for k, rows in enumerate(sides) for columns in sides[k::-1]]


def tile_gram(problem: Problem, tile: Tile, kernel: Kernel | None = None) -> Gram:
    """amplitude·K on the tile, for the problem's own kernel or for another."""
    points, operators = problem.points, problem.row_operators
    left, right = (operators[side] if operators else None for side in tile)
    return observed_gram(
        kernel or problem.kernel,
        problem.width_squared,
        points[tile.rows],
        left,
        None if tile.is_diagonal else points[tile.columns],
        None if tile.is_diagonal else right,
        problem.amplitude,
    )
