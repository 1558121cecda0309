"""The smooth losses: from Newton's approximation to a duality gap."""

import numpy as np
from flint import arb, ctx, fmpq

from kernlim.numerics.arithmetic.arrays import Entries, each, midpoints, objects
from kernlim.numerics.arithmetic.ldl import approx_low_rank_factor
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError, Number
from kernlim.numerics.certified.convex.expansion import FeatureMatrix
from kernlim.numerics.certified.convex.fit import Fit
from kernlim.numerics.certified.convex.problem import ConvexProblem
from kernlim.numerics.certified.ranges import NoMinimiserError, Span
from kernlim.numerics.optimize.newton import Regression


def require_minimiser(convex: ConvexProblem) -> None:
    problem = convex.problem
    if problem.bias and convex.loss.classifies and len(set(problem.targets)) == 1:
        raise NoMinimiserError(
            f"No minimiser exists: with a single class, {convex.loss.name} loss falls towards 0 "
            "as the bias grows without bound. Drop the bias, or choose hinge loss."
        )


class SmoothFit(Fit):
    """For h = Qu, its best bias b, and s = −v′(h + b), the duality gap is ½(u − s)ᵀQ(u − s).

    `pooled` is u at each pooled row, and `bias` encloses b.
    """

    pooled: Entries
    bias: arb

    def __init__(
        self,
        convex: ConvexProblem,
        start: "SmoothFit | None" = None,
        expansion: FeatureMatrix | None = None,
    ) -> None:
        self.convex, rows, free = convex, convex.rows, 1 if convex.problem.bias else 0
        self._adopt(expansion or convex.matrix())
        features, variances = (
            expansion.features() if expansion else approx_low_rank_factor(self.matrix.left)
        )
        features = np.hstack([np.full((convex.size, free), arb(1)), features])[rows.places]
        penalties = np.concatenate([[arb(0)] * free, 1 / variances])
        targets = objects([pooled.target for pooled in rows.pooled])
        weights = objects([pooled.weight for pooled in rows.pooled])
        self._regression = Regression(convex.loss, features, penalties, targets, weights)
        theta = None
        # Rounding can change the pivots' order, so θ is rebuilt from the multipliers.
        if start is not None and start.gap * convex.size < fmpq(1, 2**20):
            theta = np.concatenate(
                [[start.bias] * free, start.pooled @ features[:, free:] * variances]
            )
            fitted = self._regression.fitted(theta) - start.fitted[rows.places] - start.bias
            theta = theta if all(abs(error) < 1 for error in fitted) else None
        theta = self._regression.approx_minimiser(theta)
        self.pooled = midpoints(-self._regression.rows(1, self._regression.fitted(theta)))
        self.weights = rows.totals(self.pooled)
        values = self.product[rows.places]
        self.bias = self._best_bias(values, theta[0]) if free else arb(0)
        errors = abs(self.weights + rows.totals(self._regression.rows(1, values + self.bias)))
        distance = errors @ each(lambda entry: entry.abs_upper().sqrt(), self.diagonal)
        if not distance.is_finite():
            raise NeedsPrecisionError
        self.gap = (distance * distance).abs_upper()

    def _best_bias(self, values: Entries, guess: arb) -> arb:
        """The root of Σ v′(values + b), by one step of the interval Newton method."""
        around = guess + arb(0, arb(2) ** -min(20, ctx.prec // 4))
        slope = self._regression.rows(1, values + guess).sum()
        root: arb = guess - slope / self._regression.rows(2, values + around).sum()
        if not (root.is_finite() and around.contains_interior(root)):
            raise NeedsPrecisionError
        return root

    @property
    def biases(self) -> Span:
        return self._bias, self._bias

    @property
    def _bias(self) -> Number:
        if not self.convex.problem.bias:
            return fmpq(0)
        # The best bias moves by no more than the fitted values do.
        return self.bias + arb(0, max(value.rad() for value in map(arb, self.fitted)))

    def has_unique_bias(self) -> bool:
        return True

    def objective(self) -> Number:
        values = self.product[self.convex.rows.places] + self.bias
        primal: arb = self._regression.rows(0, values).sum() + self.product @ self.weights / 2
        return primal.union(primal - self.gap)

    def totals(self) -> Entries:
        rows = self.convex.rows
        return rows.totals(-self._regression.rows(1, self.fitted[rows.places] + self._bias))

    def multipliers(self) -> list[Span]:
        convex = self.convex
        values = self.fitted[convex.rows.row_places]
        targets = each(arb, objects(convex.problem.targets))
        slopes = convex.loss.derivative(1, values + self._bias, targets)
        return [(u, u) for u in -slopes * objects(convex.rows.row_weights)]
