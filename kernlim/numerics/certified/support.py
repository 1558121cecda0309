"""The support set: the rows whose coefficient is not 0."""

from collections.abc import Sequence
from dataclasses import replace

from flint import arb, fmpq

from kernlim.core.data import name_rows
from kernlim.core.errors import CertificationError
from kernlim.numerics.certified.ranges import NotUniqueError, Range
from kernlim.numerics.certified.values import Value

# Only the signs matter, and this many digits cost no more than one.
DIGITS = 17
_OUT, _IN = (replace(Value.of(fmpq(k), 1), text=str(k)) for k in (0, 1))
_UNDECIDED = replace(Value.of(arb(0).union(arb(1)), 1), lower=fmpq(0), upper=fmpq(1))


def membership(coefficient: Value) -> Value:
    """1 or 0; their range, if minimisers differ; or unresolved, if the coefficient may be 0."""
    if not isinstance(coefficient, Range):
        zero = coefficient.lower == coefficient.upper == 0
        member = (
            _OUT if zero else _UNDECIDED if coefficient.lower <= 0 <= coefficient.upper else _IN
        )
        return replace(member, certified=coefficient.certified)
    least, greatest = coefficient.least, coefficient.greatest
    if (least is not None and least.lower > 0) or (greatest is not None and greatest.upper < 0):
        return _IN
    spans_zero = (least is None or least.upper <= 0) and (greatest is None or greatest.lower >= 0)
    return Range(_OUT, _IN, 1) if spans_zero else _UNDECIDED


def support_rows(memberships: Sequence[Value]) -> list[int]:
    """The members' indices, if every row is decided."""
    advice = 'Use compute("support") to see each row.'
    if shared := [row for row, value in enumerate(memberships) if isinstance(value, Range)]:
        raise NotUniqueError(
            f"The support set is not unique: some minimisers leave out a row that others use "
            f"(counting from 1: {name_rows(shared)}). {advice}"
        )
    if undecided := [row for row, value in enumerate(memberships) if not value.resolved]:
        raise CertificationError(
            "The support set is undecided: a coefficient cannot be told from 0 "
            f"(counting from 1: {name_rows(undecided)}). {advice}"
        )
    return [row for row, value in enumerate(memberships) if value.text == "1"]
