"""The final solve on the span of fixed vectors: in float64, or else with more bits."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from flint import arb, arb_mat

from kernlim.core.bounds import Work
from kernlim.core.context import working_precision
from kernlim.core.errors import LimitError, OutsideMethodError
from kernlim.numerics.certified.arrays import Entries, ball_matrix, each, entries
from kernlim.numerics.estimators import accuracy
from kernlim.numerics.estimators.accuracy import TOLERANCE, Rounding, column_norms
from kernlim.numerics.estimators.expansion import Expansion, float_terms
from kernlim.numerics.estimators.float_kernel import ROUNDING, FloatKernel, Floats, blocks, whiten
from kernlim.numerics.estimators.frame import Frame
from kernlim.numerics.estimators.inner import InnerProblem, InnerSolution
from kernlim.numerics.estimators.long_kernel import (
    LongKernel,
    lengthened,
    long_whitener,
    rounded,
    solved,
)
from kernlim.numerics.estimators.long_solve import solve_long
from kernlim.numerics.estimators.marginal import Evaluation, MarginalFunction, check_shapes
from kernlim.numerics.estimators.rows import Rows
from kernlim.theory.kernels import KERNELS

# Pivots of Kz down to 2^−depth are kept. Below the last of these, β would overflow float64.
_DEPTHS = (112, 224, 448, 896)
_GUARD_BITS = 80
# The rounding of float64 is judged at about this many rows, beside the most extreme ones.
_SAMPLE = 64

_ADVICE = (
    "Regularize more, or take a narrower kernel or fewer vectors. For wide kernels, use "
    "StableKernelRidge, or Tikhonov or Marginal, which prove their digits."
)


@dataclass(frozen=True)
class Fit:
    expansion: Expansion
    solution: InnerSolution


@dataclass(frozen=True)
class LongFit(Fit):
    """Also K(X, Z), Kz, the vectors in use and β, as they were computed with `bits` bits."""

    bits: int
    values: arb_mat
    gram: Entries
    used: list[int]
    coefficients: arb_mat


@dataclass(frozen=True)
class Span:
    """A problem on the span of `vectors`. They and the rows are in the user's coordinates.

    Unless `whitened`, the penalty is on βᵀβ in place of βᵀKzβ. With `for_value`, W too must be
    accurate beside its own size.
    """

    kernel: FloatKernel
    frame: Frame
    vectors: Floats
    rows: Rows
    problem: InnerProblem
    unlimited: bool
    whitened: bool = True
    for_value: bool = False

    def solve(self) -> Fit:
        """The solution, with an estimated error of at most `TOLERANCE` of the outputs' size."""
        if found := self.in_floats():
            at = found[0]
            intercept = np.zeros(at.coefficients.shape[1]) + at.solution.intercept
            terms = np.column_stack([at.coefficients.T, intercept])[None]
            return Fit(self._expansion(terms), at.solution)
        return self.in_long_floats()

    def _expansion(self, terms: Floats) -> Expansion:
        return Expansion(self.kernel, self.frame.sigma, self.vectors, terms)

    @functools.cached_property
    def _probes(self) -> Floats:
        return accuracy.probes(self.rows.points)

    @functools.cached_property
    def distinct_vectors(self) -> int:
        return len({vector.tobytes() for vector in self.vectors + 0.0})

    @functools.cached_property
    def _noise(self) -> float:
        """The relative error of a kernel value in float64. A user's formula may cancel."""
        vectors = self.frame.enter(self.vectors)
        noise = self.kernel.noise(vectors)
        if self.kernel.kernel.name in KERNELS:
            return noise
        points = np.vstack([self._probes[:4], self.vectors[:4]])
        with working_precision(256):
            true = LongKernel(self.kernel.kernel, self.frame.sigma)(points, self.vectors)
        errors = self.kernel(self.frame.enter(points), vectors) - true.astype(float)
        return max(noise, float(np.abs(errors).max() / np.abs(true.astype(float)).max()))

    def in_floats(self) -> tuple[Evaluation, Rounding] | None:
        """The solution in float64 and its rounding errors, unless they are too large."""
        points, vectors = self.frame.enter(self.rows.points), self.frame.enter(self.vectors)
        gram = self.kernel(vectors, vectors) if self.whitened else np.eye(len(vectors))
        whitener = whiten(gram)
        features, reach = np.empty((len(points), whitener.shape[1])), np.zeros(len(vectors))
        for some in blocks(*features.shape):
            values = self.kernel(points[some], vectors)
            np.matmul(values, whitener, out=features[some])
            reach = np.maximum(reach, np.abs(values).max(axis=0))
        probes = self.frame.enter(self._probes)
        probed = self.kernel.times(probes, vectors, whitener)
        lost = whitener.shape[1] < self.distinct_vectors
        outside = self._outside(points, features, whitener) if lost else np.zeros(len(points))
        beyond = self._outside(probes, probed, whitener) if lost else np.zeros(len(probes))

        lowest, highest = features.min(axis=0), features.max(axis=0)
        centre = np.clip(0, lowest, highest)
        if (problem := self.problem.centred(centre)) is None:
            problem, centre = self.problem, centre * 0
        features -= centre
        solution = problem.solve(features)
        check_shapes(solution, *features.shape)

        extreme = np.vecdot(features, features / np.maximum(highest - lowest, 1e-100) ** 2).argmax()
        judged = np.r_[: len(points) : len(points) // _SAMPLE + 1, extreme, outside.argmax()]
        sample = np.vstack([features[judged], probed - centre])
        outputs = sample @ solution.weights + solution.intercept
        scales = problem.scales(
            features @ solution.weights + solution.intercept, outputs[len(judged) :]
        )
        missed = _lost(solution, outside, np.r_[outside[judged], beyond]) + solution.resolution
        for pulled in self._pulled(points, vectors, reach, solution.multipliers):
            rounding = Rounding(self._noise, reach, pulled, gram, whitener, solution)
            errors = missed + rounding.of_outputs(sample)
            if accuracy.within_tolerance(errors, outputs, scales, len(judged)):
                break
        else:
            return None
        if not (solution.converged and self._value_holds(solution, outside, rounding.of_value())):
            return None
        solution = replace(solution, intercept=solution.intercept - centre @ solution.weights)
        function = MarginalFunction(self.kernel, points, self.problem)
        return Evaluation(function, vectors, gram, whitener, solution), rounding

    def _pulled(
        self, points: Floats, vectors: Floats, reach: Floats, multipliers: Floats
    ) -> Iterator[Floats]:
        """A bound that costs nothing, then the lengths themselves, for `Rounding.pulled`."""
        yield np.outer(reach, column_norms(multipliers))
        lengths = np.zeros((len(vectors), multipliers.shape[1]))
        for some in blocks(len(points), len(vectors)):
            values = self.kernel(points[some], vectors)
            parts = [column_norms(values * column[:, None]) for column in multipliers[some].T]
            lengths = np.hypot(lengths, np.column_stack(parts))
        yield lengths

    def _outside(self, points: Floats, features: Floats, whitener: Floats) -> Floats:
        """The distance from each φ(x) to the directions that were kept, with its own rounding."""
        own = self.kernel.diagonal(points)
        squares = np.abs(own - np.vecdot(features, features))
        for some in blocks(*features.shape):
            cardinal = features[some] @ whitener.T
            squares[some] += self._noise * own[some] * (1 + np.vecdot(cardinal, cardinal))
        distances: Floats = np.sqrt(squares)
        return distances

    def _value_holds(self, solution: InnerSolution, outside: Floats, rounding: Floats) -> bool:
        if not self.for_value:
            return True
        lost = accuracy.lost_pull(solution, outside) * accuracy.lost_weight(solution, outside)
        return bool((lost + rounding).sum() <= TOLERANCE * abs(solution.value))

    def in_long_floats(self, every_direction: bool = False) -> LongFit:
        """Take in ever fainter directions, until those that are left would change nothing."""
        # Where the kernel is flat over the rows, its leading constant takes this many bits.
        spread = float(np.ptp(self.rows.points, axis=0).max()) / self.frame.sigma
        flat_bits = -2 * math.floor(math.log2(spread)) if 0 < spread < 1 else 0
        for depth in _DEPTHS:
            bits = depth + flat_bits + _GUARD_BITS
            self._require(bits)
            with working_precision(bits):
                if fit := self._at_depth(depth, bits, every_direction):
                    return fit
        raise _refusal("The solution depends on directions too faint for float64's range.")

    def _require(self, bits: int) -> None:
        (rows, dim), vectors = self.rows.points.shape, len(self.vectors)
        values = (rows + 2 * vectors) * vectors
        # Empirical: the seconds for a kernel value, and for its share of the matrix products.
        seconds = values * (5e-6 + 1e-7 * vectors + 2e-8 * dim) * (bits / 192) ** 1.3
        try:
            Work(seconds, values * 6 * (80 + bits / 8)).require(self.unlimited)
        except LimitError as error:
            message = f"Float64 cannot hold this solution, which needs {bits} bits. {error}"
            raise LimitError(f"{message} {_ADVICE}") from None

    def _at_depth(self, depth: int, bits: int, every_direction: bool) -> LongFit | None:
        kernel, last = LongKernel(self.kernel.kernel, self.frame.sigma), depth == _DEPTHS[-1]
        count, size = len(self.rows.points), len(self.vectors)
        gram = kernel(self.vectors, self.vectors) if self.whitened else each(arb, np.eye(size))
        basis, used = long_whitener(gram, depth)
        # A kernel that is only semidefinite may have vectors that truly depend on the others.
        lost = len(used) < self.distinct_vectors and (self.kernel.kernel.definite or not last)
        if lost and every_direction:
            return None
        whitener = ball_matrix(basis) if used else arb_mat(size, 1)
        values = kernel.matrix(self.rows.points, self.vectors)
        probed = kernel.matrix(self._probes, self.vectors)
        features = np.vstack([entries((part * whitener).mid()) for part in (values, probed)])
        reach = np.abs(rounded(values)).max(axis=0)
        noise = np.ldexp(reach @ np.abs(rounded(whitener)), 4 - bits)
        found = solve_long(self.problem, features[:count], noise, len(self.rows.firsts))
        solution = found.solution
        check_shapes(solution, count, features.shape[1])

        outside = np.zeros(len(features))
        if lost:
            outside += self._long_outside(kernel, whitener, gram, features)
        if found.unresolved and not last:
            outside[:count] += found.unresolved
            outside[count:] += column_norms(features[count:].astype(float).T)
        ones = lengthened(np.ones((len(features), 1)))
        outputs = rounded(ball_matrix(features) * found.weights + ones * found.intercept)
        scales = self.problem.scales(outputs[:count], outputs[count:])
        errors = _lost(solution, outside[:count], outside)
        if not solution.converged and self.problem.must_converge:
            raise _refusal("The solver cannot reach the solution in float64.")
        if solution.resolution > TOLERANCE * scales.min():
            raise _refusal("The kernel is too flat for the solver to tell the rows apart.")
        if not (
            found.settled
            and accuracy.within_tolerance(errors, outputs, scales, count)
            and self._value_holds(solution, outside[:count], np.zeros(1))
        ):
            return None
        coefficients = (whitener * found.weights).mid()
        whole = ball_matrix(np.vstack([entries(coefficients), entries(found.intercept)]))
        terms = float_terms(whole.transpose(), self._terms_needed(rounded(whole), reach, scales))
        return LongFit(self._expansion(terms), solution, bits, values, gram, used, coefficients)

    def _long_outside(
        self, kernel: LongKernel, whitener: arb_mat, gram: Entries, features: Entries
    ) -> Floats:
        """As `_outside`. The basis is orthonormal to 16 digits only, so its own Gram is used."""
        overlaps = (whitener.transpose() * ball_matrix(gram) * whitener).mid()
        duals = entries(ball_matrix(features) * solved(overlaps, overlaps**0))
        own = kernel.diagonal(np.vstack([self.rows.points, self._probes]))
        squares = own - (features * duals).sum(axis=1)
        return each(lambda square: abs(square.mid()).sqrt(), squares).astype(float)

    def _terms_needed(self, whole: Floats, reach: Floats, scales: Floats) -> int:
        """How many floats each coefficient takes, for Σ β_u κ(z_u, x) + b to keep its digits."""
        if not np.isfinite(whole).all():
            raise _refusal("The coefficients overflow float64.")
        sizes = column_norms(np.append(reach, 0)[:, None] * whole)
        cancellation = accuracy.quotient(sizes, np.maximum(scales, 1e-300)).max()
        if self._noise * cancellation <= TOLERANCE:
            return 1
        return max(2, 1 + math.ceil(math.log(min(cancellation, 1e300), 1 / ROUNDING)))


def _lost(solution: InnerSolution, outside: Floats, there: Floats) -> Floats:
    """What the lost directions may add to f, at points that have at most `there` in them."""
    errors = np.outer(there, accuracy.lost_weight(solution, outside))
    return np.where(there[:, None] == 0, 0, errors)


def _refusal(cause: str) -> OutsideMethodError:
    return OutsideMethodError(f"{cause} {_ADVICE}")
