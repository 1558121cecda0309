"""A fitted f(x) = Σ β_u κ(z_u, x) + b, and its evaluation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from kernlim.core.caching import cached_property
from kernlim.core.errors import InputError
from kernlim.numerics.estimators.floats.coordinates import ScaledCoordinates
from kernlim.numerics.estimators.floats.points import (
    Floats,
    Indices,
    Points,
    block_rows,
    blocks,
    dense,
    is_dense,
    pairwise_product,
    slices,
)

if TYPE_CHECKING:
    from kernlim.numerics.estimators.floats.gaussian import FloatGaussian
    from kernlim.numerics.estimators.floats.kernel import FloatKernel

# From outputs to the scores whose signs, or largest, give the labels.
Scores = Callable[[Floats], Floats]


@dataclass(frozen=True)
class KernelSum:
    """`terms` add up to [β, b], with a row for each output. If float64 holds f, there is one.

    With `exponents`, the terms after the first are in units of 2 to those powers.
    """

    kernel: FloatKernel | FloatGaussian
    sigma: float | Floats
    vectors: Floats
    terms: Floats
    exponents: Floats | None = None

    @property
    def coefficients(self) -> Floats:
        return self.terms[0, :, :-1]

    @property
    def intercept(self) -> Floats:
        return self.terms[0, :, -1]

    def raised(self, amount: float) -> Self:
        """f + at least `amount`."""
        terms = self.terms.copy()
        if len(terms) == 1:
            terms[0, :, -1] = np.nextafter(self.intercept + amount, np.inf)
            return replace(self, terms=terms)
        terms = np.concatenate([terms, np.zeros_like(terms[:1])])
        terms[-1, :, -1] = amount
        return replace(self, terms=terms)

    def __call__(self, X: Points, scores: Scores | None = None) -> Floats:
        """f(x) for each row.

        With `scores`, a row's label does not depend on the other rows. A matrix product rounds by
        the shape of the batch, so the close calls are computed again in an order that is fixed.
        """
        outputs = np.empty((X.shape[0], len(self.intercept)))
        frame, step = self._frame, block_rows(max(self.vectors.shape))
        if not is_dense(X) and len(self.terms) == 1:
            frame = frame.for_sparse_points(self.vectors)
            # A block also holds the columns that the origin fills.
            width = len(self.vectors) + int(np.count_nonzero(frame.origin))
            step = max(block_rows(width), self.vectors.size // width)
        vectors = frame.enter(self.vectors)
        for rows in slices(X.shape[0], step):
            if len(self.terms) == 1:
                values = self.kernel(frame.enter(X[rows]), vectors)
                outputs[rows] = values @ self.coefficients.T + self.intercept
            else:
                outputs[rows] = self._in_long_floats(X[rows])
        if not np.isfinite(outputs).all():
            raise InputError("The kernel overflows on some rows of X; check their scale.")
        if scores and len(self.terms) == 1:
            for rows in blocks(*outputs.shape):
                close = rows.start + self._close_calls(X[rows], outputs[rows], scores)
                for some in blocks(len(close), max(self.vectors.shape)):
                    outputs[close[some]] = self._in_fixed_order(dense(X[close[some]]))
        return outputs

    @cached_property
    def _frame(self) -> ScaledCoordinates:
        return ScaledCoordinates.around(self.vectors, self.kernel, self.sigma)

    @cached_property
    def _scaled(self) -> Points:
        return self._frame.enter(self.vectors)

    def _in_fixed_order(self, points: Floats) -> Floats:
        values = self.kernel.pair_by_pair(self._frame.enter(points), self._scaled)
        return pairwise_product(values, self.coefficients.T) + self.intercept

    def _in_long_floats(self, points: Points) -> Floats:
        from kernlim.numerics.estimators.final.long_sum import long_outputs  # It loads FLINT.

        return long_outputs(
            self.kernel.name, self.sigma, self.vectors, self.terms, self.exponents, points
        )

    def _close_calls(self, X: Points, outputs: Floats, scores: Scores) -> Indices:
        """The rows whose label rounding might change."""
        own = self.kernel.diagonal(self._scaled)
        if self.kernel.radial:
            lengths: Floats | float = np.sqrt(own[0])
        else:
            lengths = np.sqrt(self.kernel.diagonal(self._frame.enter(X)))[:, None]
        # |κ(x, z)|² ≤ κ(x, x)κ(z, z), and at worst the errors of a sum's terms add up.
        sizes = lengths * (np.abs(self.coefficients) @ np.sqrt(own)) + np.abs(self.intercept)
        # The origin for sparse points leaves the squared norms less than 4 times as large.
        noise = 4 * self.kernel.noise(self._scaled) * (sum(self.vectors.shape) + 16)
        doubt = noise * sizes.max(axis=-1, keepdims=True)
        close = np.abs(outputs) <= doubt
        if outputs.shape[1] == 1:
            return np.flatnonzero(close)
        ranked = scores(outputs)
        best = ranked.max(axis=1, keepdims=True)
        leaders = ranked >= best - 2 * outputs.shape[1] * doubt - 4 * np.spacing(np.abs(best))
        return np.flatnonzero(close.any(axis=1) | (leaders.sum(axis=1) > 1))
