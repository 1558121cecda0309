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
    absolute_row_sums,
    ball_matrix,
    column_norms,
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

    def _lengths(self, rows: arb_mat) -> Entries:
        """A bound on ‖Tv‖ for each row v."""
        if isinstance(self.scales, arb):
            return np.asarray(absolute_row_sums(rows) * self.scales)
        return absolute_row_sums(ball_matrix(entries(rows) * self.scales.T))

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

    def approx_solve(self, sides: Entries, sizes: Entries) -> arb_mat:
        """Exact numbers near A⁻¹·sides, whose columns have about these sizes."""
        raise NotImplementedError

    def _refine(self, sides: Entries, enough: Entries | int = 0) -> Refined:
        """Correct the guess until each residual is `enough` or is down to its own rounding."""
        residual, guess = ball_matrix(sides), arb_mat(*sides.shape)
        # An exact matrix can leave the residual without any rounding to stop at.
        enough = enough + absolute_row_sums(residual.transpose()) * arb(2) ** -ctx.prec
        previous = np.full(sides.shape[1], arb.pos_inf())
        with stage("Refining the solution") as count_step:
            for count in itertools.count():
                rows = residual.transpose()
                sizes, noise = absolute_row_sums(rows), absolute_row_sums(rows - rows.mid())
                unfinished = (sizes > 4 * noise) & (sizes > enough)
                if not unfinished.any():
                    break
                if not np.all(4 * sizes < previous, where=unfinished):
                    raise NeedsPrecisionError
                # The first step may enlarge the residual, where the solution is large.
                previous = sizes if count else previous
                step = self.approx_solve(entries(residual.mid()), sizes)
                guess += step
                residual -= self.matrix * step
                count_step()
        cells = entries(residual)
        return Refined(Guess(entries(guess)), cells, column_norms(cells))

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
        rows = ball_matrix(self.kernel_at(probes))
        weights = self._lengths(rows) / self.floor
        if self.system.kernel.definite and probes.operator is None:
            # kᵀA⁻¹k ≤ κ(x, x), so by Cauchy–Schwarz only the square root of λ is lost.
            priors = self.system.prior(probes.points) / self.floor
            weights = np.array([w.min(p.sqrt()) for w, p in zip(weights, priors, strict=True)])
        known = entries(rows * ball_matrix(self._solved.guess))
        return widen(known, np.outer(weights, self._solved.norms))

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
