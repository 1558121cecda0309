"""The hinge problem at the working precision, by an active-set method on its dual.

The dual is to minimise ½‖Σ aᵢφᵢ‖² − Σ aᵢtᵢ with Σ aᵢ = pull, where tᵢ = signᵢ·margin and aᵢ lies
between 0 and signᵢ·costᵢ. Under a narrow kernel the rows differ in length by more than float64's
whole range, so each is judged beside the size of its own terms.
"""

from dataclasses import dataclass

import numpy as np
from flint import arb, arb_mat, ctx
from numpy.typing import NDArray

from kernlim.numerics.arithmetic.arrays import (
    Entries,
    Floats,
    ball_matrix,
    each,
    entries,
    midpoints,
)
from kernlim.numerics.estimators.floats.long_kernel import solved
from kernlim.numerics.estimators.inner.hinge_newton import middle_intercept

# The last bits of a sum that count as noise. The ridge that parts dependent rows takes half.
_NOISY_BITS = 40
_BATCH = 32
_ROUNDS = 50


@dataclass(frozen=True)
class LongHingeFit:
    """`noise` is the largest error of f on the rows that these bits leave."""

    value: float
    weights: Entries
    intercept: arb
    multipliers: Floats
    noise: float


class LongHinge:
    """The problem of `LinearHinge`, for features in long floats."""

    def __init__(
        self, features: Entries, signs: Floats, costs: Floats, margin: float, pull: float
    ) -> None:
        self.signs, self.costs, self.pull = signs, costs, pull
        lowest, highest = (each(arb, costs * (signs + side) / 2) for side in (-1, 1))
        none = each(arb, np.zeros(features.shape[1]))
        targets = each(arb, signs * margin)
        self.dual = _Dual(features, targets, lowest, highest, arb(pull), none, none)

    def solve(self, guess: Floats) -> LongHingeFit | None:
        """The solution, from multipliers that may be near it. None if the steps do not end."""
        dual, multipliers = self.dual, self._start(guess)
        room = np.minimum(
            midpoints(multipliers - dual.lowest), midpoints(dual.highest - multipliers)
        )
        free, batch = np.array([room.argmax()]), _BATCH + dual.features.shape[1]
        tried = np.zeros(len(guess), bool)
        for _ in range(_ROUNDS + len(guess) // 4):
            violations, noise = dual.violations(multipliers, free.tolist())
            wrong = np.flatnonzero((violations > 0) & ~tried)
            if not len(wrong):
                return self._fit(multipliers, noise)
            # A step costs as much as there are rows, so the worst are solved for by themselves.
            rows = np.r_[free, wrong[np.argsort(-violations[wrong])[:batch]]]
            part = multipliers[rows]
            if (kept := dual.among(rows, multipliers).descend(part, len(free))) is None:
                return None
            # Only while nothing moves do the rows that were tried stay settled.
            tried &= (part == multipliers[rows]).all()
            tried[rows] = True
            multipliers[rows], free = part, rows[kept]
        return None

    def _start(self, guess: Floats) -> Entries:
        """The guess, made feasible. With a pull, the shortest rows may make a better start."""
        clipped = self.signs * np.clip(self.signs * np.nan_to_num(guess), 0, self.costs)
        inside = (clipped != 0) & (np.abs(clipped) < self.costs)
        starts = [self._balanced(clipped, np.lexsort((-np.abs(clipped), ~inside)).tolist())]
        if self.pull:
            starts.append(self._balanced(clipped * 0, np.argsort(self.dual.lengths).tolist()))
        return min(starts, key=lambda start: (self.dual.weights(start) ** 2).sum().mid())

    def _balanced(self, guess: Floats, order: list[int]) -> Entries:
        """Change the multipliers in this order, until they add up to the pull."""
        multipliers = each(arb, guess)
        missing = self.pull - multipliers.sum()
        for row in order:
            wanted = (multipliers[row] + missing).mid()
            multipliers[row] = min(max(wanted, self.dual.lowest[row]), self.dual.highest[row])
            missing = wanted - multipliers[row]
        return multipliers

    def _fit(self, multipliers: Entries, noise: float) -> LongHingeFit:
        weights, sizes = self.dual.weights(multipliers), self.dual.sizes(multipliers)
        if (np.abs(weights) <= midpoints(sizes * last_bits(_NOISY_BITS))).all():
            weights = weights * 0
        corners = midpoints(self.dual.targets - times(self.dual.matrix, weights))
        intercept = middle_intercept(corners, self.signs, self.costs, self.pull).mid()
        loss = np.maximum(midpoints((corners - intercept) * self.signs), 0) @ self.costs
        value = float(weights @ weights / 2 + self.pull * intercept + loss)
        return LongHingeFit(value, weights, intercept, multipliers.astype(float), noise)


@dataclass
class _Dual:
    """The dual on some rows. The others add `base` to w, from terms as large as `base_sizes`."""

    features: Entries
    targets: Entries
    lowest: Entries
    highest: Entries
    pull: arb
    base: Entries
    base_sizes: Entries

    def __post_init__(self) -> None:
        self.matrix = ball_matrix(self.features)
        self.magnitudes = ball_matrix(np.abs(self.features))
        self.lengths = times(self.magnitudes, np.ones(len(self.base)))

    def among(self, rows: NDArray[np.intp], multipliers: Entries) -> "_Dual":
        others = multipliers.copy()
        others[rows] = arb(0)
        return _Dual(
            self.features[rows], self.targets[rows], self.lowest[rows], self.highest[rows],
            self.pull - others.sum(), self.weights(others), self.sizes(others),
        )  # fmt: skip

    def weights(self, multipliers: Entries) -> Entries:
        return midpoints(self.base + entries(ball_matrix(multipliers[None]) * self.matrix)[0])

    def sizes(self, multipliers: Entries) -> Entries:
        """The sizes of the sums that give w."""
        row = ball_matrix(np.abs(multipliers)[None])
        return midpoints(self.base_sizes + entries(row * self.magnitudes)[0])

    def violations(self, multipliers: Entries, free: list[int]) -> tuple[Entries, float]:
        """How fast moving each multiplier would lower the dual, and the largest noise in that."""
        first = min(free, key=lambda row: self.lengths[row])
        slopes = times(self.matrix, self.weights(multipliers)) - self.targets
        slopes = midpoints(slopes - slopes[first])
        noise = times(self.magnitudes, self.sizes(multipliers)) + np.abs(self.targets)
        noise = midpoints((noise + noise[first]) * last_bits(_NOISY_BITS))
        movable = np.where(slopes < 0, multipliers < self.highest, multipliers > self.lowest)
        movable[free] = False
        rates = np.abs(slopes)
        rates[~(movable & (rates > noise))] = arb(0)
        return rates, float(noise.max())

    def descend(self, multipliers: Entries, count: int) -> list[int] | None:
        """Make the multipliers optimal, from `count` free ones in front. Gives the free rows."""
        free = list(range(count))
        # Rows whose violation proved to be noise that came through the free rows.
        idle: list[int] = []
        for _ in range(_ROUNDS * len(multipliers)):
            violations = self.violations(multipliers, free)[0]
            violations[idle] = arb(0)
            entering = int(violations.argmax())
            if not violations[entering] > 0:
                return free
            before = multipliers[entering]
            free = sorted([*free, entering], key=lambda row: self.lengths[row])
            while (blocked := self._advance(multipliers, free)) is not None:
                free.remove(blocked)
            stuck = entering not in free and multipliers[entering] == before
            idle = [*idle, entering] if stuck else []
        return None

    def _advance(self, multipliers: Entries, free: list[int]) -> int | None:
        """Move the free multipliers towards their best values. A row that meets a bound ends it."""
        if len(free) == 1:
            return None
        now, best = multipliers[free], self._best(multipliers, free)
        allowed = np.clip(best, self.lowest[free], self.highest[free])
        outside = np.flatnonzero(allowed != best)
        if not len(outside):
            multipliers[free] = best
            return None
        shares = midpoints((allowed - now)[outside] / (best - now)[outside])
        first = outside[shares.argmin()]
        moved = midpoints(now + (best - now) * shares.min())
        multipliers[free] = np.clip(moved, self.lowest[free], self.highest[free])
        multipliers[free[first]] = allowed[first]
        return free[int(first)]

    def _best(self, multipliers: Entries, free: list[int]) -> Entries:
        """The free multipliers that put their rows on the margin. The first keeps the sum."""
        first, others = free[0], free[1:]
        fixed = multipliers.copy()
        fixed[free] = arb(0)
        fixed[first] = (self.pull - fixed.sum()).mid()
        steps = ball_matrix(self.features[others] - self.features[first]).mid()
        right = self.targets[others] - self.targets[first] - times(steps, self.weights(fixed))
        gram, ridge = entries(steps * steps.transpose()), last_bits(_NOISY_BITS // 2)
        # Rows of opposite signs may have the very same features.
        least = ridge * abs(self.targets[first] / (self.highest[first] - self.lowest[first]))
        scales = each(arb.rsqrt, gram.diagonal() + least)
        unit = gram * np.outer(scales, scales)
        np.fill_diagonal(unit, 1 + ridge)
        found = solved(ball_matrix(unit).mid(), ball_matrix((right * scales)[:, None]).mid())
        best = entries(found)[:, 0] * scales
        return midpoints(np.append(fixed[first] - best.sum(), best))


def last_bits(count: int) -> arb:
    return arb(2) ** (count - ctx.prec)


def times(matrix: arb_mat, vector: Entries | Floats) -> Entries:
    return entries((matrix * ball_matrix(vector[:, None])).mid())[:, 0]
