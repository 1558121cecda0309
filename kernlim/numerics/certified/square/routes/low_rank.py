"""Any smooth kernel with a ridge, in time linear in n, from its columns at a few pivots.

The features leave out ±e, for a semidefinite kernel e. So the bounds of `woodbury` hold, and the
trace that they need is that of K less that of the features.

A test point is one more row, with the features ψ and the weights w = ΩΨG⁻¹ψ. Its size is
√‖N‖·‖R's row there − Rᵀw‖ ≤ √(‖N‖·e(x, x)) + √(δ·wᵀDw). Far from the data e(x, x) is large. Then
the kernel's column k(x) is taken as a right-hand side instead, whose size has no such term.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat

from kernlim.core.bounds import Work
from kernlim.core.caching import cached_property
from kernlim.core.errors import InputError
from kernlim.core.exact import log2
from kernlim.model.structure import ANY_ROWS_SQUARE_LOSS, Structure
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import Entries, ball_matrix, each, entries, product, widen
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError, ball_log2
from kernlim.numerics.certified.low_rank.features import (
    SLACK_BITS,
    PivotFeatures,
    times_transpose,
)
from kernlim.numerics.certified.low_rank.pivots import LEAST_RIVAL_SECONDS, Pivots, PivotSearch
from kernlim.numerics.certified.low_rank.sites import Sites
from kernlim.numerics.certified.square.routes.base import Request, RoutePlan, paired, paired_sizes
from kernlim.numerics.certified.square.routes.woodbury import Woodbury
from kernlim.numerics.certified.system import Probes, System

# A test point is far if the square of its size is this many times what its column's would be.
_FAR = 2**10
# So many far points are taken in one pass. For more, pivots of their own are looked for.
_COLUMNS_A_PASS = 200


class _Tested(NamedTuple):
    """For some test points, by A₀: a row of `cross`, the variance, and the size."""

    cross: Entries
    variance: Entries
    sizes: Entries


class LowRank(Woodbury):
    """The estimate's `depth` is the −log₂ δ aimed at."""

    name = "low rank"
    supports = ANY_ROWS_SQUARE_LOSS & ~Structure.INTERPOLATION

    def __init__(
        self, system: System, estimate: RoutePlan, search: PivotSearch | None = None
    ) -> None:
        super().__init__(system, estimate)
        self._search, self._tolerance = search or system.pivots, _tolerance(system, estimate.depth)
        first = PivotFeatures(self._search, self._search.require(self._tolerance))
        for features in first.improving(self._tolerance):
            self._adopt(features)
            if ball_log2(self._trace) < self._tolerance + math.log2(system.n) + SLACK_BITS:
                break
        self._delta, self._growth = self._trace / self._alpha, arb(1)
        if not system.is_semidefinite:
            self._allow_for_signs()
        self._wider: LowRank | None = None

    @classmethod
    def estimate(
        cls,
        system: System,
        request: Request,
        accuracy: int,
        rival: float = math.inf,
        unlimited: bool = False,
    ) -> RoutePlan | None:
        """The rank is measured, for as long as it might undercut the `rival`'s seconds."""
        if rival < LEAST_RIVAL_SECONDS or system.least_share == 0 or not system.pivots.inertia:
            return None
        n, tests = system.n, len(request.at)
        depth = _depth(system, request, accuracy)
        tolerance = _tolerance(system, depth)
        likely_bits = 2 * (system.pivots.log2_height - tolerance)

        def work(rank: int, bits: float, far: int = 0) -> Work:
            columns = tests if "weights" in request.needs else far
            passes = system.sides.shape[1] * (1 + ("fit" in request.needs))
            passes += 2 * rank * ("inverse_diagonal" in request.needs)
            found = cost.ridge_by_pivots(n, rank, tests, passes, bits)
            found += cost.columns_by_pivots(n, rank, columns, bits)
            return found + cost.storage(n * tests * 4 * ("weights" in request.needs), bits)

        def seconds(rank: int) -> float:
            return work(rank, likely_bits).seconds

        if not (pivots := system.pivots.find(tolerance, seconds, rival, unlimited)):
            return None
        bits = _precision(system, pivots, depth)
        outside = np.flatnonzero((np.abs(system.in_box(request.at)) > 2).any(axis=1)).tolist()
        total = work(pivots.rank, bits, len(outside))
        if len(outside) > _COLUMNS_A_PASS and "weights" not in request.needs:
            search = system.pivots.toward(_sites(system, request.probes))
            if wider := search.find(tolerance, seconds, min(rival, total.seconds), unlimited):
                total = work(pivots.rank, bits) + work(wider.rank, bits)
        return RoutePlan(bits, total, depth)

    def _adopt(self, features: PivotFeatures) -> None:
        """One pass over the rows. A shift of A is carried by P, as features after the others."""
        system, m = self.system, len(features)
        size = m + self._sides.shape[1]
        total, diagonal = arb_mat(size, size), arb(0)
        for rows, columns in features.bands():
            table = np.vstack([columns, self._sides[rows].T])
            weighted = table if self._omega is None else self._weighted(table.T, rows).T
            total += times_transpose(table, weighted)
            diagonal += self._weighted(features.rows[rows].diagonal()[:, None], rows).sum()
        sums, weights = entries(total), features.weights
        gram, moments = features.mixed(features.mixed(sums[:m, :m]).T), features.mixed(sums[:m, m:])
        self._features, self._trace = features, (diagonal - gram.diagonal() @ weights).abs_upper()
        self._lengths = each(_root, gram.diagonal())
        k = system.targets if system.is_shifted else self._sides.shape[1]
        self._tail = self._sides[:, k:]
        if system.is_shifted:
            of_tail = sums[m + k :, m:]
            gram = np.block([[gram, moments[:, k:]], [moments[:, k:].T, of_tail[:, k:]]])
            weights = np.append(weights, [arb(system.shift)] * system.tail_size)
            moments = np.vstack([moments, of_tail])
        self._factor(weights, gram, moments)

    def _allow_for_signs(self) -> None:
        """The eigenvalues of D^½·A₀⁻¹·D^½ are 1 or those of H = αG⁻¹W⁻¹, which are real.

        So their largest is at most √tr H², and then ‖N‖ ≤ 1/(1 − gain·tr RᵀD⁻¹R).
        """
        h = entries(self._gram_inverse) * (self._alpha / self._weights)
        self._gain = (h * h.T).sum().abs_upper().sqrt().max(arb(1)).upper()
        if not self._gain * self._delta < 1:
            raise NeedsPrecisionError
        self._growth = 1 / (1 - self._gain * self._delta)
        self._delta *= self._growth

    def _chunks(self) -> Iterator[tuple[slice, Entries]]:
        for rows, table in self._features.bands():
            yield rows, np.vstack([self._features.mixed(table), self._tail[rows].T])

    def _on_rows(self, small: Entries) -> Entries:
        """The mixing would magnify radii, so they go by |φⱼ(xᵢ)|² ≤ (ΨᵀΩΨ)ⱼⱼ/Ωᵢᵢ instead."""
        features, m = self._features, len(self._features)
        unmixed = ball_matrix(small[:m].T).mid() * features.mixing
        parts = [entries(unmixed * ball_matrix(table)) for _, table in features.bands()]
        errors = product(self._lengths[None], each(arb.rad, small[:m]))
        if self._omega is not None:
            errors = errors * each(arb.rsqrt, self._omega)[:, None]
        found = widen(np.hstack(parts).T, errors)
        return np.asarray(found + product(self._tail, small[m:]) if len(small) > m else found)

    def _sizes(self, energies: Entries, coefficients: Entries) -> Entries:
        """√(δ·cᵀDc), from cᵀA₀c and WΨᵀc."""
        squares = energies - (coefficients * coefficients / self._weights[:, None]).sum(axis=0)
        return each(_root, squares * self._delta)

    @cached_property
    def _side_sizes(self) -> Entries:
        return self._sizes(self._known_products.diagonal(), self._beta)

    def _by_features(self, sites: Sites, joint: bool) -> tuple[_Tested, Entries]:
        """Also which of these test points are far."""
        features = self._features
        phi = features.mixed(features.columns(sites))
        try:
            left_out = features.left_out(sites, phi)
        except InputError:  # The mean has derivatives that have no variance.
            left_out = np.full(len(sites), arb.pos_inf())
        psi = np.vstack([phi, np.full((self._tail.shape[1], len(sites)), arb(0))])
        # With s = αG⁻¹ψ, the variance is ψᵀs = wᵀDw + sᵀW⁻¹s.
        solved = entries(self._gram_inverse * ball_matrix(psi) * self._alpha)
        variance = paired(psi, solved, joint)
        energies = variance.diagonal() if joint else variance
        if self.system.is_semidefinite:
            weighted = each(_root, energies * self._delta)
        else:
            weighted = self._sizes(energies, solved)
        own = each(_root, left_out * self._growth)
        spare = (arb(2) ** -self.plan.depth / self._delta.upper()).max(arb(1))
        is_near = own * own <= weighted * weighted * spare * _FAR
        return _Tested(product(psi.T, self._beta), variance, own + weighted), ~is_near

    def _reduced(self, columns: Callable[[slice], Entries], joint: bool) -> tuple[_Tested, Entries]:
        """For right-hand sides U, given by their rows: UᵀA₀⁻¹[Y, P], −UᵀA₀⁻¹U, and G⁻¹ΨᵀΩU."""
        features, m = self._features, len(self._features)
        sums = squares = np.zeros((), object)
        for rows, table in features.bands():
            part = columns(rows)
            weighted = self._weighted(part, rows)
            sums = sums + product(np.vstack([table, self._sides[rows].T]), weighted)
            squares = squares + paired(part, weighted, joint)
        moments = np.vstack([features.mixed(sums[:m]), sums[len(sums) - self._tail.shape[1] :]])
        beta = self._solve(moments)
        cross = (sums[m:].T - product(moments.T, self._beta)) / self._alpha
        energies = (squares - paired(moments, beta, joint)) / self._alpha
        sizes = self._sizes(energies.diagonal() if joint else energies, beta)
        return _Tested(cross, -energies, sizes), beta

    def solve(self, sides: Entries) -> Entries:
        reduced, beta = self._reduced(sides.__getitem__, joint=False)
        return self._solved(sides, beta, reduced.sizes)

    def _by_columns(self, sites: Sites, joint: bool) -> _Tested:
        """Its variance lacks the prior."""
        rows = self._features.rows
        return self._reduced(lambda some: sites.kernel(rows[some]).T, joint)[0]

    def _enclose(self, sites: Sites, with_variance: bool) -> tuple[Entries, Entries]:
        """`cross`, and the variance if it is wanted."""
        parts = [self._by_features(sites[s], False) for s in self._features.slices(len(sites))]
        found = _Tested(*map(np.concatenate, zip(*(part for part, _ in parts), strict=True)))
        cross, variance = self._widened(found, joint=False)
        far = np.flatnonzero(np.concatenate([is_far for _, is_far in parts])).tolist()
        if len(far) > _COLUMNS_A_PASS and (wider := self._toward(sites, len(far))):
            cross[far], variance[far] = wider._enclose(sites[far], with_variance)
            return cross, variance
        for start in range(0, len(far), _COLUMNS_A_PASS):
            some = far[start : start + _COLUMNS_A_PASS]
            cross[some], variance[some] = self._widened(self._by_columns(sites[some], False), False)
            if with_variance:
                variance[some] += sites[some].diagonal()
        return cross, variance

    def _toward(self, sites: Sites, far: int) -> "LowRank | None":
        """The route with pivots among these test points too, if it beats `far` columns."""
        if self._search is not self.system.pivots:
            return None
        n, bits = self.system.n, self.plan.bits
        search = self._search.toward(sites)
        pivots = search.find(
            self._tolerance,
            lambda rank: cost.ridge_by_pivots(n, rank, far, 1, bits).seconds,
            cost.columns_by_pivots(n, len(self._features), far, bits).seconds,
            unlimited=True,  # The planner has already held this work to the limit.
        )
        if pivots is None:
            return None
        if self._wider is None or self._wider._search is not search:
            self._wider = LowRank(self.system, self.plan, search)
        return self._wider

    def _widened(self, found: _Tested, joint: bool) -> tuple[Entries, Entries]:
        return (
            widen(found.cross, np.outer(found.sizes, self._side_sizes)),
            widen(found.variance, paired_sizes(found.sizes, found.sizes, joint)),
        )

    def cross(self, probes: Probes) -> Entries:
        return self._enclose(_sites(self.system, probes), with_variance=False)[0]

    def variance(self, probes: Probes, joint: bool = False) -> Entries:
        sites = _sites(self.system, probes)
        if not joint:
            return self._enclose(sites, with_variance=True)[1]
        found, is_far = self._by_features(sites, joint)
        if not is_far.any():
            return self._widened(found, joint)[1]
        less_prior = self._widened(self._by_columns(sites, joint), joint)[1]
        return np.asarray(self.prior(probes, joint) + less_prior)


def _sites(system: System, probes: Probes) -> Sites:
    return Sites(system.problem, probes.points, probes.operators)


def _root(square: arb) -> arb:
    return square.abs_upper().sqrt()


def _log2_alpha(system: System) -> float:
    return system.ridge.log2(system.problem.width_squared) + log2(system.least_share)


def _depth(system: System, request: Request, accuracy: int) -> int:
    """The margins are empirical."""
    # A bound in norm is shared by n values, of which some are small.
    is_by_row = bool(request.needs & {"fit", "weights"})
    depth = accuracy + system.n.bit_length() * (1 + 2 * is_by_row) // 2
    if system.is_shifted:
        # The kernel's part of the fit and the tail's then cancel.
        depth += int(system.ridge_bits * (0.8 if "variance" in request.needs else 0.4))
    return depth + 8 * (not system.is_semidefinite)


def _tolerance(system: System, depth: int) -> float:
    """log₂ of what each row may leave out. Under a heavy ridge the fit is as small as κ/α."""
    floor = min(system.pivots.log2_height, _log2_alpha(system))
    return floor - depth - math.log2(system.n)


def _precision(system: System, pivots: Pivots, depth: int) -> int:
    ridge = _log2_alpha(system) - math.log2(system.n)
    # Empirical: eliminating in balls loses bits with each feature that outweighs the ridge.
    bits = pivots.bits(_tolerance(system, depth)) + 2 * sum(s > ridge for s in pivots.sizes)
    # Where u is nearly in the span of the features, A₀⁻¹u cancels by the ridge's size.
    cancelled = math.ceil(max(0, pivots.sizes[0] - ridge))
    return max(bits, 3 * cancelled + depth + pivots.lost + 32)
