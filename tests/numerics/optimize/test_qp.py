import random

import clarabel
import numpy as np
import pytest
from flint import arb, fmpq
from scipy import sparse

from kernlim.core.context import working_precision
from kernlim.numerics.arithmetic.arrays import each, objects
from kernlim.numerics.optimize.qp import (
    Hessian,
    InfeasibleError,
    Program,
    UnboundedError,
    solve_qp,
)


def draw(seed, bounded=False):
    """Small integers make ties, dependent rows and singular matrices common."""
    rng = random.Random(seed)
    n, rank, rows = rng.choice([1, 2, 4, 8, 20, 30]), rng.randrange(6), rng.randrange(4)

    def matrix(*shape):
        return objects([rng.randint(-2, 2) for _ in range(np.prod(shape))]).reshape(shape)

    factor, diagonal = matrix(n, rank), [rng.choice([0, 0, seed % 2]) for _ in range(n)]
    if seed % 5 == 0:
        diagonal = [fmpq(1, 2)] * n
    hessian = Hessian.product(factor / 3, factor.T, diagonal)
    if seed % 3 == 0:
        hessian = Hessian.dense(objects(factor / 3 @ factor.T), diagonal)
    infinite = [] if bounded else [None]
    lower = [rng.choice([0, 0, -1, -2, *infinite]) for _ in range(n)]
    upper = [rng.choice([0, 1, 1, fmpq(7, 3), *infinite]) for _ in range(n)]
    totals = matrix(rows) * (0 if bounded else rng.randrange(2))
    kinks = abs(matrix(n)) * rng.randrange(2)
    return Program(hessian, matrix(n), lower, upper, matrix(rows, n), totals, kinks)


def by_clarabel(program):
    """Over (x, t), with t ≥ |x|."""
    n, eye = program.size, np.eye(program.size)
    everything = range(n)
    quadratic = np.zeros((2 * n, 2 * n))
    quadratic[:n, :n] = program.hessian.block(everything, everything).astype(float)
    rows = [[*row, *np.zeros(n)] for row in program.equalities.astype(float)]
    right = list(program.totals.astype(float))
    for i in everything:
        rows += [[*eye[i], *-eye[i]], [*-eye[i], *-eye[i]]]
        right += [0, 0]
        for sign, end in ((1, program.upper[i]), (-1, program.lower[i])):
            if end is not None:
                rows.append([*sign * eye[i], *np.zeros(n)])
                right.append(sign * float(end))
    equalities = len(program.totals)
    cones = [clarabel.ZeroConeT(equalities), clarabel.NonnegativeConeT(len(rows) - equalities)]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    linear = np.concatenate([program.linear, program.kinks]).astype(float)
    matrices = sparse.csc_matrix(np.triu(quadratic)), linear, sparse.csc_matrix(np.array(rows))
    return clarabel.DefaultSolver(*matrices, np.array(right), cones, settings).solve()


def assert_feasible(program, x):
    assert (program.clip(x) == x).all()
    assert (program.equalities @ x == program.totals).all()


@pytest.mark.parametrize("seed", range(150))
def test_rational_programs_agree_with_clarabel(seed):
    program = draw(seed)
    outside = by_clarabel(program)
    if "DualInfeasible" in str(outside.status):
        with pytest.raises((UnboundedError, InfeasibleError)):
            solve_qp(program)
    elif "PrimalInfeasible" in str(outside.status):
        with pytest.raises(InfeasibleError) as caught:
            solve_qp(program)
        witness = caught.value.witness
        ends = zip(witness @ program.equalities, program.lower, program.upper, strict=True)
        least = sum(s * (low if s > 0 else high) for s, low, high in ends if s != 0)
        assert least > witness @ program.totals
    else:
        solution = solve_qp(program)
        assert_feasible(program, solution.x)
        assert float(solution.value) == pytest.approx(outside.obj_val, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("seed", range(60))
def test_balls_contain_the_exact_solution_at_any_precision(seed):
    program = draw(seed, bounded=True)
    exact, solution = solve_qp(program), None
    for bits in (12, 30, 200):
        with working_precision(bits):
            parts = program.lower, program.upper, program.equalities, program.totals, program.kinks
            balls = Program(program.hessian, each(arb, program.linear / 7) * 7, *parts)
            solution = solve_qp(balls, solution)
            value, gap, minimiser = solution.value, solution.gap, solution.isolate()
        assert_feasible(program, solution.x)
        with working_precision(1000):
            assert arb(value).overlaps(arb(exact.value))
            error = solution.x - exact.x
            curvature = program.hessian.times(list(range(program.size)), error) @ error
            assert not curvature - (program.hessian.diagonal * error) @ error > gap
            if minimiser is not None:
                found = [*minimiser.x, *minimiser.multipliers]
                for ball, true in zip(found, [*exact.x, *exact.multipliers], strict=True):
                    assert arb(ball).overlaps(arb(true))
    assert gap < fmpq(1, 10**45)


def test_only_a_unique_minimiser_is_isolated():
    flat = Program(Hessian.dense([[1, 1], [1, 1]]), [-1, -1], [0, 0], [2, 2])
    assert solve_qp(flat).isolate() is None
    curved = Program(Hessian.dense([[2, 1], [1, 2]]), [-1, -1], [0, 0], [2, 2])
    assert solve_qp(curved).isolate().x.tolist() == [fmpq(1, 3)] * 2


def test_beales_cycling_example_ends():
    # E. M. L. Beale, Cycling in the dual simplex algorithm (1955).
    equalities = [
        [1, 0, 0, fmpq(1, 4), -8, -1, 9],
        [0, 1, 0, fmpq(1, 2), -12, fmpq(-1, 2), 3],
        [0, 0, 1, 0, 0, 1, 0],
    ]
    costs = [0, 0, 0, fmpq(-3, 4), 20, fmpq(-1, 2), 6]
    program = Program(Hessian.zero(7), costs, [0] * 7, [None] * 7, equalities, [0, 0, 1])
    assert solve_qp(program).value == fmpq(-5, 4)
