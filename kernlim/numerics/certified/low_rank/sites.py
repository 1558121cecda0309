"""Points with what is observed at them, and a problem's kernel between such."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from kernlim.core.data import Point
from kernlim.core.exact import to_float
from kernlim.model.problem import Problem
from kernlim.numerics.arithmetic.arrays import Entries, Floats, as_array
from kernlim.numerics.arithmetic.observed import observed_gram
from kernlim.theory.operators import Operator, value_operator

# A diagonal is read off blocks of this size, which cost about as much to set up as to evaluate.
_BLOCK = 12
# Beside a far outlier, float64 gives all other points one angle. Their order then tells them apart.
_RANK_WEIGHT = 1e-8


@dataclass(frozen=True)
class Sites:
    """`operators` is None where only values are observed."""

    problem: Problem
    points: Sequence[Point]
    operators: Sequence[Operator] | None = None

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, some: slice | Sequence[int]) -> "Sites":
        places = range(len(self))[some] if isinstance(some, slice) else some
        operators = self.operators and [self.operators[i] for i in places]
        return Sites(self.problem, [self.points[i] for i in places], operators)

    def __add__(self, other: "Sites") -> "Sites":
        value, operators = [value_operator(self.problem.dim)], None
        if self.operators or other.operators:
            operators = [op for each in (self, other) for op in each.operators or value * len(each)]
        return Sites(self.problem, [*self.points, *other.points], operators)

    def kernel(self, columns: "Sites | None" = None) -> Entries:
        """In balls, with the amplitude. By default the columns are these sites again."""
        problem = self.problem
        return observed_gram(
            problem.kernel,
            problem.width_squared,
            self.points,
            self.operators,
            None if columns is None else columns.points,
            None if columns is None else columns.operators,
            problem.amplitude,
        ).balls()

    def diagonal(self) -> Entries:
        operators = self.operators or ()
        if self.problem.kernel.radial and all(each == operators[0] for each in operators):
            return np.full(len(self), self[:1].kernel()[0, 0], object)
        blocks = (self[start : start + _BLOCK] for start in range(0, len(self), _BLOCK))
        return np.concatenate([block.kernel().diagonal() for block in blocks])

    def approx_angles(self) -> Floats:
        """Coordinates in which evenly spread points crowd at the edges, as Chebyshev's do.

        Low ranks err most at the edges. There is a row for each axis, and one for the operators.
        """
        axes = as_array(self.points).T
        ranks = np.array([_centred_ranks(map(to_float, axis)) for axis in axes])
        for axis in axes:
            low, high = min(axis), max(axis)
            axis[:] = (axis - (low + high) / 2) * (2 / ((high - low) or fmpq(1)))
        angles = np.arcsin(axes.astype(float), order="C") + _RANK_WEIGHT * np.arcsin(ranks)
        if not self.operators:
            return np.asarray(angles)
        kinds: dict[Operator, int] = {}
        numbered = (kinds.setdefault(each, len(kinds)) for each in self.operators)
        return np.vstack([angles, _centred_ranks(numbered)])


def _centred_ranks(numbers: Iterable[float]) -> Floats:
    """Each one's place among the distinct ones, from −1 to 1."""
    distinct, places = np.unique(np.fromiter(numbers, float), return_inverse=True)
    return np.linspace(-1, 1, len(distinct))[places]


def spread_out(angles: Floats, count: int) -> list[int]:
    """So many of these columns, each as far as can be from those before it."""
    chosen, distances = [0], np.full(angles.shape[1], np.inf)
    while len(chosen) < min(count, len(distances)):
        steps = angles - angles[:, chosen[-1:]]
        np.minimum(distances, np.einsum("an,an->n", steps, steps), out=distances)
        distances[chosen[-1]] = -1
        chosen.append(int(distances.argmax()))
    return chosen
