"""Refuse points that lie within float rounding of a more degenerate layout.

The limit is not continuous in the points: it jumps where monomials become dependent on them.
So near such a layout, the last bit of a coordinate decides the answer.
"""

import itertools
import random
from collections.abc import Callable, Sequence
from decimal import Decimal

import numpy as np
from flint import arb, fmpq

from kernlim.core.context import working_precision
from kernlim.core.data import Points, group_equal, name_rows
from kernlim.core.errors import OutsideMethodError
from kernlim.core.exact import log2, write_number
from kernlim.numerics.certified.arrays import Entries, as_array, identity
from kernlim.numerics.limits.basis import Basis, Budget, find_basis, vandermonde
from kernlim.numerics.limits.fields import InBalls
from kernlim.numerics.limits.laurent import Order
from kernlim.numerics.limits.matrices import inverse, multiply, to_balls
from kernlim.numerics.limits.results import Limit, as_sympy
from kernlim.theory.monomials import Monomial

# A number counts as rounded if it uses all but this many bits of a float's mantissa,
_SPARE_BITS = 8
# or if it has as many decimal digits as a float is printed with.
_PRINTED_DIGITS = range(15, 22)
# Points are ambiguous within this many units of rounding of a degenerate layout. Empirical:
# layouts that are meant to be degenerate lie within a few, and random ones beyond millions.
_UNITS = 32

_CHOICE = (
    "The limit jumps there, so rounding would decide it. Choose a reading: write the points "
    'exactly, as decimals or fractions; or give reading="simplest" (--reading simplest) for the '
    'simplest fractions within rounding; or reading="exact" (--reading exact) for these very '
    "numbers."
)


def rounding_unit(number: fmpq, mantissa: int = 53, simplest: bool = False) -> fmpq:
    """How far the number may be from the one meant: 0 unless it looks like a rounded float.

    >>> [float(rounding_unit(fmpq(*x.as_integer_ratio()))) for x in (0.75, 0.1)]
    [0.0, 1.3877787807814457e-17]
    """
    top, bottom = abs(int(number.p)), int(number.q)
    if bottom == 1 or top.bit_length() + simplest * bottom.bit_length() <= mantissa - _SPARE_BITS:
        return fmpq(0)
    unit = fmpq(2) ** (top.bit_length() - bottom.bit_length() + 1 - mantissa)
    if simplest or (bottom & (bottom - 1) == 0 and top.bit_length() <= mantissa):
        return unit
    if top.bit_length() < 80 and "/" not in (text := write_number(number)):
        _, figures, place = Decimal(text).as_tuple()
        if len(figures) in _PRINTED_DIGITS:
            return max(unit, fmpq(10) ** int(place))
    return fmpq(0)


def _residues(points: Points, mantissa: int, simplest: bool) -> dict[fmpq, fmpq]:
    """Floats such as cos(π/2) that stand for 0, each with the unit of its axis's largest number.

    They lie far below all the axis's other numbers, as points spaced by logarithms do not.
    """
    found = {}
    for axis in zip(*points, strict=True):
        sizes = np.array(list(map(log2, axis)))
        small = np.flatnonzero(np.isfinite(sizes) & (sizes < sizes.max() - mantissa / 2))
        if len(small) and sizes[small].max() < sizes.max() - mantissa + _SPARE_BITS:
            for x in (axis[row] for row in small):
                if (x.q > 1 and x.q & (x.q - 1) == 0) or rounding_unit(x, mantissa, simplest):
                    found[x] = fmpq(2) ** (int(sizes.max()) - mantissa)
    return found


class Rounding:
    """The points, and how far each coordinate may be off."""

    def __init__(self, points: Points, mantissa: int, simplest: bool, budget: Budget) -> None:
        self.points, self.budget = points, budget
        residues = _residues(points, mantissa, simplest)
        self._units = np.frompyfunc(
            lambda x: (residues and residues.get(x)) or rounding_unit(x, mantissa, simplest), 1, 1
        )

    def refuse_degenerate(self, basis: Basis, below: Order) -> None:
        """Refuse if the monomials of a degree below `below` are all but dependent."""
        monomials = [m for m in basis.monomials if sum(m) < below]
        plain, everyone = identity(len(self.points[0])), range(len(self.points))
        # If the basis's own nodes are clear of degeneracy, then so are all the points.
        if len(monomials) < 2 or not self._fragile(basis.rows, monomials, plain):
            return
        # Other monomials may serve where these fail. After a random change of axes, none can.
        draw = random.Random(0)
        axes = plain + np.frompyfunc(lambda _: fmpq(draw.randint(-999, 999), 1024), 1, 1)(plain)
        turned = tuple(map(tuple, multiply(as_array(self.points), axes)))
        monomials = [
            m for m in find_basis(turned, basis.cap, self.budget).monomials if sum(m) < below
        ]
        rows = everyone if basis.cap is not None else basis.rows
        if not self._fragile(rows, monomials, axes):
            return
        self.refuse_coincident()
        degree = next(
            g
            for g in itertools.count(1)
            if self._fragile(rows, [m for m in monomials if sum(m) <= g], axes)
        )
        dim = len(plain)
        shape = (
            {2: "one line", 3: "one plane or line"}.get(dim, "one hyperplane")
            if degree == 1
            else f"a curve or surface of degree {degree}, as points on a circle or a grid do"
        )
        raise OutsideMethodError(
            f"The points are ambiguous: to within float rounding, but not exactly, they lie on "
            f"{shape}. {_CHOICE}"
        )

    def _fragile(self, rows: Sequence[int], monomials: Sequence[Monomial], axes: Entries) -> bool:
        """Whether, to first order, `_UNITS` units of rounding can make det(VᵀV) vanish."""
        points = as_array([self.points[row] for row in rows])
        units = self._units(points)
        if not units.any():
            return False
        for bits in (128 + 16 * sum(monomials[-1]) << k for k in itertools.count()):
            cells = len(rows) * len(monomials)
            self.budget(InBalls(bits).work(4 * cells * len(monomials), cells * len(axes), 0))
            with working_precision(bits):
                try:
                    slopes = multiply(_slopes(to_balls(multiply(points, axes)), monomials), axes.T)
                except ZeroDivisionError:
                    continue
                change = (abs(slopes) * units).sum() * _UNITS
                if change > 1 or change < 2:
                    break
        return bool(change > 1)

    def refuse_doubtful_poles(
        self, limits: Sequence[Limit], predict: Callable[[Points], Sequence[Limit]]
    ) -> None:
        """Refuse a test point at which f diverges only because rounding moved it.

        The pole's coefficient is a polynomial in the point. Next to one of its zeros, a small
        move changes it out of proportion.
        """
        owners, moved = [], []
        for row in (row for row, limit in enumerate(limits) if limit.diverges):
            point = self.points[row]
            for axis, unit in enumerate(self._units(np.array(point))):
                if unit:
                    owners.append(row)
                    moved.append((*point[:axis], point[axis] + _UNITS * unit, *point[axis + 1 :]))
        for row, beside in zip(owners, predict(tuple(moved)) if moved else (), strict=True):
            here = limits[row].terms[0]
            if beside.diverges and beside.terms[0].power == here.power:
                ratio = as_sympy(beside.terms[0].coefficient) / as_sympy(here.coefficient)
                if not 0 < ratio < 3:
                    raise OutsideMethodError(
                        f"Test point {row + 1} is ambiguous: f diverges there, but it is within "
                        f"float rounding of points where that term is 0. {_CHOICE}"
                    )

    def refuse_coincident(self) -> None:
        """Refuse if two different points agree to within rounding."""
        columns = []
        for values in as_array(self.points).T:
            ordered = sorted(values)
            units, merged = self._units(ordered), {str(ordered[0]): ordered[0]}
            for j, (last, value) in enumerate(itertools.pairwise(ordered)):
                near = value - last <= _UNITS * (units[j] + units[j + 1])
                merged[str(value)] = merged[str(last)] if near else value
            columns.append([merged[str(value)] for value in values])
        for group in group_equal(list(zip(*columns, strict=True))):
            if len(group_equal([self.points[row] for row in group])) > 1:
                raise OutsideMethodError(
                    f"The points are ambiguous: rows {name_rows(group)} are one point to within "
                    f"float rounding, but not exactly. {_CHOICE}"
                )


def _slopes(points: Entries, monomials: Sequence[Monomial]) -> Entries:
    """The gradient of ½ log det(VᵀV) in each coordinate of each point."""
    values = vandermonde(points, monomials) + arb(0)
    if len(points) == len(monomials):
        dual = inverse(values).T
    else:
        dual = multiply(values, inverse(multiply(values.T, values)))
    position = {monomial: j for j, monomial in enumerate(monomials)}
    slopes = np.full(points.shape, arb(0), object)
    for j, monomial in enumerate(monomials):
        for axis in np.flatnonzero(monomial):
            lower = (*monomial[:axis], monomial[axis] - 1, *monomial[axis + 1 :])
            slopes[:, axis] += dual[:, j] * values[:, position[lower]] * monomial[axis]
    return slopes
