"""A large program in balls, solved on the few variables that are in doubt."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from flint import arb

from kernlim.core.progress import stage
from kernlim.numerics.certified.arrays import each, zeros
from kernlim.numerics.certified.qp.pivoting import State
from kernlim.numerics.certified.qp.program import Array, InfeasibleError, Program
from kernlim.numerics.certified.qp.solution import Solution
from kernlim.numerics.certified.qp.solve import solve_qp

_LEAST_GROWTH = 30
# So many variables for each free one are worth thinning out.
_MANY = 12
_TELLING_ROUNDS = range(3, 7)


def solve_near(
    program: Program,
    start: Array | State,
    doubtful: Sequence[int] = (),
    on_crowd: Callable[[], None] = lambda: None,
) -> Solution:
    """Move only the `doubtful` variables, those off their bounds, and those that then prove wrong.

    `start` is a point of the box, or an earlier solution's state. There is at most one equality,
    which holds every variable. The solution and its gap are those of the whole program.
    `on_crowd` is called if the first rounds leave a large share wrong, which means a long search.
    """
    state = start if isinstance(start, State) else _state_at(program, start)
    working = np.union1d(_unsettled(program, state), doubtful).astype(np.intp)
    rows = list(range(len(program.totals)))
    lowest = arb.pos_inf()
    with stage("Widening the search") as step:
        for rounds in itertools.count(1):
            working = working if len(working) else np.arange(1)
            try:
                state = _improve(program, state, working, rows)
            except InfeasibleError:
                if len(working) == program.size:
                    raise
                working = np.arange(program.size)
                continue
            step()
            solution = Solution(program, state, rows)
            falls = {i: -slope.mid() for i, _, slope in solution.descents() if slope < 0}
            wrong = sorted(
                falls.keys() - set(working.tolist()), key=falls.__getitem__, reverse=True
            )
            if not wrong:
                break
            if rounds in _TELLING_ROUNDS and len(wrong) > program.size / 20:
                on_crowd()
            # A pivot costs in proportion to the variables, so those at rest are dropped. That is
            # done only at a new low of the objective, so the rounds cannot go in a circle.
            objective = arb(solution.objective).mid()
            if objective < lowest and len(working) > _MANY * len(state.free):
                working = _unsettled(program, state)
            working = np.union1d(working, _newcomers(wrong, max(_LEAST_GROWTH, len(working) // 2)))
            # Each round may repeat the last one's pivots, so a large share is better taken whole.
            if not objective < lowest and len(working) > program.size / 4:
                working = np.arange(program.size)
            lowest = lowest.min(objective)
    return solution


def _unsettled(program: Program, state: State) -> Array:
    return np.union1d(np.flatnonzero(program.inside(state.x)), state.free).astype(np.intp)


def _newcomers(wrong: list[int], count: int) -> list[int]:
    """The worst variables tend to be neighbours, so some from all down the list come too."""
    return wrong[: count // 2] + wrong[:: max(1, len(wrong) // count)]


def _state_at(program: Program, x: Array) -> State:
    rank, inside = len(program.totals), np.flatnonzero(program.inside(x)).tolist()
    # Without curvature of their own, many free variables would be singular.
    free = inside if (program.hessian.diagonal > 0).all() else inside[:rank]
    sides = np.array([-1 if end == 0 else 1 for end in program.upper])
    return State(x, free or list(range(rank)), sides, zeros(rank))


def _improve(program: Program, state: State, working: Array, rows: list[int]) -> State:
    """Minimise over the `working` variables, which are sorted and include the free ones."""
    held = state.x.copy()
    held[working] = zeros(len(working))
    moved = np.flatnonzero(held != 0)
    pull = program.hessian.block_times(working, moved, each(arb, held[moved]))
    part = Program(
        program.hessian.take(working),
        program.linear[working] + pull,
        program.lower[working],
        program.upper[working],
        program.equalities[:, working],
        program.totals - program.equalities @ held,
        program.kinks[working],
    )
    free = np.searchsorted(working, state.free).tolist()
    start = replace(state, x=state.x[working], free=free, sides=state.sides[working])
    found, sides = solve_qp(part, Solution(part, start, rows)).state, state.sides.copy()
    held[working], sides[working] = found.x, found.sides
    return State(held, working[found.free].tolist(), sides, found.multipliers)
