"""A flat limit's results as one report: JSON, a readable table, CSV or LaTeX."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sympy

from kernlim.core.data import Points
from kernlim.core.errors import InputError, shorten, suggest
from kernlim.core.exact import write_number
from kernlim.numerics.certified.values import Value
from kernlim.numerics.limits.flat import FlatLimit
from kernlim.numerics.limits.hypotheses import Hypothesis
from kernlim.numerics.limits.results import Limit, write_coefficient, write_power
from kernlim.theory.algebra import from_sympy
from kernlim.theory.formula import write_formula
from kernlim.workflows import formats

QUANTITIES = ("predict", "polynomial", "coefficients", "det", "eigenvalues")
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

    def to_json(self) -> dict[str, Any]:
        problem = self.limit.problem
        results: dict[str, Any] = {
            name: limits[0].to_json() if name == "det" else [each.to_json() for each in limits]
            for name, limits in self.results.items()
        }
        document = {
            "problem": {
                "kernel": problem.kernel.name,
                "n": problem.n,
                "dim": problem.dim,
                "p": str(problem.ridge.p) if problem.ridge else None,
                "lam": str(problem.ridge.alpha / problem.n) if problem.ridge else None,
                "amplitude": str(problem.amplitude),
                "bias": problem.bias,
                "reading": self.limit.reading,
                "digits": self.limit.digits,
                "at": [list(map(write_number, point)) for point in self.at],
            },
            "results": results,
            "hypotheses": {name: vars(each) for name, each in self.hypotheses.items()},
        }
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
        title = f"{problem.kernel.name}, {ridge}{', with a bias' * problem.bias}"
        parts = [f"{title}, n = {problem.n}, reading: {self.limit.reading}\n"]
        for name, limits in self.results.items():
            labels, places = self._places(name, names)
            if name == "predict":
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
            labels = list(names or (f"x{axis + 1}" for axis in range(len(self.at[0]))))
            return labels, [list(map(write_number, point)) for point in self.at]
        if name == "det":
            return [], [[]]
        return ["i"], [[str(index + 1)] for index in range(len(self.results[name]))]

    def as_rows(self) -> tuple[list[str], list[list[str]]]:
        """One row a term, for CSV and LaTeX."""
        rows = []
        for name, limits in self.results.items():
            for index, limit in enumerate(limits, 1):
                terms = [[str(t.power), write_coefficient(t.coefficient)] for t in limit.terms]
                rows += [
                    [name, str(index), _limit_cells(limit)[0], *t] for t in terms or [["", ""]]
                ]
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
    results = {}
    for name in read_quantities(names) or ["predict"]:
        if name == "predict":
            results[name] = limit.predict(at, terms)
        elif name == "coefficients":
            results[name] = limit.coefficients(terms or 1)
        elif name != "polynomial":
            results[name] = [limit.det()] if name == "det" else limit.eigenvalues()
    leading = (
        limit.leading if "polynomial" in names else None if names else limit.leading_if_quick()
    )
    points = limit.read_at(at) if "predict" in results else ()
    return LimitReport(limit, points, results, leading, names, limit.hypotheses(at))
