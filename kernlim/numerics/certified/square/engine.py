"""Square loss in Arb: certify a formula by the planner's route, and settle zeros and ties."""

import contextlib
import functools
from collections.abc import Mapping, Sequence

import numpy as np
from flint import arb, fmpq

from kernlim.core.caching import cached_property
from kernlim.core.context import working_precision
from kernlim.core.data import name_rows
from kernlim.core.errors import SingularError
from kernlim.model.problem import require_structure
from kernlim.model.quantities import QUANTITIES
from kernlim.model.structure import ANY_ROWS_SQUARE_LOSS
from kernlim.numerics.arithmetic.arrays import from_lower, independent_columns
from kernlim.numerics.arithmetic.precision import EXTRA_BITS, Number
from kernlim.numerics.certified.certify import Answer
from kernlim.numerics.certified.square.formulas import FORMULAS, influence
from kernlim.numerics.certified.square.routes.base import Request, Route
from kernlim.numerics.certified.square.routes.graded import Graded
from kernlim.numerics.certified.square.routes.planner import Planner
from kernlim.numerics.certified.square.routes.rational import Rational
from kernlim.numerics.certified.square.symmetry import Symmetry
from kernlim.numerics.certified.system import Probes, System
from kernlim.theory.algebra import NotRationalError

_MAX_SYMMETRY_POINTS = 2000
# One triangle of these stands for both, and so is rounded once.
_SYMMETRIC = "inverse", "covariance"
# Stencils often have zeros that nothing here proves. So many bits more still decide their floats.
_EXTRA_BITS_OF_WEIGHTS = 1200


class _MayHaveCancelledError(Exception):
    """The graded route left a value open, which may be a tiny one that elimination would see."""


class ArbEngine:
    """`rows` are the user's row numbers of the system's points, for messages."""

    def __init__(self, system: System, rows: Sequence[int], unlimited: bool) -> None:
        require_structure(system.problem, ANY_ROWS_SQUARE_LOSS, "The Arb engine")
        self.system, self.rows = system, rows
        self.planner = Planner(system, unlimited)
        self._regular: set[str] = set()

    def compute(
        self, name: str, probes: Probes, digits: int, known: Mapping[int, fmpq] = {}
    ) -> Answer:
        """`known` has the values, by their flat indices, that need no computing."""
        needs, formula = FORMULAS[name]
        used: list[type[Route]] = []

        def evaluate(route: Route) -> list[Number]:
            used.append(type(route))
            cells = np.asarray(formula(route, probes), object)
            numbers = list((from_lower(cells) if name in _SYMMETRIC else cells).flat)
            for index, number in known.items():
                numbers[index] = number
            if name == "leave_one_out" and not all(arb(x).is_finite() for x in numbers):
                raise ZeroDivisionError
            return numbers

        def exactly(indices: list[int]) -> dict[int, Number]:
            proved: dict[int, Number] = {}
            if self.system.n <= _MAX_SYMMETRY_POINTS:
                proved |= self._symmetry.prove(name, probes, indices)
            if len(proved) < len(indices) and self._rational is not None:
                # Where rationals can be afforded, elimination takes a small part of their time.
                if used[-1] is Graded:
                    raise _MayHaveCancelledError
                with contextlib.suppress(NotRationalError, ZeroDivisionError):
                    with working_precision(64):
                        numbers = evaluate(self._rational)
                    proved |= {i: numbers[i] for i in indices if isinstance(numbers[i], fmpq)}
            return proved

        tests = Probes() if name == "fitted" else probes
        request = Request(frozenset(needs), tests, is_joint=name == "covariance")
        explain = functools.partial(self._refuse_if_singular, name, known)
        extra_bits = _EXTRA_BITS_OF_WEIGHTS if name == "weights" else EXTRA_BITS
        run = functools.partial(self.planner.run, request, evaluate, digits, exactly, explain)
        with contextlib.suppress(_MayHaveCancelledError):
            return run(extra_bits)
        return run(extra_bits, without=Graded)

    @cached_property
    def _symmetry(self) -> Symmetry:
        return Symmetry(self.system)

    @cached_property
    def _rational(self) -> Rational | None:
        return Rational.attempt(self.system)

    def _refuse_if_singular(self, name: str, known: Mapping[int, fmpq]) -> None:
        """Rational arithmetic can prove what balls only ever fail to disprove."""
        system = self.system
        if name in self._regular or system.kernel.definite or self._rational is None:
            return
        route, advice = self._rational, "Give a ridge, or another one, or drop a row."
        if rows := [self.rows[i] for i in route.dependent_rows()]:
            cause = "is zero" if len(rows) == 1 else "are linearly dependent"
            raise SingularError(
                f"The kernel matrix is singular: its row{'s' * (len(rows) > 1)} "
                f"{name_rows(rows)} {cause}. {advice}"
            )
        if name not in QUANTITIES or not QUANTITIES[name].is_of_matrix_alone:
            self._refuse_singular_tail(route, advice)
        if name == "leave_one_out":
            for row in np.flatnonzero(influence(route) == 0).tolist():
                if row * system.targets not in known:
                    raise cannot_leave_out(self.rows[row], "Give a ridge, or another one.")
        self._regular.add(name)

    def _refuse_singular_tail(self, route: Rational, advice: str) -> None:
        system = self.system
        of_tail = route.products()[system.targets :]
        rank = len(independent_columns(of_tail[:, system.targets :]))
        if rank < system.tail_size:
            fit = "solution" if system.ridge else "interpolant"
            exists = len(independent_columns(of_tail)) == rank
            tail = "tail" if system.problem.degree else "bias"
            raise SingularError(
                f"With a {tail}, this kernel's system is singular on these points: "
                f"{f'the {fit} is not unique' if exists else f'no {fit} exists'}. {advice}"
            )


def cannot_leave_out(row: int, advice: str) -> SingularError:
    return SingularError(
        f"Without row {row + 1} the problem is singular, so it cannot be left out. {advice}"
    )
