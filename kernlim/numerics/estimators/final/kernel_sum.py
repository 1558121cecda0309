"""A fitted f(x) = Σ β_u κ(z_u, x) + b, and its evaluation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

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

# Empirical: up to this many products, setting up a matrix product costs more than it saves.
_FEW = 50_000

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
        if len(self.terms) > 1:
            from kernlim.numerics.estimators.final.long_sum import long_outputs  # It loads FLINT.

            parts = self.kernel.name, self.sigma, self.vectors, self.terms, self.exponents
            return _finite(long_outputs(*parts, X))
        frame = ScaledCoordinates.around(self.vectors, self.kernel, self.sigma)
        step = block_rows(max(self.vectors.shape))
        if not is_dense(X):
            frame = frame.for_sparse_points(self.vectors)
            # A block also holds the columns that the origin fills.
            width = len(self.vectors) + int(np.count_nonzero(frame.origin))
            step = max(block_rows(width), self.vectors.size // width)
        vectors, outputs = frame.enter(self.vectors), np.empty((X.shape[0], len(self.intercept)))
        for rows in slices(X.shape[0], step):
            values = self.kernel(frame.enter(X[rows]), vectors)
            outputs[rows] = values @ self.coefficients.T + self.intercept
        _finite(outputs)
        if scores:
            for rows in blocks(*outputs.shape):
                doubt = self._doubt(X[rows], frame, vectors)
                close = rows.start + _close_calls(outputs[rows], doubt, scores)
                for some in blocks(len(close), max(self.vectors.shape)):
                    outputs[close[some]] = self.in_fixed_order(X[close[some]])
        return outputs

    def are_few(self, rows: int) -> bool:
        """Whether `in_fixed_order` is quicker for so many rows. It has nothing to set up."""
        work = rows * (self.vectors.size + self.terms.size)
        return len(self.terms) == 1 and (rows == 1 or work <= _FEW)

    def in_fixed_order(self, X: Points) -> Floats:
        """f(x) in float64, rounded in the same way whatever the other rows are."""
        with np.errstate(all="ignore"):
            values = self.kernel.pair_by_pair(dense(X), self.vectors, self.sigma)
            return _finite(pairwise_product(values, self.coefficients.T) + self.intercept)

    def _doubt(self, X: Points, frame: ScaledCoordinates, vectors: Floats) -> Floats:
        """A bound on the rounding of f, for all the rows or for each. `vectors` are in `frame`."""
        own = self.kernel.diagonal(vectors)
        if self.kernel.radial:
            lengths: Floats | float = np.sqrt(own[0])
        else:
            lengths = np.sqrt(self.kernel.diagonal(frame.enter(X)))[:, None]
        # |κ(x, z)|² ≤ κ(x, x)κ(z, z), and at worst the errors of a sum's terms add up.
        sizes = lengths * (np.abs(self.coefficients) @ np.sqrt(own)) + np.abs(self.intercept)
        noise = self.kernel.noise(vectors) * (sum(vectors.shape) + 16)
        doubt: Floats = noise * sizes.max(axis=-1, keepdims=True)
        return doubt


def _close_calls(outputs: Floats, doubt: Floats, scores: Scores) -> Indices:
    """The rows whose label an error of `doubt` might change."""
    close = np.abs(outputs) <= doubt
    if outputs.shape[1] == 1:
        return np.flatnonzero(close)
    ranked = scores(outputs)
    best = ranked.max(axis=1, keepdims=True)
    leaders = ranked >= best - 2 * outputs.shape[1] * doubt - 4 * np.spacing(np.abs(best))
    return np.flatnonzero(close.any(axis=1) | (leaders.sum(axis=1) > 1))


def _finite(outputs: Floats) -> Floats:
    if not np.isfinite(outputs).all():
        raise InputError("The kernel overflows on some rows of X; check their scale.")
    return outputs
