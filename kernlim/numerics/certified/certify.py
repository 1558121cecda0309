"""Raise the working precision until every value's rounding is decided."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from flint import arb

from kernlim.core.bounds import Work
from kernlim.core.context import working_precision
from kernlim.core.errors import CertificationError
from kernlim.core.progress import counted, stage
from kernlim.numerics.arithmetic.precision import (
    EXTRA_BITS,
    TOO_FEW_BITS,
    Number,
    bits_for,
    is_worth_trying,
)
from kernlim.numerics.certified.values import Value


@dataclass(frozen=True)
class Answer:
    """Values, and how they were reached."""

    values: list[Value]
    route: str = ""
    bits: int = 0
    attempts: int = 0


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
) -> Answer:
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
        rounded: dict[int, Value] = {}  # By identity, which `numbers` keeps apart by holding them.
        for index, number in enumerate(counted("Rounding", numbers)):
            if index not in values or not values[index].decided:
                if id(number) not in rounded:
                    rounded[id(number)] = Value.of(number, digits)
                values[index] = rounded[id(number)]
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
            is_quick = is_worth_trying(work(following), work(first_finite), unlimited)
            if following <= bits or not is_quick or attempts > 40:
                break
        bits = max(following, bits + max(known, default=0) + 32)
        work(bits).require(unlimited)
    return Answer([values[index] for index in range(len(values))], bits=bits, attempts=attempts)


def _attempt(enclose: Callable[[int], Sequence[Number]], bits: int) -> Sequence[Number] | None:
    try:
        with working_precision(bits):
            numbers = list(enclose(bits))
    except TOO_FEW_BITS:
        return None
    return numbers if all(x.is_finite() for x in numbers if isinstance(x, arb)) else None


def _missing_bits(ball: arb, digits: int) -> int | None:
    """How many more bits should decide the rounding; None if the value may be 0 or a tie."""
    missing = bits_for(digits) - ball.rel_accuracy_bits()
    return None if ball.contains(0) or missing <= 0 else int(missing)
