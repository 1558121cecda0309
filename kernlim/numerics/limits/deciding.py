"""Turn series into proved terms: find which coefficients are 0, and round the others."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import sympy
from flint import arb, fmpq

from kernlim.core.bounds import DEFAULT_DIGITS
from kernlim.core.errors import CertificationError, LimitError
from kernlim.numerics.certified.precision import NeedsPrecisionError, certify
from kernlim.numerics.certified.values import Number, Value, bits_for
from kernlim.numerics.limits.depths import Depths, Quantity, TooSlowError, starting_bits
from kernlim.numerics.limits.fields import InBalls
from kernlim.numerics.limits.laurent import Order
from kernlim.numerics.limits.matrices import to_ball
from kernlim.numerics.limits.results import Coefficient, Limit, Term, limit_of
from kernlim.numerics.limits.scaling import LeadingTermError
from kernlim.numerics.limits.solution import Row, Rows
from kernlim.theory.algebra import NotRationalError, to_sympy
from kernlim.theory.kernels import KERNELS
from kernlim.theory.taylor import Exponent, exponent

# Seconds that are spent, by the estimate for any one step, on: exact arithmetic where balls
# would do; terms that were not asked for; and proving that a limit is exactly 0.
_CHEAP, _EXTRA_TERMS, _ZERO_LIMIT = 0.02, 5.0, 60.0
# How often the series are lengthened in search of terms that may not exist.
_MAX_EXTENSIONS = 3
# Terms that were not asked for may make the system this large.
_EXTRA_SIZE, _EXTRA_EXACT_SIZE = 250, 100

Labels = Sequence[Hashable] | None
Limits = dict[Hashable, Limit]


class _NeedsExactError(Exception):
    """The leading matrix looks singular, which balls cannot settle."""


class Decider:
    """With `digits` it prefers balls; without, exact arithmetic. Each falls back on the other."""

    def __init__(self, depths: Depths, digits: int | None) -> None:
        self.depths, self.digits = depths, digits
        self._bits = 0

    def limits(
        self, quantity: Quantity, count: int | None, *, poles: bool = False, depth: Exponent = 0
    ) -> Limits:
        """`count` nonzero terms of each row, as far as a few extensions of the series find them.

        None asks for two, or for one where the second would be slow; 0, for the leading term if
        it comes with no extension. `poles` says that the quantity can diverge as f does.
        """
        depths, wanted = self.depths, 2 if count is None else max(count, 1)
        largest = _EXTRA_SIZE if self.digits else _EXTRA_EXACT_SIZE
        reach = exponent(depth + (wanted - 1) * depths.step)
        if count is None and depths.size(reach) > max(depths.size(depth), largest):
            reach, count = depth, 0

        def attempt(labels: Labels, reach: Exponent, seconds: float) -> tuple[Limits, Exponent]:
            with self.depths.within(seconds):
                start = exponent(reach + (depths.pole(reach) if poles else 0))
                found, used = self._decide(quantity, labels, start, wanted)
            return found, exponent(reach + used - start)

        found, reach = attempt(None, reach, math.inf)
        for _ in range(_MAX_EXTENSIONS if count != 0 else 0):
            short = [
                label
                for label, limit in found.items()
                if len(limit.terms) < wanted and limit.remainder != -sympy.oo
            ]
            if not short:
                break
            reach = max(2 * reach, depths.kernel_step)
            if count is None and depths.size(reach) > max(depths.size(depth), largest):
                break
            try:
                longer, reach = attempt(short, reach, _ZERO_LIMIT if count else _EXTRA_TERMS)
            except TooSlowError:
                break
            better = [label for label in short if longer[label].remainder < found[label].remainder]
            if not better:
                break
            found |= {label: longer[label] for label in better}
        return found

    def _decide(
        self, quantity: Quantity, labels: Labels, depth: Exponent, count: int
    ) -> tuple[Limits, Exponent]:
        try:
            with self.depths.within(_CHEAP if self.digits else math.inf):
                return self._exactly(quantity, labels, depth, count)
        except NotRationalError:
            pass
        except TooSlowError:
            if not self.digits:
                raise
        except LimitError as error:
            raise (error if self.digits else self.depths.advise_digits(error, depth)) from None
        try:
            return self._in_balls(quantity, labels, depth, count)
        except _NeedsExactError:
            try:
                return self._exactly(quantity, labels, depth, count)
            except NotRationalError:
                raise CertificationError(
                    "The leading term of the kernel matrix may be singular on these points. With "
                    "irrational numbers in the kernel or the ridge, that cannot be decided."
                ) from None

    def _exactly(
        self, quantity: Quantity, labels: Labels, depth: Exponent, count: int
    ) -> tuple[Limits, Exponent]:
        rows, depth = self.depths.rows(quantity, labels, depth, self.depths.exact)
        rows = {label: _first(row, count) for label, row in rows.items()}
        numbers = [number for row in rows.values() for number in row.terms.values()]
        irrational = [number for number in numbers if not isinstance(number, fmpq)]
        digits = self.digits or DEFAULT_DIGITS
        values = iter(
            certify(
                lambda bits: list(map(to_ball, irrational)),
                digits,
                2 * bits_for(digits),
                well_posed=True,
            ).values
        )

        def rounded(number: Any) -> Coefficient:
            if not isinstance(number, fmpq):
                value = next(values)
                if value.lower <= 0 <= value.upper:
                    raise CertificationError("A term of the series cannot be told from 0.")
                return value
            return Value.of(number, self.digits) if self.digits else to_sympy(number)

        return _limits(rows, [rounded(number) for number in numbers]), depth

    def _in_balls(
        self, quantity: Quantity, labels: Labels, depth: Exponent, count: int
    ) -> tuple[Limits, Exponent]:
        digits = self.digits or DEFAULT_DIGITS
        kernel, degree = self.depths.problem.kernel, self.depths.basis(depth).degrees[-1]
        start = max(self._bits, starting_bits(digits, degree))
        # Each row's terms up to its first doubtful one, and for that one, its exponent and ball.
        plan: Rows = {}
        doubts: dict[Hashable, tuple[Exponent, arb]] = {}
        first_finite = 0

        def enclose(bits: int) -> list[Number]:
            nonlocal depth, first_finite
            try:
                rows, depth = self.depths.rows(quantity, labels, depth, InBalls(bits))
            except LeadingTermError:
                if bits >= 4 * start and not (kernel.definite and kernel.name in KERNELS):
                    raise _NeedsExactError from None
                raise
            if not plan:
                rows = {label: _first(row, count) for label, row in rows.items()}
                balls = [
                    x for row in rows.values() for x in row.terms.values() if isinstance(x, arb)
                ]
                if not all(ball.is_finite() for ball in balls):
                    raise NeedsPrecisionError
                first_finite = first_finite or bits
                # A ball around 0 is believed only once more precision has failed to resolve it.
                tiny = arb(2) ** -bits_for(digits)
                if any(
                    x.contains(0) and (bits == first_finite or not x.rad() < tiny) for x in balls
                ):
                    raise NeedsPrecisionError
                for label, row in rows.items():
                    plan[label], doubt = _until_doubt(row)
                    doubts.update({label: doubt} if doubt else {})
            return [rows[label].terms[e] for label, row in plan.items() for e in row.terms]

        found = certify(enclose, digits, start, well_posed=True, extra_bits=start)
        self._bits = found.bits if not doubts and all(v.decided for v in found.values) else 0
        limits = _limits(plan, found.values)
        # A value that is not rounded yet is probably a tie, which exact arithmetic can show.
        ties = [k for k, limit in limits.items() if any(_unresolved(t) for t in limit.terms)]
        leading = {k: doubt for k, doubt in doubts.items() if doubt[0] <= 0 and not plan[k].terms}
        poles = [label for label, (e, _) in leading.items() if e < 0]
        for label, (e, ball) in leading.items():
            if e == 0:
                limits[label] = limit_of(
                    (Term(sympy.S.Zero, Value.of(ball, digits)),), sympy.S.Zero
                )
        unsettled = [*doubts, *ties]
        for group, seconds in ((poles, math.inf), ([*leading, *ties], _ZERO_LIMIT), (unsettled, 1)):
            if group := [label for label in group if label in unsettled]:
                settled = self._settle(quantity, group, depth, count, seconds)
                limits |= settled
                unsettled[:] = [label for label in unsettled if label not in settled]
        return limits, depth

    def _settle(
        self,
        quantity: Quantity,
        labels: list[Hashable],
        depth: Exponent,
        count: int,
        seconds: float,
    ) -> Limits:
        """These rows in exact arithmetic. With no limit on `seconds`, they are indispensable."""
        try:
            with self.depths.within(seconds):
                found = self._exactly(quantity, labels, depth, count)[0]
        except (NotRationalError, TooSlowError) as error:
            if seconds < math.inf:
                return {}
            if isinstance(error, TooSlowError):
                raise
            raise CertificationError(
                "The order in σ could not be decided: a term that would grow with σ "
                "has a coefficient that cannot be told from 0, and it involves irrational numbers "
                "that exact arithmetic cannot hold."
            ) from None
        return {label: found.get(label, limit_of((), -sympy.oo)) for label in labels}


def _unresolved(term: Term) -> bool:
    return isinstance(term.coefficient, Value) and not term.coefficient.resolved


def _first(row: Row, count: int) -> Row:
    """The row with `count` terms at most."""
    if len(row.terms) <= count:
        return row
    kept = list(row.terms.items())[:count]
    return Row(dict(kept), kept[-1][0])


def _until_doubt(row: Row) -> tuple[Row, tuple[Exponent, arb] | None]:
    sure: dict[Exponent, Any] = {}
    for e, number in row.terms.items():
        if isinstance(number, arb) and number.contains(0):
            return Row(sure, max(sure, default=0)), (e, number)
        sure[e] = number
    return row, None


def _power(e: Order) -> sympy.Expr:
    return -sympy.oo if e == math.inf else sympy.Rational(-e.numerator, e.denominator)


def _limits(rows: Rows, coefficients: Sequence[Coefficient]) -> Limits:
    """The rows with their numbers replaced, in order."""
    supply = iter(coefficients)
    return {
        label: limit_of(
            tuple(Term(_power(e), next(supply)) for e in row.terms), _power(row.through)
        )
        for label, row in rows.items()
    }
