"""Slices against rationals, and a planted fault for each of their bounds."""

import numpy as np
import pytest
from flint import arb, fmpq
from hypothesis import given
from hypothesis import strategies as st

import kernlim as kl
from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic.arrays import each
from kernlim.numerics.arithmetic.gram import Gram
from kernlim.numerics.arithmetic.matrices import multiply
from kernlim.numerics.arithmetic.precision import NeedsPrecisionError, dyadic
from kernlim.numerics.arithmetic.sliced import kernel_tables
from kernlim.numerics.arithmetic.sliced.balls import to_balls, to_slices, total
from kernlim.numerics.arithmetic.sliced.kernel_tables import KernelTables
from kernlim.numerics.arithmetic.sliced.matrix import Sliced, power_of_two
from kernlim.numerics.arithmetic.sliced.sizes import HALF
from kernlim.proofs_check.claims.beyond.sliced_products import contains, midpoint
from kernlim.proofs_check.runner.registry import select
from kernlim.proofs_check.runner.run import run_claim
from tests.faults import planted

NUMBERS = st.builds(
    lambda p, q, e: fmpq(p, q) * fmpq(2) ** e,
    st.integers(-(2**70), 2**70) | st.sampled_from([0, 1, -1, HALF, -HALF, 2 * HALF - 1]),
    st.sampled_from([1, 1, 3]),
    st.sampled_from([0, -22, -70, -3000]),
)


@given(
    st.lists(NUMBERS, min_size=1, max_size=40),
    st.sampled_from([0, 5000, -5000]),
    st.integers(-150, 80),
)
def test_balls_of_any_size_go_to_slices_and_back(numbers, scale, unit):
    exact = np.array([numbers], object) * fmpq(2) ** scale
    with working_precision(100):
        matrix = to_slices(each(arb, exact), scale + unit)
        balls, whole = to_balls(matrix), total(matrix)
    assert contains(matrix, exact)
    assert np.abs(matrix.slices).max(initial=0) <= HALF
    with working_precision(9000):
        assert all(map(arb.contains, balls.flat, map(arb, exact.flat)))
        assert whole.contains(arb(exact.sum()))
        assert matrix.error < power_of_two(scale + max(unit, -29) + 8)


def test_a_radius_is_kept_and_what_is_not_finite_is_refused():
    with working_precision(100):
        assert to_slices(np.array([[arb(1, 0.25), arb(2)]]), -90).error >= 0.25
        for ball in (arb.nan(), arb(0, arb.pos_inf()), arb(2) ** 10**6):
            with pytest.raises(NeedsPrecisionError):
                to_slices(np.array([[ball, arb(1)]]), -90)


def test_a_mirror_counts_an_error_below_the_diagonal_twice():
    lower = Sliced(np.zeros((0, 2, 2), np.int32), 0, arb(1))
    assert contains(lower.mirrored(), np.array([[fmpq(0), fmpq(1)], [fmpq(1), fmpq(0)]]))


@pytest.mark.parametrize("mirrored", [False, True])
def test_skipping_the_zeros_of_triangular_factors_changes_nothing(mirrored):
    draw = np.random.default_rng(0)
    left, right = (np.tril(draw.integers(-HALF, HALF, (150, 150), np.int32)) for _ in "lr")
    product = Sliced(left[None]).times(Sliced(right[None]).T, arb(0), mirrored)
    truth = left.astype(np.int64) @ right.T
    truth = np.tril(truth) + np.tril(truth, -1).T if mirrored else truth
    assert product.error.is_zero()
    assert (midpoint(product) == truth.astype(object)).all()


@pytest.mark.parametrize("kept", [0, 30, 60, 100])
def test_a_product_is_about_as_accurate_as_asked_and_no_longer(kept):
    draw = np.random.default_rng(kept)
    left, right = (Sliced(draw.integers(-HALF, HALF, (6, 12, 12), np.int32), -132) for _ in "lr")
    with working_precision(64):
        product = left.times(right, power_of_two(-kept))
    assert contains(product, multiply(midpoint(left), midpoint(right)))
    assert product.error < power_of_two(2 - kept)
    assert len(product.slices) <= kept // 22 + 3


def test_floats_are_rounded_once():
    matrix = Sliced(np.random.default_rng(0).integers(-HALF, HALF, (7, 5, 5), np.int32), 4000)
    floats, exponent, error = matrix.floats()
    found = each(lambda x: dyadic(arb(x)), floats) * fmpq(2) ** exponent
    assert (abs(found - midpoint(matrix)) <= abs(found) / 2**53 + dyadic(error)).all()


@pytest.mark.parametrize("kernel", ["matern12", "inverse_multiquadric", "thin_plate_spline"])
@pytest.mark.parametrize("is_square", [False, True])
def test_tables_take_repeated_close_and_offset_points(kernel, is_square, monkeypatch):
    line = [fmpq(k * k, 700) for k in range(58)] + [fmpq(0), fmpq(1, 10**30)]
    problem = kl.Tikhonov([[10**12 + x, 3] for x in line], kernel=kernel, sigma=2).problem
    points = problem.points
    gram = Gram(problem.kernel, fmpq(3), points, None if is_square else points[20:], fmpq(5, 3))
    with working_precision(200):
        truth = each(lambda ball: dyadic(ball.mid()), gram.balls())
    monkeypatch.setattr(gram, "balls", None)
    with working_precision(60):
        found = KernelTables(20_000).sliced(gram, -60)
    assert contains(found, truth)
    assert found.error < power_of_two(-45)


def test_the_error_of_a_distance_is_carried_through_the_polynomial(monkeypatch):
    """With r² much coarser than the values, that error is the only one that counts."""
    points = [(fmpq(k, 7),) for k in (0, 5, 6)]
    problem = kl.Tikhonov(points, kernel="inverse_quadratic", sigma=1).problem
    gram = Gram(problem.kernel, fmpq(1), points[:1], points[1:])
    exact = kernel_tables.squared_distances
    monkeypatch.setattr(kernel_tables, "squared_distances", lambda gram, bits: exact(gram, 50))
    with working_precision(100):
        assert contains(KernelTables(1000).sliced(gram, -100), gram.rationals())
        with planted("numerics.arithmetic.sliced.kernel_tables", " + table.slope * drift", ""):
            assert not contains(KernelTables(1000).sliced(gram, -100), gram.rationals())


def test_tables_give_up_early_on_a_kernel_that_swings(monkeypatch):
    points = np.random.default_rng(0).uniform(0, 900, (60, 1))
    problem = kl.Tikhonov(points, kernel="exp(-sin(r)**2)", sigma=1).problem
    tried = []
    monkeypatch.setattr(kernel_tables, "taylor_polynomial", lambda *given: tried.append(given))
    with working_precision(60):
        found = KernelTables(10**5).sliced(Gram(problem.kernel, fmpq(1), problem.points), -60)
    assert found.error < power_of_two(-40)
    assert 0 < len(tried) <= 32


# What is left out: the module, its text, the faulty text, and the claim that must notice.
FAULTS = {
    "the limit on terms": (
        "sums",
        "used[::EXACT_TERMS]:\n        inner = slice(start, min(start + EXACT_TERMS, used.stop))",
        "used[:1]:\n        inner = slice(start, used.stop)",
        "slices-are-exact",
    ),
    "pairs of slices": ("matrix", "error += norm * other._below[first]", "pass", "sliced-products"),
    "the factors' errors": (
        "matrix",
        "self.error * other.norm + self.size * other.error",
        "arb(0)",
        "sliced-products",
    ),
    "the product's low places": (
        "matrix",
        "error += unit * power_of_two(cut * WIDTH)",
        "pass",
        "sliced-products",
    ),
    "dropped slices": (
        "matrix",
        "self.error + self._below[count]",
        "self.error",
        "sliced-products",
    ),
    "the mirror's √2": ("matrix", "self.error * arb(2).sqrt()", "self.error", "sliced-products"),
    "the radii": ("balls", "squares.abs_upper().sqrt())", "arb(0))", "sliced-products"),
    "the series' rest": ("whitening", " + plus_minus(power.norm * power.norm)", "", "whitening"),
    "the inverse's rest": (
        "whitening",
        ".widened(2 * power.norm * power.norm * defect.norm)",
        "",
        "whitening",
    ),
    "a square in the floor": ("whitening", "norm) / (size * size)", "norm) / size", "whitening"),
    "the last residual": (
        "solve",
        "forms.widened(sides.norm * sides.norm / floor)",
        "forms",
        "whitening",
    ),
    "Horner's rounding": (
        "kernel_tables",
        "table.error + table.slope * drift",
        "0 * drift",
        "kernel-tables",
    ),
    "Lagrange's rest": ("taylor", "abs(anywhere[count]) <= small and ", "", "kernel-tables"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bound_that_is_left_out_is_noticed(fault):
    module, old, new, name = FAULTS[fault]
    (claim,) = select([f"beyond.{name}"])
    with planted(f"numerics.arithmetic.sliced.{module}", old, new):
        assert run_claim(claim, shrink=False).verdict == "refuted"
