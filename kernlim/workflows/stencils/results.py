"""A stencil as an array, as text, as JSON and as a plot."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from kernlim.core.bounds import DEFAULT_DIGITS
from kernlim.core.data import Document, write_points
from kernlim.core.display import ShownAsText, Summary, Table
from kernlim.core.errors import OutsideMethodError, count
from kernlim.core.exact import write_number
from kernlim.model.json_form import LATEST_FORMAT, write_problem
from kernlim.numerics.certified.tikhonov import Tikhonov
from kernlim.numerics.certified.values import Value, Values
from kernlim.numerics.limits.flat import FlatLimit
from kernlim.numerics.limits.results import Limit
from kernlim.workflows.asked import written_operator
from kernlim.workflows.exactness.errors import Exactness
from kernlim.workflows.reference.document import Reference, checksum
from kernlim.workflows.render import formats
from kernlim.workflows.render.labels import monomial_name, point_name
from kernlim.workflows.render.results import Sheet
from kernlim.workflows.stencils.plot import plot_stencil
from kernlim.workflows.stencils.record import StencilRecord, weight_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# An irrational limit may leave a 0 unresolved. At these digits its enclosure rounds to 0.0.
_DIGITS_TO_UNDERFLOW = 400


class Stencil(ShownAsText, StencilRecord):
    """The weights of an operator at one point, as `stencil` returns them.

    Attributes
    ----------
    fit : Tikhonov or FlatLimit
        What they came from.
    at, operator
        The centre, and the operator there.
    weights : Values, or list of Limit
        One for each row.
    degree : int, inf or None
        They are proved exact on all polynomials up to this degree. It is −1 if even constants
        are not, and None if the weights diverge.
    failing, error
        The exponents of the first monomial about the centre on which they are proved wrong, and
        by how much, as a `Value`. Both are None if there is none.
    """

    @property
    def is_sharp(self) -> bool:
        """Whether `degree` is proved to be the highest."""
        return Exactness(self.degree, self.failing).is_sharp

    def to_numpy(self) -> NDArray[np.float64]:
        """Each weight, or its limit, as the correctly rounded float64."""
        if self.degree is None:
            raise OutsideMethodError("The weights diverge as σ → ∞; give a width.")
        weights = self.weights
        if isinstance(weights, list) and any(map(_has_no_float, weights)):
            finer = FlatLimit(self.fit.problem, _DIGITS_TO_UNDERFLOW, self.fit.unlimited)
            (weights,) = finer.weights([self.at], 1, operator=self.operator)
        return np.array([float(weight) for weight in weights])

    def to_json(self) -> Document:
        """What `kernlim stencil --format json` writes. At a width it is a reference file."""
        exactness = Exactness(self.degree, self.failing, self.error).to_json()
        problem = self.fit.problem
        operator = written_operator(problem, self.operator, ["weights"])
        if isinstance(self.fit, Tikhonov) and isinstance(self.weights, Values):
            row = Values(self.weights.flat, (1, problem.n))
            file = Reference(self.fit, (self.at,), self._digits, {"weights": row}, operator)
            document = file.to_json() | {"exactness": exactness}
            return document | {"checksum": checksum(document)}
        asked = {"at": write_points([self.at]), **({"operator": operator} if operator else {})}
        return {
            "format_version": LATEST_FORMAT,
            "problem": write_problem(problem) | asked,
            "results": {"weights": [[weight.to_json() for weight in self.weights]]},
            "exactness": exactness,
        }

    def plot(self, path: Path | str | None = None, names: Sequence[str] | None = None) -> "Figure":
        """Draw the nodes with their weights, in up to three dimensions. Save it at any `path`."""
        return plot_stencil(self, path, names)

    def rows(self, names: Sequence[str] | None = None) -> tuple[list[str], formats.TextRows]:
        """A header, and a line for each row. `names` are those of the coordinates."""
        problem = self.fit.problem
        axes = formats.coordinate_names(names, problem.dim)
        columns = list(
            zip(axes, zip(*write_points(problem.given_points), strict=True), strict=True)
        )
        if problem.operators:
            columns.append(("operator", tuple(self.row_operators)))
        columns.append(("weight", tuple(map(weight_text, self.weights))))
        if any(isinstance(weight, Limit) and weight.terms[1:] for weight in self.weights):
            columns.append(("series", tuple(map(str, self.weights))))
        return [name for name, _ in columns], list(
            zip(*(cells for _, cells in columns), strict=True)
        )

    def remarks(self, names: Sequence[str] | None = None) -> list[str]:
        """What was computed, and how exact it is."""
        problem = self.fit.problem
        is_rounded = isinstance(self.weights, Values) or any(
            isinstance(weight.limit, Value) for weight in self.weights
        )
        parts = [
            f"{self.operator} at {point_name(self.at)}",
            problem.kernel.name + ", flat limit" * (problem.width is None),
            f"tail of degree {problem.degree}" if problem.bias else "no tail",
            f"{count(self._digits, 'digit')}, proved" if is_rounded else "exact",
            f"reading: {problem.reading}",
        ]
        return ["; ".join(parts), self._exactness(formats.coordinate_names(names, problem.dim))]

    @property
    def _digits(self) -> int:
        if isinstance(self.weights, Values):
            return int(self.weights[0].digits)
        return getattr(self.fit, "digits", None) or DEFAULT_DIGITS

    def _exactness(self, axes: Sequence[str]) -> str:
        if self.degree is None:
            return "the weights diverge, so they have no degree of exactness"
        if self.degree == math.inf:
            return "exact for polynomials of every degree"
        least = "" if self.is_sharp else "at least "
        reach = f"exact for polynomials up to {least}degree {self.degree}"
        if self.degree < 0:
            reach = f"not {'exact' if self.is_sharp else 'proved exact'} for constants"
        if self.failing is None or self.error is None:
            return f"{reach}; no monomial is proved to fail"
        shifts = [
            f"({a} - {write_number(c)})".replace("- -", "+ ")
            for a, c in zip(axes, self.at, strict=True)
        ]
        centred = [shift if c else a for a, shift, c in zip(axes, shifts, self.at, strict=True)]
        exact = self.error.lower == self.error.upper and self.error.lower.height_bits() < 40
        size = str(self.error.lower) if exact else str(self.error)
        return f"{reach}; the error on {monomial_name(self.failing, centred)} is {size}"

    def _repr_html_(self) -> str:
        (header, rows), (title, exactness) = self.rows(), self.remarks()
        return Summary(title, tables=[Table(rows, header, exactness)]).html()

    def __str__(self) -> str:
        return Sheet([self.rows()], self.remarks()).as_table().rstrip()


def _has_no_float(weight: Limit) -> bool:
    return isinstance(weight.limit, Value) and weight.limit.float64 is None
