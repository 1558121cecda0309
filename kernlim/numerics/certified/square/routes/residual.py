"""Certify a rough solver afterwards: if r = v − Ax̃, then A⁻¹v = x̃ + A⁻¹r, and ‖A⁻¹r‖ ≤ ‖r‖/λ.

Here λ is a proved lower bound on the magnitudes of A's eigenvalues.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import arb, arb_mat, ctx

from kernlim.core.bounds import Work
from kernlim.core.caching import cached_property
from kernlim.core.data import Point
from kernlim.core.progress import stage
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    Guess,
    ball_matrix,
    column_norms,
    each,
    entries,
    product,
    widen,
)
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError
from kernlim.numerics.certified.square.routes.base import Request, Route, RoutePlan
from kernlim.numerics.certified.system import System


@dataclass(frozen=True)
class Refined:
    """Some x̃, with enclosures of its residual and of that residual's norm, a column each."""

    guess: Guess
    residual: Entries
    norms: Entries


class ResidualRoute(Route):
    """A subclass supplies `approx_solve`, which is never trusted, and `floor`, which is λ."""

    floor: arb

    def __init__(self, system: System, estimate: RoutePlan) -> None:
        super().__init__(system, estimate)
        self.entries = system.matrix()
        self.matrix = ball_matrix(self.entries)

    @staticmethod
    def shared_work(system: System, request: Request, bits: int, gain: float) -> Work:
        """Building A, and refining with a solver that gains this many bits a step."""
        n, tests = system.n, len(request.at)
        sides = system.sides.shape[1] + tests * ("variance" in request.needs)
        return (
            cost.matrix_building(n, tests, bits)
            + cost.matrix_work(n * n * sides * (1 + bits / gain), (bits * gain) ** 0.5)
            + cost.storage(3 * n * tests, bits)
        )

    def approx_solve(self, sides: Entries) -> arb_mat:
        """Exact numbers near A⁻¹·sides."""
        raise NotImplementedError

    def _refine(self, sides: Entries, enough: Entries | int = 0) -> Refined:
        """Correct the guess until each residual is `enough` or is down to its own rounding."""
        residual, guess = ball_matrix(sides), arb_mat(*sides.shape)
        # An exact matrix can leave the residual without any rounding to stop at.
        enough = enough + column_norms(sides) * arb(2) ** -ctx.prec
        previous = np.full(sides.shape[1], arb.pos_inf())
        with stage("Refining the solution") as count_step:
            for count in itertools.count():
                cells = entries(residual)
                norms = column_norms(cells)
                unfinished = (norms > 4 * column_norms(each(arb.rad, cells))) & (norms > enough)
                if not unfinished.any():
                    break
                if not np.all(4 * norms < previous, where=unfinished):
                    raise NeedsPrecisionError
                # The first step may enlarge the residual, where the solution is large.
                previous = norms if count else previous
                step = self.approx_solve(entries(residual.mid()))
                guess += step
                residual -= self.matrix * step
                count_step()
        return Refined(Guess(entries(guess)), cells, norms)

    @cached_property
    def _solved(self) -> Refined:
        return self._refine(self.system.sides)

    def solution(self) -> Entries:
        return widen(self._solved.guess, self._solved.norms / self.floor)

    def products(self) -> Entries:
        """YᵀA⁻¹Y = YᵀX̃ + X̃ᵀR + RᵀA⁻¹R."""
        solved = self._solved
        known = product(self.system.sides.T, solved.guess) + product(
            solved.guess.T, solved.residual
        )
        return widen(known, np.outer(solved.norms, solved.norms) / self.floor)

    def cross(self, at: Sequence[Point]) -> Entries:
        rows = self.system.cross_gram(at).balls()
        weights = column_norms(rows.T) / self.floor
        if self.system.kernel.definite:
            # kᵀA⁻¹k ≤ κ(x, x), so by Cauchy–Schwarz only the square root of λ is lost.
            priors = self.system.prior(at) / self.floor
            weights = np.array([w.min(p.sqrt()) for w, p in zip(weights, priors, strict=True)])
        return widen(product(rows, self._solved.guess), np.outer(weights, self._solved.norms))

    def variance(self, at: Sequence[Point]) -> Entries:
        """kᵀA⁻¹k = (k + r)ᵀw̃ + rᵀA⁻¹r, so half the digits of w̃ are enough."""
        columns, prior = self.system.cross_gram(at).balls().T, self.system.prior(at)
        enough = [(abs(p) * self.floor * arb(2) ** -ctx.prec).sqrt().mid() for p in prior]
        solved = self._refine(columns, np.array(enough))
        explained = ((columns + solved.residual) * solved.guess).sum(axis=0)
        return widen(prior - explained, solved.norms * solved.norms / self.floor)
