"""Identical rows as one, for the solvers of every convex problem."""

from dataclasses import dataclass

import numpy as np
from flint import fmpq

from kernlim.core.data import group_equal
from kernlim.model.problem import Problem
from kernlim.numerics.arithmetic.arrays import Entries, objects
from kernlim.theory.losses import Loss, RowLoss


@dataclass(frozen=True)
class Pooled:
    """Identical rows as one: `count` of them from row `first` on, at distinct point `point`."""

    first: int
    point: int
    target: fmpq
    count: int

    def loss(self, loss: Loss) -> RowLoss:
        """`count` times the loss. Its multiplier is the sum of those rows'."""
        target, lower, upper, curvature, tube = loss.at(self.target)
        ends = (None if end is None else end * self.count for end in (lower, upper))
        return RowLoss(target, next(ends), next(ends), curvature / self.count, tube)


class PooledRows:
    """The data, by distinct point. `groups` lists the rows at each of the `points`."""

    def __init__(self, problem: Problem) -> None:
        points, targets = problem.points, problem.targets
        self.groups = group_equal(points)
        self.points = tuple(points[group[0]] for group in self.groups)
        self.pooled: list[Pooled] = []
        # The pooled row that each row went into.
        self.owners = np.zeros(len(points), np.intp)
        for point, group in enumerate(self.groups):
            for same in group_equal([(targets[row],) for row in group]):
                self.owners[[group[i] for i in same]] = len(self.pooled)
                first = group[same[0]]
                self.pooled.append(Pooled(first, point, targets[first], len(same)))
        # The distinct point of each pooled row, and of each row.
        self.places = np.array([pooled.point for pooled in self.pooled], np.intp)
        self.row_places = self.places[self.owners]

    def totals(self, multipliers: Entries) -> Entries:
        """The sum of the pooled rows' multipliers at each distinct point."""
        totals = objects([0] * len(self.points))
        for point, multiplier in zip(self.places, multipliers, strict=True):
            totals[point] += multiplier
        return totals
