"""Eigenvalues and pivoted factors, beside closed forms and the matrix itself."""

import numpy as np
import pytest
from flint import arb, arb_mat

from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic.arrays import absolute_sum, ball_matrix, each, product
from kernlim.numerics.arithmetic.eigenvalues import enclose_eigenvalues
from kernlim.numerics.arithmetic.ldl import approx_low_rank_factor


@pytest.mark.parametrize("n", [1, 2, 3, 12])
@pytest.mark.parametrize("exponent", [0, 10**12, -(10**12)])
@pytest.mark.parametrize("diagonal", [0, 2])
def test_a_second_difference_has_cosines_for_eigenvalues(n, exponent, diagonal):
    rows = np.eye(n) * diagonal + np.eye(n, k=1) + np.eye(n, k=-1) + np.eye(n) / 1024
    with working_precision(200):
        scale = arb(2) ** exponent
        found = enclose_eigenvalues(arb_mat(rows.tolist()) * scale, 120)
    with working_precision(400):
        for k, ball in enumerate(found, 1):
            true = diagonal + arb(1) / 1024 + 2 * (arb(k) / (n + 1)).cos_pi()
            assert ball.contains(true * scale)
            assert ball.rel_accuracy_bits() > 110


@pytest.mark.parametrize("rank", [3, 41, 90])
def test_a_pivoted_factor_finds_the_rank_and_gives_the_matrix_back(rank):
    with working_precision(150):
        root = each(arb, np.random.default_rng(rank).integers(-9, 9, (90, rank)).astype(float))
        matrix = product(root, root.T)
        lower, pivots = approx_low_rank_factor(matrix)
        assert len(pivots) == rank
        assert all(abs(entry) < 1.001 for entry in lower.flat)
        assert absolute_sum(ball_matrix(matrix - product(lower * pivots, lower.T))) < 1e-30


@pytest.mark.parametrize("n", [2, 7, 8, 15])
@pytest.mark.parametrize("place", [0, 1, -1])
def test_the_eigenvalues_of_every_matrix_in_the_balls_are_enclosed(n, place):
    root = np.random.default_rng(n).integers(-9, 9, (n, n)).astype(float)
    middle, balls = root + root.T, each(arb, root + root.T)
    balls[place, place] += arb(0, 1 / 64)
    with working_precision(60):
        found = enclose_eigenvalues(ball_matrix(balls), 25)
    for change in -1 / 64, 1 / 64:
        moved = middle.copy()
        moved[place, place] += change
        assert all(map(arb.contains, found, np.linalg.eigvalsh(moved)[::-1].tolist()))


@pytest.mark.parametrize(("row", "column"), [(0, 1), (1, 2), (2, 1), (2, 0)])
def test_the_midpoints_need_not_be_symmetric(row, column):
    for seed in range(40):
        root = np.random.default_rng(seed).integers(-9, 9, (3, 3)).astype(float)
        true, balls = root + root.T, each(arb, root + root.T)
        with working_precision(45):
            balls[row, column] += arb(1 / 64, 1 / 64)
            found = enclose_eigenvalues(ball_matrix(balls), 25)
        assert all(map(arb.contains, found, np.linalg.eigvalsh(true)[::-1].tolist()))
