"""Factor in float64, and certify by exact products on BLAS. It suits moderate conditioning."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from flint import arb, arb_mat, ctx

from kernlim.core.caching import cached_property
from kernlim.core.progress import counted
from kernlim.model.structure import ANY_ROWS_SQUARE_LOSS
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    Guess,
    ball_matrix,
    radius_sum,
)
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.arithmetic.sliced.balls import to_balls, total
from kernlim.numerics.arithmetic.sliced.matrix import Sliced, exponent_above, power_of_two
from kernlim.numerics.arithmetic.sliced.solve import (
    FloatCholesky,
    FloatInverse,
    FloatSolver,
    RoughSolver,
    inverse_forms,
    refine,
)
from kernlim.numerics.arithmetic.sliced.sums import bands
from kernlim.numerics.arithmetic.sliced.whitening import Whitening
from kernlim.numerics.certified.square.routes.base import (
    ALL_NEEDS,
    KEPT_BLOCKS,
    Request,
    RoutePlan,
)
from kernlim.numerics.certified.square.routes.components import Components
from kernlim.numerics.certified.square.routes.refinement_plan import (
    columns_at_once,
    is_within_floats,
    plan_refinement,
    takes_cholesky,
    tests_at_once,
)
from kernlim.numerics.certified.square.routes.residual import Refined, ResidualRoute
from kernlim.numerics.certified.square.routes.sliced_system import (
    SlicedSystem,
    cut_columns,
    evened,
    power_for,
    scales_of,
    unscaled,
)
from kernlim.numerics.certified.system import Probes, System
from kernlim.numerics.certified.tiles import Block, Tile

# With more noise than this, a variance in float64 is seldom above it.
_TELLING = 2.0**-12
# A value left out is a difference, which may be this much smaller than its terms.
_CANCELLED = 64


class Refinement(ResidualRoute):
    """For the determinant and the inverse, and past the reach of float64, A is whitened.

    The estimate's `depth` is the accuracy that the products in slices aim at. If it is 0, the
    residuals are taken in balls instead, which is quicker for a small matrix.
    """

    name = "refinement"
    differentiates = True
    supports, serves = ANY_ROWS_SQUARE_LOSS, ALL_NEEDS - {"cholesky", "spectrum"}
    is_bordered = False

    def __init__(self, system: System, estimate: RoutePlan) -> None:
        super().__init__(system, estimate)
        if estimate.depth:
            self.scales = scales_of(self._sliced.powers)
        self._solver: RoughSolver
        if estimate.depth and not is_within_floats(system):
            self._solver = self._whitening
            self.floor = self._known_floor() if system.ridge_is_floor else self._whitening.floor()
        else:
            self._solver, self.floor = self._in_floats
        if not self.floor > 0:
            raise NeedsPrecisionError

    @cached_property
    def _in_floats(self) -> tuple[FloatSolver, arb]:
        """A solver, and a floor."""
        system = self.system
        if self.plan.depth:
            floats, exponent, error = self._sliced.matrix.floats()
        else:
            floats, exponent, error = self.entries.astype(float), 0, radius_sum(self.matrix)
        if system.ridge_is_floor:
            solver = FloatCholesky if takes_cholesky(system, self.is_bordered) else FloatInverse
            return solver(floats, exponent), self._known_floor()
        inverse = FloatInverse(floats, exponent)
        return inverse, inverse.floor(floats, error)

    @classmethod
    def estimate(cls, system: System, request: Request, accuracy: int) -> RoutePlan | None:
        return plan_refinement(system, request, accuracy, cls.is_bordered)

    def _known_floor(self) -> arb:
        """TAT ⪰ TDT."""
        system = self.system
        if isinstance(self.scales, arb):
            return (system.ridge_floor() * self.scales * self.scales).lower()
        scales = self.scales[: system.n, 0]
        least: arb = functools.reduce(arb.min, system.shares * scales * scales)
        return (least * system.alpha()).lower()

    @cached_property
    def _sliced(self) -> SlicedSystem:
        if not self.plan.depth:
            raise NeedsPrecisionError
        return SlicedSystem(self.system, self.is_bordered)

    @cached_property
    def _whitening(self) -> Whitening:
        return Whitening(self._sliced.matrix)

    def approx_solve(self, sides: Entries, sizes: Entries) -> arb_mat:
        # Residuals soon fall below float64's range, so each column is scaled by a power of two.
        scales = np.array([power_of_two(exponent_above(size)) for size in sizes])
        step = self._in_floats[0].approx_floats((sides / scales).astype(float))
        if not np.isfinite(step).all():
            raise NeedsPrecisionError
        return ball_matrix(step.astype(object) * scales).mid()

    def _refine(self, sides: Entries, enough: Entries | int = 0) -> Refined:
        if not self.plan.depth:
            return super()._refine(sides, enough)
        rows = self._sliced.powers
        columns, powers = cut_columns(sides, rows)
        units = np.array([power_of_two(power) for power in powers])
        fine = columns.size * power_of_two(-ctx.prec)
        least = functools.reduce(arb.min, enough / units).max(fine)
        guess, residual = refine(self._sliced.matrix, self._solver, columns, least, fine / 4)
        guesses, norms = unscaled(guess, rows, powers), units * residual.norm
        residuals = unscaled(residual, [-power for power in rows], powers)
        # A column of zeros keeps its exact solution.
        is_zero = (sides == 0).all(axis=0)
        guesses[:, is_zero] = residuals[:, is_zero] = norms[is_zero] = arb(0)
        return Refined(Guess(guesses), residuals, norms)

    @property
    def _components(self) -> Components | None:
        return self._sliced.components if self.plan.depth else None

    def _with_zeros(self, solved: Entries, sides: Entries, without_own: bool = False) -> Entries:
        if self._components:
            solved[~self._components.reach(sides, without_own)] = arb(0)
        return solved

    def solve(self, sides: Entries) -> Entries:
        return self._with_zeros(super().solve(sides), sides)

    def solution(self) -> Entries:
        return self._with_zeros(super().solution(), self.system.sides)

    def off_diagonal_solution(self) -> Entries:
        targets = self.system.sides[:, : self.system.targets]
        return self._with_zeros(super().off_diagonal_solution(), targets, without_own=True)

    def _by_bands(self, method: Callable[[Probes], Entries], probes: Probes) -> Entries:
        """So that the kernel's values at the test points are never all in balls at once."""
        parts = bands(len(probes.points), tests_at_once(self.system.n))
        if len(parts) < 2:
            return method(probes)
        some = (probes._replace(points=probes.points[part]) for part in counted("Testing", parts))
        return np.concatenate([method(each) for each in some])

    def cross(self, probes: Probes) -> Entries:
        return self._by_bands(super().cross, probes)

    def _tolerance(self, values: int) -> arb:
        """The more values there are, the nearer the worst of them comes to a tie, or to 0."""
        return power_of_two(-self.plan.depth - values.bit_length())

    def variance(self, probes: Probes, joint: bool = False) -> Entries:
        """A covariance may be tiny, so there each column is refined on a scale of its own."""
        if joint and self._components:
            meet = self._components.meet(self.kernel_at(probes).T)
            return np.where(meet, super().variance(probes, joint), self.prior(probes, joint))
        if joint or not self.plan.depth:
            return super().variance(probes, joint)
        prior = self.prior(probes, joint)
        batches = bands(len(prior), columns_at_once(self.system.n))
        parts = [
            self._explained(probes._replace(points=probes.points[part]), prior[part])
            for part in counted("Solving in batches", batches)
        ]
        return np.asarray(prior - np.concatenate(parts))

    def _explained(self, probes: Probes, priors: Entries) -> Entries:
        """k(x)ᵀA⁻¹k(x). The columns are scaled as if the test points were rows of A."""
        is_semidefinite = self.system.is_semidefinite
        if is_semidefinite:
            powers = evened(list(map(power_for, priors)))
        else:
            powers = [max(self._sliced.powers)] * len(priors)
        columns = self._sliced.kernel_at(probes, powers)
        squares = np.array([power_of_two(2 * power) for power in powers])
        least = self._approx_least_variance(columns, priors * squares)
        tolerance = least * self._tolerance(len(priors))
        forms = inverse_forms(self._sliced.matrix, self._solver, self.floor, columns, tolerance)
        explained: Entries = to_balls(forms)[0] / squares
        # |κ(x, z)|² ≤ κ(x, x)·κ(z, z), so nothing is explained where the prior is 0.
        explained[(priors == 0) & is_semidefinite] = arb(0)
        return explained

    def _approx_least_variance(self, columns: Sliced, priors: Entries) -> arb:
        """By float64 where that can tell. Else a variance is seldom far below the floor."""
        noise = power_of_two(self.system.condition_bits - 50)
        if noise < _TELLING:
            rough = columns.column_dots(self._solver.approx_solve(columns), noise)
            least: arb = functools.reduce(arb.min, abs(priors - to_balls(rough.mid())[0]))
            if least > noise:
                return least.mid()
        return self.floor / self.system.n

    def logdet(self) -> tuple[arb, int]:
        scaled = self._whitening.logdet(self._tolerance(1))
        return scaled - 2 * sum(self._sliced.powers) * arb(2).log(), 1

    @cached_property
    def _inverse(self) -> Sliced:
        """That of TAT, for sums over its entries. Its diagonal is seldom less than 1."""
        return self._whitening.inverse(self._tolerance(self.system.n), is_whole=True)

    def inverse(self) -> Entries:
        inverse = self._whitening.inverse(self._tolerance(self.system.n**2), is_whole=True)
        balls = unscaled(inverse, self._sliced.powers, self._sliced.powers)
        if self._components:
            balls[self._components.labels[:, None] != self._components.labels] = arb(0)
        return balls

    def inverse_on(self, tile: Tile) -> Entries:
        powers = self._sliced.powers
        return unscaled(self._inverse[tile], powers[tile.rows], powers[tile.columns])

    def inverse_diagonal(self) -> Entries:
        return self._inverse_diagonal

    @cached_property
    def _inverse_diagonal(self) -> Entries:
        if "_inverse" in vars(self):
            diagonal = self._inverse.diagonal()
        else:
            floats, exponent, _ = self._whitening.factor.floats()
            least = power_of_two(2 * exponent) * float(np.square(floats).sum(axis=0).min())
            tolerance = self._tolerance(self.system.n) * (least / _CANCELLED).max(1)
            diagonal = self._whitening.inverse(tolerance, is_whole=False)
        return np.asarray(unscaled(diagonal, [0], [2 * power for power in self._sliced.powers])[0])

    def contractions(
        self, tile: Tile, changes: Iterable[Sequence[Block]], vectors: Entries
    ) -> Iterator[tuple[Entries, arb]]:
        if not self._sliced.is_even:
            yield from super().contractions(tile, changes, vectors)
            return
        inverse = self._inverse[tile].shifted(2 * self._sliced.powers[0])
        share = power_of_two(-ctx.prec)
        columns, powers = cut_columns(vectors, [0])
        sliced = functools.lru_cache(KEPT_BLOCKS)(self._sliced.sliced)
        for first, *others in changes:
            change = sliced(first)
            for other in map(sliced, others):
                change = change.entrywise(other, share * change.size * other.size)
            moved = change.times(columns, share * change.size)
            dots = change.column_dots(inverse, share * change.size * inverse.size)
            yield unscaled(moved, [0], powers), total(dots)
