"""What the work costs, from sizes alone. `benchmarks/estimates.py` measures the constants."""

import itertools
import math

from kernlim.core.bounds import Work
from kernlim.numerics.arithmetic.sliced.sizes import EXACT_TERMS

MAX_FEATURES = 5000
MAX_RANK = 600


def _product_seconds(bits: float) -> float:
    limbs = bits / 64
    return 1.2e-8 + 2e-9 * math.pow(min(limbs, 1000), 1.45) * max(1, limbs / 1000)


def matrix_work(terms: float, bits: float, size: float = 0) -> Work:
    """Multiply-adds inside Arb's matrix routines, which are faster on large matrices."""
    return Work(terms * _product_seconds(bits) / max(1, size / 100) ** 0.5)


def scalar_work(operations: float, bits: float) -> Work:
    """Single operations, called from Python."""
    return Work(operations * (2e-7 + _product_seconds(bits)))


def storage(entries: float, bits: float) -> Work:
    return Work(0, entries * (80 + bits / 8))


def kernel_work(entries: float, bits: float) -> Work:
    """Kernel values, with their exact arguments."""
    return Work(entries * (1e-6 + 22 * _product_seconds(bits)), entries * 250)


def matrix_building(n: int, tests: int, bits: int) -> Work:
    """The kernel matrix of n points, and their kernel values with the test points."""
    return kernel_work(n * (n / 2 + tests), bits) + storage(n * (2.5 * n + 2 * tests), bits)


def kernel_in_slices(entries: float, bits: float, by_tables: bool) -> Work:
    """Kernel values by polynomials on slices, or by balls that are then cut."""
    if by_tables:
        return Work(entries * (2e-7 + 2.2e-11 * bits**2) + 3e-7 * bits * math.sqrt(entries))
    return Work(kernel_work(entries, bits).seconds + entries * (5e-7 + 2e-9 * bits))


def sliced_building(n: int, bits: float, by_tables: bool) -> Work:
    """The kernel matrix of n points in slices, of 22 bits in 4 bytes, and its copy in float64."""
    return kernel_in_slices(n * n / 2, bits, by_tables) + Work(2e-3, n * n * (12 + bits * 4 / 22))


def sliced_product(rows: int, inner: int, columns: int, places: float, others: float) -> Work:
    """For factors with so many slices, with the sum or difference that follows."""
    multiplying = rows * inner * places * (1.3e-9 + 4.5e-11 * columns * others)
    if places * inner > EXACT_TERMS:
        # Then each pair of slices is added up on its own, in integers.
        multiplying += 4e-9 * rows * columns * places * others
    return Work(multiplying + 2.5e-8 * rows * columns * places + 3e-4 + 3e-5 * places)


def log2_feature_weight(log2_width: float, degree: int) -> float:
    """log₂ of σ^(−2·degree)/degree!, the weight of the Gaussian's features of that degree."""
    return -2 * degree * log2_width - math.lgamma(degree + 1) / math.log(2)


def feature_degree(
    dim: int, log2_width: float, log2_reach: float, log2_tail: float, least: int = 0
) -> int | None:
    """The least degree past which the Gaussian's series is this small, for ‖x‖·‖z‖ in reach.

    None if that takes more than `MAX_FEATURES` features.
    """
    if log2_reach - 2 * log2_width > 8:
        return None
    log2_tail -= 1.5 * 2 ** (log2_reach - 2 * log2_width)
    for degree in itertools.count(least):
        if math.comb(dim + degree, dim) > MAX_FEATURES:
            break
        if log2_feature_weight(log2_width, degree + 1) + (degree + 1) * log2_reach <= log2_tail:
            return degree
    return None


def ridge_by_features(n: int, dim: int, degree: int, tests: int, columns: int, bits: int) -> Work:
    """Square loss through the Gaussian's features, with a solve for each of the `columns`."""
    m = math.comb(dim + degree, dim)
    top = math.comb(dim + degree - 1, degree) + 3
    return (
        matrix_work(m * (n * top + m * (m / 3 + columns)), bits)
        + scalar_work(m * (2 * n + 3 * columns + 2 * tests + 10 * m), bits)
        + storage(5 * m * m + 10 * n * dim, bits)
    )


def pivoting(size: int, bits: float) -> Work:
    """Choosing half of so many rows as pivots."""
    return (
        kernel_work(size * size / 2, bits)
        + matrix_work(size**3 / 6, bits)
        + scalar_work(3 * size * size + 1500, bits)
    )


def ridge_by_pivots(n: int, rank: int, tests: int, passes: int, bits: float) -> Work:
    """Square loss through the columns at some pivots, with so many more products a row."""
    m = rank
    return (
        Work(kernel_work(m * (n + tests + m), bits).seconds)
        + matrix_work(m * (n * (0.9 * m + passes) + m * (6 * m + 2 * tests)), bits, m)
        + scalar_work(m * (8 * tests + 20 * m) + 10 * n, bits)
        + storage(10 * m * m + 10 * n + 2 * m * min(n, 2000), bits)
    )


def columns_by_pivots(n: int, rank: int, columns: int, bits: float) -> Work:
    """What that route adds for test points that it takes by their kernel values at all rows."""
    seconds = kernel_work(n * (columns + rank * bool(columns)), bits).seconds
    return Work(seconds) + matrix_work(1.5 * n * rank * columns, bits)


def dual_by_features(n: int, features: int, curved: bool, bits: int) -> Work:
    """Another loss through the Gaussian's features."""
    m = features
    operations = n * (1000 + m * (30 + m * curved)) + 300 * min(n, 100) * m
    return (
        scalar_work(operations, bits) + storage(n * ((4 + 3 * curved) * m + 40), bits) + Work(0.02)
    )


def crowded_search(n: int, features: int, dim: int, bits: int) -> Work:
    """The pivots where most rows are all but on a kink, as a rare class leaves the common one."""
    pivots = 3 * n / dim**2
    return scalar_work(2 * pivots * n * features, bits) + storage(10 * n * features, bits)


def dual_by_matrix(n: int, bits: int) -> Work:
    """Another loss. The search takes a few pivots for each row, on up to about 100 free rows."""
    search = scalar_work(n * n * (10 + min(n, 100)), bits)
    return search + kernel_work(n * n, bits) + storage(4 * n * n, bits)


def newton_by_matrix(n: int, bits: int) -> Work:
    """What a smooth loss adds: a few Hessians, and some evaluations of the loss, at full bits."""
    evaluations = Work(kernel_work(40 * n, bits).seconds)
    return matrix_work(4 * n**3, bits, n) + evaluations + storage(5 * n * n, bits)


def marginal_work(n: int, vectors: int, dim: int, has_margin: bool, bits: int) -> Work:
    """W(Z) and its gradient. `has_margin` says that the large margin classifier is solved."""
    m = vectors
    # The active-set search takes about n pivots of n·m operations, most of them in float64.
    pivots = Work(2e-9 * n * n * m + 3e-4 * n if has_margin else 0)
    return (
        kernel_work(2 * (n + m) * m, bits)
        + scalar_work((n + m) * m * (3 * dim + 30), bits)
        + matrix_work((n + m) * m * m, bits)
        + storage(6 * (n + m) * m, bits)
        + pivots
    )


def full_basis(n: int) -> Work:
    """Finding n monomials that are independent on n points."""
    return Work(2e-9 * n**3 + 1e-6 * n**2, 100.0 * n**2)


def limiting_dual(n: int, monomials: int, length: float = 1) -> Work:
    """The flat limit of another loss than the square. `length` scales with the numbers' digits."""
    k = monomials
    return Work(2e-8 * n * n * k + 1e-6 * n * k * k * length, 400.0 * n * k * length)
