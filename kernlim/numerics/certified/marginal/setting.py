"""The exact data of W(Z), and what both machines compute from it in balls."""

import functools
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
import sympy
from flint import arb, fmpq

from kernlim.core.data import Points
from kernlim.core.errors import InputError, OutsideMethodError, shorten
from kernlim.numerics.certified.arrays import Entries
from kernlim.numerics.certified.gram import Gram
from kernlim.numerics.certified.precision import NeedsPrecisionError
from kernlim.numerics.certified.ranges import Span
from kernlim.numerics.certified.values import Number
from kernlim.theory.formula import dot
from kernlim.theory.kernels import Kernel, r2
from kernlim.theory.marginal import kernel_slopes, marginal_gradient

Regularity = Literal["smooth", "flat", "differentiable", "kink", "undecided"]


class Enclosed(Protocol):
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
class Setting:
    """Training points with their signs ±1, distinct vectors, and the kernel between them."""

    points: Points
    signs: tuple[fmpq, ...]
    vectors: Points
    kernel: Kernel
    width_squared: fmpq

    @property
    def shape(self) -> tuple[int, int]:
        """That of Z."""
        return len(self.vectors), len(self.vectors[0])

    @functools.cached_property
    def inner(self) -> Gram:
        return Gram(self.kernel, self.width_squared, self.vectors)

    @functools.cached_property
    def cross(self) -> Gram:
        """ψ(x) for each training point, as a row."""
        return Gram(self.kernel, self.width_squared, self.points, self.vectors)

    def definite_inner(self) -> Entries:
        """Kz, proved positive definite."""
        matrix = rest = self.inner.balls()
        while not self.kernel.definite and len(rest):
            if rest[0, 0] <= 0:
                raise InputError(
                    f"The kernel {shorten(self.kernel.name)} is not positive definite on these "
                    "vectors, so the problem has no unique minimum. Choose another kernel."
                )
            if not rest[0, 0] > 0:
                raise NeedsPrecisionError
            rest = rest[1:, 1:] - np.outer(rest[1:, 0], rest[0, 1:]) / rest[0, 0]
        return matrix

    def gradient(
        self, rows: Any, multipliers: Entries, coefficients: Entries, penalty: Number
    ) -> Entries:
        """The Lagrangian's gradient in Z, where only these `rows` have multipliers."""
        return marginal_gradient(
            self._slopes,
            np.array(self.points, object)[rows],
            np.array(self.vectors, object),
            multipliers[:, None],
            coefficients[:, None],
            penalty,
        )

    def responses(self, rows: Any, coefficients: Entries) -> Entries:
        """How that gradient changes with the multiplier of each of these rows, a row each."""
        points, vectors = np.array(self.points, object)[rows], np.array(self.vectors, object)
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
        for symbol, slope in kernel_slopes(self.kernel).items():
            matrix = np.full((len(sources), len(vectors)), arb(0), object)
            for u, vector in enumerate(vectors):
                moving = np.arange(len(sources)) != (u if symbol == r2 else -1)
                if moving.any():
                    matrix[moving, u] = self._slope_column(slope, sources[moving], vector)
            squared = arb(self.width_squared)
            slopes[symbol] = matrix / (squared if symbol in (r2, dot) else squared.sqrt())
        return slopes

    def _slope_column(self, slope: Kernel, sources: Entries, vector: Entries) -> Entries:
        gram = Gram(slope, self.width_squared, list(map(tuple, sources)), [tuple(vector)])
        try:
            return gram.balls()[:, 0]
        except InputError:
            raise OutsideMethodError(
                f"The kernel {shorten(self.kernel.name)} has no derivative at one of the vectors, "
                "which may lie on a training point. Move it, or choose a smoother kernel."
            ) from None
