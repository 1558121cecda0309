"""What a route must supply. Every quantity of square loss is written once, on top of this."""

import functools
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

import numpy as np
from flint import arb, fmpq

from kernlim.core.bounds import Work
from kernlim.core.caching import cached_property
from kernlim.core.data import Point
from kernlim.model.problem import require_structure
from kernlim.model.structure import Structure
from kernlim.numerics.arithmetic.arrays import Entries, product, zeros
from kernlim.numerics.arithmetic.matrices import multiply, solve_any
from kernlim.numerics.arithmetic.precision import Number
from kernlim.numerics.certified.system import Probes, System
from kernlim.numerics.certified.tiles import Block, Tile

Need = Literal[
    "mean",
    "fit",
    "variance",
    "weights",
    "products",
    "inverse_diagonal",
    "inverse",
    "det",
    "cholesky",
    "spectrum",
]
ALL_NEEDS = frozenset[Need](get_args(Need))
NO_PROBES = Probes()
KEPT_BLOCKS = 4


@dataclass(frozen=True)
class Request:
    """The methods of `Route` that a quantity calls, its test points, and whether it pairs them."""

    needs: frozenset[Need]
    probes: Probes = NO_PROBES
    is_joint: bool = False

    @property
    def at(self) -> Sequence[Point]:
        return self.probes.points

    @property
    def solves(self) -> int:
        """How many right-hand sides the test points add."""
        return len(self.at) if self.needs & {"variance", "weights"} else 0


@dataclass(frozen=True)
class RoutePlan:
    """How a route would serve a request: its working precision, and its work.

    `depth` is a second measure of effort, which each route defines for itself.
    """

    bits: int
    work: Work
    depth: int = 0


class Route:
    """One factorization of A. Each method returns balls that contain the true values.

    How tight they are depends on the estimate, but that they contain the truth does not.
    A route that cannot prove a bound raises `NeedsPrecisionError`. It is given only problems
    whose structure it `supports`, and asked only for what it `serves`. By default that is nothing.
    Only one that `differentiates` is asked for derivatives at the test points.
    """

    name: ClassVar[str]
    supports: ClassVar[Structure] = Structure(0)
    serves: ClassVar[frozenset[Need]] = frozenset()
    differentiates: ClassVar[bool] = False
    # If not, it starts afresh for each request, and so is offered only the first.
    keeps_its_work: ClassVar[bool] = True

    def __init__(self, system: System, estimate: RoutePlan) -> None:
        require_structure(system.problem, self.supports, f"The {self.name} route")
        self.system, self.plan = system, estimate

    @classmethod
    def estimate(cls, system: System, request: Request, accuracy: int) -> RoutePlan | None:
        """What `accuracy` correct bits would take, or None if the route would not reach them."""
        raise NotImplementedError

    def solve(self, sides: Entries) -> Entries:
        """A⁻¹·sides."""
        raise NotImplementedError

    def solution(self) -> Entries:
        """A⁻¹[Y, P]."""
        return self._solution

    @cached_property
    def _solution(self) -> Entries:
        return self.solve(self.system.sides)

    def products(self) -> Entries:
        """[Y, P]ᵀA⁻¹[Y, P]."""
        return multiply(self.system.sides.T, self.solution())

    def kernel_at(self, probes: Probes) -> Entries:
        """k(x)ᵀ, one row a test point."""
        return self.system.cross_gram(*probes).balls()

    def prior(self, probes: Probes, joint: bool) -> Entries:
        return self.system.prior(*probes, joint)

    def cross(self, probes: Probes) -> Entries:
        """k(x)ᵀA⁻¹[Y, P], one row a test point."""
        return multiply(self.kernel_at(probes), self.solution())

    def weights(self, probes: Probes) -> Entries:
        """k(x)ᵀA⁻¹, one row a test point."""
        return self.solve(self.kernel_at(probes).T).T

    def variance(self, probes: Probes, joint: bool = False) -> Entries:
        """κ(x, x) − k(x)ᵀA⁻¹k(x); if `joint`, for each pair of test points."""
        columns = self.kernel_at(probes).T
        return np.asarray(self.prior(probes, joint) - paired(columns, self.solve(columns), joint))

    def tail(self) -> Entries:
        """b = (PᵀA⁻¹P)⁻¹PᵀA⁻¹Y, which makes Pᵀc = 0."""
        k = self.system.targets
        if not self.system.tail_size:
            return zeros(0, k)
        products = self.products()
        return solve_any(products[k:, k:], products[k:, :k])

    def less_tail(self, rows: Entries, tail: Entries) -> Entries:
        """From uᵀA⁻¹[Y, P], the value of uᵀA⁻¹(Y − Pb)."""
        k = self.system.targets
        return rows[:, :k] - multiply(rows[:, k:], tail) if len(tail) else rows

    def coefficients(self) -> Entries:
        """c = A⁻¹(Y − Pb)."""
        return self.less_tail(self.solution(), self.tail())

    def departures(self, probes: Probes) -> Entries:
        """`cross`, less p(x) in the tail's columns."""
        found, k = self.cross(probes), self.system.targets
        if not self.system.tail_size:
            return found
        return np.hstack([found[:, :k], found[:, k:] - self.system.tail_at(probes)])

    def mean(self, probes: Probes) -> Entries:
        """k(x)ᵀc + p(x)ᵀb."""
        return self.less_tail(self.departures(probes), self.tail())

    def inverse(self) -> Entries:
        raise NotImplementedError

    def inverse_diagonal(self) -> Entries:
        return self.inverse().diagonal()

    @cached_property
    def _whole_inverse(self) -> Entries:
        return self.inverse()

    def inverse_on(self, tile: Tile) -> Entries:
        return self._whole_inverse[tile]

    def contractions(
        self, tile: Tile, changes: Iterable[Sequence[Block]], vectors: Entries
    ) -> Iterator[tuple[Entries, arb]]:
        """M·vectors, and the sum of A⁻¹∘M on the tile, for each M. That is a product, entry by
        entry, of blocks on the tile, which often recur."""
        inverse = self.inverse_on(tile).reshape(1, -1)
        balls = functools.lru_cache(KEPT_BLOCKS)(operator.methodcaller("balls"))
        for blocks in changes:
            change = functools.reduce(operator.mul, map(balls, blocks))
            yield product(change, vectors), product(inverse, change.reshape(-1, 1))[0, 0]

    def off_diagonal_solution(self) -> Entries:
        """A⁻¹Y, without the share that each row has of its own target."""
        k = self.system.targets
        own = self.inverse_diagonal()[:, None] * self.system.sides[:, :k]
        return np.asarray(self.solution()[:, :k] - own)

    def cholesky(self) -> Entries:
        """Raises `NotDefiniteError` if A is proved to have no such factor."""
        raise NotImplementedError

    def logdet(self) -> tuple[Number, int]:
        """log |det A|, and the sign of det A."""
        raise NotImplementedError

    def det(self) -> Number:
        logarithm, sign = self.logdet()
        return sign * arb(logarithm).exp()

    def eigenvalues(self) -> Sequence[Number]:
        """In descending order."""
        raise NotImplementedError

    @property
    def shift(self) -> fmpq:
        """The multiple of PPᵀ that is in the route's A, but not in its kernel at test points."""
        return self.system.shift

    def alpha(self) -> Number:
        """The largest entry of D."""
        return self.system.alpha()


def paired(left: Entries, right: Entries, joint: bool) -> Entries:
    """leftᵀ·right if `joint`, and else only its diagonal."""
    return multiply(left.T, right) if joint else np.asarray((left * right).sum(axis=0))


def paired_sizes(left: Entries, right: Entries, joint: bool) -> Entries:
    """The same for one number a test point."""
    return np.outer(left, right) if joint else np.asarray(left * right)
