"""The mpmath engine. It proves nothing: a value is accepted when two precisions agree."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import sympy
from flint import arb, fmpq

from kernlim.core.bounds import Work
from kernlim.core.data import Point
from kernlim.core.errors import CheckFailedError
from kernlim.model.problem import Problem, require_structure
from kernlim.model.quantities import QUANTITIES
from kernlim.model.structure import ANY_ROWS_SQUARE_LOSS
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.precision import EXTRA_BITS, NeedsPrecisionError, Number, bits_for
from kernlim.numerics.certified.certify import Answer, certify
from kernlim.numerics.certified.ranges import Range
from kernlim.numerics.certified.system import Probes, System
from kernlim.numerics.certified.textbook import Textbook
from kernlim.numerics.certified.values import Value
from kernlim.theory.algebra import from_sympy, revealed
from kernlim.theory.operators import Operator


def _evaluate(textbook: Textbook, name: str, probes: Probes) -> list[arb]:
    method = getattr(textbook, name)
    result = method(*probes) if probes.points else method()
    cells = result.tolist() if hasattr(result, "tolist") else result
    numbers = np.array(cells, object).ravel().tolist()
    if not all(hasattr(number, "_mpf_") for number in numbers):
        raise NeedsPrecisionError  # Rounding has made the value complex.
    return [arb(number) for number in numbers]


def evaluate_twice(
    textbook: Callable[[int], Textbook],
    name: str,
    at: Sequence[Point],
    bits: int,
    operator: Operator | None = None,
) -> list[arb]:
    """A quantity at two precisions, with their spread as an estimate of the error."""
    coarse, fine = (
        _evaluate(textbook(b), name, Probes(at, operator)) for b in (bits, bits + bits // 2)
    )
    # Two precisions can agree by losing the same term, so no spread counts as none.
    floors = [arb(2) ** -bits * (1 if x.is_zero() else abs(x)) for x in fine]
    if name == "eigenvalues":
        floors = [max(floors, key=arb.mid)] * len(fine)  # Each errs by a part of the largest.
    return [
        x + arb(0, (4 * abs(x - rough) + floor).abs_upper())
        for rough, x, floor in zip(coarse, fine, floors, strict=True)
    ]


def input_bits(problem: Problem, at: Sequence[Point]) -> int:
    """The length of the longest coordinate, and of the kernel's longest number.

    With fewer bits, a rounded point or a difference across a corner fools both precisions alike.
    """
    numbers = map(from_sympy, revealed(problem.kernel.expression).atoms(sympy.Rational))
    groups = itertools.chain(*problem.points, *at), numbers
    return sum(max((int(x.height_bits()) for x in group), default=0) for group in groups)


class MpmathEngine:
    def __init__(self, problem: Problem, unlimited: bool) -> None:
        require_structure(problem, ANY_ROWS_SQUARE_LOSS, "The mpmath engine")
        self.problem, self.unlimited = problem, unlimited
        self._system = System(problem)
        self._loss = 2 * self._system.condition_bits + 32
        columns = (replace(problem, target_columns=(y,)) for y in problem.target_columns)
        self._textbooks = [functools.lru_cache(2)(functools.partial(Textbook, c)) for c in columns]

    def compute(
        self, name: str, probes: Probes, digits: int, known: Mapping[int, fmpq] = {}
    ) -> Answer:
        at, operator = Probes() if name == "fitted" else probes
        is_of_targets = name == "fitted" or (name in QUANTITIES and QUANTITIES[name].needs_targets)
        textbooks = self._textbooks if is_of_targets else self._textbooks[:1]

        def work(bits: int) -> Work:
            n = self.problem.n
            operations = 2 * n * n * (n + 6 * len(at) + 200) * len(textbooks)
            return cost.scalar_work(operations, bits) + cost.storage(12 * n * (n + len(at)), bits)

        def enclose(bits: int) -> list[Number]:
            if name != "eigenvalues":
                textbooks[0](bits).require_precision(name)
            columns = [evaluate_twice(each, name, at, bits, operator) for each in textbooks]
            numbers = itertools.chain.from_iterable(zip(*columns, strict=True))
            return [known.get(index, number) for index, number in enumerate(numbers)]

        start = bits_for(digits) + self._loss + input_bits(self.problem, at)
        work(start).require(self.unlimited)
        self._system.gram.require_symmetric()
        if at:
            self._system.cross_gram(at, operator)  # It makes the same check.
        found = certify(
            enclose,
            digits,
            start,
            work=work,
            unlimited=self.unlimited,
            extra_bits=EXTRA_BITS + self._loss,
        )
        values = [replace(value, certified=False) for value in found.values]
        return replace(found, values=values, route="mpmath")


def require_agreement(name: str, proved: Sequence[Value], estimated: Sequence[Value]) -> None:
    """Fail unless each estimate has the proved digits or, where either has none, overlaps."""
    for index, (value, estimate) in enumerate(zip(proved, estimated, strict=True)):
        if isinstance(value, Range):
            agree = value == estimate
        elif value.resolved and estimate.resolved:
            agree = value.text == estimate.text
        else:
            agree = value.ball().overlaps(estimate.ball())
        if not agree:
            raise CheckFailedError(
                f"The engines disagree on value {index + 1} of {name}: "
                f"Arb gives {value}, and mpmath {estimate}."
            )
