"""The final solve with as many bits as it needs."""

import math
from dataclasses import dataclass

import numpy as np
from flint import arb, arb_mat

from kernlim.core.bounds import Work
from kernlim.core.context import working_precision
from kernlim.core.errors import LimitError, OutsideMethodError
from kernlim.numerics.arithmetic.arrays import Floats, ball_matrix, each, entries
from kernlim.numerics.estimators.final import accuracy
from kernlim.numerics.estimators.final.accuracy import column_norms, within_tolerance
from kernlim.numerics.estimators.final.float_route import in_floats
from kernlim.numerics.estimators.final.long_solve import solve_long
from kernlim.numerics.estimators.final.long_sum import float_terms, scaled_terms
from kernlim.numerics.estimators.final.span import FinalFit, VectorSpan
from kernlim.numerics.estimators.floats.long_gaussian import rounded
from kernlim.numerics.estimators.floats.long_kernel import (
    LongFeatures,
    LongKernel,
    long_whitener,
    shifted,
)
from kernlim.numerics.estimators.floats.points import (
    ROUNDING,
    Points,
    column_spreads,
    kernel_blocks,
)
from kernlim.numerics.estimators.inner.hinge import Hinge
from kernlim.numerics.estimators.inner.problem import TOLERANCE, InnerProblem

# Pivots of Kz down to 2^−depth are kept. Below the last of these, β would overflow float64.
_DEPTHS = (112, 224, 448, 896)
_GUARD_BITS = 80

_ADVICE = (
    "Regularize more, or take a narrower kernel or fewer vectors. For wide kernels, use "
    "StableKernelRidge, or Tikhonov or Marginal, which prove their digits."
)


@dataclass(frozen=True)
class LongFit(FinalFit):
    """Also f on the rows and the probes, and its scales.

    The features and β are as they were computed, with `bits` bits.
    """

    outputs: Floats
    scales: Floats
    bits: int
    features: LongFeatures
    coefficients: arb_mat


def in_long_floats(span: VectorSpan, every_direction: bool = False) -> LongFit:
    """Take in ever fainter directions, until those that are left would change nothing."""
    # Where the kernel is flat over the rows, its leading constant takes this many bits.
    spread = float((column_spreads(span.rows.points) / span.frame.sigma).max())
    flat_bits = -2 * math.floor(math.log2(spread)) if 0 < spread < 1 else 0
    for depth in _DEPTHS:
        bits = depth + flat_bits + _GUARD_BITS
        _require(span, bits)
        with working_precision(bits):
            if fit := _at_depth(span, depth, bits, every_direction):
                return fit
    raise OutsideMethodError(
        f"The solution depends on directions too faint for float64's range. {_ADVICE}"
    )


def _require(span: VectorSpan, bits: int) -> None:
    (rows, dim), vectors = span.rows.points.shape, len(span.vectors)
    values = (rows + 2 * vectors) * vectors
    # Only the Gaussian's values pass over the zeros of sparse rows. Its slopes do not.
    if span.kernel.name == "gaussian" and not span.for_value:
        dim = min(dim, 10 * (span.rows.points.size + 30 * dim) // rows)
    # Empirical: the seconds for a kernel value, and for its share of the matrix products.
    seconds = values * (1e-5 + 1e-7 * vectors + 2e-8 * dim) * (bits / 192) ** 1.3
    try:
        Work(seconds, 40 * values + 10 * vectors**2 * (80 + bits / 8)).require(span.unlimited)
    except LimitError as error:
        message = f"Float64 cannot hold this solution, which needs {bits} bits. {error}"
        raise LimitError(f"{message} {_ADVICE}") from None


def _at_depth(span: VectorSpan, depth: int, bits: int, every_direction: bool) -> LongFit | None:
    kernel, last = LongKernel(span.kernel.kernel, span.frame.sigma), depth == _DEPTHS[-1]
    count, size = span.rows.points.shape[0], len(span.vectors)
    gram = kernel(span.vectors, span.vectors) if span.whitened else each(arb, np.eye(size))
    whitener = long_whitener(gram, depth)
    # A kernel that is only semidefinite may have vectors that truly depend on the others.
    lost = whitener.ncols() < span.distinct_vectors and (span.kernel.kernel.definite or not last)
    if lost and every_direction:
        return None
    features = LongFeatures(kernel, span.rows.points, span.vectors, whitener)
    probed = features.at(span.probes)
    reach = _reach(span)
    noise = np.ldexp(reach @ np.abs(rounded(whitener)), 4 - bits)
    found = solve_long(span.problem, features, noise, len(span.rows.firsts), span.unlimited)
    if found is None:
        return None
    solution = found.solution

    outside = np.zeros(count + len(span.probes))
    if lost:
        parts = [_outside(kernel, span.rows.points[rows], block) for rows, block in features]
        outside += np.concatenate([*parts, _outside(kernel, span.probes, probed)])
    if found.unresolved and not last:
        outside[:count] += found.unresolved
        outside[count:] += column_norms(rounded(probed).T)
    outputs = np.vstack([found.outputs, rounded(shifted(probed * found.weights, found.intercept))])
    scales = span.problem.scales(outputs[:count], outputs[count:])
    errors = accuracy.lost_outputs(solution, outside[:count], outside)
    if outputs.any():
        errors += solution.resolution
    if not (
        found.settled
        and accuracy.within_tolerance(errors, outputs, scales, count)
        and span.value_holds(solution, outside[:count], np.zeros(1))
    ):
        return None
    coefficients = (whitener * found.weights).mid()
    whole = ball_matrix(np.vstack([entries(coefficients), entries(found.intercept)]))
    if _has_faint_offset(span.problem, found.intercept[0, 0], scales):
        # Each row on the boundary is raised by a trace of its own terms, to be an inlier.
        whole += ball_matrix(np.abs(entries(whole))) * arb(2) ** (-bits // 2)
        expansion = span.expansion(*scaled_terms(whole.transpose(), bits))
    else:
        needed = _terms_needed(span, rounded(whole), reach, scales)
        expansion = span.expansion(float_terms(whole.transpose(), needed))
    return LongFit(expansion, solution, outputs, scales, bits, features, coefficients)


def _has_faint_offset(problem: InnerProblem, intercept: arb, scales: Floats) -> bool:
    """Whether this is a one-class SVM whose ρ, and so its labels, float64 would lose."""
    one_class = isinstance(problem, Hinge) and problem.pull > 0
    return one_class and bool(0 < abs(intercept) < max(TOLERANCE * float(scales[0]), 1e-250))


def _reach(span: VectorSpan) -> Floats:
    """The largest |κ(x, z_u)| over the rows, for each vector."""
    points, vectors = span.rows.points, span.frame.enter(span.vectors)
    largest = [
        np.abs(span.kernel(span.frame.enter(points[rows]), vectors)).max(axis=0)
        for rows in kernel_blocks(points, vectors)
    ]
    reach: Floats = np.max(largest, axis=0)
    return reach


def _outside(kernel: LongKernel, points: Points, features: arb_mat) -> Floats:
    """The distance from each φ(x) to the directions that were kept."""
    coordinates = entries(features)
    squares = kernel.diagonal(points) - (coordinates * coordinates).sum(axis=1)
    return each(lambda square: abs(square.mid()).sqrt(), squares).astype(float)


def _terms_needed(span: VectorSpan, whole: Floats, reach: Floats, scales: Floats) -> int:
    """How many floats each coefficient takes, for Σ β_u κ(z_u, x) + b to keep its digits."""
    if not np.isfinite(whole).all():
        raise OutsideMethodError(f"The coefficients overflow float64. {_ADVICE}")
    sizes = column_norms(np.append(reach, 0)[:, None] * whole)
    cancellation = accuracy.quotient(sizes, np.maximum(scales, 1e-300)).max()
    if span.noise * cancellation <= TOLERANCE:
        return 1
    return max(2, 1 + math.ceil(math.log(min(cancellation, 1e300), 1 / ROUNDING)))


def final_solve(span: VectorSpan) -> FinalFit:
    """The solution, with an estimated error of at most `TOLERANCE` of the outputs' size."""
    short = in_floats(span)
    if short.holds:
        return short
    long = in_long_floats(span)
    usable = np.isfinite(short.expansion.terms).all() and np.isfinite(short.solution.resolution)
    if usable and len(long.expansion.terms) > 1:
        # The estimate errs on the safe side, and float64 predicts far faster.
        outputs = np.vstack([short.expansion(span.rows.points), short.expansion(span.probes)])
        errors = np.abs(outputs - long.outputs)
        if within_tolerance(errors, long.outputs, long.scales, span.rows.points.shape[0]):
            return FinalFit(short.expansion, long.solution)
    return long
