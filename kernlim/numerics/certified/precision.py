"""Raise the working precision until every value's rounding is decided."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from flint import arb

from kernlim.core.bounds import Work
from kernlim.core.context import working_precision
from kernlim.core.errors import CertificationError
from kernlim.core.progress import counted, stage
from kernlim.numerics.certified.values import Number, Value, bits_for

# The cap: twice the first precision that gave finite enclosures, and this many bits more.
EXTRA_BITS = 40_000
# The chase after a possible zero or tie also ends where one attempt is estimated to take
# longer than this, and longer than CHASE_FACTOR times that first one.
CHASE_SECONDS = 60
CHASE_FACTOR = 10


class NeedsPrecisionError(ArithmeticError):
    """An attempt could not bound its result. This says nothing about the problem itself."""


@dataclass(frozen=True)
class Certified:
    values: list[Value]
    bits: int
    attempts: int


def certify(
    enclose: Callable[[int], Sequence[Number]],
    digits: int,
    start: int,
    *,
    work: Callable[[int], Work] = lambda bits: Work(0),
    unlimited: bool = False,
    exactly: Callable[[list[int]], Mapping[int, Number]] = lambda indices: {},
    well_posed: bool = False,
    extra_bits: int = EXTRA_BITS,
) -> Certified:
    """Call `enclose(bits)` at rising working precisions, from `start`, and round its results.

    `enclose` returns balls that contain the true values, or exact rationals. It may raise
    `NeedsPrecisionError` or `ZeroDivisionError`, or return balls that are not finite.
    `exactly` is asked for the values at the indices that look like zeros or ties, and returns
    those that it can prove. `well_posed` says that enough precision is known to succeed, so
    that only the limit on `work` ends the search for finite enclosures.

    Every value returned is a true enclosure. Those that the cap leaves undecided are unresolved.
    """
    values: dict[int, Value] = {}
    asked: set[int] = set()
    bits, attempts, first_finite = start, 0, 0
    work(bits).require(unlimited)
    while True:
        attempts += 1
        with stage(f"Attempt {attempts} at the precision"):
            numbers = _attempt(enclose, bits)
        if numbers is None:
            if not well_posed and bits >= 2 * (first_finite or start) + extra_bits:
                raise CertificationError(
                    f"No bound could be proved with {bits:,} bits. The problem may be singular."
                )
            bits *= 2
            work(bits).require(unlimited)
            continue
        first_finite = first_finite or bits
        open_balls: dict[int, arb] = {}
        for index, number in enumerate(counted("Rounding", numbers)):
            if index not in values or not values[index].decided:
                values[index] = Value.of(number, digits)
                if isinstance(number, arb) and not values[index].decided:
                    open_balls[index] = number
        deficits = {index: _missing_bits(ball, digits) for index, ball in open_balls.items()}
        suspects = [i for i, deficit in deficits.items() if deficit is None and i not in asked]
        asked.update(suspects)
        for index, number in (exactly(suspects) if suspects else {}).items():
            values[index] = Value.of(number, digits)
            del deficits[index]
        if not deficits:
            break
        known = [deficit for deficit in deficits.values() if deficit is not None]
        following = bits + max(known, default=0) + 32
        if len(known) < len(deficits):
            following = min(max(following, 2 * bits), 2 * first_finite + extra_bits)
        if not known or attempts > 40:
            patience = max(CHASE_SECONDS, CHASE_FACTOR * work(first_finite).seconds)
            cost = work(following)
            too_long = not unlimited and (cost.seconds > patience or not cost.allowed)
            if following <= bits or too_long or attempts > 40:
                break
        bits = max(following, bits + max(known, default=0) + 32)
        work(bits).require(unlimited)
    return Certified([values[index] for index in range(len(values))], bits, attempts)


def _attempt(enclose: Callable[[int], Sequence[Number]], bits: int) -> Sequence[Number] | None:
    try:
        with working_precision(bits):
            numbers = enclose(bits)
    except (NeedsPrecisionError, ZeroDivisionError):
        return None
    return numbers if all(x.is_finite() for x in numbers if isinstance(x, arb)) else None


def _missing_bits(ball: arb, digits: int) -> int | None:
    """How many more bits should decide the rounding; None if the value may be 0 or a tie."""
    missing = bits_for(digits) - ball.rel_accuracy_bits()
    return None if ball.contains(0) or missing <= 0 else int(missing)
