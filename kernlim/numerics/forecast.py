"""Refuse a hopeless table from its sizes, before any of its numbers is converted exactly.

Each figure is a lower bound on the estimate that the computation would make itself, from the same
formulas. Whatever is not known yet, such as the conditioning, is taken to be as kind as it can be.
"""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from kernlim.core.bounds import DEFAULT_DIGITS, Work
from kernlim.model.quantities import read_quantity
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.least_rank import least_rank

_FIRST_BATCH = 1000
# Every value is also rounded to a float.
_LEAST_DIGITS = 17
# That of the quintic spline.
_HIGHEST_DEFAULT_DEGREE = 2
_WITHOUT_SLICES = {"cholesky", "eigenvalues", "condition"}
_WITHOUT_FEATURES = {"inverse", "log_likelihood_gradient", *_WITHOUT_SLICES}


def _may_be_gaussian(kernel: str) -> bool:
    """A formula may be the Gaussian's, and only SymPy could tell."""
    name = kernel.strip().lower()
    return name == "gaussian" or not re.fullmatch(r"[a-z][\w ]*", name)


def _least(works: Iterable[Work]) -> Work:
    return min(works, key=lambda work: (not work.allowed, work.seconds))


def _surveys(
    points: Iterable[Sequence[float]], rows: int
) -> Iterator[tuple[set[tuple[float, ...]], float, int]]:
    """After ever longer batches: the distinct points, half their extent, and the rows unread."""
    distinct: set[tuple[float, ...]] = set()
    remaining, read = iter(points), 0
    while batch := list(map(tuple, itertools.islice(remaining, max(read, _FIRST_BATCH)))):
        read += len(batch)
        distinct.update(batch)
        ends = [(min(axis), max(axis)) for axis in zip(*distinct, strict=True)]
        # Each end may have been rounded outwards.
        sides = [high - low - math.ulp(high) - math.ulp(low) for low, high in ends]
        yield distinct, max([0, *filter(math.isfinite, sides)]) / 2, rows - read


@dataclass(frozen=True)
class Job:
    """What a command was asked, as far as that decides the least work on a table.

    `width` is σ, or the largest of several. `has_new_points` says that some test point is not a
    row, since an interpolant's values on the rows cost nothing. Unless the `targets_vary`, the fit
    may be the tail alone, which costs nothing. For "marginal", `has_ridge` says that C is given.
    With `has_row_ridges` any of the ridges may be 0, and with `has_weights` any of the weights.
    """

    task: Literal["reference", "limit", "sweep", "audit", "marginal"]
    kernel: str = "gaussian"
    loss: str = "square"
    quantities: Sequence[str] = ("predict",)
    digits: int | None = DEFAULT_DIGITS
    unlimited: bool = False
    has_ridge: bool = False
    width: float = math.inf
    has_new_points: bool = True
    vectors: int = 1
    rows: int = 0
    dim: int = 0
    targets_vary: bool = True
    has_row_ridges: bool = False
    has_weights: bool = False
    degree: int | None = None
    neighbors: int | None = None

    @property
    def highest_degree(self) -> int:
        """A bound on the tail's degree. Only SymPy could tell a kernel's default."""
        if self.degree is not None:
            return max(self.degree, 0)
        return 0 if self.kernel == "gaussian" else _HIGHEST_DEFAULT_DEGREE

    def require_feasible(self, points: Iterable[Sequence[float]] | None = None) -> None:
        """Raise `LimitError` if even the least work that these sizes can take is past the limit.

        The `points` are read only as far as the decision needs. They show how many rows are
        distinct, and how far they spread. Without them, all are distinct and their spread is tiny.
        """
        if self.unlimited:
            return
        is_named = self.task not in ("limit", "marginal")
        names = [read_quantity(name).name for name in self.quantities] if is_named else [""]
        seen = [(None, 0.0, 0)] if points is None else _surveys(points, self.rows)
        for sample, half_side, unread in seen:
            distinct = self.rows if sample is None else len(sample)
            # Widths past this one all have the same few features.
            is_known = half_side and self.width > 0
            log2_width = math.log2(min(self.width / half_side, 1e300)) if is_known else 1000
            if all(self.work(name, distinct + unread, log2_width).allowed for name in names):
                return
            if all(self.work(name, distinct, log2_width).allowed for name in names):
                continue
            # Pivots must leave out far less of each row than the error that is allowed in all.
            bits = min(map(self._bits, names)) + self.rows.bit_length() + 8
            rank = least_rank(self.kernel.strip().lower(), sample or (), self.width, bits)
            if all(self.work(name, distinct + unread, log2_width, rank).allowed for name in names):
                return
            for name in names:
                if not (work := self.work(name, distinct, log2_width, rank)).allowed:
                    raise work.refusal("at least")

    def work(
        self, quantity: str, distinct: int, log2_width: float, rank: int = cost.MAX_RANK + 1
    ) -> Work:
        """The least work for this quantity, by the cheapest route. It needs `rank` pivots."""
        is_square = self.loss.strip().lower() == "square"
        if self.neighbors is not None and self.neighbors < self.rows:
            return Work(0)  # A test point's own rows may all be one point, or have one target.
        if self.has_weights or self.has_row_ridges:
            # Rows may be dropped or merged, so only the distinct ones are sure to count.
            plain = replace(self, rows=distinct, has_weights=False, has_row_ridges=False)
            jobs = [plain, replace(plain, has_ridge=False)] if self.has_row_ridges else [plain]
            return _least(job.work(quantity, distinct, log2_width, rank) for job in jobs)
        if self.task == "marginal":
            return cost.marginal_work(self.rows, self.vectors, self.dim, self.has_ridge, 64)
        if self.task == "limit":
            if not is_square:
                return cost.limiting_dual(distinct, 1)
            return Work(0) if self.has_ridge else cost.full_basis(distinct)
        if is_square and self._may_be_known(quantity):
            return Work(0)
        bits, degree = self._bits(quantity), None
        if _may_be_gaussian(self.kernel):
            # A formula may have any width of its own.
            log2_width = log2_width if self.kernel.strip().lower() == "gaussian" else 1e6
            degree = cost.feature_degree(self.dim, log2_width, math.log2(self.dim), -bits)
        if is_square:
            routes = self._square(quantity, distinct, degree, bits)
        else:
            routes = self._dual(distinct, degree, bits)
        return _least([*routes, *self._by_pivots(quantity, distinct, rank, bits)])

    def _bits(self, quantity: str) -> int:
        # An audit's reference has the digits of a float, whatever it asks of the solver.
        digits = 0 if self.task == "audit" or quantity == "support" else self.digits or 0
        return math.ceil(max(digits, _LEAST_DIGITS) * math.log2(10))

    def _by_pivots(self, quantity: str, distinct: int, rank: int, bits: int) -> Iterator[Work]:
        if rank > cost.MAX_RANK:
            return
        if self.loss.strip().lower() != "square":
            yield cost.dual_by_features(distinct, rank, False, bits)
        elif self.has_ridge and quantity not in _WITHOUT_FEATURES:
            yield cost.ridge_by_pivots(self.rows, rank, 0, 0, 2 * bits)

    def _may_be_known(self, name: str) -> bool:
        quantity = read_quantity(name)
        if quantity.needs_targets and not self.targets_vary:
            return True
        if self.has_ridge:
            return name in ("bias", "logdet_sign")
        if quantity.has_test_points:
            return not self.has_new_points
        return name in ("bias", "logdet_sign", "objective", "leave_one_out")

    def _square(
        self, quantity: str, distinct: int, degree: int | None, bits: int
    ) -> Iterator[Work]:
        rows = self.rows if self.has_ridge else distinct
        yield cost.matrix_building(rows, 0, bits)
        if quantity not in _WITHOUT_SLICES:
            yield from (cost.sliced_building(rows, bits, by_tables) for by_tables in (True, False))
        if self.has_ridge and degree is not None and quantity not in _WITHOUT_FEATURES:
            columns = self.rows if quantity == "leave_one_out" else 0
            yield cost.ridge_by_features(self.rows, self.dim, degree, 0, columns, bits)

    def _dual(self, distinct: int, degree: int | None, bits: int) -> Iterator[Work]:
        yield cost.dual_by_matrix(distinct, bits)
        if degree is not None:
            yield cost.dual_by_features(distinct, math.comb(self.dim + degree, degree), False, bits)
