"""Options that several commands share. Numbers stay text, so that they are read exactly."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from kernlim.model.quantities import QUANTITIES

TABLE_PANEL = "Reading the table"
POINT_FILE_PANEL = "Reading a file of points"


def option(name: str, metavar: str | None, help: str, panel: str | None = None) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel)


def format_option(formats: Sequence[str]) -> Any:
    return option("--format", "F", f"{', '.join(formats)}.")


Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="One row a point, then its target: CSV or other text, a workbook, LIBSVM, GSLIB or "
        ".npy, gzipped or not; - for standard input.",
    ),
]
Kernel = Annotated[
    str, option("--kernel", "K", "A name, or a formula in r, dot, or x1… and z1…", "Model")
]

Quantities = Annotated[
    list[str] | None, option("--quantity", "NAME", f"May be repeated: {', '.join(QUANTITIES)}.")
]
Digits = Annotated[int, option("--digits", "N", "Significant digits.")]
Out = Annotated[Path | None, option("--out", "FILE", "Write here, whole or not at all.")]
Unlimited = Annotated[bool, option("--unlimited", None, "Lift the limit on time and memory.")]

Reading = Annotated[str, option("--reading", "HOW", "exact, float64 or simplest.", TABLE_PANEL)]
