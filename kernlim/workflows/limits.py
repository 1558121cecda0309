"""A flat limit's results as one report: JSON, a readable table, CSV or LaTeX."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sympy

from kernlim.core.bounds import check_count
from kernlim.core.data import Points, write_points
from kernlim.core.errors import InputError, shorten, suggest
from kernlim.core.labels import describe_classes
from kernlim.numerics.certified.values import Value
from kernlim.numerics.limits.convex.limit import ConvexLimit, limit_of_value
from kernlim.numerics.limits.flat import FlatLimit
from kernlim.numerics.limits.hypotheses import Hypothesis
from kernlim.numerics.limits.results import Limit, write_coefficient, write_power
from kernlim.theory.algebra import from_sympy
from kernlim.theory.formula import write_formula
from kernlim.theory.plain_symbols import with_absolute_values
from kernlim.workflows import formats

QUANTITIES = ("predict", "polynomial", "coefficients", "det", "eigenvalues", "objective")
_SCALARS = ("det", "objective")
# A polynomial that was not asked for is shown in the table only if it is this short.
_MAX_SHOWN_LENGTH = 1_500


@dataclass(frozen=True)
class LimitReport:
    """`leading` is k and g, where f ≈ σ^k·g, if that was computed."""

    limit: FlatLimit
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

    def _loss(self) -> dict[str, Any]:
        if self._convex is None:
            return {"loss": "square"}
        loss, classes = self._convex.loss, self._convex.classes
        settings = {name: str(value) for name, value in loss.settings.items()}
        return {"loss": loss.name, **settings, **({"classes": list(classes)} if classes else {})}

    def to_json(self) -> dict[str, Any]:
        problem = self.limit.problem
        results: dict[str, Any] = {
            name: limits[0].to_json() if name in _SCALARS else [each.to_json() for each in limits]
            for name, limits in self.results.items()
        }
        document: dict[str, Any] = {
            "problem": {
                "kernel": problem.kernel.name,
                "n": problem.n,
                "dim": problem.dim,
                "p": str(problem.ridge.p) if problem.ridge else None,
                "lam": str(problem.ridge.alpha / problem.n) if problem.ridge else None,
                "amplitude": str(problem.amplitude),
                **self._loss(),
                "bias": problem.bias,
                "reading": self.limit.reading,
                "digits": self.limit.digits,
                "at": write_points(self.at),
            },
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
            scale = write_power(-2 * sympy.Rational(problem.p))
            ridge = f"λ = {problem.ridge.alpha / problem.n}·{scale}"
        if self._convex is not None:
            loss = self._convex.loss
            settings = "".join(f", {name} = {value}" for name, value in loss.settings.items())
            ridge = f"{loss.name} loss{settings}, {ridge}"
        title = f"{problem.kernel.name}, {ridge}{', with a bias' * problem.bias}"
        parts = [f"{title}, n = {problem.n}, reading: {self.limit.reading}\n"]
        if self._convex is not None and self._convex.classes:
            parts[0] += f"{describe_classes(self._convex.classes)}\n"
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


def read_quantities(names: Sequence[str]) -> list[str]:
    for name in names:
        if name not in QUANTITIES:
            raise InputError(
                f"A limit has no quantity {shorten(name)}. {suggest(name, list(QUANTITIES))}"
            )
    return list(dict.fromkeys(names))


def compute_limit(
    limit: FlatLimit, names: Sequence[str], at: object, terms: int | None
) -> LimitReport:
    """With no names: the predictions, and the polynomial too if it comes quickly."""
    terms = None if terms is None else check_count(terms, "terms")
    results = {}
    for name in read_quantities(names) or ["predict"]:
        if name == "predict":
            results[name] = limit.predict(at, terms)
        elif name == "coefficients":
            results[name] = limit.coefficients(terms or 1)
        elif name == "objective" and not isinstance(limit, ConvexLimit):
            raise InputError("Square loss has no quantity objective here; give another --loss.")
        elif name in ("det", "eigenvalues"):
            results[name] = [limit.det()] if name == "det" else limit.eigenvalues()
    many = isinstance(limit, ConvexLimit) and not limit.unique
    if isinstance(limit, ConvexLimit) and (many or not names or "objective" in names):
        results["objective"] = [limit_of_value(limit.objective())]
        if many and (not names or "polynomial" in names):
            results["polynomial_coefficients"] = list(limit.polynomial_coefficients.values())
    if many or (names and "polynomial" not in names):
        leading = None
    else:
        leading = limit.leading if names else limit.leading_if_quick()
    if leading is not None:
        leading = leading[0], with_absolute_values(leading[1])
    points = limit.read_at(at) if "predict" in results else ()
    return LimitReport(limit, points, results, leading, names, limit.hypotheses(at))
