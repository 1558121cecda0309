"""A candidate for the true joint hinge problem's solution, and how far it may be from it."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from kernlim.core.caching import cached_property
from kernlim.numerics.estimators.floats.points import Floats, Indices
from kernlim.numerics.estimators.inner.hinge_newton import GAP_ACCEPTED, SUM_ROUNDING, Flags
from kernlim.numerics.estimators.inner.joint_loss import RoundedJointHinge

# A multiplier or an imbalance below this share of the largest, or of their sum, is rounding.
_NEGLIGIBLE = 1e-12
# The pairs on the margin are analysed if their matrix has no more entries than this.
_LARGEST_ANALYSIS = 4e7


@dataclass(frozen=True)
class JointFit:
    """`shares` are the pairs' multipliers over their costs, with a row for each class."""

    loss: RoundedJointHinge
    unknowns: Floats
    shares: Floats
    error: float = np.inf

    @cached_property
    def shortfalls(self) -> Floats:
        return self.loss.shortfalls(self.unknowns)

    @cached_property
    def value(self) -> float:
        loss = np.maximum(self.shortfalls, 0).sum(axis=0) @ self.loss.costs
        return float(np.square(self.unknowns[:, :-1]).sum() / 2 + loss)

    def multipliers(self) -> Floats:
        """Those of the scores."""
        return self.loss.multipliers(self.shares * self.loss.costs)

    @cached_property
    def _residual(self) -> Floats:
        """What is missing from w_k = Σ a_ik·φᵢ and, in the last column, from 0 = Σ a_ik."""
        residual: Floats = self.multipliers() @ self.loss.design
        residual[:, :-1] -= self.unknowns[:, :-1]
        return residual

    @cached_property
    def _unmet(self) -> Floats:
        """How far each multiplier is from the bound that its pair's shortfall calls for."""
        unmet: Floats = ((self.shortfalls > 0) - self.shares) * self.loss.costs
        return unmet

    @cached_property
    def _negligible(self) -> float:
        return _NEGLIGIBLE * float((self.shares.max(axis=0) * self.loss.costs).max())

    @cached_property
    def held(self) -> Flags:
        """The pairs that are on the margin, or should be."""
        return np.abs(self._unmet) > self._negligible

    @cached_property
    def largest_miss(self) -> float:
        return float(np.abs(self.shortfalls[self.held]).max(initial=0))

    @cached_property
    def _imbalance_price(self) -> float:
        """How far b may have to move for the multipliers to balance."""
        total = self.shares.sum(axis=0) @ self.loss.costs
        if np.abs(self._residual[:, -1]).max() <= _NEGLIGIBLE * total:
            return self.largest_miss
        return float(np.abs(self.shortfalls).max())

    @cached_property
    def slack(self) -> float:
        """The part of the gap that is left if w and the multipliers agree."""
        return float(np.vdot(self._unmet, self.shortfalls))

    @cached_property
    def gap(self) -> float:
        """The duality gap, as a sum of terms that cannot cancel."""
        imbalance = np.abs(self._residual[:, -1]).sum() * self._imbalance_price
        gap = float(np.square(self._residual[:, :-1]).sum() / 2 + self.slack + imbalance)
        return gap if np.isfinite(gap) else np.inf

    @property
    def converged(self) -> bool:
        return self.gap <= GAP_ACCEPTED * self.value

    @cached_property
    def bound(self) -> float:
        """The error of the scores on the rows, by ½‖w − w*‖² ≤ gap."""
        bound = self._imbalance_price + self.loss.reach() * math.sqrt(2 * self.gap)
        return bound if math.isfinite(bound) else math.inf

    def _estimate(self) -> float:
        """The same from the conditions for an optimum, which is far sharper with large costs."""
        pairs = self.loss.pairs(self.held, self.loss.codes)
        if len(pairs.rows) * self.unknowns.size > _LARGEST_ANALYSIS or not self.converged:
            return np.inf
        signs, features = pairs.incidence(), self.loss.design[pairs.rows, :-1]
        matrix = (signs[:, :, None] * features[:, None]).reshape(
            len(signs), features.shape[1] * pairs.classes
        )
        # The intercepts make up for what they can.
        made_up = np.linalg.pinv(signs, rtol=1e-9) @ matrix
        matrix -= signs @ made_up
        rounded_off = self.loss.multipliers(self._unmet * ~self.held) @ self.loss.design
        residual = self._residual + rounded_off
        missing = residual[:, :-1].ravel() - residual[:, -1] @ made_up
        left, lengths, _ = linalg.svd(matrix, full_matrices=False, overwrite_a=True)
        noise = SUM_ROUNDING * max(1, np.abs(self.unknowns[:, -1]).max())
        # Along each direction w moves until the misses are gone, or the multipliers run out.
        most = lengths * (self.loss.costs[pairs.rows] @ np.abs(left))
        moves = np.fmin((np.abs(self.shortfalls[self.held] @ left) + noise) / lengths, most)
        moved = np.linalg.norm(moves) + np.linalg.norm(missing)
        return float(self._imbalance_price + self.loss.reach() * moved)

    def finished(self, wanted: float) -> "JointFit":
        """With its `error`, and with the intercepts in the middle of the best ones."""
        error = self.bound if self.bound <= wanted else min(self.bound, self._estimate())
        # A long step along a flat direction magnifies its rounding, which no difference shows.
        unknowns = self.unknowns - self.unknowns.mean(axis=0)
        if self.converged:
            unknowns[:, -1] += middle_shift(
                self.shortfalls, self.shares * self.loss.costs, self.loss.costs, self.loss.codes
            )
        return replace(self, unknowns=unknowns, error=error)


def middle_shift(shortfalls: Floats, alphas: Floats, costs: Floats, codes: Indices) -> Floats:
    """The change that takes best intercepts to the middle of all the best ones, given w.

    They are those at which no pair with α < cost falls short, and none with α > 0 has room. That
    bounds each b_l − b_k by a shortest path. Raising or lowering all the others as far as they
    go from one class gives a solution, and the middle is the mean of those.
    """
    classes, negligible = len(shortfalls), _NEGLIGIBLE * alphas.max()
    room = np.where(alphas < costs - negligible, -shortfalls, np.inf)
    short = np.where(alphas > negligible, shortfalls, np.inf)
    rises = np.array([room[:, codes == k].min(axis=1) for k in range(classes)])
    falls = np.array([short[:, codes == k].min(axis=1) for k in range(classes)])
    paths = np.minimum(rises, falls.T).clip(0)
    np.fill_diagonal(paths, 0)
    for k in range(classes):
        paths = np.minimum(paths, paths[:, k, None] + paths[k])
    shift: Floats = (paths.mean(axis=0) - paths.mean(axis=1)) / 2
    return shift if np.isfinite(shift).all() else np.zeros(classes)
