"""Newton's method for a smooth loss on features. It only approximates; callers prove."""

import contextlib
import math
from collections.abc import Iterator

import numpy as np
from flint import arb, ctx

from kernlim.core.context import working_precision
from kernlim.numerics.certified.arrays import Entries, ball_matrix, each, entries, midpoints, zeros
from kernlim.numerics.certified.conditioning import ball_log2
from kernlim.numerics.certified.qp.arithmetic import Multiprecision
from kernlim.theory.losses import Loss

_FIRST_BITS = 256
_MAX_STEPS = 200
_MAX_STALLS = 3
# A float64 Hessian is used while its condition is below this, and gains the rest each step.
_FLOAT_CONDITION = 1e8


def low_rank_factor(matrix: Entries) -> tuple[Entries, Entries]:
    """L and D with matrix ≈ L·diag(D)·Lᵀ to the working precision, and |L| ≤ 1, by pivoting."""
    arithmetic = Multiprecision(ctx.prec)
    with arithmetic.context():
        remaining = arithmetic.convert(matrix.diagonal())
        floor = remaining.max() * len(matrix) / 2 ** (ctx.prec - 8)
        columns = np.zeros(matrix.shape, object)
        pivots = np.zeros(0, object)
        waiting = np.arange(len(matrix))
        while len(waiting) and remaining[waiting].max() > floor:
            position, rank = int(np.argmax(remaining[waiting])), len(pivots)
            row, waiting = waiting[position], np.delete(waiting, position)
            column = arithmetic.convert(matrix[waiting, row])
            column -= columns[waiting, :rank] @ (columns[row, :rank] * pivots)
            pivots = np.append(pivots, remaining[row])
            columns[waiting, rank], columns[row, rank] = column / pivots[-1], 1
            remaining[waiting] -= column * columns[waiting, rank]
        return arithmetic.to_balls(columns[:, : len(pivots)]), arithmetic.to_balls(pivots)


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

    def minimise(self, start: Entries | None = None) -> Entries:
        """Roughly the minimiser, which must exist. The many early steps take few bits."""
        theta, full = midpoints(zeros(len(self.penalties)) if start is None else start), ctx.prec
        if not len(theta):
            return theta
        bits = full if start is not None else min(full, _FIRST_BITS)
        for floor in [*self._floors(), arb(0)] if start is None else ():
            while (found := self._attempt(theta, floor, bits, 4)) is None and bits < full:
                bits = min(full, 2 * bits)
            theta = theta if found is None else found
        while True:
            found = self._attempt(theta, arb(0), bits, bits - 16)
            theta = theta if found is None else found
            if bits == full:
                return theta
            bits = min(full, 2 * bits)

    def _attempt(self, theta: Entries, floor: arb, bits: int, accuracy: int) -> Entries | None:
        """The minimiser with no penalty below `floor`; None if so many bits do not reach it."""
        with working_precision(bits), contextlib.suppress(ZeroDivisionError, OverflowError):
            if bits not in self._rounded:
                parts = self.features * arb(1), self.penalties, self.targets, self.counts
                self._rounded = {bits: Regression(self.loss, *parts)}
            raised = each(lambda penalty: penalty.max(floor), self.penalties)
            return self._rounded[bits]._descend(theta, raised, accuracy)
        return None

    def _floors(self) -> Iterator[arb]:
        """Falling penalties. On separable data the margins then grow by a factor at each stage."""
        depth = -min(
            (size for size in map(ball_log2, self.penalties) if size > -math.inf), default=0
        )
        exponent = 8
        while exponent < depth:
            yield arb(2) ** -exponent
            exponent *= 2

    def _descend(self, theta: Entries, penalties: Entries, accuracy: int) -> Entries | None:
        # Steps in float64 gain a fixed number of bits, so many digits are reached sooner in balls.
        float_steps, previous, stalls = 20 + 4 * len(theta), math.inf, 0
        for count in range(_MAX_STEPS + float_steps):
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
        def value(length: arb) -> arb:
            return self.objective(theta + step * length, fitted + change * length, penalties).mid()

        length = arb(1).min((4 + max(abs(fitted))) / max(abs(change))).mid()
        here = value(length)
        for factor in (arb(2), arb(0.5)):
            for _ in range(64):
                if not (there := value(length * factor)) < here:
                    break
                length, here = length * factor, there
        return length if here < value(arb(0)) else arb(0)
