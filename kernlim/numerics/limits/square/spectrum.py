"""The leading terms of the determinant, the eigenvalues and the condition number of K + aW."""

import collections
import contextlib
import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq, fmpq_poly

from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic.arrays import (
    Entries,
    ball_matrix,
    column,
    each,
    identity,
    rational_matrix,
    zeros,
)
from kernlim.numerics.arithmetic.eigenvalues import enclose_eigenvalues, spectrum_work
from kernlim.numerics.arithmetic.ldl import ldl
from kernlim.numerics.arithmetic.matrices import (
    inverse,
    kind,
    multiply,
    null_vectors,
    schur_pivots,
    solver,
    to_ball,
    to_balls,
)
from kernlim.numerics.arithmetic.precision import TOO_FEW_BITS, NeedsPrecisionError
from kernlim.numerics.limits.series.fields import Enclosed, InBalls
from kernlim.numerics.limits.series.frame import ridge_order
from kernlim.numerics.limits.series.scaling import Scaling
from kernlim.numerics.limits.square.solution import LabelledSeries, NumberSeries, SeriesSolution
from kernlim.theory.series.truncated import Exponent, exponent

# Enough to tell a rational eigenvalue from its neighbours. If not, the result is still certified.
_COMPARED_BITS = 256


def _rest(solution: SeriesSolution) -> int:
    """How many eigenvalues the basis leaves out. To leading order, each is the ridge."""
    return solution.problem.n - solution.frame.size


def determinant(solution: SeriesSolution, labels: object = None) -> LabelledSeries:
    if _rest(solution) and not solution.problem.ridge:
        return {0: NumberSeries({}, math.inf)}
    e, factors = leading_determinant(solution, solution.scale(solution.matrix, solution.scales))
    value: Any = Determinants(factors)
    if kind(*(matrix for matrix, _ in factors)) is fmpq:
        value = math.prod(rational_matrix(matrix).det() ** power for matrix, power in factors)
    elif isinstance(solution.field, InBalls):
        (value,) = _nonzero([value.ball()])
    return {0: NumberSeries({e: solution.field.restore(value, e, solution.problem.n)}, e)}


def leading_determinant(
    solution: SeriesSolution, scaling: Scaling
) -> tuple[Exponent, list[tuple[Entries, int]]]:
    """det(K + aW) = a^(n − r)·|det [W V; Vᵀ 0]|·det(B)·s^(2·Σ scales), for r monomials.

    With the scaling of the rows that the tail leaves free, it is that of the bordered matrix.
    """
    frame, rest = solution.frame, _rest(solution)
    e = 2 * sum(scaling.scales) + (2 * ridge_order(solution.problem) * rest if rest else 0)
    factors = [(scaling.matrix[0], 1), *frame.volume()]
    if rest:
        factors.append((np.array([[frame.ridge()]], object), rest))
    return exponent(e), factors


@dataclass(frozen=True)
class Determinants:
    """A product of powers of determinants, which is known not to be 0."""

    factors: list[tuple[Entries, int]]

    def ball(self) -> arb:
        powers = (ball_matrix(to_balls(matrix)).det() ** power for matrix, power in self.factors)
        return math.prod(powers, start=arb(1))


def eigenvalues(solution: SeriesSolution, labels: object = None) -> LabelledSeries:
    """One row an eigenvalue, in no particular order. The row "rest" stands for all that are left.

    Each scale g gives some of order s^(2g). Their coefficients are the eigenvalues of G_g·B_g, the
    product of that scale's pivots in the block LDLᵀ factorizations of (TTᵀ)⁻¹ and of B(0).
    """
    found = [
        NumberSeries({e: solution.field.restore(value, e, 1)}, e)
        for e, values in _by_order(solution, ends_only=False).items()
        for value in values
    ]
    rest = NumberSeries({}, math.inf)
    if _has_equal_rest(solution):
        e = exponent(2 * ridge_order(solution.problem))
        rest = NumberSeries({e: solution.field.restore(solution.frame.ridge(), e, 1)}, e)
    return {**dict(enumerate(found)), "rest": rest}


def condition(solution: SeriesSolution, labels: object = None) -> LabelledSeries:
    """The largest eigenvalue over the least, in magnitude, of a matrix that is not singular."""
    orders = _by_order(solution, ends_only=True)
    if _has_equal_rest(solution):
        e = exponent(2 * ridge_order(solution.problem))
        orders[e] = [*orders.get(e, ()), solution.frame.ridge()]
    top, bottom = _extreme(orders[min(orders)], max), _extreme(orders[max(orders)], min)
    is_rational = isinstance(top, fmpq) and isinstance(bottom, fmpq)
    value = top / bottom if is_rational else Enclosed(lambda: to_ball(top) / to_ball(bottom))
    e = exponent(min(orders) - max(orders))
    return {0: NumberSeries({e: solution.field.restore(solution.field.settled(value), e)}, e)}


def condition_drift(solution: SeriesSolution, labels: object = None) -> LabelledSeries:
    """The next term of (a + λ₁)/(a + λₙ), for one ridge a at p = 0 and a semidefinite K.

    K tends to a matrix of rank one, and its next term is at s^depth. That moves λ₁ by its
    Rayleigh quotient, and λₙ by its least eigenvalue on the complement.
    """
    k, gram, ridge = solution.depth, solution.frame.gram, solution.frame.ridge()
    constant, term = solution.kernel_matrix[0][0, 0], solution.kernel_matrix[k]
    try:
        least_stays = _rest(solution) or null_vectors(term[1:, 1:])
    except ZeroDivisionError:  # The rank of irrational numbers is not decided.
        return {0: NumberSeries({}, 0)}
    over_ridge = solver(column([ridge]))(identity(1))[0, 0]
    quotient = multiply(multiply(gram[:1], term), gram[:, :1])[0, 0] * (1 / gram[0, 0])
    value = of_largest = quotient * over_ridge
    if not least_stays:
        _spend_on_spectrum(solution, len(gram))
        metric = schur_pivots(gram, [1, len(gram) - 1])[1]
        least = _extreme(_pencil(metric, term[1:, 1:], isinstance(solution.field, InBalls)), min)
        slope = (ridge + constant * gram[0, 0]) * over_ridge * over_ridge
        if isinstance(least, fmpq):
            value = of_largest - slope * least
        else:
            value = Enclosed(lambda: to_ball(of_largest) - to_ball(slope) * least.ball())
    value = solution.field.restore(solution.field.settled(value), k)
    return {0: NumberSeries({} if value == 0 else {k: value}, k)}


def signature(solution: SeriesSolution, labels: object = None) -> LabelledSeries:
    """B(0)'s eigenvalues, whose signs are those of the matrix beside its tail, at a large σ."""
    block = solution.scaling.matrix[0]
    in_balls = isinstance(solution.field, InBalls)
    values = _pencil(identity(len(block)), block, in_balls) if len(block) else []
    return {index: NumberSeries({0: value}, 0) for index, value in enumerate(values)}


def _has_equal_rest(solution: SeriesSolution) -> bool:
    ridge = solution.problem.ridge
    return bool(ridge and not ridge.shares and _rest(solution))


def _extreme(values: list[Any], pick: Callable[[list[Any]], Any]) -> Any:
    """The `max` or the `min` of their magnitudes, as a rational if it is seen to be one."""
    others = [value for value in values if not isinstance(value, fmpq)]
    if rationals := [abs(value) for value in values if isinstance(value, fmpq)]:
        best, side = pick(rationals), 1 if pick is max else -1
        with working_precision(_COMPARED_BITS), contextlib.suppress(*TOO_FEW_BITS):
            if all(side * (best - abs(to_ball(value))) > 0 for value in others):
                return best
    both = arb.max if pick is max else arb.min
    return Enclosed(lambda: functools.reduce(both, [abs(to_ball(value)) for value in values]))


def _by_order(solution: SeriesSolution, ends_only: bool) -> dict[Exponent, list[Any]]:
    """The eigenvalues' leading coefficients at each order, or only at the first and the last."""
    scales, gram, leading = _graded_pencil(solution)
    counts = collections.Counter(scales)
    sizes, wanted = list(counts.values()), dict(enumerate(counts))
    if ends_only and len(sizes) > 2:
        sizes, wanted = [sizes[0], sum(sizes[1:-1]), sizes[-1]], {0: scales[0], 2: scales[-1]}
    _spend_on_spectrum(solution, max(sizes[j] for j in wanted))
    metrics, blocks = schur_pivots(gram, sizes), schur_pivots(leading, sizes)
    in_balls = isinstance(solution.field, InBalls)
    return {exponent(2 * g): _pencil(metrics[j], blocks[j], in_balls) for j, g in wanted.items()}


def _spend_on_spectrum(solution: SeriesSolution, size: int) -> None:
    field = solution.field
    bits = field.bits if isinstance(field, InBalls) else 200 + solution.frame.height
    solution.budget(spectrum_work(size, bits))


def _graded_pencil(solution: SeriesSolution) -> tuple[list[Exponent], Entries, Entries]:
    """The ascending scales, (TTᵀ)⁻¹ and B(0), in the rows that the scaling ends with."""
    frame, problem = solution.frame, solution.problem
    scaling = solution.scale(solution.matrix, solution.scales, nested=True)
    scales, leading = scaling.scales, scaling.matrix[0]
    if not (shares := problem.ridge.shares):
        gram = frame.gram
        if scaling.deepening:
            change = inverse(scaling.unimodular()[0])
            gram = multiply(multiply(change.T, gram), change)
        return scales, gram, leading
    # Unequal ridges mix what the basis leaves out with the rest, so T is completed by Z ⟂ V.
    _spend_on_spectrum(solution, problem.n)
    rows = multiply(scaling.unimodular()[0], frame.spread(range(problem.n))[0].T)
    if others := sorted(set(range(problem.n)) - set(frame.basis.rows)):
        null = identity(problem.n)[others]
        null[:, frame.basis.rows] = -multiply(frame.table(frame.rows.take(others)), frame.dual)
        corner = zeros(frame.size, len(others))
        ridge = multiply(null, null.T * column(shares)) * frame.ridge()
        rows, leading = np.vstack([rows, null]), np.block([[leading, corner], [corner.T, ridge]])
        scales = scales + [ridge_order(problem)] * len(others)
    order = sorted(range(problem.n), key=scales.__getitem__)
    gram = inverse(multiply(rows[order], rows[order].T))
    return sorted(scales), gram, leading[np.ix_(order, order)]


def _pencil(metric: Entries, block: Entries, in_balls: bool) -> list[Any]:
    """The eigenvalues of metric·block. Both are symmetric, and the first is positive definite."""
    if in_balls:
        return _enclosed(metric, block)
    product = multiply(metric, block)
    if len(product) == 1:
        return [product[0, 0]]
    if kind(product) is not fmpq:
        pencil = _Roots(lambda: _enclosed(to_balls(metric), to_balls(block)))
        return [_Root(pencil, index) for index in range(len(block))]
    values: list[Any] = []
    for factor, repeats in rational_matrix(product).charpoly().factor()[1]:
        if factor.degree() == 1:
            values += [-factor[0] / factor[1]] * repeats
        else:
            roots = _Roots(functools.partial(_real_roots, factor))
            values += [_Root(roots, index) for index in range(factor.degree())] * repeats
    return values


def _real_roots(polynomial: fmpq_poly) -> list[arb]:
    """FLINT lists real roots in ascending order."""
    roots: Any = polynomial.numer().complex_roots()
    return [root.real for root, _ in roots]


def _enclosed(metric: Entries, block: Entries) -> list[arb]:
    unit, pivots = ldl(to_balls(metric))
    lower = unit * each(arb.sqrt, pivots)
    symmetric = multiply(multiply(lower.T, block), lower)
    if not all(entry.is_finite() for entry in itertools.chain(*symmetric)):
        raise NeedsPrecisionError
    return _nonzero(enclose_eigenvalues(ball_matrix(symmetric), ctx.prec // 2))


def _nonzero(balls: list[arb]) -> list[arb]:
    """Balls for numbers that are known not to be 0, so that more precision will show it."""
    if any(ball.contains(0) for ball in balls):
        raise NeedsPrecisionError
    return balls


class _Roots:
    """Numbers that are enclosed together, once for each precision."""

    def __init__(self, enclose: Callable[[], list[arb]]) -> None:
        self._enclose, self._bits, self._balls = enclose, 0, list[arb]()

    def balls(self) -> list[arb]:
        if self._bits != ctx.prec:
            self._balls, self._bits = self._enclose(), ctx.prec
        return self._balls


@dataclass(frozen=True)
class _Root:
    roots: _Roots
    index: int

    def ball(self) -> arb:
        return self.roots.balls()[self.index]
