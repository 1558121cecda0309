"""Search in ever better arithmetic, each time from where the last search ended."""

import contextlib
import math
import random
from dataclasses import replace

import numpy as np
from flint import ctx, fmpq

from kernlim.core.context import working_precision
from kernlim.core.errors import CertificationError
from kernlim.core.exact import log2
from kernlim.numerics.arithmetic.arrays import Entries, identity, independent_columns, zeros
from kernlim.numerics.arithmetic.number_systems import Arithmetic, Float64, Multiprecision, Rational
from kernlim.numerics.optimize.qp.pivoting import Search, State
from kernlim.numerics.optimize.qp.program import Hessian, InfeasibleError, Program, UnboundedError
from kernlim.numerics.optimize.qp.solution import Solution

# Up to this many variables, exact pivots cost less than a search in floating point.
_SMALL = 12
_ROUNDS = 50


def solve_qp(program: Program, start: Solution | None = None) -> Solution:
    """Minimise: exactly if the program is rational, else as far as the working precision allows.

    `start` is the solution of a program with the same A, such as this one at a lower precision.
    Raises `InfeasibleError` or, for a rational program, `UnboundedError`; both are proved.

    >>> program = Program(Hessian.dense([[1, 1], [1, 1]]), [-2, -1], [0, 0], [1, 1], [[1, -2]])
    >>> solution = solve_qp(program)
    >>> solution.x.tolist(), solution.value
    ([1, 1/2], -11/8)
    """
    x = program.clip(zeros(program.size) if start is None else start.x)
    x = _feasible(program, x, far=True)
    rows = independent_columns(program.equalities.T)
    reduced = program
    if len(rows) < len(program.totals):
        box, equalities = (program.lower, program.upper), program.equalities[rows]
        reduced = Program(
            program.hessian, program.linear, *box, equalities, program.totals[rows], program.kinks
        )
    state = _corner(reduced, x) if start is None else replace(start.state, x=x)
    if start is None and program.size > _SMALL:
        state = _approach(reduced, Float64(), state)
    if not program.exact:
        return Solution(program, _approach(reduced, Multiprecision(ctx.prec), state), rows)
    if program.size > _SMALL:
        bits = 256 + 4 * _spread(program)
        with working_precision(bits):
            state = _approach(reduced, Multiprecision(bits), state)
    solution = Solution(program, _finish(reduced, state), rows)
    if not isinstance(solution.gap, fmpq):
        raise CertificationError("The exact quadratic program did not end within its pivot limit.")
    return solution


def _corner(program: Program, x: Entries) -> State:
    """x with as few free variables as the equalities allow, which is never singular."""
    # Neighbouring columns are often nearly dependent, so they are taken in a scattered order.
    order = random.Random(0).sample(range(program.size), program.size)
    free = [order[j] for j in independent_columns(program.equalities[:, order])]
    sides = np.array([-1 if end == 0 else 1 for end in program.upper])
    return State(x, free, sides, zeros(len(program.totals)))


def _spread(program: Program) -> int:
    """How many bits of magnitude lie between the parts of a rational program, roughly."""
    parts = [program.hessian.main_diagonal(), program.linear, *program.equalities]
    sizes = [log2(fmpq(size)) for part in parts if (size := np.abs(part).max()) != 0]
    return math.ceil(max([0, *sizes]) - min([0, *sizes]))


def _approach(program: Program, arithmetic: Arithmetic, state: State) -> State:
    """A feasible state that is as good as this inexact arithmetic can find."""
    best, lowest = state, math.inf
    failures = ZeroDivisionError, FloatingPointError, OverflowError, UnboundedError
    with arithmetic.context(), contextlib.suppress(*failures):
        search = _begin(program, arithmetic, state)
        for _ in range(_ROUNDS):
            pivots = search.descend(200 + 2 * program.size)
            if pivots:
                search.settle(search.free)
            objective = search.objective()
            if not pivots or objective < lowest:
                best = search.state()
            if not (pivots and objective < lowest):
                break
            lowest = objective
    with contextlib.suppress(InfeasibleError):
        return replace(best, x=_feasible(program, best.x, movable=best.free))
    return replace(best, x=_feasible(program, best.x))


def _begin(program: Program, arithmetic: Arithmetic, state: State) -> Search:
    try:
        return Search(program, arithmetic, state)
    except ZeroDivisionError:
        return Search(program, arithmetic, _corner(program, state.x))


def _finish(program: Program, state: State) -> State:
    arithmetic = Rational()
    with arithmetic.context():
        search = _begin(program, arithmetic, state)
        search.descend(1000 * (program.size + 10))
        return search.state()


def _feasible(
    program: Program, x: Entries, movable: list[int] | None = None, far: bool = False
) -> Entries:
    """Move x within the box until Ax = b exactly, by a linear program in the shortfalls."""
    shortfall = program.totals - program.equalities @ x
    if not (shortfall != 0).any():
        return x
    chosen = list(range(program.size)) if movable is None else movable
    count, rank = len(chosen), len(shortfall)
    border = program.equalities[:, chosen]
    auxiliary = Program(
        Hessian.zero(count + rank),
        [*zeros(count), *(fmpq(1 if s > 0 else -1) for s in shortfall)],
        [*program.lower[chosen], *(fmpq(0) if s > 0 else None for s in shortfall)],
        [*program.upper[chosen], *(None if s > 0 else fmpq(0) for s in shortfall)],
        np.hstack([border, identity(rank)]),
        border @ x[chosen] + shortfall,
    )
    slacks = list(range(count, count + rank))
    start = np.concatenate([x[chosen], shortfall])
    state = State(start, slacks, np.ones(count + rank, int), zeros(rank))
    if far and count > 4 * _SMALL:
        state = _approach(auxiliary, Float64(), state)
    state = _finish(auxiliary, state)
    if (state.x[slacks] != 0).any():
        if not isinstance(Solution(auxiliary, state, list(range(rank))).gap, fmpq):
            raise CertificationError("No feasible point was found within the pivot limit.")
        raise InfeasibleError(state.multipliers)
    x = x.copy()
    x[chosen] = state.x[:count]
    return x
