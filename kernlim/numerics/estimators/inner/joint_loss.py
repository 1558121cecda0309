"""The joint hinge loss of many classes, with its corner rounded."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kernlim.numerics.estimators.floats.points import Floats, Indices
from kernlim.numerics.estimators.inner.class_loss import ClassLoss
from kernlim.numerics.estimators.inner.class_pairs import Inverse


@dataclass
class RoundedJointHinge(ClassLoss):
    """Σ costᵢ Σ max(0, 1 + f_k − f_codeᵢ) over the other classes k, rounded over the width `unit`.

    Below the level 0 a pair has no loss, up to 1 a curved one, and beyond that a linear one. The
    corner lies at the levels `centres`. Without them it lies at ½, and the solve is a rough one.
    """

    centres: Floats | None = None

    def shortfalls(self, unknowns: Floats) -> Floats:
        """1 + f_k − f_code, and 0 for a row's own class."""
        shortfalls = self.differences(unknowns)
        shortfalls += 1
        shortfalls.put(self.own, 0)
        return shortfalls

    def levels(self, unknowns: Floats) -> Floats:
        if self.centres is not None:
            return self.shortfalls(unknowns) / self.unit + self.centres
        levels = self.differences(unknowns / self.unit)
        levels += 0.5 + 1 / self.unit
        levels.put(self.own, 0)
        return levels

    def value(self, levels: Floats) -> float:
        shares = levels.clip(0, 1)
        losses = np.einsum("ki,ki->i", shares, levels) - np.einsum("ki,ki->i", shares, shares) / 2
        return self.unit * float(losses.astype(float) @ self.costs)

    def slopes(self, levels: Floats) -> Floats:
        slopes = levels.clip(0, 1)
        slopes *= self.unit * self.costs
        return slopes

    def inverse(self, levels: Floats) -> Inverse:
        pairs = self.pairs((levels > 0) & (levels < 1), self.codes)
        bends = self.costs[pairs.rows] / self.unit
        if self.centres is None:
            pairs, bends = pairs.thinned(bends)
        return pairs.inverse(bends, self.costs.mean() / self.unit)

    def on(self, rows: Indices, outer_pull: Floats) -> Self:
        """The loss of these rows, where the others only add that pull."""
        return replace(
            self,
            design=self.design[rows],
            codes=self.codes[rows],
            costs=self.costs[rows],
            centres=None if self.centres is None else self.centres.take(rows, axis=1),
            outer_pull=outer_pull,
        )
