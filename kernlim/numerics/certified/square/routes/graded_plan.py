"""The degree, precision and work of the graded route. A poor guess costs time, never a digit."""

import math
from typing import NamedTuple

from flint import fmpq

from kernlim.core.bounds import Work
from kernlim.core.exact import log2
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.precision import ball_log2
from kernlim.numerics.certified.conditioning import log2_condition
from kernlim.numerics.certified.square.routes.base import Request, RoutePlan
from kernlim.numerics.certified.square.routes.dense import Dense
from kernlim.numerics.certified.square.routes.symmetric import Symmetric
from kernlim.numerics.certified.square.routes.taylor_matrix import (
    best_disc,
    series_work,
    splits_by_parity,
    survey,
)
from kernlim.numerics.certified.square.routes.vandermonde import (
    exact_work,
    inverting_work,
    lost_bits,
    whole_degrees,
)
from kernlim.numerics.certified.system import System
from kernlim.theory.kernels import KERNELS
from kernlim.theory.monomials import count_monomials, generic_degree
from kernlim.theory.operators import order_of
from kernlim.theory.series.analytic import AnalyticKernel, as_analytic

# Below this, the series falls too slowly to be of use.
_LEAST_LOG2_WIDTH = 4
# The Gaussian's matrix at this width is flat enough to show the size of V⁻¹.
_FLAT_LOG2_WIDTH = 4
# Each pair of coordinates at least doubles the series, and more are slow even to sort out.
_MAX_VARIABLES = 30


class _Effort(NamedTuple):
    bits: int
    degree: int


def plan_graded(system: System, request: Request, accuracy: int) -> RoutePlan | None:
    """None where the route does not apply, or could not win even with the kindest kernel."""
    if not _may_apply(system, request, accuracy):
        return None
    top = generic_degree(system.dim, system.n)
    extra = int((accuracy + 4 * top) / system.log2_width)
    kindest = _Effort(accuracy + lost_bits(system, top), top + extra)
    rival = _rival_seconds(system, request, accuracy)
    if _work(system, request, kindest, 2**system.dim).seconds >= rival:
        return None
    kernel = as_analytic(system.kernel)
    # The trials of `_effort` expand the kernel, which is dear if it has many arguments.
    if kernel is None or _whole_work(system, request, kindest, kernel).seconds >= rival:
        return None
    if len(system.basis or []) < system.n:
        return None
    effort = _effort(system, request, accuracy, kernel)
    if effort is None or count_monomials(system.dim, effort.degree) > cost.MAX_FEATURES:
        return None
    work = _whole_work(system, request, effort, kernel) + exact_work(system, system.basis or [])
    return RoutePlan(effort.bits, work, effort.degree)


def _may_apply(system: System, request: Request, accuracy: int) -> bool:
    kernel = system.kernel
    if system.n > cost.MAX_FEATURES or system.log2_width < _LEAST_LOG2_WIDTH or not kernel.even:
        return False
    if len(kernel.variables) > _MAX_VARIABLES:
        return False
    # Rows with no ridge beside rows with one would need scales of their own.
    if system.least_share == 0:
        return False
    # The likelihood's gradient sums the inverse against the kernel's slopes, and that cancels.
    if request.needs >= {"fit", "inverse"}:
        return False
    # The Gaussian's own expansion interpolates for less.
    return bool(system.ridge or not kernel.as_gaussian) and system.condition_bits > accuracy


def _rival_seconds(system: System, request: Request, accuracy: int) -> float:
    """About the time of the other routes. A ridge gives a definite kernel a low rank."""
    plans = (route.estimate(system, request, accuracy) for route in (Dense, Symmetric))
    seconds = min(plan.work.seconds for plan in plans)
    if not (system.ridge and system.is_semidefinite):
        return seconds
    bits = system.ridge_bits + accuracy
    rank = count_monomials(system.dim, int(bits / system.log2_width / 2) + 1)
    return min(seconds, cost.matrix_work(4 * system.n * min(rank, system.n) ** 2, bits).seconds)


def _effort(
    system: System, request: Request, accuracy: int, kernel: AnalyticKernel
) -> _Effort | None:
    kept, dim = system.basis or [], system.dim
    top = sum(kept[-1])
    if count_monomials(dim, top) > cost.MAX_FEATURES:
        return None
    disc = best_disc(kernel, top + 1)
    surveyed = survey(kernel, dim, top, disc) if disc else None
    if disc is None or surveyed is None:
        return None
    if system.ridge:
        # A ridge above the kernel leaves little of the targets, by cancellation.
        relative = system.ridge.log2(system.problem.width_squared) - log2(system.problem.amplitude)
        accuracy += int(max(0, relative - ball_log2(disc.bound)) - log2(system.least_share))
    near, far = _log2_lengths(system, request, kernel)
    # Each degree past the top gains this many bits.
    gain = log2(system.problem.width_squared / system.box[1] ** 2) / 2 + disc.log2_radius - far
    if gain < 1:
        return None
    # Empirical: what the terms left out lose, and then what the rounding does.
    crowding = system.crowding_bits
    log2_inverse = _log2_inverse(system, top) + crowding
    needed = (
        accuracy + surveyed.lost_bits + surveyed.log2_gain + 2 * (log2_inverse + top * near) + 8
    )
    needed += 3 * crowding // 2
    # V⁻¹'s radii reach B through the ridge, and else only with one power of σ.
    lost = lost_bits(system, log2_inverse + top) * (1 + bool(system.ridge))
    # On a line V⁻¹ loses so little that the elimination of B counts too.
    bits = accuracy + (7 * lost // 5 if dim == 1 else lost) + 32
    bits += int(max(surveyed.lost_bits / 3, surveyed.lost_bits - gain))
    needed += 2 * order_of(request.probes.operator) if request.probes.operator else 0
    extra, short = math.ceil(needed / gain) - 1, top - whole_degrees(kept)
    # Parity cancels the first power of σ in every other coefficient of a tail.
    has_tail = "fit" in request.needs and system.tail_size > 0
    if short <= 0 and has_tail:
        extra += 1
    elif short < 0:
        extra += "variance" in request.needs
    elif request.at or request.needs & {"fit", "inverse"}:
        # Where a low degree is skipped, symmetry often cancels two powers of σ.
        extra += min(short, 2)
    return _Effort(bits, top + extra)


def _log2_inverse(system: System, top: int) -> int:
    """About log₂ ‖V⁻¹‖. The condition of a flat Gaussian has it twice."""
    gaussian, points = KERNELS["gaussian"], system.approx_points
    flat = log2_condition(gaussian, _FLAT_LOG2_WIDTH, points, top, math.inf)
    return max(0, int(flat + cost.log2_feature_weight(_FLAT_LOG2_WIDTH, top))) // 2


def _log2_lengths(system: System, request: Request, kernel: AnalyticKernel) -> tuple[float, float]:
    """How far the points, and the test points, lie from the series' centre, in the box's units."""
    centre, half_side = system.box
    offset = fmpq(0) if kernel.is_stationary else max(map(abs, centre)) / half_side
    reach = max((abs(x) for x in system.in_box(request.at).flat), default=fmpq(0))
    reach += int(request.probes.operator is not None)
    diagonal = math.log2(system.dim) / 2
    return log2(offset + 1) + diagonal, log2(offset + max(reach, fmpq(1))) + diagonal


def _whole_work(system: System, request: Request, effort: _Effort, kernel: AnalyticKernel) -> Work:
    work = _work(system, request, effort, 2**system.dim if splits_by_parity(kernel) else 1)
    work += series_work(kernel, system.dim, effort.degree, effort.bits)
    if not kernel.is_stationary:
        size = count_monomials(system.dim, effort.degree)
        work += cost.matrix_work(2 * system.n * size * size, effort.bits, system.n)
    return work


def _work(system: System, request: Request, effort: _Effort, blocks: int) -> Work:
    """But for the series itself. M has this many blocks, or one for each monomial."""
    n, tests, size = system.n, len(request.at), count_monomials(system.dim, effort.degree)
    extra, block = size - n, size / min(blocks, size)
    columns = system.targets + system.tail_size + 2 * request.solves
    columns += n * (len(request.needs & {"inverse", "inverse_diagonal"}) + bool(system.ridge))
    terms = n * n * (n / 3 + extra + columns) + 2 * n * extra * tests
    terms += (n + tests * ("variance" in request.needs)) * size * block
    operations = (
        size * (6 * n + 8 * tests + 3 * block) + 4 * n * n + 300 * min(blocks, size) + 10_000
    )
    return (
        cost.matrix_work(terms, effort.bits, n)
        + inverting_work(system, extra, effort.bits)
        + cost.scalar_work(operations, effort.bits)
        + cost.storage(size * (8 * (n + tests) + 2 * block), effort.bits)
    )
