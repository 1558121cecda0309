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
from kernlim.core.conventions import Ridge
from kernlim.core.errors import CertificationError, InputError, OutsideMethodError, shorten
from kernlim.core.exact import read_number, to_float
from kernlim.numerics.certified.gram import ridge_ball
from kernlim.numerics.certified.tikhonov import Tikhonov
from kernlim.theory.kernels import read_kernel
from kernlim.workflows.auditing.problems import Data, Floats
from kernlim.workflows.auditing.results import Trial
from kernlim.workflows.auditing.solvers import Call, Solver

MOST_DIGITS = 16.0
# These say nothing about the answer, so they excuse no failure.
_UNRELATED_WARNINGS = (
    DeprecationWarning,
    PendingDeprecationWarning,
    FutureWarning,
    ImportWarning,
    ResourceWarning,
)


@dataclass(frozen=True)
class Setup:
    """All of an audit but the width. An answer with fewer than `digits` digits is a failure."""

    solver: Solver
    data: Data
    kernel: str
    ridge: Ridge
    loss: str
    bias: bool
    quantity: str
    digits: int
    unlimited: bool

    @property
    def jitter(self) -> float:
        return 0.0 if self.ridge and self.solver.jitter_gives_way else self.solver.jitter

    def call(self, sigma: fmpq) -> Call:
        """The floats nearest to σ and to the ridge there, as the solver spells them."""
        solver, data = self.solver, self.data
        factors = read_kernel(self.kernel).width_factors
        if solver.width not in ("sigma", *factors):
            raise InputError(f"{solver.width} has no meaning for this kernel; take sigma.")
        with working_precision(128):
            inverse = arb(factors.get(solver.width, 1) / sigma**2)
            widths = {"sigma": to_float(sigma), "gamma": inverse, "epsilon": inverse.sqrt()}
            alpha = ridge_ball(self.ridge, sigma**2)
            ridges = {"alpha": alpha, "lam": alpha / len(data.X), "C": 1 / (2 * alpha)}
        width = _in_range(widths[solver.width], solver.width)
        ridge = _in_range(ridges[solver.ridge], solver.ridge) if self.ridge else None
        return Call(data.X, data.y, data.at, self.kernel, width, ridge, self.bias, self.quantity)

    def certified(self, call: Call, jitter: float = 0.0) -> Floats:
        solver = self.solver
        settings: dict[str, Any] = {solver.width: call.width, solver.ridge: call.ridge}
        problem = Tikhonov(
            call.X, call.y, call.kernel, loss=self.loss, bias=call.bias, **settings
        ).problem
        problem = replace(
            problem,
            kernel=(solver.formulas or {}).get(call.kernel, problem.kernel),
            ridge=Ridge(problem.ridge.alpha + read_number(jitter), fmpq(0)),
        )
        fit = Tikhonov.from_problem(problem, unlimited=self.unlimited)
        values = np.asarray(fit.compute(call.quantity, call.at, 17).to_numpy())
        if np.isinf(values).any():
            raise OutsideMethodError("The true value is too large for float64.")
        return values


def _in_range(number: Any, name: str) -> float:
    if not sys.float_info.min <= float(number) < math.inf:
        raise InputError(f"Some widths put {name} outside float64's range; audit fewer of them.")
    return float(number)


def correct_digits(found: Floats, truth: Floats) -> float:
    """−log₁₀ of the relative error in the maximum norm, from 0 to 16.

    >>> correct_digits(np.array([1.0, 100.1]), np.array([1.0, 100.0]))
    3.0
    """
    with np.errstate(all="ignore"):
        error, size = np.abs(found - truth).max(), np.abs(truth).max()
        if error == 0 or not error < size:
            return MOST_DIGITS if error == 0 else 0.0
        # Rounded down, so that a failure never shows the digits that were asked for.
        return min(MOST_DIGITS, math.floor(100 * (np.log10(size) - np.log10(error)) + 1e-9) / 100)


def run_trial(setup: Setup, sigma: fmpq) -> Trial:
    call = setup.call(sigma)
    inputs = {setup.solver.width: call.width}
    if call.ridge is not None:
        inputs[setup.solver.ridge] = call.ridge
    trial = Trial(to_float(sigma), inputs, "unjudged")
    try:
        truth = setup.certified(call)
        jittered = setup.certified(call, setup.jitter) if setup.jitter else truth
    except (CertificationError, OutsideMethodError) as error:
        return replace(trial, message=str(error))
    if setup.jitter:
        trial = replace(trial, jitter_digits=correct_digits(jittered, truth))

    own_copy = replace(call, X=call.X.copy(), y=call.y.copy(), at=call.at.copy())
    with warnings.catch_warnings(record=True) as caught, contextlib.redirect_stdout(sys.stderr):
        warnings.simplefilter("always")
        try:
            returned = setup.solver.solve(own_copy)
        except (Exception, SystemExit) as error:
            return replace(trial, status="raised", message=_describe(error))
    found = _as_floats(returned, truth, setup.solver.name)
    complaints = [w.message for w in caught if not issubclass(w.category, _UNRELATED_WARNINGS)]
    digits, rounding = correct_digits(found, truth), correct_digits(found, jittered)
    trial = replace(trial, status="accurate", digits=digits, rounding_digits=rounding)
    if digits < setup.digits:
        parts = {"rounding": rounding, "jitter": trial.jitter_digits}
        known = {name: value for name, value in parts.items() if value is not None}
        # Two errors that each pass may fail together. The larger is then to blame.
        causes = [name for name in known if known[name] < setup.digits]
        cause = " and ".join(causes) or min(known, key=known.__getitem__)
        trial = replace(trial, status="silent", cause=cause)
    if complaints:
        return replace(trial, status="warned", message=_describe(complaints[0]))
    return trial


def _describe(error: object) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"


def _as_floats(returned: object, truth: Floats, name: str) -> Floats:
    try:
        if returned is not None and not np.iscomplexobj(returned):  # type: ignore[arg-type]
            return np.asarray(returned, dtype=np.float64).reshape(truth.shape)
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"{name} must return real numbers of shape {truth.shape}, not {shorten(returned)}."
    )
