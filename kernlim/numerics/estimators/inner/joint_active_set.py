"""The joint hinge problem at the working precision, by an active-set method on its dual.

The intercepts are taken as the weights of a constant feature, which is so large that their penalty
changes nothing. The dual is then to minimise ½αᵀGα − Σ α over 0 ≤ α ≤ cost, with no equations.
"""

from dataclasses import dataclass

import numpy as np
from flint import arb, arb_mat, ctx

from kernlim.core.bounds import Work
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    Floats,
    ball_matrix,
    each,
    entries,
    midpoints,
)
from kernlim.numerics.estimators.floats.long_gaussian import rounded
from kernlim.numerics.estimators.floats.long_kernel import solved
from kernlim.numerics.estimators.floats.points import Indices
from kernlim.numerics.estimators.inner.hinge_active_set import last_bits, times
from kernlim.numerics.estimators.inner.joint_fit import middle_shift
from kernlim.numerics.estimators.inner.joint_hinge import JointHinge
from kernlim.numerics.estimators.inner.problem import InnerSolution

# The last bits of a score that count as noise.
_NOISY_BITS = 24
_BATCH = 32
_ROUNDS = 50

_ADVICE = (
    "Float64 cannot settle the joint margin of these classes, as happens when the kernel is too "
    "narrow for the vectors to cover the rows. Lower gamma or C, or use SparseLogisticRegression."
)


@dataclass
class LongJointHinge:
    """The problem of `JointHinge`, for features in long floats."""

    problem: JointHinge
    features: Entries
    unlimited: bool

    def __post_init__(self) -> None:
        codes, costs = self.problem.codes, self.problem.costs
        self._reach = max(1, float(np.abs(self.features).max())) ** 2 * self.features.shape[1]
        # The least b that a multiplier can make is far above the margin, and above any w·φ.
        self._constant = arb(2) ** (ctx.prec // 8) * max(self._reach, 1 / costs.min()) ** 0.5
        self._design = np.column_stack([self.features, np.full(len(codes), self._constant.mid())])
        self._own = codes, np.arange(len(codes))
        self._seconds = 0.0

    def solve(self, guess: Floats) -> tuple[arb_mat, arb_mat, InnerSolution] | None:
        """w, b and the solution, from scores' multipliers that may be near it.

        None if the steps do not end.
        """
        costs, design = self.problem.costs, ball_matrix(self._design)
        start = np.clip(-np.nan_to_num(guess.T), 0, costs)
        start[self._own] = 0
        room = np.minimum(start, costs - start).ravel()
        free = np.argsort(-room)[: min(np.count_nonzero(room), len(start) * design.ncols())]
        # Each pair that is left between its bounds takes about a step.
        self._require(np.count_nonzero(room) * _step_seconds(len(free), len(free)))
        alphas, highest = each(arb, start), each(arb, np.broadcast_to(costs, start.shape))
        rounding = (self._constant**2 * 2 * len(start) * costs.sum() * last_bits(_NOISY_BITS)).mid()
        for number in range(_ROUNDS + start.size // 4):
            self._charge(2e-5 * start.size)
            multipliers = -alphas
            multipliers[self._own] = alphas.sum(axis=0)
            unknowns = (ball_matrix(multipliers) * design).mid()
            scores = entries((unknowns * design.transpose()).mid())
            shortfalls = midpoints(scores - (scores[self._own] - 1))
            shortfalls[self._own] = arb(0)
            violations = _violations(shortfalls, alphas, highest, rounding).ravel()
            violations[free] = 0
            if number and not violations.any():
                return self._solution(entries(unknowns), shortfalls, alphas, multipliers, rounding)
            worst = np.argsort(-violations)[: min(_BATCH, np.count_nonzero(violations))]
            pairs = np.r_[free, worst]
            part = alphas.take(pairs)
            kept = self._descend(
                self._gram(pairs), shortfalls.take(pairs), part, highest.take(pairs), len(free),
                rounding,
            )  # fmt: skip
            if kept is None:
                return None
            alphas.put(pairs, part)
            free = pairs[kept]
        return None

    def _charge(self, seconds: float) -> None:
        self._seconds += seconds
        self._require(self._seconds)

    def _require(self, seconds: float) -> None:
        Work(seconds).require(self.unlimited, lambda: _ADVICE)

    def _gram(self, pairs: Indices) -> Entries:
        if not len(pairs):
            return np.empty((0, 0), object)
        others, rows = np.divmod(pairs, len(self._design))
        unit = np.eye(self.problem.classes, dtype=int)
        signs, design = (
            unit[self.problem.codes[rows]] - unit[others],
            ball_matrix(self._design[rows]),
        )
        return midpoints(entries(design * design.transpose()) * (signs @ signs.T).astype(object))

    def _descend(
        self,
        gram: Entries,
        shortfalls: Entries,
        alphas: Entries,
        highest: Entries,
        count: int,
        rounding: arb,
    ) -> list[int] | None:
        """Make these multipliers optimal, from `count` free ones in front. Gives the free pairs."""
        free, lowest = list(range(count)), highest * 0
        # It parts pairs that depend on each other, and leaves them shortfalls below the rounding.
        raised = gram + np.diag(midpoints(rounding / highest / 2**10))
        for _ in range(_ROUNDS * (len(alphas) + 1)):
            while free:
                self._charge(_step_seconds(len(alphas), len(free)))
                now = alphas[free]
                matrix, right = raised[np.ix_(free, free)], shortfalls[free, None]
                best = midpoints(
                    now + entries(solved(ball_matrix(matrix), ball_matrix(right)))[:, 0]
                )
                allowed = np.clip(best, lowest[free], highest[free])
                outside = np.flatnonzero(allowed != best)
                if len(outside):
                    shares = midpoints((allowed - now)[outside] / (best - now)[outside])
                    first = outside[shares.argmin()]
                    best = np.clip(
                        midpoints(now + (best - now) * shares.min()), lowest[free], highest[free]
                    )
                    best[first] = allowed[first]
                alphas[free] = best
                shortfalls = midpoints(shortfalls - times(ball_matrix(gram[:, free]), best - now))
                if not len(outside):
                    break
                del free[first]
            violations = _violations(shortfalls, alphas, highest, rounding / 2)
            violations[free] = 0
            if not violations.any():
                return free
            free.append(int(violations.argmax()))
        return None

    def _solution(
        self,
        unknowns: Entries,
        shortfalls: Entries,
        alphas: Entries,
        multipliers: Entries,
        rounding: arb,
    ) -> tuple[arb_mat, arb_mat, InnerSolution]:
        problem, weights = self.problem, ball_matrix(unknowns[:, :-1].T)
        short = shortfalls.astype(float)
        shift = middle_shift(short, alphas.astype(float), problem.costs, problem.codes)
        intercept = ball_matrix((unknowns[:, -1] * self._constant + shift)[None]).mid()
        loss = np.where(short > float(rounding), short, 0).sum(axis=0) @ problem.costs
        solution = InnerSolution(
            value=float(np.square(rounded(weights)).sum() / 2 + loss),
            weights=rounded(weights),
            multipliers=multipliers.T.astype(float),
            intercept=rounded(intercept)[0],
            # As the gap bounds it, if each pair that is on the margin misses it by the rounding.
            resolution=float((rounding * (1 + self._reach * problem.costs.sum())).sqrt()),
        )
        return weights, intercept, solution


def _step_seconds(pairs: int, free: int) -> float:
    """Empirical."""
    return 2e-6 * pairs * free + 3e-8 * free**3


def _violations(shortfalls: Entries, alphas: Entries, highest: Entries, rounding: arb) -> Floats:
    """How fast moving each multiplier would lower the dual, where that is more than rounding."""
    rates = shortfalls.astype(float)
    movable = np.where(rates > 0, alphas < highest, alphas > 0)
    violations: Floats = np.abs(rates) * (movable & (np.abs(rates) > float(rounding)))
    return violations
