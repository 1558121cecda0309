"""Options that several commands share. Numbers stay text, so that they are read exactly."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kernlim.core.errors import InputError

if TYPE_CHECKING:
    from kernlim.workflows.tables import Dataset, TableOptions


def option(name: str, metavar: str | None, help: str, panel: str | None = None) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel)


Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA", help="A table (CSV, TSV, spaces, xlsx): one row a point, then its target."
    ),
]
Kernel = Annotated[
    str, option("--kernel", "K", "A name, or a formula in r, dot, or x1… and z1…", "Model")
]
Sigma = Annotated[
    str | None, option("--sigma", "S", "The width σ, or one for each dimension: 2,0.5", "Model")
]
Gamma = Annotated[str | None, option("--gamma", "G", "Or scikit-learn's γ = 1/(2σ²).", "Model")]
Epsilon = Annotated[str | None, option("--epsilon", "E", "Or SciPy's ε.", "Model")]
Lam = Annotated[str | None, option("--lam", "L", "The ridge λ. With none, interpolate.", "Model")]
Alpha = Annotated[str | None, option("--alpha", "A", "Or α = nλ.", "Model")]
C = Annotated[str | None, option("--C", "C", "Or C = 1/(2nλ).", "Model")]
P = Annotated[str | None, option("--p", "P", "Multiply the ridge by σ^(−2p).", "Model")]
Amplitude = Annotated[str, option("--amplitude", "A", "A factor on the kernel.", "Model")]
Loss = Annotated[
    str,
    option(
        "--loss",
        "L",
        "Such as absolute, epsilon_insensitive, huber, hinge, squared_hinge or logistic.",
        "Model",
    ),
]
Tube = Annotated[str | None, option("--tube", "T", "epsilon_insensitive's tube (0.1).", "Model")]
Delta = Annotated[str | None, option("--delta", "D", "Where huber turns linear (1).", "Model")]
Bias = Annotated[bool, option("--bias", None, "Add an unregularized constant.", "Model")]

At = Annotated[Path | None, option("--at", "FILE", "A table of test points.")]
Point = Annotated[list[str] | None, option("--point", "X1,X2,…", "A test point; may be repeated.")]
Digits = Annotated[int, option("--digits", "N", "Significant digits.")]
Out = Annotated[Path | None, option("--out", "FILE", "Write here, whole or not at all.")]
Unlimited = Annotated[bool, option("--unlimited", None, "Lift the limit on time and memory.")]

_TABLE = "Reading the table"
Reading = Annotated[str, option("--reading", "HOW", "exact, float64 or simplest.", _TABLE)]
Target = Annotated[
    str | None, option("--target", "NAME", "The target's column; by default the last.", _TABLE)
]
Columns = Annotated[
    str | None, option("--columns", "A,B,…", "The coordinates; by default all the others.", _TABLE)
]
Header = Annotated[
    bool | None,
    option("--header/--no-header", None, "Whether a first row of numbers is names.", _TABLE),
]
Decimal = Annotated[str | None, option("--decimal", "MARK", "point or comma.", _TABLE)]
Sheet = Annotated[str | None, option("--sheet", "NAME", "A workbook's sheet.", _TABLE)]


def table_options(
    target: str | None,
    columns: str | None,
    header: bool | None,
    decimal: str | None,
    sheet: str | None,
) -> "TableOptions":
    from kernlim.workflows.tables import TableOptions

    return TableOptions(target, columns.split(",") if columns else (), header, decimal, sheet)


def has_labels(loss: str) -> bool:
    """Whether this loss's targets are class labels."""
    if loss == "square":
        return False  # Spares loading SymPy before the table is found faulty.
    from kernlim.theory.losses import read_loss

    return read_loss(loss).classifies


def read_test_points(
    at: Path | None, points: list[str] | None, data: "Dataset", options: "TableOptions"
) -> object:
    """The points of `--at` or of `--point`; None if there are neither."""
    from kernlim.workflows.tables import read_points_like

    if at is not None and points:
        raise InputError("--at and --point each give the test points; use only one.")
    if at is not None:
        return read_points_like(at, data, options)
    return [point.split(",") for point in points] if points else None
