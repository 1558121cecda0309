"""W and ∇W at given vectors, with more bits where the terms of the gradient cancel in float64."""

import numpy as np
import sympy
from flint import arb

from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic.arrays import Entries, Floats, ball_matrix, each, entries
from kernlim.numerics.estimators.final.accuracy import FloatErrors, column_norms
from kernlim.numerics.estimators.final.float_route import in_floats
from kernlim.numerics.estimators.final.long_route import LongFit, in_long_floats
from kernlim.numerics.estimators.final.span import VectorSpan
from kernlim.numerics.estimators.floats.long_kernel import LongKernel
from kernlim.numerics.estimators.floats.points import blocks, dense
from kernlim.numerics.estimators.inner.problem import TOLERANCE
from kernlim.numerics.estimators.search.objective import Evaluation
from kernlim.theory.kernels import r2
from kernlim.theory.kernels.derivatives import kernel_slopes
from kernlim.theory.sparse_gradient import marginal_gradient


def value_and_gradient(span: VectorSpan) -> tuple[float, Floats]:
    """W and ∇W, in the user's coordinates."""
    short = in_floats(span)
    at = short.at
    if (
        short.holds
        and at.whitener.shape[1] == span.distinct_vectors
        and _gradient_holds(at, short.rounding)
    ):
        return at.value, at.gradient / span.frame.sigma
    fit = in_long_floats(span, every_direction=True)
    with working_precision(fit.bits):
        return float(fit.solution.value), _long_gradient(span, fit) / span.frame.sigma


def _gradient_holds(at: Evaluation, rounding: FloatErrors) -> bool:
    """∂W/∂z_u is β_u times the slope of ρw − Σ aᵢφ(xᵢ), which should have no part in the span."""
    kernel, solution = at.function.kernel, at.solution
    points, multipliers = at.support()
    pulled = kernel.times(points, at.vectors, at.whitener).T @ multipliers
    residual = column_norms(solution.weights * solution.penalty - pulled)
    noise = np.sqrt(np.vecdot(at.whitener, at.whitener) @ rounding.pulls() ** 2)
    errors = np.abs(at.coefficients) @ (residual + noise)
    return bool(errors.max() <= TOLERANCE * np.abs(at.gradient).max())


def _long_gradient(span: VectorSpan, fit: LongFit) -> Floats:
    sigma, multipliers = span.frame.sigma, fit.solution.multipliers
    # ρw is taken as the projection of Σ aᵢφ(xᵢ), so that the two cancel although a is rounded.
    pulls = [block.transpose() * ball_matrix(multipliers[rows]) for rows, block in fit.features]
    projection = fit.features.whitener * sum(pulls[1:], pulls[0])

    def scaled(points: Floats) -> Entries:
        return each(arb, points) / sigma

    def slopes(points: Entries, vectors: Entries) -> dict[sympy.Symbol, Entries]:
        floats = (points * sigma).astype(float)
        return {
            symbol: _slope(LongKernel(slope, sigma), floats, span.vectors, symbol == r2)
            for symbol, slope in kernel_slopes(span.kernel.kernel).items()
        }

    vectors, coefficients = scaled(span.vectors), entries(fit.coefficients)
    gradient = marginal_gradient(slopes, vectors, vectors, -entries(projection), coefficients, 0)
    # It is linear in the multipliers, so only a block of rows need be held as long floats.
    for rows in blocks(len(multipliers), max(vectors.shape)):
        points, charges = scaled(dense(span.rows.points[rows])), each(arb, multipliers[rows])
        gradient += marginal_gradient(slopes, points, vectors, charges, coefficients, 0)
    return gradient.astype(float)


def _slope(slope: LongKernel, points: Floats, vectors: Floats, radial: bool) -> Entries:
    """Where x = z, a slope in r² meets the factor z − x = 0, but may itself be infinite."""
    values = np.full((len(points), len(vectors)), arb(0), object)
    for column, vector in zip(values.T, vectors, strict=True):
        apart = (points != vector).any(axis=1) | (not radial)
        if apart.any():
            column[apart] = slope(points[apart], vector[None])[:, 0]
    return values
