"""Certify a rough solver afterwards: if r = v − Ax̃, then A⁻¹v = x̃ + A⁻¹r, and ‖A⁻¹r‖ ≤ ‖r‖/λ.

Here λ is a proved lower bound on the magnitudes of A's eigenvalues. All of this may be applied to
TAT instead, for a diagonal T that evens out the rows. The norms are then those of Tr and Tk.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from flint import arb, arb_mat, ctx

from kernlim.core.bounds import Work
from kernlim.core.caching import cached_property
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
from kernlim.numerics.certified.square.routes.base import (
    Request,
    Route,
    paired,
    paired_sizes,
)
from kernlim.numerics.certified.system import Probes, System


@dataclass(frozen=True)
class Refined:
    """Some x̃, with enclosures of its residual and of that residual's norm, a column each."""

    guess: Guess
    residual: Entries
    norms: Entries


class ResidualRoute(Route):
    """A subclass supplies `approx_solve`, which is never trusted, and `floor`, which is λ."""

    floor: arb
    # T's diagonal as a column, or the one number that it has throughout.
    scales: Entries | arb = arb(1)

    @cached_property
    def entries(self) -> Entries:
        return self._matrix_entries()

    @cached_property
    def matrix(self) -> arb_mat:
        return ball_matrix(self.entries)

    def _matrix_entries(self) -> Entries:
        return self.system.matrix()

    def _lengths(self, columns: Entries) -> Entries:
        """A bound on ‖Tv‖ for each column v."""
        if isinstance(self.scales, arb):
            return np.asarray(column_norms(columns) * self.scales)
        return column_norms(columns * self.scales)

    def _enclosed(self, solved: Refined) -> Entries:
        return widen(solved.guess, self.scales * solved.norms / self.floor)

    @staticmethod
    def shared_work(system: System, request: Request, sides: int, bits: int, gain: float) -> Work:
        """Building A, and refining with a solver that gains this many bits a step."""
        n, tests, sides = system.n, len(request.at), sides + request.solves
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

    def solve(self, sides: Entries) -> Entries:
        return self._enclosed(self._refine(sides))

    def solution(self) -> Entries:
        return self._enclosed(self._solved)

    def products(self) -> Entries:
        """YᵀA⁻¹Y = YᵀX̃ + X̃ᵀR + RᵀA⁻¹R."""
        solved = self._solved
        known = product(self.system.sides.T, solved.guess) + product(
            solved.guess.T, solved.residual
        )
        return widen(known, np.outer(solved.norms, solved.norms) / self.floor)

    def cross(self, probes: Probes) -> Entries:
        rows = self.kernel_at(probes)
        weights = self._lengths(rows.T) / self.floor
        if self.system.kernel.definite and probes.operator is None:
            # kᵀA⁻¹k ≤ κ(x, x), so by Cauchy–Schwarz only the square root of λ is lost.
            priors = self.system.prior(probes.points) / self.floor
            weights = np.array([w.min(p.sqrt()) for w, p in zip(weights, priors, strict=True)])
        return widen(product(rows, self._solved.guess), np.outer(weights, self._solved.norms))

    def variance(self, probes: Probes, joint: bool = False) -> Entries:
        """kᵀA⁻¹k = kᵀw̃ + w̃ᵀr + rᵀA⁻¹r, so half the digits of w̃ are enough."""
        columns, prior = self.kernel_at(probes).T, self.prior(probes, joint)
        own = prior.diagonal() if joint else prior
        enough = [(abs(p) * self.floor * arb(2) ** -ctx.prec).sqrt().mid() for p in own]
        solved = self._refine(columns, np.array(enough))
        if joint:
            explained = product(columns.T, solved.guess) + product(solved.guess.T, solved.residual)
        else:
            explained = paired(columns + solved.residual, solved.guess, joint)
        errors = paired_sizes(solved.norms, solved.norms, joint) / self.floor
        return widen(prior - explained, errors)
