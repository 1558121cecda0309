"""Gaussian elimination for the mpmath engine. Dot products make it faster than mpmath's own."""

from collections.abc import Sequence
from typing import Any

# A number, a matrix or a context of mpmath, which has no types.
MpNumbers = Any


class Elimination:
    """PA = LU, with partial pivoting. A pivot that is lost in rounding is a `ZeroDivisionError`."""

    def __init__(self, matrix: MpNumbers) -> None:
        self.mp = mp = matrix.ctx
        rows, n = matrix.tolist(), matrix.rows
        negligible = mp.eps * mp.mnorm(matrix, 1)
        self._order, self._sign = list(range(n)), 1
        for j in range(n):
            # Column j is brought up to date. `fdot` stops at the end of `above`, the shorter list.
            above: list[MpNumbers] = []
            for i, row in enumerate(rows):
                row[j] -= mp.fdot(row, above)
                if i < j:
                    above.append(row[j])
            sizes = [abs(row[j]) for row in rows[j:]]
            best = j + sizes.index(max(sizes))
            if max(sizes) <= negligible:
                raise ZeroDivisionError
            if best != j:
                rows[j], rows[best] = rows[best], rows[j]
                self._order[j], self._order[best] = self._order[best], self._order[j]
                self._sign = -self._sign
            for row in rows[j + 1 :]:
                row[j] /= rows[j][j]
        self._rows = rows

    def solve(self, side: Sequence[MpNumbers]) -> MpNumbers:
        """A⁻¹·side, as a column."""
        forward: list[MpNumbers] = []
        for row, index in zip(self._rows, self._order, strict=True):
            forward.append(side[index] - self.mp.fdot(row, forward))
        backward: list[MpNumbers] = []
        for i, row in reversed(list(enumerate(self._rows))):
            backward.append((forward[i] - self.mp.fdot(reversed(row), backward)) / row[i])
        return self.mp.matrix(backward[::-1])

    def inverse(self) -> MpNumbers:
        units = self.mp.eye(len(self._rows)).tolist()
        return self.mp.matrix([list(self.solve(unit)) for unit in units]).T

    def det(self) -> MpNumbers:
        return self._sign * self.mp.fprod(row[i] for i, row in enumerate(self._rows))
