"""The public face of the certified W(Z)."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from kernlim.core import cost
from kernlim.core.bounds import DEFAULT_DIGITS, Work, check_digits, check_flag
from kernlim.core.context import working_precision
from kernlim.core.conventions import read_positive, read_width
from kernlim.core.data import Points, column_names, count, group_equal, name_rows, read_points
from kernlim.core.errors import InputError, SingularError, shorten, suggest
from kernlim.core.exact import check_reading
from kernlim.core.labels import read_labels
from kernlim.core.progress import stage
from kernlim.numerics.certified.marginal.fisher import FisherAt
from kernlim.numerics.certified.marginal.large_margin import LargeMargin, LargeMarginAt
from kernlim.numerics.certified.marginal.needed_bits import flatness_bits, remoteness_bits
from kernlim.numerics.certified.marginal.setting import Enclosed, Regularity, Setting
from kernlim.numerics.certified.precision import CHASE_SECONDS, EXTRA_BITS, NeedsPrecisionError
from kernlim.numerics.certified.ranges import Span, certify_spans
from kernlim.numerics.certified.values import Number, Value, Values, bits_for
from kernlim.theory.marginal import read_definite_kernel

MACHINES = ("slmc", "kfd")


class Marginal:
    """The marginal function W of a sparse machine at the `vectors` Z, for two classes.

    `machine` is "slmc", the large margin classifier with cost `C`, or "kfd", Fisher's
    discriminant with regularization `mu` (by default 1/(2NC), with C = 1 if none is given). Every
    result is an enclosure of the true answer to the exact problem, correctly rounded to `digits`.
    `extra_bits` is how far the precision is raised for a value that may be exactly 0, or a tie
    that may be exact.

    >>> w = Marginal([-1, 0, 1], [-1, 1, -1], [0], sigma=1, C=100)
    >>> w.value(digits=10), w.differentiable, w.derivative([1], digits=10)
    (1.291838434e+1, False, 3.982722604e+1)
    """

    def __init__(
        self,
        X: object,
        y: object,
        vectors: object,
        kernel: object = "gaussian",
        *,
        sigma: object = None,
        gamma: object = None,
        epsilon: object = None,
        machine: str = "slmc",
        C: object = None,
        mu: object = None,
        reading: str = "exact",
        unlimited: bool = False,
        extra_bits: int = EXTRA_BITS,
    ) -> None:
        if machine not in MACHINES:
            hint = suggest(str(machine), list(MACHINES))
            raise InputError(f"Unknown machine {shorten(machine)}. {hint}")
        if machine == "slmc" and C is None:
            raise InputError("The large margin classifier needs its cost; give C.")
        if machine == "slmc" and mu is not None:
            raise InputError("mu belongs to Fisher's discriminant; drop it, or choose machine kfd.")
        self.machine, self.reading = machine, check_reading(reading)
        self.unlimited, self.extra_bits = check_flag(unlimited, "unlimited"), extra_bits
        self.C = None if C is None else read_positive(C, "C", reading)
        self.mu = None if mu is None else read_positive(mu, "mu", reading)

        points = read_points(X, "X", reading)
        if machine == "kfd" and mu is None:
            self.mu = fmpq(1, 2 * len(points)) / (self.C or 1)
        signs, self.classes = read_labels(y, len(points))
        if None in self.classes:
            raise InputError("y holds one class, but W(Z) is defined for two.")
        chosen = read_definite_kernel(kernel, len(points[0]))
        spellings = {"sigma": sigma, "gamma": gamma, "epsilon": epsilon}
        width_squared = read_width(spellings, chosen.width_factors, reading)
        self._columns = column_names(X)
        vectors = read_points(vectors, "vectors", reading, len(points[0]), self._columns)
        _refuse_repeats(vectors)
        self.setting = Setting(points, signs, vectors, chosen, width_squared)
        self._require_feasible(DEFAULT_DIGITS)
        self._cache: dict[Any, Any] = {}

    def value(self, digits: int = DEFAULT_DIGITS) -> Value:
        """W(Z)."""
        return self._certify(self.machine, lambda at: _spans([at.value()]), digits)[0]

    def coefficients(self, digits: int = DEFAULT_DIGITS) -> Values:
        """β. For "kfd" it is the large margin classifier's if C was given, as in the paper.

        Without C it is the Fisher direction, with βᵀBzβ = 1.
        """
        return Values(self._certify(self._classifier, lambda at: _spans(at.coefficients()), digits))

    def intercept(self, digits: int = DEFAULT_DIGITS) -> Value:
        """The b that goes with `coefficients`, or a `Range` if it is not unique.

        The Fisher direction gets the b that is midway between the means of the classes.
        """
        return self._certify(self._classifier, lambda at: [at.intercept()], digits)[0]

    def gradient(self, digits: int = DEFAULT_DIGITS) -> Values:
        """∇W, with a row for each vector.

        Where W has a kink along a coordinate, that entry is a `Range` from the slope on the left
        to the slope on the right, and does not convert to a number.
        """
        values = self._certify(self.machine, lambda at: at.partials(), digits)
        return Values(values, self.setting.shape)

    def derivative(self, direction: object, digits: int = DEFAULT_DIGITS) -> Value:
        """The one-sided derivative along `direction`, which has the shape of the vectors."""
        vectors = self.setting.vectors
        rows = read_points(direction, "direction", self.reading, len(vectors[0]), self._columns)
        moves = np.array(rows, object)
        if len(moves) != len(vectors):
            raise InputError(
                f"direction has {count(len(moves), 'row')} for {count(len(vectors), 'vector')}."
            )
        return self._certify(self.machine, lambda at: _spans([at.derivative(moves)]), digits)[0]

    @property
    def regularity(self) -> Regularity:
        """What is proved of W at Z.

        "smooth": no row changes its role nearby, as under strict complementarity.
        "flat": β = 0, so the gradient is 0.
        "differentiable": the multipliers are unique, but a row may be about to change its role.
        "kink": W is not differentiable.
        "undecided": some rows could not be told from an exact tie.
        """
        if "regularity" not in self._cache:
            self._cache["regularity"] = self._decide()
        found: Regularity = self._cache["regularity"]
        return found

    @property
    def differentiable(self) -> bool | None:
        """True and False are both proved. None is undecided."""
        return None if self.regularity == "undecided" else self.regularity != "kink"

    def _decide(self) -> Regularity:
        found: Regularity = "undecided"
        self.value()  # This finds a precision that can cope with Kz.
        bits = max(key[1] for key in self._cache if key[0] == self.machine)
        cap = 2 * bits + self.extra_bits
        while True:
            with (
                stage(f"Deciding whether W is differentiable, with {bits:,} bits"),
                working_precision(bits),
                contextlib.suppress(*_TOO_FEW_BITS),
            ):
                latest = self._at(self.machine, bits).regularity()
                if latest in ("smooth", "flat", "kink"):
                    return latest
                if latest == "differentiable":
                    # More bits can only show that W is smooth too, which is worth one more try.
                    found, cap = latest, min(cap, 2 * bits)
            if bits >= cap or (self._work(2 * bits).seconds > CHASE_SECONDS and not self.unlimited):
                return found
            bits = min(2 * bits, cap)

    @property
    def _classifier(self) -> str:
        return self.machine if self.C is None else "slmc"

    def _at(self, machine: str, bits: int) -> Enclosed:
        if (machine, bits) not in self._cache:
            if machine == "kfd":
                assert self.mu is not None
                self._cache[machine, bits] = FisherAt(self.setting, self.mu)
            else:
                assert self.C is not None
                if "dual" not in self._cache:
                    self._cache["dual"] = LargeMargin(self.setting, self.C)
                self._cache[machine, bits] = LargeMarginAt(self._cache["dual"])
        at: Enclosed = self._cache[machine, bits]
        return at

    def _certify(
        self, machine: str, spans: Callable[[Enclosed], Sequence[Span]], digits: int
    ) -> list[Value]:
        self._require_feasible(check_digits(digits))
        return certify_spans(
            lambda bits: spans(self._at(machine, bits)),
            digits,
            self._start(digits),
            work=self._work,
            unlimited=self.unlimited,
            # Fisher's β may not exist, and a formula's Kz may be singular.
            well_posed=machine == "slmc" and bool(self.setting.kernel.definite),
            extra_bits=self.extra_bits,
        ).values

    def _start(self, digits: int) -> int:
        return bits_for(digits) + 96

    def _require_feasible(self, digits: int) -> None:
        """Judge the first attempt by the sizes, and then all those that the width calls for."""
        bits = self._start(digits)
        total = self._work(bits)
        total.require(self.unlimited)
        needed = bits + flatness_bits(self.setting)
        # A value is chased to `extra_bits`, and `regularity` then goes twice as far again.
        last = needed + 3 * self.extra_bits
        likely = needed if self.C is None else min(needed + remoteness_bits(self.setting), last)
        while bits < likely:
            optional, bits = bits >= needed, min(2 * bits, last)
            attempt = self._work(bits)
            # Empirical: such attempts take more pivots, and a dearer exp, than a first one.
            longer = total + attempt + Work(attempt.seconds)
            if optional and (attempt.seconds > CHASE_SECONDS or not longer.allowed):
                break
            total = longer
        total.require(self.unlimited)

    def _work(self, bits: int) -> Work:
        n, (m, dim) = len(self.setting.points), self.setting.shape
        return cost.marginal_work(n, m, dim, self.C is not None, bits)

    def __getstate__(self) -> dict[str, Any]:
        # Balls do not pickle.
        return vars(self) | {"_cache": {}}


_TOO_FEW_BITS = NeedsPrecisionError, ZeroDivisionError


def _spans(numbers: Any) -> list[tuple[Number, Number]]:
    return [(number, number) for number in numbers]


def _refuse_repeats(vectors: Points) -> None:
    for group in group_equal(vectors):
        if len(group) > 1:
            raise SingularError(
                f"Vectors {name_rows(group)} are the same point, so Kz is singular. Keep one."
            )
