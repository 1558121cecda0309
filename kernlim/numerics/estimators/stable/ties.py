"""Find where many entries of a matrix have the same rounding error, which then adds up in full.

Entries do if they are equal. They also do in part if some coordinates are discrete: pairs of rows
on the same levels have the same terms in their sums, though other coordinates make the sums differ.
"""

import math
from collections.abc import Iterator

import numpy as np

from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.estimators.floats.points import ROUNDING, blocks
from kernlim.numerics.estimators.stable.rounding import PROBES, frobenius

# Equal entries of a row are counted on one column in so many.
_SAMPLED = 4
# The safety factors cover levels with fewer rows than this.
_ROWS_OF_A_LEVEL = 12


def repeats_values(matrix: Floats) -> bool:
    """Judged on a corner below the diagonal, which is a fair sample as the rows are shuffled."""
    half = min(len(matrix) // 2, 64)
    sample = np.abs(matrix[half : 2 * half, :half])
    sample = sample[sample > ROUNDING * matrix.diagonal().max()]
    return len(np.unique(sample)) < 0.97 * len(sample)


def largest_ties(lower: Floats) -> Floats:
    """About how many entries share one value, in each row of a symmetric matrix.

    Only the lower triangle is read. Its first columns are a fair sample, as the rows are shuffled.
    """
    n = len(lower)
    width, negligible = n // _SAMPLED, ROUNDING * lower.diagonal().max()
    ties, places = np.ones(n), np.arange(1, width)
    for rows in blocks(n, n):
        sample = lower[rows, :width].copy()
        if rows.start < width:
            above = np.arange(n)[rows, None] < np.arange(width)
            np.copyto(sample, lower[:width, rows].T, where=above)
        sample.sort(axis=1)
        tied = sample[:, 1:] == sample[:, :-1]
        if tied.any():
            tied &= np.abs(sample[:, 1:]) > negligible
            run_starts = np.maximum.accumulate(np.where(tied, 0, places), axis=1)
            ties[rows] += _SAMPLED * (places - run_starts).max(axis=1)
    return ties


def _discrete_coordinates(points: Floats) -> Iterator[tuple[Floats, float]]:
    """Each one's values, and its spread as a share of the points' diameter."""
    ordered = np.sort(points, axis=0)
    spreads = ordered[-1] - ordered[0]
    # A level with so many rows spans that many places in the sorted column.
    span = _ROWS_OF_A_LEVEL - 1
    has_level = (ordered[span:] == ordered[:-span]).any(axis=0)
    diameter = frobenius(spreads)
    for column in np.flatnonzero(has_level & (spreads > 0)):
        yield points[:, column], spreads[column] / diameter


def level_sizes(points: Floats) -> Floats:
    """How many rows share a level with each row, averaged over the coordinates by their spread."""
    sizes = np.zeros(len(points))
    for values, share in _discrete_coordinates(points):
        _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
        sizes += share**2 * counts[levels]
    return sizes


def level_probes(points: Floats) -> Floats | None:
    """Random columns that agree on rows as far as their levels do, if there are any levels.

    An entry's mean square is the discrete coordinates' share of the squared diameter.
    """
    discrete = list(_discrete_coordinates(points))
    whole = math.hypot(*(share for _, share in discrete))
    if not whole:
        return None
    random = np.random.default_rng(0)
    phases = np.tile(random.uniform(0, 2 * math.pi, PROBES), (len(points), 1))
    for values, share in discrete:
        distinct, levels = np.unique(values, return_inverse=True)
        phases += (random.standard_normal((len(distinct), PROBES)) * (2 * share / whole))[levels]
    waves: Floats = math.sqrt(2) * whole * np.cos(phases)
    return waves
