"""The set of optimal multipliers, and the maximum over it that Danskin's theorem asks for."""

from dataclasses import dataclass

import numpy as np
from flint import arb, ctx, fmpq

from kernlim.numerics.arithmetic.arrays import Entries, ball_matrix, each, solve
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError, dyadic
from kernlim.numerics.optimize.qp import Hessian, Program, solve_qp


def on_grid(number: arb | fmpq) -> fmpq:
    """A rational near the number. Unlike a ball's midpoint, it is short even for exp(−10²⁰)."""
    middle = arb(number).mid()
    if not abs(middle) < arb(2) ** (4 * ctx.prec):
        raise NeedsPrecisionError
    return dyadic(middle) if abs(middle) > arb(2) ** (-4 * ctx.prec) else fmpq(0)


def has_independent_rows(matrix: Entries) -> bool:
    """True proves it."""
    if len(matrix) > matrix.shape[1]:
        return False
    rows = ball_matrix(matrix)
    return bool((rows * rows.transpose()).det() > 0)


@dataclass(frozen=True)
class OptimalMoves:
    """The moves n away from one optimal multiplier that keep it optimal.

    All of them have lower ≤ n ≤ upper. If there are `constraints` A, then they have independent
    rows, 0 is inside the box, and the moves are exactly those of the box with An = 0.
    """

    lower: Entries
    upper: Entries
    constraints: Entries | None

    def maximum(self, slopes: Entries) -> arb:
        """An enclosure of the greatest slopesᵀn."""
        matrix = self.constraints
        if matrix is None:
            return self._over_box(slopes).union(arb(0))
        # A linear program on nearby rationals only proposes. Both bounds are proved in balls.
        room = 1 - fmpq(1, 2 ** (ctx.prec // 2))
        lower, upper = (each(on_grid, end) * room for end in (self.lower, self.upper))
        nearby = Program(
            Hessian.zero(len(slopes)), -each(on_grid, slopes), lower, upper, each(on_grid, matrix)
        )
        proposal = solve_qp(nearby)
        at_most = self._over_box(slopes - proposal.multipliers @ matrix)
        move = proposal.x - solve(matrix @ matrix.T, matrix @ proposal.x) @ matrix
        feasible = all(a < n < b for a, n, b in zip(self.lower, move, self.upper, strict=True))
        return at_most.union(slopes @ move if feasible else arb(0))

    def _over_box(self, slopes: Entries) -> arb:
        ends = zip(slopes * self.lower, slopes * self.upper, strict=True)
        return sum((arb(low).max(arb(high)) for low, high in ends), arb(0))


def move_constraints(columns: Entries, labels: np.ndarray) -> Entries | None:
    """Independent rows with the null space of `columns`. Equal `labels` mean equal columns."""
    _, firsts, kinds = np.unique(labels, axis=0, return_index=True, return_inverse=True)
    if has_independent_rows(columns[:, firsts].T):
        return each(fmpq, (np.arange(len(firsts))[:, None] == kinds).astype(int).astype(object))
    return columns if has_independent_rows(columns) else None
