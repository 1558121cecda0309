"""How far one polyhedron reaches in many directions, by exact linear programs."""

import numpy as np
from flint import fmpq

from kernlim.core.bounds import Work
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    entries,
    independent_columns,
    objects,
    rational_matrix,
    zeros,
)
from kernlim.numerics.arithmetic.matrices import inverse
from kernlim.numerics.optimize.qp import Hessian, InfeasibleError, Program, solve_qp
from kernlim.theory.losses import Interval

_ZERO = fmpq(0)


class Polyhedron:
    """The z with each (matrix·z)ᵢ in `room`[i]. It holds 0, and the columns are independent.

    Few rows shape it, so a program holds only those found to matter so far, and its answer is
    checked against the rest. The vertices and rays found answer most later directions at once.
    """

    def __init__(self, matrix: Entries, room: list[Interval]) -> None:
        self._dim = matrix.shape[1]
        # One row for each inequality normal·z ≤ limit.
        sides = [
            [*(sign * row), sign * end]
            for row, ends in zip(matrix, room, strict=True)
            for sign, end in zip((-1, 1), ends, strict=True)
            if end is not None and (row != 0).any()
        ]
        table = objects(sides).reshape(len(sides), self._dim + 1)
        self._normals, self._limits = table[:, :-1], table[:, -1]
        self._all = rational_matrix(self._normals)
        self._chosen = independent_columns(self._normals.T)
        self._rays: list[Entries] = []
        # Each vertex, with the matrix that writes a direction in its active normals.
        self._vertices: list[tuple[Entries, Entries]] = []

    def work(self, directions: int) -> Work:
        """Empirical, for points that are floats."""
        return Work(directions * 1e-6 * self._dim**2 * (len(self._limits) / 20 + 10 * self._dim**2))

    def reach(self, slope: Entries) -> fmpq | None:
        """The greatest slope·z; None if there is no bound."""
        if not (slope != 0).any():
            return _ZERO
        if any(slope @ ray > 0 for ray in self._rays):
            return None
        for vertex, cone in self._vertices:
            if all(row @ slope >= 0 for row in cone):
                return sum(slope * vertex, _ZERO)
        while True:
            z, active = self._relaxed(slope)
            excess = entries(self._all * rational_matrix(z[:, None]))[:, 0]
            excess -= _ZERO if active is None else self._limits
            broken = np.flatnonzero(excess > 0)
            if not len(broken):
                break
            self._chosen += broken[np.argsort(-excess[broken])[: self._dim]].tolist()
        if active is None:
            self._rays.append(z)
            return None
        self._vertices.append((z, inverse(self._normals[active].T)))
        return sum(slope * z, _ZERO)

    def _relaxed(self, slope: Entries) -> tuple[Entries, list[int] | None]:
        """Under the chosen rows: the best vertex and its active rows, or a ray and None.

        By duality, minimise limitsᵀv over v ≥ 0 with normalsᵀv = slope.
        """
        rows, count = self._chosen, len(self._chosen)
        box = zeros(count), [None] * count
        dual = Program(Hessian.zero(count), self._limits[rows], *box, self._normals[rows].T, slope)
        try:
            solution = solve_qp(dual)
        except InfeasibleError as error:
            return -error.witness, None
        return -solution.multipliers, [rows[i] for i in solution.state.free]
