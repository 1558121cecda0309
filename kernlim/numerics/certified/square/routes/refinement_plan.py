"""The precision and the work of refinement, with its residuals in balls or in slices."""

import math

from kernlim.core.bounds import Work
from kernlim.core.exact import log2
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.sliced.kernel_tables import is_tabulated
from kernlim.numerics.arithmetic.sliced.sizes import WIDTH
from kernlim.numerics.certified.square.routes.base import Request, RoutePlan
from kernlim.numerics.certified.square.routes.residual import ResidualRoute
from kernlim.numerics.certified.square.routes.sliced_system import filling_bits
from kernlim.numerics.certified.system import System
from kernlim.numerics.certified.tiles import TILE_SIDE

# Empirical: slices take at least so long, and beat balls past so many rows.
_LEAST_SECONDS = 5e-3
_MAX_ROWS_IN_BALLS = 400
# Past these, a factor in balls is cheaper at any size that fits.
_MAX_CONDITION_BITS = 400
_MAX_BITS = 10_000
# Empirical: the bits that a step of refinement gains at most, and that a round of whitening does.
_BEST_GAIN = 42
_ROUND_GAIN = 44
_OF_WHOLE_MATRIX = frozenset({"inverse", "inverse_diagonal", "det"})


def is_within_floats(system: System) -> bool:
    """Empirical: how far float64 reaches, with the ridge as the floor and with a proved one."""
    return system.condition_bits <= (47 if system.ridge_is_floor else 48 - system.n.bit_length())


def takes_cholesky(system: System, is_bordered: bool) -> bool:
    """Empirical: whether it saves more, against NumPy's inverse, than SciPy takes to load.

    It is less work, and on an ill-conditioned matrix it also leaves smaller residuals.
    """
    most = 1500 if system.condition_bits <= 36 else 500
    return system.n > most and system.ridge_is_floor and not is_bordered


def tests_at_once(n: int) -> int:
    """So many test points have their kernel values in balls together."""
    return max(32, 2 * TILE_SIDE**2 // n)


def columns_at_once(n: int) -> int:
    """So many right-hand sides are in slices together."""
    return max(256, 2**21 // n)


def plan_refinement(
    system: System, request: Request, accuracy: int, is_bordered: bool
) -> RoutePlan | None:
    n, condition = system.n, system.condition_bits
    if condition > _MAX_CONDITION_BITS or ("det" in request.needs and not system.is_semidefinite):
        return None
    loss = condition * (3 if system.kernel.definite else 4) // 2 + 2 * n.bit_length()
    if request.needs & {"inverse", "inverse_diagonal"}:
        loss = max(loss, 2 * condition + 8)
    bits, plans = accuracy + loss + 8, []
    is_plain = is_within_floats(system) and abs(log2(system.problem.amplitude)) <= 300
    if is_plain and n <= _MAX_ROWS_IN_BALLS and not request.needs & _OF_WHOLE_MATRIX:
        plans.append(
            RoutePlan(bits, _work_in_balls(system, request, _sides(system, is_bordered), bits))
        )
    if bits <= _MAX_BITS and not (plans and plans[0].work.seconds < _LEAST_SECONDS):
        if _is_by_tables(system, filled := filling_bits(bits)):
            bits = filled  # That costs nothing, and lets one matrix serve more quantities.
        work = _building(system, request, bits) + _solving(system, request, is_bordered, bits)
        plans.append(RoutePlan(bits, work, accuracy))
    return min(plans, key=lambda plan: plan.work.seconds, default=None)


def _is_by_tables(system: System, bits: int) -> bool:
    return not system.problem.operators and is_tabulated(system.kernel, system.n**2 // 2, bits)


def _sides(system: System, is_bordered: bool) -> int:
    return system.targets + (0 if is_bordered else system.tail_size)


def _gain(system: System) -> int:
    return min(_BEST_GAIN, 58 - system.condition_bits) if is_within_floats(system) else _BEST_GAIN


def _work_in_balls(system: System, request: Request, sides: int, bits: int) -> Work:
    n, gain = system.n, _gain(system)
    work = ResidualRoute.shared_work(system, request, sides, bits, gain)
    work += Work(1e-10 * n**3, 40 * n * n)
    return work + cost.scalar_work((8 * n * (sides + request.solves) + 200) * bits / gain, bits)


def _building(system: System, request: Request, bits: int) -> Work:
    """The matrix, the kernel at the test points, and the derivatives that a gradient takes."""
    n, problem, tests = system.n, system.problem, len(request.at)
    by_tables = _is_by_tables(system, bits)
    work = cost.sliced_building(n, bits, by_tables)
    entries = n * tests * ("variance" in request.needs and not request.is_joint)
    if request.needs >= {"fit", "inverse"}:
        entries = n * n * len(problem.axis_widths or [1]) // 2
    work += cost.kernel_in_slices(entries, bits, by_tables)
    # Each tile reads its points anew.
    work += Work(3e-6 * system.dim * (n + (n * n + 2 * entries) / TILE_SIDE))
    if "weights" in request.needs or request.is_joint:
        work += cost.kernel_work(n * tests, bits) + cost.storage(4 * n * tests, bits)
    elif "mean" in request.needs or system.tail_size:
        work += Work(1.5 * cost.kernel_work(n * tests, bits).seconds)
    return work + Work(0, cost.kernel_work(n * min(n + tests, tests_at_once(n)), bits).memory)


def _solving(system: System, request: Request, is_bordered: bool, bits: int) -> Work:
    n, needs, places = system.n, request.needs, bits / WIDTH + 1
    in_floats, condition = is_within_floats(system), system.condition_bits
    # The slices of the whitening factor, and of a step.
    factor = (condition / 2 + 30) / WIDTH
    step = 3 if in_floats else 2 * factor + 1

    def refining(columns: int, share: float) -> Work:
        """For that share of the bits. The products shrink from step to step."""
        steps = math.ceil(share * bits / _gain(system))
        each = cost.sliced_product(n, n, columns, 0.65 * places, step)
        if not in_floats:
            each += cost.sliced_product(n, n, columns, step, step)
        memory = 32 * places * n * min(columns, columns_at_once(n))
        return Work(steps * each.seconds, memory)

    work = Work(0)
    if in_floats:
        is_quick = takes_cholesky(system, is_bordered)
        work += Work(1.2e-11 * n**3) if is_quick else Work(1.2e-10 * n**3, 32 * n * n)
    if needs & _OF_WHOLE_MATRIX or not in_floats:
        rounds = 1 + max(0, math.ceil((condition - 40) / _ROUND_GAIN))
        congruence = cost.sliced_product(n, n, n, (condition + 50) / WIDTH, factor).seconds
        factoring = 1.4e-10 * n**3 * (1 if system.is_semidefinite else 2.5)
        products = rounds - system.ridge_is_floor
        work += Work(rounds * factoring + products * congruence, (12 * places + 24) * n * n)
    if "det" in needs:
        terms = (bits - condition) / 60
        work += Work(0.7 * cost.sliced_product(n, n, n, places, factor + terms**2 / 2).seconds)
    columns = _sides(system, is_bordered) + len(request.at) * (
        "weights" in needs or request.is_joint
    )
    work += refining(columns, 1) + cost.scalar_work(25 * n * columns, bits)
    if request.is_joint:
        work += cost.matrix_work(2 * n * len(request.at) ** 2, bits, len(request.at))
    elif "variance" in needs:
        work += refining(len(request.at), 0.4)
    if needs & {"inverse", "inverse_diagonal"}:
        sandwich = (
            factor * (1 if system.is_semidefinite else 2) * (1.6 if "inverse" in needs else 1.2)
        )
        product = cost.sliced_product(
            n, n, n, places, sandwich + 0.15 * places * math.log2(places / 4)
        )
        work += Work(1.3 * product.seconds, 10 * places * n * n)
    if needs == {"inverse"}:
        work += cost.scalar_work(7 * n * n, bits) + cost.storage(n * n, bits)
    return work
