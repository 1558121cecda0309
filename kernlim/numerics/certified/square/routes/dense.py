"""Arb's own elimination in balls. It always applies, and it keeps tiny entries accurate."""

import itertools
import math

import numpy as np
from flint import arb, arb_mat

from kernlim.core.caching import cached_property
from kernlim.core.progress import stage
from kernlim.model.structure import ANY_ROWS_SQUARE_LOSS
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    ball_matrix,
    each,
    entries,
    identity,
    plus_minus,
    product,
)
from kernlim.numerics.arithmetic.eigenvalues import enclose_eigenvalues, spectrum_work
from kernlim.numerics.arithmetic.ldl import ldl
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.certified.definiteness import NotDefiniteError
from kernlim.numerics.certified.square.routes.base import ALL_NEEDS, Request, Route, RoutePlan
from kernlim.numerics.certified.square.routes.vandermonde import skips
from kernlim.numerics.certified.system import System


class Dense(Route):
    name = "dense"
    differentiates = True
    supports, serves = ANY_ROWS_SQUARE_LOSS, ALL_NEEDS

    def __init__(self, system: System, estimate: RoutePlan) -> None:
        super().__init__(system, estimate)
        self._entries = system.matrix()
        self._scales = None
        is_uneven = system.problem.operators or not system.kernel.radial
        if is_uneven and all(d > 0 for d in self._entries.diagonal()):
            # Pivoting goes astray where the diagonal spans many orders, as exp(dot)'s does.
            self._scales = np.array([[d.rsqrt().mid()] for d in self._entries.diagonal()])

    @cached_property
    def _scaled_entries(self) -> Entries:
        return self._scaled(self._scaled(self._entries).T)

    @cached_property
    def _matrix(self) -> arb_mat:
        return ball_matrix(self._scaled_entries)

    def _scaled(self, rows: Entries) -> Entries:
        return rows if self._scales is None else rows * self._scales

    @classmethod
    def estimate(cls, system: System, request: Request, accuracy: int) -> RoutePlan:
        n, condition = system.n, system.condition_bits
        if "spectrum" in request.needs:
            bits = accuracy + condition + 48
            work = spectrum_work(n, bits)
        else:
            # Elimination in balls loses the condition twice. A right-hand side k(x) falls with
            # the pivots, and so loses it only once.
            times = 1 if request.needs == {"weights"} and not system.tail_size else 2
            if request.needs == {"weights"} and _diverges(system):
                times = 3
            times += "variance" in request.needs
            bits = accuracy + times * condition + growth_bits(system)
            sides = system.targets + system.tail_size + request.solves
            sides += n if request.needs & {"inverse", "inverse_diagonal"} else 0
            work = cost.matrix_work(n * n * (n / 3 + sides), bits, n)
            work += cost.scalar_work(n**3 * ("cholesky" in request.needs), bits)
            if "det" in request.needs:
                # Arb eliminates anew, and up to 10n bits it inverts the factors too.
                work += cost.matrix_work(n**3 * (2 if bits <= 10 * n else 1 / 3), bits, n)
        work += cost.matrix_building(n, len(request.at), bits) + cost.storage(1.5 * n * n, bits)
        return RoutePlan(bits, work)

    def solve(self, sides: Entries) -> Entries:
        with stage("Eliminating"):
            solved = self._matrix.solve(ball_matrix(self._scaled(sides)), algorithm="lu")
        return self._scaled(entries(solved))

    @cached_property
    def _inverse(self) -> Entries:
        return self.solve(identity(self.system.n))

    def inverse(self) -> Entries:
        return self._inverse

    def off_diagonal_solution(self) -> Entries:
        others = self._inverse.copy()
        np.fill_diagonal(others, arb(0))
        return product(others, self.system.sides[:, : self.system.targets])

    def cholesky(self) -> Entries:
        lower, pivots = ldl(self._entries)
        if any(pivot <= 0 for pivot in itertools.takewhile(arb.is_finite, pivots)):
            raise NotDefiniteError
        return np.asarray(lower * each(arb.sqrt, pivots))

    @cached_property
    def _det(self) -> arb:
        scale: arb = arb(1) if self._scales is None else self._scales.prod()
        with stage("Eliminating"):
            return self._matrix.det() / (scale * scale)

    def logdet(self) -> tuple[arb, int]:
        if self._det.contains(0):
            raise NeedsPrecisionError
        logarithm = abs(self._det).log()
        if logarithm.contains(0):
            series = _nearly_diagonal_logdet(self._entries)
            logarithm = series if series.rad() < logarithm.rad() else logarithm
        return logarithm, 1 if self._det > 0 else -1

    @cached_property
    def _eigenvalues(self) -> list[arb]:
        accuracy = self.plan.bits - self.system.condition_bits - 40
        return enclose_eigenvalues(ball_matrix(self._entries), accuracy)

    def eigenvalues(self) -> list[arb]:
        return self._eigenvalues


def growth_bits(system: System) -> int:
    """Empirical: what elimination in balls loses row by row, beside the condition number."""
    n, rough = system.n, 3 if system.dim == 1 else 8
    rate = min(system.condition_bits + 4, 12 if system.kernel.even else rough)
    return int(rate * n * math.log2(n + 1) / 36) + 16


def _diverges(system: System) -> bool:
    """Whether weights may grow with σ, as on grids and curves they do but for the Gaussian."""
    is_flat = system.kernel.even and system.log2_width > 2 and not system.ridge
    if not is_flat or system.kernel.as_gaussian or system.problem.operators:
        return False
    return system.basis is not None and skips(system.basis)


def _nearly_diagonal_logdet(matrix: Entries) -> arb:
    """log det of D + F for a tiny F, where the determinant itself would round to 1.

    G = D^(−½)FD^(−½) has trace 0, and |log(1 + g) − g + g²/2| ≤ |g|³ for |g| ≤ ½.
    """
    diagonal = matrix.diagonal()
    scaled = matrix * matrix / np.outer(diagonal, diagonal)
    np.fill_diagonal(scaled, arb(0))
    squared_norm: arb = scaled.sum()
    if not (all(d > 0 for d in diagonal) and 4 * squared_norm < 1):
        return arb(0, arb.pos_inf())
    remainder = plus_minus(squared_norm * squared_norm.abs_upper().sqrt())
    return sum(map(arb.log, diagonal), remainder - squared_norm / 2)
