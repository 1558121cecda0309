"""A flat limit's results as one report: JSON, a readable table, CSV or LaTeX."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import sympy

from kernlim.core.bounds import check_count
from kernlim.core.data import Document, Points, write_points
from kernlim.core.errors import CertificationError, InputError, shorten, suggest
from kernlim.model.json_form import write_problem
from kernlim.model.labels import describe_classes
from kernlim.model.quantities import CONVEX_LIMITS, SQUARE_LIMITS
from kernlim.model.reader import read_test_points
from kernlim.numerics.certified.values import Value
from kernlim.numerics.limits.convex.limit import ConvexLimit, limit_of_value, only_for_square_loss
from kernlim.numerics.limits.flat import FlatLimit
from kernlim.numerics.limits.hypotheses import Hypothesis
from kernlim.numerics.limits.results import Limit, write_coefficient, write_power
from kernlim.numerics.limits.series.frame import ridge_order
from kernlim.numerics.limits.square.truncation import TooSlowError, within
from kernlim.theory.algebra import from_sympy
from kernlim.theory.kernels.formula import write_formula
from kernlim.theory.plain_symbols import with_absolute_values
from kernlim.workflows.render import formats

_SCALARS = ("det", "objective")
# A polynomial that was not asked for is shown in the table only if it is this short and quick.
_MAX_SHOWN_LENGTH, _QUICK_SECONDS = 1_500, 2


@dataclass(frozen=True)
class LimitReport:
    """`leading` is k and g, where f ≈ σ^k·g, if that was computed."""

    limit: FlatLimit | ConvexLimit
    at: Points
    results: dict[str, list[Limit]]
    leading: tuple[sympy.Expr, sympy.Expr] | None
    asked: Sequence[str]
    hypotheses: dict[str, Hypothesis]

    @property
    def _convex(self) -> ConvexLimit | None:
        return self.limit if isinstance(self.limit, ConvexLimit) else None

    @property
    def _monomials(self) -> list[str]:
        return list(
            map(write_formula, self._convex.polynomial_coefficients if self._convex else ())
        )

    def to_json(self) -> Document:
        asked = {"digits": self.limit.digits, "at": write_points(self.at)}
        results: Document = {
            name: limits[0].to_json() if name in _SCALARS else [each.to_json() for each in limits]
            for name, limits in self.results.items()
        }
        document: Document = {
            "problem": write_problem(self.limit.problem) | asked,
            "results": results,
            "hypotheses": {name: vars(each) for name, each in self.hypotheses.items()},
        }
        if self._convex is not None:
            document["unique"] = self._convex.unique
        if ranges := results.get("polynomial_coefficients"):
            results["polynomial"] = {"limit": None, "terms": []}
            results["polynomial_coefficients"] = dict(zip(self._monomials, ranges, strict=True))
        if self.leading is not None:
            power, text = self.leading[0], write_formula(self.leading[1])
            results["polynomial"] = {
                "limit": None if power else text,
                "terms": [{"power": str(power), "coefficient": text}],
            }
        return document

    def as_table(self, names: Sequence[str] | None = None) -> str:
        problem = self.limit.problem
        ridge = "interpolation"
        if problem.ridge:
            scale = write_power(-2 * sympy.Rational(ridge_order(problem)))
            ridge = f"λ = {problem.ridge.alpha / problem.n}·{scale}"
        if self._convex is not None:
            loss = problem.loss
            settings = "".join(f", {name} = {value}" for name, value in loss.parameters.items())
            ridge = f"{loss.name} loss{settings}, {ridge}"
        title = f"{problem.kernel.name}, {ridge}{', with a bias' if problem.bias else ''}"
        parts = [f"{title}, n = {problem.n}, reading: {problem.reading}\n"]
        if problem.classes:
            parts[0] += f"{describe_classes(problem.classes)}\n"
        if self._convex is not None and not self._convex.unique:
            parts[0] += "The limiting minimiser is not unique. Ranges cover all the minimisers.\n"
        for name, limits in self.results.items():
            labels, places = self._places(name, names)
            if self._convex is not None:
                # There are no terms past the limit to show.
                titles = {"predict": "limit", "polynomial_coefficients": "coefficient"}
                cells = [_limit_cells(each) for each in limits]
                width = 1 + any(row[1] for row in cells)
                header = [*labels, *[titles.get(name, name), "about"][:width]]
                cells = [row[:width] for row in cells]
            elif name == "predict":
                header = [*labels, "limit", "about", "as σ → ∞"]
                cells = [[*_limit_cells(each), repr(each)] for each in limits]
                if not any(row[1] for row in cells):
                    del header[-2]
                    cells = [[row[0], row[2]] for row in cells]
            else:
                header, cells = [*labels, f"{name} as σ → ∞"], [[repr(each)] for each in limits]
            rows = [place + row for place, row in zip(places, cells, strict=True)]
            parts.append(formats.aligned(header, rows))
        if self.leading is not None:
            power, text = self.leading[0], write_formula(self.leading[1])
            if "polynomial" in self.asked or len(text) <= _MAX_SHOWN_LENGTH:
                parts.append(
                    f"f diverges as {write_power(power)}·({text})\n" if power else f"f → {text}\n"
                )
        lines = "".join(f"  {each}\n" for each in self.hypotheses.values())
        return "\n".join([*parts, f"The hypotheses of Lippert and Rifkin's theorem:\n{lines}"])

    def _places(self, name: str, names: Sequence[str] | None) -> tuple[list[str], list[list[str]]]:
        if name == "predict":
            labels = formats.coordinate_names(names, len(self.at[0]))
            return labels, write_points(self.at)
        if name in _SCALARS:
            return [], [[]]
        if name == "polynomial_coefficients":
            return ["monomial"], [[each] for each in self._monomials]
        return ["i"], [[str(index + 1)] for index in range(len(self.results[name]))]

    def as_rows(self) -> tuple[list[str], list[list[str]]]:
        """One row a term, for CSV and LaTeX."""
        rows = []
        for name, limits in self.results.items():
            numbers = [str(index + 1) for index in range(len(limits))]
            indices = self._monomials if name == "polynomial_coefficients" else numbers
            for index, limit in zip(indices, limits, strict=True):
                terms = [[str(t.power), write_coefficient(t.coefficient)] for t in limit.terms]
                rows += [[name, index, _limit_cells(limit)[0], *t] for t in terms or [["", ""]]]
        if self.leading is not None and "polynomial" in self.asked:
            power, text = self.leading[0], write_formula(self.leading[1])
            rows.append(["polynomial", "1", "" if power else text, str(power), text])
        return ["quantity", "index", "limit", "power", "coefficient"], rows


def _limit_cells(limit: Limit) -> list[str]:
    """The limit and, beside a fraction, its first digits."""
    value = limit.limit
    if value is None:
        return [repr(limit), ""]
    fraction = not isinstance(value, Value) and value.is_Rational and not value.is_Integer
    return [write_coefficient(value), str(Value.of(from_sympy(value), 10)) if fraction else ""]


def _check_quantity(name: str, limit: FlatLimit | ConvexLimit) -> None:
    known = list(dict.fromkeys(SQUARE_LIMITS + CONVEX_LIMITS))
    if name not in known:
        raise InputError(f"A limit has no quantity {shorten(name)}. {suggest(name, known)}")
    if isinstance(limit, ConvexLimit) and name not in CONVEX_LIMITS:
        raise only_for_square_loss(f"The quantity {name}", limit.problem.loss)
    if isinstance(limit, FlatLimit) and name not in SQUARE_LIMITS:
        raise InputError(f"Square loss has no quantity {name} here; give another --loss.")


def compute_limit(
    limit: FlatLimit | ConvexLimit, names: Sequence[str], at: object, terms: int | None
) -> LimitReport:
    """With no names: the predictions, and the polynomial too if it comes quickly."""
    terms = None if terms is None else check_count(terms, "terms")
    for name in names:
        _check_quantity(name, limit)
    results = {}
    for name in dict.fromkeys(names or ["predict"]):
        if name == "predict":
            results[name] = limit.predict(at, terms)
        elif isinstance(limit, FlatLimit) and name == "coefficients":
            results[name] = limit.coefficients(terms or 1)
        elif isinstance(limit, FlatLimit) and name in ("det", "eigenvalues"):
            results[name] = [limit.det()] if name == "det" else limit.eigenvalues()
    many = isinstance(limit, ConvexLimit) and not limit.unique
    if isinstance(limit, ConvexLimit) and (many or not names or "objective" in names):
        results["objective"] = [limit_of_value(limit.objective())]
        if many and (not names or "polynomial" in names):
            results["polynomial_coefficients"] = list(limit.polynomial_coefficients.values())
    leading = None
    if not many and (not names or "polynomial" in names):
        optional = contextlib.suppress(*(() if names else (TooSlowError, CertificationError)))
        with optional, within(math.inf if names else _QUICK_SECONDS):
            leading = limit.leading[0], with_absolute_values(limit.leading[1])
    points = read_test_points(limit.problem, at) if "predict" in results else ()
    return LimitReport(limit, points, results, leading, names, limit.hypotheses(at))
