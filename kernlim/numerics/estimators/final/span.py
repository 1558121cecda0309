"""A problem on the span of fixed vectors, as the final solve takes it."""

from dataclasses import dataclass

import numpy as np

from kernlim.core.caching import cached_property
from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.estimators.final import accuracy
from kernlim.numerics.estimators.final.kernel_sum import KernelSum
from kernlim.numerics.estimators.floats.coordinates import ScaledCoordinates
from kernlim.numerics.estimators.floats.kernel import FloatKernel
from kernlim.numerics.estimators.floats.long_kernel import LongKernel
from kernlim.numerics.estimators.floats.rows import Rows
from kernlim.numerics.estimators.inner.problem import TOLERANCE, InnerProblem, InnerSolution


@dataclass(frozen=True)
class FinalFit:
    expansion: KernelSum
    solution: InnerSolution


@dataclass(frozen=True)
class VectorSpan:
    """A problem on the span of `vectors`. They and the rows are in the user's coordinates.

    Unless `whitened`, the penalty is on βᵀβ in place of βᵀKzβ. With `for_value`, W too must be
    accurate beside its own size.
    """

    kernel: FloatKernel
    frame: ScaledCoordinates
    vectors: Floats
    rows: Rows
    problem: InnerProblem
    unlimited: bool
    whitened: bool = True
    for_value: bool = False

    def expansion(self, terms: Floats, exponents: Floats | None = None) -> KernelSum:
        return KernelSum(self.kernel, self.frame.sigma, self.vectors, terms, exponents)

    @cached_property
    def probes(self) -> Floats:
        return accuracy.probes(self.rows.points)

    @cached_property
    def distinct_vectors(self) -> int:
        return len({vector.tobytes() for vector in self.vectors + 0.0})

    @cached_property
    def noise(self) -> float:
        """The relative error of a kernel value in float64. A user's formula may cancel."""
        vectors = self.frame.enter(self.vectors)
        noise = self.kernel.noise(vectors)
        if self.kernel.kernel.rounds_well:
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
