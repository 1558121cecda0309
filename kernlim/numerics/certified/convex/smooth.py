"""The smooth losses: from Newton's approximation to a duality gap."""

import numpy as np
from flint import arb, ctx, fmpq

from kernlim.numerics.certified.arrays import Entries, each, midpoints, objects
from kernlim.numerics.certified.convex.expansion import Expansion
from kernlim.numerics.certified.convex.fit import Fit
from kernlim.numerics.certified.convex.machine import Machine
from kernlim.numerics.certified.convex.newton import Regression, low_rank_factor
from kernlim.numerics.certified.precision import NeedsPrecisionError
from kernlim.numerics.certified.ranges import NoMinimiserError, Span
from kernlim.numerics.certified.values import Number


def require_minimiser(machine: Machine) -> None:
    problem = machine.problem
    if problem.bias and machine.loss.classifies and len(set(problem.targets)) == 1:
        raise NoMinimiserError(
            f"No minimiser exists: with a single class, {machine.loss.name} loss falls towards 0 "
            "as the bias grows without bound. Drop the bias, or choose hinge loss."
        )


class SmoothFit(Fit):
    """For h = Qu, its best bias b, and s = −v′(h + b), the duality gap is ½(u − s)ᵀQ(u − s).

    `pooled` is u at each pooled row, and `level` encloses b.
    """

    pooled: Entries
    level: arb

    def __init__(
        self, machine: Machine, start: "SmoothFit | None" = None, expansion: Expansion | None = None
    ) -> None:
        self.machine, rows, bias = machine, machine.rows, machine.problem.bias
        self._adopt(expansion or machine.matrix())
        features, variances = (
            expansion.features() if expansion else low_rank_factor(self.matrix.left)
        )
        features = np.hstack([np.full((machine.size, bias + 0), arb(1)), features])[rows.places]
        penalties = np.concatenate([[arb(0)] * bias, 1 / variances])
        targets = objects([pooled.target for pooled in rows.pooled])
        counts = objects([pooled.count for pooled in rows.pooled])
        self._regression = Regression(machine.loss, features, penalties, targets, counts)
        theta = None
        # Rounding can change the pivots' order, so θ is rebuilt from the multipliers.
        if start is not None and start.gap * machine.size < fmpq(1, 2**20):
            theta = np.concatenate(
                [[start.level] * bias, start.pooled @ features[:, bias:] * variances]
            )
            fitted = self._regression.fitted(theta) - start.fitted[rows.places] - start.level
            theta = theta if all(abs(error) < 1 for error in fitted) else None
        theta = self._regression.minimise(theta)
        self.pooled = midpoints(-self._regression.rows(1, self._regression.fitted(theta)))
        self.weights = rows.totals(self.pooled)
        values = self.product[rows.places]
        self.level = self._best_offset(values, theta[0]) if bias else arb(0)
        errors = abs(self.weights + rows.totals(self._regression.rows(1, values + self.level)))
        distance = errors @ each(lambda entry: entry.abs_upper().sqrt(), self.diagonal)
        if not distance.is_finite():
            raise NeedsPrecisionError
        self.gap = (distance * distance).abs_upper()

    def _best_offset(self, values: Entries, guess: arb) -> arb:
        """The root of Σ v′(values + b), by one step of the interval Newton method."""
        around = guess + arb(0, arb(2) ** -min(20, ctx.prec // 4))
        slope = self._regression.rows(1, values + guess).sum()
        root: arb = guess - slope / self._regression.rows(2, values + around).sum()
        if not (root.is_finite() and around.contains_interior(root)):
            raise NeedsPrecisionError
        return root

    @property
    def offsets(self) -> Span:
        return self._offset, self._offset

    @property
    def _offset(self) -> Number:
        if not self.machine.problem.bias:
            return fmpq(0)
        # The best bias moves by no more than the fitted values do.
        return self.level + arb(0, max(value.rad() for value in map(arb, self.fitted)))

    def has_unique_bias(self) -> bool:
        return True

    def objective(self) -> Number:
        values = self.product[self.machine.rows.places] + self.level
        primal: arb = self._regression.rows(0, values).sum() + self.product @ self.weights / 2
        return primal.union(primal - self.gap)

    def totals(self) -> Entries:
        rows = self.machine.rows
        return rows.totals(-self._regression.rows(1, self.fitted[rows.places] + self._offset))

    def multipliers(self) -> list[Span]:
        machine = self.machine
        values = self.fitted[machine.rows.row_places]
        targets = each(arb, objects(machine.problem.targets))
        return [(u, u) for u in -machine.loss.derivative(1, values + self._offset, targets)]
