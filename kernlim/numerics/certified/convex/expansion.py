"""Q as ΦΦᵀ + E, in memory linear in n: by the Gaussian's features, or by a few columns.

No entry of the dropped part E exceeds ε. So one more column of Φ, each of whose entries is the
ball 0 ± √ε, makes every product in balls enclose that with the true Q, which is semidefinite.
The duality gap is then that of the true problem, and needs no term of its own.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import arb

from kernlim.core.bounds import MAX_SECONDS, Work
from kernlim.core.context import working_precision
from kernlim.core.data import Point
from kernlim.core.progress import counted
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import Entries, each, plus_minus
from kernlim.numerics.arithmetic.precision import ball_log2
from kernlim.numerics.certified.convex.problem import ConvexProblem
from kernlim.numerics.certified.low_rank.features import SLACK_BITS, PivotFeatures
from kernlim.numerics.certified.low_rank.pivots import LEAST_RIVAL_SECONDS
from kernlim.numerics.certified.low_rank.sites import Sites
from kernlim.numerics.certified.square.routes.base import Request, RoutePlan
from kernlim.numerics.certified.square.routes.features import BallFeatures, degree_for, tabulate
from kernlim.numerics.certified.system import Probes, System
from kernlim.numerics.optimize.qp import Hessian
from kernlim.theory.monomials import count_monomials, monomials

# The Gaussian's features serve test points up to this many times as far out as the data's corners.
_REACH = 4
# Pivots serve those of which they leave out up to so many bits more than of a row.
_FAR_BITS = 40
_CHUNK = 500


@dataclass(frozen=True)
class FeaturePlan(RoutePlan):
    """`depth` is the Gaussian's degree or, `by_pivots`, the bits by which E is below Q."""

    features: int = 0
    by_pivots: bool = False


def estimate(convex: ConvexProblem, bits: int) -> FeaturePlan | None:
    """The features that suit this precision, and their work; None if they are of no use."""
    system, lost, rows = convex.system, convex.lost_bits, len(convex.rows.pooled)
    # A loss with curvature has a gap that is quadratic in the error, so half the bits do.
    depth = (bits + lost) // 2 - 16 if convex.curved else bits - lost - 48
    degree = degree_for(system, Request(frozenset()), -depth) if system.kernel.as_gaussian else None
    if degree is not None and (m := count_monomials(system.dim, degree)) <= convex.size / 2:
        return FeaturePlan(bits, cost.dual_by_features(rows, m, convex.curved, bits), degree, m)
    # Where multipliers may be ambiguous, only the matrix itself tells how.
    if not system.kernel.definite or (rival := convex.work(bits)).seconds < LEAST_RIVAL_SECONDS:
        return None
    depth = max(depth, 1)

    def work(rank: int) -> Work:
        features = cost.ridge_by_pivots(convex.size, rank, convex.size, 0, 2 * depth)
        return cost.dual_by_features(rows, rank, convex.curved, bits) + Work(features.seconds / 2)

    # Empirical: on a loss with kinks, the dense search takes about a third of its estimate.
    seconds = rival.seconds / (1 if convex.curved else 3)
    seconds = seconds if rival.allowed else max(rival.seconds, MAX_SECONDS)
    tolerance = system.pivots.log2_height - depth
    pivots = system.pivots.find(
        tolerance, lambda rank: work(rank).seconds, seconds, convex.unlimited
    )
    if pivots is None or pivots.rank > convex.size / 2 or work(pivots.rank).seconds > seconds:
        return None
    return FeaturePlan(bits, work(pivots.rank), depth, pivots.rank, by_pivots=True)


def build(convex: ConvexProblem, plan: FeaturePlan) -> "FeatureMatrix":
    return (PivotMatrix if plan.by_pivots else GaussianMatrix)(convex, plan.depth)


def _within_reach(system: System, at: Sequence[Point]) -> Entries:
    unit_points = system.in_box(at)
    return np.asarray((unit_points * unit_points).sum(axis=1) <= _REACH**2 * system.dim)


def prediction_work(convex: ConvexProblem, plan: FeaturePlan, probes: Probes) -> Work:
    at = probes.points
    far = len(at) - (0 if probes.operator else np.count_nonzero(_within_reach(convex.system, at)))
    work = cost.scalar_work(4 * len(at) * plan.features, plan.bits)
    work += cost.matrix_work(plan.by_pivots * 2 * len(at) * plan.features**2, 2 * plan.depth)
    return work + Work(far * cost.kernel_work(2 * convex.size, plan.bits).seconds)


class FeatureMatrix(ABC):
    """Q at the distinct points, at the working precision. Φ's columns are of size `scales`."""

    def __init__(self, system: System, phi: Entries, scales: Entries) -> None:
        self.system, self._phi, self.scales = system, phi, scales
        self.hessian = Hessian.product(phi, phi.T)

    @abstractmethod
    def near(self, at: Sequence[Point]) -> Entries:
        """Which test points the features serve. The others take a sum of kernel values each."""

    @abstractmethod
    def _test_rows(self, at: Sequence[Point]) -> Entries:
        """The rows of Φ for test points that are `near`."""

    def features(self) -> tuple[Entries, Entries]:
        """F and v with entries of F up to about 1, and Q ≈ F·diag(v)·Fᵀ."""
        return self._phi[:, :-1] * (1 / self.scales), self.scales * self.scales

    def values(self, at: Sequence[Point], used: Entries, weights: Entries) -> Entries:
        """Σ weightsᵢ·κ(xᵢ, x)/(2nλ) over the `used` points, at test points that are `near`."""
        moments, starts = weights @ self._phi[used], range(0, len(at), _CHUNK)
        return np.concatenate(
            [self._test_rows(at[i : i + _CHUNK]) @ moments for i in counted("Predicting", starts)]
        )


class GaussianMatrix(FeatureMatrix):
    """From the Gaussian's features up to this degree."""

    def __init__(self, convex: ConvexProblem, degree: int) -> None:
        system = convex.system
        self._features, self._basis = BallFeatures(system, degree), monomials(system.dim, degree)
        self._unit = arb(convex.rate() * convex.problem.amplitude)
        self.scales = each(arb.sqrt, self._features.weights(self._basis) * self._unit)
        self._dropped = (self._unit * self._features.tail(arb(system.dim))).sqrt().upper()
        super().__init__(system, self._rows(system.unit_points, self._dropped), self.scales)

    def _rows(self, unit_points: Entries, dropped: arb) -> Entries:
        axes, _, envelope = self._features.locate(unit_points)
        table = tabulate(axes, self._basis, envelope)
        for row, scale in zip(table, self.scales, strict=True):
            row *= scale
        return np.vstack([table, np.full(len(unit_points), plus_minus(dropped), object)]).T

    def near(self, at: Sequence[Point]) -> Entries:
        return _within_reach(self.system, at)

    def _test_rows(self, at: Sequence[Point]) -> Entries:
        dropped = self._unit * self._features.tail(arb(_REACH * self.system.dim)) / self._dropped
        return self._rows(self.system.in_box(at), dropped)


class PivotMatrix(FeatureMatrix):
    """From the kernel's columns at pivots that leave out 2^−depth of it."""

    def __init__(self, convex: ConvexProblem, depth: int) -> None:
        search, self._rate = convex.system.pivots, arb(convex.rate())
        self._tolerance = search.log2_height - depth
        pivots = search.require(self._tolerance)
        self._bits = pivots.bits(self._tolerance)
        with working_precision(self._bits):
            for features in PivotFeatures(search, pivots).improving(self._tolerance):
                phi, left_out = features.at(search.rows)
                if ball_log2(max(left_out)) < self._tolerance + SLACK_BITS:
                    break
        self._features = features
        scales = [(self._rate * arb(2) ** round(size)).sqrt() for size in features.log2_sizes]
        super().__init__(convex.system, self._rows(phi, left_out), np.array(scales))

    def _rows(self, phi: Entries, left_out: Entries) -> Entries:
        """A semidefinite kernel has |e(x, z)| ≤ √e(x, x)·√e(z, z)."""
        factors = each(arb.sqrt, self._features.weights * self._rate)
        dropped = each(lambda e: plus_minus((e * self._rate).abs_upper().sqrt()), left_out)
        return np.vstack([phi * factors[:, None], dropped]).T

    def _at(self, at: Sequence[Point]) -> tuple[Entries, Entries]:
        with working_precision(self._bits):
            return self._features.at(Sites(self.system.problem, at))

    def near(self, at: Sequence[Point]) -> Entries:
        parts = (self._at(at[i : i + _CHUNK])[1] for i in range(0, len(at), _CHUNK))
        return np.array(
            [ball_log2(e) < self._tolerance + _FAR_BITS for part in parts for e in part]
        )

    def _test_rows(self, at: Sequence[Point]) -> Entries:
        return self._rows(*self._at(at))
