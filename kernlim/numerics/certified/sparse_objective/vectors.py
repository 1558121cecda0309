"""The exact data of W(Z), and what both machines compute from it in balls."""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
import sympy
from flint import arb, fmpq

from kernlim.core.caching import cached_property
from kernlim.core.data import Points
from kernlim.core.errors import InputError, OutsideMethodError, shorten
from kernlim.model.problem import Problem
from kernlim.numerics.arithmetic.arrays import Entries, Labels
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.arithmetic.ldl import ldl
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError, Number
from kernlim.numerics.certified.ranges import Span
from kernlim.theory.kernels import Kernel, r2
from kernlim.theory.kernels.derivatives import kernel_slopes
from kernlim.theory.kernels.formula import dot
from kernlim.theory.sparse_gradient import marginal_gradient

Regularity = Literal["smooth", "flat", "differentiable", "kink", "undecided"]
# Some of the training rows.
RowChoice = Labels | slice


class MachineAt(Protocol):
    """A machine at one Z and one precision. Use it only at that working precision."""

    def value(self) -> Number: ...

    def coefficients(self) -> Entries: ...

    def intercept(self) -> Span: ...

    def regularity(self) -> Regularity:
        """What this precision proves."""

    def derivative(self, direction: Entries) -> Number:
        """The limit of (W(Z + t·direction) − W(Z))/t as t falls to 0."""

    def partials(self) -> list[Span]:
        """For each coordinate of Z, the slopes of W on its left and on its right."""


@dataclass(frozen=True)
class VectorKernels:
    """A classifier's problem, distinct vectors, and the kernel between them and its points."""

    problem: Problem
    vectors: Points

    @property
    def shape(self) -> tuple[int, int]:
        """That of Z."""
        return len(self.vectors), len(self.vectors[0])

    @cached_property
    def inner(self) -> Gram:
        return Gram(self.problem.kernel, self.problem.width_squared, self.vectors)

    @cached_property
    def cross(self) -> Gram:
        """ψ(x) for each training point, as a row."""
        return Gram(
            self.problem.kernel, self.problem.width_squared, self.problem.points, self.vectors
        )

    def definite_inner(self) -> Entries:
        """Kz, proved positive definite."""
        matrix, kernel = self.inner.balls(), self.problem.kernel
        for pivot in () if kernel.definite else ldl(matrix)[1]:
            if pivot <= 0:
                raise InputError(
                    f"The kernel {shorten(kernel.name)} is not positive definite on these "
                    "vectors, so the problem has no unique minimum. Choose another kernel."
                )
            if not pivot > 0:
                raise NeedsPrecisionError
        return matrix

    def gradient(
        self, rows: RowChoice, multipliers: Entries, coefficients: Entries, penalty: Number
    ) -> Entries:
        """The Lagrangian's gradient in Z, where only these `rows` have multipliers."""
        return marginal_gradient(
            self._slopes,
            np.array(self.problem.points, object)[rows],
            np.array(self.vectors, object),
            multipliers[:, None],
            coefficients[:, None],
            penalty,
        )

    def responses(self, rows: RowChoice, coefficients: Entries) -> Entries:
        """How that gradient changes with the multiplier of each of these rows, a row each."""
        points, vectors = (
            np.array(self.problem.points, object)[rows],
            np.array(self.vectors, object),
        )
        slopes, count = self._slopes(np.concatenate([vectors, points]), vectors), len(vectors)

        def response(i: int) -> Entries:
            own = {symbol: matrix[[*range(count), count + i]] for symbol, matrix in slopes.items()}
            one, zero = np.array([[fmpq(1)]]), fmpq(0)
            return marginal_gradient(
                lambda *_: own, points[[i]], vectors, one, coefficients[:, None], zero
            ).ravel()

        return np.array([response(i) for i in range(len(points))])

    def _slopes(self, sources: Entries, vectors: Entries) -> dict[sympy.Symbol, Entries]:
        """The first sources are the vectors. A vector's distance from itself never changes."""
        slopes = {}
        for symbol, slope in kernel_slopes(self.problem.kernel).items():
            matrix = np.full((len(sources), len(vectors)), arb(0), object)
            for u, vector in enumerate(vectors):
                moving = np.arange(len(sources)) != (u if symbol == r2 else -1)
                if moving.any():
                    matrix[moving, u] = self._slope_column(slope, sources[moving], vector)
            squared = arb(self.problem.width_squared)
            slopes[symbol] = matrix / (squared if symbol in (r2, dot) else squared.sqrt())
        return slopes

    def _slope_column(self, slope: Kernel, sources: Entries, vector: Entries) -> Entries:
        gram = Gram(slope, self.problem.width_squared, list(map(tuple, sources)), [tuple(vector)])
        try:
            return gram.balls()[:, 0]
        except InputError:
            raise OutsideMethodError(
                f"The kernel {shorten(self.problem.kernel.name)} has no derivative at one of the "
                "vectors, which may lie on a training point. Move it, or choose a smoother kernel."
            ) from None
