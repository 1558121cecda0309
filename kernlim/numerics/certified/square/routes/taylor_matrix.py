"""The Taylor coefficients of an analytic kernel, in balls: κ(ρx, ρz) = Σ M_IJ·x^I·z^J."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import mul
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat, ctx, fmpz_mpoly_ctx

from kernlim.core.bounds import Work
from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.arrays import Entries, ball_matrix, each, entries
from kernlim.numerics.arithmetic.precision import ball_log2
from kernlim.theory.monomials import Monomial, count_monomials, factorial, monomials
from kernlim.theory.series.analytic import DISTANCE, DOT, AnalyticKernel
from kernlim.theory.series.truncated import NoSeriesError

_MAX_LOG2_RADIUS = 4000
# `survey` tries a part of M of at most this degree and this size, from a series this long.
_SURVEYED_DEGREE, _SURVEYED_MONOMIALS, _SURVEYED_LENGTH = 24, 120, 20_000

_Coefficients = dict[tuple[int, ...], arb]
# Takes some monomials, and gives their rows and columns of M.
_Builder = Callable[[Sequence[Monomial]], Entries]


class TaylorMatrix:
    """M on the `basis`, which is all monomials up to a degree, as `blocks` on its diagonal."""

    def __init__(self, kernel: AnalyticKernel, basis: Sequence[Monomial], radius: arb) -> None:
        dim, degree = len(basis[0]), max(map(sum, basis))
        # Newton's method on series loses a few bits with each term.
        with working_precision(ctx.prec + 4 * degree):
            found = kernel.coefficients(2 * degree)
        degrees = [argument.degree for argument in kernel.arguments]
        scaled = {k: value * radius ** sum(map(mul, k, degrees)) for k, value in found.items()}
        if kernel.arguments == [DISTANCE]:
            build = _radial(scaled, dim, degree)
        else:
            build = _multiplied_out(kernel, scaled, dim, degree)
        classes: dict[Monomial, list[int]] = defaultdict(list)
        splits = splits_by_parity(kernel)
        for place, monomial in enumerate(basis):
            classes[tuple(k % 2 for k in monomial if splits)].append(place)
        self.blocks = [
            (places, ball_matrix(build([basis[j] for j in places]))) for places in classes.values()
        ]

    def times(self, rows: Entries) -> Entries:
        """rows·M."""
        found = np.empty(rows.shape, object)
        for places, block in self.blocks:
            found[:, places] = entries(ball_matrix(rows[:, places]) * block)
        return found


def splits_by_parity(kernel: AnalyticKernel) -> bool:
    """Whether no reflection of an axis changes κ, so that M_IJ = 0 unless I + J is all even."""
    return all(argument in (DISTANCE, DOT) for argument in kernel.arguments)


def series_work(kernel: AnalyticKernel, dim: int, degree: int, bits: int) -> Work:
    """Of finding the coefficients, and of multiplying out the arguments' powers."""
    length = kernel.length(2 * degree)
    work = cost.matrix_work(15 * length * math.log2(length + 1), bits) + cost.storage(
        8 * length, bits
    )
    if kernel.arguments in ([DISTANCE], [DOT]):
        return work
    terms = count_monomials(2 * dim, 2 * degree) * (1 + degree / 8 * (len(kernel.arguments) > 1))
    return work + cost.scalar_work(10 * terms, bits) + cost.storage(3 * terms, bits)


def _radial(coefficients: _Coefficients, dim: int, degree: int) -> _Builder:
    """M_IJ = (−1)^|J|·D(I + J)/(I!·J!), where D(L) is the derivative ∂^L in x − z at 0."""
    digits = [(2 * degree + 1) ** axis for axis in range(dim)]

    def code(monomial: Monomial) -> int:
        return int(sum(map(mul, monomial, digits)))

    derivatives = {}
    for half in monomials(dim, degree):
        count = math.factorial(sum(half)) * math.prod(math.perm(2 * k, k) for k in half)
        derivatives[2 * code(half)] = coefficients.get((sum(half),), arb(0)) * count

    def build(basis: Sequence[Monomial]) -> Entries:
        codes = np.array(list(map(code, basis)), object)
        shares = np.array([1 / arb(factorial(monomial)) for monomial in basis], object)
        block = each(derivatives.__getitem__, np.add.outer(codes, codes))
        return np.asarray(block * shares[:, None] * (shares * (-1) ** sum(basis[0])))

    return build


def _multiplied_out(
    kernel: AnalyticKernel, coefficients: _Coefficients, dim: int, degree: int
) -> _Builder:
    variables = fmpz_mpoly_ctx.get(("x", 2 * dim), "lex").gens()
    polynomials = [each.polynomial(variables[:dim], variables[dim:]) for each in kernel.arguments]
    power = functools.cache(lambda place, exponent: polynomials[place] ** exponent)
    terms: dict[tuple[int, ...], arb] = defaultdict(arb)
    for exponents, value in coefficients.items():
        term = functools.reduce(mul, itertools.starmap(power, enumerate(exponents)))
        for both, count in term.terms():
            terms[both] += value * count

    def build(basis: Sequence[Monomial]) -> Entries:
        zero = arb(0)
        return np.array([[terms.get(i + j, zero) for j in basis] for i in basis], object)

    return build


class Disc(NamedTuple):
    """For complex x and z of norms up to 2^`log2_radius`, κ is analytic and |κ| ≤ `bound`."""

    log2_radius: int
    bound: arb

    @property
    def radius(self) -> arb:
        return arb(2) ** self.log2_radius


@functools.lru_cache(maxsize=256)
def best_disc(kernel: AnalyticKernel, degree: int) -> Disc | None:
    """About that whose Cauchy estimate is the least for the terms of this degree in x and in z."""

    @functools.cache
    def disc(log2_radius: int) -> Disc | None:
        try:
            return Disc(log2_radius, kernel.bound(arb(2) ** log2_radius))
        except NoSeriesError:
            return None

    def estimate(k: int) -> float:
        return ball_log2(found.bound) - 2 * degree * k if (found := disc(k)) else math.inf

    k = -2
    for side in (-1, 1):
        while abs(k) < _MAX_LOG2_RADIUS:
            following = k + side * (1 + abs(k) // 8)
            if disc(k) and estimate(following) >= estimate(k):
                break
            k = following
    return disc(k)


class Survey(NamedTuple):
    """About how many bits elimination in M loses, and log₂ of `Disc.bound`·‖M⁻¹‖."""

    lost_bits: float
    log2_gain: float


@functools.lru_cache(maxsize=256)
def survey(kernel: AnalyticKernel, dim: int, degree: int, disc: Disc) -> Survey | None:
    """A trial on M up to this degree, or on a part of it.

    None if M looks singular, or if even its least part has too long a series.
    """
    tried = min(degree, _SURVEYED_DEGREE)
    while tried > 2 and count_monomials(dim, tried) > _SURVEYED_MONOMIALS:
        tried -= 1
    while kernel.length(2 * tried) > _SURVEYED_LENGTH:
        tried -= 1
    if tried < min(degree, 1):
        return None
    bits, solution = 128 + 16 * tried, []
    with working_precision(bits):
        try:
            blocks = TaylorMatrix(kernel, monomials(dim, tried), disc.radius).blocks
        except NoSeriesError:
            return None  # A longer series may not show the exact zeros that a shorter one did.
        for places, block in blocks:
            ones = arb_mat(len(places), 1, [disc.bound] * len(places))
            solution += block.solve(ones, nonstop=True, algorithm="lu").entries()
    if not all(ball.is_finite() for ball in solution):
        return None
    gain = max(map(ball_log2, solution))
    lost = bits + max(ball_log2(ball.rad()) for ball in solution) - gain
    growth = (degree + 1) / (tried + 1)
    return Survey(max(0, lost) * growth, max(0, gain) * growth)
