"""One solver at one width, against certified values for the very floats that it was given."""

import contextlib
import math
import sys
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from flint import arb, fmpq

from kernlim.core.context import working_precision
from kernlim.core.data import Points
from kernlim.core.errors import (
    CertificationError,
    InputError,
    OutsideMethodError,
    printable,
    shorten,
)
from kernlim.core.exact import read_number, to_float
from kernlim.model.problem import Problem
from kernlim.model.reader import read_problem
from kernlim.model.spellings import Ridge, Width
from kernlim.numerics.arithmetic.arrays import Floats
from kernlim.numerics.certified.tikhonov import Tikhonov
from kernlim.numerics.certified.values import Values
from kernlim.theory.kernels import read_kernel
from kernlim.workflows.auditing.accuracy import Truth, with_size_of_zero
from kernlim.workflows.auditing.results import Trial
from kernlim.workflows.auditing.solvers import Call, Solver

# These say nothing about the answer, so they excuse no failure.
_UNRELATED_WARNINGS = (
    DeprecationWarning,
    PendingDeprecationWarning,
    FutureWarning,
    ImportWarning,
    ResourceWarning,
)


@dataclass(frozen=True)
class AuditPlan:
    """All of an audit but the width. An answer with fewer than `digits` digits is a failure."""

    solver: Solver
    problem: Problem
    at: Points
    quantity: str
    digits: int
    unlimited: bool

    @property
    def jitter(self) -> float:
        return 0.0 if self.problem.ridge and self.solver.jitter_gives_way else self.solver.jitter

    def call(self, width: Width) -> Call:
        """The floats nearest to the width and to the ridge there, as the solver spells them."""
        solver, problem = self.solver, self.problem
        if solver.width != "sigma" and solver.width not in problem.kernel.width_factors:
            raise InputError(f"{solver.width} has no meaning for this kernel; take sigma.")
        with working_precision(128):
            inverse = arb(problem.kernel.width_factors.get(solver.width, 1) / width.squared)
            widths = {
                "sigma": arb(width.squared).sqrt(),
                "gamma": inverse,
                "epsilon": inverse.sqrt(),
            }
            alpha = problem.ridge.ball(width.squared)
            ridges = {"alpha": alpha, "lam": alpha / problem.n, "C": 1 / (2 * alpha)}
        numbers = {"amplitude": problem.amplitude, **problem.loss.parameters}
        return Call(
            as_floats(problem.points),
            as_floats((problem.targets,))[0],
            as_floats(self.at),
            problem.kernel.name,
            _in_range(widths[solver.width], solver.width),
            _in_range(ridges[solver.ridge], solver.ridge) if problem.ridge else None,
            problem.bias,
            self.quantity,
            float(widths["sigma"]),
            {name: to_float(number) for name, number in numbers.items()},
        )

    def certified(self, call: Call, jitter: float = 0.0) -> Truth:
        solver, model = self.solver, {"loss": self.problem.loss.name, "bias": call.bias}
        width, ridge = {solver.width: call.width}, {solver.ridge: call.ridge}
        problem = read_problem(call.X, call.y, call.kernel, width, ridge, model | call.numbers)
        problem = replace(
            problem,
            kernel=read_kernel((solver.formulas or {}).get(call.kernel, call.kernel)),
            ridge=Ridge(problem.ridge.alpha + read_number(jitter), fmpq(0)),
        )
        fit = Tikhonov.from_problem(problem, unlimited=self.unlimited)
        found = fit.compute(call.quantity, call.at, 17)
        found.to_numpy()  # It raises unless each value is unique and known well enough.
        return Truth(found.flat, found.shape) if isinstance(found, Values) else Truth([found], ())


def as_floats(points: Points) -> Floats:
    return np.array([[to_float(x) for x in point] for point in points])


def _in_range(number: arb, name: str) -> float:
    if not sys.float_info.min <= float(number) < math.inf:
        raise InputError(f"Some widths put {name} outside float64's range; audit fewer of them.")
    return float(number)


def run_trial(plan: AuditPlan, width: Width) -> Trial:
    call = plan.call(width)
    inputs = {plan.solver.width: call.width}
    if call.ridge is not None:
        inputs[plan.solver.ridge] = call.ridge
    trial = Trial(call.sigma, inputs, "unjudged")
    try:
        truth = jittered = with_size_of_zero(plan.certified(call), call, plan.certified)
        if plan.jitter:
            jittered = replace(plan.certified(call, plan.jitter), size=truth.size)
    except (CertificationError, OutsideMethodError) as error:
        return replace(trial, message=str(error))
    if plan.jitter:
        trial = replace(trial, jitter_digits=truth.digits(jittered.numbers))

    own_copy = replace(call, X=call.X.copy(), y=call.y.copy(), at=call.at.copy())
    with warnings.catch_warnings(record=True) as caught, contextlib.redirect_stdout(sys.stderr):
        warnings.simplefilter("always")
        try:
            returned = plan.solver.solve(own_copy)
        except (Exception, SystemExit) as error:
            return replace(trial, status="raised", message=_describe(error))
    found = _read_answer(returned, truth.shape, plan.solver.name)
    if call.quantity == "eigenvalues":  # Their order is a convention, and no error.
        found.sort(reverse=True)
    complaints = [w.message for w in caught if not issubclass(w.category, _UNRELATED_WARNINGS)]
    digits, rounding = truth.digits(found), jittered.digits(found)
    if digits < plan.digits and not complaints and _is_excused(call, truth, found):
        return replace(trial, message="The true value is outside float64's range.")
    trial = replace(trial, status="accurate", digits=digits, rounding_digits=rounding)
    if digits < plan.digits:
        parts = {"rounding": rounding, "jitter": trial.jitter_digits}
        known = {name: value for name, value in parts.items() if value is not None}
        # Two errors that each pass may fail together. The larger is then to blame.
        causes = [name for name in known if known[name] < plan.digits]
        cause = " and ".join(causes) or min(known, key=known.__getitem__)
        trial = replace(trial, status="silent", cause=cause)
    if complaints:
        return replace(trial, status="warned", message=_describe(complaints[0]))
    return trial


def _is_excused(call: Call, truth: Truth, found: list[arb]) -> bool:
    """An infinity shows that it overflowed, and a far tail may as well be 0.

    Any other 0 misleads: as a determinant, it says that the matrix is singular.
    """
    overflows = np.isinf(truth.floats).any()
    is_tail = call.quantity in ("predict", "variance", "leave_one_out")
    return truth.out_of_range and bool(overflows or is_tail) and truth.is_nearest_float(found)


def _describe(error: object) -> str:
    return printable(f"{type(error).__name__}: {' '.join(str(error).split())}")


def _read_answer(returned: Any, shape: tuple[int, ...], name: str) -> list[arb]:
    try:
        if returned is not None and not np.iscomplexobj(returned):
            array = np.ma.asarray(returned)
            if array.squeeze().shape in (np.empty(shape).squeeze().shape, (math.prod(shape),)):
                return [_read_entry(entry) for entry in array.ravel()]
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} must return real numbers of shape {shape}, not {shorten(returned)}.")


def _read_entry(entry: Any) -> arb:
    """Exactly, since a wider type than float64 may hold what that cannot."""
    if entry is np.ma.masked:
        return arb(math.nan)
    try:
        number = read_number(entry)
    except InputError:
        return arb(float(entry))
    with working_precision(128):
        return arb(number).mid()
