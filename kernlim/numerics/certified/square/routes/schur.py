"""Predictions as a Schur complement, with half the bits that a solve for the coefficients takes.

The coefficients are as large as the condition number, and cancel in k(x)ᵀc. So the rows k(x)ᵀ are
eliminated together with A's, and fall with the pivots:

    [ A     0 ] [ c ]   [ Y ]
    [ kᵀ   −I ] [ f ] = [ 0 ],    f = kᵀA⁻¹Y.
"""

import numpy as np
from flint import arb

from kernlim.core.bounds import Work
from kernlim.core.progress import stage
from kernlim.model.structure import ANY_ROWS_SQUARE_LOSS, Structure
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import Entries, ball_matrix, entries
from kernlim.numerics.certified.square.routes.base import Request, RoutePlan
from kernlim.numerics.certified.square.routes.dense import Dense, growth_bits
from kernlim.numerics.certified.system import Probes, System

# The test points' rows are scaled down so far that pivoting passes them over.
_LOG2_SCALE = -(2**20)
# Its rivals leave a factor or the coefficients for the next request, which is worth this much.
_HANDICAP = 1.3
# The condition number is only a guess, and a miss wastes the whole elimination.
_SPARE_BITS = 24


class Schur(Dense):
    supports = ANY_ROWS_SQUARE_LOSS & ~(Structure.CONSTANT_TAIL | Structure.POLYNOMIAL_TAIL)
    serves = frozenset({"mean"})
    keeps_its_work = False

    @classmethod
    def estimate(cls, system: System, request: Request, accuracy: int) -> RoutePlan:
        n, tests = system.n, len(request.at)
        bits = accuracy + system.condition_bits + growth_bits(system) // 2 + _SPARE_BITS
        size = n + tests
        work = cost.matrix_work(n * n * (n / 3 + tests / 2 + system.targets), bits, n)
        # Arb passes over the zeros quickly, though not for nothing.
        work += cost.matrix_work(size * size * tests / 4, 0)
        work += cost.matrix_building(n, tests, bits) + cost.storage(2 * size * size, bits)
        return RoutePlan(bits, Work(_HANDICAP * work.seconds, work.memory))

    def cross(self, probes: Probes) -> Entries:
        n, tests, scale = self.system.n, len(probes.points), arb(2) ** _LOG2_SCALE
        matrix = np.full((n + tests, n + tests), arb(0))
        # Arb pivots on rows alone. With sorted points or a grid, its first columns would be those
        # of near or collinear points, whose small pivots cost far more than the condition number.
        order = np.random.default_rng(0).permutation(n)
        matrix[:n, :n] = self._scaled_entries[np.ix_(order, order)]
        matrix[n:, :n] = self._scaled(self.kernel_at(probes).T)[order].T * scale
        np.fill_diagonal(matrix[n:, n:], -scale)
        sides = self._scaled(self.system.sides)[order]
        sides = np.vstack([sides, np.full((tests, sides.shape[1]), arb(0))])
        with stage("Eliminating"):
            solved = ball_matrix(matrix).solve(ball_matrix(sides), algorithm="lu")
        return entries(solved)[n:]
