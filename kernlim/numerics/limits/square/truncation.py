"""Choose the basis for a depth, and take the series deep enough for what is asked of them."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from fractions import Fraction

from kernlim.core.bounds import Work
from kernlim.core.caching import cached_property
from kernlim.core.context import working_precision
from kernlim.core.errors import LimitError, OutsideMethodError, shorten
from kernlim.model.problem import Problem
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import as_array, ball_matrix, height
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.arithmetic.precision import bits_for
from kernlim.numerics.limits.series.basis import Basis, find_basis
from kernlim.numerics.limits.series.fields import Exact, Field, InBalls
from kernlim.numerics.limits.series.frame import MonomialFrame, ridge_order
from kernlim.numerics.limits.series.kernel_terms import FromPoints
from kernlim.numerics.limits.series.laurent import ShortSeriesError
from kernlim.numerics.limits.square import spectrum
from kernlim.numerics.limits.square.solution import (
    LabelledSeries,
    ScalesMovedError,
    SeriesSolution,
    Wanted,
    top_scale,
)
from kernlim.theory.monomials import count_monomials, generic_degree
from kernlim.theory.series.kernel_series import kernel_series
from kernlim.theory.series.truncated import Exponent, exponent

# The rows of some quantity: all of them, or at least those with the labels given.
SeriesQuantity = Callable[[SeriesSolution, Wanted], LabelledSeries]

# Elimination that has used up this many orders may be going on for ever.
_SUSPECT_DEPTH = 12
# Past this many points, finding their basis takes long enough to be worth a forecast.
_MANY_POINTS = 500
# Up to this many, nothing that comes before the solution takes long.
_FEW_POINTS = 100
# Seconds, while the work in hand is optional. Each thread has its own.
_PATIENCE = ContextVar("patience", default=math.inf)
_OF_MATRIX = (spectrum.determinant, spectrum.eigenvalues)


def starting_bits(digits: int, degree: int) -> int:
    """The first precision tried in balls, for a basis of this degree."""
    return bits_for(digits) + 64 + 24 * degree


class TooSlowError(Exception):
    """Work that is only optional would take longer than the patience allowed for it."""


@contextlib.contextmanager
def within(seconds: float) -> Iterator[None]:
    """Raise `TooSlowError` in place of any step that is estimated to take longer."""
    token = _PATIENCE.set(min(_PATIENCE.get(), seconds))
    try:
        yield
    finally:
        _PATIENCE.reset(token)


class SeriesTruncation:
    """The bases, frames and solutions of one problem, each made once."""

    def __init__(self, problem: Problem, unlimited: bool) -> None:
        self.problem, self.unlimited = problem, unlimited
        self._series = kernel_series(problem.kernel, 6)
        self.exact = Exact.for_series(self._series)
        self._bases = functools.cache(self._find_basis)
        self._routes = functools.lru_cache(3)(
            lambda cap, field: FromPoints(
                MonomialFrame(problem, self._bases(cap), field, self.budget)
            )
        )
        self._banded = True
        self._solutions = functools.lru_cache(3)(
            lambda depth, field, banded: SeriesSolution(
                self._routes(self._cap(depth), field), depth, self.budget, banded
            )
        )

    def budget(self, work: Work) -> None:
        patience = _PATIENCE.get()
        if patience < math.inf and (work.seconds > patience or not work.allowed):
            raise TooSlowError
        work.require(self.unlimited)

    def _find_basis(self, cap: int | None) -> Basis:
        """On scattered points balls cost the least, so if even they cannot cope, stop here."""
        points = self.problem.points
        if cap is None and self.problem.dim > 1:
            scattered = min(len(set(map(str, axis))) for axis in zip(*points, strict=True))
            if scattered > _MANY_POINTS:
                self.budget(self._frame_in_balls(scattered))
        return find_basis(points, cap, self.budget)

    def _frame_in_balls(self, size: int) -> Work:
        degree = generic_degree(self.problem.dim, size)
        return InBalls(starting_bits(1, degree)).frame_work(size)

    def advise_digits(self, refusal: LimitError, depth: Exponent) -> LimitError:
        """A refusal of exact arithmetic, with the advice to give digits if balls would pass."""
        if not self._frame_in_balls(self.size(depth)).allowed:
            return refusal
        return LimitError(f"{refusal} Or give digits, for certified values.")

    def require_exact(self) -> None:
        """Refuse now if two exact terms of f on many points are past the limit."""
        if self.problem.n > _FEW_POINTS and self._cap(0) is None:
            try:
                self.solution(self.step, self.exact)
            except LimitError as refusal:
                raise self.advise_digits(refusal, self.step) from None

    def _cap(self, depth: Exponent) -> int | None:
        """The degree past which monomials cannot matter, if that leaves fewer than the points."""
        problem, p = self.problem, ridge_order(self.problem)
        if p + depth >= problem.n:
            return None
        cap: int = math.floor(p + depth)
        if count_monomials(problem.dim, cap) >= problem.n:
            return None
        return cap if kernel_series(problem.kernel, 2 * p + depth).rough > 2 * p + depth else None

    def size(self, depth: Exponent) -> int:
        """A bound on the size of the system at this depth."""
        cap = self._cap(depth)
        return self.problem.n if cap is None else count_monomials(self.problem.dim, cap)

    def basis(self, depth: Exponent = 0) -> Basis:
        return self._bases(self._cap(depth))

    @cached_property
    def kernel_step(self) -> Exponent:
        """The usual distance between the kernel's orders."""
        return 2 if all(k % 2 == 0 for k in self._series.terms) else 1

    @cached_property
    def step(self) -> Exponent:
        """The usual distance from the limit to the next term."""
        if ridge_order(self.problem) == math.inf or not (part := ridge_order(self.problem) % 1):
            return self.kernel_step
        return exponent(min(self.kernel_step, 2 * part, 2 - 2 * Fraction(part)))

    def pole(self, depth: Exponent) -> Exponent:
        """The highest order at which f can diverge, where no elimination is needed."""
        basis, p = self.basis(depth), ridge_order(self.problem)
        top = top_scale(self.problem.kernel, basis.degrees[-1], p) if basis.cap is None else p
        return exponent(max(0, top - basis.first_gap))

    def solution(self, depth: Exponent, field: Field) -> SeriesSolution:
        return self._solutions(depth, field, self._banded)

    def rows(
        self, quantity: SeriesQuantity, labels: Wanted, depth: Exponent, field: Field
    ) -> tuple[LabelledSeries, Exponent]:
        """The rows, each with its leading term or else known to tend to 0, and the depth used."""
        while True:
            try:
                rows = quantity(self.solution(depth, field), labels)
            except ScalesMovedError:
                self._banded = False
                continue
            except ShortSeriesError as short:
                if depth > _SUSPECT_DEPTH and not self.problem.ridge:
                    self._refuse_if_singular(self.problem.bias and quantity not in _OF_MATRIX)
                depth = exponent(depth + max(short.missing or 0, depth // 2 + 2))
                continue
            missing = max((-row.through for row in rows.values() if not row.terms), default=0)
            if missing <= 0:
                return rows, depth
            depth = exponent(depth + missing)

    def _refuse_if_singular(self, bias: bool) -> None:
        """Elimination ends unless K is singular at every σ, which one regular σ rules out."""
        nodes = [self.problem.points[row] for row in self.basis().rows]
        array = as_array(nodes)
        sigma = 1000 * (1 + abs(array).sum(axis=1).max())
        bits = 2000 + 8 * len(nodes) * (20 + 2 * height(array))
        self.budget(
            cost.matrix_work(len(nodes) ** 3, bits) + cost.kernel_work(len(nodes) ** 2, bits)
        )
        with working_precision(bits):
            matrix = Gram(self.problem.kernel, sigma**2, nodes).balls()
            if bias:
                matrix = matrix[1:, 1:] - matrix[:1, 1:] - matrix[1:, :1] + matrix[0, 0]
            if ball_matrix(matrix).det().contains(0):
                raise OutsideMethodError(
                    f"The matrix of the kernel {shorten(self.problem.kernel.name)} on these points "
                    "seems to be singular at every σ, so there is no interpolant to take the "
                    "limit of. Give a ridge (p), or use fewer points."
                )
