"""The active-set search, written once for every arithmetic.

Each variable is either free or held where it is. The optimality equations of the free
variables stay nonsingular throughout, even where Q is singular: a variable that brings no
curvature moves until it, or a free one, meets a bound. With Q = 0 this is the simplex method.
"""

import math
from dataclasses import dataclass

import numpy as np
from flint import nmod_mat

from kernlim.core.caching import cached_property
from kernlim.core.progress import stage
from kernlim.numerics.arithmetic.arrays import Entries, each, zeros
from kernlim.numerics.arithmetic.number_systems import (
    Arithmetic,
    Scalar,
    convert_bounds,
    to_rational,
)
from kernlim.numerics.optimize.qp.faces import face
from kernlim.numerics.optimize.qp.program import Program, UnboundedError, Variables

_PRIME = 0x2C9277B5D1F3A703


@dataclass(frozen=True)
class State:
    """A point of the box in rationals, its free variables, and their sides of the kink at 0."""

    x: Entries
    free: list[int]
    sides: Entries
    multipliers: Entries


def _largest(values: Entries) -> Scalar:
    return np.abs(values).max(initial=0)


class Search:
    """Descend from `start`. The program's equalities must be independent on its free variables."""

    def __init__(self, program: Program, arithmetic: Arithmetic, start: State) -> None:
        self.program, self.arithmetic = program, arithmetic
        convert = arithmetic.convert
        self.tolerance = arithmetic.tolerance
        self.hessian = program.hessian.map(convert)
        self.linear, self.kinks = convert(program.linear), convert(program.kinks)
        self.equalities, self.totals = convert(program.equalities), convert(program.totals)
        self.lower = convert_bounds(arithmetic, program.lower, -1)
        self.upper = convert_bounds(arithmetic, program.upper, 1)
        self.kinked = self.kinks != 0
        self.rank = len(self.totals)
        self.stiffness = _largest(self.hessian.main_diagonal())
        self.pull = _largest(self.linear) + _largest(self.kinks)
        self.x = convert(start.x)
        self.sides = np.where(self.x > 0, 1, np.where(self.x < 0, -1, start.sides))
        self.multipliers = convert(zeros(self.rank))
        self.gradient = self.linear
        self._stalled = 0
        self.settle(start.free)

    def descend(self, pivots: int) -> int:
        """From a settled point, take up to `pivots` steps, and count them."""
        taken = 0
        with stage("Pivoting") as step:
            while taken < pivots and (move := self._steepest()) is not None:
                self._drive(*move)
                taken += 1
                step()
        return taken

    def objective(self) -> Scalar:
        moved = np.flatnonzero(self.x != 0)
        slopes = self.hessian.times(moved, self.x[moved]) / 2 + self.linear
        return slopes @ self.x + self.kinks @ np.abs(self.x)

    def state(self) -> State:
        """The point in rationals, with whatever is within rounding of a bound put on it."""
        program, x = self.program, []
        noise = self.tolerance * _largest(self.x) / 2**10
        for i, value in enumerate(self.x):
            if value <= self.lower[i] + noise:
                x.append(program.lower[i])
            elif value >= self.upper[i] - noise:
                x.append(program.upper[i])
            else:
                x.append(to_rational(value if abs(value) > noise else 0))
        floor = self.tolerance**4 * self.pull
        multipliers = each(lambda v: to_rational(v if abs(v) > floor else 0), self.multipliers)
        return State(program.clip(np.array(x)), list(self.free), self.sides, multipliers)

    @property
    def free(self) -> list[int]:
        return self.face.free

    def settle(self, free: list[int]) -> None:
        """Minimise over the free variables, holding those that meet a bound on the way.

        All is computed afresh from the present point, which clears earlier rounding errors.
        """
        self.face = face(self.hessian, self.equalities, free, self.arithmetic)
        moved = np.flatnonzero(self.x != 0)
        self.gradient = self.hessian.times(moved, self.x[moved]) + self.linear
        slopes = (self.gradient + self.kinks * self.sides)[self.free]
        right = np.concatenate([self.totals - self.equalities @ self.x, -slopes])
        before = self.x.copy()
        newton = self.face.solve(right)
        while True:
            direction = newton[self.rank :]
            step, blocker = self._ratio_test(direction, _largest(self.x))
            if blocker is None or step >= 1:
                break
            if self._essential(blocker):
                direction[blocker] *= 0  # The equalities pin it, so this is rounding error.
                continue
            self.x[self.free] += step * direction
            self._land(self.free[blocker], direction[blocker])
            right = np.delete(right * (1 - step), self.rank + blocker)
            self.face.hold(blocker)
            # The multipliers have not moved, so the slopes have also changed by −step·Aᵀλ.
            right[self.rank :] += step * (newton[: self.rank] @ self.equalities[:, self.free])
            newton = self.face.solve(right)
        self.x[self.free] += direction
        self.multipliers = newton[: self.rank]
        self._update_gradient(np.flatnonzero(self.x != before), before, self.multipliers)

    def _update_gradient(
        self, moved: Variables, before: Entries, multipliers_change: Entries
    ) -> None:
        change = self.hessian.times(moved, self.x[moved] - before[moved])
        self.gradient = self.gradient + change
        if self.rank:
            self.gradient += multipliers_change @ self.equalities

    def _steepest(self) -> tuple[int, int] | None:
        """A held variable that should move, and whether up (+1) or down (−1)."""
        up, down = -self.gradient, self.gradient
        if self.kinked.any():
            up = up - np.where(self.x >= 0, self.kinks, -self.kinks)
            down = down - np.where(self.x <= 0, self.kinks, -self.kinks)
        gains = np.where(self.x < self.upper, up, 0), np.where(self.x > self.lower, down, 0)
        gain = np.maximum(*gains)
        gain[self.free] = 0
        noise = self.tolerance and self.tolerance * (self.stiffness * _largest(self.x) + self.pull)
        index = int(np.argmax(gain > noise if self._cycling else gain))
        if not gain[index] > noise:
            return None
        return index, 1 if gains[0][index] > 0 else -1

    @property
    def _cycling(self) -> bool:
        """After many steps of length 0, Bland's rule of least indices ensures an end."""
        return self._stalled > 50 + 20 * self.rank

    def _drive(self, j: int, sign: int) -> None:
        """Move variable j, keeping the free ones optimal, until it is optimal or at a bound."""
        rank, before, multipliers = self.rank, self.x.copy(), self.multipliers
        moved = [*self.free, j]
        self.sides[j] = sign if self.x[j] == 0 else 1 if self.x[j] > 0 else -1
        slope = sign * (self.gradient[j] + self.kinks[j] * int(self.sides[j]))
        while True:
            column = self.hessian.block([*self.free, j], [j])[:, 0]
            border = np.concatenate([self.equalities[:, j], column[:-1]])
            response = self.face.solve(border)
            curvature = column[-1] - border @ response
            if not curvature > self.tolerance * self.stiffness / 16:
                curvature *= 0
            direction = -sign * response
            room = sign * (self._end(j, sign) - self.x[j])
            optimum = -slope / curvature if curvature > 0 else math.inf
            limit, blocker = self._ratio_test(direction[rank:], 1)
            step = min(room, optimum, limit)
            if step == math.inf:
                raise UnboundedError
            self._stalled = 0 if step > 0 else self._stalled + 1
            self.x[self.free] += step * direction[rank:]
            self.x[j] += sign * step
            self.multipliers = self.multipliers + step * direction[:rank]
            slope += step * curvature
            if step == room:
                self._land(j, sign)
                break
            if step == optimum or blocker is None:
                self.face.release(j, response, curvature)
                break
            self._land(self.free[blocker], direction[rank + blocker])
            if self._essential(blocker):
                pull = self.face.exchange(blocker, j, response, curvature)
                self.multipliers -= pull * (sign * slope)
                break
            self.face.hold(blocker)
        self._update_gradient(moved, before, self.multipliers - multipliers)

    def _end(self, i: int, heading: Scalar) -> Scalar:
        """Where variable i next meets a bound or its kink."""
        end = self.upper[i] if heading > 0 else self.lower[i]
        side = int(self.sides[i])
        return self.kinks[i] * 0 if self.kinked[i] and end * side < 0 else end

    def _land(self, i: int, heading: Scalar) -> None:
        self.x[i] = self._end(i, heading)

    def _ratio_test(self, direction: Entries, scale: Scalar) -> tuple[Scalar, int | None]:
        """How far the free variables can go, and the position of the first to stop."""
        sizes = np.abs(direction)
        noise = self.tolerance and self.tolerance * max(scale, sizes.max(initial=0)) / 2**10
        moving = np.flatnonzero(sizes > noise)
        if not len(moving):
            return math.inf, None
        free = np.array(self.free)[moving]
        ends = np.where(direction[moving] > 0, self.upper[free], self.lower[free])
        ends[self.kinked[free] & (ends * self.sides[free] < 0)] = 0
        steps = np.maximum((ends - self.x[free]) / direction[moving], 0)
        step = steps.min()
        if step == math.inf:
            return step, None
        tied = np.flatnonzero(steps == step)
        best = np.argmin(free[tied]) if self._cycling else np.argmax(sizes[moving[tied]])
        return step, int(moving[tied[best]])

    @cached_property
    def _residues(self) -> Entries:
        return each(
            lambda v: int(v.p) * pow(int(v.q), _PRIME - 2, _PRIME) % _PRIME, self.program.equalities
        )

    def _essential(self, position: int) -> bool:
        """Whether the equalities are dependent on the other free variables."""
        if self.rank in (0, len(self.free)):
            return self.rank > 0
        # Rounding cannot blur a rank modulo a prime. An unlucky prime would show in the gap.
        others = self._residues[:, np.delete(self.free, position)]
        return bool(nmod_mat(others.tolist(), _PRIME).rank() < self.rank)
