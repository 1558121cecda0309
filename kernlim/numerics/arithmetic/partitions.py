"""Equitable partitions: cells of points that all see the same kernel values in each cell.

A matrix maps vectors that are constant on such cells to others of that kind, and so does its
inverse. That is how the data's symmetries prove values to be exactly 0 or exactly equal.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from kernlim.numerics.arithmetic.arrays import Labels


def numbered(*columns: ArrayLike) -> Labels:
    """A number for each distinct row of these columns, from 0."""
    return np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1].ravel()


def view_of(matrix: Labels, cells: Labels, most_cells: int) -> Labels:
    """For each row of the matrix, its sorted pairs of a value and the cell of that column."""
    return np.sort(matrix * most_cells + cells, axis=1)


def refinements(cells: Labels, views: Callable[[Labels], Labels]) -> Iterator[Labels]:
    """Ever finer partitions, split by what each point sees of the last. The final one is stable."""
    count = 0
    while cells.max() + 1 > count:
        yield cells
        count, cells = cells.max() + 1, numbered(cells, views(cells))
