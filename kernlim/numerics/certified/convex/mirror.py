"""Prove values exactly 0 where the data are their own negative, as with XOR or odd targets.

Put the problem beside its negative, which has −y for y and −f for f. Split the 2n points into
cells whose members have the same losses and see the same kernel values in each cell. Averaging
the multipliers over the cells cannot raise the dual objective, so some optimal ones are
constant on the cells. Where a point sees the same in both copies, h = −h.
"""

from collections.abc import Sequence

import numpy as np

from kernlim.core.data import Point
from kernlim.numerics.certified.arrays import Labels
from kernlim.numerics.certified.convex.machine import Machine


def _seen(labels: Labels, cells: Labels) -> Labels:
    """For each row of `labels` in each copy, the sorted pairs of kernel value and cell."""
    return np.vstack([np.sort(labels * cells.size + copy, axis=1) for copy in cells])


class Mirror:
    """The problem on some distinct `points`, outside which every multiplier is 0.

    If it is `balanced`, its optimal biases lie symmetrically about 0.
    """

    def __init__(self, machine: Machine, points: Sequence[int]) -> None:
        self.machine, self.points, self.balanced = machine, list(points), False
        groups = [[machine.problem.targets[row] for row in machine.rows.groups[i]] for i in points]
        targets = sorted(y for group in groups for y in group)
        if not (targets and machine.loss.is_even and targets[::-1] == [-y for y in targets]):
            return
        kinds: dict[str, int] = {}
        keys = [[str(sorted(sign * y for y in group)) for group in groups] for sign in (1, -1)]
        cells = np.array([[kinds.setdefault(key, len(kinds)) for key in copy] for copy in keys])
        labels, count = machine.system.gram.labels()[np.ix_(points, points)], 0
        while cells.max() + 1 > count:
            count = cells.max() + 1
            seen = np.column_stack([cells.ravel(), _seen(labels, cells)])
            cells = np.unique(seen, axis=0, return_inverse=True)[1].reshape(2, -1)
        self._cells = cells
        self.balanced = bool((np.sort(cells[0]) == np.sort(cells[1])).all())

    def vanishes(self, at: Sequence[Point]) -> list[bool]:
        """Whether the penalised part h is proved to be 0 at each point."""
        if not self.balanced:
            return [False] * len(at)
        seen = _seen(self.machine.system.cross_gram(at).labels()[:, self.points], self._cells)
        return [bool(same) for same in (seen[: len(at)] == seen[len(at) :]).all(axis=1)]

    def cancels(self, point: int) -> bool:
        """Whether some optimal multipliers sum to 0 at this distinct point."""
        if not (self.balanced and point in self.points):
            return False
        first, second = self._cells[:, self.points.index(point)]
        return bool(first == second)
