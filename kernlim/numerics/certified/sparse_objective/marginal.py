"""The public face of the certified W(Z)."""

import contextlib
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from flint import fmpq

from kernlim.core.bounds import DEFAULT_DIGITS, Work, check_digits, check_flag
from kernlim.core.caching import cached_property
from kernlim.core.context import working_precision
from kernlim.core.data import Points, group_equal, name_rows
from kernlim.core.display import Shown, Summary
from kernlim.core.errors import InputError, SingularError, count, shorten, suggest
from kernlim.core.exact import read_positive
from kernlim.core.pickles import PickledState
from kernlim.core.progress import stage
from kernlim.model.problem import Problem, require_structure
from kernlim.model.reader import read_more_points, read_problem
from kernlim.model.spellings import NO_RIDGE, Ridge, Width
from kernlim.model.structure import Structure
from kernlim.numerics.arithmetic import cost
from kernlim.numerics.arithmetic.precision import (
    CHASE_SECONDS,
    EXTRA_BITS,
    TOO_FEW_BITS,
    Number,
    bits_for,
    rising_precisions,
)
from kernlim.numerics.certified.ranges import Span, certify_spans
from kernlim.numerics.certified.sparse_objective.fisher import FisherAt
from kernlim.numerics.certified.sparse_objective.large_margin import LargeMargin, LargeMarginAt
from kernlim.numerics.certified.sparse_objective.needed_bits import flatness_bits, remoteness_bits
from kernlim.numerics.certified.sparse_objective.vectors import MachineAt, Regularity, VectorKernels
from kernlim.numerics.certified.values import Value, Values
from kernlim.theory.losses import Loss
from kernlim.theory.sparse_gradient import read_definite_kernel

MACHINES = ("slmc", "kfd")
_SUPPORTED = (
    Structure.PLAIN_DATA
    | Structure.AT_MOST_ONE_RIDGE
    | Structure.OTHER_LOSS
    | Structure.ANY_KERNEL
    | Structure.ONE_WIDTH
)


class Marginal(Shown):
    """The marginal function W of a sparse machine, for two classes.

    Every result is an enclosure of the true answer to the exact problem, correctly rounded to
    `digits`.

    Parameters
    ----------
    X, y, kernel, sigma, gamma, epsilon, reading, unlimited
        As in `Tikhonov`. `y` holds two labels.
    vectors
        The vectors Z, one a row.
    machine : "slmc" or "kfd"
        The large margin classifier, or Fisher's discriminant.
    C, lam, alpha
        The cost, as C, λ = 1/(2NC) or Nλ. The large margin classifier needs it.
    mu
        Fisher's regularization, by default 1/(2NC), with C = 1 if none is given.
    extra_bits : int
        How far the precision is raised for a value that may be exactly 0, or a tie that may be
        exact.

    Examples
    --------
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
        lam: object = None,
        alpha: object = None,
        mu: object = None,
        reading: str = "exact",
        unlimited: bool = False,
        extra_bits: int = EXTRA_BITS,
    ) -> None:
        if machine not in MACHINES:
            hint = suggest(str(machine), list(MACHINES))
            raise InputError(f"Unknown machine {shorten(machine)}. {hint}")
        if machine == "slmc" and mu is not None:
            raise InputError("mu belongs to Fisher's discriminant; drop it, or choose machine kfd.")
        width = {"sigma": sigma, "gamma": gamma, "epsilon": epsilon}
        ridge, model = {"C": C, "lam": lam, "alpha": alpha}, {"loss": "hinge", "bias": True}
        problem = read_problem(X, y, read_definite_kernel(kernel), width, ridge, model, reading)
        require_structure(problem, _SUPPORTED, "W(Z)")
        if None in (problem.classes or ()):
            raise InputError("y holds one class, but W(Z) is defined for two.")
        if not problem.ridge and (lam is not None or alpha is not None):
            raise InputError("W(Z) needs a ridge above 0.")
        self.C = 1 / (2 * problem.ridge.alpha) if problem.ridge else None
        if machine == "slmc" and self.C is None:
            raise InputError("The large margin classifier needs its cost; give C.")
        self.mu = None if mu is None else read_positive(mu, "mu", reading)
        if machine == "kfd" and mu is None:
            self.mu = fmpq(1, 2 * problem.n) / (self.C or 1)
        self.problem, self.machine, self.classes = problem, machine, problem.classes
        self.unlimited, self.extra_bits = check_flag(unlimited, "unlimited"), extra_bits
        self.vectors = read_more_points(problem, vectors, "vectors")
        refuse_repeats(self.vectors)
        self._require_feasible(DEFAULT_DIGITS)

    def __getstate__(self) -> PickledState:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def _summary(self) -> Summary:
        shared = {name: self.problem.facts[name] for name in ("kernel", "width", "classes")}
        sizes = (
            f"n = {self.problem.n:,}, d = {self.problem.dim}, {count(len(self.vectors), 'vector')}"
        )
        given = {name: x for name, x in {"C": self.C, "mu": self.mu}.items() if x is not None}
        return Summary(f"W(Z) of {self.machine}", {"data": sizes, **shared, **given})

    def __setstate__(self, state: PickledState) -> None:
        if old := state.pop("setting", None):  # Release 0.1.0 had no problem here.
            ridge = Ridge(1 / (2 * state["C"]), fmpq(0)) if state["C"] else NO_RIDGE
            width = Width(old.width_squared)
            data = old.kernel, old.points, (old.signs,), width, ridge, fmpq(1), 0
            given = state["classes"], True, state.pop("reading"), state.pop("_columns")
            state |= {"problem": Problem(*data, Loss("hinge"), *given), "vectors": old.vectors}
        vars(self).update(state)

    @cached_property
    def _kernels(self) -> VectorKernels:
        return VectorKernels(self.problem, self.vectors)

    @cached_property
    def _dual(self) -> LargeMargin:
        assert self.C is not None
        return LargeMargin(self._kernels, self.C)

    @cached_property
    def _solved(self) -> dict[tuple[str, int], MachineAt]:
        """Each machine at each precision so far."""
        return {}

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
        return Values(values, self._kernels.shape)

    def derivative(self, direction: object, digits: int = DEFAULT_DIGITS) -> Value:
        """The one-sided derivative along `direction`, which has the shape of the vectors."""
        vectors = self.vectors
        moves = np.array(read_more_points(self.problem, direction, "direction"), object)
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
        return self._regularity

    @property
    def differentiable(self) -> bool | None:
        """True and False are both proved. None is undecided."""
        return None if self.regularity == "undecided" else self.regularity != "kink"

    @cached_property
    def _regularity(self) -> Regularity:
        found: Regularity = "undecided"
        self.value()  # This finds a precision that can cope with Kz.
        first = max(bits for machine, bits in self._solved if machine == self.machine)
        last = 2 * first + self.extra_bits
        for bits in rising_precisions(first, last, self._work, self.unlimited):
            # More bits can only show that a differentiable W is smooth too. That gets one try.
            is_last = found == "differentiable"
            with (
                stage(f"Deciding whether W is differentiable, with {bits:,} bits"),
                working_precision(bits),
                contextlib.suppress(*TOO_FEW_BITS),
            ):
                latest = self._at(self.machine, bits).regularity()
                found = found if latest == "undecided" else latest
            if is_last or found in ("smooth", "flat", "kink"):
                break
        return found

    @property
    def _classifier(self) -> str:
        return self.machine if self.C is None else "slmc"

    def _at(self, machine: str, bits: int) -> MachineAt:
        if (machine, bits) not in self._solved:
            mu = self.mu if machine == "kfd" else None
            solved = LargeMarginAt(self._dual) if mu is None else FisherAt(self._kernels, mu)
            self._solved[machine, bits] = solved
        return self._solved[machine, bits]

    def _certify(
        self, machine: str, spans: Callable[[MachineAt], Sequence[Span]], digits: int
    ) -> list[Value]:
        self._require_feasible(check_digits(digits))
        return certify_spans(
            lambda bits: spans(self._at(machine, bits)),
            digits,
            self._start(digits),
            work=self._work,
            unlimited=self.unlimited,
            # Fisher's β may not exist, and a formula's Kz may be singular.
            well_posed=machine == "slmc" and bool(self.problem.kernel.definite),
            extra_bits=self.extra_bits,
        ).values

    def _start(self, digits: int) -> int:
        return bits_for(digits) + 96

    def _require_feasible(self, digits: int) -> None:
        """Judge the first attempt by the sizes, and then all those that the width calls for."""
        bits = self._start(digits)
        total = self._work(bits)
        total.require(self.unlimited)
        needed = bits + flatness_bits(self._kernels)
        # A value is chased to `extra_bits`, and `regularity` then goes twice as far again.
        last = needed + 3 * self.extra_bits
        likely = needed if self.C is None else min(needed + remoteness_bits(self._kernels), last)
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
        n, (m, dim) = len(self.problem.points), self._kernels.shape
        return cost.marginal_work(n, m, dim, self.C is not None, bits)


def _spans(numbers: Iterable[Number]) -> list[tuple[Number, Number]]:
    return [(number, number) for number in numbers]


def refuse_repeats(vectors: Points) -> None:
    for group in group_equal(vectors):
        if len(group) > 1:
            raise SingularError(
                f"Vectors {name_rows(group)} are the same point, so Kz is singular. Keep one."
            )
