"""The final solve in float64, and whether that is accurate enough."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kernlim.numerics.estimators.final import accuracy
from kernlim.numerics.estimators.final.accuracy import FloatErrors, column_norms
from kernlim.numerics.estimators.final.span import FinalFit, VectorSpan
from kernlim.numerics.estimators.floats.kernel import whiten
from kernlim.numerics.estimators.floats.points import Floats, Points, blocks, kernel_blocks
from kernlim.numerics.estimators.search.objective import Evaluation, MarginalFunction, check_shapes

# The rounding of float64 is judged at about this many rows, beside the most extreme ones.
_SAMPLE = 64


@dataclass(frozen=True)
class FloatFit(FinalFit):
    """`holds` says whether the estimated error is within the tolerance."""

    at: Evaluation
    rounding: FloatErrors
    holds: bool


def in_floats(span: VectorSpan) -> FloatFit:
    """The solution in float64 and its rounding errors."""
    points, vectors = span.frame.enter(span.rows.points), span.frame.enter(span.vectors)
    gram = span.kernel(vectors, vectors) if span.whitened else np.eye(len(vectors))
    whitener = whiten(gram)
    features, reach = np.empty((points.shape[0], whitener.shape[1])), np.zeros(len(vectors))
    for some in kernel_blocks(points, vectors):
        values = span.kernel(points[some], vectors)
        np.matmul(values, whitener, out=features[some])
        reach = np.maximum(reach, np.abs(values).max(axis=0))
    probes = span.frame.enter(span.probes)
    probed = span.kernel.times(probes, vectors, whitener)
    lost = whitener.shape[1] < span.distinct_vectors
    outside = _outside(span, points, features, whitener) if lost else np.zeros(points.shape[0])
    beyond = _outside(span, probes, probed, whitener) if lost else np.zeros(len(probes))

    lowest, highest = features.min(axis=0), features.max(axis=0)
    centre = np.clip(0, lowest, highest)
    if (problem := span.problem.centred(centre)) is None:
        problem, centre = span.problem, centre * 0
    features -= centre
    solution = problem.solve(features)
    check_shapes(solution, *features.shape)

    extreme = np.vecdot(features, features / np.maximum(highest - lowest, 1e-100) ** 2).argmax()
    step = points.shape[0] // _SAMPLE + 1
    judged = np.r_[step // 2 : points.shape[0] : step, extreme, outside.argmax()]
    sample = np.vstack([features[judged], probed - centre])
    outputs = sample @ solution.weights + solution.intercept
    scales = problem.scales(
        features @ solution.weights + solution.intercept, outputs[len(judged) :]
    )
    missed = (
        accuracy.lost_outputs(solution, outside, np.r_[outside[judged], beyond])
        + solution.resolution
    )
    for pulled in _pulled(span, points, vectors, reach, solution.multipliers):
        rounding = FloatErrors(span.noise, reach, pulled, gram, whitener, solution)
        errors = missed + rounding.of_outputs(
            sample + centre if problem.fixed_intercept else sample
        )
        if holds := accuracy.within_tolerance(errors, outputs, scales, points.shape[0]):
            break
    holds &= solution.converged and span.value_holds(solution, outside, rounding.of_value())

    intercept = solution.intercept - centre @ solution.weights
    solution = replace(solution, intercept=intercept)
    function = MarginalFunction(span.kernel, points, span.problem)
    at = Evaluation(function, vectors, gram, whitener, solution)
    terms = np.column_stack([at.coefficients.T, intercept])[None]
    return FloatFit(span.expansion(terms), solution, at, rounding, holds)


def _pulled(
    span: VectorSpan, points: Points, vectors: Floats, reach: Floats, multipliers: Floats
) -> Iterator[Floats]:
    """A bound that costs nothing, then the lengths themselves, for `FloatErrors.pulled`."""
    yield np.outer(reach, column_norms(multipliers))
    lengths = np.zeros((len(vectors), multipliers.shape[1]))
    for some in kernel_blocks(points, vectors):
        values = span.kernel(points[some], vectors)
        parts = [column_norms(values * column[:, None]) for column in multipliers[some].T]
        lengths = np.hypot(lengths, np.column_stack(parts))
    yield lengths


def _outside(span: VectorSpan, points: Points, features: Floats, whitener: Floats) -> Floats:
    """The distance from each φ(x) to the directions that were kept, with its own rounding."""
    own = span.kernel.diagonal(points)
    squares = np.abs(own - np.vecdot(features, features))
    for some in blocks(*features.shape):
        cardinal = features[some] @ whitener.T
        squares[some] += span.noise * own[some] * (1 + np.vecdot(cardinal, cardinal))
    distances: Floats = np.sqrt(squares)
    return distances
