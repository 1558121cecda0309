"""The direct method of Wu, Schölkopf and Bakır: minimise W(Z), whatever the inner problem."""

import math
import sys
from dataclasses import dataclass, field, replace

import numpy as np

from kernlim.numerics.estimators.floats.kernel import FloatKernel
from kernlim.numerics.estimators.floats.points import Floats, Points, dense
from kernlim.numerics.estimators.inner.problem import InnerProblem
from kernlim.numerics.estimators.search.descent import Descent
from kernlim.numerics.estimators.search.exchange import grown, pruned
from kernlim.numerics.estimators.search.objective import (
    Evaluation,
    MarginalFunction,
    SearchPrecision,
)

# Keeps W smooth and β bounded when vectors collide. The final solve goes without it.
JITTER = 1e-10
# The rest are empirical.
# Progress is judged over this many steps, and all the rows are looked at after twice as many.
_WINDOW = 5
_ROUND = 10
# Shrinking pays only above this many kernel values.
SHRINK_FROM = 50_000
_EXCHANGES = 4
_EXCHANGE_GAIN = 0.005
_GROWTH = 0.3
_GROWTH_STEPS = 3


@dataclass
class DirectMethod:
    """One search for vectors. Points and vectors are divided by σ.

    A stage ends when a step gains, on average, less than `tol` of W.
    """

    kernel: FloatKernel
    points: Points
    problem: InnerProblem
    random: np.random.RandomState
    max_iter: int
    tol: float
    verbose: bool = False
    iterations: int = field(default=0, init=False)
    converged: bool = field(default=True, init=False)
    _gained: float = field(default=0.0, init=False)
    _stage: str = field(default="", init=False)

    def __post_init__(self) -> None:
        self._stages = [
            MarginalFunction(self.kernel, self.points, stage, JITTER, SearchPrecision(self.tol))
            for stage in self.problem.stages()
        ]

    def resize(self, vectors: Floats, count: int) -> Floats:
        """Drop vectors, or add them a few at a time with a few steps between, to have `count`."""
        if len(vectors) == count:
            return vectors
        at = self._stages[0](vectors)
        if len(vectors) > count:
            return pruned(at, len(vectors) - count)
        while (missing := count - len(at.vectors)) > 0:
            more = grown(at, min(missing, math.ceil(_GROWTH * len(at.vectors))), self.random)
            if len(more) == len(at.vectors):
                # Every candidate was a vector already, but there are more points than vectors.
                rows = (dense(self.points[[row]]) for row in range(self.points.shape[0]))
                fresh = (x for x in rows if not (more == x).all(axis=1).any())
                more = np.vstack([more, next(fresh)])
            at, descent = at.function(more), Descent()
            for _ in range(_GROWTH_STEPS if self.max_iter else 0):
                at = descent.step(at) or at
            self._report(f"{len(more)} vectors", at)
        return at.vectors

    def minimise(self, vectors: Floats, first_stage: int = 0) -> Floats:
        """Vectors at which W is, to the tolerance, locally least."""
        descent = Descent()
        for number in range(first_stage, len(self._stages) if self.max_iter else 0):
            function = self._stages[number]
            share = math.ceil((self.max_iter - self.iterations) / (len(self._stages) - number))
            limit = self.iterations + share
            self._stage = f"stage {number + 1} of {len(self._stages)}"
            at, self.converged = self._descend(function(vectors), descent, limit)
            if number == 0:
                at, descent = self._exchange(at, descent, limit)
            vectors = at.vectors
        return vectors

    def _exchange(self, at: Evaluation, descent: Descent, limit: int) -> tuple[Evaluation, Descent]:
        """Leave a poor local minimum: add vectors where they help, and drop the least useful."""
        count = math.ceil(len(at.vectors) / 10)
        for _ in range(_EXCHANGES):
            if self.iterations + 2 * _ROUND > limit:
                break
            more = at.function(grown(at, count, self.random))
            more, _ = self._descend(more, Descent(), self.iterations + _WINDOW)
            if not more.value < at.value - _EXCHANGE_GAIN * abs(at.value):
                break
            if (added := len(more.vectors) - len(at.vectors)) == 1:
                # With so few vectors each one counts, and dropping each old one can be tried.
                choices = (np.delete(more.vectors, u, axis=0) for u in range(len(at.vectors)))
                fewer = min(map(at.function, choices), key=lambda choice: choice.value)
            else:
                fewer = at.function(pruned(more, added))
            fresh = Descent()
            trial, _ = self._descend(fewer, fresh, self.iterations + _ROUND)
            if not trial.value < at.value - _EXCHANGE_GAIN * abs(at.value):
                return (trial, fresh) if trial.value < at.value else (at, descent)
            descent = fresh
            at, self.converged = self._descend(trial, descent, limit)
        return at, descent

    def _descend(self, at: Evaluation, descent: Descent, limit: int) -> tuple[Evaluation, bool]:
        """Step until W settles, or until the count of iterations reaches `limit`."""
        gains: list[float] = []
        may_shrink = self.points.shape[0] * len(at.vectors) >= SHRINK_FROM
        settled = False
        while self.iterations < limit and not settled:
            shrunk = at.function.problem.shrink() if may_shrink else None
            here = at
            if shrunk:
                rows, problem = shrunk
                here = replace(at.function, points=self.points[rows], problem=problem)(at.vectors)
            for _ in range(min(_ROUND, limit - self.iterations)):
                self.iterations += 1
                following = descent.step(here)
                if following is None:
                    settled = True
                    break
                gains.append(here.value - following.value)
                self._gained += gains[-1]
                here = following
                if settled := self._has_settled(gains, here.value):
                    break
            if shrunk:
                expected, here = here.value, at.function(here.vectors)
                # Rows that were left out may have come into play.
                settled &= here.value - expected <= _ROUND * self.tol * abs(expected)
                if not here.value <= at.value:
                    here, may_shrink, settled = at, False, False
            at = here
            self._report(f"{self._stage}, iteration {self.iterations}", at)
        return at, settled

    def _has_settled(self, gains: list[float], value: float) -> bool:
        # With a tiny C, nearly all of W is a constant, so measure by what has been gained.
        # So too where W tends to 0, as the distance to a full SVM does with enough vectors.
        scale = min(max(abs(value), self._gained / 100), 30 * self._gained)
        return len(gains) >= _WINDOW and sum(gains[-_WINDOW:]) <= _WINDOW * self.tol * scale

    def _report(self, place: str, at: Evaluation) -> None:
        if self.verbose:
            print(f"{place}: W = {at.value:.6g}", file=sys.stderr, flush=True)
