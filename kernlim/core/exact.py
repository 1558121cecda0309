"""Read one number exactly, and write it back. Inside kernlim, every rational is an `fmpq`."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational
from typing import Any

from flint import arb, fmpq, fmpz

from kernlim.core.bounds import MAX_EXPONENT, MAX_NUMBER_LENGTH
from kernlim.core.errors import InputError, InputTypeError, LimitError, shorten, suggest

READINGS = ("exact", "float64", "simplest")

# D is Fortran's exponent letter.
_DECIMAL = re.compile(r"([-+]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[eEdD]([-+]?[0-9]+))?")
_MAX_BITS = math.ceil((MAX_EXPONENT + 1) * math.log2(10))
_TEN = fmpz(10)


def check_reading(reading: str) -> str:
    if reading not in READINGS:
        raise InputError(
            f"Unknown reading {shorten(reading)}. {suggest(str(reading), list(READINGS))}"
        )
    return reading


def read_number(value: object, name: str = "The number", reading: str = "exact") -> fmpq:
    """The rational that `value` means: text as written, a float as its binary value.

    >>> read_number("0.1"), read_number("1/3"), read_number(0.75)
    (1/10, 1/3, 3/4)
    >>> read_number(0.1, reading="simplest")
    1/10
    """
    try:
        number = _read(value)
        if reading == "exact":
            return number
        nearest = to_float(number)
        if math.isinf(nearest) or (nearest == 0 and number != 0):
            raise InputError(f"is outside the range of float64, which reading={reading} needs")
        if reading == "float64":
            return _read(nearest)
        return _simplest(nearest, value)
    except InputError as error:
        raise type(error)(f"{name} {error}.") from None


def read_stored(text: object, name: str) -> fmpq:
    """A number that kernlim wrote, such as σ² or nλ, whose exponent may exceed an input's."""
    try:
        return _read_text(str(text), 4 * MAX_EXPONENT)
    except InputError as error:
        raise type(error)(f"{name} {error}.") from None


def is_number_text(text: str) -> bool:
    """Whether `text` has the form of a number, whatever its size."""
    return all(_DECIMAL.fullmatch(part) for part in _fraction_parts(text))


def _fraction_parts(text: str) -> list[str]:
    return [part.strip() for part in text.replace("−", "-").split("/", 1)]


def _read(value: Any) -> fmpq:
    if isinstance(value, float):
        if not math.isfinite(value):
            raise InputError(f"is {value}, not a finite number")
        return fmpq(*value.as_integer_ratio())
    if type(value) is int:
        return _within_range(fmpq(value))
    if isinstance(value, str | Decimal):
        return _read_text(str(value))
    if isinstance(value, fmpq | fmpz):
        return _within_range(fmpq(value))
    if _is_inexact(value):
        raise InputTypeError(
            f"is {shorten(value)}, which stands for a range of numbers; give the one that is "
            "meant, as text or as a float"
        )
    kind = getattr(getattr(value, "dtype", None), "kind", None)
    if kind in ("M", "m"):  # NumPy counts a duration as an integer.
        raise InputTypeError("is a date or a duration, which has no unit here; give a number")
    if value is None or (kind and getattr(value, "shape", None) == () and _is_masked(value)):
        raise InputError("is missing")
    if isinstance(value, Integral):
        return _within_range(fmpq(int(value)))
    if isinstance(value, Rational):
        return _within_range(fmpq(int(value.numerator), int(value.denominator)))
    if hasattr(value, "_mpf_") and not callable(value):
        return _read_mpf(value)
    if hasattr(value, "as_integer_ratio"):
        if value != value or abs(value) == math.inf:
            return _read(float(value))
        return _within_range(fmpq(*map(int, value.as_integer_ratio())))
    if kind == "b" and value.shape == ():
        return fmpq(int(value))
    raise InputTypeError(
        f"is {shorten(value)} ({type(value).__name__}), not a rational or floating-point number"
    )


def _is_inexact(value: object) -> bool:
    """Whether this is a ball, an interval or a certified value. Its midpoint is not its value."""
    if isinstance(value, arb):
        return not value.is_exact()
    return hasattr(type(value), "enclosure") or hasattr(value, "_mpi_")


def _is_masked(scalar: object) -> bool:
    return bool(getattr(scalar, "mask", False))


def _read_mpf(value: Any) -> fmpq:
    sign, mantissa, exponent, bits = value._mpf_
    # An exponent with no mantissa marks an infinity or a NaN, but gmpy2 gives its 0 one too.
    if not mantissa and exponent and value != 0:
        raise InputError("is not a finite number")
    if abs(exponent + bits) > _MAX_BITS:
        raise _exponent_error()
    return fmpq(int(-mantissa if sign else mantissa)) * fmpq(2) ** int(exponent)


def _read_text(text: str, limit: int = MAX_EXPONENT) -> fmpq:
    if len(text) > MAX_NUMBER_LENGTH:
        raise LimitError(f"is longer than the limit of {MAX_NUMBER_LENGTH:,} characters")
    if match := _DECIMAL.fullmatch(text):
        return _read_decimal(match, limit)
    if not text.strip():
        raise InputError("is empty")
    if not is_number_text(text):
        raise InputError(f"is {shorten(text)}, not a finite number")
    numerator, *denominator = _fraction_parts(text)
    if not denominator:
        return _read_text(numerator, limit)
    top, bottom = (
        fmpq(fmpz(part)) if part.removeprefix("-").isdigit() else _read_text(part, limit)
        for part in (numerator, denominator[0])
    )
    if bottom == 0:
        raise InputError(f"is {shorten(text)}, a division by zero")
    return _within_range(top / bottom, limit)


def _read_decimal(match: re.Match[str], limit: int) -> fmpq:
    sign, whole, fraction, exponent = match.groups("")
    significant = (whole + fraction).lstrip("0")
    if not significant:
        return fmpq(0)
    power = (int(fmpz(exponent.removeprefix("+"))) if exponent else 0) - len(fraction)
    if abs(power + len(significant) - 1) > limit:
        raise _exponent_error()
    mantissa = fmpz("-" + significant if sign == "-" else significant)
    return fmpq(mantissa * _TEN**power) if power >= 0 else fmpq(mantissa, _TEN**-power)


def _within_range(number: fmpq, limit: int = MAX_EXPONENT) -> fmpq:
    if number.height_bits() > _MAX_BITS - 8 and not (
        fmpq(1, _TEN**limit) <= abs(number) < _TEN ** (limit + 1)
    ):
        raise _exponent_error()
    return number


def _exponent_error() -> LimitError:
    return LimitError(f"has a decimal exponent past the limit of ±{MAX_EXPONENT:,}")


def _simplest(nearest: float, source: Any) -> fmpq:
    """The fraction of least denominator that rounds to the same float."""
    if nearest.is_integer():
        return _read(nearest)
    centre = _read(abs(nearest))
    if getattr(source, "dtype", None) in ("float16", "float32"):
        import numpy as np

        neighbours = [np.nextafter(abs(source), end) for end in (0, math.inf)]
    else:
        neighbours = [math.nextafter(abs(nearest), end) for end in (0, math.inf)]
    low, high = ((centre + _read(neighbour)) / 2 for neighbour in neighbours)
    # Follow the continued fraction that the two ends share.
    p, q, previous_p, previous_q = fmpz(1), fmpz(0), fmpz(0), fmpz(1)
    while low.ceil() > high:
        term = low.floor()
        p, q, previous_p, previous_q = term * p + previous_p, term * q + previous_q, p, q
        low, high = 1 / (high - term), 1 / (low - term)
    simplest = fmpq(low.ceil() * p + previous_p, low.ceil() * q + previous_q)
    return simplest if nearest > 0 else -simplest


def to_float(number: fmpq) -> float:
    """The correctly rounded float64, which is infinite on overflow."""
    try:
        return int(number.p) / int(number.q)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def to_fraction(number: fmpq) -> Fraction:
    return Fraction(int(number.p), int(number.q))


def log2(number: fmpq) -> float:
    """An estimate of log₂|number| that cannot overflow."""
    return math.log2(abs(int(number.p))) - math.log2(int(number.q)) if number != 0 else -math.inf


def write_number(number: fmpq) -> str:
    """Text that reads back as exactly `number`: a decimal where one exists, else a fraction.

    >>> [write_number(read_number(text)) for text in ("0.250", "1e30", "2/6", "120")]
    ['0.25', '1e+30', '1/3', '120']
    """
    places = number.q.bit_length()
    scaled = number * _TEN**places
    if scaled.q != 1:
        return str(number)
    text = str(scaled.p)
    significant = text.rstrip("0")
    exponent = len(text) - len(significant) - places
    if number == 0 or 0 <= exponent <= 5:
        return str(number)
    return format(Decimal(f"{significant}e{exponent}"), "g")


def read_positive(value: object, name: str, reading: str = "exact", *, zero: bool = False) -> fmpq:
    number = read_number(value, name, reading)
    if number < 0 or (number == 0 and not zero):
        wanted = "zero or positive" if zero else "positive"
        shown = value if isinstance(value, str | float) else number
        raise InputError(f"{name} must be {wanted}, not {shorten(shown)}.")
    return number
