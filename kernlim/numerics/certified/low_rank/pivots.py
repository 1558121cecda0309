"""Choose the rows whose columns nearly span a kernel matrix. A poor choice costs only time.

Cholesky's method with pivoting runs on ever larger samples of the rows, until it ends well short
of the sample's size. The fall of its pivots tells early when no affordable rank will do.
"""

import functools
import math
import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import sympy
from flint import arb, arb_mat

from kernlim.core.bounds import MAX_SECONDS
from kernlim.core.caching import cached_property
from kernlim.core.context import working_precision
from kernlim.core.errors import InputError
from kernlim.core.progress import stage
from kernlim.model.problem import Problem
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import Entries, Floats, ball_matrix, entries
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError, ball_log2
from kernlim.numerics.certified.low_rank.sites import Sites, spread_out
from kernlim.theory.kernels import Kernel
from kernlim.theory.kernels.formula import dot
from kernlim.theory.monomials import count_monomials

_FIRST_SAMPLE = 16
_GUARD_BITS = 40
# Promise can deceive, so all the searches since the last success get this share of a rival's time.
_HOPEFUL_SHARE = 0.15
# A search that shows no promise may take this share of the rival's time, and these seconds.
_IDLE_SHARE = 0.02
_IDLE_SECONDS = 0.3
# Work that will be refused is searched for so long, to give the refusal a fair estimate.
_REFUSED_SECONDS = 1
_ANGLE_SECONDS = 1e-5
# No search is worth starting against a rival that takes less.
LEAST_RIVAL_SECONDS = 0.06


@dataclass(frozen=True)
class Inertia:
    """By a theorem, no matrix of `side`·κ has more than so many `negatives` as eigenvalues."""

    side: int
    negatives: int


@functools.lru_cache(maxsize=256)
def inertia(kernel: Kernel, dim: int) -> Inertia | None:
    """A kernel that is semidefinite beside a tail has at most one for each of its monomials."""
    if kernel.is_semidefinite(dim):
        return Inertia(1, 0)
    opposite = Kernel(f"-({kernel.name})", -kernel.expression)
    degrees = {1: kernel.least_degree(dim), -1: opposite.least_degree(dim)}
    known = [Inertia(s, count_monomials(dim, q)) for s, q in degrees.items() if q is not None]
    return min(known, key=lambda each: each.negatives, default=None)


@functools.lru_cache(maxsize=256)
def _polynomial_rank(kernel: Kernel, dim: int) -> float:
    if kernel.variables != {dot} or not kernel.expression.is_polynomial(dot):
        return math.inf
    return count_monomials(dim, int(sympy.degree(kernel.expression, dot)))


@dataclass(frozen=True)
class Pivots:
    """The places in a `sample` that were taken, in order.

    `sizes` has log₂ of each pivot, and then of the largest entry that is left on the sample's
    diagonal. Evaluating the kernel's formula there `lost` so many bits.
    """

    sample: Sites
    places: list[int]
    signs: list[int]
    sizes: list[float]
    lost: int

    @property
    def rank(self) -> int:
        return len(self.places)

    def down_to(self, log2_tolerance: float) -> "Pivots | None":
        """The first pivots that leave no more than this, if these do."""
        for rank, size in enumerate(self.sizes):
            if rank and size <= log2_tolerance:
                first = self.places[:rank], self.signs[:rank], self.sizes[: rank + 1]
                return Pivots(self.sample, *first, self.lost)
        return None

    def likely_rank(self, log2_tolerance: float) -> float:
        """A hopeful guess. The rank of a smooth kernel grows as a power of the bits gained."""
        if enough := self.down_to(log2_tolerance):
            return enough.rank
        needed, gained, early = (
            max(self.sizes[0] - size, 0.01)
            for size in (log2_tolerance, self.sizes[-1], self.sizes[max(1, self.rank // 4)])
        )
        power = math.log(4) / max(math.log(gained / early), math.log(4) / 5)
        return float(self.rank * max(1, needed / gained) ** ((1 + max(1, power)) / 2))

    def bits(self, log2_tolerance: float) -> int:
        """The precision at which the rounding of the features stays below the tolerance."""
        height = max(self.sizes)
        weakest = min(self.sizes[:-1])
        return math.ceil(2 * height - weakest - min(log2_tolerance, height)) + self.lost + 24


class PivotSearch:
    """It keeps what it has learnt, for other tolerances."""

    def __init__(self, problem: Problem, toward: Sites | None = None) -> None:
        self.rows = Sites(problem, problem.points, problem.row_operators)
        self.inertia, self._toward = inertia(problem.kernel, problem.dim), toward
        self._found: Pivots | None = None
        self._last: Pivots | None = None
        self._missed = self.rows[:0]
        self._hopeful_seconds = self._idle_seconds = 0.0
        self._wider: PivotSearch | None = None

    def toward(self, tests: Sites) -> "PivotSearch":
        """The search for pivots that also serve these test points. The last one is kept."""
        if self._wider is None or self._wider._toward != tests:
            self._wider = PivotSearch(self.rows.problem, tests)
        return self._wider

    @cached_property
    def log2_height(self) -> float:
        """About log₂ of the kernel's diagonal, or NaN if that is 0 or has no value."""
        try:
            with working_precision(128):
                height = max(map(ball_log2, self._drawn(_FIRST_SAMPLE).diagonal()))
        except (InputError, NeedsPrecisionError):
            return math.nan
        return height if abs(height) < 1e9 else math.nan

    def find(
        self, log2_tolerance: float, seconds: Callable[[int], float], rival: float, unlimited: bool
    ) -> Pivots | None:
        """Pivots that leave about so much on the diagonal, or None if they would not pay.

        `seconds` says what using a rank would take, and `rival` what doing without would.
        """
        if self.inertia is None or not math.isfinite(self.log2_height - log2_tolerance):
            return None
        n, tried = len(self.rows), 0
        while not (pivots := self._found and self._found.down_to(log2_tolerance)):
            last = self._last
            rank, before = (last.likely_rank(log2_tolerance), 2 * last.rank) if last else (1, 0)
            rank = min(rank, max(self._highest_rank(rival), before / 2))
            wanted = max(2.4 * rank + 10, 1.4 * tried)
            size = int(min(wanted, 8 * before + _FIRST_SAMPLE, 2 * n, 2 * cost.MAX_RANK))
            spent = self._hopeful_seconds + self._seconds(size, log2_tolerance)
            using = seconds(int(rank)) if size > tried and rank <= cost.MAX_RANK else math.inf
            if spent < _patience(using, rival, unlimited) and using + spent < rival:
                # At first, rows at random are enough to judge by, and save a pass over them all.
                sample, tried = (self._spread(size), size) if last else (self._drawn(size), 0)
                self._last = self._pivot(sample, log2_tolerance, size // 2)
                self._found = last and self._last
                is_done = self._found and self._found.down_to(log2_tolerance)
                self._hopeful_seconds = 0 if is_done else spent
            elif self._may_idle(size := max(2 * before, _FIRST_SAMPLE), log2_tolerance, rival):
                self._last = self._pivot(self._drawn(size), log2_tolerance, size // 2)
            else:
                return None
            if self._last is None:
                return None
        return pivots if pivots.signs.count(-self.inertia.side) == self.inertia.negatives else None

    def require(self, log2_tolerance: float) -> Pivots:
        """Those that an estimate has found, or else any that do."""
        if pivots := self.find(log2_tolerance, lambda rank: 0, math.inf, unlimited=True):
            return pivots
        raise NeedsPrecisionError

    def _highest_rank(self, rival: float) -> float:
        """What a polynomial's degree allows, or the distinct rows, if they are worth counting."""
        problem = self.rows.problem
        highest = _polynomial_rank(problem.kernel, problem.dim)
        if self._toward or problem.n * problem.dim * _ANGLE_SECONDS > _IDLE_SHARE * rival:
            return highest
        return min(highest, self._distinct)

    @cached_property
    def _distinct(self) -> int:
        return len(set(map(bytes, self._angles.T.copy())))

    def _may_idle(self, size: int, log2_tolerance: float, rival: float) -> bool:
        """Pivots that stay level may yet fall at once, as they do on a few clusters."""
        if self._last and self._last.down_to(log2_tolerance):
            return False
        spent = self._idle_seconds + self._seconds(size, log2_tolerance)
        if size > len(self.rows) or spent > min(_IDLE_SHARE * rival, _IDLE_SECONDS):
            return False
        self._idle_seconds = spent
        return True

    def mend(self, pivots: Pivots, missed: list[int], log2_tolerance: float) -> Pivots | None:
        """Take in rows that the pivots turned out to leave too much of, the worst one first."""
        chosen = spread_out(self._angles[:, missed], pivots.rank + _FIRST_SAMPLE)
        more = self.rows[[missed[i] for i in chosen]]
        self._missed += more
        most = min(2 * pivots.rank + _FIRST_SAMPLE, cost.MAX_RANK)
        self._found = self._last = self._pivot(pivots.sample + more, log2_tolerance, most)
        return self._found and self._found.down_to(log2_tolerance)

    def _bits(self, log2_tolerance: float) -> int:
        return math.ceil(max(0, self.log2_height - log2_tolerance)) + _GUARD_BITS

    def _seconds(self, size: int, log2_tolerance: float) -> float:
        size = min(size, len(self.rows)) + min(size // 2, len(self._toward or ()))
        return cost.pivoting(size, self._bits(log2_tolerance)).seconds

    def _drawn(self, size: int) -> Sites:
        n = len(self.rows)
        return self.rows[random.Random(0).sample(range(n), min(size, n))]

    @cached_property
    def _angles(self) -> Floats:
        return self.rows.approx_angles()

    def _spread(self, size: int) -> Sites:
        if self._toward is None:
            return self.rows[spread_out(self._angles, size)] + self._missed
        tests = self._toward[spread_out(self._toward.approx_angles(), size)]
        return self.rows[spread_out(self._angles, size // 2)] + self._missed + tests

    def _pivot(self, sample: Sites, log2_tolerance: float, most: int) -> Pivots | None:
        bits = self._bits(log2_tolerance)
        try:
            with working_precision(bits):
                matrix = sample.kernel()
                # A formula cancels most between close points, and the last one is the most crowded.
                error = max(ball_log2(x.rad()) for x in (*matrix[-1], *matrix.diagonal()))
            excess = math.ceil(max(0, error - log2_tolerance + _GUARD_BITS - 8))
            if excess > 4 * bits:
                return None
            with working_precision(bits + excess):
                matrix = sample.kernel() if excess > 16 else matrix
                places, pivots = _approx_pivots(matrix, log2_tolerance, most)
        except (InputError, NeedsPrecisionError):
            return None  # The route that builds the whole matrix says what is wrong.
        # Far below the tolerance, what is left may have been rounded away.
        sizes = [max(ball_log2(pivot), log2_tolerance - _GUARD_BITS / 2) for pivot in pivots]
        signs = [1 if pivot > 0 else -1 for pivot in pivots[:-1]]
        lost = math.ceil(max(0, error + bits - max(sizes) - 4)) if places else 0
        return Pivots(sample, places, signs, sizes, lost) if places else None


def _patience(using: float, rival: float, unlimited: bool) -> float:
    """How long to search for pivots that would then take so long to use."""
    if unlimited:
        return _HOPEFUL_SHARE * rival
    if using > MAX_SECONDS:
        return min(_HOPEFUL_SHARE * rival, _REFUSED_SECONDS)
    return _HOPEFUL_SHARE * min(rival, MAX_SECONDS)


def _approx_pivots(
    matrix: Entries, log2_tolerance: float, most: int
) -> tuple[list[int], list[arb]]:
    """Their places, and the pivots themselves with the one that would have come next."""
    size, tolerance = len(matrix), arb(2) ** math.floor(log2_tolerance - 0.01)
    lower, left = arb_mat(size, most), matrix.diagonal().copy()
    places: list[int] = []
    pivots: list[arb] = []
    with stage("Choosing rows") as step:
        while True:
            place, rank = int(np.abs(left).argmax()), len(places)
            pivot = left[place].mid()
            if pivot == 0 or rank == most or (rank and abs(pivot) <= tolerance):
                return places, [*pivots, pivot]
            row = [lower[place, j] / pivots[j] for j in range(rank)] + [0] * (most - rank)
            known = lower * arb_mat(most, 1, row).mid()
            column = entries((ball_matrix(matrix[place, :, None]) - known).mid())[:, 0]
            for i, entry in enumerate(column):
                lower[i, rank] = entry
            left -= column * column * (1 / pivot)
            left[place] = arb(0)
            places.append(place)
            pivots.append(pivot)
            step()
