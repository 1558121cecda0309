"""A problem on the span of fixed vectors, as the final solve takes it."""

import functools
from dataclasses import dataclass

import numpy as np

from kernlim.core.context import working_precision
from kernlim.numerics.estimators import accuracy
from kernlim.numerics.estimators.accuracy import TOLERANCE
from kernlim.numerics.estimators.expansion import Expansion
from kernlim.numerics.estimators.float_kernel import FloatKernel, Floats
from kernlim.numerics.estimators.frame import Frame
from kernlim.numerics.estimators.inner import InnerProblem, InnerSolution
from kernlim.numerics.estimators.long_kernel import LongKernel
from kernlim.numerics.estimators.rows import Rows
from kernlim.theory.kernels import KERNELS


@dataclass(frozen=True)
class Fit:
    expansion: Expansion
    solution: InnerSolution


@dataclass(frozen=True)
class Span:
    """A problem on the span of `vectors`. They and the rows are in the user's coordinates.

    Unless `whitened`, the penalty is on βᵀβ in place of βᵀKzβ. With `for_value`, W too must be
    accurate beside its own size.
    """

    kernel: FloatKernel
    frame: Frame
    vectors: Floats
    rows: Rows
    problem: InnerProblem
    unlimited: bool
    whitened: bool = True
    for_value: bool = False

    def expansion(self, terms: Floats, exponents: Floats | None = None) -> Expansion:
        return Expansion(self.kernel, self.frame.sigma, self.vectors, terms, exponents)

    @functools.cached_property
    def probes(self) -> Floats:
        return accuracy.probes(self.rows.points)

    @functools.cached_property
    def distinct_vectors(self) -> int:
        return len({vector.tobytes() for vector in self.vectors + 0.0})

    @functools.cached_property
    def noise(self) -> float:
        """The relative error of a kernel value in float64. A user's formula may cancel."""
        vectors = self.frame.enter(self.vectors)
        noise = self.kernel.noise(vectors)
        if self.kernel.kernel.name in KERNELS:
            return noise
        points = np.vstack([self.probes[:4], self.vectors[:4]])
        with working_precision(256):
            true = LongKernel(self.kernel.kernel, self.frame.sigma)(points, self.vectors)
        errors = self.kernel(self.frame.enter(points), vectors) - true.astype(float)
        return max(noise, float(np.abs(errors).max() / np.abs(true.astype(float)).max()))

    def value_holds(self, solution: InnerSolution, outside: Floats, rounding: Floats) -> bool:
        if not self.for_value:
            return True
        lost = accuracy.lost_pull(solution, outside) * accuracy.lost_weight(solution, outside)
        return bool((lost + rounding).sum() <= TOLERANCE * abs(solution.value))
