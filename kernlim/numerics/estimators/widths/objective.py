"""F: minus the log of evidence times prior, in the vectors, the widths and the amplitude.

The variables are one flat array. First come the vectors, divided by the natural widths, so that
they keep their places among the rows as the widths move. Then the log of each feature's stretch,
which is its natural width over σ. The last is the log of the amplitude, before its ceiling.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kernlim.core.caching import cached_property
from kernlim.numerics.estimators.floats.kernel import FloatKernel
from kernlim.numerics.estimators.floats.points import Floats, Points, is_dense
from kernlim.numerics.estimators.inner.problem import InnerProblem
from kernlim.numerics.estimators.search.direct import JITTER
from kernlim.numerics.estimators.search.objective import (
    Evaluation,
    MarginalFunction,
    SearchPrecision,
)
from kernlim.numerics.estimators.widths.complexity import Determinant
from kernlim.numerics.estimators.widths.evidence import Evidence
from kernlim.numerics.estimators.widths.prior import WIDTH_STIFFNESS, amplitude_prior, width_prior


@dataclass(frozen=True)
class WidthFunction:
    """F on `points`, which are divided by the natural widths.

    `shares` are those of the rows in which each feature varies. `problem` is the evidence's, or a
    shrunk form of it. A `fixed_amplitude` takes the place of the last variable. The `determinants`
    count `share` times.
    """

    kernel: FloatKernel
    points: Points
    shares: Floats
    evidence: Evidence
    problem: InnerProblem
    fixed_amplitude: float | None = None
    determinants: Sequence[Determinant] = ()
    share: float = 1.0
    precision: SearchPrecision = field(default_factory=SearchPrecision)

    def split(self, variables: Floats) -> tuple[Floats, Floats, float]:
        dim = len(self.shares)
        return variables[: -dim - 1].reshape(-1, dim), variables[-dim - 1 : -1], variables[-1]

    def joined(self, vectors: Floats, logs: Floats, amplitude: float) -> Floats:
        """The variables for these. An amplitude at the ceiling starts a little below it."""
        free = max(amplitude**-2 - self.evidence.largest_amplitude**-2, amplitude**-2 / 100)
        return np.concatenate([vectors.ravel(), logs, [-math.log(free) / 2]])

    def __call__(self, variables: Floats) -> "WidthPosition":
        vectors, logs, log_amplitude = self.split(variables)
        floor = 1 / self.evidence.largest_amplitude
        amplitude = self.fixed_amplitude or 1 / math.hypot(math.exp(-log_amplitude), floor)
        stretches = np.exp(logs)
        points = self.points * stretches
        points = points if is_dense(points) else points.tocsr()
        problem = self.evidence.amplified(self.problem, amplitude)
        function = MarginalFunction(self.kernel, points, problem, JITTER, self.precision)
        return WidthPosition(self, variables, stretches, amplitude, function(vectors * stretches))


@dataclass(frozen=True)
class WidthPosition:
    """F at some variables. `inner` is the machine's solution there."""

    function: WidthFunction
    variables: Floats
    stretches: Floats
    amplitude: float
    inner: Evaluation

    @cached_property
    def value(self) -> float:
        return float(self._misfit[0] + self._complexity[-1] + self._prior[0])

    @property
    def size(self) -> float:
        """The nats beside which a gain is judged, as W is for fixed widths."""
        return float(self._misfit[1] * self.inner.value + self._complexity[-1])

    @property
    def freedom(self) -> float:
        """How many directions the full machine is free to fit."""
        return float(self._complexity[-2] / self.function.share)

    @cached_property
    def gradient(self) -> Floats:
        function = self.function
        both = self._misfit[1] * self.inner.gradient_with_widths()
        # The penalty falls as 1/a², and by the envelope theorem nothing else changes with a.
        slopes = self._complexity[:-1] - np.append(both[-1], self._norm)
        slopes[-1] *= 1 - (self.amplitude / function.evidence.largest_amplitude) ** 2
        slopes += self._prior[1]
        slopes *= np.append(function.shares > 0, function.fixed_amplitude is None)
        return np.append(both[:-1] * self.stretches, slopes)

    def inverse_metric(self) -> Callable[[Floats], Floats]:
        """A stretch by 1 + δ moves each vector by about δ times the feature's spread, up to σ."""
        of_vectors, shares = self.inner.inverse_metric(), self.function.shares
        spreads = np.minimum(2 * self.stretches**2 * shares / shares.sum(), 1)
        stiffness = np.append(self._norm * spreads / 2 + WIDTH_STIFFNESS, self._norm + 1)
        scales = self._misfit[1] * self.stretches**2

        def precondition(gradient: Floats) -> Floats:
            vectors = of_vectors(self.function.split(gradient)[0]) / scales
            return np.append(vectors, gradient[-len(stiffness) :] / stiffness)

        return precondition

    def length(self, move: Floats) -> float:
        vectors, logs, log_amplitude = self.function.split(move)
        longest = self.inner.length(vectors * self.stretches)
        return max(longest, 2 * float(np.abs(logs).max()), 2 * abs(log_amplitude))

    def moved(self, move: Floats) -> "WidthPosition":
        return self.function(self.variables + move)

    def charged(self, determinants: Sequence[Determinant]) -> "WidthPosition":
        """The same point under these determinants, at the share that suits the fit here."""
        whole = replace(self, function=replace(self.function, determinants=determinants, share=1))
        *_, freedom, complexity = whole._complexity
        share = self.function.evidence.share(self._misfit[0], complexity, freedom)
        return replace(self, function=replace(whole.function, share=share))

    @property
    def _misfit(self) -> tuple[float, float]:
        return self.function.evidence.misfit(self.inner.value, self.amplitude)

    @property
    def _norm(self) -> float:
        """Twice the penalty on w, in nats."""
        solution = self.inner.solution
        return self._misfit[1] * float((solution.penalty * solution.weights**2).sum())

    @cached_property
    def _complexity(self) -> Floats:
        function, total = self.function, np.zeros(len(self.stretches) + 2)
        for determinant in function.determinants:
            total += determinant(function.kernel, self.stretches, self.amplitude)
        return function.share * total

    @cached_property
    def _prior(self) -> tuple[float, Floats]:
        _, logs, log_amplitude = self.function.split(self.variables)
        varying, slopes = np.flatnonzero(self.function.shares), np.zeros(len(logs) + 1)
        of_widths, slopes[varying] = width_prior(logs[varying])
        likeliest = self.function.evidence.likeliest_amplitude
        of_amplitude, slopes[-1] = amplitude_prior(log_amplitude - math.log(likeliest))
        return of_widths + of_amplitude, slopes
