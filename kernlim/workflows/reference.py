"""Reference values, and the file in which users keep them. docs/file-format.md is its contract."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from flint import fmpq

from kernlim.core.data import Points, write_points
from kernlim.core.exact import write_number
from kernlim.core.quantities import QUANTITIES, read_quantity
from kernlim.numerics.certified.ranges import Range
from kernlim.numerics.certified.tikhonov import Tikhonov
from kernlim.numerics.certified.values import Value, Values
from kernlim.theory.formula import write_formula
from kernlim.theory.kernels import read_kernel
from kernlim.theory.losses import Loss

FORMAT_VERSION = 1
# The keys whose values have the shape of the results.
SECTIONS = ("results", "enclosures", "float64", "ranges")
# The checksum covers just these, so the list is fixed for this version of the format.
PROBLEM_KEYS = (
    *("kernel", "formula", "sigma_squared", "axis_widths", "alpha", "p", "amplitude", "loss"),
    *("tube", "delta", "classes", "bias", "reading", "digits", "X", "y", "at"),
)


@dataclass(frozen=True)
class Reference:
    """Some quantities of one fit. `at` is empty if none of them has test points."""

    fit: Tikhonov
    at: Points
    digits: int
    results: dict[str, Value | Values]

    def to_json(self) -> dict[str, Any]:
        document = {
            "format_version": FORMAT_VERSION,
            "problem": self._problem(),
            "provenance": {
                "versions": {n: version(n) for n in ("kernlim", "python-flint", "mpmath", "sympy")},
                "engine": self.fit.engine,
                "certified": self.fit.engine == "arb",
                "cross_checked": self.fit.cross_check,
                "quantities": {name: self.fit.provenance[name] for name in self.results},
            },
            "results": section(self.results, lambda value: value.text),
            "enclosures": section(
                self.results, lambda v: list(v.enclosure_text) if v.certified else None
            ),
            "float64": section(self.results, finite_float),
            **({"ranges": section(self.results, _range)} if self.not_unique else {}),
        }
        return document | {"checksum": checksum(document)}

    @property
    def not_unique(self) -> list[str]:
        """The quantities that are proved to differ from one minimiser to another."""
        return [name for name, result in self.results.items() if _has_range(result)]

    def _problem(self) -> dict[str, Any]:
        problem = self.fit.problem
        settings = Loss(problem.loss, problem.loss_parameter).settings
        return {
            "kernel": problem.kernel,
            "formula": write_formula(read_kernel(problem.kernel).expression),
            "sigma_squared": write_number(problem.width_squared),
            **({"axis_widths": _texts(problem.axis_widths)} if problem.axis_widths else {}),
            "alpha": write_number(problem.ridge.alpha),
            "p": write_number(problem.ridge.p),
            "amplitude": write_number(problem.amplitude),
            "loss": problem.loss,
            **{name: write_number(value) for name, value in settings.items()},
            **({"classes": list(problem.classes)} if problem.classes else {}),
            "bias": problem.bias,
            "reading": self.fit.reading,
            "digits": self.digits,
            "X": write_points(problem.given_points),
            "y": _texts(problem.targets),
            "at": write_points(self.at),
        }


def checksum(document: dict[str, Any]) -> str:
    """A digest of what no computation can confirm: the problem, and which engines ran."""
    problem, provenance = document["problem"], document.get("provenance", {})
    stated = {key: problem[key] for key in PROBLEM_KEYS if key in problem}
    stated |= {key: provenance.get(key) for key in ("engine", "cross_checked")}
    text = json.dumps(stated, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def section(results: dict[str, Value | Values], write: Callable[[Value], Any]) -> dict[str, Any]:
    """Each result as nested lists of its values, so written."""
    return {
        name: result.map(write) if isinstance(result, Values) else write(result)
        for name, result in results.items()
    }


def _texts(numbers: Sequence[fmpq]) -> list[str]:
    return [write_number(number) for number in numbers]


def _has_range(result: Value | Values) -> bool:
    values = result.flat if isinstance(result, Values) else [result]
    return any(isinstance(value, Range) for value in values)


def _range(value: Value) -> list[str | None] | None:
    if not isinstance(value, Range):
        return None
    least, greatest = value.least, value.greatest
    return ["-inf" if least is None else least.text, "inf" if greatest is None else greatest.text]


def finite_float(value: Value) -> float | None:
    return None if value.float64 is None or abs(value.float64) == float("inf") else value.float64


def compute_reference(
    fit: Tikhonov, quantities: Sequence[str], at: object, digits: int
) -> Reference:
    names = [read_quantity(name).name for name in quantities]
    if "logdet" in names and not read_kernel(fit.problem.kernel).definite:
        names.insert(names.index("logdet") + 1, "logdet_sign")
    points = fit.read_at(at)
    results = {name: fit.compute(name, at, digits) for name in dict.fromkeys(names)}
    if "objective" not in results and any(map(_has_range, results.values())):
        # It is what all the minimisers have in common.
        results["objective"] = fit.objective(digits)
    has_points = any(QUANTITIES[name].shape == "at" for name in names)
    return Reference(fit, points if has_points else (), digits, results)
