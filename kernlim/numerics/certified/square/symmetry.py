"""Prove that a value is exactly 0, or exactly a mean of targets, from the data's symmetry.

Split the points into cells such that every point of a cell sees the same kernel values in each
cell (an equitable partition). Then A, and so A⁻¹, maps vectors that are constant on the cells
to such vectors. If u is one, and y − m sums to 0 on every cell, then uᵀA⁻¹(y − m) = 0. With a
bias, u = 1 shows that the bias is m. Without one, m must be 0.
"""

from collections.abc import Sequence

import numpy as np
from flint import fmpq

from kernlim.numerics.arithmetic.arrays import Labels
from kernlim.numerics.arithmetic.partitions import numbered, refinements, view_of


def balanced_mean(
    matrix: Labels, vector: Labels, targets: Sequence[fmpq], bias: bool
) -> fmpq | None:
    """That m, if there is one. Equal labels in `matrix` (A) or `vector` (u) mean equal entries."""
    y = np.array(targets, object)
    mean: fmpq = y.sum() / len(y) if bias else fmpq(0)
    for cells in refinements(numbered(vector), lambda cells: view_of(matrix, cells, len(y))):
        # An unbalanced cell has an unbalanced part, so it ends the search.
        if any((y[cells == cell] - mean).sum() != 0 for cell in range(cells.max() + 1)):
            return None
    return mean
