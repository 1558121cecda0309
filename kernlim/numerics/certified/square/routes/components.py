"""The exact zeros of A⁻¹, which a bound in norm would blur.

A kernel of compact support may split the rows into groups, between any two of which A is 0. Then
so is A⁻¹, and A⁻¹v is 0 on each group on which v is.
"""

import numpy as np
from flint import arb
from numpy.typing import NDArray

from kernlim.numerics.arithmetic.arrays import Entries, each

Mask = NDArray[np.bool_]


def nonzeros(balls: Entries) -> Mask:
    """Where they are not proved to be 0."""
    return ~np.fromiter(map(arb.is_zero, balls.flat), bool, balls.size).reshape(balls.shape)


class Components:
    """The smallest such groups, for a symmetric matrix that is 0 wherever `links` is false."""

    def __init__(self, links: Mask) -> None:
        # A group has the number of its first row.
        self.labels = np.full(len(links), -1)
        for first in range(len(links)):
            found = [first] if self.labels[first] < 0 else []
            while found:
                self.labels[found] = first
                found = np.flatnonzero(links[found].any(axis=0) & (self.labels < 0)).tolist()

    def reach(self, sides: Entries, without_own: bool = False) -> Mask:
        """Where A⁻¹·sides may be other than 0. `without_own` leaves out the diagonal of A⁻¹."""
        given, counts = nonzeros(each(arb, sides)), np.zeros(sides.shape, np.intp)
        np.add.at(counts, self.labels, given)
        return np.asarray(counts[self.labels] > (given & without_own))

    def meet(self, sides: Entries) -> Mask:
        """Where sidesᵀ·A⁻¹·sides may be other than 0."""
        reached = self.reach(sides)[np.unique(self.labels)].astype(float)
        return np.asarray(reached.T @ reached > 0)
