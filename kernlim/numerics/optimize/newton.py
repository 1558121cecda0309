"""Newton's method for a smooth loss on features. It only approximates; callers prove."""

import contextlib
import itertools
import math

import numpy as np
from flint import arb, ctx

from kernlim.core.context import working_precision
from kernlim.core.progress import Step, stage
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    Guess,
    ball_matrix,
    each,
    entries,
    midpoints,
    zeros,
)
from kernlim.numerics.arithmetic.precision import ball_log2
from kernlim.theory.losses import Loss

_FIRST_BITS = 256
_MAX_STEPS = 200
_MAX_STALLS = 3
_MAX_HALVINGS = 64
# A float64 Hessian is used while its condition is below this, and gains the rest each step.
_FLOAT_CONDITION = 1e8


def _doublings(end: float) -> list[int]:
    """8, 16, 32, … short of `end`."""
    return list(itertools.takewhile(lambda e: e < end, (8 << k for k in itertools.count())))


class Regression:
    """Σ countsᵢ·v((features·θ)ᵢ, yᵢ) + ½ Σ penaltiesⱼ·θⱼ², in balls at the working precision."""

    def __init__(
        self, loss: Loss, features: Entries, penalties: Entries, targets: Entries, counts: Entries
    ) -> None:
        self.loss, self.features, self.penalties = loss, each(arb, features), each(arb, penalties)
        self.targets, self.counts = each(arb, targets), each(arb, counts)
        self._matrix = ball_matrix(self.features)
        self._transposed = self._matrix.transpose()
        self._rounded: dict[int, Regression] = {}
        self._floats = self.features.astype(float)

    def fitted(self, theta: Entries) -> Entries:
        return entries(self._matrix * ball_matrix(theta[:, None]))[:, 0]

    def rows(self, order: int, fitted: Entries) -> Entries:
        """That derivative of each row's loss."""
        return np.asarray(self.loss.derivative(order, fitted, self.targets) * self.counts)

    def objective(self, theta: Entries, fitted: Entries, penalties: Entries) -> arb:
        value: arb = self.rows(0, fitted).sum() + (penalties * theta) @ theta / 2
        return value

    def gradient(self, theta: Entries, fitted: Entries, penalties: Entries) -> Entries:
        slopes = ball_matrix(self.rows(1, fitted)[:, None])
        return np.asarray(entries(self._transposed * slopes)[:, 0] + penalties * theta)

    def newton_step(
        self, weights: Entries, penalties: Entries, gradient: Entries, rough: bool
    ) -> Entries:
        """Hessian⁻¹·gradient: enclosed unless `rough`."""
        hessian = entries(self._transposed * ball_matrix(self.features * weights[:, None]))
        hessian[np.diag_indices(len(hessian))] += penalties
        scales = each(lambda entry: entry.mid().rsqrt().mid(), hessian.diagonal())
        balanced = ball_matrix(hessian * scales * scales[:, None])
        right = ball_matrix((gradient * scales)[:, None])
        step = balanced.solve(right, algorithm="approx" if rough else None)
        return np.asarray(entries(step)[:, 0] * scales)

    def _float_step(
        self, weights: Entries, penalties: Entries, gradient: Entries
    ) -> Entries | None:
        unit = max(midpoints(weights))
        with np.errstate(all="ignore"):
            gram = self._floats.T @ (self._floats * (weights / unit).astype(float)[:, None])
            if not (np.isfinite(gram).all() and gram.diagonal().min() > 1e-200):
                return None
            scales = each(lambda v: v.rsqrt().mid(), gram.diagonal() + penalties / unit)
            balanced = gram * scales.astype(float) * scales.astype(float)[:, None]
            np.fill_diagonal(balanced, 1)
            values, vectors = np.linalg.eigh(balanced)
            if not values[0] * _FLOAT_CONDITION > values[-1]:
                return None
        inverse = ball_matrix((vectors / values) @ vectors.T)
        return entries(inverse * ball_matrix((gradient * scales / unit)[:, None]))[:, 0] * scales

    def approx_minimiser(self, start: Entries | None = None) -> Guess:
        """Roughly the minimiser, which must exist. The many early steps take few bits."""
        theta, full = midpoints(zeros(len(self.penalties)) if start is None else start), ctx.prec
        if not len(theta):
            return Guess(theta)
        bits = full if start is not None else min(full, _FIRST_BITS)
        if start is None:
            theta, bits = self._follow_path(theta, bits)
        with stage("Refining the minimiser", 1 + math.ceil(math.log2(full / bits))) as step:
            while True:
                found = self._attempt(theta, self.penalties, bits, bits - 16)
                theta = theta if found is None else found
                step()
                if bits == full:
                    return Guess(theta)
                bits = min(full, 2 * bits)

    def _follow_path(self, theta: Entries, bits: int) -> tuple[Entries, int]:
        """A rough minimiser and the bits that it took, from ever smaller penalties.

        On separable data the margins grow as the logarithm of the penalty falls. So where even the
        largest penalty is tiny, all fall together at last, and θ moves along a straight line.
        """
        sizes = [size for size in map(ball_log2, self.penalties) if size > -math.inf] or [0]
        lift = math.floor(-max(sizes)) if max(sizes) < -_FIRST_BITS / 4 else 0
        lifted, full = self.penalties * arb(2) ** lift, ctx.prec
        floors = [arb(2) ** -exponent for exponent in _doublings(-min(sizes) - lift)]
        falls = [0, *_doublings(lift), lift] if lift else [0]

        def reach(guess: Entries, penalties: Entries) -> Entries:
            nonlocal bits
            while (found := self._attempt(guess, penalties, bits, 4)) is None and bits < full:
                bits = min(full, 2 * bits)
            step()
            return theta if found is None else found

        with stage("Lowering the penalty", len(floors) + len(falls)) as step:
            for floor in floors:
                theta = reach(theta, each(floor.max, lifted))
            theta, pace = reach(theta, lifted), zeros(len(theta))
            for before, after in itertools.pairwise(falls):
                guess = midpoints(theta + pace * (after - before))
                found = reach(guess, lifted * arb(2) ** -after)
                theta, pace = found, (found - theta) / (after - before)
        return theta, bits

    def _attempt(
        self, theta: Entries, penalties: Entries, bits: int, accuracy: int
    ) -> Entries | None:
        """The minimiser with these penalties; None if so many bits do not reach it."""
        with working_precision(bits), contextlib.suppress(ZeroDivisionError, OverflowError):
            if bits not in self._rounded:
                parts = self.features * arb(1), self.penalties, self.targets, self.counts
                self._rounded = {bits: Regression(self.loss, *parts)}
            with stage("Newton steps") as step:
                return self._rounded[bits]._descend(theta, penalties, accuracy, step)
        return None

    def _descend(
        self, theta: Entries, penalties: Entries, accuracy: int, count_step: Step
    ) -> Entries | None:
        # Steps in float64 gain a fixed number of bits, so many digits are reached sooner in balls.
        float_steps, previous, stalls = 20 + 4 * len(theta), math.inf, 0
        for count in range(_MAX_STEPS + float_steps):
            count_step()
            fitted = midpoints(self.fitted(theta))
            parts = self.rows(2, fitted), penalties, self.gradient(theta, fitted, penalties)
            rough = count < float_steps and (previous > -20 or accuracy < 30 * float_steps)
            step = self._float_step(*parts) if rough else None
            order = 2 if step is None else 1
            step = -midpoints(self.newton_step(*parts, rough=True) if step is None else step)
            change = midpoints(self.fitted(step))
            if not all(entry.is_finite() for entry in change):
                break
            size = max(map(ball_log2, change))
            length = self._line_search(theta, step, fitted, change, penalties) if size > -2 else 1
            theta = midpoints(theta + step * length)
            if order * size < -accuracy or previous <= size < -20:
                return theta
            # Steps that rounding errors drive neither shrink nor lower the objective.
            stalls += length == 0 or previous <= size <= -2
            if stalls > _MAX_STALLS:
                break
            previous = size
        return None

    def _line_search(
        self, theta: Entries, step: Entries, fitted: Entries, change: Entries, penalties: Entries
    ) -> arb:
        """The least point along the step, by the sign of the slope.

        The objective itself would not do: log(1 + exp(−m)) is lost to rounding at large margins m.
        """

        def falls(length: arb) -> bool:
            slope = self.rows(1, fitted + change * length) @ change
            return bool((slope + (penalties * (theta + step * length)) @ step).mid() < 0)

        reach = max(midpoints(abs(change)))
        low, high = arb(0), arb(1).min((4 + max(abs(fitted))) / reach).mid()
        for _ in range(_MAX_HALVINGS):
            if not falls(high):
                break
            low, high = high, 2 * high
        for _ in range(_MAX_HALVINGS):
            if 2 * low >= high and 2 * (high - low) * reach < 1:
                break
            middle = ((low + high) / 2).mid()
            low, high = (middle, high) if falls(middle) else (low, middle)
        return low
