"""The optimality equations [[0, A], [Aᵀ, Q]] on the free variables, kept solvable as they change.

Vectors hold the multipliers first, then the free variables in the order of `free`.
"""

from abc import ABC, abstractmethod

import numpy as np

from kernlim.numerics.arithmetic.arrays import Entries, objects
from kernlim.numerics.arithmetic.number_systems import Arithmetic, Scalar
from kernlim.numerics.optimize.qp.program import Hessian, bordered


class Face(ABC):
    """`response` is the solution for variable j's column, and `curvature` its Schur complement."""

    def __init__(
        self, hessian: Hessian, equalities: Entries, free: list[int], arithmetic: Arithmetic
    ) -> None:
        self.hessian, self.equalities, self.arithmetic = hessian, equalities, arithmetic
        self.free, self.rank = list(free), len(equalities)

    def _identity(self, size: int) -> Entries:
        zero, one = self.arithmetic.convert(objects([0, 1]))
        return np.asarray(np.where(np.eye(size, dtype=bool), one, zero))

    def _solve_matrix(self, matrix: Entries, right: Entries) -> Entries:
        if not len(right):
            return right
        return self.arithmetic.solve(matrix, right.reshape(len(right), -1)).reshape(right.shape)

    @abstractmethod
    def solve(self, right: Entries) -> Entries: ...

    @abstractmethod
    def release(self, j: int, response: Entries, curvature: Scalar) -> None:
        """Make variable j free."""

    @abstractmethod
    def hold(self, position: int) -> None:
        """Drop a free variable without which the equalities are still independent."""

    @abstractmethod
    def exchange(self, position: int, j: int, response: Entries, curvature: Scalar) -> Entries:
        """Put j in the place of one without which they are not. Return ∂λ/∂(j's equation)."""


class InverseFace(Face):
    """An explicit inverse, updated in O(m²). It is formed only when a second solve needs it."""

    _inverse: Entries | None = None
    _solved = False

    def _matrix(self) -> Entries:
        return bordered(self.hessian, self.equalities, self.free)

    @property
    def inverse(self) -> Entries:
        if self._inverse is None:
            identity = self._identity(self.rank + len(self.free))
            self._inverse = self._solve_matrix(self._matrix(), identity)
        return self._inverse

    def solve(self, right: Entries) -> Entries:
        first, self._solved = not self._solved, True
        return self._solve_matrix(self._matrix(), right) if first else self.inverse @ right

    def release(self, j: int, response: Entries, curvature: Scalar) -> None:
        scaled = np.append(response, -1) / curvature
        size = len(response)
        inverse = np.empty((size + 1, size + 1), scaled.dtype)
        inverse[:size, :size] = self.inverse + np.outer(response, scaled[:size])
        inverse[size] = inverse[:, size] = -scaled
        self._inverse = inverse
        self.free.append(j)

    def hold(self, position: int) -> None:
        k = self.rank + position
        if self.inverse[k, k] == 0:
            raise ZeroDivisionError
        column = np.delete(self.inverse[k], k)
        rest = np.delete(np.delete(self.inverse, k, 0), k, 1)
        self._inverse = rest - np.outer(column, column / self.inverse[k, k])
        del self.free[position]

    def exchange(self, position: int, j: int, response: Entries, curvature: Scalar) -> Entries:
        # A 2 × 2 pivot. The leaving variable's column is 0 below the multipliers.
        rank, k, inverse = self.rank, self.rank + position, self.inverse
        column: Entries = inverse[:rank, k] / response[k]
        partner = response.copy()
        partner[:rank] += column * (curvature / 2)
        update = np.outer(column, partner)
        inverse[:rank] -= update
        inverse[:, :rank] -= update.T
        inverse[k] = inverse[:, k] = np.concatenate([column, response[rank:] * 0])
        self.free[position] = j
        return column


class LowRankFace(Face):
    """For Q = left·right + D with D > 0, by Woodbury's identity, in time linear in m."""

    def __init__(
        self, hessian: Hessian, equalities: Entries, free: list[int], arithmetic: Arithmetic
    ) -> None:
        super().__init__(hessian, equalities, free, arithmetic)
        assert hessian.right is not None
        self._across = np.vstack([equalities, hessian.right]) / hessian.diagonal
        self._down = np.hstack([equalities.T, hessian.left])
        self._core = self._identity(len(self._across))
        self._core[: self.rank] *= 0
        self._core += self._across[:, free] @ self._down[free]

    def solve(self, right: Entries) -> Entries:
        free, slopes = np.array(self.free, np.intp), right[self.rank :]
        projected = self._across[:, free] @ slopes
        projected[: self.rank] -= right[: self.rank]
        small = self._solve_matrix(self._core, projected)
        rest = (slopes - self._down[free] @ small) / self.hessian.diagonal[free]
        return np.concatenate([small[: self.rank], rest])

    def release(self, j: int, response: Entries, curvature: Scalar) -> None:
        self._core += np.outer(self._across[:, j], self._down[j])
        self.free.append(j)

    def hold(self, position: int) -> None:
        k = self.free.pop(position)
        self._core -= np.outer(self._across[:, k], self._down[k])

    def exchange(self, position: int, j: int, response: Entries, curvature: Scalar) -> Entries:
        self.hold(position)
        self.release(j, response, curvature)
        self.free.insert(position, self.free.pop())
        unit = response * 0
        unit[self.rank + position] += 1
        return self.solve(unit)[: self.rank]


def face(hessian: Hessian, equalities: Entries, free: list[int], arithmetic: Arithmetic) -> Face:
    low_rank = hessian.right is not None and (hessian.diagonal > 0).all()
    return (LowRankFace if low_rank else InverseFace)(hessian, equalities, free, arithmetic)
