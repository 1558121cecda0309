"""The approach of a sweep's predictions to their exact flat limit."""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Context, Decimal
from pathlib import Path
from typing import TYPE_CHECKING

from kernlim.core.errors import InputError, KernlimError
from kernlim.core.exact import log2, read_stored, to_float
from kernlim.model.json_form import read_parameters
from kernlim.numerics.certified.values import Value
from kernlim.numerics.limits.flat import limit_of_problem
from kernlim.numerics.limits.results import Coefficient
from kernlim.workflows.render import plots
from kernlim.workflows.sweeping.cell import Cell, SweptCells

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_LEGEND = 14
# Matplotlib's axes overflow near the largest float.
_LARGEST_DRAWN = 1e300


def flat_values(sweep: SweptCells, cell: Cell) -> list[Decimal] | str:
    """The limit at each test point for this cell's ridge, or in a few words why there is none."""
    problem = replace(sweep.problem, width=None, ridge=read_parameters(cell.parameters)[1])
    try:
        limit = limit_of_problem(replace(problem, reading="exact"), sweep.digits, sweep.unlimited)
        limits = limit.predict(sweep.at, terms=1)
    except KernlimError:
        return "limit not computed"
    if any(limit.diverges for limit in limits):
        return "diverges"
    if any(limit.limit is None for limit in limits):
        return "limit not unique"
    return [_decimal(limit.limit, sweep.digits) for limit in limits]


def _decimal(number: Coefficient | None, digits: int) -> Decimal:
    assert number is not None
    if isinstance(number, Value):
        return Decimal(number.text or number.enclosure_text[0])
    return Context(digits).divide(Decimal(number.p), Decimal(number.q))


def log_distance(cell: Cell, limits: Sequence[Decimal], digits: int) -> float:
    """log₁₀ max |f − limit|, or nan where the digits computed cannot tell."""
    if cell.error or cell.ranges:
        return math.nan
    pairs = zip(cell.results["predict"], cell.enclosures["predict"], strict=True)
    context = Context(20, Emin=-(10**17), Emax=10**17, traps=[])
    # An exponent past Decimal's range becomes 0 or infinity.
    reader = Context(digits + 40, Emin=context.Emin, Emax=context.Emax, traps=[])
    values = [reader.create_decimal(text or bounds[0]) for text, bounds in pairs]
    distance = max(context.subtract(a, b).copy_abs() for a, b in zip(values, limits, strict=True))
    rounding = context.scaleb(max(limit.copy_abs() for limit in limits), 2 - digits)
    return float(distance.log10(context)) if distance > rounding else math.nan


def plot_sweep(sweep: SweptCells, path: Path | str | None) -> "Figure":
    from matplotlib.ticker import FuncFormatter, MaxNLocator

    if not any("predict" in cell.results for cell in sweep):
        raise InputError("The plot shows predictions; add predict to the quantities.")
    if path is not None:
        plots.check_plot(Path(path))
    with plots.drawing(8.5, 3.8) as figure:
        left, right = figure.subplots(1, 2, sharex=True)
        for unsorted in sweep.cells:
            row = sorted(unsorted, key=_log_width)
            widths = list(map(_log_width, row))
            limits = flat_values(sweep, row[0])
            label = _label(row[0]) + (f" ({limits})" if isinstance(limits, str) else "")
            values = [_drawable(cell.float64.get("predict", [None])[0]) for cell in row]
            colour = left.plot(widths, values, "o-", label=plots.plain(label))[0].get_color()
            if not isinstance(limits, str):
                left.axhline(_drawable(limits[0]), color=colour, linestyle="--", linewidth=0.8)
                distances = [log_distance(cell, limits, sweep.digits) for cell in row]
                right.plot(widths, distances, "o-", color=colour)
        point = ", ".join(f"{to_float(x):.4g}" for x in sweep.at[0])
        point = point if len(sweep.at[0]) <= 3 else "the first test point"
        left.set(xlabel="σ", ylabel=f"f({point})", title="One prediction, and its limit (dashed)")
        right.set(xlabel="σ", ylabel="max |f − limit|", title="Distance to the flat limit")
        if any(abs(y) > 1e3 * _typical(sweep) for line in left.lines for y in line.get_ydata()):
            left.set_yscale("symlog", linthresh=_typical(sweep))
        for axis in (left.xaxis, right.xaxis, right.yaxis):
            axis.set_major_locator(MaxNLocator(7, integer=True))
            axis.set_major_formatter(FuncFormatter(lambda power, _: f"$10^{{{power:g}}}$"))
        if not right.lines:
            right.set_yticks([])
            right.text(0.5, 0.5, "no finite limit", ha="center", transform=right.transAxes)
        if len(sweep.cells) <= _MAX_LEGEND:
            figure.legend(loc="outside right upper")
    if path is not None:
        plots.save(figure, path)
    return figure


def _log_width(cell: Cell) -> float:
    """log₁₀ σ."""
    return log2(read_stored(cell.parameters["sigma_squared"], "σ²")) * math.log10(2) / 2


def _label(cell: Cell) -> str:
    names = {"lam": "λ", "alpha": "α", "C": "C", "p": "p"}
    parts = [f"{names[name]} = {text}" for name, text in cell.labels.items() if name in names]
    return ", ".join(parts) or "interpolation"


def _drawable(value: float | Decimal | None) -> float:
    return float(value) if value is not None and abs(float(value)) < _LARGEST_DRAWN else math.nan


def _typical(sweep: SweptCells) -> float:
    return min(to_float(max(map(abs, sweep.problem.targets))), _LARGEST_DRAWN) or 1.0
