"""The Gaussian's Q as ΦΦᵀ + E, in memory linear in n.

No entry of the dropped part E exceeds ε. So one more column of Φ, each of whose entries is the
ball 0 ± √ε, makes every product in balls enclose that with the true Q, which is semidefinite.
The duality gap is then that of the true problem, and needs no term of its own.
"""

import math
from collections.abc import Sequence

import numpy as np
from flint import arb

from kernlim.core.bounds import Work
from kernlim.core.data import Point
from kernlim.core.progress import counted
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import Entries, each, plus_minus
from kernlim.numerics.certified.convex.problem import ConvexProblem
from kernlim.numerics.certified.square.routes.base import Request, RoutePlan
from kernlim.numerics.certified.square.routes.features import BallFeatures, degree_for, tabulate
from kernlim.numerics.certified.system import Probes
from kernlim.numerics.optimize.qp import Hessian
from kernlim.theory.monomials import count_monomials, monomials

# Features serve test points up to this many times as far out as the data's corners.
_REACH = 4
_CHUNK = 500


def estimate(convex: ConvexProblem, bits: int) -> RoutePlan | None:
    """The degree that suits this precision, and its work; None if the expansion is of no use."""
    if not convex.system.kernel.as_gaussian:
        return None
    system, lost = convex.system, convex.lost_bits
    # A loss with curvature has a gap that is quadratic in the error, so half the bits do.
    depth = (bits + lost) // 2 - 16 if convex.curved else bits - lost - 48
    degree = degree_for(system, Request(frozenset()), -depth)
    if degree is None or (m := count_monomials(system.dim, degree)) > convex.size / 2:
        return None
    work = cost.dual_by_features(len(convex.rows.pooled), m, convex.curved, bits)
    return RoutePlan(bits, work, degree)


def near(convex: ConvexProblem, at: Sequence[Point]) -> Entries:
    """Which test points the features serve. The others take a sum of kernel values each."""
    unit_points = convex.system.in_box(at)
    return np.asarray((unit_points * unit_points).sum(axis=1) <= _REACH**2 * convex.system.dim)


def prediction_work(convex: ConvexProblem, plan: RoutePlan, probes: Probes) -> Work:
    at = probes.points
    far = len(at) if probes.operator else len(at) - np.count_nonzero(near(convex, at))
    work = cost.scalar_work(4 * len(at) * count_monomials(convex.system.dim, plan.depth), plan.bits)
    return work + Work(far * cost.kernel_work(2 * convex.size, plan.bits).seconds)


class FeatureMatrix:
    """Q at the distinct points, at the working precision. Φ's columns are of size `scales`."""

    def __init__(self, convex: ConvexProblem, degree: int) -> None:
        self.system, self._features = convex.system, BallFeatures(convex.system, degree)
        self._basis = monomials(self.system.dim, degree)
        self._unit = arb(convex.rate() * convex.problem.amplitude)
        self.scales = each(arb.sqrt, self._features.weights(self._basis) * self._unit)
        self._dropped = (self._unit * self._features.tail(arb(self.system.dim))).sqrt().upper()
        self._phi = self._rows(self.system.unit_points, self._dropped)
        self.hessian = Hessian.product(self._phi, self._phi.T)

    def _rows(self, unit_points: Entries, dropped: arb) -> Entries:
        axes, _, envelope = self._features.locate(unit_points)
        table = tabulate(axes, self._basis, envelope)
        for row, scale in zip(table, self.scales, strict=True):
            row *= scale
        return np.vstack([table, np.full(len(unit_points), plus_minus(dropped), object)]).T

    def features(self) -> tuple[Entries, Entries]:
        """F and v with |F| ≤ 1 and Q ≈ F·diag(v)·Fᵀ."""
        return self._phi[:, :-1] * (1 / self.scales), self.scales * self.scales

    def values(self, at: Sequence[Point], used: Entries, weights: Entries) -> Entries:
        """Σ weightsᵢ·κ(xᵢ, x)/(2nλ) over the `used` points, at test points that are `near`."""
        dropped = self._unit * self._features.tail(arb(_REACH * self.system.dim)) / self._dropped
        moments, unit_points = weights @ self._phi[used], self.system.in_box(at)
        chunks = np.array_split(unit_points, math.ceil(len(at) / _CHUNK))
        return np.concatenate(
            [self._rows(chunk, dropped) @ moments for chunk in counted("Predicting", chunks)]
        )
