"""What a route must supply. Every quantity of square loss is written once, on top of this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

from flint import arb

from kernlim.core.bounds import Work
from kernlim.core.data import Point
from kernlim.model.problem import require_structure
from kernlim.model.structure import Structure
from kernlim.numerics.arithmetic.arrays import Entries, product
from kernlim.numerics.arithmetic.precision import Number
from kernlim.numerics.certified.system import System

Need = Literal[
    "cross", "variance", "products", "solution", "inverse_diagonal", "inverse", "det", "spectrum"
]
ALL_NEEDS = frozenset[Need](get_args(Need))


@dataclass(frozen=True)
class Request:
    """The methods of `Route` that a quantity calls, and its test points."""

    needs: frozenset[Need]
    at: Sequence[Point] = ()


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
    """

    name: ClassVar[str]
    supports: ClassVar[Structure] = Structure(0)
    serves: ClassVar[frozenset[Need]] = frozenset()

    def __init__(self, system: System, estimate: RoutePlan) -> None:
        require_structure(system.problem, self.supports, f"The {self.name} route")
        self.system, self.plan = system, estimate

    @classmethod
    def estimate(cls, system: System, request: Request, accuracy: int) -> RoutePlan | None:
        """What `accuracy` correct bits would take, or None if the route would not reach them."""
        raise NotImplementedError

    def solution(self) -> Entries:
        """A⁻¹Y."""
        raise NotImplementedError

    def products(self) -> Entries:
        """YᵀA⁻¹Y."""
        return product(self.system.sides.T, self.solution())

    def cross(self, at: Sequence[Point]) -> Entries:
        """k(x)ᵀA⁻¹Y, one row a test point."""
        return product(self.system.cross_gram(at).balls(), self.solution())

    def variance(self, at: Sequence[Point]) -> Entries:
        """κ(x, x) − k(x)ᵀA⁻¹k(x)."""
        raise NotImplementedError

    def inverse(self) -> Entries:
        raise NotImplementedError

    def inverse_diagonal(self) -> Entries:
        return self.inverse().diagonal()

    def off_diagonal_solution(self) -> Entries:
        """A⁻¹y, without the share that each row has of its own target."""
        shares: Entries = self.solution()[:, 0] - self.inverse_diagonal() * self.system.sides[:, 0]
        return shares

    def logdet(self) -> tuple[Number, int]:
        """log |det A|, and the sign of det A."""
        raise NotImplementedError

    def det(self) -> Number:
        logarithm, sign = self.logdet()
        return sign * arb(logarithm).exp()

    def eigenvalues(self) -> Sequence[Number]:
        """In descending order."""
        raise NotImplementedError

    def alpha(self) -> Number:
        return self.system.alpha()
