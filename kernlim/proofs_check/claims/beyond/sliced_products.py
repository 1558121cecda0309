"""Products in slices, and what is built on them, each held against rationals or mpmath."""

import itertools
import math
import random
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from flint import arb, fmpq

from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic.arrays import Entries, each, from_lower, identity, rational_matrix
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.arithmetic.matrices import inverse
from kernlim.numerics.arithmetic.precision import dyadic
from kernlim.numerics.arithmetic.sliced.balls import to_slices
from kernlim.numerics.arithmetic.sliced.kernel_tables import KernelTables
from kernlim.numerics.arithmetic.sliced.matrix import Sliced, power_of_two
from kernlim.numerics.arithmetic.sliced.sizes import EXACT_TERMS, HALF, WIDTH
from kernlim.numerics.arithmetic.sliced.solve import inverse_forms
from kernlim.numerics.arithmetic.sliced.whitening import Whitening
from kernlim.proofs_check.oracles.finite_width import context
from kernlim.proofs_check.runner.registry import claim, require
from kernlim.theory.kernels import read_kernel


def midpoint(matrix: Sliced) -> Entries:
    """In rationals."""
    places = enumerate(matrix.slices.astype(object))
    whole = sum((part << (WIDTH * k) for k, part in places), np.zeros(matrix.shape, object))
    return np.asarray(whole * fmpq(2) ** matrix.exponent)


def contains(matrix: Sliced, truth: Entries) -> bool:
    squares = ((midpoint(matrix) - truth) ** 2).sum()
    return bool(squares <= dyadic(matrix.error.abs_upper()) ** 2)


def _require_within(name: str, matrix: Sliced, truth: Entries) -> None:
    require(contains(matrix, truth), f"{name} errs by more than its bound, {matrix.error}.")


@claim(
    "beyond.slices-are-exact",
    statement="A product of slices on BLAS has no rounding error, even where every entry is near "
    "the largest allowed, and all terms have one sign.",
    hypotheses="None.",
    source="kernlim",
    evidence="certified",
    cases=[
        {"terms": terms, "columns": columns}
        for terms in (EXACT_TERMS // 3, EXACT_TERMS, 3 * EXACT_TERMS + 1)
        for columns in (1, 9)
    ],
    note="slices",
)
def slices_are_exact(terms: int, columns: int) -> Iterator[str]:
    draw = np.random.default_rng(terms)
    left, right = (
        Sliced(HALF - draw.integers(0, 4, (3, *shape), np.int32))
        for shape in ((1, terms), (terms, columns))
    )
    with working_precision(64):
        product = left.times(right, arb(0))
    truth = rational_matrix(midpoint(left)) * rational_matrix(midpoint(right))
    require(rational_matrix(midpoint(product)) == truth, "The product is not exact.")
    yield f"terms={terms}"


@claim(
    "beyond.sliced-products",
    statement="A product in slices is within its bound of the true one, however few bits its "
    "factors have, and however many slices are left out.",
    hypotheses="The truth is rational.",
    source="kernlim",
    evidence="certified",
    cases=[
        {"size": size, "bits": bits, "kept": kept}
        for size in (1, 2, 9)
        for bits in (8, 130)
        for kept in (-5, 20, 41, 62, 200)
    ],
    note="slices",
)
def sliced_products(size: int, bits: int, kept: int) -> Iterator[str]:
    draw = random.Random(size + bits + kept)
    a, b = (
        each(lambda _: fmpq(draw.randint(-999, 999), 997), np.empty((size, size))) for _ in range(2)
    )
    with working_precision(bits):
        left, right = (to_slices(each(arb, side), -bits) for side in (a, b))
        _require_within("A factor", left, a)
        tolerance, product = power_of_two(-kept), a @ b
        lower = Sliced(np.tril(left.slices, -1), left.exponent)
        found = {
            "The product": (left.times(right, tolerance), product),
            "Its mirror": (left.times(right, tolerance, True), from_lower(product)),
            "The entrywise product": (left.entrywise(right, tolerance), a * b),
            "The diagonal": (left.T.column_dots(right, tolerance), product.diagonal()[None]),
            "The difference": (left.shifted(kept) - right, a * fmpq(2) ** kept - b),
            "The rounded factor": (left.rounded(tolerance), a),
            "A rounded triangle": (
                lower.rounded(tolerance).mirrored(),
                from_lower(midpoint(lower)),
            ),
        }
    for name, (matrix, truth) in found.items():
        _require_within(name, matrix, truth)
    yield from (f"bits={bits}", f"kept={kept}")


@claim(
    "beyond.whitening",
    statement="Whitening encloses the determinant and the inverse of Hilbert's matrix, and gives a "
    "floor. Refinement with it encloses that inverse's diagonal. All hold at any tolerance, "
    "and with a poor factor too.",
    hypotheses="The condition number is up to 2^120.",
    source="Cauchy's determinant",
    evidence="certified",
    cases=[
        {"n": n, "kept": kept, "is_poor": is_poor}
        for n, is_poor in ((1, True), (4, True), (3, False), (12, False), (25, False))
        for kept in (range(5, 50, 6) if n == 1 else (5, 70))
    ],
    note="slices",
)
def whitening(n: int, kept: int, is_poor: bool) -> Iterator[str]:
    hilbert = np.array([[fmpq(1, i + j + 1) for j in range(n)] for i in range(n)])
    steps = math.prod((j - i) ** 2 for i, j in itertools.combinations(range(n), 2))
    determinant, truth = steps * hilbert.prod(), inverse(hilbert)
    with working_precision(200 + 10 * n):
        matrix, tolerance = to_slices(each(arb, hilbert), -200 - 10 * n), power_of_two(-kept)
        whitened = Whitening(matrix)
        if is_poor:
            whitened.factor -= whitened.factor.shifted(-4)
        logarithm, floor = whitened.logdet(tolerance), whitened.floor()
        require(logarithm.overlaps(arb(determinant).log()), f"{logarithm} misses log det.")
        require(bool(0 < floor < 1 / truth.diagonal().max()), f"{floor} is no floor.")
        sides = to_slices(each(arb, identity(n)), 0)
        diagonal = truth.diagonal()[None]
        for aim in (tolerance, tolerance / floor, 1000 / floor):
            _require_within("The inverse", whitened.inverse(aim, is_whole=True), truth)
            _require_within("Its diagonal", whitened.inverse(aim, is_whole=False), diagonal)
            forms = inverse_forms(matrix, whitened, floor, sides, aim)
            _require_within("The refined diagonal", forms, diagonal)
    yield f"n={n}"


_FORMULAS = {
    "gaussian": lambda mp, r: mp.exp(-r * r / 2),
    "matern32": lambda mp, r: (1 + mp.sqrt(3) * r) * mp.exp(-mp.sqrt(3) * r),
    "r**2*log(r)": lambda mp, r: r * r * mp.log(r),
    "cos(r)/(1 + r**2)**(1/3)": lambda mp, r: mp.cos(r) / mp.cbrt(1 + r * r),
}


@claim(
    "beyond.kernel-tables",
    statement="A radial kernel's matrix from Taylor polynomials on slices is within its bound of "
    "the true one, even with few bits, or where the kernel swings within an interval.",
    hypotheses="The truth is mpmath's, to 80 digits.",
    source="kernlim",
    evidence="certified",
    cases=[
        {"kernel": kernel, "sigma": sigma, "bits": bits}
        for kernel in _FORMULAS
        for sigma, bits in ((Fraction(3), 12), (Fraction(1, 2), 150), (Fraction(1, 30_000), 60))
    ],
    note="slices",
)
def kernel_tables(kernel: str, sigma: Fraction, bits: int) -> Iterator[str]:
    mp, draw = context(80), random.Random(bits)
    rows, columns = ([[draw.randint(-999, 999) for _ in "xy"] for _ in range(4)] for _ in "xz")
    left, right = ([tuple(fmpq(a, 997) for a in x) for x in side] for side in (rows, columns))
    gram = Gram(read_kernel(kernel), fmpq(*sigma.as_integer_ratio()) ** 2, left, right)
    truth = np.empty(gram.shape, object)
    for (i, x), (j, z) in itertools.product(enumerate(rows), enumerate(columns)):
        r = mp.hypot(x[0] - z[0], x[1] - z[1]) / 997 * sigma.denominator / sigma.numerator
        truth[i, j] = fmpq(int(mp.ldexp(_FORMULAS[kernel](mp, r), 260)), 2**260)
    with working_precision(bits):
        found = KernelTables(entries=10**5).sliced(gram, -bits)
    _require_within("The matrix", found.widened(power_of_two(-230)), truth)
    yield from (f"kernel={kernel}", f"bits={bits}")
