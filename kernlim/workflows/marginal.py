"""The certified W(Z), β, b and ∇W of one machine, as a document and as tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from kernlim.core.data import write_points
from kernlim.core.exact import write_number
from kernlim.numerics.certified.marginal.function import Marginal
from kernlim.numerics.certified.ranges import Range
from kernlim.numerics.certified.values import Value, Values
from kernlim.workflows import formats
from kernlim.workflows.reference import finite_float, section

_VERDICTS = {
    "smooth": "W is differentiable here.",
    "flat": "W is differentiable here: β = 0, so it is flat.",
    "differentiable": "W is differentiable here, though a row may be about to leave the margin.",
    "kink": "W is not differentiable here: it has a kink.",
    "undecided": "Whether W is differentiable here could not be decided.",
}


@dataclass(frozen=True)
class MarginalReport:
    """Where W is not proved differentiable, one-sided slopes stand in for the gradient."""

    marginal: Marginal
    digits: int
    results: dict[str, Value | Values]

    @classmethod
    def compute(cls, marginal: Marginal, digits: int, direction: object = None) -> Self:
        results: dict[str, Value | Values] = {
            "W": marginal.value(digits),
            "intercept": marginal.intercept(digits),
            "coefficients": marginal.coefficients(digits),
        }
        gradient = marginal.gradient(digits)
        if marginal.differentiable:
            results["gradient"] = gradient
        else:
            for name, end in (("left_slopes", "least"), ("right_slopes", "greatest")):
                ends = [getattr(v, end) if isinstance(v, Range) else v for v in gradient.flat]
                results[name] = Values(ends, gradient.shape)
        if direction is not None:
            results["derivative"] = marginal.derivative(direction, digits)
        return cls(marginal, digits, results)

    def to_json(self) -> dict[str, Any]:
        intercept = self.results["intercept"]
        return {
            "problem": self._problem(),
            "differentiable": self.marginal.differentiable,
            "regularity": self.marginal.regularity,
            "results": {"gradient": None} | section(self.results, lambda value: value.text),
            "ranges": {"intercept": list(intercept.ends)} if isinstance(intercept, Range) else {},
            "enclosures": section(self.results, lambda value: list(value.enclosure_text)),
            "float64": section(self.results, finite_float),
        }

    def _problem(self) -> dict[str, Any]:
        marginal, setting = self.marginal, self.marginal.setting
        numbers = {"sigma_squared": setting.width_squared, "C": marginal.C, "mu": marginal.mu}
        return {
            "machine": marginal.machine,
            "kernel": setting.kernel.name,
            **{name: write_number(number) for name, number in numbers.items() if number},
            "reading": marginal.reading,
            "digits": self.digits,
            "X": write_points(setting.points),
            "y": [marginal.classes[sign > 0] for sign in setting.signs],
            "vectors": write_points(setting.vectors),
        }

    def _tables(self, names: Sequence[str] | None) -> Iterator[tuple[list[str], formats.Rows]]:
        results = self.results
        scalars = [[name, str(v)] for name, v in results.items() if isinstance(v, Value)]
        yield ["quantity", "value"], scalars
        coefficients = np.array(results["coefficients"].map(str))  # type: ignore[union-attr]
        yield ["vector", "coefficient"], [[str(u), c] for u, c in enumerate(coefficients, 1)]
        slopes = {n: v for n, v in results.items() if isinstance(v, Values) and len(v.shape) == 2}
        shape = self.marginal.setting.shape
        axes = formats.coordinate_names(names, shape[1])
        rows = [
            [str(u + 1), axes[axis], *(str(each[u, axis]) for each in slopes.values())]
            for u, axis in np.ndindex(shape)
        ]
        yield ["vector", "coordinate", *slopes], rows

    def as_text(self, names: Sequence[str] | None, latex: bool = False) -> str:
        draw, remark = (formats.as_latex, "%") if latex else (formats.aligned, "#")
        tables = "\n".join(draw(header, rows) for header, rows in self._tables(names))
        return (
            f"{tables}{remark} {_VERDICTS[self.marginal.regularity]}\n"
            f"{remark} {self.digits} digits, proved; reading: {self.marginal.reading}\n"
        )
