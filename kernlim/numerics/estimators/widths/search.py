"""The search that moves the widths and the regularization together with the vectors."""

import math
import sys
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kernlim.numerics.estimators.floats.coordinates import ScaledCoordinates
from kernlim.numerics.estimators.floats.inputs import LARGEST
from kernlim.numerics.estimators.floats.kernel import FloatKernel
from kernlim.numerics.estimators.floats.points import Floats, Points, take_rows
from kernlim.numerics.estimators.search.descent import Descent
from kernlim.numerics.estimators.search.direct import SHRINK_FROM
from kernlim.numerics.estimators.search.objective import SearchPrecision
from kernlim.numerics.estimators.widths.complexity import DeterminantSampler
from kernlim.numerics.estimators.widths.evidence import Evidence
from kernlim.numerics.estimators.widths.natural import clipped, natural_widths
from kernlim.numerics.estimators.widths.objective import WidthFunction, WidthPosition
from kernlim.numerics.estimators.widths.overlooked import joint_reach, reaches_by_feature

# All empirical. The curvatures and the shrunk rows are renewed after a round of steps, and
# progress is judged over a window.
_ROUND = 10
_WINDOW = 5
# A wild value is drawn in to this many natural widths, where its square keeps the others' digits.
_FARTHEST = 1e4
# A warm start's width is dropped if its log is farther than this from the natural one's.
_FARTHEST_START = 12
# The most rows whose residuals are searched for a pattern, and how much narrower some width must
# then be, to be worth a second search.
_RESIDUALS = 2000
_NARROWER = 0.5
# The search takes a given regularization as it is while a²N lies within this factor of 1.
_AMPLITUDE_RANGE = 1e12


@dataclass
class WidthSearch:
    """Minimises F on `points`. `sigma` and `amplitude` are the start's, and then the end's.

    `value` is F at the end. Points and vectors are in the user's coordinates.
    """

    kernel: FloatKernel
    points: Points
    evidence: Evidence
    tol: float
    verbose: bool = False
    iterations: int = field(default=0, init=False)
    converged: bool = field(default=True, init=False)
    value: float = field(default=math.inf, init=False)

    def __post_init__(self) -> None:
        self._natural, self._shares = natural_widths(self.points, self.kernel)
        self.sigma, self.amplitude = self._natural, self.evidence.first_amplitude()
        self._fixed = False
        self._end: WidthPosition | None = None

    @property
    def regularization(self) -> float:
        return float(np.clip(self.evidence.regularization(self.amplitude), 1 / LARGEST, LARGEST))

    def start_widths(self, sigma: float | Floats) -> None:
        """Start from these, but for features that have since become constant, or ceased to be."""
        usable = (np.abs(np.log(self._natural / sigma)) < _FARTHEST_START) & (self._shares > 0)
        self.sigma = np.where(usable, sigma, self._natural)

    def start_regularization(self, regularization: float, *, fixed: bool) -> None:
        bounds = np.sqrt([1 / _AMPLITUDE_RANGE, _AMPLITUDE_RANGE] / self.evidence.weights.sum())
        self.amplitude = float(np.clip(self.evidence.amplitude(regularization), *bounds))
        self._fixed = fixed

    def minimise(self, vectors: Floats, random: np.random.RandomState, max_iter: int) -> Floats:
        """The vectors at the end."""
        if self.iterations >= max_iter or not self._shares.any():
            return vectors
        frame = ScaledCoordinates.around(self.points, self.kernel, self._natural)
        limits = np.full(len(self._natural), _FARTHEST)
        function = WidthFunction(
            FloatKernel(self.kernel.kernel, slopes_in_x=True),
            clipped(frame.enter(self.points), limits),
            self._shares,
            self.evidence,
            self.evidence.problem,
            fixed_amplitude=self.amplitude if self._fixed else None,
            precision=SearchPrecision(self.tol),
        )
        logs = np.log(self._natural / self.sigma)
        vectors = clipped(frame.enter(vectors), limits / np.exp(logs).clip(max=1))
        start = function(function.joined(vectors, logs, self.amplitude))
        self._end = end = self._descend(start, random, max_iter)
        self.sigma = (self._natural / end.stretches).clip(1 / LARGEST, LARGEST)
        self.amplitude, self.value = end.amplitude, end.value
        return frame.leave(function.split(end.variables)[0])

    def narrowed(self, random: np.random.RandomState) -> Self | None:
        """A search from widths that resolve what this one has left in the residuals, if any."""
        if (end := self._end) is None:
            return None
        rows = random.permutation(self.points.shape[0])[:_RESIDUALS]
        points = take_rows(end.function.points, rows)
        residuals = end.inner.solution.multipliers[rows]
        widths = self._natural * reaches_by_feature(points, self._shares, residuals)
        if not (widths < _NARROWER * self.sigma).any():
            # Vectors that are all in use leave a pattern at any widths.
            if end.freedom >= len(end.inner.vectors):
                return None
            reach = joint_reach(take_rows(end.inner.function.points, rows), residuals)
            if math.isinf(reach):
                return None
            widths = self.sigma * min(reach, _NARROWER)
        trial = copy(self)
        trial.sigma = np.where(self._shares > 0, widths.clip(1 / LARGEST, self.sigma), self.sigma)
        if not self._fixed:
            trial.amplitude = self.evidence.first_amplitude()
        return trial

    def _descend(
        self, at: WidthPosition, random: np.random.RandomState, max_iter: int
    ) -> WidthPosition:
        points, vectors = at.function.points, len(at.inner.vectors)
        outputs = at.inner.coefficients.shape[1]
        sampler = DeterminantSampler(self.kernel, points, vectors, outputs, random)
        descent, may_shrink = Descent(), points.shape[0] * vectors >= SHRINK_FROM
        self.converged = False
        while self.iterations < max_iter and not self.converged:
            at = at.charged(sampler(self.evidence.curvatures(at.inner.solution, at.amplitude)))
            function = at.function
            steps = min(_ROUND, max_iter - self.iterations)
            if shrunk := function.problem.shrink() if may_shrink else None:
                smaller = replace(function, points=take_rows(points, shrunk[0]), problem=shrunk[1])
                following = function(self._round(smaller(at.variables), descent, steps).variables)
                # Rows that were left out may have come into play.
                if not following.value <= at.value:
                    following, may_shrink, self.converged = function(at.variables), False, False
                at = following
            else:
                at = self._round(at, descent, steps)
            self._report(at)
        return at

    def _round(self, at: WidthPosition, descent: Descent, steps: int) -> WidthPosition:
        gains = []
        for _ in range(steps):
            self.iterations += 1
            if (following := descent.step(at)) is None:
                self.converged = True
                break
            gains.append(at.value - following.value)
            at = following
            if len(gains) >= _WINDOW and sum(gains[-_WINDOW:]) <= _WINDOW * self.tol * at.size:
                self.converged = True
                break
        return at

    def _report(self, at: WidthPosition) -> None:
        if self.verbose:
            regularization = self.evidence.regularization(at.amplitude)
            line = f"−log evidence = {at.value:.6g}, regularization = {regularization:.3g}"
            print(f"widths, iteration {self.iterations}: {line}", file=sys.stderr, flush=True)
