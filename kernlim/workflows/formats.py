"""Rows of text as an aligned table, CSV or LaTeX, and documents as JSON."""

import csv
import io
import json
import re
from collections.abc import Sequence
from typing import Any

from kernlim.core.exact import is_number_text

Rows = Sequence[Sequence[str]]

_LATEX_ESCAPES = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
}


def coordinate_names(names: Sequence[str] | None, dim: int) -> list[str]:
    return list(names or (f"x{axis + 1}" for axis in range(dim)))


def aligned(header: Sequence[str], rows: Rows) -> str:
    """Columns that never wrap or cut a number. Where one has signs, its digits line up."""
    columns = []
    for name, *cells in zip(header, *rows, strict=True):
        if any(cell.startswith("-") for cell in cells):
            name, *cells = (cell if cell.startswith("-") else f" {cell}" for cell in [name, *cells])
        column = ["".join(c if c.isprintable() else " " for c in name), *cells]
        width = max(map(len, column))
        columns.append([cell.ljust(width) for cell in column])
    return "".join("  ".join(line).rstrip() + "\n" for line in zip(*columns, strict=True))


def as_csv(header: Sequence[str], rows: Rows) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows(
        ["'" + c if re.match(r"\s*[-=+@]", c) and not _is_number(c) else c for c in row]
        for row in [header, *rows]
    )
    return stream.getvalue()


def _is_number(cell: str) -> bool:
    return is_number_text(cell) or cell == "-inf"


def latex_text(text: str) -> str:
    return "".join(_LATEX_ESCAPES.get(char, char) for char in " ".join(text.split()))


def as_latex(header: Sequence[str], rows: Rows) -> str:
    def cell(text: str) -> str:
        if not is_number_text(text):
            return latex_text(text)
        return "$" + re.sub(r"e\+?(-?[0-9]+)", r" \\times 10^{\1}", text) + "$"

    first, *rest = (" & ".join(map(cell, row)) + r" \\" for row in [header, *rows])
    lines = [rf"\begin{{tabular}}{{{'l' * len(header)}}}", first, r"\hline", *rest]
    return "\n".join([*lines, r"\end{tabular}", ""])


def as_json(document: Any) -> str:
    return json.dumps(document, indent=1, allow_nan=False) + "\n"
