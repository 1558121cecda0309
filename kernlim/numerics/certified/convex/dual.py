"""The dual of a piecewise quadratic loss, as a quadratic program. Limits use it too."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from kernlim.core.data import Point, group_equal
from kernlim.numerics.certified.arrays import objects
from kernlim.numerics.certified.qp import Hessian, Program
from kernlim.numerics.certified.qp.program import Array
from kernlim.theory.losses import Loss, Term


@dataclass(frozen=True)
class Pooled:
    """Identical rows as one: `count` of them at distinct point number `point`."""

    point: int
    target: fmpq
    count: int

    def term(self, loss: Loss) -> Term:
        """`count` times the loss. Its multiplier is the sum of those rows'."""
        target, lower, upper, curvature, tube = loss.term(self.target)
        ends = (None if end is None else end * self.count for end in (lower, upper))
        return Term(target, next(ends), next(ends), curvature / self.count, tube)


class Rows:
    """The data, by distinct point. `groups` lists the rows at each of the `points`."""

    def __init__(self, points: Sequence[Point], targets: Sequence[fmpq]) -> None:
        self.groups = group_equal(points)
        self.points = tuple(points[group[0]] for group in self.groups)
        self.pooled: list[Pooled] = []
        # The pooled row that each row went into.
        self.owners = np.zeros(len(points), np.intp)
        for point, group in enumerate(self.groups):
            for same in group_equal([(targets[row],) for row in group]):
                self.owners[[group[i] for i in same]] = len(self.pooled)
                self.pooled.append(Pooled(point, targets[group[same[0]]], len(same)))
        # The distinct point of each pooled row, and of each row.
        self.places = np.array([pooled.point for pooled in self.pooled], np.intp)
        self.row_places = self.places[self.owners]

    def totals(self, multipliers: Any) -> Array:
        """The sum of the pooled rows' multipliers at each distinct point."""
        totals = objects([0] * len(self.points))
        for point, multiplier in zip(self.places, multipliers, strict=True):
            totals[point] += multiplier
        return totals


def dual_program(terms: Sequence[Term], left: Array, right: Array | None, free: Any) -> Program:
    """Minimise ½uᵀQu + Σ (½·curvature·u² − yu + tube·|u|) in the box, with `free`·u = 0.

    Q = left·right is K/(2nλ), and `free` holds the values of each unpenalised function. The
    fitted values are Qu + freeᵀλ, and the primal's least value is minus this program's.
    """
    targets, lower, upper, curvatures, tubes = zip(*terms, strict=True)
    hessian = Hessian(left, right, objects(curvatures))
    return Program(hessian, -objects(targets), lower, upper, free, kinks=tubes)
